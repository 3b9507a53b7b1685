package runtime_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/runtime"
)

// Thompson sampling shows each visitor the page that is best in one draw from the posterior. So a page is shown
// as often as it is likely to be the best, and the worse ones soon drop out.
func ExampleState_bandit() {
	program, err := runtime.NewProgram(`
		rate[j] ~ Beta(1, 1)
		bought ~ Bernoulli(rate[page])`,
		runtime.Columns{Numbers: []string{"bought"}, Labels: []string{"page"}}, runtime.Options{})
	if err != nil {
		log.Fatal(err)
	}
	state := program.NewState()
	if err := state.AddLabels("page", "plain", "photo", "video"); err != nil {
		log.Fatal(err)
	}

	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 2))
	trueRates, shown := map[string]float64{"plain": 0.1, "photo": 0.3, "video": 0.15}, map[string]int{}
	var draw runtime.Draw
	for range 5000 {
		if err := state.Draw(ctx, rng, &draw); err != nil {
			log.Fatal(err)
		}
		page, bought := draw.Label("rate", floats.MaxIdx(draw.Values("rate"))), 0.0
		if shown[page]++; rng.Float64() < trueRates[page] {
			bought = 1
		}
		if err := state.Observe(runtime.Label("page", page), runtime.Number("bought", bought)); err != nil {
			log.Fatal(err)
		}
	}

	photo, err := state.Lookup(ctx, "rate", "photo")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("The photo's rate is about %.1f.\n", photo.Mean)
	fmt.Println("It was shown to more than nine in ten:", shown["photo"] > 4500)
	// Output:
	// The photo's rate is about 0.3.
	// It was shown to more than nine in ten: true
}
