package planning

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// Method says how a result is obtained.
type Method int

// The methods, from the most exact to the least.
const (
	ClosedForm Method = iota
	Quadrature
	Importance
	Sampled // of a derived quantity; no node of a plan has it
)

func (m Method) String() string {
	return [...]string{"closed-form", "quadrature", "importance", "sampled"}[m]
}

// Node is one step of a plan. The leaves are Pieces, and the others combine the nodes below them.
type Node interface {
	// Covers returns the statements that the node accounts for, and the unknowns that it solves for.
	Covers() Scope
	// Method is the least exact one at or below the node.
	Method() Method
	// Below returns the node's children.
	Below() []Node
}

// Scope is some sites, and those of their unknowns that no node further up holds fixed.
type Scope struct {
	Sites []*Site
	Vars  []*expr.Variable
}

// Covers returns the scope itself.
func (s Scope) Covers() Scope { return s }

// Piece is a part with the rule that fits it.
type Piece struct {
	Part  *Part
	Match Match
}

// Covers returns the part's sites and unknowns.
func (p *Piece) Covers() Scope { return Scope{p.Part.Sites, p.Part.Vars} }

// Method is ClosedForm.
func (*Piece) Method() Method { return ClosedForm }

// Below returns nothing.
func (*Piece) Below() []Node { return nil }

// Product is parts that share no unknown, so that their posteriors and evidences multiply.
type Product struct {
	Scope
	Parts []Node
}

// Method is the least exact of the parts'.
func (p *Product) Method() Method {
	method := ClosedForm
	for _, part := range p.Parts {
		method = max(method, part.Method())
	}
	return method
}

// Below returns the parts.
func (p *Product) Below() []Node { return p.Parts }

// PartOf returns the place of the part that solves for an unknown, or -1.
func (p *Product) PartOf(v *expr.Variable) int {
	return slices.IndexFunc(p.Parts, func(part Node) bool { return slices.Contains(part.Covers().Vars, v) })
}

// Integral is what the nodes that hold unknowns fixed have in common. The evidence of Given is the likelihood
// of Held, and the posterior is that of Given, averaged over the posterior of Held.
type Integral struct {
	Scope
	Held  []*expr.Variable
	Given *Product
}

// Below returns the parts that are left once the held unknowns are fixed.
func (i *Integral) Below() []Node { return i.Given.Parts }

func (i *Integral) integral() *Integral { return i }

// IntegralOf returns what a node holds fixed and what it solves given that, or nil if it holds nothing.
func IntegralOf(node Node) *Integral {
	if holder, ok := node.(interface{ integral() *Integral }); ok {
		return holder.integral()
	}
	return nil
}

// HeldBy returns the unknowns that a node itself holds fixed.
func HeldBy(node Node) []*expr.Variable {
	if integral := IntegralOf(node); integral != nil {
		return integral.Held
	}
	return nil
}

// Grid integrates over at most MaxHeld scalars, by quadrature.
type Grid struct{ Integral }

// Method is Quadrature.
func (*Grid) Method() Method { return Quadrature }

// PerElement covers vectors on one axis, whose elements have nothing to do with each other. Each element gets an
// integral of its own, in which a held vector counts as one scalar.
type PerElement struct {
	Integral
	exact bool // each integral is a Sum
}

// Method is Quadrature, unless the held unknowns are summed out.
func (e *PerElement) Method() Method {
	if e.exact {
		return ClosedForm
	}
	return Quadrature
}
