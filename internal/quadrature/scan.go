package quadrature

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Form is what a density's formulas tell of it. A search that only evaluates the density cannot see a peak that
// it steps over, and a rule that agrees with a finer one cannot either. The formulas say how small a step must be.
type Form interface {
	// Scans returns the sets of axes along which there may be several peaks.
	Scans() []Scan
	// Inspect looks at a box. best is the Bound that a box of its size would need to rival the best one known.
	Inspect(box Box, best float64) Inspection
	// Limited reports whether the density is zero beyond walls that move with the axes. A Bound then shows where.
	Limited() bool
	// Rounding bounds the rounding error of the log density at x, as far as that is known.
	Rounding(x []float64) float64
}

// Scan is a set of axes along which a density may have several peaks.
type Scan struct {
	Axes []int
	// Scales are other axes that make the peaks narrower as they shrink.
	Scales []int
	// Periodic says that there may be peaks everywhere, so that a part of the scan tells nothing of the rest.
	Periodic bool
	// Spiked says that peaks may be narrower than the gaps between floats, so that every box must be settled.
	Spiked bool
}

// Box is a range of each axis, and a point inside.
type Box struct{ Lo, Middle, Hi []float64 }

// Inspection is what the formulas show of a box.
type Inspection struct {
	// Bound is at least the greatest value in the box of a part of the log density, which includes the priors.
	Bound float64
	// Resolved says that the box is too small to hold two peaks. If not, Blame has each axis's share in that.
	Resolved bool
	Blame    []float64
}

// region is a box in the tree of a scan.
type region struct {
	Box
	Inspection
	// logLimit is the log of the most that it could add to a second moment, less the part that Bound leaves out.
	logLimit float64
	// value is the log density at the middle of a leaf, and −Inf in a region that was ruled out.
	value float64

	axis  int // along which it was cut
	parts [sides]*region
}

// regionQueue is a heap with the most promising region first.
type regionQueue []*region

func (q regionQueue) Len() int           { return len(q) }
func (q regionQueue) Less(i, j int) bool { return q[i].logLimit > q[j].logLimit }
func (q regionQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *regionQueue) Push(r any)        { *q = append(*q, r.(*region)) }

