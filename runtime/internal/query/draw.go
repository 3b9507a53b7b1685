package query

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Draw is a distribution of one number, whose arguments are formulas. Those of a Categorical are its
// probabilities, one by one.
type Draw struct {
	Family       *dist.Family
	Args         []*expr.Node
	Lower, Upper *expr.Node // infinite where there is no truncation
	// doubtful says that the arguments may be invalid for some values of their unknowns.
	doubtful bool
}

// DrawOf returns the distribution of one number of a statement, in terms of its indexes. For an
// MvNormal that is the marginal of the element at EventRow. It is nil where there is no such formula.
func DrawOf(f *compiler.Factor, categories func(*expr.Node) int) *Draw {
	g := f.Subject.Graph()
	d := &Draw{Family: f.Family, Args: f.Args, Lower: g.Const(math.Inf(-1)), Upper: g.Const(math.Inf(1))}
	d.doubtful = len(f.Guards) > 0 || !f.Plain() || f.Family.Constrained()
	switch {
	case f.Family.DrawsCategory():
		d.Args = nil
		for k := range categories(f.CategoryCount) {
			d.Args = append(d.Args, expr.Substitute(f.Args[0],
				map[int]*expr.Node{expr.EventRow: g.Const(float64(k + 1))}))
		}
	case f.Family.IsMvNormal() && !f.Precision:
		d.Family = dist.Lookup("Normal")
		d.Args = []*expr.Node{
			f.Args[0], expr.Substitute(f.Args[1], map[int]*expr.Node{expr.EventColumn: g.Index(expr.EventRow)}),
		}
	case f.Family.New == nil:
		return nil
	}
	if f.Lower != nil {
		d.Lower = f.Lower
	}
	if f.Upper != nil {
		d.Upper = f.Upper
	}
	return d
}

func (d *Draw) formulas() []*expr.Node { return append([]*expr.Node{d.Lower, d.Upper}, d.Args...) }

func (d *Draw) plain() bool { return d.Lower.Is(math.Inf(-1)) && d.Upper.Is(math.Inf(1)) }

// Mapped returns the draw with each formula replaced.
func (d *Draw) Mapped(replace func(*expr.Node) *expr.Node) *Draw {
	formulas := d.formulas()
	for k, formula := range formulas {
		formulas[k] = replace(formula)
	}
	return &Draw{Family: d.Family, Lower: formulas[0], Upper: formulas[1], Args: formulas[2:], doubtful: d.doubtful}
}

// member returns the distribution at values of its formulas, or nil if they are not valid.
func (d *Draw) member(values []float64) dist.Dist {
	if d.Family.DrawsCategory() {
		return dist.Categorical{P: slices.Clone(values[2:])}
	}
	return conjugacy.Member(d.Family, values[2:], values[0], values[1])
}

func rowOf(columns [][]float64, row int) []float64 {
	values := make([]float64, len(columns))
	for k, column := range columns {
		values[k] = eval.At(column, row)
	}
	return values
}

// drawn is an unknown that follows from the solved parts: a predictive.
type drawn struct {
	variable *expr.Variable // whose noise it is
	order    int            // above that of its parents
	parents  []*expr.Node
	// at returns the distribution of an element, or nil if that has no formula.
	at func(ref *expr.Node) *Draw
	// For a vector with a precision matrix, givenRest has the variance of an element given its others.
	// Under a Wishart, its own tail has a power that is less by their number.
	givenRest func(ref *expr.Node) *Draw
	others    int
	// independent says that, given the parents, its elements are.
	independent bool
	// logarithm is a LogNormal's Normal twin.
	logarithm *expr.Variable
	// fresh marks a new observation, which no Drawer knows.
	fresh bool
}

func (e *Engine) addForward(f *compiler.Factor) {
	store := e.solution.Store
	d := &drawn{variable: f.Var, order: len(e.drawn), parents: store.Resolver(f.Inputs()...).RewriteAll(f.Inputs()),
		independent: f.Event == nil}
	d.at = e.elementsOf(f, DrawOf(f, store.Whole))
	if f.Precision {
		byPrecision := *f
		byPrecision.Precision, byPrecision.Args = false, []*expr.Node{f.Args[0], f.Args[1].Raised(-1)}
		d.givenRest, d.others = e.elementsOf(f, DrawOf(&byPrecision, store.Whole)), store.Whole(f.Event)-1
	}
	e.addDrawn(f.Var, d, f.Family)
}

