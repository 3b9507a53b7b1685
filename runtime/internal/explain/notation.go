package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/greek"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// notation holds a model's statements in the user's own names. They are formulas like the real ones, so the rules'
// algebra works on them, but each name, index and statistic is a symbol: a Ref to an unknown that the model lacks.
type notation struct {
	model *compiler.Model
	// Graph holds the written formulas. Its other unknowns are the model's own.
	Graph *expr.Graph
	// Held gives values to the unknowns that are held fixed, where there are any.
	Held expr.Values

	resolve    func(*expr.Node) float64
	taken      map[string]bool // the model's names
	symbols    map[*expr.Variable]symbol
	named      map[string]*expr.Variable
	statements map[*compiler.Factor]*written
	priors     map[*expr.Variable][]*compiler.Factor
	algebra    *expr.Expander
}

// symbol is what a Ref stands for where it is no unknown of the model.
type symbol struct {
	shown *formula
	index bool
	// late puts the terms that hold it at the end of a sum, so that the data's follow the prior's.
	late bool
}

// newNotation needs resolve to give the value of a formula of the model that has no unknown and no index, or NaN.
func newNotation(model *compiler.Model, resolve func(*expr.Node) float64) *notation {
	n := &notation{
		model: model, Graph: expr.NewGraph(), resolve: resolve, taken: map[string]bool{},
		symbols: map[*expr.Variable]symbol{}, named: map[string]*expr.Variable{},
		statements: map[*compiler.Factor]*written{}, priors: map[*expr.Variable][]*compiler.Factor{},
	}
	n.algebra = expr.NewExpander(n.Graph, func(node *expr.Node) bool { return node.Has(expr.Unknowns) }, isFunction)
	for _, out := range model.Outputs {
		n.taken[out.Name] = true
	}
	for _, value := range model.Values {
		n.taken[value.Name] = true
	}
	for _, read := range readsOf(model) {
		n.taken[read.Data.Name] = true
	}
	for _, f := range model.Factors {
		n.priors[f.Var] = append(n.priors[f.Var], f)
	}
	return n
}

func readsOf(model *compiler.Model) []*expr.Node {
	var formulas []*expr.Node
	for _, f := range model.Factors {
		formulas = append(append(formulas, f.Subject, f.Where), f.Inputs()...)
	}
	return expr.Find(expr.Read, formulas...)
}

// letter returns the first of some letters that the model does not use, or else the last with primes.
func (n *notation) letter(choices ...string) *formula {
	for _, letter := range choices {
		if !n.taken[letter] && !n.taken[greek.Name(letter)] {
			return mathtext.Name(letter)
		}
	}
	return n.letter(choices[len(choices)-1] + "′")
}

// symbol returns a new node that algebra leaves whole, and that is shown as the given formula.
func (n *notation) symbol(shown *formula) *expr.Node {
	return n.ref(n.newSymbol(symbol{shown: shown}))
}

// statistic is like symbol, for a number that the data give.
func (n *notation) statistic(shown *formula) *expr.Node {
	return n.ref(n.newSymbol(symbol{shown: shown, late: true}))
}

func (n *notation) newSymbol(s symbol) *expr.Variable {
	v := &expr.Variable{ID: -1 - len(n.symbols), Support: expr.Everything()}
	if s.shown.Value != nil && s.shown.Value.Number > 0 {
		v.Support.Lo = 0
	}
	n.symbols[v] = s
	return v
}

// once returns the one symbol of a key.
func (n *notation) once(key string, create func() symbol) *expr.Variable {
	if n.named[key] == nil {
		n.named[key] = n.newSymbol(create())
	}
	return n.named[key]
}

func (n *notation) ref(v *expr.Variable, subscripts ...*expr.Node) *expr.Node {
	return n.Graph.Make(expr.Ref, expr.Attr{Var: v}, subscripts...)
}

func (n *notation) index(name string) *expr.Node {
	return n.ref(n.once("index "+name, func() symbol { return symbol{shown: mathtext.Name(name), index: true} }))
}

// value computes a written formula. It is NaN unless all its symbols have values.
func (n *notation) value(node *expr.Node) float64 { return expr.Evaluate(node, n.leafValue) }

func (n *notation) leafValue(ref *expr.Node) float64 {
	s, isSymbol := n.symbols[ref.Var]
	switch {
	case len(ref.Args) > 0:
	case isSymbol && s.shown.Value != nil:
		return s.shown.Value.Number
	case !isSymbol && n.Held != nil && len(n.Held[ref.Var.ID]) == 1:
		return n.Held[ref.Var.ID][0]
	}
	return math.NaN()
}

// unknown returns an unknown as the model writes it, with no subscripts.
func (n *notation) unknown(v *expr.Variable) *formula { return n.show(n.ref(v)) }

// unknowns is unknown for each of several.
func (n *notation) unknowns(vars []*expr.Variable) []*formula {
	shown := make([]*formula, len(vars))
	for k, v := range vars {
		shown[k] = n.unknown(v)
	}
	return shown
}

// Names lists some unknowns. It is nil if there are none.
func (n *notation) Names(vars []*expr.Variable) *formula { return mathtext.List(n.unknowns(vars)...) }

// literal returns a number that algebra leaves as it is.
func (n *notation) literal(x float64) *expr.Node {
	shown := number(x)
	shown.Value = number(x)
	return n.symbol(shown)
}

// unknownsIn returns the model's unknowns in some written formulas.
func unknownsIn(nodes ...*expr.Node) []*expr.Variable {
	return slices.DeleteFunc(expr.Variables(nodes...), func(v *expr.Variable) bool { return v.ID < 0 })
}

// involves reports whether a formula has any of some unknowns.
func involves(node *expr.Node, unknowns []*expr.Variable) bool {
	return slices.ContainsFunc(expr.Variables(node), func(v *expr.Variable) bool {
		return slices.Contains(unknowns, v)
	})
}

// withPlainExponents puts numbers in the exponents of unknowns, as the rules need them to be.
func (n *notation) withPlainExponents(node *expr.Node) *expr.Node {
	var rewriter *expr.Rewriter
	rewriter = expr.NewRewriter(func(part *expr.Node) *expr.Node {
		if part.Op != expr.Pow || len(unknownsIn(part.Args[0])) == 0 || len(unknownsIn(part.Args[1])) > 0 {
			return nil
		}
		if exponent := n.value(part.Args[1]); !math.IsNaN(exponent) {
			return rewriter.Rewrite(part.Args[0]).Raised(exponent)
		}
		return nil
	})
	return rewriter.Rewrite(node)
}
