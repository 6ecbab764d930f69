package report

import (
	"strings"
	"testing"
)

// uniform is flat between its ends.
type uniform struct{ lo, hi float64 }

func (u uniform) Interval(level float64) (lo, hi float64) {
	tail := (1 - level) / 2 * (u.hi - u.lo)
	return u.lo + tail, u.hi - tail
}

func (u uniform) Survival(x float64) float64 { return min(1, max(0, (u.hi-x)/(u.hi-u.lo))) }

func TestTable(t *testing.T) {
	var text strings.Builder
	WriteAligned(&text, [][]string{
		Header(),
		Row("größe", 1, 2, uniform{-1, 3}),
		Row("a\nb", 20000, 1, uniform{19980, 20020}),
		Row("\xff", 0, 0, nil),
	})
	want := `            Mean  Scale      2.5%     97.5%  P(>0)
größe      1.000  2.000   -0.9000     2.900  0.750
"a\nb"  20000.00  1.000  19981.00  20019.00  1.000  *
"\xff"         0      0         -         -      -
`
	if text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
}
