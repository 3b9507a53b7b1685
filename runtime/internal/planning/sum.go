package planning

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang"
)

// Sum adds up the closed forms that the rules give for each combination of some discrete unknowns, its Held.
// Under a node that holds other unknowns fixed, it is the Match of a Piece.
type Sum struct {
	Integral
	// terms is the number of combinations, with those that the priors rule out.
	terms float64

	part   *Part
	ranges conjugacy.Ranges
}

// Method is ClosedForm.
func (*Sum) Method() Method { return ClosedForm }

// AsPiece returns the sum as one rule for all its unknowns.
func (s *Sum) AsPiece() *Piece { return &Piece{s.part, s} }

// Pattern names the sum and the rules under it.
func (s *Sum) Pattern() string {
	var patterns []string
	for _, part := range s.Given.Parts {
		if pattern := part.(*Piece).Match.Pattern(); pattern != "" && !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	pattern := "a sum over " + compiler.JoinNames(compiler.Titles(s.Held))
	if len(patterns) > 0 {
		pattern += " of " + compiler.JoinNames(patterns)
	}
	return pattern
}

// digit is one element that is summed over. A term's number has a digit for each, the first the least.
type digit struct {
	variable *expr.Variable
	element  int
	least    float64
	count    int
}

// boundSum is a Sum with its statistics.
type boundSum struct {
	*Sum
	env    Env
	digits []digit
	terms  int
	// solvers are those of the parts of Given. order has first the parts with no unknown, which cost the least and
	// may rule a term out.
	solvers []conjugacy.Solver
	order   []int
	guards  Guards
	subsets *subsetSweep // or nil
}

// mostCellVisits bounds the work of a sum whose terms each read every cell. It takes about a minute.
const mostCellVisits = 4e9

// Bind prepares the rules under the sum. The Posterior that its Solver gives is a *SumPosterior.
func (s *Sum) Bind(env Env) (conjugacy.Solver, error) {
	b := &boundSum{Sum: s, env: env, terms: 1}
	for _, v := range s.Held {
		for element := range conjugacy.Size(env, v) {
			if _, fixed := env.Fixed(v)[element]; !fixed {
				count := int(s.ranges.Count(v))
				b.digits, b.terms = append(b.digits, digit{v, element, s.ranges[v].Lo, count}), b.terms*count
			}
		}
	}
	if err := b.bindParts(); err != nil {
		return nil, err
	}
	return func(held expr.Values) (Posterior, error) { return newSumPosterior(b, held), nil }, nil
}

func (b *boundSum) bindParts() error {
	source, cells := b.part.Model.Source, 0
	for k, node := range b.Given.Parts {
		piece := node.(*Piece)
		moving := conjugacy.WithWindows(b.env, piece.Part, piece.Match)
		for _, site := range piece.Part.Sites {
			cells += moving.Cells(site).Len
		}
		guards := BindGuards(moving, source, piece.Part.Sites, slices.Concat(b.Held, heldIn(b.part)))
		b.guards = Guards{source, append(b.guards.checks, guards.checks...)}
		solver, err := piece.Match.Bind(moving)
		if err != nil {
			return err
		}
		if b.solvers = append(b.solvers, solver); len(piece.Part.Vars) == 0 {
			b.order = slices.Insert(b.order, 0, k)
		} else {
			b.order = append(b.order, k)
		}
	}
	if float64(b.terms)*float64(cells) > mostCellVisits {
		return source.Errorf(b.Held[0].Span, "summing out %s would read %d rows for each of %d combinations, "+
			"which would take too long", compiler.JoinNames(compiler.Titles(b.Held)), cells, b.terms).
			WithHint("Narrow its range. A change point is quick where it is only compared with a column, " +
				"as in year <= last, and without --loo.")
	}
	b.subsets = newSubsetSweep(b)
	return nil
}

// heldIn returns the unknowns of a part's sites that are held.
func heldIn(part *Part) []*expr.Variable {
	return slices.DeleteFunc(conjugacy.VarsOf(part.Sites), part.Free)
}

// newValues makes room for the summed unknowns, beside those that are held further up.
func (b *boundSum) newValues(outer expr.Values, vars []*expr.Variable) expr.Values {
	values := make(expr.Values, len(b.part.Model.Variables))
	copy(values, outer)
	return conjugacy.Allocate(values, b.env, vars)
}

// store gives the summed unknowns their values in a term.
func (b *boundSum) store(term int, into expr.Values) {
	for _, d := range b.digits {
		into[d.variable.ID][d.element], term = d.least+float64(term%d.count), term/d.count
	}
}

// termScore is the sum of a score over the parts of one term.
type termScore struct {
	log      float64
	ruledOut bool // by an observation
	err      error
}

// score solves some parts in a term. A term that one part rules out needs no other to be defined.
func (b *boundSum) score(held expr.Values, parts []int, score func(Posterior) (float64, error)) (total termScore) {
	for _, k := range parts {
		posterior, err := b.solvers[k](held)
		share := 0.0
		if err == nil {
			share, err = score(posterior)
			release(posterior)
		}
		sites := b.Given.Parts[k].Covers().Sites
		switch {
		case err == nil && math.IsInf(share, -1):
			return termScore{log: share, ruledOut: slices.ContainsFunc(sites, isObserved)}
		case err == nil && numeric.UndefinedLog(share):
			err = b.part.UndefinedAt(sites[len(sites)-1], b.describe(held))
		case err != nil:
			err = b.placed(err, held)
		}
		if total.log += share; total.err == nil {
			total.err = err
		}
	}
	if err := b.guards.Violation(held); err != nil {
		total.err = err
	}
	return total
}

func release(p Posterior) {
	if releaser, ok := p.(conjugacy.Releaser); ok {
		releaser.Release()
	}
}

// describe gives, for example, "t1 is 3 and t2 is 8".
func (b *boundSum) describe(held expr.Values) string {
	var values []string
	for _, d := range b.digits {
		value := expr.FormatNumber(held[d.variable.ID][d.element])
		values = append(values, fmt.Sprintf("%s is %s", b.env.ElementName(d.variable, d.element), value))
	}
	return compiler.JoinNames(values)
}

// placed says in which term a rule failed.
func (b *boundSum) placed(err error, held expr.Values) error {
	var diagnostic *lang.Diagnostic
	if !errors.As(err, &diagnostic) || !strings.Contains(diagnostic.Message, "improper") {
		return err
	}
	placed := *diagnostic
	placed.Message += ", where " + b.describe(held)
	return &placed
}
