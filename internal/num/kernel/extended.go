package kernel

import "github.com/blr/blr/internal/num/dd"

// The double-double kernels take each operand as its high and low parts.

// runLength is how many products a lane sums before its low part is folded
// back. The error of a run grows with its length: at 32 it is about 1e-31.
const runLength = 32

var zeros [Width]float64

func at(hi, lo []float64, i int) dd.Float {
	if lo == nil {
		return dd.Of(hi[i])
	}
	return dd.Float{Hi: hi[i], Lo: lo[i]}
}

// lowPart returns where the assembly finds lo[from:to], and its step.
func lowPart(lo []float64, from, to int) (*float64, int) {
	if lo == nil {
		return &zeros[0], 0
	}
	return first(lo[from:], to-from), Width
}

// TileExtended is [Tile] for one panel of b.
func TileExtended(k int, aHi, aLo, bHi, bLo, cHi, cLo []float64, cStride int, sign float64) {
	for from := 0; from < k*Width; from += runLength * Width {
		n, span := min(runLength*Width, k*Width-from), (Width-1)*cStride+Width
		if useSIMD {
			tile4x4ExtendedSIMD(n/Width, first(aHi[from:], n), first(aLo[from:], n), first(bHi[from:], n), first(bLo[from:], n),
				first(cHi, span), first(cLo, span), cStride, sign)
			continue
		}
		for i := range Width {
			for j := range Width {
				var sum dd.Float
				for row := from; row < from+n; row += Width {
					sum = sum.Add(at(aHi, aLo, row+i).Mul(at(bHi, bLo, row+j)))
				}
				c := i*cStride + j
				sum = at(cHi, cLo, c).Add(sum.Scale(sign))
				cHi[c], cLo[c] = sum.Hi, sum.Lo
			}
		}
	}
}

// PackExtended is [Pack] without the rounding.
func PackExtended(dstHi, dstLo []float64, dstStride int, src []float64, srcStride int, shift, scale []float64) {
	k, panels := len(scale), len(shift)/Width
	if useSIMD {
		span := (panels-1)*dstStride + k*Width
		packExtendedSIMD(k, panels, first(src, (k-1)*srcStride+len(shift)), srcStride, &shift[0], &scale[0],
			dstStride, first(dstHi, span), first(dstLo, span))
		return
	}
	for i, s := range scale {
		for j, x := range src[i*srcStride:][:len(shift)] {
			v, to := dd.Sum(x, -shift[j]).Scale(s), j/Width*dstStride+i*Width+j%Width
			dstHi[to], dstLo[to] = v.Hi, v.Lo
		}
	}
}

// DotExtended returns sum + xᵀy. Either low part may be nil.
func DotExtended(sum dd.Float, xHi, xLo, yHi, yLo []float64) dd.Float {
	done := vectorPart(len(xHi))
	for from := 0; from < done; from += runLength * Width {
		to := min(from+runLength*Width, done)
		xLow, xStep := lowPart(xLo, from, to)
		yLow, yStep := lowPart(yLo, from, to)
		var s [2 * Width]float64
		dotExtendedSIMD(to-from, &xHi[from], xLow, xStep, first(yHi[from:], to-from), yLow, yStep, &s)
		a, b := dd.Sum(s[0], s[1]), dd.Sum(s[2], s[3])
		run := dd.Sum(a.Hi, b.Hi)
		run.Lo += (a.Lo + b.Lo) + total((*[Width]float64)(s[Width:]))
		sum = sum.Add(run)
	}
	for i := done; i < len(xHi); i++ {
		sum = sum.Add(at(xHi, xLo, i).Mul(at(yHi, yLo, i)))
	}
	return sum
}

// AxpyExtended is [Axpy]. xLo may be nil.
func AxpyExtended(yHi, yLo []float64, alpha dd.Float, xHi, xLo []float64) {
	done := vectorPart(len(yHi))
	if done > 0 {
		xLow, xStep := lowPart(xLo, 0, done)
		axpyExtendedSIMD(done, alpha.Hi, alpha.Lo, first(xHi, done), xLow, xStep, &yHi[0], first(yLo, done))
	}
	for i := done; i < len(yHi); i++ {
		v := at(yHi, yLo, i).Add(alpha.Mul(at(xHi, xLo, i)))
		yHi[i], yLo[i] = v.Hi, v.Lo
	}
}

// OuterExtended adds a[i]·x[j] to c[i][j] for j ≥ i, and to some of the entries
// just below those.
func OuterExtended(cHi, cLo []float64, stride int, aHi, aLo, xHi, xLo []float64) {
	n := len(xHi)
	ragged := n - vectorPart(n)
	for i := range ragged {
		AxpyExtended(cHi[i*stride:][i:n], cLo[i*stride:][i:n], at(aHi, aLo, i), xHi[i:], xLo[i:])
	}
	if ragged == n {
		return
	}
	_, _, _, _, _ = cHi[(n-1)*stride+n-1], cLo[(n-1)*stride+n-1], aHi[n-1], aLo[n-1], xLo[n-1]
	for i := ragged; i < n; i += Width {
		outer4ExtendedSIMD(n-i, &aHi[i], &aLo[i], &xHi[i], &xLo[i], &cHi[i*stride+i], &cLo[i*stride+i], stride)
	}
}

// ScaleExtended multiplies x by alpha.
func ScaleExtended(xHi, xLo []float64, alpha dd.Float) {
	done := vectorPart(len(xHi))
	if done > 0 {
		scaleExtendedSIMD(done, alpha.Hi, alpha.Lo, &xHi[0], first(xLo, done))
	}
	for i := done; i < len(xHi); i++ {
		v := alpha.Mul(at(xHi, xLo, i))
		xHi[i], xLo[i] = v.Hi, v.Lo
	}
}
