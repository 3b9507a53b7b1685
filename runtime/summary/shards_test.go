package summary_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

const exactly = 1e-8

func TestShardsAndUpdatesEqualAllTheRows(t *testing.T) {
	table := newTable(600)
	var paths []string
	for _, part := range [][][]string{table[:1], table[1:200], table[200:450], table[450:]} {
		paths = append(paths, writeFile(t, "part.csv", tableText(t, part)))
	}
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			want := onFiles(paths...).fit(t, s.model)
			var shards, total []*summary.File
			for _, path := range paths {
				shards = append(shards, onFiles(path).summarize(t, s.model))
				total = []*summary.File{given{paths: []string{path}, summaries: total}.summarize(t, s.model)}
			}
			requireSame(t, onSummaries(total...).fit(t, s.model), want, exactly)
			requireSame(t, given{paths: paths[:1], summaries: []*summary.File{shards[3], shards[1], shards[2]}}.fit(t,
				s.model), want, exactly)
		})
	}
}

func TestAnotherSpellingOrPriorGivesTheSameStatistics(t *testing.T) {
	rows := onFiles(writeFile(t, "rows.csv", tableText(t, newTable(50))))
	statistics := func(model string) []summary.Statement {
		statements := rows.summarize(t, model).Statements
		for k := range statements {
			statements[k].Text = ""
		}
		return statements
	}
	for _, pair := range [][2]string{
		{
			"y ~ Normal(a + b*z*hours + c*(k + n) + wait, s2)",
			"m[i] = wait[i] + (n[i]+k[i])*c + hours[i]*b*z[i] + a\ny[i] ~ Normal(m[i], sd=sigma)",
		},
		{
			"sigma^2 ~ InvGamma(1, 1); a ~ Flat(); y ~ Normal(a, (sigma*hours)^2)",
			"y ~ Normal(a, hours^2*sigma^2); a ~ Cauchy(0, 1); sigma ~ HalfNormal(sd=1)",
		},
		{"a[j] ~ Normal(0, 1); y ~ Normal(a[k], 1)", "a[j] ~ Normal(0, 1) for j in 1:4; y ~ Normal(a[k], 1)"},
		{
			"r ~ Gamma(1, 1); hits ~ Poisson(r*hours); wait ~ Exponential(r)",
			"wait ~ Exponential(r); hits ~ Poisson(hours*r); r ~ LogNormal(0, sd=1)",
		},
		{
			"y ~ Normal(a + b*(z - 2), s2) where ok and n > 3 and k < 4",
			"centre = 2; y ~ Normal(b*(-centre + z) + a, s2) where 4 > k and (ok and 3 < n)",
		},
	} {
		first, second := statistics(pair[0]), statistics(pair[1])
		if !slices.EqualFunc(first, second, func(a, b summary.Statement) bool {
			return slices.Equal(a.Heading(), b.Heading())
		}) {
			t.Errorf("%q and %q keep\n%v\n%v", pair[0], pair[1], first[0].Heading(), second[0].Heading())
		}
		requireSame(t, onSummaries(rows.summarize(t, pair[0])).fit(t, pair[1]), rows.fit(t, pair[1]), exactly)
		requireSame(t, onSummaries(rows.summarize(t, pair[1])).fit(t, pair[0]), rows.fit(t, pair[0]), exactly)
	}
}

