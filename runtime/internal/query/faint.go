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

// withSureMoments finds a function's distribution. A grid may drop or blur faint mass, so where the moments of a
// function of one atom could lean on that, they are taken again.
func (i instance) withSureMoments() (dist.Dist, Method) {
	d, method := i.withSureTails()
	first, isFunction := d.(inherited)
	atom, _ := i.inputs[0].(solve.Numerical)
	switch {
	case !isFunction || len(i.inputs) > 1 || atom.Grid == nil:
	case atom.Held != nil:
		d = i.fromDensity(first, atom.Held)
	case mixtureOf(atom) != nil:
		d = i.fromWiderGrids(first)
	}
	return d, method
}

// fromDensity integrates a function of a held unknown against the posterior's density itself.
func (i instance) fromDensity(first inherited, held solve.HeldDensity) dist.Dist {
	if code, _ := i.onScales(); code != i.code[plainScale][plainScale]() { // the unknown's own values are too coarse
		return first
	}
	leans := i.leansOnFaintMass(first)
	if !leans && !held.HasSeveralPeaks() || math.IsNaN(first.Mean()) {
		return first
	}
	again, ok := held.Moments(quadrature.Function{Value: i.along(0), Centre: first.Mean(), Sudden: i.sudden})
	switch {
	case ok:
		return first.checkedBy(again)
	case leans:
		return first.asReweighed().withoutVariance()
	}
	return first
}

// fromWiderGrids adds fainter parts to a mixture over a grid's nodes, until the function's variance settles.
func (i instance) fromWiderGrids(d inherited) dist.Dist {
	if !i.leansOnFaintMass(d) {
		return d
	}
	if followed, _ := i.leaningOn(); len(followed) > 0 {
		return d
	}
	for moved := false; ; moved = true {
		wide, ok := i.widened([]int{0})
		var next inherited
		if ok = ok && !wide.isCostly(); ok {
			solved, _ := wide.solve()
			next, ok = solved.(inherited)
		}
		switch {
		case !ok && (moved || d.Estimate.Variance() > i.greatestSquare(d)):
			return d.asReweighed().withoutVariance()
		case !ok:
			return d
		}
		before, now := d.Estimate.Variance(), next.Estimate.Variance()
		if math.Abs(now-before) <= max(mostFaint, d.relative)*now {
			return next
		}
		i, d = wide, next
	}
}

// leansOnFaintMass reports whether the probability at a grid's edge could show in the variance, if it lay where the
// function is largest. A smooth function that grows steadily is largest in the tails, which withSureTails follows.
func (i instance) leansOnFaintMass(d inherited) bool {
	if g := i.growth(i.formula); !i.hasStep() && g.Direction != tail.Wavering && math.IsInf(g.Hi-g.Lo, 0) {
		return false
	}
	variance, square := d.Estimate.Variance(), i.greatestSquare(d)
	return square*gridEdge >= mostFaint*variance || variance > square // the second comes from beyond the edge
}

// greatestSquare bounds the function's squared distance from its mean, within the edges of the grid.
func (i instance) greatestSquare(d inherited) float64 {
	values := i.enclosure(i.inputs, gridEdge)(i.formula)
	far := max(values.Hi-d.Mean(), d.Mean()-values.Lo)
	return far * far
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

// reweighed is a function's distribution, with other moments than its first.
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

func (i inherited) asReweighed() reweighed {
	return reweighed{i, i.Mean(), i.Variance(), i.MeanError(), i.SDShortfall()}
}

// checkedBy takes each moment from the density, unless that is the less accurate and agrees with the first.
func (i inherited) checkedBy(m quadrature.Moments) reweighed {
	r := i.asReweighed()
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
