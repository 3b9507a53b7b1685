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

// surrogate is a polynomial that stands in for a Term. It interpolates the term on a sparse grid, in Newton's form,
// so that further monomials leave the coefficients of the others as they are.
//
// A log-likelihood of many groups is nearly quadratic in their variance, even where that may be 0. In the log of the
// variance it is not. So a coordinate that is a log enters as a power of what it is the log of (Box–Cox).
type surrogate struct {
	term Term
	axes Gaussian // whose whitened coordinates are z
	// The polynomial is in t = (exp(λ·z) − 1)/λ. powers has each axis's λ, and knots its t at each of the steps.
	powers       []float64
	knots        [][len(steps)]float64
	monomials    []monomial
	coefficients []float64
}

// steps are the z of the grid along any axis, in the order in which Newton's form takes them.
var steps = [...]float64{0, 1.2, -1.2, 2.4, -2.4}

// monomial is a product of Newton's polynomials along up to three axes. Its point on the grid is at the step of each
// one's degree, and is the first where it is not 0.
type monomial [3]struct{ axis, degree int }

func (m monomial) degree() int { return m[0].degree + m[1].degree + m[2].degree }

func boxCox(z, power float64) float64 {
	if power == 0 {
		return z
	}
	return math.Expm1(power*z) / power
}

// factors returns Newton's polynomials of each degree, along each axis, at some z.
func (q *surrogate) factors(z []float64) [][len(steps)]float64 {
	factors := make([][len(steps)]float64, len(z))
	for axis, power := range q.powers {
		t := boxCox(z[axis], power)
		factors[axis][0] = 1
		for degree, knot := range q.knots[axis][:len(steps)-1] {
			factors[axis][degree+1] = factors[axis][degree] * (t - knot)
		}
	}
	return factors
}

func (m monomial) of(factors [][len(steps)]float64) float64 {
	return factors[m[0].axis][m[0].degree] * factors[m[1].axis][m[1].degree] * factors[m[2].axis][m[2].degree]
}

// parts returns the polynomial's monomials of up to the second degree, and its others.
func (q *surrogate) parts(factors [][len(steps)]float64) (quadratic, higher float64) {
	for k, coefficient := range q.coefficients {
		if m := q.monomials[k]; m.degree() <= 2 {
			quadratic += coefficient * m.of(factors)
		} else {
			higher += coefficient * m.of(factors)
		}
	}
	return quadratic, higher
}

func (q *surrogate) at(u []float64) float64 {
	z := make([]float64, len(u))
	q.axes.whiten(u, z)
	height := q.atWhitened(z)
	// Where a prior does the most to hold a coordinate, the polynomial can curve upward, and must not outgrow that.
	const furthest = 5 // sds, except on a side where t is bounded anyway
	isBeyond := false
	for axis, power := range q.powers {
		if math.Abs(z[axis]) > furthest && power*z[axis] >= 0 {
			z[axis], isBeyond = math.Copysign(furthest, z[axis]), true
		}
	}
	if isBeyond {
		return min(height, q.atWhitened(z))
	}
	return height
}

func (q *surrogate) atWhitened(z []float64) float64 {
	const mostHigher = 2 // those monomials are small in the bulk, and must not take over beyond it
	quadratic, higher := q.parts(q.factors(z))
	return quadratic + min(max(higher, -mostHigher), mostHigher)
}

// point returns the z of a monomial's own point.
func (q *surrogate) point(m monomial) []float64 {
	z := make([]float64, len(q.powers))
	for _, factor := range m {
		z[factor.axis] += steps[factor.degree]
	}
	return z
}

// heights returns the term at the points of some monomials.
func (q *surrogate) heights(monomials []monomial) []float64 {
	points := make([][]float64, len(monomials))
	for k, m := range monomials {
		points[k] = make([]float64, len(q.powers))
		q.axes.colour(q.point(m), points[k])
	}
	return q.term.smooth(points...)
}

// add takes in some monomials, each after all that divide it. It reports false, and takes none, if a height is not
// finite.
func (q *surrogate) add(monomials []monomial, heights []float64) bool {
	if !numeric.Finite(floats.Sum(heights)) {
		return false
	}
	for k, m := range monomials {
		factors := q.factors(q.point(m))
		quadratic, higher := q.parts(factors)
		q.monomials = append(q.monomials, m)
		q.coefficients = append(q.coefficients, (heights[k]-quadratic-higher)/m.of(factors))
	}
	return true
}

