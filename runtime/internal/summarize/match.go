package summarize

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// Match returns the statement of a summary that serves each of the Layout's, and refuses a summary of
// another likelihood. Unless exact, the model may fix what the summary's left unknown, as in theta = 0.5.
func (l *Layout) Match(file *summary.File, exact bool) []*summary.Statement {
	statements, matched := l.upgraded(file), make([]*summary.Statement, len(l.Statements))
	pair := func(serves func(*Statement, *summary.Statement) bool) {
		for k, s := range l.Statements {
			for at := range statements {
				stored := &statements[at]
				if matched[k] == nil && !slices.Contains(matched, stored) &&
					stored.Fingerprint == s.Heading.Fingerprint && serves(s, stored) {
					matched[k] = stored
				}
			}
		}
	}
	pair(func(s *Statement, stored *summary.Statement) bool {
		return describeFormulas(s.Heading.Formulas) == describeFormulas(stored.Formulas) &&
			l.project(&s.Spec, stored) != nil
	})
	pair(func(s *Statement, stored *summary.Statement) bool {
		return !exact && s.Heading.Text == stored.Text && l.project(&s.Spec, stored) != nil
	})
	if slices.Contains(matched, nil) || len(file.Statements) != len(matched) {
		fault.Raise(l.mismatch(file, matched))
	}
	l.refuseOverlaps(file, matched)
	return matched
}

func (l *Layout) mismatch(file *summary.File, matched []*summary.Statement) error {
	source := l.Store.Model.Source
	at := slices.Index(matched, nil)
	if at < 0 {
		return &lang.Diagnostic{
			Message: file.Name + ": this is a summary of another likelihood, with statements that " + source.Name +
				" does not observe",
			Hint: Describe(file),
		}
	}
	s, hint := l.Statements[at], Describe(file)
	if len(file.Statements) == 1 {
		kept, needed := describeFormulas(file.Statements[0].Formulas), describeFormulas(s.Heading.Formulas)
		if kept != needed {
			hint += "\nIt keeps " + kept + ".\nThis statement needs " + needed + "."
		} else {
			hint += "\nThey differ in their family, their bounds, or the rows that they cover."
		}
	}
	return source.Errorf(s.Site.Factor.Span, "%s is a summary of another likelihood", file.Name).
		WithHint("%s\nOnly the priors can change. For this model, summarise the rows again.", hint)
}

func describeFormulas(f summary.Formulas) string {
	var parts []string
	roles := []string{"the sums of", "the maxima of", "the products of", "weighted by", "for each"}
	for k, texts := range [][]string{f.Sums, f.Maxima, f.Features, f.Weights, f.Keys} {
		if len(texts) > 0 {
			sorted := slices.SortedFunc(slices.Values(texts), compareTerms)
			parts = append(parts, roles[k]+" ["+strings.Join(sorted, ", ")+"]")
		}
	}
	return strings.Join(parts, ", ")
}

// projection gives a statistic in terms of a stored one.
type projection struct {
	keys, maxima   []int
	sums, features []combination
}

// combination is a sum of multiples of stored formulas.
type combination []share

type share struct {
	place int
	coef  float64
}

// project returns nil where a stored statistic does not decide the given one.
func (l *Layout) project(spec *stat.Spec, stored *summary.Statement) *projection {
	complete := len(spec.Keys) == len(stored.Keys)
	places := func(formulas []*expr.Node, texts []string) []int {
		found := make([]int, len(formulas))
		for k, formula := range formulas {
			found[k] = slices.Index(texts, l.speller.spell(formula))
		}
		complete = complete && !slices.Contains(found, -1)
		return found
	}
	combinations := func(formulas []*expr.Node, texts []string) []combination {
		found := make([]combination, len(formulas))
		for k, formula := range formulas {
			var ok bool
			found[k], ok = l.speller.combine(formula, texts)
			complete = complete && ok
		}
		return found
	}
	p := &projection{
		keys: places(spec.Keys, stored.Keys), maxima: places(spec.Maxima, stored.Maxima),
		sums: combinations(spec.Sums, stored.Sums), features: combinations(spec.Features, stored.Features),
	}
	if spec.Weight != nil {
		places([]*expr.Node{spec.Weight}, stored.Weights)
	}
	if !complete || spec.Weight == nil && len(stored.Weights) > 0 {
		return nil
	}
	return p
}

// combine writes a formula as a sum of multiples of those with the given spellings, if it can. The terms
// that are none of them must add up to one, since that is how a statistic keeps its offset.
func (s *speller) combine(formula *expr.Node, texts []string) (found combination, ok bool) {
	const mostVisits = 100_000
	rest, visits := sum{}, 0
	var collect func(coef float64, n *expr.Node)
	collect = func(coef float64, n *expr.Node) {
		factor, of := multiple(n)
		visits++
		switch place := slices.Index(texts, s.sum(n).String()); {
		case place >= 0:
			found = append(found, share{place, coef})
		case of != nil:
			collect(coef*factor, of)
		case n.Op == expr.Add && visits < mostVisits:
			for _, term := range n.Args {
				collect(coef, term)
			}
		default:
			rest.add(coef, s.sum(n))
		}
	}
	collect(1, s.settle.Rewrite(formula))
	if place := slices.Index(texts, one); place >= 0 && rest[one] != 0 && !slices.Contains(texts, rest.String()) {
		found = append(found, share{place, rest[one]})
		delete(rest, one)
	}
	if text := rest.String(); text != "0" {
		found = append(found, share{slices.Index(texts, text), 1})
	}
	return found, !slices.ContainsFunc(found, func(each share) bool {
		return each.place < 0 || math.IsNaN(each.coef-each.coef)
	})
}