func (q *regionQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// scanner is a best-first branch and bound over the axes of a Scan, with the others fixed as they are at one point.
// It cuts each box until a bound rules it out, or it is resolved and a sample in its middle speaks for it.
//
// Where a rule integrates unknowns out, its evidence has no bound. The greatest value seen stands in for one, so
// that only the priors rule a box out, and only once they have fallen by the margin.
type scanner struct {
	*density
	Scan
	start, widths vector  // in u, of the mode that the scan starts from
	margin        float64 // how far below the best a box must lie to be ruled out, in logs
	budget        int     // of boxes

	root     *region
	leaves   []*region
	best     float64 // the greatest logMass
	leftOver float64 // the most by which the log density has exceeded a Bound
}

// scanBudget is the number of boxes that a scan may inspect.
func (d *density) scanBudget(scan Scan) int {
	const leastBoxes = 512
	// One that must be complete may take some seconds, and some 100 MB. Any other ends far sooner as a rule.
	work, most := 3e8, 1<<18
	hasBreaks := func(j int) bool { return len(d.charts[j].breaks) > 0 }
	if scan.Spiked && !scan.Periodic { // each box runs a series at all its corners
		work, most = 2e7/float64(int(1)<<len(scan.Axes)), 1<<14
	} else if !scan.Periodic && !slices.ContainsFunc(scan.Axes, hasBreaks) {
		work, most = 4e6, 1<<12*len(scan.Axes)
	}
	return min(max(int(work/max(d.Cost, 1)), leastBoxes), most)
}

// run builds the tree. It reports by how much the best box that it left unresolved lies below the best, in logs.
func (s *scanner) run() (clearance float64) {
	x := s.nearest(s.start)
	s.best = math.Inf(-1)
	if value := s.logValue(x); numeric.Finite(value) {
		s.best, s.leftOver = value, value-s.Form.Inspect(Box{x, x, x}, 0).Bound
		for _, j := range s.Axes {
			if s.integrating {
				s.best += math.Log(s.widths[j]) + s.charts[j].logJacobian(x[j])
			}
		}
	}
	if !numeric.Finite(s.leftOver) {
		s.leftOver = 0
	}
	s.root, clearance = s.wholeRegion(), math.Inf(1)
	for queue := (regionQueue{s.root}); len(queue) > 0; {
		fault.Check(s.ctx.Err())
		r := heap.Pop(&queue).(*region)
		shortfall := s.best - (r.logLimit + s.leftOver)
		if shortfall > s.margin || math.IsInf(r.Bound, -1) {
			continue
		}
		axis, cut := s.cutFor(r)
		if axis >= 0 && s.budget <= 0 || axis < 0 && s.Spiked && (!r.Resolved || s.isSliver(r)) {
			if clearance = min(clearance, shortfall); s.Periodic || s.Spiked && clearance <= leastClearance {
				break
			}
		}
		if axis < 0 || s.budget <= 0 {
			s.sample(r)
			continue
		}
		s.cut(r, axis, cut)
		heap.Push(&queue, r.parts[below])
		heap.Push(&queue, r.parts[above])
	}
	return clearance
}

// isSliver reports whether a region is narrower than the steps of a climb, which would misjudge a peak in it.
func (s *scanner) isSliver(r *region) bool {
	return slices.ContainsFunc(s.Axes, func(j int) bool { return r.Hi[j]-r.Lo[j] < shortestStep*math.Abs(r.Middle[j]) })
}

func (s *scanner) wholeRegion() *region {
	lo, hi := s.nearest(s.start), s.nearest(s.start)
	for _, j := range s.Axes {
		lo[j], hi[j] = s.charts[j].limit[below], s.charts[j].limit[above]
	}
	return s.newRegion(lo, hi)
}

func (s *scanner) cut(r *region, axis int, at float64) {
	upTo, from := slices.Clone(r.Hi), slices.Clone(r.Lo)
	upTo[axis], from[axis] = at, at
	r.axis, r.parts = axis, [sides]*region{s.newRegion(r.Lo, upTo), s.newRegion(from, r.Hi)}
}

func (s *scanner) newRegion(lo, hi []float64) *region {
	s.budget--
	r := &region{Box: Box{lo, slices.Clone(lo), hi}, value: math.Inf(-1)}
	inner := r.Box
	for _, j := range s.Axes {
		r.Middle[j] = s.middle(j, lo[j], hi[j])
		if len(s.charts[j].breaks) > 0 { // an end may be a break, with the next piece's value
			inner.Lo, inner.Hi = slices.Clone(inner.Lo), slices.Clone(inner.Hi)
			inner.Lo[j], inner.Hi[j] = min(beside(lo[j], above), r.Middle[j]), max(beside(hi[j], below), r.Middle[j])
		}
	}
	r.Inspection = s.Form.Inspect(inner, s.best-s.leftOver-s.logSize(r))
	r.logLimit = r.Bound + s.logSize(r) + s.logLeverage(r.Lo, r.Hi)
	return r
}

// middle halves a range in asinh of the distance from the start, which finds the scale of a vast range in a few cuts.
func (s *scanner) middle(axis int, lo, hi float64) float64 {
	c, origin, width := &s.charts[axis], s.start[axis], s.widths[axis]
	stretched := func(x float64) float64 { return math.Asinh((c.U(x) - origin) / width) }
	if x := c.X(origin + width*math.Sinh(stretched(lo)/2+stretched(hi)/2)); x > lo && x < hi {
		return x
	}
	return lo/2 + hi/2
}

// logSize is the log of a region's volume. In a search for the maximum, where only heights count, it is 0.
func (s *scanner) logSize(r *region) (sum float64) {
	for _, j := range s.Axes {
		if s.integrating {
			sum += math.Log(r.Hi[j] - r.Lo[j])
		}
	}
	return sum
}

// logLeverage is the log of the squared distance from the start, in widths. A faint peak far out can hold the variance.
func (s *scanner) logLeverage(lo, hi []float64) (most float64) {
	for _, j := range s.Axes {
		if c := &s.charts[j]; s.integrating {
			x := c.nearest(s.start[j])
			most = max(most, 2*(math.Log(max(x-lo[j], hi[j]-x)/s.widths[j])-c.logJacobian(x)))
		}
	}
	return most
}

// cutFor returns where to cut a region, or an axis of −1 if it needs no cut. Breaks go first.
func (s *scanner) cutFor(r *region) (axis int, cut float64) {
	axis = -1
	mostBreaks := 0
	for _, j := range s.Axes {
		if inside := s.charts[j].breaksBetween(r.Lo[j], r.Hi[j]); len(inside) > mostBreaks {
			axis, cut, mostBreaks = j, inside[len(inside)/2], len(inside)
		}
	}
	if axis >= 0 || r.Resolved || s.isRemote(r) {
		return axis, cut
	}
	// Among axes that are equally to blame, the widest is cut.
	widths := func(j int) float64 { return (s.charts[j].U(r.Hi[j]) - s.charts[j].U(r.Lo[j])) / s.widths[j] }
	for _, j := range s.Axes {
		if beside(r.Lo[j], above) >= r.Middle[j] || s.charts[j].discrete && r.Hi[j]-r.Lo[j] <= 1 {
			continue
		}
		if axis < 0 || cmp.Or(cmp.Compare(r.Blame[j], r.Blame[axis]), cmp.Compare(widths(j), widths(axis))) > 0 {
			axis, cut = j, r.Middle[j]
		}
	}
	return axis, cut
}

// isRemote reports whether a region is one order of magnitude so far beyond the start and the hints that no number in
// the model would show beside its values. Formulas overflow out there, and their bounds would never rule it out.
func (s *scanner) isRemote(r *region) bool {
	const beyondDigits, oneOrder = 1e16, 10
	return !s.Periodic && slices.ContainsFunc(s.Axes, func(j int) bool {
		c := &s.charts[j]
		from, to := c.hintRange()
		ordinary := max(math.Abs(c.nearest(s.start[j])), math.Abs(c.nearest(from)), math.Abs(c.nearest(to)))
		nearest := max(r.Lo[j], -r.Hi[j])
		return nearest > beyondDigits*ordinary && r.Hi[j]-r.Lo[j] < oneOrder*nearest
	})
}

func (s *scanner) sample(r *region) {
	r.value, s.leaves = orZero(s.logValue(s.nearest(s.centreOf(r)))), append(s.leaves, r)
	if numeric.Finite(r.value) {
		s.best, s.leftOver = max(s.best, s.logMass(r)), max(s.leftOver, r.value-r.Bound)
	}
}

func (s *scanner) logMass(r *region) float64 { return r.value + s.logSize(r) }

// centreOf is the middle of a region, in u.
func (s *scanner) centreOf(r *region) vector {
	u := s.start
	for _, j := range s.Axes {
		u = u.with(j, s.charts[j].U(r.Middle[j]))
	}
	return u
}

// neighbour returns the region that touches the middle of one face of a leaf, or the leaf itself at the axis's end.
func (s *scanner) neighbour(leaf *region, axis int, towards side) *region {
	r := s.root
	for r.parts[below] != nil {
		x := leaf.Middle[r.axis]
		if r.axis == axis {
			x = math.Nextafter([sides]float64{leaf.Lo[axis], leaf.Hi[axis]}[towards], towards.sign()*math.MaxFloat64)
		}
		r = r.parts[sideOf(x-r.parts[below].Hi[r.axis])]
	}
	return r
}

// peaks returns the leaves that are as high as their neighbours, the highest first.
func (s *scanner) peaks() []*region {
	peaks := slices.DeleteFunc(slices.Clone(s.leaves), func(r *region) bool {
		return !numeric.Finite(r.value) || slices.ContainsFunc(s.Axes, func(j int) bool {
			return s.neighbour(r, j, below).value > r.value || s.neighbour(r, j, above).value > r.value
		})
	})
	slices.SortStableFunc(peaks, func(a, b *region) int { return cmp.Compare(b.value, a.value) })
	return peaks
}

// climbFrom climbs from a peak of the scan along its axes. It keeps between the neighbours' samples, so that it cannot
// stride on to the next peak.
func (s *scanner) climbFrom(r *region) mode {
	from, to := s.start, s.start
	for _, j := range s.Axes {
		c := &s.charts[j]
		from = from.with(j, c.U(min(r.Lo[j], s.neighbour(r, j, below).Middle[j])))
		to = to.with(j, c.U(max(r.Hi[j], s.neighbour(r, j, above).Middle[j])))
	}
	return ascend(func(u vector) float64 {
		if slices.ContainsFunc(s.Axes, func(j int) bool { return u[j] < from[j] || u[j] > to[j] }) {
			return math.Inf(-1)
		}
		return s.within(u)
	}, s.startIn(r), nowhere)
}

// startIn is the middle of a region, with steps that stay inside it.
func (s *scanner) startIn(r *region) mode {
	start := mode{at: s.centreOf(r)}
	for _, j := range s.Axes {
		c := &s.charts[j]
		step := min(start.at[j]-c.U(r.Lo[j]), c.U(r.Hi[j])-start.at[j]) / 2
		start.basis = append(start.basis, start.at.along(j, max(step, 1/extreme)))
	}
	return start
}

// partition returns the values at which to cut one axis, so that a rule on each piece sees all that the scan found:
// the breaks in the leaves that matter, the ends of each run of those leaves, and if crowded every few leaves' ends.
func (s *scanner) partition(axis int, crowded bool) (cuts []float64) {
	// A panel has a dozen nodes, and a leaf is at most a quarter of a period.
	const leavesPerPanel, faintest = 4, 30
	leaves := slices.DeleteFunc(slices.Clone(s.leaves), func(r *region) bool {
		return !(s.logMass(r)+s.logLeverage(r.Middle, r.Middle) > s.best-faintest)
	})
	slices.SortFunc(leaves, func(a, b *region) int { return cmp.Compare(a.Lo[axis], b.Lo[axis]) })
	reached, needed := math.Inf(-1), crowded
	for k, r := range leaves {
		lo, hi := r.Lo[axis], r.Hi[axis]
		breaks := s.charts[axis].breaksBetween(beside(lo, below), beside(hi, above))
		cuts, needed = append(cuts, breaks...), needed || len(breaks) > 0
		if lo > reached || crowded && k%leavesPerPanel == 0 {
			cuts = append(cuts, lo)
		}
		if reached = max(reached, hi); k+1 == len(leaves) || leaves[k+1].Lo[axis] > reached {
			cuts = append(cuts, reached)
		}
	}
	if !needed {
		return nil
	}
	return cuts
}

// weighs reports whether some of a leaf's mass, given as the log of a share of it, is more of a moment than may
// be lost.
func (s *scanner) weighs(r *region, logShare float64) bool {
	const manyLeaves = 30
	return s.logMass(r)+logShare+s.logLeverage(r.Middle, r.Middle) > s.best+math.Log(s.accuracy/manyLeaves)
}

// samplesThatMatter returns the middles of the leaves that weigh.
func (s *scanner) samplesThatMatter(axis int) (xs []float64) {
	for _, r := range s.leaves {
		if s.weighs(r, 0) {
			xs = append(xs, r.Middle[axis])
		}
	}
	return xs
}

// hasFineDetail reports whether the density bends, by an amount that weighs, within leaves that are far narrower than
// a peak of some width. A rule made for that peak would step over such a bump or notch.
func (s *scanner) hasFineDetail(axis int, width float64) bool {
	c := &s.charts[axis]
	return slices.ContainsFunc(s.leaves, func(r *region) bool {
		before, after := s.neighbour(r, axis, below), s.neighbour(r, axis, above)
		if widthsPerPanel*(c.U(r.Hi[axis])-c.U(r.Lo[axis])) > width || before == r || after == r {
			return false
		}
		share := (r.Middle[axis] - before.Middle[axis]) / (after.Middle[axis] - before.Middle[axis])
		bend := math.Expm1((1-share)*before.value + share*after.value - r.value)
		return s.weighs(r, math.Log(math.Abs(bend)))
	})
}
