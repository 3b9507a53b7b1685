package predict

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// overClasses returns a statement in which each row has a discrete unknown of its own as one without it. A new
// observation draws its class afresh, so its distribution is the mixture over the class's prior. Any other statement
// is returned as it is.
func overClasses(model *compiler.Model, f *compiler.Factor) *compiler.Factor {
	class, prior := classOf(model, f)
	if class == nil {
		return f
	}
	g, mixed := model.Graph, *f
	mixed.Args, mixed.Lower, mixed.Upper, mixed.Guards = nil, nil, nil, nil
	lower, upper := f.Lower, f.Upper
	if lower == nil {
		lower = g.Const(-farEnd)
	}
	if upper == nil {
		upper = g.Const(farEnd)
	}
	var categories []*expr.Node
	for value := class.Var.Support.Lo; value <= class.Var.Support.Hi; value++ {
		given := func(n *expr.Node) *expr.Node { return expr.Replace(n, class, g.Const(value)) }
		share := given(prior.LogDensity).Map(expr.Exp)
		categories = append(categories, share.Times(given(f.Args[0])))
		for _, arg := range append([]*expr.Node{share, lower, upper}, f.Args...) {
			mixed.Args = append(mixed.Args, given(arg))
		}
	}
	if f.Family.DrawsCategory() {
		mixed.Args = []*expr.Node{g.Apply(expr.Add, categories...)}
	} else {
		mixed.Family = mixtureOf(f.Family, len(categories))
	}
	mixed.Written = make([]compiler.Argument, len(mixed.Args))
	return &mixed
}

// classOf returns the one discrete unknown that each row of a statement has to itself, and its prior. They are nil if
// there is none, or if the rows' classes depend on each other.
func classOf(model *compiler.Model, f *compiler.Factor) (class *expr.Node, prior *compiler.Factor) {
	const mostClasses = 64
	refs := slices.DeleteFunc(expr.Find(expr.Ref, f.Inputs()...), func(ref *expr.Node) bool {
		return !ref.Var.Discrete || len(ref.Args) == 0 || len(ref.Args) != len(f.Domain)
	})
	if len(refs) != 1 || f.Family.New == nil && !f.Family.DrawsCategory() {
		return nil, nil
	}
	v := refs[0].Var
	ofAnother := func(other *compiler.Factor) bool { return other.Var != v }
	priors := slices.DeleteFunc(slices.Clone(model.Factors), ofAnother)
	if len(priors) != 1 || priors[0].Subject != refs[0] || priors[0].Where != nil ||
		slices.Contains(model.Recursive, v) || !refs[0].Uses(expr.RowIndexes) ||
		!(v.Support.Hi-v.Support.Lo < mostClasses) {
		return nil, nil
	}
	return refs[0], priors[0]
}

// farEnd stands for an end that is not truncated, since a family's parameters are finite.
const farEnd = 1e308

// mixtureOf returns the family that mixes some members of another. Each has its share, its two ends, and then its
// own parameters.
func mixtureOf(family *dist.Family, members int) *dist.Family {
	own := []dist.Param{{Name: "share", Domain: dist.NonNegative}, {Name: "from"}, {Name: "to"}}
	each := append(own, family.Params...)
	return &dist.Family{
		Name: "mixture of " + family.Name, Params: slices.Repeat(each, members), Discrete: family.Discrete,
		New: func(args []float64) dist.Dist {
			var shares []float64
			var parts []dist.Dist
			for own := range slices.Chunk(args, len(each)) {
				ends := expr.Everything()
				if own[1] > -farEnd {
					ends.Lo = own[1]
				}
				if own[2] < farEnd {
					ends.Hi = own[2]
				}
				if member := conjugacy.Member(family, own[3:], ends.Lo, ends.Hi); own[0] > 0 && member != nil {
					shares, parts = append(shares, own[0]), append(parts, member)
				} else if own[0] > 0 {
					return nil
				}
			}
			if len(parts) == 0 {
				return nil
			}
			return dist.Mix(shares, parts)
		},
	}
}
