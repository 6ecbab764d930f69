package evidence

// Rows are exact combinations of others if what is left of them is under these
// shares of the squares: the rounding of values that the caller centred, when
// their offset was up to 1e5 times their spread.
const (
	nullEigenvalue = 1e-22
	nullResidual   = 1e-20
)

// RedundantRows returns how many rows are exact combinations of others, y
// included. It is 0 if any such combination leaves a residual, since the rows
// then do show the noise. The spectrum must be in double-double.
func (s *Spectrum) RedundantRows(t Target) float64 {
	return s.redundantRows(t, nullEigenvalue, nullResidual)
}

// SeemsRedundant reports whether RedundantRows may find any, as far as float64 can see.
func (s *Spectrum) SeemsRedundant(t Target) bool {
	const unseen = 1e-11
	return s.redundantRows(t, unseen, unseen) > 0
}

func (s *Spectrum) redundantRows(t Target, eigenvalue, residual float64) float64 {
	rank := float64(s.reduced.CountAbove(eigenvalue * s.meanEigenvalue / s.unit))
	if rank == 0 || rank >= t.FreeRows || !(t.Square.Hi > 0) {
		return 0
	}
	misfit, priorMisfit := newCurve(s, t).misfit(eigenvalue)
	if !(misfit.Sub(priorMisfit).Hi <= residual*t.Square.Hi) {
		return 0
	}
	return t.FreeRows - rank
}

// OfRank returns s with the ē of a matrix that has the given rank.
func (s Spectrum) OfRank(rank float64) *Spectrum {
	s.meanEigenvalue = s.Trace / rank
	return &s
}
