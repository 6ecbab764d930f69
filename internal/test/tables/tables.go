// Package tables reads the real tables on which tabular is scored. They are not part
// of the project; docs/accuracy.md says what their folder holds.
package tables

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Row holds float64 numbers and string labels, and has no key for a missing value.
// A row of a service holds int and time.Time too.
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
	paths, _ := filepath.Glob(filepath.Join(dir, "tables", pattern+".csv"))
	return paths != nil
}

// ReadAll reads the tables under a data folder whose names match a pattern, such as "number-*".
func ReadAll(dir, pattern string) ([]*Table, error) {
	return readEach(filepath.Join(dir, "tables", pattern+".csv"), Read)
}

func readEach(pattern string, read func(path string) (*Table, error)) ([]*Table, error) {
	paths, err := filepath.Glob(pattern)
	if paths == nil && err == nil {
		err = fmt.Errorf("there is no table %s", pattern)
	}
	all := make([]*Table, len(paths))
	for k := 0; k < len(paths) && err == nil; k++ {
		all[k], err = read(paths[k])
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
	return parse(path, file, parseFloat)
}

// A parser reads a cell as one type.
type parser func(cell string) (any, error)

func parseFloat(cell string) (any, error) { return strconv.ParseFloat(cell, 64) }

// parse gives each column the first type that all its cells have, or else string.
func parse(path string, text io.Reader, types ...parser) (*Table, error) {
	records, err := csv.NewReader(text).ReadAll()
	if err != nil || len(records) < 2 {
		return nil, fmt.Errorf("%s has no rows: %v", path, err)
	}
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	t := &Table{Name: name, Path: path, Fields: records[0]}
	records = records[1:]
	for range records {
		t.Rows = append(t.Rows, Row{})
	}
	types = append(types, func(cell string) (any, error) { return cell, nil })
	for j := range t.Fields {
		for k := 0; !t.fill(records, j, types[k]); k++ {
		}
	}
	return t, nil
}

// fill sets field j of each row, and reports whether every cell had the type.
func (t *Table) fill(records [][]string, j int, parse parser) bool {
	for i, record := range records {
		if record[j] == "" {
			continue
		}
		v, err := parse(record[j])
		if err != nil {
			return false
		}
		t.Rows[i][t.Fields[j]] = v
	}
	return true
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
