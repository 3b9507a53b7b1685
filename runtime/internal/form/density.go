package form

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Density is the formulas of some sites, with their statistics, as functions of a few scalars. It is safe for
// concurrent use.
type Density struct {
	Hazards []Hazard

	scalars []Scalar
	series  []*Series
	terms   []*term
	seams   []seam
	limits  []limit
	scans   []quadrature.Scan
}

// term is one site's share of a Density.
type term struct {
	*program
	// logDensity is the place of the site's log density, or −1 if that has other unknowns or no formula.
	logDensity int
	gauges     []gauge
}

type gauge struct {
	Hazard
	place int
}

// NewDensity prepares the formulas of some sites, and those of their series that are Explosive. Like all that makes
// formulas, it must not run concurrently.
func NewDensity(env conjugacy.Env, sites []*conjugacy.Site, scalars []Scalar, explosive ...*Series) *Density {
	sites = slices.DeleteFunc(slices.Clone(sites), func(site *conjugacy.Site) bool { return env.Cells(site).Len == 0 })
	d := &Density{scalars: scalars, series: explosive}
	d.Hazards = Hazards(sites, d.has)
	for _, s := range explosive {
		d.Hazards = append(d.Hazards, Hazard{Kind: Explosion, Site: s.Site, Moves: expr.Find(expr.Ref, s.node)})
	}
	for _, site := range sites {
		// A plain prior matters only to a scan: its formula does not cancel.
		if len(d.Hazards) > 0 || len(expr.Variables(site.Factor.Inputs()...)) > 0 {
			d.addTerm(env, site)
			d.addLimits(env, site)
			d.addConcaveKinks(env, site)
		}
	}
	d.joinSteps()
	return d
}

// has reports whether an unknown is among the scalars, as plain numbers.
func (d *Density) has(v *expr.Variable) bool {
	return !v.PositiveDefinite && slices.ContainsFunc(d.scalars, func(s Scalar) bool { return s.Var == v })
}

func (d *Density) addTerm(env conjugacy.Env, site *conjugacy.Site) {
	t := &term{program: newProgram(env, site, d.scalars), logDensity: -1}
	isFormula := site.LogDensity != nil && expr.Find(expr.LogProb, site.LogDensity) == nil
	logDensity := site.LogDensity
	if slices.ContainsFunc(d.Hazards, func(h Hazard) bool { return h.Site == site && h.Kind == Mixture }) {
		logDensity = likeliestState(site, stateOf(site, d.has))
	}
	t.series = slices.DeleteFunc(slices.Clone(d.series), func(s *Series) bool { return s.Site != site })
	if isFormula && computable(logDensity, d.scalars, t.series...) {
		t.logDensity = t.add(expr.Accurate(logDensity))
	}
	for _, h := range d.Hazards {
		switch {
		case h.Site != site:
		case h.Kind == Folded || h.Kind == Explosion:
			d.addScan(h, d.axesOf(h.Moves))
		case h.Kind == Mixture:
			d.addScan(h, d.axesOf(h.Moves))
			if t.logDensity >= 0 {
				for _, lead := range leads(site, stateOf(site, d.has)) {
					t.gauges = append(t.gauges, gauge{h, t.add(lead)})
				}
			}
		case !computable(h.gauge, d.scalars):
		case h.Kind == Step && len(h.Moves) == 1:
			s := seam{newProgram(env, site, d.scalars), h}
			s.add(h.gauge)
			d.seams = append(d.seams, s)
			d.addScans(h, s.program)
		default:
			t.gauges = append(t.gauges, gauge{h, t.add(h.gauge)})
			d.addScans(h, t.program)
		}
	}
	if len(t.steps) > 0 {
		d.terms = append(d.terms, t)
	}
}

// axesOf returns the axes of every element of some unknowns.
func (d *Density) axesOf(refs []*expr.Node) (axes []int) {
	for axis, s := range d.scalars {
		if slices.ContainsFunc(refs, func(ref *expr.Node) bool { return ref.Var == s.Var }) {
			axes = append(axes, axis)
		}
	}
	return axes
}

// addScans asks for a scan over the axes that move a hazard together, in any row.
func (d *Density) addScans(h Hazard, p *program) {
	rows := 1
	for _, ref := range h.Moves {
		rows = max(rows, len(p.steps[p.places[ref]].axes))
	}
	for row := range rows {
		d.addScan(h, p.axesUnder(h.Moves, row))
	}
}

// addScan merges a scan with those that share an axis with it.
func (d *Density) addScan(h Hazard, axes []int) {
	if len(axes) == 0 {
		return
	}
	scan := quadrature.Scan{Axes: axes, Periodic: h.Kind == Periodic, Spiked: h.Kind == Explosion}
	if h.Kind == HeavyTail || h.Kind == Bump {
		scan.Scales = d.axesOf(h.Scales)
	}
	d.scans = slices.DeleteFunc(d.scans, func(other quadrature.Scan) bool {
		shared := slices.ContainsFunc(other.Axes, func(axis int) bool { return slices.Contains(axes, axis) })
		if shared {
			scan.Axes, scan.Scales = union(other.Axes, scan.Axes), union(other.Scales, scan.Scales)
			scan.Periodic, scan.Spiked = scan.Periodic || other.Periodic, scan.Spiked || other.Spiked
		}
		return shared
	})
	d.scans = append(d.scans, scan)
}

