package runtime_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// twoArms is a logit with an intercept for each of two arms, and an effect for each group of a few rows. Groups with
// the same count have the same integral, and the arms are independent given the effects' sd. So its answers come from
// nested rules in one dimension, however many the groups are.
type twoArms struct {
	size   int
	counts []float64    // of successes, in groups that take turns between the arms
	tally  [2][]float64 // each arm's groups, by their count
}

func newTwoArms(rng *rand.Rand, groups, size int, intercept, sd float64) twoArms {
	t := twoArms{size: size, tally: [2][]float64{make([]float64, size+1), make([]float64, size+1)}}
	for j := range groups {
		p := 1 / (1 + math.Exp(-intercept-float64(j%2)/2-sd*rng.NormFloat64()))
		t.counts = append(t.counts, distuv.Binomial{N: float64(size), P: p, Src: rng}.Rand())
		t.tally[j%2][int(t.counts[j])]++
	}
	return t
}

func (t twoArms) text() string {
	arms := make([]float64, len(t.counts))
	for j := range arms {
		arms[j] = float64(1 + j%2)
	}
	return fmt.Sprintf(`a[k] ~ Normal(0, 25); tau ~ HalfNormal(sd=1.5); u[j] ~ Normal(0, sd=tau)
		y[j] ~ Binomial(%d, inv_logit(a[arm[j]] + u[j])); p = inv_logit(a[1] + u[1]); y = %s; arm = %s`,
		t.size, asList(t.counts), asList(arms))
}

// The means that the first arm and its first group have, given some unknowns.
const (
	ofIntercept = iota
	ofInterceptSquare
	ofEffect
	ofEffectSquare
	ofChance
	armMeans
)

// integrals gives the probability of each count, by the trapezoid rule.
func (t twoArms) integrals(a, tau float64) (likelihoods, means []float64) {
	const step = 0.125
	likelihoods, means = make([]float64, t.size+1), make([]float64, armMeans)
	for z := -10.0; z <= 10; z += step {
		odds := math.Exp(a + tau*z)
		term := distuv.UnitNormal.Prob(z) * step * math.Pow(1+odds, -float64(t.size))
		for y := range likelihoods {
			if likelihoods[y] += term; y == int(t.counts[0]) {
				floats.AddScaled(means, term, []float64{a, a * a, tau * z, tau * z * tau * z, odds / (1 + odds)})
			}
			term *= odds * float64(t.size-y) / float64(y+1)
		}
	}
	floats.Scale(1/likelihoods[int(t.counts[0])], means)
	return likelihoods, means
}

func (t twoArms) given(arm int, a, tau float64) (logDensity float64, means []float64) {
	likelihoods, means := t.integrals(a, tau)
	for y, groups := range t.tally[arm] {
		logDensity += groups * math.Log(likelihoods[y])
	}
	return logDensity + distuv.Normal{Sigma: 5}.LogProb(a), means
}

// midpoints is that rule over the bulk of a density with one peak in some range.
type midpoints struct {
	nodes, weights []float64
	logIntegral    float64
	means          []float64
}

func overBulk(count int, from, to float64, density func(float64) (float64, []float64)) (m midpoints) {
	const coarse, faded = 12, 20
	var means [][]float64
	lay := func(count int) (step float64) {
		m.nodes, m.weights, means, step = nil, nil, nil, (to-from)/float64(count)
		for k := range count {
			x := from + (float64(k)+0.5)*step
			logDensity, given := density(x)
			m.nodes, m.weights, means = append(m.nodes, x), append(m.weights, logDensity), append(means, given)
		}
		return step
	}
	for width := math.Inf(1); to-from < 0.7*width; {
		lay(coarse)
		width = to - from
		top := floats.MaxIdx(m.weights)
		for k := range m.nodes {
			if m.weights[k] < m.weights[top]-faded && k < top {
				from = m.nodes[k]
			} else if m.weights[k] < m.weights[top]-faded {
				to = min(to, m.nodes[k])
			}
		}
	}
	step := lay(count)
	total := floats.LogSumExp(m.weights)
	m.logIntegral, m.means = total+math.Log(step), make([]float64, len(means[0]))
	for k := range m.weights {
		m.weights[k] = math.Exp(m.weights[k] - total)
		floats.AddScaled(m.means, m.weights[k], means[k])
	}
	return m
}

// quantile takes the density to be level about each node.
func (m midpoints) quantile(p float64) float64 {
	k := 0
	for ; p > m.weights[k]; k++ {
		p -= m.weights[k]
	}
	return m.nodes[k] + (p/m.weights[k]-0.5)*(m.nodes[1]-m.nodes[0])
}

// momentsFromZero has the Euler–Maclaurin correction that the midpoint rule needs for the mean of an sd.
func momentsFromZero(nodes, weights []float64, step float64) (mean, sd float64) {
	square := 0.0
	for k, x := range nodes {
		mean, square = mean+weights[k]*x, square+weights[k]*x*x
		if x < step {
			mean -= weights[k] * step / 24
		}
	}
	return mean, math.Sqrt(square - mean*mean)
}

