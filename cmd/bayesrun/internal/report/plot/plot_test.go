package plot

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

func TestAreaUnder(t *testing.T) {
	got := areaUnder([]point{{0, 0}, {1, 2}, {2, 2}, {3, 0}}, 0.5, 2.75)
	if want := []point{{0.5, 1}, {1, 2}, {2, 2}, {2.75, 0.5}, {2.75, 0}, {0.5, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachWholeNumberGetsItsOwnMass(t *testing.T) {
	masses := Masses(dist.Binomial{N: 3, P: 0.5}, Bins(0, 3, 11, true))
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }
	if want := []float64{1.0 / 8, 3.0 / 8, 3.0 / 8, 1.0 / 8}; !slices.EqualFunc(masses, want, near) {
		t.Errorf("got %v, want %v", masses, want)
	}
}

func TestTicksAreRoundAndTellApart(t *testing.T) {
	for want, e := range map[string]extent{
		"0.0 0.2 0.4 0.6 0.8 1.0": {lower: 0, upper: 1},
		"1 2 3":                   {lower: 0.5, upper: 3.5, whole: true},
		"999999999.998 1000000000.000 1000000000.002": {lower: 1e9 - 0.003, upper: 1e9 + 0.003},
	} {
		var labels []string
		for _, tick := range e.axis(width).ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnyNumbersGiveAFigureOrNone(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1), math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.SliceOfN(number, 0, 4).Draw(t, "x")
		summaries := make([]runtime.Summary, len(x))
		for i := range summaries {
			summaries[i] = runtime.Summary{Lower: number.Draw(t, "lower"), Median: number.Draw(t, "median"),
				Upper: number.Draw(t, "upper")}
		}
		check := func(svg string, err error) {
			if err != nil || strings.Contains(svg, "NaN") || strings.Contains(svg, "922337203685") {
				t.Fatalf("%v: %s", err, svg)
			}
		}
		check(Fit(display.Curve{X: x, DataX: x, DataY: x, Mean: summaries, Predictive: summaries}))
		check(Series(x, summaries))
		check(Intervals(make([]string, len(x)), summaries))
	})
}
