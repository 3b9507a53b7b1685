package compiler

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// checkObservations refuses the statements that would run, and give a posterior that means nothing.
func (c *compiler) checkObservations() {
	type rows struct {
		subject *expr.Node
		domain  string
	}
	earlier := map[rows][]*Factor{}
	for _, f := range c.model.Factors {
		if !f.Observed() {
			continue
		}
		c.refuseOwnPredictor(f)
		covered := rows{subject: f.Subject}
		for _, axis := range f.Domain {
			covered.domain += fmt.Sprint(axis.From.ID, axis.To.ID, ";")
		}
		if !f.Subject.Has(expr.DataValues) {
			// Equal numbers are one node, and only their names tell them apart.
			if !f.named {
				continue
			}
			covered.domain += f.Target
		}
		const mostCompared = 16
		for _, first := range earlier[covered][:min(len(earlier[covered]), mostCompared)] {
			c.refuseCountingTwice(first, f)
		}
		earlier[covered] = append(earlier[covered], f)
	}
}

// refuseOwnPredictor refuses y ~ Normal(a + b*y, v). An observation may be in its own variance, as a weight.
func (c *compiler) refuseOwnPredictor(f *Factor) {
	observed := expr.Find(expr.Read, f.Subject)
	if len(observed) != 1 {
		return
	}
	for k, arg := range f.Written {
		if f.Family.Params[k].Domain == dist.Real && slices.Contains(expr.Find(expr.Read, arg.Node), observed[0]) {
			fault.Raise(c.errorf(arg.Expr, "the %s of %s depends on %s itself",
				arg.Name, f.Target, observed[0].Data.Name).
				WithHint("A value cannot predict itself. Check the names, or use an earlier value, as in y[t-1]."))
		}
	}
}

// refuseCountingTwice takes two statements with the same subject. Plug-in models and rival models
// observe it twice with good reason, and share no unknown.
func (c *compiler) refuseCountingTwice(first, second *Factor) {
	if first.Where != nil && second.Where != nil && first.Where != second.Where {
		return
	}
	unknowns := expr.Variables(first.Inputs()...)
	for _, v := range expr.Variables(second.Inputs()...) {
		if slices.Contains(unknowns, v) {
			fault.Raise(c.errorf(second.Span, "%s is already observed, on line %d, so it would count twice for %s",
				second.Target, c.line(first.Span), v.Title()).
				WithHint("Remove one of the two, or give each its own rows with `where`. For a predictive, " +
					"use a name that has no value."))
		}
	}
}

// warnOfNearColumns points out the unknowns that may be misspelt data: a predictive or a name with no
// prior written, where the data have a like name that the model leaves unused.
func (c *compiler) warnOfNearColumns() {
	const shortest, mostTried = 4, 100
	unused := slices.DeleteFunc(slices.Clone(c.Schema.Names()), func(name string) bool { return c.uses.any[name] })
	for _, s := range c.order {
		for _, datum := range s.data {
			if datum.Name != s.name { // in another letter case
				unused = slices.DeleteFunc(unused, func(name string) bool { return name == datum.Name })
			}
		}
	}
	for _, v := range c.model.Variables[:min(len(c.model.Variables), mostTried)] {
		if len(v.Name) < shortest || c.uses.byOthers[v.Name] && !c.symbols[v.Name].draws[0].reference {
			continue
		}
		if near, ok := lang.Nearest(v.Name, unused); ok {
			c.warnf(v.Span, "%s is taken as an unknown; if it is meant as the data's %s, mend its spelling",
				lang.QuoteName(v.Name), lang.QuoteName(near))
		}
	}
}
