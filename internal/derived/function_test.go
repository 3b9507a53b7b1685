package derived

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

type pairCase struct {
	name  string
	a, b  dist.Dist
	f     Binary
	want  reference
	seams []Binary
}

func (c pairCase) estimate() (Estimate, error) {
	return ofTwo(c.a, c.b, c.f, moments(!math.IsNaN(c.want.mean), !math.IsNaN(c.want.variance)), c.seams...)
}

func gamma(shape, rate float64) dist.Dist { return dist.Gamma{Shape: shape, Rate: rate} }
func normal(mean, sd float64) dist.Dist   { return dist.Normal{Mu: mean, Var: sd * sd} }

// betaPrime is the distribution of Gamma(a, 1)/Gamma(b, 1), for b > 1.
func betaPrime(a, b float64) reference {
	r := reference{a / (b - 1), math.NaN(), func(p float64) float64 {
		return dist.Beta{A: a, B: b}.Quantile(p) / dist.Beta{A: b, B: a}.UpperQuantile(p)
	}}
	if b > 2 {
		r.variance = a * (a + b - 1) / ((b - 2) * (b - 1) * (b - 1))
	}
	return r
}

func halfNormal(sd float64) reference {
	return reference{sd * math.Sqrt(2/math.Pi), sd * sd * (1 - 2/math.Pi), func(p float64) float64 {
		return sd * standard.Quantile((1+p)/2)
	}}
}

func positivePart(sd float64) reference {
	return reference{sd / math.Sqrt(2*math.Pi), sd * sd * (1 - 1/math.Pi) / 2, func(p float64) float64 {
		return max(sd*standard.Quantile(p), 0)
	}}
}

