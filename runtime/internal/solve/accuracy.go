package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// mixedRow is one row of a Mixed, with its relativeError.
type mixedRow struct {
	*Mixed
	row   int
	error float64
}

// worstRow is the least accurate among a few of the rows.
func (m *Mixed) worstRow(rows int) (worst mixedRow) {
	const most = 5
	tried := min(rows, most)
	for k := range tried {
		row := k * (rows - 1) / max(tried-1, 1)
		if err := m.relativeError(row, m.coarse); err > worst.error {
			worst = mixedRow{m, row, err}
		}
	}
	return worst
}

// relativeError estimates the error of a row's quantiles, in units of its spread, from an embedded rule.
func (m *Mixed) relativeError(row int, coarse []float64) float64 {
	if m.isLayered(row) {
		return 0
	}
	return errorBeside(m.mixture(row, m.fine), m.mixture(row, coarse))
}

// errorBeside estimates the error of a mixture's quantiles from the same with twice the step.
func errorBeside(fine, coarse dist.Dist) float64 {
	lower, upper := fine.Quantile(0.025), fine.UpperQuantile(0.025)
	if fine.Support().Discrete || !(upper > lower) {
		return 0
	}
	const densityThere = 0.06 // of a standard Normal, at these quantiles
	return quadrature.EstimateError(max(math.Abs(coarse.CDF(lower)-0.025), math.Abs(coarse.Survival(upper)-0.025)) / densityThere)
}

// roughAxes returns the axes whose step is to blame for the row's error. Each that is halved doubles the work.
func (r mixedRow) roughAxes() quadrature.Axes {
	errs := make([]float64, len(r.grid.Nodes[0]))
	all := quadrature.Axes(1<<len(errs) - 1)
	for axis := 0; axis < len(errs) && len(errs) > 1; axis++ {
		coarse := r.grid.CoarseAlong(1 << axis)
		for k, w := range r.fine {
			if w == 0 {
				coarse[k] = 0
			}
		}
		errs[axis] = r.relativeError(r.row, coarse)
	}
	// What no axis shows by itself varies along a diagonal, and needs them all.
	if !(slices.Max(errs) > r.error/float64(4*len(errs)*len(errs))) {
		return all
	}
	rough := quadrature.Axes(1) << floats.MaxIdx(errs)
	for axis, err := range errs {
		if err > tolerance(len(errs))/float64(len(errs)) {
			rough |= 1 << axis
		}
	}
	return rough
}
