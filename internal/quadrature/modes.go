package quadrature

import (
	"cmp"
	"math"
	"slices"
)

const (
	// mostClimbs bounds the number of starting points from which one search climbs.
	mostClimbs = 200
	// peakNoise is the rounding error at which it can pass for a peak.
	peakNoise = 1e-3
)

// search looks for all the modes of a density. It looks cheaply at first, and thoroughly once a
// second mode has shown that there may be more.
type search struct {
	*density
	modes    []mode
	runaways []runaway
	climbs   int
	thorough bool
}

// findModes returns the modes, the greatest first.
func findModes(d *density, thorough bool) []mode {
	s := search{density: d, thorough: thorough}
	starts := s.design(5*len(d.charts), false)
	for n := 64; len(starts) == 0 && n <= 1<<14; n *= 4 {
		starts = s.design(n, true)
	}
	if len(starts) == 0 {
		if inside, found := d.findSupport(point{}, d.orderFrom(0)); found {
			starts = []point{inside.at}
		}
	}
	if len(starts) == 0 {
		return nil
	}
	for len(starts) > 1 && s.noisyAt(starts[0], peakNoise) {
		starts = starts[1:]
	}
	s.climbFrom(starts[0])
	for _, u := range starts[1:min(len(starts), 4)] {
		s.climbIfApart(u)
	}
	s.checkRunaways()
	scans := s.neededScans()
	if len(scans) == 0 || len(s.charts) > 1 { // a scan of the only axis leaves nothing to look for
		s.exploreAround(s.modes[0])
		s.checkRunaways()
		if s.thorough || len(s.modes) > 1 {
			s.thorough = true
			s.exploreWidely()
			s.checkRunaways()
		}
	}
	s.scanAll(scans)
	s.checkRunaways()
	s.rank()
	return s.modes
}

// neededScans leaves out the axes that an integral sums in full.
func (d *density) neededScans() (scans []Scan) {
	if d.form == nil {
		return nil
	}
	for _, scan := range d.form.Scans() {
		scan.Axes = slices.DeleteFunc(slices.Clone(scan.Axes), func(j int) bool {
			c := &d.charts[j]
			return c.limit[above] == c.limit[below] || d.jacobian && c.discrete && c.bound[above]-c.bound[below] < mostEnumerated
		})
		if len(scan.Axes) > 0 {
			scans = append(scans, scan)
		}
	}
	return scans
}

func (s *search) exploreWidely() {
	n := len(s.charts)
	starts := s.design(100*n, false)
	for i, u := range starts[:min(len(starts), 30*n)] {
		if i < 4*(n-1) {
			s.climbFrom(u)
		} else {
			s.climbIfApart(u)
		}
	}
	var explored []point
	for range 4 {
		s.rank()
		i := slices.IndexFunc(s.modes, func(m mode) bool { return !slices.Contains(explored, m.at) })
		if i < 0 {
			return
		}
		explored = append(explored, s.modes[i].at)
		s.exploreAround(s.modes[i])
	}
}

// merit is what modes are ranked by: their mass when integrating, and otherwise their height.
func (s *search) merit(m mode) float64 {
	if s.jacobian {
		return m.logMass()
	}
	return m.value
}

func (s *search) byMerit(a, b mode) int { return cmp.Compare(s.merit(a), s.merit(b)) }

func (s *search) rank() {
	slices.SortStableFunc(s.modes, func(a, b mode) int { return s.byMerit(b, a) })
}

// design returns those of n evenly spread points that have a finite density, the highest first.
// They cover the hints and values of everyday size, or if wide every order of magnitude.
func (s *search) design(n int, wide bool) []point {
	// Multiples of the square roots of primes fill a cube evenly.
	strides := point{math.Sqrt2, math.Sqrt(3), math.Sqrt(5), math.Sqrt(7)}
	points := make([]point, n)
	for i := range points {
		for j := range s.charts {
			c := &s.charts[j]
			_, q := math.Modf(0.5 + float64(i)*strides[j])
			u := c.plausible(q)
			switch {
			case wide && (i>>j)%2 == 0:
				if u = 70 * (q - 0.5); !c.logarithmic() {
					u = math.Sinh(u)
				}
			case i%3 == 2 && !c.discrete:
				u = 8 * (q - 0.5) // a vague prior's quantiles can all be absurd
			}
			points[i][j] = c.u(c.nearest(u))
		}
	}
	return highestFirst(points, s.atAll(points))
}

