package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// withSureMoments finds a function's distribution. A held unknown's marginal may drop or blur faint mass, so where the
// moments could lean on that, they are taken again from the posterior's density itself.
func (i instance) withSureMoments() (dist.Dist, Method) {
	d, method := i.withSureTails()
	first, isFunction := d.(inherited)
	held, _ := i.inputs[0].(solve.Numerical)
	if !isFunction || len(i.inputs) > 1 || held.MomentsOf == nil || math.IsNaN(first.Mean()) {
		return d, method
	}
	if code, _ := i.onScales(); code != i.code[plainScale][plainScale]() { // the unknown's own values are too coarse
		return d, method
	}
	leans := i.leansOnFaintMass(first)
	if !leans && !held.SeveralPeaks {
		return d, method
	}
	again, ok := held.MomentsOf(quadrature.Function{Value: i.along(0), Centre: first.Mean(), Sudden: i.sudden})
	switch {
	case ok:
		return first.checkedBy(again), method
	case leans:
		return reweighed{Estimate: first, mean: first.Mean(), meanError: first.MeanError()}.withoutVariance(), method
	}
	return d, method
}

// leansOnFaintMass reports whether the probability at a grid's edge could show in the variance, if it lay where the
// function is largest. A smooth function that grows steadily is largest in the tails, which withSureTails follows.
func (i instance) leansOnFaintMass(d inherited) bool {
	if g := i.growth(i.formula); !i.hasStep() && g.Direction != tail.Wavering && math.IsInf(g.Hi-g.Lo, 0) {
		return false
	}
	values := i.enclosure(i.inputs, gridEdge)(i.formula)
	far := max(values.Hi-d.Mean(), d.Mean()-values.Lo)
	variance := d.Estimate.Variance()
	return far*far*gridEdge >= mostFaint*variance || variance > far*far // the second comes from beyond the edge
}

// mostFaint is the share of a variance that may rest on probabilities as small as a grid's edge.
const mostFaint = 2e-6

// sudden is a quadrature.Function's Sudden.
func (i instance) sudden(lo, hi float64) (least, most float64, may bool) {
	const (
		steep = 10 // an exponent that moves by less within a panel is followed by its nodes
		spent = 40 // beyond this a bump has faded, and a smooth step has levelled off
	)
	within := i.enclosureOver(func(int) expr.Interval { return expr.Interval{Lo: min(lo, hi), Hi: max(lo, hi)} })
	crosses := func(seam *expr.Node) bool { return within(seam).Lo < 0 && within(seam).Hi > 0 }
	leaps := func(exponent *expr.Node) bool {
		r := within(exponent)
		return r.Hi-r.Lo > steep && r.Hi > -spent && r.Lo < spent
	}
	code := i.code[plainScale][plainScale]()
	if !slices.ContainsFunc(code.seams, crosses) && !slices.ContainsFunc(code.exponents, leaps) {
		return 0, 0, false
	}
	values := within(i.formula)
	return values.Lo, values.Hi, true
}

// reweighed is a function's distribution, with moments that were taken from the density.
type reweighed struct {
	derived.Estimate
	mean, variance, meanError, sdShortfall float64
}

func (r reweighed) Mean() float64        { return r.mean }
func (r reweighed) Variance() float64    { return r.variance }
func (r reweighed) MeanError() float64   { return r.meanError }
func (r reweighed) SDShortfall() float64 { return r.sdShortfall }

func (r reweighed) withoutVariance() reweighed {
	r.variance, r.sdShortfall = math.NaN(), math.Inf(1)
	return r
}

// checkedBy takes each moment from the density, unless that is the less accurate and agrees with the first.
func (i inherited) checkedBy(m quadrature.Moments) reweighed {
	r := reweighed{i, i.Mean(), i.Variance(), i.MeanError(), i.SDShortfall()}
	if !math.IsNaN(r.variance) {
		sd := math.Sqrt(m.Variance)
		shortfall := derived.Shortfall(math.Sqrt(m.Variance+m.VarianceError)-sd, sd)
		if shortfall == 0 || math.Abs(m.Variance-r.variance) > m.VarianceError {
			r.variance, r.sdShortfall = m.Variance, shortfall+i.passedOn()
		}
		if math.IsInf(r.sdShortfall, 1) {
			r = r.withoutVariance()
		}
	}
	const rounding = 0x1p-48
	meanError := m.MeanError + i.inSpreads(i.relative) + rounding*math.Abs(m.Mean)
	if meanError < r.meanError || math.Abs(m.Mean-r.mean) > m.MeanError {
		r.mean, r.meanError = m.Mean, meanError
	}
	return r
}
