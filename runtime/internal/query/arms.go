package query

import (
	"fmt"
	"math"
	"slices"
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
	// Two arms are one and the same where their shapes are, and the values of their known parts.
	shape     string
	known     *eval.Program
	footprint func(eval.Inputs) func(int) footprint
	varies    bool // by row
}

// armOf returns nil for a formula that is known, or must be sampled.
func (e *Engine) armOf(n *expr.Node) *arm {
	const deepest = 12 // its shape spells out the parts that it shares
	if !n.Has(expr.Unknowns) || n.Depth() > deepest {
		return nil
	}
	t := e.exact(n)
	if t == nil {
		return nil
	}
	var known []*expr.Node
	var shape []byte
	var spell func(*expr.Node)
	spell = func(part *expr.Node) {
		if !part.Has(expr.Unknowns) {
			known, shape = append(known, part), append(shape, '#')
			return
		}
		shape = fmt.Appendf(shape, "%d %p(", part.Op, part.Var)
		for _, arg := range part.Args {
			spell(arg)
		}
		shape = append(shape, ')')
	}
	spell(n)
	return &arm{t, string(shape), e.compile(known...), e.footprints(t.roots), n.Has(expr.Cells)}
}

// armIn is an arm in some rows.
type armIn struct {
	identity  func(row int) string
	rests     func(row int) footprint
	posterior func() Result
}

func (a *arm) in(in eval.Inputs) armIn {
	known := a.known.All(in)
	return armIn{
		identity:  func(row int) string { return fmt.Sprint(a.shape, rowOf(known, row)) },
		rests:     a.footprint(in),
		posterior: sync.OnceValue(func() Result { return a.posterior(in) }),
	}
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
func (e *Engine) fields(list []*arm, lowest bool, in eval.Inputs) func(row int) *field {
	if !slices.ContainsFunc(list, func(a *arm) bool { return a.varies }) {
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
			byArms[key] = e.newField(arms, identities, row, lowest)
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
		r.relativeError, spread = max(r.relativeError, relativeError(arms[k])), max(spread, math.Sqrt(arms[k].Variance()))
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
