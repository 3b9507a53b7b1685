package dist

import (
	"math"
	"slices"
	"sort"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// table is a density cut into panels on which quadrature is reliable: narrow at each peak, and growing
// or shrinking geometrically toward the ends. Beyond the outermost edges it follows the power law of that end.
type table struct {
	support      Support
	log          func(float64) float64 // the density up to a constant
	logTotal     float64               // that constant
	centre       float64               // the highest peak
	width        float64               // of that peak
	lower, upper tail.Reading
	edges        []float64
	below, above []float64 // P(X <= edge) and P(X > edge)
}

// negligible is a drop in a log probability that takes it out of the range of float64.
const negligible = 750

func newTable(s Support, logDensity func(float64) float64) *table {
	t := &table{support: s, log: logDensity, width: 1}
	peaks := findPeaks(t.height, t.scanGrid(), s.Discrete)
	if len(peaks) == 0 {
		peaks = []peak{{x: s.Clamp(0)}}
	}
	t.centre, t.width = peaks[0].x, t.widthAt(peaks[0])
	t.logTotal = t.logProb(t.centre) + special.Log(t.width) // near enough to keep the sums in range
	t.lower = tail.Read(t.logProb, s, false, t.centre, t.width)
	t.upper = tail.Read(t.logProb, s, true, t.centre, t.width)
	for _, p := range peaks {
		if p.height >= peaks[0].height-negligible {
			width := t.widthAt(p)
			t.edges = append(t.edges, p.x)
			t.march(p.x, width, false)
			t.march(p.x, width, true)
		}
	}
	slices.Sort(t.edges)
	t.edges = slices.Compact(t.edges)
	t.accumulate()
	return t
}

func (t *table) logProb(x float64) float64 {
	if t.support.Contains(x) && !math.IsInf(x, 0) {
		if value := t.log(x); !math.IsNaN(value) {
			return value - t.logTotal
		}
	}
	return -inf()
}

func (t *table) density(x float64) float64 { return math.Exp(t.logProb(x)) }

// room is the distance from x to each end, counting an atom at an end as a unit wide.
func (t *table) room(x float64) (below, above float64) {
	below, above = x-t.support.Lower, t.support.Upper-x
	if t.support.Discrete {
		return below + 1, above + 1
	}
	return below, above
}

// height is the log density in a coordinate that sends finite ends to infinity, where it has a peak
// even if the density itself is monotone.
func (t *table) height(x float64) float64 {
	height := t.logProb(x)
	below, above := t.room(x)
	for _, room := range [2]float64{below, above} {
		if room <= 0 {
			return -inf()
		}
		if !math.IsInf(room, 1) {
			height += special.Log(room)
		}
	}
	return height
}

// scanGrid has points at every order of magnitude from zero and from each finite end.
func (t *table) scanGrid() []float64 {
	s := t.support
	grid := []float64{0, s.Lower, s.Upper}
	farthest := 900.0
	if s.Discrete {
		farthest = 44 // differences of lgamma are noise beyond this
	}
	for exponent := 0.0; exponent <= farthest; exponent += max(0.5, exponent/8) {
		for _, distance := range [2]float64{math.Exp2(exponent), math.Exp2(-exponent)} {
			grid = append(grid, distance, -distance, s.Lower+distance, s.Upper-distance)
		}
	}
	for share := 1.0 / 64; share < 1; share += 1.0 / 64 {
		grid = append(grid, s.Lower+share*(s.Upper-s.Lower))
	}
	if s.Discrete {
		for i, x := range grid {
			grid[i] = math.Round(x)
		}
	}
	return slices.DeleteFunc(grid, func(x float64) bool { return !s.Contains(x) })
}

// widthAt is a distance over which the height falls from a peak by about 1, on the gentler side.
func (t *table) widthAt(p peak) float64 {
	top := t.height(p.x)
	within := func(width float64) bool { return max(t.height(p.x-width), t.height(p.x+width)) > top-1 }
	width := 1.0
	for width < 1/tiny && within(2*width) {
		width *= 2
	}
	for !t.support.Discrete && width > tiny && !within(width) {
		width /= 2
	}
	return width
}

// march adds edges from a peak toward one end, until the density is negligible or follows that end's power law.
func (t *table) march(x, stride float64, upper bool) {
	sign, out := -1.0, t.lower
	if upper {
		sign, out = 1, t.upper
	}
	stop := out.Cut
	if t.support.Discrete && !upper && stop == t.support.Lower {
		stop-- // a panel leaves out its lower edge
	}
	for sign*(stop-x) > 0 && math.Abs(x) < 1/tiny {
		ahead, behind := t.room(x)
		if upper {
			ahead, behind = behind, ahead
		}
		stride = min(stride, ahead/2, 2*behind)
		if t.support.Discrete {
			stride = math.Ceil(stride)
		}
		const rounding, level = 1e-15, 1e-6 // so near a bound at which it is finite, a density is level
		next := x + sign*stride
		if sign*(next-stop) > 0 || ahead < rounding*math.Abs(x) ||
			out.Power == 1 && ahead < level*min(t.width, math.Abs(stop)) {
			next = stop
		}
		x = next
		t.edges = append(t.edges, x)
		if t.logProb(x)+special.Log(stride) < -negligible {
			return
		}
		stride *= 2
	}
}

// integrate is the integral or sum of f over (a, b].
func (t *table) integrate(f func(float64) float64, a, b, floor float64) float64 {
	if t.support.Discrete {
		return numeric.Sum(f, a, b, floor)
	}
	return numeric.Integrate(f, a, b, floor)
}

// accumulate fills below and above, and normalises the density.
func (t *table) accumulate() {
	last := len(t.edges) - 1
	t.below, t.above = make([]float64, last+1), make([]float64, last+1)
	outer := func(out tail.Reading, edge float64) float64 {
		if out.Power == 0 && edge <= out.Origin || edge == out.Origin || math.IsInf(out.Power, 1) ||
			t.density(edge) == 0 {
			return 0
		}
		return t.density(edge) * math.Abs(edge-out.Origin) / max(out.Power, 0)
	}
	t.below[0], t.above[last] = outer(t.lower, t.edges[0]), outer(t.upper, t.edges[last])
	for i := range last {
		t.above[i] = t.integrate(t.density, t.edges[i], t.edges[i+1], 0)
		t.below[i+1] = t.below[i] + t.above[i]
	}
	total := t.below[last] + t.above[last]
	for i := last - 1; i >= 0; i-- {
		t.above[i] += t.above[i+1]
	}
	for i := range t.edges {
		t.below[i] /= total
		t.above[i] /= total
	}
	t.logTotal += special.Log(total)
}

// side is P(X > x) if upper, and otherwise P(X <= x), for x inside the support.
func (t *table) side(x float64, upper bool) float64 {
	i, _ := slices.BinarySearch(t.edges, x)
	if i > 0 && i < len(t.edges) {
		if upper {
			return min(1, t.above[i]+t.integrate(t.density, x, t.edges[i], t.above[i]))
		}
		return min(1, t.below[i-1]+t.integrate(t.density, t.edges[i-1], x, t.below[i-1]))
	}
	out, edge, mass := t.end(i > 0)
	if mass > 0 {
		mass *= math.Exp(-out.Power * math.Abs(logRatio(math.Abs(x-out.Origin), math.Abs(edge-out.Origin))))
	}
	if upper == (i > 0) {
		return mass
	}
	return 1 - mass
}

// end returns one end, the edge where it starts and the probability beyond that edge.
func (t *table) end(upper bool) (out tail.Reading, edge, mass float64) {
	if last := len(t.edges) - 1; upper {
		return t.upper, t.edges[last], t.above[last]
	}
	return t.lower, t.edges[0], t.below[0]
}

// guess returns the middle and the width of the panel that holds a quantile, or the outermost one.
func (t *table) guess(level special.Level) (middle, width float64) {
	i := sort.Search(len(t.edges)-1, func(i int) bool {
		return level.Upper && t.above[i] <= level.P || !level.Upper && t.below[i] >= level.P
	})
	a, b := t.edges[max(i-1, 0)], t.edges[i]
	return a/2 + b/2, b - a
}

// moments is the mean and variance of Xᵏ.
func (t *table) moments(k float64) (mean, variance float64) {
	centre := special.Pow(t.centre, k)
	mean = centre + t.moment(k, centre, 1)
	if math.IsNaN(mean) {
		return mean, mean
	}
	return mean, t.moment(k, mean, 2)
}

// moment is the mean of (Xᵏ − about)ⁿ for n of 1 or 2, and NaN if an end makes it infinite.
func (t *table) moment(k, about, n float64) float64 {
	integrand := func(x float64) float64 {
		density := t.density(x)
		if density == 0 {
			return 0
		}
		gap := special.Pow(x, k) - about
		if n == 2 {
			density *= gap
		}
		return density * gap
	}
	// Panels are taken from the centre outward, so that far ones need little accuracy of their own.
	middle, _ := slices.BinarySearch(t.edges, t.centre)
	sum, size := 0.0, 0.0
	add := func(i int) {
		value := t.integrate(integrand, t.edges[i], t.edges[i+1], size/100)
		sum, size = sum+value, size+math.Abs(value)
	}
	for i := middle; i < len(t.edges)-1; i++ {
		add(i)
	}
	for i := middle - 1; i >= 0; i-- {
		add(i)
	}
	return sum + t.outerMoment(false, k, about, n) + t.outerMoment(true, k, about, n)
}

// outerMoment is the part of moment that lies beyond one outermost edge. There Xᵏ is base + span*Rᵏ,
// where R, the distance from the origin as a share of the edge's, follows a power law.
func (t *table) outerMoment(upper bool, k, about, n float64) float64 {
	out, edge, mass := t.end(upper)
	infinite := math.IsInf(t.support.Bound(upper), 0)
	base, growth := 0.0, k
	if k == 1 || !infinite && out.Origin != 0 {
		base, growth = special.Pow(out.Origin, k), 1
	}
	if !infinite {
		growth = -growth
	}
	if growth > 0 && out.Power <= n*growth {
		return math.NaN()
	}
	if mass == 0 {
		return 0
	}
	offset, span := base-about, special.Pow(edge, k)-base
	first, second := span*out.Power/(out.Power-growth), span*span*out.Power/(out.Power-2*growth)
	if n == 1 {
		return mass * (offset + first)
	}
	return mass * (offset*offset + 2*offset*first + second)
}

// numericMoments is the mean and variance of Xᵏ by quadrature. The ends of d say which exist.
func numericMoments(d Dist, k float64) (mean, variance float64) {
	s := d.Support()
	lower, upper := endsOf(d)
	limit := inf() // moments of Xᵏ exist below this order
	if k > 0 && math.IsInf(s.Upper, 1) {
		limit = upper.Power / k
	}
	if k > 0 && math.IsInf(s.Lower, -1) || k < 0 && s.Lower == 0 {
		limit = min(limit, lower.Power/math.Abs(k))
	}
	if limit <= 1 {
		return math.NaN(), math.NaN()
	}
	mean, variance = newTable(s, d.LogProb).moments(k)
	return mean, existsIf(limit > 2, variance)
}
