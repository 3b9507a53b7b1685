package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// function is a formula in one or two atoms. In its skeleton they are the first two Cells, and the
// parts that the row decides are the others.
type function struct {
	atoms    []*term
	nodes    []*expr.Node // of the atoms
	skeleton *expr.Node
	known    *eval.Program
	// programs give the skeleton's value, or for a comparison its right side less its left, and then its seams.
	programs []*eval.Program
	seed     uint64
}

const atomCells = 2

// split finds a formula's atoms, or returns nil if it has more than two.
func (e *Engine) split(n *expr.Node) *function {
	f, oneRef, failed := &function{seed: e.seed}, len(expr.Find(expr.Ref, n)) == 1, false
	var known []*expr.Node
	asAtom := func(part *expr.Node) *expr.Node {
		if oneRef && part.Op != expr.Ref || e.atom(part) == nil {
			return nil
		}
		if !slices.Contains(f.nodes, part) {
			f.nodes, f.atoms = append(f.nodes, part), append(f.atoms, e.atom(part))
		}
		failed = failed || len(f.atoms) > atomCells || e.atom(part).nesting == mostNesting
		return e.graph.Cell(slices.Index(f.nodes, part))
	}
	f.skeleton = expr.NewRewriter(func(part *expr.Node) *expr.Node {
		switch {
		case failed:
			return part
		case !part.Has(expr.Unknowns):
			known = append(known, part)
			return e.graph.Cell(atomCells + len(known) - 1)
		case isOrdering(part) && !oneRef && part.Args[0].Has(expr.Unknowns) && part.Args[1].Has(expr.Unknowns):
			if gap := asAtom(part.Args[1].Minus(part.Args[0])); gap != nil {
				return e.graph.Const(0).Map(part.Op, gap)
			}
		}
		atom := asAtom(part)
		failed = failed || atom == nil && !part.Op.Pure()
		return atom
	}).Rewrite(n)
	if failed {
		return nil
	}
	value := f.skeleton
	if isOrdering(value) {
		value = value.Args[1].Minus(value.Args[0])
	}
	for _, formula := range append([]*expr.Node{value}, seams(value)...) {
		f.programs = append(f.programs, eval.Compile([]*expr.Node{formula}, eval.BindCells))
	}
	f.known = e.compile(known...)
	return f
}

// outcome turns the result of the first program into the function's value.
func (f *function) outcome(result float64) float64 {
	if isOrdering(f.skeleton) {
		return f.skeleton.Op.Binary()(0, result)
	}
	return result
}

func isOrdering(n *expr.Node) bool { return n.Op == expr.Less || n.Op == expr.LessEqual }

// seams returns formulas that change sign wherever a skeleton may jump, kink or have a pole.
func seams(skeleton *expr.Node) []*expr.Node {
	var found []*expr.Node
	expr.Walk(func(n *expr.Node) bool {
		switch {
		case isOrdering(n) || n.Op == expr.Min || n.Op == expr.Max:
			for k, left := range n.Args {
				for _, right := range n.Args[:k] {
					found = append(found, left.Minus(right))
				}
			}
		case n.Op == expr.Abs || n.Op == expr.Pow && n.Args[1].Value < 0:
			found = append(found, n.Args[0])
		case n.Op == expr.Mod:
			found = append(found, n.Args[0].Scaled(math.Pi).Over(n.Args[1]).Map(expr.Sin))
		case n.Op == expr.Div:
			found = append(found, n.Args[1])
		}
		return true
	}, skeleton)
	return slices.DeleteFunc(found, func(n *expr.Node) bool { return !isRandom(n) })
}

func isRandom(n *expr.Node) bool {
	return slices.ContainsFunc(expr.Find(expr.Cell, n), func(cell *expr.Node) bool { return cell.Slot < atomCells })
}

// instance is a function in one row.
type instance struct {
	*function
	laws  []dist.Dist
	cells []float64
	// cutOff is the order from which the function's moments rest on tails that are not known, or 0.
	cutOff int
}

func (f *function) instance(known [][]float64, row int, laws ...dist.Dist) instance {
	return instance{function: f, laws: laws, cells: append(make([]float64, atomCells), rowOf(known, row)...)}
}

// scalars returns the function's programs as functions of the atoms' values.
func (i instance) scalars() []func(a, b float64) float64 {
	cells := slices.Clone(i.cells)
	in := eval.Inputs{Rows: 1, Columns: slices.Collect(slices.Chunk(cells, 1))}
	var functions []func(a, b float64) float64
	for _, program := range i.programs {
		runner := program.NewRunner()
		functions = append(functions, func(a, b float64) float64 {
			cells[0], cells[1] = a, b
			return runner.Run(in)[0][0]
		})
	}
	return functions
}

