package blr

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/linalg"
)

func orGlobal(src rand.Source) rand.Source {
	if check.IsNil(src) {
		return globalSource{}
	}
	return src
}

type globalSource struct{}

func (globalSource) Uint64() uint64 { return rand.Uint64() }

func fillNormal(v linalg.Vector, rng *rand.Rand) {
	for i := range v.Hi {
		v.Hi[i] = rng.NormFloat64()
	}
}
