package tail

import "math"

// Range is a closed range of numbers, whose ends may be infinite.
type Range struct{ Lo, Hi float64 }

// sign is 1 for a range with no negative number, -1 for one with no positive number, and else 0.
func (r Range) sign() int {
	switch {
	case r.Lo >= 0:
		return 1
	case r.Hi <= 0:
		return -1
	}
	return 0
}

// Growth is what can be told of a random number without computing its distribution: its range, how it thins out
// toward each end, and whether it rises with its one input. Where a rule cannot be sure it makes a tail heavier
// and says so, so that a moment is left out and never made up.
//
// The functions that combine two take the result's range from the caller, whose interval arithmetic may know more.
type Growth struct {
	Range
	Tails
	Direction Direction
	Sources   uint64 // a set: numbers with no source in common are independent
	Discrete  bool
	// LoosePower and LooseRate say that the true powers, or rates, may be greater than those of Tails.
	LoosePower, LooseRate bool
}

// Direction is how a number moves when its one input rises.
type Direction int8

// The directions. They are a set of two bits.
const (
	Level Direction = iota
	Rising
	Falling
	Wavering
)

// times multiplies a direction by a sign, where 0 is an unknown one.
func (d Direction) times(sign int) Direction {
	switch {
	case d == Level || sign > 0:
		return d
	case sign == 0 || d == Wavering:
		return Wavering
	}
	return Wavering - d
}

// Constant is the growth of a known number.
func Constant(value float64) Growth {
	return Growth{Range: Range{value, value}, Tails: Tails{Bounded(0), Bounded(0)}}
}

// Far is the heavier of the infinite ends.
func (g Growth) Far() Tail {
	far := Light()
	if math.IsInf(g.Lo, 0) {
		far = g.Lower
	}
	if math.IsInf(g.Hi, 0) {
		far = Heavier(far, g.Upper)
	}
	return far
}

// Moments gives the verdicts: a moment exists if its order is below the power of the heavier end.
func (g Growth) Moments() Moments {
	const rounding = 1e-6 // in a power that is exactly the order
	verdict := func(order float64) Verdict {
		switch {
		case g.Far().Power > order+rounding:
			return Exists
		case g.LoosePower:
			return Unknown
		}
		return Absent
	}
	return Moments{verdict(1), verdict(2)}
}

// nearZero is the power with which the probability of |X| < e falls with e.
func (g Growth) nearZero() float64 {
	switch {
	case g.Lo > 0 || g.Hi < 0:
		return inf()
	case g.Lo == 0:
		return g.Lower.Power
	case g.Hi == 0:
		return g.Upper.Power
	case g.Discrete:
		return 0
	}
	return 1
}

// Negated is the growth of −X.
func (g Growth) Negated() Growth {
	g.Range, g.Tails, g.Direction = Range{-g.Hi, -g.Lo}, Tails{g.Upper, g.Lower}, g.Direction.times(-1)
	return g
}

// Abs is the growth of |X|.
func (g Growth) Abs(r Range) Growth {
	switch g.sign() {
	case 1:
		return g
	case -1:
		return g.Negated()
	}
	g.Direction = Wavering
	return g.withEnds(r, g.Far(), g.nearZero())
}

// Floor is the growth of the greatest whole number up to X, which has an atom at each finite end.
func (g Growth) Floor(r Range) Growth {
	if g.Range = r; !math.IsInf(r.Lo, 0) {
		g.Lower = Bounded(0)
	}
	if !math.IsInf(r.Hi, 0) {
		g.Upper = Bounded(0)
	}
	return g
}

// withEnds gives a growth a new range, and tails from how its size thins out far away and near zero.
// Another finite end is taken to have a density that is neither zero nor infinite.
func (g Growth) withEnds(r Range, far Tail, nearZero float64) Growth {
	end := func(bound float64) Tail {
		switch {
		case math.IsInf(bound, 0):
			return far
		case bound == 0:
			return Bounded(nearZero)
		}
		g.LoosePower = true
		return Bounded(1)
	}
	tails := Tails{end(r.Lo), end(r.Hi)}
	g.Range, g.Tails = r, tails
	return g
}

