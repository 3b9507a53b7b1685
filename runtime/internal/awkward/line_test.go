package awkward

import (
	"math"
	"slices"
)

// effort is how hard brute force tries. The two efforts share no inner nodes and reach out to different distances,
// so their difference shows how far either can be trusted.
type effort struct {
	tolerance float64   // of each panel, as a share of the integral
	reach     float64   // an open end stops at exp(reach) scales; the square of that must not overflow
	parts     []float64 // where each first panel is cut again
}

var (
	quick    = effort{tolerance: 1e-7, reach: 160}
	thorough = effort{tolerance: 1e-10, reach: 320, parts: []float64{0.29, 0.61}}
)

// axis is the range of one number x, as an increasing function of a coordinate u in which its density is smooth.
type axis struct {
	fromU     func(u float64) (x, logJacobian float64)
	toU       func(x float64) float64
	low, high float64 // of u; infinite at an open end
	// marks are values of x at which something happens. Whoever makes a model knows where its peaks and jumps
	// lie, so brute force need not search for them.
	marks []float64
}

func wholeLine(centre, scale float64, marks ...float64) axis {
	logScale := math.Log(scale / 2)
	return axis{
		fromU: func(u float64) (float64, float64) {
			e := math.Exp(u)
			return centre + scale*(e-1/e)/2, logScale + math.Log(e+1/e)
		},
		toU: func(x float64) float64 { return math.Asinh((x - centre) / scale) },
		low: math.Inf(-1), high: math.Inf(1), marks: marks,
	}
}

func positive(scale float64, marks ...float64) axis {
	logScale := math.Log(scale)
	return axis{
		fromU: func(u float64) (float64, float64) { return scale * math.Exp(u), logScale + u },
		toU:   func(x float64) float64 { return math.Log(x / scale) },
		low:   math.Inf(-1), high: math.Inf(1), marks: marks,
	}
}

func between(low, high float64, marks ...float64) axis {
	return axis{
		fromU: func(u float64) (float64, float64) { return u, 0 },
		toU:   func(x float64) float64 { return x },
		low:   low, high: high, marks: marks,
	}
}

func (a axis) marked(marks ...float64) axis {
	a.marks = slices.Concat(a.marks, marks)
	return a
}

// cuts returns the ends of the first panels.
func (a axis) cuts(e effort) []float64 {
	low, high := a.low, a.high
	var cuts []float64
	if math.IsInf(low, 0) {
		low, high, cuts = -e.reach, e.reach, []float64{-30, -8, -2, 0, 2, 8, 30}
	}
	for _, x := range a.marks {
		if u := a.toU(x); u > low && u < high {
			cuts = append(cuts, u)
		}
	}
	cuts = append(cuts, low, high)
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for k := range len(cuts) - 1 {
		for _, part := range e.parts {
			cuts = append(cuts, cuts[k]+part*(cuts[k+1]-cuts[k]))
		}
	}
	slices.Sort(cuts)
	return cuts
}

// degree is that of the Chebyshev interpolant on a panel. Its nodes include the panel's ends, so that a peak on a
// mark is always seen.
const degree = 16

type values = [degree + 1]float64

// On [-1, 1]: the nodes, the matrix from values to Chebyshev coefficients, and the Clenshaw–Curtis weights.
var nodes, toCoefficients, weights = chebyshev()

func chebyshev() (nodes values, toCoefficients [degree + 1]values, weights values) {
	halfAtEnds := func(k int) float64 {
		if k == 0 || k == degree {
			return 0.5
		}
		return 1
	}
	for k := range nodes {
		angle := math.Pi * float64(degree-k) / degree
		nodes[k] = math.Cos(angle)
		for j := range toCoefficients {
			toCoefficients[j][k] = 2 * halfAtEnds(j) * halfAtEnds(k) * math.Cos(float64(j)*angle) / degree
			if j%2 == 0 {
				weights[k] += toCoefficients[j][k] * 2 / float64(1-j*j)
			}
		}
	}
	return nodes, toCoefficients, weights
}

func dot(a, b *values) (sum float64) {
	for k := range a {
		sum += a[k] * b[k]
	}
	return sum
}

// panel holds a density on one stretch of u, relative to its greatest value there.
type panel struct {
	low, high  float64
	x, density values
	logTop     float64
}

// upTo integrates the panel's interpolant from -1 to t.
func (p *panel) upTo(t float64) float64 {
	var rise [degree + 2]float64 // Tⱼ(t) - Tⱼ(-1)
	before, now, sign := t, 1.0, 1.0
	for j := range rise {
		rise[j] = now - sign
		before, now, sign = now, 2*t*now-before, -sign
	}
	sum := dot(&toCoefficients[0], &p.density)*rise[1] + dot(&toCoefficients[1], &p.density)*rise[2]/4
	for j := 2; j <= degree; j++ {
		sum += dot(&toCoefficients[j], &p.density) * (rise[j+1]/float64(j+1) - rise[j-1]/float64(j-1)) / 2
	}
	return sum
}

// line is a density of one number, on panels that are halved wherever an integrand needs it.
type line struct {
	axis
	logDensity  func(x float64) float64
	effort      effort
	panels      []*panel
	firstPanels int // how many the marks gave
	logMass     float64
	// The greatest density met, and where.
	logPeak, peak float64
}

