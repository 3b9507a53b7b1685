package eval

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

// drawFormulas builds formulas over three cells that share their parts.
func drawFormulas(t *rapid.T, g *expr.Graph) []*expr.Node {
	parts := []*expr.Node{g.Const(2), g.Const(-0.5), g.Cell(0), g.Cell(1), g.Cell(2)}
	pick := func(least, most int) []*expr.Node {
		return rapid.SliceOfN(rapid.SampledFrom(parts), least, most).Draw(t, "parts")
	}
	ops := []expr.Op{expr.Add, expr.Max, expr.Select, expr.Mul, expr.Div, expr.Pow, expr.Less, expr.Or, expr.OrElse, expr.Neg, expr.Log, expr.Sin}
	for range rapid.IntRange(1, 30).Draw(t, "size") {
		switch op := rapid.SampledFrom(ops).Draw(t, "op"); {
		case op.Unary() != nil:
			parts = append(parts, g.Apply(op, pick(1, 1)...))
		case op >= expr.Mul:
			parts = append(parts, g.Apply(op, pick(2, 2)...))
		default:
			parts = append(parts, g.Apply(op, pick(2, 20)...))
		}
	}
	return append(pick(0, 3), parts[len(parts)-1])
}

func TestColumnsAgreeWithOneRowAtATime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		formulas := drawFormulas(t, expr.NewGraph())
		program, rng := Compile(formulas, BindCells), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for _, rows := range []int{1, 1025, 3} {
			in := Inputs{Rows: rows, Columns: [][]float64{nil, nil, {rng.NormFloat64()}}}
			for range rows {
				in.Columns[0] = append(in.Columns[0], rng.NormFloat64())
				in.Columns[1] = append(in.Columns[1], []float64{0, 1, 2, 3, math.NaN()}[rng.IntN(5)])
			}
			columns := program.All(in)
			for _, row := range []int{0, rng.IntN(rows), rows - 1} {
				for k, formula := range formulas {
					want := expr.Evaluate(formula, func(cell *expr.Node) float64 { return At(in.Columns[cell.Slot], row) })
					if got := At(columns[k], row); !same(got, want) {
						t.Fatalf("%s is %v in row %d, want %v", formula, got, row, want)
					}
				}
			}
		}
	})
}

func TestSubscriptsOutsideAnArrayAreMissing(t *testing.T) {
	g, nan := expr.NewGraph(), math.NaN()
	matrix := []float64{11, 12, 13, 21, 22, 23}
	formulas := []*expr.Node{
		g.Make(expr.Read, expr.Attr{Data: &expr.Data{}}, g.Cell(0), g.Cell(1)),
		g.Make(expr.Ref, expr.Attr{Var: &expr.Variable{}}, g.Cell(0), g.Cell(1)),
	}
	program := Compile(formulas, func(n *expr.Node) (Leaf, bool) {
		switch n.Op {
		case expr.Read:
			return Leaf{Shape: []int{2, 3}, Values: matrix}, true
		case expr.Ref:
			return Leaf{Shape: []int{2, 3}}, true
		}
		return BindCells(n)
	})
	in := Inputs{Rows: 6, Columns: [][]float64{{1, 2, 0, 1, 1.5, nan}, {3, 1, 1, 4, 1, 1}}, Unknowns: expr.Values{matrix}}
	for _, got := range program.All(in) {
		if want := []float64{13, 21, nan, nan, nan, nan}; !slices.EqualFunc(got, want, same) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestLongSumNeedsFewBuffers(t *testing.T) {
	g := expr.NewGraph()
	terms := make([]*expr.Node, 10_000)
	for k := range terms {
		terms[k] = g.Cell(0).Scaled(float64(k + 1))
	}
	program := Compile([]*expr.Node{g.Apply(expr.Add, terms...)}, BindCells)
	got := program.All(Inputs{Rows: 2, Columns: [][]float64{{1, 2}}})[0]
	if want := []float64{10_000 * 10_001 / 2, 10_000 * 10_001}; !slices.Equal(got, want) || program.buffers > 16 {
		t.Errorf("got %v with %d buffers, want %v", got, program.buffers, want)
	}
}

func TestSumKeepsItsDigits(t *testing.T) {
	const rows = 1 << 20
	// A running total would be off in the eleventh digit.
	for _, column := range [][]float64{slices.Repeat([]float64{0.1}, rows), {0.1}} {
		if got, want := Sum(column, rows), 0.1*rows; math.Abs(got-want) > 1e-14*want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestDerivativesOfAQuadraticForm(t *testing.T) {
	// With G = [[2, 3], [3, 7]] and v = (x², x), vᵀGv is 2x⁴ + 6x³ + 7x².
	g := expr.NewGraph()
	x := g.Cell(0)
	first := expr.Derivative(g.Apply(expr.Quadratic, x.Raised(2), x), x)
	in := Inputs{Rows: 1, Columns: [][]float64{{2}}, Grams: []dd.Float{dd.From(2), dd.From(3), dd.From(7)}}
	got := Compile([]*expr.Node{first, expr.Derivative(first, x)}, BindCells).All(in)
	if got[0][0] != 164 || got[1][0] != 182 {
		t.Errorf("at 2 its derivatives are %v, want 164 and 182", got)
	}
}
