package compiler_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// testModel is one model in a file of testdata, where a line of --- parts them. A comment that starts
// with ### holds a pattern for the error or the warning on its line.
type testModel struct {
	source  *lang.Source
	line    int
	pattern *regexp.Regexp // nil where there is no such comment
}

func eachModel(t *testing.T, glob string, check func(*testing.T, testModel)) {
	t.Helper()
	paths, _ := filepath.Glob(glob)
	if len(paths) == 0 {
		t.Fatalf("there is no %s", glob)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		firstLine := 1
		for text := range strings.SplitSeq(string(content), "\n---\n") {
			model, lines := testModel{}, strings.Split(text, "\n")
			for k, line := range lines {
				if code, pattern, found := strings.Cut(line, " ### "); found {
					lines[k], model.line, model.pattern = code, k+1, regexp.MustCompile("(?s)"+pattern)
				}
			}
			model.source = &lang.Source{Name: path, Text: strings.Join(lines, "\n")}
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(path), firstLine), func(t *testing.T) { check(t, model) })
			firstLine += len(lines) + 1
		}
	}
}

func fit(t *testing.T, source *lang.Source, options runtime.Options) (*runtime.Posterior, error) {
	t.Helper()
	model, err := runtime.Compile(source, options)
	if err != nil {
		return nil, err
	}
	t.Cleanup(model.Close)
	return model.Fit(t.Context())
}

func TestBadModels(t *testing.T) {
	eachModel(t, "testdata/bad/*.bayes", func(t *testing.T, model testModel) {
		_, err := fit(t, model.source, runtime.Options{})
		var d *lang.Diagnostic
		if !errors.As(err, &d) || d.Source == nil || d.Hint == "" {
			t.Fatalf("want an error with a place and a hint, got: %v", err)
		}
		if line, _ := d.Source.Position(d.Span.Start); line != model.line || !model.pattern.MatchString(d.Message+"\n"+d.Hint) {
			t.Errorf("want %s on line %d, got: %v", model.pattern, model.line, err)
		}
	})
}

func TestGoodModels(t *testing.T) {
	eachModel(t, "testdata/good/*.bayes", func(t *testing.T, model testModel) {
		posterior, err := fit(t, model.source, runtime.Options{})
		if err != nil {
			t.Fatal(err)
		}
		expectations, err := posterior.Expectations(t.Context())
		if err != nil || len(expectations) == 0 {
			t.Fatalf("no expect statement was tested: %v", err)
		}
		for _, e := range expectations {
			if !e.Holds() {
				t.Errorf("%s is %v, want %s", e.Subject, e.Got, e.Written)
			}
		}
		var warnings []string
		for _, warning := range posterior.Warnings {
			if warning.Line == model.line {
				warnings = append(warnings, "warning: "+warning.Message)
			}
		}
		if model.pattern != nil && !slices.ContainsFunc(warnings, model.pattern.MatchString) {
			t.Errorf("want %s on line %d, got %q", model.pattern, model.line, posterior.Warnings)
		}
	})
}

func TestSpreadSlips(t *testing.T) {
	const values = "y = [1, 2, 4]; n = 3; sigma_j = [1, 2, 3]; Sigma = [[1, 0], [0, 1]]; w = sigma; precise = 1/tau\n"
	var names strings.Builder
	slips := strings.Fields("sigma σ tau τ s sd se sei std stderr scale prec precision tau0 sigma_y y.sd sigmaY SD σy")
	variances := strings.Fields("sigma2 s2 tau_sq sigma2_y s20 sigma02 v v_s var_s size")
	for _, name := range slices.Concat(slips, variances) {
		names.WriteString(name + " = 2\n")
	}
	slips = append(slips, strings.Fields("sigma_j[2] s/sqrt(n) sd(y) 2*sigma w sqrt(sigma^2) sqrt(s2) sqrt(var(y)/n)")...)
	variances = append(variances, strings.Fields("1/tau tau^-1 precise 0.5 sigma^2/n sigma*sigma σ² sd(y)^2 var(y) Sigma[1,1] var=sigma sd=sigma")...)
	for _, spread := range slices.Concat(slips, variances) {
		_, err := fit(t, &lang.Source{Text: values + names.String() + "t ~ Normal(0, " + spread + ")"}, runtime.Options{})
		offered := err != nil && strings.Contains(err.Error(), "sd="+spread) && strings.Contains(err.Error(), "var="+spread)
		if isSlip := slices.Contains(slips, spread); isSlip && !offered || !isSlip && err != nil {
			t.Errorf("Normal(0, %s): %v", spread, err)
		}
	}
}

