package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tail"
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
		g.Sources |= formula.Sources
		for _, upper := range []bool{false, true} {
			if formula.Sources != 0 {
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
	const (
		step        = 1e4  // the factor between the two probes, and between the first and the argument's typical value
		leastPower  = 0.05 // a size that grows more slowly is levelling off, or is a log
		denominator = 12   // powers are mostly halves, thirds and quarters, whose exact value decides a moment
		outer       = 1e-3 // the probability beyond the quantiles that measure a draw
	)
	end, toward := argument.Lo, argument.Lower
	if upper {
		end, toward = argument.Hi, argument.Upper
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
	spread := func(d dist.Dist) float64 { return d.UpperQuantile(outer) - d.Quantile(outer) }
	size := func(d dist.Dist) float64 { return max(math.Abs(d.Quantile(outer)), math.Abs(d.UpperQuantile(outer))) }
	result := own.Far()
	if k := math.Log(size(far)/size(near)) / math.Log(step); !(k < leastPower) && size(far) != 0 {
		result = tail.Heavier(result, dist.Tail{Power: toward.Power / (math.Round(k*denominator) / denominator),
			Rate: toward.Rate})
		if math.IsNaN(result.Power) {
			result.Power = 0
		}
		if spread(far) > 2*spread(near) {
			result.Rate = 0
		}
		if own.Hi > 2*max(near.Support().Upper, 0) {
			own.Hi = math.Inf(1)
		}
		if own.Lo < 2*min(near.Support().Lower, 0) {
			own.Lo = math.Inf(-1)
		}
	}
	for _, side := range []struct {
		tail          *dist.Tail
		before, added float64
	}{{&g.Lower, g.Lo, own.Lo}, {&g.Upper, g.Hi, own.Hi}} {
		if math.IsInf(side.added, 0) && math.IsInf(side.before, 0) {
			*side.tail = tail.Heavier(*side.tail, result)
		} else if math.IsInf(side.added, 0) {
			*side.tail = result
		}
	}
	g.Range = tail.Range{Lo: min(g.Lo, own.Lo), Hi: max(g.Hi, own.Hi)}
	g.LoosePower, g.LooseRate = g.LoosePower || argument.LoosePower, true
}