// joined has what any function of two numbers inherits. Dependent ones may cancel, which no rule here sees.
func joined(a, b Growth) (g Growth, dependent bool) {
	dependent = a.Sources&b.Sources != 0
	return Growth{
		Sources: a.Sources | b.Sources, Direction: a.Direction | b.Direction,
		LoosePower: a.LoosePower || b.LoosePower || dependent, LooseRate: a.LooseRate || b.LooseRate || dependent,
	}, dependent
}

// either combines the exponents of two tails of which one is enough to make the result extreme: the lesser for
// independent numbers, and by Hölder's inequality otherwise.
func either(a, b float64, dependent bool) float64 {
	if dependent {
		return 1 / (1/a + 1/b)
	}
	return min(a, b)
}

// both is a tail that two numbers must be in at once.
func both(s, t Tail, dependent bool) Tail {
	if dependent {
		return Tail{Power: max(s.Power, t.Power), Rate: max(s.Rate, t.Rate)}
	}
	return Tail{Power: s.Power + t.Power, Rate: s.Rate + t.Rate}
}

// Sum is the growth of a + b.
func Sum(a, b Growth) Growth {
	g, dependent := joined(a, b)
	end := func(x, y float64, s, t Tail) Tail {
		switch {
		case math.IsInf(x, 0) && math.IsInf(y, 0):
			return Tail{Power: min(s.Power, t.Power), Rate: either(s.Rate, t.Rate, dependent)}
		case math.IsInf(x, 0):
			return s
		case math.IsInf(y, 0):
			return t
		}
		return both(s, t, dependent)
	}
	g.Range = Range{a.Lo + b.Lo, a.Hi + b.Hi}
	g.Tails = Tails{end(a.Lo, b.Lo, a.Lower, b.Lower), end(a.Hi, b.Hi, a.Upper, b.Upper)}
	return g
}

// Greatest is the growth of max(a, b). It is high if either number is, and low only if both are.
func Greatest(a, b Growth) Growth {
	if a.Lo < b.Lo {
		a, b = b, a
	}
	g, dependent := joined(a, b)
	g.Range, g.Tails = Range{a.Lo, max(a.Hi, b.Hi)}, a.Tails
	if a.Lo == b.Lo {
		g.Lower = both(a.Lower, b.Lower, dependent)
	}
	if b.Hi > a.Hi {
		g.Upper = b.Upper
	} else if b.Hi == a.Hi {
		g.Upper = Heavier(a.Upper, b.Upper)
	}
	return g
}

// Product is the growth of a·b.
func Product(a, b Growth, r Range) Growth {
	if a.Lo == a.Hi {
		a, b = b, a
	}
	if b.Lo == b.Hi {
		return a.scaled(b.Lo, r)
	}
	g, dependent := joined(a, b)
	g.Direction, g.LooseRate = a.Direction.times(b.sign())|b.Direction.times(a.sign()), true
	far := Tail{Power: either(a.Far().Power, b.Far().Power, dependent)}
	for _, pair := range [][2]Growth{{a, b}, {b, a}} { // a bounded factor divides the other's rate by its bound
		if bound := max(-pair[1].Lo, pair[1].Hi); !math.IsInf(bound, 0) {
			far.Rate = max(far.Rate, pair[0].Far().Rate/bound)
		}
	}
	g = g.withEnds(r, far, either(a.nearZero(), b.nearZero(), dependent))
	if a.Lo >= 0 && b.Lo >= 0 && !math.IsInf(a.Hi*b.Hi, 0) {
		g.Upper = both(a.Upper, b.Upper, dependent)
	}
	return g
}

func (g Growth) scaled(factor float64, r Range) Growth {
	if factor < 0 {
		g = g.Negated()
	}
	g.Range = r
	g.Lower.Rate, g.Upper.Rate = g.Lower.Rate/math.Abs(factor), g.Upper.Rate/math.Abs(factor)
	return g
}

