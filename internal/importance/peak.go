package importance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Density is a log density on all of ℝᵈ. It must be safe for concurrent use. NaN counts as a density of zero.
type Density func(u []float64) float64

// Peak is a mode of a density, with the Gaussian that has its curvature there.
type Peak struct {
	Gaussian
	Height float64
}

// LogMass is Laplace's approximation of the log of the mass under the peak.
func (p Peak) LogMass() float64 {
	return p.Height + p.logDet() + float64(len(p.Mean))*math.Log(2*math.Pi)/2
}

// Distance is how many sds a point lies from the peak.
func (p Peak) Distance(u []float64) float64 {
	z := make([]float64, len(u))
	p.whiten(u, z)
	return floats.Norm(z, 2)
}

// Joins reports whether another peak is only a part of this one: no valley lies on the straight way between them.
// A search can stall short of the top on a kink, or on a long gentle slope.
func (p Peak) Joins(density Density, other Peak) bool {
	const stops, shallow = 8, 0.5 // a dip in log density that a proposal spans easily
	way := floats.SubTo(make([]float64, len(p.Mean)), other.Mean, p.Mean)
	for k := 1.0; k < stops && p.Distance(other.Mean) > 0; k++ {
		u := floats.AddScaledTo(make([]float64, len(way)), p.Mean, k/stops, way)
		if !(density(u) > min(p.Height, other.Height)-shallow) {
			return false
		}
	}
	return true
}

// ErrNoMass reports that the density is zero where the search starts.
var ErrNoMass = errors.New("the density is zero at every value tried")

// LevelError reports that the density does not fall off along some coordinate: it stays level, or keeps rising.
type LevelError struct {
	Coordinate int
	Height     float64 // the log density that the search had reached
}

func (e *LevelError) Error() string {
	return fmt.Sprintf("the density does not fall off along coordinate %d", e.Coordinate+1)
}

// climber maximises a density by BFGS, with derivatives from central differences. It keeps the inverse Hessian as
// B·Bᵀ and takes the differences along the columns of B, so their steps suit the density whatever its units are.
type climber struct {
	ctx     context.Context //nolint:containedctx // a climber lasts for one call
	density Density
	u       []float64
	height  float64
	basis   [][]float64 // the columns of B
}

// at returns the density some way along up to two directions.
func (c *climber) at(a float64, first []float64, b float64, second []float64) float64 {
	fault.Check(c.ctx.Err())
	u := floats.AddScaledTo(make([]float64, len(c.u)), c.u, a, first)
	if second != nil {
		floats.AddScaled(u, b, second)
	}
	if height := c.density(u); height < math.Inf(1) {
		return height
	}
	return math.Inf(-1)
}

// rescale makes each column of the basis about one sd long: the density falls by about 1/2 at its ends, or, where it
// is straight, changes by a few units.
func (c *climber) rescale() error {
	const (
		mostTries, longest = 80, 1e30
		// Within a factor of five of 1/2, a fall is near enough for a parabola to give the length.
		leastFall, mostFall = 0.1, 2.5
		steepRise           = 10 // on a straight slope, a column that gains this much is long enough
	)
	failures := make([]error, len(c.basis))
	parallel.Each(c.ctx, len(c.basis), func(k int) {
		column, factor, grew := c.basis[k], 4.0, false
		for try := range mostTries {
			up, down := c.at(1, column, 0, nil)-c.height, c.at(-1, column, 0, nil)-c.height
			fall := -(up + down) / 2
			short := math.Abs(fall) < leastFall && math.Abs(up) < steepRise
			if !short && math.Abs(fall) < mostFall {
				floats.Scale(1/math.Sqrt(2*max(fall, leastFall)), column)
				return
			}
			if try > 0 && short != grew {
				factor = math.Sqrt(factor)
			}
			if grew = short; factor < 1.05 { // the density has an edge there
				return
			} else if !short {
				floats.Scale(1/factor, column)
			} else if floats.Scale(factor, column); floats.Norm(column, 2) > longest {
				failures[k] = c.levelAlong(column)
				return
			}
		}
	})
	return cmp.Or(failures...)
}

func (c *climber) levelAlong(direction []float64) *LevelError {
	most := 0
	for k, x := range direction {
		if math.Abs(x) > math.Abs(direction[most]) {
			most = k
		}
	}
	return &LevelError{Coordinate: most, Height: c.height}
}

// gradient returns Bᵀ∇. At an edge of the density it takes the difference on the side that has one.
func (c *climber) gradient(step float64) []float64 {
	g := make([]float64, len(c.basis))
	parallel.Each(c.ctx, len(g), func(k int) {
		up, down := c.at(step, c.basis[k], 0, nil), c.at(-step, c.basis[k], 0, nil)
		switch {
		case !math.IsInf(up+down, 0):
			g[k] = (up - down) / (2 * step)
		case !math.IsInf(up, 0):
			g[k] = max(up-c.height, 0) / step
		case !math.IsInf(down, 0):
			g[k] = min(c.height-down, 0) / step
		}
	})
	return g
}

