package derived

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func TestDrawsSummary(t *testing.T) {
	l := FromDraws(slices.Repeat([]float64{4, 1, 3, 2}, 100), Outlook{Moments: both})
	near(t, "mean", l.Mean(), 2.5, 0)
	near(t, "variance", l.Variance(), 1.25*400/399, 1e-15)
	near(t, "standard error", l.MeanError(), math.Sqrt(1.25/400), 1e-15)
	near(t, "CDF", l.CDF(3), 0.75, 0)
	near(t, "mean that does not exist", FromDraws([]float64{1, 2}, Outlook{}).Mean(), math.NaN(), 0)
}

func TestSelectionAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draws := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 30), func(i int) float64 { return float64(i) }), 1,
			200).Draw(t, "draws")
		sorted, n := slices.Sorted(slices.Values(draws)), float64(len(draws))
		l := FromDraws(draws, Outlook{Moments: both})
		for _, rank := range rapid.SliceOfN(rapid.IntRange(1, len(draws)), 1, 10).Draw(t, "ranks") {
			lower, upper := l.Quantile(float64(rank)/n), l.UpperQuantile(1-float64(rank)/n)
			if want := sorted[rank-1]; lower != want || upper != want {
				t.Fatalf("rank %d: %v and %v, want %v", rank, lower, upper, want)
			}
		}
	})
}

func TestDrawsDensity(t *testing.T) {
	draws := make([]float64, 10_000)
	for i := range draws {
		draws[i] = standard.Quantile((float64(i) + 0.5) / 10_000)
	}
	near(t, "log density", FromDraws(draws, Outlook{Moments: both}).LogProb(1), standard.LogProb(1), 0.01)
}

func drawn(d dist.Dist, seed uint64) []float64 {
	rng, draws := rand.New(rand.NewPCG(seed, 0)), make([]float64, 100_000)
	for k := range draws {
		draws[k] = d.Rand(rng)
	}
	return draws
}

func TestMomentsOfHeavyTailsAreRightOrWithheld(t *testing.T) {
	for _, sd := range []float64{0.5, 0.9, 1.2, 1.5, 2, 3, 5} {
		d := dist.LogNormal{Var: sd * sd}
		for seed := range uint64(6) {
			l := FromDraws(drawn(d, seed), Outlook{Moments: both})
			if !math.IsInf(l.MeanError(), 1) || sd <= 2 {
				near(t, "mean", l.Mean(), d.Mean(), 3*l.MeanError())
			}
			if l.SDShortfall() == 0 || sd < 1 {
				near(t, "sd", math.Sqrt(l.Variance()/d.Variance()), 1, 0.05)
			}
		}
	}
}

func TestAnUnseenJumpCountsAgainstTheMoments(t *testing.T) {
	draws := drawn(standard, 1)
	for jump, want := range map[float64][2]bool{10: {true, true}, 1e3: {true, false}, 1e9: {false, false}} {
		l := FromDraws(draws, Outlook{Moments: both, Unseen: jump})
		if got := [2]bool{!math.IsNaN(l.Mean()), !math.IsNaN(l.Variance())}; got != want || l.MeanError() < jump/1e5 {
			t.Errorf("with a jump of %v, the moments given are %v, with the error %v", jump, got, l.MeanError())
		}
	}
}

func TestAQuantileNeedsDrawsBeyondItOrABound(t *testing.T) {
	l := FromDraws(drawn(gamma(1, 1), 1), Outlook{Range: tail.Range{Hi: math.Inf(1)}})
	for level, withheld := range map[special.Level]bool{
		special.LevelAbove(5e-4): false, special.LevelAbove(5e-7): true, special.LevelBelow(5e-7): false,
	} {
		if math.IsInf(l.QuantileShortfall(level), 1) != withheld {
			t.Errorf("at %+v the shortfall is %v", level, l.QuantileShortfall(level))
		}
	}
}
