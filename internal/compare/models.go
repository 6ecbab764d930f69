package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

// model is one line of each set in the task "tables". It fits on one core.
type model struct {
	name    string
	maxRows int // larger sets are skipped; 0 for no limit
	run     func(w *worker, s split) (outcome, error)
}

// outcome holds the predictions of a split's test rows, and the time of the fit.
type outcome struct {
	pred    predictions
	seconds float64
}

var models = []model{
	{"linear", 0, linear},
	{"auto", 0, withParts(tabular.Auto())},
	{"full", 0, withParts(tabular.Auto(), tabular.Robust(), tabular.NoiseBy(tabular.Auto()))},
	{"mgcv", 0, additive},
	{"gp", 2000, gaussianProcess},
}

// worker has peers of its own, so that splits run side by side.
type worker struct{ python, r peer }

func newWorker() *worker {
	return &worker{pythonPeer.onOneThread(), rPeer.onOneThread()}
}

func linear(_ *worker, s split) (outcome, error) {
	x, y := s.matrix(s.train)
	start := time.Now()
	post, err := blr.Fit(x, y, blr.Intercept(), blr.Standardize(), blr.Workers(1))
	if err != nil {
		return outcome{}, err
	}
	seconds := time.Since(start).Seconds()
	at, _ := s.matrix(s.test)
	pred, err := post.PredictBatch(nil, at)
	return outcome{predictions{studentTs: pred}, seconds}, err
}

func withParts(parts ...tabular.Part) func(*worker, split) (outcome, error) {
	parts = append(parts, tabular.With(blr.Workers(1)))
	return func(_ *worker, s split) (outcome, error) {
		rows := pick(s.Rows, s.train)
		start := time.Now()
		fitted, err := tabular.Fit(rows, s.Target(), parts...)
		if err != nil {
			return outcome{}, err
		}
		seconds := time.Since(start).Seconds()
		outcomes, err := fitted.Outcomes(nil, pick(s.Rows, s.test))
		return outcome{predictions{outcomes: outcomes}, seconds}, err
	}
}

func additive(w *worker, s split) (outcome, error)        { return s.ask(&w.r, "mgcv") }
func gaussianProcess(w *worker, s split) (outcome, error) { return s.ask(&w.python, "gp") }

// ask sends a peer the numeric rows as CSV, the training rows first. The answer is a
// JSON array: the time of the fit, then each test row's mean, scale and degrees of freedom.
func (s split) ask(p *peer, name string) (outcome, error) {
	file, err := os.CreateTemp("", "blr-split")
	if err != nil {
		return outcome{}, err
	}
	defer os.Remove(file.Name())
	var records [][]string
	for _, row := range pick(s.numeric, slices.Concat(s.train, s.test)) {
		record := make([]string, len(row))
		for j, v := range row {
			record[j] = fmt.Sprint(v)
		}
		records = append(records, record)
	}
	if err := cmp.Or(csv.NewWriter(file).WriteAll(records), file.Close(), p.start()); err != nil {
		return outcome{}, err
	}
	answer, err := p.ask(name, len(s.train), file.Name())
	if err != nil {
		return outcome{}, err
	}
	var values []float64
	if err := json.Unmarshal([]byte(answer), &values); err != nil {
		return outcome{}, err
	}
	if want := 1 + 3*len(s.test); len(values) != want {
		return outcome{}, fmt.Errorf("the peer sent %d numbers, not %d", len(values), want)
	}
	out := outcome{seconds: values[0]}
	for v := range slices.Chunk(values[1:], 3) {
		dist := blr.Dist{Mean: v[0], Scale: v[1], DoF: v[2]}
		out.pred.studentTs = append(out.pred.studentTs, blr.Prediction{Dist: dist})
	}
	return out, nil
}
