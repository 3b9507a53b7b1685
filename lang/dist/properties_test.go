package dist

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bayesrun/bayesrun/internal/special"
)

// tame are distributions whose mass float64 resolves, so that quadrature and draws can check them.
func tame() []Dist {
	standard := Normal{0, 1}
	return []Dist{
		Normal{3, 4}, Normal{-1e6, 1e-2}, StudentT{0.7, 1, 2}, StudentT{1, 0, 1}, StudentT{2, 0, 1}, StudentT{5, -3, 0.1},
		StudentT{1e9, 0, 1}, LogNormal{1, 0.3}, LogNormal{-2, 9}, Gamma{0.2, 3}, Gamma{1, 2}, Gamma{40, 1e-3}, Gamma{1e9, 7},
		InvGamma{0.5, 2}, InvGamma{2, 1}, InvGamma{6, 3}, InvGamma{1e9, 1e9}, Beta{0.5, 0.8}, Beta{1, 1}, Beta{3, 9},
		Beta{2, 1e9}, Beta{1e9, 2e9}, Uniform{-2, 5}, Pareto{2, 0.8}, Pareto{3, 5}, Weibull{0.5, 2}, Weibull{1, 3},
		Weibull{400, 3}, Laplace{1, 3}, VonMises{1, 0}, VonMises{-2, 0.4}, VonMises{3, 6}, VonMises{0, 1e9},
		BetaPrime{2, 1.5, 3}, BetaPrime{0.5, 7, 0.1}, BetaPrime{1e9, 1e8, 2},

		Point{2}, Point{0.3}, Normal{1.5, 0}, Bernoulli{0.3}, Bernoulli{0}, Bernoulli{1}, Binomial{0, 0.3}, Binomial{12, 0.3},
		Binomial{5, 0}, Binomial{5, 1}, Binomial{1e9, 0.4}, Binomial{1e9, 2.5e-9}, Poisson{0}, Poisson{1e-3}, Poisson{14.5},
		newNegBinomialByMean(6, 2.5), newNegBinomialByMean(6, 1e18), newNegBinomialByMean(300, 0.5),
		Poisson{2e9 + 0.5}, NegBinomial{1, 0.2}, NegBinomial{0.1, 1e-4}, NegBinomial{3, 1}, NegBinomial{1e9, 0.7},
		DiscreteUniform{-3, 4}, DiscreteUniform{7, 7}, DiscreteUniform{1, 1e9}, Tabulated(1851, []float64{0.2, 0, 0.8}),
		Categorical{[]float64{0.2, 0, 0.7, 0.1}}, BetaBinomial{0, 1, 2}, BetaBinomial{20, 2.5, 3}, BetaBinomial{50, 0.3, 0.5},
		BetaBinomial{1e9, 3, 40}, BetaBinomial{1e9, 1e9, 2e9}, BetaNegBinomial{3, 6, 2}, BetaNegBinomial{1, 1.5, 4},
		BetaNegBinomial{1e4, 300, 1e3},

		Truncate(standard, 0, inf()), Truncate(standard, -1, 2), Truncate(standard, 50, inf()), Truncate(standard, -61, -60),
		Truncate(standard, 1, 1+1e-4), Truncate(StudentT{1, 0, 5}, 0, inf()), Truncate(StudentT{3, 2, 1}, -inf(), 1),
		Truncate(StudentT{1, 0, 1}, -3, 1e4), Truncate(Gamma{3, 2}, 1, 4), Truncate(Gamma{0.3, 1}, 2000, inf()),
		Truncate(InvGamma{0.5, 1}, 0, 100), Truncate(Beta{30, 4}, 0, 0.2), Truncate(LogNormal{0, 1}, 3, inf()),
		Truncate(Weibull{2, 1}, 40, inf()), Truncate(Pareto{1, 1}, 2, 30), Truncate(Poisson{2.5}, 1, inf()),

		Affine(Gamma{3, 2}, -2, 1), Affine(Beta{2, 3}, 10, 5), Affine(Poisson{3.5}, -1, 4), Affine(Binomial{9, 0.35}, -0.1, 0.3),
		Affine(Truncate(standard, 1, 3), -2, 1), Power(Gamma{3, 2}, 0.5), Power(Gamma{3, 2}, -2), Power(InvGamma{1.5, 2}, 0.5),
		Power(InvGamma{1e9, 2e9}, 0.5), Power(Beta{5, 3}, -1), Power(Pareto{2, 3}, -0.5), Power(Weibull{3, 2}, -1),
		Power(Truncate(standard, 0, inf()), 2), Power(Truncate(StudentT{1, 0, 1}, 0, inf()), 0.25), Power(Uniform{0, 2}, -0.3),
		Power(Truncate(Poisson{2.5}, 1, inf()), -1), Affine(Power(Gamma{3, 2}, 2), -1, 3),

		NewMixture([]float64{0.3, 0.7}, []Dist{Normal{-30, 1}, Normal{20, 4}}),
		NewMixture([]float64{0.9, 0, 0.1}, []Dist{standard, Point{1}, StudentT{1, 5, 3}}),
		NewMixture([]float64{0.5, 0.3, 0.2}, []Dist{Gamma{2, 1}, InvGamma{3, 50}, Beta{40, 2}}),
		NewMixture([]float64{0.4, 0.6}, []Dist{Poisson{2.5}, NegBinomial{50, 0.2}}),
		NewMixture([]float64{0.2, 0.45, 0.35}, []Dist{Point{0.5}, Point{-1.25}, Point{3}}),
		NewLocationScaleMixture([]float64{0.2, 0.5, 0.3}, []float64{0, 1, 1e3}, []float64{1e-3, 1, 20}, standard),
		NewLocationScaleMixture([]float64{0.6, 0.4}, []float64{1e6, 1e6 + 1}, []float64{1, 2}, StudentT{3, 0, 1}),
		Truncate(NewMixture([]float64{0.5, 0.5}, []Dist{standard, Normal{4, 1}}), 1, inf()),

		Custom{Range: realLine(), Log: func(x float64) float64 { return -x - math.Exp(-x) }}.Dist(),
		Custom{Range: Support{Lower: 1, Upper: inf(), Discrete: true}, Log: func(x float64) float64 { return -3.5 * math.Log(x) }}.Dist(),
	}
}

