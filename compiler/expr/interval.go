package expr

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Interval is a closed range of numbers, whose ends may be infinite.
type Interval struct{ Lo, Hi float64 }

// Everything is the whole line.
func Everything() Interval { return Interval{math.Inf(-1), math.Inf(1)} }

// Within reports whether the interval lies inside another.
func (v Interval) Within(other Interval) bool { return v.Lo >= other.Lo && v.Hi <= other.Hi }

// Hull returns the least interval that holds both.
func (v Interval) Hull(other Interval) Interval {
	return Interval{min(v.Lo, other.Lo), max(v.Hi, other.Hi)}
}

// Meet returns what the two intervals share.
func (v Interval) Meet(other Interval) Interval {
	return Interval{max(v.Lo, other.Lo), min(v.Hi, other.Hi)}
}

// Interior returns some ordinary value inside the interval.
func (v Interval) Interior() float64 {
	switch lowOpen, highOpen := math.IsInf(v.Lo, 0), math.IsInf(v.Hi, 0); {
	case lowOpen && highOpen:
		return 0.5
	case lowOpen:
		return v.Hi - 1
	case highOpen:
		return v.Lo + 1
	}
	return v.Lo/2 + v.Hi/2
}

// Sign is 1 for an interval with no negative number, -1 for one with no positive number, else 0.
func (v Interval) Sign() int {
	switch {
	case v.Lo >= 0:
		return 1
	case v.Hi <= 0:
		return -1
	}
	return 0
}

func spanning(values ...float64) Interval {
	if slices.ContainsFunc(values, math.IsNaN) {
		return Everything()
	}
	return Interval{slices.Min(values), slices.Max(values)}
}

func (v Interval) magnitude() Interval {
	if v.Sign() == 0 {
		return Interval{0, max(-v.Lo, v.Hi)}
	}
	return spanning(math.Abs(v.Lo), math.Abs(v.Hi))
}

func (v Interval) times(w Interval) Interval {
	return spanning(WeightedProduct(v.Lo, w.Lo), WeightedProduct(v.Lo, w.Hi),
		WeightedProduct(v.Hi, w.Lo), WeightedProduct(v.Hi, w.Hi))
}

func (v Interval) raised(k float64) Interval {
	switch {
	case k != math.Trunc(k):
		v = Interval{max(v.Lo, 0), max(v.Hi, 0)}
	case math.Mod(k, 2) == 0:
		v = v.magnitude()
	case k < 0 && v.Sign() == 0:
		return Everything()
	case v.Lo < 0 && v.Sign() < 0:
		positive := v.magnitude().raised(k)
		return Interval{-positive.Hi, -positive.Lo}
	}
	if v.Lo == 0 {
		v.Lo = 0 // a negated zero would give -Inf
	}
	return spanning(special.Pow(v.Lo, k), special.Pow(v.Hi, k))
}

// Image returns an interval that holds a pure node's value, given intervals for its arguments.
func Image(n *Node, args []Interval) Interval {
	switch row := &operators[n.Op]; {
	case row.boolean, n.isShare(args):
		return Interval{0, 1}
	case row.image != nil:
		return row.image(args)
	case !row.increasing:
		return Everything()
	}
	los, his := make([]float64, len(args)), make([]float64, len(args))
	for k, arg := range args {
		arg = arg.Meet(n.Op.ArgumentRange())
		los[k], his[k] = arg.Lo, arg.Hi
	}
	return spanning(Compute(n.Op, nil, los), Compute(n.Op, nil, his))
}

func productImage(args []Interval) Interval { return args[0].times(args[1]) }

// hullOfOptions is the image of an operation whose first argument picks among the others.
func hullOfOptions(args []Interval) Interval {
	hull := args[1]
	for _, arg := range args[2:] {
		hull = hull.Hull(arg)
	}
	return hull
}

// sineImage returns the image of sin(x + phase). It is spanned by the ends, and by a crest or a trough between them.
func sineImage(phase float64) func(args []Interval) Interval {
	return func(args []Interval) Interval {
		const farthest = 1e6 // beyond it, rounding could hide a crest
		x := args[0]
		if !x.Within(Interval{-farthest, farthest}) {
			return Interval{-1, 1}
		}
		image := spanning(math.Sin(x.Lo), math.Sin(x.Hi))
		if phase != 0 {
			image = spanning(math.Cos(x.Lo), math.Cos(x.Hi))
		}
		for _, extreme := range []float64{-1, 1} {
			first := extreme*math.Pi/2 - phase
			if math.Ceil((x.Lo-first)/(2*math.Pi)) <= (x.Hi-first)/(2*math.Pi) {
				image = image.Hull(Interval{extreme, extreme})
			}
		}
		return image
	}
}

// logGammaImage uses that lgamma is convex on the positive numbers.
func logGammaImage(args []Interval) Interval {
	const lowestAt = 1.4616321449683623
	x := args[0]
	if x.Lo < 0 {
		return Everything()
	}
	return spanning(special.LogGamma(x.Lo), special.LogGamma(x.Hi), special.LogGamma(min(max(lowestAt, x.Lo), x.Hi)))
}

func powerImage(args []Interval) Interval {
	base, exponent := args[0], args[1]
	switch {
	case exponent.Lo == exponent.Hi:
		return base.raised(exponent.Lo)
	case base.Lo < 0:
		return Everything()
	}
	logarithm := exponent.times(spanning(special.Log(base.Lo), special.Log(base.Hi)))
	return Interval{math.Exp(logarithm.Lo), math.Exp(logarithm.Hi)}
}

// isShare reports whether the node is a/(a + b + …) with no negative part, given intervals for its two
// arguments. Plain interval arithmetic cannot see that such a ratio is at most 1.
func (n *Node) isShare(args []Interval) bool {
	if n.Op != Div || n.Args[1].Op != Add || args[0].Lo < 0 || args[1].Lo < args[0].Lo {
		return false
	}
	parts := []*Node{n.Args[0]}
	if n.Args[0].Op == Add {
		parts = n.Args[0].Args
	}
	rest := slices.Clone(n.Args[1].Args)
	for _, part := range parts {
		at := slices.Index(rest, part)
		if at < 0 {
			return false
		}
		rest = slices.Delete(rest, at, at+1)
	}
	bounds := Bounds{}
	return !slices.ContainsFunc(rest, func(part *Node) bool { return bounds.Of(part).Lo < 0 })
}

// Bounds finds intervals that hold formulas' values, whatever the data are.
type Bounds map[*Node]Interval

// Of returns an interval that holds the formula's value.
func (b Bounds) Of(n *Node) Interval {
	switch n.Op {
	case Const:
		return Interval{n.Value, n.Value}
	case Ref, Estimate:
		if n.Var.PositiveDefinite && n.Args[0] == n.Args[1] {
			return Interval{0, math.Inf(1)}
		}
		return n.Var.Support
	case Recurrence:
		return b.ofRecurrence(n)
	case Index, Size, Rows:
		return Interval{0, math.Inf(1)}
	case Aggregate:
		if n.Text == "var" || b.Of(n.Args[0]).Lo >= 0 {
			return Interval{0, math.Inf(1)}
		}
	}
	if !n.Op.Pure() {
		return Everything()
	}
	image, done := b[n]
	if !done {
		args := make([]Interval, len(n.Args))
		for k, arg := range n.Args {
			args[k] = b.Of(arg)
		}
		image = Image(n, args)
		b[n] = image
	}
	return image
}
