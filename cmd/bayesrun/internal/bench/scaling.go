package main

import (
	"fmt"
	"math/rand/v2"
	"os"
)

// scaling is one job at any size. args makes its data, and gives bayesrun's arguments, or nil if it cannot.
type scaling struct {
	name string
	size int
	args func(size int) []string
}

const scalingHeader = "| Work | Small | Ten times that | Time grows | Memory grows |\n|---|--:|--:|--:|--:|"

func (b *bench) reportScaling(s scaling) {
	if !b.only.MatchString("Scaling: " + s.name) {
		return
	}
	var sides []func() measurement
	for _, size := range []int{s.size, 10 * s.size} {
		args := s.args(size)
		if args == nil {
			fmt.Printf("| %s | its file needs Python | | | |\n", s.name)
			return
		}
		sides = append(sides, func() measurement {
			m, _ := b.timed(b.binary, args...)
			return m
		})
	}
	both := b.alternate(sides...)
	fmt.Printf("| %s | %s | %s, %.0f MB | %.1fx | %.1fx |\n",
		s.name, duration(both[0].seconds), duration(both[1].seconds), both[1].megabytes,
		both[1].seconds/both[0].seconds, both[1].megabytes/both[0].megabytes)
}

func (b *bench) scalings() []scaling {
	run := func(name, model, file string, more ...string) []string {
		if file == "" {
			return nil
		}
		return append([]string{"run", b.write(name+".bayes", model), "--data", file}, more...)
	}
	const mean = "m ~ Normal(0, 100)\ny ~ Normal(m, 1)\n"
	numbers := func(size int, extension string) string {
		normal := func(rng *rand.Rand, _ int) []float64 { return []float64{rng.NormFloat64()} }
		return b.lists(fmt.Sprintf("numbers-%d.%s", size, extension), size, []string{"y"}, normal)
	}
	all := []scaling{
		{"Varying intercepts, 1,000 groups", 1000, func(size int) []string {
			return run("groups", groupsModel, b.groupsFile(20*size, size), "--format", "csv")
		}},
		{"Local level, 100k steps", 1e5, func(size int) []string {
			return run("series", seriesModel, b.seriesFile(size), "--format", "csv")
		}},
		{"Local level, two unknown variances, 1,000 steps", 1000, func(size int) []string {
			const model = "q, r ~ HalfCauchy(1)\nlevel[1] ~ Normal(0, 1e6)\n" +
				"level[t] ~ Normal(level[t-1], q^2) for t in 2:length(y)\ny[t] ~ Normal(level[t], r^2)\n"
			return run("noisy", model, b.seriesFile(size), "--format", "csv")
		}},
		{"`predict`, 100k rows", 1e5, func(size int) []string {
			fitted := b.regressionFile(shape{rows: 1e3, predictors: 5, decimals: 6})
			return []string{"predict", b.regressionModel(5), "--format", "csv", "--data", fitted,
				"--new", b.regressionFile(shape{rows: size, predictors: 5, decimals: 6})}
		}},
		{"gzip, 100k rows", 1e5, func(size int) []string {
			return run("mean", mean, b.regressionFile(shape{rows: size, predictors: 10, decimals: 6, suffix: ".gz"}))
		}},
		{"xlsx, 10k rows", 1e4, func(size int) []string {
			file := b.regressionFile(shape{rows: size, predictors: 5, decimals: 6})
			return run("mean", mean, b.converted(file, ".xlsx"))
		}},
		{"JSON, 100k numbers", 1e5, func(size int) []string { return run("mean", mean, numbers(size, "json")) }},
		{"YAML, 50k numbers", 5e4, func(size int) []string { return run("mean", mean, numbers(size, "yaml")) }},
		{"Inline list, 100k numbers", 1e5, func(size int) []string {
			list := string(must(os.ReadFile(b.path(numbers(size, "bayes")))))
			return []string{"run", b.write(fmt.Sprintf("inline-%d.bayes", size), list+mean)}
		}},
	}
	for _, rule := range [][2]string{
		{"Beta", labelsModel},
		{"Gamma", "r[k] ~ Gamma(1, 1)\nclicks ~ Poisson(views*r[item])\n"},
		{"Normal–InvGamma", "v[k] ~ InvGamma(2, 1)\nm[k] ~ Normal(0, 100*v[k])\nviews ~ Normal(m[item], v[item])\n"},
		{"Pareto", "top[k] ~ Pareto(1, 1)\nviews ~ Uniform(0, top[item])\n"},
		{"VonMises", "m[k] ~ VonMises(0, 1)\nclicks/20 ~ VonMises(m[item], 2)\n"},
		{"Dirichlet", "p ~ Dirichlet(1)\nitem ~ Categorical(p)\n"},
		{"Wishart", "S ~ InvWishart(4, [[1, 0], [0, 1]])\nY = columns(views, clicks)\nY[i] ~ MvNormal(0, S)\n"},
	} {
		all = append(all, scaling{rule[0] + " rule, 100k rows, 1,000 labels", 1e5, func(size int) []string {
			return run("rule", rule[1], b.labelsFile(size, size/100), "--format", "csv")
		}})
	}
	for _, format := range []string{"table", "json", "yaml", "csv", "markdown", "html"} {
		all = append(all, scaling{"Output as " + format + ", 10k labels", 1e4, func(size int) []string {
			return run("labels", labelsModel, b.labelsFile(10*size, size), "--format", format)
		}})
	}
	return all
}
