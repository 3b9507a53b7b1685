package numeric

import "math"

// tolerance bounds the relative error of the cruder of two rules; the finer one, which is returned, is
// several digits better on a smooth function.
const tolerance = 1e-10

// Integrate is the integral of f over the finite range [a, b], by adaptive Gauss–Kronrod quadrature.
// The error is small beside the result, or beside floor if that is larger.
func Integrate(f func(float64) float64, a, b, floor float64) float64 {
	const mostPanels = 100 // rounding noise in f must not cost unbounded time
	panels := append(make([]panel, 0, 16), kronrod(f, a, b))
	for {
		sum, errorSum, worst := 0.0, 0.0, 0
		for i, p := range panels {
			sum += p.value
			errorSum += p.error
			if p.error > panels[worst].error {
				worst = i
			}
		}
		if !(errorSum > tolerance*max(math.Abs(sum), floor, nearUnderflow)) || len(panels) == mostPanels {
			return sum
		}
		p := panels[worst]
		middle := p.a/2 + p.b/2
		panels[worst] = kronrod(f, p.a, middle)
		panels = append(panels, kronrod(f, middle, p.b))
	}
}

type panel struct{ a, b, value, error float64 }

// kronrod applies the 15-point Kronrod rule, and the 7-point Gauss rule inside it.
func kronrod(f func(float64) float64, a, b float64) panel {
	nodes := [...]struct{ x, kronrod, gauss float64 }{
		{0.2077849550078984676, 0.2044329400752988924, 0},
		{0.4058451513773971669, 0.1903505780647854099, 0.3818300505051189450},
		{0.5860872354676911303, 0.1690047266392679028, 0},
		{0.7415311855993944399, 0.1406532597155259187, 0.2797053914892766679},
		{0.8648644233597690728, 0.1047900103222501838, 0},
		{0.9491079123427585245, 0.0630920926299785533, 0.1294849661688696933},
		{0.9914553711208126392, 0.0229353220105292250, 0},
	}
	middle, half := a/2+b/2, b/2-a/2
	centre := f(middle)
	fine, crude := 0.2094821410847278280*centre, 0.4179591836734693878*centre
	for _, node := range nodes {
		pair := f(middle-half*node.x) + f(middle+half*node.x)
		fine += node.kronrod * pair
		crude += node.gauss * pair
	}
	return panel{a, b, half * fine, math.Abs(half * (fine - crude))}
}

// Sum is the sum of f over the whole numbers in (a, b], with an error like that of Integrate. It calls f
// at whole numbers only, and on a long range where f is smooth, at few of them.
func Sum(f func(float64) float64, a, b, floor float64) float64 {
	const termByTerm = 256
	sum, splits := 0.0, 200
	for b-a > termByTerm {
		_, exponent := math.Frexp(b - a)
		length := math.Ldexp(0.5, exponent)
		sum += sumBlock(f, a, length, floor, &splits)
		a += length
	}
	for k := 1.0; k <= b-a; k++ {
		sum += f(a + k)
	}
	return sum
}

// sumBlock sums over (a, a + length], where length is a power of two. By the Euler–Maclaurin formula a
// trapezoid sum is a series in the square of its stride, so coarse sums extrapolate to a stride of 1.
func sumBlock(f func(float64) float64, a, length, floor float64, splits *int) float64 {
	const levels = 7
	const margin = 1e-3 // since the errors of many blocks add up
	if length < 1<<levels {
		return Sum(f, a, a+length, floor)
	}
	first, last := f(a), f(a+length)
	var row [levels]float64 // of Neville's table
	points, change := (first+last)/2, 0.0
	for level := range levels {
		stride := math.Ldexp(length, -level)
		for k := 1; k < 1<<level; k += 2 {
			points += f(a + float64(k)*stride)
		}
		value := points * stride
		for j := range level {
			change = (value - row[j]) * (1 - 1/(stride*stride)) / (math.Ldexp(4, 2*j) - 1)
			row[j], value = value, value+change
		}
		row[level] = value
	}
	sum := row[levels-1] + (last-first)/2
	if !(math.Abs(change) > margin*tolerance*max(math.Abs(sum), floor, nearUnderflow)) || *splits <= 0 {
		return sum
	}
	*splits--
	heavy, light := a, a+length/2
	if math.Abs(last) > math.Abs(first) {
		heavy, light = light, heavy
	}
	sum = sumBlock(f, heavy, length/2, floor, splits)
	return sum + sumBlock(f, light, length/2, max(floor, math.Abs(sum)), splits)
}

// nearUnderflow is a size below which a sum has too few digits for a relative tolerance.
const nearUnderflow = 1e-300
