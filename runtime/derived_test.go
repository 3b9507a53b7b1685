package runtime_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"gonum.org/v1/gonum/mathext"

	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
)

func normalDensity(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) }

// Each mean must lie within its method's accuracy, or within a few of the errors printed with it.
func TestAwkwardFunctionsAreRight(t *testing.T) {
	const (
		crowded = "p[j] ~ Beta(10, 0.001) for j in 1:3; " // nearly all of each rounds to 1
		powers  = "a ~ Beta(1, 1); b ~ Beta(2, 1); c ~ Beta(3, 1); "
		groups  = "y = [2, 2, 2]; g = [1, 2, 3]; y ~ Normal(m[g], 1); "
		z       = "z ~ Normal(0, 1); "
	)
	for _, c := range []struct {
		model  string
		method runtime.Method
		mean   float64
	}{
		// Alike arms have equal chances, and of Beta(a, 1) arms each wins in proportion to its a.
		{crowded + "q = p[1] > p[2]", runtime.Quadrature, 0.5},
		{crowded + "q = p[1] - p[2] >= 0", runtime.Quadrature, 0.5},
		{crowded + "q = p[1]/p[2] > 1", runtime.Quadrature, 0.5},
		{crowded + "q = (1 - p[1])/(1 - p[2]) > 1", runtime.Quadrature, 0.5},
		{crowded + "q = p[1] == max(p)", runtime.Quadrature, 1.0 / 3},
		{crowded + "q = logit(p[1])", runtime.ClosedForm, mathext.Digamma(10) - mathext.Digamma(0.001)},
		{crowded + "q = log(1 - p[1]) - log(1 - p[2])", runtime.Quadrature, 0},
		{"g[j] ~ Gamma(0.001, 1) for j in 1:3; q = g[1] <= min(g)", runtime.Quadrature, 1.0 / 3},
		{"g, h ~ Gamma(0.001, 1); q = g/(g + h)", runtime.Quadrature, 0.5},
		{"g ~ Gamma(1, 1); h ~ Gamma(2.5, 1); q = 1/(1 - g/(g + h))", runtime.Quadrature, 1 + 1/1.5},
		{"a, b ~ Normal(60, 1); q = inv_logit(a) > inv_logit(b)", runtime.ClosedForm, 0.5},
		{powers + "q = c > max(a, b)", runtime.Quadrature, 0.5},
		{powers + "q = b > a and c < b", runtime.Quadrature, 1.0 / 3},
		{powers + "q = a < b or a < c", runtime.Quadrature, 5.0 / 6},
		{powers + "q = (a > c) + (b > c) == 0", runtime.Quadrature, 0.5},
		{powers + "q = a < min(b, c)", runtime.Quadrature, 1 - 1.0/3 - 1.0/4 + 1.0/6},
		{powers + "q = a > max(a, b, c)", runtime.Quadrature, 0},
		{powers + "q = max(a, b, c) - c", runtime.Sampled, 6.0/7 - 3.0/4},
		{"v = [1, 2, 3]; u[j] ~ Uniform(0, 1) for j in 1:3; r[j] = v[j]*u[j]; q[j] = r[j] >= max(r)",
			runtime.Quadrature, 1.0 / 18},
		// Normal means are independent given their own rows, and then alike, but not under a shared prior mean.
		{groups + "m[j] ~ Normal(0, 9); q[j] = m[j] >= max(m)", runtime.Quadrature, 1.0 / 3},
		{groups + "m[j] ~ Normal(0, 9); q = m[1] > max(m[2], m[3])", runtime.Quadrature, 1.0 / 3},
		{groups + "top ~ Normal(0, 9); m[j] ~ Normal(top, 9); q[j] = m[j] >= max(m)", runtime.Sampled, 1.0 / 3},
		// Steps, and bumps under which the density is all but level.
		{"d ~ Normal(5000, sd=1000); q = mod(d, 7) > 5", runtime.Sampled, 2.0 / 7},
		{"d ~ Normal(5000, sd=30); q = mod(d, 7) > 5", runtime.Quadrature, 2.0 / 7},
		{"d ~ Normal(0.3, sd=4); q = floor(d)", runtime.ClosedForm, -0.2},
		{z + "q = exp(-((z - 1.2345)/1e-4)^2)", runtime.Quadrature, 1e-4 * math.SqrtPi * normalDensity(1.2345)},
		{z + "q = z + 1e3*exp(-1e8*(z*z - z + 0.25))", runtime.Quadrature, 0.1 * math.SqrtPi * normalDensity(0.5)},
		{z + "q = inv_logit(1e6*(z - 1)) - inv_logit(1e6*(z - 1.0001))", runtime.Quadrature,
			1e-4 * normalDensity(1.00005)},
		{z + "q = exp(-((z - 1.2345)/1e-4)^2) > exp(-1)", runtime.Quadrature, 2e-4 * normalDensity(1.2345)},
		{powers + "q = 1e6*(max(a, b, c) < 0.1)", runtime.Sampled, 1},
		{powers + "q = min(a, b, c) < 1e-7", runtime.Sampled, 1e-7},
		{"x, y, w ~ Bernoulli(0.005); q = 1e9*x*y*w", runtime.Sampled, 125},
	} {
		t.Run(c.model, func(t *testing.T) {
			q := solved(t, c.model).Quantity("q")
			got := q.Summary(0)
			if q.Method != c.method || !agrees(got.Mean, c.mean, max(4*got.Error, 1e-6*got.SD)) ||
				got.Error > got.SD/100 {
				t.Errorf("%s with %+v, want %s with the mean %v", q.Method, got, c.method, c.mean)
			}
		})
	}
}

