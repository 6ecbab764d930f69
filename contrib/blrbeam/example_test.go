package blrbeam_test

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/blr/blr/contrib/blrbeam"
)

// This builds a pipeline that fits and predicts. To run it, import a runner and
// pass the pipeline to beam.Run.
func Example() {
	_, s := beam.NewPipelineWithRoot()
	rows := beam.Create(s,
		blrbeam.Row{X: []float64{1}, Y: 3.1},
		blrbeam.Row{X: []float64{2}, Y: 4.9},
		blrbeam.Row{X: []float64{3}, Y: 7.2, Weight: new(0.5)},
	)

	var rejected beam.PCollection
	model := blrbeam.Model{Features: 1, Intercept: true, Standardize: true}
	posterior := beam.Must(blrbeam.Fit(s, model, rows, blrbeam.DeadLetter(&rejected)))
	predicted := beam.Must(blrbeam.Predict(s, posterior, beam.Create(s, blrbeam.Row{X: []float64{4}})))

	fmt.Println(posterior.Type(), predicted.Type(), rejected.Type())
	// Output: *blr.Posterior blrbeam.Predicted blrbeam.Rejected
}

// A mistake in the model is found before any job starts.
func ExampleModel() {
	_, s := beam.NewPipelineWithRoot()
	rows := beam.Create(s, blrbeam.Row{X: []float64{1, 2}, Y: 3})

	_, err := blrbeam.Fit(s, blrbeam.Model{Features: 2, Penalty: new(0.1), PriorMean: []float64{1}}, rows)
	fmt.Println(err)
	// Output: blr: wrong shape: PriorMean has 1 entries, want 2
}
