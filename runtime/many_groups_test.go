package runtime_test

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Many groups make the density costly, so that it gets a surrogate and their mixtures a compressed rule. Each group has
// one row, whose noise has the variance s²·w, and everything is checked against a plain grid over log t and log s.
func TestManyGroupsKeepTheirAccuracy(t *testing.T) {
	const groups, reach, step, tolerance = 2000, 0.4, 0.01, 1e-6
	rng, y, w := rand.New(rand.NewPCG(5, 6)), make([]float64, groups), make([]float64, groups)
	for j := range y {
		w[j] = []float64{4, 0.1}[j%2]
		y[j] = math.Sqrt(1+w[j]) * rng.NormFloat64()
	}
	y[2] = 9 // an outlier, whose effect moves most with t and s

	type node struct{ weight, t, s float64 }
	var nodes []node
	var total float64
	for u := -reach; u < reach; u += step {
		for v := -reach; v < reach; v += step {
			t, s := math.Exp(u), math.Exp(v)
			logDensity := u + v - t - s + sumOverRows(groups, func(j int) float64 {
				return logNormalAt(y[j], 0, math.Sqrt(t*t+s*s*w[j])) - logNormalAt(y[j], 0, math.Sqrt(1+w[j]))
			})
			nodes, total = append(nodes, node{math.Exp(logDensity), t, s}), total+math.Exp(logDensity)
		}
	}
	effect := func(n node, j int) (mean, variance float64) {
		share := n.t * n.t / (n.t*n.t + n.s*n.s*w[j])
		return share * y[j], share * n.s * n.s * w[j]
	}
	p := solved(t, listOf("y", y)+"\n"+listOf("w", w)+`
		t, s ~ Exponential(1); a[j] ~ Normal(0, t^2); y[j] ~ Normal(a[j], s^2*w[j])
		scaled = t*a[3] - a[2]`)
	for name, given := range map[string]func(n node) (mean, variance float64){
		"a[3]": func(n node) (float64, float64) { return effect(n, 2) },
		"a[8]": func(n node) (float64, float64) { return effect(n, 7) },
		"scaled": func(n node) (float64, float64) {
			mean, variance := effect(n, 2)
			otherMean, otherVariance := effect(n, 1)
			return n.t*mean - otherMean, n.t*n.t*variance + otherVariance
		},
	} {
		got := elementSummary(t, p, name)
		var first, second, belowLower float64
		for _, n := range nodes {
			mean, variance := given(n)
			first, second = first+n.weight/total*mean, second+n.weight/total*(mean*mean+variance)
			belowLower += n.weight / total * standardCDF((got.Lower-mean)/math.Sqrt(variance))
		}
		sd := math.Sqrt(second - first*first)
		if !agrees(got.Mean, first, tolerance*sd) || !agrees(got.SD, sd, tolerance*sd) ||
			!agrees(belowLower, 0.025, tolerance*normalDensity(1.96)) {
			t.Errorf("%s is %+v, with %v below it; want the mean %v and the sd %v", name, got, belowLower, first, sd)
		}
	}
}
