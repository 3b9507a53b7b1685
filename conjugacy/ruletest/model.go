package ruletest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// Use is one rule at work on one part of a model, with how it fared there.
type Use struct {
	Rule     string
	Unknowns []string
	Outcomes []Outcome
	// Err says why no property could be checked. It wraps ErrNotChecked unless the rule is at fault.
	Err error
}

// CheckModel checks each rule that a model uses, on the part of the model that it solves. The rules are those of
// the library, and those that the model declares.
func CheckModel(ctx context.Context, source *lang.Source, library runtime.Library) (uses []Use, err error) {
	err = fault.Catch(func() {
		file := fault.Must(lang.Parse(source))
		extended := fault.Must(library.With(file))
		// The declarations are in the library from here on, where a spy can watch their rules.
		undeclared := &lang.Source{Name: source.Name, Text: keeping(file, func(s lang.Statement) bool {
			return !declares(s)
		})}
		for _, bound := range boundParts(ctx, undeclared, extended) {
			use := Use{Rule: bound.rule.Info().Name, Unknowns: compiler.Titles(bound.part.Vars)}
			if bound.holdsOthers() {
				use.Err = fmt.Errorf("%w: the rule works inside an integral here; give the other unknowns values",
					ErrNotChecked)
			} else {
				use.Outcomes, use.Err = example{
					library: runtime.Library{Families: extended.Families, Rules: []conjugacy.Rule{bound.rule}},
					name:    source.Name, text: textOf(file, bound.part),
				}.check(ctx)
			}
			fault.Check(ctx.Err())
			uses = append(uses, use)
		}
	})
	return uses, err
}

func declares(statement lang.Statement) bool {
	switch statement.(type) {
	case *lang.Density, *lang.Rule, *lang.Use:
		return true
	}
	return false
}

// keeping returns a model's text with its other statements blanked out, so that positions stay as they were.
func keeping(file *lang.File, keep func(lang.Statement) bool) string {
	text := []byte(file.Source.Text)
	for _, statement := range file.Statements {
		if keep(statement) {
			continue
		}
		for at := statement.Where().Start; at < statement.Where().End; at++ {
			if text[at] != '\n' {
				text[at] = ' '
			}
		}
	}
	return string(text)
}

type boundPart struct {
	rule conjugacy.Rule
	part *conjugacy.Part
}

func (b boundPart) holdsOthers() bool {
	return slices.ContainsFunc(b.part.Sites, func(site *conjugacy.Site) bool {
		return slices.ContainsFunc(site.Vars, func(v *expr.Variable) bool { return !b.part.Free(v) })
	})
}

// boundParts fits a model, and returns the parts that its rules were given.
func boundParts(ctx context.Context, source *lang.Source, library runtime.Library) (parts []boundPart) {
	var mutex sync.Mutex
	spies := make([]conjugacy.Rule, len(library.Rules))
	for k, rule := range library.Rules {
		spies[k] = spyRule{rule, func(seen fit) {
			mutex.Lock()
			defer mutex.Unlock()
			if !slices.ContainsFunc(parts, func(other boundPart) bool {
				return other.part.Vars[0] == seen.part.Vars[0]
			}) {
				parts = append(parts, boundPart{rule, seen.part})
			}
		}}
	}
	model := fault.Must(runtime.Compile(source,
		runtime.Options{Library: runtime.Library{Families: library.Families, Rules: spies}}))
	defer model.Close()
	fault.Must(model.Fit(ctx))
	return parts
}

// textOf returns the statements of one part, with the data and the definitions that they need.
func textOf(file *lang.File, part *conjugacy.Part) string {
	kept, needed := map[lang.Statement]bool{}, map[string]bool{}
	keep := func(statement lang.Statement, clauses lang.Clauses, parts ...lang.Expr) {
		kept[statement] = true
		for _, r := range clauses.For {
			parts = append(parts, r.From, r.To)
		}
		for _, name := range lang.Names(append(parts, clauses.Condition)...) {
			needed[name.Name] = true
		}
	}
	for before := -1; before < len(kept); {
		before = len(kept)
		for _, statement := range file.Statements {
			switch s := statement.(type) {
			case *lang.Data:
				kept[s] = true
			case *lang.Draw:
				if slices.ContainsFunc(part.Sites, func(site *conjugacy.Site) bool {
					return site.Factor.Span == s.Span
				}) {
					keep(s, s.Clauses, append([]lang.Expr{s.Dist}, s.Targets...)...)
				}
			case *lang.Definition:
				if needed[s.Name()] {
					keep(s, s.Clauses, s.Value)
				}
			}
		}
	}
	return keeping(file, func(statement lang.Statement) bool { return kept[statement] })
}
