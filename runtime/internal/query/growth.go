package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// growth is what can be told of a random number without computing its distribution: its range, how it
// thins out toward each end, and whether it rises with its one atom. Where the rules below cannot be
// sure, they make a tail heavier, so that a moment is left out and never made up.
type growth struct {
	expr.Interval
	dist.Tails
	typical   float64
	direction direction
	sources   uint64 // numbers with no source in common are independent
	discrete  bool
	undefined bool // some operation may be outside its domain
}

type direction int8

const (
	level direction = iota
	rising
	falling
	wavering
)

func (d direction) plus(other direction) direction { return d | other }

// times multiplies a direction by a sign, where 0 is an unknown one.
func (d direction) times(sign int) direction {
	switch {
	case d == level || sign > 0:
		return d
	case sign == 0 || d == wavering:
		return wavering
	}
	return wavering - d
}

func inf() float64 { return math.Inf(1) }

func light() dist.Tail { return dist.Tail{Power: inf(), Rate: inf()} }

// ordinary is a finite end with a density that is neither zero nor infinite.
func ordinary() dist.Tail { return dist.Tail{Power: 1, Rate: inf()} }

func constant(value float64) growth {
	return growth{Interval: expr.Interval{Lo: value, Hi: value}, Tails: dist.Tails{Lower: dist.Tail{Rate: inf()}, Upper: dist.Tail{Rate: inf()}}, typical: value}
}

func growthOf(d dist.Dist, sources uint64) growth {
	support := d.Support()
	if support.Lower == support.Upper {
		return constant(support.Lower)
	}
	g := growth{Interval: expr.Interval{Lo: support.Lower, Hi: support.Upper}, typical: d.Quantile(0.5), direction: rising, sources: sources, discrete: support.Discrete}
	if known, ok := d.(interface{ Tails() dist.Tails }); ok {
		g.Tails = known.Tails()
	} else {
		g.Tails = dist.TailsOf(d)
	}
	return g
}

// far is the heavier of the infinite ends.
func (g growth) far() dist.Tail {
	tail := light()
	if math.IsInf(g.Lo, 0) {
		tail = g.Lower
	}
	if math.IsInf(g.Hi, 0) {
		tail = heavier(tail, g.Upper)
	}
	return tail
}

func heavier(a, b dist.Tail) dist.Tail {
	return dist.Tail{Power: min(a.Power, b.Power), Rate: min(a.Rate, b.Rate)}
}

// nearZero is the power with which the probability of |X| < e falls with e.
func (g growth) nearZero() float64 {
	switch {
	case g.Lo > 0 || g.Hi < 0:
		return inf()
	case g.Lo == 0:
		return g.Lower.Power
	case g.Hi == 0:
		return g.Upper.Power
	case g.discrete:
		return 0
	}
	return 1
}

func (g growth) moments() derived.Moments {
	const rounding = 1e-6
	return derived.Moments{Mean: g.far().Power > 1+rounding, Variance: g.far().Power > 2+rounding}
}

func (g growth) negated() growth {
	g.Lo, g.Hi, g.Lower, g.Upper, g.typical, g.direction = -g.Hi, -g.Lo, g.Upper, g.Lower, -g.typical, g.direction.times(-1)
	return g
}

// together combines two exponents of decay: the lesser for independent numbers, and by Hölder's inequality otherwise.
func together(a, b float64, dependent bool) float64 {
	if dependent {
		return 1 / (1/a + 1/b)
	}
	return min(a, b)
}

// both is a tail that two numbers must be in at once.
func both(s, t dist.Tail, dependent bool) dist.Tail {
	if dependent {
		return dist.Tail{Power: max(s.Power, t.Power), Rate: max(s.Rate, t.Rate)}
	}
	return dist.Tail{Power: s.Power + t.Power, Rate: s.Rate + t.Rate}
}

func sum(a, b growth) growth {
	dependent := a.sources&b.sources != 0
	end := func(x, y float64, s, t dist.Tail) dist.Tail {
		switch {
		case math.IsInf(x, 0) && math.IsInf(y, 0):
			return dist.Tail{Power: min(s.Power, t.Power), Rate: together(s.Rate, t.Rate, dependent)}
		case math.IsInf(x, 0):
			return s
		case math.IsInf(y, 0):
			return t
		}
		return both(s, t, dependent)
	}
	return growth{
		Interval: expr.Interval{Lo: a.Lo + b.Lo, Hi: a.Hi + b.Hi}, direction: a.direction.plus(b.direction), sources: a.sources | b.sources,
		Tails: dist.Tails{Lower: end(a.Lo, b.Lo, a.Lower, b.Lower), Upper: end(a.Hi, b.Hi, a.Upper, b.Upper)},
	}
}

