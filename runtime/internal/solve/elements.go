package solve

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// perElement is the posterior of vectors whose elements are unconnected: a product with a part for each element.
type perElement struct {
	plan     *planning.PerElement
	env      *env
	elements []Posterior
}

func (p *Problem) preparePerElement(plan *planning.PerElement) func() Posterior {
	single, envs := p.splitElements(plan)
	// Small counts leave most elements with the same statistics as another, and so with the same posterior.
	var solvers []func() Posterior
	places, known, slots := make([]int, len(envs)), map[string]int{}, needlessSlots(plan, single)
	for k, e := range envs {
		key := statisticsKey(e, single.Covers().Sites, slots)
		if _, seen := known[key]; !seen {
			known[key], solvers = len(solvers), append(solvers, p.prepare(single, e))
		}
		places[k] = known[key]
	}
	return func() Posterior {
		whole, solved := &perElement{plan: plan, env: p.env}, make([]Posterior, len(solvers))
		parallel.Each(p.ctx, len(solvers), func(k int) { solved[k] = solvers[k]() })
		for _, place := range places {
			whole.elements = append(whole.elements, solved[place])
		}
		return whole
	}
}

// needlessSlots returns, for each site, the column that only says which element a cell is of, or −1 if a formula reads
// that too.
func needlessSlots(plan *planning.PerElement, single planning.Node) (slots []int) {
	for k, subscript := range planning.ElementAxis(plan.Sites) {
		if slots = append(slots, subscript.Slot); slices.Contains(
			expr.Find(expr.Cell, single.Covers().Sites[k].Formulas()...), subscript) {
			slots[k] = -1
		}
	}
	return slots
}

// statisticsKey is equal for two elements only if all the numbers in their cells are, but for one column of each site.
func statisticsKey(e *env, sites []*conjugacy.Site, skipped []int) string {
	var key []byte
	add := func(numbers ...float64) {
		for _, x := range numbers {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(x))
		}
	}
	for k, site := range sites {
		cells := e.Cells(site)
		add(float64(cells.Len))
		for slot, column := range cells.Columns {
			if slot != skipped[k] {
				add(column...)
			}
		}
		for _, x := range cells.Grams {
			add(x.Hi, x.Lo)
		}
	}
	return string(key)
}

// splitElements returns the plan for vectors of one element, and each element's own cells.
func (p *Problem) splitElements(planned *planning.PerElement) (planning.Node, []*env) {
	one, length := p.Store.Model.Graph.Const(1), conjugacy.Size(p.env, planned.Vars[0])
	sites, cellsOf := make([]*conjugacy.Site, len(planned.Sites)), make([][][]int32, len(planned.Sites))
	for k, subscript := range planning.ElementAxis(planned.Sites) {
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
	oneScalar := func(*expr.Variable) int { return 1 }
	planner := &planning.Planner{}
	planner.Model, planner.Rules, planner.Scalars = p.Store.Model, p.Planner.Rules, oneScalar
	single := fault.Must(planner.Parts(sites))[0]
	elements := make([]*env, length)
	for element := range elements {
		e := &env{
			store: p.Store, folded: map[*conjugacy.Site]*fold.Folded{}, only: element, tail: p.env.tail, ctx: p.ctx,
		}
		for k, site := range sites {
			e.folded[site] = &fold.Folded{Site: site, Cells: p.env.Cells(planned.Sites[k]).Pick(cellsOf[k][element])}
		}
		elements[element] = e
	}
	return single, elements
}

func (w *perElement) Plan() planning.Node                    { return w.plan }
func (w *perElement) Block(ref *expr.Node) *expr.Node        { return ref.Args[0] }
func (w *perElement) Piece(v *expr.Variable) *planning.Piece { return w.elements[0].Piece(v) }
func (w *perElement) Pointwise() float64                     { return 0 }
func (w *perElement) Typical() *Conditional                  { return nil }

func (w *perElement) local(ref *expr.Node) *expr.Node {
	return ref.Graph().Make(expr.Ref, ref.Attr, ref.Graph().Const(1))
}

func (w *perElement) Evidence() (logEvidence, absError float64) {
	for _, element := range w.elements {
		share, itsError := element.Evidence()
		logEvidence, absError = logEvidence+share, absError+itsError
	}
	return logEvidence, absError
}

func (w *perElement) Points() (points int) {
	for _, element := range w.elements {
		points += element.Points()
	}
	return points
}

func (w *perElement) Marginals(v *expr.Variable, elements []int32) conjugacy.Marginals {
	return conjugacy.Marginals{Each: func(row int) dist.Dist {
		return w.elements[eval.At(elements, row)].Marginals(v, []int32{0}).At(0)
	}}
}

func (w *perElement) average(ctx context.Context, a averaged) conjugacy.Marginals {
	blocks := a.blocks()
	return conjugacy.Marginals{Each: func(row int) dist.Dist {
		one := a
		one.Inputs = a.Window(row, 1)
		return w.elements[int(eval.At(blocks, row))-1].average(ctx, one).At(0)
	}}
}

func (w *perElement) drawer(d drawing) func(*rand.Rand, expr.Values) {
	draws := make([]func(*rand.Rand, expr.Values), len(w.elements))
	for k, element := range w.elements {
		draws[k] = element.drawer(d)
	}
	return func(rng *rand.Rand, into expr.Values) {
		for k, draw := range draws {
			draw(rng, narrowed(into, w.plan.Vars, k))
		}
	}
}

// leaveOut puts the elements' scores back in the order of the site's rows.
func (w *perElement) leaveOut(ctx context.Context, site *conjugacy.Site) []float64 {
	place := slices.Index(w.plan.Sites, site)
	byElement := make([][]float64, len(w.elements))
	for k, element := range w.elements {
		byElement[k] = element.leaveOut(ctx, element.Plan().Covers().Sites[place])
	}
	cells := w.env.Cells(site)
	subscripts := cells.Columns[planning.ElementAxis(w.plan.Sites)[place].Slot]
	scores := make([]float64, 0, cells.Len)
	for cell := 0; cell < cells.Len; cell += w.env.cellsPerRow(site) {
		rest := &byElement[int(eval.At(subscripts, cell))-1]
		scores, *rest = append(scores, (*rest)[0]), (*rest)[1:]
	}
	return scores
}

func (w *perElement) warnings() []lang.Warning {
	for _, element := range w.elements {
		if warnings := element.warnings(); warnings != nil {
			return warnings
		}
	}
	return nil
}

// narrowed returns the part of some values that one element's posterior fills.
func narrowed(values expr.Values, vars []*expr.Variable, element int) expr.Values {
	part := make(expr.Values, len(values))
	for _, v := range vars {
		part[v.ID] = values[v.ID][element : element+1]
	}
	return part
}