func highestFirst(points []point, values []float64) []point {
	var order []int
	for i, v := range values {
		if finite(v) {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	sorted := make([]point, len(order))
	for k, i := range order {
		sorted[k] = points[i]
	}
	return sorted
}

// familiar reports whether u is on the top of a known mode.
func (s *search) familiar(u point) bool { return s.modeUnder(u) >= 0 }

// modeUnder returns the place of the known mode on whose top u is, or −1.
func (s *search) modeUnder(u point) int {
	return slices.IndexFunc(s.modes, func(m mode) bool {
		return m.distance(u) < 1 && math.Abs(s.within(u)-m.value) < 1 && (s.jacobian || s.within(u) <= m.value)
	})
}

func (s *search) climbFrom(u point) {
	if s.climbs++; s.climbs <= mostClimbs {
		s.climbWith(u, mode{})
	}
}

// climbWith climbs from u, with the widths of a guess as first steps where it has them. It returns the place of
// the mode where it ends, or −1.
func (s *search) climbWith(u point, guess mode) int {
	if len(s.modes) > 0 && s.noisyAt(u, peakNoise) {
		return -1
	}
	start := mode{at: u}
	for j := range s.charts {
		from, to := s.charts[j].hintRange()
		step := (to - from) / 8
		if s.charts[j].logarithmic() {
			step = min(step, 0.5)
		}
		if guess.spread(j) > 0 {
			step = guess.spread(j)
		} else if len(s.modes) > 0 {
			step = min(step, s.modes[0].spread(j))
		}
		start.basis = append(start.basis, point{}.with(j, max(step, 1e-9*math.Abs(u[j]), 1/extreme)))
	}
	m := ascend(s.within, start, s.familiar)
	if s.jacobian && !s.familiar(m.at) && (m.open || m.degenerate() || s.isSpike(m) || s.noisyAt(m.at, peakNoise)) {
		s.runaways = append(s.runaways, runaway{start, m})
		m = s.tethered(start)
	}
	if known := s.modeUnder(m.at); known >= 0 {
		return known
	}
	s.modes = append(s.modes, m)
	return len(s.modes) - 1
}

// tethered stands in for a mode that runs off along a plateau or down a funnel, by pulling weakly
// towards the start. Whether the integral exists is then for the tails to say.
func (s *search) tethered(start mode) mode {
	m := ascend(func(u point) float64 {
		value := s.within(u)
		for j := range s.charts {
			distance := u[j] - start.at[j]
			if !s.charts[j].logarithmic() {
				distance = math.Asinh(distance / start.basis[j][j])
			}
			value -= distance * distance / 8
		}
		return value
	}, start, nowhere)
	m.value, m.open = s.within(m.at), true
	return m
}

// climbIfApart climbs from u unless the density rises from there towards a known mode.
func (s *search) climbIfApart(u point) {
	value := s.within(u)
	if !finite(value) || s.familiar(u) {
		return
	}
	nearest := slices.MinFunc(s.modes, func(a, b mode) int { return cmp.Compare(a.distance(u), b.distance(u)) })
	between := orZero(s.within(u.plus(0.45, nearest.at.plus(-1, u))))
	if between < value-0.01 || value > nearest.value {
		s.climbFrom(u)
	}
}

// exploreAround looks for other modes at the mirror images of m and along lines through it.
func (s *search) exploreAround(m mode) {
	for _, u := range s.images(m.at) {
		s.climbIfApart(u)
	}
	for j := range s.charts {
		s.scan(m, j, point{}.with(j, 1))
		g := m.guide(s.orderFrom(j))
		if g.scale[j] > 2*m.conditionalSpread(j) {
			s.scan(m, j, g.shear[j].with(j, 1))
		}
	}
}

// images returns u with signs changed and with axes exchanged: the usual symmetries of a model.
func (s *search) images(u point) []point {
	x, n := s.nearest(u), len(s.charts)
	var images []point
	add := func(image point) {
		for j := range n {
			c := &s.charts[j]
			if image[j] < c.limit[below] || image[j] > c.limit[above] {
				return
			}
			image[j] = c.u(image[j])
		}
		images = append(images, image)
	}
	for signs := 1; signs < 1<<n; signs++ {
		image := x
		for j := range n {
			image[j] *= -side(signs >> j & 1).sign()
		}
		add(image)
	}
	for j := range n {
		for k := range j {
			if s.charts[j].bound == s.charts[k].bound {
				add(x.with(j, x[k]).with(k, x[j]))
			}
		}
	}
	return images
}

// scan climbs from every bump on a line through m, along which the axis moves at unit speed.
func (s *search) scan(m mode, axis int, direction point) {
	offsets := s.scanOffsets(m, axis)
	points := make([]point, len(offsets))
	for i, t := range offsets {
		points[i] = m.at.plus(t, direction)
	}
	values := s.atAll(points)
	bumps := make([]float64, len(values))
	for i, t := range offsets {
		bumps[i] = math.NaN()
		inner, outer := i-int(sideOf(t).sign()), i+int(sideOf(t).sign())
		if t != 0 && values[i] > values[inner]+1e-3+1e-9*math.Abs(values[i]) &&
			(outer < 0 || outer == len(values) || values[i] >= values[outer]) {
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

// scanOffsets returns ascending distances from m along an axis: zero, a geometric series to each
// side, and an even cover of the hints.
func (s *search) scanOffsets(m mode, axis int) []float64 {
	c, centre := &s.charts[axis], m.at[axis]
	geometric, even := 6, 0 // enough for a pair of scales, whose modes are broad
	near, far := 5*m.spread(axis), 12.0
	switch {
	case !s.jacobian: // a narrow peak that an integral could ignore may yet be the highest
		geometric, even, near = 240/len(s.charts), min(1000, 80*len(s.modes))/len(s.charts), near/5
	case s.thorough: // the more modes there are, the closer the next may lie
		geometric, even = 60, min(1000, 80*len(s.modes))/len(s.charts)
	case len(s.charts) != 2 || !c.logarithmic() || finite(c.bound[above]-c.bound[below]):
		geometric, even = 16, 40
	}
	from, to := c.hintRange()
	if !c.logarithmic() {
		far = max(100*m.spread(axis), 3*math.Abs(c.x(centre)), centre-from, to-centre)
	}
	near = min(near, far/8)
	offsets := []float64{0}
	for i := range geometric {
		t := near * math.Pow(far/near, float64(i)/float64(geometric-1))
		offsets = append(offsets, -t, t)
	}
	// However far the series reaches, it must not step over a close neighbour.
	for t := near; !c.logarithmic() && t < 16*near; t *= 1.25 {
		offsets = append(offsets, -t, t)
	}
	for i := range even {
		offsets = append(offsets, c.plausible((float64(i)+0.5)/float64(even))-centre)
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}