func (t twoArms) solved() solvable {
	sds := overBulk(120, 0, 10, func(tau float64) (logDensity float64, means []float64) {
		for arm := 1; arm >= 0; arm-- {
			intercepts := overBulk(40, -30, 30, func(a float64) (float64, []float64) { return t.given(arm, a, tau) })
			logDensity, means = logDensity+intercepts.logIntegral, intercepts.means
		}
		return logDensity + distuv.Normal{Sigma: 1.5}.LogProb(tau) + math.Ln2, means
	})
	m := sds.means
	mean, sd := momentsFromZero(sds.nodes, sds.weights, sds.nodes[1]-sds.nodes[0])
	return solvable{text: t.text(), logEvidence: sds.logIntegral, marginals: []known{
		{name: "a", mean: m[ofIntercept], sd: math.Sqrt(m[ofInterceptSquare] - m[ofIntercept]*m[ofIntercept])},
		{name: "tau", mean: mean, sd: sd, lower: sds.quantile(0.025)},
		{name: "u", mean: m[ofEffect], sd: math.Sqrt(m[ofEffectSquare] - m[ofEffect]*m[ofEffect])},
		{name: "p", mean: m[ofChance]},
	}}
}

func smallGroups(rng *rand.Rand) solvable {
	return newTwoArms(rng, 30+rng.IntN(50), 3+rng.IntN(4), 0.5, 1.5).solved()
}

func manyGroups(rng *rand.Rand) solvable {
	return newTwoArms(rng, 2000+rng.IntN(30_000), 3+rng.IntN(4), -rng.Float64(), 1.5*rng.Float64()).solved()
}

// schools is a logit with pupils of a few rows nested in schools. Its answers come from a grid over the intercept and
// both sds. A school's density is tabulated against its own intercept, on the lattice that the common one lies on.
func schools(rng *rand.Rand, count, pupils int, sd float64) solvable {
	const size, step, reach = 4, 0.04, 150 // intercepts run over ±reach steps
	var y, school []float64
	tally := make([][size + 1]float64, count)
	for k := range count {
		effect := sd * rng.NormFloat64()
		for range pupils {
			successes := distuv.Binomial{N: size, P: 1 / (1 + math.Exp(-effect-0.8*rng.NormFloat64())), Src: rng}.Rand()
			y, school = append(y, successes), append(school, float64(k+1))
			tally[k][int(successes)]++
		}
	}
	var logWeights, intercepts, taus, sds, firstSchool, firstSquare, firstPupil []float64
	for tau := 0.03; tau < 1.5; tau += 0.06 {
		densities, pupil := make([][]float64, count), make([]float64, 2*reach+1)
		for at := range pupil {
			likelihoods, means := twoArms{size: size, counts: y}.integrals(float64(at-reach)*step, tau)
			for k := range densities {
				density := 1.0
				for successes, times := range tally[k] {
					density *= math.Pow(likelihoods[successes], times)
				}
				densities[k], pupil[at] = append(densities[k], density), means[ofEffect]
			}
		}
		for s := 0.015; s < 1.2; s += 0.03 {
			half := int(min(6*s/step, 125)) + 1
			kernel := make([]float64, 2*half+1)
			for k := range kernel {
				kernel[k] = distuv.Normal{Sigma: s}.Prob(float64(k-half) * step)
			}
			floats.Scale(1/floats.Sum(kernel), kernel)
			for at := reach - 20; at <= reach+20; at++ {
				a := float64(at-reach) * step
				logWeight := distuv.Normal{Sigma: 2}.LogProb(a) + distuv.UnitNormal.LogProb(tau) + distuv.UnitNormal.LogProb(s)
				for _, density := range densities {
					logWeight += math.Log(floats.Dot(kernel, density[at-half:][:len(kernel)]))
				}
				var mass, mean, square, below float64
				for k, prior := range kernel {
					p, w := prior*densities[0][at-half+k], float64(k-half)*step
					mass, mean, square, below = mass+p, mean+p*w, square+p*w*w, below+p*pupil[at-half+k]
				}
				logWeights = append(logWeights, logWeight+math.Log(4*step*0.06*0.03))
				intercepts, taus, sds = append(intercepts, a), append(taus, tau), append(sds, s)
				firstSchool, firstSquare = append(firstSchool, mean/mass), append(firstSquare, square/mass)
				firstPupil = append(firstPupil, below/mass)
			}
		}
	}
	model := solvable{logEvidence: floats.LogSumExp(logWeights), text: fmt.Sprintf(`a ~ Normal(0, 4)
		tau, s ~ HalfNormal(sd=1); u[j] ~ Normal(0, sd=tau); w[k] ~ Normal(0, sd=s)
		y[j] ~ Binomial(%d, inv_logit(a + w[school[j]] + u[j])); y = %s; school = %s`, size, asList(y), asList(school))}
	for k := range logWeights {
		logWeights[k] = math.Exp(logWeights[k] - model.logEvidence)
	}
	a, tau, s := known{name: "a"}, known{name: "tau"}, known{name: "s"}
	a.mean, a.sd = stat.PopMeanStdDev(intercepts, logWeights)
	tau.mean, tau.sd = momentsFromZero(taus, logWeights, 0.06)
	s.mean, s.sd = momentsFromZero(sds, logWeights, 0.03)
	mean := stat.Mean(firstSchool, logWeights)
	model.marginals = []known{a, tau, s, {name: "u", mean: stat.Mean(firstPupil, logWeights)},
		{name: "w", mean: mean, sd: math.Sqrt(stat.Mean(firstSquare, logWeights) - mean*mean)}}
	return model
}
