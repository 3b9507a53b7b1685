package runtime_test

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/summary"
)

const bandit = "p[j] ~ Beta(2, 3); won ~ Bernoulli(p[arm])"

func newProgram(t testing.TB, text string) *runtime.Program {
	t.Helper()
	program, err := runtime.NewProgram(text, runtime.Columns{Numbers: []string{"won"}, Labels: []string{"arm"}},
		runtime.Options{})
	succeed(t, err)
	return program
}

func succeed(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func play(state *runtime.State, arm string, won float64) error {
	return state.Observe(runtime.Label("arm", arm), runtime.Number("won", won))
}

func requireMean(t *testing.T, state *runtime.State, want float64, name string, labels ...string) {
	t.Helper()
	got, err := state.Lookup(t.Context(), name, labels...)
	if err != nil || math.Abs(got.Mean-want) > 1e-9 {
		t.Errorf("%s%v has the mean %v and the error %v, want %v", name, labels, got.Mean, err, want)
	}
}

func saved(t *testing.T, state *runtime.State) string {
	t.Helper()
	var text bytes.Buffer
	succeed(t, state.Summarize().Write(&text))
	return text.String()
}

func TestAStateStartsFromThePriorAndMeetsLabels(t *testing.T) {
	state := newProgram(t, bandit+`; lift = p["b"] - p["a"]`).NewState()
	requireMean(t, state, 0, "lift")
	requireMean(t, state, 0.4, "p", "unheard of")
	for wins := 1.0; wins <= 5; wins++ {
		succeed(t, play(state, " b", 1))
		requireMean(t, state, (2+wins)/(5+wins), "p", "b")
		requireMean(t, state, (2+wins)/(5+wins)-0.4, "lift")
	}
	succeed(t, state.AddLabels("arm", "c"))
	posterior, err := state.Posterior(t.Context())
	succeed(t, err)
	if p := posterior.Quantity("p"); p.Len != 3 || len(posterior.Warnings) != 1 ||
		!strings.Contains(posterior.Warnings[0].Message, `"a"`) {
		t.Errorf("p has %d elements, want a, b and c; the warnings are %v, want one of a", p.Len, posterior.Warnings)
	}
}

func TestADrawNeedsALabel(t *testing.T) {
	err := newProgram(t, bandit).NewState().Draw(t.Context(), rand.New(rand.NewPCG(1, 2)), new(runtime.Draw))
	if err == nil || !strings.Contains(err.Error(), "AddLabels") {
		t.Errorf("the error is %v, want one that says how to add a label", err)
	}
}

func TestAStateFollowsEveryKindOfPlan(t *testing.T) {
	// After n wins in n rows, these have the given posterior mean.
	for text, mean := range map[string]func(n float64) float64{
		"m ~ Normal(0, 1); won ~ Normal(m, 1)":                   func(n float64) float64 { return n / (n + 1) },
		"m ~ Normal(0, 1/(1 + length(won))); won ~ Normal(m, 1)": func(n float64) float64 { return n / (2*n + 1) },
		"m ~ Uniform(0, 0.5); won ~ Bernoulli(m)": func(n float64) float64 {
			return (n + 1) / (n + 2) / 2
		},
		"m ~ Pareto(0.5, 3); won ~ Uniform(0, m)": func(n float64) float64 { return min(n+0.5, 1) * (3 + n) / (2 + n) },
		"m ~ InvGamma(3, 1); won ~ Normal(0, m)":  func(n float64) float64 { return (1 + n/2) / (2 + n/2) },
		"m ~ Bernoulli(0.5); won ~ Bernoulli(0.25 + m/4)": func(n float64) float64 {
			return 1 / (1 + math.Pow(0.5, n))
		},
		"q ~ Beta(1, 1); won ~ Bernoulli(q); m ~ Binomial(10, q)": func(n float64) float64 {
			return 10 * (n + 1) / (n + 2)
		},
		"q ~ Beta(2, 2); won ~ Bernoulli(q); m = map(q) + 0*q + 0": func(n float64) float64 {
			return (n + 1) / (n + 2)
		},
	} {
		t.Run(text, func(t *testing.T) {
			state := newProgram(t, text).NewState()
			for n := range 6 {
				requireMean(t, state, mean(float64(n)), "m")
				succeed(t, play(state, "a", 1))
			}
		})
	}
}

func TestAStateTakesDates(t *testing.T) {
	program, err := runtime.NewProgram(`p[j] ~ Beta(1, 1); won ~ Bernoulli(p[weekday(day)]) where day >= "2026-03-01"`,
		runtime.Columns{Numbers: []string{"won"}, Dates: []string{"day"}}, runtime.Options{})
	succeed(t, err)
	state := program.NewState()
	const monday = 20514 // 2026-03-02, in days since 1970
	for _, day := range []runtime.Cell{
		runtime.Label("day", "2026-02-23"), runtime.Label("day", "2026-03-09"),
		runtime.Number("day", monday), runtime.Number("day", monday+7.5), runtime.Number("day", monday+1),
	} {
		succeed(t, state.Observe(day, runtime.Number("won", 1)))
	}
	requireMean(t, state, 4.0/5, "p", "1")
	requireMean(t, state, 2.0/3, "p", "2")
}

func TestABadRowLeavesTheStateAsItWas(t *testing.T) {
	state := newProgram(t, "m[j] ~ Normal(0, 1); won ~ Normal(m[arm], 1); r ~ Gamma(1, 1); won ~ Poisson(r)").NewState()
	succeed(t, play(state, "a", 1))
	before := saved(t, state)
	for cause, err := range map[string]error{
		"a whole number":  play(state, "a", 0.5), // which the first statement would take
		"at least 0":      play(state, "new", -1),
		"not a finite":    play(state, "a", math.Inf(1)),
		"too large":       play(state, "a", 1e150),
		"needs the colum": state.Observe(runtime.Label("arm", "a")),
		"no column":       state.Observe(runtime.Label("Arm", "a"), runtime.Number("won", 1)),
		"two cells":       state.Observe(runtime.Number("won", 0), runtime.Number("won", 1)),
		"not a number":    state.Observe(runtime.Label("arm", "a"), runtime.Label("won", "many")),
		"row 3": state.ObserveColumns(t.Context(),
			data.Column{Name: "arm", Labels: []string{"a", "b", "c"}},
			data.Column{Name: "won", Numbers: []float64{1, 2, -3}}),
		"cannot be empty": state.AddLabels("arm", "d", " "),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error is %v, want one with %q", err, cause)
		}
	}
	if after := saved(t, state); after != before {
		t.Errorf("the state was\n%s\nand is now\n%s", before, after)
	}
	succeed(t, play(state, "a", 2))
	requireMean(t, state, 1, "m", "a")
}

