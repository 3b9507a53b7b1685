package conjugacy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Pair is the rule for one unknown, or one per label, whose posterior is in a given family. It fits
// wherever the log density of the prior and of every child is a sum of known multiples of its Terms,
// so it needs no list of children, and several kinds can share one unknown.
//
// Its formulas are written as those of a dist.Family are.
type Pair struct {
	Doc    string
	Family *dist.Family
	// Terms are the functions of the unknown x in the family's log density, such as "log(x)" and "x".
	Terms []string
	// Base is any further part of the log density that has no multiple to learn, such as "-1.5*log(x)". The
	// prior must have just that, and no child may add to it.
	Base string
	// Params give the family's parameters from c1, c2, …, the total multiples of the Terms. They can
	// also use lower, the greatest lower bound on x; only then may the prior and the children bound it.
	Params []string
	// Support is what the prior must allow.
	Support expr.Interval
	// Period, if not 0, lets the prior be any range of that length. The first parameter is then a
	// location, which is moved by whole periods to where the prior is.
	Period float64
	// AnyPower lets any power of the unknown stand for x, as 1/variance does. Terms must then be
	// "log(x)" and "x".
	AnyPower bool
	Examples []Example
}

// Info describes the pair.
func (p *Pair) Info() Info { return Info{Name: p.Family.Name, Doc: p.Doc, Examples: p.Examples} }

// Match fits the pair to a part with one unknown.
func (p *Pair) Match(part *Part) (Match, *Mismatch) {
	if len(part.Vars) != 1 || !p.accepts(part, part.Vars[0]) {
		return nil, nil
	}
	k, mismatch := p.collect(part, part.Vars[0], part.Sites, 0)
	if mismatch != nil {
		return nil, mismatch
	}
	return k, nil
}

func (p *Pair) takesBounds() bool {
	return slices.ContainsFunc(p.Params, func(formula string) bool { return strings.Contains(formula, "lower") })
}

// accepts reports whether an unknown's priors allow just the values that the pair's family does.
func (p *Pair) accepts(part *Part, v *expr.Variable) bool {
	if declared := part.Declared(v); v.Discrete != p.Family.Discrete || declared.Rank > 0 || declared.OverCategories {
		return false
	}
	if p.Base != "" && len(part.Priors(v)) == 0 {
		return false
	}
	for _, site := range part.Priors(v) {
		switch support := site.Factor.Support; {
		case p.Period > 0:
			const typed = 1e-9 // pi may have been written out to ten digits
			oneTurn := math.Abs(support.Hi-support.Lo-p.Period) < typed
			if !oneTurn &&
				(site.Factor.Family.Period != p.Period && site.Factor.Family != p.Family || !site.Factor.Plain()) {
				return false
			}
		case p.takesBounds():
			if !v.Support.Within(p.Support) || support.Hi != p.Support.Hi {
				return false
			}
		case support != p.Support:
			return false
		}
	}
	return true
}

// kernel is a Pair fitted to the sites of one unknown θ. The pair's x is θ^power.
type kernel struct {
	pair     *Pair
	part     *Part
	variable *expr.Variable
	power    float64
	sites    []kernelSite
}

// kernelSite is a site's log density as rest + Σ multiple·term(ref), where each ref is above its limits.
type kernelSite struct {
	*Site
	rest   *expr.Node
	adds   []addition
	limits []Limit
}

type addition struct {
	term          int
	ref, multiple *expr.Node
}

// collect sorts the terms of the sites' log densities. A power of 0 is found from them.
func (p *Pair) collect(part *Part, v *expr.Variable, sites []*Site, power float64) (*kernel, *Mismatch) {
	k := &kernel{pair: p, part: part, variable: v, power: power}
	if power == 0 {
		k.power = p.findPower(part, sites)
	}
	for _, site := range sites {
		if site.LogDensity == nil {
			return nil, k.mismatch(site)
		}
		sorted := kernelSite{Site: site, rest: part.Model.Graph.Const(0)}
		density := site.LogDensity
		if p.Base != "" && site.Factor.Var == v {
			base, err := site.Subject.Graph().Formula(p.Base, map[string]*expr.Node{"x": site.Subject})
			if err != nil {
				return nil, &Mismatch{Site: site, Blame: part.Vars, Reason: err.Error()}
			}
			density = density.Minus(base)
		}
		for _, term := range p.expand(part.Expander, density) {
			if !k.place(&sorted, term) {
				return nil, k.mismatch(site)
			}
		}
		if lower := site.Factor.Support.Lo; site.Factor.Var == v && p.takesBounds() && lower > p.Support.Lo {
			sorted.limits = append(sorted.limits, Limit{Ref: site.Subject, Bound: part.Model.Graph.Const(lower)})
		}
		k.sites = append(k.sites, sorted)
	}
	return k, nil
}

