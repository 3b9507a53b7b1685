package expr

import (
	"fmt"
	"math"
	"sync"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Function is a function of numbers that a model or a formula can call.
type Function struct {
	Name  string
	Op    Op
	Arity int
	// InModels is false for those that only the formulas of families and rules can call.
	InModels bool
}

// Functions lists the functions of a fixed number of numbers.
func Functions() []Function {
	var functions []Function
	for op := range opCount {
		switch row := &operators[op]; {
		case row.name != "" && row.unary != nil:
			functions = append(functions, Function{row.name, op, 1, row.inModels})
		case row.name != "" && row.binary != nil:
			functions = append(functions, Function{row.name, op, 2, row.inModels})
		}
	}
	return functions
}

// FormulaNames returns what the names in a family's formulas stand for, given its value and its parameters.
func FormulaNames(family *dist.Family, x *Node, params []*Node) map[string]*Node {
	names := map[string]*Node{"x": x}
	for k, param := range family.Params {
		names[param.Name] = params[k]
	}
	return names
}

// Chain applies operators of one precedence from left to right; ops[k] follows operands[k].
func Chain(ops []string, operands []*Node) *Node {
	result := operands[0]
	if len(ops) > 0 && (ops[0] == "+" || ops[0] == "-") {
		terms := []*Node{result}
		for k, op := range ops {
			term := operands[k+1]
			if op == "-" {
				term = term.Map(Neg)
			}
			terms = append(terms, term)
		}
		return result.graph.Apply(Add, terms...)
	}
	for k, op := range ops {
		result = infix(op, result, operands[k+1])
	}
	return result
}

func infix(symbol string, a, b *Node) *Node {
	switch symbol {
	case ">":
		return b.Map(Less, a)
	case ">=":
		return b.Map(LessEqual, a)
	}
	op := Add
	for operators[op].symbol != symbol {
		op++
	}
	return a.Map(op, b)
}

// Prefix applies `-` or `not`.
func Prefix(symbol string, x *Node) *Node {
	if symbol == "not" {
		return x.Map(Not)
	}
	return x.Map(Neg)
}

// parsedFormulas maps the text of a formula to its lang.Expr, which the models of a batch share.
var parsedFormulas sync.Map

// Formula compiles a formula of a family or a rule, given what its names stand for.
func (g *Graph) Formula(text string, names map[string]*Node) (*Node, error) {
	parsed, known := parsedFormulas.Load(text)
	if !known {
		var err error
		if parsed, err = lang.ParseExpr(text); err != nil {
			return nil, fmt.Errorf("in the formula %q: %w", text, err)
		}
		parsedFormulas.Store(text, parsed)
	}
	f := formula{graph: g, names: names}
	n := f.compile(parsed.(lang.Expr))
	if f.fault != "" {
		return nil, fmt.Errorf("the formula %q cannot use %s", text, f.fault)
	}
	return n, nil
}

type formula struct {
	graph *Graph
	names map[string]*Node
	fault string
}

func (f *formula) compile(e lang.Expr) *Node {
	switch e := e.(type) {
	case *lang.Number:
		return f.graph.Const(e.Value)
	case *lang.Name:
		if n := f.names[e.Name]; n != nil {
			return n
		}
		if e.Name == "pi" || e.Name == "π" {
			return f.graph.Const(math.Pi)
		}
	case *lang.Unary:
		return Prefix(e.Op, f.compile(e.X))
	case *lang.Chain:
		operands := make([]*Node, len(e.Operands))
		for k, operand := range e.Operands {
			operands[k] = f.compile(operand)
		}
		return Chain(e.Ops, operands)
	case *lang.Call:
		args := make([]*Node, len(e.Args))
		for k, arg := range e.Args {
			args[k] = f.compile(arg.Value)
		}
		if e.Func.Name == "xlogy" && len(args) == 2 {
			return args[0].Map(Weighted, args[1].Map(Log))
		}
		for _, function := range Functions() {
			if function.Name == e.Func.Name && function.Arity == len(args) {
				return f.graph.Apply(function.Op, args...)
			}
		}
	}
	f.fault = lang.FormatExpr(e)
	return f.graph.Const(0)
}
