package ruletest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// trial holds a rule's answer for a model, and the truth to compare it with.
type trial struct {
	*fit
	ctx     context.Context //nolint:containedctx // a trial lasts for one call of Check
	example example
	rng     *rand.Rand
	drawn   []expr.Values // by the rule

	logJoint formula // log(prior × likelihood)
	frame    *frame
	whole    integral
}

const (
	drawCount = 4000
	// A covariance matrix or a Dirichlet has more elements than free numbers, but not twice the five
	// that can be integrated over.
	mostElements = 10
	// A seeded statistic may lie this many standard errors from its mean.
	standardErrors = 4.5
)

func newTrial(ctx context.Context, e example) *trial {
	t := &trial{fit: e.fit(ctx), ctx: ctx, example: e, rng: rand.New(rand.NewPCG(1, 2))}
	if count := len(t.elements()); count > mostElements {
		skip("its unknowns are %d numbers, which are too many to integrate over", count)
	}
	t.logJoint = t.onPriorsTurn(logJoint(t.fit))
	for range drawCount {
		draw := t.newValues()
		t.posterior.Draw(t.rng, draw)
		if !(t.logJoint(draw) > math.Inf(-1)) {
			fail("the rule drew %v, where prior × likelihood is 0", draw)
		}
		t.drawn = append(t.drawn, draw)
	}
	chart := t.chart(t.drawn[0])
	if len(chart) > 1 && slices.ContainsFunc(chart, func(c coordinate) bool { return c.Discrete }) {
		skip("a discrete unknown can be checked only by itself")
	}
	t.frame = t.newFrame(chart)
	t.whole = t.frame.integrate()
	return t
}

// onPriorsTurn makes a density take an angle on any turn of the circle.
func (t *trial) onPriorsTurn(logDensity formula) formula {
	if t.period == 0 {
		return logDensity
	}
	return func(values expr.Values) float64 {
		wrapped := t.newValues()
		for _, e := range t.elements() {
			wrapped[e.ID][e.at] = wrap(e.in(values), e.Support.Lo, e.Support.Lo+t.period)
		}
		return logDensity(wrapped)
	}
}

// identity compares densities at random values of one element, with any others integrated out.
func (t *trial) identity() {
	chart := t.frame.chart
	points := []int{100, 10, 3, 1, 1}[len(chart)-1] // each costs an integral over the other elements
	for k, c := range chart {
		if !c.alone {
			continue
		}
		slice, marginal := t.newFrame(slices.Concat(chart[k:k+1], chart[:k], chart[k+1:])), t.marginal(c.element)
		for range points {
			score := []float64{t.rng.NormFloat64()}
			point, _ := slice.point(score)
			if len(chart) == 1 && math.IsInf(t.logJoint(point), -1) && math.IsInf(marginal.LogProb(c.in(point)), -1) {
				continue
			}
			want, tolerance := slice.integrate(score...).log()
			what := fmt.Sprintf("at %s = %.6g, log(posterior × evidence)", t.name(c.element), c.in(point))
			require(what, marginal.LogProb(c.in(point))+t.logEvidence, want, tolerance+rounding*math.Abs(want))
		}
	}
}

func (t *trial) evidence() {
	want, tolerance := t.whole.log()
	require("the log evidence", t.logEvidence, want, tolerance)
}

// moments works in the rule's own standard scores, which must have mean 0 and mean square 1.
func (t *trial) moments() {
	checked := false
	for _, e := range t.elements() {
		marginal := t.marginal(e)
		mean, sd := marginal.Mean(), math.Sqrt(marginal.Variance())
		if math.IsNaN(sd) {
			continue
		}
		shift, tolerance := t.whole.mean(func(values expr.Values) float64 { return (e.in(values) - mean) / sd })
		require("the mean of "+t.name(e), mean, mean+shift*sd, tailAllowance*tolerance*sd)
		square, tolerance := t.whole.mean(func(values expr.Values) float64 {
			return math.Pow((e.in(values)-mean)/sd, 2)
		})
		require("the variance of "+t.name(e), sd*sd, square*sd*sd, tailAllowance*tailAllowance*tolerance*sd*sd)
		checked = true
	}
	if !checked {
		skip("the rule says that no unknown has a variance")
	}
}

// tailAllowance widens the tolerance for each power of x in a moment, which leans on the far tails.
const tailAllowance = 3

func (t *trial) mode() {
	mode := t.newValues()
	height, err := t.posterior.Mode(mode)
	if errors.As(err, new(*conjugacy.NoMaximumError)) {
		skip("the rule says that there is no single mode")
	}
	fault.Check(err)
	requireExact("the log density that Mode returns", height, t.logJoint(mode))
	// Every prior's range, simplex or cone is convex, so it holds the way from the mode to each draw.
	for _, draw := range t.drawn[:200] {
		for _, share := range []float64{1, 1e-1, 1e-2, 1e-3} {
			point := t.newValues()
			for _, e := range t.elements() {
				point[e.ID][e.at] = e.in(mode) + share*(e.in(draw)-e.in(mode))
			}
			if t.logJoint(point) > height+rounding*(1+math.Abs(height)) {
				fail("the density is higher at %v than at the mode, %v", point, mode)
			}
		}
	}
}

func (t *trial) draws() {
	for _, e := range t.elements() {
		marginal := t.marginal(e)
		for _, level := range []float64{0.05, 0.25, 0.5, 0.75, 0.95} {
			quantile, below := marginal.Quantile(level), 0.0
			for _, draw := range t.drawn {
				if e.in(draw) <= quantile {
					below++
				}
			}
			if e.Discrete {
				level = marginal.CDF(quantile)
			}
			what := fmt.Sprintf("the share of draws with %s at most %.6g", t.name(e), quantile)
			require(what, below/drawCount, level, standardErrors*math.Sqrt(level*(1-level)/drawCount)+rounding)
		}
	}
	// Draws with the right marginals but the wrong dependence fall where the density is too low or high.
	heights := make([]float64, drawCount)
	for k, draw := range t.drawn {
		heights[k] = t.logJoint(draw)
	}
	mean, sd := stat.MeanStdDev(heights, nil)
	want, tolerance := t.whole.estimate(func(g grid) float64 { return floats.Dot(g.weights, g.heights) })
	require("the mean log density of the draws", mean, want, tolerance+standardErrors*sd/math.Sqrt(drawCount))
}
