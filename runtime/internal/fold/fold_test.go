package fold

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/data"
)

var missing = math.NaN()

func numbers(name string, values ...float64) data.Column {
	return data.Column{Name: name, Numbers: values}
}
func groups(values ...string) data.Column {
	return data.Column{Name: "g", Labels: values}
}

func tableOf(t *testing.T, columns ...data.Column) *data.File {
	t.Helper()
	file, err := data.FromColumns("rows", columns...)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// storeOf compiles a model, and returns its observed statements too.
func storeOf(t *testing.T, text string, files ...*data.File) (store *Store, observed []*compiler.Factor) {
	t.Helper()
	err := fault.Catch(func() {
		schema, file := NewSchema(files), fault.Must(lang.Parse(fault.Must(lang.NewSource("model", []byte(text)))))
		model := fault.Must(compiler.Compile(file, compiler.Environment{Families: dist.Families(), Schema: schema}))
		store = NewStore(t.Context(), model, schema)
		observed = slices.DeleteFunc(slices.Clone(model.Factors), func(f *compiler.Factor) bool {
			return !f.Observed()
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	return store, observed
}

func foldFirst(t *testing.T, text string, columns ...data.Column) (folded *Folded, err error) {
	t.Helper()
	store, observed := storeOf(t, text, tableOf(t, columns...))
	err = fault.Catch(func() {
		folded = store.FoldFactors(observed, nil)[0]
		store.CheckLabels()
	})
	return folded, err
}

func mustFold(t *testing.T, text string, columns ...data.Column) *Folded {
	t.Helper()
	folded, err := foldFirst(t, text, columns...)
	if err != nil {
		t.Fatal(err)
	}
	return folded
}

// sumOfSubject returns the column of cells that adds up what a statement observes.
func sumOfSubject(site *conjugacy.Site, cells *stat.Cells) []float64 {
	return cells.Columns[slices.Index(site.Spec.Sums, site.Factor.Subject)]
}

func TestRowsFoldIntoACellForEachLabel(t *testing.T) {
	folded := mustFold(t, "r[j] ~ Gamma(1, 1); y ~ Poisson(r[g])",
		groups("week10", "week2", " week10", "week2", "week1"), numbers("y", 1, 2, 4, 8, 16))
	if got, want := sumOfSubject(folded.Site, folded.Cells), []float64{16, 2 + 8, 1 + 4}; !slices.Equal(got, want) {
		t.Errorf("the sums for weeks 1, 2 and 10 are %v, want %v", got, want)
	}
}

func TestRowsAreSkippedOrLeftOut(t *testing.T) {
	// Row 1 counts, 2 is not covered, 3 observes nothing, 4 lacks a predictor, and 5 lacks what the `where` needs.
	folded := mustFold(t, "r ~ Gamma(1, 1); y ~ Poisson(r*x) where w > 0",
		numbers("y", 3, -1, missing, 5, 7), numbers("x", 1, 1, missing, missing, 1), numbers("w", 1, 0, 1, 1, missing))
	if folded.Rows != 1 || folded.LeftOut != 2 {
		t.Errorf("%d rows count and %d are left out, want 1 and 2", folded.Rows, folded.LeftOut)
	}
}

func TestTheFirstFaultyRowIsNamed(t *testing.T) {
	columns := []data.Column{numbers("y", 1, 2.5, -3), numbers("k", 1, 2, 3), groups("north", "south", "north")}
	for model, cause := range map[string]string{
		"r ~ Gamma(1, 1); y ~ Poisson(r)":                            "row 2",
		"m ~ Normal(0, 1); log(y) ~ Normal(m, 1)":                    "row 3",
		"m[j] ~ Normal(0, 1) for j in 1:2; y ~ Normal(m[k], 1)":      "no element 3",
		`m ~ Normal(0, 1); y ~ Normal(m, 1) where g != "North"`:      `Did you mean "north"`,
		"y ~ Normal(m, 1) where k < 3; y ~ Normal(m, 2) where k > 1": "row 2",
	} {
		if _, err := foldFirst(t, model, columns...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives the error %v, want one with %q", model, err, cause)
		}
	}
}

// The rows span several chunks, and their squares need more digits than a float64 has.
func TestTheGramMatrixIsExactOverChunks(t *testing.T) {
	const pairs, centre = 100_000, 1e9
	y := slices.Repeat([]float64{centre - 1, centre + 1}, pairs)
	folded := mustFold(t, "m ~ Normal(0, 1); y ~ Normal(m, 1)", numbers("y", y...))
	gram := folded.Cells.Gram(0)
	squares := slices.MaxFunc(gram, func(a, b stat.Float) int { return int(math.Copysign(1, a.Hi-b.Hi)) })
	if spread := squares.Sub(stat.Float{Hi: centre * centre}.MulFloat(2 * pairs)).Float64(); math.Abs(spread-2*pairs) > 1e-3 {
		t.Errorf("Σ(y - centre)² is %v, want %d", spread, 2*pairs)
	}
}

func TestAggregatesSkipMissingValues(t *testing.T) {
	store, _ := storeOf(t, "a = mean(x); b = var(x); c = length(x); m ~ Normal(a + c, b); x ~ Normal(m, 1)",
		tableOf(t, numbers("x", 1, missing, 2, 6)))
	prior := store.Model.Factors[0]
	if mean, variance := store.Resolve(prior.Args[0]), store.Resolve(prior.Args[1]); !mean.Is(3+4) || !variance.Is(7) {
		t.Errorf("they resolve to %v and %v, want 3 + 4 and 7", mean, variance)
	}
}

func TestVectorsGetACellForEachPatternOfGaps(t *testing.T) {
	const model = "Y = columns(a, b); m ~ MvNormal(0, [[1, 0], [0, 1]]); Y[i] ~ MvNormal(m, [[1, 0], [0, 1]])"
	if folded := mustFold(t, model, numbers("a", 1, missing), numbers("b", 2, missing)); folded.Site.Gaps ||
		folded.Rows != 1 {
		t.Errorf("a row with no element at all makes gaps, or counts: %+v", folded.Tally)
	}
	folded := mustFold(t, model, numbers("a", 1, 3, 5, missing), numbers("b", 2, missing, missing, 4))
	var counts []float64
	for cell := range folded.Cells.Len {
		counts = append(counts, folded.Cells.Gram(cell)[0].Hi)
	}
	if want := []float64{1, 2, 1}; !folded.Site.Gaps || !slices.Equal(counts, want) {
		t.Errorf("the cells of b alone, a alone and both have %v rows, want %v", counts, want)
	}
}

func TestStatementsForDifferentGroupsNeedNoTestOfOverlap(t *testing.T) {
	store, observed := storeOf(t, `y ~ Normal(m, 1) where g == "a"; y ~ Normal(m, 2) where y > 0 and g == "b"
		y ~ Normal(m, 3) where g != "a"`, tableOf(t, groups("a", "b"), numbers("y", 1, 2)))
	if second, third := store.Overlaps(observed[1]), store.Overlaps(observed[2]); len(second) != 0 || len(third) != 2 {
		t.Errorf("the second statement may overlap %d others and the third %d, want 0 and 2", len(second), len(third))
	}
}

func TestARunningFoldTakesOnlyPlainRows(t *testing.T) {
	store, observed := storeOf(t, "r[j] ~ Gamma(1, 1); y ~ Poisson(r[g])",
		FutureRows("rows", []string{"y"}, []string{"g"}, nil))
	site := store.Reduce(observed[0], false)
	folding := store.NewFolding(expr.Find(expr.Read, site.Factor.Subject)[0].Data.Table, []*conjugacy.Site{site})
	running, scanned := folding.Start(), folding.Start()
	row := func(y float64) []Value { return []Value{{Kind: NumberValue, Number: y}, {Kind: TextValue, Text: "a"}} }
	if running.AddRow(row(1)) {
		t.Fatal("it takes a label that it has not seen")
	}
	if err := scanned.Scan(t.Context(), tableOf(t, groups("a"), numbers("y", 1)).Table); err != nil {
		t.Fatal(err)
	}
	running.Remember(row(1), scanned, 0)
	for y, plain := range map[float64]bool{2: true, 0.5: false, 4: true, -1: false, math.Inf(1): false} {
		if running.AddRow(row(y)) != plain {
			t.Errorf("a count of %v is taken: %v", y, !plain)
		}
	}
	if total, tally := running.Total(0); tally.Rows != 2 ||
		!slices.Equal(sumOfSubject(site, total.Cells()), []float64{6}) {
		t.Errorf("it holds %d rows and %v, want 2 that add up to 6", tally.Rows, total.Cells().Columns)
	}
}

func TestElementsAreFoundByTheirLabels(t *testing.T) {
	store, _ := storeOf(t, "m[j, k] ~ Normal(0, 1) for k in 1:3; y ~ Normal(m[g, n], 1)",
		tableOf(t, groups("south", "north"), numbers("n", 1, 3), numbers("y", 0, 0)))
	elements := store.Elements("m", store.domainOf(store.Model.Variables[0]))
	if element, err := elements.Find([]string{"south", "2"}); element != 4 || err != nil ||
		elements.Label(0, 4) != "south" {
		t.Errorf("m[south,2] is element %d with the error %v, want 4", element, err)
	}
	for _, wrong := range [][]string{{"south"}, {"east", "1"}, {"south", "0"}, {"south", "4"}, {"1", "1"}} {
		if _, err := elements.Find(wrong); err == nil {
			t.Errorf("it finds m%v", wrong)
		}
	}
}
