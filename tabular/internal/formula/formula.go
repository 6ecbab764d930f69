// Package formula holds what a caller asks of a fit, and checks its parts against each other.
package formula

import (
	"context"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/tabular/internal/family"
)

// A Formula is the terms and the settings of a fit.
type Formula struct {
	Terms        []Term
	Auto         bool
	Except       []string // the fields that Auto leaves out
	AllowMissing bool
	// Gappy has the fields of Auto that are known to have gaps, though the rows of one fold may not.
	Gappy []string
	// Targets has those of all the folds of a validation, which a kind that is inferred from one fold must allow.
	Targets []float64
	Weight  []string // one field, or none

	Family family.Family
	Size   []string // the field of the trials or the exposure, or none
	Robust bool
	Noise  *Formula // of NoiseBy, or nil
	// IsNoise says that this is the formula of another's noise.
	IsNoise bool

	Context context.Context // or nil
	Options []blr.Option
	Config  *fit.Config // Complete sets it.

	settings []string // the names of those given
}

// AddTerm refuses a term that makes no sense, or that f has.
func (f *Formula) AddTerm(t Term) error {
	if t.Kind == "" {
		return check.Errorf(blr.ErrOption, "a part is the zero Term; make one with Fixed, Smooth or the like")
	}
	if fault := t.fault(); fault != "" {
		return check.Errorf(blr.ErrOption, "%v %s", t, fault)
	}
	if slices.ContainsFunc(f.Terms, func(other Term) bool { return other.Name() == t.Name() }) {
		return check.Errorf(blr.ErrOption, "%v is given twice", t)
	}
	f.Terms = append(f.Terms, t)
	return nil
}

// AddSetting notes the name of a setting, and refuses one that f has.
func (f *Formula) AddSetting(name string) error {
	if slices.Contains(f.settings, name) {
		return check.Errorf(blr.ErrOption, "%s is given twice", name)
	}
	f.settings = append(f.settings, name)
	return nil
}

// SetFamily sets the kind of target, and any field of its sizes.
func (f *Formula) SetFamily(kind family.Family, size ...string) error {
	if f.Family != nil {
		return check.Errorf(blr.ErrOption, "%s cannot go with %s: a target is of one kind", kind.Traits().Name, f.Family.Traits().Name)
	}
	f.Family = kind
	f.Size = append(f.Size, size...)
	return nil
}

// SetNoise makes a complete formula that of f's noise.
func (f *Formula) SetNoise(noise *Formula) error {
	if noise.Options != nil || slices.ContainsFunc(noise.settings, func(name string) bool { return name != "Auto" }) {
		return check.Errorf(blr.ErrOption, "NoiseBy takes terms and Auto, and no other setting")
	}
	noise.IsNoise = true
	f.Noise = noise
	return nil
}

// Complete fills in the defaults once all parts are added, and refuses settings that do not go together.
func (f *Formula) Complete() (err error) {
	if len(f.Terms) == 0 {
		f.Auto = true
	}
	if f.Family == nil {
		f.Family = family.Plain{}
	}
	if f.Noise != nil { // The noise may not see a field that the mean may not.
		f.Noise.Except = slices.Concat(f.Noise.Except, f.Except)
	}
	const taken = fit.OptWorkers | fit.OptProgress | fit.OptMaxEvidence | fit.OptNoiseVar | fit.OptNoisePrior
	f.Config, err = fit.NewConfig(f.Options, "tabular.With", ^taken)
	if err != nil {
		return err
	}
	switch traits := f.Family.Traits(); {
	case slices.Contains(f.settings, "Exposure") && traits.Size != family.Exposure:
		return check.Errorf(blr.ErrOption, "Exposure needs Counts")
	case !traits.HasNoise && (f.Robust || f.Noise != nil || f.Config.SetsNoise()):
		return check.Errorf(blr.ErrOption, "%s cannot go with Robust, NoiseBy, NoiseVar or NoisePrior: its noise follows from its mean", traits.Name)
	}
	return nil
}

// InfersBinary reports whether a target of 0s and 1s is to be Binary, as nothing was said of it or of its noise.
func (f *Formula) InfersBinary() bool {
	return f.Family == family.Plain{} && !f.Robust && f.Noise == nil && !f.Config.SetsNoise()
}

// InfersKind reports whether Auto may choose Counts or Positive, as nothing was said of the target or of its noise.
func (f *Formula) InfersKind() bool { return f.Auto && f.InfersBinary() && !f.Config.MaxEvidence() }

// LearnsShape reports whether the distribution of the target is to be learned from the rows.
func (f *Formula) LearnsShape() bool {
	return f.Family != family.Plain{Textbook: true} && !f.Config.MaxEvidence() && !f.Config.SetsNoise()
}

// Reserved returns the fields of the weight, the trials and the exposure.
func (f *Formula) Reserved() []string { return slices.Concat(f.Weight, f.Size) }
