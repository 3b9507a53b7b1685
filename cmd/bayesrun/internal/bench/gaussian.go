package main

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

const (
	ratingsModel = `mu, slope ~ Normal(0, 100)
sigma_s, sigma_d, sigma_y ~ HalfNormal(sd=1)
student[j] ~ Normal(0, sigma_s^2); lecturer[k] ~ Normal(0, sigma_d^2)
y ~ Normal(mu + slope*service + student[s] + lecturer[d], sigma_y^2)
`
	usersModel = `mu, slope ~ Normal(0, 100)
sigma_u, sigma_y ~ HalfNormal(sd=1)
effect[j] ~ Normal(0, sigma_u^2)
y ~ Normal(mu + slope*x + effect[user], sigma_y^2)
`
	processModel = `rho ~ LogNormal(0, sd=1); sigma ~ HalfNormal(sd=1)
K[i, j] = exp(-(x[i] - x[j])^2/(2*rho^2)) + sigma^2*(i == j)
y ~ MvNormal(0, K)
`
)

// gaussianContests are the shapes that cost the Gaussian solver most.
func (b *bench) gaussianContests() []contest {
	const lme4 = "lme4, point estimate"
	all := []contest{
		{name: "Crossed effects, insteval, 2,972 × 1,128 levels", peerName: lme4, tolerance: 0.01,
			prepare: func() (ours, peer sides) {
				file := must(filepath.Abs(filepath.Join(b.datasets, "insteval.csv")))
				if _, err := os.Stat(file); err != nil {
					return nil, nil
				}
				return b.ours("slope", "run", b.write("ratings.bayes", ratingsModel), "--data", file),
					b.script("mixed.R", file, "y~service+(1|s)+(1|d)")
			}},
		{name: "An effect for each of 120,000 users, 600,000 rows", peerName: lme4, tolerance: 1e-4,
			prepare: func() (ours, peer sides) {
				file := b.usersFile(600_000, 120_000)
				return b.ours("slope", "run", b.write("users.bayes", usersModel), "--data", file),
					b.script("mixed.R", file, "y~x+(1|user)")
			}},
		{name: "Gaussian process, 400 points, two held numbers", peerName: "scikit-learn, point estimate",
			tolerance: 0.02, prepare: func() (ours, peer sides) {
				file := b.waveFile(400)
				return b.ours("sigma", "run", b.write("process.bayes", processModel), "--data", file),
					b.script("process.py", file)
			}},
	}
	for _, columns := range tightColumns {
		all = append(all, contest{name: "Regression, CSV, 300k × 91, R² of 0.9999, " + columns.name + " columns",
			peerName: "polars + NumPy", tolerance: 1e-8, prepare: func() (ours, peer sides) {
				file := b.tightFile(300_000, 90, columns)
				return b.ours("a", "run", b.regressionModel(90), "--data", file),
					b.script("tables.py", "regression", file)
			}})
	}
	return all
}

func (b *bench) usersFile(rows, users int) string {
	return b.generate(fmt.Sprintf("users-%d.csv", users), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("user,x,y\n"))
		for row := range rows {
			user, x := row, rng.NormFloat64()
			if row >= users {
				user = rng.IntN(users)
			}
			effect := 0.6 * rand.New(rand.NewPCG(3, uint64(user))).NormFloat64()
			must(fmt.Fprintf(out, "%d,%.4f,%.4f\n", user+1, x, 1+0.5*x+effect+rng.NormFloat64()))
		}
	})
}

func (b *bench) waveFile(rows int) string {
	return b.generate(fmt.Sprintf("wave-%d.csv", rows), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("x,y\n"))
		for range rows {
			x := 10 * rng.Float64()
			must(fmt.Fprintf(out, "%.6f,%.6f\n", x, math.Sin(x)+0.3*math.Cos(3*x)+0.2*rng.NormFloat64()))
		}
	})
}

// columnKind draws the k-th predictor of a row, given a standard Normal number that the row's predictors share.
type columnKind struct {
	name     string
	decimals int
	draw     func(rng *rand.Rand, k int, shared float64) float64
	sumSD    float64 // about that of the sum of 90
}

var tightColumns = []columnKind{
	{"independent", 6, func(rng *rand.Rand, _ int, _ float64) float64 { return rng.NormFloat64() }, 9.5},
	{"correlated", 6, func(rng *rand.Rand, _ int, shared float64) float64 {
		return shared + 0.1*rng.NormFloat64()
	}, 90},
	{"0-or-1", 0, func(rng *rand.Rand, k int, _ float64) float64 {
		return math.Floor(rng.Float64() + 1/float64(2+k*k/8))
	}, 1.5},
}

// tightFile has a response that is the sum of the predictors, with a hundredth of its sd as noise.
func (b *bench) tightFile(rows, predictors int, columns columnKind) string {
	return b.generate(fmt.Sprintf("tight-%d-%s.csv", rows, columns.name), func(out *bufio.Writer, rng *rand.Rand) {
		for k := range predictors {
			must(fmt.Fprintf(out, "x%d,", k+1))
		}
		must(out.WriteString("y\n"))
		var line []byte
		for range rows {
			y, shared := 1+columns.sumSD/100*rng.NormFloat64(), rng.NormFloat64()
			line = line[:0]
			for k := range predictors {
				x := columns.draw(rng, k, shared)
				line, y = append(strconv.AppendFloat(line, x, 'f', columns.decimals, 64), ','), y+x
			}
			must(out.Write(append(strconv.AppendFloat(line, y, 'f', 6, 64), '\n')))
		}
	})
}