// direction returns B·v.
func (c *climber) direction(v []float64) []float64 {
	sum := make([]float64, len(c.u))
	for k, column := range c.basis {
		floats.AddScaled(sum, v[k], column)
	}
	return sum
}

// advance moves along a direction with the given slope, by Armijo's backtracking, or by doubling while that gains.
// It returns the multiple that it moved by.
func (c *climber) advance(direction []float64, slope float64) float64 {
	const sufficient, shortest, longest = 1e-4, 1e-9, 1 << 10
	// A first step of very many sds would leap over whatever lies between.
	length := min(1, 30/math.Sqrt(slope))
	height := c.at(length, direction, 0, nil)
	for !(height > c.height+sufficient*length*slope) {
		if length /= 3; length*math.Sqrt(slope) < shortest {
			return 0
		}
		height = c.at(length, direction, 0, nil)
	}
	for height-c.height > 0.75*length*slope && length < longest { // a parabola's peak would lie twice as far, or more
		further := c.at(2*length, direction, 0, nil)
		if !(further > height) {
			break
		}
		length, height = 2*length, further
	}
	floats.AddScaled(c.u, length, direction)
	c.height = height
	return length
}

// ascend takes BFGS steps until the peak is within a tolerance, in sds, or until stop says so. It reports whether
// it ended before its steps ran out.
func (c *climber) ascend(tolerance float64, stop func() bool) bool {
	// A central difference is off by about step²/6 in sds.
	step := min(math.Sqrt(tolerance), 0.1)
	g := c.gradient(step)
	for range 30 + 3*len(c.u) {
		slope := floats.Dot(g, g)
		if slope < tolerance*tolerance || stop() {
			return true
		}
		if !numeric.Finite(slope) { // so far down that no step can be sized
			return false
		}
		direction := c.direction(g)
		length := c.advance(direction, slope)
		if length == 0 && step > 0.5 {
			return true
		} else if length == 0 { // on a kink: wider differences see the slope of the ridge that it forms
			step *= 4
			g = c.gradient(step)
			continue
		}
		next := c.gradient(step)
		// In the basis, the step is s = length·g and the gradient falls by y. The update B ← B·(I + s·vᵀ), with
		// v = s/√(sᵀs·sᵀy) − y/sᵀy, is that of BFGS in product form.
		s, y := floats.ScaleTo(make([]float64, len(g)), length, g), floats.SubTo(make([]float64, len(g)), g, next)
		const leastCurvature = 0.01 // with less, the update would stretch the basis over tenfold, or fail
		if ss, sy := floats.Dot(s, s), floats.Dot(s, y); sy > leastCurvature*ss {
			along := floats.Dot(s, next)
			for k, column := range c.basis {
				v := s[k]/math.Sqrt(ss*sy) - y[k]/sy
				floats.AddScaled(column, v*length, direction)
				next[k] += v * along
			}
		}
		g = next
	}
	return false
}

// measure replaces the basis by the principal axes of the curvature, taken over about one sd so that a kink does not
// mislead it. It reports whether the basis was about right already.
func (c *climber) measure() (settled bool) {
	const step, flattest = 0.7, 0.02 // an axis grows at most sevenfold at once
	const aboutRight = 5.0           // a curvature within this factor of 1 was measured over a fitting step
	dim := len(c.u)
	falls, curvature := make([]float64, dim), mat.NewSymDense(dim, nil)
	fall := func(first, second []float64) float64 {
		return (2*c.height - c.at(step, first, step, second) - c.at(-step, first, -step, second)) / (step * step)
	}
	parallel.Each(c.ctx, dim, func(k int) { falls[k] = fall(c.basis[k], nil) })
	parallel.Each(c.ctx, dim, func(k int) {
		if curvature.SetSym(k, k, 1); !math.IsInf(falls[k], 0) {
			curvature.SetSym(k, k, falls[k])
		}
		for j := range k {
			if cross := (fall(c.basis[k], c.basis[j]) - falls[k] - falls[j]) / 2; !math.IsNaN(cross - cross) {
				curvature.SetSym(k, j, cross)
			}
		}
	})
	var eigen mat.EigenSym
	var axes mat.Dense
	if !eigen.Factorize(curvature, true) {
		return false
	}
	eigen.VectorsTo(&axes)
	basis, settled := make([][]float64, dim), true
	for k, value := range eigen.Values(nil) {
		basis[k] = c.direction(mat.Col(nil, k, &axes))
		floats.Scale(1/math.Sqrt(max(math.Abs(value), flattest)), basis[k])
		settled = settled && value > 1/aboutRight && value < aboutRight
	}
	c.basis = basis
	return settled
}

