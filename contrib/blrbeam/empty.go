package blrbeam

import (
	"fmt"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/blr/blr"
)

func init() {
	register.Function2x1(mark)
	register.Function3x1(requireRows)
	register.Iter1[bool]()
}

// failIfEmpty fails a job that would give neither a model nor a dead letter. It
// hangs the check on an impulse, since nothing downstream of an empty collection
// runs at all. A stream is not checked: the check would wait for its end.
func failIfEmpty(s beam.Scope, stats, badRows beam.PCollection) {
	if !isBounded(stats) {
		return
	}
	s = s.Scope("FailIfEmpty")
	marks := func(col beam.PCollection) beam.SideInput {
		return beam.SideInput{Input: beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, mark, col))}
	}
	beam.ParDo0(s, requireRows, beam.Impulse(s), marks(stats), marks(badRows))
}

// isBounded reads the collection's description, the one place where Beam tells.
func isBounded(col beam.PCollection) bool { return !strings.HasSuffix(col.String(), ":unbounded}") }

func mark(beam.X, beam.Y) bool { return true }

func requireRows(_ []byte, stats, badRows func(*bool) bool) error {
	if stats(new(bool)) || badRows(new(bool)) {
		return nil
	}
	return fmt.Errorf("%w: no rows to fit: the input is empty", blr.ErrNoData)
}
