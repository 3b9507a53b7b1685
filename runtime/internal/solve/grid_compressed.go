package solve

import (
	"context"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/quadrature"
)

// compress returns the posterior on a rule of a few of the grid's nodes, or nil if there is none of that degree. Where
// the data pin the held scalars down, the other unknowns vary with them as polynomials of low degree do, and those
// nodes are enough for their mixtures.
func (c *gridPosterior) compress(ctx context.Context, degree int) *gridPosterior {
	grid, ok := c.grid.Compressed(ctx, degree)
	if !ok {
		return nil
	}
	few := *c
	few.grid = grid
	few.makeRoomForNodes()
	return &few
}

// enoughDegree mixes something on compressed rules, from a degree up, until it has no shortcoming. It returns the
// degree of the last, or 0 if it takes the whole grid.
func (c *gridPosterior) enoughDegree(degree int, mix func(few *gridPosterior) shortcoming) int {
	const gainPerDegree = 6 // in accuracy, as is usual where compression works at all
	for degree < len(c.compressed) && c.compressed[degree]() != nil {
		worst := mix(c.compressed[degree]())
		if worst.cutOff || worst.unjudged {
			break
		}
		miss := worst.error / quadrature.PromisedError(len(c.held))
		if miss <= 1 {
			return degree
		}
		degree += int(math.Ceil(math.Log(miss) / math.Log(gainPerDegree)))
	}
	return 0
}

// addCompressedMarginals is addMarginals on as few nodes as will do, and reports whether any did.
func (c *gridPosterior) addCompressedMarginals(ctx context.Context) bool {
	degree := 4 // whose lower rules have the means and the covariances
	if len(c.held) <= 2 {
		degree++ // for their higher accuracy
	}
	c.degree = c.enoughDegree(degree, func(few *gridPosterior) shortcoming {
		worst := few.addMarginals(ctx)
		c.marginals, few.marginals = few.marginals, nil
		return worst
	})
	return c.degree > 0
}

// averageCompressed is average on a few nodes, or false. Those stop short of the grid's edge, and would not see a step
// or a bound that moves beyond them. So it takes only Normals and t's whose formulas are polynomials.
func (c *gridPosterior) averageCompressed(ctx context.Context, a averaged) (conjugacy.Marginals, bool) {
	if c.degree == 0 || a.formulas == nil || !arePolynomials(a.formulas) {
		return conjugacy.Marginals{}, false
	}
	if first := c.compressed[c.degree]().node(0); first == nil || a.at(first).Each != nil {
		return conjugacy.Marginals{}, false
	}
	var m *mixed
	degree := c.enoughDegree(c.degree, func(few *gridPosterior) shortcoming {
		m = few.mixEach(ctx, true, a.at)[0]
		m.shortfall = few.shortfallWith(0)
		return m.shortcoming(ctx, a.Rows)
	})
	return conjugacy.Marginals{Each: m.at}, degree > 0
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
