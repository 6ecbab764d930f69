package fields

import (
	"errors"
	"fmt"

	"github.com/blr/blr/internal/check"
)

// A RowError is bad data, as opposed to a bad call. Package tabular hands it on as its own type.
type RowError struct {
	Row   int
	Field string // or "" if no one field is at fault
	Err   error
}

func (e *RowError) Error() string { return e.Err.Error() }

func (e *RowError) Unwrap() error { return e.Err }

// Errorf is [check.Errorf] for the value that a row has in a field.
func Errorf(field string, kind error, format string, args ...any) error {
	return &RowError{Field: field, Err: check.Errorf(kind, format, args...)}
}

// AtRow blames row i for an error.
func AtRow(err error, i int) error { return AtNamedRow(err, i, fmt.Sprint(i)) }

// AtNamedRow is [AtRow] for a row that the caller knows by a name.
func AtNamedRow(err error, i int, name string) error {
	blamed := &RowError{Row: i, Err: fmt.Errorf("%w (row %s)", err, name)}
	var inner *RowError
	if errors.As(err, &inner) {
		blamed.Field = inner.Field
	}
	return blamed
}

// A fault is an error that does not yet say which row it is in.
type fault struct {
	kind  error
	cause string
	field string
}

var errNilRow = &fault{kind: check.ErrNotFinite, cause: "the row is nil"}

func (c *column) faultf(kind error, format string, args ...any) *fault {
	return &fault{kind, check.Sprintf(format, args...), c.name}
}

// inType returns the error of a fault that lies in the type of the rows, and so in the call.
func (f *fault) inType() error { return check.Errorf(f.kind, "%s", f.cause) }

// alone returns the error of a fault in a call of one row.
func (f *fault) alone() error { return Errorf(f.field, f.kind, "%s", f.cause) }

func (f *fault) inRow(i int) error {
	return &RowError{Row: i, Field: f.field, Err: check.Errorf(f.kind, "row %d: %s", i, f.cause)}
}