// joinSteps adds a scan over all the axes with steps, since a short stretch between two shows along neither alone.
func (d *Density) joinSteps() {
	var axes []int
	for _, s := range d.seams {
		if s.Site != nil {
			axes = union(axes, d.axesOf(s.Moves))
		}
	}
	if len(axes) > 1 {
		d.scans = append(d.scans, quadrature.Scan{Axes: axes})
	}
}

// Scans returns the sets of axes along which there may be several peaks.
func (d *Density) Scans() []quadrature.Scan { return d.scans }

// Rounding bounds the rounding error of the sites that have no unknowns but the scalars, and no series.
func (d *Density) Rounding(x []float64) (bound float64) {
	for _, t := range d.terms {
		if t.logDensity >= 0 && len(t.series) == 0 {
			bound += t.rounding(t.logDensity, x)
		}
	}
	return bound
}

// roughest is the row and formula that change most over a box.
type roughest struct {
	*enclosure
	row, place int
	size       float64
	measure    func(expr.Interval) float64
}

// Inspect bounds the sites that have no unknowns but the scalars, and measures how far the box is from being resolved.
//
// A box is resolved once every hazard changes too little in it to make two peaks, and no row's log density changes
// by more than 2, or by more than the box lies below what matters. Neither grows with the number of rows.
func (d *Density) Inspect(box quadrature.Box, best float64) quadrature.Inspection {
	var bound float64
	var byGauge, byDensity roughest
	for _, t := range d.terms {
		e := t.newEnclosure()
		undecided := make([]float64, len(t.gauges))
		for row := range t.rows {
			e.run(row, box.Lo, box.Hi, row > 0)
			if t.logDensity >= 0 {
				r := e.ranges[t.logDensity]
				if bound += r.Hi; width(r) > byDensity.size {
					byDensity = roughest{e, row, t.logDensity, width(r), width}
				}
			}
			for k := range t.gauges {
				if g := &t.gauges[k]; g.Kind == Step {
					undecided[k] += g.countStep(e.ranges[g.place], t.rows)
					byGauge.consider(roughest{e, row, g.place, undecided[k], width})
				} else if size := g.measure(e.ranges[g.place]); size > byGauge.size {
					byGauge = roughest{e, row, g.place, size, g.measure}
				}
			}
		}
	}
	if math.IsNaN(bound) { // one row is impossible, and another has no bound
		bound = math.Inf(-1)
	}
	for _, s := range d.series {
		if s.roughness(box.Lo, box.Hi) > 1 {
			return quadrature.Inspection{Bound: bound + s.logHeadroom(box), Blame: blame(box, s.roughness)}
		}
	}
	const allowedChange = 2
	byDensity.size /= max(allowedChange, best-bound)
	byGauge.consider(byDensity)
	result := quadrature.Inspection{Bound: bound, Resolved: !(byGauge.size > 1)}
	if !result.Resolved {
		result.Blame = blame(box, byGauge.over)
	}
	return result
}

func (r *roughest) consider(other roughest) {
	if other.size > r.size {
		*r = other
	}
}

func (r *roughest) over(lo, hi []float64) float64 {
	r.run(r.row, lo, hi, false)
	return r.measure(r.ranges[r.place])
}

// blame measures the change along each axis alone, through the middle of the box.
func blame(box quadrature.Box, change func(lo, hi []float64) float64) []float64 {
	shares := make([]float64, len(box.Middle))
	lo, hi := slices.Clone(box.Middle), slices.Clone(box.Middle)
	for axis, middle := range box.Middle {
		if lo[axis], hi[axis] = box.Lo[axis], box.Hi[axis]; lo[axis] < hi[axis] {
			shares[axis] = change(lo, hi)
		}
		lo[axis], hi[axis] = middle, middle
	}
	return shares
}

func width(r expr.Interval) float64 { return r.Hi - r.Lo }

// measure is the range of a hazard's gauge, as a multiple of the most in which it cannot make two peaks.
func (g *gauge) measure(r expr.Interval) float64 {
	switch g.Kind {
	case Periodic: // a square doubles the frequency, which leaves two samples a period
		return width(r) / (math.Pi / 2)
	case SmoothStep: // a third of its rise
		top, _ := special.Logistic(r.Hi)
		bottom, _ := special.Logistic(r.Lo)
		return 3 * (top - bottom)
	case Mixture:
		return measureLead(r)
	case Bump: // exp(−z²) is resolved where 1 + z² is
		far := max(-r.Lo, r.Hi)
		return (1 + far) / (1 + max(r.Lo, -r.Hi, 0)) / 2
	}
	// 1 + z² may double. That allows z from 0 to 1, where log(1 + z²) is convex, and further out a factor of √2.
	return (g.offset + r.Hi) / max(g.offset+r.Lo, 0) / 2
}

// countStep is what one row adds to the measure of a step that several scalars move. Their planes cut a box into
// too many pieces to visit, so it counts as resolved once few of them cross it.
func (g *gauge) countStep(r expr.Interval, rows int) float64 {
	const fewRows, smallShare = 2, 1.0 / 32
	if r.Sign() != 0 {
		return 0
	}
	return 1 / max(fewRows, smallShare*float64(rows))
}
