package compiler

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// lowerOrdered makes a Categorical of a predictor η and K cut points, by putting the probability of each of
// the K + 1 categories in the place of η. With σ for inv_logit, that of a category between the cuts a and b is
// σ(b − η) − σ(a − η) = σ(b − η)·σ(η − a)·(1 − exp(a − b)), of which no factor cancels.
func (l *drawLowering) lowerOrdered() {
	f, one, cuts := l.factor, l.graph.Const(1), l.size(l.event)
	eta, cut := f.Args[0], f.Args[1]
	logProbability := func(k *expr.Node) *expr.Node {
		hasBelow, hasAbove := one.Map(expr.Less, k), k.Map(expr.LessEqual, cuts)
		a, b := atEvent(cut, k.Minus(one).Map(expr.Max, one)), atEvent(cut, k.Map(expr.Min, cuts))
		return l.graph.Apply(expr.Add,
			hasAbove.Map(expr.Weighted, b.Minus(eta).Map(expr.InvLogit).Map(expr.Log)),
			hasBelow.Map(expr.Weighted, eta.Minus(a).Map(expr.InvLogit).Map(expr.Log)),
			hasBelow.Map(expr.And, hasAbove).Map(expr.Weighted, a.Minus(b).Map(expr.Log1mExp)))
	}
	l.event = &expr.Dim{Length: cuts.Plus(one), Owner: "the categories of " + f.Target}
	if f.Subject.Op == expr.Label || f.Subject.Op == expr.Read && f.Subject.Data.IsText {
		fault.Raise(l.errorf(l.draw.target, "%s is text, which does not say in what order its categories come",
			f.Target).
			WithHint(`Number them from 1, as in rank = 1 + (%s == "medium") + 2*(%s == "high"), and observe that.`,
				f.Target, f.Target))
	}
	category := l.graph.Index(expr.EventRow)
	f.LogDensity = logProbability(f.Subject)
	f.Args = []*expr.Node{logProbability(category).Map(expr.Exp), atEvent(cut, category.Map(expr.Min, cuts))}
}

// atEvent returns one element of a formula over the event index.
func atEvent(n, position *expr.Node) *expr.Node {
	return expr.Substitute(n, map[int]*expr.Node{expr.EventRow: position})
}

// orderChecks makes sure that cut points ascend. Otherwise some category has a negative probability.
func (c *compiler) orderChecks(f *Factor) []Check {
	const mostListed = 1000
	written := f.Written[1]
	cut, at, name := written.Node, written.Expr.Where(), shortened(written.Expr)
	advice := fmt.Sprintf("State their order in their priors, as in\n"+
		"%[1]s[1] ~ Normal(0, sd=5); %[1]s[k] ~ Normal(0, sd=5, lower=%[1]s[k-1]) for k in 2:K.", written.Name)
	switch {
	case cut.Op == expr.Ref && len(cut.Args) == 1 && cut.Args[0].Op == expr.Index && c.ascends(cut.Var):
		return nil
	case f.CategoryCount.Op != expr.Const || f.CategoryCount.Value > mostListed:
		fault.Raise(c.errorf(at, "nothing shows that the cut points %s ascend", name).WithHint("%s", advice))
	}
	var checks []Check
	for k := 2.0; k < f.CategoryCount.Value; k++ {
		below, above := atEvent(cut, c.graph.Const(k-1)), atEvent(cut, c.graph.Const(k))
		if c.boundsBelow(below, above) {
			continue
		}
		gap := expr.Collected(above.Minus(below))
		checks = append(checks, Check{
			Value: gap, Shown: gap, Range: nonNegative(), Span: at, Must: "zero or more",
			What: fmt.Sprintf("the step from cut point %v to %v of %s", k-1, k, name),
			Hint: "List the cut points in ascending order.", priorHint: advice,
		})
	}
	return checks
}

// ascends reports whether each element of a vector but the first is drawn with the one before as its lower bound.
func (c *compiler) ascends(v *expr.Variable) bool {
	isLater := func(element expr.FixedElement) bool { return !element.Ref.Args[0].Is(1) }
	isFree := func(f *Factor) bool {
		if f.Var != v || f.Subject.Args[0].Is(1) {
			return false
		}
		lower, _ := c.ends(f)
		return !slices.ContainsFunc(lower, func(end *expr.Node) bool {
			return end.Op == expr.Ref && end.Var == v && expr.Collected(f.Subject.Args[0].Minus(end.Args[0])).Is(1)
		})
	}
	return !slices.ContainsFunc(v.Fixed, isLater) && !slices.ContainsFunc(c.model.Factors, isFree)
}

// boundsBelow reports whether the prior of one of two unknown numbers has the other as its bound.
func (c *compiler) boundsBelow(below, above *expr.Node) bool {
	return slices.ContainsFunc(c.model.Factors, func(f *Factor) bool {
		if f.Subject != below && f.Subject != above || f.Observed() || f.Event != nil {
			return false
		}
		lower, upper := c.ends(f)
		return f.Subject == above && slices.Contains(lower, below) ||
			f.Subject == below && slices.Contains(upper, above)
	})
}
