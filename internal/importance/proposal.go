package importance

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Gaussian is a Normal distribution, with the lower triangular Cholesky factor of its covariance.
type Gaussian struct {
	Mean   []float64
	Factor *mat.TriDense // nil for no coordinates
}

// NewGaussian reports false unless the covariance is positive definite.
func NewGaussian(mean []float64, covariance mat.Symmetric) (Gaussian, bool) {
	var cholesky mat.Cholesky
	g := Gaussian{Mean: mean, Factor: new(mat.TriDense)}
	if !cholesky.Factorize(covariance) {
		return g, false
	}
	cholesky.LTo(g.Factor)
	return g, true
}

// WithStandard returns the Gaussian followed by some independent standard Normal coordinates.
func (g Gaussian) WithStandard(count int) Gaussian {
	first, dim := len(g.Mean), len(g.Mean)+count
	if count == 0 {
		return g
	}
	wider := Gaussian{Mean: make([]float64, dim), Factor: mat.NewTriDense(dim, mat.Lower, nil)}
	if copy(wider.Mean, g.Mean); first > 0 {
		wider.Factor.Copy(g.Factor)
	}
	for k := first; k < dim; k++ {
		wider.Factor.SetTri(k, k, 1)
	}
	return wider
}

// SDs returns the sd of each coordinate.
func (g Gaussian) SDs() []float64 {
	sds := make([]float64, len(g.Mean))
	for k := range sds {
		sds[k] = floats.Norm(g.row(k), 2)
	}
	return sds
}

// Covariance returns that of two coordinates.
func (g Gaussian) Covariance(j, k int) float64 {
	shared := min(j, k) + 1
	return floats.Dot(g.row(j)[:shared], g.row(k)[:shared])
}

// whiten stores L⁻¹(u − mean), for the factor L.
func (g Gaussian) whiten(u, into []float64) {
	for k := range g.Mean {
		row := g.row(k)
		into[k] = (u[k] - g.Mean[k] - floats.Dot(row[:k], into[:k])) / row[k]
	}
}

// colour stores mean + L·v.
func (g Gaussian) colour(v, into []float64) {
	for k, mean := range g.Mean {
		into[k] = mean + floats.Dot(g.row(k), v[:k+1])
	}
}

func (g Gaussian) row(k int) []float64 {
	raw := g.Factor.RawTriangular()
	return raw.Data[k*raw.Stride:][:k+1]
}

func (g Gaussian) logDet() (sum float64) {
	for k := range g.Mean {
		sum += math.Log(g.row(k)[k])
	}
	return sum
}

// scales are those of the Normals in a radial mixture. The wide ones keep the weights bounded where the density has
// heavier tails than the fit, and let the points find mass that the search for a peak missed.
var scales = [...]float64{0.8, 1, 1.15, 1.4, 2, 3.5, 8}

// leastShares are the shares that each scale keeps whatever the pilots say. Together they cost a tenth of the points.
var leastShares = [len(scales)]float64{0, 0, 0.02, 0.03, 0.025, 0.015, 0.01}

// block is a run of coordinates that share one random scale, as those of a multivariate t do.
type block struct {
	from, to int
	shares   [len(scales)]float64
	// widening multiplies the scales of the fit. It costs some effective points, but puts more of them in the tails,
	// where the ends of intervals need them. The error of those is least at about 1 + 1/d, for d coordinates.
	widening float64
}

// scaleAt returns the scale at a quantile of the shares.
func (b *block) scaleAt(p float64) float64 {
	for k, share := range b.shares {
		if p -= share; p < 0 {
			return scales[k]
		}
	}
	return 1
}

// terms fills in each scale's part of the block's density at z, up to a factor whose log it returns.
func (b *block) terms(z []float64, into *[len(scales)]float64) (logFactor float64) {
	squares, dim := floats.Dot(z[b.from:b.to], z[b.from:b.to]), float64(b.to-b.from)
	logFactor = math.Inf(-1)
	for k, scale := range scales {
		if into[k] = -squares/(2*scale*scale) - dim*logScales[k]; b.shares[k] > 0 && into[k] > logFactor {
			logFactor = into[k]
		}
	}
	for k := range into {
		into[k] = min(into[k]-logFactor, 0)
	}
	special.ExpTo(into[:], into[:])
	floats.Mul(into[:], b.shares[:])
	return logFactor - dim*special.LogSqrt2Pi
}

var logScales = func() (logs [len(scales)]float64) {
	for k, scale := range scales {
		logs[k] = math.Log(scale)
	}
	return logs
}()

// proposal draws u = mean + L·bend(z), where z is a scale mixture of standard Normals in each of two blocks: the
// target's outer coordinates, and the rest. L is triangular, so the outer coordinates do not depend on the rest.
type proposal struct {
	Gaussian
	bends    []bend
	blocks   [2]block
	logScale float64 // log det L
}

