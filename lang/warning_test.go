package lang

import "testing"

func TestWarningNamesItsModelAndLine(t *testing.T) {
	warning := (&Source{Text: "a = 1\nb = 2"}).Warnf(ModelWarning, Span{6, 7}, "nothing uses %s", "b")
	warning.Model = "m.bayes"
	if got, want := warning.String(), "m.bayes: line 2: nothing uses b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Warnf(DataWarning, "no data").String(); got != "no data" {
		t.Errorf("a warning with no place reads %q", got)
	}
}
