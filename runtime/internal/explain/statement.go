package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
)

// written is a ~ statement in the user's names. Its formulas hold for each of its rows.
type written struct {
	Factor  *compiler.Factor
	Subject *expr.Node
	// Args are the family's own parameters, so that sd=s has become s².
	Args     []*expr.Node
	Censored *expr.Node // or nil
	Weight   *expr.Node // 1 if there is none
	// Indexes run over the rows, and Conditions say which rows count.
	Indexes, Conditions []*expr.Node
	// Element holds the subscripts of the element that about narrowed the rows to.
	Element []*expr.Node

	notation *notation
}

// statement returns a statement as it was written, or nil if it is too long or too indirect for that.
func (n *notation) statement(f *compiler.Factor) *written {
	if _, done := n.statements[f]; !done {
		n.statements[f] = n.newStatement(f)
	}
	return n.statements[f]
}

func (n *notation) newStatement(f *compiler.Factor) *written {
	named, symbols := n.model.Named(f)
	if named == nil || f.Event != nil && f.Weight != nil {
		return nil
	}
	s := &written{Factor: f, notation: n}
	for k, axis := range f.Domain {
		s.Indexes = append(s.Indexes, n.index(cmp.Or(axis.Name, n.impliedIndex(f, k))))
	}
	const mostParts = 2000 // past this, a statement is too long to read
	t := &transcript{written: s, symbols: symbols, budget: mostParts}
	s.Subject, s.Censored = t.copy(named.Subject), t.copy(named.Censored)
	s.Weight = cmp.Or(t.copy(named.Weight), n.Graph.Const(1))
	for k, arg := range named.Written {
		node := t.copy(arg.Node)
		if f.Family.Designed && k == 0 { // its matrix is no formula
			node = n.ref(n.quoted(arg.Expr, nil))
		}
		s.Args = append(s.Args, n.argument(f, k, node))
	}
	if named.Where != nil && (f.Observed() || len(f.Var.Fixed) == 0) {
		s.Conditions = []*expr.Node{t.copy(named.Where)}
	}
	if t.budget < 0 {
		return nil
	}
	return s
}

// transcript copies the formulas of a statement from compiler.Model.Named into the notation.
type transcript struct {
	*written
	symbols map[*expr.Data]compiler.Symbol
	// budget is how many more parts may be written. It is negative once the copy has failed.
	budget int
}

func (t *transcript) copy(node *expr.Node) *expr.Node {
	n := t.notation
	if node == nil {
		return nil
	}
	if t.budget--; t.budget < 0 {
		return n.Graph.Const(1)
	}
	if condition := node.Condition(); condition != nil {
		return expr.IfElse(t.copy(condition), t.copy(node.Args[1]), t.copy(node.Args[2]))
	}
	if node.Op == expr.Only { // the rows that a definition covers
		return t.copy(node.Args[1])
	}
	hasSubscripts := node.Op == expr.Ref || node.Op == expr.Read || node.Op == expr.Estimate
	var args []*expr.Node
	for _, arg := range node.Args {
		// A vector that is used whole is written without its subscript.
		if !hasSubscripts || arg.Op != expr.Index || !arg.Uses(expr.EventIndexes) {
			args = append(args, t.copy(arg))
		}
	}
	switch symbol, isSymbol := t.symbols[node.Data]; {
	case isSymbol:
		return n.ref(n.quoted(symbol.Expr, symbol.Value), args...)
	case node.Op == expr.Const:
		return n.Graph.Const(node.Value)
	case node.Op == expr.Ref:
		return n.ref(node.Var, args...)
	case node.Op == expr.Index && node.Slot < len(t.Indexes):
		return t.Indexes[node.Slot]
	case node.Op == expr.Label:
		return n.ref(n.quoted(&lang.Text{Value: node.Text}, nil))
	case node.Op == expr.Estimate:
		estimate := &lang.Call{Func: &lang.Name{Name: node.Text},
			Args: []lang.Arg{{Value: &lang.Name{Name: node.Var.Title()}}}}
		if len(node.Args) > 0 {
			node = nil
		}
		return n.ref(n.quoted(estimate, node), args...)
	case canTypeset(node.Op):
		return n.Graph.Apply(node.Op, args...)
	}
	t.budget = -1
	return n.Graph.Const(1)
}

