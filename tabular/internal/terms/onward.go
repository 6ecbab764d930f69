package terms

import (
	"math"
	"slices"
)

// A law is a basis of a trend, and how that trend goes on beyond the training rows.
type law interface {
	Basis
	unit(x float64) float64
	Step(distance float64) Transition
}

// Step is that of an integrated random walk, which a spline is beyond its range.
func (*Spline) Step(distance float64) Transition {
	return Transition{Keep: 1, Carry: distance, Decay: 1, ValueVar: distance * distance * distance / 3, Covariance: distance * distance / 2, SlopeVar: distance}
}

// Onward is a process that is known by its present state alone, as a Kalman filter knows it. It was 0 at its start.
// Its columns are the present value and any slope, whitened by their prior. An earlier time is forecast backwards.
//
// Unlike any other basis it can change, and so each filter has its own.
type Onward struct {
	law            law
	width          int
	start, present float64 // on the law's scale
	root           stateRoot
}

func newOnward(l law, start, present float64) *Onward {
	o := &Onward{law: l, width: 2, start: start, present: present}
	if isStates(l) {
		o.width = 1
	}
	o.root = o.rootOver(present - start)
	return o
}

// A stateRoot makes a value and a slope of two standard normals: value·z₀, and shared·z₀ + own·z₁.
type stateRoot struct{ value, shared, own float64 }

func (o *Onward) rootOver(distance float64) (r stateRoot) {
	t := o.Step(distance)
	r.value = math.Sqrt(t.ValueVar)
	if o.width > 1 && r.value > 0 {
		r.shared = t.Covariance / r.value
		r.own = math.Sqrt(max(0, t.SlopeVar-r.shared*r.shared))
	}
	return r
}

// whiten returns the normals behind a value and a slope.
func (r stateRoot) whiten(value, slope float64) (z [2]float64) {
	if r.value > 0 {
		z[0] = value / r.value
	}
	if r.own > 0 {
		z[1] = (slope - r.shared*z[0]) / r.own
	}
	return z
}

func (o *Onward) Traits() Traits { return Traits{Width: o.width, Imputes: true} }

func (o *Onward) Step(distance float64) Transition { return o.law.Step(distance) }

func (o *Onward) Fill(dst, in []float64) {
	ahead := o.Ahead(in[0])
	t := o.Step(math.Abs(ahead))
	if math.IsNaN(ahead) { // A row without a time has only what lasts.
		t = Transition{Keep: o.Step(math.Inf(1)).Keep}
	}
	if ahead < 0 {
		t.Carry = -t.Carry
	}
	dst[0] = t.Keep*o.root.value + t.Carry*o.root.shared
	if o.width > 1 {
		dst[1] = t.Carry * o.root.own
	}
}

func (o *Onward) Locate(x float64) Location {
	ahead := o.Ahead(x)
	return Location{math.Copysign(math.Inf(1), ahead), math.Abs(ahead), math.Inf(1)}
}

// Present returns the time that the columns stand for, on a scale of its own.
func (o *Onward) Present() float64 { return o.present }

// Ahead returns how far x lies after the present, on that scale.
func (o *Onward) Ahead(x float64) float64 { return o.law.unit(x) - o.present }

// SetPresent takes a time on that scale. It reports false if that is before the present.
func (o *Onward) SetPresent(present float64) bool {
	if !(present >= o.present) {
		return false
	}
	*o = *newOnward(o.law, o.start, present)
	return true
}

// Advance makes x the present, if it is later.
func (o *Onward) Advance(x float64) {
	if o.Ahead(x) > 0 {
		o.SetPresent(o.law.unit(x))
	}
}

// Started reports whether a time on the scale of [Onward.Present] lies between the start and the present.
func (o *Onward) Started(then float64) bool { return o.start <= then && then <= o.present }

// Since returns how the coefficients of an earlier present became those of this one. Column a of that
// time adds kept[a] to them, and a new innovation adds fresh[a]. The prior stays as it was.
func (o *Onward) Since(then float64) (kept, fresh [2][2]float64) {
	t, before, step := o.Step(o.present-then), o.rootOver(then-o.start), o.rootOver(o.present-then)
	kept[0] = o.root.whiten(t.Keep*before.value+t.Carry*before.shared, t.Decay*before.shared)
	kept[1] = o.root.whiten(t.Carry*before.own, t.Decay*before.own)
	fresh[0] = o.root.whiten(step.value, step.shared)
	fresh[1] = o.root.whiten(0, step.own)
	return kept, fresh
}

// ended is the part of a trend that the training rows showed. An [Onward] has all that happens after them.
type ended struct{ Basis }

func (e ended) Fill(dst, in []float64) {
	e.Basis.Fill(dst, in)
	if _, ok := e.Basis.(*Spline); ok {
		dst[len(dst)-1] = 0
	}
}