// elementsOf returns what puts a draw, in terms of its statement's indexes, in terms of a Ref's subscripts.
func (e *Engine) elementsOf(f *compiler.Factor, general *Draw) func(ref *expr.Node) *Draw {
	store := e.solution.Store
	return func(ref *expr.Node) *Draw {
		indexes := map[int]*expr.Node{}
		for k, subscript := range f.Subject.Args {
			switch {
			case subscript.Op == expr.Index:
				indexes[subscript.Slot] = ref.Args[k]
			case subscript.Op != expr.Const && !subscript.Has(expr.Pending) || subscript.Uses(expr.RowIndexes):
				return nil
			}
		}
		if general == nil || f.Subject.Op != expr.Ref {
			return nil
		}
		return general.Mapped(func(n *expr.Node) *expr.Node { return expr.Substitute(store.Resolve(n), indexes) })
	}
}

func (e *Engine) addDrawn(v *expr.Variable, d *drawn, family *dist.Family) {
	e.drawn[v] = d
	if !family.IsLogNormal() {
		return
	}
	twin := *d
	twin.at = func(ref *expr.Node) *Draw {
		at := *d.at(ref)
		at.Family = dist.Lookup("Normal")
		return &at
	}
	d.logarithm = &expr.Variable{Name: "log(" + v.Name + ")", ID: v.ID, Shape: v.Shape, Support: expr.Everything()}
	e.drawn[d.logarithm] = &twin
	e.solution.Store.Shape(d.logarithm)
}

func (e *Engine) asExponential(n *expr.Node) *expr.Node {
	if d := e.drawn[n.Var]; n.Op == expr.Ref && d != nil && d.logarithm != nil {
		if at := d.at(n); at != nil && at.plain() {
			return e.graph.Make(expr.Ref, expr.Attr{Var: d.logarithm}, n.Args...).Map(expr.Exp)
		}
	}
	return nil
}

// Observe returns the formula for a new draw in each row, from a distribution in Cells and unknowns.
func (e *Engine) Observe(name string, draw *Draw) *expr.Node {
	v := &expr.Variable{
		Name: name, ID: len(e.solution.Store.Model.Variables) + len(e.drawn), Support: expr.Everything(),
	}
	e.solution.Store.Shape(v)
	e.addDrawn(v, &drawn{variable: v, order: len(e.drawn), at: func(*expr.Node) *Draw { return draw },
		independent: true, fresh: true}, draw.Family)
	return e.graph.Make(expr.Ref, expr.Attr{Var: v})
}

// predictive returns the term for a predictive that is not Gaussian, or nil if it must be sampled.
func (e *Engine) predictive(ref *expr.Node) *term {
	d := cmp.Or(e.noiseAlone(ref), e.drawn[ref.Var].at(ref))
	if d == nil {
		return nil
	}
	d = d.Mapped(e.logs.Rewrite)
	formulas := d.formulas()
	var random []int
	for k, formula := range formulas {
		if formula.Has(expr.Unknowns) {
			random = append(random, k)
		}
	}
	var posterior Formula
	var nesting int
	switch m := e.solution.Averager(formulas...); {
	case m != nil && !slices.ContainsFunc(formulas, e.expander.Active):
		posterior = e.mixedMembers(m, d)
	case m != nil && e.stateIn(formulas) != nil:
		posterior = e.mixedOverStates(m, d, e.stateIn(formulas))
	case d.Family.DrawsCategory():
		posterior = e.categorical(d)
	case len(random) == 1:
		posterior, nesting = e.compound(ref, d, random[0])
	}
	if posterior == nil {
		return nil
	}
	return &term{posterior: posterior, roots: e.rootsOf(ref), nesting: nesting}
}

// mixedMembers covers a draw whose arguments depend on held scalars alone.
func (e *Engine) mixedMembers(m *solve.Averager, d *Draw) Formula {
	m.Doubtful = d.doubtful
	arguments := e.compile(m.Local.RewriteAll(d.formulas())...)
	return func(in eval.Inputs) Result {
		return average(m, in, func(in eval.Inputs, given *solve.Conditional) conjugacy.Marginals {
			columns := arguments.All(in)
			memberOf := func(row int) dist.Dist {
				e.interrupt()
				member := d.member(rowOf(columns, row))
				if member == nil && given == nil {
					fault.Raise(solve.ErrInvalidArguments)
				}
				return member
			}
			if !d.plain() && in.Rows == 1 { // a truncated member keeps its moments, which may take an integral
				only := sync.OnceValue(func() dist.Dist { return memberOf(0) })
				return conjugacy.Marginals{Each: func(int) dist.Dist { return only() }}
			}
			return conjugacy.Marginals{Each: memberOf}
		})
	}
}

