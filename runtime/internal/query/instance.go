package query

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// instance is a function in one row.
type instance struct {
	*skeleton
	engine *Engine
	inputs []dist.Dist // of its one or two atoms
	cells  []float64
	// cutOff is the order from which the function's moments rest on tails that are not known, or 0.
	cutOff int
}

func (e *Engine) instance(s *skeleton, known [][]float64, row int, inputs ...dist.Dist) instance {
	return instance{
		skeleton: s, engine: e, inputs: inputs, cells: append(make([]float64, atomCells), rowOf(known, row)...),
	}
}

// solve takes the most exact way that there is.
func (i instance) solve() (dist.Dist, Method) {
	if exact := i.inClosedForm(); exact != nil {
		return exact, ClosedForm
	}
	if !i.isCostly() {
		switch d, method, err := i.integrate(); {
		case err == nil:
			return d, method
		case !errors.Is(err, derived.ErrUnresolved):
			fault.Raise(err)
		}
	}
	if i.engine.Exact {
		fault.Raise(ErrNotExact)
	}
	return i.sample(), Sampled
}

// inClosedForm covers a constant, what stays in a family, and a monotone function of one atom. Else it is nil.
func (i instance) inClosedForm() dist.Dist {
	alone := len(i.inputs) == 1
	if alone {
		if exact := i.inFamily(i.formula); exact != nil {
			return exact
		}
	}
	g := i.growth(i.formula)
	switch {
	case g.Sources == 0 && g.undefined:
		fault.Raise(derived.ErrUndefined)
	case g.Lo == g.Hi && !g.undefined:
		return dist.Point{Value: g.Lo}
	case !alone || g.Direction == tail.Wavering || g.undefined || i.formula.Op.Boolean():
		return nil
	}
	code, inputs := i.onScales()
	f := i.binary(code.value)
	monotone := derived.Monotone(inputs[0], func(x float64) float64 { return f(x, x) }, g.Direction != tail.Falling,
		i.moments(g))
	return i.inheriting(monotone, g)
}

// isCostly reports whether an atom is a mixture of so many nodes that integrating over it would take seconds.
func (i instance) isCostly() bool {
	const mostNodes = 4000
	if len(i.inputs) == 1 && isOrdering(i.formula) { // which needs only a few of its probabilities
		return false
	}
	return slices.ContainsFunc(i.inputs, func(x dist.Dist) bool {
		return mixtureOf(x) != nil && mixtureOf(x).Len() > mostNodes
	})
}

func (i instance) integrate() (dist.Dist, Method, error) {
	code, inputs := i.onScales()
	f, err := i.function(code, inputs)
	if err != nil {
		return nil, Quadrature, err
	}
	ties := i.falseTies(inputs)
	for k, x := range inputs {
		inputs[k] = interruptible{x, i.engine}
	}
	if isOrdering(code.formula) {
		return i.order(code, f, inputs, ties)
	}
	g := i.growth(i.formula)
	estimate, err := derived.Of(f, i.moments(g), inputs...)
	switch {
	case err != nil:
		return nil, Quadrature, err
	case i.formula.Op.Boolean():
		p := estimate.Mean()
		return numericalProbability(p, estimate.MeanError()+ties+probabilityError(p, i.inputs...)), Quadrature, nil
	case ties > mostFalseTies:
		return untrusted{derived.Shared(estimate)}, Quadrature, nil
	}
	return i.inheriting(estimate, g), Quadrature, nil
}

// order is the probability of an ordering.
func (i instance) order(code *code, f derived.Function, inputs []dist.Dist, ties float64) (dist.Dist, Method, error) {
	orEqual := code.formula.Op == expr.LessEqual
	p, absError, err := derived.Exceeds(f, orEqual, inputs...)
	if err != nil {
		return nil, Quadrature, err
	}
	if len(inputs) == 1 && isOrdering(i.formula) {
		left, right := i.growth(i.formula.Args[0]), i.growth(i.formula.Args[1])
		if tail.Sum(left.Negated(), right.Growth).Direction != tail.Wavering { // one crossing, and the CDF there
			return probability(p, i.inputs[0]), ClosedForm, nil
		}
	}
	if code != i.code[plainScale][plainScale]() && len(inputs) == 2 && len(code.seams) == 0 {
		// A smooth formula of continuous atoms has no true ties. Those that the scales have left are all error.
		other, _, err := derived.Exceeds(f, !orEqual, inputs...)
		if ties += math.Abs(other - p); err != nil {
			return nil, Quadrature, err
		}
	}
	return numericalProbability(p, absError+ties+probabilityError(p, i.inputs...)), Quadrature, nil
}

// onScales puts the atoms that crowd against a bound on a log scale. It returns them, and the code for those scales.
func (i instance) onScales() (*code, []dist.Dist) {
	const (
		near    = 0x1p-40 // a number this near a bound has under four digits of its distance from it
		crowded = 1e-7    // a probability there that could show
	)
	inputs := slices.Clone(i.inputs)
	var on [atomCells]scale
	for k, x := range inputs {
		if onBounds(x, near) > crowded {
			inputs[k], on[k] = onLogScale(x)
		}
	}
	return i.code[on[0]][on[1]](), inputs
}

