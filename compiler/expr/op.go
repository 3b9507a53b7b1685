package expr

import (
	"cmp"
	"math"

	"github.com/bayesrun/bayesrun/lang/dist"
)

// Op is the operation of a Node. What is known of each is in the table of operators.
type Op uint8

// The operations that the runtime supplies values for.
const (
	Const     Op = iota // Value
	Index               // the index variable Slot, from 1
	Read                // an element of Data; Args are the subscripts
	Ref                 // an element of Var; Args are the subscripts
	Cell                // column Slot of a statistic, in the current cell
	Quadratic           // vᵀGv, where Args are v and G is the current cell's Gram matrix
	Bilinear            // uᵀGv, where Args are u and then v
	Size                // the length of Dim
	Rows                // the number of rows of Table
	Label               // the position of the label Text on Dim
	Lookup              // the position on Dim of the label that Args[0] reads or is
	// Aggregate is the function Text (sum, mean, var, min, max) of Args[0], whose index variables run
	// from 1 to the other Args. It skips missing values.
	Aggregate
	// Estimate is an element of the point estimate Text (mle or map) of Var; Args are the subscripts.
	Estimate
	// Recurrence is member Slot of Series, at the step Args[0]. The other Args are the series' parameters.
	Recurrence
	Earlier // within a Series, its member Slot at the step Args[0]

	// The operations below are functions of their arguments alone. A missing value is NaN, and makes
	// the result NaN unless said otherwise.

	Add // of any number of arguments
	Min
	Max
	Select // Args[k], where k is Args[0]

	LogProb     // of Family at Args[0]; the other Args are its parameters
	LogSurvival // likewise
	LogMass     // between Args[0] and Args[1]

	Mul
	Weighted // a product that is 0 where either factor is, even if the other is infinite
	Div
	Pow
	Mod
	Less
	LessEqual
	Equal
	NotEqual
	And
	Or
	AtMost // the log of an indicator: 0 where Args[0] <= Args[1], otherwise -Inf
	Only   // Args[1] where Args[0] holds, otherwise missing
	OrElse // Args[0], or Args[1] where that is missing
	LogBeta
	Atan2

	Neg
	Not
	Present // 1, or 0 for a missing value
	Log
	LogAbs
	Log1p
	Log10
	Exp
	Sqrt
	Abs
	Sin
	Cos
	Logit
	InvLogit
	Softplus // log(1 + exp(x))
	LogGamma
	LogI0
	Floor
	NormalCDF
	Weekday // of a count of days, as are the next two
	Month
	Year

	// The operations below are what Accurate and Derivative write with.

	Expm1
	Log1mExp // log(1 − exp(x))
	invExpm1 // 1/(exp(x) − 1)
	logNormalCDF
	inverseMills
	normalShortfall
	digamma
	trigamma
	LogRising // lgamma(a + b) − lgamma(a)
	digammaRise
	trigammaRise
	logI0Slope
	logI0Curvature

	opCount
)

// Pure reports whether the operation is a function of its arguments alone.
func (op Op) Pure() bool { return op >= Add }

// Boolean reports whether the operation gives only 0 or 1.
func (op Op) Boolean() bool { return operators[op].boolean }

// Increasing reports whether an operation with one argument never falls as that rises.
func (op Op) Increasing() bool { return operators[op].increasing && operators[op].unary != nil }

// ArgumentRange returns where an operation with one argument is defined.
func (op Op) ArgumentRange() Interval {
	if domain := operators[op].domain; domain != nil {
		return *domain
	}
	return Everything()
}

// Unary returns the function of an operation with one argument, or nil.
func (op Op) Unary() func(float64) float64 { return operators[op].unary }

// Binary returns the function of an operation with two arguments, or nil. Add, Min and Max apply it from
// left to right.
func (op Op) Binary() func(a, b float64) float64 { return operators[op].binary }

// StoredName is the operation's name in summary files. Where it commutes, they sort its arguments.
func (op Op) StoredName() (name string, commutes bool) {
	return cmp.Or(operators[op].stored, operators[op].name), operators[op].commutes
}

// SQL is a template for the operation, with {a} and {b} for its arguments and numbers in braces, or empty.
func (op Op) SQL() string { return operators[op].sql }

// points is how many of the arguments of a family's probability come before the parameters.
func (op Op) points() int {
	if op == LogMass {
		return 2
	}
	return 1
}

// Expansion returns the node written in simpler operations, or nil if it has no such form.
func (n *Node) Expansion() *Node { return n.instance(operators[n.Op].expansion) }

// Seams returns formulas that change sign wherever the node's own operation may jump, kink or have a pole.
func (n *Node) Seams() []*Node {
	var seams []*Node
	switch {
	case n.Op == Less || n.Op == LessEqual || n.Op == Min || n.Op == Max:
		for k, left := range n.Args {
			for _, right := range n.Args[:k] {
				seams = append(seams, left.Minus(right))
			}
		}
	case n.Op == Pow && n.Args[1].Value < 0:
		seams = append(seams, n.Args[0])
	case operators[n.Op].seam != "":
		seams = append(seams, n.instance(operators[n.Op].seam))
	}
	return seams
}

// instance returns one of the table's formulas for this node, or nil if it is empty.
func (n *Node) instance(text string) *Node {
	if text == "" {
		return nil
	}
	return n.graph.fromTable(text, map[string]*Node{"a": n.Args[0], "b": n.Args[len(n.Args)-1], "y": n})
}

func (g *Graph) fromTable(text string, names map[string]*Node) *Node {
	if text == "" {
		return nil
	}
	n, err := g.Formula(text, names)
	if err != nil {
		panic(err) // the tests compile every formula of the table
	}
	return n
}

// Compute applies a pure operation to numbers.
func Compute(op Op, family *dist.Family, args []float64) float64 {
	switch row := &operators[op]; {
	case row.unary != nil:
		return row.unary(args[0])
	case row.binary != nil:
		result := args[0]
		for _, x := range args[1:] {
			result = row.binary(result, x)
		}
		return result
	case op != Select:
		return computeProbability(op, family, args)
	}
	if k := args[0]; k >= 1 && k < float64(len(args)) && k == math.Trunc(k) {
		return args[int(k)]
	}
	return math.NaN()
}

func computeProbability(op Op, family *dist.Family, args []float64) float64 {
	points := op.points()
	member := Member(family, args[points:])
	switch {
	case member == nil || math.IsNaN(args[0]) || math.IsNaN(args[points-1]):
		return math.NaN()
	case op == LogProb:
		return member.LogProb(args[0])
	case op == LogSurvival:
		return dist.LogSurvival(member, args[0])
	}
	return dist.LogMass(member, args[0], args[1])
}

// Member returns the family's distribution with the given parameters, or nil if they are not valid.
func Member(family *dist.Family, params []float64) dist.Dist {
	for k, param := range family.Params {
		if !param.Domain.Contains(params[k]) {
			return nil
		}
	}
	return family.New(params)
}
