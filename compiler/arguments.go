package compiler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func (c *compiler) findFamily(name string) *dist.Family { return dist.Find(c.Families, name) }

func (c *compiler) family(call *lang.Call) *dist.Family {
	name := call.Func.Name
	if family := c.findFamily(name); family != nil {
		family = formOf(family, call)
		if err := PrepareFamily(family); err != nil {
			fault.Raise(c.errorf(call.Func, "%v", err).WithHint("The fault is in the Go code that defines %s.", name))
		}
		return family
	}
	err := c.errorf(call.Func, "there is no distribution %s", name)
	if hint := foreignSpelling(name); hint != "" {
		fault.Raise(err.WithHint("%s", hint))
	}
	var names []string
	for _, family := range c.Families {
		names = append(names, family.Name)
	}
	// BUGS and R put a d in front, and Stan writes inv_gamma.
	for _, guess := range []string{name, strings.ReplaceAll(strings.TrimPrefix(name, "d"), "_", "")} {
		if near, ok := lang.Nearest(guess, names); ok {
			fault.Raise(err.WithHint("Did you mean %s?", Signature(c.findFamily(near))))
		}
	}
	fault.Raise(err.WithHint("The distributions are: %s.\nlogdensity declares a new one.", joinWords(names, "and")))
	return nil
}

// formOf returns the form of a family whose arguments a call names, unless it names one of the family's own too.
func formOf(family *dist.Family, call *lang.Call) *dist.Family {
	isNamed := func(param dist.Param) bool {
		names := func(arg lang.Arg) bool { return arg.Name != nil && arg.Name.Name == param.Name }
		return slices.ContainsFunc(call.Args, names)
	}
	for _, form := range family.Forms {
		if slices.ContainsFunc(form.Params, isNamed) && !slices.ContainsFunc(family.Params, isNamed) {
			return form.Family
		}
	}
	return family
}

func foreignSpelling(name string) string {
	const variance = " Without a name, the second argument of Normal is the variance."
	switch name {
	case "normal":
		return "Stan's normal(mu, sigma) is written Normal(mu, sd=sigma) here." + variance
	case "dnorm":
		return "The dnorm(mu, tau) of BUGS and JAGS is written Normal(mu, prec=tau) here, " +
			"and R's Normal(mu, sd=sigma)." + variance
	case "N", "Gaussian", "norm":
		return "Write Normal(mean, var)." + variance
	case "lognormal", "dlnorm":
		return "Write LogNormal(meanlog, sd=…), or give var= or prec= instead."
	}
	if here := map[string]string{
		"dbin": "Binomial(n, p), with n first", "dbinom": "Binomial(n, p)", "dbern": "Bernoulli(p)",
		"dpois": "Poisson(rate)", "dexp": "Exponential(rate)", "Exp": "Exponential(rate)",
		"dunif": "Uniform(lower, upper)", "dcat": "Categorical(p)",
		"dt": "StudentT(df, loc, scale)", "dmnorm": "MvNormal(mean, prec=…)", "multi_normal": "MvNormal(mean, cov)",
		"InverseGamma": "InvGamma(shape, scale)", "NegativeBinomial": "NegBinomial(r, p)",
		"neg_binomial_2": "NegBinomial(mean=…, size=…)", "ordered_logistic": "OrderedLogit(eta, cut)",
		"OrderedLogistic": "OrderedLogit(eta, cut)", "MultivariateNormal": "MvNormal(mean, cov)",
		"ChiSquared": "Gamma(df/2, 1/2)", "ChiSq": "Gamma(df/2, 1/2)",
		"chi_square": "Gamma(df/2, 1/2)", "dchisq": "Gamma(df/2, 1/2)",
		"TruncatedNormal": "Normal(mean, var, lower=…, upper=…)",
		"t":               "StudentT(df, loc, scale)", "U": "Uniform(lower, upper)",
	}[name]; here != "" {
		return "Here that is written " + here + "."
	}
	return ""
}

// Signature writes a family with the names of its parameters, as in Normal(mean, var).
func Signature(family *dist.Family) string {
	names := make([]string, len(family.Params))
	for k, param := range family.Params {
		if names[k] = param.Name; param.MustBeNamed {
			names[k] += "=…"
		}
	}
	return family.Name + "(" + strings.Join(names, ", ") + ")"
}

