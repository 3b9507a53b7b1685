package solve

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// sumPosterior is the closed form of a Sum. Its Conditionals are the terms, in which the summed unknowns are held.
type sumPosterior struct {
	*rulePosterior
	sum   *planning.Sum
	terms *planning.SumPosterior
}

func (p *Problem) prepareSum(sum *planning.Sum, e *env) func() Posterior {
	piece := sum.AsPiece()
	whole := p.prepare(piece, e)
	return func() Posterior {
		r := whole().(*rulePosterior)
		return &sumPosterior{r, sum, r.only.Parts[0].(*planning.SumPosterior)}
	}
}

func (s *sumPosterior) Plan() planning.Node   { return s.sum }
func (s *sumPosterior) Points() int           { return len(s.terms.Weights()) }
func (s *sumPosterior) Typical() *Conditional { return s.term(floats.MaxIdx(s.terms.Weights())) }

func (s *sumPosterior) Piece(v *expr.Variable) *planning.Piece {
	if part := s.sum.Given.PartOf(v); part >= 0 {
		return s.sum.Given.Parts[part].(*planning.Piece)
	}
	return nil
}

func (s *sumPosterior) term(k int) *Conditional {
	term := s.terms.Term(k)
	return &Conditional{Held: term.Held, Parts: term.Parts, plan: s.sum.Given}
}

func (s *sumPosterior) drawer(drawing) func(*rand.Rand, expr.Values) { return s.terms.Draw }

// average works on a few rows at a time, as they are asked for, since each has a distribution in every term.
func (s *sumPosterior) average(ctx context.Context, a averaged) conjugacy.Marginals {
	const mostKept = 1 << 21 // rows times terms, in one window
	weights := s.terms.Weights()
	size := max(mostKept/len(weights), 1)
	term := s.term
	if !anyAmong(a.uses, s.sum.Given.Vars) {
		term = func(k int) *Conditional { return &Conditional{Held: s.terms.Values(k)} }
	}
	mix := func(first int) conjugacy.Marginals {
		window, terms := a, make([]conjugacy.Marginals, len(weights))
		window.Inputs = a.Window(first, min(size, a.Rows-first))
		parallel.EachSmall(ctx, len(terms), func(k int) { terms[k] = window.at(term(k)) })
		if a.doubtful && undefinedWeight(weights, terms, window.Rows) > Negligible {
			fault.Raise(ErrInvalidArguments)
		}
		return planning.Mix(weights, terms)
	}
	if a.Rows <= size {
		return mix(0)
	}
	recent := &recentWindows{make: mix}
	for first := 0; a.doubtful && first < a.Rows; first += size { // now, while an error can still be raised
		recent.at(first)
	}
	return conjugacy.Marginals{Each: func(row int) dist.Dist { return recent.at(row - row%size).At(row % size) }}
}

// undefinedWeight is that of the terms in which some row has no distribution.
func undefinedWeight(weights []float64, terms []conjugacy.Marginals, rows int) (weight float64) {
	for k, marginals := range terms {
		for row := range rows {
			if marginals.At(row) == nil {
				weight += weights[k]
				break
			}
		}
	}
	return weight
}

// recentWindows keeps the last few windows of rows, since several goroutines go through them nearly in order.
type recentWindows struct {
	make   func(first int) conjugacy.Marginals
	mutex  sync.Mutex
	firsts []int
	made   []func() conjugacy.Marginals
}

func (r *recentWindows) at(first int) conjugacy.Marginals {
	const kept = 4
	r.mutex.Lock()
	if !slices.Contains(r.firsts, first) {
		drop := max(len(r.firsts)+1-kept, 0)
		r.firsts = append(r.firsts[drop:], first)
		window := sync.OnceValue(func() conjugacy.Marginals { return r.make(first) })
		r.made = append(slices.Clone(r.made[drop:]), window)
	}
	marginals := r.made[slices.Index(r.firsts, first)]
	r.mutex.Unlock()
	return marginals()
}
