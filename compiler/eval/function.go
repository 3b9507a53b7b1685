package eval

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// Function prepares a formula in Cells for one point at a time, where a Program would spend its time on columns.
// Given the cells from 1 on, it computes all that they decide, and returns a function of cell 0. Both are safe
// for concurrent use.
func Function(formula *expr.Node) func(others []float64) func(x float64) float64 {
	steps := Compile([]*expr.Node{formula}, BindCells).steps
	var fixed, varying []int
	varies := make([]bool, len(steps))
	for k, s := range steps {
		varies[k] = s.isLeaf && s.leaf.Column == 0 || slices.ContainsFunc(s.args, func(arg int) bool {
			return varies[arg]
		})
		if varies[k] {
			varying = append(varying, k)
		} else {
			fixed = append(fixed, k)
		}
	}
	return func(others []float64) func(float64) float64 {
		known := make([]float64, len(steps))
		for _, k := range fixed {
			if s := &steps[k]; s.isLeaf {
				known[k] = others[s.leaf.Column-1]
			} else {
				known[k] = s.scalar(known)
			}
		}
		return func(x float64) float64 {
			var room [64]float64 // on the stack, and enough for most densities
			values := append(room[:0], known...)
			for _, k := range varying {
				if values[k] = x; !steps[k].isLeaf {
					values[k] = steps[k].scalar(values)
				}
			}
			return values[len(values)-1]
		}
	}
}

// scalar computes a step that is not a leaf, given the values of the steps before it.
func (s *step) scalar(values []float64) float64 {
	switch op := s.node.Op; {
	case op == expr.Const:
		return s.node.Value
	case op.Unary() != nil:
		return op.Unary()(values[s.args[0]])
	case op.Binary() != nil:
		result := values[s.args[0]]
		for _, arg := range s.args[1:] {
			result = op.Binary()(result, values[arg])
		}
		return result
	}
	args := make([]float64, len(s.args))
	for k, arg := range s.args {
		args[k] = values[arg]
	}
	return expr.Compute(s.node.Op, s.node.Family, args)
}
