package dist

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/special"
)

// mixtureParts is how a Mixture stores its parts. side and probe are weighted sums over all of them.
type mixtureParts interface {
	at(i int) Dist
	logProb(i int, x float64) float64
	moments() (means, sds []float64) // which must not be changed
	side(weights []float64, x float64, upper bool) float64
	Probe(weights []float64, x float64, upper bool) Probe
}

func (p *Probe) add(weight float64, part Probe) {
	p.Side += weight * part.Side
	if density := weight * part.Density; density > 0 {
		p.Density += density
		p.Slope += (part.Slope - p.Slope) * (density / p.Density)
	}
	if part.Reach < p.Reach {
		p.Reach = part.Reach
	}
}

// boxedParts are parts of any kind.
type boxedParts []Dist

func (b boxedParts) at(i int) Dist                    { return b[i] }
func (b boxedParts) logProb(i int, x float64) float64 { return b[i].LogProb(x) }

func (b boxedParts) moments() (means, sds []float64) {
	means, sds = make([]float64, len(b)), make([]float64, len(b))
	for i, part := range b {
		means[i], sds[i] = part.Mean(), math.Sqrt(part.Variance())
	}
	return means, sds
}

func (b boxedParts) side(weights []float64, x float64, upper bool) float64 {
	sum := 0.0
	for i, part := range b {
		sum += weights[i] * sideOf(part, x, upper)
	}
	return sum
}

func (b boxedParts) Probe(weights []float64, x float64, upper bool) Probe {
	sum := Probe{Reach: inf()}
	for i, part := range b {
		sum.add(weights[i], probeOf(part, x, upper))
	}
	return sum
}

// placedParts are StudentT parts that differ only in location and scale. Infinite df makes them Normal.
type placedParts struct {
	df           float64
	locs, scales []float64
	logPeak      float64 // of the standard density
}

type place struct{ loc, scale float64 }

func placeOf(d Dist) (df float64, p place, ok bool) {
	switch d := d.(type) {
	case Normal:
		return inf(), place{d.Mu, math.Sqrt(d.Var)}, true
	case StudentT:
		return d.DF, place{d.Loc, d.Scale}, true
	}
	return 0, p, false
}

// placeAll unboxes the parts with positive weight, if they are all of one shape.
func placeAll(weights []float64, parts []Dist) (*placedParts, bool) {
	df, _, ok := placeOf(parts[0])
	if !ok {
		return nil, false
	}
	placed := newPlacedParts(df, len(weights))
	for i, w := range weights {
		if partDF, p, ok := placeOf(parts[i]); w > 0 && (!ok || partDF != df || !placed.add(w, p)) {
			return nil, false
		}
	}
	return placed, true
}

func newPlacedParts(df float64, room int) *placedParts {
	both := make([]float64, 2*room)
	placed := &placedParts{df: df, locs: both[:0], scales: both[room:room]}
	placed.logPeak = placed.dist(place{0, 1}).LogProb(0)
	return placed
}

// add takes a part if its weight is positive. It fails on a point mass.
func (p *placedParts) add(weight float64, at place) bool {
	if weight > 0 {
		p.locs, p.scales = append(p.locs, at.loc), append(p.scales, at.scale)
	}
	return at.scale != 0 || !(weight > 0)
}

func (p *placedParts) normal() bool      { return math.IsInf(p.df, 1) }
func (p *placedParts) place(i int) place { return place{p.locs[i], p.scales[i]} }
func (p *placedParts) at(i int) Dist     { return p.dist(p.place(i)) }

func (p *placedParts) dist(at place) Dist {
	if p.normal() {
		return Normal{at.loc, at.scale * at.scale}
	}
	return StudentT{p.df, at.loc, at.scale}
}

func (p *placedParts) logProb(i int, x float64) float64 {
	at := p.place(i)
	z := (x - at.loc) / at.scale
	if p.normal() {
		return p.logPeak - special.Log(at.scale) - z*z/2
	}
	return p.logPeak - special.Log(at.scale) - StudentT{DF: p.df}.fall(z)
}

func (p *placedParts) moments() (means, sds []float64) {
	if p.normal() {
		return p.locs, p.scales
	}
	standard := StudentT{p.df, 0, 1}
	means, sds = slices.Clone(p.locs), slices.Clone(p.scales)
	floats.AddConst(standard.Mean(), means) // which is 0 or NaN
	floats.Scale(math.Sqrt(standard.Variance()), sds)
	return means, sds
}

func (p *placedParts) side(weights []float64, x float64, upper bool) float64 {
	return p.Probe(weights, x, upper).Side
}

func (p *placedParts) Probe(weights []float64, x float64, upper bool) Probe {
	if p.normal() {
		sums := special.SumNormals(weights, p.locs, p.scales, x, upper)
		return Probe{sums.Side, sums.Density, sums.Slope / sums.Density, sums.Reach}
	}
	if len(p.locs) >= leastTabulated && p.df >= 1 {
		return p.probeByTable(weights, x, upper)
	}
	sum, beta := Probe{Reach: inf()}, StudentT{DF: p.df}.beta()
	for i, loc := range p.locs {
		sum.add(weights[i], StudentT{p.df, loc, p.scales[i]}.probeWith(beta, x, upper))
	}
	return sum
}
