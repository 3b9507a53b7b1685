package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

const (
	shopsModel = "r[k] ~ Gamma(1, 1)\nsold ~ Poisson(r[shop])\n"
	lineModel  = "s = 10\na, b ~ Normal(0, var=s)\ny ~ Normal(a + b*x, 1)\n"
	zerosModel = "psi ~ Beta(1, 1); r ~ Gamma(2, 1)\nz[i] ~ Bernoulli(psi)\nsold[i] ~ Poisson(z[i]*r)\n"
	ownFamily  = "logdensity Rayleigh(x, v) = log(x) - log(v) - x^2/(2*v) where x > 0 and v > 0\n" +
		"v ~ InvGamma(3, 2)\nwait ~ Rayleigh(v)\n"
)

// commandScalings are the commands, options and kinds of data that no other case has.
func (b *bench) commandScalings() []scaling {
	// on gives a case on a file of sales. The command is its first word, and the rest are flags.
	on := func(name string, rows int, command, model, extension string) scaling {
		return scaling{name, rows, func(size int) []string {
			file := b.salesFile(size, extension)
			return append(strings.Fields(command), b.write("command.bayes", model), "--data", file)
		}}
	}
	widening := func(name string, predictors int, command string) scaling {
		return scaling{name, predictors, func(size int) []string {
			file := b.regressionFile(shape{rows: 1e4, predictors: size, decimals: 6})
			model := fmt.Sprintf("y ~ Normal(a + columns(x1:x%d) * b, v)", size)
			return append(strings.Fields(command), "-e", model, "--data", file)
		}}
	}
	return []scaling{
		on("`check`, 100k rows", 1e5, "check", shopsModel, "csv"),
		on("`explain`, 100k rows", 1e5, "explain", shopsModel, "csv"),
		{"`explain`, 200 observed statements", 200, func(size int) []string {
			model := []string{"m ~ Normal(0, 100)"}
			for k := range size {
				model = append(model, fmt.Sprintf("y%d = [%d, 2, 3]; y%[1]d ~ Normal(m, %[3]d)", k, k%7, k+1))
			}
			return []string{"explain", b.write(fmt.Sprintf("statements-%d.bayes", size), strings.Join(model, "\n"))}
		}},
		on("`draws`, 100 labels", 1e4, "draws", shopsModel, "csv"),
		on("`summarize`, 100k rows", 1e5, "summarize", shopsModel, "csv"),
		on("`sql`, 100k rows", 1e5, "sql --table sales --dialect postgres", shopsModel, "csv"),
		on("`compare`, three priors, 100k rows", 1e5, "compare --sweep s=1,10,100", lineModel, "csv"),
		on("`--sweep`, three priors, 100k rows", 1e5, "run --sweep s=1,10,100", lineModel, "csv"),
		on("`--loo`, 100k rows", 1e5, "run --loo", lineModel, "csv"),
		on("`--interval hdi`, 1,000 labels", 1e5, "run --interval hdi --format csv", shopsModel, "csv"),
		on("`predict --prior`, 100k rows", 1e5, "predict --prior --format csv", shopsModel, "csv"),
		on("`predict --prior`, a regression, 100 rows", 100, "predict --prior --format csv",
			"a, b ~ Normal(0, 1); s ~ HalfNormal(sd=1)\ny ~ Normal(a + b*x, s^2)\n", "csv"),
		on("`predict`, extra zeros, 10k rows", 1e4, "predict --format csv", zerosModel, "csv"),
		on("`predict`, a family in text, 1,000 rows", 1000, "predict --format csv", ownFamily, "csv"),
		on("JSON records, 100k rows", 1e5, "run", shopsModel, "jsonl"),
		on("Weekdays of dates, 100k rows", 1e5, "run", "r[k] ~ Gamma(1, 1)\nsold ~ Poisson(r[weekday(day)])\n", "csv"),
		on("Censored and weighted, 100k rows", 1e5, "run",
			"r[k] ~ Gamma(1, 1)\nwait ~ Exponential(r[shop], censored=(sold == 0), weight=x^2)\n", "csv"),
		{"`new`, 100k rows", 1e5, func(size int) []string {
			return []string{"new", "y ~ x + (1|shop)", "--data", b.salesFile(size, "csv")}
		}},
		{"`fmt`, 1,000 statements", 1000, func(size int) []string {
			return []string{"fmt", b.write(fmt.Sprintf("long-%d.bayes", size), strings.Repeat("y~Normal(m,1)\n", size))}
		}},
		{"A folder of 200 partitions", 200, func(size int) []string {
			for k := range size {
				folder := fmt.Sprintf("shops-%d/shop=%d", size, k)
				check(os.MkdirAll(b.path(folder), 0o700))
				b.write(folder+"/part.csv", fmt.Sprintf("sold\n%d\n3\n", k))
			}
			return []string{"run", b.write("command.bayes", shopsModel), "--data", fmt.Sprint("shops-", size)}
		}},
		widening("Regression, 10k rows, 40 predictors", 40, "run"),
		widening("`--loo`, 10k rows, 10 predictors", 10, "run --loo"),
	}
}

// salesFile has a shop for every hundred rows. Its extension is csv or jsonl.
func (b *bench) salesFile(rows int, extension string) string {
	return b.generate(fmt.Sprintf("sales-%d.%s", rows, extension), func(out *bufio.Writer, rng *rand.Rand) {
		layout := `{"day": "%s", "shop": "s%d", "sold": %d, "wait": %.4f, "x": %.4f, "y": %.4f}` + "\n"
		if extension == "csv" {
			layout = "%s,s%d,%d,%.4f,%.4f,%.4f\n"
			must(out.WriteString("day,shop,sold,wait,x,y\n"))
		}
		for range rows {
			day := time.Date(2020, 1, 1+rng.IntN(2000), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
			sold, wait, x := rng.IntN(7)*min(rng.IntN(4), 1), 0.01+rng.ExpFloat64(), rng.NormFloat64()
			must(fmt.Fprintf(out, layout, day, rng.IntN(rows/100), sold, wait, x, 2*x+rng.NormFloat64()))
		}
	})
}
