package runtime_test

import (
	"math"
	"slices"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/display"
)

func fitForPlots(t *testing.T, text string, columns ...data.Column) (*runtime.Posterior, []display.Curve) {
	t.Helper()
	posterior, err := runtime.Run(t.Context(), text, columns...)
	if err != nil {
		t.Fatal(err)
	}
	curves, err := posterior.Curves(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return posterior, curves
}

func wantMoments(t *testing.T, got runtime.Summary, mean, variance float64) {
	t.Helper()
	if !(math.Abs(got.Mean-mean) < 1e-9 && math.Abs(got.SD*got.SD-variance) < 1e-9) {
		t.Errorf("got %+v, want the mean %v and the variance %v", got, mean, variance)
	}
}

func TestPriorForPlotsIgnoresTheData(t *testing.T) {
	posterior, _ := fitForPlots(t, "m ~ Normal(1, 4); a ~ Normal(m, 9); f ~ Flat(); g ~ Normal(f, 1); y = 50; y ~ Normal(a + g, 1)")
	wantMoments(t, posterior.Prior(t.Context(), "a").Summary(0), 1, 4+9)
	if posterior.Prior(t.Context(), "g") != nil {
		t.Error("g has a prior to plot, although it rests on a flat one")
	}
}

// The slope has the precision 1 + Σx² = 6, and the mean Σxy/6 = 2.
func TestCurveFollowsItsPredictor(t *testing.T) {
	for _, observation := range []string{"y = [2, 5]; y ~ Normal(b*x, 1)", "y = exp([2, 5]); y ~ LogNormal(b*x, var=1)"} {
		_, curves := fitForPlots(t, "x = [1, 2]; b ~ Normal(0, 1); "+observation)
		c := curves[0]
		if c.Unordered() || c.X[0] != 1 || c.X[len(c.X)-1] != 2 || math.Abs(c.DataY[1]-5) > 1e-12 {
			t.Errorf("%s is plotted as %v against %v, along %v", observation, c.DataY, c.DataX, c.X)
		}
		for k, x := range c.X {
			wantMoments(t, c.Mean[k], 2*x, x*x/6)
			wantMoments(t, c.Predictive[k], 2*x, x*x/6+1)
		}
	}
}

// Each group's mean is Normal(y/2, 1/2).
func TestCurveOfGroupsIsInOrderOfTheirMeans(t *testing.T) {
	_, curves := fitForPlots(t, "y = [6, 2, 4]; m[j] ~ Normal(0, 1); y[j] ~ Normal(m[j], 1)")
	if !curves[0].Unordered() || len(curves[0].X) != 3 {
		t.Fatalf("got %+v", curves[0])
	}
	for k, mean := range []float64{1, 2, 3} {
		wantMoments(t, curves[0].Predictive[k], mean, 1.5)
	}
}

func TestCurveThinsRowsWithoutFollowingTheirPattern(t *testing.T) {
	x := slices.Repeat([]float64{0, 1}, 10_000)
	_, curves := fitForPlots(t, "b ~ Normal(0, 1); y ~ Normal(b*x, 1)", data.Column{Name: "x", Numbers: x}, data.Column{Name: "y", Numbers: x})
	ones, shown := 0.0, float64(len(curves[0].DataX))
	for _, x := range curves[0].DataX {
		ones += x
	}
	if curves[0].DataRows != len(x) || math.Abs(shown-2000) > 20 || math.Abs(ones/shown-0.5) > 0.01 {
		t.Errorf("%v of %d rows are shown, and %v of them have x = 1", shown, curves[0].DataRows, ones)
	}
}