func joinWords(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

func spellings(param dist.Param) []string {
	names := []string{param.Name}
	for _, alternative := range param.Alternatives {
		names = append(names, alternative.Name)
	}
	return names
}

// arguments is a distribution's arguments, matched to its parameters.
type arguments struct {
	params    []Argument
	modifiers []Argument // lower, upper, censored and weight
}

func (c *compiler) bindArguments(call *lang.Call, family *dist.Family) arguments {
	bound := arguments{params: make([]Argument, len(family.Params))}
	position, unnamed := 0, 0
	for _, arg := range call.Args {
		if arg.Name != nil {
			continue
		}
		if unnamed++; unnamed > len(family.Params) {
			fault.Raise(c.tooManyArguments(arg.Value, family))
		}
	}
	for _, arg := range call.Args {
		if arg.Name != nil {
			c.bindNamed(&bound, arg, family)
			continue
		}
		for position < len(family.Params) && bound.params[position].Expr != nil {
			position++
		}
		if position == len(family.Params) {
			fault.Raise(c.tooManyArguments(arg.Value, family))
		}
		param := family.Params[position]
		if param.MustBeNamed && len(param.Alternatives) == 0 {
			fault.Raise(c.errorf(arg.Value, "the %s of %s must be named", param.Name, family.Name).
				WithHint("Write %s.", Signature(family)))
		}
		if param.MustBeNamed {
			fault.Raise(c.errorf(arg.Value,
				"the spread of %s must be named, since other tools differ on what it means", family.Name).
				WithHint("Write %s.", offerSpellings(param, arg.Value)))
		}
		if family.IsNormal() && position == 1 {
			c.refuseSpreadSlip(arg.Value)
		}
		bound.params[position] = Argument{Name: param.Name, Expr: arg.Value}
	}
	for k, param := range family.Params {
		if bound.params[k].Expr == nil {
			fault.Raise(c.errorf(call, "%s needs its %s", family.Name, joinWords(spellings(param), "or")).
				WithHint("Write %s.", Signature(family)))
		}
	}
	return bound
}

func (c *compiler) tooManyArguments(extra lang.Expr, family *dist.Family) *lang.Diagnostic {
	return c.errorf(extra, "too many arguments for %s", Signature(family)).
		WithHint("A bound is given by name, as in lower=0. " +
			"A decimal takes a point, and several values go in square brackets.")
}

func offerSpellings(param dist.Param, e lang.Expr) string {
	offers := spellings(param)
	for k := range offers {
		offers[k] += "=" + lang.FormatExpr(e)
	}
	return joinWords(offers, "or")
}

func (c *compiler) bind(slot *Argument, arg Argument, family *dist.Family) {
	if slot.Name == arg.Name {
		fault.Raise(c.errorf(arg.Expr, "the %s of %s is given twice", arg.Name, family.Name).
			WithHint("Give it once: %s.", Signature(family)))
	}
	if slot.Expr != nil {
		fault.Raise(c.errorf(arg.Expr, "%s is given both %s and %s", family.Name, slot.Name, arg.Name).
			WithHint("They say the same thing, so give only one."))
	}
	*slot = arg
}

func (c *compiler) bindNamed(bound *arguments, arg lang.Arg, family *dist.Family) {
	written := Argument{Name: arg.Name.Name, Expr: arg.Value}
	var allowed []string
	for k, param := range family.Params {
		if allowed = append(allowed, spellings(param)...); slices.Contains(allowed, written.Name) {
			c.bind(&bound.params[k], written, family)
			return
		}
	}
	allowed = append(allowed, Modifiers(family)...)
	if !slices.Contains(allowed, written.Name) {
		fault.Raise(c.errorf(arg.Name, "%s has no argument %s", family.Name, written.Name).
			WithHint("%s", argumentAdvice(written.Name, allowed, family)))
	}
	if slices.ContainsFunc(bound.modifiers, func(other Argument) bool { return other.Name == written.Name }) {
		fault.Raise(c.errorf(arg.Name, "%s is given twice", written.Name).WithHint("Remove one of the two."))
	}
	bound.modifiers = append(bound.modifiers, written)
}

// Modifiers lists the named arguments that a family takes besides its parameters.
func Modifiers(family *dist.Family) (names []string) {
	if family.New != nil || family.Improper {
		names = append(names, "lower", "upper")
	}
	if family.New != nil {
		names = append(names, "censored")
	}
	if family.Designed {
		names = append(names, "include")
	}
	if !priorOnly(family) {
		names = append(names, "weight")
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(family.Params, func(param dist.Param) bool { return param.Name == name })
	})
}

func argumentAdvice(name string, allowed []string, family *dist.Family) string {
	if name == "lower" || name == "upper" {
		return "Only a distribution of one number, with numbers for its arguments, can be truncated."
	}
	for _, form := range family.Forms {
		if slices.ContainsFunc(form.Params, func(param dist.Param) bool { return param.Name == name }) {
			return fmt.Sprintf("Write %s, or %s with every argument named.", Signature(family), Signature(form.Family))
		}
	}
	// What other tools call it, and what it may be called here.
	for _, here := range map[string][]string{
		"mu": {"meanlog", "mean", "loc"}, "loc": {"mean"},
		"sigma": {"sd", "scale"}, "std": {"sd"}, "sdlog": {"sd"}, "scale": {"sd"},
		"variance": {"var"}, "sigma2": {"var"}, "tau": {"prec"}, "precision": {"prec"},
		"lambda": {"rate"}, "lam": {"rate"}, "nu": {"df"}, "alpha": {"shape", "a"}, "beta": {"b", "rate", "scale"},
		"size": {"n", "r"}, "prob": {"p"}, "min": {"lower"}, "max": {"upper"},
	}[name] {
		if slices.Contains(allowed, here) {
			return fmt.Sprintf("Did you mean %s?", here)
		}
	}
	if near, ok := lang.Nearest(name, allowed); ok {
		return fmt.Sprintf("Did you mean %s?", near)
	}
	if len(allowed) == 0 {
		return "Write " + Signature(family) + "."
	}
	return fmt.Sprintf("It takes %s.", joinWords(allowed, "and"))
}

// describeDraw writes a statement with its arguments named.
func describeDraw(d *draw, bound arguments) string {
	var args []string
	for _, arg := range slices.Concat(bound.params, bound.modifiers) {
		args = append(args, arg.String())
	}
	text := shortened(d.target) + " ~ " + d.Dist.Func.Name + "(" + strings.Join(args, ", ") + ")"
	for k, r := range d.For {
		bounds := shortened(&lang.Range{From: r.From, To: r.To})
		text += []string{" for ", ", "}[min(k, 1)] + r.Index.Name + " in " + bounds
	}
	if d.Condition != nil {
		text += " where " + shortened(d.Condition)
	}
	return text
}

func shortened(e lang.Expr) string {
	const most = 400
	text := lang.FormatExpr(e)
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
