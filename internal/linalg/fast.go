package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// Tolerance is the error that a caller can accept in a Solution. Solve uses float64 where it estimates that this
// is met, which is several times as fast. The zero value asks for double-double.
type Tolerance struct {
	// LogDet bounds the absolute error of LogDet, and so the relative error of a variance.
	LogDet float64
	// The error of Residual may be as much as Residual plus ResidualShare of its value.
	Residual, ResidualShare float64
}

func (t Tolerance) allows(err, residual float64) bool {
	return err <= t.Residual+t.ResidualShare*residual
}

// worthRefining reports whether a pass over the cells costs less than factoring the corner in double-double.
func (p *Pattern) worthRefining() bool {
	const productsPerTerm = 30 // in a factorisation, for the time that one term of one cell takes
	terms, corner := 0, p.CornerSize()
	for _, block := range p.blocks {
		terms += block.Cells * len(block.Terms)
	}
	return productsPerTerm*terms < Packed(corner)*corner/3
}

// fewSlots is the size of a system below which its arithmetic is a small part of a Solve.
const fewSlots = 100

// A fastFactor is a factor in float64. Its sparse columns are laid out as a factor's are.
type fastFactor struct {
	pattern *Pattern
	entries []float64 // in the pattern's slots; the corner's are left as they were before its factorisation
	mean    []float64 // by position: at first b, and c in the constant's
	system  []float64 // both of those
	corner  *denseFactor
	probe   []float64  // the z of weakestPivot
	totals  []dd.Float // the corner's entries and its part of b, while they are being summed
	inverse []float64  // Q⁻¹ in the pattern's slots
}

// The right-hand sides that go through the corner's factorisation.
const gradientSide, probeSide, cornerSides = 0, 1, 2

func newFastFactor(p *Pattern) *fastFactor {
	system := make([]float64, p.Size())
	return &fastFactor{
		pattern: p, system: system, entries: system[:p.slots()], mean: system[p.slots():],
		corner: newDenseFactor(p.n-p.sparse, cornerSides), probe: make([]float64, p.n),
	}
}

// solveFast reports whether float64 has met the tolerance.
//
// Cholesky's method is backward stable: its results are exact for a system whose entries are off by a few
// roundings of √(QᵢᵢQⱼⱼ). That moves log det Q by about Σ Qᵢᵢ(Q⁻¹)ᵢᵢ roundings, and the residual by c + Σ Qᵢᵢmᵢ².
func (s *Solution) solveFast(tolerance Tolerance) bool {
	p, room := s.pattern, s.room
	if room.fast == nil {
		room.fast = newFastFactor(p)
	}
	f, diagonal := room.fast, room.diagonal
	clear(f.system)
	p.assemble(destination{fast: f.system}, s.values)
	copy(diagonal, f.entries[p.diagonalSlot(0):][:p.sparse])
	for j := p.sparse; j < p.n; j++ {
		diagonal[j] = f.entries[p.diagonalSlot(j)]
	}
	// The errors of a sum's terms add up like a random walk.
	rounding := unitRounding * (2 + math.Sqrt(float64(p.updates().run)))
	constant := f.mean[p.n]
	if !tolerance.allows(rounding*constant, constant) && !p.worthRefining() {
		return false
	}
	fall, condition, ok := f.decompose(diagonal)
	if !ok || !(rounding*condition <= tolerance.LogDet) {
		return false
	}
	f.solveUpper()
	size := constant
	for j, q := range diagonal {
		size += q * f.mean[j] * f.mean[j]
	}
	residual := constant - fall
	if !(residual > 0 && tolerance.allows(rounding*size, residual)) {
		// E at the mean as the cells give it errs only by the square of the mean's error, since that is its minimum.
		if !p.worthRefining() {
			return false
		}
		e := s.energy(Widen(f.mean), nil)
		if residual = e.value; !(residual > 2*e.rounding && tolerance.allows(rounding*rounding*condition*size, residual)) {
			return false
		}
	}
	for u, j := range p.positions[1:] {
		s.means[u] = f.mean[j]
	}
	s.fast, s.residual, s.relativeError = f, residual, rounding*condition
	return true
}

// decompose factors Q, and takes b through the forward substitution. It returns bᵀQ⁻¹b, and an estimate of
// Σ Qᵢᵢ(Q⁻¹)ᵢᵢ by the probe of weakestPivot.
func (f *fastFactor) decompose(diagonal []float64) (fall, condition float64, ok bool) {
	p := f.pattern
	clear(f.probe)
	var falls dd.Float
	run := p.updates().run
	if run < p.sparse {
		f.totals = append(f.totals[:0], make([]dd.Float, len(f.cornerEntries())+p.n-p.sparse)...)
	}
	for from := 0; from < p.sparse; from += run {
		if run < p.sparse {
			f.setCornerAside()
		}
		part, loss, ok := f.eliminate(from, min(from+run, p.sparse), diagonal)
		if !ok {
			return 0, 0, false
		}
		falls, condition = falls.AddFloat(part), condition+loss
	}
	if run < p.sparse {
		f.setCornerAside()
		f.restoreCorner()
	}
	corner, gradient, probe := f.corner, f.corner.side(gradientSide), f.corner.side(probeSide)
	corner.load(f.cornerEntries())
	copy(gradient, f.mean[p.sparse:])
	for i, q := range diagonal[p.sparse:] {
		probe[i] = f.probe[p.sparse+i] + scramble(p.sparse+i)*math.Sqrt(q)
	}
	if !corner.decompose(p.ctx) {
		return 0, 0, false
	}
	for i, q := range diagonal[p.sparse:] { // in case the probe happens to cancel
		condition += q * corner.inverseRoots[i] * corner.inverseRoots[i]
	}
	return falls.AddFloat(floats.Dot(gradient, gradient)).Float64(), condition + floats.Dot(probe, probe), true
}

