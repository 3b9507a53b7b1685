package compiler

import (
	"fmt"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

func settingError(setting *Setting, format string, args ...any) *lang.Diagnostic {
	return &lang.Diagnostic{Message: fmt.Sprintf("--set %s=%s: %s",
		setting.Name, setting.Value, fmt.Sprintf(format, args...))}
}

// applySetting returns a name's value from its setting, which must be shaped like the one that it overrides.
func (c *compiler) applySetting(s *symbol, overridden value) value {
	if overridden.body != nil && overridden.isText() {
		return scalar(c.graph.Make(expr.Label, expr.Attr{Text: strings.Trim(s.setting.Value, `"`)}))
	}
	var v value
	parsed, err := lang.ParseExpr(s.setting.Value)
	if err == nil {
		err = fault.Catch(func() {
			for _, name := range lang.Names(parsed) {
				if c.builtin(name.Name) == nil {
					fault.Raise(&lang.Diagnostic{Message: name.Name + " is not a number"})
				}
			}
			v = c.lowerNamed(s.name, parsed, nil)
		})
	}
	if err != nil {
		fault.Raise(settingError(s.setting, "%s", diagnosticOf(err).Message).
			WithHint(`Give a number such as 1.5, a list such as [1, 2, 3], or a label in double quotes.`))
	}
	if overridden.body != nil && (v.sample == nil || overridden.sample == nil) &&
		!sameShape(v.shape, overridden.shape) {
		fault.Raise(settingError(s.setting, "this is %s, but %s is %s",
			describeShape(v.shape), s.name, describeShape(overridden.shape)).
			WithHint("A setting keeps the shape of the value that it replaces."))
	}
	s.domain, s.body = nil, nil
	return v
}

func sameShape(a, b []*expr.Dim) bool {
	if len(a) != len(b) {
		return false
	}
	for k := range a {
		first, firstKnown := constLength(a[k])
		second, secondKnown := constLength(b[k])
		if firstKnown && secondKnown && first != second {
			return false
		}
	}
	return true
}

func describeShape(shape []*expr.Dim) string {
	var lengths []string
	for _, dim := range shape {
		if length, known := constLength(dim); known {
			lengths = append(lengths, fmt.Sprint(length))
		}
	}
	switch {
	case len(shape) == 0:
		return "a single number"
	case len(shape) == 1 && len(lengths) == 1:
		return "a list of " + lengths[0]
	case len(shape) == 1:
		return "a vector"
	case len(shape) == len(lengths):
		return "a " + strings.Join(lengths, "×") + " matrix"
	}
	return "a matrix"
}

func (c *compiler) checkSettings() {
	for k := range c.Set {
		setting := &c.Set[k]
		if s := c.symbols[setting.Name]; s != nil && s.value != nil && c.uses.any[s.name] {
			continue
		}
		var used []string
		for _, s := range c.order {
			if s.value != nil && c.uses.any[s.name] {
				used = append(used, s.name)
			}
		}
		err := settingError(setting, "the model does not use %s", setting.Name)
		if near, ok := lang.Nearest(setting.Name, used); ok {
			fault.Raise(err.WithHint("Did you mean %s?", near))
		}
		fault.Raise(err.WithHint("It uses: %s.", listNames(used)))
	}
}