// extreme are distributions with much of their mass beyond the range or the resolution of float64.
func extreme() []Dist {
	var all []Dist
	shapes := []float64{1e-3, 0.05, 0.9, 1.1, 8, 99, 100, 3e4, 1e9}
	for _, a := range shapes {
		all = append(all, Gamma{a, 1e-3}, InvGamma{a, 1e-3}, StudentT{a, 0, 1}, Weibull{a, 2}, Pareto{1, a}, VonMises{0, a},
			Poisson{a}, NegBinomial{a, 0.01}, Power(InvGamma{a, 1}, 1.5), Truncate(Gamma{a, 1}, 2, inf()),
			NewMixture([]float64{0.5, 0.5}, []Dist{Gamma{a, 1}, InvGamma{a, 1}}))
		for _, b := range shapes {
			all = append(all, Beta{a, b}, BetaPrime{a, b, 1})
		}
	}
	for _, a := range []float64{1e-3, 2, 1e9} {
		for _, b := range []float64{1e-3, 2, 1e9} {
			all = append(all, BetaBinomial{1e9, a, b}, BetaNegBinomial{0.5, a, b}, BetaNegBinomial{1e9, a, b})
		}
	}
	return all
}

func nameOf(i int, d Dist) string {
	switch d.(type) {
	case *Mixture, *custom, *truncated, namedTruncated, mapped:
		return fmt.Sprintf("%d %T", i, d)
	}
	return fmt.Sprintf("%T%v", d, d)
}

func forEach(t *testing.T, dists []Dist, check func(t *testing.T, d Dist)) {
	for i, d := range dists {
		t.Run(nameOf(i, d), func(t *testing.T) { check(t, d) })
	}
}

func TestQuantilesInvertTheCDF(t *testing.T) {
	forEach(t, append(tame(), extreme()...), func(t *testing.T, d Dist) {
		s := d.Support()
		for _, p := range []float64{1e-200, 1e-20, 1e-7, 0.025, 0.31, 0.5} {
			for _, level := range []special.Level{{P: p}, {P: p, Upper: true}} {
				x := special.QuantileOf(d, level)
				if !(x >= s.Lower && x <= s.Upper) {
					t.Errorf("quantile at %v is %v, outside the support", level, x)
				}
				// The level must lie between the probabilities just before and just after x.
				nudge := 1e-14*math.Abs(x) + 1e-300
				if !hasAtoms(d) && !math.IsInf(s.Upper-s.Lower, 0) {
					nudge += 1e-16 * min(math.Abs(s.Lower), math.Abs(s.Upper))
				}
				before, after := min(x-nudge, 1e300), max(x+nudge, -1e300)
				if math.IsInf(x, 0) {
					before, after = min(x, 1e300), max(x, -1e300)
				}
				low, high := sideOf(d, before, level.Upper), sideOf(d, after, level.Upper)
				if level.Upper {
					low, high = high, low
				}
				if !(low <= p*(1+2e-8) && high >= p*(1-2e-8)) {
					t.Errorf("quantile at %v is %v, where the tail is %v to %v", level, x, low, high)
				}
				if total := d.CDF(x) + d.Survival(x); !near(total, 1, 1e-9) {
					t.Errorf("CDF + Survival at %v is %v", x, total)
				}
			}
		}
	})
}

