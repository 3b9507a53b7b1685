package expr

// Affine is Offset + Σ Coefs[k]·Refs[k], where each of Refs is an element of an active unknown.
type Affine struct {
	Offset      *Node
	Coefs, Refs []*Node
}

// Affine returns the formula as an affine function of the active unknowns. If it is not one, the
// second result is the term that is in the way.
func (e *Expander) Affine(n *Node) (Affine, *Node) {
	form := Affine{Offset: e.graph.Const(0)}
	for _, term := range e.Expand(n) {
		switch {
		case len(term.Powers) == 0:
			form.Offset = term.Coef
		case term.Monomial.Op == Ref:
			form.Coefs, form.Refs = append(form.Coefs, term.Coef), append(form.Refs, term.Monomial)
		default:
			return Affine{}, term.Monomial
		}
	}
	return form, nil
}

// ScaledPower is Scale·Ref^Exponent. Ref is nil where no active unknown takes part.
type ScaledPower struct {
	Scale, Ref *Node
	Exponent   float64
}

// ScaledPower returns the formula as a multiple of a power of at most one active unknown, if it is one.
func (e *Expander) ScaledPower(n *Node) (ScaledPower, bool) {
	if !e.active(n) {
		return ScaledPower{Scale: n}, true
	}
	terms := e.Expand(n)
	if len(terms) != 1 || len(terms[0].Powers) > 1 {
		return ScaledPower{}, false
	}
	form := ScaledPower{Scale: terms[0].Coef}
	for _, power := range terms[0].Powers {
		form.Ref, form.Exponent = power.Base, power.Exponent
	}
	return form, form.Ref == nil || form.Ref.Op == Ref
}

// Flattened writes a deep formula as a flat sum, if it only adds and scales a few parts, as a long
// chain of definitions does. Any other formula keeps the order of its arithmetic, and so its rounding.
func Flattened(n *Node) *Node {
	const shallow, mostVisited = 16, 64
	if n.Depth() <= shallow || !addsOrScales(n) {
		return n
	}
	visited := 0
	Walk(func(part *Node) bool {
		visited++
		return visited <= mostVisited && len(part.Args) <= mostVisited && addsOrScales(part)
	}, n)
	if visited > mostVisited || len(n.Args) > mostVisited {
		return n
	}
	varies := func(part *Node) bool { return part.Op != Const }
	whole := func(part *Node) bool { return len(part.Args) > mostVisited || !addsOrScales(part) }
	var terms []*Node
	for _, term := range NewExpander(n.graph, varies, whole).Expand(n) {
		terms = append(terms, term.Coef.Times(term.Monomial))
	}
	flat := n.graph.Apply(Add, terms...)
	// A part that cancels must stay, since it may be missing, and it decides the formula's rows.
	if flat.Depth() > n.Depth()/2 || flat.has != n.has || flat.indexes != n.indexes ||
		len(Find(Read, flat)) != len(Find(Read, n)) {
		return n
	}
	return flat
}

func addsOrScales(n *Node) bool {
	return n.Op == Add || n.Op == Neg || n.Op == Mul && n.Args[0].Op == Const ||
		(n.Op == Mul || n.Op == Div) && n.Args[1].Op == Const
}

// Collected multiplies a formula out and gathers like terms, so that what cancels by algebra is gone.
func Collected(n *Node) *Node {
	varies := func(part *Node) bool { return part.Op != Const }
	var terms []*Node
	for _, term := range NewExpander(n.graph, varies, func(*Node) bool { return false }).Expand(n) {
		terms = append(terms, term.Coef.Times(term.Monomial))
	}
	return n.graph.Apply(Add, terms...)
}
