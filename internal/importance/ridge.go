package importance

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// ridge is the curve along which the peak of some coordinates moves with one other, the leader. Where the data say
// little about the sd τ of some effects, it is long and bent: for rare events they fix only a + τ²/2.
type ridge struct {
	leader    int
	followers []int
	knots     []knot // by their leads
	// Cubic splines in the lead: the Term's height, the LogMass, the followers' mean, and the rows of the Cholesky
	// factor of their covariance, with the log of its diagonal.
	height, mass extended
	mean, factor []interp.NotAKnotCubic
}

// knot is the followers' peak at one value of the leader.
type knot struct {
	Peak
	lead, term float64
	u          []float64
}

// mostKnots on either side of the peak is about three times what the longest ridges that were tried take.
const mostKnots = 40

// narrowLeader is the sd of the log of a scale that is known so well that it bends nothing.
const narrowLeader = 0.03

// RidgeWork is about how often the term must be computed to trace a ridge. It is infinite where that cannot be done,
// or would bend the neck of a funnel out of the points' reach.
func (c Costly) RidgeWork() float64 {
	const usualKnots, fitsPerKnot = 16, 2 // each of which takes about the square of the followers' number
	followers := float64(len(c.Start.Mean) - 1)
	work := usualKnots * fitsPerKnot * followers * followers
	if work == 0 || work > MostWeighings(c.Term.Rough.Cost) || c.Spreads != nil {
		return math.Inf(1)
	}
	return work
}

// Straightened returns the same integral in coordinates in which the ridge of the least known scale is straight, with
// that ridge's highest point and its ends. Those are nil if there is none, or it would take too long to follow.
func (c Costly) Straightened(ctx context.Context) (straight Costly, top []float64, ends [][]float64) {
	if math.IsInf(c.RidgeWork(), 1) {
		return c, nil, nil
	}
	peak, ok := c.roughPeak(ctx)
	if !ok {
		return c, nil, nil
	}
	peak = nearestPeak(ctx, c.density, peak.Gaussian)
	r, widest, height := &ridge{leader: -1}, narrowLeader, c.Term.smooth(peak.Mean)[0]
	for axis, sd := range peak.SDs() {
		beside := slices.Replace(slices.Clone(peak.Mean), axis, axis+1, peak.Mean[axis]+sd)
		if c.Term.Logarithmic[axis] && c.Term.smooth(beside)[0] == height { // only the rest has it, which is exact
			continue
		}
		if r.followers = append(r.followers, axis); c.Term.Logarithmic[axis] && sd > widest {
			r.leader, widest = axis, sd
		}
	}
	r.followers = slices.DeleteFunc(r.followers, func(axis int) bool { return axis == r.leader })
	if c.Start = peak.Gaussian; r.leader < 0 || len(r.followers) == 0 || !r.trace(ctx, c) || r.fit() != nil {
		return c, nil, nil
	}
	return c.along(r), r.top().u, [][]float64{r.knots[0].u, r.knots[len(r.knots)-1].u}
}

func (r *ridge) top() knot {
	return slices.MaxFunc(r.knots, func(a, b knot) int { return cmp.Compare(a.LogMass(), b.LogMass()) })
}

// trace follows a ridge both ways from the start, by steps so short that a straight line nearly predicts each knot.
// It stops where the density has faded, or where the leader no longer matters, as a tiny sd does not.
func (r *ridge) trace(ctx context.Context, c Costly) bool {
	const (
		firstStep, longestStep = 0.25, 1.0
		faded, still           = 9, 0.02
		// A spline is good to a few hundredths where a line misses the followers by this many sds, or the
		// LogMass by twice that.
		usualMiss = 0.7
	)
	from, ok := c.Start.among(r.followers)
	if !ok {
		return false
	}
	r.knots = []knot{r.knotAt(ctx, c, c.Start.Mean[r.leader], from)}
	highest := r.knots[0].LogMass()
	for _, side := range []float64{-1, 1} {
		last, before := r.knots[0], r.knots[0]
		step := min(firstStep, c.Start.SDs()[r.leader]/2)
		for count := 0; last.LogMass() > highest-faded; count++ {
			ahead := 0.0
			if count > 0 {
				ahead = step / math.Abs(last.lead-before.lead)
			}
			way := floats.SubTo(make([]float64, len(r.followers)), last.Mean, before.Mean)
			predicted := Gaussian{floats.AddScaledTo(way, last.Mean, ahead, way), last.Factor}
			next := r.knotAt(ctx, c, last.lead+side*step, predicted)
			if count == mostKnots || !numeric.Finite(next.LogMass()+next.term) {
				return false
			}
			miss := usualMiss
			if count > 0 {
				bend := next.LogMass() - last.LogMass() - ahead*(last.LogMass()-before.LogMass())
				miss = max(next.Distance(predicted.Mean), math.Abs(bend)/2)
			}
			if miss > 4*usualMiss { // a spline through that knot would ripple
				step /= 2
				continue
			}
			r.knots, highest = append(r.knots, next), max(highest, next.LogMass())
			change := next.Distance(last.Mean) + math.Abs(next.logDet()-last.logDet()) + math.Abs(next.term-last.term)
			if step == longestStep && change < still {
				break
			}
			last, before, step = next, last, min(step*min(math.Sqrt(usualMiss/miss), 2), longestStep)
		}
	}
	slices.SortFunc(r.knots, func(a, b knot) int { return cmp.Compare(a.lead, b.lead) })
	return len(r.knots) > 3
}

