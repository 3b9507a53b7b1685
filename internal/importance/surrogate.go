package importance

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// surrogate is a quadratic that stands in for a costly term of a log density.
//
// A log-likelihood of many groups is nearly quadratic in their variance, even where that may be 0. In the log of the
// variance it is not. So a coordinate that is a log enters as a power of what it is the log of (Box–Cox).
type surrogate struct {
	axes   Gaussian  // whose whitened coordinates z are one step of the design long
	powers []float64 // λ, for each axis: the quadratic is in t = (exp(λ·z) − 1)/λ
	height float64
	slopes []float64
	// curvatures[k] has the coefficients of tₖ·tⱼ, for j up to k.
	curvatures [][]float64
	// cubic has the coefficients of a correction, in the monomials of t. It can be nil.
	cubic []float64
}

func boxCox(z, power float64) float64 {
	if power == 0 {
		return z
	}
	return math.Expm1(power*z) / power
}

// arguments returns the t of a point.
func (q *surrogate) arguments(u []float64) []float64 {
	t := make([]float64, len(u))
	q.axes.whiten(u, t)
	for k, power := range q.powers {
		t[k] = boxCox(t[k], power)
	}
	return t
}

func (q *surrogate) at(u []float64) float64 {
	t, sum := q.arguments(u), q.height
	for k := range t {
		sum += t[k] * (q.slopes[k] + floats.Dot(q.curvatures[k], t[:k+1]))
	}
	if q.cubic != nil { // which is small in the bulk, and must not take over beyond it
		sum += min(max(floats.Dot(q.cubic, monomials(t)), -1), 1)
	}
	return sum
}

// monomials returns all the products of up to three of some numbers.
func monomials(t []float64) []float64 {
	t = append(slices.Clip(t), 1)
	products := make([]float64, 0, monomialCount(len(t)-1))
	for i := range t {
		for j := range i + 1 {
			for k := range j + 1 {
				products = append(products, t[i]*t[j]*t[k])
			}
		}
	}
	return products
}

func monomialCount(dim int) int { return (dim + 1) * (dim + 2) * (dim + 3) / 6 }

// refine fits a cubic to what the quadratic misses at some of a sample's points, by least squares, if that takes less
// than to check the quadratic would.
func (q *surrogate) refine(term Term, sample *Sample) {
	const pointsEach = 3 // for each coefficient, which leaves the fit's own noise below what a cubic misses
	count := pointsEach * monomialCount(len(q.powers))
	if float64(count) > min(MostWeighings(term.Cost), LeastPoints/2) {
		return
	}
	points, rng := make([][]float64, count), rand.New(rand.NewPCG(1, 1))
	for k := range points {
		points[k] = sample.point(sample.Pick(rng.Float64()))
	}
	missed := func(points [][]float64) []float64 {
		gaps := term.Smooth(points)
		for k, u := range points {
			gaps[k] -= q.at(u)
		}
		return gaps
	}
	gaps := missed(points[:pilotChecks])
	// A check has more nodes, and a sample mostly needs more than its first replicates.
	const checkCost = 3
	if _, weighed := checking(stat.StdDev(gaps, nil)); checkCost*firstReplicates*(weighed-1) < count {
		return
	}
	gaps = append(gaps, missed(points[pilotChecks:])...)
	design := mat.NewDense(count, count/pointsEach, nil)
	for k, u := range points {
		design.SetRow(k, monomials(q.arguments(u)))
	}
	var cubic mat.VecDense
	floats.AddConst(-stat.Mean(gaps, nil), gaps)
	if cubic.SolveVec(design, mat.NewVecDense(count, gaps)) == nil && numeric.Finite(mat.Sum(&cubic)) {
		q.cubic = cubic.RawVector().Data
	}
}

// widest returns the log coordinate that the term rests on and that varies most, or −1.
func (q *surrogate) widest(term Term) int {
	widest, most := -1, 0.0
	for k, logarithmic := range term.Logarithmic {
		if sd := q.axes.row(k)[k]; logarithmic && q.curvatures[k][k] != 0 && sd > most {
			widest, most = k, sd
		}
	}
	return widest
}