// quoted returns the one symbol for an expression. value is its formula in the model, or nil.
func (n *notation) quoted(e lang.Expr, value *expr.Node) *expr.Variable {
	return n.once("text "+lang.FormatExpr(e), func() symbol {
		shown := quote(e)
		if value != nil {
			shown.Value = number(n.resolve(value))
		}
		if value != nil && math.IsNaN(shown.Value.Number) {
			shown.Value = nil
		}
		return symbol{shown: shown}
	})
}

// impliedIndex names an axis that the statement does not: i for rows, and j for an unknown's elements.
func (n *notation) impliedIndex(f *compiler.Factor, axis int) string {
	letters := []string{"i", "j", "k", "l", "r"}
	if !f.Observed() {
		letters = letters[1:]
	}
	letters = slices.DeleteFunc(letters, func(letter string) bool {
		return slices.ContainsFunc(f.Domain, func(other expr.Axis) bool { return other.Name == letter })
	})
	letters = append(letters, "u")
	for earlier := range axis {
		if f.Domain[earlier].Name == "" {
			used := n.letter(letters...).Text
			letters = append(slices.DeleteFunc(letters, func(letter string) bool { return letter == used }), used+"′")
		}
	}
	return n.letter(letters...).Text
}

// argument turns a written argument into the family's parameter.
func (n *notation) argument(f *compiler.Factor, k int, node *expr.Node) *expr.Node {
	written, param := f.Written[k], f.Family.Params[k]
	node = n.withPlainExponents(node)
	value, isEnd := n.value(node), param.Name == f.Family.Lower || param.Name == f.Family.Upper
	isNeutral := value == 0 ||
		value == 1 && (f.Family.NormalIn != "" || f.Family.Rank > 0 || f.Family.OverCategories) ||
		k == 0 && f.Family.IsNormal()
	switch {
	case isEnd && (value == 0 || value == 1) && len(unknownsIn(node)) == 0:
		node = n.Graph.Const(value) // the rules go by such ends
	case node.Op == expr.Const && !isNeutral:
		node = n.literal(value) // or n/0.25 would read 4·n, and a prior's 2 - 1 would read 1
	}
	for _, alternative := range param.Alternatives {
		if alternative.Name == written.Name && alternative.Formula != "" {
			return n.formula(alternative.Formula, map[string]*expr.Node{written.Name: node})
		}
	}
	return node
}

// formula compiles a formula of a family or a rule, in written names. One that is not valid stays text.
func (n *notation) formula(text string, names map[string]*expr.Node) *expr.Node {
	node, err := n.Graph.Formula(text, names)
	if err != nil {
		return n.symbol(mathtext.Code(text))
	}
	return node
}

// formula returns one of the family's formulas, such as its logDensity, for one row of the statement.
func (s *written) formula(text string) *expr.Node {
	names := map[string]*expr.Node{"x": s.Subject}
	for k, param := range s.Factor.Family.Params {
		names[param.Name] = s.Args[k]
	}
	return s.notation.withPlainExponents(s.notation.formula(text, names))
}

// logDensity returns that of one row, without any truncation. It is nil where the family has no formula.
func (s *written) logDensity() *expr.Node {
	family := s.Factor.Family
	if family.LogDensity == "" || s.Censored != nil && (family.LogSurvival == "" || !s.Factor.CensorsOnlyAbove()) {
		return nil
	}
	density := s.formula(family.LogDensity)
	if s.Censored != nil {
		exact := s.notation.Graph.Const(1).Minus(s.Censored)
		density = exact.Times(density).Plus(s.Censored.Times(s.formula(family.LogSurvival)))
	}
	return s.Weight.Times(density)
}

