package typeset

import (
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
)

// reader evaluates a derivation's formulas as a student would: from the model's own data, and from the
// lines above. It never looks at the Values that the formulas carry. A number is a 1×1 matrix, and nil
// is what it cannot evaluate.
type reader struct {
	known map[string]*mat.Dense // by the text that names it
	rows  int                   // of the data
}

func scalar(x float64) *mat.Dense { return mat.NewDense(1, 1, []float64{x}) }

func isScalar(m *mat.Dense) bool { return m.RawMatrix().Rows*m.RawMatrix().Cols == 1 }

func (r reader) with(name string, x float64) reader {
	r.known = maps.Clone(r.known)
	r.known[name] = scalar(x)
	return r
}

func (r reader) evaluate(f *formula) *mat.Dense {
	if value := r.known[plain(f)]; value != nil && f.Kind != mathtext.KindOperator &&
		f.Kind != mathtext.KindNumber {
		return value
	}
	switch f.Kind {
	case mathtext.KindNumber:
		return scalar(f.Number)
	case mathtext.KindOperator:
		return r.total(f)
	}
	var args []*mat.Dense
	for _, arg := range f.Args {
		if args = append(args, r.evaluate(arg)); args[len(args)-1] == nil {
			return nil
		}
	}
	if len(args) == 0 {
		return nil
	}
	return apply(f, args)
}

func apply(f *formula, args []*mat.Dense) *mat.Dense {
	result, x, y := mat.DenseCopyOf(args[0]), args[0].At(0, 0), args[len(args)-1].At(0, 0)
	switch f.Kind {
	case mathtext.KindSum:
		for _, term := range args[1:] {
			if isScalar(result) != isScalar(term) {
				return nil
			}
			result.Add(result, term)
		}
	case mathtext.KindNegation:
		result.Scale(-1, result)
	case mathtext.KindProduct:
		for _, factor := range args[1:] {
			result = multiply(result, factor)
		}
	case mathtext.KindFraction:
		result.Scale(1/y, result)
	case mathtext.KindPower:
		if isScalar(result) {
			return scalar(math.Pow(x, y))
		} else if y != -1 || result.Inverse(args[0]) != nil {
			return nil
		}
	case mathtext.KindTranspose:
		return mat.DenseCopyOf(result.T())
	case mathtext.KindSubscript:
		if int(y) < 1 || int(y) > result.RawMatrix().Rows {
			return nil
		}
		return mat.DenseCopyOf(result.RowView(int(y) - 1))
	case mathtext.KindRow, mathtext.KindMatrix:
		result = mat.NewDense(len(args), args[0].RawMatrix().Rows, nil)
		for k, row := range args {
			result.SetRow(k, row.RawMatrix().Data)
		}
	case mathtext.KindInfix:
		holds, known := map[string]bool{"=": x == y, ">": x > y, ",": x != 0 && y != 0}[f.Text]
		if !known {
			return nil
		}
		if holds {
			return scalar(1)
		}
		return scalar(0)
	default:
		return call(f.Text, args)
	}
	return result
}

func multiply(a, b *mat.Dense) *mat.Dense {
	var product mat.Dense
	switch {
	case isScalar(a):
		product.Scale(a.At(0, 0), b)
	case isScalar(b):
		product.Scale(b.At(0, 0), a)
	case a.RawMatrix().Cols == 1 && b.RawMatrix().Rows > 1: // a row of X, times a vector
		product.Mul(a.T(), b)
	default:
		product.Mul(a, b)
	}
	return &product
}

func call(name string, args []*mat.Dense) *mat.Dense {
	for _, function := range expr.Functions() {
		if function.Name == name && function.Arity == len(args) {
			return scalar(expr.Compute(function.Op, nil, []float64{args[0].At(0, 0), args[len(args)-1].At(0, 0)}))
		}
	}
	return nil
}

// total takes a Σ or a max over the rows, i.
func (r reader) total(f *formula) *mat.Dense {
	var result *mat.Dense
	for i := range r.rows {
		row := r.with("i", float64(i+1))
		term := row.evaluate(f.Args[0])
		if term == nil || f.Text == "∫" || !strings.Contains(plain(f), "[i") {
			return nil
		}
		if len(f.Args) > 1 && row.evaluate(f.Args[1]).At(0, 0) == 0 {
			continue
		}
		switch {
		case result == nil:
			result = mat.DenseCopyOf(term)
		case f.Text == "max":
			result = scalar(max(result.At(0, 0), term.At(0, 0)))
		default:
			result.Add(result, term)
		}
	}
	return result
}

// readModel returns a reader that knows a model's numbers, lists and matrices. Its rows are those of y.
func readModel(file *lang.File) reader {
	r := reader{known: map[string]*mat.Dense{"constant": scalar(0), "j": scalar(1)}}
	for _, statement := range file.Statements {
		if definition, ok := statement.(*lang.Definition); ok {
			if value := literal(definition.Value); value != nil {
				r.known[lang.FormatExpr(definition.Target)] = value
			}
		}
	}
	if y := r.known["y"]; y != nil {
		r.rows = y.RawMatrix().Rows
	}
	return r
}

func literal(e lang.Expr) *mat.Dense {
	switch e := e.(type) {
	case *lang.Numbers:
		return mat.NewDense(len(e.Values), 1, slices.Clone(e.Values))
	case *lang.List:
		var rows []*mat.Dense
		for _, item := range e.Items {
			rows = append(rows, literal(item))
		}
		return apply(&formula{Kind: mathtext.KindMatrix}, rows)
	}
	return arithmetic(lang.FormatExpr(e))
}

// arithmetic evaluates printed text that has only numbers, with the parser of models.
func arithmetic(text string) *mat.Dense {
	node, err := expr.NewGraph().Formula(strings.NewReplacer("·", "*", "³", "^3", "⁻¹", "^-1").Replace(text), nil)
	if err != nil || node.Op != expr.Const {
		return nil
	}
	return scalar(node.Value)
}
