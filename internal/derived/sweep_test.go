package derived

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

const sweepRounds = 12

// TestSweep draws parameters over many orders of magnitude, for identities that hold at all of them.
func TestSweep(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	between := func(lo, hi float64) float64 { return lo * math.Pow(hi/lo, rng.Float64()) }
	for range sweepRounds {
		a, b, c := between(0.2, 1e5), between(0.2, 1e5), between(0.3, 100)
		unit, sd, shift := between(1e-30, 1e30), between(1e-4, 1e4), 6*rng.Float64()-3
		sdOfSum := math.Hypot(sd, 1)
		// The moments of max(z + shift, 0) for a standard Normal z.
		first := shift*special.NormalCDF(shift) + normalDensity(shift)
		second := (shift*shift+1)*special.NormalCDF(shift) + shift*normalDensity(shift)
		for _, pc := range []pairCase{
			{name: "gamma sum", a: gamma(a, unit), b: gamma(b, unit), f: sum, want: like(gamma(a+b, unit))},
			{name: "gamma ratio", a: gamma(a, unit), b: gamma(b+1, unit), f: ratio, want: betaPrime(a, b+1)},
			{name: "beta product", a: dist.Beta{A: a, B: c}, b: dist.Beta{A: a + c, B: b}, f: product,
				want: like(dist.Beta{A: a, B: b + c})},
			{name: "greater", a: dist.Beta{A: a, B: 1}, b: dist.Beta{A: c, B: 1}, f: math.Max,
				want: like(dist.Beta{A: a + c, B: 1})},
			{name: "counts", a: dist.Poisson{Rate: a}, b: dist.Poisson{Rate: b}, f: sum,
				want: like(dist.Poisson{Rate: a + b})},
			{name: "loss", a: normal(shift*sdOfSum, sd), b: standard,
				f: func(a, b float64) float64 { return max(a-b, 0) },
				want: reference{sdOfSum * first, sdOfSum * sdOfSum * (second - first*first), func(p float64) float64 {
					return sdOfSum * max(standard.Quantile(p)+shift, 0)
				}}},
		} {
			t.Run(fmt.Sprint(pc.name, pc.a, pc.b), func(t *testing.T) {
				l, err := pc.estimate()
				if err != nil {
					t.Fatal(err)
				}
				pc.want.check(t, l, promised)
			})
		}
		t.Run(fmt.Sprint("comparison", a, b, c), func(t *testing.T) {
			x, y := dist.Beta{A: math.Ceil(c), B: between(0.5, 1e3)}, dist.Beta{A: min(a, 1e3), B: 0.3 + min(b, 1e3)}
			p, absError, _ := exceeds(x, y, difference, false)
			want := betaExceeds(x, y)
			near(t, "probability", p, want, min(absError, promised*want)+1e-10*want+1e-290)
		})
		t.Run(fmt.Sprint("reciprocal", b), func(t *testing.T) {
			want := like(dist.InvGamma{Shape: b + 2, Scale: unit})
			want.check(t, Monotone(gamma(b+2, unit), reciprocal, false, both), 1e-11)
		})
		t.Run(fmt.Sprint("predictive", a, b), func(t *testing.T) {
			given := func(rate float64) dist.Dist { return gamma(a, rate) }
			betaPrime(a, b+1).check(t, Compound(gamma(b+1, 1), given, moments(true, b > 1)), 1e-8)
		})
	}
}
