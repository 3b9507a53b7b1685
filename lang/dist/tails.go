package dist

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Tails says how fast a distribution thins out toward each end of its support, which decides the
// moments that exist for functions of it.
type Tails struct{ Lower, Upper Tail }

// Tail describes one end.
//
// At an infinite end, P(|X| > t) falls like t^-Power, with Power +Inf if it is lighter than any power,
// and like exp(-Rate*t), with Rate 0 if it is heavier than any exponential and +Inf if lighter.
//
// At a finite end, the probability within e of the end falls like e^Power, so an atom has Power 0.
// Rate is +Inf.
type Tail struct{ Power, Rate float64 }

// TailsOf is exact for the distributions of this package. For others it reads the slope of LogProb.
func TailsOf(d Dist) Tails {
	lower, upper := endsOf(d)
	s := d.Support()
	return Tails{lower.tail(s.Lower), upper.tail(s.Upper)}
}

// end is a Tail in a form that powers of X preserve. With t the size of X at an infinite end, or one
// over the distance to a finite end, the tail is t^-power, or exp(-rate*t^order) if order is positive.
type end struct{ power, rate, order float64 }

func lightEnd(rate, order float64) end { return end{inf(), rate, order} }

func (e end) tail(bound float64) Tail {
	switch {
	case !math.IsInf(bound, 0) || e.order > 1:
		return Tail{e.power, inf()}
	case e.order == 1:
		return Tail{e.power, e.rate}
	}
	return Tail{e.power, 0}
}

func heavier(a, b end) end {
	if a.power < b.power || a.power == b.power && (a.order < b.order || a.order == b.order && a.rate < b.rate) {
		return a
	}
	return b
}

func endsOf(d Dist) (lower, upper end) {
	if known, ok := d.(interface{ ends() (lower, upper end) }); ok {
		return known.ends()
	}
	s := d.Support()
	centre, width := d.Quantile(0.5), d.UpperQuantile(0.25)-d.Quantile(0.25)
	return readEnd(d.LogProb, s, false, centre, width).end, readEnd(d.LogProb, s, true, centre, width).end
}

// outskirt is an end, with the point beyond which its law stands in for the density.
type outskirt struct {
	end
	origin float64 // distances are measured from here
	cut    float64
}

// readEnd follows a log density toward one end on a ladder of points, each twice as far out as the last,
// starting from a point in the bulk and a width of the bulk.
func readEnd(logDensity func(float64) float64, s Support, upper bool, centre, width float64) outskirt {
	const mostRungs = 200
	bound := s.Bound(upper)
	result := outskirt{origin: bound, cut: bound}
	distance, ratio := centre-bound, 0.5
	switch atBound := logDensity(bound); {
	case math.IsInf(bound, 0):
		if s.Discrete {
			width = max(width, 1)
		}
		result.origin, distance, ratio = centre, math.Copysign(width, bound), 2
	case s.Discrete:
		return result
	case !math.IsInf(atBound, 0) && !math.IsNaN(atBound):
		result.power = 1
		if bound == 0 { // a negative power of X is singular here, which only the law can integrate
			result.cut = centre * 0x1p-40
		}
		return result
	}
	// A power of two is added to the origin exactly, or nearly so.
	distance = math.Copysign(math.Ldexp(1, math.Ilogb(distance)), distance)
	var distances, heights []float64 // heights are of the density of log distance
	for ; len(heights) < mostRungs && math.Abs(distance) > max(tiny, 0x1p-42*math.Abs(result.origin)); distance *= ratio {
		height := logDensity(result.origin+distance) + special.Log(math.Abs(distance))
		if math.IsInf(height, 0) || math.IsNaN(height) {
			break
		}
		distances, heights = append(distances, distance), append(heights, height)
	}
	if len(heights) < 4 {
		result.end = lightEnd(inf(), inf())
		return result
	}
	drops := make([]float64, len(heights)-1)
	for i := range drops {
		drops[i] = heights[i] - heights[i+1]
	}
	if light, ok := readLightEnd(drops, special.Pow(math.Abs(distances[len(drops)-1]), math.Log2(ratio))); ok {
		result.end = light
		return result
	}
	power, rung := readPower(drops)
	result.power, result.cut = power, result.origin+distances[rung]
	return result
}

// readLightEnd recognises drops that grow steadily. The last drop is from t to 2t.
func readLightEnd(drops []float64, t float64) (end, bool) {
	last := drops[len(drops)-3:]
	earlier, order := math.Log2(last[1]/last[0]), math.Log2(last[2]/last[1])
	switch {
	case last[0] > 0 && earlier > 1.1 && order > 1.25*earlier: // as for exp(-e^t)
		return lightEnd(inf(), inf()), true
	case !(last[0] > 0 && order > 1e-4 && math.Abs(order-earlier) < 0.25*order):
		return end{}, false
	case order < 0.02: // as for a LogNormal, whose drops grow by a constant
		return end{power: inf()}, true
	}
	order = snap(order, 1e-9+2*math.Abs(order-earlier))
	return lightEnd(last[2]/(special.Pow(t, order)*(math.Exp2(order)-1)), order), true
}

// readPower finds the rung at which the drops have settled, before rounding in the density spoils them.
func readPower(drops []float64) (power float64, rung int) {
	const firstTrusted = 20 // nearer rungs may follow another law
	best := inf()
	for i := min(firstTrusted, len(drops)-1); i < len(drops) && best > 1e-13; i++ {
		change := math.Abs(drops[i]-drops[i-1]) + math.Abs(drops[i-1]-drops[i-2])
		if change < best {
			best, rung = change, i
		} else if best < 1e-4 {
			break
		}
	}
	return snap(drops[rung]/math.Ln2, 1e-9+min(10*best, 1e-3)), rung
}

// snap rounds to a positive multiple of ½ within the tolerance, since a moment's existence turns on it.
func snap(x, tolerance float64) float64 {
	if near := math.Round(2*x) / 2; near > 0 && math.Abs(x-near) < tolerance {
		return near
	}
	return x
}
