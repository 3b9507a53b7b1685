package runtime_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"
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

// given integrates an arm's effects by the trapezoid rule.
func (t twoArms) given(arm int, a, tau float64) (logDensity float64, means []float64) {
	const step = 0.125
	likelihoods, means := make([]float64, t.size+1), make([]float64, armMeans)
	for z := -10.0; z <= 10; z += step {
		odds := math.Exp(a + tau*z)
		term := distuv.UnitNormal.Prob(z) * step * math.Pow(1+odds, -float64(t.size))
		for y := range likelihoods {
			if likelihoods[y] += term; y == int(t.counts[0]) {
				floats.AddScaled(means, term, []float64{a, a * a, tau * z, tau * z * tau * z, odds / (1 + odds)})
			}
			term *= odds
		}
	}
	floats.Scale(1/likelihoods[int(t.counts[0])], means)
	for y, groups := range t.tally[arm] {
		logDensity += groups * math.Log(likelihoods[y]*float64(combin.Binomial(t.size, y)))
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

func (t twoArms) solved() solvable {
	sds := overBulk(120, 0, 10, func(tau float64) (logDensity float64, means []float64) {
		for arm := 1; arm >= 0; arm-- {
			intercepts := overBulk(40, -30, 30, func(a float64) (float64, []float64) { return t.given(arm, a, tau) })
			logDensity, means = logDensity+intercepts.logIntegral, intercepts.means
		}
		return logDensity + distuv.Normal{Sigma: 1.5}.LogProb(tau) + math.Ln2, means
	})
	m := sds.means
	mean, sd := stat.PopMeanStdDev(sds.nodes, sds.weights)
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
