package quadrature

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// cell is an interval of z over which the log density in z is one smooth function.
type cell struct {
	sinhMap
	from, to   float64
	logDensity func(z float64) float64
}

// highestDegree bounds the polynomials that interpolate between the nodes of a trapezoid rule.
const highestDegree = 12

// differences holds forward differences of evenly spaced log densities: [m][i] is Δᵐ at i, over m!.
// The log is what is interpolated since it is nearly a parabola, where the density is not.
type differences [][]float64

func newDifferences(values []float64) differences {
	table := append(make(differences, 0, highestDegree+1), values)
	store := make([]float64, highestDegree*len(values))
	for m := 1; m <= highestDegree && m < len(values); m++ {
		row := store[(m-1)*len(values):][:len(values)-m]
		for i := range row {
			row[i] = (table[m-1][i+1] - table[m-1][i]) / float64(m)
		}
		table = append(table, row)
	}
	return table
}

// interpolate returns the value at the share t of the way from node i to the next, and its likely
// error. Newton's series takes in nodes from both sides alike, but shuns a side that is much rougher,
// and stops where its terms are least. An error of 1 or more means that only a straight line was safe.
func (d differences) interpolate(i int, t float64) (value, err float64) {
	if !numeric.Finite(d[1][i]) {
		return math.Inf(-1), 1
	}
	sum := d[0][i] + t*d[1][i]
	value, err = sum, 1
	first, last := i, i+1
	product, atMiddle, previous := t*(t-1), 0.25, math.Inf(1)
	for m := 2; m < len(d); m++ {
		size := func(start int) float64 {
			if start < 0 || start >= len(d[m]) || !numeric.Finite(d[m][start]) {
				return math.Inf(1)
			}
			return math.Abs(d[m][start])
		}
		left, right := size(first-1), size(first)
		if !numeric.Finite(min(left, right)) {
			break
		}
		const partiality = 6 // how much rougher a side must be to lose its turn
		newest := last + 1
		if i-first < last-i && left/partiality <= right || left < right/partiality {
			first--
			newest = first
		} else {
			last++
		}
		sum += d[m][first] * product
		term := math.Abs(d[m][first]) * atMiddle
		if estimate := term + previous/2; estimate < err {
			value, err = sum, estimate
		}
		previous = term
		product *= t - float64(newest-i)
		atMiddle *= math.Abs(0.5 - float64(newest-i))
	}
	return value, err
}

// extrapolation continues falling log densities by so many steps past one end.
func extrapolation(values []float64, s side) (func(steps float64) float64, bool) {
	a, b, c := values[0], values[1], values[2]
	if n := len(values); s == above {
		a, b, c = values[n-1], values[n-2], values[n-3]
	}
	bend := min(a-2*b+c, 0)
	return func(k float64) float64 { return a + k*(a-b) + k*(k+1)/2*bend }, numeric.Finite(a+b+c) && a < b
}