// expand multiplies squares out, as (x − m)² must be to show its x² and x, unless the Terms have powers of sums.
func (p *Pair) expand(expander *expr.Expander, density *expr.Node) []expr.Term {
	if p.AnyPower || slices.ContainsFunc(p.Terms, func(term string) bool { return strings.Contains(term, ")^") }) {
		return expander.Expand(density)
	}
	return expander.ExpandSquares(density)
}

// findPower takes the power from the prior if it can, so that a child is blamed for any clash.
func (p *Pair) findPower(part *Part, sites []*Site) float64 {
	for _, site := range slices.Concat(part.Priors(part.Vars[0]), sites) {
		if !p.AnyPower || site.LogDensity == nil {
			continue
		}
		for _, term := range part.Expander.Expand(site.LogDensity) {
			if len(term.Powers) == 1 && term.Powers[0].Base.Op == expr.Ref {
				return term.Powers[0].Exponent
			}
		}
	}
	return 1
}

func (k *kernel) place(site *kernelSite, term expr.Term) bool {
	if len(term.Powers) == 0 {
		site.rest = term.Coef
		return true
	}
	if limit, ok := LimitOf(k.part.Expander, term); ok {
		site.limits = append(site.limits, limit)
		return k.pair.takesBounds() && !limit.Upper
	}
	for _, ref := range expr.Find(expr.Ref, term.Monomial) {
		if ref.Var != k.variable {
			continue
		}
		for j, text := range k.pair.Terms {
			formula, err := ref.Graph().Formula(text, map[string]*expr.Node{"x": ref.Raised(k.power)})
			if err != nil {
				continue // Bind reports it
			}
			if own := k.part.Expander.Expand(formula); len(own) == 1 && own[0].Monomial == term.Monomial {
				site.adds = append(site.adds, addition{term: j, ref: ref, multiple: term.Coef.Over(own[0].Coef)})
				return true
			}
		}
	}
	return false
}

func (k *kernel) mismatch(site *Site) *Mismatch {
	v := k.variable
	m := &Mismatch{Site: site, Blame: []*expr.Variable{v}}
	prior := k.part.Declared(v).Name
	if site.Factor.Var == v {
		m.Reason = fmt.Sprintf("the %s prior of %s is not conjugate to the statements that use it", prior, v.Title())
	} else {
		m.Reason = fmt.Sprintf("with %s, this %s is not conjugate to the %s prior of %s",
			usesOf(site, v), site.Factor.Family.Name, prior, v.Title())
	}
	m.Nearest = k.pair.Doc
	return m
}

// usesOf quotes the arguments of a site that depend on any of some unknowns.
func usesOf(site *Site, vars ...*expr.Variable) string {
	var uses []string
	for _, arg := range site.Factor.Written {
		if slices.ContainsFunc(expr.Variables(arg.Node), func(v *expr.Variable) bool {
			return slices.Contains(vars, v)
		}) {
			uses = append(uses, arg.String())
		}
	}
	if !site.Factor.Plain() {
		uses = append(uses, "its truncation or censoring")
	}
	if len(uses) == 0 {
		return site.Factor.Target
	}
	return compiler.JoinNames(uses)
}

// Pattern names the posterior's family and those of the children.
func (k *kernel) Pattern() string {
	name := k.pair.Family.Name
	if k.pair.AnyPower && k.power < 0 {
		name = "Inv" + name
	}
	return patternName(name, k.part)
}

func patternName(prior string, part *Part) string {
	var children []string
	for _, site := range part.Sites {
		if name := site.Factor.Family.Name; !part.Free(site.Factor.Var) && !slices.Contains(children, name) {
			children = append(children, name)
		}
	}
	if len(children) == 0 {
		return prior + " prior"
	}
	return prior + "–" + strings.Join(children, "+")
}

// Block says that every element is independent of the others.
func (*kernel) Block(ref *expr.Node) *expr.Node { return elementBlock(ref.Args, ref.Graph()) }

// Period is that of the pair.
func (k *kernel) Period() float64 { return k.pair.Period }