func (f *fastFactor) cornerEntries() []float64 { return f.entries[f.pattern.cornerStart():] }

// setCornerAside moves the corner's sums so far into double-double. Every sparse column may add to them, and many
// columns add the very same number, so that in one long sum the roundings would not cancel.
func (f *fastFactor) setCornerAside() {
	totals := f.totals
	for _, part := range f.cornerParts() {
		for k, x := range part {
			totals[k], part[k] = totals[k].AddFloat(x), 0
		}
		totals = totals[len(part):]
	}
}

func (f *fastFactor) restoreCorner() {
	totals := f.totals
	for _, part := range f.cornerParts() {
		for k := range part {
			part[k] = totals[k].Hi
		}
		totals = totals[len(part):]
	}
}

func (f *fastFactor) cornerParts() [2][]float64 {
	return [2][]float64{f.cornerEntries(), f.mean[f.pattern.sparse:f.pattern.n]}
}

// eliminate is the right-looking factorisation of the sparse columns from..to-1. It leaves D⁻¹L⁻¹b in their means.
func (f *fastFactor) eliminate(from, to int, diagonal []float64) (fall, loss float64, ok bool) {
	p, entries, mean, probe := f.pattern, f.entries, f.mean, f.probe
	starts, items, pivots := p.columns.starts, p.columns.items, f.entries[len(p.columns.items):]
	updates := p.updates().reader()
	for j := from; j < to; j++ {
		if !(pivots[j] >= smallestNormal) {
			return 0, 0, false
		}
		inverse, g, z := 1/pivots[j], mean[j], probe[j]
		fall, loss = fall+g*g*inverse, loss+(z*z+diagonal[j])*inverse
		pivots[j], mean[j] = inverse, g*inverse
		z += scramble(j) * math.Sqrt(diagonal[j])
		rows, column := items[starts[j]:starts[j+1]], entries[starts[j]:starts[j+1]]
		slots := updates.of(j)
		for a, i := range rows {
			x, l := column[a], column[a]*inverse
			column[a] = l
			for b, slot := range slots[:a+1] {
				entries[slot] -= x * column[b]
			}
			mean[i] -= l * g
			probe[i] -= l * z
			slots = slots[a+1:]
		}
	}
	return fall, loss, true
}

// solveUpper finishes the mean, m = -L⁻ᵀD⁻¹L⁻¹b.
func (f *fastFactor) solveUpper() {
	p, mean := f.pattern, f.mean
	f.corner.solveUpper(floats.ScaleTo(mean[p.sparse:p.n], -1, f.corner.side(gradientSide)))
	starts, items, entries := p.columns.starts, p.columns.items, f.entries
	for j := p.sparse - 1; j >= 0; j-- {
		x := -mean[j]
		for k := starts[j]; k < starts[j+1]; k++ {
			x -= entries[k] * mean[items[k]]
		}
		mean[j] = x
	}
	mean[p.n] = 1
}

func (f *fastFactor) logDet() float64 {
	pivots := f.entries[len(f.pattern.columns.items):]
	return f.corner.logDet() - logProduct(f.pattern.sparse, func(j int) float64 { return pivots[j] })
}

// invert is the recurrence of factor.selectedInverse.
func (f *fastFactor) invert() {
	p := f.pattern
	f.inverse = append(f.inverse[:0], make([]float64, p.slots())...)
	scratch, ok := p.cornerScratch.Get().(*matrix)
	if !ok {
		scratch = new(newMatrix(f.corner.size, f.corner.size))
	}
	f.corner.invert(p.ctx, *scratch, f.inverse[p.cornerStart():])
	p.cornerScratch.Put(scratch)
	starts, inverse, diagonal, updates := p.columns.starts, f.inverse, len(p.columns.items), p.updates().reader()
	for j := p.sparse - 1; j >= 0; j-- {
		column, out, slots := f.entries[starts[j]:starts[j+1]], inverse[starts[j]:starts[j+1]], updates.of(j)
		for a, l := range column {
			sum := -l * inverse[slots[a]]
			for b, slot := range slots[:a] {
				sum -= inverse[slot] * column[b]
				out[b] -= inverse[slot] * l
			}
			out[a], slots = sum, slots[a+1:]
		}
		variance := f.entries[diagonal+j]
		for a, l := range column {
			variance -= l * out[a]
		}
		inverse[diagonal+j] = variance
	}
}

// widen writes the factor and the mean as a Solution in double-double keeps them.
func (f *fastFactor) widen(system []dd.Float) {
	p := f.pattern
	widenInto(system, f.entries[:p.cornerStart()])
	f.corner.widen(system[p.cornerStart():])
	widenInto(system[p.slots():], f.mean)
}
