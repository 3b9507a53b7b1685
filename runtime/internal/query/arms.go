package query

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// arm is a formula with a posterior of its own, which races others.
type arm struct {
	*term
	formula *expr.Node
	// known gives the values of the formula's known parts, in the columns that places lists.
	known     *eval.Program
	places    map[*expr.Node]int
	footprint func(eval.Inputs) func(int) footprint
}

// armOf returns nil for a formula that is known, or must be sampled.
func (e *Engine) armOf(n *expr.Node) *arm {
	const deepest = 12 // its identity spells out the parts that it shares
	if !n.Has(expr.Unknowns) || n.Depth() > deepest {
		return nil
	}
	a := &arm{term: e.exact(n), formula: n, places: map[*expr.Node]int{}}
	if a.term == nil {
		return nil
	}
	var known []*expr.Node
	expr.Walk(func(part *expr.Node) bool {
		if !part.Has(expr.Unknowns) {
			a.places[part], known = len(known), append(known, part)
		}
		return part.Has(expr.Unknowns)
	}, n)
	a.known, a.footprint = e.compile(known...), e.footprints(a.roots)
	return a
}

func (a *arm) varies() bool { return a.formula.Has(expr.Cells) }

// armIn is an arm in some rows.
type armIn struct {
	*arm
	columns   [][]float64 // of its known parts
	rests     func(row int) footprint
	posterior func() Result
}

func (a *arm) in(in eval.Inputs) armIn {
	return armIn{a, a.known.All(in), a.footprint(in), sync.OnceValue(func() Result { return a.posterior(in) })}
}

// identity spells the arm out with a row's numbers in it. Two arms are one and the same where that is.
func (a armIn) identity(row int) string { return string(a.spell(nil, a.formula, row)) }

func (a armIn) spell(text []byte, n *expr.Node, row int) []byte {
	value := func(part *expr.Node) float64 {
		if place, known := a.places[part]; known {
			return eval.At(a.columns[place], row)
		}
		return part.Value
	}
	if !n.Has(expr.Unknowns) {
		return append(strconv.AppendFloat(text, value(n), 'g', -1, 64), ' ')
	}
	for k, arg := range n.Args {
		if (n.Op == expr.Mul || n.Op == expr.Div && k == 1) && value(arg) == 1 { // as the graph drops a constant 1
			return a.spell(text, n.Args[1-k], row)
		}
	}
	text = fmt.Appendf(text, "%d %p(", n.Op, n.Var)
	for _, arg := range n.Args {
		text = a.spell(text, arg, row)
	}
	return append(text, ')')
}

// uncorrelated prepares the test of whether some arms are jointly Normal with no correlation, and so independent
// though one rule solves them together. It fails for arms that vary by row.
//
// Var(Σ cₖxₖ/sdₖ) − Σ cₖ² is a quadratic form in c with the correlations as its terms. At a random c, it is 0 only
// if they all are.
func (e *Engine) uncorrelated(arms []*arm) func() bool {
	const rounding = 1e-12 // for each arm
	var distinct []*arm
	var terms []*expr.Node
	seen := map[*expr.Node]bool{}
	for _, a := range arms {
		if a.varies() {
			return func() bool { return false }
		}
		if !seen[a.formula] {
			terms = append(terms, e.graph.Cell(len(distinct)).Times(a.formula))
			distinct, seen[a.formula] = append(distinct, a), true
		}
	}
	var sum *term
	if !slices.ContainsFunc(distinct, func(a *arm) bool { return slices.ContainsFunc(a.roots, root.isAveraged) }) {
		sum = e.gaussian(e.graph.Apply(expr.Add, terms...))
	}
	return sync.OnceValue(func() bool {
		if sum == nil {
			return false
		}
		rng, in, squares := e.stream(0), eval.Inputs{Rows: 1}, 0.0
		for _, a := range distinct {
			c, sd := 1+rng.Float64(), math.Sqrt(a.posterior(eval.Inputs{Rows: 1}).At(0).Variance())
			in.Columns, squares = append(in.Columns, []float64{c / sd}), squares+c*c
		}
		total, isNormal := sum.posterior(in).At(0).(dist.Normal)
		return isNormal && math.Abs(total.Var-squares) <= rounding*squares
	})
}

