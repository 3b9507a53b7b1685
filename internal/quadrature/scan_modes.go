package quadrature

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// negligibleDrop is how far below the greatest, in logs, a mode's share of any moment is of no account. It leaves
// 30 for the errors of Laplace's approximation, beyond the accuracy that is promised.
const negligibleDrop = 50

// leastClearance is how far below the best a box may be left unresolved. It can then hold 2e-9 of a moment.
const leastClearance = 20

// neededScans leaves out the axes that an integral sums in full.
func (d *density) neededScans() (scans []Scan) {
	if d.Form == nil {
		return nil
	}
	for _, scan := range d.Form.Scans() {
		scan.Axes = slices.DeleteFunc(slices.Clone(scan.Axes), func(j int) bool {
			c := &d.charts[j]
			length := c.limit[above] - c.limit[below]
			return length == 0 || d.integrating && c.discrete && length < mostEnumerated
		})
		if len(scan.Axes) > 0 {
			scans = append(scans, scan)
		}
	}
	return scans
}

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
	// A scan from a far wider mode than the best has underrated what distant mass adds to the variance.
	const muchNarrower = 1e-4
	s.rank()
	for k, m := range s.modes {
		alike := func(other mode) bool {
			sharper := func(j int) bool { return k == 0 && m.spread(j) < muchNarrower*other.spread(j) }
			return s.sharesSlice(scan, m, other.at, widthsApart) && !slices.ContainsFunc(scan.Axes, sharper)
		}
		if s.merit(m) > s.merit(s.modes[0])-matters && !slices.ContainsFunc(done, alike) {
			return m, true
		}
	}
	return mode{}, false
}

func (s *search) newScanner(from mode, scan Scan) *scanner {
	sc := &scanner{density: s.density, Scan: scan, start: from.at, widths: s.origin()}
	sc.margin, sc.budget = negligibleDrop, s.scanBudget(scan)
	if len(scan.Axes) < len(s.charts) {
		sc.margin *= 3 // another peak gains height once the other axes move to suit it
	}
	sc.measureFrom(from)
	return sc
}

// measureFrom makes a mode the one from which distances along the scan's axes are measured, and in whose widths.
func (s *scanner) measureFrom(m mode) {
	const leastWidth = 1e-12 // of the start, so that the first cuts are not lost in its rounding
	for _, j := range s.Axes {
		width := max(m.conditionalSpread(j), leastWidth*math.Abs(m.at[j]), 1/extreme)
		if c := &s.charts[j]; c.Logarithmic() {
			width = min(width, 1)
		} else if lo, hi := c.hintRange(); m.open {
			width = min(width, hi-lo)
		}
		s.start, s.widths[j] = s.start.with(j, m.at[j]), width
	}
}

// scanFrom climbs from the peaks of one scan, and gives its axes the partitions that they need.
func (s *search) scanFrom(from mode, scan Scan) {
	sc := s.newScanner(from, scan)
	if clearance := sc.run(); (scan.Periodic || scan.Spiked) && !(clearance > leastClearance) {
		fault.Raise(&UnsettledError{scan.Axes})
	}
	const patiencePerAxis = 12 // climbs; a ridge has several false peaks for each axis that it slants across
	crowded := s.climbPeaks(sc, patiencePerAxis*len(scan.Axes))
	sc.measureFrom(slices.MaxFunc(s.modes, s.byMerit))
	if j := scan.Axes[0]; len(scan.Axes) == 1 && s.integrating {
		crowded = crowded || sc.hasFineDetail(j, s.greatestWidth(j))
	}
	for _, r := range sc.leaves {
		s.noteFaint(sc.centreOf(r), sc.logMass(r)-sc.best)
	}
	for _, j := range scan.Axes {
		if c := &s.charts[j]; s.integrating && !c.discrete {
			if c.partition = merged(c.partition, sc.partition(j, crowded)); len(scan.Axes) == 1 {
				c.samples = append(c.samples, sc.samplesThatMatter(j)...)
				c.finePartition = merged(c.finePartition, sc.partition(j, true))
			}
		}
	}
}

// greatestWidth is that of the modes that matter, along an axis with the others fixed.
func (s *search) greatestWidth(axis int) (width float64) {
	for _, m := range s.modes {
		if s.matters(m) {
			width = max(width, m.conditionalSpread(axis))
		}
	}
	return width
}

// noteFaint keeps a point whose surroundings have so small a share of the mass that a grid may leave them out.
func (d *density) noteFaint(u vector, logShare float64) {
	const wellBelow = 100
	if x := d.nearest(u); d.integrating && numeric.Finite(logShare) && logShare < math.Log(d.accuracy/wellBelow) {
		d.faint = append(d.faint, Probe{x, logShare})
	}
}

// Faint returns the greatest of the places that the search saw and the grid may have left out, each with the log of its
// share of the mass. They can matter to a density that is tilted, as it is by leaving a row out.
func (g *Grid) Faint() []Probe {
	const most = 2000
	faint := slices.Clone(g.integral.faint)
	slices.SortStableFunc(faint, func(a, b Probe) int { return cmp.Compare(b.LogMass, a.LogMass) })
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
	const (
		shrinking = 10 // a tight mode shows at any scale well below the loose one's, and the climb finds its own
		// Every cluster of rows is a peak at these scales, so the scan is kept to about the cost of the first.
		margin, boxesPerAxis, patience = 5, 128, 2
	)
	for _, j := range scan.Scales {
		if c := &s.charts[j]; s.isScale(scan, j) {
			from.at = from.at.with(j, c.U(c.nearest(from.at[j]-math.Log(shrinking))))
		}
	}
	sc := s.newScanner(from, scan)
	sc.margin, sc.budget = margin, min(sc.budget, boxesPerAxis*len(scan.Axes)*len(scan.Axes))
	sc.Periodic, sc.Spiked = false, false
	sc.run()
	s.climbPeaks(sc, patience)
}

