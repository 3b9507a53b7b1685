package tabular

import (
	"math"
	"strconv"
)

// decimalOf returns the number that a float32 stands for: the shortest decimal that rounds to it, which is what
// a CSV of the same table would hold. Merely widened, 0.1 would be 0.10000000149, and fail `dose <= 0.1`.
func decimalOf(stored float32) float64 {
	const (
		exactDigits  = 6  // every decimal this short survives a float32, so it is found with zeros after it
		enoughDigits = 9  // to tell any two apart
		exactPower   = 22 // the largest power of ten that a float64 holds, so that dividing by it rounds once
	)
	x := float64(stored)
	if x == math.Trunc(x) && math.Abs(x) <= 1<<24 || math.IsNaN(x-x) {
		return x
	}
	// The decimal exponent of the leading digit is this or one more.
	_, binary := math.Frexp(x)
	exponent := int(math.Floor(float64(binary-1) * math.Ln2 / math.Ln10))
	mostPlaces := min(exactPower, enoughDigits-1-exponent)
	for places := exactDigits - 2 - exponent; places >= 0 && places <= mostPlaces; places++ {
		scale := math.Pow10(places)
		if decimal := math.RoundToEven(x*scale) / scale; float32(decimal) == stored {
			return decimal
		}
	}
	decimal, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', -1, 32), 64) // it is a number
	return decimal
}

// halfFloat is decimalOf for IEEE 754 binary16: a sign, five bits of exponent and ten of fraction.
func halfFloat(bits uint16) float64 {
	sign, exponent, fraction := float64(1-2*int(bits>>15)), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 31 && fraction == 0:
		return math.Inf(int(sign))
	case exponent == 31:
		return math.NaN()
	case exponent > 0:
		fraction += 1024
	}
	step := math.Ldexp(1, max(exponent, 1)-25)
	x, below := fraction*step, step
	if fraction == 1024 && exponent > 1 { // the numbers below a power of two lie twice as close
		below /= 2
	}
	for digits := 1; ; digits++ {
		decimal, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // it is a number
		if decimal > x-below/2 && decimal < x+step/2 {
			return sign * decimal
		}
	}
}
