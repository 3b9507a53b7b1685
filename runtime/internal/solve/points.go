package solve

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// points is the distribution of a number over weighted points.
type points struct {
	marginal *importance.Marginal
	support  dist.Support
}

// fromPoints returns the posterior that some points give, without the statistics that they cannot give accurately.
func fromPoints(m *importance.Marginal, within expr.Interval, tail float64) dist.Dist {
	if m.Variance == 0 && m.Quantile(0) == m.Quantile(1) && !m.Whole {
		return dist.Point{Value: m.Mean}
	}
	p := points{m, dist.Support{Lower: within.Lo, Upper: within.Hi, Discrete: m.Whole}}
	n := Numerical{Dist: p, Power: math.Inf(1), CutOff: true, Error: m.MeanError, tails: p.tails}
	excesses := m.Excesses(tail)
	if excesses.SD > 1 {
		n.Power = 2
	}
	if excesses.Mean > 1 {
		n.Power = 1
	}
	n.endsUnknown = excesses.Interval > 1
	return n
}

func (p points) Support() dist.Support           { return p.support }
func (p points) Mean() float64                   { return p.marginal.Mean }
func (p points) Variance() float64               { return p.marginal.Variance }
func (p points) Quantile(level float64) float64  { return p.marginal.Quantile(level) }
func (p points) UpperQuantile(q float64) float64 { return p.marginal.Quantile(1 - q) }
func (p points) Rand(rng *rand.Rand) float64     { return p.marginal.Pick(rng.Float64()) }

func (p points) CDF(x float64) float64 {
	atMost, _ := p.marginal.Split(x)
	return atMost
}

func (p points) Survival(x float64) float64 {
	_, above := p.marginal.Split(x)
	return above
}

// LogProb is a kernel estimate, for plots: the mean of three boxes about x, the widest half an interquartile range.
func (p points) LogProb(x float64) float64 {
	if p.support.Discrete {
		return math.Log(p.CDF(x) - p.CDF(math.Ceil(x)-1))
	}
	density, widest := 0.0, (p.Quantile(0.75)-p.Quantile(0.25))/4
	for _, half := range []float64{widest / 3, widest * 2 / 3, widest} {
		from, to := max(x-half, p.support.Lower), min(x+half, p.support.Upper)
		if p.support.Contains(x) && to > from {
			density += (p.CDF(to) - p.CDF(from)) / (to - from) / 3
		}
	}
	return math.Log(density)
}

// tails are read from how far apart the 1% and 0.1% points lie. That is all that the points can tell, and it errs
// toward heavy for any tail that goes on thinning faster, as a Normal's does.
func (p points) tails() dist.Tails {
	end := func(bound float64, quantile func(float64) float64) dist.Tail {
		near, far, centre := quantile(1e-2), quantile(1e-3), p.Quantile(0.5)
		switch {
		case math.IsInf(bound, 0) && math.Abs(far-centre) > 2*math.Abs(near-centre): // an exponential's ratio is 1.6
			return dist.Tail{Power: math.Ln10 / math.Log((far-centre)/(near-centre))}
		case math.IsInf(bound, 0):
			return dist.Tail{Power: math.Inf(1), Rate: math.Ln10 / math.Abs(far-near)}
		case far == bound:
			return dist.Tail{Rate: math.Inf(1)}
		}
		// A little is taken off, so that a density which is level at the bound does not pass for one that falls.
		const caution = 0.75
		return dist.Tail{Power: caution * math.Ln10 / math.Log((near-bound)/(far-bound)), Rate: math.Inf(1)}
	}
	return dist.Tails{Lower: end(p.support.Lower, p.Quantile), Upper: end(p.support.Upper, p.UpperQuantile)}
}
