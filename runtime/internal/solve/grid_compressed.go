package solve

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// compression is a posterior on a few of its grid's nodes. Where the data pin the held scalars down, the other unknowns
// vary with them as polynomials of low degree do, and those nodes are enough for their mixtures.
type compression struct {
	*gridPosterior
	// higher gives the next, with more nodes, or nil.
	higher func() *compression
}

// compress returns nil if the grid has no rule of that degree.
func (c *gridPosterior) compress(degree int) *compression {
	grid, ok := c.grid.Compressed(degree)
	if !ok {
		return nil
	}
	few := *c
	few.grid = grid
	few.makeRoomForNodes()
	return &compression{&few, sync.OnceValue(func() *compression { return c.compress(degree + 2) })}
}

// firstEnough returns the first compression from this one on where a mixture has no shortcoming, or nil.
func (few *compression) firstEnough(mix func(*gridPosterior) shortcoming) *compression {
	for ; few != nil; few = few.higher() {
		worst := mix(few.gridPosterior)
		if worst.cutOff || worst.unjudged {
			break
		}
		if excess(worst.error, len(few.held)) == 0 {
			return few
		}
	}
	return nil
}

// addCompressedMarginals is addMarginals on as few nodes as will do. It reports false if it takes the whole grid.
func (c *gridPosterior) addCompressedMarginals(ctx context.Context) bool {
	degree := 4 // whose coarse rule has the means and the covariances
	if len(c.held) <= 2 {
		degree++ // for their higher accuracy
	}
	c.compressed = c.compress(degree).firstEnough(func(few *gridPosterior) shortcoming { return few.addMarginals(ctx) })
	if c.compressed != nil {
		c.marginals = c.compressed.marginals
	}
	return c.compressed != nil
}

// averageCompressed is average on a few nodes, or false. Those stop short of the grid's edge, and would not see a step
// or a bound that moves beyond them. So it takes only Normals and t's whose formulas are polynomials.
func (c *gridPosterior) averageCompressed(ctx context.Context, a averaged) (conjugacy.Marginals, bool) {
	if c.compressed == nil || !a.polynomial {
		return conjugacy.Marginals{}, false
	}
	if first := c.compressed.node(0); first == nil || a.at(first).Each != nil {
		return conjugacy.Marginals{}, false
	}
	var m *mixed
	enough := c.compressed.firstEnough(func(few *gridPosterior) shortcoming {
		m = few.mixEach(ctx, true, a.at)[0]
		m.shortfall = few.shortfallWith(0)
		return m.shortcoming(ctx, a.Rows)
	})
	return conjugacy.Marginals{Each: m.at}, enough != nil
}

// arePolynomials reports whether some formulas only add and multiply their unknowns.
func arePolynomials(formulas []*expr.Node) bool {
	all := true
	expr.Walk(func(n *expr.Node) bool {
		switch {
		case !n.Has(expr.Unknowns):
			return false
		case n.Op == expr.Pow:
			power := n.Args[1]
			all = all && power.Op == expr.Const && power.Value > 0 && power.Value == math.Floor(power.Value)
		case n.Op == expr.Div:
			all = all && !n.Args[1].Has(expr.Unknowns)
		default:
			all = all && slices.Contains([]expr.Op{expr.Ref, expr.Add, expr.Neg, expr.Mul}, n.Op)
		}
		return all
	}, formulas...)
	return all
}
