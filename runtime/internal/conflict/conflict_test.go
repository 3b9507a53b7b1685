package conflict_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
)

const weights = "y = [3103, 2719, 2805, 3460, 2977, 3321, 2594, 3008]\n"

func TestWhichUnknownsAreBlamed(t *testing.T) {
	named := regexp.MustCompile(`the data put (\S+) near (\S+)`)
	for _, test := range []struct{ model, want string }{
		// The mean of the weights is 2998.
		{weights + "m ~ Normal(0, 100); y ~ Normal(m, 300^2)", "m 2998"},
		{weights + "m ~ Normal(0, 100); s ~ HalfCauchy(1000); y ~ Normal(m, s^2)", "m 2998"},
		{weights + "m ~ Normal(0, 1); s ~ HalfNormal(sd=400); y ~ Normal(m, s^2)", "m 2998"},
		{weights + "m ~ Normal(9000, sd=500); y ~ Normal(m, 300^2)", "m 2998"},
		{weights + "m ~ Laplace(0, 10); y ~ Normal(m, 300^2)", "m 2998"},
		{weights + "g = [1, 1, 1, 1, 2, 2, 2, 2]; m[j] ~ Normal(0, 100); y ~ Normal(m[g], 300^2)", "m[1] 3022"},
		// √(Σ(y - 3000)²/6.346), by the median of χ²₇,
		{weights + "s ~ Uniform(0, 5); y ~ Normal(3000, s^2)", "s 309.4"},
		{"p ~ Beta(50, 50); 999 ~ Binomial(1000, p)", "p 0.9983"}, // the median of Beta(1000, 2)
		{"r ~ Gamma(1000, 1000); 30 ~ Poisson(r)", "r 30.67"},     // and of Gamma(31, 1)

		{weights + "m ~ Normal(0, sd=5000); s ~ HalfCauchy(1000); y ~ Normal(m, s^2)", ""},
		{weights + "m ~ Normal(0, sd=1000); y ~ Normal(m, 300^2)", ""},
		{weights + "m ~ Normal(2900, 1); y ~ Normal(m, 300^2)", ""},
		{weights + "m ~ Cauchy(0, 0.01); y ~ Normal(m, 300^2)", ""},
		{weights + "s ~ HalfCauchy(1e9); y ~ Normal(3000, s^2)", ""},
		{weights + "s ~ Uniform(0, 1e9); y ~ Normal(3000, s^2)", ""},
		{"r ~ Gamma(1e-6, 1e-6); 30 ~ Poisson(r)", ""},
		{"p ~ Beta(1, 1); 3 ~ Binomial(1e8, p)", ""},
		{"b ~ Normal(0, 4); y = [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]; y ~ Bernoulli(inv_logit(b))", ""},
	} {
		p, err := runtime.Run(t.Context(), test.model)
		if err != nil {
			t.Fatalf("%s: %v", test.model, err)
		}
		var got []string
		for _, match := range named.FindAllStringSubmatch(fmt.Sprint(p.Warnings), -1) {
			got = append(got, match[1:]...)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s\ngives %v, want %q", test.model, p.Warnings, test.want)
		}
	}
}