func TestSettings(t *testing.T) {
	const text = `m = 0; y = [1, 2]; g = ["a", "b"]; kept = "a"; t ~ Normal(m, 1); y ~ Normal(t, 1) where g == kept`
	for setting, want := range map[runtime.Setting]float64{ // (m + y)/2
		{Name: "m", Value: "2*3"}: 3.5, {Name: "y", Value: "[8, 9]"}: 4, {Name: "kept", Value: "b"}: 1, {Name: "kept", Value: `"b"`}: 1,
	} {
		posterior, err := fit(t, &lang.Source{Text: text}, runtime.Options{Set: []runtime.Setting{setting}})
		if err != nil {
			t.Fatal(err)
		}
		if got := posterior.Quantity("t").Summary(0).Mean; got < want-1e-12 || got > want+1e-12 {
			t.Errorf("%v gives %v, want %v", setting, got, want)
		}
	}
	for setting, want := range map[runtime.Setting]string{
		{Name: "mm", Value: "1"}: "Did you mean m?", {Name: "m", Value: "[1, 2]"}: "m is a single number",
		{Name: "y", Value: "[1, 2, 3]"}: "y is a list of 2", {Name: "m", Value: "one"}: "one is not a number", {Name: "m", Value: "1/0"}: "divides by zero",
	} {
		_, err := fit(t, &lang.Source{Text: text}, runtime.Options{Set: []runtime.Setting{setting}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: want %q, got: %v", setting, want, err)
		}
	}
}

func TestFaultyExpectMattersOnlyWhenTested(t *testing.T) {
	const model = `y = [2, 4]; g = ["a", "b"]; y ~ Normal(m[g], 1)`
	for subject, want := range map[string]string{
		"mean(other)": "other has no value", "mean(m)": "a single number is needed", `mean((m + [1, 2])["a"])`: "equally long",
		"mode(m)": "expect tests", `quantile(m["a"], 95)`: "between 0 and 1",
	} {
		posterior, err := fit(t, &lang.Source{Text: model + "; expect " + subject + " = 1"}, runtime.Options{})
		if err != nil || len(posterior.Quantities) != 1 {
			t.Fatalf("%s changed the model: %v", subject, err)
		}
		if _, err := posterior.Expectations(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got: %v", subject, want, err)
		}
	}
}

func TestDefinitionsOverTheRowsAreNotReported(t *testing.T) {
	const text = `y = [1, 2, 4]; z = [3, 1]; v ~ InvGamma(3, 2); m ~ Normal(0, v); twice = 2*m
		fit = m*[1, 2]; z ~ Normal(fit, v)
		K[i, j] = v*(0.5 + (i == j)) for i in 1:3, j in 1:3; y ~ MvNormal(0, K)`
	posterior, err := fit(t, &lang.Source{Text: text}, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"fit", "K"}; !slices.Equal(posterior.Unreported, want) || posterior.Quantity("twice") == nil {
		t.Errorf("%v are left out, want %v", posterior.Unreported, want)
	}
}

func TestColumnsWithoutData(t *testing.T) {
	file, err := lang.Parse(&lang.Source{Text: "X = columns(1, age); beta ~ GPrior(X, 100); y ~ Normal(X*beta, 1)"})
	if err != nil {
		t.Fatal(err)
	}
	model, err := compiler.Compile(file, compiler.Environment{Families: runtime.Builtin().Families, Schema: noData{}, Symbolic: true})
	if err != nil {
		t.Fatal(err)
	}
	if len(model.Variables) != 1 || !model.Variables[0].Shape[0].Root().Length.Is(2) {
		t.Errorf("the unknowns are %v, want beta with two elements", compiler.Titles(model.Variables))
	}
}

type noData struct{}

func (noData) Files() []string                             { return nil }
func (noData) Names() []string                             { return nil }
func (noData) Find(string, bool) ([]compiler.Datum, error) { return nil, nil }
func (noData) Run(_, _ string) ([]string, bool)            { return nil, false }