func (i instance) growth(n *expr.Node) growth {
	return growthOfFormula(n, func(n *expr.Node) bool { return n.Op == expr.Cell }, func(cell *expr.Node) growth {
		if cell.Slot >= atomCells {
			return constant(i.cells[cell.Slot])
		}
		slot := min(cell.Slot, len(i.laws)-1)
		return growthOf(i.laws[slot], 1<<slot)
	})
}

// byRow works each row's distribution out now, so that its errors and its method are known.
func (e *Engine) byRow(rows int, least Method, find func(row int) (dist.Dist, Method)) Result {
	laws, methods := make([]dist.Dist, rows), make([]Method, rows)
	parallel.EachSmall(e.ctx, rows, func(row int) { laws[row], methods[row] = find(row) })
	return Result{conjugacy.Laws{Each: func(row int) dist.Dist { return laws[row] }}, max(least, slices.Max(methods))}
}

func (e *Engine) ofOne(f *function) Formula {
	return func(in eval.Inputs) Result {
		atom, known := f.atoms[0].laws(in), f.known.All(in)
		return e.byRow(in.Rows, atom.Method, func(row int) (dist.Dist, Method) {
			return f.instance(known, row, atom.At(row)).withSureTails(instance.ofOne)
		})
	}
}

// ofOne also serves where both atoms are one and the same.
func (i instance) ofOne() (dist.Dist, Method) {
	x, skeleton := i.laws[0], i.skeleton
	if exact := i.inFamily(skeleton); exact != nil {
		return exact, ClosedForm
	}
	var functions []func(float64) float64
	for _, scalar := range i.scalars() {
		functions = append(functions, func(x float64) float64 { return scalar(x, x) })
	}
	if isOrdering(skeleton) {
		p, absError, err := derived.ExceedsOne(x, functions[0], skeleton.Op == expr.LessEqual)
		fault.Check(err)
		if left, right := i.growth(skeleton.Args[0]), i.growth(skeleton.Args[1]); sum(left.negated(), right).direction != wavering {
			return probability(p, x), ClosedForm
		}
		return numericalProbability(p, absError+probabilityError(p, x)), Quadrature
	}
	if support := x.Support(); support.Lower == support.Upper {
		value := functions[0](support.Lower)
		if math.IsNaN(value) {
			fault.Raise(derived.ErrUndefined)
		}
		return dist.Point{Value: value}, ClosedForm
	}
	g := i.growth(skeleton)
	if g.direction == wavering && i.isSmooth() {
		if value, level := i.level(); level {
			return dist.Point{Value: value}, ClosedForm
		}
	}
	if g.direction != wavering && !g.undefined && !skeleton.Op.Boolean() {
		return inheriting(derived.Monotone(x, functions[0], g.direction != falling, i.moments(g)), x), ClosedForm
	}
	if i.isCostly() {
		return i.fromDraws(), Sampled
	}
	return i.finish(fault.Must(derived.OfOne(x, functions[0], i.moments(g), functions[1:]...))), Quadrature
}

func (i instance) finish(law derived.Law) dist.Dist {
	if i.skeleton.Op.Boolean() {
		return numericalProbability(law.Mean(), law.MeanError())
	}
	return inheriting(law, i.laws...)
}

func (e *Engine) ofTwo(f *function, sampled Formula) Formula {
	same := e.graph.Const(0)
	if a, b := f.nodes[0], f.nodes[1]; a.Op == expr.Ref && b.Op == expr.Ref && a.Var == b.Var {
		same = e.offset(a).Map(expr.Equal, e.offset(b))
	}
	relation := e.compile(same, e.overlap(f.atoms[0], f.atoms[1]))
	return func(in eval.Inputs) Result {
		related := relation.All(in)
		for row := range in.Rows {
			if eval.At(related[0], row) == 0 && eval.At(related[1], row) != 0 {
				return sampled(in)
			}
		}
		a, b, known := f.atoms[0].laws(in), f.atoms[1].laws(in), f.known.All(in)
		return e.byRow(in.Rows, Quadrature, func(row int) (dist.Dist, Method) {
			if eval.At(related[0], row) != 0 {
				return f.instance(known, row, a.At(row)).ofSame()
			}
			i := f.instance(known, row, a.At(row), b.At(row))
			if i.isCostly() {
				return i.fromDraws(), Sampled
			}
			return i.withSureTails(func(i instance) (dist.Dist, Method) { return i.ofTwo(), Quadrature })
		})
	}
}

// isSmooth reports whether the function has no step or kink, behind which a rare value could hide.
func (i instance) isSmooth() bool {
	smooth := true
	expr.Walk(func(n *expr.Node) bool {
		smooth = smooth && !n.Op.Boolean() && !slices.Contains([]expr.Op{expr.Min, expr.Max, expr.Abs, expr.Mod}, n.Op)
		return smooth
	}, i.skeleton)
	return smooth
}

