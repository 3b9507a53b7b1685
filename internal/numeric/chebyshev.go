package numeric

import "math"

// Chebyshev is the Clenshaw–Curtis rule on [0, 1], which integrates the polynomial through the extremes of a
// Chebyshev polynomial. It has a node at each end, so no jump can hide between two panels. Callers must not
// change its slices.
type Chebyshev struct {
	Nodes, Weights []float64
	// Coarse holds the weights of the rule on every other node.
	Coarse []float64
	// Coefficients[k] turns the values at the nodes into the coefficient of Tₖ.
	Coefficients [][]float64
}

// NewChebyshev returns the rule of an even degree, which has one node more than that.
func NewChebyshev(degree int) *Chebyshev {
	c := &Chebyshev{Coefficients: cosineTransform(degree), Coarse: make([]float64, degree+1)}
	c.Weights = weightsOf(c.Coefficients)
	for j := range degree + 1 {
		c.Nodes = append(c.Nodes, (1-cosine(j, degree))/2)
	}
	for j, weight := range weightsOf(cosineTransform(degree / 2)) {
		c.Coarse[2*j] = weight
	}
	return c
}

// cosine is cos(jπ/n), written as a sine so that it is exactly symmetric, and exactly 0 in the middle.
func cosine(j, n int) float64 {
	j %= 2 * n
	return math.Sin(math.Pi * float64(n-2*min(j, 2*n-j)) / float64(2*n))
}

// endHalved is the trapezoid factor of term j in a sum from 0 to n.
func endHalved(j, n int) float64 {
	if j == 0 || j == n {
		return 0.5
	}
	return 1
}

// cosineTransform is the matrix that takes values at the rising points −cos(jπ/n) to Chebyshev coefficients.
func cosineTransform(n int) [][]float64 {
	rows := make([][]float64, n+1)
	for k := range rows {
		rows[k] = make([]float64, n+1)
		for j := range rows[k] {
			rows[k][j] = cosine(k*(n-j), n) * endHalved(j, n) * endHalved(k, n) * 2 / float64(n)
		}
	}
	return rows
}

// weightsOf uses that Tₖ has the mean 1/(1 − k²) for an even k, and 0 for an odd one.
func weightsOf(coefficients [][]float64) []float64 {
	weights := make([]float64, len(coefficients))
	for k := 0; k < len(coefficients); k += 2 {
		for j, entry := range coefficients[k] {
			weights[j] += entry / float64(1-k*k)
		}
	}
	return weights
}

// Node is the jth node of the rule on [lo, hi], with the ends exact.
func (c *Chebyshev) Node(lo, hi float64, j int) float64 {
	if j == len(c.Nodes)-1 {
		return hi
	}
	return lo + (hi-lo)*c.Nodes[j]
}

func (c *Chebyshev) coefficient(k int, values []float64) (sum float64) {
	for j, value := range values {
		sum += c.Coefficients[k][j] * value
	}
	return sum
}

// Roughness estimates the rule's error from the last two coefficients of the polynomial through the values, which
// are not small even at a kink or a jump.
func (c *Chebyshev) Roughness(values []float64) float64 {
	n := len(c.Nodes) - 1
	return math.Abs(c.coefficient(n, values)) + math.Abs(c.coefficient(n-1, values))
}

// Fit returns the polynomial through the values at the nodes.
func (c *Chebyshev) Fit(values []float64) Series {
	series := make(Series, len(values))
	for k := range series {
		series[k] = c.coefficient(k, values)
	}
	return series
}

// Series is the polynomial Σ Series[k]·Tₖ(2t − 1), of an even degree.
type Series []float64

// At is the value at t in [0, 1]. It runs Clenshaw's recurrence on the even and odd terms side by side, which
// halves its latency.
func (s Series) At(t float64) float64 {
	x := 2*t - 1
	y := 4*x*x - 2 // 2·T₂(x)
	even, evenBefore, odd, oddBefore := s[len(s)-1], 0.0, 0.0, 0.0
	for k := len(s) - 3; k >= 0; k -= 2 {
		even, evenBefore = s[k]-evenBefore+y*even, even
		odd, oddBefore = s[k+1]-oddBefore+y*odd, odd
	}
	return even - y/2*evenBefore + x*(odd-oddBefore)
}

// Interpolate is the polynomial through the values at t, by the barycentric formula. Unlike Fit(values).At(t), it
// returns a node's own value exactly, however small that is beside the others.
func (c *Chebyshev) Interpolate(values []float64, t float64) float64 {
	var sum, total float64
	for j, value := range values {
		if t == c.Nodes[j] {
			return value
		}
		weight := c.Coefficients[len(values)-1][j] / (t - c.Nodes[j])
		sum, total = sum+weight*value, total+weight
	}
	return sum / total
}
