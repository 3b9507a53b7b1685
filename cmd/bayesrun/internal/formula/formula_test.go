package formula

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

// table has y = 3 + 2·x + (g is "b") + a little noise, times unit.
func table(t *testing.T, unit float64) *data.File {
	t.Helper()
	var text strings.Builder
	text.WriteString("y,x,year,g,h,k,n,won,mu,my dose\n")
	for i := range 48 {
		x, g := float64(i%8), i/8%2
		fmt.Fprintf(&text, "%g,%g,%g,%c,\"%c \"\"q\"\"\",%d,%d,%s,1,%g\n",
			unit*(3+2*x+float64(g)+math.Sin(float64(i*i))/5),
			x, 2000+x, 'a'+g, 'p'+i%3, i%5, 5+i%3, []string{"lost", "won"}[i*i%5%2], 0.5*float64(1+i%2))
	}
	return opened(t, text.String())
}

func opened(t *testing.T, text string) *data.File {
	t.Helper()
	file, err := data.Open("-", data.Options{Stdin: strings.NewReader(text)})
	if err == nil {
		err = file.Spool()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func compiled(t *testing.T, file *data.File, formula, family string) (*runtime.Model, string) {
	t.Helper()
	text, err := Model(t.Context(), Request{Formula: formula, Family: family, Table: file.Table})
	if err != nil {
		t.Fatalf("%s: %v", formula, err)
	}
	source, _ := lang.NewSource("new", []byte(text))
	model, err := runtime.Compile(source, runtime.Options{Data: []*data.File{file}, Reread: true})
	if err != nil {
		t.Fatalf("%s gives\n%s\n%v", formula, text, err)
	}
	return model, text
}

func TestTermsAreThoseOfR(t *testing.T) {
	for formula, want := range map[string]string{
		"y ~ a*b":                   "1 a b a:b",
		"y ~ a:b + b:a + a + a":     "1 a a:b",
		"y ~ a*b*c - a:b:c - 1":     "a b c a:b a:c b:c",
		"y ~ (a + b + c)^2":         "1 a b c a:b a:c b:c",
		"y ~ 0 + a/b":               "a a:b",
		"y ~ (a + b)/c":             "1 a b a:b:c",
		"y ~ -1 + a + 1":            "1 a",
		"y ~ (a + b):c":             "1 a:c b:c",
		"log(y) ~ . - b + I(a ^ 2)": "1 a a^2",
		"y ~ 1":                     "1",
	} {
		var got []string
		f := parse(formula, []string{"y", "a", "b"})
		if f.hasIntercept() {
			got = append(got, "1")
		}
		for _, term := range f.ordered() {
			got = append(got, strings.Join(term.texts(), ":"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s has %q, not %q", formula, got, want)
		}
	}
}

func TestEachKindOfModelCompiles(t *testing.T) {
	file := table(t, 1)
	for _, test := range []struct{ formula, family, want string }{
		{"y ~ g*h", "", `b_g_h[j, "p ""q"""] = 0`},
		{"y ~ x + year", "", "b_x ~ Normal(0, sd=5)"}, // year is x + 2000, so each keeps its whole sd
		{"y ~ g/x", "", "b_g_x[g]*x"},
		{"y ~ 0 + g + h", "", "mu_2 = b_g[g] + b_h[h]"},
		{"y ~ factor(`my dose`)", "", `b_my_dose["0.5"] = 0`},
		{"log(y) ~ I(x + 1):k", "student", "b_x_1_k*(x + 1)*k"},
		{"y ~ x + (x | h)", "", "cor_h ~ Uniform(-1, 1)"},
		{"y ~ (0 + x | h) + (1 | g/k)", "", "u_h_x[h]*x + u_g[g] + u_g_k[g, k]"},
		{"y ~ (x + g | h)", "", `u_h_g_b[h]*(g == "b")`},
		{"won ~ x", "binomial", `is_won = won == "won"`},
		{"cbind(k, n - k) ~ x", "", "k ~ Binomial(n, p)"},
		{"cbind(k, n) ~ 1", "", "k ~ Binomial(k + n, p)"},
		{"k ~ x + offset(log(n))", "poisson", "exp(intercept + b_x*x + log(n))"},
		{"k ~ g", "negbinomial", "NegBinomial(mean=mu_2, size=size)"},
	} {
		model, text := compiled(t, file, test.formula, test.family)
		if _, err := model.Check(); err != nil ||
			!strings.Contains(strings.Join(strings.Fields(text), " "), test.want) {
			t.Errorf("%s should have %s, and gives\n%s\n%v", test.formula, test.want, text, err)
		}
	}
}

// x is balanced over g, so least squares gives it the slope of the simple regression, in any unit and from any origin.
func TestSlopesAreThoseOfLeastSquares(t *testing.T) {
	var x, y []float64
	for i := range 48 {
		x, y = append(x, float64(i%8)), append(y, 2*float64(i%8)+math.Sin(float64(i*i))/5)
	}
	_, slope := stat.LinearRegression(x, y, nil, false)
	for _, unit := range []float64{1e-6, 1, 1e6} {
		for _, predictor := range []string{"x", "year"} {
			model, _ := compiled(t, table(t, unit), "y ~ g + "+predictor, "")
			posterior, err := model.Fit(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			got := posterior.Quantity("b_" + predictor).Summary(0)
			if math.Abs(got.Mean-unit*slope) > got.SD/20 || len(posterior.Warnings) > 0 {
				t.Errorf("in units of %g, %s has %+v, and not %g; %v", unit, predictor, got, unit*slope,
					posterior.Warnings)
			}
		}
	}
}

// Heights and weights of American women (World Almanac, 1975), with the estimates and standard errors of R's lm.
func TestPriorsAllowTheSlopesOfCollinearPredictors(t *testing.T) {
	text := "height,weight\n"
	for k, weight := range []int{115, 117, 120, 123, 126, 129, 132, 135, 139, 142, 146, 150, 154, 159, 164} {
		text += fmt.Sprintf("%d,%d\n", 58+k, weight)
	}
	model, _ := compiled(t, opened(t, text), "weight ~ height + I(height^2) + I(height^3)", "")
	posterior, err := model.Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]struct{ estimate, se float64 }{
		"intercept": {-896.7, 294.6}, "b_height": {46.41, 13.66},
		"b_height_2": {-0.7462, 0.2105}, "b_height_3": {0.004253, 0.001079},
	} {
		if got := posterior.Quantity(name).Summary(0); math.Abs(got.Mean-want.estimate) > want.se/20 {
			t.Errorf("%s is %v, and not %v", name, got.Mean, want.estimate)
		}
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	file := table(t, 1)
	for _, test := range []struct{ formula, family, want string }{
		{"y ~ yeer", "", "Did you mean year?"},
		{"y x", "", "~ is missing"},
		{"y ~ x +", "", "name of a column is missing"},
		{"y ~ log(x", "", ") is missing"},
		{"y ~ x^2", "", "write I(x^2)"},
		{"y ~ s(x)", "", "s is not known"},
		{"y ~ x | g", "", "| cannot stand here"},
		{"y ~ x*(1 | g)", "", "only columns can interact"},
		{"y ~ log(x)", "", "log(x) is not a finite number"},
		{"y ~ mu", "", "same value in every row"},
		{"y ~ y + x", "", "is the response"},
		{"y ~ (1 | log(x))", "", "only a column can give labels"},
		{"g ~ x", "", "--family binomial"},
		{"h ~ x", "binomial", "has 3 labels"},
		{"k ~ x", "binomial", "cbind(successes, failures)"},
		{"y ~ x", "poisson", "must hold counts"},
		{"cbind(k, n) ~ x", "poisson", "binomial and not poisson"},
		{"y ~ a*b*c*d*e*f*g*h*i*j*k*l", "", "more than 1000 terms"},
	} {
		_, err := Model(t.Context(), Request{Formula: test.formula, Family: test.family, Table: file.Table})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gives %v, and not %q", test.formula, err, test.want)
		}
	}
}
