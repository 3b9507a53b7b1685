package solve

import (
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// ErrInvalidArguments says that a distribution is undefined for values that its unknowns can take.
var ErrInvalidArguments = errors.New("the arguments of its distribution are not valid")

// Negligible is a probability that no result would show.
const Negligible = 1e-12

// Averager averages over the Conditionals of the one part, if any, that some formulas rest on and that has several.
type Averager struct {
	// Local rewrites formulas into ones that the Conditionals understand.
	Local *expr.Rewriter
	// Doubtful says that a distribution may be undefined in some Conditionals. Average then raises
	// ErrInvalidArguments unless their weight is negligible.
	Doubtful bool

	solution *Solution
	over     Posterior
	uses     []*expr.Variable
	formulas []*expr.Node
	block    *expr.Node
	blocks   *eval.Program
}

// Averager returns nil if the formulas rest on several such parts, or on several blocks of one.
func (s *Solution) Averager(formulas ...*expr.Node) *Averager {
	a := &Averager{solution: s, uses: expr.Variables(formulas...), formulas: formulas}
	for _, ref := range expr.Find(expr.Ref, formulas...) {
		owner := s.Owner(ref.Var)
		if owner == nil || owner.Points() == 1 && owner.Piece(ref.Var) != nil {
			continue
		}
		if a.over != nil && (a.over != owner || a.block != owner.Block(ref)) {
			return nil
		}
		a.over, a.block = owner, owner.Block(ref)
	}
	if a.over != nil {
		a.blocks = eval.Compile([]*expr.Node{a.block}, s.Store.Bind)
	}
	a.Local = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op == expr.Ref && a.over != nil && s.Owner(n.Var) == a.over {
			return a.over.local(n)
		}
		return nil
	})
	return a
}

// Method is that of the averages.
func (a *Averager) Method() planning.Method {
	if a.over == nil {
		return planning.ClosedForm
	}
	return a.over.Plan().Method()
}

// Sums reports whether the averages are over the terms of one Sum.
func (a *Averager) Sums() bool {
	_, isSum := a.over.(*sumPosterior)
	return isSum
}

// Pointwise reports whether the formulas' unknowns all have values at the same independent points. Average can then
// take any formula in them, as Marginals with no variance.
func (a *Averager) Pointwise() bool {
	return a.over != nil && a.over.Pointwise() > 0 && !slices.ContainsFunc(a.uses, func(v *expr.Variable) bool {
		return a.solution.Owner(v) != a.over || a.over.Piece(v) != nil
	})
}

// Given returns the distributions of some rows in a Conditional. Its inputs have the held values, and the Conditional
// is nil where there is nothing to average over.
type Given func(eval.Inputs, *Conditional) conjugacy.Marginals

// Average returns the posterior of rows whose distributions are known in any Conditional.
func (a *Averager) Average(in eval.Inputs, given Given) conjugacy.Marginals {
	if a.over == nil {
		return given(in, nil)
	}
	blocks := func() []float64 { return a.blocks.All(in)[0] }
	return a.over.average(a.solution.ctx, averaged{in, blocks, given, a.uses, a.formulas, a.Doubtful})
}

// PosteriorOf returns what finds the posterior of an unknown's Piece, from the Conditional that Average passes on.
func (a *Averager) PosteriorOf(v *expr.Variable) func(*Conditional) conjugacy.Posterior {
	owner := a.solution.Owner(v)
	if owner != a.over {
		only := owner.Typical().of(v)
		return func(*Conditional) conjugacy.Posterior { return only }
	}
	return func(c *Conditional) conjugacy.Posterior { return c.of(v) }
}
