package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// statistics adds formulas up over the rows of statements, and remembers the statistics that this takes.
type statistics struct {
	// Statistics lists the distinct sums, each as a name and perhaps what it means.
	Statistics []statistic
	// Several says that more than one statement has rows to count, so that each count needs its own name.
	Several bool
	// Indicators says that some sum has a condition as a factor.
	Indicators bool

	nodes map[statisticKey]*expr.Node
}

type statisticKey struct {
	factor     *compiler.Factor
	summed     *expr.Node
	subscripts int // that the rows were narrowed by
}

// statistic is a number that the data give. Its Name has its Value, where that is known.
type statistic struct{ Name, Meaning *formula }

// Add returns the sum of a formula over a statement's rows, as what they all share times one statistic.
// total is the sum's value, or NaN.
func (sums *statistics) Add(s *written, node *expr.Node, total float64) *expr.Node {
	n := s.notation
	shared, rest := s.factored(node)
	sums.Indicators = sums.Indicators || len(s.Indexes) == 0 && len(s.Conditions) > 0
	value := total / n.value(shared)
	if value < 0 && n.mixesSigns(rest) {
		shared, rest, value = shared.Map(expr.Neg), n.simplified(rest.Map(expr.Neg)), -value
	}
	if math.IsInf(value, 0) {
		value = math.NaN()
	}
	switch {
	case shared.Is(0) || len(s.Indexes) == 0 && rest.Is(1):
		return shared
	case len(s.Indexes) == 0:
		if math.IsNaN(value) && rest.Op != expr.Add {
			return shared.Times(rest)
		} else if !math.IsNaN(n.value(rest)) {
			value = math.NaN() // its names show their own values
		}
		return shared.Times(n.statistic(n.tidy(rest).Worth(value)))
	}
	key := statisticKey{s.Factor, rest, len(s.Element)}
	if sums.nodes[key] == nil {
		sum := statistic{Name: s.over("Σ", n.tidy(rest))}
		if rest.Is(1) {
			counted := words("elements of " + s.observedName())
			if s.Factor.Observed() {
				counted = words("rows of " + s.observedName())
			}
			sum = statistic{Name: s.count(sums.Several), Meaning: mathtext.Infix("where", counted, s.rows())}
		}
		sum.Name = sum.Name.Worth(value)
		if sums.nodes == nil {
			sums.nodes = map[statisticKey]*expr.Node{}
		}
		sums.nodes[key], sums.Statistics = n.statistic(sum.Name), append(sums.Statistics, sum)
	}
	return shared.Times(sums.nodes[key])
}

// factored parts a formula into what all the rows share, and the rest. With one row, its conditions are
// factors of 1 or 0.
func (s *written) factored(node *expr.Node) (shared, rest *expr.Node) {
	n := s.notation
	if len(s.Indexes) == 0 {
		for _, condition := range s.Conditions {
			node = node.Times(condition)
		}
		return n.factored(node, s.Element)
	}
	if node = n.simplified(node); !n.varies(node, s.Indexes) {
		return node, n.Graph.Const(1)
	}
	return n.factored(node, s.Indexes)
}

// varies reports whether a formula differs from row to row.
func (s *written) varies(node *expr.Node) bool { return s.notation.varies(node, s.Indexes) }

// observedName is the first name on the statement's left.
func (s *written) observedName() string {
	name := s.Factor.Target
	expr.Walk(func(part *expr.Node) bool {
		if shown := s.notation.symbols[part.Var].shown; shown != nil && shown.Kind == mathtext.KindName {
			name = shown.Text
		} else if part.Op == expr.Ref && shown == nil {
			name = part.Var.Name
		}
		return name == s.Factor.Target && part.Op != expr.Ref
	}, s.Subject)
	return name
}

func (s *written) count(several bool) *formula {
	var subscripts []*formula
	if several {
		subscripts = append(subscripts, mathtext.Name(s.observedName()))
	}
	for _, subscript := range s.Element {
		subscripts = append(subscripts, s.notation.show(subscript))
	}
	return s.notation.letter("n", "N").Sub(subscripts...)
}

// flatSum rewrites ((a + b) + c) + … as one sum. Otherwise algebra would multiply out each partial sum, in a time that
// grows as the square of the terms.
func flatSum(node *expr.Node) *expr.Node {
	var terms []*expr.Node
	for ; node.Op == expr.Add && len(node.Args) == 2; node = node.Args[0] {
		terms = append(terms, node.Args[1])
	}
	terms = append(terms, node)
	slices.Reverse(terms)
	return node.Graph().Apply(expr.Add, terms...)
}
