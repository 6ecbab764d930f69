package noise

import (
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
)

// Record is saved [Parameters].
type Record struct {
	Figures struct {
		Nu        float64          `json:"nu"`
		Level     float64          `json:"level"`
		Low       float64          `json:"low"`
		High      float64          `json:"high"`
		Settled   bool             `json:"settled"`
		Discounts []discountRecord `json:"discounts,omitempty"`
	} `json:"figures"`
	LogVariance *regression.Record `json:"logVariance,omitempty"`
}

type discountRecord struct {
	Row    int     `json:"row"`
	Weight float64 `json:"weight"`
}

// Record returns p as it is saved, with whether the rounds of the fit settled.
func (p *Parameters) Record(settled bool) *Record {
	r := new(Record)
	f := &r.Figures
	f.Nu = p.Nu
	f.Level = p.Level
	f.Low, f.High = p.Low, p.High
	f.Settled = settled
	for _, d := range p.Discounts {
		f.Discounts = append(f.Discounts, discountRecord(d))
	}
	if p.LogVariance != nil {
		logVariance := p.LogVariance.Record()
		r.LogVariance = &logVariance
	}
	return r
}

// Load is the inverse of [Parameters.Record], for rows with the given inputs.
func (r *Record) Load(inputs fields.Inputs, allowMissing bool) (Parameters, error) {
	if r == nil {
		return Parameters{}, nil
	}
	const mostLog = 700 // whose exponential is finite
	var l record.Loader
	f := r.Figures
	p := Parameters{Nu: f.Nu, Level: f.Level, Low: f.Low, High: f.High, Reweighted: true}
	l.Require(f.Nu == 0 || f.Nu >= leastNu, "nu")
	l.Require(-mostLog <= f.Low && f.Low <= f.High && f.High <= mostLog, "high")
	for _, d := range f.Discounts {
		l.Require(d.Row >= 0 && d.Weight >= 0, "discounts")
		p.Discounts = append(p.Discounts, Discount(d))
	}
	if l.Err == nil && r.LogVariance != nil {
		p.LogVariance, l.Err = r.LogVariance.Load(inputs, allowMissing, nil)
	}
	return p, l.Err
}
