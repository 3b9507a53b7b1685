package summary_test

import (
	"bytes"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/summary"
)

// A scenario is a model of the table of newTable. Its posterior from the rows is what every summary of
// them must give.
type scenario struct {
	name, model string
	localOnly   bool // SQL cannot express it
}

func scenarios() []scenario {
	const scale = "s2 ~ InvGamma(2, 1); "
	return []scenario{
		{name: "regression near 1e9", model: "y ~ Normal(a + b*x + c*z, s2)"},
		{
			name:  "regression near 1e9 with priors",
			model: scale + "a ~ Normal(0, 1e20*s2); b, c ~ Normal(0, s2); y ~ Normal(a + b*x + c*z, s2)",
		},
		{name: "a close fit", model: "big/3e3 + y ~ Normal(a + b*(1e9 + big/7e3), s2*hours)"},
		{name: "varying intercepts", model: "mu, b ~ Normal(0, 100); tau ~ HalfCauchy(1); " + scale +
			"a[j] ~ Normal(mu, tau^2); y ~ Normal(a[g] + b*z, s2)"},
		{name: "beta-binomial by label", model: "p[j] ~ Beta(2, 3); hits ~ Binomial(n, p[g])"},
		{
			name:  "two kinds of label and a baseline",
			model: scale + `a[j] ~ Normal(0, 9*s2); c[j] ~ Normal(0, s2); c[2] = 0; y ~ Normal(a[g] + c[k], s2)`,
		},
		{
			name:  "numbered groups",
			model: "sd0 = [1, 2, 0.5, 3]; a[j] ~ Normal(0, 9) for j in 1:4; y ~ Normal(a[k], sd0[k]^2)",
		},
		{
			name:  "weights and an offset",
			model: scale + "a, b ~ Normal(0, s2); y ~ Normal(a + b*z + hours/2, s2*hours^2)",
		},
		{name: "whole-number arithmetic", model: "y ~ Normal(a + b*(hits/n) + c*big*big/1e18 + d*mod(big, -7), s2)"},
		{name: "functions", model: "log(wait) ~ Normal(a*exp(z/3) + b*sqrt(hours) + c*sin(z) + d*cos(z) + e*log10(hours) + f*logit(hours/10) + " +
			"h*inv_logit(z) + l*abs(z)^1.5 + m*max(z, 0.5, hours) + o*min(z, 0) + q*z^3, s2)"},
		{name: "conditions", model: `y ~ Normal(a + b*(g == "it's") + c*(z > 0 or not ok), s2) where g != "007" and log(hours) <= 1.5 and k != "3"`},
		{name: "counts with exposure", model: "rate[j] ~ Gamma(2, 1); hits ~ Poisson(rate[g]*hours)"},
		{name: "true and false", model: "p ~ Beta(1, 1); ok ~ Bernoulli(p)"},
		{name: "categories", model: "p ~ Dirichlet(0.5); g ~ Categorical(p)"},
		{name: "censored waits", model: "rate ~ Gamma(1, 1); wait ~ Exponential(rate, censored=ok)"},
		{name: "a maximum", model: "top ~ Pareto(1, 2); hours ~ Uniform(0, top)"},
		{name: "a shape by quadrature", model: "shape ~ Exponential(1); rate ~ Gamma(1, 1); wait ~ Gamma(shape, rate)"},
		{name: "logistic on few values", model: "a, b ~ Normal(0, 4); ok ~ Bernoulli(inv_logit(a + b*k))"},
		{name: "g-prior", model: scale +
			"X = columns(1, z, hours); beta ~ GPrior(X, length(y)*s2); y ~ Normal(X*beta, s2)"},
		{name: "vectors", model: "Y = columns(wait, hours); m ~ MvNormal(0, S); S ~ InvWishart(4, [[1, 0], [0, 1]]); Y[i] ~ MvNormal(m, S)"},
		{name: "odd names and numbers as text", model: "`net \"price\"` ~ LogNormal(a + b*typed, var=s2)"},
		{
			name:  "several statements, one in the model",
			model: "rate ~ Gamma(2, 1); hits ~ Poisson(rate); wait ~ Exponential(rate); old = [3, 5]; old ~ Poisson(rate)",
		},
		{
			name:  "vectors with gaps",
			model: "Y = columns(y, z, hours); m ~ MvNormal(0, S); S = [[2, 1, 0], [1, 3, 1], [0, 1, 4]]; Y[i] ~ MvNormal(m, S)",
		},
		{
			name:  "rivals on overlapping rows",
			model: "a, b ~ Normal(0, 9); y ~ Normal(a, 1) where k <= 2; y ~ Normal(b, 1) where k >= 2",
		},
		{
			name:  "a statement for each range",
			model: "m ~ Normal(0, 9); y ~ Normal(m, 1) where k <= 2; y ~ Normal(m, 4) where k > 2",
		},
		{name: "labels from timestamps", model: `p[j] ~ Beta(1, 1); ok ~ Bernoulli(p[day]) where day != "2024-03-02"`},
		{
			name:  "days since a date",
			model: `y ~ Normal(a + b*(day - "2024-03-01") + c*(written - day), s2) where written < "2100-03-01"`,
		},
		{
			name:  "parts of dates",
			model: "p[j, k] ~ Beta(1, 1); ok ~ Bernoulli(p[year(written), month(written)]) where weekday(day) < 7",
		},
		{name: "weekdays as positions", model: "p[j] ~ Beta(1, 1) for j in 1:7; ok ~ Bernoulli(p[weekday(written)])"},
		{name: "weights by age", model: `r ~ Gamma(1, 1); hits ~ Poisson(r, weight=0.9^("2024-03-11" - day))`},
		{name: "dates in the model", model: `start = ["2024-01-01", "2024-03-02", "2023-01-01", "2024-03-05"]; ` +
			"y ~ Normal(a + b*(day - start[k]), s2)"},
		{name: "a fixed row", model: scale +
			`a[j, l] ~ Normal(0, s2); a[j, 1] = 0; a["north", l] = 0; y ~ Normal(a[g, k], s2)`},
		{name: "labels from floats", model: `p[j] ~ Beta(1, 1); ok ~ Bernoulli(p[code]) where code != "12345678"`},
		{name: "labels spelt in several ways", model: `p[j] ~ Beta(1, 1); ok ~ Bernoulli(p[spelt])`},
		{
			name:  "comparisons with such labels",
			model: `y ~ Normal(a + b*(spelt == "Huệ") + c*(spelt == "3") + d*(spelt == "100000"), s2) where spelt != "x"`,
		},
		{name: "single precision", model: "y ~ Normal(a + b*single, s2) where single <= 0.1"},
		{name: "underflow", model: "y ~ Normal(a + b*0.5^age + c*exp(-age)*exp(-age/2)/n + d/(1 + 2^age), s2)"},
		{name: "many predictors", model: "y ~ Normal(columns(w1:w24)*b, s2)"},
		{name: "two indexes", model: "Y = columns(y, z); Y[i, j] ~ Normal(mu, s2)", localOnly: true},
	}
}

