package tail

import (
	"math"
	"testing"
)

var (
	line     = Range{-inf(), inf()}
	positive = Range{0, inf()}
	unit     = Range{0, 1}
)

func input(source int, r Range, lower, upper Tail) Growth {
	return Growth{Range: r, Tails: Tails{lower, upper}, Direction: Rising, Sources: 1 << source}
}

func normal(source int) Growth { return input(source, line, Light(), Light()) }

func student(source int, df float64) Growth {
	return input(source, line, Tail{Power: df}, Tail{Power: df})
}

func gamma(source int, shape, rate float64) Growth {
	return input(source, positive, Bounded(shape), Tail{inf(), rate})
}

func beta(source int, a, b float64) Growth { return input(source, unit, Bounded(a), Bounded(b)) }

func oneMinus(g Growth) Growth { return Sum(Constant(1), g.Negated()) }

func exp(g Growth) Growth { return g.Mapped(Exponential, Range{math.Exp(g.Lo), math.Exp(g.Hi)}) }

// Each verdict follows from a textbook formula for the moment, which the comments recall.
func TestVerdicts(t *testing.T) {
	neither, meanOnly, unknown := Moments{Absent, Absent}, Moments{Exists, Absent}, Moments{Unknown, Unknown}
	for name, c := range map[string]struct {
		Growth
		want Moments
	}{
		// E|t|ᵏ is finite below the degrees of freedom.
		"t with 2 df":         {student(0, 2), meanOnly},
		"square of t":         {student(0, 3).Raised(2, positive), meanOnly},
		"root of Cauchy size": {student(0, 1).Abs(positive).Raised(0.4, positive), Both()},
		"Normal plus Cauchy":  {Sum(normal(0), student(1, 1)), neither},
		"independent product": {Product(student(0, 3), student(1, 3), line), Both()},
		"dependent product":   {Product(student(0, 3), student(0, 3), line), Moments{Exists, Unknown}},
		"Cauchy less itself":  {Sum(student(0, 1), student(0, 1).Negated()), unknown},
		"ratio of Normals":    {Product(normal(0), normal(1).Reciprocal(), line), neither},
		// E g⁻ᵏ is finite below the shape, and E exp(k·g) below the rate.
		"reciprocal of Gamma":  {gamma(0, 2, 1).Reciprocal(), meanOnly},
		"reciprocal of a sum":  {Sum(gamma(0, 1.2, 1), gamma(1, 1.2, 1)).Reciprocal(), Both()},
		"reciprocal of a max":  {Greatest(beta(0, 0.6, 1), beta(1, 0.6, 1)).Reciprocal(), meanOnly},
		"exponential of Gamma": {exp(gamma(0, 5, 1.5)), meanOnly},
		"the same, doubled":    {exp(Product(Constant(2), gamma(0, 5, 1.5), positive)), neither},
		"LogNormal":            {exp(normal(0)), Both()},
		"exponential of t":     {exp(student(0, 30)), neither},
		"log of Cauchy size":   {student(0, 1).Abs(positive).Mapped(Logarithmic, line), Both()},
		// These two exist for a small enough variance, which no Tail holds.
		"exponential of a square":  {exp(normal(0).Raised(2, positive)), unknown},
		"exponential of a product": {exp(Product(normal(0), normal(1), line)), unknown},
		"reciprocal of a probit":   {normal(0).Mapped(Gaussian, unit).Reciprocal(), unknown},
		"log of a probit":          {normal(0).Mapped(Gaussian, unit).Mapped(Logarithmic, Range{-inf(), 0}), Both()},
		// 1 − p² vanishes as 1 − p does, which is Beta(b, a).
		"odds":                 {Product(beta(0, 1, 3), oneMinus(beta(0, 1, 3)).Reciprocal(), positive), Both()},
		"near a square's end":  {oneMinus(beta(0, 1, 1.5).Raised(2, unit)).Reciprocal(), meanOnly},
		"a heavy square's end": {oneMinus(beta(0, 1, 0.5).Raised(2, unit)).Raised(-0.3, Range{1, inf()}), meanOnly},
		"one of two":           {Among([]Growth{beta(0, 0.5, 0.5), normal(1)}, line), Both()},
	} {
		if got := c.Moments(); got != c.want {
			t.Errorf("%s: the verdicts are %v, want %v", name, got, c.want)
		}
	}
}

func TestDirections(t *testing.T) {
	p := beta(0, 2, 2)
	for want, growths := range map[Direction][]Growth{
		Rising:   {Product(p, oneMinus(p).Reciprocal(), positive), normal(0).Raised(3, line), exp(p)},
		Falling:  {p.Reciprocal(), p.Negated().Raised(2, unit).Negated(), Product(Constant(-2), p, Range{-2, 0})},
		Wavering: {Product(p, oneMinus(p), unit), normal(0).Raised(2, positive), normal(0).Reciprocal()},
	} {
		for k, g := range growths {
			if g.Direction != want {
				t.Errorf("case %d: the direction is %v, want %v", k, g.Direction, want)
			}
		}
	}
}

// A Pareto(1, 3) has 3·t^(k − 3)/(3 − k) of its k-th moment beyond t.
func TestHillRecoversAParetoTail(t *testing.T) {
	const n, few = 100_000, 100
	sizes := make([]float64, n)
	for k := range sizes {
		sizes[k] = math.Pow((float64(k)+0.5)/n, -1.0/3)
	}
	fit, want := Hill(sizes, sizes[few], few), 3/math.Cbrt(n)
	if math.Abs(fit.Power-3) > 0.05 || math.Abs(fit.Missed(2)/want-1) > 0.05 || !math.IsInf(fit.Missed(4), 1) {
		t.Errorf("the power is %v and %v of the second moment is missed, want 3 and %v", fit.Power, fit.Missed(2), want)
	}
}
