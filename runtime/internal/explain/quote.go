package explain

import (
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
)

// quote typesets an expression just as it was written.
func quote(e lang.Expr) *formula {
	switch e := e.(type) {
	case *lang.Number:
		return number(e.Value)
	case *lang.Text:
		return words(`"` + e.Value + `"`)
	case *lang.Name:
		return mathtext.Name(e.Name)
	case *lang.Unary:
		if e.Op == "not" {
			return mathtext.Call(e.Op, quote(e.X))
		}
		return quote(e.X).Negated()
	case *lang.Chain:
		return quoteChain(e)
	case *lang.Range:
		return mathtext.List(quote(e.From), mathtext.Dots(), quote(e.To))
	case *lang.Index:
		return quote(e.X).Sub(quoteAll(e.Subscripts)...)
	case *lang.Call:
		var args []*formula
		for _, arg := range e.Args {
			if args = append(args, quote(arg.Value)); arg.Name != nil {
				args[len(args)-1] = mathtext.Argument(arg.Name.Name, args[len(args)-1])
			}
		}
		return mathtext.Call(e.Func.Name, mathtext.Row(args...).Args...)
	case *lang.List:
		return mathtext.Row(quoteAll(e.Items)...)
	case *lang.Numbers:
		return mathtext.Vector(len(e.Values), e.Values[:min(len(e.Values), mathtext.MostRows)])
	}
	return mathtext.Dots()
}

func quoteAll(all []lang.Expr) []*formula {
	quoted := make([]*formula, len(all))
	for k, e := range all {
		quoted[k] = quote(e)
	}
	return quoted
}

func quoteChain(e *lang.Chain) *formula {
	operands := quoteAll(e.Operands)
	switch op := e.Ops[0]; op {
	case "+", "-":
		for k, op := range e.Ops {
			if op == "-" {
				operands[k+1] = operands[k+1].Negated()
			}
		}
		return mathtext.Sum(operands...)
	case "*", "/":
		above, below := operands[:1:1], []*formula(nil)
		for k, op := range e.Ops {
			if op == "/" {
				below = append(below, operands[k+1])
			} else {
				above = append(above, operands[k+1])
			}
		}
		return mathtext.Product(above...).Over(mathtext.Product(below...))
	case "^":
		return operands[0].To(operands[1])
	default:
		if symbol := map[string]string{"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}[op]; symbol != "" {
			op = symbol
		}
		return mathtext.Infix(op, operands...)
	}
}
