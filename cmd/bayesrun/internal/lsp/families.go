package lsp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// argument is one thing that a distribution can be given.
type argument struct {
	spellings []string // of which a model uses one
	meaning   string
}

// family returns the distribution of a name, or nil. As in the compiler, the last of that name counts.
func (s *server) family(name string) *dist.Family {
	for _, family := range slices.Backward(s.library.Families) {
		if family.Name == name {
			return family
		}
	}
	return nil
}

func argumentsOf(family *dist.Family) (arguments []argument) {
	for _, param := range family.Params {
		arguments = append(arguments, describeParam(param))
	}
	isParam := func(name string) bool {
		return slices.ContainsFunc(family.Params, func(param dist.Param) bool { return param.Name == name })
	}
	for _, bound := range []string{"lower", "upper"} {
		if !family.Discrete && (family.New != nil || family.Improper) && !isParam(bound) {
			arguments = append(arguments, argument{[]string{bound}, "optional; truncates the distribution"})
		}
	}
	if family.New != nil {
		arguments = append(arguments, argument{[]string{"censored"}, "optional; 1 for an observation known only to exceed its value"})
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
