package summary_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
)

// liveColumns are those of newTable.
func liveColumns() (all runtime.Columns) {
	for _, c := range columns() {
		switch c.name {
		case "g", "spelt":
			all.Labels = append(all.Labels, c.name)
		case "day", "written":
			all.Dates = append(all.Dates, c.name)
		default:
			all.Numbers = append(all.Numbers, c.name)
		}
	}
	return all
}

func cellsOf(row []string) (cells []runtime.Cell) {
	for k, c := range columns() {
		x, err := strconv.ParseFloat(row[k], 64)
		switch {
		case c.sqlType == "boolean":
			cells = append(cells, runtime.Number(c.name, float64(strings.Count(row[k], "true"))))
		case c.sqlType == "text" || err != nil:
			cells = append(cells, runtime.Label(c.name, row[k]))
		default:
			cells = append(cells, runtime.Number(c.name, x))
		}
	}
	return cells
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The rows come from a restored summary, from a merged state, and one at a time between draws.
func TestALiveStateEqualsAllTheRows(t *testing.T) {
	table := newTable(200)
	stored, all := writeFile(t, "first.csv", tableText(t, table[:50])), writeFile(t, "all.csv", tableText(t, table))
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			program, err := runtime.NewProgram(s.model, liveColumns(), runtime.Options{})
			must(t, err)
			state, shard := program.NewState(), program.NewState()
			must(t, state.AddSummary(onFiles(stored).summarize(t, s.model)))
			for _, row := range table[50:150] {
				must(t, shard.Observe(cellsOf(row)...))
			}
			must(t, state.Merge(shard))
			var got, want runtime.Draw
			for k, row := range table[150:] {
				must(t, state.Observe(cellsOf(row)...))
				if k >= 46 {
					must(t, state.Draw(t.Context(), rand.New(rand.NewPCG(1, 2)), &got))
				}
			}
			posterior, err := state.Posterior(t.Context())
			must(t, err)
			fromFile := onFiles(all).fit(t, s.model)
			requireSame(t, posterior, fromFile, exactly)

			must(t, fromFile.Draw(rand.New(rand.NewPCG(1, 2)), &want))
			for _, q := range fromFile.Quantities {
				for k, x := range want.Values(q.Name) {
					if drawn := got.Values(q.Name)[k]; !(math.Abs(drawn-x) <= 1e-6*q.Summary(k).SD) {
						t.Errorf("a draw of %s is %v, and from the file %v", q.ElementName(nil, k), drawn, x)
					}
				}
			}
		})
	}
}
