package lang

import (
	"strings"
	"testing"
)

func TestDeclaringWordsAreKeywordsOnlyWhereANameCouldNotStand(t *testing.T) {
	for text, want := range map[string]string{
		`use "a.bayes"`:                    "library a.bayes",
		"logmass B(k, m) = -m where m > 0": "family B",
		"rule a*x = G(x, a)":               "form (a * x) is G(x, a)",
		"rule -a*x = G(x, a)":              "form ((- a) * x) is G(x, a)",
		"rule (a - 1)*x = G(x, a=a)":       "form ((a - 1) * x) is G(x, a=a)",
		"rule 2*x = G(x)":                  "form (2 * x) is G(x)",
		"rule - x ~ Normal(0, sd=1)":       "(rule - x) ~ ",
		"rule[1] = 2":                      "rule[1] = 2",
		"use = 1; logdensity ~ Flat()":     "use = 1; logdensity ~ Flat()",
	} {
		file, err := Parse(&Source{Text: text})
		if err != nil || !strings.HasPrefix(fileTree(file), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestDeclarationsAreFormatted(t *testing.T) {
	const want = "use \"a.bayes\"\nlogdensity E(x, r) = log(r) - r*x where x > 0 and r > 0\nrule -a*x = E(x, a)\nk = 1\n"
	got, err := Format(&Source{Text: "use  'a.bayes'\nlogdensity E( x,r )=log(r)-r * x where x>0 and r>0\nrule-a*x=E(x,a)\nk=1"})
	if got != want || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}
