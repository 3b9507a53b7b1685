package tabular

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	checkFiles(t, "d.json", wantShown, []fileCase{
		{"Stan data", `{"N": 2, "y": [1.5, -2e3], "X": [[1, 2], [3, 4]], "none": []}`, "N,y,X,none", "2 / 1.5|-2000 / 1|2|3|4 / "},
		{"missing values", `{"y": [1, null, NaN, "NA", ""]}`, "y", "1||||"},
		{"truth and quoted numbers", `{"y": [true, false, "yes", "2.5"]}`, "y", "1|0|1|2.5"},
		{"labels", `{"g": [9007199254740993, "2024-03-01", 3.0, "a\"\u00e9", null]}`, "$g", "9007199254740993|2024-03-01|3|a\"é|"},
		{"unused mapping", `{"about": {"by": "A ]", "at": [1, [2]]}, "y": 1}`, "y", "1"},
		{"byte-order mark", byteOrderMark + "{\r\n\"y\": 1\r\n}\r\n", "y", "1"},
		{"gzip", gzipped(`{"y": [1, 2]}`), "y", "1|2"},
		{"records with other keys", `[{"x": 1, "tags": [1]}, {"y": 2, "x": null}, {}]`, "x,y", "1|| / |2|"},
		{"NaN in a label", `{"g": ["NaN", NaN, "a\"NaN"]}`, "$g", `NaN||a"NaN`},
		{"frame with an index of labels", `{"y": {"a": 1, "b": 2}}`, "$index,y", "a|b / 1|2"},
		{"frame by an index of labels", `{"a": {"g": "u", "y": 1}, "b": {"g": "v", "y": 2}}`, "$index,y", "a|b / 1|2"},
		{"a record on each line", "{\"x\": 1}\n{\"x\": 2}\n", "x", "1|2"},
	})
	checkFiles(t, "d.json", wantRefused, []fileCase{
		{"ragged", "{\n\"X\": [[1, 2], [3]]}", "X", "d.json:2: X…differ in length"},
		{"uneven", `{"X": [1, [2]]}`, "X", "mixes lists"},
		{"text", `{"X": [[1, 2], ["a", 4]]}`, "X", `d.json:1: X[2,1]: "a" is not a number`},
		{"infinity", `{"y": [1, -Infinity]}`, "y", "y[2]…not a finite number"},
		{"ambiguous", `{"y": ["1,234"]}`, "y", "y[1]…ambiguous"},
		{"rounded label", `{"g": [1.2345678901234568e+18]}`, "$g", "g[1]…rounded"},
		{"mapping", `{"y": {"0": 1}, "n": 1}`, "y", "y: it holds a mapping"},
		{"repeated name", "{\"y\": 1,\n\"y\": 2}", "y", "d.json:2: the name y is given twice"},
		{"short row of a frame", `{"columns": ["x", "y"], "data": [[1]]}`, "y", "1 values, but there are 2 columns"},
		{"repeated row of a frame", `{"y": {"0": 1, "0": 2}}`, "y", "0 is given twice"},
		{"repeated key", "[{\"y\": 1},\n{\"y\": 1, \"y\": 2}]", "y", "d.json:2: the name y is given twice"},
		{"lacks a comma", "{\"y\": [1,\n 2 3]}", "y", "d.json:2:4…not valid JSON"},
		{"trailing comma", `{"y": [1, 2,]}`, "y", "d.json:1:13…not valid JSON"},
		{"cut short", `[{"y": 1}, {"y": 2`, "y", "the file ends"},
		{"more after the end", `{"y": 1} 2`, "y", "expected the end of the file"},
		{"bare list", `[1, 2]`, "y", "list of records"},
		{"text in a record", "[\n{\"y\": 1},\n\n{\"y\": \"a\"}]", "y", `d.json:4: row 2: column y: "a" is not a number`},
		{"text in a later chunk", longText("[", "{\"y\": %d},\n") + `{"y": "a"}]`, "y", fmt.Sprintf("d.json:%d: row %[1]d", longRows+1)},
		{"list in a record", `[{"y": [1]}]`, "y", "row 1: column y…not a single value"},
	})
}