func pairCases() []pairCase {
	cauchy := dist.StudentT{DF: 1, Loc: 0, Scale: 1}
	arcsine := dist.Beta{A: 0.5, B: 0.5}
	loss := func(a, b float64) float64 { return max(b-a, 0) }
	band := func(a, b float64) float64 { return math.Abs(a-b) - 1e-4 }
	return []pairCase{
		{name: "normal difference", a: normal(3, 3), b: normal(1, 4), f: difference, want: like(normal(2, 5))},
		{name: "narrow and wide", a: normal(0, 1e3), b: standard, f: difference,
			want: like(normal(0, math.Hypot(1e3, 1)))},
		{name: "far from zero", a: normal(1e7, 3), b: normal(1e7, 4), f: difference, want: like(normal(0, 5))},
		{name: "gamma sum", a: gamma(2, 3), b: gamma(5, 3), f: sum, want: like(gamma(7, 3))},
		{name: "spiked gamma sum", a: gamma(0.1, 1), b: gamma(0.3, 1), f: sum, want: like(gamma(0.4, 1))},
		{name: "gamma ratio", a: gamma(40, 1), b: gamma(50, 1), f: ratio, want: betaPrime(40, 50)},
		{name: "heavy gamma ratio", a: gamma(3, 1), b: gamma(2.1, 1), f: ratio, want: betaPrime(3, 2.1)},
		{name: "ratio with only a mean", a: gamma(3, 1), b: gamma(1.1, 1), f: ratio, want: betaPrime(3, 1.1)},
		{name: "gamma share", a: gamma(0.5, 1), b: gamma(0.5, 1), f: func(a, b float64) float64 { return a / (a + b) },
			want: like(arcsine)},
		{name: "log odds ratio", a: arcsine, b: arcsine, want: reference{0, 2 * math.Pi * math.Pi, nil},
			f: func(a, b float64) float64 { return math.Log(odds(a) / odds(b)) }},
		{name: "beta product", a: arcsine, b: dist.Beta{A: 1, B: 0.5}, f: product, want: like(dist.Beta{A: 0.5, B: 1})},
		{name: "beta times gamma", a: arcsine, b: gamma(1, 1), f: product, want: like(gamma(0.5, 1))},
		{name: "cauchy as a ratio", a: standard, b: standard, f: ratio, want: like(cauchy)},
		{name: "cauchy sum", a: cauchy, b: cauchy, f: sum, want: like(dist.StudentT{DF: 1, Loc: 0, Scale: 2})},
		{name: "student", a: standard, b: gamma(1.5, 1.5), f: func(z, v float64) float64 { return z / math.Sqrt(v) },
			want: like(dist.StudentT{DF: 3, Loc: 0, Scale: 1})},
		{name: "bowl", a: normal(0.3, 1), b: normal(-0.4, 1), want: like(gamma(1, 0.5)),
			f: func(a, b float64) float64 { return (a-0.3)*(a-0.3) + (b+0.4)*(b+0.4) }},
		{name: "distance", a: normal(0, 3), b: normal(0, 4), f: func(a, b float64) float64 { return math.Abs(a - b) },
			want: halfNormal(5)},
		{name: "loss", a: normal(0, 3), b: normal(0, 4), f: loss, want: positivePart(5)},
		{name: "loss with a seam", a: normal(0, 3), b: normal(0, 4), f: loss, want: positivePart(5),
			seams: []Binary{difference}},
		{name: "beta loss", a: dist.Beta{A: 1, B: 2}, b: dist.Beta{A: 3, B: 1}, f: loss,
			want: reference{13.0 / 30, 11.0/42 - 169.0/900, nil}},
		{name: "greater", a: dist.Beta{A: 2, B: 1}, b: dist.Beta{A: 3, B: 1}, f: math.Max,
			want: like(dist.Beta{A: 5, B: 1})},
		{name: "lesser", a: gamma(1, 2), b: gamma(1, 3), f: math.Min, want: like(gamma(1, 5))},
		{name: "two conditions", a: uniform, b: uniform, want: chance((1/1.02 - 0.1) * (1 - 0.102) / 2),
			f: func(a, b float64) float64 { return indicator(b > 1.02*a && a > 0.1) }},
		{name: "thin band", a: standard, b: standard, want: chance(math.Erf(0.5e-4)), seams: []Binary{band},
			f: func(a, b float64) float64 { return indicator(band(a, b) < 0) }},
		{name: "thin strip", a: uniform, b: uniform, want: chance(1e-4 * 0.6),
			f: func(a, b float64) float64 { return indicator(a > 0.3 && a < 0.3001 && b > 0.4) },
			seams: []Binary{func(a, _ float64) float64 { return a - 0.3 },
				func(a, _ float64) float64 { return a - 0.3001 }, func(_, b float64) float64 { return b - 0.4 }}},
		{name: "counts", a: dist.Poisson{Rate: 3}, b: dist.Poisson{Rate: 8}, f: sum,
			want: like(dist.Poisson{Rate: 11})},
		{name: "huge counts", a: dist.Poisson{Rate: 3e6}, b: dist.Poisson{Rate: 8e6}, f: sum,
			want: like(dist.Poisson{Rate: 11e6})},
		{name: "count and fraction", a: uniform, b: dist.Binomial{N: 1, P: 0.5}, f: sum,
			want: reference{1, 1.0 / 3, func(p float64) float64 { return 2 * p }}},
		{name: "switch", a: dist.Binomial{N: 1, P: 0.4}, b: standard, f: product,
			want: reference{0, 0.4, func(p float64) float64 {
				return min(standard.Quantile(min(p/0.4, 0.5)), 0) + standard.UpperQuantile(min((1-p)/0.4, 0.5))
			}}},
		{name: "constant input", a: gamma(3, 1), b: dist.Point{Value: 2.5}, f: ratio, want: like(gamma(3, 2.5))},
	}
}

func TestOfTwo(t *testing.T) {
	for _, c := range pairCases() {
		t.Run(c.name, func(t *testing.T) {
			l, err := c.estimate()
			if err != nil {
				t.Fatal(err)
			}
			c.want.check(t, l, 2e-7)
		})
	}
}

