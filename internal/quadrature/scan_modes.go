package quadrature

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// negligibleDrop is how far below the greatest, in logs, a mode's share of any moment is of no account. It leaves
// 30 for the errors of Laplace's approximation, beyond the accuracy that is promised.
const negligibleDrop = 50

// scanAll adds the modes that the Form's scans show. A scan fixes the other axes as they are at a mode, so it is run
// again from each mode that matters and has them elsewhere.
func (s *search) scanAll(scans []Scan) {
	const mostRounds = 6
	scanned := make([][]mode, len(scans))
	for range mostRounds {
		idle := true
		for k, scan := range scans {
			from, ok := s.unscanned(scan, scanned[k])
			if !ok {
				continue
			}
			if s.scanFrom(from, scan); scanned[k] == nil && s.scalesCanShrink(scan) {
				s.scanSharper(s.modes[0], scan)
			}
			scanned[k], idle = append(scanned[k], from), false
		}
		if idle {
			return
		}
	}
}

// unscanned returns the greatest mode that matters, and that differs from those done on an axis outside the scan.
func (s *search) unscanned(scan Scan, done []mode) (mode, bool) {
	const matters, widthsApart = 15, 4 // a share of 3e-7, and a distance at which two Normals hardly overlap
	s.rank()
	for _, m := range s.modes {
		alike := func(other mode) bool {
			for j := range s.charts {
				if !slices.Contains(scan.Axes, j) && math.Abs(m.at[j]-other.at[j]) > widthsApart*m.spread(j) {
					return false
				}
			}
			return true
		}
		if s.merit(m) > s.merit(s.modes[0])-matters && !slices.ContainsFunc(done, alike) {
			return m, true
		}
	}
	return mode{}, false
}

func (s *search) newScanner(from mode, scan Scan) *scanner {
	sc := &scanner{density: s.density, Scan: scan, origin: from.at, margin: negligibleDrop, budget: s.scanBudget(scan)}
	if len(scan.Axes) < len(s.charts) {
		sc.margin *= 3 // another peak gains height once the other axes move to suit it
	}
	for _, j := range scan.Axes {
		width := max(from.conditionalSpread(j), 1e-12*math.Abs(from.at[j]), 1/extreme)
		if c := &s.charts[j]; c.logarithmic() {
			width = min(width, 1)
		} else if lo, hi := c.hintRange(); from.open {
			width = min(width, hi-lo)
		}
		sc.widths = sc.widths.with(j, width)
	}
	return sc
}

// scanFrom climbs from the peaks of one scan, and gives its axes the partitions that they need.
func (s *search) scanFrom(from mode, scan Scan) {
	const leastClearance = 20 // what is left unresolved may hold 2e-9 of a moment
	sc := s.newScanner(from, scan)
	if clearance := sc.run(); scan.Periodic && !(clearance > leastClearance) {
		fault.Raise(&UnsettledError{scan.Axes})
	}
	const patiencePerAxis = 12
	crowded := s.climbPeaks(sc, patiencePerAxis*len(scan.Axes))
	for _, r := range sc.leaves {
		s.noteFaint(sc.centreOf(r), sc.logMass(r)-sc.best)
	}
	for _, j := range scan.Axes {
		if c := &s.charts[j]; s.jacobian && !c.discrete {
			if c.partition = merged(c.partition, sc.partition(j, crowded)); len(scan.Axes) == 1 {
				c.samples, c.finePartition = append(c.samples, sc.samplesThatMatter(j)...), merged(c.finePartition, sc.partition(j, true))
			}
		}
	}
}

// noteFaint keeps a point whose surroundings have so small a share of the mass that a grid may leave them out.
func (d *density) noteFaint(u point, logShare float64) {
	const wellBelow = 100
	if x := d.nearest(u); d.jacobian && finite(logShare) && logShare < math.Log(d.accuracy/wellBelow) {
		d.faint = append(d.faint, Probe{x[:len(d.charts)], logShare})
	}
}

// Faint returns the greatest of the places that the search saw and the grid may have left out, each with the log of its
// share of the mass. They can matter to a density that is tilted, as it is by leaving a row out.
func (g *Grid) Faint() []Probe {
	const most = 2000
	faint := slices.SortedStableFunc(slices.Values(g.nest.faint), func(a, b Probe) int { return cmp.Compare(b.LogMass, a.LogMass) })
	return faint[:min(len(faint), most)]
}

