package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bayesrun/bayesrun/lang/dist"
)

func valueAt(n *Node, cells ...float64) float64 {
	return Evaluate(n, func(cell *Node) float64 { return cells[cell.Slot] })
}

// fivePoint is the central difference of fourth order.
func fivePoint(f func(float64) float64, x float64) float64 {
	const h = 1e-4
	return (8*(f(x+h)-f(x-h)) - f(x+2*h) + f(x-2*h)) / (12 * h)
}

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}

// eachOperator visits every operation of one or two cells, at points where it is defined.
func eachOperator(t *testing.T, visit func(n *Node, at []float64)) {
	g := NewGraph()
	for op := Add; op < opCount; op++ {
		args := []*Node{g.Cell(0), g.Cell(1)}
		if op.Unary() != nil {
			args = args[:1]
		} else if op.Binary() == nil {
			continue
		}
		n, defined := g.Apply(op, args...), 0
		for _, at := range [][]float64{{0.3, 1.7}, {2.6, 0.7}, {-0.4, 2.2}, {23.4, 11.2}} {
			value := valueAt(n, at...)
			if math.IsNaN(value) || math.IsInf(value, 0) || at[0] < 0 && (op == LogGamma || op == LogBeta || op == LogRising) {
				continue
			}
			defined++
			visit(n, at)
		}
		if name, _ := op.StoredName(); defined == 0 || name == "" && operators[op].binding < precedenceSum {
			t.Errorf("operation %d has no name, or was not tried", op)
		}
	}
}

func TestSlopesAgreeWithDifferences(t *testing.T) {
	eachOperator(t, func(n *Node, at []float64) {
		for k, arg := range n.Args {
			want := fivePoint(func(x float64) float64 {
				moved := []float64{at[0], at[1]}
				moved[k] = x
				return valueAt(n, moved...)
			}, at[k])
			if got := valueAt(Derivative(n, arg), at...); !near(got, want, 1e-6) {
				t.Errorf("%s at %v has the slope %v in argument %d, want %v", n, at, got, k, want)
			}
		}
	})
}

func TestFormulasOfTheTableAgreeWithItsValues(t *testing.T) {
	eachOperator(t, func(n *Node, at []float64) {
		row, y := operators[n.Op], valueAt(n, at...)
		for _, c := range []struct {
			formula string
			want    float64
		}{{row.expansion, y}, {row.logarithm, math.Log(y)}, {row.complement, 1 - y}} {
			if c.formula != "" && !near(valueAt(n.instance(c.formula), at...), c.want, 1e-12) {
				t.Errorf("for %s at %v, %s is not %v", n, at, c.formula, c.want)
			}
		}
		if undone := n.Op.Inverse(n); undone != nil && !near(valueAt(undone, at...), at[0], 1e-12) {
			t.Errorf("%s does not undo %s at %v", row.inverse, n, at)
		}
		for _, seam := range n.Seams() {
			if math.IsNaN(valueAt(seam, at...)) {
				t.Errorf("the seam %s of %s is undefined", seam, n)
			}
		}
	})
}

func TestImagesHoldTheValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	eachOperator(t, func(n *Node, at []float64) {
		for range 200 {
			var box []Interval
			for k := range n.Args {
				box = append(box, Interval{at[k] - 4*rng.Float64(), at[k] + 4*rng.Float64()})
			}
			if y, image := valueAt(n, at...), Image(n, box); y < image.Lo || y > image.Hi {
				t.Fatalf("%s is %v at %v, outside its image %v of %v", n, y, at, image, box)
			}
		}
	})
}