// withEnds gives a range its tails, from how its size thins out far away and near zero.
func withEnds(interval expr.Interval, far dist.Tail, nearZero float64) dist.Tails {
	end := func(bound float64) dist.Tail {
		switch {
		case math.IsInf(bound, 0):
			return far
		case bound == 0:
			return dist.Tail{Power: nearZero, Rate: inf()}
		}
		return ordinary()
	}
	return dist.Tails{Lower: end(interval.Lo), Upper: end(interval.Hi)}
}

func product(a, b growth, interval expr.Interval) growth {
	if a.Lo == a.Hi {
		a, b = b, a
	}
	g := growth{Interval: interval, direction: a.direction.times(b.Sign()).plus(b.direction.times(a.Sign()))}
	if factor := b.Lo; factor == b.Hi {
		if g.Tails = a.Tails; factor < 0 {
			g.Tails = a.negated().Tails
		}
		g.Lower.Rate, g.Upper.Rate = g.Lower.Rate/math.Abs(factor), g.Upper.Rate/math.Abs(factor)
		return g
	}
	dependent := a.sources&b.sources != 0
	far := dist.Tail{Power: together(a.far().Power, b.far().Power, dependent)}
	for _, pair := range [][2]growth{{a, b}, {b, a}} {
		if bound := max(-pair[1].Lo, pair[1].Hi); !math.IsInf(bound, 0) {
			far.Rate = max(far.Rate, pair[0].far().Rate/bound)
		}
	}
	g.Tails = withEnds(interval, far, together(a.nearZero(), b.nearZero(), dependent))
	if a.Lo >= 0 && b.Lo >= 0 && !math.IsInf(interval.Hi, 0) {
		g.Upper = both(a.Upper, b.Upper, dependent)
	}
	return g
}

func raised(a growth, k float64, interval expr.Interval) growth {
	far, nearZero := dist.Tail{Power: a.far().Power / k}, a.nearZero()/k
	switch {
	case k < 0:
		far.Power, nearZero = -nearZero, -far.Power
	case k == 1:
		far.Rate = a.far().Rate
	case k < 1 && a.far().Rate > 0:
		far.Rate = inf()
	}
	g := growth{Interval: interval, Tails: withEnds(interval, far, nearZero), sources: a.sources, undefined: a.Lo < 0 && k != math.Trunc(k)}
	sign := a.Sign() // of the slope k·x^(k-1)
	if odd := math.Mod(k, 2) != 0; odd && (k > 0 || sign != 0) {
		sign = 1
	}
	if k < 0 {
		sign = -sign
	}
	g.direction = a.direction.times(sign)
	return g
}

func reciprocal(a growth) growth {
	interval := expr.Everything()
	switch {
	case a.Lo == a.Hi:
		return constant(1 / a.Lo)
	case a.Lo >= 0:
		interval = expr.Interval{Lo: 1 / a.Hi, Hi: 1 / math.Abs(a.Lo)}
	case a.Hi <= 0:
		interval = expr.Interval{Lo: -1 / math.Abs(a.Hi), Hi: 1 / a.Lo}
	}
	return raised(a, -1, interval)
}

// increasing maps each end through a function that rises. A logarithm turns a power into a rate, and an
// exponential a rate into a power.
func increasing(op expr.Op, a growth, interval expr.Interval) growth {
	end := func(from, to float64, tail dist.Tail) dist.Tail {
		logarithmic := op == expr.Log || op == expr.Log10 || op == expr.Log1p || op == expr.Logit
		switch {
		case logarithmic && math.IsInf(to, 0):
			result := dist.Tail{Power: inf(), Rate: tail.Power}
			if op == expr.Log10 {
				result.Rate *= math.Ln10
			}
			if tail.Power == 0 && !math.IsInf(from, 0) {
				result.Power = 0
			}
			return result
		case math.IsInf(from, 0) && !math.IsInf(to, 0):
			return dist.Tail{Power: tail.Rate, Rate: inf()}
		case math.IsInf(from, 0) && op == expr.Exp:
			return dist.Tail{Power: tail.Rate}
		}
		return tail
	}
	return growth{
		Interval: interval, direction: a.direction, undefined: !a.Within(op.ArgumentRange()),
		Tails: dist.Tails{Lower: end(a.Lo, interval.Lo, a.Lower), Upper: end(a.Hi, interval.Hi, a.Upper)},
	}
}

// growthOfFormula applies the rules to a formula, given the growth of its leaves.
func growthOfFormula(n *expr.Node, isLeaf func(*expr.Node) bool, leaf func(*expr.Node) growth) growth {
	done := map[*expr.Node]growth{}
	var of func(*expr.Node) growth
	of = func(n *expr.Node) growth {
		if n.Op == expr.Const {
			return constant(n.Value)
		}
		g, known := done[n]
		if known {
			return g
		}
		if !isLeaf(n) {
			args := make([]growth, len(n.Args))
			for k, arg := range n.Args {
				args[k] = of(arg)
			}
			g = operate(n, args)
		} else {
			g = leaf(n)
		}
		done[n] = g
		return g
	}
	return of(n)
}