func (s *search) scalesCanShrink(scan Scan) bool {
	return slices.ContainsFunc(scan.Scales, func(j int) bool { return s.isScale(scan, j) })
}

func (s *search) isScale(scan Scan, axis int) bool {
	return s.charts[axis].bound[below] >= 0 && !s.charts[axis].discrete && !slices.Contains(scan.Axes, axis)
}

// scanSharper looks for a mode that fits some rows closely and leaves the rest in the tails. At the scales of a mode
// that fits them all loosely, no scan would show it. So the scales shrink, and only the few highest peaks are climbed.
func (s *search) scanSharper(from mode, scan Scan) {
	const shrinking, margin, boxesPerAxis, patience = 10, 5, 128, 2
	for _, j := range scan.Scales {
		if c := &s.charts[j]; s.isScale(scan, j) {
			from.at = from.at.with(j, c.u(c.nearest(from.at[j]-math.Log(shrinking))))
		}
	}
	sc := s.newScanner(from, scan)
	sc.margin, sc.budget = margin, min(sc.budget, boxesPerAxis*len(scan.Axes)*len(scan.Axes))
	sc.Periodic = false
	sc.run()
	s.climbPeaks(sc, patience)
}

// climbPeaks climbs from the peaks of a scan, the highest first, until so many in a row have added nothing that
// matters. The scan is fine enough for the order of its samples to be nearly that of the modes.
//
// It reports whether one axis is crowded with peaks that are as wide as the scan's leaves. Those need no mode each,
// since a rule on a partition into leaves sees them all.
func (s *search) climbPeaks(sc *scanner, patience int) (crowded bool) {
	const mostBroad, mostModes = 32, 512
	var reached []mode
	broad, fruitless := 0, 0
	for _, r := range sc.peaks() {
		if fruitless >= patience {
			break
		}
		fruitless++
		top, ok := s.modeAbove(sc, r)
		if !ok || !s.matters(top) || slices.ContainsFunc(reached, func(m mode) bool { return m.at == top.at }) {
			continue
		}
		if reached = append(reached, top); len(reached) > mostModes {
			fault.Raise(&UnsettledError{sc.Axes})
		}
		if s.jacobian && sc.shows(r, top) {
			if broad++; broad > mostBroad {
				continue
			}
		}
		fruitless = 0
	}
	return broad > mostBroad
}

// modeAbove returns the mode that a peak of a scan leads to.
func (s *search) modeAbove(sc *scanner, r *region) (mode, bool) {
	known := slices.IndexFunc(s.modes, func(m mode) bool { return sc.holds(r, m.at) && sc.passesBy(m) })
	if known < 0 {
		summit := sc.summit(r)
		if known = s.modeUnder(summit.at); known < 0 {
			known = s.climbWith(summit.at, summit)
		}
	}
	if known < 0 {
		return mode{}, false
	}
	return s.modes[known], true
}

// passesBy reports whether a scan's fixed axes are within a width or two of a mode's.
func (s *scanner) passesBy(m mode) bool {
	for j := range s.charts {
		if !slices.Contains(s.Axes, j) && math.Abs(m.at[j]-s.origin[j]) > 2*m.spread(j) {
			return false
		}
	}
	return true
}

// shows reports whether a mode is too wide to slip between the nodes of panels on a scan of one axis, or lies
// between breaks, which cut the panels anyway.
func (s *scanner) shows(r *region, m mode) bool {
	const widthsPerLeaf = 12 // a panel then has a node within three widths of it
	j := s.Axes[0]
	c := &s.charts[j]
	return !slices.ContainsFunc(s.Axes, func(j int) bool { return len(s.charts[j].breaks) == 0 }) ||
		len(s.Axes) == 1 && !c.discrete && c.u(r.Hi[j])-c.u(r.Lo[j]) < widthsPerLeaf*m.conditionalSpread(j)
}

