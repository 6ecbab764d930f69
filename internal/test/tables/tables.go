// Package tables reads the real tables on which tabular is scored. They are not part
// of the project; docs/accuracy.md says what their folder holds.
package tables

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Row holds float64 numbers and string labels, and has no key for a missing value.
type Row = map[string]any

// A Table's last field is its target.
type Table struct {
	Name, Path string
	Fields     []string
	Rows       []Row
}

// Target returns the name of the target.
func (t *Table) Target() string { return t.Fields[len(t.Fields)-1] }

// IsLabel reports whether a field holds labels.
func (t *Table) IsLabel(field string) bool {
	return slices.ContainsFunc(t.Rows, func(row Row) bool {
		_, ok := row[field].(string)
		return ok
	})
}

// HasGaps reports whether any value is missing.
func (t *Table) HasGaps() bool {
	return slices.ContainsFunc(t.Rows, func(row Row) bool { return len(row) < len(t.Fields) })
}

// Exist reports whether [ReadAll] would find a table.
func Exist(dir, pattern string) bool {
	paths, _ := find(dir, pattern)
	return paths != nil
}

func find(dir, pattern string) ([]string, error) {
	return filepath.Glob(filepath.Join(dir, "tables", pattern+".csv"))
}

// ReadAll reads the tables under a data folder whose names match a pattern, such as "number-*".
func ReadAll(dir, pattern string) ([]*Table, error) {
	paths, err := find(dir, pattern)
	if paths == nil && err == nil {
		err = fmt.Errorf("%s has no table %s", dir, pattern)
	}
	all := make([]*Table, len(paths))
	for k := 0; k < len(paths) && err == nil; k++ {
		all[k], err = Read(paths[k])
	}
	return all, err
}

// Read reads a CSV file. An empty cell is missing, and a column that is not all numbers is a label.
func Read(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil || len(records) < 2 {
		return nil, fmt.Errorf("%s has no rows: %v", path, err)
	}
	t := &Table{Name: strings.TrimSuffix(filepath.Base(path), ".csv"), Path: path, Fields: records[0]}
	records = records[1:]
	for range records {
		t.Rows = append(t.Rows, Row{})
	}
	for j, field := range t.Fields {
		isLabel := slices.ContainsFunc(records, func(record []string) bool {
			_, err := strconv.ParseFloat(record[j], 64)
			return err != nil && record[j] != ""
		})
		for i, record := range records {
			if record[j] != "" && isLabel {
				t.Rows[i][field] = record[j]
			} else if record[j] != "" {
				t.Rows[i][field], _ = strconv.ParseFloat(record[j], 64)
			}
		}
	}
	return t, nil
}

// A Split is the rows to fit, and those to predict with their targets.
type Split struct {
	Train, Test []Row
	Y           []float64
}

// Splits holds out the last fifth of a table of over 1,500 rows, and each of three folds of a smaller one.
func (t *Table) Splits() []Split {
	n, folds := len(t.Rows), 3
	isTest := func(i, fold int) bool { return i%3 == fold }
	if n > 1500 {
		folds, isTest = 1, func(i, _ int) bool { return i >= n-n/5 }
	}
	splits := make([]Split, folds)
	for fold := range splits {
		s := &splits[fold]
		for i, row := range t.Rows {
			if isTest(i, fold) {
				s.Test, s.Y = append(s.Test, row), append(s.Y, row[t.Target()].(float64))
			} else {
				s.Train = append(s.Train, row)
			}
		}
	}
	return splits
}
