package compiler

import (
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// checkCycles refuses unknowns whose priors depend on each other. Where vectors are involved, it is
// their elements that count, so it lists them for the runtime to check.
func (c *compiler) checkCycles() {
	dependencies := simple.NewDirectedGraph()
	var cycles [][]*expr.Variable
	for _, f := range c.model.Factors {
		if f.Observed() {
			continue
		}
		for _, parent := range expr.Variables(f.Inputs()...) {
			if parent == f.Var {
				cycles = append(cycles, []*expr.Variable{parent})
			} else {
				dependencies.SetEdge(simple.Edge{F: simple.Node(parent.ID), T: simple.Node(f.Var.ID)})
			}
		}
	}
	for _, component := range topo.TarjanSCC(dependencies) {
		var cycle []*expr.Variable
		for _, node := range component {
			cycle = append(cycle, c.model.Variables[node.ID()])
		}
		if len(cycle) > 1 {
			cycles = append(cycles, expr.SortVariables(cycle))
		}
	}
	slices.SortFunc(cycles, func(a, b []*expr.Variable) int { return a[0].ID - b[0].ID })
	for _, cycle := range cycles {
		if !slices.ContainsFunc(cycle, func(v *expr.Variable) bool { return len(v.Shape) > 0 }) {
			fault.Raise(CycleError(c.model, cycle[0], Titles(cycle)))
		}
		c.model.Recursive = append(c.model.Recursive, cycle...)
	}
	c.model.Recursive = expr.SortVariables(c.model.Recursive)
}

// Titles returns the names of unknowns.
func Titles(vars []*expr.Variable) []string {
	names := make([]string, len(vars))
	for k, v := range vars {
		names[k] = v.Title()
	}
	return names
}

// CycleError words a circle of priors through the named unknowns or elements.
func CycleError(model *Model, at *expr.Variable, names []string) error {
	message := "the prior of " + names[0] + " depends on itself"
	if len(names) > 1 {
		message = "the priors of " + JoinNames(names) + " depend on each other, in a cycle"
	}
	return model.Source.Errorf(at.Span, "%s", message).
		WithHint("A model must be a recipe that could be followed in some order: " +
			"each unknown is drawn from those before it.")
}

// JoinNames writes a few names as a phrase, as in "a, b and c".
func JoinNames(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), expr.FormatNumber(float64(len(names)-most+1))+" more")
	}
	return joinWords(names, "and")
}
