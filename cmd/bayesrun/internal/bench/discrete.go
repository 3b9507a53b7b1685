package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const (
	subsetsModel = `X = center(columns(M:Time))
z[k] ~ Bernoulli(0.5)
a ~ Flat(); s2 ~ LogFlat(); b ~ GPrior(X, 47*s2, include=z)
y ~ Normal(a + X * b, s2)
`
	changeModel = `last ~ DiscreteUniform(1, length(y))
s2 ~ InvGamma(2, 1)
before, after ~ Normal(0, 10*s2)
y[t] ~ Normal(ifelse(t <= last, before, after), s2)
`
	statesModel = `P = [[0.9, 0.1], [0.1, 0.9]]
z[1] ~ Categorical([0.5, 0.5])
z[t] ~ Categorical(P[z[t - 1]]) for t in 2:length(y)
y[t] ~ Normal(m[z[t]], 1)
`
	smoothingModel = `alpha ~ Beta(1, 1); s2 ~ InvGamma(2, 1)
level[1] = 10
level[t] = level[t - 1] + alpha*(y[t - 1] - level[t - 1]) for t in 2:length(y)
y[t] ~ Normal(level[t], s2)
`
)

// discreteContests are those that a sum over discrete unknowns answers.
func (b *bench) discreteContests() []contest {
	return []contest{{
		name: "All 32,768 subsets of uscrime's predictors", peerName: "R's BMS", tolerance: 1e-8,
		prepare: func() (ours, peer sides) {
			file := must(filepath.Abs(filepath.Join(b.datasets, "uscrime.csv")))
			if _, err := os.Stat(file); err != nil {
				return nil, nil
			}
			return b.ours("z[1]", "run", b.write("subsets.bayes", subsetsModel), "--data", file, "--format", "csv"),
				b.script("subsets.R", file)
		},
	}}
}

// switchingFile has a column y whose mean is 0 or 3, and changes with the given probability at each step.
func (b *bench) switchingFile(steps int, change float64) string {
	return b.generate(fmt.Sprintf("switching-%d-%g.csv", steps, change), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("y\n"))
		mean := 0.0
		for range steps {
			if rng.Float64() < change {
				mean = 3 - mean
			}
			must(fmt.Fprintf(out, "%.4f\n", mean+rng.NormFloat64()))
		}
	})
}

func (b *bench) discreteScalings() []scaling {
	run := func(model, file string) []string {
		return []string{"run", b.write("discrete.bayes", model), "--data", file, "--format", "csv"}
	}
	const unknownMeans = "m[1] ~ Normal(0, 1); m[2] ~ Normal(3, 1)\n"
	return []scaling{
		// With no change in the data every term counts, which is the slowest case.
		{"One change point, 10k rows", 1e4, func(size int) []string {
			return run(changeModel, b.switchingFile(size, 0))
		}},
		{"A change point between rows, 1,000 rows", 1000, func(size int) []string {
			model := strings.Replace(changeModel, "DiscreteUniform(1,", "Uniform(0,", 1)
			return run(model, b.switchingFile(size, 0))
		}},
		{"Hidden Markov model, 100k steps", 1e5, func(size int) []string {
			return run(statesModel+"m = [0, 3]\n", b.switchingFile(size, 0.1))
		}},
		{"Hidden Markov model, two unknown means, 1,000 steps", 1000, func(size int) []string {
			return run(statesModel+unknownMeans, b.switchingFile(size, 0.1))
		}},
		{"Exponential smoothing, 10k steps", 1e4, func(size int) []string {
			return run(smoothingModel, b.seriesFile(size))
		}},
	}
}
