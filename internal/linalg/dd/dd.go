// Package dd is double-double arithmetic: a number is the unevaluated sum of
// two float64 values, which gives about 32 decimal digits over float64's range.
//
// A product or quotient is good to about 1e-32 of the result, and a sum to
// about 1e-32 of its larger operand. An infinite or NaN operand, or an
// overflow, gives a result that is not finite (usually NaN).
//
// The float64 conversions that look redundant here stop the compiler from
// fusing a product into a later sum, which would spoil the error terms.
package dd

import "math"

// Float is the number Hi + Lo, where Lo is below the last digit of Hi.
type Float struct{ Hi, Lo float64 }

// From returns x exactly.
func From(x float64) Float { return Float{Hi: float64(x)} }

// Product returns a·b exactly.
func Product(a, b float64) Float {
	p := float64(a * b)
	return Float{p, math.FMA(a, b, -p)}
}

// Float64 returns the nearest float64.
func (a Float) Float64() float64 { return a.Hi + a.Lo }

// Neg returns -a.
func (a Float) Neg() Float { return Float{-a.Hi, -a.Lo} }

// Add returns a + b. It is written out so that it stays small enough to inline.
func (a Float) Add(b Float) Float {
	s := a.Hi + b.Hi
	v := s - a.Hi
	v = (a.Hi - (s - v)) + (b.Hi - v) + (a.Lo + b.Lo)
	hi := s + v
	return Float{hi, v - (hi - s)}
}

// Sub returns a - b.
func (a Float) Sub(b Float) Float { return a.Add(b.Neg()) }

// AddFloat returns a + x.
func (a Float) AddFloat(x float64) Float { return a.Add(From(x)) }

// Mul returns a·b.
func (a Float) Mul(b Float) Float {
	p := float64(a.Hi * b.Hi)
	return normalize(p, math.FMA(a.Hi, b.Hi, -p)+(a.Hi*b.Lo+a.Lo*b.Hi))
}

// MulFloat returns a·x.
func (a Float) MulFloat(x float64) Float {
	p := float64(a.Hi * x)
	return normalize(p, math.FMA(a.Hi, x, -p)+a.Lo*x)
}

// Term returns a·b for Add alone, in fewer steps than Mul: its low part may pass the last digit of
// its high one. Both it and Add are inlined, which their combination would be too large for.
func (a Float) Term(b Float) Float {
	p := float64(a.Hi * b.Hi)
	return Float{p, math.FMA(a.Hi, b.Hi, -p) + (a.Hi*b.Lo + a.Lo*b.Hi)}
}

// AddMul returns a + b·c.
func (a Float) AddMul(b, c Float) Float { return a.Add(b.Term(c)) }

// Inverse returns 1/a.
func (a Float) Inverse() Float {
	q := 1 / a.Hi
	return normalize(q, (math.FMA(-q, a.Hi, 1)-q*a.Lo)*q)
}

// Div returns a / b.
func (a Float) Div(b Float) Float {
	q := a.Hi / b.Hi
	return normalize(q, (math.FMA(-q, b.Hi, a.Hi)+(a.Lo-q*b.Lo))/b.Hi)
}

// normalize returns hi + lo, for |hi| >= |lo|.
func normalize(hi, lo float64) Float {
	s := hi + lo
	return Float{s, lo - (s - hi)}
}