// column is one of the table's, with its type in SQL.
type column struct{ name, sqlType string }

func columns() []column {
	all := []column{
		{"x", "double"}, {"z", "double"}, {"y", "double"}, {"g", "text"}, {"k", "int"}, {"n", "int"}, {"hits", "int"},
		{"big", "int"},
		{"ok", "boolean"}, {"wait", "double"}, {"hours", "double"}, {`net "price"`, "decimal(9,2)"}, {"typed", "text"},
		{"unused", "text"},
		{"day", "timestamp"}, {"code", "double"}, {"spelt", "text"}, {"single", "real"}, {"age", "int"},
		{"junk", "text"}, {"huge", "double"},
		{"written", "text"},
	}
	for k := range manyPredictors {
		all = append(all, column{"w" + strconv.Itoa(k+1), "double"})
	}
	return all
}

const manyPredictors = 24

// awkwardCells returns a row's cells from day on, which engines spell or read in their own ways.
func awkwardCells(rng *rand.Rand) []string {
	pick := func(cells ...string) string { return cells[rng.IntN(len(cells))] }
	cells := []string{
		pick("2024-03-01", "2024-03-02", "2024-03-10 06:30:00", "2024-03-01 00:00:00.25"),
		pick("7", "10000000", "12345678", "1000000000000000", "-20"),
		pick("x", "\tx", "x\u00a0", "\u200bx\u3000", "Huệ", "Hue\u0323\u0302", "Hu\u00ea\u0323", "3", "3.00", "30",
			"1e+05", "100000", "-0", "0"),
		pick("0.05", "0.1", "0.2"), pick("0", "1", "2", "5", "600", "744", "1074", "2000"),
		pick("1", "3d", "0x10", "1_000"), "1e17",
		pick("2024-02-29", "2023-12-31T23:59:59Z", "1969-12-31 18:00", "2100-02-28", "2100-03-01", "2000-02-29", "NA"),
	}
	for range manyPredictors {
		cells = append(cells, strconv.Itoa(rng.IntN(100)))
	}
	return cells
}