func newLine(a axis, e effort, logDensity func(x float64) float64) *line {
	l := &line{axis: a, logDensity: logDensity, effort: e, logPeak: math.Inf(-1)}
	cuts := a.cuts(e)
	for k := range len(cuts) - 1 {
		l.panels = append(l.panels, l.newPanel(cuts[k], cuts[k+1]))
	}
	l.firstPanels = len(l.panels)
	sum, logScale := l.integrate(func(float64) float64 { return 1 })
	l.logMass = math.Log(sum) + logScale
	return l
}

// inset moves a panel's end nodes inward, past the rounding of a mark, so that each sees its own side of a jump.
const inset = 1e-13

func insetOf(low, high float64) float64 {
	return min(inset*max(1, math.Abs(low), math.Abs(high)), (high-low)/1000)
}

func (l *line) newPanel(low, high float64) *panel {
	p := &panel{low: low, high: high, logTop: math.Inf(-1)}
	margin := insetOf(low, high)
	for k, t := range nodes {
		x, logJacobian := l.fromU(min(max(p.at(t), low+margin), high-margin))
		logDensity := l.logDensity(x)
		if math.IsNaN(logDensity) { // ∞ - ∞, far out
			logDensity = math.Inf(-1)
		}
		if logDensity > l.logPeak {
			l.logPeak, l.peak = logDensity, x
		}
		p.x[k], p.density[k] = x, logDensity+logJacobian
		p.logTop = max(p.logTop, p.density[k])
	}
	for k, logDensity := range p.density {
		if p.density[k] = 0; logDensity > p.logTop-underflow {
			p.density[k] = math.Exp(logDensity - p.logTop)
		}
	}
	return p
}

func (p *panel) at(t float64) float64 { return (p.low+p.high)/2 + t*(p.high-p.low)/2 }

// underflow is the log of the least ratio of two densities that is kept.
const underflow = 700

// estimate is one panel's part of an integral, in units of the panel's greatest density.
type estimate struct {
	*panel
	sum, size, err float64
}

func (p *panel) estimate(g func(x float64) float64, logScale float64) estimate {
	e := estimate{panel: p}
	var f values
	for k, density := range p.density {
		if density > 0 && p.logTop > logScale-underflow {
			f[k] = density * g(p.x[k]) * (p.high - p.low) / 2
			e.sum, e.size = e.sum+weights[k]*f[k], e.size+weights[k]*math.Abs(f[k])
		}
	}
	e.err = math.Abs(dot(&toCoefficients[degree], &f)) + math.Abs(dot(&toCoefficients[degree-1], &f))
	return e
}

// integrate returns the integral of g times the density, as sum·exp(logScale).
func (l *line) integrate(g func(x float64) float64) (sum, logScale float64) {
	const passes, mostNewPanels = 60, 600 // what has not settled by then shows as a difference between efforts
	logScale = math.Inf(-1)
	for _, p := range l.panels {
		logScale = max(logScale, p.logTop)
	}
	if math.IsInf(logScale, -1) {
		return 0, 0
	}
	parts := make([]estimate, len(l.panels))
	for k, p := range l.panels {
		parts[k] = p.estimate(g, logScale)
	}
	limit := len(parts) + 3*l.firstPanels + mostNewPanels
	var shares []float64
	for pass, settled := 0, false; !settled; pass++ {
		var size float64
		sum, shares = 0, shares[:0]
		for _, part := range parts {
			share := math.Exp(part.logTop - logScale)
			sum, size, shares = sum+share*part.sum, size+share*part.size, append(shares, share)
		}
		if pass == passes || len(parts) > limit {
			break
		}
		// A log density of great size has no digits left to resolve.
		allowed := size * max(l.effort.tolerance, 1e-14*math.Abs(logScale))
		settled = true
		for k, share := range shares {
			part := parts[k]
			if middle := part.at(0); share*part.err > allowed && part.high-part.low > inset*math.Abs(middle) {
				left, right := l.newPanel(part.low, middle), l.newPanel(middle, part.high)
				logScale, settled = max(logScale, left.logTop, right.logTop), false
				parts[k] = left.estimate(g, logScale)
				parts = append(parts, right.estimate(g, logScale))
			}
		}
	}
	l.panels = l.panels[:0]
	for _, part := range parts {
		l.panels = append(l.panels, part.panel)
	}
	return sum, logScale
}

func (l *line) mean(g func(x float64) float64) float64 {
	sum, logScale := l.integrate(g)
	return sum * math.Exp(logScale-l.logMass)
}

// below returns P(q(x) ≤ c). q may cross c once between two nodes, so its turning points must be marks.
func (l *line) below(q func(x float64) float64, c float64) (probability float64) {
	const negligible = 1e-18
	for _, p := range l.panels {
		share := math.Exp(p.logTop-l.logMass) * (p.high - p.low) / 2
		if !(share > negligible) {
			continue
		}
		holds := func(t float64) bool {
			x, _ := l.fromU(p.at(t))
			return q(x) <= c
		}
		// q may cross c within the inset, or jump across it at the very end, so both are stops.
		margin := 2 * insetOf(p.low, p.high) / (p.high - p.low)
		stops := slices.Concat([]float64{-1, -1 + margin}, nodes[1:degree], []float64{1 - margin, 1})
		inside := holds(-1)
		for k := 1; k < len(stops); k++ {
			if holds(stops[k]) == inside {
				continue
			}
			from, to := stops[k-1], stops[k]
			for range 40 {
				middle := (from + to) / 2
				if holds(middle) == inside {
					from = middle
				} else {
					to = middle
				}
			}
			if inside = !inside; inside {
				probability -= share * p.upTo(from)
			} else {
				probability += share * p.upTo(from)
			}
		}
		if inside {
			probability += share * dot(&weights, &p.density)
		}
	}
	return probability
}