// level returns the value of a function that does not change with its one atom, as t/t does not.
func (i instance) level() (float64, bool) {
	function, x := i.scalars()[0], i.laws[0]
	at := func(p float64) float64 { return function(x.Quantile(p), x.Quantile(p)) }
	value := at(0.43)
	return value, !x.Support().Discrete && !slices.ContainsFunc([]float64{1e-12, 1e-3, 0.2, 0.7, 1 - 1e-3, 1 - 1e-12}, func(p float64) bool { return at(p) != value })
}

// ofSame covers the row of p[j] > p["A"] in which j is A.
func (i instance) ofSame() (dist.Dist, Method) {
	value, level := i.level()
	if !level {
		return i.withSureTails(instance.ofOne)
	}
	return dist.Point{Value: i.outcome(value)}, ClosedForm
}

func (i instance) ofTwo() dist.Dist {
	a, b, functions := i.laws[0], i.laws[1], i.scalars()
	if isOrdering(i.skeleton) && !slices.ContainsFunc(expr.Find(expr.Less, i.skeleton.Args...), isRandom) {
		p, absError, err := derived.Exceeds(a, b, functions[0], i.skeleton.Op == expr.LessEqual)
		fault.Check(err)
		return numericalProbability(p, absError+probabilityError(p, a, b))
	}
	if value := functions[0]; isOrdering(i.skeleton) {
		functions = append([]func(a, b float64) float64{func(a, b float64) float64 { return i.outcome(value(a, b)) }}, functions...)
	}
	return i.finish(fault.Must(derived.OfTwo(a, b, functions[0], i.moments(i.growth(i.skeleton)), functions[1:]...)))
}

// inFamily returns the distribution of a chain of operations on the atom, where package dist has it.
func (i instance) inFamily(n *expr.Node) dist.Dist {
	if n.Op == expr.Cell {
		return i.laws[0]
	}
	random, values := -1, make([]float64, len(n.Args))
	for k, arg := range n.Args {
		switch {
		case !isRandom(arg):
			values[k] = expr.Evaluate(arg, func(cell *expr.Node) float64 { return i.cells[cell.Slot] })
		case random >= 0:
			return nil
		default:
			random = k
		}
	}
	if random < 0 || slices.ContainsFunc(values, func(x float64) bool { return math.IsNaN(x - x) }) {
		return nil
	}
	x := i.inFamily(n.Args[random])
	if x == nil {
		return nil
	}
	return apply(n.Op, x, random, values)
}

// apply maps a distribution through an operation of which it is one argument, or returns nil. values
// holds the other arguments, and 0 in its place.
func apply(op expr.Op, x dist.Dist, place int, values []float64) dist.Dist {
	other := expr.Compute(expr.Add, nil, values)
	_, numerical := x.(estimated)
	positive := x.Support().Lower >= 0 && !x.Support().Discrete && !numerical
	normal, isNormal := x.(dist.Normal)
	logNormal, isLogNormal := x.(dist.LogNormal)
	switch {
	case op == expr.Add:
		return affine(x, 1, other)
	case op == expr.Neg:
		return affine(x, -1, 0)
	case op == expr.Mul:
		return affine(x, other, 0)
	case op == expr.Div && place == 0 && other != 0:
		return affine(x, 1/other, 0)
	case op == expr.Div && place == 1 && positive:
		return dist.Affine(dist.Power(x, -1), other, 0)
	case op == expr.Pow && place == 0 && positive:
		return dist.Power(x, other)
	case op == expr.Sqrt && positive:
		return dist.Power(x, 0.5)
	case op == expr.Exp && isNormal:
		return dist.LogNormal{MeanLog: normal.Mu, Var: normal.Var}
	case op == expr.Log && isLogNormal:
		return dist.Normal{Mu: logNormal.MeanLog, Var: logNormal.Var}
	case op >= expr.Less && op <= expr.NotEqual:
		return probability(compared(op, x, place, other), x)
	}
	return nil
}

// compared is the probability of a comparison with a number.
func compared(op expr.Op, x dist.Dist, place int, c float64) float64 {
	below := c
	if support := x.Support(); support.Discrete || support.Lower == support.Upper {
		below = math.Nextafter(c, math.Inf(-1))
	}
	switch {
	case op == expr.Equal:
		return max(min(x.CDF(c)-x.CDF(below), 1), x.Survival(below)-x.Survival(c))
	case op == expr.NotEqual:
		return x.CDF(below) + x.Survival(c)
	case place == 0 && op == expr.Less:
		return x.CDF(below)
	case place == 0:
		return x.CDF(c)
	case op == expr.Less:
		return x.Survival(c)
	}
	return x.Survival(below)
}

func affine(x dist.Dist, scale, offset float64) dist.Dist {
	n, ok := x.(solve.Numerical)
	switch _, numerical := x.(estimated); {
	case scale == 0 || !numerical:
		return dist.Affine(x, scale, offset)
	case ok:
		return n.Affine(scale, offset)
	}
	return nil
}
