package tabular

import (
	"slices"
	"strings"
	"testing"
)

func TestNAIsALabelWhereItIsPlainlyText(t *testing.T) {
	for name, text := range map[string]string{
		"d.csv":  "g,y\n\"NA\",1\nNA,2\n\"null\",3\n\\N,4\n\"NA\",5\n",
		"d.json": `{"g": ["NA", null, "null", "", "NA"]}`,
		"e.json": `[{"g": "NA"}, {"g": null}, {"g": "null"}, {}, {"g": "NA"}]`,
		"d.yaml": "g: [NA, null, 'null', ~, NA]\n",
	} {
		wantShown(t, write(t, name, text), Options{}, "$g", "NA||null||NA")
	}
	table := must(FromColumns("columns", Column{Name: "g", Labels: []string{"NA", ""}})).Table
	if got := joined(must(spell(table, "$g"))); got != "NA|" {
		t.Errorf("in memory: got %s", got)
	}
}

func TestBareNAAmongCodes(t *testing.T) {
	const codes = "g,y\nEU,1\nNA,2\nSA,3\n"
	wantRefused(t, write(t, "d.csv", codes), Options{}, "$g", "column g: NA could be…--missing NA")
	wantShown(t, write(t, "d.csv", codes), Options{}, "y", "1|2|3")
	wantShown(t, write(t, "d.csv", codes), Options{Missing: []string{"NA"}}, "$g", "EU||SA")
	wantShown(t, write(t, "d.csv", codes), Options{Missing: []string{""}}, "$g", "EU|NA|SA")
	wantShown(t, write(t, "d.csv", codes+"APAC,4\n"), Options{}, "$g", "EU||SA|APAC")
	wantShown(t, write(t, "d.csv", "g,y\n\"EU\",1\nNA,2\n"), Options{}, "$g", "EU|")

	table := func(text string) Table { return open(t, write(t, "d.csv", text), Options{}).Table }
	_, err := spell(Stack(table("g,y\nNA,1\n"), table("g,y\nEU,1\n")), "$g")
	wantFault(t, err, "NA could be")
}

func TestMissingLabelsAreNamed(t *testing.T) {
	labels := NewDictionary()
	table := open(t, write(t, "d.csv", "g,y\nnorth,1\nnull,2\nNA,2\n,3\n"), Options{}).Table
	must(spellFields(table, []Field{{Labels: labels}}))
	if got := labels.Warnings(); len(got) != 1 || !strings.HasPrefix(got[0], "in column g, NA or null is read as missing") {
		t.Errorf("got %q", got)
	}
}

func TestOwnMissingMarks(t *testing.T) {
	opts := Options{Missing: []string{"?", "-999"}}
	for name, text := range map[string]string{
		"d.csv":  "g,y\nNA,-999.0\n\"?\",?\n-999,1\n",
		"e.csv":  "g;y\nNA;-999,0\n?;\n;1\n",
		"d.json": `{"g": ["NA", "?", -999], "y": [-999, "?", 1]}`,
		"e.json": `[{"g": "NA", "y": -9.99e2}, {"g": "?", "y": NaN}, {"y": 1}]`,
	} {
		wantShown(t, write(t, name, text), opts, "$g,y", "NA|| / ||1")
	}
	wantShown(t, "testdata/types.parquet", Options{Missing: []string{"-3"}}, "float32", "0.25||")
	wantRefused(t, write(t, "d.csv", "y\n1\nNA\n"), opts, "y", "d.csv:3:1…--missing replaces")
}

func TestLookalikes(t *testing.T) {
	for _, pair := range [][2]string{
		{"Oslo", "oslo"}, {"OSLO", "Oslo"}, {"Ａ1", "A1"}, {"ﾃﾞｰﾀ", "データ"}, {"Inc.", "Inc"}, {"0.50", "0.5"},
		{"New  York", "New York"}, {"a\u200db", "ab"},
	} {
		if got := Lookalikes([]string{pair[0], "other", pair[1]}); !slices.Equal(got, [][2]string{pair}) {
			t.Errorf("%q: got %q", pair, got)
		}
	}
	if got := Lookalikes([]string{"A", "B", "1.5", "15", "Zürich", "Zurich", "1.2.3", "1.2.30"}); got != nil {
		t.Errorf("got %q", got)
	}
}
