package blrbeam

import (
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/blr/blr"
)

// Every DoFn here takes keyed elements. Rows without keys are lent one.

func ensureKeys(s beam.Scope, col beam.PCollection, keyed bool) beam.PCollection {
	if keyed {
		return col
	}
	return beam.AddFixedKey(s, col)
}

func restoreKeys(s beam.Scope, col beam.PCollection, keyed bool) beam.PCollection {
	if keyed {
		return col
	}
	return beam.DropKey(s, col)
}

func isKeyed(col beam.PCollection) bool { return col.IsValid() && typex.IsKV(col.Type()) }

func keyType(col beam.PCollection) reflect.Type { return col.Type().Components()[0].Type() }

// checkCollection refuses a collection that is not of elem, or of KV<K, elem> if keyed.
func checkCollection(s beam.Scope, name string, col beam.PCollection, elem reflect.Type, keyed bool) error {
	switch {
	case !s.IsValid():
		return fmt.Errorf("%w: the Scope is not valid", blr.ErrOption)
	case !col.IsValid():
		return fmt.Errorf("%w: %s is not a valid PCollection", blr.ErrShape, name)
	case keyed && (!isKeyed(col) || col.Type().Components()[1].Type() != elem):
		return fmt.Errorf("%w: %s holds %v, want KV<K,%v>", blr.ErrShape, name, col.Type(), elem)
	case !keyed && col.Type().Type() != elem:
		return fmt.Errorf("%w: %s holds %v, want %v", blr.ErrShape, name, col.Type(), elem)
	}
	return nil
}
