package family

// Record is a saved [Likelihood], with some figures of its fit. Each family uses only its own parameters.
type Record struct {
	Kind int `json:"kind"`
	// Size is 1 more than the place of the trials or the exposure, or 0 if every row has 1.
	Size           int     `json:"size"`
	Dispersion     float64 `json:"dispersion"`
	MaxVariance    float64 `json:"maxVariance"`
	MaxNoise       float64 `json:"maxNoise"`
	LogSmearing    float64 `json:"logSmearing"`
	SmearingStdDev float64 `json:"smearingStdDev"`
	EvidenceOffset float64 `json:"evidenceOffset"`
	R2             float64 `json:"r2"`
	MaxRate        float64 `json:"maxRate,omitzero" since:"5"`
}

// loaders has an entry for each saved kind. Each family adds its own, and returns nil for a record that it did not write.
var loaders = map[int]func(r Record) Likelihood{}

// Load returns the likelihood of a record, or nil if it is not valid.
func (r Record) Load() Likelihood {
	load := loaders[r.Kind]
	if load == nil || min(r.Dispersion, r.MaxVariance, r.MaxNoise, r.SmearingStdDev, r.MaxRate) < 0 {
		return nil
	}
	return load(r)
}
