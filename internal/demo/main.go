// Demo fits the diabetes data, checks its error bars on patients that it has
// not seen, and shows the dual form taking over when the features outnumber the
// rows. Then it forecasts the CO₂ at Mauna Loa.
package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/demo/diabetes"
	"github.com/blr/blr/internal/num/kernel"
)

const trainingRows = 342

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	x, y, names := diabetes.Load()
	fmt.Fprintf(out, "blr on the %s kernels\n", kernel.Name())
	fmt.Fprintf(out, "Diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004): %d patients to fit, %d held out\n\n",
		trainingRows, len(y)-trainingRows)
	if err := showFit(out, x, y, names); err != nil {
		return err
	}
	if err := showForms(out, x, y); err != nil {
		return err
	}
	return showForecast(out)
}

func split(x *mat.Dense) (training, heldOut mat.Matrix) {
	n, d := x.Dims()
	return x.Slice(0, trainingRows, 0, d), x.Slice(trainingRows, n, 0, d)
}

func showFit(out io.Writer, x *mat.Dense, y []float64, names []string) error {
	training, heldOut := split(x)
	post, err := blr.Fit(training, y[:trainingRows], blr.Intercept(), blr.Standardize())
	if err != nil {
		return err
	}
	summary, err := post.Summary(names...)
	if err != nil {
		return err
	}
	preds, err := post.PredictBatch(nil, heldOut)
	if err != nil {
		return err
	}
	scores, err := blr.Score(preds, y[trainingRows:])
	if err != nil {
		return err
	}

	fmt.Fprintf(out, "%v\nHeld out   observed  predicted  95%% interval\n", summary)
	for i, pred := range preds[:5] {
		lo, hi := pred.Interval(0.95)
		fmt.Fprintf(out, "patient %d  %7.0f  %9.1f  %5.0f to %3.0f\n", trainingRows+i+1, y[trainingRows+i], pred.Mean, lo, hi)
	}
	fmt.Fprintf(out, "All %d: RMSE %.1f, and the intervals cover %.0f%%\n\n", len(preds), scores.RMSE, 100*scores.Coverage95)
	return nil
}

func showForms(out io.Writer, x *mat.Dense, y []float64) error {
	fmt.Fprintln(out, "Polynomial features, fitted in both forms")
	fmt.Fprintln(out, "degree  features  chosen  RMSE  coverage  forms differ by")
	for degree := 1; degree <= 4; degree++ {
		design, err := blr.Design(x, blr.Polynomial(degree))
		if err != nil {
			return err
		}
		chosen, preds, err := predictHeldOut(design, y, blr.Auto)
		if err != nil {
			return err
		}
		other := map[blr.Form]blr.Form{blr.Primal: blr.Dual, blr.Dual: blr.Primal}[chosen]
		_, others, err := predictHeldOut(design, y, other)
		if err != nil {
			return err
		}
		scores, err := blr.Score(preds, y[trainingRows:])
		if err != nil {
			return err
		}
		var gap float64
		for i, pred := range preds {
			gap = max(gap, math.Abs(others[i].Mean/pred.Mean-1), math.Abs(others[i].Scale/pred.Scale-1))
		}
		fmt.Fprintf(out, "%6d  %8d  %-6v  %4.1f  %7.0f%%  %15.0e\n", degree, design.RawMatrix().Cols, chosen, scores.RMSE, 100*scores.Coverage95, gap)
	}
	return nil
}

func predictHeldOut(x *mat.Dense, y []float64, form blr.Form) (blr.Form, []blr.Prediction, error) {
	training, heldOut := split(x)
	post, err := blr.Fit(training, y[:trainingRows], blr.Intercept(), blr.Standardize(), blr.Force(form))
	if err != nil {
		return form, nil, err
	}
	preds, err := post.PredictBatch(nil, heldOut)
	return post.Form(), preds, err
}