func operate(n *expr.Node, args []growth) growth {
	intervals, typicals := make([]expr.Interval, len(args)), make([]float64, len(args))
	sources, undefined := uint64(0), false
	for k, arg := range args {
		intervals[k], typicals[k], sources, undefined = arg.Interval, arg.typical, sources|arg.sources, undefined || arg.undefined
	}
	typical := expr.Compute(n.Op, n.Family, typicals)
	if sources == 0 {
		g := constant(typical)
		g.undefined = math.IsNaN(typical)
		return g
	}
	g := operation(n, args, expr.Image(n, intervals), n.IsShare(intervals))
	g.typical, g.sources, g.undefined = typical, sources, undefined || g.undefined
	g.discrete = n.Op.Boolean() || !slices.ContainsFunc(args, func(arg growth) bool { return arg.sources != 0 && !arg.discrete })
	return g
}

func operation(n *expr.Node, args []growth, interval expr.Interval, isShare bool) growth {
	a := args[0]
	switch op := n.Op; {
	case op == expr.Neg:
		return a.negated()
	case op == expr.Add:
		for _, b := range args[1:] {
			a = sum(a, b)
		}
		return a
	case op == expr.Max:
		for _, b := range args[1:] {
			a = greatest(a, b)
		}
		return a
	case op == expr.Min:
		for _, b := range args[1:] {
			a = greatest(a.negated(), b.negated()).negated()
		}
		return a
	case op == expr.Mul || op == expr.Weighted:
		return product(a, args[1], interval)
	case op == expr.Div:
		g := product(a, reciprocal(args[1]), interval)
		if isShare && len(n.Args[1].Args) == 2 && slices.ContainsFunc(n.Args[1].Args, func(part *expr.Node) bool { return !isRandom(part) }) && a.direction != level {
			g.direction = a.direction // x/(x + c)
		}
		return g
	case op == expr.Only && a.sources == 0 && a.Lo != 0:
		return args[1]
	case op == expr.Select && a.sources == 0 && a.Lo >= 1 && int(a.Lo) < len(args):
		return args[int(a.Lo)]
	case op == expr.Sqrt:
		return raised(a, 0.5, interval)
	case op == expr.Pow && args[1].sources == 0:
		return raised(a, args[1].Lo, interval)
	case op == expr.Pow && a.Lo >= 0:
		logarithm := increasing(expr.Log, a, expr.Interval{Lo: math.Log(a.Lo), Hi: math.Log(a.Hi)})
		logarithm.sources = a.sources
		return increasing(expr.Exp, product(logarithm, args[1], expr.Interval{Lo: math.Log(interval.Lo), Hi: math.Log(interval.Hi)}), interval)
	case op.Increasing():
		return increasing(op, a, interval)
	case op == expr.Abs:
		return growth{Interval: interval, Tails: withEnds(interval, a.far(), a.nearZero()), direction: a.direction.times(a.Sign())}
	}
	return selection(n.Op, args, interval)
}

// greatest is the growth of a maximum. It is high if either number is, and low only if both are.
func greatest(a, b growth) growth {
	if a.Lo < b.Lo {
		a, b = b, a
	}
	g := growth{Interval: expr.Interval{Lo: a.Lo, Hi: max(a.Hi, b.Hi)}, Tails: a.Tails, direction: a.direction.plus(b.direction), sources: a.sources | b.sources}
	if a.Lo == b.Lo {
		g.Lower = both(a.Lower, b.Lower, a.sources&b.sources != 0)
	}
	if b.Hi > a.Hi {
		g.Upper = b.Upper
	} else if b.Hi == a.Hi {
		g.Upper = heavier(a.Upper, b.Upper)
	}
	return g
}

// selection covers the other operations, whose result is bounded or is one of their arguments.
func selection(op expr.Op, args []growth, interval expr.Interval) growth {
	g := growth{Interval: interval, Tails: dist.Tails{Lower: light(), Upper: light()}, direction: wavering}
	for _, arg := range args {
		if arg.Lo == interval.Lo || math.IsInf(interval.Lo, 0) {
			g.Lower = heavier(g.Lower, arg.Lower)
		}
		if arg.Hi == interval.Hi || math.IsInf(interval.Hi, 0) {
			g.Upper = heavier(g.Upper, arg.Upper)
		}
	}
	if op.Boolean() {
		g.Lower.Power, g.Upper.Power = 0, 0
	}
	return g
}