func (r *ridge) knotAt(ctx context.Context, c Costly, lead float64, from Gaussian) knot {
	point := func(following []float64) []float64 {
		u := slices.Clone(c.Start.Mean)
		for k, axis := range r.followers {
			u[axis] = following[k]
		}
		u[r.leader] = lead
		return u
	}
	peak := nearestPeak(ctx, func(following []float64) float64 { return c.density(point(following)) }, from)
	return knot{Peak: peak, lead: lead, term: c.Term.smooth(point(peak.Mean))[0], u: point(peak.Mean)}
}

// fit makes the splines.
func (r *ridge) fit() (err error) {
	spline := func(of func(knot) float64) (s interp.NotAKnotCubic) {
		leads, values := make([]float64, len(r.knots)), make([]float64, len(r.knots))
		for k, each := range r.knots {
			leads[k], values[k] = each.lead, of(each)
		}
		err = cmp.Or(err, s.Fit(leads, values))
		return s
	}
	from, to := r.knots[0].lead, r.knots[len(r.knots)-1].lead
	r.height = extended{new(spline(func(k knot) float64 { return k.term })), from, to}
	r.mass = extended{new(spline(knot.LogMass)), from, to}
	for row := range r.followers {
		r.mean = append(r.mean, spline(func(k knot) float64 { return k.Mean[row] }))
		for column := range row {
			r.factor = append(r.factor, spline(func(k knot) float64 { return k.row(row)[column] }))
		}
		r.factor = append(r.factor, spline(func(k knot) float64 { return math.Log(k.row(row)[row]) }))
	}
	return err
}

// bend returns the point whose followers lie some sds off the ridge, and the log Jacobian of that.
func (r *ridge) bend(w []float64) (u []float64, logJacobian float64) {
	u, lead, factor := slices.Clone(w), w[r.leader], r.factor
	for row, axis := range r.followers {
		logScale := factor[row].Predict(lead)
		u[axis] = r.mean[row].Predict(lead) + math.Exp(logScale)*w[axis]
		for column, other := range r.followers[:row] {
			u[axis] += factor[column].Predict(lead) * w[other]
		}
		factor, logJacobian = factor[row+1:], logJacobian+logScale
	}
	return u, logJacobian
}

// heightAt is the Term's on the ridge.
func (r *ridge) heightAt(w []float64) float64 {
	height, _ := r.height.at(w[r.leader])
	return height
}

// extended is a spline that goes on straight beyond its ends.
type extended struct {
	interp.DerivativePredictor
	from, to float64
}

func (e extended) at(x float64) (y, slope float64) {
	within := min(max(x, e.from), e.to)
	slope = e.PredictDerivative(within)
	return e.Predict(within) + (x-within)*slope, slope
}

// along returns the same integral in the coordinates that a ridge bends, starting at its top. The Term's height on
// the ridge passes to the rest, which leaves a Term that is nearly the same parabola all along it. So the surrogate
// is fitted at the top alone.
func (c Costly) along(r *ridge) Costly {
	straight, lead := c, r.top().lead
	move := func(w []float64) ([]float64, float64) {
		u, logJacobian := r.bend(w)
		return u, logJacobian + r.heightAt(w)
	}
	straight.Target, straight.Rest = c.Target.through(move), func(w []float64) float64 {
		u, added := move(w)
		return c.Rest(u) + added
	}
	straight.Term.Rough, straight.Term.Fine = r.estimator(c.Term.Rough), r.estimator(c.Term.Fine)
	straight.Term.pin = func(w []float64) []float64 {
		return slices.Replace(slices.Clone(w), r.leader, r.leader+1, lead)
	}
	straight.ridge, straight.Term.Logarithmic = r, slices.Clone(c.Term.Logarithmic)
	mean, sds := slices.Clone(c.Start.Mean), c.Start.SDs()
	for _, axis := range r.followers {
		mean[axis], sds[axis], straight.Term.Logarithmic[axis] = 0, 1, false
	}
	mean[r.leader] = lead
	straight.Start = Gaussian{mean, mat.NewTriDense(len(mean), mat.Lower, nil)}
	straight.Start.Factor.Copy(mat.NewDiagDense(len(sds), sds))
	return straight
}

// estimator gives a Term less its height on the ridge.
func (r *ridge) estimator(of Estimator) Estimator {
	return Estimator{Cost: of.Cost, At: func(points [][]float64, seeds []uint64) []float64 {
		heights := of.At(mapped(points, r.original), seeds)
		for k, w := range points {
			heights[k] -= r.heightAt(w)
		}
		return heights
	}}
}

func (r *ridge) original(w []float64) []float64 {
	u, _ := r.bend(w)
	return u
}

// through returns the target in other coordinates. move gives the target's own, and what that adds to its log density.
func (t Target) through(move func([]float64) ([]float64, float64)) Target {
	newWeigher := t.NewWeigher
	t.WeighAll, t.NewWeigher = nil, func() Weigher { return moved{newWeigher(), move} }
	return t
}

type moved struct {
	Weigher
	move func([]float64) ([]float64, float64)
}

func (m moved) Weigh(p Point) float64 {
	var added float64
	p.U, added = m.move(p.U)
	return m.Weigher.Weigh(p) + added
}

func (m moved) Place(p Point) {
	p.U, _ = m.move(p.U)
	m.Weigher.Place(p)
}

// among returns the distribution of some of the coordinates.
func (g Gaussian) among(axes []int) (Gaussian, bool) {
	mean, covariance := make([]float64, len(axes)), mat.NewSymDense(len(axes), nil)
	for k, axis := range axes {
		mean[k] = g.Mean[axis]
		for j, other := range axes[:k+1] {
			covariance.SetSym(j, k, g.Covariance(other, axis))
		}
	}
	return NewGaussian(mean, covariance)
}
