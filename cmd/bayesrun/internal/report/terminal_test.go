package report

import (
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

// A character of 東京 takes two columns. The sketch of θ has the heights 7·exp(-z²/2), at steps of 0.47 in z.
func TestTableLayout(t *testing.T) {
	result := resultOf(
		scalar("θ", dist.Normal{Mu: 10, Var: 4}), // 10 ± 1.96·2
		scalar("東京", dist.Uniform{Lower: 0, Upper: 100}),
		probability("long", 0.25),
	)
	want := `midge.bayes

Model
  theta ~ Normal(mean=mu0, var=tau0^2)    prior
  y[i] ~ Normal(mean=theta, var=sigma^2)  observed, 9 rows

Values
  y    9 values  from line 2
  mu0  1.9       from --set

Posterior, with 95% intervals
  name     mean     sd  2.5%  97.5%  density      distribution
  θ     10.00     2.00  6.08  13.92  ▁▂▄▆▇█▇▆▄▂▁  Normal(mean=10, var=4)
  東京  50.0     28.9   2.5   97.5   ███████████  Uniform(lower=0, upper=100)
  long   0.2500                                   probability

Method: closed-form, by Normal–Normal for theta.
Observations: 9. Log evidence: 3.003.
`
	if got := write(t, Table, result); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestDigitsFollowTheSpread(t *testing.T) {
	for _, c := range []struct {
		marginal dist.Dist
		want     string
	}{
		{dist.Normal{Mu: 1e9 + 0.25, Var: 1e-6},
			"1000000000.25000 0.00100 1000000000.24804 1000000000.25196 Normal(mean=1000000000.25, var=1e-6)"},
		{dist.Normal{Mu: 3e-17, Var: 1}, "0.00 1.00 -1.96 1.96 Normal(mean=0, var=1)"},
		{dist.Normal{Mu: 5e-20, Var: 1e-40}, "5.00e-20 1.00e-20 3.04e-20 6.96e-20 Normal(mean=5e-20, var=1e-40)"},
		{dist.Normal{Mu: 5e12, Var: 1e22}, "5.000e12 1.00e11 4.804e12 5.196e12 Normal(mean=5e12, var=1e22)"},
		// Cauchy's quantiles are ±tan(0.475π).
		{dist.StudentT{DF: 1, Scale: 1}, "– – 0.0 -12.7 12.7 StudentT(df=1, loc=0, scale=1)"},
		// P(X <= 0) is 1/1024 and P(X <= 1) is 11/1024, so the interval starts at 2.
		{dist.Binomial{N: 10, P: 0.5}, "5.00 1.58 2 8 Binomial(n=10, p=0.5)"},
		// The quantiles of Beta(a, 1) are p^(1/a).
		{dist.Beta{A: 0.1, B: 1}, "0.091 0.198 9.5e-17 0.776 Beta(a=0.1, b=1)"},
	} {
		e := elementAt(scalar("x", c.marginal), 0)
		cells := resultOf().cells(e, true)
		if got := strings.Join(strings.Fields(strings.Join(cells[1:6], " ")+" "+cells[8]), " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestOnlyTheTableIsShortened(t *testing.T) {
	quantity := steps("s", 1000)
	var summarized atomic.Int64
	all := quantity.Summarize
	quantity.Summarize = func(first int, out []runtime.Summary) {
		summarized.Add(int64(len(out)))
		all(first, out)
	}
	result := resultOf(quantity, scalar("last", dist.Normal{Var: 1}))
	result.Statements = make([]display.Statement, 100)

	table := write(t, Table, result)
	wantAll(t, table, "s[12]", "… 985 more elements of s; --format csv lists all\n  s[998]", "s[1000]", "last",
		"… 85 more\n")
	if n := summarized.Load(); n != 15 {
		t.Errorf("%d elements were summarised to show 15", n)
	}
	for _, format := range Formats()[1:] {
		if n := strings.Count(write(t, format, result), "s[5"); n != 111 { // 5, 50 to 59 and 500 to 599
			t.Errorf("%s has %d elements whose index starts with 5", format, n)
		}
	}
	wantAll(t, write(t, Table, predictionsOf(1200, "y")), " 100  y ", "… 1,076 more predictions", " 1177  y ",
		" 1200  y ")
	wantAll(t, write(t, Markdown, predictionsOf(1200, "y")), "| 1200 | y | 1200.00 |")
}

func TestNotes(t *testing.T) {
	best := probability("best", 0.5)
	best.Method = runtime.Sampled
	best.Summarize = func(_ int, out []runtime.Summary) { out[0] = runtime.Summary{Mean: 0.5, Error: 0.00158} }
	result := resultOf(best, probability("rare", 1.2345e-45))
	result.ReferencePrior, result.LogEvidence, result.RowsLeftOut = true, math.NaN(), 1234
	result.LOO, result.ElpdLoo, result.Unreported = true, -7.84991, []string{"mu"}
	result.Steps = append(result.Steps, display.PartPlan{Method: string(runtime.Quadrature), Held: []string{"tau", "sigma"}})
	wantAll(t, write(t, Table, result), "sampled ±0.0016", "1.23e-45", "reference prior",
		"1,234 rows", "Log evidence: none", "(elpd): -7.850", "per row: mu.", "Method: quadrature over tau, sigma.")
}

func TestExpectations(t *testing.T) {
	holds := display.Expectation{Line: 3, Subject: "sd(theta)", Written: "0.04", Want: 0.04, Got: 0.0433,
		Tolerance: 0.005}
	fails := display.Expectation{Line: 4, Subject: "mean(theta)", Written: "1.806", Want: 1.806, Got: 1.8046428,
		Tolerance: 0.0005}
	absent := display.Expectation{Line: 5, Subject: "mean(r)", Written: "1", Want: 1, Got: math.NaN(), Tolerance: 0.5}
	mixed := Test{resultOf(), []display.Expectation{holds, fails, absent}}

	want := "midge.bayes:4: expected mean(theta) = 1.806, but it is 1.80464\nmidge.bayes:5: expected mean(r) = 1, " +
		"but it does not exist"
	if got := strings.Join(mixed.Failures(), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	want = "FAIL  midge.bayes: 2 of 3 expectations failed\nok    midge.bayes: 1 expectation held\nnone  midge.bayes: " +
		"no expect statements\n"
	if got := write(t, Table, mixed.Brief(), Test{resultOf(), mixed.Expectations[:1]}.Brief(),
		Test{Posterior: resultOf()}.Brief()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	result := resultOf(steps("s", 100))
	var coloured strings.Builder
	if err := NewWriter(&coloured, Table, true).Write(result); err != nil {
		t.Fatal(err)
	}
	wantAll(t, coloured.String(), "\x1b[1mModel")
	stripped := strings.NewReplacer("\x1b[1m", "", "\x1b[2m", "", "\x1b[22m", "", "\x1b[0m", "").
		Replace(coloured.String())
	if plain := write(t, Table, result); stripped != plain {
		t.Errorf("got\n%s\nwant\n%s", stripped, plain)
	}
}

func TestAProbabilityClaimsNoMoreThanItsErrorAllows(t *testing.T) {
	for _, c := range []struct {
		p, estimatedError float64
		want              string
	}{
		{0, 1e-5, "<0.0001"}, {1, 1e-5, ">0.9999"}, {1 - 1e-13, 2e-8, ">0.9999999"},
		{2e-21, 1e-28, "2.00e-21"}, {0.25, 1e-3, "0.2500"}, {0, 0, "0"},
	} {
		if got := roundProbability(c.p, c.estimatedError); got != c.want {
			t.Errorf("%v ± %v is shown as %s, want %s", c.p, c.estimatedError, got, c.want)
		}
	}
}