func TestStatesMergeOnceAndSurviveARestart(t *testing.T) {
	program := newProgram(t, bandit)
	total, first, second := program.NewState(), program.NewState(), program.NewState()
	succeed(t, play(first, "a", 1))
	succeed(t, play(second, "a", 1)) // an equal event, but another one
	succeed(t, second.AddLabels("arm", "idle"))
	succeed(t, total.Merge(first))
	succeed(t, total.Merge(second))
	requireMean(t, total, 4.0/7, "p", "a")

	file, err := summary.Read("saved", strings.NewReader(saved(t, total)))
	succeed(t, err)
	restored := newProgram(t, "p[j] ~ Beta(1, 1); won ~ Bernoulli(p[arm])").NewState()
	succeed(t, restored.AddSummary(file))
	requireMean(t, restored, 3.0/4, "p", "a")
	var draw runtime.Draw
	if succeed(t, restored.Draw(t.Context(), rand.New(rand.NewPCG(1, 1)), &draw)); draw.Label("p", 1) != "idle" {
		t.Error("a label without rows was lost")
	}
	for _, err := range []error{
		total.Merge(first), first.Merge(first), first.Merge(total), restored.AddSummary(file), restored.Merge(second),
	} {
		if err == nil || !strings.Contains(err.Error(), "count twice") {
			t.Errorf("the error is %v, want one of rows that count twice", err)
		}
	}
}