// climbPeaks climbs from the peaks of a scan, the highest first, until so many in a row have added nothing that
// matters. Beyond those, it climbs from any that would matter if it gained as much on its sample as another has.
//
// It reports whether one axis is crowded with peaks that are as wide as the scan's leaves. Those need no mode each,
// since a rule on a partition into leaves sees them all.
func (s *search) climbPeaks(sc *scanner, patience int) (crowded bool) {
	const mostBroad, mostModes = 32, 512 // beyond which rules on each mode cost more than panels, or than is allowed
	var reached []mode
	broad, fruitless := 0, 0
	highest, greatestGain := math.Inf(-1), 0.0
	for _, r := range sc.peaks() {
		least := highest + s.leastLogShare() - sc.logLeverage(r.Middle, r.Middle)
		if fruitless >= patience && (r.value+greatestGain < least || crowded && greatestGain < mostDrop) {
			continue
		}
		top := sc.climbFrom(r)
		height := s.logValue(s.nearest(top.at))
		highest, greatestGain = max(highest, height), max(greatestGain, height-r.value)
		isBroad := s.integrating && sc.shows(r, top)
		if fruitless++; fruitless > patience && (height < least || crowded && isBroad) {
			continue
		}
		m, ok := s.modeAbove(sc.Scan, top)
		if !ok || !s.matters(m) || isAmong(m, reached) {
			continue
		}
		if reached = append(reached, m); len(reached) > mostModes {
			fault.Raise(&UnsettledError{sc.Axes})
		}
		if isBroad {
			broad++
		}
		if crowded = broad > mostBroad; !crowded || !isBroad {
			fruitless = 0
		}
	}
	return crowded
}

// modeAbove returns the mode that the top of a scan's peak leads to, once the other axes can move.
func (s *search) modeAbove(scan Scan, top mode) (mode, bool) {
	known := s.modeUnder(top.at)
	// A climb whose steps fall in time with a period sees only the crests, and takes them all for one wide mode.
	const aliased = 100
	if known >= 0 && scan.Periodic && slices.ContainsFunc(scan.Axes, func(j int) bool {
		return s.modes[known].conditionalSpread(j) > aliased*top.spread(j)
	}) {
		s.modes, known = slices.Delete(s.modes, known, known+1), -1
	}
	if known < 0 {
		known = s.climbWith(top)
	}
	if known < 0 {
		return mode{}, false
	}
	return s.modes[known], true
}

// sharesSlice reports whether the axes outside a scan are, at u, within so many widths of a mode's.
func (d *density) sharesSlice(scan Scan, m mode, u vector, widths float64) bool {
	return !d.anyAxis(func(j int) bool {
		return !slices.Contains(scan.Axes, j) && math.Abs(m.at[j]-u[j]) > widths*m.spread(j)
	})
}

// shows reports whether a mode is too wide to slip between the nodes of panels on a scan of one axis, or lies
// between breaks, which cut the panels anyway.
func (s *scanner) shows(r *region, m mode) bool {
	j := s.Axes[0]
	c := &s.charts[j]
	return !slices.ContainsFunc(s.Axes, func(j int) bool { return len(s.charts[j].breaks) == 0 }) ||
		len(s.Axes) == 1 && !c.discrete && c.U(r.Hi[j])-c.U(r.Lo[j]) < widthsPerPanel*m.spread(j)
}

// matters reports whether a mode that a scan found could be the highest, or add to a moment.
func (s *search) matters(m mode) bool {
	best := slices.MaxFunc(s.modes, s.byMerit)
	if !s.integrating {
		return m.value-best.value > s.leastLogShare()
	}
	return s.logShare(m, best) > s.leastLogShare()
}

// leastLogShare is how far below the best a mode may lie and yet matter.
func (s *search) leastLogShare() float64 {
	const manyModes = 1e5 // that are each fainter, with room for the error of Laplace's approximation
	if !s.integrating {
		return -rivalDrop
	}
	return math.Log(s.accuracy / manyModes)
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

// coversScans reports whether the marginal of each axis reaches every sample of the scans that matters. Where one does
// not, as beyond a valley where a plateau has no peak to climb to, the axis gets the scans' partition.
func (g *Grid) coversScans() bool {
	covered := true
	for j, l := range g.marginals {
		c := &g.integral.charts[j]
		if len(c.samples) == 0 {
			continue
		}
		cells := cellsOf(l)
		missed := func(x float64) bool {
			u := c.U(x)
			i := sort.Search(len(cells), func(i int) bool { return cells[i].u(cells[i].to) >= u })
			return i == len(cells) || cells[i].u(cells[i].from) > u
		}
		if slices.ContainsFunc(c.samples, missed) {
			c.partition, c.samples, covered = merged(c.partition, c.finePartition), nil, false
		}
	}
	return covered
}
