package evidence

// Rows are exact combinations of others if what is left of them is under these
// shares of the squares: the rounding of values that the caller centred, when
// their offset was up to 1e5 times their spread.
const (
	nullEigenvalue = 1e-22
	nullResidual   = 1e-20
)

// coarsestRounding is the most of a row's squares that counts as rounding. It covers
// standardised data with two decimals.
const coarsestRounding = 1e-4

// Rows is what a spectrum cannot show of the rows behind it.
type Rows struct {
	Lightest  float64 // the least weight over the greatest, as a light row is not a rounded one
	MeanShare float64 // of y's squares, which is next to 0 if the caller centred it
}

// RedundantRows returns how many rows are combinations of others, y included, exactly or
// but for rounding. It is 0 if any such combination leaves a larger residual, since the
// rows then do show the noise. The spectrum must be in double-double.
func (s *Spectrum) RedundantRows(t Target, r Rows) float64 {
	return s.redundantRows(t, r, nullEigenvalue, nullResidual)
}

// SeemsRedundant reports whether RedundantRows may find any, as far as float64 can see.
func (s *Spectrum) SeemsRedundant(t Target, r Rows) bool {
	const unseen = 1e-11
	return s.redundantRows(t, r, unseen, unseen) > 0
}

func (s *Spectrum) redundantRows(t Target, r Rows, eigenvalue, residual float64) float64 {
	if !(t.Square.Hi > 0) {
		return 0
	}
	rows := t.FreeRows
	if rank := s.rankAbove(eigenvalue); rank > 0 && rank < rows && s.residualShare(t, eigenvalue) <= residual {
		rows = rank
	}
	return t.FreeRows - s.rankButForRounding(t, r, rows, eigenvalue)
}

// rankButForRounding returns how many of the given rows are left without those that only rounding
// sets apart. These are at most half, their eigenvalues lie under a wide gap, and y is next
// to 0 along them too. Eigenvalues under least are beyond the spectrum's digits.
func (s *Spectrum) rankButForRounding(t Target, r Rows, rows, least float64) float64 {
	const gap, alike = 1e3, 1e2
	for share := coarsestRounding * r.Lightest; share > least; share /= 10 {
		rank := s.rankAbove(share)
		if rank >= rows || 2*rank < rows || s.rankAbove(share*gap) < rank {
			continue
		}
		residual := s.residualShare(t, share)
		if !(residual <= share*(rows-rank)/rows) {
			continue
		}
		// Replicates show the noise, however small. So the residual must be no coarser
		// than the rounding of x, or else be what rounding has left of y's mean.
		isLikeX := s.rankAbove(share/alike) > rank
		isMeanOfY := r.MeanShare <= share/rows && residual <= 2*r.MeanShare
		if isLikeX || isMeanOfY {
			return rank
		}
	}
	return rows
}

// rankAbove counts the eigenvalues over a share of ē.
func (s *Spectrum) rankAbove(share float64) float64 {
	return float64(s.reduced.CountAbove(share * s.meanEigenvalue / s.unit))
}

// residualShare returns the share of y's squares that the fit at g leaves.
func (s *Spectrum) residualShare(t Target, g float64) float64 {
	misfit, priorMisfit := newCurve(s, t).misfit(g)
	return misfit.Sub(priorMisfit).Hi / t.Square.Hi
}

// OfRank returns s with the ē of a matrix that has the given rank.
func (s Spectrum) OfRank(rank float64) *Spectrum {
	s.meanEigenvalue = s.Trace / rank
	return &s
}
