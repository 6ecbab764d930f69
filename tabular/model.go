package tabular

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Model predicts the target of a row. It never changes, is safe for concurrent
// use, and marshals as binary and JSON with all that it needs. One that was never
// fitted returns [blr.ErrNoData].
type Model[T any] struct {
	core   *predict.Model
	reader *fields.Reader[T]
}

// bind returns a model that reads rows of the type T.
func bind[T any](core *predict.Model) (*Model[T], error) {
	reader, err := fields.NewReader[T](core.Inputs)
	if err != nil {
		return nil, err
	}
	return &Model[T]{core, reader}, nil
}

func (m *Model[T]) isFitted() bool { return m != nil && m.core != nil }

// read returns the values of a row, in the memory of s.
func (m *Model[T]) read(s *regression.Scratch, row *T) ([]float64, error) {
	values := s.Floats(m.core.Mean.Design.Inputs)
	return values, m.reader.Read(values, row)
}

// together returns rows that share the uncertainty of the model, and the effect of an unseen level if they have the same one.
func (m *Model[T]) together(rows []T) predict.Rows {
	group := m.reader.Group()
	return predict.Rows{Count: len(rows), Read: func(dst []float64, i int) error { return group.Read(dst, &rows[i]) }}
}

// String returns one line: the target, its kind, the number of rows, and the terms.
func (m *Model[T]) String() string {
	if !m.isFitted() {
		return "a model that was never fitted"
	}
	return fmt.Sprintf("%s (%s) from %.10g rows: %s", report.Printable(m.core.Target), m.kind(), m.core.Mean.N, m.terms())
}

// LogValue implements [slog.LogValuer], with the facts of [Model.String] as a group.
func (m *Model[T]) LogValue() slog.Value {
	if !m.isFitted() {
		return slog.StringValue(m.String())
	}
	return slog.GroupValue(
		slog.String("target", m.core.Target),
		slog.String("kind", m.kind()),
		slog.Float64("rows", m.core.Mean.N),
		slog.String("terms", m.terms()),
	)
}

func (m *Model[T]) kind() string { return cmp.Or(m.core.Family.Traits().Name, "a number") }

func (m *Model[T]) terms() string {
	const most = 20
	var names []string
	for _, term := range m.core.Mean.Terms {
		names = append(names, term.String())
	}
	return cmp.Or(strings.Join(fields.Abridged(names, most), ", "), "an intercept")
}

// A Discount is a training row that [Robust] counted for less than half.
type Discount struct {
	// Row is the row's index in the slice that was fitted.
	Row int
	// Weight is the share of an ordinary row that it counted for.
	Weight float64
}

// Discounted returns the training rows that [Robust] counted for less than half, the
// most discounted first. Gross outliers have weights near 0; heavy tails add a tenth
// of the rows with weights up to a half.
func (m *Model[T]) Discounted() (rows []Discount) {
	if !m.isFitted() {
		return nil
	}
	for _, d := range m.core.Noise.Discounts {
		rows = append(rows, Discount(d))
	}
	return rows
}
