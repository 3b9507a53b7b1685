package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// mostClimbs bounds the starts from which one search climbs, other than those that a scan shows.
const mostClimbs = 200

// search looks for all the modes of a density, by climbing from many starts.
//
// That is enough for a density that is safe by its form: one with a single peak, or with the two or three broad ones
// that variances have when priors and data disagree. It looks cheaply at first, and thoroughly once a second mode has
// shown that there may be more. For any other density, the scans of its Form find what this misses.
type search struct {
	*density
	modes    []mode
	runaways []runaway
	climbs   int
	thorough bool
}

// findModes returns the modes, the greatest first.
func findModes(d *density) []mode {
	const firstClimbs = 4
	s := search{density: d, thorough: !d.integrating}
	starts := s.firstStarts()
	if len(starts) == 0 {
		return nil
	}
	s.climbFrom(starts[0])
	for _, u := range starts[1:min(len(starts), firstClimbs)] {
		s.climbIfApart(u)
	}
	s.checkRunaways()
	scans := s.neededScans()
	if len(scans) == 0 || len(s.charts) > 1 { // a scan of the only axis leaves nothing to look for
		s.exploreAround(s.modes[0])
		s.checkRunaways()
		if s.thorough = s.thorough || len(s.modes) > 1; s.thorough {
			s.exploreWidely()
			s.checkRunaways()
		}
	}
	s.scanAll(scans)
	s.checkRunaways()
	s.rank()
	return s.modes
}

// firstStarts returns some points with a positive density, the highest that is free of rounding errors first.
func (s *search) firstStarts() []vector {
	const startsPerAxis, fewestWide, mostWide = 5, 64, 1 << 14
	starts := s.design(startsPerAxis*len(s.charts), false)
	for n := fewestWide; len(starts) == 0 && n <= mostWide; n *= 4 {
		starts = s.design(n, true)
	}
	if len(starts) == 0 {
		if inside, found := s.findSupport(s.origin(), s.orderFrom(0)); found {
			return []vector{inside.at}
		}
	}
	for len(starts) > 1 && s.noisyAt(starts[0], peakNoise) {
		starts = starts[1:]
	}
	return starts
}

// design returns those of n evenly spread points that have a finite density, the highest first. They cover the hints
// and values of everyday size, or if wide every order of magnitude.
func (s *search) design(n int, wide bool) []vector {
	const everyMagnitude = 35 // in u, which is from 1e-15 to 1e15
	points := make([]vector, n)
	for i := range points {
		points[i] = s.origin()
		for j := range s.charts {
			c := &s.charts[j]
			q := kronecker(i, j)
			u := c.plausible(q)
			switch {
			case wide && (i>>j)%2 == 0:
				if u = 2 * everyMagnitude * (q - 0.5); !c.Logarithmic() {
					u = math.Sinh(u)
				}
			case i%3 == 2 && !c.discrete:
				u = 2 * everyday * (q - 0.5) // a vague prior's quantiles can all be absurd
			}
			points[i][j] = c.U(c.nearest(u))
		}
	}
	return highestFirst(points, s.atAll(points))
}

// kronecker is a coordinate of the i-th point of Kronecker's sequence: multiples of the square roots of primes fill the
// unit cube evenly.
func kronecker(i, axis int) float64 {
	_, q := math.Modf(0.5 + float64(i)*math.Sqrt([maxAxes]float64{2, 3, 5, 7}[axis]))
	return q
}

