package awkward

import (
	"math"
	"testing"
)

// b/a is Cauchy for two standard Normals, and a + b is Normal(0, 2).
func TestBruteForceAgainstFormulas(t *testing.T) {
	standard := normal(0, 1)
	n := joint{x: standard.axis, y: always(standard.axis), logPrior: independent(standard, standard)}.integrate(quick)
	sum := n.of(func(a, b float64) float64 { return a + b })
	for name, c := range map[string][2]float64{
		"log mass":      {n.logMass, 0},
		"mean of a sum": {sum.mean, 0},
		"its sd":        {sum.sd, math.Sqrt2},
		"its CDF":       {sum.cdf(2), math.Erfc(-1) / 2},
		"a ratio's CDF": {n.atMost(func(a, b float64) float64 { return b / a }, 1), 0.75},
	} {
		if !(math.Abs(c[0]-c[1]) < 1e-8) {
			t.Errorf("%s is %v, want %v", name, c[0], c[1])
		}
	}
}

func TestEachFlawGetsItsVerdict(t *testing.T) {
	// A StudentT with 2 degrees of freedom has a mean but no sd, and its quartiles are ±√(2/3).
	m := model{level: 0.5, truth: func(e effort) truth {
		return truth{marginals: map[string]marginal{"x": studentT(2, 1).alone().integrate(e).ofX(itself)}}
	}}
	quartile := math.Sqrt(2.0 / 3)
	for name, c := range map[string]struct {
		spoil func(s *summary)
		want  verdict
	}{
		"none":                 {func(*summary) {}, right},
		"a mean that is off":   {func(s *summary) { s.mean = 1e-5 }, wrong},
		"but within its error": {func(s *summary) { s.mean, s.err = 1e-5, 2e-5 }, right},
		"too small an error":   {func(s *summary) { s.mean = 2e-7 }, understated},
		"no mean":              {func(s *summary) { s.mean = math.NaN() }, withheld},
		"an sd":                {func(s *summary) { s.sd = 3 }, wrong},
		"an interval's end":    {func(s *summary) { s.quantiles[2] += 1e-5 }, wrong},
	} {
		s := summary{name: "x", sd: math.NaN(), quantiles: [3]float64{-quartile, 0, quartile}}
		c.spoil(&s)
		if got, notes := m.judge(answer{summaries: []summary{s}}); got != c.want {
			t.Errorf("%s: the verdict is %v, want %v: %q", name, got, c.want, notes)
		}
	}
}
