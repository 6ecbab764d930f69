package blrplot

import (
	"fmt"
	"image/color"
	"math"

	"github.com/blr/blr"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// PlotContours plots φ[i] across and φ[j] up: the 50% and 95% contours of the
// prior and of the posterior, the MAP point, and the maximum-likelihood point
// ml from [blr.FitML]. A nil prior or ml is left out. One with another number
// of parameters than post is [blr.ErrShape].
func PlotContours(prior, post *blr.Posterior, ml *blr.Estimate, i, j int) (*plot.Plot, error) {
	after, err := NewContours(post, i, j)
	if err != nil {
		return nil, err
	}
	mean := post.Mean()
	mapPoint := &marks{plotter.XYs{{X: mean[i], Y: mean[j]}}, dot(ink, 2.8)}

	mlPoint := &marks{style: draw.GlyphStyle{Color: vermilion, Radius: 4, Shape: draw.PyramidGlyph{}}}
	if ml != nil {
		coef := ml.Coef()
		if err := checkParams("ml", len(coef), len(mean)); err != nil {
			return nil, err
		}
		mlPoint.points = plotter.XYs{{X: coef[i], Y: coef[j]}}
		if err := checkShapes("ml", mlPoint.points); err != nil {
			return nil, err
		}
	}

	before := new(Contours)
	if prior != nil {
		_, params := prior.Dims()
		if err := checkParams("the prior", params, len(mean)); err != nil {
			return nil, err
		}
		if before, err = NewContours(prior, i, j); err != nil {
			return nil, fmt.Errorf("the prior: %w", err)
		}
		before.LineStyle, before.FillColor = dashed(grey), translucent(grey, 0.08)
	}

	p := newPlot(paramName(i), paramName(j), before, after, mlPoint, mapPoint)
	if prior != nil {
		p.Legend.Add("prior", before)
	}
	p.Legend.Add("posterior", after)
	mapPoint.addToLegend(p, "MAP")
	mlPoint.addToLegend(p, "ML")
	return p, nil
}

func checkParams(name string, got, want int) error {
	if got == 0 {
		return errorf(blr.ErrNoData, "%s was never fitted", name)
	}
	if got != want {
		return errorf(blr.ErrShape, "%s has %d parameters and the posterior has %d", name, got, want)
	}
	return nil
}

func paramName(i int) string { return fmt.Sprintf("φ[%d]", i) }

// Contours draws ellipses of equal density for two parameters, with the others
// integrated out. A parameter of scale 0 flattens them to a line.
type Contours struct {
	// LineStyle is the style of every ellipse. Width 0 hides it.
	draw.LineStyle
	// FillColor fills every ellipse, so a translucent one deepens towards the
	// centre. Nil leaves them unfilled.
	FillColor color.Color

	rings []plotter.XYs
}

// NewContours returns the contours of φ[i] across and φ[j] up under post, a
// prior or a posterior. Each holds one of the levels of probability, by default
// 0.5 and 0.95. They are Student-t contours when the DoF of post is positive,
// however small. Indices that are equal or out of range are [blr.ErrOption].
func NewContours(post *blr.Posterior, i, j int, levels ...float64) (*Contours, error) {
	if err := checkFitted(post); err != nil {
		return nil, err
	}
	if _, params := post.Dims(); i == j || min(i, j) < 0 || max(i, j) >= params {
		return nil, errorf(blr.ErrOption, "%d and %d are not two different indices of the %d parameters", i, j, params)
	}
	if len(levels) == 0 {
		levels = []float64{0.5, helperLevel}
	}
	marginals := post.Marginals()
	rho, err := correlation(post, marginals, i, j)
	if err != nil {
		return nil, err
	}
	c := &Contours{LineStyle: solid(blue, 1.25), FillColor: translucent(blue, 0.2)}
	for _, level := range levels {
		if err := checkLevel(level); err != nil {
			return nil, err
		}
		c.rings = append(c.rings, ellipse(marginals[i], marginals[j], rho, radius(level, post.DoF())))
	}
	if err := checkShapes("a contour", c.rings...); err != nil {
		return nil, err
	}
	return c, nil
}

// correlation returns that of φ[i] and φ[j] in the scale matrix. It asks for
// joint predictions, because Covariance builds a P×P matrix and does not exist
// for ν ≤ 2. With f(x) = x·φ, the intercept is f(0) and a slope is a multiple
// of f(h·e) − f(0).
func correlation(post *blr.Posterior, marginals []blr.Dist, i, j int) (float64, error) {
	if marginals[i].Scale == 0 || marginals[j].Scale == 0 {
		return 0, nil
	}
	features, params := post.Dims()
	offset := params - features
	rows := mat.NewDense(3, features, nil) // for i, for j, and the origin
	var contrasts [2]*mat.VecDense
	for row, k := range [2]int{i, j} {
		contrasts[row] = mat.NewVecDense(3, nil)
		contrasts[row].SetVec(row, 1)
		if k < offset {
			continue
		}
		step := 1.0
		if offset > 0 && marginals[0].Scale > 0 {
			// A step that moves f as much as the intercept does keeps the
			// difference from cancelling.
			step = marginals[0].Scale / marginals[k].Scale
		}
		rows.Set(row, k-offset, step)
		contrasts[row].SetVec(2, -1)
	}
	joint, err := post.PredictJoint(rows)
	if err != nil {
		return 0, err
	}
	a, b := contrasts[0], contrasts[1]
	scales := math.Sqrt(mat.Inner(a, joint.Latent, a)) * math.Sqrt(mat.Inner(b, joint.Latent, b))
	return max(-1, min(mat.Inner(a, joint.Latent, b)/scales, 1)), nil
}

// radius returns the Mahalanobis distance r within which two dimensions hold
// the given probability. What lies beyond is exp(−r²/2) for a normal, and
// (1 + r²/ν)^(−ν/2) for a Student-t.
func radius(level, dof float64) float64 {
	squared := -2 * math.Log1p(-level)
	if dof > 0 {
		squared = dof * math.Expm1(squared/dof)
	}
	return math.Sqrt(squared)
}

// ellipse returns a closed ring: the circle of radius r, through the Cholesky
// factor of the scale matrix.
func ellipse(x, y blr.Dist, rho, r float64) plotter.XYs {
	const sides = 180
	across := math.Sqrt((1 - rho) * (1 + rho))
	ring := make(plotter.XYs, sides+1)
	for k := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(k%sides) / sides)
		ring[k] = plotter.XY{X: x.Mean + r*x.Scale*cos, Y: y.Mean + r*y.Scale*(rho*cos+across*sin)}
	}
	return ring
}

// Plot implements [plot.Plotter].
func (e *Contours) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	for _, ring := range e.rings {
		on.fill(e.FillColor, ring)
	}
	on.stroke(e.LineStyle, e.rings...)
}

// DataRange implements [plot.DataRanger].
func (e *Contours) DataRange() (xmin, xmax, ymin, ymax float64) { return dataRange(e.rings...) }

// Thumbnail implements [plot.Thumbnailer].
func (e *Contours) Thumbnail(c *draw.Canvas) {
	swatch{fill: e.FillColor, line: e.LineStyle}.Thumbnail(c)
}
