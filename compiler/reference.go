package compiler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// writesNoPriors reports whether the model's only ~ statements are Normal observations and predictives.
func (c *compiler) writesNoPriors() bool {
	observed := false
	for _, d := range c.draws {
		family := c.findFamily(d.Dist.Func.Name)
		if family == nil || !family.IsNormal() && !family.IsLogNormal() {
			return false
		}
		observed = observed || d.unknown == nil
	}
	// An unknown is a predictive only if it rests on some name without a value, and no observation on it.
	behindData, restsOnFree := map[*symbol]bool{}, map[*symbol]bool{}
	var ancestors, unknowns []*symbol
	for _, d := range c.draws {
		if d.unknown == nil {
			ancestors = append(ancestors, c.ancestry(c.needs(d.target, d.Clauses, d.Dist), behindData)...)
		} else {
			unknowns = append(unknowns, d.unknown)
		}
	}
	if !observed || c.Symbolic || slices.ContainsFunc(unknowns, func(s *symbol) bool { return behindData[s] }) {
		return false
	}
	for _, s := range append(ancestors, c.ancestry(unknowns, maps.Clone(behindData))...) {
		restsOnFree[s] = behindData[s] && c.isFree(s) || slices.ContainsFunc(c.parents(s), func(parent *symbol) bool {
			return restsOnFree[parent]
		})
	}
	return !slices.ContainsFunc(unknowns, func(s *symbol) bool { return !restsOnFree[s] })
}

// isFree reports whether a name has no prior, and no value for all its elements.
func (c *compiler) isFree(s *symbol) bool {
	return len(s.draws) == 0 && s.setting == nil && len(c.dataOf(s)) == 0 &&
		(len(s.definitions) == 0 && c.builtin(s.name) == nil || c.partlyDefined(s))
}

// withReferencePriors lowers the model again with a prior for each free name: flat on a coefficient,
// 1/v on a variance v. lowered is the outcome of the first attempt, which took them all as unknowns.
func (c *compiler) withReferencePriors(file *lang.File, lowered error) (*compiler, error) {
	if lowered != nil {
		return nil, lowered
	}
	again := newCompiler(file, c.Environment)
	again.model.ReferencePrior = true
	return again, fault.Catch(func() {
		exponents := c.referenceRoles()
		statements := slices.Clone(file.Statements)
		for _, s := range c.free {
			statements = append(statements, referencePrior(s, exponents[s.variable]))
		}
		again.declare(statements)
		for _, d := range again.draws[len(again.draws)-len(c.free):] {
			d.reference = true
		}
		again.lowerStatements()
	})
}

// referenceRoles returns, for each free name, 0 for a coefficient, or its power in a variance.
func (c *compiler) referenceRoles() map[*expr.Variable]float64 {
	roles := map[*expr.Variable]float64{}
	expander := expr.ExpanderOver(c.graph, func(*expr.Variable) bool { return true })
	for _, f := range c.model.Factors {
		for _, v := range expr.Variables(f.Args[1]) {
			v.Support = nonNegative()
		}
	}
	for _, f := range c.model.Factors {
		if !f.Observed() {
			continue
		}
		mean, obstacle := expander.Affine(f.Args[0])
		if obstacle != nil {
			c.failFree(obstacle,
				fmt.Sprintf("Without priors, a mean must be linear in the unknowns, and %s is not.", obstacle))
		}
		variance, ok := expander.ScaledPower(f.Args[1])
		if !ok || !f.Plain() {
			c.failFree(f.Args[1],
				"Without priors, a variance must be a multiple of one unknown, with no truncation or censoring.")
		}
		for _, ref := range mean.Refs {
			if roles[ref.Var] = 0; ref.Var.Support.Lo == 0 {
				c.failFree(ref, "Without priors, a name cannot be in both a mean and a variance.")
			}
		}
		if variance.Ref != nil {
			roles[variance.Ref.Var] = variance.Exponent
		}
	}
	for _, s := range c.free {
		if _, observed := roles[s.variable]; !observed {
			fault.Raise(c.undefined(s, s.span))
		}
	}
	return roles
}

// failFree reports the free name in a formula that is most likely a slip.
func (c *compiler) failFree(n *expr.Node, reason string) {
	culprit, vars := c.free[0], expr.Variables(n)
	const mostTried = 100
	for _, v := range vars[:min(len(vars), mostTried)] {
		if s := c.symbols[v.Name]; len(s.draws) == 0 {
			culprit = s
			if _, ok := c.nearestName(s.name, s.span); ok || c.adviceByPlace(s.name, s.span) != "" {
				break
			}
		}
	}
	err := c.undefined(culprit, culprit.span)
	fault.Raise(err.WithHint("%s\n%s", err.Hint, reason))
}

func referencePrior(s *symbol, exponent float64) *lang.Draw {
	var target lang.Expr = &lang.Name{Span: s.span, Name: s.name}
	if rank := len(s.variable.Shape); rank > 0 {
		index := &lang.Index{Span: s.span, X: target}
		for _, letter := range "jklmno"[:rank] {
			index.Subscripts = append(index.Subscripts, &lang.Name{Span: s.span, Name: string(letter)})
		}
		target = index
	}
	family := "LogFlat"
	switch exponent {
	case 0:
		family = "Flat"
	case 2:
		target = &lang.Chain{Span: s.span, Ops: []string{"^"}, Operands: []lang.Expr{target, &lang.Number{Value: 2}}}
	}
	return &lang.Draw{Span: s.span, Targets: []lang.Expr{target},
		Dist: &lang.Call{Span: s.span, Func: &lang.Name{Span: s.span, Name: family}}}
}
