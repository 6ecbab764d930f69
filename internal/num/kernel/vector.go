package kernel

import "math"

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
	if done > 0 {
		n, growth := whole, 0
		if lower {
			n, growth, whole = Width, Width, done
		}
		dotsSIMD(done, n, growth, first(a, (done-1)*stride+whole), stride, first(x, whole), &dst[0])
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
// dst to scale times it. It returns the sum of the squares of dst. Meanwhile it
// brings into cache what lies so many values ahead of x, if anything does.
func Deviate(dst, x, origin, mean []float64, share, scale float64, ahead int) float64 {
	var sums [Width]float64
	done := vectorPart(len(dst))
	if done > 0 {
		deviateSIMD(done, ahead, share, scale, first(x, done), first(origin, done), first(mean, done), &dst[0], &sums)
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

// ShearLower overwrites a lower triangular a with M·a, where M inverts the Cholesky
// factor of I + ppᵀ. It adds aᵀp, for the old a, to a sum of zeros, and returns
// 1 + pᵀp. It needs 3·len(p) + 1 values of scratch.
//
// Going down, row i becomes keep·row − take·sum, and sum gains pᵢ times the old row.
func ShearLower(a []float64, stride int, p, sum, scratch []float64) float64 {
	n, done, total := len(p), vectorPart(len(p)), 1.0
	keep, take, totals := scratch[:n], scratch[n:2*n], scratch[2*n:3*n+1]
	for i, v := range p {
		totals[i], total = total, total+v*v
	}
	totals[n] = total
	if done > 0 {
		shearFactorsSIMD(done, &totals[0], &p[0], &keep[0], &take[0])
	}
	for i := 0; i < done; i += Width {
		shear4SIMD(i+Width, &keep[i], &take[i], &p[i], first(a[i*stride:], 3*stride+i+Width), stride, first(sum, done))
	}
	for i := done; i < n; i++ {
		root := math.Sqrt(totals[i] * totals[i+1])
		keep, take := totals[i]/root, p[i]/root
		for j, old := range a[i*stride:][:i+1] {
			a[i*stride+j], sum[j] = keep*old-take*sum[j], sum[j]+p[i]*old
		}
	}
	return total
}

// SymmetricRows adds to y the share of a·x that lies in the first rows of a symmetric
// a, which is held in its upper triangle.
func SymmetricRows(y []float64, rows int, a []float64, stride int, x []float64) {
	n := len(x)
	for i := 0; i < rows; {
		row, rest := a[i*stride+i:], n-i-Width
		if i+Width > rows || rest <= 0 || vectorPart(rest) != rest {
			y[i] += Dot(x[i:], row)
			Axpy(y[i+1:n], x[i], row[1:])
			i++
			continue
		}
		var sums [Width]float64
		symmetric4SIMD(rest, &x[i], first(row[Width:], 3*stride+rest), stride, &x[i+Width], first(y[i+Width:], rest), &sums)
		type four = *[Width]float64
		r0, r1, r2, r3, u, v := four(row), four(row[stride:]), four(row[2*stride:]), four(row[3*stride:]), four(x[i:]), four(y[i:])
		v[0] += sums[0] + (r0[0]*u[0] + r0[1]*u[1] + r0[2]*u[2] + r0[3]*u[3])
		v[1] += sums[1] + (r0[1]*u[0] + r1[1]*u[1] + r1[2]*u[2] + r1[3]*u[3])
		v[2] += sums[2] + (r0[2]*u[0] + r1[2]*u[1] + r2[2]*u[2] + r2[3]*u[3])
		v[3] += sums[3] + (r0[3]*u[0] + r1[3]*u[1] + r2[3]*u[2] + r3[3]*u[3])
		i += Width
	}
}
