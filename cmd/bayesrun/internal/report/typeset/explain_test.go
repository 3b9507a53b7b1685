package typeset

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

func derive(t testing.TB, model string, options runtime.Options) *derivation.Document {
	t.Helper()
	return must(runtime.Explain(t.Context(), source(t, model), options))(t)
}

// wantPhrases looks for phrases in a derivation's text, however it was wrapped and aligned.
func wantPhrases(t *testing.T, document *derivation.Document, phrases ...string) {
	t.Helper()
	text := Text(document)
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func TestTextbookFormulasWithNoData(t *testing.T) {
	for model, phrases := range map[string][]string{
		"theta ~ Normal(mu0, tau0^2); y[i] ~ Normal(theta, sigma^2); next ~ Normal(theta, sigma^2)": {
			"prior precision = 1/tau0²", "data precision = n/sigma²",
			"posterior precision = prior precision + data precision",
			"(mu0/tau0² + Σy[i]/sigma²)/(1/tau0² + n/sigma²)", "predictive variance = posterior variance + noise",
		},
		"v ~ InvGamma(a, b); m ~ Normal(m0, v/k); y ~ Normal(m, v)": {"posterior shape = a + n/2",
			"prior misfit = k·(m − m0)²", "StudentT"},
		"p ~ Beta(a, b); y ~ Bernoulli(p)":                 {"Beta(a = a + Σy[i], b = b + Σ(1 − y[i]))"},
		"r[j] ~ Gamma(a, b); y[i] ~ Poisson(t[i]*r[g[i]])": {"posterior rate = b + Σ{g[i] = j} t[i]"},
		"a, b ~ Normal(0, v0); y ~ Normal(a + b*x, v)":     {"normal equations XᵀXβ = Xᵀy", "Q = Q₀ + XᵀX/v"},
		"x[1] ~ Normal(0, 1); x[t] ~ Normal(x[t-1], q) for t in 2:n; y[t] ~ Normal(x[t], r)": {
			"x[t] = (x[t − 1]/q + x[t + 1]/q + y[t]/r)/precision",
		},
		"mu ~ Flat(); tau ~ HalfCauchy(A); theta[j] ~ Normal(mu, tau^2); y[j] ~ Normal(theta[j], se[j]^2)": {
			"tau must be held fixed", "precision = 1/tau² + 1/se[j]²",
		},
	} {
		wantPhrases(t, derive(t, model, runtime.Options{}), append(phrases, "symbolic part")...)
	}
}

func csv(t *testing.T, text string) runtime.Options {
	file := must(data.Open("-", data.Options{Stdin: strings.NewReader(text)}))(t)
	t.Cleanup(func() { _ = file.Close() })
	return runtime.Options{Data: []*data.File{file}}
}

func TestHeaderAlone(t *testing.T) {
	wantPhrases(t, derive(t, "w ~ Normal(a + b*x, v)", csv(t, "x,w\n")), "symbolic part", "reference prior",
		"posterior shape = (n − p)/2")
}

func TestWhatCannotStaySymbolic(t *testing.T) {
	for model, want := range map[string]string{
		"w ~ Normal(a + b*x, v)":                                  "header alone",
		"m ~ MvNormal(m0, S0); y[i] ~ MvNormal(m, S)":             "a matrix",
		"y = [1, 2]; theta ~ Normal(0, 1); y ~ Normal(theta2, 1)": "Did you mean theta?",
	} {
		if _, err := runtime.Explain(t.Context(), source(t, model), runtime.Options{}); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, and not %q", model, err, want)
		}
	}
}

func TestOwnLettersAvoidTheModels(t *testing.T) {
	document := derive(t, points+"n = 2; Q = 3; X = 4; m, beta ~ Normal(n, Q); y ~ Normal(m + beta*x, X)",
		runtime.Options{})
	wantPhrases(t, document, "θ = (m, beta)", "P = P₀ + AᵀA/X")
}

func TestMaximumLikelihoodIsNotThePosteriorMean(t *testing.T) {
	text := Text(derive(t, points+"m ~ Normal(-3, 0.1); y ~ Normal(m, 2); best = mle(m)", runtime.Options{}))
	if !strings.Contains(text, "= Σy[i]/n = 13.5/5 = 2.7") || strings.Contains(text, "found above") {
		t.Errorf("mle(m) is not derived as the mean of y:\n%s", text)
	}
}

func TestDirichletAddsCounts(t *testing.T) {
	document := derive(t, `y = ["a", "b", "b"]; p ~ Dirichlet(0.5); y ~ Categorical(p)`, runtime.Options{})
	wantPhrases(t, document, "p[a] 0.5 1 1.5 0.375", "p[b] 0.5 2 2.5 0.625", "= 3/(1 + 3) = 0.75")
}

func TestImportanceSampling(t *testing.T) {
	const model = "b[k] ~ Normal(0, 1); y[i] ~ Bernoulli(inv_logit(b[g[i]] + a*x[i])); a ~ Normal(0, 1)"
	wantPhrases(t, derive(t, model, csv(t, "g,x,y\n")), "importance sampling", "gets a stand-in", "weight = p(")
}