// mostFalseTies is the probability of false ties that a result can bear. It is well below a sample's own error.
const mostFalseTies = 1e-4

// falseTies is the probability that two inputs both round to bounds, if the formula compares them.
func (i instance) falseTies(inputs []dist.Dist) float64 {
	const rounding = 0x1p-52
	compares := false
	expr.Walk(func(n *expr.Node) bool {
		compares = compares || isComparison(n) && isRandom(n.Args[0]) && isRandom(n.Args[1])
		return !compares
	}, i.formula)
	if !compares || len(inputs) == 1 {
		return 0
	}
	return onBounds(inputs[0], rounding) * onBounds(inputs[1], rounding)
}

// function returns the code as functions of the atoms' values, with the seams that matter for these inputs.
func (i instance) function(c *code, inputs []dist.Dist) (derived.Function, error) {
	const (
		// An exponent that moves by less than steep within three sds moves by a few units between two nodes.
		threeSDs, steep = 1.35e-3, 100
		mostSteep       = 64 // each costs a scan, and adds panels to all
	)
	f := derived.Function{Value: i.binary(c.value)}
	for _, seam := range c.seams {
		if !isAtomCell(seam) || inputs[seam.Slot].Support().Lower < 0 || inputs[seam.Slot].Support().Discrete {
			f.Seams = append(f.Seams, i.binary(compileCells(seam)))
		}
	}
	for _, phase := range c.phases {
		f.Phases = append(f.Phases, i.binary(compileCells(phase)))
	}
	bulk, count := i.enclosure(inputs, threeSDs), 0
	for _, exponent := range c.exponents {
		if r := bulk(exponent); r.Hi-r.Lo > steep {
			f.Seams, count = append(f.Seams, i.binary(compileCells(exponent))), count+1
		}
	}
	if count > mostSteep {
		return f, derived.ErrUnresolved
	}
	return f, nil
}

// enclosure holds the parts of the formula, unless an input lies in the given probability at one of its ends.
func (i instance) enclosure(inputs []dist.Dist, outside float64) func(*expr.Node) expr.Interval {
	return i.enclosureOver(func(atom int) expr.Interval { return between(inputs[atom], outside) })
}

// enclosureOver holds the parts of the formula while each atom stays in its range.
func (i instance) enclosureOver(rangeOf func(atom int) expr.Interval) func(*expr.Node) expr.Interval {
	return enclosure(func(n *expr.Node) (expr.Interval, bool) {
		switch {
		case isAtomCell(n):
			return rangeOf(n.Slot), true
		case n.Op == expr.Cell:
			return point(i.cells[n.Slot]), true
		}
		return expr.Interval{}, false
	})
}

// newInputs returns the inputs of a program in Cells, and their values, of which the first are the atoms'.
func (i instance) newInputs() (in eval.Inputs, cells []float64) {
	cells = slices.Clone(i.cells)
	return eval.Inputs{Rows: 1, Columns: slices.Collect(slices.Chunk(cells, 1))}, cells
}

// binary returns a program as a function of the atoms' values, for one goroutine.
func (i instance) binary(program *eval.Program) derived.Binary {
	in, cells := i.newInputs()
	runner := program.NewRunner()
	return func(a, b float64) float64 {
		i.engine.interrupt()
		cells[0], cells[1] = a, b
		return runner.Run(in)[0][0]
	}
}

func (i instance) growth(n *expr.Node) growth {
	return growthOfFormula(n, func(n *expr.Node) bool { return n.Op == expr.Cell }, func(cell *expr.Node) growth {
		if !isAtomCell(cell) {
			return constant(i.cells[cell.Slot])
		}
		return growthOf(i.inputs[cell.Slot], 1<<cell.Slot)
	})
}

// sample draws the function from its atoms' own distributions.
func (i instance) sample() dist.Dist {
	code, inputs := i.onScales()
	s := newSampler(i.engine, code.formula, nil, randomParts{}.has, eval.BindCells)
	source := func(rng *rand.Rand) func() eval.Inputs {
		in, cells := i.newInputs()
		return func() eval.Inputs {
			for k, x := range inputs {
				cells[k] = x.Rand(rng)
			}
			return in
		}
	}
	var d dist.Dist
	if drawn := s.run(1, source); code.formula.Op.Boolean() {
		d = drawn.probability(0, Draws)
	} else {
		g := i.growth(i.formula)
		unseen := drawn.unseen(0, i.enclosure(inputs, derived.UnseenBeyond))
		sample := derived.FromDraws(drawn.values[0],
			derived.Outlook{Moments: i.moments(g), Range: g.Range, Unseen: unseen})
		sample.Thin(thinning)
		d = derived.Shared(sample)
	}
	if i.falseTies(inputs) > mostFalseTies {
		return untrusted{d}
	}
	return d
}
