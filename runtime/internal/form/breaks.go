package form

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// seam is a formula in one scalar that changes sign wherever a density may jump or kink. It is its program's last step.
type seam struct {
	*program
	Hazard // with no Site for a concave kink
}

// addConcaveKinks notes the kinks of a family's own, as Laplace has at each row. They are no hazard, but a rule can
// agree with a finer one across a few of them by chance. Very many are each too slight for that to matter.
func (d *Density) addConcaveKinks(env conjugacy.Env, site *conjugacy.Site) {
	const fewRows = 100
	stepped := slices.ContainsFunc(d.Hazards, func(h Hazard) bool { return h.Site == site && h.Kind == Step })
	if stepped || env.Cells(site).Len > fewRows {
		return
	}
	for _, kink := range expr.Find(expr.Abs, site.LogDensity) {
		if refs := expr.Find(expr.Ref, kink); len(refs) == 1 && computable(kink, d.scalars) {
			s := seam{newProgram(env, site, d.scalars), Hazard{Kind: Step, Moves: refs}}
			s.add(kink.Args[0])
			d.seams = append(d.seams, s)
		}
	}
}

// Breaks returns the values of one scalar, from lo to hi and in order, at which the density may jump or kink
// whatever the others are. It fails if there are too many, as mod has on the whole line.
func (d *Density) Breaks(axis int, lo, hi float64) (breaks []float64, ok bool) {
	const boxesPerZero, spareZeros = 2 * 64, 4096 // beyond two for each row
	for _, s := range d.seams {
		rows := 1
		if s.steps[len(s.steps)-1].byRow {
			rows = s.rows
		}
		search := zeroSearch{
			enclosure: s.newEnclosure(), axis: axis, boxes: boxesPerZero * (2*rows + spareZeros),
			lo: make([]float64, len(d.scalars)), hi: make([]float64, len(d.scalars)),
		}
		for search.row = range rows {
			fault.Check(s.env.Context().Err())
			if slices.Contains(s.axesUnder(s.Moves, search.row), axis) {
				search.within(lo, hi)
			}
		}
		if breaks = append(breaks, search.zeros...); search.boxes < 0 {
			return nil, false
		}
	}
	slices.Sort(breaks)
	return slices.Compact(breaks), true
}

// zeroSearch finds every zero of a seam in a row by interval bisection, which drops a stretch once its sign is sure.
type zeroSearch struct {
	*enclosure
	axis, row int
	lo, hi    []float64
	boxes     int // that may yet be tried
	zeros     []float64
}

func (z *zeroSearch) within(lo, hi float64) {
	if z.boxes--; z.boxes < 0 {
		return
	}
	z.lo[z.axis], z.hi[z.axis] = lo, hi
	z.run(z.row, z.lo, z.hi, false)
	if r := z.ranges[len(z.ranges)-1]; !(r.Lo < 0 && r.Hi >= 0) {
		return
	}
	if middle := between(lo, hi); middle == lo || middle == hi {
		z.zeros = append(z.zeros, hi)
	} else {
		z.within(lo, middle)
		z.within(middle, hi)
	}
}

// between halves the number of floats from lo to hi, so that 64 steps cross every order of magnitude.
func between(lo, hi float64) float64 {
	if lo < 0 && hi > 0 {
		return 0
	}
	bits := (math.Float64bits(math.Abs(lo)) + math.Float64bits(math.Abs(hi))) / 2
	return math.Copysign(math.Float64frombits(bits), lo+hi)
}
