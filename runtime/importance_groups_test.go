package runtime_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/runtime"
)

func TestAnyNumberOfSmallGroups(t *testing.T) {
	for _, c := range []struct {
		name          string
		groups, size  int
		intercept, sd float64
	}{
		{"rare events, whose surrogate fails in a tail", 600, 5, -5, 1},
		{"more groups than the points could keep", 20_000, 5, 0, 1},
		{"an sd of 0", 20_000, 3, -2, 0},
		{"rare events, whose ridge is bent", 17_000, 2, -5, 0.3},
		{"one row in each, which leaves the sd to its prior", 1000, 1, 0, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.groups != 600 {
				t.Skip("takes seconds")
			}
			newTwoArms(rand.New(rand.NewPCG(16, 99)), c.groups, c.size, c.intercept, c.sd).solved().check(t, 1)
		})
	}
}

// With this seed, the weights under the stand-ins never give accurate intervals.
func TestFewGroupsAreIntegratedWhereTheirStandInsFail(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	smallGroups(rand.New(rand.NewPCG(14, 3))).check(t, 14)
}

// Up to 100 schools are held, and then make a funnel with an sd near 0. More are integrated with their pupils.
func TestNestedGroups(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, model := range []solvable{schools(rng, 12, 50, 0), schools(rng, 12, 50, 0.15), schools(rng, 200, 3, 0.5)} {
		model.check(t, 1)
	}
}

// The first group's two rows disagree, so its effect has a peak at each.
func TestAGroupWithTwoPeaks(t *testing.T) {
	rng, y, groups := rand.New(rand.NewPCG(1, 3)), []float64{-3, 3.5}, []float64{1, 1}
	for j := range 20 {
		effect := 3 * rng.NormFloat64()
		y, groups = append(y, effect+rng.NormFloat64()/2, effect+rng.NormFloat64()/2), append(groups, float64(j+2), float64(j+2))
	}
	const step = 0.05
	intercepts := overBulk(60, -8, 8, func(a float64) (logDensity float64, first []float64) {
		for row := len(y) - 2; row >= 0; row -= 2 {
			mass := 0.0
			first = make([]float64, 2)
			for u := -20.0; u < 20; u += step {
				errors := distuv.StudentsT{Mu: a + u, Sigma: 0.5, Nu: 3}
				p := step * distuv.Normal{Sigma: 3}.Prob(u) * errors.Prob(y[row]) * errors.Prob(y[row+1])
				mass, first[0], first[1] = mass+p, first[0]+p*u, first[1]+p*u*u
			}
			floats.Scale(1/mass, first)
			logDensity += math.Log(mass)
		}
		return logDensity + distuv.UnitNormal.LogProb(a), first
	})
	mean, sd := stat.PopMeanStdDev(intercepts.nodes, intercepts.weights)
	effect := intercepts.means
	solvable{
		text: fmt.Sprintf("a ~ Normal(0, 1); u[j] ~ Normal(0, sd=3); y ~ StudentT(3, a + u[g], 0.5); y = %s; g = %s",
			asList(y), asList(groups)),
		marginals:   []known{{name: "a", mean: mean, sd: sd}, {name: "u", mean: effect[0], sd: math.Sqrt(effect[1] - effect[0]*effect[0])}},
		logEvidence: intercepts.logIntegral,
	}.check(t, 1)
}

