package explain

import (
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

// quote typesets an expression just as it was written.
func quote(e lang.Expr) *formula {
	switch e := e.(type) {
	case *lang.Number:
		return number(e.Value)
	case *lang.Text:
		return words(`"` + e.Value + `"`)
	case *lang.Name:
		return derivation.Name(e.Name)
	case *lang.Unary:
		if e.Op == "not" {
			return derivation.Call(e.Op, quote(e.X))
		}
		return quote(e.X).Negated()
	case *lang.Chain:
		return quoteChain(e)
	case *lang.Range:
		return derivation.List(quote(e.From), derivation.Dots(), quote(e.To))
	case *lang.Index:
		return quote(e.X).Sub(quoteAll(e.Subscripts)...)
	case *lang.Call:
		var args []*formula
		for _, arg := range e.Args {
			if args = append(args, quote(arg.Value)); arg.Name != nil {
				args[len(args)-1] = derivation.Argument(arg.Name.Name, args[len(args)-1])
			}
		}
		return derivation.Call(e.Func.Name, derivation.Row(args...).Args...)
	case *lang.List:
		return derivation.Row(quoteAll(e.Items)...)
	case *lang.Numbers:
		return derivation.Vector(len(e.Values), e.Values[:min(len(e.Values), derivation.MostRows)])
	}
	return derivation.Dots()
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
		return derivation.Sum(operands...)
	case "*", "/":
		above, below := operands[:1:1], []*formula(nil)
		for k, op := range e.Ops {
			if op == "/" {
				below = append(below, operands[k+1])
			} else {
				above = append(above, operands[k+1])
			}
		}
		return derivation.Product(above...).Over(derivation.Product(below...))
	case "^":
		return operands[0].To(operands[1])
	default:
		if symbol := map[string]string{"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}[op]; symbol != "" {
			op = symbol
		}
		return derivation.Infix(op, operands...)
	}
}