func newProposal(start Gaussian, outer int) *proposal {
	dim := len(start.Mean)
	q := &proposal{Gaussian: start, bends: make([]bend, dim), logScale: start.logDet()}
	for k := range q.bends {
		q.bends[k] = newBend(0)
	}
	q.blocks = [2]block{{from: 0, to: outer}, {from: outer, to: dim}}
	for k := range q.blocks {
		b := &q.blocks[k]
		b.setShares([len(scales)]float64{1: 0.9, 2: 0.1})
		b.widening = 1 + 1/(float64(b.to-b.from)+0.8)
	}
	return q
}

// setShares takes the given shares for all that leastShares leave free.
func (b *block) setShares(wanted [len(scales)]float64) {
	// In many coordinates a wider Normal has next to no points in common with the fit, so few are spent on it.
	const few, leastSpent = 6, 0.25
	spent := max(min(1, few/float64(b.to-b.from)), leastSpent)
	free := (1 - spent*floats.Sum(leastShares[:])) / floats.Sum(wanted[:])
	for k := range b.shares {
		b.shares[k] = spent*leastShares[k] + free*wanted[k]
	}
}

// gaussian returns the proposal with no wider tails.
func (q *proposal) gaussian() *proposal {
	plain := *q
	for k := range plain.blocks {
		plain.blocks[k].shares, plain.blocks[k].widening = [len(scales)]float64{1: 1}, 1
	}
	return &plain
}

// draw turns standard Normals, which it overwrites, and a uniform number for each block into a point. It returns
// the log of the proposal's density there.
func (q *proposal) draw(z []float64, uniforms [2]float64, u []float64) (logDensity float64) {
	var terms [len(scales)]float64
	slope := 1.0 // of the widenings and the bends together, each of which is near 1, over the mixtures' sums
	for k := range q.blocks {
		if b := &q.blocks[k]; b.to > b.from {
			floats.Scale(b.scaleAt(uniforms[k]), z[b.from:b.to])
			logDensity += b.terms(z, &terms)
			slope /= floats.Sum(terms[:])
			for c := b.from; c < b.to; c++ {
				z[c], slope = z[c]*b.widening, slope*b.widening
			}
		}
	}
	for k, b := range q.bends {
		slope *= b.slope(z[k])
		z[k] = b.apply(z[k])
	}
	q.colour(z, u)
	return logDensity - math.Log(slope) - q.logScale
}

// logDensity is that of any point. It overwrites z.
func (q *proposal) logDensity(u, z []float64) (logDensity float64) {
	var terms [len(scales)]float64
	slope := 1.0
	q.whiten(u, z)
	for k := range q.blocks {
		if b := &q.blocks[k]; b.to > b.from {
			for c := b.from; c < b.to; c++ {
				unbent := q.bends[c].invert(z[c])
				z[c], slope = unbent/b.widening, slope*b.widening*q.bends[c].slope(unbent)
			}
			logDensity += b.terms(z, &terms)
			slope /= floats.Sum(terms[:])
		}
	}
	return logDensity - math.Log(slope) - q.logScale
}

// bend gives a standard Normal z a skew: it is z + c·z² on the side of c's sign and z on the other, standardised.
// That side's tail becomes exponential, as is that of the log of a variance, and neither gets lighter than a Normal's.
type bend struct{ c, mean, inverseSD float64 }

// The moments E[zᵏ; z > 0] of a standard Normal.
const (
	halfMoment3 = 0.7978845608028654 // √(2/π)
	halfMoment4 = 1.5
	halfMoment5 = 4 * halfMoment3
	halfMoment6 = 7.5
)

// bendMoments returns the mean, variance and skewness before standardising, for c ≥ 0.
func bendMoments(c float64) (mean, variance, skewness float64) {
	mean = c / 2
	second, third := 1+c*(2*halfMoment3+c*halfMoment4), c*(3*halfMoment4+c*(3*halfMoment5+c*halfMoment6))
	variance = second - mean*mean
	return mean, variance, (third - 3*mean*variance - mean*mean*mean) / math.Pow(variance, 1.5)
}

// newBend returns the bend with about the given skewness.
func newBend(skewness float64) bend {
	const most = 2 // the skewness of an exponential distribution
	wanted := min(math.Abs(skewness), most)
	// The skewness is concave in c with a slope of 3 at 0, so these steps rise to the root and never pass it.
	c := 0.0
	for range 20 {
		_, _, got := bendMoments(c)
		c += (wanted - got) / 3
	}
	mean, variance, _ := bendMoments(c)
	return bend{math.Copysign(c, skewness), math.Copysign(mean, skewness), 1 / math.Sqrt(variance)}
}

func (b bend) apply(z float64) float64 { return (z*(1+max(b.c*z, 0)) - b.mean) * b.inverseSD }
func (b bend) slope(z float64) float64 { return (1 + 2*max(b.c*z, 0)) * b.inverseSD }

func (b bend) invert(v float64) float64 {
	y := v/b.inverseSD + b.mean
	return 2 * y / (1 + math.Sqrt(1+4*max(b.c*y, 0)))
}
