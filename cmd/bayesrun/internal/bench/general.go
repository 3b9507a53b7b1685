package main

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/bayesrun/bayesrun/lang/dist"
)

// glmm is a regression on a published data set, with an intercept, that both bayesrun and Stan are given.
type glmm struct {
	file, family, outcome, trials string
	predictors, factors           []string
	coefficientSD, effectSD       float64
}

var glmms = []glmm{
	{"birthwt.csv", "logit", "low", "",
		[]string{"smoke", "age", "lwt", "ptl", "ht", "ui", "ftv", "race == 2", "race == 3"}, nil, 2.5, 1},
	{"wells_data.json", "logit", "switched", "", []string{"arsenic", "dist/100.0", "assoc", "educ/4.0"}, nil, 2.5, 1},
	{"cbpp.csv", "binomial", "incidence", "size",
		[]string{"period == 2", "period == 3", "period == 4"}, []string{"herd"}, 2.5, 1},
	{"bacteria.csv", "logit", "y", "", []string{"week > 2", `trt == "drug"`, `trt == "drug+"`}, []string{"ID"}, 5, 2},
	{"epil.csv", "Poisson", "y", "", []string{"lbase", `trt == "progabide"`, "lage", "V4"}, []string{"subject"}, 5, 1},
	{"verbagg.csv", "logit", "r2", "",
		[]string{`btype == "shout"`, `btype == "scold"`, `Gender == "M"`, `situ == "self"`},
		[]string{"id", "item"}, 2.5, 2},
}

// families gives each one's number in glmm.stan, and its distribution given the trials and the predictor.
var families = map[string][2]string{
	"logit":    {"1", "Bernoulli(inv_logit(%[2]s))"},
	"binomial": {"2", "Binomial(%[1]s, inv_logit(%[2]s))"},
	"Poisson":  {"3", "Poisson(exp(%[2]s))"},
}

func (g glmm) model() string {
	text := fmt.Sprintf("b[k] ~ Normal(0, sd=%v) for k in 1:%d\n", g.coefficientSD, len(g.predictors)+1)
	predictor := "b[1]"
	for k, term := range g.predictors {
		predictor += fmt.Sprintf(" + b[%d]*(%s)", k+2, term)
	}
	for _, factor := range g.factors {
		text += fmt.Sprintf("tau_%[1]s ~ HalfNormal(sd=%[2]v); u_%[1]s[j] ~ Normal(0, sd=tau_%[1]s)\n",
			factor, g.effectSD)
		predictor += fmt.Sprintf(" + u_%[1]s[%[1]s]", factor)
	}
	return text + g.outcome + " ~ " + fmt.Sprintf(families[g.family][1], g.trials, predictor) + "\n"
}

const smallGroupsModel = `a, b ~ Normal(0, 4); tau ~ HalfNormal(sd=1); u[j] ~ Normal(0, sd=tau)
y ~ Bernoulli(inv_logit(a + b*x + u[group]))
`

// generalContests are those that importance sampling answers.
func (b *bench) generalContests() (all []contest) {
	for _, g := range glmms {
		name := fmt.Sprintf("Importance: %s, %s", strings.Split(strings.Split(g.file, ".")[0], "_")[0], g.family)
		// The tolerance is about four of Stan's standard errors, on the least certain of these coefficients.
		c := contest{name: name, peerName: "CmdStan, 4 chains", tolerance: 0.04}
		c.prepare = func() (ours, peer sides) {
			file := must(filepath.Abs(filepath.Join(b.datasets, g.file)))
			if _, err := os.Stat(file); err != nil {
				return nil, nil
			}
			b.write("glmm.stan", string(must(peers.ReadFile("peers/glmm.stan"))))
			return b.ours("b[2]", "run", b.write("glmm.bayes", g.model()), "--data", file),
				b.script("stan.py", file, families[g.family][0], g.outcome, g.trials, strings.Join(g.predictors, ";"),
					strings.Join(g.factors, ";"), fmt.Sprint(g.coefficientSD), fmt.Sprint(g.effectSD))
		}
		all = append(all, c)
	}
	return append(all, contest{
		// Laplace's approximation shrinks the slope by a few percent in groups so small.
		name: "Importance: logistic, 30,000 groups of five rows", peerName: "lme4, point estimate", tolerance: 0.03,
		prepare: func() (ours, peer sides) {
			file := b.smallGroupsFile(30_000)
			return b.ours("b", "run", b.write("mixed.bayes", smallGroupsModel), "--data", file),
				b.script("mixed.R", file, "y~x+(1|group)", "binomial")
		},
	}, contest{
		name: "Importance: logistic, 1M rows × 20", peerName: "polars + statsmodels, point estimate", tolerance: 1e-3,
		prepare: func() (ours, peer sides) {
			file := b.logisticFile(1e6, 19)
			model := b.write("logistic.bayes",
				"b[k] ~ Normal(0, sd=2.5)\ny ~ Bernoulli(inv_logit(columns(1, x1:x19) * b))\n")
			return b.ours("b[1]", "run", model, "--data", file), b.script("logit.py", file)
		},
	})
}

func (b *bench) logisticFile(rows, predictors int) string {
	return b.generate(fmt.Sprintf("logistic-%d-%d.csv", rows, predictors), func(out *bufio.Writer, rng *rand.Rand) {
		for k := range predictors {
			must(fmt.Fprintf(out, "x%d,", k+1))
		}
		must(out.WriteString("y\n"))
		for range rows {
			predictor, y := -0.5, 0
			for k := range predictors {
				x := rng.NormFloat64()
				predictor += 0.3 * math.Cos(float64(k)) * x
				must(fmt.Fprintf(out, "%.6f,", x))
			}
			if rng.Float64() < 1/(1+math.Exp(-predictor)) {
				y = 1
			}
			must(fmt.Fprintln(out, y))
		}
	})
}

// generalScalings have many latent unknowns under rows that are not Normal.
func (b *bench) generalScalings() []scaling {
	const series = `tau ~ HalfNormal(sd=0.2); level[1] ~ Normal(2, 1)
level[t] ~ Normal(level[t - 1], sd=tau) for t in 2:length(y)
y[t] ~ Poisson(exp(level[t]))
`
	return []scaling{
		{"Logistic, 10,000 groups of five rows", 10_000, func(size int) []string {
			return []string{"run", b.write("mixed.bayes", smallGroupsModel), "--data", b.smallGroupsFile(size)}
		}},
		{"Poisson series, 200 steps", 200, func(size int) []string {
			return []string{"run", b.write("counts.bayes", series), "--data", b.countsFile(size)}
		}},
	}
}

func (b *bench) smallGroupsFile(groups int) string {
	return b.generate(fmt.Sprintf("small-groups-%d.csv", groups), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("group,x,y\n"))
		for group := range groups {
			effect := rng.NormFloat64()
			for range 5 {
				x := rng.NormFloat64()
				y := math.Floor(rng.Float64() + 1/(1+math.Exp(-0.3*x-effect)))
				must(fmt.Fprintf(out, "g%d,%.3f,%v\n", group, x, y))
			}
		}
	})
}

func (b *bench) countsFile(steps int) string {
	return b.generate(fmt.Sprintf("counts-%d.csv", steps), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("y\n"))
		level := 2.0
		for range steps {
			level += 0.03 * rng.NormFloat64()
			must(fmt.Fprintln(out, dist.Poisson{Rate: math.Exp(level)}.Rand(rng)))
		}
	})
}
