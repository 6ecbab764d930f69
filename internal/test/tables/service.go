package tables

import (
	"compress/gzip"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// ReadService reads the tables of a service under a data folder whose names match a pattern.
// They have integers, times and gaps.
func ReadService(dir, pattern string) ([]*Table, error) {
	return readEach(filepath.Join(dir, "service", pattern+".csv.gz"), readZipped)
}

func readZipped(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	parseInt := func(cell string) (any, error) { return strconv.Atoi(cell) }
	parseTime := func(cell string) (any, error) { return time.Parse(time.RFC3339, cell) }
	return parse(path, text, parseInt, parseFloat, parseTime)
}

// LastFifth holds out the last fifth of the rows, as the tables of a service are tested.
func (t *Table) LastFifth() Split {
	cut := len(t.Rows) - len(t.Rows)/5
	return Split{Train: t.Rows[:cut], Test: t.Rows[cut:], Y: t.Targets(t.Rows[cut:])}
}

// Targets returns the target of each of some rows.
func (t *Table) Targets(rows []Row) (y []float64) {
	for _, row := range rows {
		switch v := row[t.Target()].(type) {
		case int:
			y = append(y, float64(v))
		case float64:
			y = append(y, v)
		}
	}
	return y
}