// peak turns the basis into a triangular factor, by an LQ decomposition.
func (c *climber) peak() Peak {
	dim := len(c.u)
	basis, lower := mat.NewDense(dim, dim, nil), new(mat.Dense)
	for k, column := range c.basis {
		basis.SetCol(k, column)
	}
	var lq mat.LQ
	lq.Factorize(basis)
	lq.LTo(lower)
	factor := mat.NewTriDense(dim, mat.Lower, nil)
	for r := range dim {
		for k := range r + 1 {
			factor.SetTri(r, k, lower.At(r, k)*math.Copysign(1, lower.At(k, k)))
		}
	}
	return Peak{Gaussian{c.u, factor}, c.height}
}

// Climb finds the peak above a start, to within a tolerance in sds. If it comes close to one of the known peaks,
// it returns that. It fails with ErrNoMass or a *LevelError.
func Climb(ctx context.Context, density Density, start []float64, tolerance float64, known []Peak) (Peak, error) {
	c := &climber{ctx: ctx, density: density, u: slices.Clone(start)}
	if c.height = c.at(0, start, 0, nil); math.IsInf(c.height, -1) {
		return Peak{}, ErrNoMass
	}
	if len(start) == 0 {
		return Peak{Height: c.height}, nil
	}
	for k, x := range start {
		c.basis = append(c.basis, make([]float64, len(start)))
		c.basis[k][k] = max(math.Abs(x), 1) / 4
	}
	reached := -1
	isKnown := func() bool {
		// Two peaks within two sds of each other are one, as far as a proposal goes.
		reached = slices.IndexFunc(known, func(p Peak) bool { return p.Distance(c.u) < 2 && c.height <= p.Height+1 })
		return reached >= 0
	}
	// A search for further peaks gets fewer rounds, since most of its starts are far out and lead nowhere new.
	rounds := 12
	if len(known) > 0 {
		rounds = 4
	}
	var before []float64
	for range rounds {
		before = slices.Clone(c.u)
		if err := c.rescale(); err != nil {
			return Peak{}, err
		}
		height := c.height
		converged := c.ascend(tolerance, isKnown)
		if reached >= 0 {
			return known[reached], nil
		}
		if err := c.rescale(); err != nil {
			return Peak{}, err
		}
		if converged && (c.measure() || c.height-height < tolerance) && c.ascend(tolerance, isKnown) {
			return c.peak(), nil
		}
	}
	return Peak{}, c.levelAlong(floats.SubTo(before, c.u, before))
}

// Approach returns where a short climb ends that starts at the peak of a similar density.
func Approach(ctx context.Context, density Density, from Peak) []float64 {
	const tolerance = 0.5
	c := climberAt(ctx, density, from.Gaussian)
	if !math.IsInf(c.height, -1) {
		c.ascend(tolerance, never)
	}
	return c.u
}

func never() bool { return false }

// climberAt starts at a Gaussian's mean, with its factor for a basis.
func climberAt(ctx context.Context, density Density, from Gaussian) *climber {
	c := &climber{ctx: ctx, density: density, u: slices.Clone(from.Mean)}
	for k := range from.Mean {
		c.basis = append(c.basis, mat.Col(nil, k, from.Factor))
	}
	c.height = c.at(0, c.u, 0, nil)
	return c
}

// CheckTails returns a *LevelError if, along some axis or principal direction from a peak, the density falls no
// faster than the given power of the distance. For a power of 1 its integral is then infinite,
// and for 0 it has no peak.
func CheckTails(ctx context.Context, density Density, p Peak, power float64) error {
	const stride, probes = 3.0, 6 // out to 4·3⁵, or about a thousand sds
	const slack = 0.02            // for a density that has not quite reached its power law
	const deepValley = 20         // a density this far down shows in no result, unless it goes on without end
	dim := len(p.Mean)
	c := &climber{ctx: ctx, density: density, u: p.Mean}
	failures := make([]error, 4*dim)
	parallel.Each(ctx, len(failures), func(job int) {
		k, direction := job/4, make([]float64, dim)
		if sd := floats.Norm(p.row(k), 2); job%4 < 2 {
			direction[k] = sd
		} else { // the others follow by their regression on this one
			for j := range direction {
				direction[j] = p.Covariance(j, k) / sd
			}
		}
		floats.Scale(float64(1-job%2*2), direction)
		// Far enough out nothing can be computed, so the last two points that can be are the ones to compare.
		near, far, distance := math.Inf(1), math.Inf(1), 4.0
		// A ray that still rises, far below the peak, is only coming out of a valley. It is followed to the other side.
		leavesValley := func() bool { return far > near+1 && far < p.Height-deepValley }
		for probe := 0; probe < probes || probe < 2*probes && leavesValley(); probe++ {
			height := c.at(distance, direction, 0, nil)
			if math.IsInf(height, -1) {
				break
			}
			if near, far, distance = far, height, distance*stride; height < p.Height-hopeless {
				return
			}
		}
		if !math.IsInf(near, 1) && near-far <= (power+slack)*math.Log(stride) {
			failures[job] = &LevelError{Coordinate: k, Height: p.Height}
		}
	})
	return cmp.Or(failures...)
}

// hopeless is a fall in log density that no volume within float64's range could make up for.
const hopeless = 700
