package solve

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// stateMarginals gives the posterior of an element of the discrete unknowns of one part.
type stateMarginals func(v *expr.Variable, element int) dist.Dist

// isStates reports whether a part sums out an unknown for each row, or a chain of them.
func isStates(part planning.Node) bool {
	_, ok := part.(*planning.Piece).Match.(*conjugacy.States)
	return ok
}

// tabulateStates averages the states' probabilities over the grid. A mixture of tables is a table, so no node is
// kept, and the memory does not grow with the grid.
func (c *gridPosterior) tabulateStates(ctx context.Context, part int) stateMarginals {
	const batch = 8 // nodes at a time, which fixes the order of the sums
	weights := c.grid.Weights
	var fine, coarse []float64
	var layout conjugacy.Tabular
	var once sync.Once
	for first := 0; first < len(weights); first += batch {
		tables := make([][]float64, min(batch, len(weights)-first))
		parallel.Each(ctx, len(tables), func(k int) {
			if given := c.solveNode(first + k); given != nil {
				states := given.Parts[part].(conjugacy.Tabular)
				tables[k] = states.Table()
				once.Do(func() {
					layout, fine, coarse = states, make([]float64, len(tables[k])), make([]float64, len(tables[k]))
				})
			}
		})
		for k, table := range tables {
			if table != nil {
				floats.AddScaled(fine, weights[first+k], table)
				floats.AddScaled(coarse, c.grid.Coarse[first+k], table)
			}
		}
	}
	return func(v *expr.Variable, element int) dist.Dist {
		marginal := layout.FromTable(fine, v, element)
		spread := math.Sqrt(marginal.Variance())
		if spread == 0 {
			return marginal
		}
		gap := math.Abs(layout.FromTable(coarse, v, element).Mean() - marginal.Mean())
		relative := c.grid.Error + c.grid.EstimateError(gap/spread)
		return Numerical{Dist: marginal, Power: math.Inf(1), Error: spread * relative}
	}
}
