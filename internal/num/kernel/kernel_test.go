package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/blr/blr/internal/num/dd"
)

// arena hands out random buffers fenced by NaN. A read past an end spoils a
// result, and a write past one breaks the fence.
type arena struct {
	rng     *rand.Rand
	buffers []buffer
}

type buffer struct{ hi, lo []float64 }

const fence = 16

func (a *arena) fenced(n int, size float64) []float64 {
	s := make([]float64, n+2*fence)
	for i := range s {
		s[i] = math.NaN()
		if fence <= i && i < fence+n {
			s[i] = size * (2*a.rng.Float64() - 1)
		}
	}
	return s
}

func inside(s []float64) []float64 { return s[fence : len(s)-fence : len(s)-fence] }

func (a *arena) plain(n int) []float64 {
	hi := a.fenced(n, 1)
	a.buffers = append(a.buffers, buffer{hi: hi})
	return inside(hi)
}

func (a *arena) lower(n int) []float64 {
	values := a.plain(n * n)
	for i := range n {
		clear(values[i*n:][i+1 : n])
	}
	return values
}

func (a *arena) extended(n int) (hi, lo []float64) {
	b := buffer{a.fenced(n, 1), a.fenced(n, 1e-17)}
	a.buffers = append(a.buffers, b)
	return inside(b.hi), inside(b.lo)
}

var third = dd.Of(3).Inv()

// calls runs each kernel at size n, leaving its results in the arena.
var calls = map[string]func(a *arena, n int){
	"Tile": func(a *arena, k int) {
		for panels := 1; panels <= TilePanels(); panels++ {
			var ahead Lookahead
			ahead.Add(a.plain(12), 2, 2, 10)
			stride := k*Width + 3
			Tile(Width, k, a.plain(k*Width), a.plain(panels*stride-3), stride, panels, a.plain(3*25+panels*Width), 25, -1, &ahead)
			Tile(Width/2, k, a.plain(k*Width), a.plain(panels*stride-3), stride, panels, a.plain(25+panels*Width), 25, -1, &ahead)
		}
	},
	"Pack": func(a *arena, k int) {
		Pack(a.plain(2*k*Width+1), k*Width+1, a.plain(9*k-1), 9, a.plain(8), a.plain(k))
	},
	"Substitute4": func(a *arena, panels int) {
		var factors [Width][Width]float64
		for k := range factors {
			copy(factors[k][:], a.plain(Width))
		}
		n := panels * Width
		Substitute4(n, &factors, a.plain(4*n+3), n+1, a.plain(17*panels-1), 17)
	},
	"Transpose4": func(a *arena, n int) { Transpose4(n, a.plain(5*n-1), 5, a.plain(4*n+3), n+1) },
	"Dot":        func(a *arena, n int) { a.plain(1)[0] = Dot(a.plain(n), a.plain(n)) },
	"Dots": func(a *arena, n int) {
		Dots(a.plain(7), a.plain(7*n+6), n+1, a.plain(n), false)
		Dots(a.plain(n), a.lower(n), n, a.plain(n), true)
	},
	"Axpy":       func(a *arena, n int) { Axpy(a.plain(n), 0.3, a.plain(n)) },
	"Difference": func(a *arena, n int) { Difference(a.plain(n), a.plain(n), a.plain(n), a.plain(n)) },
	"Deviate": func(a *arena, n int) {
		a.plain(1)[0] = Deviate(a.plain(n), a.plain(n), a.plain(n), a.plain(n), 0.3, 0.7, 1<<20)
	},
	"Axpy4": func(a *arena, n int) { Axpy4(a.plain(n), (*[4]float64)(a.plain(4)), a.plain(4*n+3), n+1) },
	"ScatterOuter": func(a *arena, n int) {
		left, right := NewScattered(n, 3, 9), NewScattered(n, 2, 0)
		for i := range n {
			copy(left.Set(i, i%3)[:], a.plain(4))
			copy(right.Set(i, i/2%2)[:], a.plain(4))
		}
		ScatterOuter(a.plain(11*9+8), left, right, n)
	},
	"Gather": func(a *arena, n int) {
		list := make([]int32, n+30)
		for k := range list {
			list[k] = a.rng.Int32N(9)
		}
		indices := NewIndices(list, 9)
		Gather((*[Line]float64)(a.plain(Line)), &indices, 3, a.plain(n), a.plain(9*Line))
	},
	"Skyline": func(a *arena, n int) {
		reach := make([]int, n)
		for i := range reach {
			reach[i] = a.rng.IntN(1 + min(i, 3))
		}
		s := NewSkyline(reach)
		values := a.plain(s.Ends()[n])
		for _, end := range s.Ends()[1:] {
			values[end-1] = 8
		}
		s.Forward(values, a.plain(11*n), 11, 0, n)
		s.Backward(values, a.plain(11*n), 11, n/2, n)
	},
	"Bumps": func(a *arena, n int) {
		Bumps(a.plain(n), a.plain(n), true)
		Bumps(a.plain(n), a.plain(n), false)
		Bumps(a.plain(n), nil, true)
	},
	"ShearLower": func(a *arena, n int) {
		sum := a.plain(n)
		clear(sum)
		a.plain(1)[0] = ShearLower(a.lower(n), n, a.plain(n), sum, make([]float64, 3*n+1)) / float64(n)
	},
	"OuterExtended": func(a *arena, n int) {
		cHi, cLo := a.extended(n * n)
		aHi, aLo := a.extended(n)
		xHi, xLo := a.extended(n)
		OuterExtended(cHi, cLo, n, aHi, aLo, xHi, xLo)
		for i := range n { // below the diagonal is junk
			clear(cHi[i*n:][:i])
			clear(cLo[i*n:][:i])
		}
	},
	"SymmetricRows": func(a *arena, n int) {
		SymmetricRows(a.plain(n), n, a.plain(n*n+n-1), n+1, a.plain(n))
		SymmetricRows(a.plain(n), n/2, a.plain(n*n), n, a.plain(n))
	},
	"TileExtended": func(a *arena, k int) {
		aHi, aLo := a.extended(k * Width)
		bHi, bLo := a.extended(k * Width)
		cHi, cLo := a.extended(3*7 + Width)
		TileExtended(k, aHi, aLo, bHi, bLo, cHi, cLo, 7, -1)
	},
	"PackExtended": func(a *arena, k int) {
		hi, lo := a.extended(2*k*Width + 1)
		shift := a.plain(8)
		shift[1], shift[2] = shift[1]/3e5, shift[2]*1.7
		PackExtended(hi, lo, k*Width+1, a.plain(9*k-1), 9, shift, a.plain(k))
	},
	"DotExtended": func(a *arena, n int) {
		xHi, xLo := a.extended(n)
		yHi, yLo := a.extended(n)
		hi, lo := a.extended(3)
		for i, sum := range []dd.Float{DotExtended(third, xHi, xLo, yHi, yLo), DotExtended(third, xHi, nil, yHi, yLo), DotExtended(third, xHi, xLo, yHi, nil)} {
			hi[i], lo[i] = sum.Hi, sum.Lo
		}
	},
	"AxpyExtended": func(a *arena, n int) {
		xHi, xLo := a.extended(n)
		yHi, yLo := a.extended(n)
		AxpyExtended(yHi, yLo, third, xHi, xLo)
		AxpyExtended(yHi, yLo, third, xHi, nil)
	},
	"ScaleExtended": func(a *arena, n int) {
		hi, lo := a.extended(n)
		ScaleExtended(hi, lo, third)
	},
}

