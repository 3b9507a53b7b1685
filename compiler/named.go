package compiler

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// Symbol is a part of a statement that Named keeps whole: a name that has a value, or something like mean(x).
type Symbol struct {
	Expr lang.Expr
	// Value is the formula that it otherwise becomes, if that is one number for all the rows. Else it is nil.
	Value *expr.Node
}

// naming is the state of the compiler while it keeps names.
type naming struct {
	symbols     map[*expr.Data]Symbol
	byText      map[string]*expr.Data
	definitions map[*symbol]value
	// drawsWhole says that the statement draws a vector as a whole, so that its arguments read best whole too.
	drawsWhole bool
	paused     bool // the value of a symbol is being lowered
}

// Named returns a statement with the user's names kept, for a reader. Compile puts values in the place of names; here
// each is a Read of the Data of a Symbol, and only the definitions that depend on unknowns are written out. A
// subscript is no Lookup, and a matrix product X * b is X[i, EventColumn]·b[EventColumn]. The statement is nil where
// that cannot be done. Only its Subject, Written, Censored, Weight and Where have a meaning.
func (m *Model) Named(f *Factor) (named *Factor, symbols map[*expr.Data]Symbol) {
	c, warnings := m.compiler, m.Warnings
	c.naming = &naming{
		symbols: map[*expr.Data]Symbol{}, byText: map[string]*expr.Data{}, definitions: map[*symbol]value{},
		drawsWhole: f.Event != nil,
	}
	defer func() { c.naming, c.nesting, c.model.Warnings = nil, 0, warnings }()
	_ = fault.Catch(func() {
		named = c.lowerFactor(f.draw)
		named.Where = named.condition
	})
	return named, c.naming.symbols
}

func (c *compiler) keepsNames() bool { return c.naming != nil && !c.naming.paused }

// keepName gives the value of an expression while names are kept. It reports false for one that is lowered as ever.
func (c *compiler) keepName(e lang.Expr, sc *scope) (value, bool) {
	switch e := e.(type) {
	case *lang.Name:
		if sc.find(e.Name) == nil && c.symbol(e).variable == nil {
			return c.namedValue(e), true
		}
	case *lang.Chain:
		// 0.95^2 says more than 0.9025.
		if base, ok := e.Operands[0].(*lang.Number); ok && e.Ops[0] == "^" && base.Value != 1 {
			power := c.operand(e.Operands[1], sc)
			power.body = c.asSymbol(base, scalar(c.graph.Const(base.Value)), nil).body.Map(expr.Pow, power.body)
			return power, true
		}
	case *lang.Call:
		elementary := func(f expr.Function) bool { return f.Name == e.Func.Name }
		if !slices.ContainsFunc(expr.Functions(), elementary) && e.Func.Name != "mle" && e.Func.Name != "map" {
			return c.keepWhole(e, sc)
		}
	case *lang.List, *lang.Numbers:
		return c.keepWhole(e, sc)
	}
	return value{}, false
}

func (c *compiler) namedValue(name *lang.Name) value {
	s := c.symbol(name)
	v := c.valueOf(s, name.Span)
	if !v.body.Has(expr.Unknowns) {
		return c.asSymbol(name, v, nil)
	}
	isFormula := len(s.definitions) == 1 && !c.definedByElement(s) && s.series == nil
	if _, subscripts := element(s.definitions[0].Target); c.naming.drawsWhole && (!isFormula || len(subscripts) > 0) {
		return c.asSymbol(name, v, nil)
	}
	if !isFormula {
		return v
	}
	if _, done := c.naming.definitions[s]; !done {
		copied := *s
		c.naming.definitions[s] = c.lowerDefinitions(&copied)
	}
	return c.naming.definitions[s]
}

// keepWhole makes one symbol of an expression that takes no part in algebra, unless that would hide an unknown.
func (c *compiler) keepWhole(e lang.Expr, sc *scope) (value, bool) {
	state := c.naming
	state.paused = true
	v := c.lowerNamed("", e, sc)
	if state.paused = false; v.body.Has(expr.Unknowns) && !state.drawsWhole {
		return value{}, false
	}
	return c.asSymbol(e, v, sc), true
}

// asSymbol returns a value of the same shape, whose subscripts are its axes and then any indexes that it uses.
func (c *compiler) asSymbol(e lang.Expr, v value, sc *scope) value {
	text, subscripts := lang.FormatExpr(e), c.axes(len(v.shape))
	if sc != nil {
		for _, index := range sc.indexes {
			if lang.Mentions(index.name.Name, e) {
				subscripts = append(subscripts, c.graph.Index(index.slot))
			}
		}
	}
	data := c.naming.byText[text]
	if data == nil {
		data = &expr.Data{Name: text, Shape: v.shape, IsText: v.isText()}
		symbol := Symbol{Expr: e}
		if len(subscripts) == 0 && !v.body.Has(expr.Unknowns) && !v.isText() {
			symbol.Value = c.resolve(v.body)
		}
		c.naming.byText[text], c.naming.symbols[data] = data, symbol
	}
	v.body = c.graph.Make(expr.Read, expr.Attr{Data: data}, subscripts...)
	return v
}

// wholeProduct is matrixProduct while names are kept.
func (c *compiler) wholeProduct(matrix, vector value) value {
	inner := c.graph.Index(expr.EventColumn)
	row := expr.Substitute(matrix.body, map[int]*expr.Node{1: inner})
	return value{shape: matrix.shape[:1], body: row.Times(expr.Substitute(vector.body, map[int]*expr.Node{0: inner}))}
}
