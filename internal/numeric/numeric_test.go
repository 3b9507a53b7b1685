package numeric

import (
	"math"
	"testing"
)

func TestQuadratureAgainstFormulas(t *testing.T) {
	telescoping := func(k float64) float64 { return 1 / (k * (k + 1)) }
	for name, c := range map[string]struct{ got, want float64 }{
		"smooth":    {Integrate(math.Exp, 0, 30, 0), math.Expm1(30)},
		"kink":      {Integrate(math.Abs, -1, 2, 0), 2.5},
		"short sum": {Sum(telescoping, 0, 9, 0), 0.9},
		"long sum":  {Sum(telescoping, 99, 1e9-1, 0), 1e-2 - 1e-9},
	} {
		if !(math.Abs(c.got-c.want) <= 1e-10*c.want) {
			t.Errorf("%s = %v, want %v", name, c.got, c.want)
		}
	}
}

func TestSearchIsExactWithMisleadingSteps(t *testing.T) {
	for _, want := range []float64{-1e300, -7, 0, 3e-300, 0.1, 12345, 1e18} {
		for _, delta := range []float64{math.NaN(), 0, 1e-9, -1e30} {
			search := Search{Lo: math.Inf(-1), Hi: math.Inf(1), Scale: 1, Whole: want == math.Floor(want)}
			if got := search.From(1, func(x float64) Trial {
				return Trial{Holds: x >= want,
					Delta: delta}
			}); got != want {
				t.Errorf("with steps of %v, found %v, want %v", delta, got, want)
			}
		}
	}
}

func TestCrossingClosesOnRootsJumpsAndPoles(t *testing.T) {
	const at, tolerance = 0.7, 1e-11
	for name, c := range map[string]struct {
		f         func(float64) float64
		mostCalls int
	}{
		"rising":  {func(x float64) float64 { return math.Exp(x) - math.Exp(at) }, 12},
		"falling": {func(x float64) float64 { return at*at - x*x }, 12},
		"jump":    {func(x float64) float64 { return math.Copysign(1, x-at) }, 80},
		"pole":    {func(x float64) float64 { return 1 / (x - at) }, 120},
	} {
		calls := 0
		counted := func(x float64) float64 { calls++; return c.f(x) }
		lo, hi := Search{Lo: 0, Hi: 2, Tolerance: tolerance}.Crossing(counted, c.f(0), c.f(2), nil)
		if lo > at+1e-15 || hi < at-1e-15 || hi-lo > tolerance || calls > c.mostCalls {
			t.Errorf("%s: got [%v, %v] in %d calls", name, lo, hi, calls)
		}
	}
}

func TestPeak(t *testing.T) {
	f := func(x float64) float64 { return -math.Abs(x - 31.4) }
	for want, search := range map[float64]Search{31.4: {Hi: 100}, 31: {Hi: 100, Whole: true}, 20: {Hi: 20}} {
		if got := search.Peak(f, Point{20, f(20)}, 0); math.Abs(got.X-want) > 1e-13 {
			t.Errorf("%+v: the peak is at %v, want %v", search, got.X, want)
		}
	}
}

func TestChebyshevIsExactForPolynomials(t *testing.T) {
	rule, values := NewChebyshev(16), make([]float64, 17)
	var fine, coarse float64
	for j, x := range rule.Nodes {
		values[j] = 8 * math.Pow(x, 7)
		fine, coarse = fine+rule.Weights[j]*values[j], coarse+rule.Coarse[j]*values[j]
	}
	for name, gap := range map[string]float64{
		"integral": fine - 1, "coarse integral": coarse - 1, "roughness": rule.Roughness(values),
		"series":      rule.Fit(values).At(0.3) - 8*math.Pow(0.3, 7),
		"barycentric": rule.Interpolate(values, 0.3) - 8*math.Pow(0.3, 7),
	} {
		if !(math.Abs(gap) < 1e-14) {
			t.Errorf("the %s is off by %v", name, gap)
		}
	}
	if values[5]++; rule.Roughness(values) < 0.01 {
		t.Error("a spike passes for smooth")
	}
}

func TestLineIsTheLogOrLogit(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct{ lower, upper, x, u, slope float64 }{
		{-inf, inf, 3, 3, 1},
		{0, inf, 1e-200, -200 * math.Ln10, 1e-200},
		{2, inf, 12, math.Ln10, 10},
		{-inf, 0, -1e-30, 30 * math.Ln10, 1e-30},
		{0, 1, 0.6, math.Log(1.5), 0.24},
		{0, 1, 1e-40, -40 * math.Ln10, 1e-40},
	} {
		l := NewLine(c.lower, c.upper)
		for _, ratio := range []float64{l.U(c.x) / c.u, l.X(c.u) / c.x, l.Slope(c.x) / c.slope} {
			if !(math.Abs(ratio-1) < 1e-13) {
				t.Errorf("%+v: off by the factor %v", c, ratio)
			}
		}
	}
}
