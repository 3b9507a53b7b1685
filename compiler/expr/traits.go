package expr

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/tail"
)

// Traits are what a search for peaks, or an integral, must know of a function so as to miss nothing.
type Traits struct {
	Periodic bool // it repeats, once for each of its Turns
	Steps    bool // it jumps at its Seams
	Kinks    bool // its slope jumps at its Seams
	// Exponential says that it nears a level as exp does, or faster, so that all its change can lie in a short stretch.
	Exponential bool
	Sigmoid     bool // it rises from one level to another
	Flattens    bool // it rises ever more slowly, as log does, and so makes a heavy tail of 1 + z²
}

// Traits returns those of the operation.
func (op Op) Traits() Traits { return operators[op].traits }

// Saturates reports whether a function rises strictly, and nears an end of its range so fast that rounding reaches it.
func (op Op) Saturates() bool { return op.Increasing() && op.Traits().Exponential }

// Inverse returns the argument at which a function has the value y, or nil if the table does not give it.
func (op Op) Inverse(y *Node) *Node {
	return y.graph.fromTable(operators[op].inverse, map[string]*Node{"y": y})
}

// Turns returns the formula that counts the periods or the stairs of the node's own operation, or nil if it has none.
func (n *Node) Turns() *Node { return n.instance(operators[n.Op].turns) }

// Growth gives the tails of a function of one argument, whose values have the range r. A function that does not
// declare them is given no moment that it may lack.
func (op Op) Growth(a tail.Growth, r tail.Range) tail.Growth {
	if growth := operators[op].growth; growth != nil {
		return growth(a, r)
	}
	return tail.Anything(r)
}

// growsAs is the growth of a rising function with the shape of a curve.
func growsAs(curve tail.Curve) func(tail.Growth, tail.Range) tail.Growth {
	return func(a tail.Growth, r tail.Range) tail.Growth { return a.Mapped(curve, r) }
}

func rootGrowth(a tail.Growth, r tail.Range) tail.Growth { return a.Raised(0.5, r) }

func log10Growth(a tail.Growth, r tail.Range) tail.Growth {
	return tail.Product(a.Log(), tail.Constant(1/math.Ln10), r)
}

// logGammaGrowth is that of −log(x) near 0, and far out of x·log(x), which has the power of x but no rate.
func logGammaGrowth(a tail.Growth, r tail.Range) tail.Growth {
	if !(a.Lo >= 0) {
		return tail.Anything(r)
	}
	g := tail.Among([]tail.Growth{a, a.Log()}, r)
	if math.IsInf(a.Hi, 1) {
		g.Upper.Rate = 0
	}
	return g
}

// Quick returns a faster way to apply a function to a column, which may differ in the last digits, or nil.
func (op Op) Quick() func(out, xs []float64) { return operators[op].quick }
