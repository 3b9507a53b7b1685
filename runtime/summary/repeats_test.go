package summary_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/summary"
)

const coin = "p ~ Beta(1, 1); y ~ Bernoulli(p)"

// tosses returns 200 of them, half of which are heads, in an order that depends on the seed.
func tosses(seed uint64) []string {
	all := slices.Repeat([]string{"0", "1"}, 100)
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// numbered formats each toss with an id, from a given one on.
func numbered(format string, first int, tosses []string) (lines []string) {
	for k, y := range tosses {
		lines = append(lines, fmt.Sprintf(format, first+k, y))
	}
	return lines
}

func TestAFileCannotBeAddedAgain(t *testing.T) {
	lines := numbered("u%d,%s\n", 0, tosses(1))
	monday := writeFile(t, "monday.csv", "id,y\n"+strings.Join(lines, ""))
	stored := []*summary.File{onFiles(monday).summarize(t, coin)}
	for day := range 120 { // more than the batches that a summary remembers
		today := writeFile(t, "today.csv", fmt.Sprintf("id,y\nv%d,1\n", day))
		stored[0] = given{paths: []string{today}, summaries: stored}.summarize(t, coin)
	}
	slices.Reverse(lines)
	for name, text := range map[string]string{
		"reversed.csv": "id,y\n" + strings.Join(lines, ""),
		"resaved.tsv":  "Y\tid\r\n" + strings.Join(numbered("%[2]s.0\t\"u%[1]d\"\r\n", 0, tosses(1)), ""),
		"copy.jsonl":   strings.Join(numbered(`{"id": "u%d", "y": %s}`+"\n", 0, tosses(1)), ""),
	} {
		update := given{paths: []string{writeFile(t, name, text)}, summaries: stored}
		_, err := update.trySummarize(t, coin)
		requireError(t, err, name, "already in a.summary", "monday.csv", "--again")
		_, err = onFiles(monday, update.paths[0]).trySummarize(t, coin)
		requireError(t, err, name, "count twice")
		_, err = onSummaries(stored[0], onFiles(update.paths[0]).summarize(t, coin)).tryFit(t, coin)
		requireError(t, err, name, "count twice")

		update.again = true
		if got := update.fit(t, coin); got.Observations != 520 || len(got.Warnings) > 0 {
			t.Errorf("%s again gives %d observations and %v, want 520", name, got.Observations, got.Warnings)
		}
	}
}

func TestListsCannotBeAddedAgain(t *testing.T) {
	text := `{"y": [` + strings.Join(tosses(1), ", ") + "]}"
	stored := onFiles(writeFile(t, "a.json", text)).summarize(t, coin)
	_, err := given{paths: []string{writeFile(t, "b.json", text)}, summaries: []*summary.File{stored}}.tryFit(t, coin)
	requireError(t, err, "b.json", "count twice")
}

func TestEqualStatisticsAreNoRepeat(t *testing.T) {
	for name, pair := range map[string][2][]string{
		"another order": {append([]string{"y"}, tosses(1)...), append([]string{"y"}, tosses(2)...)},
		"other ids": {
			append([]string{"id,y"}, numbered("%d,%s", 0, tosses(1))...),
			append([]string{"id,y"}, numbered("%d,%s", 200, tosses(1))...),
		},
	} {
		first := onFiles(writeFile(t, "today.csv", strings.Join(pair[0], "\n"))).summarize(t, coin)
		second := writeFile(t, "today.csv", strings.Join(pair[1], "\n"))
		got := given{paths: []string{second}, summaries: []*summary.File{first}}.fit(t, coin)
		if got.Observations != 400 || len(got.Warnings) > 0 {
			t.Errorf("%s gives %d observations and %v, want 400", name, got.Observations, got.Warnings)
		}
	}
}

func TestWhatChanceCouldRepeatIsOnlyWarnedOf(t *testing.T) {
	for _, text := range []string{
		"y\n1\n0\n1\n", "id,y\n" + strings.Join(numbered("%d,%s\n", 1, slices.Repeat([]string{"0"}, 500)), ""),
	} {
		first := onFiles(writeFile(t, "monday.csv", text)).summarize(t, coin)
		got := given{paths: []string{writeFile(t, "tuesday.csv", text)}, summaries: []*summary.File{first}}.fit(t, coin)
		if !strings.Contains(strings.Join(lang.WarningTexts(got.Warnings), "\n"), "count twice") {
			t.Errorf("the warnings are %v", got.Warnings)
		}
	}
}

func TestABatchOfVersion1IsStillRecognised(t *testing.T) {
	all, text := version1(t)
	t.Chdir(t.TempDir())
	if err := os.WriteFile("rows.csv", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got := given{paths: []string{"rows.csv"}, summaries: []*summary.File{read(t, all[3].text)}}.fit(t, all[3].model)
	if !strings.Contains(strings.Join(lang.WarningTexts(got.Warnings), "\n"), "count twice") {
		t.Errorf("the warnings are %v", got.Warnings)
	}
}

func TestOverlapsAreRefusedThroughASummary(t *testing.T) {
	const observed = "y ~ Normal(a, 1) where x <= 3; y ~ Normal(b, 4) where x >= 3; "
	const rivals, joined = observed + "a, b ~ Normal(0, 9)", observed + "a ~ Normal(0, 9); b = a"
	rows := onFiles(writeFile(t, "rows.csv", "x,y\n1,1\n3,2\n5,4\n2,\n"))
	_, err := rows.trySummarize(t, joined)
	requireError(t, err, "rows.csv:3", "count twice for a")

	stored := onSummaries(onSummaries(rows.summarize(t, rivals)).summarize(t, rivals))
	requireSame(t, stored.fit(t, rivals), rows.fit(t, rivals), exactly)
	_, err = stored.tryFit(t, joined)
	requireError(t, err, "1 of the rows of a.summary", "count twice for a")

	// Version 1 has no counts of overlaps.
	old := onFiles(writeFile(t, "rows.csv", "x,y\n1,1\n3,2\n")).summarize(t, rivals)
	old.Overlaps = nil
	_, err = onSummaries(old).tryFit(t, joined)
	requireError(t, err, "count twice for a")
}

func TestAMistypedLabelIsRefusedThroughASummary(t *testing.T) {
	const model = `m[j] ~ Flat(); y ~ Normal(m[g], 1) where g != "North"`
	stored := onFiles(writeFile(t, "rows.csv", "g,y\nnorth,1\nsouth,2\n")).summarize(t, model)
	_, err := onSummaries(stored).tryFit(t, model)
	requireError(t, err, `"North"`, `Did you mean "north"`)
}