func TestMomentsThatFollowFromTheParts(t *testing.T) {
	for model, want := range map[string][2]float64{
		"a, b, c ~ LogNormal(0, sd=3); q = a + b + c":   {3 * math.Exp(4.5), 3 * math.Exp(9) * math.Expm1(9)},
		"a, b, c ~ LogNormal(0, sd=2); q = a*b/c":       {math.Exp(6), math.Exp(12) * math.Expm1(12)},
		"a, b, c ~ Gamma(2, 3); q = exp(a + b + c) - 1": {2.25*2.25*2.25 - 1, float64(9*9*9) - math.Pow(2.25, 6)},
		// The shares are independent Gammas over their sum, which cancels. E g⁻¹ = 1/2 and E g⁻² = 1/2 at the shape 3.
		"p ~ Dirichlet([4, 3, 3, 5]); q = p[1]*p[4]/(p[2]*p[3])": {5, 20*30/4.0 - 25},
	} {
		got, sd := solved(t, model).Quantity("q").Summary(0), math.Sqrt(want[1])
		if !agrees(got.Mean, want[0], 1e-6*sd) || !agrees(got.SD, sd, 1e-6*sd) {
			t.Errorf("%s: got %+v, want the mean %v and sd %v", model, got, want[0], sd)
		}
	}
}

func TestWhatCannotBeComputedIsToldFromWhatDoesNotExist(t *testing.T) {
	const coins, normals = "x, y, w ~ Bernoulli(0.005); ", "a, b, c ~ Normal(0, 1); "
	type fate int
	const (
		given fate = iota
		absent
		withheld
	)
	of := func(x float64, isWithheld bool) fate {
		switch {
		case isWithheld && math.IsNaN(x):
			return withheld
		case math.IsNaN(x):
			return absent
		}
		return given
	}
	for model, want := range map[string][2]fate{
		normals + "q = a*b/c":                                                                     {absent, absent},
		"t ~ StudentT(2, 0, 1); q = abs(t)":                                                       {given, absent},
		coins + "q = 1e9*(x + y + w > 2)":                                                         {withheld, withheld},
		normals + "q = a + 1e9*(a + b*c > 40)":                                                    {withheld, withheld},
		normals + "q = abs(a + 1e9*(a + b*c > 400))":                                              {given, given},
		"a, b, c ~ LogNormal(0, sd=2); q = sqrt(a^2 + b^2 + c^2)":                                 {given, withheld},
		"p[j] ~ Beta(10, 0.001) for j in 1:3; q = sum(p > p[1])":                                  {withheld, withheld},
		"p, r ~ Beta(10, 0.001, lower=0.5); q = p > r":                                            {withheld, withheld},
		"m ~ Normal(0, 1); v[j] ~ Normal(m, 1) for j in 1:3; q = 3*max(v[1] - v[1], v[2] - v[2])": {given, given},
	} {
		s := solved(t, model).Quantity("q").Summary(0)
		if got := [2]fate{of(s.Mean, s.Withheld.Mean), of(s.SD, s.Withheld.SD)}; got != want {
			t.Errorf("%s: got %+v, whose fates are %v, want %v", model, s, got, want)
		}
	}
}