func TestAnUnknownCanBeFixedAfterwards(t *testing.T) {
	rows := onFiles(writeFile(t, "rows.csv", tableText(t, newTable(80))))
	for _, c := range []struct{ observed, free, fixed string }{
		{"ok ~ Bernoulli(p)", "p ~ Beta(1, 1)", "p = 0.3"},
		{"hits ~ Binomial(n, p)", "p ~ Beta(1, 1)", "p = 0.5"},
		{"hits ~ Binomial(40, p)", "p ~ Beta(1, 1)", "p = 0.4"},
		{"hits ~ Poisson(r)", "r ~ Gamma(1, 1)", "r = 9"},
		{"wait ~ Gamma(shape, r); r ~ Gamma(1, 1)", "shape ~ Exponential(1)", "shape = 1.5"},
		{"y ~ Normal(m, 2)", "m ~ Normal(0, 1)", "m = 2.5"},
		{"y ~ Normal(a + b*z, s2); s2 ~ InvGamma(2, 1); a ~ Normal(0, s2)", "b ~ Normal(0, s2)", "b = 0"},
		{"y ~ Normal(a + b*z + hours, s2); s2 ~ InvGamma(2, 1); a ~ Normal(0, s2)", "b ~ Normal(0, s2)", "b = -0.75"},
	} {
		t.Run(c.observed+" with "+c.fixed, func(t *testing.T) {
			stored, fixed := onSummaries(rows.summarize(t, c.observed+";"+c.free)), c.observed+";"+c.fixed
			requireSame(t, stored.fit(t, fixed), rows.fit(t, fixed), exactly)
			_, err := stored.trySummarize(t, fixed) // which would lose what the free model needs
			requireError(t, err, "a.summary", "another likelihood")
		})
	}
}

func TestAnotherLikelihoodIsRefused(t *testing.T) {
	rows := onFiles(writeFile(t, "rows.csv", tableText(t, newTable(50))))
	const line, rate = "y ~ Normal(a + b*z, s2)", "r ~ Gamma(1, 1); "
	for _, pair := range [][2]string{
		{line, "y ~ Normal(a + b*z^2, s2)"},
		{line, "y ~ Normal(a, s2)"},
		{line, "y ~ Normal(b*z, s2)"},
		{line, "z ~ Normal(a + b*y, s2)"},
		{line, "y ~ Normal(a + b*z + c*hours, s2)"},
		{line, "y ~ Normal(a + b*z, s2*hours)"},
		{line, "y ~ Normal(a + b*z, s2) where z > 0"},
		{line, line + "; hours ~ Normal(c, s2)"},
		{line + "; hours ~ Normal(c, s2)", line},
		{line, "y ~ Normal(a + b*absent, s2)"},
		{line, "w ~ Normal(a + b*z, s2)"},
		{"c = 1; y ~ Normal(a + b*(z - c), s2)", "c = 2; y ~ Normal(a + b*(z - c), s2)"},
		{"c = 1; " + line + " where z < c", "c = 2; " + line + " where z < c"},
		{line + ` where g != "007"`, line + ` where g != "north"`},
		{"v = [1, 2, 3, 4]; y ~ Normal(a, s2*v[k])", "v = [1, 2, 3, 5]; y ~ Normal(a, s2*v[k])"},
		{rate + "hits ~ Poisson(r)", "p ~ Beta(1, 1); hits ~ Geometric(p)"},
		{"p ~ Beta(1, 1); hits ~ Binomial(40, p)", "p ~ Beta(1, 1); hits ~ Binomial(41, p)"},
		{"top ~ Pareto(3, 2); hours ~ Uniform(0, top)", "top ~ Pareto(3, 2); hours ~ Uniform(2, top)"},
		{rate + "wait ~ Exponential(r)", rate + "wait ~ Exponential(r, censored=ok)"},
	} {
		t.Run(pair[1], func(t *testing.T) {
			_, err := onSummaries(rows.summarize(t, pair[0])).tryFit(t, pair[1])
			requireError(t, err, "a.summary")
		})
	}
}

