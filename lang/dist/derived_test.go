package dist

import (
	"fmt"
	"math"
	"reflect"
	"testing"
)

func TestTransformsStayInTheirFamily(t *testing.T) {
	for i, c := range []struct{ got, want Dist }{
		{Affine(Normal{1, 4}, -3, 2), Normal{-1, 36}},
		{Affine(StudentT{5, 1, 2}, -3, 2), StudentT{5, -1, 6}},
		{Affine(Gamma{3, 2}, 4, 0), Gamma{3, 0.5}},
		{Affine(InvGamma{3, 2}, 4, 0), InvGamma{3, 8}},
		{Affine(Pareto{3, 2}, 4, 0), Pareto{12, 2}},
		{Affine(Weibull{3, 2}, 4, 0), Weibull{3, 8}},
		{Affine(LogNormal{0, 2}, 4, 0), LogNormal{math.Log(4), 2}},
		{Affine(Laplace{1, 2}, -3, 2), Laplace{-1, 6}},
		{Affine(VonMises{1, 2}, -1, 3), VonMises{2, 2}},
		{Affine(Uniform{1, 2}, -1, 0), Uniform{-2, -1}},
		{Affine(Beta{3, 2}, -1, 1), Beta{2, 3}},
		{Affine(Bernoulli{0.25}, -1, 1), Bernoulli{0.75}},
		{Affine(Affine(Gamma{3, 2}, -1, 5), -2, 10), Gamma{3, 1}},
		{Power(Gamma{3, 2}, -1), InvGamma{3, 2}},
		{Power(Power(InvGamma{3, 2}, 0.5), -2), Gamma{3, 2}},
		{Power(LogNormal{1, 2}, -2), LogNormal{-2, 8}},
		{Power(Pareto{3, 4}, 2), Pareto{9, 2}},
		{Power(Weibull{3, 4}, 0.5), Weibull{6, 2}},
		{Power(Normal{3, 0}, 2), Point{9}},
		{Truncate(Uniform{0, 5}, 1, 9), Uniform{1, 5}},
		{Truncate(Pareto{1, 3}, 2, inf()), Pareto{2, 3}},
		{Truncate(Gamma{1, 3}, -1, inf()), Gamma{1, 3}},
	} {
		if c.got != c.want {
			t.Errorf("case %d is %#v, want %#v", i, c.got, c.want)
		}
	}
	got := Power(Truncate(Truncate(Gamma{3, 2}, 1, 4), 2, 8), -1).(Named).Describe()
	want := Description{"InvGamma", []Arg{{"shape", 3}, {"scale", 2}, {"lower", 0.25}, {"upper", 0.5}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMomentsFromFormulas(t *testing.T) {
	none := math.NaN()
	halfCauchy := Truncate(StudentT{1, 0, 1}, 0, inf())
	for i, c := range []struct {
		d              Dist
		mean, variance float64
	}{
		{Truncate(Normal{0, 4}, 0, inf()), 2 * math.Sqrt(2/math.Pi), 4 * (1 - 2/math.Pi)},
		{Truncate(Normal{0, 1}, 1e3, inf()), 1e3 + 1e-3 - 2e-9, 1e-6 - 6e-12 + 5e-17}, // series in 1/lower
		{Truncate(Gamma{1, 2}, 5000, inf()), 5000.5, 0.25},
		{Truncate(StudentT{1, 0, 1}, -1, 1), 0, 4/math.Pi - 1},
		{Truncate(StudentT{2, 0, 1}, 0, inf()), math.Sqrt2, none},
		{Truncate(Poisson{1}, 1, inf()), math.E / (math.E - 1), math.E * (math.E - 2) / (math.E - 1) / (math.E - 1)},
		{halfCauchy, none, none},
		{Power(halfCauchy, 0.5), math.Sqrt2, none},
		{Power(halfCauchy, -1), none, none},
		{Power(Gamma{1, 1}, 2), 2, 20},
		{Power(Gamma{1, 1}, -0.5), math.Sqrt(math.Pi), none},
		{Power(Gamma{1e9, 1e9}, 0.5), 1 - 0.125e-9, 0.25e-9},
		{Power(InvGamma{0.5, 1}, 0.5), none, none},
		{Power(Beta{3, 1}, -1), 1.5, 0.75},
		{Power(Uniform{0, 1}, -0.499), 1 / 0.501, 500 - 1/0.501/0.501},
		{Weibull{1e9, 1}, 1 - 0.5772156649e-9, math.Pi * math.Pi / 6e18},
		{NewMixture([]float64{0.5, 0.5}, []Dist{Normal{1e12, 1}, Normal{1e12 + 2, 1}}), 1e12 + 1, 2},
		{NewMixture([]float64{1, 1e-300}, []Dist{Normal{0, 1}, StudentT{2, 0, 1}}), 0, none},
	} {
		if !near(c.d.Mean(), c.mean, 1e-10*math.Abs(c.mean)+1e-14) {
			t.Errorf("case %d: Mean = %v, want %v", i, c.d.Mean(), c.mean)
		}
		checkRelative(t, fmt.Sprintf("case %d: Variance", i), c.d.Variance(), c.variance, 1e-8)
	}
}

func TestLogMassInTailsAndNarrowWindows(t *testing.T) {
	for i, c := range []struct{ got, want float64 }{
		{LogMass(Gamma{1, 1}, 1e6, 1e6+1), -1e6 + math.Log(1-1/math.E)},
		{LogMass(Gamma{2, 1}, 0, 1e-200), -400*math.Ln10 - math.Ln2},
		{LogMass(Normal{0, 1}, -1e-30, 1e-30), math.Log(2e-30 / math.Sqrt(2*math.Pi))},
		{LogMass(Poisson{1}, 199, 200), Poisson{1}.LogProb(200)},
		{LogMass(Poisson{1e9}, 1e9-1, 1e9), Poisson{1e9}.LogProb(1e9)},
		{LogMass(Uniform{0, 1}, 2, 3), -inf()},
		{LogSurvival(Weibull{3, 1}, 100), -1e6},
		{LogSurvival(LogNormal{0, 1}, math.Exp(50)), LogSurvival(Normal{0, 1}, 50)},
		{LogSurvival(Affine(Gamma{1, 1}, 2, 1), 4001), -2000},
		{LogSurvival(NewMixture([]float64{0.5, 0.5}, []Dist{Gamma{1, 1}, Gamma{1, 2}}), 2000), -2000 - math.Ln2},
	} {
		checkRelative(t, fmt.Sprint("case ", i), c.got, c.want, 1e-13)
	}
}

func TestQuantilesOnAStepOfTheCDF(t *testing.T) {
	for i, c := range []struct{ got, want float64 }{
		{Binomial{3, 0.5}.Quantile(0.5), 1},
		{Binomial{3, 0.5}.UpperQuantile(0.125), 2},
		{Bernoulli{0.5}.Quantile(0.5), 0},
		{BetaBinomial{39, 1, 1}.Quantile(0.025), 0},
		{BetaBinomial{39, 1, 1}.Quantile(0.975), 38},
		{Categorical{[]float64{0.2, 0.7, 0.1}}.Quantile(0.9), 2},
		{Affine(Binomial{3, 0.5}, -1, 0).Quantile(0.5), -2},
		{NewMixture([]float64{0.5, 0.5}, []Dist{Point{0.25}, Normal{9, 0}}).Quantile(0.5), 0.25},
		{NewMixture([]float64{0.5, 0.5}, []Dist{Point{0}, Gamma{1, 1}}).Quantile(0.3), 0},
		{NewMixture([]float64{0.5, 0.5}, []Dist{Point{0}, Normal{1, 1}}).Quantile(0.3), 0},
	} {
		checkRelative(t, fmt.Sprint("case ", i), c.got, c.want, 0)
	}
}

// foreign hides all but the methods of Dist, as a user's own type would.
type foreign struct{ Dist }

func TestTailsFromFormulasAndFromTheDensity(t *testing.T) {
	light, finite := Tail{Power: inf(), Rate: inf()}, func(power float64) Tail { return Tail{Power: power, Rate: inf()} }
	for i, c := range []struct {
		d    Dist
		want Tails
	}{
		{Normal{3, 2}, Tails{Lower: light, Upper: light}},
		{StudentT{2.3, 5, 2}, Tails{Lower: Tail{Power: 2.3, Rate: 0}, Upper: Tail{Power: 2.3, Rate: 0}}},
		{Gamma{0.3, 2}, Tails{Lower: finite(0.3), Upper: Tail{Power: inf(), Rate: 2}}},
		{InvGamma{3, 2}, Tails{Lower: light, Upper: Tail{Power: 3, Rate: 0}}},
		{LogNormal{0, 1}, Tails{Lower: light, Upper: Tail{Power: inf(), Rate: 0}}},
		{Beta{2.2, 0.7}, Tails{Lower: finite(2.2), Upper: finite(0.7)}},
		{Weibull{0.5, 2}, Tails{Lower: finite(0.5), Upper: Tail{Power: inf(), Rate: 0}}},
		{Poisson{3}, Tails{Lower: finite(0), Upper: light}},
		{NegBinomial{3, 0.5}, Tails{Lower: finite(0), Upper: Tail{Power: inf(), Rate: math.Ln2}}},
		{BetaNegBinomial{3, 2, 4}, Tails{Lower: finite(0), Upper: Tail{Power: 2, Rate: 0}}},
		{Affine(Gamma{3, 2}, -4, 1), Tails{Lower: Tail{Power: inf(), Rate: 0.5}, Upper: finite(3)}},
		{Power(InvGamma{3, 2}, 0.5), Tails{Lower: light, Upper: Tail{Power: 6, Rate: 0}}},
		{Power(Beta{3, 2}, -2), Tails{Lower: finite(2), Upper: Tail{Power: 1.5, Rate: 0}}},
		{Power(Truncate(Normal{0, 2}, 0, inf()), 2), Tails{Lower: finite(0.5), Upper: Tail{Power: inf(), Rate: 0.25}}},
		{Truncate(StudentT{4, 0, 1}, 1, inf()), Tails{Lower: finite(1), Upper: Tail{Power: 4, Rate: 0}}},
		{NewMixture([]float64{0.5, 0.5}, []Dist{Gamma{2, 5}, Gamma{3, 4}}), Tails{Lower: finite(2), Upper: Tail{Power: inf(), Rate: 4}}},
	} {
		for _, d := range []Dist{c.d, foreign{c.d}} {
			got := TailsOf(d)
			for _, pair := range [][2]Tail{{got.Lower, c.want.Lower}, {got.Upper, c.want.Upper}} {
				if !near(pair[0].Power, pair[1].Power, 1e-6) || !near(pair[0].Rate, pair[1].Rate, 1e-6) {
					t.Errorf("case %d, %T: got %v, want %v", i, d, got, c.want)
				}
			}
		}
	}
}

func TestModesThatAreNotUnique(t *testing.T) {
	for i, d := range []Dist{
		Gamma{0.9, 1}, Beta{1, 1}, Beta{0.5, 3}, Uniform{0, 1}, VonMises{0, 0}, Poisson{3}, Binomial{3, 0.5}, Bernoulli{0.5},
		BetaBinomial{4, 1, 1}, Categorical{[]float64{0.4, 0.2, 0.4}}, Truncate(Beta{1, 1}, 0.2, 0.4),
		NewMixture([]float64{0.5, 0.5}, []Dist{Normal{-3, 1}, Normal{3, 1}}),
	} {
		for _, d := range []Dist{d, foreign{d}} {
			if x, ok := Mode(d); ok {
				t.Errorf("case %d, %T: got the mode %v", i, d, x)
			}
		}
	}
}