// Raised is the growth of X^k.
func (g Growth) Raised(k float64, r Range) Growth {
	far, nearZero := Tail{Power: g.Far().Power / k}, g.nearZero()/k
	switch {
	case k < 0:
		far.Power, nearZero = -nearZero, -far.Power
	case k == 1:
		return g
	case k < 1 && g.Far().Rate > 0:
		far.Rate = inf()
	}
	slope := g.sign() // the sign of k·x^(k−1)
	if odd := math.Mod(k, 2) != 0; odd && (k > 0 || slope != 0) {
		slope = 1
	}
	if k < 0 {
		slope = -slope
	}
	image := g.withEnds(r, far, nearZero)
	image.Direction = g.Direction.times(slope)
	image.LooseRate = image.LooseRate || math.IsInf(far.Power, 1) && far.Rate == 0
	if slope != 0 { // away from zero the map is smooth, and a finite end keeps its tail
		from := g.Tails
		if slope < 0 {
			from = Tails{g.Upper, g.Lower}
		}
		if r.Lo != 0 && !math.IsInf(r.Lo, 0) {
			image.Lower = from.Lower
		}
		if r.Hi != 0 && !math.IsInf(r.Hi, 0) {
			image.Upper = from.Upper
		}
		image.LoosePower = g.LoosePower
	}
	return image
}

// Reciprocal is the growth of 1/X.
func (g Growth) Reciprocal() Growth {
	r := Range{-inf(), inf()}
	switch {
	case g.Lo == g.Hi:
		return Constant(1 / g.Lo)
	case g.Lo >= 0:
		r = Range{1 / g.Hi, 1 / math.Abs(g.Lo)}
	case g.Hi <= 0:
		r = Range{-1 / math.Abs(g.Hi), 1 / g.Lo}
	}
	return g.Raised(-1, r)
}

// Curve is how a rising function behaves where it, or its argument, has no bound.
type Curve int8

// The curves.
const (
	Logarithmic Curve = iota // it turns a power into a rate
	Exponential              // it turns a rate into a power
	Logistic                 // it nears a bound exponentially, and is otherwise linear, as softplus is
	Gaussian                 // it nears a bound faster than any exponential
)

// Mapped is the growth of a rising function of X, which has the range r.
func (g Growth) Mapped(curve Curve, r Range) Growth {
	image := g
	end := func(from, to float64, tail Tail) Tail {
		fromFar, toFar := math.IsInf(from, 0), math.IsInf(to, 0)
		switch {
		case curve == Logarithmic && toFar && !fromFar && tail.Power == 0: // an atom, whose log is infinite
			return Tail{}
		case curve == Logarithmic && toFar:
			image.LooseRate = image.LooseRate || g.LoosePower
			return Tail{Power: inf(), Rate: tail.Power}
		case curve == Gaussian && fromFar: // the power is that of the square's rate, which Tail does not hold
			image.LoosePower = true
			return Bounded(min(tail.Rate, math.SmallestNonzeroFloat64))
		case fromFar && !toFar:
			image.LoosePower = image.LoosePower || g.LooseRate
			return Bounded(tail.Rate)
		case fromFar && curve == Exponential:
			image.LoosePower = image.LoosePower || g.LooseRate
			image.LooseRate = image.LooseRate || math.IsInf(tail.Rate, 1)
			return Tail{Power: tail.Rate}
		}
		return tail
	}
	tails := Tails{end(g.Lo, r.Lo, g.Lower), end(g.Hi, r.Hi, g.Upper)}
	image.Range, image.Tails = r, tails
	return image
}

// Among is the growth of a number that is bounded, or is no further out than one of some others.
func Among(others []Growth, r Range) Growth {
	g := Growth{Range: r, Tails: Tails{Light(), Light()}, Direction: Wavering, LoosePower: true, LooseRate: true}
	for _, other := range others {
		if other.Lo == r.Lo || math.IsInf(r.Lo, 0) {
			g.Lower = Heavier(g.Lower, other.towards(r.Lo, other.Lower))
		}
		if other.Hi == r.Hi || math.IsInf(r.Hi, 0) {
			g.Upper = Heavier(g.Upper, other.towards(r.Hi, other.Upper))
		}
	}
	return g
}

// towards is the tail that a number gives to a result's end: its own at a shared bound, and else its far one.
func (g Growth) towards(bound float64, own Tail) Tail {
	if math.IsInf(bound, 0) {
		return g.Far()
	}
	return own
}

// Log is the growth of log X.
func (g Growth) Log() Growth { return g.Mapped(Logarithmic, g.Range.Log()) }

// Log is the range of the logs of the positive numbers in r.
func (r Range) Log() Range { return Range{math.Log(max(r.Lo, 0)), math.Log(r.Hi)} }

// Anything is the growth of a number of which only the range is known.
func Anything(r Range) Growth {
	return Growth{Range: r, Sources: math.MaxUint64, Direction: Wavering, LoosePower: true, LooseRate: true}
}
