package main

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

const seasonModel = `q, w, r ~ HalfNormal(sd=1)
level[1] ~ Normal(0, 100)
level[t] ~ Normal(level[t-1], q^2) for t in 2:length(y)
s[t] ~ Normal(0, 100) for t in 1:11
s[t] ~ Normal(-(s[t-1] + s[t-2] + s[t-3] + s[t-4] + s[t-5] + s[t-6] + s[t-7] + s[t-8] + s[t-9] + s[t-10] + s[t-11]),
  w^2) for t in 12:length(y)
y[t] ~ Normal(level[t] + s[t], r^2)
`

// heldScalings have many Gaussian unknowns under three or four held scalars.
func (b *bench) heldScalings() []scaling {
	return []scaling{
		{"Correlated slopes, 1,000 groups", 1000, func(size int) []string {
			model := b.write("slopes.bayes", slopesModel)
			return []string{"run", model, "--data", b.groupsFile(20*size, size), "--format", "csv"}
		}},
		{"Trend plus season, three unknown variances, 1,000 steps", 1000, func(size int) []string {
			return []string{"run", b.write("season.bayes", seasonModel), "--data", b.seasonFile(size), "--format", "csv"}
		}},
	}
}

func (b *bench) seasonFile(steps int) string {
	return b.generate(fmt.Sprintf("season-%d.csv", steps), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("y\n"))
		var season [12]float64
		level := 0.0
		for step := range steps {
			own := &season[step%len(season)]
			if level += 0.1 * rng.NormFloat64(); step < len(season)-1 {
				*own = math.Sin(float64(step))
			} else {
				*own += 0.05*rng.NormFloat64() - floats.Sum(season[:])
			}
			must(fmt.Fprintf(out, "%.4f\n", level+*own+0.5*rng.NormFloat64()))
		}
	})
}
