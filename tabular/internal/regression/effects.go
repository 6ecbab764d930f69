package regression

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/terms"
)

// An effectKey is what the rows that share an effect, or a path, have in common.
type effectKey struct {
	terms.Key
	kind    terms.EffectKind
	stretch float64
	point   uint64
}

func keyOf(e *terms.Effect) effectKey { return effectKey{e.Key, e.Kind, e.Stretch, e.Point} }

// An effectSum is a weighted sum of the effects of some rows.
type effectSum struct {
	levels     sumsBy[effectKey]
	paths      pathSum
	offCentres float64 // Different rows' are taken to be independent.
}

func (sum *effectSum) add(effects []terms.Effect, weight float64) {
	for k := range effects {
		switch e := &effects[k]; e.Kind {
		case terms.UnseenLevel, terms.BeyondRange:
			sum.levels.add(keyOf(e), weight*e.Scale())
		case terms.OnPath:
			sum.paths.add(e, weight)
		case terms.OffCentres:
			sum.offCentres = model.Hypot(sum.offCentres, weight*e.Scale())
		}
	}
}

// scale returns the standard deviation of the sum, over that of the noise. In a
// difference, what a surface misses at nearby rows mostly cancels.
func (sum *effectSum) scale(isDifference bool) float64 {
	scale := model.Hypot(sum.levels.norm(), sum.paths.scale())
	if isDifference {
		return scale
	}
	return model.Hypot(scale, sum.offCentres)
}

// An EffectDraw is one joint sample of the effects of all rows. It draws each when a row first needs it.
type EffectDraw struct {
	rng     *rand.Rand
	normals map[effectKey]float64
	paths   map[effectKey]*drawnPath
}

// NewEffectDraw starts a sample.
func NewEffectDraw(rng *rand.Rand) *EffectDraw {
	return &EffectDraw{rng, map[effectKey]float64{}, map[effectKey]*drawnPath{}}
}

// Sum returns the sum of a row's effects, over the standard deviation of the noise.
func (d *EffectDraw) Sum(effects []terms.Effect) (sum float64) {
	for k := range effects {
		e := &effects[k]
		if e.Kind == terms.OnPath {
			sum += e.PriorScale * d.along(e)
			continue
		}
		z, ok := d.normals[keyOf(e)]
		if !ok {
			z = d.rng.NormFloat64()
			d.normals[keyOf(e)] = z
		}
		sum += e.Scale() * z
	}
	return sum
}

// A sumsBy holds a sum for each key. Its norm has the same bits each time, as a map's would not.
type sumsBy[K comparable] struct {
	places map[K]int
	sums   []float64
}

func (t *sumsBy[K]) add(key K, v float64) {
	if t.places == nil {
		t.places = map[K]int{}
	}
	at, ok := t.places[key]
	if !ok {
		at = len(t.sums)
		t.places[key] = at
		t.sums = append(t.sums, 0)
	}
	t.sums[at] += v
}

func (t *sumsBy[K]) norm() float64 { return linalg.Floats(t.sums).Norm() }
