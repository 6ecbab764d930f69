package linalg

// Sensitivity returns Σⱼ errs[j]·(wᵀw)ⱼⱼ for a lower triangular w. If entry
// (i, j) of the factorised matrix is uncertain by √(errs[i]·errs[j]), that bounds
// the relative error of every quadratic form of its inverse. The sum runs over
// ever larger leading blocks; first is the row at which it passes limit, or −1.
func Sensitivity(w Matrix, errs []float64, limit float64) (sum float64, first int) {
	first = -1
	for k := range w.Rows {
		sum += WeightedSquares(w.Segment(k, 0, k+1).Hi, errs)
		if first < 0 && !(sum <= limit) {
			first = k
		}
	}
	return sum, first
}

// WeightedSquares returns Σ weights[j]·x[j]². Its four sums do not wait for one another.
func WeightedSquares(x, weights []float64) float64 {
	var a, b, c, d float64
	for ; len(x) >= 4 && len(weights) >= 4; x, weights = x[4:], weights[4:] {
		a, b, c, d = a+weights[0]*x[0]*x[0], b+weights[1]*x[1]*x[1], c+weights[2]*x[2]*x[2], d+weights[3]*x[3]*x[3]
	}
	for j, v := range x {
		a += weights[j] * v * v
	}
	return a + b + c + d
}
