package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// A component of a mixture can take just some tied rows, centre on their value, and shrink. With t such rows its
// likelihood grows as sd⁻ᵗ, while an unknown centre has room in proportion to sd. If the prior's mass below sd falls
// as sdᴬ, the posterior is therefore improper once t − 1 ≥ A. The spike is far too narrow for any grid or sample to
// find, so it is judged from the model's form and the ties.

// component is one state's distribution for the rows of a site.
type component struct {
	site     *Site
	centre   *expr.Node
	variance expr.ScaledPower
}

// RefuseCollapse returns the refusal of a mixture whose posterior is improper in that way, or nil.
func (p *Matcher) RefuseCollapse(sites []*Site) error {
	for _, site := range sites {
		for _, c := range p.componentsOf(site, sites) {
			ties, value, step := p.mostTies(c)
			if c.centre.Has(expr.Unknowns) {
				ties--
			}
			const rounding = 1e-6
			if order, name := p.priorOrder(c.variance, sites); ties > 0 && order <= float64(ties)+rounding {
				return p.collapseError(c, name, value, step)
			}
		}
	}
	return nil
}

func (p *Matcher) collapseError(c component, name string, value, step float64) error {
	v, bound := c.variance.Ref.Var, "lower"
	if c.variance.Exponent < 0 {
		bound = "upper"
	}
	floor := math.Pow(step*step/4/c.variance.Scale.Value, 1/c.variance.Exponent)
	return p.Model.Source.Errorf(v.Span,
		"the posterior is improper: the component with %s can collapse onto the rows where %s is tied at %s",
		name, c.site.Factor.Target, expr.FormatNumber(value)).
		WithHint("Its density there grows without limit as its spread shrinks. "+
			"Put a floor under the sds, as with %s=%.2g "+
			"in the prior of %s.\nThat is an sd of half the least gap in the data.", bound, floor, v.Title())
}

// componentsOf returns the states of a row's own discrete unknown whose spread rests on an unknown that some other
// state's does not, so that the other rows have somewhere to go.
func (p *Matcher) componentsOf(site *Site, sites []*Site) (components []component) {
	f := site.Factor
	centre, variance := centreAndVariance(f.Family, f.Args)
	if p.Env == nil || !f.Observed() || !f.Plain() || !site.Spec.KeepRows || variance == nil {
		return nil
	}
	refs := slices.DeleteFunc(expr.Find(expr.Ref, variance), func(ref *expr.Node) bool {
		return !ref.Var.Discrete || len(ref.Args) == 0 || len(ref.Args) != len(f.Domain) || ref.Has(expr.DataValues)
	})
	if len(refs) != 1 {
		return nil
	}
	g, z := p.Model.Graph, refs[0]
	states := p.reach(p.NewPart(sites, nil), z.Var, nil)
	if !(states.Hi-states.Lo < mostCases) {
		return nil
	}
	expander := expr.ExpanderOver(g, func(*expr.Variable) bool { return true })
	var variances []*expr.Node
	for state := states.Lo; state <= states.Hi; state++ {
		at := settling(z, state)
		variances = append(variances, at.Rewrite(variance))
		form, ok := expander.ScaledPower(at.Rewrite(variance))
		if ok && form.Ref != nil && !form.Ref.Uses(expr.RowIndexes) && form.Scale.Op == expr.Const {
			components = append(components, component{site, at.Rewrite(centre), form})
		}
	}
	return slices.DeleteFunc(components, func(c component) bool {
		return !slices.ContainsFunc(variances, func(other *expr.Node) bool {
			return !slices.Contains(expr.Find(expr.Ref, other), c.variance.Ref)
		})
	})
}

// centreAndVariance returns the location and the squared scale of a family that has both, or else nil.
func centreAndVariance(family *dist.Family, args []*expr.Node) (centre, variance *expr.Node) {
	if family.NormalIn != "" {
		return args[0], args[1]
	}
	named := func(name string) int {
		return slices.IndexFunc(family.Params, func(param dist.Param) bool { return param.Name == name })
	}
	if named("loc") < 0 || named("scale") < 0 {
		return nil, nil
	}
	return args[named("loc")], args[named("scale")].Raised(2)
}

// mostTies returns the most rows that are alike and that a component can centre on, their value, and the least gap
// between two values.
func (p *Matcher) mostTies(c component) (ties int, value, step float64) {
	site, g := c.site, p.Model.Graph
	subject, shown := site.Factor.Subject, func(x float64) float64 { return x }
	if site.Factor.Family.NormalIn == "log(x)" {
		subject, shown = subject.Map(expr.Log), math.Exp
	}
	cells, slot := p.Env.Cells(site), slices.Index(site.Spec.Keys, subject)
	if slot < 0 || c.centre.Known() && c.centre.Op != expr.Const {
		return 0, 0, 0
	}
	var data []*expr.Node
	for k, key := range site.Spec.Keys {
		if !UsesPosition(key) || key.Has(expr.DataValues) {
			data = append(data, g.Cell(k))
		}
	}
	distinct, kindOf := distinctCells(cells, data)
	counts, reach := make([]int, distinct.Len), expr.Bounds{}.Of(c.centre)
	for _, kind := range kindOf {
		x := distinct.Columns[slot][kind]
		if counts[kind]++; counts[kind] > ties && x >= reach.Lo && x <= reach.Hi {
			ties, value = counts[kind], shown(x)
		}
	}
	values := slices.Compact(slices.Sorted(slices.Values(distinct.Columns[slot])))
	step = math.Inf(1)
	for k := 1; k < len(values); k++ {
		step = min(step, values[k]-values[k-1])
	}
	if len(values) < 2 {
		step = 1
	}
	return ties, value, step
}

// priorOrder returns the A for which a prior's mass below a small sd falls as sdᴬ, and the name of its element. A is
// infinite where the prior is bounded away from there, or falls faster than any power.
func (p *Matcher) priorOrder(variance expr.ScaledPower, sites []*Site) (order float64, name string) {
	g, v := p.Model.Graph, variance.Ref.Var
	offset := Offset(variance.Ref, p.Env.Shape(v))
	for _, site := range sites {
		support := site.Factor.Support
		if site.Factor.Var != v || site.LogDensity == nil || offset.Op != expr.Const ||
			variance.Exponent > 0 && support.Lo > 0 || variance.Exponent < 0 && !math.IsInf(support.Hi, 1) {
			continue
		}
		cell := slices.Index(Elements(p.Env, site, site.Subject), int32(offset.Value))
		if cell < 0 {
			continue
		}
		// logMass is that of the prior about an sd, with any other unknown at some ordinary value.
		logMass := func(logSD float64) float64 {
			logX := 2 * logSD / variance.Exponent
			at := expr.NewRewriter(func(n *expr.Node) *expr.Node {
				switch {
				case n == site.Subject:
					return g.Const(math.Exp(logX))
				case n.Op == expr.Ref:
					return g.Const(expr.Bounds{}.Of(n).Interior())
				}
				return nil
			})
			return eval.At(p.Env.Columns(site, at.Rewrite(site.LogDensity))(nil)[0], cell) + logX
		}
		// A power has the same slope over both stretches.
		const stretch, sameSlope = 40, 1e-6
		near, far := logMass(-stretch)-logMass(-2*stretch), logMass(-2*stretch)-logMass(-3*stretch)
		if math.Abs(far-near) < sameSlope*stretch {
			return far / stretch, p.Env.ElementName(v, int(offset.Value))
		}
	}
	return math.Inf(1), ""
}
