// Package tabular fits a slice of structs. Name the fields, and it builds curves,
// pooled categories, cycles and trends, learns how much of each the data support,
// and returns one value that predicts, explains itself and can be saved.
//
//	model, err := tabular.Fit(houses, "Price", tabular.Smooth("Area"), tabular.Factor("City"))
//	price, err := model.Outcome(House{Area: 80, City: "Oslo"})
//	lo, hi := price.Interval(0.95)
//
// Each [Term] makes columns with a prior of their own, and package blr does the
// rest. Every model has an intercept. [Robust] discounts outliers, and [NoiseBy]
// lets the noise differ from row to row.
//
// # Targets
//
// A target is any number, unless a part says otherwise: [Binary] or [Binomial] for
// successes, [Counts] for whole numbers, and [Positive] for prices and durations.
// [Model.Outcome] predicts every kind in its own units.
//
// # Learning as rows arrive
//
// [Model.Online] returns an [Online], which learns from each new row and gives new
// levels effects of their own. It can forget, drop a level and be saved. With
// [Online.Sample] it is a contextual bandit.
//
// # Rows
//
// A row is a struct, a pointer to one, or a map from string. A number is any
// float or integer, a bool, a json.Number, a decimal type, or a time.Time, in seconds.
// A label is a string, or whatever [Factor] or [Term.By] is given, bytes too; levels
// compare by their printed text. A slice or array of numbers serves [Fixed] and
// [Linear]. Any other driver.Valuer is read through its Value. NaN, a nil pointer, an
// absent key, a zero time and an SQL NULL are missing. Nothing depends on a
// number's units, nor on its origin except through the phase of [Seasonal].
//
// A name that two embedded structs share is known by its path, such as "Buyer.Age".
// The struct tag `blr:"-"` hides a field, and `blr:",label"` says that a number is a
// label. Other packages' tags are not read.
//
// # Errors
//
// Errors are those of package blr, and name the row and the field. An unknown
// field, or one of the wrong kind, is [blr.ErrOption]. A missing target, or a missing
// input without [AllowMissing], is [blr.ErrNotFinite]. An unseen level of a [Fixed]
// label is [blr.ErrNoData]. A target outside the range of its kind is [blr.ErrOption].
// Bad data is also a [*RowError], which a bad call is not.
package tabular