func TestAccurateFormulasAndTheirDerivativesInLimits(t *testing.T) {
	// The value and two derivatives, from mpmath at 900 digits.
	for _, c := range []struct {
		formula string
		x       float64
		want    [3]float64
	}{
		{"log(inv_logit(x))", -800, [3]float64{-800, 1, -0}},
		{"log(inv_logit(x))", 40, [3]float64{-4.2483542552916e-18, 4.2483542552916e-18, -4.2483542552916e-18}},
		{"log(1 - inv_logit(x))", -40, [3]float64{-4.2483542552916e-18, -4.2483542552916e-18, -4.2483542552916e-18}},
		{"log(1 - inv_logit(x))", 50, [3]float64{-50, -1, -1.9287498479639e-22}},
		{"log1p(-inv_logit(x))", 50, [3]float64{-50, -1, -1.9287498479639e-22}},
		{"log(1 - 1/(1 + exp(-x)))", 50, [3]float64{-50, -1, -1.9287498479639e-22}},
		{"log(exp(x)/(1 + exp(x)))", 40, [3]float64{-4.2483542552916e-18, 4.2483542552916e-18, -4.2483542552916e-18}},
		{"log(exp(x)/(1 + exp(x)))", -50, [3]float64{-50, 1, -1.9287498479639e-22}},
		{"log(normal_cdf(x))", -100000, [3]float64{-5000000012.4319, 100000.00001, -0.9999999999}},
		{"log(normal_cdf(x))", -8.5, [3]float64{-39.197396428218, 8.6145953201652, -0.98719230880773}},
		{"log(normal_cdf(x))", -7.5, [3]float64{-31.07589090289, 7.6289663911038, -0.98388026331257}},
		{"log(normal_cdf(x))", 9, [3]float64{-1.1285884059538e-19, 1.0279773571669e-18, -9.251796214502e-18}},
		{"log(1 - normal_cdf(x))", 50, [3]float64{-1254.8313611394, -50.019984031906, -0.9996009568132}},
		{"log(1 - exp(-exp(x)))", -7, [3]float64{-7.0004559063357, 0.99954412831128, -0.00045580239466125}},
		{"log(1 - exp(-exp(x)))", 3, [3]float64{-1.8921786966285e-09, 3.8005425112357e-08, -7.2535394570774e-07}},
		{"log(1 - (1 - exp(-exp(x))))", 6, [3]float64{-403.42879349274, -403.42879349274, -403.42879349274}},
		{"log(3*exp(x))", 800, [3]float64{801.09861228867, 1, 0}},
		{"log(1/(1 + 6*x))", 1e-30, [3]float64{-6e-30, -6, 36}},
		{"log((1/x)/(1/x + 6))", 1e-30, [3]float64{-6e-30, -6, 36}},
		{"log(1 - 1/(1 + 6*x))", 1e-30, [3]float64{-67.285793320593, 1e+30, -1e+60}},
		{"log(1 - 2*(1/(2 + x)))", 1e-30, [3]float64{-69.770699970381, 1e+30, -1e+60}},
		{"1 - x/(x + 6)", 1e+30, [3]float64{6e-30, -6e-60, 1.2e-89}},
		{"log(1 - (1 - x)^5)", 1e-30, [3]float64{-67.468114877387, 1e+30, -1e+60}},
		{"exp(x) - 1", 1e-30, [3]float64{1e-30, 1, 1}},
		{"lgamma(x + 7) - lgamma(x)", 1e-09, [3]float64{-14.144014622486, 1000000002.45, -1e+18}},
		{"lgamma(x + 7) - lgamma(x)", 3.5, [3]float64{12.739651617057, 1.1998443936524, -0.23044080004111}},
		{"lgamma(x + 7) - lgamma(x)", 1e+20, [3]float64{322.36191301917, 7e-20, -7e-40}},
		{"lgamma(x + 70.5) - 2 - lgamma(x)", 0.5, [3]float64{227.86667862285, 6.219131118758, -4.9206180411865}},
		{"lgamma(x + 70.5) - 2 - lgamma(x)", 1e+12, [3]float64{1945.9869886754, 7.049999999755e-11, -7.04999999951e-23}},
		{"lgamma((x + 1)/2) - lgamma(x/2)", 1e+18, [3]float64{20.376692246666, 5e-19, -5e-37}},
		{"4*log(x) - 4*log(x + 6)", 1e+30, [3]float64{-2.4e-29, 2.4e-59, -4.8e-89}},
		{"lbeta(x/2, 1/2)", 1e+15, [3]float64{-16.350449664251, -5e-16, 5e-31}},
		{"lgamma(x)", 0.01, [3]float64{4.599479878042, -100.56088545787, 10001.621213528}},
		{"lgamma(x)", 12, [3]float64{17.502307845874, 2.4426616799758, 0.086901872871768}},
		{"logI0(x)", 1e-05, [3]float64{2.4999999999844e-11, 4.9999999999375e-06, 0.49999999998125}},
		{"logI0(x)", 19, [3]float64{16.615604424199, 0.97331803639516, 0.0014247349544461}},
		{"logI0(x)", 21, [3]float64{18.564901963063, 0.97589241388622, 0.0011629291914151}},
		{"logI0(x)", 1e+09, [3]float64{999999988.71943, 0.9999999995, 5.0000000025e-19}},
	} {
		g := NewGraph()
		x := g.Make(Ref, Attr{Var: &Variable{Name: "x", Support: Everything()}})
		if c.x > 0 && c.x < 1 {
			x.Var.Support = Interval{0, 1}
		}
		n, err := g.Formula(c.formula, map[string]*Node{"x": x})
		if err != nil {
			t.Fatal(err)
		}
		n = Accurate(n)
		for order, want := range c.want {
			if got := valueAt(n, c.x); !(math.Abs(got-want) <= 1e-11*math.Abs(want)+1e-300) {
				t.Errorf("derivative %d of %s at %v is %v, want %v; it is computed as %s", order, c.formula, c.x, got, want, n)
			}
			n = Derivative(n, x)
		}
	}
}