// The formula for right censoring would be wrong for a value that lies below.
func TestLeftCensoringIsNotShownAsRight(t *testing.T) {
	text := Text(derive(t, "y = [3, 9]; c = [0, -1]; r ~ Gamma(2, 1); y ~ Exponential(r, censored=c)",
		runtime.Options{}))
	if strings.Contains(text, "c[i]") {
		t.Error(text)
	}
}

func TestPartlyMissingVectorsDoNotShareOnePrecision(t *testing.T) {
	const model = "y = [[1, 2], [0, %s]]; m ~ MvNormal(0, [[4, 1], [1, 3]]); y[i] ~ MvNormal(m, [[1, 0], [0, 2]])"
	wantPhrases(t, derive(t, fmt.Sprintf(model, "1"), runtime.Options{}), "data precision = n·")
	wantPhrases(t, derive(t, fmt.Sprintf(model, "NA"), runtime.Options{}), "lack elements", "data precision = Σ")
}

func TestUsersPairNeedsNoCode(t *testing.T) {
	family := &dist.Family{
		Name:       "LogGamma",
		Params:     []dist.Param{{Name: "shape", Domain: dist.Positive}, {Name: "rate", Domain: dist.Positive}},
		LogDensity: "shape*log(rate) - lgamma(shape) + shape*x - rate*exp(x)",
		New: func(args []float64) dist.Dist {
			everywhere := dist.Support{Lower: math.Inf(-1), Upper: math.Inf(1)}
			return dist.Custom{Range: everywhere, Log: func(x float64) float64 {
				return args[0]*x - args[1]*math.Exp(x)
			}}.Dist()
		},
	}
	library := runtime.Library{Families: append(dist.Families(), family), Rules: []conjugacy.Rule{
		&conjugacy.Pair{Family: family, Terms: []string{"x", "exp(x)"}, Params: []string{"c1", "-c2"},
			Support: expr.Everything()},
	}}
	document := derive(t, "y = [3, 0, 5]; t = [1, 0.5, 4]; a = 2; eta ~ LogGamma(a, 1); y ~ Poisson(t*exp(eta))",
		runtime.Options{Library: library})
	wantPhrases(t, document, "posterior shape = a + Σy[i] = 2 + 8 = 10", "posterior rate = 1 + Σt[i] = 1 + 5.5 = 6.5")
}

// silentRule is a rule that gives no steps, as a user's may not.
type silentRule struct{ conjugacy.Rule }

func (r silentRule) Match(part *conjugacy.Part) (conjugacy.Match, *conjugacy.Mismatch) {
	match, mismatch := r.Rule.Match(part)
	if match == nil {
		return nil, mismatch
	}
	return struct{ conjugacy.Match }{match}, nil
}

func TestRuleWithNoSteps(t *testing.T) {
	library := runtime.Builtin()
	library.Rules = []conjugacy.Rule{silentRule{conjugacy.Gamma()}}
	document := derive(t, "y = [3, 5]; r ~ Gamma(2, 4); y ~ Poisson(r)", runtime.Options{Library: library})
	wantPhrases(t, document, "log-likelihood = Σ(y[i]·log(r) − r) + constant", "Gamma(shape = 10, rate = 6)")
}

// talkativeRule is one that shows its own steps.
type talkativeRule struct{ conjugacy.Rule }

type talkativeMatch struct{ conjugacy.Match }

func (r talkativeRule) Match(part *conjugacy.Part) (conjugacy.Match, *conjugacy.Mismatch) {
	match, mismatch := r.Rule.Match(part)
	return talkativeMatch{match}, mismatch
}

func (talkativeMatch) Explain(section *derivation.Section, posterior conjugacy.Posterior) {
	section.Show(mathtext.Words("its mean"), mathtext.Number(posterior.Marginals(nil, []int32{0}).At(0).Mean()))
}

func TestRuleWithItsOwnSteps(t *testing.T) {
	library := runtime.Builtin()
	library.Rules = []conjugacy.Rule{talkativeRule{conjugacy.Gamma()}}
	document := derive(t, "y = [3, 5]; r ~ Gamma(2, 3); y ~ Poisson(r)", runtime.Options{Library: library})
	wantPhrases(t, document, "its mean = 2", "Gamma(shape = 10, rate = 5)")
}

func TestLargeModelsStayShort(t *testing.T) {
	var unknowns, observations strings.Builder
	for k := range 300 {
		fmt.Fprintf(&observations, "y%d = [1, 2]; y%d ~ Normal(m, 1)\n", k, k)
		fmt.Fprintf(&unknowns, "y%d = 1; m%d ~ Normal(0, 1); y%d ~ Normal(m%d, 1); d%d = 2*m%d\n", k, k, k, k, k, k)
	}
	for _, model := range []string{
		"m ~ Normal(0, 1)\n" + observations.String(),
		"y[t] = sin(t) for t in 1:50000; x[1] ~ Normal(0, 1); x[t] ~ Normal(x[t-1], " +
			"1) for t in 2:50000; y[t] ~ Normal(x[t], 1) for t in 1:50000",
		"X[i, j] = sin(i*j) for i in 1:200, j in 1:100; y[i] = i for i in 1:200; b[j] ~ Normal(0, " +
			"1); y ~ Normal(X * b, 1)",
		"y[j] = mod(j, 4) for j in 1:386; p[j] ~ Beta(1, 1); y[j] ~ Binomial(3, p[j])",
		unknowns.String(),
	} {
		const most = 20_000
		if text := Text(derive(t, model, runtime.Options{})); len(text) > most {
			t.Errorf("%.60s… takes %d bytes", model, len(text))
		}
	}
}

