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

// Dot4 sets dst to the products of x with four rows of a.
func Dot4(dst *[Width]float64, a []float64, stride int, x []float64) {
	done := vectorPart(len(x))
	if done > 0 {
		dot4SIMD(done, first(a, 3*stride+done), stride, &x[0], dst)
	} else {
		*dst = [Width]float64{}
	}
	for j := done; j < len(x); j++ {
		for i := range dst {
			dst[i] += a[i*stride+j] * x[j]
		}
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

// Shear sets a row to Keep·row + Take·sum, and adds Give times the old row to sum.
type Shear struct{ Keep, Take, Give float64 }

// ShearRows applies up to four shears in turn, each to its own row of a.
func ShearRows(a []float64, stride int, sum []float64, shears []Shear) {
	done := 0
	if len(shears) == Width && vectorPart(len(sum)) > 0 {
		done = vectorPart(len(sum))
		shear4SIMD(done, (*[Width]Shear)(shears), first(a, 3*stride+done), stride, &sum[0])
	}
	for j := done; j < len(sum); j++ {
		for i, s := range shears {
			x := &a[i*stride+j]
			*x, sum[j] = s.Keep**x+s.Take*sum[j], sum[j]+s.Give**x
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