func TestAStateServesManyGoroutines(t *testing.T) {
	const players, rounds = 8, 200
	state := newProgram(t, bandit).NewState()
	var all sync.WaitGroup
	for player := range uint64(players) {
		all.Go(func() {
			rng, draw := rand.New(rand.NewPCG(player, 1)), new(runtime.Draw)
			for round := range rounds {
				if err := play(state, strconv.Itoa(round%4), 1); err != nil {
					t.Error(err)
				}
				if err := state.Draw(t.Context(), rng, draw); err != nil || !(draw.Value("p", "0") > 0) {
					t.Errorf("the draw is %v, with the error %v", draw.Values("p"), err)
				}
			}
		})
	}
	all.Wait()
	const wins = players * rounds / 4
	requireMean(t, state, (2.0+wins)/(5+wins), "p", "3")
}

func TestAViewOutlivesTheContextThatMadeIt(t *testing.T) {
	state := newProgram(t, "m ~ Uniform(0, 0.5); won ~ Bernoulli(m)").NewState()
	succeed(t, play(state, "a", 1))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := state.Lookup(ctx, "m")
	succeed(t, err)
	cancel()
	succeed(t, play(state, "a", 1))
	if _, err := state.Lookup(ctx, "m"); err == nil {
		t.Error("a cancelled context gives no error")
	}
	requireMean(t, state, 3.0/8, "m")
}

func TestAnUpdateAllocatesNothingHoweverManyLabelsThereAre(t *testing.T) {
	state := newProgram(t, bandit).NewState()
	for arm := range 2000 {
		succeed(t, play(state, strconv.Itoa(arm), 0))
	}
	succeed(t, play(state, "1999", 1))
	if allocations := testing.AllocsPerRun(100, func() { _ = play(state, "1999", 1) }); allocations > 0 {
		t.Errorf("an update allocates %v times", allocations)
	}
}

func TestADrawAfterAnUpdateDoesNotPlanAgain(t *testing.T) {
	state, rng := newProgram(t, bandit).NewState(), rand.New(rand.NewPCG(1, 2))
	var draw runtime.Draw
	round := func() {
		succeed(t, play(state, "a", 1))
		succeed(t, state.Draw(t.Context(), rng, &draw))
	}
	round()
	round()
	const oneMarginal = 2 // its parameters and itself; planning takes thousands
	if allocations := testing.AllocsPerRun(20, round); allocations > 2*oneMarginal {
		t.Errorf("a round allocates %v times", allocations)
	}
}

func TestAProgramRefusesWhatNeedsAllTheRows(t *testing.T) {
	for text, cause := range map[string]string{
		"m ~ Normal(mean(won), 1); won ~ Normal(m, 1)":                            "needs the rows",
		"b ~ Normal(0, 1); won[t] ~ Normal(b*won[t-1], 1) for t in 2:length(won)": "other rows",
		"p ~ Beta(1, 1); y ~ Bernoulli(p)":                                        "observe",
	} {
		_, err := runtime.NewProgram(text, runtime.Columns{Numbers: []string{"won"}}, runtime.Options{})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives the error %v, want one with %q", text, err, cause)
		}
	}
}

var armNames, armRates = []string{"a", "b", "c"}, []float64{0.3, 0.5, 0.7}

func pull(rng *rand.Rand, arm int) float64 {
	if rng.Float64() < armRates[arm] {
		return 1
	}
	return 0
}

// BenchmarkBandit times a round of Thompson sampling: one joint draw of three arms, and one observation.
func BenchmarkBandit(b *testing.B) {
	b.Run("state", func(b *testing.B) {
		state, rng, ctx := newProgram(b, bandit).NewState(), rand.New(rand.NewPCG(1, 2)), b.Context()
		succeed(b, state.AddLabels("arm", armNames...))
		var draw runtime.Draw
		b.ReportAllocs()
		for b.Loop() {
			succeed(b, state.Draw(ctx, rng, &draw))
			best := floats.MaxIdx(draw.Values("p"))
			succeed(b, play(state, armNames[best], pull(rng, best)))
		}
	})
	b.Run("by hand", func(b *testing.B) {
		rng := rand.New(rand.NewPCG(1, 2))
		wins, losses, p := make([]float64, 3), make([]float64, 3), make([]float64, 3)
		b.ReportAllocs()
		for b.Loop() {
			for arm := range p {
				p[arm] = distuv.Beta{Alpha: 2 + wins[arm], Beta: 3 + losses[arm], Src: rng}.Rand()
			}
			best := floats.MaxIdx(p)
			won := pull(rng, best)
			wins[best], losses[best] = wins[best]+won, losses[best]+1-won
		}
	})
}
