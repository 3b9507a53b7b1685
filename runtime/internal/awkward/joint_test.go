package awkward

import "math"

// truth is what brute force, or a formula, says of a model.
type truth struct {
	logEvidence float64 // NaN under an improper prior
	leaveOneOut float64
	marginals   map[string]marginal // by element, such as theta[2]
	// maxima give, for a point estimate, how far the log likelihood at a value lies below the greatest one known.
	maxima map[string]func(value float64) float64
}

// marginal is the posterior of one quantity. A moment known not to exist is +Inf.
type marginal struct {
	mean, sd float64
	size     float64                 // E|q|, which grows with the reach if there is no mean
	cdf      func(c float64) float64 // or nil
	event    bool                    // only the mean counts, and it is a probability
	// negligible is an sd that only events rarer than 1e-12 or so can leave. A quantity that spreads less need be no
	// closer.
	negligible float64
}

func event(probability float64) marginal {
	return marginal{mean: probability, size: 1, sd: math.Sqrt(max(0, probability*(1-probability))), event: true}
}

// withMoments states that only so many moments exist, where a pole hides that from brute force.
func (m marginal) withMoments(count int) marginal {
	if count < 2 {
		m.sd = math.Inf(1)
	}
	if count < 1 {
		m.size = math.Inf(1)
	}
	return m
}

type formula = func(x, y float64) float64

func second(_, y float64) float64 { return y }
func itself(x float64) float64    { return x }

// joint is a model of one number x, or of x and y. Any other unknowns have been integrated out by hand.
type joint struct {
	x        axis
	y        func(x float64) axis // or nil
	logPrior formula
	rows     int
	logRow   func(i int, x, y float64) float64
}

// integral is the posterior of a joint: a line for x, and at each of its nodes a line for y.
type integral struct {
	*line
	given map[float64]*line
}

const noRow = -1

func (j joint) logLikelihood(x, y float64, leftOut int) (sum float64) {
	for i := range j.rows {
		if i != leftOut {
			sum += j.logRow(i, x, y)
		}
	}
	return sum
}

func (j joint) integrate(e effort) integral { return j.without(noRow, e) }

func (j joint) without(leftOut int, e effort) integral {
	logDensity := func(x, y float64) float64 { return j.logPrior(x, y) + j.logLikelihood(x, y, leftOut) }
	if j.y == nil {
		return integral{line: newLine(j.x, e, func(x float64) float64 { return logDensity(x, 0) })}
	}
	given := map[float64]*line{}
	return integral{given: given, line: newLine(j.x, e, func(x float64) float64 {
		if given[x] == nil {
			given[x] = newLine(j.y(x), e, func(y float64) float64 { return logDensity(x, y) })
		}
		return given[x].logMass
	})}
}

// leaveOneOut sums log p(row | the others), each a ratio of two evidences.
func (j joint) leaveOneOut(logEvidence float64, e effort) (score float64) {
	for i := range j.rows {
		score += logEvidence - j.without(i, e).logMass
	}
	return score
}

// shortfall judges an estimate of x, in a joint of x alone, against the best node and its own neighbours.
func (j joint) shortfall(e effort, step float64) func(x float64) float64 {
	logLikelihood := func(x float64) float64 { return j.logLikelihood(x, 0, noRow) }
	// Under the prior, the panels gather at the likelihood's peaks and not in its tails.
	best := logLikelihood(j.integrate(e).peak)
	for _, x := range j.x.marks {
		best = max(best, logLikelihood(x))
	}
	return func(x float64) float64 {
		return max(best, logLikelihood(x-step), logLikelihood(x), logLikelihood(x+step)) - logLikelihood(x)
	}
}

func (n integral) expect(g formula) float64 {
	if n.given == nil {
		return n.mean(func(x float64) float64 { return g(x, 0) })
	}
	return n.mean(func(x float64) float64 { return n.given[x].mean(func(y float64) float64 { return g(x, y) }) })
}

// ofX gives the marginal of a function of x alone.
func (n integral) ofX(q func(x float64) float64) marginal {
	m := integral{line: n.line}.moments(func(x, _ float64) (float64, float64) { return q(x), 0 })
	m.cdf = func(c float64) float64 { return n.below(q, c) }
	return m
}

// of gives the marginal of a function that varies with y.
func (n integral) of(q formula) marginal {
	m := n.moments(func(x, y float64) (float64, float64) { return q(x, y), 0 })
	m.cdf = func(c float64) float64 { return n.atMost(q, c) }
	return m
}

// atMost returns P(q ≤ c), for a function that varies with y.
func (n integral) atMost(q formula, c float64) float64 {
	// The added 1 makes the tolerance absolute, as that of the lines for y is.
	return n.mean(func(x float64) float64 {
		return 1 + n.given[x].below(func(y float64) float64 { return q(x, y) }, c)
	}) - n.mean(func(float64) float64 { return 1 })
}

// moments applies the law of total variance to a quantity's mean and variance given x and y.
func (n integral) moments(given func(x, y float64) (mean, variance float64)) marginal {
	var m marginal
	m.mean = n.expect(func(x, y float64) float64 { mean, _ := given(x, y); return mean })
	m.mean /= n.expect(func(_, _ float64) float64 { return 1 }) // on the same panels, so that an offset cancels
	variance := n.expect(func(x, y float64) float64 {
		mean, variance := given(x, y)
		return variance + (mean-m.mean)*(mean-m.mean)
	})
	m.sd = math.Sqrt(variance)
	if m.size = 1; !(m.sd < vast) {
		m.size = n.expect(func(x, y float64) float64 {
			mean, variance := given(x, y)
			return math.Sqrt(mean*mean + variance)
		})
	}
	return m
}

// vast is less than the sd that any quantity without a mean shows within reach. Below it, E|q| is not worth its cost.
const vast = 1e15

// normal gives the marginal of a quantity that is Normal once x and y are given.
func (n integral) normal(given func(x, y float64) (mean, variance float64)) marginal {
	m := n.moments(given)
	m.cdf = func(c float64) float64 {
		return n.expect(func(x, y float64) float64 {
			mean, variance := given(x, y)
			return math.Erfc((mean-c)/math.Sqrt(2*variance)) / 2
		})
	}
	return m
}
