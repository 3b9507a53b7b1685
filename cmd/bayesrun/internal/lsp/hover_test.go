package lsp

import "testing"

func TestHover(t *testing.T) {
	t.Parallel()
	// With 3 successes in 8, a Beta(1, 1) prior becomes Beta(4, 6).
	const coin = "k = 3; 𝜃 ~ Beta(1, 1); k ~ Binomial(8, 𝜃)\n"
	for model, want := range map[string][]string{
		"y ~ Nor‸mal(": {"Normal(mean, var)", "`var=` or `sd=` or `prec=`",
			"`var = sd^2`", "`lower=`"},
		"y ~ Gamma(1, sc‸ale=2)":               {"Gamma(shape, rate)", "`rate = 1/scale`"},
		coin + "odds = 𝜃/(1 - ‸𝜃)":             {"Posterior", "Beta(a=4, b=6)", "closed-form"},
		coin + "z = 𝜃*k‸":                      {"k: 3, from line 1"},
		"p‸ ~ Beta(2, 5)":                      {"Prior", "Beta(a=2, b=5)"},
		"`a `` b‸` ~ Beta(2, 5)":               {"Beta(a=2, b=5)"},
		"u ~ Uniform(0, 1); lo‸w = u < 0.25":   {"0.25", "probability"},
		"data \"d.csv\"; y‸ ~ Normal(m[g], 1)": {"column y"},
		"data \"d.csv\"; y ~ Normal(m‸[g], 2)": {"m[東]", "Normal(mean=2, var=1)", "m[西]",
			"Normal(mean=5, var=2)"},
		"data \"d.csv\"; y ~ Normal(r‸, 2); r = m[g]":        {"--show"},
		"data \"d.csv\"; y ~ Normal(3, sig‸ma^2)":            {"sigma^2", "InvGamma(shape=1.5, scale=4)"},
		"```````a``````` ~ Beta(2, 5); b = ```````a‸```````": {"``````text\n"},
	} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			e := newEditor(t)
			e.saveFile("d.csv", "g,y\n東,1\n東,3\n西,5\n")
			wantParts(t, e.write(model).hover(), want...)
		})
	}
}

func TestHoverShowsNothingElsewhere(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	for _, model := range []string{
		"p ~ Beta(1, 1) # p‸", "p ~ Beta(1‸, 1)", "p ~ Be‸t(1, 1)", "sd ~ Beta(1, 1); v = s‸d([1, 2])*sd",
		"p‸ ~ Beta(1, ", "‸",
	} {
		if shown := e.write(model).hover(); shown != "" {
			t.Errorf("%q shows %s", model, shown)
		}
	}
}

func TestHoverFollowsTheData(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.saveFile("d.csv", "y\n1\n")
	wantParts(t, e.write("data \"d.csv\"; p‸ ~ Beta(1, 1); y ~ Bernoulli(p)").hover(), "Beta(a=2, b=1)")
	e.saveFile("d.csv", "y\n1\n0\n0\n")
	wantParts(t, e.hover(), "Beta(a=2, b=3)")
}
