// Package record is the format of saved models. The fields of its records, their
// order and their JSON names are frozen; a new field goes last, with the version
// that first has it. docs/format.md says what each means.
package record

// Number is Hi + Lo.
type Number struct {
	Hi float64 `json:"hi"`
	Lo float64 `json:"lo"`
}

// Numbers is a vector, or a matrix by rows; of a triangular or symmetric matrix,
// only the triangle. Lo is empty in float64.
type Numbers struct {
	Hi []float64 `json:"hi,omitempty"`
	Lo []float64 `json:"lo,omitempty"`
}

// Estimate is a saved blr.Estimate.
type Estimate struct {
	Intercept bool    `json:"intercept"`
	Offset    Number  `json:"offset"`
	Slope     Numbers `json:"slope"`
	NoiseVar  float64 `json:"noiseVar"`
}

// Posterior is a saved blr.Posterior. It has one of Primal, Dual, Levels, Nested and Crossed.
type Posterior struct {
	Model      Model   `json:"model"`
	Offset     Number  `json:"offset"`
	Slope      Numbers `json:"slope"`
	Misfit     float64 `json:"misfit"`
	PriorPull  float64 `json:"priorPull"`
	Total      float64 `json:"total"`
	LogDet     float64 `json:"logDet"`
	Factor     Numbers `json:"factor"`
	Extended   bool    `json:"extended"`
	Primal     *Sums   `json:"primal,omitempty"`
	Dual       *Rows   `json:"dual,omitempty"`
	FlatFactor Numbers `json:"flatFactor,omitzero" since:"2"`
	Levels     *Levels `json:"levels,omitzero" since:"2"`
	// Version 3 was taken by tabular.Model, which holds a Posterior.
	Nested *Nested `json:"nested,omitzero" since:"4"`
	// Only the posterior within a tabular.Model may have this.
	Crossed *Crossed `json:"crossed,omitzero" since:"5"`
}

// Stats is a saved blr.Stats. It has no Sums before its first row.
type Stats struct {
	Sums     *Sums     `json:"sums,omitempty"`
	Plateaus []Plateau `json:"plateaus,omitzero" since:"2"`
}

// Plateau is a column's latest value, and the count and weight of the rows that may differ.
type Plateau struct {
	Value  float64 `json:"value"`
	N      float64 `json:"n"`
	Weight float64 `json:"weight"`
}

// Online is a saved blr.Online. It has no Current if its next read factorises.
type Online struct {
	Model   Model    `json:"model"`
	Sums    Sums     `json:"sums"`
	Current *Current `json:"current,omitempty"`
}

// Model is the prior and the noise.
type Model struct {
	Intercept     bool      `json:"intercept"`
	Penalty       float64   `json:"penalty"`
	NoiseVar      float64   `json:"noiseVar"`
	NoiseA        float64   `json:"noiseA"`
	NoiseB        float64   `json:"noiseB"`
	PriorMean     []float64 `json:"priorMean,omitempty"`
	ShapeDiagonal []float64 `json:"shapeDiagonal,omitempty"`
	ShapeRoot     Numbers   `json:"shapeRoot"`
	ShapeInverse  Numbers   `json:"shapeInverse"`
	Bound         int       `json:"bound"`
	Exact         bool      `json:"exact"`
	ARD           bool      `json:"ard"`
	Redundant     float64   `json:"redundant,omitzero" since:"2"`
	Flat          []int     `json:"flat,omitzero" since:"2"`
	Groups        *Groups   `json:"groups,omitzero" since:"2"`
}

// Groups is the columns that shared a learned variance.
type Groups struct {
	Of        []int     `json:"of"`
	Labels    []string  `json:"labels,omitempty"` // in decimal, since they may be beyond an integer's range
	Penalties []float64 `json:"penalties,omitempty"`
	Bounds    []int     `json:"bounds,omitempty"`
}

// Count is the number and the weights of some rows.
type Count struct {
	N         float64 `json:"n"`
	Weight    Number  `json:"weight"`
	LogWeight float64 `json:"logWeight"`
}

// Sums is the means of some rows, and their sums of products about the means.
type Sums struct {
	Count    Count     `json:"count"`
	XMean    Numbers   `json:"xMean"`
	YMean    Number    `json:"yMean"`
	XX       Numbers   `json:"xx"`
	XY       Numbers   `json:"xy"`
	YY       Number    `json:"yy"`
	Rounding []float64 `json:"rounding"`
	Faint    []bool    `json:"faint"`
}

// Rows is the training rows, weighted and centred.
type Rows struct {
	Count Count   `json:"count"`
	XMean Numbers `json:"xMean"`
	YMean Number  `json:"yMean"`
	X     Numbers `json:"x"`
	Y     Numbers `json:"y"`
	// Sparse takes the place of X and XMean.
	Sparse *SparseRows `json:"sparse,omitzero" since:"2"`
}

// Current is an online posterior, and the drift since it was last factorised.
type Current struct {
	Slope         Numbers   `json:"slope"`
	Misfit        float64   `json:"misfit"`
	Factor        Numbers   `json:"factor"`
	Variances     []float64 `json:"variances"`
	Loss          float64   `json:"loss"`
	RelativeDrift float64   `json:"relativeDrift"`
	AbsoluteDrift float64   `json:"absoluteDrift"`
	Updates       int       `json:"updates"`
}
