package blrplot

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
)

// A scale says how to read the sum of a model's terms. Plots keep that sum as their coordinate, so that
// equal steps look equal, and only their labels are factors, values of the target, or probabilities.
type scale struct{ link, target string }

// The links of [tabular.Summary].
const logLink, logitLink = "log", "logit"

func scaleOf(s *tabular.Summary) scale { return scale{s.Link, shortName(s.Target)} }

func (s scale) multiplies() bool { return s.link != "" }

// effectLabel names an axis of effects.
func (s scale) effectLabel() string {
	switch s.link {
	case logLink:
		return "factor on " + s.target + " (log scale)"
	case logitLink:
		return "factor on the odds of " + s.target + " (log scale)"
	}
	return "effect on " + s.target
}

// markEffects labels an axis of effects.
func (s scale) markEffects(a *plot.Axis) {
	a.Label.Text = s.effectLabel()
	if s.multiplies() {
		a.Tick.Marker = logTicks{"×"}
	}
}

// markTotals labels an axis of the sum of all the terms.
func (s scale) markTotals(a *plot.Axis) {
	switch s.link {
	case logLink:
		a.Label.Text = s.target + ", on a log scale: each step multiplies it"
		a.Tick.Marker = logTicks{}
	case logitLink:
		a.Label.Text = "probability of " + s.target + ", on a log-odds scale: each step multiplies the odds"
		a.Tick.Marker = logitTicks{}
	default:
		a.Label.Text = s.target
	}
}

// effectText spells an effect as a change or as a factor.
func (s scale) effectText(effect float64) string {
	switch {
	case s.multiplies():
		return factorText(effect)
	case effect > 0:
		return "+" + threeDigits(effect)
	}
	return threeDigits(effect)
}

// totalText spells the sum of all the terms under a link.
func (s scale) totalText(total float64) string {
	if s.link == logLink {
		return threeDigits(math.Exp(total))
	}
	// Near 100%, the digits that matter are those of what is left.
	const mostDecimals = 12
	rest := 100 * logistic(-total)
	if rest < 1 {
		return fmt.Sprintf("%.*f%%", int(min(mostDecimals, 1-math.Floor(math.Log10(rest)))), 100-rest)
	}
	return threeDigits(100*logistic(total)) + "%"
}

func factorText(effect float64) string { return "×" + threeDigits(math.Exp(effect)) }

// threeDigits keeps every digit of a whole part, and uses an exponent only for the tiny and the vast.
func threeDigits(v float64) string {
	size := math.Abs(v)
	if !(1e-4 <= size && size < 1e10) {
		return fmt.Sprintf("%.3g", v)
	}
	const roundsUp = 1.0005 // so that 0.9999 is 1.00
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(size*roundsUp)))), v)
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// logTicks put round numbers on an axis that holds their logs.
type logTicks struct{ prefix string }

func (t logTicks) Ticks(lo, hi float64) (ticks []plot.Tick) {
	for _, v := range roundInLogs(lo, hi) {
		ticks = append(ticks, plot.Tick{Value: math.Log(v), Label: t.prefix + plainNumber(v)})
	}
	return ticks
}

// roundInLogs returns round numbers whose logs are well spread from lo to hi.
func roundInLogs(lo, hi float64) (values []float64) {
	const furthest, mostTicks = 690, 8 // The exponential of more overflows.
	lo, hi = max(lo, -furthest), min(hi, furthest)
	if !(lo < hi) {
		return nil
	}
	decades := (hi - lo) / math.Ln10
	var leading []float64
	switch {
	case decades < 0.6:
		for _, tick := range (roundTicks{}).Ticks(math.Exp(lo), math.Exp(hi)) {
			values = append(values, tick.Value)
		}
		return values
	case decades < 1.3:
		leading = []float64{1, 1.5, 2, 3, 5, 7}
	case decades < 2.7:
		leading = []float64{1, 2, 5}
	default:
		leading = []float64{1}
	}
	step := int(math.Ceil(decades / mostTicks))
	for exponent := int(math.Floor(lo/math.Ln10/float64(step))) * step; float64(exponent) <= hi/math.Ln10; exponent += step {
		for _, digits := range leading {
			v := digits * math.Pow10(exponent)
			if lo <= math.Log(v) && math.Log(v) <= hi {
				values = append(values, v)
			}
		}
	}
	return values
}

// plainNumber drops the rounding error of a product.
func plainNumber(v float64) string { return strconv.FormatFloat(v, 'g', 12, 64) }

// logitTicks put round percentages on an axis of log odds.
type logitTicks struct{}

func (logitTicks) Ticks(lo, hi float64) (ticks []plot.Tick) {
	const furthest = 23 // Beyond it, a percentage has too many 9s.
	const narrow, leastGap = 2.5, 1.0 / 11
	lo, hi = max(lo, -furthest), min(hi, furthest)
	if !(lo < hi) {
		return nil
	}
	var percents []float64 // the roundest first
	if hi-lo < narrow {
		for _, tick := range (roundTicks{}).Ticks(100*logistic(lo), 100*logistic(hi)) {
			percents = append(percents, tick.Value)
		}
	} else {
		percents = []float64{50}
		for _, digit := range []float64{1, 2, 5, 3} {
			for exponent := 1; exponent >= -8; exponent-- {
				percent := digit * math.Pow10(exponent)
				percents = append(percents, percent, 100-percent)
			}
		}
	}
	for _, percent := range percents {
		at := math.Log(percent / (100 - percent))
		crowds := func(other plot.Tick) bool { return math.Abs(other.Value-at) < leastGap*(hi-lo) }
		if lo <= at && at <= hi && !slices.ContainsFunc(ticks, crowds) {
			ticks = append(ticks, plot.Tick{Value: at, Label: plainNumber(percent) + "%"})
		}
	}
	return ticks
}
