package tabular

import (
	"github.com/blr/blr"
)

// StudentT returns the parameters of an outcome whose target has no part.
func StudentT(o Outcome) blr.Prediction {
	return blr.Prediction{Dist: o.outcome.Target, LatentScale: o.outcome.Eta.Scale}
}