// firstMonomials returns the constant, each axis's own monomials in turn, and the products of two coordinates.
func firstMonomials(dim int) []monomial {
	monomials := []monomial{{}}
	for axis := range dim {
		for degree := 1; degree < len(steps); degree++ {
			monomials = append(monomials, monomial{{axis, degree}})
		}
	}
	for k := range dim {
		for j := range k {
			monomials = append(monomials, monomial{{k, 1}, {j, 1}})
		}
	}
	return monomials
}

// cubicMonomials returns the other cubics: those in two coordinates, which mostly matter more, and those in three.
func cubicMonomials(dim int) (inTwo, inThree []monomial) {
	for k := range dim {
		for j := range k {
			inTwo = append(inTwo, monomial{{k, 2}, {j, 1}}, monomial{{k, 1}, {j, 2}})
			for i := range j {
				inThree = append(inThree, monomial{{k, 1}, {j, 1}, {i, 1}})
			}
		}
	}
	return inTwo, inThree
}

// fitSurrogate interpolates a term about a Gaussian's mean. It returns nil if the term cannot be computed there.
func fitSurrogate(term Term, about Gaussian) *surrogate {
	dim := len(about.Mean)
	axes, ok := about.apart(term.Logarithmic)
	if !ok {
		return nil
	}
	q := &surrogate{term: term, axes: axes, powers: make([]float64, dim), knots: make([][len(steps)]float64, dim)}
	monomials := firstMonomials(dim)
	heights := q.heights(monomials)
	for axis := range dim {
		if term.Logarithmic[axis] {
			along := heights[1+axis*(len(steps)-1):][:len(steps)-1]
			q.powers[axis] = bestPower(axes.row(axis)[axis], heights[0], along)
		}
		for k, step := range steps {
			q.knots[axis][k] = boxCox(step, q.powers[axis])
		}
	}
	if !q.add(monomials, heights) {
		return nil
	}
	return q
}

// bestPower returns the λ in which a parabola through the first three steps best predicts the others. sd is that of
// the log, and along has the heights at all the steps but the centre.
func bestPower(sd, centre float64, along []float64) (best float64) {
	least := math.Inf(1)
	// A variance is one of these powers of itself, its sd or its precision.
	for _, power := range []float64{0, 1, 2, -1, 0.5, -0.5} {
		up, down := boxCox(steps[1], power*sd), boxCox(steps[2], power*sd)
		curvature := ((along[0]-centre)/up - (along[1]-centre)/down) / (up - down)
		slope, misfit := (along[0]-centre)/up-curvature*up, 0.0
		for k, step := range steps[1:] {
			t := boxCox(step, power*sd)
			misfit += math.Abs(centre + t*(slope+curvature*t) - along[k])
		}
		if misfit < least {
			best, least = power*sd, misfit
		}
	}
	return best
}

// refine adds cubic monomials for as long as they take less than the checks that they could save. It judges by some
// points, which pick gives for uniform numbers.
func (q *surrogate) refine(pick func(float64) []float64) {
	const checkCost = 2 // a check has more nodes than a point of the grid
	points, rng := make([][]float64, pilotChecks), rand.New(rand.NewPCG(1, 1))
	for k := range points {
		points[k] = pick(rng.Float64())
	}
	heights, gaps := q.term.smooth(points...), make([]float64, len(points))
	inTwo, inThree := cubicMonomials(len(q.powers))
	for _, monomials := range [][]monomial{inTwo, inThree} {
		for k, u := range points {
			gaps[k] = heights[k] - q.at(u)
		}
		_, weighed := checking(stat.StdDev(gaps, nil))
		affordable := min(MostWeighings(q.term.Rough.Cost), LeastPoints, float64(checkCost*firstReplicates*(weighed-1)))
		if float64(len(monomials)) > affordable || !q.add(monomials, q.heights(monomials)) {
			return
		}
	}
}

// widest returns the log coordinate that the term rests on and that varies most, or −1.
func (q *surrogate) widest() int {
	widest, most := -1, 0.0
	for axis, logarithmic := range q.term.Logarithmic {
		slope := q.coefficients[slices.Index(q.monomials, monomial{{axis, 1}})]
		if sd := q.axes.row(axis)[axis]; logarithmic && slope != 0 && sd > most {
			widest, most = axis, sd
		}
	}
	return widest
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