// categorical uses P(category) = E[its probability].
func (e *Engine) categorical(d *Draw) Formula {
	var shares []Formula
	for _, arg := range d.Args {
		if arg.Has(expr.Unknowns) && e.exact(arg) == nil {
			return nil
		}
		shares = append(shares, e.Prepare(arg))
	}
	return func(in eval.Inputs) Result {
		var result Result
		results := make([]Result, len(shares))
		for k, share := range shares {
			results[k] = share(in)
			result.Method = max(result.Method, results[k].Method)
		}
		result.Each = func(row int) dist.Dist {
			p := make([]float64, len(results))
			for k := range p {
				p[k] = results[k].At(row).Mean()
			}
			return dist.Categorical{P: p}
		}
		return result
	}
}

// mostNesting bounds the draws with a random argument that rest on one another. Each multiplies the cost of
// the integral, unless those before it have a formula.
const mostNesting = 2

// compound covers a draw with one random formula, whose place among the formulas is random.
func (e *Engine) compound(ref *expr.Node, d *Draw, random int) (posterior Formula, nesting int) {
	formulas := d.formulas()
	t := e.exact(formulas[random])
	if t == nil || t.nesting == mostNesting {
		return nil, 0
	}
	var sampled Formula
	if drawn := e.drawn[ref.Var].variable; t.nesting > 0 && drawn == ref.Var {
		sampled = e.sampled(ref)
	} else if t.nesting > 0 { // a LogNormal's twin is not drawn itself
		sampled = e.sampled(e.graph.Make(expr.Ref, expr.Attr{Var: drawn}, ref.Args...).Map(expr.Log))
	}
	formulas[random] = e.graph.Const(0)
	known := e.compile(formulas...)
	return func(in eval.Inputs) Result {
		argument, columns := t.posterior(in), known.All(in)
		if t.nesting > 0 && argument.Method != ClosedForm {
			return sampled(in)
		}
		return e.byRow(in.Rows, argument.Method, func(row int) (dist.Dist, Method) {
			x, values := argument.At(row), rowOf(columns, row)
			typical, given := d.along(values, random, x)
			if support := x.Support(); support.Lower == support.Upper {
				return typical, ClosedForm
			}
			byFormula := func(x dist.Dist) dist.Dist {
				if !d.plain() {
					return nil
				}
				return d.Family.Predictive(values[2:], random-2, x)
			}
			if exact := byFormula(x); exact != nil {
				return exact, ClosedForm
			}
			growths := make([]growth, len(values))
			for k, value := range values {
				growths[k] = constant(value)
			}
			growths[random] = growthOf(x, 1)
			g := d.growth(growths, 2)
			if mixture := mixtureOf(x); mixture != nil {
				if mixed := mixture.Map(byFormula); mixed != nil {
					return solve.Numerical{Dist: mixed, Power: g.Far().Power,
						Error: relativeError(x) * math.Sqrt(mixed.Variance())}, Quadrature
				}
			}
			return derived.Shared(derived.Compound(interruptible{x, e}, e.watching(given), g.Moments())), Quadrature
		})
	}, t.nesting + 1
}

func (e *Engine) watching(given func(float64) dist.Dist) func(float64) dist.Dist {
	return func(x float64) dist.Dist {
		e.interrupt()
		return given(x)
	}
}

// along returns the draw at the median of one of its formulas, and as a function of that formula. It
// raises an error unless the draw is defined for all but a negligible share of the formula's values.
func (d *Draw) along(values []float64, random int, x dist.Dist) (typical dist.Dist, given func(float64) dist.Dist) {
	at := func(value float64) dist.Dist {
		values[random] = value
		return d.member(values)
	}
	ends := sync.OnceValue(func() [2]float64 {
		return [2]float64{x.Quantile(solve.Negligible), x.UpperQuantile(solve.Negligible)}
	})
	if typical = at(x.Quantile(0.5)); typical == nil ||
		(d.doubtful || x.Support().Discrete) && (at(ends()[0]) == nil || at(ends()[1]) == nil) {
		fault.Raise(solve.ErrInvalidArguments)
	}
	return typical, func(value float64) dist.Dist {
		// Far out, a positive value can round to zero or overflow.
		for _, nearby := range []float64{value, min(max(value, ends()[0], 1e-300), ends()[1], 1e300)} {
			if member := at(nearby); member != nil {
				return member
			}
		}
		return typical
	}
}

// mixtureOf returns a distribution as a mixture over a grid's nodes, or nil.
func mixtureOf(x dist.Dist) *dist.Mixture {
	numerical, _ := x.(solve.Numerical)
	mixture, _ := numerical.Dist.(*dist.Mixture)
	return mixture
}