func TestEdgesOfTheSupport(t *testing.T) {
	forEach(t, append(tame(), extreme()...), func(t *testing.T, d Dist) {
		s := d.Support()
		for _, x := range []float64{s.Lower - 1, -inf(), s.Upper + 1, inf()} {
			want := Point{s.Upper}.CDF(x)
			if d.CDF(x) != want || d.Survival(x) != 1-want || !math.IsInf(d.LogProb(x), -1) {
				t.Errorf("at %v: CDF %v, Survival %v, LogProb %v", x, d.CDF(x), d.Survival(x), d.LogProb(x))
			}
		}
		for _, x := range []float64{s.Lower, s.Upper, 0, 1e-310, 1e308, -1e308} {
			if math.IsNaN(d.LogProb(x)) || math.IsNaN(d.CDF(x)) || math.IsNaN(LogSurvival(d, x)) {
				t.Errorf("at %v: LogProb %v, CDF %v, LogSurvival %v", x, d.LogProb(x), d.CDF(x), LogSurvival(d, x))
			}
		}
		if !hasAtoms(d) && (d.Quantile(0) != s.Lower || d.Quantile(1) != s.Upper) {
			t.Errorf("quantiles 0 and 1 are %v and %v, want %v", d.Quantile(0), d.Quantile(1), s)
		}
	})
}

// Custom knows only LogProb, so it checks every other method by quadrature, and is checked in turn.
func TestFormulasAgreeWithTheDensity(t *testing.T) {
	forEach(t, tame(), func(t *testing.T, d Dist) {
		if hasAtoms(d) && !d.Support().Discrete {
			return
		}
		numeric := Custom{Range: d.Support(), Log: d.LogProb}.Dist()
		for _, p := range []float64{1e-6, 0.1, 0.5, 0.95, 1 - 1e-6} {
			x := d.Quantile(p)
			checkRelative(t, "density", math.Exp(d.LogProb(x)), math.Exp(numeric.LogProb(x)), 1e-8)
			checkRelative(t, "CDF", d.CDF(x), numeric.CDF(x), 1e-6)
			checkRelative(t, "Survival", d.Survival(x), numeric.Survival(x), 1e-6)
		}
		spread := d.Quantile(0.99) - d.Quantile(0.01)
		if !near(d.Mean(), numeric.Mean(), 1e-8*spread+1e-13*math.Abs(d.Mean())) {
			t.Errorf("Mean = %v, but quadrature gives %v", d.Mean(), numeric.Mean())
		}
		checkRelative(t, "Variance", d.Variance(), numeric.Variance(), 1e-7)
		if d.Support().Discrete && spread > 1e6 {
			return // neighbouring masses differ by less than rounding
		}
		mode, ok := Mode(d)
		if found, foundOK := Mode(numeric); ok != foundOK || !near(mode, found, 1e-4*spread) {
			t.Errorf("Mode = %v, %v, but a search gives %v, %v", mode, ok, found, foundOK)
		}
	})
}

func TestDrawsFollowTheCDF(t *testing.T) {
	const draws = 2000
	forEach(t, append(tame(), Beta{1e-3, 1e-3}, Gamma{1e-3, 1}, BetaNegBinomial{2, 0.1, 1}), func(t *testing.T, d Dist) {
		rng := rand.New(rand.NewPCG(1, 2))
		cuts := []float64{d.Quantile(0.05), d.Quantile(0.4), d.Quantile(0.5), d.Quantile(0.7), d.Quantile(0.97)}
		counts := make([]float64, len(cuts))
		for range draws {
			x := d.Rand(rng)
			if !d.Support().Contains(x) {
				t.Fatalf("drew %v", x)
			}
			for i, cut := range cuts {
				if x <= cut {
					counts[i]++
				}
			}
		}
		for i, cut := range cuts {
			p := d.CDF(cut)
			if underflowed := cut == 0 && !hasAtoms(d); !underflowed && !near(counts[i], draws*p, 1+4.5*math.Sqrt(draws*p*(1-p))) {
				t.Errorf("%v of %v draws are at most %v, where the CDF is %v", counts[i], draws, cut, p)
			}
		}
	})
}

func BenchmarkThreeQuantiles(b *testing.B) {
	for i, d := range []Dist{
		Gamma{1e-3, 1}, Gamma{0.5, 1}, Gamma{7, 1}, Gamma{99, 1}, Gamma{101, 1}, Gamma{1e9, 1},
		Beta{0.5, 0.5}, Beta{0.5, 1e6}, Beta{7, 30}, Beta{90, 1e4}, Beta{1e9, 2e9}, StudentT{8, 0, 1}, StudentT{1e6, 0, 1},
		VonMises{0, 5}, NegBinomial{20, 0.3}, BetaBinomial{100, 7, 30}, BetaBinomial{1e9, 7, 30}, BetaNegBinomial{5, 0.3, 2},
		Truncate(Normal{0, 1}, 1, inf()),
	} {
		b.Run(nameOf(i, d), func(b *testing.B) {
			for b.Loop() {
				d.Quantile(0.025)
				d.Quantile(0.5)
				d.Quantile(0.975)
			}
		})
	}
}
