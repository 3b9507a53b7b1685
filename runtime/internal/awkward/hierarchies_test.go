package awkward

import (
	"fmt"
	"math"
)

// pooled is the Normal model y[j] ~ Normal(theta[j], within[j]), theta[j] ~ Normal(mu, between), mu ~ Normal(0, prior),
// with theta and mu integrated out.
type pooled struct {
	logEvidence          float64
	mu, muVariance       float64
	first, firstVariance float64 // of theta[1]
}

func pool(y []float64, within func(j int) float64, between, prior float64) (p pooled) {
	precision, sum := 1/prior, 0.0
	for j := range y {
		precision, sum = precision+1/(within(j)+between), sum+y[j]/(within(j)+between)
	}
	p.mu, p.muVariance = sum/precision, 1/precision
	p.logEvidence = -(math.Log(prior*precision) + p.mu*p.mu/prior) / 2
	for j := range y {
		p.logEvidence += logNormal(y[j], p.mu, within(j)+between)
	}
	shrinkage, rest := within(0)/(within(0)+between), between/(within(0)+between)
	p.first, p.firstVariance = shrinkage*p.mu+rest*y[0], rest*within(0)+shrinkage*shrinkage*p.muVariance
	return p
}

func pooledMarginals(n integral, given func(x, y float64) pooled) map[string]marginal {
	return map[string]marginal{
		"tau": n.ofX(itself),
		"mu":  n.normal(func(x, y float64) (float64, float64) { p := given(x, y); return p.mu, p.muVariance }),
		"theta[1]": n.normal(func(x, y float64) (float64, float64) {
			p := given(x, y)
			return p.first, p.firstVariance
		}),
	}
}

// knownErrors is a meta-analysis of a few studies under a vague prior, at times with one study far out.
func knownErrors(r dice) model {
	unit, spread := r.unit(), oneOf(r, 0.01, 1, 30)
	se := several(r.count(2, 8), func(int) float64 { return digits(unit*r.logUniform(0.1, 10), 2) })
	y := several(len(se), func(j int) float64 { return r.normal(0, math.Hypot(se[j], unit*spread)) })
	if r.chance(0.3) {
		y[0] = r.normal(se[0]*r.logUniform(3, 100), se[0])
	}
	prior, sd := r.scalePrior(unit), digits(unit*oneOf(r, 10.0, 1e3, 1e6), 1)
	priorText, improper := "tau ~ "+prior.text, r.chance(0.08)
	if improper { // the likelihood stays positive as tau goes to 0
		priorText = "tau ~ LogFlat()"
	} else if r.chance(0.2) {
		ofVariance := invGamma(0.001, digits(0.001*unit*unit, 1))
		priorText = "tau^2 ~ " + ofVariance.text
		prior.logDensity = func(tau float64) float64 { return ofVariance.logDensity(tau*tau) + math.Log(2*tau) }
	}
	given := func(tau, _ float64) pooled {
		return pool(y, func(j int) float64 { return se[j] * se[j] }, tau*tau, sd*sd)
	}
	j := joint{x: positive(unit), logPrior: func(tau, _ float64) float64 {
		return prior.logDensity(tau) + given(tau, 0).logEvidence
	}}
	return model{improper: improper,
		text: fmt.Sprintf("y = %s\nse = %s\n%s; mu ~ Normal(0, sd=%v)\n"+
			"theta[j] ~ Normal(mu, sd=tau)\ny[j] ~ Normal(theta[j], sd=se[j])", list(y), list(se), priorText, sd),
		truth: func(e effort) truth {
			n := j.integrate(e)
			return truth{logEvidence: n.logMass, marginals: pooledMarginals(n, given)}
		}}
}