func TestDerivativesOfProbabilitiesAgreeWithDifferences(t *testing.T) {
	for name, params := range map[string][]float64{
		"Normal": {0.4, 2}, "LogNormal": {0.4, 2}, "StudentT": {4, 0.4, 2}, "Gamma": {2.5, 1.5}, "Beta": {2, 3},
	} {
		g, attr := NewGraph(), Attr{Family: dist.Lookup(name)}
		at := append([]float64{0.3, 0.8}, params...)
		cells := make([]*Node, len(at))
		for k := range cells {
			cells[k] = g.Cell(k)
		}
		below := append([]*Node{g.Const(math.Inf(-1))}, cells[1:]...)
		for _, n := range []*Node{
			g.Make(LogProb, attr, cells[1:]...), g.Make(LogSurvival, attr, cells[1:]...),
			g.Make(LogMass, attr, cells...), g.Make(LogMass, attr, below...),
		} {
			if got, want := valueAt(Accurate(n), at...), valueAt(n, at...); !near(got, want, 1e-13) {
				t.Errorf("%s is %v, but %s is %v", Accurate(n), got, n, want)
			}
			for k, cell := range cells {
				along := func(n *Node) func(float64) float64 {
					return func(x float64) float64 {
						moved := slices.Clone(at)
						moved[k] = x
						return valueAt(n, moved...)
					}
				}
				first := Derivative(Accurate(n), cell)
				if !near(valueAt(first, at...), fivePoint(along(n), at[k]), 1e-7) ||
					!near(valueAt(Derivative(first, cell), at...), fivePoint(along(first), at[k]), 1e-5) {
					t.Errorf("a derivative of %s in argument %d is wrong", n, k)
				}
			}
		}
	}
}

// A function without its traits can give a wrong posterior, so they are held against what else the table says.
func TestEachFunctionOfAModelDeclaresItsShape(t *testing.T) {
	eachOperator(t, func(n *Node, at []float64) {
		row := operators[n.Op]
		if !row.inModels {
			return
		}
		if row.seam != "" && !row.traits.Steps && !row.traits.Kinks {
			t.Errorf("%s has a seam, but neither steps nor kinks", row.name)
		}
		if !row.increasing && row.traits == (Traits{}) && n.Op != LogGamma { // which is convex
			t.Errorf("%s is not monotone, but has no traits", row.name)
		}
		if row.increasing {
			const far = 1e3 // where an exponential has long since rounded to its level
			levelsAt := func(a float64) bool { return row.unary(a) == row.unary(2*a) && !math.IsInf(row.unary(a), 0) }
			if below, above := levelsAt(-far), levelsAt(far); row.traits.Exponential != (below || above) ||
				row.traits.Sigmoid != (below && above) {
				t.Errorf("%s levels off below: %v, above: %v; but has the traits %+v", row.name, below, above, row.traits)
			}
		}
		if row.traits.Periodic {
			period := 1 / valueAt(Derivative(n.Turns(), n.Args[0]), at...)
			if later := valueAt(n, at[0]+period, at[1]); !near(later, valueAt(n, at...), 1e-12) {
				t.Errorf("%s at %v does not repeat after one turn", row.name, at)
			}
		}
	})
}
