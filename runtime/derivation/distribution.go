package derivation

import (
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Distribution returns a distribution with its arguments named, or nil if it has no family.
func Distribution(d dist.Dist) *Formula {
	description, ok := describe(d)
	if !ok {
		return nil
	}
	distribution := Call(description.Family)
	for _, arg := range description.Args {
		distribution.Args = append(distribution.Args, mathtext.Argument(arg.Name, Number(arg.Value)))
	}
	return distribution
}

// describe also names the predictives that textbooks do, although no model can use them as priors.
func describe(d dist.Dist) (dist.Description, bool) {
	arg := func(name string, value float64) dist.Arg { return dist.Arg{Name: name, Value: value} }
	switch d := d.(type) {
	case dist.Named:
		return d.Describe(), true
	case dist.BetaBinomial:
		return dist.Description{Family: "BetaBinomial", Args: []dist.Arg{arg("n", d.N), arg("a", d.A), arg("b", d.B)}},
			true
	case dist.BetaNegBinomial:
		return dist.Description{Family: "BetaNegBinomial",
			Args: []dist.Arg{arg("r", d.R), arg("a", d.A), arg("b", d.B)}}, true
	case dist.BetaPrime:
		return dist.Description{Family: "BetaPrime",
			Args: []dist.Arg{arg("a", d.A), arg("b", d.B), arg("scale", d.Scale)}}, true
	}
	return dist.Description{}, false
}
