package lsp

import (
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.saveFile("d.csv", "wing length,翼,species\n1,2,a\n")
	for _, c := range []struct{ model, want, wantNot string }{
		{"y ~ Normal(a + ‸", "`wing length`|翼|species|a|y|log|mle", "sd=|Normal|data|for"},
		{"y ~ ‸", "Normal|VonMises|GPrior", "y|log|翼"},
		{"y ∼ Nor‸", "Normal", "Nor"},
		{"y ~\n  ‸", "Normal", "y"},
		{"y ~ Normal(‸)", "mean=|var=|sd=|prec=|lower=|censored=|y", ""},
		{"y ~ Normal(0, sd=1,\n  # note\n  ‸)", "lower=", "var=|sd=|prec=|sd=1"},
		{"y ~ Normal(0, sd=‸)", "翼", "lower="},
		{"y ~ Normal(log(‸), 1)", "翼", "sd="},
		{"y ~ Poisson(rate=1) ‸", "for|where", "y|rate="},
		{"z ~ Gamma(1, \ny ~ Poisson(‸", "rate=|lower=|weight=", "shape="},
		{"logdensity Wait(x, pace) = log(pace) - pace*x where x > 0 and pace > 0\ny ~ Wait(‸", "pace=|censored=", ""},
		{"θ = 1; `a b` = 2 # secret\nz = Normal(scale=3)\nlong = th‸", "θ|`a b`|z|long", "secret|th|scale|Normal"},
		{"a = 1\n‸", "data|expect|a", "for"},
		{"a = 1\nexpect ‸", "mean|a", "for|expect"},
		{"a = 1 # see ‸", "", "a|log"},
		{`a = b["no‸"]`, "", "a|log"},
		{"a = 1.‸", "", "a|log"},
	} {
		labels, _ := e.write("data \"d.csv\"\n" + c.model).complete()
		for want := range strings.FieldsFuncSeq(c.want, func(r rune) bool { return r == '|' }) {
			if !slices.Contains(labels, want) {
				t.Errorf("%q: %s is not among %q", c.model, want, labels)
			}
		}
		for unwanted := range strings.SplitSeq(c.wantNot, "|") {
			if slices.Contains(labels, unwanted) {
				t.Errorf("%q: %s is offered", c.model, unwanted)
			}
		}
	}
}

func TestCompletionReplacesWhatIsTyped(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.saveFile("d.json", `{"wing length": [1, 2]}`)
	for line, want := range map[string]protocol.Range{
		"𝜃 = 2*wi‸":          onLine(1, 7, 9),
		"𝜃 = 2*‸":            onLine(1, 7, 7),
		"𝜃 = 2*`wing l‸ + 1": onLine(1, 7, 14),
		"𝜃 = 2*`wi‸` + 1":    onLine(1, 7, 11),
		"𝜃 = 2*`‸` + 1":      onLine(1, 7, 9),
	} {
		_, items := e.write("data \"d.json\"\n" + line).complete()
		if edit, _ := items["`wing length`"].TextEdit.(*protocol.TextEdit); edit == nil || edit.Range != want {
			t.Errorf("%s: the edit is %v, want one of %v", line, edit, want)
		}
	}
}

func TestOfferedArgumentsAreThoseTheCompilerTakes(t *testing.T) {
	t.Parallel()
	for _, family := range runtime.Builtin().Families {
		var offered []string
		for _, a := range argumentsOf(family) {
			offered = append(offered, a.spellings...)
		}
		for _, name := range append([]string{"lower", "upper", "censored", "sd", "scale"}, offered...) {
			_, err := runtime.Compile(&lang.Source{Text: "x ~ " + family.Name + "(" + name + "=1)"}, runtime.Options{})
			if refused := err != nil &&
				strings.Contains(err.Error(), "has no argument"); refused == slices.Contains(offered, name) {
				t.Errorf("%s offers %q, but of %s the compiler says: %v", family.Name, offered, name, err)
			}
		}
	}
}
