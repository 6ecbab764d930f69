package kernel

// Dot returns xᵀy, over the length of x.
func Dot(x, y []float64) float64 {
	var sums [Width]float64
	done := vectorPart(len(x))
	if done > 0 {
		dotSIMD(done, &x[0], first(y, done), &sums)
	}
	sum := total(&sums)
	for i := done; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}

// Dots sets each entry of dst to the product of x with a row of a. If lower,
// row i is zero after its entry i.
func Dots(dst, a []float64, stride int, x []float64, lower bool) {
	done, whole := vectorPart(len(dst)), vectorPart(len(x))
	if whole == 0 {
		done = 0
	}
	for i := 0; i < done; i += Width {
		n := whole
		if lower {
			n = min(n, i+Width)
		}
		dot4SIMD(n, first(a[i*stride:], 3*stride+n), stride, &x[0], (*[Width]float64)(dst[i:]))
	}
	for j := whole; j < len(x) && !lower; j++ {
		for i := range dst[:done] {
			dst[i] += a[i*stride+j] * x[j]
		}
	}
	for i := done; i < len(dst); i++ {
		n := len(x)
		if lower {
			n = i + 1
		}
		dst[i] = Dot(x[:n], a[i*stride:])
	}
}

// Axpy adds alpha·x to y, over the length of y.
func Axpy(y []float64, alpha float64, x []float64) {
	done := vectorPart(len(y))
	if done > 0 {
		axpySIMD(done, alpha, first(x, done), &y[0])
	}
	for i := done; i < len(y); i++ {
		y[i] += alpha * x[i]
	}
}

// Difference sets dst to (x − hi) − lo.
func Difference(dst, x, hi, lo []float64) {
	done := vectorPart(len(dst))
	if done > 0 {
		differenceSIMD(done, first(x, done), first(hi, done), first(lo, done), &dst[0])
	}
	for i := done; i < len(dst); i++ {
		dst[i] = (x[i] - hi[i]) - lo[i]
	}
}

// Deviate takes the gap (x − origin) − mean, adds share of it to mean, and sets
// dst to scale times it. It returns the sum of the squares of dst.
func Deviate(dst, x, origin, mean []float64, share, scale float64) float64 {
	var sums [Width]float64
	done := vectorPart(len(dst))
	if done > 0 {
		deviateSIMD(done, share, scale, first(x, done), first(origin, done), first(mean, done), &dst[0], &sums)
	}
	sum := total(&sums)
	for i := done; i < len(dst); i++ {
		gap := (x[i] - origin[i]) - mean[i]
		mean[i] += share * gap
		dst[i] = scale * gap
		sum += dst[i] * dst[i]
	}
	return sum
}

// Axpy4 adds to y four rows of a, each times its alpha.
func Axpy4(y []float64, alpha *[Width]float64, a []float64, stride int) {
	done := vectorPart(len(y))
	if done > 0 {
		axpy4SIMD(done, alpha, first(a, 3*stride+done), stride, &y[0])
	}
	for j := done; j < len(y); j++ {
		y[j] += alpha[0]*a[j] + alpha[1]*a[stride+j] + alpha[2]*a[2*stride+j] + alpha[3]*a[3*stride+j]
	}
}

// ShearLower goes down the rows of a lower triangular a. It sets row i to
// keep·row + take·sum and adds give times the old row to sum, where those three
// are factors[3i] and the two after it.
func ShearLower(a []float64, stride int, sum, factors []float64) {
	done := vectorPart(len(sum))
	for i := 0; i < done; i += Width {
		shear4SIMD(i+Width, first(factors[3*i:], 3*Width), first(a[i*stride:], 3*stride+i+Width), stride, &sum[0])
	}
	for i := done; i < len(sum); i++ {
		keep, take, give := factors[3*i], factors[3*i+1], factors[3*i+2]
		for j, old := range a[i*stride:][:i+1] {
			a[i*stride+j], sum[j] = keep*old+take*sum[j], sum[j]+give*old
		}
	}
}

// ReflectRow is one row's share of a Householder step on a symmetric matrix, in
// a single pass. It takes v0·w + w0·v from row, then adds u0·row to p and
// returns rowᵀu.
func ReflectRow(row, v, w, u, p []float64, v0, w0, u0 float64) float64 {
	var sums [Width]float64
	done := vectorPart(len(row))
	if done > 0 {
		reflectRowSIMD(done, v0, w0, u0, &row[0], first(v, done), first(w, done), first(u, done), first(p, done), &sums)
	}
	sum := total(&sums)
	for i := done; i < len(row); i++ {
		row[i] -= v0*w[i] + w0*v[i]
		p[i] += u0 * row[i]
		sum += row[i] * u[i]
	}
	return sum
}
