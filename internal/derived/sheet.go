package derived

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// mostKeptNodes bounds the curves that a sheet remembers beyond those of its grid.
const mostKeptNodes = 50_000

// sheet is a surface on a pair of grids.
type sheet struct {
	*surface
	across, along *grid  // outer and inner
	breaks        []span // of the outer
	curves        map[float64]*curve
}

func (s *surface) newSheet(deep bool) *sheet {
	outerParts := 1
	if s.outer.whole {
		outerParts = mostPartsOfTwo
	}
	h := &sheet{surface: s, across: s.outer.grid(outerParts, deep), along: s.inner.grid(s.parts, deep),
		curves: map[float64]*curve{}}
	steady := true
	for i, t := range h.across.ts {
		steady = h.curve(t, h.across.xs[i]).steady && steady
	}
	if s.outer.single() {
		return h
	}
	// A turn, pole or seam that lies across the outer axis shows in every cross-section.
	var sections [2]*curve
	for i, z := range [...]float64{-0.7, 0.9} {
		b := s.inner.at(s.inner.edge(z))
		sections[i] = scanSection(h.across, s.f, s.seams, func(g binary) func(float64) float64 {
			return func(a float64) float64 { return g(a, b) }
		})
		s.rough = s.rough || sections[i].rough
	}
	for _, gap := range sections[0].breaks {
		if slices.ContainsFunc(sections[1].breaks, func(other span) bool { return math.Abs(other.lo-gap.lo) < 1e-3 }) {
			h.breaks = append(h.breaks, gap)
		}
	}
	if !steady {
		h.breakAtSummit(1)
		h.breakAtSummit(-1)
	}
	slices.SortFunc(h.breaks, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	return h
}

// scanSection scans f and its seams with one input held by hold.
func scanSection(g *grid, f binary, seams []binary, hold func(binary) func(float64) float64) *curve {
	held := make([]func(float64) float64, len(seams))
	for i, seam := range seams {
		held[i] = hold(seam)
	}
	return g.scan(hold(f), held)
}

// breakAtSummit puts a node at the highest (sign 1) or lowest point of the surface, around which
// the region beyond a level can be too small for the outer grid to see.
func (h *sheet) breakAtSummit(sign float64) {
	height := func(t float64) float64 { return h.curve(t, h.outer.at(t)).extreme(sign) }
	ts := slices.Compact(slices.Clone(h.across.ts))
	heights := make([]float64, len(ts))
	for i, t := range ts {
		heights[i] = height(t)
	}
	i := slices.Index(heights, slices.Max(heights))
	if i < 1 || i == len(ts)-1 {
		return
	}
	// A ridge, as of abs(a - b), or a line of poles has no summit.
	unit, drop := h.sketch.unit(), heights[i]-min(heights[i-1], heights[i+1])
	if drop > 1e-8*unit && math.Abs(heights[i]-sign*h.sketch.at(0)) < 1e8*unit {
		top := h.outer.search(ts[i-1], ts[i+1], 1e-7).Peak(height, numeric.Point{X: ts[i], Y: heights[i]}, 0)
		h.breaks = append(h.breaks, span{top.X, top.X + h.outer.step()})
	}
}

// curve is the function along the inner axis, where the outer has coordinate t and value a.
func (h *sheet) curve(t, a float64) *curve {
	c := h.curves[t]
	if c == nil {
		c = scanSection(h.along, h.f, h.seams, func(g binary) func(float64) float64 {
			return func(b float64) float64 {
				h.calls++
				return g(a, b)
			}
		})
		if c.sliver > 0 && len(h.seams) == 0 && !h.continuous && !h.outer.single() {
			h.slivers = max(h.slivers, 2*c.sliver*min(h.outer.mass(math.Inf(-1), t), h.outer.mass(t-h.outer.step(), math.Inf(1))))
		}
		h.rough = h.rough || (c.rough && (h.outer.whole || math.Abs(t) < coreEdge))
		if len(h.curves) < h.across.size+mostKeptNodes/h.along.size {
			h.curves[t] = c
		}
	}
	return c
}
