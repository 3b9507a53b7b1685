package compiler

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// undefined words the use of a name that has neither value nor prior.
func (c *compiler) undefined(s *symbol, use lang.Span) *lang.Diagnostic {
	name := lang.QuoteName(s.name)
	err := c.errorf(use, "%s has no value and no prior", name)
	hint := c.adviceByPlace(name, use)
	if hint == "" {
		hint = fmt.Sprintf("Give it a value (%s = …, --set %s=… or a data file with --data), or a prior (%s ~ …).",
			name, s.name, name)
	}
	others := c.othersUndefined(s)
	if len(others) > 0 {
		var names []string
		for _, other := range others {
			names = append(names, lang.QuoteName(other.Name))
		}
		err.Message += ", and nor " + []string{"does ", "do "}[min(len(others)-1, 1)] + joinWords(names, "and")
	}
	const mostGuessed = 5
	for _, other := range others[:min(len(others), mostGuessed)] {
		if near, ok := c.nearestName(other.Name, other.Span); ok {
			hint += fmt.Sprintf("\nOn line %d, %s may be a slip for %s.",
				c.line(other.Span), lang.QuoteName(other.Name), lang.QuoteName(near))
		}
	}
	if near, ok := c.nearestName(s.name, use); ok {
		return err.WithHint("Did you mean %s?\n%s", lang.QuoteName(near), hint)
	}
	if names := c.Schema.Names(); len(names) > 0 {
		hint += "\nThe data have: " + listNames(names) + "."
	}
	return err.WithHint("%s", hint)
}

// othersUndefined returns the first use of each other name with neither value nor prior, so that one run finds them
// all. A model with no priors has none, since there such names are the unknowns.
func (c *compiler) othersUndefined(first *symbol) []*lang.Name {
	const mostListed = 200
	if c.mayBeFree || c.Symbolic || c.dims.settled {
		return nil
	}
	var others []*lang.Name
	seen := map[string]bool{first.name: true}
	search := func(target lang.Expr, clauses lang.Clauses, right lang.Expr) {
		indexes := c.indexNames(target, clauses)
		for _, e := range append([]lang.Expr{target, right}, clauseExprs(clauses)...) {
			for _, name := range lang.Names(e) {
				if _, isWord := wordValue(name.Name); isWord || seen[name.Name] || indexes[name.Name] != nil {
					continue
				}
				if seen[name.Name] = true; len(others) < mostListed && !c.hasValueOrPrior(name) {
					others = append(others, name)
				}
			}
		}
	}
	for _, statement := range c.statements {
		switch statement := statement.(type) {
		case *lang.Definition:
			search(statement.Target, statement.Clauses, statement.Value)
		case *lang.Draw:
			for _, target := range statement.Targets {
				search(target, statement.Clauses, statement.Dist)
			}
		}
	}
	return others
}

// refuseFreeIn blames a name with no value and no prior that is first used in e, where only data can stand.
func (c *compiler) refuseFreeIn(e lang.Expr) {
	for _, s := range c.free {
		if holds(e, s.span) {
			fault.Raise(c.undefined(s, s.span))
		}
	}
}

func holds(outer interface{ Where() lang.Span }, inner lang.Span) bool {
	return outer.Where().Start <= inner.Start && inner.End <= outer.Where().End
}

// nearestName finds the name that a use may be a slip for. That of its own statement is none.
func (c *compiler) nearestName(name string, use lang.Span) (string, bool) {
	known := slices.Clone(c.Schema.Names())
	inObservation := slices.ContainsFunc(c.draws, func(d *draw) bool { return d.unknown == nil && holds(d, use) })
	for _, s := range c.order {
		own := slices.ContainsFunc(s.draws, func(d *draw) bool { return holds(d, use) }) ||
			slices.ContainsFunc(s.definitions, func(d *lang.Definition) bool { return holds(d, use) })
		// A free name counts only outside the observations, where beta1 and beta2 are two unknowns and no slip.
		if !own && (len(s.definitions) > 0 || len(s.draws) > 0 || s.variable != nil && !inObservation) {
			known = append(known, s.name)
		}
	}
	for _, setting := range c.Set {
		known = append(known, setting.Name)
	}
	return lang.Nearest(name, known)
}

// adviceByPlace guesses what a name was meant to be from where it stands. It may have nothing to say.
func (c *compiler) adviceByPlace(name string, use lang.Span) (advice string) {
	var clauses lang.Clauses
	var parts []lang.Expr
	for _, statement := range c.statements {
		if !holds(statement, use) {
			continue
		}
		switch statement := statement.(type) {
		case *lang.Definition:
			clauses, parts = statement.Clauses, []lang.Expr{statement.Value}
		case *lang.Expect:
			parts = []lang.Expr{statement.Subject}
		case *lang.Draw:
			clauses, parts = statement.Clauses, append([]lang.Expr{statement.Dist}, statement.Targets...)
			if use.End <= statement.Dist.Start {
				advice = fmt.Sprintf("An expression on the left of a ~ is observed, so %s needs a value.\n"+
					"For a prior on a function of it, draw another name and define %s from that, as in %s = exp(z).",
					name, name, name)
			}
		}
	}
	for _, r := range clauses.For {
		if holds(r.To, use) {
			advice = fmt.Sprintf("Give it a value, as in %s = 10 or %s = length(y).", name, name)
		}
	}
	for _, e := range append(parts, clauses.Condition) {
		lang.Walk(e, func(part lang.Expr) bool {
			if nearer := adviceWithin(part, name, use); nearer != "" {
				advice = nearer
			}
			return holds(part, use)
		})
	}
	return advice
}

func adviceWithin(e lang.Expr, name string, use lang.Span) string {
	isUse := func(part lang.Expr) bool { return part.Where() == use }
	label := fmt.Sprintf("A label goes in double quotes: %q.", name)
	switch e := e.(type) {
	case *lang.Index:
		if holds(e, use) && !holds(e.X, use) {
			return fmt.Sprintf("An index must also stand in the brackets on the statement's left, "+
				"as in y[%s] ~ … or mu[%s] = ….\n%s", name, name, label)
		}
	case *lang.Chain:
		switch op := e.Ops[0]; {
		case (op == "==" || op == "!=") && isUse(e.Operands[1]):
			return "Give it a value, if it is a number. " + label
		case op == "^" && name == "e" && isUse(e.Operands[0]):
			return "Write e^x as exp(x)."
		}
	case *lang.List:
		if slices.ContainsFunc(e.Items, isUse) {
			return "Give it a value or a prior, if it is a number. " + label
		}
	}
	return ""
}