// The expected values solve the CDF, written as one integral, with mpmath's quad and findroot.
func TestQuantilesWithNoClosedForm(t *testing.T) {
	for _, c := range []struct {
		a, b dist.Dist
		f    Binary
		want [3]float64
	}{
		{normal(1, 1), normal(2, 1), ratio, [3]float64{-1.1224117775802, 0.47614119734831, 3.8686006927942}},
		{dist.Beta{A: 0.5, B: 10.5}, dist.Beta{A: 2.5, B: 8.5}, difference,
			[3]float64{-0.47197919999072, -0.17052886586773, 0.062773621115093}},
	} {
		l, _ := ofTwo(c.a, c.b, c.f, tail.Moments{})
		for i, p := range []float64{0.025, 0.5, 0.975} {
			near(t, "quantile", l.Quantile(p), c.want[i], 2e-8*(c.want[2]-c.want[0]))
		}
	}
}

func TestOfOne(t *testing.T) {
	for _, c := range []struct {
		name string
		x    dist.Dist
		f    func(float64) float64
		want reference
	}{
		{"square", standard, func(x float64) float64 { return x * x }, like(gamma(0.5, 0.5))},
		{"abs", normal(0, 2), math.Abs, halfNormal(2)},
		{"pole", dist.StudentT{DF: 1, Loc: 0, Scale: 1}, func(x float64) float64 { return 1 / x },
			like(dist.StudentT{DF: 1, Loc: 0, Scale: 1})},
		{"log of a distance", uniform, func(x float64) float64 { return -math.Log(math.Abs(2*x - 1)) },
			like(gamma(1, 1))},
		{"interval", standard, func(x float64) float64 { return indicator(x > 1 && x < 2) }, chance(normalMass(1, 2))},
		{"short interval", standard, func(x float64) float64 { return indicator(x > 1 && x < 1.01) },
			chance(normalMass(1, 1.01))},
		{"parity", dist.Poisson{Rate: 1e5}, func(k float64) float64 { return math.Mod(k, 2) },
			reference{0.5, 0.25, nil}},
		{"wave", normal(0, 30), math.Sin, reference{0, 0.5, func(p float64) float64 { return -math.Cos(math.Pi * p) }}},
		{"two modes", dist.NewMixture([]float64{0.3, 0.7}, []dist.Dist{normal(-50, 1), normal(50, 1)}), math.Abs,
			like(normal(50, 1))},
	} {
		t.Run(c.name, func(t *testing.T) {
			l, err := ofOne(c.x, c.f, moments(!math.IsNaN(c.want.mean), !math.IsNaN(c.want.variance)))
			if err != nil {
				t.Fatal(err)
			}
			c.want.check(t, l, 1e-7)
		})
	}
}

