package derived

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// mostKeptNodes bounds the curves that a mesh remembers beyond those of its grid.
const mostKeptNodes = 50_000

// mesh is a surface on a pair of grids.
type mesh struct {
	*surface
	across, along *grid  // outer and inner
	breaks        []span // of the outer
	curves        map[float64]*curve
}

func (s *surface) newMesh(deep bool) *mesh {
	outerParts := 1
	if s.outer.whole {
		outerParts = mostPartsOfTwo
	}
	h := &mesh{surface: s, across: s.outer.grid(outerParts, deep), along: s.inner.grid(s.parts, deep),
		curves: map[float64]*curve{}}
	steady := true
	for i, t := range h.across.ts {
		steady = h.curve(t, h.across.xs[i]).steady && steady
	}
	if s.outer.single() {
		return h
	}
	h.breakAcross()
	if !steady {
		h.breakAtSummits((*curve).extent, s.sketch.at(0), s.sketch.unit())
	}
	middle := h.curve(h.across.ts[h.across.size/2], h.across.xs[h.across.size/2])
	for k, seam := range middle.seams {
		if seam.turns {
			h.breakAtSummits(func(c *curve) span { return c.seams[k].extent }, 0, seam.extent.hi-seam.extent.lo)
		}
	}
	slices.SortFunc(h.breaks, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	return h
}

// breakAcross finds the turns, poles and seams that lie across the outer axis. They show at the same place in any
// two cross-sections.
func (h *mesh) breakAcross() {
	const samePlace = 1e-3 // in normal scores
	var sections [2]*curve
	for i, z := range [...]float64{-0.7, 0.9} { // ordinary values, with no symmetry between them
		b := h.inner.at(h.inner.edge(z))
		sections[i] = h.across.scan(h.section(func(g Binary) func(float64) float64 {
			return func(a float64) float64 { return g(a, b) }
		}))
		h.unresolved = max(h.unresolved, sections[i].unresolved)
	}
	for _, gap := range sections[0].breaks {
		if slices.ContainsFunc(sections[1].breaks, func(other span) bool {
			return math.Abs(other.lo-gap.lo) < samePlace
		}) {
			h.breaks = append(h.breaks, gap)
		}
	}
}

// breakAtSummits puts a node at the lowest and the highest point of the surface or of a seam, around which the
// region beyond a level can be too small for the outer grid to see. Its values lie about center, in steps of unit.
func (h *mesh) breakAtSummits(extent func(*curve) span, center, unit float64) {
	const (
		level     = 1e-8 // a summit that stands out by fewer units is rounding on a ridge, as that of abs(a − b)
		tolerance = 1e-7 // in normal scores; a smooth summit is level to rounding within this
	)
	ts := slices.Compact(slices.Clone(h.across.ts))
	for _, sign := range [...]float64{1, -1} {
		height := func(t float64) float64 {
			values := extent(h.curve(t, h.outer.at(t)))
			if sign < 0 {
				return center - values.lo
			}
			return values.hi - center
		}
		heights := make([]float64, len(ts))
		for i, t := range ts {
			heights[i] = height(t)
		}
		i := slices.Index(heights, slices.Max(heights))
		if i < 1 || i == len(ts)-1 {
			continue
		}
		onPoles := math.Abs(heights[i]) >= unit/level
		if drop := heights[i] - min(heights[i-1], heights[i+1]); drop > level*unit && !onPoles {
			top := h.outer.search(ts[i-1], ts[i+1], tolerance).Peak(height, numeric.Point{X: ts[i], Y: heights[i]}, 0)
			h.breaks = append(h.breaks, span{top.X, top.X + h.outer.step()})
		}
	}
}

// curve is the function along the inner axis, where the outer has coordinate t and value a.
func (h *mesh) curve(t, a float64) *curve {
	if c := h.curves[t]; c != nil {
		return c
	}
	c := h.along.scan(h.section(func(g Binary) func(float64) float64 {
		return func(b float64) float64 {
			h.calls++
			return g(a, b)
		}
	}))
	if c.sliver > 0 && len(h.Seams) == 0 && !h.signOnly && !h.outer.single() {
		nearerTail := min(h.outer.mass(math.Inf(-1), t), h.outer.mass(t-h.outer.step(), math.Inf(1)))
		h.slivers = max(h.slivers, 2*c.sliver*nearerTail)
	}
	if h.outer.whole || math.Abs(t) < coreEdge {
		h.unresolved = max(h.unresolved, c.unresolved)
	}
	if len(h.curves) < h.across.size+mostKeptNodes/h.along.size {
		h.curves[t] = c
	}
	return c
}