func TestResultsThatRestOnTheEffectsOfManyGroups(t *testing.T) {
	model := newTwoArms(rand.New(rand.NewPCG(1, 4)), 600, 5, 0, 1).solved()
	intercept, effect, chance := model.marginals[0], model.marginals[2], model.marginals[3]
	// The intercept passes the step once in 200 times, so that lies beyond the last of a few points.
	p := solved(t, model.text+fmt.Sprintf(`
		next ~ Binomial(5, p); size[i] = abs(u[i]) for i in 1:40; both = u[1] + u[3]; far = a[1] > %v; farToo = a[1] > %[1]v and u[1] > -9`,
		intercept.mean+2.576*intercept.sd))
	for name, want := range map[string]float64{
		"next": 5 * chance.mean, "both": effect.mean + p.Quantity("u").Summary(2).Mean, "farToo": p.Quantity("far").Summary(0).Mean,
	} {
		if got := p.Quantity(name).Summary(0); !agrees(got.Mean, want, 4.5*0.01*got.SD) {
			t.Errorf("%s is %+v, want the mean %v", name, got, want)
		}
	}
	// The lower end of a size rests on so few nodes that the first effort cannot tell its error.
	sizes := make([]runtime.Summary, 40)
	p.Quantity("size").Summarize(0, sizes)
	if slices.ContainsFunc(sizes, func(s runtime.Summary) bool { return math.IsNaN(s.Lower) }) {
		t.Errorf("some intervals are withheld: %+v", sizes)
	}
	const count = 1000
	var draws []float64
	if err := p.Draws(t.Context(), count, func(draw []float64) error {
		draws = append(draws, draw[3]) // after both intercepts and tau
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	if mean, sd := stat.MeanStdDev(draws, nil); !agrees(mean, effect.mean, 4.5*effect.sd/math.Sqrt(count)) ||
		!agrees(sd, effect.sd, 4.5*effect.sd/math.Sqrt(2*count)) {
		t.Errorf("the draws have a mean of %v and an sd of %v, want %+v", mean, sd, effect)
	}
}

// With so narrow a prior the intercept is 0. A row is then predicted by the other in its group alone.
func TestLeaveOneOutAmongManyGroups(t *testing.T) {
	pairs := newTwoArms(rand.New(rand.NewPCG(1, 5)), 600, 2, -0.25, 1.5)
	probabilities, _ := pairs.integrals(0, 1.5)
	var y, groups []float64
	want := 0.0
	for j, count := range pairs.counts {
		y, groups = append(y, min(count, 1), max(count-1, 0)), append(groups, float64(j+1), float64(j+1))
		want += 2 * math.Log(probabilities[int(count)]*[]float64{2, 1, 2}[int(count)])
	}
	p, err := modelOf(t, fmt.Sprintf("a ~ Normal(0, 1e-8); u[j] ~ Normal(0, sd=1.5); y ~ Bernoulli(inv_logit(a + u[g]))\ny = %s; g = %s",
		asList(y), asList(groups)), runtime.Options{LOO: true}).Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !agrees(p.ElpdLoo, want, 0.02*math.Sqrt(float64(len(y)))) {
		t.Errorf("got %v, want %v", p.ElpdLoo, want)
	}
}

func TestManyGroupsGiveTheSameOnAnyNumberOfCores(t *testing.T) {
	text := newTwoArms(rand.New(rand.NewPCG(1, 6)), 5000, 4, 0, 1).text()
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(0))
	var results [][3]float64
	for _, cores := range []int{1, 3} {
		goruntime.GOMAXPROCS(cores)
		p := solved(t, text)
		results = append(results, [3]float64{p.LogEvidence, p.Quantity("tau").Summary(0).Upper, p.Quantity("u").Summary(4999).SD})
	}
	if results[0] != results[1] {
		t.Errorf("got %v", results)
	}
}

func TestManyGroupsAreRefusedWithTheCause(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	rng := rand.New(rand.NewPCG(1, 7))
	level := strings.Replace(newTwoArms(rng, 3000, 3, 0, 0).text(), "HalfNormal(sd=1.5)", "LogFlat()", 1)
	var y, groups, items, raters []float64
	for row := range 3 * 17_000 {
		y, groups = append(y, float64(rng.IntN(2))), append(groups, float64(1+row/3))
		items, raters = append(items, float64(1+rng.IntN(4))), append(raters, float64(1+rng.IntN(4)))
	}
	twoFunnels := fmt.Sprintf(`r, s ~ HalfNormal(sd=1); u[j] ~ Normal(0, 0.1); v[m] ~ Normal(0, sd=r); w[n] ~ Normal(0, sd=s)
		y ~ Bernoulli(inv_logit(u[g] + v[item] + w[rater])); y = %s; g = %s; item = %s; rater = %s`,
		asList(y), asList(groups), asList(items), asList(raters))
	for text, cause := range map[string]string{
		twoFunnels: "several further factors",
		newTwoArms(rng, 33_000, 3, 0, 1).text() + "; spread = sd(u)":                            "spread reads too many group effects at once: 33000",
		newTwoArms(rng, 4000, 3, 0, 1).text() + "; centred[i] = u[i] - mean(u) for i in 1:3000": "in each of 3000 elements",
		level: "improper: its density does not fall off along tau",
	} {
		if _, err := runtime.Run(t.Context(), text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.200s\ngives %.300v, want %q", text, err, cause)
		}
	}
}
