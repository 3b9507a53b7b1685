package query

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Carry returns a link that only computes a formula on each path, for later links to use as its Observation. It is
// how a forecast keeps the elements of a series, whose formulas would otherwise grow with every step.
func (e *Engine) Carry(name string, formula *expr.Node) Link {
	family := &dist.Family{
		Name: name, Params: []dist.Param{{Name: "mean"}},
		New: func(args []float64) dist.Dist { return dist.Point{Value: args[0]} },
	}
	everywhere := expr.Everything()
	return Link{Observation: e.Observe(name, &Draw{
		Family: family, Args: []*expr.Node{formula},
		Lower: e.graph.Const(everywhere.Lo), Upper: e.graph.Const(everywhere.Hi),
	})}
}

// growthOfRecurrence runs a series on the growths of its parameters, with ordinary numbers for its data. Their signs
// are not known, so each end gets the heavier tail. A coefficient's power rises with every step, so one whose own tail
// is a power soon leaves no moment, and a few steps tell that from one whose tail is light.
func growthOfRecurrence(n *expr.Node, parameters []growth) growth {
	const steps = 16
	datum := growthOf(dist.Uniform{Lower: 0.5, Upper: 1.5}, 0)
	for _, parameter := range parameters {
		datum.Sources |= parameter.Sources
	}
	members := make([]growth, len(n.Series.Names))
	for k := range members {
		members[k] = datum
	}
	isInput := func(part *expr.Node) bool { return !part.Op.Pure() }
	input := func(part *expr.Node) growth {
		switch part.Op {
		case expr.Earlier:
			return members[part.Slot]
		case expr.Cell:
			return parameters[part.Slot]
		}
		return datum
	}
	far := datum.Far()
	for step := range steps {
		for _, piece := range n.Series.Pieces {
			if step == 0 || piece.To.Value > float64(piece.From) {
				members[piece.Member] = growthOfFormula(piece.Body, isInput, input)
				far = tail.Heavier(far, members[piece.Member].Far())
			}
		}
	}
	g := members[n.Slot]
	g.Range, g.Lower, g.Upper, g.Direction = tail.Range(expr.Bounds{}.Of(n)), far, far, tail.Wavering
	g.LoosePower, g.LooseRate, g.Discrete, g.undefined = true, true, false, false
	if g.Lo == 0 { // how it nears that end is not known
		g.Lower = dist.Tail{}
	}
	return g
}
