package scoring

import (
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

// AUC returns the area under the ROC curve: the chance that an event has a higher probability than
// a row without one, a tie counting as half. It is 0.5 if there is no such pair. It reorders its arguments.
func AUC(probabilities []float64, events []bool) float64 {
	if !slices.Contains(events, true) || !slices.Contains(events, false) {
		return 0.5
	}
	stat.SortWeightedLabeled(probabilities, events, nil)
	truePositives, falsePositives, _ := stat.ROC(nil, probabilities, events, nil)
	return integrate.Trapezoidal(falsePositives, truePositives)
}
