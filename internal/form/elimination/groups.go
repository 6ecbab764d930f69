package elimination

// Groups says how the penalties of some groups, which a search varies, make the diagonal of Λ.
type Groups struct {
	Of        []int     // the group of each column, or −1
	Variances []float64 // Sⱼⱼ, which is +Inf for a flat column
	Bad       *int      // receives, from each factorisation, the column at fault or −1
}

// Penalty returns Λⱼⱼ, given the penalty of each group.
func (g *Groups) Penalty(penalties []float64, j int) float64 {
	if g.Of[j] < 0 {
		return 1 / g.Variances[j]
	}
	return penalties[g.Of[j]] / g.Variances[j]
}

// OfPlaces returns the group at each of n places, or −1.
func (g *Groups) OfPlaces(m *ColumnMap, n int) []int {
	of := make([]int, n)
	for place := range of {
		of[place] = -1
	}
	for _, j := range m.Kept() {
		of[m.Place(j)] = g.Of[j]
	}
	return of
}