// entrant is an arm in one row.
type entrant struct {
	armIn
	row int
}

// field is the distinct arms of a list, in one row.
type field struct {
	arms        []entrant
	entrant     []int            // for each place in the list, the one among arms
	places      map[string][]int // in the list, by identity
	rests       footprint
	independent bool
	race        func() *race
}

// fields returns each row's field. Rows with the same arms share one, and so one race.
func (e *Engine) fields(list []*arm, uncorrelated func() bool, lowest bool, in eval.Inputs) func(row int) *field {
	if !slices.ContainsFunc(list, (*arm).varies) {
		in = in.Window(0, 1)
	}
	arms := make([]armIn, len(list))
	for k, a := range list {
		arms[k] = a.in(in)
	}
	fields, byArms := make([]*field, in.Rows), map[string]*field{}
	for row := range fields {
		identities := make([]string, len(arms))
		for k, a := range arms {
			identities[k] = a.identity(row)
		}
		key := strings.Join(identities, ",")
		if byArms[key] == nil {
			f := e.newField(arms, identities, row, lowest)
			f.independent, byArms[key] = f.independent || uncorrelated(), f
		}
		fields[row] = byArms[key]
	}
	return func(row int) *field { return fields[min(row, len(fields)-1)] }
}

func (e *Engine) newField(arms []armIn, identities []string, row int, lowest bool) *field {
	f := &field{entrant: make([]int, len(arms)), places: map[string][]int{}, rests: footprint{}, independent: true}
	for k, identity := range identities {
		if before := f.places[identity]; before != nil {
			f.entrant[k] = f.entrant[before[0]]
		} else {
			f.entrant[k], f.arms = len(f.arms), append(f.arms, entrant{arms[k], row})
			f.independent = f.rests.join(arms[k].rests(row)) && f.independent
		}
		f.places[identity] = append(f.places[identity], k)
	}
	f.race = sync.OnceValue(func() *race { return e.runRace(f.arms, lowest) })
	return f
}

// race is a derived.Race, with what its arms pass on.
type race struct {
	derived.Race
	method        Method
	relativeError float64
}

// runRace returns nil if an arm is not continuous, or the integral fails.
func (e *Engine) runRace(entrants []entrant, lowest bool) *race {
	r, arms := &race{method: Quadrature}, make([]dist.Dist, len(entrants))
	spread := 0.0
	for k, a := range entrants {
		arms[k], r.method = a.posterior().At(a.row), max(r.method, a.posterior().Method)
		if r.method == Sampled || !hasDensity(arms[k]) {
			return nil
		}
		r.relativeError = max(r.relativeError, relativeError(arms[k]))
		spread = max(spread, math.Sqrt(arms[k].Variance()))
	}
	arms, value := onCommonScale(arms)
	sign := 1.0
	if lowest {
		sign = -1
		for k, x := range arms {
			arms[k] = dist.Affine(x, -1, 0)
		}
	}
	var err error
	signed := func(u float64) float64 { return sign * value(sign*u) }
	if r.Race, err = derived.RunRace(e.ctx, arms, signed, spread); err != nil {
		return nil
	}
	r.Mean, r.MeanError = sign*r.Mean, r.MeanError+r.relativeError*spread
	return r
}

// hasDensity reports whether a distribution is continuous, and has a density that needs no integral of its own.
func hasDensity(x dist.Dist) bool {
	_, estimated := x.(derived.Estimate)
	_, numerical := x.(solve.Numerical)
	support := x.Support()
	return (!estimated || numerical) && !support.Discrete && support.Lower < support.Upper
}

// onCommonScale puts the arms on a log scale if they all have the same one. It also returns the way back.
func onCommonScale(arms []dist.Dist) ([]dist.Dist, func(float64) float64) {
	images := make([]dist.Dist, len(arms))
	var common scale
	for k, x := range arms {
		var own scale
		if images[k], own = onLogScale(x); own == plainScale || k > 0 && own != common {
			return arms, func(x float64) float64 { return x }
		}
		common = own
	}
	return images, common.undo().Unary()
}