func TestYAML(t *testing.T) {
	checkFiles(t, "d.yaml", wantShown, []fileCase{
		{"null keeps its place", "y: [1, null, ~, .nan, 5]\nz:\n  - 1\n  -\n  - 3\n", "y,z", "1||||5 / 1||3"},
		{"no octal", "y: [010, 1e3, 08]\n", "y", "10|1000|8"},
		{"labels as written", "g: [2024-03-01, no, 007, 1.10, 12:30, 9007199254740993]\n", "$g", "2024-03-01|no|007|1.10|12:30|9007199254740993"},
		{"aliases", "a: &v [1, 2]\nX: [*v, *v]\n", "X", "1|2|1|2"},
		{"records", "---\n- {x: 1, y: 2}\n- y: 3\n", "x,y", "1| / 2|3"},
		{"merged records", "- &first {x: 1, y: 2}\n- {<<: *first, y: 3}\n", "x,y", "1|1 / 2|3"},
	})
	checkFiles(t, "d.yaml", wantRefused, []fileCase{
		{"repeated name", "y: 1\ny: 2\n", "y", "d.yaml:2: the name y is given twice"},
		{"text", "n: 1\ny: [1, a]\n", "y", `d.yaml:2: y[2]: "a" is not a number`},
		{"text in a record", "- y: 1\n\n- y: a\n", "y", `d.yaml:3: row 2: column y: "a" is not a number`},
		{"infinity", "y: .inf\n", "y", "not a finite number"},
		{"list without commas", "y: [1 200 300]\n", "y", `y[1]: "1 200 300" is not one number`},
		{"cycle", "y: &a [1, *a]\n", "y", "d.yaml:1: the alias *a"},
		{"two documents", "y: 1\n---\ny: 2\n", "y", "d.yaml:2: a second YAML document"},
		{"tab", "y:\n\t- 1\n", "y", "d.yaml:2…not tabs"},
		{"no-break space", "n:\u00a01\ny: 2\n", "y", "d.yaml:2…no-break"},
		{"only comments", "# nothing\n", "y", "empty"},
	})
}

func TestShapes(t *testing.T) {
	values := open(t, "-", piped(`{"a": 1, "b": [], "c": [[1, 2, 3], [4, 5, 6]], "d": [[], []], "e": ["x"]}`)).Values
	for i, want := range [][]int{{}, {0}, {2, 3}, {2, 0}, {1}} {
		v := values[i]
		if got := must(v.Shape()); !slices.Equal(got, want) || v.IsText() != (v.Name == "e") {
			t.Errorf("%s has shape %v, want %v; is text: %v", v.Name, got, want, v.IsText())
		}
	}
}

func TestColumnsInMemory(t *testing.T) {
	x := Column{Name: "x", Numbers: []float64{1, math.NaN(), math.MaxFloat64}}
	table := must(FromColumns("columns", Column{Name: "g", Labels: []string{"a", "", "3.0"}}, Column{Name: "n", Numbers: []float64{1, math.NaN(), 3}})).Table
	if got := joined(must(spell(table, "$g", "n", "$n"))); got != "a||3 / 1||3 / 1||3" {
		t.Errorf("got %s", got)
	}
	_, err := FromColumns("columns", x, Column{Name: "y", Numbers: []float64{1}})
	wantFault(t, err, "column y has 1 rows, but column x has 3")
	for row := range 20 {
		x.Numbers = slices.Repeat([]float64{math.MaxFloat64}, 20)
		x.Numbers[row] = math.Inf(-1)
		_, err = spell(must(FromColumns("columns", x)).Table, "x")
		wantFault(t, err, fmt.Sprintf("row %d: column x…not a finite number", row+1))
	}
}

func TestStackMatchesColumnsByName(t *testing.T) {
	table := func(name, text string) Table { return open(t, write(t, name, text), Options{}).Table }
	a, b := table("a.csv", ",g,y\n0,u,1\n"), table("b.json", `[{"Y": 2, "g": "v"}, {"Y": 3, "g": "u"}]`)
	if !SameColumns(a, b) || SameColumns(a, table("c.csv", "g,z\nu,1\n")) {
		t.Error("the columns are not compared by name")
	}
	if got := joined(must(spell(Stack(a, b, a), "$g", "y"))); got != "u|v|u|u / 1|2|3|1" {
		t.Errorf("got %s", got)
	}
	_, err := spell(Stack(a, table("d.csv", "y,g\n1,u\n?,u\n")), "y")
	wantFault(t, err, "d.csv:3:1: column y")
}

func TestSortLabels(t *testing.T) {
	for _, sorted := range []string{
		"-10 -2 0 007 9 9007199254740992 9007199254740993", "10 a plot2 plot10 plot10b",
		"-1.5 -0.25 1e-05 0.25 0.5 2 10", "28/02/2026 01/03/2026 02/01/2027",
	} {
		labels := strings.Fields(sorted)
		slices.Reverse(labels)
		if SortLabels(labels); strings.Join(labels, " ") != sorted {
			t.Errorf("got %v, want %s", labels, sorted)
		}
	}
}

func TestLabelsThatShareAPrefixStayApart(t *testing.T) {
	var labels []string
	for i := range 3000 {
		labels = append(labels, fmt.Sprintf("%s%d", strings.Repeat("a", i%20), i/20))
	}
	labels = append(labels, labels...)
	wantShown(t, "-", piped("g,y\n"+strings.Join(labels, ",1\n")+",1\n"), "$g", strings.Join(labels, "|"))
}
