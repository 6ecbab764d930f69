package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/tables"
)

var (
	uciSets = []string{"yacht", "energy", "concrete", "wine", "power"}
	// smallSets are exported by peers.R, which chooses their targets.
	smallSets = []string{
		"mtcars", "trees", "stackloss", "swiss", "airquality", "iris", "cars",
		"faithful", "quakes", "LifeCycleSavings", "Boston", "birthwt", "cats",
	}
)

// dataset is a table whose last field is the target, with the test rows of each split.
type dataset struct {
	*tables.Table
	numeric [][]float64 // the same rows, with a dummy for each level of a label but the first
	tests   [][]int
}

func loadUCI(name string) (*dataset, error) {
	if *dataDir == "" {
		return nil, fmt.Errorf("%s needs -data or BLR_DATA", name)
	}
	d, err := readDataset(filepath.Join(*dataDir, "uci", name+".csv"))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(*dataDir, "uci", "splits.json")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var tests map[string][][]int
	if err := json.Unmarshal(text, &tests); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if d.tests = tests[name]; len(d.tests) == 0 {
		return nil, fmt.Errorf("%s has no splits of %s", path, name)
	}
	return d, nil
}

func loadSmall(name string) (*dataset, error) {
	const folds = 5
	file, err := os.CreateTemp("", "blr-table")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(file.Close(), rPeer.start()); err != nil {
		return nil, err
	}
	if _, err := rPeer.ask("csv", name, file.Name()); err != nil {
		return nil, err
	}
	d, err := readDataset(file.Name())
	if err != nil {
		return nil, err
	}
	fold, err := blr.KFold(len(d.Rows), folds, rand.NewPCG(1, 1))
	d.tests = make([][]int, folds)
	for i, k := range fold {
		d.tests[k] = append(d.tests[k], i)
	}
	return d, err
}

func readDataset(path string) (*dataset, error) {
	t, err := tables.Read(path)
	if err != nil {
		return nil, err
	}
	if t.HasGaps() {
		return nil, fmt.Errorf("%s has an empty cell, which the linear model and the peers cannot take", path)
	}
	d := &dataset{Table: t, numeric: make([][]float64, len(t.Rows))}
	for _, field := range t.Fields {
		if t.IsLabel(field) {
			d.addDummies(field)
			continue
		}
		for i, row := range t.Rows {
			d.numeric[i] = append(d.numeric[i], row[field].(float64))
		}
	}
	return d, nil
}

func (d *dataset) addDummies(field string) {
	labels := make([]string, len(d.Rows))
	for i, row := range d.Rows {
		labels[i] = row[field].(string)
	}
	levels := slices.Compact(slices.Sorted(slices.Values(labels)))
	for i, label := range labels {
		dummies := make([]float64, len(levels))
		dummies[slices.Index(levels, label)] = 1
		d.numeric[i] = append(d.numeric[i], dummies[1:]...)
	}
}

// split names the rows to fit and the rows to predict.
type split struct {
	*dataset
	train, test []int
}

func (d *dataset) split(k int) split {
	s := split{dataset: d, test: d.tests[k]}
	for i := range d.Rows {
		if !slices.Contains(s.test, i) {
			s.train = append(s.train, i)
		}
	}
	return s
}

func pick[T any](all []T, indices []int) []T {
	picked := make([]T, len(indices))
	for k, i := range indices {
		picked[k] = all[i]
	}
	return picked
}

// matrix returns the inputs and targets of some rows.
func (d *dataset) matrix(indices []int) (*mat.Dense, []float64) {
	inputs := len(d.numeric[0]) - 1
	x, y := mat.NewDense(len(indices), inputs, nil), make([]float64, len(indices))
	for i, row := range pick(d.numeric, indices) {
		x.SetRow(i, row[:inputs])
		y[i] = row[inputs]
	}
	return x, y
}
