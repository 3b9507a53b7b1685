package importance

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// adapt refits a proposal to pilot runs, for as long as that makes the weights more even. It also returns the last.
func (s *sampler) adapt(q *proposal) (fitted *proposal, pilot *Sample) {
	const (
		mostRounds = 12
		// With this share of effective points there is little left to gain, since the tails take much of the rest.
		goodEfficiency = 0.5
		worthwhileGain = 1.15
		// A pilot must have several effective points for each coordinate.
		pointsPerCoordinate = 24
	)
	replicates, before := max(4, pointsPerCoordinate*len(q.Mean)/replicateSize), 0.0
	for range mostRounds {
		pilot = s.extend(nil, replicates, s.weighted(mixture{main: q}))
		if pilot.Effective == 0 {
			break
		}
		q = q.refit(pilot, pilot.Weights)
		efficiency := pilot.Effective / float64(pilot.Len())
		stalled := pilot.Effective > enoughToFit(len(q.Mean)) && efficiency < worthwhileGain*before
		if efficiency > goodEfficiency || stalled {
			break
		}
		before = efficiency
	}
	return q, pilot
}

// enoughToFit is the effective points below which a covariance would be mostly noise.
func enoughToFit(dim int) float64 { return 60 + 3*float64(dim) }

// refit returns a proposal with the weighted points' mean, covariance, skewness and radial tails.
func (q *proposal) refit(pilot *Sample, weights []float64) *proposal {
	dim := len(q.Mean)
	if dim == 0 {
		return q
	}
	weights = tempered(weights, enoughToFit(dim))
	noise := floats.Dot(weights, weights) // the variance of a weighted mean of standardised numbers
	points := pilot.coordinates(q.Gaussian)
	change, ok := moments(points, weights, noise)
	if !ok {
		return q
	}
	next := Gaussian{Mean: make([]float64, dim), Factor: mat.NewTriDense(dim, mat.Lower, nil)}
	q.colour(change.Mean, next.Mean)
	next.Factor.MulTri(q.Factor, change.Factor)
	better := newProposal(next, q.blocks[0].to)

	skewness := make([]float64, dim)
	for k, w := range weights {
		v := points.RawRowView(k)
		change.whiten(v, v)
		for c, x := range v {
			skewness[c] += w * x * x * x
		}
	}
	const skewnessVariance = 6 // times noise, under a Normal
	for c, measured := range skewness {
		better.bends[c] = newBend(measured * signalShare(measured*measured, skewnessVariance*noise))
	}
	for k := range weights {
		for c, b := range better.bends {
			points.Set(k, c, b.invert(points.At(k, c)))
		}
	}
	for k := range better.blocks {
		better.blocks[k].fitShares(points, weights)
	}
	return better
}

// tempered raises weights to a power below 1 if that is needed for enough effective points. The fit then moves only
// part of the way toward the density.
func tempered(weights []float64, enough float64) []float64 {
	const cooling, leastPower = 0.7, 1e-3 // by then, all weights that did not underflow are about equal
	result := append([]float64(nil), weights...)
	for power := cooling; 1/floats.Dot(result, result) < enough && power > leastPower; power *= cooling {
		for k, w := range weights {
			result[k] = math.Pow(w, power)
		}
		floats.Scale(1/floats.Sum(result), result)
	}
	return result
}

// signalShare is the James–Stein factor for estimates with a sum of squares, of which some is expected from noise.
func signalShare(squares, fromNoise float64) float64 {
	if squares <= fromNoise {
		return 0
	}
	return 1 - fromNoise/squares
}

// moments returns the Gaussian of weighted points that the last proposal has whitened. Its factor is shrunk toward
// the identity, column by column, since d²/2 noisy entries would spoil a proposal that was already right.
func moments(points *mat.Dense, weights []float64, noise float64) (Gaussian, bool) {
	count, dim := points.Dims()
	mean := make([]float64, dim)
	for k, w := range weights {
		floats.AddScaled(mean, w, points.RawRowView(k))
	}
	centred := mat.NewDense(count, dim, nil)
	for k, w := range weights {
		floats.Scale(math.Sqrt(w), floats.SubTo(centred.RawRowView(k), points.RawRowView(k), mean))
	}
	var covariance mat.SymDense
	covariance.SymOuterK(1, centred.T())
	g, ok := NewGaussian(mean, &covariance)
	if !ok {
		return g, false
	}
	for c := range dim {
		// Fitting the columns before it has taken this share of the variance, even from pure noise.
		squares, unbiased := 0.0, 1/math.Sqrt(1-min(float64(c+1)*noise, 0.5))
		g.Factor.SetTri(c, c, g.Factor.At(c, c)*unbiased)
		for r := c + 1; r < dim; r++ {
			squares += g.Factor.At(r, c) * g.Factor.At(r, c)
		}
		share := signalShare(squares, float64(dim-c-1)*noise)
		for r := c + 1; r < dim; r++ {
			g.Factor.SetTri(r, c, share*g.Factor.At(r, c))
		}
	}
	return g, true
}

// fitShares fits the shares of the scales to weighted points, by a few steps of EM.
func (b *block) fitShares(points *mat.Dense, weights []float64) {
	const steps = 12
	if b.to == b.from {
		return
	}
	var shares [len(scales)]float64
	for k := range shares {
		shares[k] = 1
	}
	b.shares = shares
	terms := make([][len(scales)]float64, len(weights))
	for k := range terms {
		b.terms(points.RawRowView(k), &terms[k])
	}
	// The narrowest scale starts with little, since a proposal that is too narrow costs more than one too wide.
	shares[0] = 0.1
	for range steps {
		var next [len(scales)]float64
		for k, w := range weights {
			density := floats.Dot(terms[k][:], shares[:])
			if density < 1e-200 { // a stray point at a scale that has no share left
				continue
			}
			for s := range next {
				next[s] += w * terms[k][s] * shares[s] / density
			}
		}
		shares = next
	}
	b.setShares(shares)
}