func TestWhatNeedsTheRowsIsRefused(t *testing.T) {
	rows := onFiles(writeFile(t, "rows.csv", tableText(t, newTable(50))))
	for model, cause := range map[string]string{
		"y ~ Normal(a + b*(z - mean(z)), s2)":                                  "mean(z",
		"y ~ Normal(a + b*z/sd(z), s2)":                                        "all the rows",
		"y ~ Normal(a + b*log(hours/length(y)), s2)":                           "all the rows",
		"y[t] ~ Normal(a + b*y[t-1], s2) for t in 2:length(y)":                 "other rows",
		"y[t] ~ Normal(a + b*t, s2)":                                           "position",
		"y[t] ~ Normal(a, s2) for t in 1:20":                                   "position",
		"m[i] ~ Normal(0, 1); y[i] ~ Normal(m[i], 1)":                          "of its own",
		"m ~ Normal(mean(y), 1); y ~ Normal(m, 1)":                             "mean(y",
		"m ~ Normal(0, 1); y ~ Normal(m, 1); d = m/sd(z)":                      "var(z",
		"m[j] ~ Normal(0, 1) for j in 1:max(k); y ~ Normal(m[k], 1)":           "max(k",
		"b ~ Normal(0, 1); y ~ Normal(b*hours, 1); again ~ Normal(b*hours, 1)": "hours",
		"X = columns(1, hours); b ~ GPrior(X, 9); y ~ Normal(X*b, wait)":       "GPrior",
	} {
		_, err := rows.trySummarize(t, model)
		requireError(t, err, "model.bayes:1:", cause)
	}
	stored := onSummaries(rows.summarize(t, "y ~ Normal(m, s2)"))
	_, err := stored.tryFit(t, "m ~ Normal(mean(y), 1); y ~ Normal(m, 1)")
	requireError(t, err, "mean(y", "summary does not keep")
	_, err = stored.tryFit(t, "v = [1, -3]; m ~ Normal(0, 1); y ~ Normal(m, mean(v))")
	requireError(t, err, "variance of Normal is -1")
}

func TestLabelsAndSubscriptsAreCheckedOverAllTheRows(t *testing.T) {
	const model = `y ~ Normal(a + b*(g == "south"), s2)`
	north := onFiles(writeFile(t, "north.json", `{"g": ["north", "north", "north"], "y": [1, 2, 4]}`)).summarize(t,
		model)
	south := onFiles(writeFile(t, "south.csv", "g,y\nsouth,7\nsouth,9\n")).summarize(t, model)
	if b := onSummaries(north, south).fit(t, model).Quantity("b").Summary(0).Median; math.Abs(b-(8-7.0/3)) > 1e-12 {
		t.Errorf("b is %v, want the gap between the two means", b)
	}
	_, err := onSummaries(north).tryFit(t, model)
	requireError(t, err, "a.summary", `"south"`)

	groups := onSummaries(onFiles(writeFile(t, "rows.csv", "k,y\n1,2\n3,5\n")).summarize(t, "y ~ Normal(a[k], 1)"))
	_, err = groups.tryFit(t, "a[j] ~ Normal(0, 1) for j in 1:2; y ~ Normal(a[k], 1)")
	requireError(t, err, "a.summary", "from 1 to 2")
}

func TestValuesByName(t *testing.T) {
	const model = "b ~ MvNormal(m0, [[N, 0], [0, N]]); y[i] ~ Normal(b[1]*X[i, 1] + b[2]*X[i, 2], v) for i in 1:N"
	file := func(text string) string { return writeFile(t, "data.json", "{"+text+"}") }
	want := onFiles(file(`"N": 5, "v": 2, "m0": [1, 0], "y": [1, 3, 2, 6, 8], "X": [[1, 0], [1, 1], [1, 2], [1, 3], [1, 5]]`)).fit(t, model)
	first := onFiles(file(`"N": 2, "v": 2, "m0": [1, 0], "y": [1, 3], "X": [[1, 0], [1, 1]]`)).summarize(t, model)
	const rest = `"N": 3, "y": [2, 6, 8], "X": [[1, 2], [1, 3], [1, 5]]`
	update := given{paths: []string{file(rest)}, summaries: []*summary.File{first}}
	requireSame(t, update.fit(t, model), want, exactly)
	requireSame(t, onSummaries(update.summarize(t, model)).fit(t, model), want, exactly)

	update.paths = []string{file(rest + `, "v": 3`)}
	_, err := update.tryFit(t, model)
	requireError(t, err, "v has another value", "a.summary", "data.json")
	update.set = []runtime.Setting{{Name: "v", Value: "2"}}
	requireSame(t, update.fit(t, model), want, exactly)

	_, err = onFiles(file(`"y": 7, "n": 20`)).trySummarize(t, "p ~ Beta(1, 1); y ~ Binomial(n, p)")
	requireError(t, err, "nothing to summarise")
	_, err = onFiles(file(`"y": 7, "z": [1, 0]`)).trySummarize(t,
		"p ~ Beta(1, 1); y ~ Binomial(9, p); z ~ Bernoulli(p)")
	requireError(t, err, "y is a single number")
}

