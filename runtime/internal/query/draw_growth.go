package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// growth returns that of a draw, given those of its formulas. Toward each end of each, it measures the
// power k with which the draw's size grows, which divides the power of that end's tail.
func (d *Draw) growth(formulas []growth, own uint64) growth {
	values := make([]float64, len(formulas))
	for k, formula := range formulas {
		values[k] = formula.typical
	}
	typical := d.member(values)
	if typical == nil {
		fault.Raise(solve.ErrInvalidArguments)
	}
	g := growthOf(typical, own)
	for k, formula := range formulas {
		g.sources |= formula.sources
		for _, upper := range []bool{false, true} {
			if formula.sources != 0 {
				g.stretch(formula, upper, func(x float64) dist.Dist {
					probe := slices.Clone(values)
					probe[k] = x
					return d.member(probe)
				})
			}
		}
	}
	return g
}

// stretch accounts for one end of one argument of a draw.
func (g *growth) stretch(argument growth, upper bool, given func(float64) dist.Dist) {
	const step = 1e4
	end, tail := argument.Lo, argument.Lower
	if upper {
		end, tail = argument.Hi, argument.Upper
	}
	at := func(distance float64) dist.Dist {
		if math.IsInf(end, 0) {
			return given(math.Copysign((math.Abs(argument.typical)+1)*distance, end))
		}
		return given(end + (argument.typical-end)/distance)
	}
	near, far := at(step), at(step*step)
	if near == nil || far == nil {
		return
	}
	// The draw's own tails can depend on the argument, as a Pareto's do on its shape.
	own := growthOf(far, 0)
	spread := func(d dist.Dist) float64 { return d.UpperQuantile(1e-3) - d.Quantile(1e-3) }
	size := func(d dist.Dist) float64 { return max(math.Abs(d.Quantile(1e-3)), math.Abs(d.UpperQuantile(1e-3))) }
	result := own.far()
	if k := math.Log(size(far)/size(near)) / math.Log(step); !(k < 0.05) && size(far) != 0 {
		result = heavier(result, dist.Tail{Power: tail.Power / (math.Round(k*12) / 12), Rate: tail.Rate})
		if math.IsNaN(result.Power) {
			result.Power = 0
		}
		if spread(far) > 2*spread(near) {
			result.Rate = 0
		}
		if own.Hi > 2*max(near.Support().Upper, 0) {
			own.Hi = inf()
		}
		if own.Lo < 2*min(near.Support().Lower, 0) {
			own.Lo = -inf()
		}
	}
	for _, side := range []struct {
		tail          *dist.Tail
		before, added float64
	}{{&g.Lower, g.Lo, own.Lo}, {&g.Upper, g.Hi, own.Hi}} {
		if math.IsInf(side.added, 0) && math.IsInf(side.before, 0) {
			*side.tail = heavier(*side.tail, result)
		} else if math.IsInf(side.added, 0) {
			*side.tail = result
		}
	}
	g.Interval = g.Hull(own.Interval)
}
