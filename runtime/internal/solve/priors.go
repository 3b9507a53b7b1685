package solve

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// drawnElements returns the elements that a prior draws: as many for each of its cells.
func drawnElements(e *env, site *conjugacy.Site) []int32 {
	offset := conjugacy.Offset(site.Subject, e.Shape(site.Factor.Var))
	switch {
	case e.Cells(site).Len == 0:
		return nil
	case site.Subject.Uses(1 << expr.EventColumn):
		return conjugacy.WholeNumbers(e.Events(site, offset, 2)(nil))
	case site.Subject.Uses(expr.EventIndexes):
		return conjugacy.WholeNumbers(e.Events(site, offset, 1)(nil))
	}
	elements := conjugacy.Elements(e, site, site.Subject)
	if len(elements) == 1 {
		return slices.Repeat(elements, e.Cells(site).Len)
	}
	return elements
}

// checkPriors makes sure that each element of an unknown has one prior, and that no series runs in a circle.
func (p *Problem) checkPriors(sites []*conjugacy.Site) {
	source, covering := p.Store.Model.Source, map[*expr.Variable][]bool{}
	for _, site := range sites {
		v := site.Factor.Var
		if v == nil || len(v.Shape) == 0 && p.env.Cells(site).Len == 1 && covering[v] == nil {
			covering[v] = []bool{true}
			continue
		}
		if covering[v] == nil {
			covering[v] = make([]bool, conjugacy.Size(p.env, v))
		}
		for _, element := range drawnElements(p.env, site) {
			if covering[v][element] {
				fault.Raise(source.Errorf(site.Factor.Span, "%s has two priors", p.env.ElementName(v, int(element))).
					WithHint("Give the statements ranges that do not overlap, " +
						"as in x[1] ~ … and x[t] ~ … for t in 2:n."))
			}
			covering[v][element] = true
		}
	}
	for _, site := range p.Planner.Predictives(sites) {
		if planning.StartsLate(site.Factor) {
			delete(covering, site.Factor.Var)
		}
	}
	for _, v := range p.Store.Model.Variables {
		for element, covered := range covering[v] {
			if _, fixed := p.env.Fixed(v)[element]; !covered && !fixed {
				fault.Raise(source.Errorf(v.Span, "%s has no prior", p.env.ElementName(v, element)).
					WithHint("Every element of %s needs a prior or a value. "+
						"Widen a range, or add a statement for it.", v.Name))
			}
		}
	}
	if len(p.Store.Model.Recursive) > 0 {
		p.checkOrder(sites)
	}
}

// checkOrder looks for a circle among the elements of the series, by a depth-first search.
func (p *Problem) checkOrder(sites []*conjugacy.Site) {
	g := p.newDependencies(sites)
	if g.runsForward {
		return
	}
	const open, done = 1, 2
	states := make([]uint8, len(g.priors))
	type frame struct{ element, next int32 }
	for root := range g.priors {
		for stack := []frame{{int32(root), 0}}; len(stack) > 0 && states[root] != done; {
			top := &stack[len(stack)-1]
			states[top.element] = open
			parent, more := g.parent(top.element, top.next)
			switch top.next++; {
			case !more:
				states[top.element], stack = done, stack[:len(stack)-1]
			case states[parent] == open:
				var names []string
				for _, f := range stack[slices.IndexFunc(stack, func(f frame) bool { return f.element == parent }):] {
					names = append(names, p.env.ElementName(g.variableOf(f.element)))
				}
				v, _ := g.variableOf(parent)
				fault.Raise(compiler.CycleError(p.Store.Model, v, names))
			case states[parent] != done:
				stack = append(stack, frame{parent, 0})
			}
		}
	}
}

// dependencies links the elements of the series, numbered one variable after another, to their parents.
type dependencies struct {
	vars   []*expr.Variable
	first  []int32
	priors []priorCell
	// runsForward says that every parent comes before its child, so that there can be no circle.
	runsForward bool
}

type priorCell struct {
	parents *[]parentColumn
	cell    int32
}

type parentColumn struct {
	first    int32
	elements []int32
}

func (p *Problem) newDependencies(sites []*conjugacy.Site) *dependencies {
	g := &dependencies{vars: p.Store.Model.Recursive, runsForward: true}
	size := 0
	for _, v := range g.vars {
		g.first, size = append(g.first, int32(size)), size+conjugacy.Size(p.env, v)
	}
	var link []func()
	for _, site := range sites {
		child := slices.Index(g.vars, site.Factor.Var)
		if child < 0 {
			continue
		}
		parents, children := p.parentsOf(site, g), drawnElements(p.env, site)
		each := len(children) / max(p.env.Cells(site).Len, 1)
		for _, parent := range parents {
			for k, element := range children {
				g.runsForward = g.runsForward && parent.first+eval.At(parent.elements, k/each) < g.first[child]+element
			}
		}
		link = append(link, func() {
			for k, element := range children {
				g.priors[g.first[child]+element] = priorCell{&parents, int32(k / each)}
			}
		})
	}
	if !g.runsForward {
		g.priors = make([]priorCell, size)
		for _, work := range link {
			work()
		}
	}
	return g
}

func (p *Problem) parentsOf(site *conjugacy.Site, g *dependencies) []parentColumn {
	var parents []parentColumn
	for _, ref := range expr.Find(expr.Ref, append([]*expr.Node{site.Lower, site.Upper}, site.Args...)...) {
		at := slices.Index(g.vars, ref.Var)
		if at < 0 || len(expr.Variables(ref.Args...)) > 0 {
			continue
		}
		ends := []*expr.Node{ref}
		if ref.Uses(expr.EventIndexes) && !site.Factor.Family.DrawsShares() {
			ends = nil
			for _, end := range []*expr.Node{ref.Graph().Const(1), site.Event} {
				ends = append(ends, expr.Substitute(ref, map[int]*expr.Node{expr.EventRow: end, expr.EventColumn: end}))
			}
		}
		for _, end := range ends {
			parents = append(parents, parentColumn{g.first[at], conjugacy.Elements(p.env, site, end)})
		}
	}
	return parents
}

func (g *dependencies) parent(element, k int32) (int32, bool) {
	prior := g.priors[element]
	if prior.parents == nil || int(k) >= len(*prior.parents) {
		return 0, false
	}
	column := (*prior.parents)[k]
	return column.first + eval.At(column.elements, int(prior.cell)), true
}

func (g *dependencies) variableOf(element int32) (*expr.Variable, int) {
	at, _ := slices.BinarySearch(g.first, element+1)
	return g.vars[at-1], int(element - g.first[at-1])
}