func TestDataBesideTheRows(t *testing.T) {
	const model = "a[j] ~ Normal(u[j], 1); y ~ Normal(a[k], v)"
	rows, groups, constants := writeFile(t, "rows.csv", "k,y\n1,2\n2,5\n2,6\n"),
		writeFile(t, "groups.csv", "u\n0.5\n4\n"), writeFile(t, "c.json", `{"v": 2}`)
	stored := onSummaries(onFiles(rows, groups, constants).summarize(t, model))
	requireSame(t, stored.fit(t, model), onFiles(rows, groups, constants).fit(t, model), exactly)

	stored.paths = []string{writeFile(t, "c.json", `{"v": 5}`)}
	requireSame(t, stored.fit(t, model), onFiles(rows, groups, stored.paths[0]).fit(t, model), exactly)

	stored.paths = []string{writeFile(t, "today.csv", "group,value\n1,2\n")}
	_, err := stored.tryFit(t, model)
	requireError(t, err, "today.csv", "none of the names")
}

func TestDataInTheModelNeverCountTwice(t *testing.T) {
	const observed, whole = "p ~ Beta(1, 1); y ~ Bernoulli(p)", "y = [1, 0, 1, 1]; p ~ Beta(1, 1); y ~ Bernoulli(p)"
	stored := onSummaries(given{}.summarize(t, whole))
	requireSame(t, stored.fit(t, observed), given{}.fit(t, whole), exactly)
	_, err := stored.tryFit(t, whole)
	requireError(t, err, "two places", "a.summary")
}

func TestColumnsMayDifferInCaseAndOrder(t *testing.T) {
	const model = "y ~ Normal(columns(x1, x2:x3)*b, s2)"
	first := onFiles(writeFile(t, "a.csv",
		"Y,x1,x2,x3,note\n1,1,0,2,a\n3,1,1,0,b\n2,1,2,2,c\n9,1,0,7,d\n")).summarize(t, model)
	second := onFiles(writeFile(t, "b.csv", "X1,x2,x3,y\n1,3,1,6\n1,5,1,8\n1,4,4,7\n1,6,0,5\n")).summarize(t, model)
	all := writeFile(t, "all.csv",
		"y,x1,x2,x3\n1,1,0,2\n3,1,1,0\n2,1,2,2\n9,1,0,7\n6,1,3,1\n8,1,5,1\n7,1,4,4\n5,1,6,0\n")
	requireSame(t, onSummaries(second, first).fit(t, model), onFiles(all).fit(t, model), exactly)
}

func TestRowsGivenTwice(t *testing.T) {
	const model = "p ~ Beta(1, 1); y ~ Bernoulli(p)"
	monday, tuesday := writeFile(t, "monday.csv", "y\n1\n0\n"), writeFile(t, "tuesday.csv", "y\n1\n0\n")
	first, second := onFiles(monday).summarize(t, model), onFiles(tuesday).summarize(t, model)
	both := onSummaries(first, second).summarize(t, model)
	if got := onSummaries(both).fit(t, model).Observations; got != 4 {
		t.Errorf("two days with equal counts give %d observations, want 4", got)
	}
	both.Name = "both.summary"
	_, err := onSummaries(first, first).tryFit(t, model)
	requireError(t, err, "a.summary", "given twice")
	_, err = onSummaries(second, both).tryFit(t, model)
	requireError(t, err, "a.summary", "tuesday.csv", "also in both.summary")

	again := given{paths: []string{monday}, summaries: []*summary.File{both}}.fit(t, model)
	if !strings.Contains(strings.Join(lang.WarningTexts(again.Warnings), "\n"), "count twice") {
		t.Errorf("a repeated update warns of %q", again.Warnings)
	}
}
