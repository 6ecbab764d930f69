package kernel

// MaxPanels is the most that [TilePanels] is on any CPU.
const MaxPanels = 6

// TilePanels returns the most panels of b that one call of [Tile] takes.
func TilePanels() int {
	if useAVX512 {
		return MaxPanels
	}
	return MaxPanels / 2 // with half the registers
}

// Tile adds sign·aᵀb to c, which has panels·Width columns. a is one panel of k rows,
// and b is up to [TilePanels], bStride apart. c has a row for each of the first vectors
// of a, which are Width or half that. Meanwhile it brings some of ahead into cache.
func Tile(vectors, k int, a, b []float64, bStride, panels int, c []float64, cStride int, sign float64, ahead *Lookahead) {
	if !useSIMD {
		for p := range panels {
			tileGo(vectors, a[:k*Width], b[p*bStride:], c[p*Width:], cStride, sign)
		}
		return
	}
	pa, pb := first(a, k*Width), first(b, (panels-1)*bStride+k*Width)
	pc := first(c, (vectors-1)*cStride+panels*Width)
	fetched := 2 * k
	if useAVX512 { // a block takes half as many tiles, so each fetches twice as much
		fetched *= 2
	}
	tileSIMD(vectors, panels, k, pa, pb, bStride, pc, cStride, sign, ahead.take(fetched, pa))
}

// tileGo takes two rows of c at a time: eight sums are what fits in registers.
func tileGo(rows int, a, b, c []float64, cStride int, sign float64) {
	b = b[:len(a)]
	for i := 0; i < rows; i += 2 {
		var s0, s1, s2, s3, t0, t1, t2, t3 float64
		for k := 0; k+Width <= len(a); k += Width {
			left, right := a[k+i:k+i+2], b[k:k+Width]
			s, t := left[0], left[1]
			s0, s1, s2, s3 = s0+s*right[0], s1+s*right[1], s2+s*right[2], s3+s*right[3]
			t0, t1, t2, t3 = t0+t*right[0], t1+t*right[1], t2+t*right[2], t3+t*right[3]
		}
		for r, sums := range [2][Width]float64{{s0, s1, s2, s3}, {t0, t1, t2, t3}} {
			for j, sum := range sums {
				c[(i+r)*cStride+j] += sign * sum
			}
		}
	}
}

// Pack writes (src[i][j] − shift[j])·scale[i] into panels that lie dstStride
// apart. There are len(scale) rows and len(shift) columns, a multiple of Width.
func Pack(dst []float64, dstStride int, src []float64, srcStride int, shift, scale []float64) {
	k, panels := len(scale), len(shift)/Width
	if useSIMD {
		packSIMD(k, panels, first(src, (k-1)*srcStride+len(shift)), srcStride, &shift[0], &scale[0],
			dstStride, first(dst, (panels-1)*dstStride+k*Width))
		return
	}
	for i, s := range scale {
		for j, x := range src[i*srcStride:][:len(shift)] {
			dst[j/Width*dstStride+i*Width+j%Width] = (x - shift[j]) * s
		}
	}
}

// Substitute4 is forward substitution on four rows of n values, a multiple of
// Width. Row i loses factors[k][i] times each earlier row k, and is multiplied by
// factors[i][i]. The result also goes to panels that lie dstStride apart.
func Substitute4(n int, factors *[Width][Width]float64, rows []float64, stride int, dst []float64, dstStride int) {
	if useSIMD {
		substitute4SIMD(n, factors, first(rows, 3*stride+n), stride, first(dst, (n/Width-1)*dstStride+Width*Width), dstStride)
		return
	}
	for i := range Width {
		for j, x := range rows[i*stride:][:n] {
			for k := range i {
				x -= factors[k][i] * rows[k*stride+j]
			}
			x *= factors[i][i]
			rows[i*stride+j], dst[j/Width*dstStride+i*Width+j%Width] = x, x
		}
	}
}

// Transpose4 copies four rows of n values into n rows of four.
func Transpose4(n int, dst []float64, dstStride int, src []float64, srcStride int) {
	done := vectorPart(n)
	if done > 0 {
		transpose4SIMD(done, first(src, 3*srcStride+done), srcStride, first(dst, (done-1)*dstStride+Width), dstStride)
	}
	for j := done; j < n; j++ {
		for i := range Width {
			dst[j*dstStride+i] = src[i*srcStride+j]
		}
	}
}
