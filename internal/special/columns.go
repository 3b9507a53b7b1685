package special

import "math"

// The functions in this file are quick on many numbers at once, and can differ from their namesakes in the last digits.
// Only ExpTo may write over its input.

// ExpTo stores the exp of each number.
func ExpTo(out, xs []float64) {
	if out = out[:len(xs)]; expByFours(out, xs) {
		return
	}
	for row, x := range xs {
		out[row] = math.Exp(x)
	}
}

// InvLogitTo stores 1/(1 + exp(−x)) for each number.
func InvLogitTo(out, xs []float64) {
	out = out[:len(xs)]
	for row, x := range xs {
		out[row] = -x
	}
	ExpTo(out, out)
	for row, odds := range out {
		out[row] = 1 / (1 + odds)
	}
}

// LogTo stores the Log of each number.
func LogTo(out, xs []float64) {
	out = out[:len(xs)]
	done := logByFours(out, xs)
	for row, x := range xs {
		if !(done && x >= leastNormal && x <= math.MaxFloat64) {
			out[row] = Log(x)
		}
	}
}

// Log1pTo stores log(1 + x) for each number. With u = 1 + x as it is rounded, that is log(u) + (x − (u − 1))/u.
func Log1pTo(out, xs []float64) {
	out = out[:len(xs)]
	for row, x := range xs {
		out[row] = 1 + x
	}
	done := logByFours(out, out)
	for row, x := range xs {
		if u := 1 + x; done && u > 0 && u <= math.MaxFloat64 {
			out[row] += (x - (u - 1)) / u
		} else {
			out[row] = math.Log1p(x)
		}
	}
}

// LogNormalCDFTo stores the LogNormalCDF of each number, from the smaller tail φ(z)·mills(|z|).
func LogNormalCDFTo(out, zs []float64) {
	const chunk = 128
	var ratios, densities, args [chunk]float64
	for first := 0; first < len(zs); first += chunk {
		zs := zs[first:min(first+chunk, len(zs))]
		for row, z := range zs {
			ratios[row], densities[row] = mills(math.Abs(z)), -z*z/2-LogSqrt2Pi
		}
		ExpTo(densities[:], densities[:len(zs)])
		for row := range zs {
			args[row] = -densities[row] * ratios[row]
		}
		out, logRatios := out[first:][:len(zs)], densities[:len(zs)]
		Log1pTo(out, args[:len(zs)])
		LogTo(logRatios, ratios[:len(zs)])
		for row, z := range zs {
			sides := [2]float64{out[row], logRatios[row] - z*z/2 - LogSqrt2Pi}
			out[row] = sides[math.Float64bits(z)>>63] // without a branch, which would be a coin toss
		}
	}
}