// newTable returns rows with missing values, and labels that need quoting. Later rows bring new labels.
func newTable(rows int) [][]string {
	rng, awkward := rand.New(rand.NewPCG(7, 11)), rand.New(rand.NewPCG(3, 5))
	labels := []string{"north", "it's", "007", `say "hi", \ok`, "a|b%7C;--", "=1+1", "Zürich 東京", "two\nlines", "${x}"}
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
	table := make([][]string, rows)
	for row := range table {
		x, z, g, n := 10*rng.NormFloat64(), rng.NormFloat64(), rng.IntN(3+(len(labels)-2)*row/rows), 1+rng.IntN(40)
		table[row] = []string{
			number(1e9 + x), number(z), number(3 + x/20 - z + math.Sin(float64(g)) + rng.NormFloat64()), labels[g],
			strconv.Itoa(1 + rng.IntN(4)), strconv.Itoa(n), strconv.Itoa(rng.IntN(n + 1)), strconv.Itoa(rng.IntN(2e9)),
			strconv.FormatBool(rng.IntN(3) == 0), number(rng.ExpFloat64()), number(0.5 + 5*rng.Float64()),
			strconv.FormatFloat(1+50*rng.Float64(), 'f', 2, 64),
			[]string{"1.5", " 2 ", "NA", "yes", "-3e-1"}[rng.IntN(5)], "x",
		}
		table[row] = append(table[row], awkwardCells(awkward)...)
		if rng.IntN(8) == 0 {
			table[row][rng.IntN(4)] = ""
		}
	}
	table[rows/2][2], table[rows/2][3] = "", "never observed"
	return table
}

func tableText(t testing.TB, rows [][]string) string {
	t.Helper()
	var header []string
	for _, c := range columns() {
		header = append(header, c.name)
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(append([][]string{header}, rows...)); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// given is what a model is run on.
type given struct {
	paths     []string
	summaries []*summary.File
	set       []runtime.Setting
	again     bool
}

func onFiles(paths ...string) given            { return given{paths: paths} }
func onSummaries(files ...*summary.File) given { return given{summaries: files} }

func (g given) compile(t testing.TB, text string) (*runtime.Model, error) {
	t.Helper()
	options := runtime.Options{Summaries: g.summaries, Set: g.set, Again: g.again}
	for _, path := range g.paths {
		file, err := data.Open(path, data.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		options.Data = append(options.Data, file)
	}
	source, err := lang.NewSource("model.bayes", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return runtime.Compile(source, options)
}

func (g given) tryFit(t testing.TB, text string) (*runtime.Posterior, error) {
	t.Helper()
	model, err := g.compile(t, text)
	if err != nil {
		return nil, err
	}
	return model.Fit(t.Context())
}

func (g given) fit(t testing.TB, text string) *runtime.Posterior {
	t.Helper()
	posterior, err := g.tryFit(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return posterior
}

func (g given) trySummarize(t testing.TB, text string) (string, error) {
	t.Helper()
	model, err := g.compile(t, text)
	if err != nil {
		return "", err
	}
	file, _, err := model.Summarize(t.Context())
	if err != nil {
		return "", err
	}
	var written bytes.Buffer
	err = file.Write(&written)
	return written.String(), err
}

func (g given) summaryText(t testing.TB, text string) string {
	t.Helper()
	written, err := g.trySummarize(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return written
}

// summarize returns a summary that has been through its file.
func (g given) summarize(t testing.TB, text string) *summary.File {
	t.Helper()
	return read(t, g.summaryText(t, text))
}

func read(t testing.TB, text string) *summary.File {
	t.Helper()
	file, err := summary.Read("a.summary", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// requireSame compares two posteriors to a share of each sd, and their log evidence to the same amount.
func requireSame(t *testing.T, got, want *runtime.Posterior, tolerance float64) {
	t.Helper()
	if got.Observations != want.Observations || got.RowsLeftOut != want.RowsLeftOut ||
		len(got.Quantities) != len(want.Quantities) {
		t.Fatalf("%d observations, %d left out and %d quantities; want %d, %d and %d",
			got.Observations, got.RowsLeftOut, len(got.Quantities), want.Observations, want.RowsLeftOut, len(want.Quantities))
	}
	if math.IsNaN(got.LogEvidence) != math.IsNaN(want.LogEvidence) ||
		math.Abs(got.LogEvidence-want.LogEvidence) > tolerance {
		t.Errorf("log evidence %v, want %v", got.LogEvidence, want.LogEvidence)
	}
	worst := 0.0
	for k, wanted := range want.Quantities {
		if got.Quantities[k].Len != wanted.Len {
			t.Fatalf("%s has %d elements, want %d", wanted.Name, got.Quantities[k].Len, wanted.Len)
		}
		for element := range wanted.Len {
			a, b, name := got.Quantities[k].Summary(element), wanted.Summary(element),
				string(wanted.ElementName(nil, element))
			if own := string(got.Quantities[k].ElementName(nil, element)); own != name {
				t.Fatalf("an element is named %q, want %q", own, name)
			}
			gap := max(math.Abs(a.Mean-b.Mean), math.Abs(a.SD-b.SD), math.Abs(a.Lower-b.Lower),
				math.Abs(a.Upper-b.Upper))
			if !(gap <= tolerance*b.SD) {
				t.Errorf("%s is %+v, want %+v", name, a, b)
			}
			if b.SD > 0 {
				worst = max(worst, gap/b.SD)
			}
		}
	}
	t.Logf("the largest gap is %.1e of an sd", worst)
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v; want one with %q", err, part)
		}
	}
}
