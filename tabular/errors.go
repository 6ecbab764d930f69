package tabular

import (
	"errors"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
)

// A RowError is bad data, as opposed to a bad call. Find it with [errors.As].
type RowError struct {
	// Row is the row's index, or 0 in a call of one row. A difference counts the rows of a, and then those of b.
	Row int
	// Field is the field at fault, or "" if no one field is.
	Field string
	// Err wraps one of the errors of package blr.
	Err error
}

// Error returns the message of Err, which names the row and the field.
func (e *RowError) Error() string {
	if e.Err == nil {
		return check.Sprintf("blr: bad data in row %d, field %q", e.Row, e.Field)
	}
	return e.Err.Error()
}

// Unwrap returns Err.
func (e *RowError) Unwrap() error { return e.Err }

// exported returns an error that blames a row as a [*RowError], and any other as it is.
func exported(err error) error {
	if err == nil {
		return nil
	}
	var blamed *fields.RowError
	if !errors.As(err, &blamed) {
		return err
	}
	return &RowError{Row: blamed.Row, Field: blamed.Field, Err: err}
}

// ofOneRow is exported for a step of a call of one row, in which only the row can be at fault.
func ofOneRow(err error) error {
	err = exported(err)
	if _, ok := err.(*RowError); ok || err == nil {
		return err
	}
	return &RowError{Err: err}
}
