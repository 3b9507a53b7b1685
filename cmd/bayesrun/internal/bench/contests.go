package main

import (
	"cmp"
	"fmt"
	"os"
)

const (
	labelsModel = "p[k] ~ Beta(1, 1)\nclicks ~ Binomial(views, p[item])\n"
	groupsModel = `mu, slope ~ Normal(0, 100)
sigma_a, sigma_y ~ HalfNormal(sd=1)
a[j] ~ Normal(mu, sigma_a^2)
log_radon ~ Normal(a[county_idx] + slope*floor_measure, sigma_y^2)
`
	slopesModel = `mu[k] ~ Normal(0, 100) for k in 1:2
Sigma ~ InvWishart(4, [[1, 0], [0, 1]])
sigma_y ~ HalfNormal(sd=1)
b[j] ~ MvNormal(mu, Sigma)
log_radon[i] ~ Normal(b[county_idx[i], 1] + b[county_idx[i], 2]*floor_measure[i], sigma_y^2)
`
	seriesModel = `level[1] ~ Normal(0, 1e6)
level[t] ~ Normal(level[t-1], 0.01) for t in 2:length(y)
y[t] ~ Normal(level[t], 1)
`
	midgeData  = "1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08"
	midgeModel = "y = [" + midgeData + "]\ntheta ~ Normal(1.9, 0.95^2)\ny ~ Normal(theta, 0.13^2)\n"
	midgeBUGS  = "model { theta ~ dnorm(1.9, 1/0.95^2); for (i in 1:9) { y[i] ~ dnorm(theta, 1/0.13^2) } }\n"

	schoolEffects, schoolErrors = "28, 8, -3, 7, -1, 1, 18, 12", "15, 10, 16, 11, 9, 11, 10, 18"
	schoolsModel                = "y = [" + schoolEffects + "]\nse = [" + schoolErrors + `]
mu ~ Normal(0, 25)
tau ~ HalfCauchy(5)
theta[j] ~ Normal(mu, tau^2)
y[j] ~ Normal(theta[j], se[j]^2)
`
	// schoolsDraws gives JAGS an effective sample of 100. By the bulk estimate of Stan and ArviZ, the median
	// over 60 seeds for the worst parameter is 71 from 4,000 draws, and 111 from these.
	schoolsDraws = 6000
	schoolsBUGS  = `model {
  mu ~ dnorm(0, 1/25)
  tau ~ dt(0, 1/25, 1) T(0,)
  for (j in 1:8) { theta[j] ~ dnorm(mu, 1/tau^2); y[j] ~ dnorm(theta[j], 1/se[j]^2) }
}
`
)

type sides = func() measurement

func (b *bench) regression(name string, s shape, extension string) contest {
	c := contest{name: "Regression, " + name, peerName: "polars + NumPy", tolerance: 1e-8}
	c.prepare = func() (ours, peer sides) {
		file := b.regressionFile(s)
		if extension != "" {
			file = b.converted(file, extension)
		}
		return b.ours("a", "run", b.regressionModel(s.predictors), "--data", file),
			b.script("tables.py", "regression", file)
	}
	return c
}

func (b *bench) series(name, format string) contest {
	c := contest{name: name, peerName: "statsmodels' smoother", tolerance: 1e-6}
	c.prepare = func() (ours, peer sides) {
		file := b.seriesFile(1e6)
		return b.ours("level[1]", "run", b.write("series.bayes", seriesModel), "--data", file, "--format", format),
			b.script("series.py", file)
	}
	return c
}

// groups takes the name of the mean slope in the model, and the terms that vary by group in lme4's formula.
func (b *bench) groups(name, model, slope, varying string) contest {
	c := contest{name: name, peerName: "lme4, point estimate", tolerance: 0.02}
	c.prepare = func() (ours, peer sides) {
		file := cmp.Or(b.radon, b.groupsFile(12573, 386))
		return b.ours(slope, "run", b.write("groups.bayes", model), "--data", file, "--format", "csv"),
			b.script("groups.R", file, varying)
	}
	return c
}

func (b *bench) contests() []contest {
	return []contest{
		b.regression("CSV, 5M rows × 11 columns, 6 decimals", shape{rows: 5e6, predictors: 10, decimals: 6}, ""),
		b.regression("CSV, 300k × 101", shape{rows: 3e5, predictors: 100, decimals: 6}, ""),
		b.regression("CSV, 2M × 11, 17 digits", shape{rows: 2e6, predictors: 10, decimals: -1}, ""),
		b.regression("CSV, 5M × 4, 2 decimals, unused quoted text",
			shape{rows: 5e6, predictors: 3, decimals: 2, remarks: true}, ""),
		b.regression("gzipped CSV, 1M × 11", shape{rows: 1e6, predictors: 10, decimals: 6, suffix: ".gz"}, ""),
		b.regression("Parquet, 4M × 13", shape{rows: 4e6, predictors: 12, decimals: 6}, ".parquet"),
		{
			name: "Beta–Binomial, 8,000 text labels, 6M rows", peerName: "polars + SciPy", tolerance: 1e-12,
			prepare: func() (ours, peer sides) {
				file := b.labelsFile(6e6, 8000)
				model := b.write("labels.bayes", labelsModel)
				return b.ours("p[item-0]", "run", model, "--data", file, "--format", "csv"),
					b.script("tables.py", "labels", file)
			},
		},
		{
			name: "`predict`, 1M rows, CSV in and out", peerName: "polars + NumPy + SciPy", tolerance: 1e-8,
			prepare: func() (ours, peer sides) {
				fitted := b.regressionFile(shape{rows: 1e3, predictors: 5, decimals: 6})
				fresh := b.regressionFile(shape{rows: 1e6, predictors: 5, decimals: 6})
				model := b.regressionModel(5)
				return b.ours("y", "predict", model, "--data", fitted, "--new", fresh, "--format", "csv"),
					b.script("tables.py", "predict", fitted, fresh)
			},
		},
		{
			name: "Nine observations, one mean", peerName: "JAGS, 1,000 draws", tolerance: 0.01,
			prepare: func() (ours, peer sides) {
				return b.ours("theta", "run", b.write("midge.bayes", midgeModel)),
					b.jags(midgeBUGS, "y <- c("+midgeData+")\n", []string{"theta"}, 1000, 1)
			},
		},
		{
			name: "A folder of 1,000 small models", peerName: "JAGS, once for each", tolerance: 0.01,
			prepare: func() (ours, peer sides) {
				check(os.MkdirAll(b.path("models"), 0o700))
				for k := range 1000 {
					b.write(fmt.Sprintf("models/%d.bayes", k), midgeModel)
				}
				return b.ours("theta", "run", "models"),
					b.jags(midgeBUGS, "y <- c("+midgeData+")\n", []string{"theta"}, 1000, 1000)
			},
		},
		{
			name: "Eight schools", peerName: "JAGS, 6,000 draws", tolerance: 0.3,
			prepare: func() (ours, peer sides) {
				data := "y <- c(" + schoolEffects + ")\nse <- c(" + schoolErrors + ")\n"
				return b.ours("mu", "run", b.write("schools.bayes", schoolsModel)),
					b.jags(schoolsBUGS, data, []string{"mu", "tau", "theta"}, schoolsDraws, 1)
			},
		},
		b.groups("Varying intercepts, 12,573 rows, 386 groups", groupsModel, "slope", "1"),
		b.groups("Correlated intercepts and slopes, the same data", slopesModel, "mu[2]", "1+floor"),
		b.series("Local level, 1M steps", "table"),
		b.series("Local level, with every step written as CSV", "csv"),
	}
}
