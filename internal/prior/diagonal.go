package prior

// DiagonalRoot returns Lⱼⱼ of a diagonal S, as [Prior.Whiten] applies it.
func (p *Prior) DiagonalRoot(j int) float64 {
	if p.roots == nil {
		return 1
	}
	return p.roots[j]
}
