// Package docs holds the manual, and the tests that keep it true.
package docs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// matches returns the groups of each match, and fails if there is none.
func matches(t *testing.T, pattern, text string) [][]string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

// A block marked `bayes` is a model, and one whose mark ends in a file name is data for those after it.
// A model's expect statements must hold. A comment "# error" marks the line on which it must be refused,
// and one that names a method gives that of the name which starts its line.
func TestModelsOnLanguagePages(t *testing.T) {
	for _, page := range []string{
		"language.md", "distributions.md", "methods.md",
		"importance.md", "discrete.md", "coming-from.md", "extending.md", "recipes.md",
	} {
		folder := t.TempDir()
		if err := os.CopyFS(filepath.Join(folder, "examples"), os.DirFS("../examples")); err != nil {
			t.Fatal(err)
		}
		for k, block := range matches(t, "(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```$", readPage(t, page)) {
			language, file, text := block[1], block[2], block[3]
			if file != "" {
				if err := os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if language == "bayes" {
				t.Run(fmt.Sprintf("%s block %d", page, k+1), func(t *testing.T) {
					checkShownModel(t, &lang.Source{Name: filepath.Join(folder, "model.bayes"), Text: text})
				})
			}
		}
	}
}

func checkShownModel(t *testing.T, source *lang.Source) {
	var posterior *runtime.Posterior
	model, err := runtime.Compile(source, runtime.Options{Reread: true})
	if err == nil {
		defer model.Close()
		posterior, err = model.Fit(t.Context())
	}
	if mark := strings.Index(source.Text, "# error"); mark >= 0 {
		fault, ok := errors.AsType[*lang.Diagnostic](err)
		if !ok || fault.Span.Start > mark || strings.Contains(source.Text[fault.Span.Start:mark], "\n") {
			t.Fatalf("the marked line is not refused in:\n%sThe error is: %v", source.Text, err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	expectations, err := posterior.Expectations(t.Context())
	if err != nil || len(expectations) == 0 {
		t.Fatalf("nothing is checked in:\n%sThe error is: %v", source.Text, err)
	}
	for _, e := range expectations {
		if !e.Holds() {
			t.Errorf("%s is %v, not %s", e.Subject, e.Got, e.Written)
		}
	}
	for _, marked := range regexp.MustCompile(`(?m)^(\w+) .*# (closed-form|quadrature|sampled)$`).FindAllStringSubmatch(source.Text, -1) {
		if got := posterior.Quantity(marked[1]).Method; string(got) != marked[2] {
			t.Errorf("the method is %s in: %s", got, marked[0])
		}
	}
}

func TestManualNamesEveryFamilyAndFunction(t *testing.T) {
	page := readPage(t, "language.md") + readPage(t, "distributions.md")
	for _, family := range runtime.Builtin().Families {
		row := matches(t, "(?m)^\\| `"+regexp.QuoteMeta(compiler.Signature(family))+"`.*", page)[0][0]
		for _, param := range family.Params {
			for _, other := range param.Alternatives {
				if !strings.Contains(row, "`"+other.Name+"=`") {
					t.Errorf("%s= is not in: %s", other.Name, row)
				}
			}
		}
	}
	for _, function := range compiler.FunctionNames() {
		matches(t, "`"+function+"`| "+function+`\(`, page)
	}
}

func TestMeansOfDistributions(t *testing.T) {
	for _, row := range matches(t, "(?m)^\\| `([A-Z]\\w+)\\((.*?)\\)` \\| `(.*?)` \\|", readPage(t, "distributions.md")) {
		var values, arguments []string
		for k, name := range strings.Split(strings.ReplaceAll(row[2], "=…", ""), ", ") {
			values = append(values, name+" = "+cmp.Or(map[string]string{"p": "0.3"}[name], fmt.Sprint(3+k*k)))
			arguments = append(arguments, name+"="+name)
		}
		// The page's formula becomes the mean of a second unknown.
		model := fmt.Sprintf("%s; x ~ %s(%s); stated ~ Normal(%s, 1)", strings.Join(values, "; "), row[1], strings.Join(arguments, ", "), row[3])
		posterior, err := runtime.Run(t.Context(), model)
		if err != nil {
			t.Fatal(err)
		}
		got, want := posterior.Quantity("x").Summary(0).Mean, posterior.Quantity("stated").Summary(0).Mean
		if !(math.Abs(got-want) <= 1e-12*math.Abs(want)) {
			t.Errorf("%s: the mean is %v, not %v", model, got, want)
		}
	}
}

func TestOurSpellingsOfDistributions(t *testing.T) {
	const letters = "m = 1; s = 2; tau = 3; a = 4; b = 5; n = 6; p = 0.3; w = [0.2, 0.8]; u = [0, 1]; S = [[2, 1], [1, 2]]\n"
	for _, row := range matches(t, "(?m)^\\| `([A-Z]\\w+\\(.*?\\))` \\|.*\\|.*\\|.*\\|.*\\|$", readPage(t, "coming-from.md")) {
		if _, err := runtime.Run(t.Context(), letters+"x ~ "+row[1]); err != nil {
			t.Error(err)
		}
	}
}
