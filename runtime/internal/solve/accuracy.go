package solve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// shortcoming is how a grid, which was made for the evidence, fails some rows that vary faster than that does.
type shortcoming struct {
	// The row with the greatest relativeError.
	*mixed
	row   fineRow
	error float64
	// cutOff says that some row has a moment that lies partly beyond the grid.
	cutOff bool
	// unjudged says that the error leaves something out: a node with no solution, or a row that is layered or discrete.
	unjudged bool
}

// fineRow is a row's mixture under the fine weights.
type fineRow struct {
	index   int
	mixture *dist.Mixture
	// The orders from which its moments do not exist, and from which they lie beyond the grid.
	power, cutOff float64
}

func (m *mixed) judge(row int) fineRow {
	mixture := m.mixture(row, m.fine)
	power := m.order(row, mixture)
	return fineRow{row, mixture, power, m.orderCutOff(row, mixture, power)}
}

// excess is an error that is beyond the accuracy for so many scalars, or else 0.
func excess(err float64, scalars int) float64 {
	if err <= quadrature.PromisedError(scalars) {
		return 0
	}
	return err
}

// shortcoming looks at the rows that are likeliest to fall short.
func (m *mixed) shortcoming(ctx context.Context, rows int) (s shortcoming) {
	s.unjudged = slices.Contains(m.fine, 0)
	for _, suspect := range m.suspects(ctx, rows) {
		row := int(suspect)
		if m.isLayered(row) {
			s.unjudged = true
			continue // it is checked as it is mixed
		}
		fine := m.judge(row)
		s.unjudged = s.unjudged || fine.mixture.Support().Discrete
		for _, coarse := range m.coarse {
			if err := m.relativeError(fine, coarse); err > s.error {
				s.mixed, s.row, s.error = m, fine, err
			}
		}
		s.cutOff = s.cutOff || !math.IsInf(fine.cutOff, 1)
	}
	return s
}

// better returns the posterior on a grid that mends a shortcoming, or nil if none is needed or can be had.
func (c *gridPosterior) better(s shortcoming, round int) *gridPosterior {
	const halvingsPerAxis, widenings = 3, 4
	switch {
	case round >= widenings+halvingsPerAxis*len(c.held):
		return nil
	case s.cutOff && c.wider() != nil:
		return c.wider()
	case s.error > quadrature.PromisedError(len(c.held)):
		return c.finer[s.roughAxes()]()
	}
	return nil
}

// orderCutOff is 1 or 2 if too much of a row's mean or variance lies beyond the grid, and else +Inf. Moments
// from the given power on do not exist, and are not looked at.
func (m *mixed) orderCutOff(row int, mixture *dist.Mixture, power float64) float64 {
	mean, allowed := mixture.Mean(), max(quadrature.PromisedError(len(m.grid.Nodes[0])), m.grid.Error)
	if power <= 1 || math.IsNaN(mean) {
		return math.Inf(1)
	}
	if math.IsInf(mean, 0) {
		return 1
	}
	squared := func(node int) float64 {
		gap, variance := m.momentsAt(node, row, mean)
		return gap*gap + variance
	}
	order := math.Inf(1)
	if variance := mixture.Variance(); power > 2 && !math.IsNaN(variance) {
		// The relative error of an sd is half that of the variance.
		if !math.IsInf(variance, 0) && !(m.grid.Beyond(squared) > 2*allowed*variance) {
			return order
		}
		order = 2
	}
	distance := func(node int) float64 {
		gap, _ := m.momentsAt(node, row, mean)
		return math.Abs(gap)
	}
	spread := (mixture.UpperQuantile(twoSDs) - mixture.Quantile(twoSDs)) / 4
	if m.grid.Beyond(distance) > allowed*max(spread, math.Abs(mean-mixture.Quantile(0.5))) {
		return 1
	}
	return order
}

// twoSDs is about the probability that a Normal has beyond two standard deviations, and that of the usual interval.
const twoSDs = 0.025

// momentsAt returns how far a row's mean at a node lies from a centre, and its variance there. Both are 0 where
// the row has no distribution.
func (m *mixed) momentsAt(node, row int, centre float64) (gap, variance float64) {
	switch marginals := &m.nodes[node]; {
	case m.fine[node] == 0:
	case marginals.Each == nil:
		return eval.At(marginals.Loc, row) - centre, eval.At(marginals.Var, row)
	default:
		if part := marginals.Each(row); part != nil {
			return part.Mean() - centre, part.Variance()
		}
	}
	return 0, 0
}

// relativeError estimates the error of a row's quantiles and sd, in units of its spread, from an embedded rule.
func (m *mixed) relativeError(row fineRow, coarse []float64) float64 {
	rough := m.mixture(row.index, coarse)
	err := errorBeside(row.mixture, rough, m.tail, m.grid.EstimateError)
	ofSD := m.grid.EstimateError(math.Sqrt(rough.Variance()/row.mixture.Variance()) - 1)
	if ofSD > err && min(row.power, row.cutOff) > 2 {
		return ofSD
	}
	return err
}

// errorBeside estimates the error of a mixture's median and interval, in units of its spread, from the
// same with twice the step. estimate takes the relative difference in a tail's probability to its error.
func errorBeside(fine, coarse *dist.Mixture, tail float64, estimate func(float64) float64) (worst float64) {
	tail = min(cmp.Or(tail, twoSDs), twoSDs)
	lower, upper := fine.Quantile(tail), fine.UpperQuantile(tail)
	if fine.Support().Discrete || !(upper > lower) {
		return 0
	}
	z := dist.Normal{Var: 1}.UpperQuantile(tail)
	spread, median := (upper-lower)/(2*z), fine.Quantile(0.5)
	for _, at := range [...]struct{ x, z, side, rough float64 }{
		{lower, z, tail, coarse.CDF(lower)},
		{median, 0, 0.5, coarse.CDF(median)},
		{upper, z, tail, coarse.Survival(upper)},
	} {
		missed := at.side * estimate(at.rough/at.side-1)
		if err := missed / min(fine.Density(at.x)*spread, special.NormalDensity(at.z)); err > worst {
			worst = min(err, 1)
		}
	}
	return worst
}

// roughAxes returns the axes whose step is to blame for the row's error. Each that is halved doubles the work.
func (s shortcoming) roughAxes() quadrature.Axes {
	errs := make([]float64, len(s.grid.Nodes[0]))
	all := quadrature.Axes(1<<len(errs) - 1)
	for axis := 0; axis < len(errs) && len(errs) > 1; axis++ {
		coarse := s.grid.CoarseAlong(1 << axis)
		for k, w := range s.fine {
			if w == 0 {
				coarse[k] = 0
			}
		}
		errs[axis] = s.relativeError(s.row, coarse)
	}
	// Gaps add, and an error is a gap squared. So one axis has at least this share of an error that the axes make
	// apart, with a margin of 4. What none shows by itself varies along a diagonal, and needs them all.
	if !(slices.Max(errs) > s.error/float64(4*len(errs)*len(errs))) {
		return all
	}
	rough := quadrature.Axes(1) << floats.MaxIdx(errs)
	for axis, err := range errs {
		if err > quadrature.PromisedError(len(errs))/float64(len(errs)) {
			rough |= 1 << axis
		}
	}
	return rough
}
