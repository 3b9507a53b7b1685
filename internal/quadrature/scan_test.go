package quadrature

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
)

// comb is the Form of a density whose first axis has a Normal prior and a likelihood of period 1 that is at most 1.
type comb struct {
	sd        float64
	rounding  float64
	inspected func()
}

func (c comb) Scans() []Scan              { return []Scan{{Axes: []int{0}, Periodic: true}} }
func (c comb) Limited() bool              { return false }
func (c comb) Rounding([]float64) float64 { return c.rounding }

func (c comb) Inspect(box Box, _ float64) Inspection {
	if c.inspected != nil {
		c.inspected()
	}
	bound := logNormal(min(max(0, box.Lo[0]), box.Hi[0]), 0, c.sd)
	return Inspection{Bound: bound, Resolved: box.Hi[0]-box.Lo[0] <= 0.25, Blame: []float64{1}}
}

// problem has a tooth of the given width at each whole number. Under a wide prior, the teeth together are a trapezoid
// rule for it, so the integral is that of one tooth.
func (c comb) problem(width float64) Problem {
	return Problem{Axes: []Axis{anywhere}, Form: c, LogDensity: func(x []float64) float64 {
		return logNormal(x[0], 0, c.sd) - squared((x[0]-math.Round(x[0]))/width)/2
	}}
}

func TestAScanFindsEveryTooth(t *testing.T) {
	for _, width := range []float64{0.05, 1e-5} { // on panels, and with a mode each
		g, err := Integrate(t.Context(), comb{sd: 8}.problem(width))
		if err != nil || !converged(g) {
			t.Fatal(err)
		}
		near(t, "log integral", g.LogIntegral, math.Log(width*math.Sqrt(2*math.Pi)), g.Error)
		near(t, "sd", math.Sqrt(g.Marginal(0).Variance()), 8, 8*g.Error)
	}
}

func TestAScanEnds(t *testing.T) {
	costly := comb{sd: 1e6}.problem(0.05)
	costly.Cost = 1e5
	if _, err := Integrate(t.Context(), costly); !errors.As(err, new(*UnsettledError)) {
		t.Errorf("a million teeth give %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	boxes := 0
	_, err := Integrate(ctx, comb{sd: 1e6, inspected: func() { boxes++; cancel() }}.problem(0.05))
	if !errors.Is(err, context.Canceled) || boxes > 3 {
		t.Errorf("got %v after %d boxes", err, boxes)
	}
}

func TestABoundOnRoundingIsPartOfTheError(t *testing.T) {
	g, err := Integrate(t.Context(), comb{sd: 0.1, rounding: 5e-4}.problem(0.05))
	if err != nil || g.Error < 5e-4 {
		t.Errorf("got %v and %+v", err, g.Error)
	}
}

func TestWorkIsLimited(t *testing.T) {
	heavy := func(x []float64) float64 { return logT(x[0], 3) + logT(x[1], 3) + logT(x[2], 3) }
	p := Problem{Axes: []Axis{anywhere, anywhere, anywhere}, LogDensity: heavy, Cost: 1e9}
	if _, err := Integrate(t.Context(), p); !errors.Is(err, ErrTooCostly) {
		t.Errorf("got %v", err)
	}
}

// flatBetweenBreaks has a scan, and nothing to bound or resolve.
type flatBetweenBreaks struct{ comb }

func (flatBetweenBreaks) Scans() []Scan                   { return []Scan{{Axes: []int{0}}} }
func (flatBetweenBreaks) Inspect(Box, float64) Inspection { return Inspection{Resolved: true} }

func TestStepsAreIntegratedPieceByPiece(t *testing.T) {
	for _, pieces := range []int{20, 500} {
		edges, total := []float64{0}, 0.0
		height := func(piece int) float64 { return 4 * math.Sin(float64(piece*piece)) }
		for k := range pieces {
			length := math.Pow(10, -float64(k%5))
			edges, total = append(edges, edges[k]+length), total+length*math.Exp(height(k))
		}
		g, err := Integrate(t.Context(), Problem{
			Axes: []Axis{{Upper: edges[pieces], Breaks: edges}}, Form: flatBetweenBreaks{},
			LogDensity: func(x []float64) float64 {
				next, _ := slices.BinarySearch(edges, x[0])
				return height(next - 1)
			},
		})
		if err != nil || !converged(g) {
			t.Fatal(err)
		}
		near(t, "log integral", g.LogIntegral, math.Log(total), g.Error)
	}
}
