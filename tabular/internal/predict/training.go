package predict

// Training is what a model remembers of its rows, to explain itself.
type Training struct {
	// Lows and Highs are the range of each value of a row.
	Lows, Highs []float64
	// FarRanges has the whole range of each place with far values, which Lows and Highs leave out.
	FarRanges []FarRange
	// Voids has each stretch between the far values of a place and the others, without its ends.
	Voids []FarRange
	// Zones has an entry for each time that is read by its wall clock.
	Zones []Zones

	// Autocorrelation is the correlation of each residual with the next, over so many Pairs.
	Autocorrelation float64
	Pairs           int
	// Ties is nil unless so many targets are equal that Robust cannot be trusted.
	Ties *Ties
	// Warnings are those that only the rows could show.
	Warnings []string
	// Inferred says in plain words what the fit chose by itself, and why.
	Inferred []string
}

// A FarRange is the range of the values at a place.
type FarRange struct {
	Place int     `json:"place"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Zones is the distinct offsets from UTC, in seconds, of the wall clock at a place.
type Zones struct {
	Place   int       `json:"place"`
	Offsets []float64 `json:"offsets"`
	// Unseen has a bit for each day of the week, from Monday, that a Calendar has never had, and then for each hour.
	Unseen int `json:"unseen,omitzero" since:"5"`
}

// Ties is a value that many targets have.
type Ties struct {
	Value float64 `json:"value"`
	Share float64 `json:"share"`
}

// rangeWithFar returns the least and the greatest training value at a place.
func (t *Training) rangeWithFar(place int) (low, high float64) {
	for _, r := range t.FarRanges {
		if r.Place == place {
			return r.Low, r.High
		}
	}
	return t.Lows[place], t.Highs[place]
}

// zonesAt returns those of the wall clock at a place, which are empty if they are not known.
func (t *Training) zonesAt(place int) Zones {
	for _, z := range t.Zones {
		if z.Place == place {
			return z
		}
	}
	return Zones{}
}
