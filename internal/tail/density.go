package tail

import (
	"cmp"
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// End is a Tail in a form that powers of X preserve. With t the size of X at an infinite end, or one over the
// distance to a finite end, the tail is t^-Power, or exp(-Rate*t^Order) if Order is positive.
type End struct{ Power, Rate, Order float64 }

// LightEnd is exp(-rate*t^order).
func LightEnd(rate, order float64) End { return End{inf(), rate, order} }

// Tail is that of the end at a bound of the support.
func (e End) Tail(bound float64) Tail {
	switch {
	case !math.IsInf(bound, 0) || e.Order > 1:
		return Tail{e.Power, inf()}
	case e.Order == 1:
		return Tail{e.Power, e.Rate}
	}
	return Tail{e.Power, 0}
}

// HeavierEnd returns the one that falls more slowly.
func HeavierEnd(a, b End) End {
	if cmp.Or(cmp.Compare(a.Power, b.Power), cmp.Compare(a.Order, b.Order), cmp.Compare(a.Rate, b.Rate)) < 0 {
		return a
	}
	return b
}

// Reading is an End that was read from a density, with the point beyond which it can stand in for that.
type Reading struct {
	End
	Origin float64 // distances are measured from here
	Cut    float64
}

// Read follows a log density toward one end of its support, from a point in its bulk and a width of that. Each
// probe is twice as far out as the last, or half as far from a bound. Under a power law, the density of the log
// distance then drops by the same amount at each.
func Read(logDensity func(float64) float64, s numeric.Support, upper bool, centre, width float64) Reading {
	const (
		mostProbes  = 200
		leastProbes = 4 // a density that gives out sooner is as good as bounded
		// A distance keeps three digits down to this share of the origin, and is a normal number down to nearest.
		resolution, nearest = 0x1p-42, 1e-290
	)
	bound := s.Bound(upper)
	result := Reading{Origin: bound, Cut: bound}
	distance, ratio := centre-bound, 0.5
	switch {
	case math.IsInf(bound, 0):
		if s.Discrete {
			width = max(width, 1)
		}
		result.Origin, distance, ratio = centre, math.Copysign(width, bound), 2
	case s.Discrete:
		return result
	case numeric.Finite(logDensity(bound)):
		result.Power = 1
		if bound == 0 { // a negative power of X is singular here, which only the power law can integrate
			result.Cut = centre * 0x1p-40
		}
		return result
	}
	// A power of two is added to the origin exactly, or nearly so.
	distance = math.Copysign(math.Ldexp(1, math.Ilogb(distance)), distance)
	var distances, heights []float64 // heights are of the density of log distance
	for len(heights) < mostProbes && math.Abs(distance) > max(nearest, resolution*math.Abs(result.Origin)) {
		height := logDensity(result.Origin+distance) + math.Log(math.Abs(distance))
		if !numeric.Finite(height) {
			break
		}
		distances, heights, distance = append(distances, distance), append(heights, height), distance*ratio
	}
	if len(heights) < leastProbes {
		result.End = LightEnd(inf(), inf())
		return result
	}
	drops := make([]float64, len(heights)-1)
	for i := range drops {
		drops[i] = heights[i] - heights[i+1]
	}
	if light, ok := readLight(drops, math.Pow(math.Abs(distances[len(drops)-1]), math.Log2(ratio))); ok {
		result.End = light
		return result
	}
	power, probe := readPower(drops)
	result.Power, result.Cut = power, result.Origin+distances[probe]
	return result
}

// readLight recognises drops that grow steadily: under exp(-rate·t^order), each is 2^order times the one before.
// The last drop is from t to 2t.
func readLight(drops []float64, t float64) (End, bool) {
	const (
		steady = 0.25 // the share by which two readings of the order may differ
		noise  = 1e-4 // an order this small is rounding in a power law
		// A LogNormal's drops grow by a constant, so their ratio nears 1. No family has so small an order.
		logNormal = 0.02
	)
	last := drops[len(drops)-3:]
	earlier, order := math.Log2(last[1]/last[0]), math.Log2(last[2]/last[1])
	switch {
	case last[0] > 0 && earlier > 1.1 && order > (1+steady)*earlier: // the order itself grows, as for exp(-e^t)
		return LightEnd(inf(), inf()), true
	case !(last[0] > 0 && order > noise && math.Abs(order-earlier) < steady*order):
		return End{}, false
	case order < logNormal:
		return End{Power: inf()}, true
	}
	order = snap(order, 2*math.Abs(order-earlier))
	return LightEnd(last[2]/(math.Pow(t, order)*(math.Exp2(order)-1)), order), true
}

// readPower finds the probe at which the drops have settled, before rounding in the density spoils them.
func readPower(drops []float64) (power float64, probe int) {
	const (
		firstTrusted = 20    // within a million widths, the density may follow another power
		exact        = 1e-13 // a change that is only rounding
		settled      = 1e-4  // once the change has been this small, its rising again is noise
		mostSnap     = 1e-3
	)
	least := inf()
	for i := min(firstTrusted, len(drops)-1); i < len(drops) && least > exact; i++ {
		change := math.Abs(drops[i]-drops[i-1]) + math.Abs(drops[i-1]-drops[i-2])
		if change < least {
			least, probe = change, i
		} else if least < settled {
			break
		}
	}
	return snap(drops[probe]/math.Ln2, min(10*least, mostSnap)), probe
}

// snap rounds to a positive multiple of ½ within the uncertainty, since a moment's existence turns on it.
func snap(x, uncertainty float64) float64 {
	const rounding = 1e-9
	if near := math.Round(2*x) / 2; near > 0 && math.Abs(x-near) < uncertainty+rounding {
		return near
	}
	return x
}