// highestFirst sorts the points that have a finite value.
func highestFirst(points []vector, values []float64) []vector {
	var order []int
	for i, v := range values {
		if numeric.Finite(v) {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	sorted := make([]vector, len(order))
	for k, i := range order {
		sorted[k] = points[i]
	}
	return sorted
}

// merit is what modes are ranked by: their mass when integrating, and otherwise their height.
func (s *search) merit(m mode) float64 {
	if s.integrating {
		return m.logMass()
	}
	return m.value
}

func (s *search) byMerit(a, b mode) int { return cmp.Compare(s.merit(a), s.merit(b)) }

func (s *search) rank() {
	slices.SortStableFunc(s.modes, func(a, b mode) int { return s.byMerit(b, a) })
}

// familiar reports whether u is on the top of a known mode.
func (s *search) familiar(u vector) bool { return s.modeUnder(u) >= 0 }

// modeUnder returns the place of a known mode that is within a width of u and about as high, or −1.
func (s *search) modeUnder(u vector) int {
	return slices.IndexFunc(s.modes, func(m mode) bool {
		return m.near(u, 1) && math.Abs(s.within(u)-m.value) < 1 && (s.integrating || s.within(u) <= m.value)
	})
}

func (s *search) climbFrom(u vector) {
	if s.climbs++; s.climbs <= mostClimbs {
		s.climbWith(mode{at: u})
	}
}

// climbWith climbs from a guess, with its widths as first steps where it has them. It returns the place of the mode
// where it ends, or −1.
func (s *search) climbWith(guess mode) int {
	noisy := func(u vector) bool { return s.noisyAt(u, peakNoise) }
	if len(guess.basis) > 0 { // a scan's peak can be narrower than the steps of that test, and is no less real
		noisy = func(u vector) bool { return s.roundingBound(u) > peakNoise }
	}
	if len(s.modes) > 0 && noisy(guess.at) {
		return -1
	}
	start := mode{at: guess.at}
	for j := range s.charts {
		start.basis = append(start.basis, stepAt(guess.at, j, cmp.Or(guess.spread(j), s.firstStep(j))))
	}
	m := ascend(s.within, start, s.familiar)
	if s.integrating && !s.familiar(m.at) && (m.open || m.degenerate() || s.isSpike(m) || noisy(m.at)) {
		s.runaways = append(s.runaways, runaway{start, m})
		m = s.penalised(start)
	}
	if known := s.modeUnder(m.at); known >= 0 {
		return known
	}
	s.modes = append(s.modes, m)
	return len(s.modes) - 1
}

// firstStep is a small share of the hints' range, and no longer than the first mode is wide.
func (s *search) firstStep(axis int) float64 {
	const stepsOverHints, longestInLogs = 8, 0.5
	from, to := s.charts[axis].hintRange()
	step := (to - from) / stepsOverHints
	if s.charts[axis].Logarithmic() {
		step = min(step, longestInLogs)
	}
	if len(s.modes) > 0 {
		step = min(step, s.modes[0].spread(axis))
	}
	return step
}

// shortestStep, as a share of a value, keeps seven digits beside it.
const shortestStep = 1e-9

// stepAt returns a step along an axis, made long enough to show beside u.
func stepAt(u vector, axis int, length float64) vector {
	return u.along(axis, max(length, shortestStep*math.Abs(u[axis]), 1/extreme))
}

// penalised stands in for a mode that runs off along a plateau or down a funnel. It is the maximum under a weak Normal
// penalty on the distance from the start. Whether the integral exists is then for the tails to say.
func (s *search) penalised(start mode) mode {
	const variance = 4 // of the penalty, in the log of the distance
	m := ascend(func(u vector) float64 {
		value := s.within(u)
		for j := range s.charts {
			distance := u[j] - start.at[j]
			if !s.charts[j].Logarithmic() {
				distance = math.Asinh(distance / start.basis[j][j])
			}
			value -= distance * distance / (2 * variance)
		}
		return value
	}, start, nowhere)
	m.value, m.open = s.within(m.at), true
	return m
}

// climbIfApart climbs from u unless the density rises from there towards a known mode: the hill–valley test.
func (s *search) climbIfApart(u vector) {
	const (
		between = 0.45 // not half way, where the mirror image of a mode would test only the point of symmetry
		valley  = 0.01
	)
	value := s.within(u)
	if !numeric.Finite(value) || s.familiar(u) {
		return
	}
	nearest := slices.MinFunc(s.modes, func(a, b mode) int { return cmp.Compare(a.distance(u), b.distance(u)) })
	if orZero(s.within(u.plus(between, nearest.at.minus(u)))) < value-valley || value > nearest.value {
		s.climbFrom(u)
	}
}

// exploreWidely climbs from the best of a larger design, and looks around the greatest few modes.
func (s *search) exploreWidely() {
	const pointsPerAxis, triedPerAxis, forcedPerAxis, mostExplored = 100, 30, 4, 4
	n := len(s.charts)
	starts := s.design(pointsPerAxis*n, false)
	for i, u := range starts[:min(len(starts), triedPerAxis*n)] {
		if i < forcedPerAxis*(n-1) { // with several axes, a straight line can rise all the way to another mode
			s.climbFrom(u)
		} else {
			s.climbIfApart(u)
		}
	}
	var explored []mode
	for range mostExplored {
		s.rank()
		i := slices.IndexFunc(s.modes, func(m mode) bool { return !isAmong(m, explored) })
		if i < 0 {
			return
		}
		explored = append(explored, s.modes[i])
		s.exploreAround(s.modes[i])
	}
}

func isAmong(m mode, modes []mode) bool {
	return slices.ContainsFunc(modes, func(other mode) bool { return slices.Equal(m.at, other.at) })
}

// exploreAround looks for other modes at the mirror images of m, along each axis through it, and along its ridges.
func (s *search) exploreAround(m mode) {
	for _, x := range s.images(s.nearest(m.at)) {
		s.climbIfApart(s.coordinates(x))
	}
	for j := range s.charts {
		s.exploreAlong(m, j, m.at.along(j, 1))
		if p := m.factored(s.orderFrom(j)); p.width[j] > 2*m.conditionalSpread(j) {
			s.exploreAlong(m, j, p.shear[j].with(j, 1))
		}
	}
}

// images returns x with signs changed and with axes exchanged: the usual symmetries of a model.
func (s *search) images(x vector) (images []vector) {
	for signs := 1; signs < 1<<len(x); signs++ {
		image := x.zero()
		for j := range x {
			image[j] = -side(signs>>j&1).sign() * x[j]
		}
		images = append(images, image)
	}
	for j := range x {
		for k := range j {
			if s.charts[j].bound == s.charts[k].bound {
				images = append(images, x.with(j, x[k]).with(k, x[j]))
			}
		}
	}
	return slices.DeleteFunc(images, func(image vector) bool {
		return s.anyAxis(func(j int) bool { return !s.charts[j].holds(image[j]) })
	})
}

func (d *density) anyAxis(holds func(j int) bool) bool {
	for j := range d.charts {
		if holds(j) {
			return true
		}
	}
	return false
}

// exploreAlong climbs from every bump on a line through m, along which the axis moves at unit speed.
func (s *search) exploreAlong(m mode, axis int, direction vector) {
	const rounding = 1e-9 // of a log density far down a tail
	offsets := s.offsetsFrom(m, axis)
	points := make([]vector, len(offsets))
	for i, t := range offsets {
		points[i] = m.at.plus(t, direction)
	}
	values := s.atAll(points)
	bumps := slices.Repeat([]float64{math.NaN()}, len(values))
	for i, t := range offsets {
		inner, outer := i-int(sideOf(t).sign()), i+int(sideOf(t).sign())
		rises := t != 0 && values[i] > values[inner]+peakNoise+rounding*math.Abs(values[i])
		if rises && (outer < 0 || outer == len(values) || values[i] >= values[outer]) {
			bumps[i] = values[i]
		}
	}
	starts := highestFirst(points, bumps)
	for _, u := range starts[:min(len(starts), mostClimbs/4)] {
		if !s.familiar(u) {
			s.climbFrom(u)
		}
	}
}

// offsetsFrom returns ascending distances from m along an axis: zero, a geometric series to each side from just
// outside the mode, and an even cover of the hints.
func (s *search) offsetsFrom(m mode, axis int) []float64 {
	const (
		farInLogs, farInWidths = 12, 100
		beyondMirror           = 3 // times the distance from zero
		leastRange             = 8 // from the nearest of the series to the furthest
		closeRange, closeRatio = 16, 1.25
	)
	c, centre := &s.charts[axis], m.at[axis]
	geometric, even, widths := s.pointsAlong(axis)
	far := float64(farInLogs)
	if from, to := c.hintRange(); !c.Logarithmic() {
		far = max(farInWidths*m.spread(axis), beyondMirror*math.Abs(c.X(centre)), centre-from, to-centre)
	}
	near := min(widths*m.spread(axis), far/leastRange)
	offsets := []float64{0}
	for i := range geometric {
		t := near * math.Pow(far/near, float64(i)/float64(geometric-1))
		offsets = append(offsets, -t, t)
	}
	// However far the series reaches, it must not step over a close neighbour.
	for t := near; !c.Logarithmic() && t < closeRange*near; t *= closeRatio {
		offsets = append(offsets, -t, t)
	}
	for i := range even {
		offsets = append(offsets, c.plausible((float64(i)+0.5)/float64(even))-centre)
	}
	return merged(offsets)
}

// pointsAlong is how many points of each kind a line gets, and how many widths out they start.
func (s *search) pointsAlong(axis int) (geometric, even int, widths float64) {
	const (
		perMode, most = 80, 1000 // even ones: the more modes there are, the closer the next may lie
		pastPeak      = 5        // widths, within which a second mode would show in the integral itself
		// From a narrow mode to the far end of a scale, the first grow by a tenth at a step, and the second by half.
		thorough, usual, usualEven = 60, 16, 40
		// The modes of scales are broad: those of a pair, and under many rows those of more.
		ofPair, ofMore, ofMoreEven = 6, 10, 6
		// Over all axes, since a narrow peak that an integral could ignore may yet be the highest.
		ofMaximum = 240
	)
	axes, c := len(s.charts), &s.charts[axis]
	switch even = min(most, perMode*len(s.modes)) / axes; {
	case !s.integrating:
		return ofMaximum / axes, even, 1
	case s.thorough:
		return thorough, even, pastPeak
	case axes == 2 && c.Logarithmic() && !c.bounded():
		return ofPair, 0, pastPeak
	case axes > 2 && c.Logarithmic() && s.Cost >= costlyRows && s.isSafeByForm():
		return ofMore, ofMoreEven, pastPeak
	}
	return usual, usualEven, pastPeak
}