// onwardOf returns the [Onward] of a basis, ended or not, or nil.
func onwardOf(b Basis) *Onward {
	if e, ok := b.(ended); ok {
		b = e.Basis
	}
	o, _ := b.(*Onward)
	return o
}

// Onward returns the basis of block k if that is one, and otherwise nil.
func (d *Design) Onward(k int) *Onward {
	o, _ := d.Blocks[k].Basis.(*Onward)
	return o
}

// Chain returns the states of block k, or those that it carries on, and otherwise nil.
func (d *Design) Chain(k int) *States {
	if o := d.Onward(k); o != nil {
		s, _ := o.law.(*States)
		return s
	}
	return d.States(k)
}

// StateVariance returns the variance that the prior of block k gives a row, if its columns stand for one time.
func (d *Design) StateVariance(k int) (variance float64, ok bool) {
	o := onwardOf(d.Blocks[k].Basis)
	switch {
	case o == nil:
		return 0, false
	case o.Step(math.Inf(1)).Keep > 0:
		return o.root.value * o.root.value, true
	case d.Onward(k) == nil: // It soon passes.
		return 0, true
	}
	return 1, true
}

// An Origin says where a block of [Design.Continued] comes from.
type Origin struct {
	Block int // whose prior it has
	// First is the column of each level of that block at which its own start, or −1 if they are new.
	First int
	// Scale is the coefficient there, for a coefficient of 1 here.
	Scale float64
}

// Continued returns the design in which a filter carries on the trends of d. Its first blocks are those of d.
// States shrink to the last, and new blocks have what each slope, and each common chain, does after the training rows.
//
// A common chain's last state stays a column for good, since the levels' own states were learned given that one.
func (d *Design) Continued(terms []Term) (*Design, []Origin, error) {
	blocks := slices.Clone(d.Blocks)
	origins := make([]Origin, len(blocks))
	goOn := func(k int, l law, end float64) {
		b := blocks[k]
		blocks = append(blocks, Block{Basis: newOnward(l, end, end), Term: b.Term, Inputs: b.Inputs, Group: b.Group, By: b.By, Levels: b.Levels, Shares: b.Shares})
		origins = append(origins, Origin{Block: k, First: -1, Scale: 1})
		blocks[k].Basis = ended{b.Basis}
	}
	for k, b := range d.Blocks {
		origins[k] = Origin{Block: k, Scale: 1}
		switch basis := b.Basis.(type) {
		case *Onward:
			own := *basis
			blocks[k].Basis = &own
		case *States:
			last := basis.last()
			blocks[k].Basis = last
			origins[k].First, origins[k].Scale = d.Width(k)-1, last.root.value
			if b.Levels == 0 {
				goOn(k, last.law, last.present)
			}
		case *Slope, *Spline:
			if terms[b.Term].Kind == KindTrend {
				goOn(k, basis.(law), 1)
			}
		}
	}
	continued, _, err := NewDesign(blocks, d.Inputs)
	if err != nil {
		return nil, nil, err
	}
	continued.Imputer = d.Imputer
	return continued, origins, nil
}

// last returns the last of the states, with the prior that the fit gave it.
func (s States) last() *Onward {
	const forgotten = 40 // time constants
	end := s.knots[len(s.knots)-1]
	start := -forgotten * s.timeConstant
	if s.IsWalk() {
		start = -end / float64(len(s.knots)-1)
	}
	s.knots, s.covered = []float64{0, end}, nil
	return newOnward(&s, start, end)
}

// CanContinue reports whether a term has the states from which a filter starts.
func (d *Design) CanContinue(term int) bool {
	return slices.ContainsFunc(d.Blocks, func(b Block) bool {
		return b.Term == term && (isStates(b.Basis) || onwardOf(b.Basis) != nil)
	})
}

// onwardRecord is a saved [Onward], beside the record of its law.
type onwardRecord struct {
	Start   float64 `json:"start"`
	Present float64 `json:"present"`
}

func (o *Onward) save(r *BlockRecord) {
	o.law.save(r)
	r.Onward = &onwardRecord{o.start, o.present}
}

func (e ended) save(r *BlockRecord) {
	e.Basis.save(r)
	r.Ended = true
}

// wrap returns the basis of r, given the one that its basis record has.
func (r *BlockRecord) wrap(b Basis) Basis {
	if r.Onward != nil {
		b = newOnward(b.(law), r.Onward.Start, r.Onward.Present)
	}
	if r.Ended {
		return ended{b}
	}
	return b
}

// checkWrap returns the width of what [BlockRecord.wrap] makes of a basis, if it can make anything.
func (r *BlockRecord) checkWrap(inner int) (width int, ok bool) {
	isCurve := r.Spline != nil || r.Process != nil && r.Process.Kind == "slope"
	switch {
	case r.Onward == nil:
		return inner, !r.Ended || isCurve
	case r.States != nil:
		return 1, r.Onward.Start <= r.Onward.Present
	}
	return 2, isCurve && r.Onward.Start <= r.Onward.Present
}
