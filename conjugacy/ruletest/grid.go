package ruletest

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// resolution gives the nodes along each axis of a grid, and the least error that is allowed for.
func resolution(axes int) (nodes int, tolerance float64) {
	table := []struct {
		nodes     int
		tolerance float64
	}{{1, rounding}, {301, 1e-8}, {81, 1e-6}, {25, 1e-4}, {10, 2e-3}, {8, 5e-3}}
	if axes >= len(table) {
		skip("the unknowns are %d numbers, and only %d can be integrated over; make the example smaller",
			axes, len(table)-1)
	}
	return table[axes].nodes, table[axes].tolerance
}

// grid is a trapezoid rule for prior × likelihood.
type grid struct {
	points      []expr.Values
	weights     []float64 // sum to 1
	heights     []float64 // log(prior × likelihood)
	logIntegral float64
}

// integral is two grids whose nodes interleave, so that their disagreement shows their error.
type integral struct {
	grids     [2]grid
	tolerance float64
}

// estimate returns what the grids agree on, and how far off that may be, for a number of size about 1.
func (in integral) estimate(of func(grid) float64) (value, tolerance float64) {
	a, b := of(in.grids[0]), of(in.grids[1])
	if tolerance = max(in.tolerance, 3*math.Abs(a-b)); !(tolerance < 0.2) {
		fail("the numerical integral does not settle: it gives %.6g and %.6g; try an example with more data", a, b)
	}
	return (a + b) / 2, tolerance
}

func (in integral) log() (value, tolerance float64) {
	return in.estimate(func(g grid) float64 { return g.logIntegral })
}

func (in integral) mean(of formula) (value, tolerance float64) {
	return in.estimate(func(g grid) float64 {
		total := 0.0
		for k, point := range g.points {
			total += g.weights[k] * of(point)
		}
		return total
	})
}

// frame lays grids over the posterior. The rule's draws place them, but a wrong place can only make an
// integral fail to settle.
type frame struct {
	*trial
	chart  []coordinate
	centre []float64
	root   mat.TriDense // of the covariance
}

func (t *trial) newFrame(chart []coordinate) *frame {
	f := &frame{trial: t, chart: chart}
	drawn := mat.NewDense(len(t.drawn), len(chart), nil)
	for k, c := range chart {
		for at, draw := range t.drawn {
			drawn.Set(at, k, c.of(draw))
		}
		f.centre = append(f.centre, stat.Mean(mat.Col(nil, k, drawn), nil))
	}
	var covariance mat.SymDense
	var factors mat.Cholesky
	if stat.CovarianceMatrix(&covariance, drawn, nil); !factors.Factorize(&covariance) {
		fail("the rule's draws do not vary in every direction")
	}
	factors.LTo(&f.root)
	return f
}

// integrate integrates over the coordinates after the first few, whose standard scores are given.
func (f *frame) integrate(given ...float64) integral {
	nodes, tolerance := resolution(len(f.chart) - len(given))
	// Scores are 2·sinh(u) at evenly spaced u, which reaches heavy tails with few nodes.
	step := 2 * math.Asinh(float64(nodes+3)/4) / float64(nodes)
	return integral{[2]grid{f.grid(given, nodes, step), f.grid(given, nodes+1, step)}, tolerance}
}

func (f *frame) grid(given []float64, nodes int, step float64) grid {
	var g grid
	add := func(scores []float64, logWeight float64) {
		point, logSlopes := f.point(scores)
		height := f.logJoint(point)
		// Far out, an element rounds to its bound, where the density may be infinite or undefined.
		if logWeight += floats.Sum(logSlopes[len(given):]) + height; !math.IsInf(logWeight, 0) &&
			!math.IsNaN(logWeight) {
			g.points, g.weights, g.heights = append(g.points, point), append(g.weights, logWeight),
				append(g.heights, height)
		}
	}
	switch free := len(f.chart) - len(given); {
	case free == 0:
		add(given, 0)
	case f.chart[0].Discrete:
		sd := f.root.At(0, 0)
		for x := math.Floor(f.centre[0] - 100*sd); x < f.centre[0]+100*sd; x++ {
			add([]float64{(x - f.centre[0]) / sd}, -math.Log(sd))
		}
	default:
		for _, node := range combin.Cartesian(slices.Repeat([]int{nodes}, free)) {
			scores, logWeight := slices.Clone(given), 0.0
			for _, k := range node {
				u := (float64(k) - float64(nodes-1)/2) * step
				scores, logWeight = append(scores, 2*math.Sinh(u)), logWeight+math.Log(2*math.Cosh(u)*step)
			}
			add(scores, logWeight)
		}
	}
	return g.normalized()
}

// normalized turns log weights into shares, and drops the points whose share is lost to rounding.
func (g grid) normalized() grid {
	if len(g.weights) == 0 {
		return grid{logIntegral: math.Inf(-1)}
	}
	shares := grid{logIntegral: floats.LogSumExp(g.weights)}
	for k, logWeight := range g.weights {
		if weight := math.Exp(logWeight - shares.logIntegral); weight > 0 {
			shares.points, shares.weights = append(shares.points, g.points[k]), append(shares.weights, weight)
			shares.heights = append(shares.heights, g.heights[k])
		}
	}
	return shares
}

// point returns the unknowns at some standard scores, and the log slope of each element in its own score.
func (f *frame) point(scores []float64) (point expr.Values, logSlopes []float64) {
	point = f.newValues()
	for k, c := range f.chart[:len(scores)] {
		t := f.centre[k]
		for j := range k + 1 {
			t += f.root.At(k, j) * scores[j]
		}
		if c.Discrete {
			t = math.Round(t)
		}
		logSlopes = append(logSlopes, c.store(t, point)+math.Log(f.root.At(k, k)))
	}
	return point, logSlopes
}
