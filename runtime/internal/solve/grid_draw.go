package solve

import (
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/quadrature"
)

// sampler holds what draws from a grid need, which is made when it is first used.
type sampler struct {
	draw       func() func(*rand.Rand) []float64
	cumulative func() []float64
}

func newSampler(grid *quadrature.Grid) sampler {
	cumulative := func() []float64 { return floats.CumSum(zeros(len(grid.Weights)), grid.Weights) }
	return sampler{draw: sync.OnceValue(grid.Sampler), cumulative: sync.OnceValue(cumulative)}
}

func (c *gridPosterior) drawer(d drawing) func(*rand.Rand, expr.Values) {
	var parts []int
	for k, part := range c.Given.Parts {
		if anyAmong(part.Covers().Vars, d.needed) {
			parts = append(parts, k)
		}
	}
	fromNodes := d.atNodes && !anyAmong(c.Held, d.wanted)
	return func(rng *rand.Rand, into expr.Values) {
		var given *Conditional
		for tries := 0; given == nil; tries++ {
			const mostTries = 100
			var x []float64
			if fromNodes || tries > mostTries {
				cumulative := c.sampler.cumulative()
				k, _ := slices.BinarySearch(cumulative, rng.Float64()*cumulative[len(cumulative)-1])
				x, given = c.grid.Nodes[k], c.node(k)
			} else if x = c.sampler.draw()(rng); len(parts) > 0 {
				given = c.nodeAt(x)
			} else if c.form.Allows(x) { // between the grid's lines, the edge of a support is only interpolated
				given = &Conditional{}
			}
			c.store(x, into)
		}
		for _, k := range parts {
			given.Parts[k].Draw(rng, into)
		}
	}
}
