package solve

import (
	"context"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// bindElements cuts a component into the unconnected ones of each element of its axis. They share
// one plan, made for vectors of one element, and each has its own cells.
func (p *Problem) bindElements(planned *conjugacy.Component) []*Component {
	one, length := p.Store.Model.Graph.Const(1), conjugacy.Size(p.env, planned.Vars[0])
	sites, cellsOf := make([]*conjugacy.Site, len(planned.Sites)), make([][][]int32, len(planned.Sites))
	for k, subscript := range conjugacy.ElementAxis(planned.Sites) {
		sites[k] = planned.Sites[k].Rewritten(expr.NewRewriter(func(n *expr.Node) *expr.Node {
			if n.Op == expr.Ref {
				return n.Graph().Make(expr.Ref, n.Attr, one)
			}
			return nil
		}))
		cells := p.env.Cells(planned.Sites[k])
		cellsOf[k] = make([][]int32, length)
		for cell := range cells.Len {
			element := int(eval.At(cells.Columns[subscript.Slot], cell)) - 1
			cellsOf[k][element] = append(cellsOf[k][element], int32(cell))
		}
	}
	planner := &conjugacy.Planner{Model: p.Store.Model, Rules: p.Planner.Rules, Scalars: func(*expr.Variable) int { return 1 }}
	single := fault.Must(planner.Components(sites))[0]
	elements := make([]*Component, length)
	for element := range elements {
		e := &env{store: p.Store, folded: map[*conjugacy.Site]*fold.Folded{}, only: element, tail: p.env.tail}
		for k, site := range sites {
			e.folded[site] = &fold.Folded{Site: site, Cells: p.env.Cells(planned.Sites[k]).Pick(cellsOf[k][element])}
		}
		elements[element] = p.bind(single, e)
	}
	return elements
}

func (c *Component) integrateElements(ctx context.Context) {
	parallel.Each(ctx, len(c.Elements), func(k int) { c.Elements[k].integrate(ctx) })
	for _, element := range c.Elements {
		c.logEvidence += element.logEvidence
	}
}

// narrowed returns the part of some values that one element's component fills.
func (c *Component) narrowed(values expr.Values, element int) expr.Values {
	part := make(expr.Values, len(values))
	for _, v := range c.Vars {
		part[v.ID] = values[v.ID][element : element+1]
	}
	return part
}
