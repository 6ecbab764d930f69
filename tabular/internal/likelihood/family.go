package likelihood

// Kind is what a target is. Its values are saved.
type Kind int

// The kinds of target.
const (
	Plain    Kind = iota // any number, with noise added to the linear predictor
	Positive             // its log is Plain
	Binomial             // successes in so many trials, with a logit link
	Counts               // negative binomial, with a log link
)

// A Family is the kind of a target, and what was learned of it. The zero value is Plain.
type Family struct {
	Kind Kind `json:"kind"`
	// Size is 1 more than the place of the trials or the exposure, or 0 if every row has 1.
	Size int `json:"size"`
	// Dispersion is the α of Counts, whose variance is μ + αμ².
	Dispersion float64 `json:"dispersion"`
	// MaxVariance is the greatest variance of the linear predictor at a training row, with
	// unseen levels too. Under a log link a mean counts no more, and so stays finite.
	MaxVariance float64 `json:"maxVariance"`
	// Under Positive, the mean of a target given its linear predictor η and its noise scale s is
	// exp(η + min(s², MaxNoise)/2 + LogSmearing). The last has the standard deviation SmearingStdDev.
	MaxNoise       float64 `json:"maxNoise"`
	LogSmearing    float64 `json:"logSmearing"`
	SmearingStdDev float64 `json:"smearingStdDev"`
	// EvidenceOffset takes the log evidence of the last normal fit to that of the target.
	EvidenceOffset float64 `json:"evidenceOffset"`
	// R2 is the share of the variance of the rates that is explained, under the discrete kinds.
	R2 float64 `json:"r2"`
}

// SizeOf returns the trials or the exposure of a row.
func (f *Family) SizeOf(row []float64) float64 {
	if f.Size == 0 {
		return 1
	}
	return row[f.Size-1]
}

// IsDiscrete reports whether the target is a whole number.
func (k Kind) IsDiscrete() bool { return k == Binomial || k == Counts }

// IsDiscrete is [Kind.IsDiscrete].
func (f *Family) IsDiscrete() bool { return f.Kind.IsDiscrete() }
