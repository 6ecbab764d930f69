package terms

// Dummies is a column for each level of a label from First on, up to Count. The
// last of those may stand for an unseen level. With no input, it is a column of ones.
type Dummies struct{ First, Count int }

func (d *Dummies) Traits() Traits { return Traits{Width: d.Count - d.First, ReadsLabel: true} }

func (d *Dummies) Fill(dst, in []float64) {
	level := 0
	if len(in) > 0 {
		level = levelOf(int(in[0]), d.Count)
	}
	clear(dst)
	if level >= d.First && level < d.Count {
		dst[level-d.First] = 1
	}
}

// levelOf returns the place of a level among count, the last being for the unseen.
// A level that came after the fit is as one unseen.
func levelOf(id, count int) int {
	if id < 0 {
		return count - 1
	}
	return min(id, count-1)
}
