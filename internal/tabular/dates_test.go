package tabular

import (
	"strings"
	"testing"
)

// 1 March 2024 is day 19783: 54 years with 13 leap days, and then 31 + 29.
func TestDatesCountDays(t *testing.T) {
	for name, text := range map[string]string{
		"iso.csv":      "d,y\n2024-03-01,1\nNA,2\n2024-03-13 12:00,3\n",
		"british.csv":  "d,y\n01/03/2024,1\n,2\n13/03/2024 12:00,3\n",
		"american.csv": "d,y\n3/1/2024,1\n.,2\n3/13/2024 12:00 PM,3\n",
		"german.csv":   "d;y\n01.03.2024;1,5\n;2\n13.03.2024 12:00;3\n",
		"lists.json":   `{"d": ["01/03/2024", null, "13/03/2024 12:00"]}`,
		"records.json": `[{"d": "01/03/2024"}, {"d": "NA"}, {"d": "13/03/2024 12:00"}]`,
		"lists.yaml":   "d: [2024-03-01, ~, 2024-03-13T12:00:00Z]",
	} {
		wantShown(t, write(t, name, text), Options{}, "d", "19783||19795.5")
	}
	checkFiles(t, "d.csv", wantRefused, []fileCase{
		{"ambiguous", "d,y\n03/04/2024,1\n02/05/2024,2\n", "d", "d.csv:2:1…day or the month first"},
		{"both orders", "d,y\n13/04/2024,1\n04/13/2024,2\n", "d", "d.csv:3:1…another order"},
		{"number among dates", "d,y\n2024-03-01,1\n45352,2\n", "d", `d.csv:3:1: column d: "45352" is not a date`},
		{"short year", "d,y\n3/13/24,1\n", "d", "d.csv:2:1…two digits"},
		{"no such day", "d,y\n2023-02-29,1\n", "d", "d.csv:2:1…not a day of the calendar"},
	})
}

func TestAnyRowSettlesTheOrder(t *testing.T) {
	early, late := "d,y\n"+strings.Repeat("01/03/2024,1\n", longRows), "13/03/2024,1\n"
	want := strings.Repeat("19783|", longRows) + "19795"
	wantShown(t, "-", piped(early+late), "d", want)
	table := func(text string) Table { return open(t, write(t, "d.csv", text), Options{}).Table }
	if got := joined(must(spell(Stack(table(early), table("d,y\n"+late)), "d"))); got != want {
		t.Errorf("in two files: got %.50s", got)
	}
}