// logKernel typesets the log density of all the rows as the family spells it, with each argument kept
// whole, and without the terms that hold none of some unknowns. The family must have a formula.
func (s *written) logKernel(unknowns []*expr.Variable) *formula {
	n, whole := s.notation, *s
	varying := map[*expr.Node]bool{}
	keep := func(node *expr.Node) *expr.Node {
		symbol := node
		if node.Op != expr.Const {
			symbol = n.symbol(n.show(node))
		}
		varying[symbol] = involves(node, unknowns)
		return symbol
	}
	whole.Subject, whole.Args, whole.Weight = keep(s.Subject), nil, n.Graph.Const(1)
	for _, arg := range s.Args {
		whole.Args = append(whole.Args, keep(arg))
	}
	var terms []*formula
	var add func(node *expr.Node)
	add = func(node *expr.Node) {
		if node.Op == expr.Add {
			for _, term := range node.Args {
				add(term)
			}
		} else if slices.ContainsFunc(expr.Find(expr.Ref, node), func(ref *expr.Node) bool { return varying[ref] }) {
			terms = append(terms, n.show(node))
		}
	}
	if add(whole.logDensity()); len(terms) == 0 {
		return number(0)
	}
	return s.over("Σ", n.show(s.Weight).Times(mathtext.Sum(terms...)))
}

// element returns a typical element of an unknown, with an index for each subscript.
func (n *notation) element(v *expr.Variable) *expr.Node {
	isNoIndex := func(arg *expr.Node) bool { return !n.symbols[arg.Var].index }
	for _, f := range n.priors[v] {
		if prior := n.statement(f); prior != nil && prior.Subject.Op == expr.Ref &&
			!slices.ContainsFunc(prior.Subject.Args, isNoIndex) {
			return prior.Subject
		}
	}
	subscripts := make([]*expr.Node, len(v.Shape))
	for k := range subscripts {
		subscripts[k] = n.index(n.letter(string(rune('j' + k))).Text)
	}
	return n.ref(v, subscripts...)
}

// about narrows the statement to the rows in which a Ref is a given element of the same unknown. An index
// that this settles is replaced, as t by t+1 where x[t-1] must be x[t]. Other subscripts add conditions.
func (s *written) about(ref, element *expr.Node) *written {
	n := s.notation
	replaced := map[*expr.Node]*expr.Node{ref: element}
	about := *s
	about.Element, about.Indexes = element.Args, nil
	var unsettled []int
	for k, subscript := range ref.Args[:min(len(ref.Args), len(element.Args))] {
		at := slices.IndexFunc(s.Indexes, func(index *expr.Node) bool {
			return replaced[index] == nil && !n.varies(n.simplified(subscript.Minus(index)), s.Indexes)
		})
		if at < 0 {
			unsettled = append(unsettled, k)
			continue
		}
		index := s.Indexes[at]
		replaced[index] = n.simplified(element.Args[k].Minus(subscript.Minus(index)))
	}
	for _, index := range s.Indexes {
		if replaced[index] != nil {
			continue
		}
		if replaced[index] = index; slices.Contains(element.Args, index) {
			replaced[index] = n.index(n.symbols[index.Var].shown.Text + "′")
		}
		about.Indexes = append(about.Indexes, replaced[index])
	}
	rewriter := expr.NewRewriter(func(node *expr.Node) *expr.Node { return replaced[node] })
	about.Subject, about.Args, about.Censored = rewriter.Rewrite(s.Subject), rewriter.RewriteAll(s.Args),
		rewriter.Rewrite(s.Censored)
	about.Conditions, about.Weight = rewriter.RewriteAll(s.Conditions), rewriter.Rewrite(s.Weight)
	for _, k := range unsettled {
		about.Conditions = append(about.Conditions, equation(rewriter.Rewrite(ref.Args[k]), element.Args[k]))
	}
	return &about
}

// equation puts a number last, so that it reads g[i] = j, but j = 1.
func equation(subscript, index *expr.Node) *expr.Node {
	if subscript.Op == expr.Const {
		return index.Map(expr.Equal, subscript)
	}
	return subscript.Map(expr.Equal, index)
}

func (n *notation) varies(node *expr.Node, indexes []*expr.Node) bool {
	return slices.ContainsFunc(expr.Find(expr.Ref, node), func(ref *expr.Node) bool {
		return slices.Contains(indexes, ref)
	})
}

// over returns the Σ or the max of a formula over the statement's rows.
func (s *written) over(operator string, body *formula) *formula {
	if len(s.Indexes) == 0 {
		return body
	}
	return mathtext.Operator(operator, body, s.rows())
}

// rows typesets the conditions, or returns nil if there are none.
func (s *written) rows() *formula {
	var conditions []*formula
	for _, condition := range s.Conditions {
		conditions = append(conditions, s.notation.show(condition))
	}
	return mathtext.List(conditions...)
}