func TestWhatCannotBeSeenIsUnresolved(t *testing.T) {
	for name, f := range map[string]Function{
		"a hidden step": {Value: func(x, _ float64) float64 { return indicator(x > 1 && x < 1+1e-9) }},
		"a fast wave":   {Value: func(x, _ float64) float64 { return math.Sin(1e7 * x) }},
		"thin teeth, which every node misses": {
			Value:  func(x, _ float64) float64 { return x + indicator(math.Mod(1e5*x+0.5, 1) < 1e-9) },
			Phases: []Binary{func(x, _ float64) float64 { return 1e5 * x }},
		},
	} {
		if _, err := Of(f, both, standard); !errors.Is(err, ErrUnresolved) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Under a density that is all but constant, exp(−|x − c|²/w²) has the mean (w√π)ᵈ times the density at c.
func TestASeamThatTurnsRevealsANarrowBump(t *testing.T) {
	const w = 1e-4
	along := func(a, _ float64) float64 { return -(a - 1.2345) / w * ((a - 1.2345) / w) }
	tilted := func(a, b float64) float64 { return -((a+b-0.7)*(a+b-0.7) + (b-0.3)*(b-0.3)) / (w * w) }
	for want, c := range map[float64]struct {
		exponent Binary
		inputs   []dist.Dist
	}{
		w * math.SqrtPi * normalDensity(1.2345):                   {along, []dist.Dist{standard}},
		w * w * math.Pi * normalDensity(0.4) * normalDensity(0.3): {tilted, []dist.Dist{standard, standard}},
	} {
		bump := func(a, b float64) float64 { return math.Exp(c.exponent(a, b)) }
		l, err := Of(Function{Value: bump, Seams: []Binary{c.exponent}}, both, c.inputs...)
		if err != nil {
			t.Fatal(err)
		}
		near(t, "mean", l.Mean(), want, 1e-5*want)
	}
}

func TestATaperingStepOwnsUpToItsTip(t *testing.T) {
	triangle := func(a, b float64) float64 { return indicator(b > 0.2 && b < 2*a-0.2 && b < 1.8-2*a && a < b+0.5) }
	if l, err := ofTwo(uniform, uniform, triangle, both); !errors.Is(err, ErrUnresolved) {
		near(t, "mean", l.Mean(), 0.18-1.0/300, l.MeanError())
	}
}

// The mean of |x|^-½ is Γ(¼)/(2^¼·√π), and a little of it lies nearer to the pole than any node.
func TestASingularityOwnsUpToItsError(t *testing.T) {
	l, _ := ofOne(normal(0.3, 1), func(x float64) float64 { return 1 / math.Sqrt(math.Abs(x-0.3)) }, meanOnly)
	near(t, "mean", l.Mean(), math.Gamma(0.25)/math.Pow(2, 0.25)/math.SqrtPi, min(l.MeanError(), 1e-5))
}

// A decisive experiment leaves a loss that comes wholly from the far tails.
func TestRemoteLoss(t *testing.T) {
	for z := 4.0; z < 16; z += 0.7 {
		want := 5 * (normalDensity(z) - z*special.NormalCDF(-z))
		two, _ := ofTwo(normal(0, 3), normal(5*z, 4), func(a, b float64) float64 { return max(a-b, 0) }, both,
			difference)
		one := Monotone(normal(-5*z, 5), func(x float64) float64 { return max(x, 0) }, true, both)
		for i, l := range []Estimate{one, two} {
			near(t, "mean", l.Mean(), want, min(l.MeanError(), 1e-6*want+1e-13))
			near(t, "upper end", l.Quantile(0.975), 0, 0)
			if !converged(l) {
				t.Errorf("%d inputs, %v sd away: did not converge", i+1, z)
			}
		}
	}
}

func TestUndefined(t *testing.T) {
	if _, err := ofOne(normal(5, 1), math.Log, tail.Moments{}); !errors.Is(err, ErrUndefined) {
		t.Errorf("log of a number that is negative once in 3 million: %v", err)
	}
	if _, err := ofOne(normal(7, 1), math.Log, both); err != nil {
		t.Errorf("log of a number that is negative once in 10^12: %v", err)
	}
	root := func(a, b float64) float64 { return math.Sqrt(a - b) }
	if _, _, err := exceeds(uniform, uniform, root, false); !errors.Is(err, ErrUndefined) {
		t.Errorf("root of a difference: %v", err)
	}
	if _, err := ofTwo(dist.Poisson{Rate: 2}, dist.Poisson{Rate: 2}, ratio, tail.Moments{}); !errors.Is(err,
		ErrUndefined) {
		t.Errorf("0/0: %v", err)
	}
}

// betaExceeds is P(x > y) as a finite sum, for a whole x.A.
func betaExceeds(x, y dist.Beta) (p float64) {
	for i := 0.0; i < x.A; i++ {
		p += math.Exp(mathext.Lbeta(y.A+i, x.B+y.B) - math.Log(x.B+i) - mathext.Lbeta(1+i, x.B) - mathext.Lbeta(y.A,
			y.B))
	}
	return p
}

func TestExceeds(t *testing.T) {
	betas := func(a1, b1, a2, b2 float64) pairCase {
		x, y := dist.Beta{A: a1, B: b1}, dist.Beta{A: a2, B: b2}
		return pairCase{name: "betas", a: x, b: y, f: difference, want: reference{mean: betaExceeds(x, y)}}
	}
	for _, c := range []pairCase{
		betas(3, 1, 1, 2), betas(4301, 95901, 4121, 95881), betas(1, 0.5, 0.5, 0.5), betas(2, 3, 4e4, 6e4),
		betas(10, 200, 200, 10),
		{name: "far tail", a: normal(0, 3), b: normal(100, 4), f: difference, want: reference{mean: special.NormalCDF(-20)}},
		{name: "pole", a: standard, b: standard, f: func(a, b float64) float64 { return a/b - 1e4 },
			want: reference{mean: math.Atan(1e-4) / math.Pi}},
		{name: "band", a: standard, b: standard, f: func(a, b float64) float64 { return 1e-3 - math.Abs(a-b) },
			want: reference{mean: math.Erf(0.5e-3)}},
		// The density is all but constant over so small a disc.
		{name: "disc", a: standard, b: standard,
			f:    func(a, b float64) float64 { return 1e-4 - math.Hypot(a-0.3, b-0.4) },
			want: reference{mean: 0.5e-8 * math.Exp(-0.125)}},
		{name: "never", a: uniform, b: uniform, f: func(a, b float64) float64 { return a - b - 2 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, absError, err := exceeds(c.a, c.b, c.f, false)
			if err != nil {
				t.Fatal(err)
			}
			near(t, "probability", p, c.want.mean, 3e-7*c.want.mean)
			near(t, "probability, by its own error,", p, c.want.mean, absError)
			near(t, "error", absError, 0, 1e-6*p+1e-14)
		})
	}
}

func TestExceedsCountsTies(t *testing.T) {
	coins := dist.Binomial{N: 2, P: 0.5}
	for orEqual, want := range map[bool]float64{false: 5.0 / 16, true: 11.0 / 16} {
		p, _, _ := exceeds(coins, coins, difference, orEqual)
		near(t, "probability", p, want, 1e-14)
	}
}

func TestExceedsOneKeepsAFarTail(t *testing.T) {
	p, _, _ := Exceeds(Function{Value: func(x, _ float64) float64 { return x*x - 196 }}, false, standard)
	near(t, "probability", p/(2*special.NormalCDF(-14)), 1, 1e-8)
	x := dist.Beta{A: 1e8 + 1, B: 1e8 + 1}
	p, _, _ = Exceeds(Function{Value: func(x, _ float64) float64 { return x - 0.5005 }}, false, x)
	near(t, "probability", p/x.Survival(0.5005), 1, 1e-8)
}

func TestDensityTailsAndDraws(t *testing.T) {
	l, _ := ofTwo(normal(3, 3), normal(1, 4), difference, both)
	want := normal(2, 5)
	for _, x := range []float64{-60, -3, 2, 20} {
		near(t, "log density", l.LogProb(x), want.LogProb(x), 1e-4)
		near(t, "CDF", l.CDF(x)/want.CDF(x), 1, 1e-7)
		near(t, "survival", l.Survival(x)/want.Survival(x), 1, 1e-7)
	}
	rng, total := rand.New(rand.NewPCG(1, 2)), 0.0
	for range 10_000 {
		total += l.Rand(rng)
	}
	near(t, "mean of draws", total/10_000, 2, 0.2)
}

func report(l Estimate) {
	l.Mean()
	for _, p := range []float64{0.025, 0.5, 0.975} {
		l.Quantile(p)
	}
}

func BenchmarkOfTwo(b *testing.B) {
	lift := pairCase{name: "lift", a: dist.Beta{A: 4121, B: 95881}, b: dist.Beta{A: 4301, B: 95901}, f: ratio}
	revenue := pairCase{name: "revenue", a: dist.Beta{A: 3, B: 3}, b: gamma(4, 62), f: ratio}
	for _, c := range append(pairCases(), lift, revenue) {
		b.Run(c.name, func(b *testing.B) {
			calls, f := 0, c.f
			c.f = func(a, b float64) float64 {
				calls++
				return f(a, b)
			}
			for b.Loop() {
				l, _ := c.estimate()
				report(l)
			}
			b.ReportMetric(float64(calls)/float64(b.N), "calls/op")
		})
	}
}
