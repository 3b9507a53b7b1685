package lsp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// argument is one thing that a distribution can be given.
type argument struct {
	spellings []string // of which a model uses one
	meaning   string
}

// familiesOf returns the distributions that a model can name. While a statement is being typed, those that are
// declared above it still count.
func (s *server) familiesOf(r *revision) []*dist.Family {
	const mostTries = 5
	source := r.Source
	declares := slices.ContainsFunc([]string{"logdensity", "logmass", "use"}, func(word string) bool {
		return strings.Contains(source.Text, word)
	})
	for try := 0; declares && try < mostTries; try++ {
		file, err := lang.Parse(source)
		if mistake, ok := errors.AsType[*lang.Diagnostic](err); ok {
			before := source.Slice(lang.Span{End: mistake.Span.Start})
			source = &lang.Source{Name: source.Name, Text: before[:max(strings.LastIndexByte(before, '\n'), 0)]}
			continue
		}
		if extended, err := s.library.With(file); err == nil {
			return extended.Families
		}
		break
	}
	return s.library.Families
}

func argumentsOf(family *dist.Family) (arguments []argument) {
	for _, param := range family.Params {
		arguments = append(arguments, describeParam(param))
	}
	for _, form := range family.Forms {
		for _, param := range form.Params {
			arguments = append(arguments,
				argument{[]string{param.Name}, "in the other form, `" + compiler.Signature(form.Family) + "`"})
		}
	}
	meanings := map[string]string{
		"lower": "truncates the distribution", "upper": "truncates the distribution",
		"censored": "1 for an observation known only to exceed its value, and -1 for one known to lie below it",
		"weight":   "how many times an observed row counts",
	}
	for _, name := range compiler.Modifiers(family) {
		arguments = append(arguments, argument{[]string{name}, "optional; " + meanings[name]})
	}
	return arguments
}

func describeParam(param dist.Param) argument {
	described := argument{spellings: []string{param.Name}, meaning: param.Domain.String()}
	if param.Rank > 0 {
		described.meaning = []string{"a vector", "a matrix"}[param.Rank-1]
		if param.Domain != dist.Real {
			described.meaning += ", each element " + param.Domain.String()
		}
	}
	for _, other := range param.Alternatives {
		described.spellings = append(described.spellings, other.Name)
		if other.Formula == "" {
			described.meaning += fmt.Sprintf("; `%s` is its inverse", other.Name)
		} else {
			described.meaning += fmt.Sprintf("; `%s = %s`", param.Name, other.Formula)
		}
	}
	if param.MustBeNamed {
		described.meaning += "; must be named"
	}
	return described
}

// describeFamily is in Markdown.
func describeFamily(family *dist.Family) string {
	description := codeBlock("bayes", compiler.Signature(family)) + "\n" + family.Doc + "\n"
	for _, a := range argumentsOf(family) {
		description += "\n- `" + strings.Join(a.spellings, "=` or `") + "=`: " + a.meaning
	}
	return description
}
