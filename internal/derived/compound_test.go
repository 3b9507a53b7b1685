package derived

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"github.com/bayesrun/bayesrun/lang/dist"
)

func betaBinomialMass(k, n, a, b float64) float64 {
	return math.Exp(mathext.Lbeta(k+a, n-k+b)-mathext.Lbeta(a, b)-mathext.Lbeta(k+1, n-k+1)) / (n + 1)
}

func betaBinomial(n, a, b float64) reference {
	return reference{n * a / (a + b), n * a * b * (a + b + n) / ((a + b) * (a + b) * (a + b + 1)),
		func(p float64) float64 {
			k := 0.0
			for p -= betaBinomialMass(0, n, a, b); p > 0; p -= betaBinomialMass(k, n, a, b) {
				k++
			}
			return k
		}}
}

func trials(n float64) func(float64) dist.Dist {
	return func(p float64) dist.Dist { return dist.Binomial{N: n, P: p} }
}

func around(sd float64) func(float64) dist.Dist {
	return func(mean float64) dist.Dist { return normal(mean, sd) }
}

func TestCompound(t *testing.T) {
	wait := func(rate float64) dist.Dist { return gamma(1, rate) }
	for _, c := range []struct {
		name  string
		x     dist.Dist
		given func(float64) dist.Dist
		want  reference
	}{
		{"normal", normal(1, 3), around(4), like(normal(1, 5))},
		{"narrow normal", normal(1, 1), around(1e-4), like(normal(1, math.Hypot(1, 1e-4)))},
		{"student", dist.InvGamma{Shape: 1.5, Scale: 1.5}, func(v float64) dist.Dist { return dist.Normal{Var: v} },
			like(dist.StudentT{DF: 3, Scale: 1})},
		{"lomax", gamma(2.5, 1), wait, betaPrime(1, 2.5)},
		{"lomax with only a mean", gamma(1.2, 1), wait, betaPrime(1, 1.2)},
		{"beta-binomial", dist.Beta{A: 2, B: 5}, trials(20), betaBinomial(20, 2, 5)},
		{"many trials", dist.Beta{A: 0.5, B: 0.7}, trials(1e4), betaBinomial(1e4, 0.5, 0.7)},
		{"thinned count", dist.Poisson{Rate: 30}, func(n float64) dist.Dist { return dist.Binomial{N: n, P: 0.2} },
			like(dist.Poisson{Rate: 6})},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := Compound(c.x, c.given, moments(!math.IsNaN(c.want.mean), !math.IsNaN(c.want.variance)))
			c.want.check(t, l, 2e-9)
			near(t, "mean", l.Mean(), c.want.mean, 1e-11*c.want.mean+1e-14)
			near(t, "variance", l.Variance(), c.want.variance, 1e-11*c.want.variance)
		})
	}
}

func TestCompoundDensity(t *testing.T) {
	l := Compound(dist.Beta{A: 2, B: 5}, trials(20), both)
	near(t, "log mass", l.LogProb(7), math.Log(betaBinomialMass(7, 20, 2, 5)), 1e-9)
	if want := (dist.Support{Lower: 0, Upper: 20, Discrete: true}); l.Support() != want {
		t.Errorf("support %v, want %v", l.Support(), want)
	}
	l = Compound(standard, around(1e-4), both)
	for _, y := range []float64{0.37, 12} {
		near(t, "log density", l.LogProb(y), normal(0, math.Hypot(1, 1e-4)).LogProb(y), 1e-7)
	}
}

func BenchmarkCompound(b *testing.B) {
	for b.Loop() {
		report(Compound(gamma(30, 10), func(rate float64) dist.Dist { return gamma(1, rate) }, both))
	}
}
