package solve_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
	"github.com/bayesrun/bayesrun/runtime/internal/solve/solvetest"
)

func TestOnlyPolynomialsAreAveragedOverAFewNodes(t *testing.T) {
	var y []string
	for j := range 3000 {
		y = append(y, fmt.Sprint(math.Sin(float64(j*j))*float64(2-j%2)))
	}
	s := solvetest.Solve(t, "t, s ~ Exponential(1); y = ["+strings.Join(y, ", ")+"]\n"+
		"a[j] ~ Normal(0, t^2); y[j] ~ Normal(a[j], s^2*(0.1 + mod(j, 2)))", conjugacy.Rules()...)
	held, effects := s.Store.Model.Variables[0], s.Store.Model.Variables[2]
	isCompressed := func(m conjugacy.Marginals) bool {
		return m.At(0).(solve.Numerical).Dist.(*dist.Mixture).Len() < s.Owner(held).Points()/2
	}
	if !isCompressed(s.Owner(effects).Marginals(effects, []int32{0})) {
		t.Error("the effects are mixed over the whole grid")
	}
	var scale *expr.Node
	for _, site := range s.Plan.Root.Parts[0].Covers().Sites {
		for _, ref := range expr.Find(expr.Ref, site.Factor.Inputs()...) {
			if ref.Var == held {
				scale = ref
			}
		}
	}
	for formula, want := range map[*expr.Node]bool{scale.Times(scale).Scaled(2): true, scale.Map(expr.Floor): false} {
		standard := func(eval.Inputs, *solve.Conditional) conjugacy.Marginals {
			return conjugacy.Marginals{Loc: []float64{0}, Var: []float64{1}}
		}
		if got := isCompressed(s.Averager(formula).Average(eval.Inputs{Rows: 1}, standard)); got != want {
			t.Errorf("%v: compressed is %v", formula, got)
		}
	}
}
