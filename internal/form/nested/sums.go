// Package nested is block elimination: it sums and factorises rows in which each level of one
// factor has a block of columns. The name does not mean nested factors, and other factors may be crossed with that one.
//
// No row touches two blocks, so with Aₗ a level's own products,
// Bₗ those with the other columns, and C those columns' own,
//
//	Schur = C + Λ − Σ Bₗᵀ(Aₗ + Λ)⁻¹Bₗ
//
// is all that is dense: the Schur complement. Time and memory are linear in the levels. It works in float64.
//
// The other columns have places: y, the ones and the dense columns, which together
// are the full ones, and then the thin ones, which few rows of a level have.
package nested

import (
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/kernel"
)

// The first places.
const (
	AtY = iota
	AtOnes
	AtDense
)

// Sums are the weighted products of some rows. Levels and thin columns can be appended.
type Sums struct {
	moments.Count
	Width  int         // of a level's block
	Shift  []float64   // what is taken off each full column
	Rest   [][]float64 // the lower triangle of C
	Levels []Level
}

// A Level holds Aₗ and Bₗ.
type Level struct {
	// Products has a row for each of its columns: the products with all of those, and then with the full ones.
	Products []float64
	// Thin has the products of all its columns with each of Places, which rise.
	Places []int32
	Thin   []float64
}

// A Row is one row, by level and place.
type Row struct {
	Level int // or −1
	// Shares, if there are any, spread a row that is only read over the first levels, in place of Level.
	Shares []float64
	// Joined has the level's columns, and then the full ones less their shifts.
	Joined []float64
	Places []int32 // of its thin entries, in any order
	Values []float64
}

// NewSums returns the sums of no rows.
func NewSums(width, levels int, shift []float64, places int) *Sums {
	s := &Sums{Width: width, Shift: shift, Levels: make([]Level, levels)}
	for range places {
		s.appendPlace()
	}
	all := make([]float64, levels*s.LevelLen())
	for l := range s.Levels {
		s.Levels[l].Products = all[l*s.LevelLen():][:s.LevelLen():s.LevelLen()]
	}
	return s
}

// LevelLen returns the length of a level's Products.
func (s *Sums) LevelLen() int { return s.Width * (s.Width + len(s.Shift)) }

// appendPlace adds a column that no row has had.
func (s *Sums) appendPlace() { s.Rest = append(s.Rest, make([]float64, len(s.Rest)+1)) }

// cross returns the products of column a of a level with the full columns.
func (s *Sums) cross(l *Level, a int) []float64 {
	return l.Products[a*(s.Width+len(s.Shift))+s.Width:][:len(s.Shift)]
}

// addToLevel adds a row to Aₗ and Bₗ.
func (s *Sums) addToLevel(r *Row, weight float64) {
	if r.Level < 0 {
		return
	}
	l, own := &s.Levels[r.Level], r.Joined[:s.Width]
	for a, v := range own {
		if v != 0 {
			axpy(l.Products[a*len(r.Joined):][:len(r.Joined)], weight*v, r.Joined)
		}
	}
	for k, place := range r.Places {
		axpy(s.thinAt(l, place), weight*r.Values[k], own)
	}
}

// thinAt returns the products of a level with a thin column, which it adds if need be.
func (s *Sums) thinAt(l *Level, place int32) []float64 {
	at, found := slices.BinarySearch(l.Places, place)
	if !found {
		l.Places = slices.Insert(l.Places, at, place)
		l.Thin = append(l.Thin, make([]float64, s.Width)...)
		copy(l.Thin[(at+1)*s.Width:], l.Thin[at*s.Width:])
		clear(l.Thin[at*s.Width:][:s.Width])
	}
	return l.Thin[at*s.Width:][:s.Width]
}

// addThin adds the products of a row's thin columns to C.
func (s *Sums) addThin(r *Row, weight float64) {
	for k, place := range r.Places {
		row, weighted := s.Rest[place], weight*r.Values[k]
		axpy(row[:len(s.Shift)], weighted, r.Joined[s.Width:])
		for j, other := range r.Places {
			if other <= place {
				row[other] += weighted * r.Values[j]
			}
		}
	}
}

// Up to this length, which most levels have, axpy and dot are faster without the call of a kernel.
const short = 8

func axpy(dst []float64, alpha float64, x []float64) {
	if len(dst) > short {
		kernel.Axpy(dst, alpha, x)
		return
	}
	for j, v := range x[:len(dst)] {
		dst[j] += alpha * v
	}
}

func dot(a, b []float64) (sum float64) {
	if len(a) > short {
		return kernel.Dot(a, b)
	}
	for j, v := range b[:len(a)] {
		sum += a[j] * v
	}
	return sum
}

// times sets dst to Bₗv.
func (s *Sums) times(dst []float64, l *Level, v []float64) {
	for a := range dst {
		dst[a] = dot(s.cross(l, a), v)
	}
	for k, place := range l.Places {
		axpy(dst, v[place], l.Thin[k*s.Width:])
	}
}

// subtract takes Bₗᵀx from v.
func (s *Sums) subtract(v []float64, l *Level, x []float64) {
	for a, value := range x {
		axpy(v[:len(s.Shift)], -value, s.cross(l, a))
	}
	for k, place := range l.Places {
		v[place] -= dot(x, l.Thin[k*s.Width:])
	}
}
