package solve

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang"
)

// withPriorAdvice adds, to an error that points at an unknown with an improper prior, a proper one that is wide
// on the scale of the data. No fixed prior could be offered: one that is vague in kilograms is a verdict in grams.
func (p *Problem) withPriorAdvice(err error, sites []*conjugacy.Site) error {
	diagnostic, ok := errors.AsType[*lang.Diagnostic](err)
	at := slices.IndexFunc(sites, func(site *conjugacy.Site) bool {
		return ok && site.Factor.Improper && site.Factor.Var.Span == diagnostic.Span
	})
	if at < 0 {
		return err
	}
	v := sites[at].Factor.Var
	size := (&scales{p.env, sites, map[*expr.Variable]bool{}}).of(v)
	if !(size > 0) || math.IsInf(size, 0) {
		return err
	}
	// The power of ten at or above twice the size holds any value that could fit the data.
	sd := expr.FormatNumber(math.Pow10(int(math.Ceil(math.Log10(2 * size)))))
	prior := fmt.Sprintf("Normal(0, sd=%s)", sd)
	if v.Support.Lo >= 0 {
		prior = fmt.Sprintf("HalfNormal(sd=%s)", sd)
	}
	return diagnostic.WithHint("%s\nOn the scale of these data, a weak prior for %s is %s.",
		diagnostic.Hint, v.Title(), prior)
}

// scales finds how large an unknown would have to be to account for the data by itself.
type scales struct {
	env   *env
	sites []*conjugacy.Site
	open  map[*expr.Variable]bool // against circles
}

// of returns that size, or 0 where the form of the model does not give one.
func (s *scales) of(v *expr.Variable) (size float64) {
	if s.open[v] {
		return 0
	}
	s.open[v] = true
	for _, site := range s.sites {
		switch child := site.Factor.Var; {
		case child == v || !slices.Contains(site.Vars, v) || s.env.Cells(site).Len == 0:
		case site.Normal != nil && child != nil:
			size = max(size, s.inPrior(v, site))
		case site.Normal != nil:
			size = max(size, s.inResidual(v, site))
		case child == nil:
			size = max(size, s.inLink(v, site))
		}
	}
	return size
}

// inPrior covers the mean or the spread of a Normal prior, which are as large as what it draws.
func (s *scales) inPrior(v *expr.Variable, site *conjugacy.Site) float64 {
	size := s.of(site.Factor.Var)
	variance, ok := expanderFor(v, site).ScaledPower(site.Normal.Variance)
	switch {
	case ok && variance.Ref == nil:
		return size
	case ok && variance.Exponent > 0:
		return math.Pow(size, 2/variance.Exponent)
	}
	return 0
}

// inResidual is the size of the observations over that of the unknown's smallest predictor.
func (s *scales) inResidual(v *expr.Variable, site *conjugacy.Site) (size float64) {
	g, expander := site.LogDensity.Graph(), expanderFor(v, site)
	rootOfSquares := func(coefs []*expr.Node) float64 {
		if site.Spec.KeepRows {
			return math.Sqrt(s.total(site, coefs[0].Raised(2)))
		}
		return math.Sqrt(s.total(site, g.Apply(expr.Quadratic, coefs...)))
	}
	slopes := map[*expr.Node][]*expr.Node{}
	for k, coef := range site.Normal.Coefs {
		form, obstacle := expander.Affine(coef)
		if obstacle != nil {
			return 0
		}
		for j, ref := range form.Refs {
			if slopes[ref] == nil {
				slopes[ref] = slices.Repeat([]*expr.Node{g.Const(0)}, len(site.Normal.Coefs))
			}
			slopes[ref][k] = form.Coefs[j]
		}
	}
	observed := rootOfSquares(site.Normal.Coefs)
	for _, slope := range slopes {
		if predictor := rootOfSquares(slope); predictor > 0 {
			size = max(size, observed/predictor)
		}
	}
	return size
}

// inLink covers a coefficient under a log, logit or probit link, where a few units are a large effect.
func (s *scales) inLink(v *expr.Variable, site *conjugacy.Site) (size float64) {
	const largeEffect = 2.5
	expander, cells := expanderFor(v, site), float64(s.env.Cells(site).Len)
	expr.Walk(func(n *expr.Node) bool {
		if n.Op.Saturates() {
			form, _ := expander.Affine(n.Args[0])
			for _, coef := range form.Coefs {
				if squares := s.total(site, coef.Raised(2)); squares > 0 {
					size = max(size, largeEffect/math.Sqrt(squares/cells))
				}
			}
		}
		return n.Op != expr.Aggregate
	}, site.LogDensity)
	return size
}

// total adds a formula up over a site's cells, with every unknown at 0.
func (s *scales) total(site *conjugacy.Site, formula *expr.Node) float64 {
	formula = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op == expr.Ref {
			return n.Graph().Const(0)
		}
		return nil
	}).Rewrite(formula)
	return eval.Sum(s.env.Columns(site, formula)(nil)[0], s.env.Cells(site).Len)
}

func expanderFor(v *expr.Variable, site *conjugacy.Site) *expr.Expander {
	return expr.ExpanderOver(site.LogDensity.Graph(), func(other *expr.Variable) bool { return other == v })
}