func TestASampledIntervalNeedsDrawsBeyondItsEnds(t *testing.T) {
	for level, withheld := range map[float64]bool{0.999: false, 0.999999: true} {
		p, err := modelOf(t, "a, b, c ~ Gamma(1, 1); q = a + b + c", runtime.Options{Level: level}).Fit(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got := p.Quantity("q").Summary(0)
		beyond := mathext.GammaIncRegComp(3, got.Upper) / ((1 - level) / 2)
		if got.Withheld.Upper != withheld || math.IsNaN(got.Upper) != withheld || !withheld && !agrees(beyond, 1, 0.5) {
			t.Errorf("at the level %v, got %+v", level, got)
		}
	}
}

// The times say nothing of b. The hazard ratio is then LogNormal given k, whose posterior is one integral.
func TestAHazardRatioHasItsMoments(t *testing.T) {
	var moments [3]float64
	for k := 0.0005; k < 12; k += 0.001 {
		logWeight := -4 * k * k
		for _, time := range []float64{0.5, 1.2, 2} {
			logWeight += math.Log(k) + (k-1)*math.Log(time) - math.Pow(time, k)
		}
		for n := range moments {
			moments[n] += math.Exp(logWeight + float64(n*n)*k*k*0.09/2)
		}
	}
	mean := moments[1] / moments[0]
	sd := math.Sqrt(moments[2]/moments[0] - mean*mean)
	got := solved(t, `time = [0.5, 1.2, 2]; x = [0, 0, 0]; k ~ HalfNormal(var=1/8); b ~ Normal(0, 0.09)
		time ~ Weibull(k, exp(b*x)); q = exp(-k*b)`).Quantity("q").Summary(0)
	if !agrees(got.Mean, mean, 1e-5*sd) || !agrees(got.SD, sd, 1e-4*sd) {
		t.Errorf("got %+v, want the mean %v and sd %v", got, mean, sd)
	}
}

func TestEachArmsChanceOfBeingBest(t *testing.T) {
	const arms = 60
	for _, spelling := range []string{"p[j] >= max(p)", "not (max(p) > p[j])", "p[j] - max(p) == 0"} {
		q := solved(t, "p[j] ~ Beta(j, 1) for j in 1:60; q[j] = "+spelling).Quantity("q")
		for j := range arms {
			if got, want := q.Summary(j), float64(j+1)/(arms*(arms+1)/2); q.Method != runtime.Quadrature ||
				!agrees(got.Mean, want, 1e-9) {
				t.Fatalf("%s: arm %d has %v by %s, want %v", spelling, j+1, got.Mean, q.Method, want)
			}
		}
	}
}

// tripwire is a distribution that reports each quantile and each draw taken of it.
type tripwire struct {
	dist.Dist
	trip func()
}

func (d tripwire) Quantile(p float64) float64      { d.trip(); return d.Dist.Quantile(p) }
func (d tripwire) UpperQuantile(q float64) float64 { d.trip(); return d.Dist.UpperQuantile(q) }
func (d tripwire) Rand(rng *rand.Rand) float64     { d.trip(); return d.Dist.Rand(rng) }

func TestLongIntegralsAndSamplesStopSoonAfterACancel(t *testing.T) {
	for _, model := range []string{
		"a, b ~ Wired(2, 1); q = a*b", "a, b, c ~ Wired(2, 1); q = sin(a*b*c)",
		"a ~ Wired(2, 1); q ~ Weibull(a + 1, 2)",
	} {
		const before, mostAfter = 30, 100
		ctx, cancel := context.WithCancel(t.Context())
		var calls atomic.Int64
		family, library := *dist.Lookup("Gamma"), runtime.Builtin()
		family.Name, family.New = "Wired", func(args []float64) dist.Dist {
			return tripwire{dist.Gamma{Shape: args[0], Rate: args[1]}, func() {
				if calls.Add(1) >= before {
					cancel()
					time.Sleep(10 * time.Millisecond) // for the goroutine that passes a cancel on
				}
			}}
		}
		library.Families = append(library.Families, &family)
		_, err := modelOf(t, model, runtime.Options{Library: library}).Fit(ctx)
		if cancel(); !errors.Is(err, context.Canceled) || calls.Load() > before+mostAfter {
			t.Errorf("%s: got %v after %d calls", model, err, calls.Load())
		}
	}
}

func TestResultsOutliveTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, err := runtime.Run(ctx, "a, b ~ Gamma(1, 1); q = a + b")
	if cancel(); err != nil {
		t.Fatal(err)
	}
	if got, want := p.Quantity("q").Marginal(0).CDF(3), 1-4*math.Exp(-3); !agrees(got, want, 1e-6) {
		t.Errorf("got %v, want %v", got, want)
	}
}
