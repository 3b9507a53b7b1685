package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

func (b *bench) reportAPI() {
	fmt.Println("\n| Work | bayesrun | Memory | Peer | Peer's time | Ratio |\n|---|--:|--:|---|--:|--:|")
	b.report(contest{
		name: "Go API, regression on 5M × 11 in memory", peerName: "gonum's QR solve", tolerance: 1e-9,
		prepare: regressionInMemory,
	})
	const name = "Go API, 1,000 labels that each arrive and are looked up"
	if b.only.MatchString("Scaling: " + name) {
		both := b.alternate(arrivals(1000), arrivals(10_000))
		fmt.Printf("\n%s\n| %s | %s | %s | %.1fx | |\n", scalingHeader,
			name, duration(both[0].seconds), duration(both[1].seconds), both[1].seconds/both[0].seconds)
	}
}

func arrivals(labels int) sides {
	columns := runtime.Columns{Numbers: []string{"bought"}, Labels: []string{"user"}}
	program := must(runtime.NewProgram("p[j] ~ Beta(1, 1); bought ~ Bernoulli(p[user])", columns, runtime.Options{}))
	return func() measurement {
		state, start := program.NewState(), time.Now()
		for k := range labels {
			user := fmt.Sprint("user-", k)
			check(state.Observe(runtime.Label("user", user), runtime.Number("bought", float64(k%2))))
			must(state.Lookup(context.Background(), "p", user))
		}
		return measurement{seconds: time.Since(start).Seconds()}
	}
}

func regressionInMemory() (ours, peer sides) {
	const rows, predictors = 5_000_000, 10
	rng, design, y := rand.New(rand.NewPCG(1, 2)), mat.NewDense(rows, predictors+1, nil), make([]float64, rows)
	columns := []data.Column{{Name: "y", Numbers: y}}
	for k := range predictors + 1 {
		x := make([]float64, rows)
		for row := range x {
			if x[row] = 1; k > 0 {
				x[row] = rng.NormFloat64()
			}
			y[row] += x[row] + rng.NormFloat64()
		}
		design.SetCol(k, x)
		columns = append(columns, data.Column{Name: fmt.Sprint("x", k), Numbers: x})
	}
	timed := func(intercept func() float64) sides {
		return func() measurement {
			start := time.Now()
			answer := intercept()
			return measurement{seconds: time.Since(start).Seconds(), answer: answer}
		}
	}
	return timed(func() float64 {
			const model = "y ~ Normal(a + columns(x1:x10) * b, v)"
			return must(runtime.Run(context.Background(), model, columns...)).Quantity("a").Summary(0).Mean
		}), timed(func() float64 {
			var coefficients mat.VecDense
			check(coefficients.SolveVec(design, mat.NewVecDense(rows, y)))
			return coefficients.AtVec(0)
		})
}