var hostile = []string{"<b>x</b>", "a|b", "50%_$", `\input{x}`, "[a](b)", "*c*", "翅長", "{}", "&amp;"}

// hostileDocument uses one text as a name and as a label.
func hostileDocument(t *testing.T, text string) *derivation.Document {
	model := strings.NewReplacer("NAME", "`"+text+"`", "LABEL", `"`+text+`"`).Replace(
		`y = [1, 2, 4]; g = [LABEL, "z", LABEL]; NAME ~ Normal(0, 4); a[j] ~ Normal(NAME, 2); y ~ Normal(a[g], 1); gap = a[LABEL] - NAME`)
	return derive(t, model, runtime.Options{})
}

func TestNamesStayTextInHTML(t *testing.T) {
	for _, text := range hostile {
		document := hostileDocument(t, text)
		wantPhrases(t, document, "a["+text+"]")
		elements, content := readHTML(t, HTML(document))
		if !strings.Contains(content, "a["+text+"]") || slices.Contains(elements, "b") {
			t.Errorf("%s did not stay text: %s", text, content)
		}
	}
}

// readHTML makes sure that a fragment is well formed, and that each MathML layout has its two parts.
func readHTML(t *testing.T, fragment string) (elements []string, content string) {
	t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(strings.ReplaceAll(fragment, "<wbr>", "")))
	children := []int{0}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return elements, content
		}
		switch token := must(token, err)(t).(type) {
		case xml.StartElement:
			children[len(children)-1]++
			elements, children = append(elements, token.Name.Local), append(children, 0)
		case xml.EndElement:
			if count := children[len(children)-1]; slices.Contains([]string{"mfrac", "msub", "msup", "munder"},
				token.Name.Local) && count != 2 {
				t.Errorf("an %s has %d parts", token.Name.Local, count)
			}
			children = children[:len(children)-1]
		case xml.CharData:
			content += string(token)
		}
	}
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	markup := regexp.MustCompile(`<b|</|\\input\{|\]\(|\*c\*|[^\\]&amp;[^a]|[^\\]%.*\\\\$`)
	unescaped := func(line, character string) int {
		return strings.Count(line, character) - strings.Count(line, `\`+character)
	}
	for _, text := range hostile {
		columns := 0
		for line := range strings.Lines(Markdown(hostileDocument(t, text))) {
			bars := unescaped(line, "|")
			if markup.MatchString(strings.TrimSpace(strings.ReplaceAll(line, `\\input`, ""))) ||
				unescaped(line, "$")%2 != 0 || bars > 0 && columns > 0 && bars != columns {
				t.Errorf("%s became markup in: %s", text, line)
			}
			columns = bars
		}
	}
}

func TestEveryExample(t *testing.T) {
	paths := must(filepath.Glob("../../../../../examples/*.bayes"))(t)
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range paths {
		model := must(lang.NewSource(path, must(os.ReadFile(path))(t)))(t)
		document := must(runtime.Explain(t.Context(), model, runtime.Options{}))(t)
		readHTML(t, HTML(document))
		text, markdown := Text(document), Markdown(document)
		if len(document.Sections) < 2 || strings.Contains(text, "NaN") || strings.Contains(text, "{}") ||
			strings.Count(markdown, "{") != strings.Count(markdown, "}") ||
			strings.Count(markdown, `\left`) != strings.Count(markdown, `\right`) {
			t.Errorf("%s is explained as:\n%s", path, markdown)
		}
	}
}

// quoted returns an expression as a derivation shows it.
func quoted(t *testing.T, text string) *formula {
	t.Helper()
	model := "p ~ Beta(1, 1); d = [p, " + text + "]"
	equations := equationsOf(derive(t, model, runtime.Options{}))
	return equations[len(equations)-1][1].Args[1]
}

// TestBrackets prints each expression, and reads it back.
func TestBrackets(t *testing.T) {
	for _, text := range []string{
		"2 - (3 - 5)", "2/(3/5)", "(2/3)/5", "2/(3*5)", "(2 + 3)*5", "-2^2", "(-2)^2", "(2^3)^2", "2^3^2", "2^(1/2)",
		"2*-3", "2 - -3",
		"-(2 + 3)", "(2*3)^2", "1/2*3", "2^-1", "1e-9^2", "3/1e-9", "-(2/3)/5", "2 - 3*(4 - 5)/(6 + 7)^2",
	} {
		printed := plain(quoted(t, text))
		if got, want := arithmetic(printed), arithmetic(text); got == nil || !mat.EqualApprox(got, want, 1e-14) {
			t.Errorf("%s is printed as %s", text, printed)
		}
	}
}