// matters reports whether a mode that a scan found could be the highest, or add to a moment.
func (s *search) matters(m mode) bool {
	best := slices.MaxFunc(s.modes, s.byMerit)
	if !s.jacobian {
		return m.value > best.value-rivalDrop
	}
	const manyModes = 1e5 // that are each fainter, with room for the error of Laplace's approximation
	return s.logShare(m, best) > math.Log(s.accuracy/manyModes)
}

// logShare is the log of a mode's mass, or if that is more its second moment, relative to those of the best.
func (d *density) logShare(m, best mode) float64 {
	leverage := 0.0
	for j := range d.charts {
		c := &d.charts[j]
		x := c.nearest(best.at[j])
		leverage = max(leverage, 2*(math.Log(math.Abs(c.nearest(m.at[j])-x)/best.spread(j))-c.logJacobian(x)))
	}
	return m.logMass() + leverage - best.logMass()
}

// dropFaint takes out the modes that cannot matter, and returns the share of a moment that goes with them.
// Where scans have found many, as many go as a twentieth of the accuracy allows.
func (d *density) dropFaint(modes []mode) (kept []mode, lost float64) {
	best, allowed := modes[0], 0.0
	if len(d.neededScans()) > 0 && !best.open {
		allowed = d.accuracy / 20
	}
	for _, m := range slices.Backward(modes[1:]) {
		share := math.Exp(d.logShare(m, best))
		if share < math.Exp(-negligibleDrop) || !m.open && lost+share < allowed {
			lost += share
			d.noteFaint(m.at, m.logMass()-best.logMass())
		} else {
			kept = append(kept, m)
		}
	}
	kept = append(kept, best)
	slices.Reverse(kept)
	return kept, lost
}

// findSupport looks for a point with a positive density by bisection, breadth first, where walls that move with the axes
// rule out every point that was tried. It moves the given axes, and leaves the others as they are at a start.
func (d *density) findSupport(start point, axes []int) (mode, bool) {
	if d.form == nil || !d.form.Limited() {
		return mode{}, false
	}
	const boxesPerAxis = 200 // some three for each halving of a range of floats
	sc := &scanner{density: d, Scan: Scan{Axes: axes}, origin: start, budget: boxesPerAxis << (2 * len(axes))}
	for _, j := range axes {
		sc.widths = sc.widths.with(j, d.charts[j].width)
	}
	for queue := []*region{sc.wholeRegion()}; len(queue) > 0 && sc.budget > 0; queue = queue[1:] {
		r := queue[0]
		if math.IsInf(r.Bound, -1) {
			continue
		}
		if m := sc.startIn(r); finite(d.within(m.at)) {
			return d.shrunkToSupport(m, axes), true
		}
		r.Resolved, r.Blame = false, make([]float64, len(d.charts))
		if axis, cut := sc.cutFor(r); axis >= 0 {
			sc.cut(r, axis, cut)
			queue = append(queue, r.parts[:]...)
		}
	}
	return mode{}, false
}

// shrunkToSupport shortens a mode's steps until they stay inside the support.
func (d *density) shrunkToSupport(m mode, axes []int) mode {
	const shrinking, mostTimes = 4, 25 // which reaches the last digit
	for k, j := range axes {
		step := point{}.with(j, min(m.basis[k][j], d.charts[j].width))
		for i := 0; i < mostTimes && !finite(d.within(m.at.plus(1, step))+d.within(m.at.plus(-1, step))); i++ {
			step = step.times(1.0 / shrinking)
		}
		m.basis[k] = step
	}
	return m
}

// coversScans reports whether the marginal of each axis reaches every sample of the scans that matters. Where one does
// not, as beyond a valley where a plateau has no peak to climb to, the axis gets the scans' partition.
func (g *Grid) coversScans() bool {
	covered := true
	for j, l := range g.marginals {
		c := &g.nest.charts[j]
		if len(c.samples) == 0 {
			continue
		}
		cells := cellsOf(l)
		missed := func(x float64) bool {
			u := c.u(x)
			i := sort.Search(len(cells), func(i int) bool { return cells[i].u(cells[i].to) >= u })
			return i == len(cells) || cells[i].u(cells[i].from) > u
		}
		if slices.ContainsFunc(c.samples, missed) {
			c.partition, c.samples, covered = merged(c.partition, c.finePartition), nil, false
		}
	}
	return covered
}

func merged(a, b []float64) []float64 {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