func TestAssemblyMatchesItsTwin(t *testing.T) {
	if !useSIMD {
		t.Skip("this build has only the Go kernels")
	}
	t.Run(Name(), matchTwins)
	if useAVX512 {
		useAVX512 = false
		defer func() { useAVX512 = true }()
		t.Run(Name(), matchTwins)
	}
}

func matchTwins(t *testing.T) {
	defer func() { useSIMD = true }()
	for name, call := range calls {
		for _, n := range []int{1, 2, 3, 4, 5, 7, 8, 11, 12, 15, 16, 17, 31, 32, 33, 45, 128, 131, 263} {
			var runs [2]arena
			for i := range runs {
				useSIMD = i == 0
				runs[i].rng = rand.New(rand.NewPCG(uint64(n), 0))
				call(&runs[i], n)
			}
			for i, got := range runs[0].buffers {
				if err := compare(got, runs[1].buffers[i], n); err != nil {
					t.Errorf("%s at size %d, buffer %d: %v", name, n, i, err)
				}
			}
		}
	}
}

func compare(got, want buffer, terms int) error {
	tol := 1e-15 * float64(terms)
	if got.lo != nil {
		tol = 1e-31 * float64(terms)
	}
	for i := range got.hi {
		g, w := at(got.hi, got.lo, i), at(want.hi, want.lo, i)
		if i < fence || i >= len(got.hi)-fence {
			if !math.IsNaN(g.Hi) || got.lo != nil && !math.IsNaN(g.Lo) {
				return fmt.Errorf("wrote outside, at %d", i-fence)
			}
		} else if !(math.Abs(g.Sub(w).Hi) <= tol) {
			return fmt.Errorf("element %d is %v, the twin has %v", i-fence, g, w)
		}
	}
	return nil
}

// BenchmarkTile runs from the L1 cache, so it shows the FMA peak of one core.
func BenchmarkTile(b *testing.B) {
	const k = 192
	var ahead Lookahead
	panels := TilePanels()
	left, right, c := make([]float64, k*Width), make([]float64, panels*k*Width), make([]float64, panels*Width*Width)
	for b.Loop() {
		Tile(Width, k, left, right, k*Width, panels, c, panels*Width, 1, &ahead)
	}
	b.ReportMetric(2*k*float64(len(c))*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
}

// BenchmarkBandwidth reads 256 MB on every core at once.
func BenchmarkBandwidth(b *testing.B) {
	cores := runtime.GOMAXPROCS(0)
	values := slices.Repeat([]float64{1}, 1<<25)
	b.SetBytes(8 * int64(len(values)))
	for b.Loop() {
		var group sync.WaitGroup
		for part := range slices.Chunk(values, len(values)/cores+1) {
			group.Add(1)
			go func() {
				defer group.Done()
				Dot(part[:len(part)/2], part[len(part)/2:])
			}()
		}
		group.Wait()
	}
}

func TestBumpsKeepTheirDigitsFarOut(t *testing.T) {
	values := make([]float64, 4000)
	for j := range values {
		values[j] = float64(j) / 8
	}
	values[0], values[1] = -1e-17, math.Inf(1)
	squares := slices.Clone(values)
	Bumps(values, nil, false)
	for j, got := range values {
		if want := math.Exp(-min(squares[j]/2, bumpCeiling)); !(math.Abs(got/want-1) < 5e-16) {
			t.Fatalf("at %v: got %v, want %v", squares[j], got, want)
		}
	}
}

// A length of 9 has a part for the assembly and one for its twin.
func TestBumpsTakeNaNAlikeAtEveryPlace(t *testing.T) {
	for _, matern := range []bool{false, true} {
		values := slices.Repeat([]float64{math.NaN()}, 9)
		if Bumps(values, nil, matern); !slices.Equal(values, slices.Repeat([]float64{1}, 9)) {
			t.Errorf("got %v, want all 1", values)
		}
	}
}