// twoVariances has a few groups of a few rows, with unknown sds between and within them.
func twoVariances(r dice) model {
	unit, spread, size := r.unit(), oneOf(r, 0.01, 1, 100), r.count(2, 3)
	var y, groups, means []float64
	squares := 0.0
	for g := range r.count(2, 4) {
		centre := r.normal(0, unit*spread)
		rows := several(size, func(int) float64 { return r.normal(centre, unit) })
		mean := 0.0
		for _, value := range rows {
			y, groups, mean = append(y, value), append(groups, float64(g+1)), mean+value/float64(size)
		}
		for _, value := range rows {
			squares += (value - mean) * (value - mean)
		}
		means = append(means, mean)
	}
	tauPrior, sigmaPrior, sd := r.scalePrior(unit), r.scalePrior(unit), digits(unit*oneOf(r, 300.0, 1e5), 1)
	given := func(tau, sigma float64) pooled {
		return pool(means, func(int) float64 { return sigma * sigma / float64(size) }, tau*tau, sd*sd)
	}
	contrasts, constant := float64(len(y)-len(means)), -float64(len(means))*math.Log(float64(size))/2
	j := joint{x: positive(unit), y: always(positive(unit)), logPrior: independent(tauPrior, sigmaPrior), rows: 1,
		logRow: func(_ int, tau, sigma float64) float64 {
			within := constant - (contrasts*math.Log(2*math.Pi*sigma*sigma)+squares/(sigma*sigma))/2
			return within + given(tau, sigma).logEvidence
		}}
	return model{
		text: fmt.Sprintf("y = %s\ng = %s\ntau ~ %s; sigma ~ %s; mu ~ Normal(0, sd=%v)\n"+
			"theta[j] ~ Normal(mu, sd=tau)\ny ~ Normal(theta[g], sd=sigma)",
			list(y), list(groups), tauPrior.text, sigmaPrior.text, sd),
		truth: func(e effort) truth {
			n := j.integrate(e)
			// Quantiles of mixtures are left to knownErrors, where they cost far less.
			effect := n.moments(func(x, y float64) (float64, float64) {
				p := given(x, y)
				return p.first, p.firstVariance
			})
			return truth{logEvidence: n.logMass,
				marginals: map[string]marginal{"tau": n.ofX(itself), "sigma": n.of(second), "theta[1]": effect}}
		}}
}

// overdispersed has counts with no more spread than a Poisson's or a Binomial's, under a model that allows more. Its
// likelihood is flat toward that limit, where careless formulas round.
func overdispersed(r dice) model {
	if r.chance(0.5) {
		return betaBinomial(r)
	}
	mean := r.logUniform(0.5, 10)
	y := several(r.count(3, 30), func(int) float64 { return r.poisson(mean) })
	shape := oneOf(r, 0.01, 0.1, 1)
	// x is the log of alpha, since a Gamma(0.01, 0.01) has mass below the least float.
	j := joint{x: wholeLine(0, 1), rows: len(y),
		logPrior: func(x, _ float64) float64 { return shape*(math.Log(shape)+x-math.Exp(x)) - lgamma(shape) },
		logRow: func(i int, x, _ float64) float64 {
			alpha := math.Exp(min(max(x, -100), 100))
			return logRising(1/alpha, y[i]) + y[i]*math.Log(alpha*mean) - (y[i]+1/alpha)*math.Log1p(alpha*mean) -
				lgamma(y[i]+1)
		}}
	p := oneOf(r, "1/(1 + alpha*m)", "(1/alpha)/(1/alpha + m)", "1 - alpha*m/(1 + alpha*m)")
	return model{
		text: fmt.Sprintf("y = %s\nm = %v; alpha ~ Gamma(%v, %v)\ny ~ NegBinomial(1/alpha, %s)", list(y), mean,
			shape, shape, p),
		truth: func(e effort) truth {
			n := j.integrate(e)
			return truth{logEvidence: n.logMass, marginals: map[string]marginal{"alpha": n.ofX(math.Exp)}}
		}}
}

func betaBinomial(r dice) model {
	trials, mean := r.count(3, 12), r.uniform(0.1, 0.9)
	y := several(r.count(3, 8), func(int) float64 { return r.binomial(trials, mean) })
	size := float64(trials)
	prior, improper := r.scalePrior(10), r.chance(0.15)
	if improper { // the likelihood stays positive as k grows
		prior.text = oneOf(r, "Flat(lower=0)", "LogFlat()")
	}
	j := joint{x: positive(10), rows: len(y), logPrior: func(k, _ float64) float64 { return prior.logDensity(k) },
		logRow: func(i int, k, _ float64) float64 {
			return logChoose(size, y[i]) + logRising(k*mean, y[i]) + logRising(k*(1-mean), size-y[i]) -
				logRising(k, size)
		}}
	return model{improper: improper,
		text: fmt.Sprintf("y = %s\nm = %v; k ~ %s\np[i] ~ Beta(k*m, k*(1 - m))\ny[i] ~ Binomial(%d, p[i])",
			list(y), mean, prior.text, trials),
		truth: func(e effort) truth {
			n := j.integrate(e)
			return truth{logEvidence: n.logMass, marginals: map[string]marginal{"k": n.ofX(itself),
				"p[1]": n.moments(func(k, _ float64) (float64, float64) {
					p := (k*mean + y[0]) / (k + size)
					return p, p * (1 - p) / (k + size + 1)
				})}}
		}}
}