// designPoints is the most that fitting a surrogate takes.
func designPoints(dim int) int { return 1 + 4*dim + dim*(dim-1)/2 }

// fitSurrogate interpolates a term about a Gaussian's mean, by divided differences over one sd: both ways along each
// axis, and forward along each pair. It returns nil if the term cannot be computed there.
func fitSurrogate(term Term, about Gaussian) *surrogate {
	dim := len(about.Mean)
	q := &surrogate{powers: make([]float64, dim), slopes: make([]float64, dim), curvatures: make([][]float64, dim)}
	var ok bool
	if q.axes, ok = about.apart(term.Logarithmic); !ok {
		return nil
	}
	points := [][]float64{about.Mean}
	add := func(k int, along float64, j int, across float64) {
		z, u := make([]float64, dim), make([]float64, dim)
		z[j], z[k] = across, along
		q.axes.colour(z, u)
		points = append(points, u)
	}
	steps := func(k int) []float64 {
		if term.Logarithmic[k] {
			return []float64{1, -1, 2, -2}
		}
		return []float64{1, -1}
	}
	for k := range dim {
		for _, step := range steps(k) {
			add(k, step, k, 0)
		}
		for j := range k {
			add(k, 1, j, 1)
		}
	}
	rises := term.Smooth(points)
	if q.height, rises = rises[0], rises[1:]; !numeric.Finite(q.height + floats.Sum(rises)) {
		return nil
	}
	floats.AddConst(-q.height, rises)
	forward := make([]float64, dim)
	for k := range dim {
		q.curvatures[k], forward[k] = make([]float64, k+1), rises[0]
		q.fitAxis(k, steps(k), rises)
		rises = rises[len(steps(k)):]
		for j, rise := range rises[:k] {
			q.curvatures[k][j] = (rise - forward[k] - forward[j]) / (boxCox(1, q.powers[k]) * boxCox(1, q.powers[j]))
		}
		rises = rises[k:]
	}
	return q
}

// fitAxis passes a parabola through the first two steps along an axis, in the power that best predicts any others.
func (q *surrogate) fitAxis(k int, steps, rises []float64) {
	least := math.Inf(1)
	// A variance is one of these powers of itself, its sd or its precision.
	for _, power := range []float64{0, 1, 2, -1, 0.5, -0.5} {
		power *= q.axes.row(k)[k]
		up, down := boxCox(steps[0], power), boxCox(steps[1], power)
		curvature := (rises[0]/up - rises[1]/down) / (up - down)
		slope, misfit := rises[0]/up-curvature*up, 0.0
		for at, step := range steps {
			t := boxCox(step, power)
			misfit += math.Abs(t*(slope+curvature*t) - rises[at])
		}
		if misfit < least {
			least, q.powers[k], q.slopes[k], q.curvatures[k][k] = misfit, power, slope, curvature
		}
		if len(steps) == 2 {
			return
		}
	}
}

// apart returns a Gaussian in which some coordinates are independent of all the others. Each coordinate keeps its
// variance given the rest.
func (g Gaussian) apart(alone []bool) (Gaussian, bool) {
	// Correlations, unlike covariances, can be inverted whatever the units are.
	dim, sds := len(g.Mean), g.SDs()
	upper := mat.NewTriDense(dim, mat.Upper, nil)
	for k, sd := range sds {
		for j, x := range g.row(k) {
			upper.SetTri(j, k, x/sd)
		}
	}
	var cholesky mat.Cholesky
	var precision, correlation mat.SymDense
	if cholesky.SetFromU(upper); cholesky.InverseTo(&precision) != nil {
		return g, false
	}
	for k := range dim {
		for j := range k {
			if alone[j] || alone[k] {
				precision.SetSym(j, k, 0)
			}
		}
	}
	if !cholesky.Factorize(&precision) || cholesky.InverseTo(&correlation) != nil {
		return g, false
	}
	for k := range dim {
		for j := range k + 1 {
			correlation.SetSym(j, k, correlation.At(j, k)*sds[j]*sds[k])
		}
	}
	return NewGaussian(slices.Clone(g.Mean), &correlation)
}
