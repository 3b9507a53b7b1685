package runtime_test

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// Each sd is from the brute force of internal/awkward, which shares no code with the solver. The last two are from
// products of Gauss–Legendre rules in NumPy.
var onFaintMass = []struct {
	name, model string
	sd          float64
}{
	{"a kink beside a faint cluster", `
		x ~ StudentT(1, 0, 1.3e+06)
		y = [13.22, 13, 79.09]
		y ~ StudentT(4, x, 1)
		q = max(x, 79.3)`, 0.000140420111901},
	{"a narrow bump between peaks", `
		x ~ Uniform(0, 2.81)
		t = [23.4, 26.1, 20.9, 9.05, 11.4, 19.8, 20.6]
		y = [-1.306, 0.075, -0.907, 0.583, 0.875, 0.611, 1.443]
		y ~ Normal(sin(x*t), sd=0.5)
		q = exp(-((x - 0.329)/0.00048)^2)`, 2.43922425249e-05},
	{"a far tail", `
		x ~ StudentT(4, 0, 1.1e+07)
		y = [1.22e+07, 9.76e+06, 9.78e+06, 9.21e+06, 1.036e+07, 1.008e+07, 1.003e+07]
		y ~ Laplace(x, 1e+06)
		q = max(x - 1.3897e+07, 0)`, 1.26645306154},
	{"a bump at a moving bound", `
		x ~ Gamma(2, 0.0001)
		y = [1.64, 1.32, 1.88, 1.25, 1.97]
		y ~ Normal(0, sd=3, upper=x)
		q = exp(-((x - 1.64)/0.2)^2)`, 3.22340626645e-06},
	{"a bump on a plateau", `
		x ~ Uniform(-2e+06, 2e+06)
		t = [828, 2830, 2980, 3740, 4260, 5760, 6260, 6740, 6990, 8360, 9110, 9210, 9290, 9780]
		y = [-0.27, 0.65, -1.08, -1.5, 0.08, 0.13, 1.14, -0.72, 1.87, 1.47, 0.51, -0.23, -0.3, -0.39]
		y ~ Normal(1*(abs(t - x) < 1000), 1)
		q = exp(-((x - 8110)/5.9)^2)`, 0.00221412641809},
	{"a faint root", `
		x ~ Normal(-0.449, sd=1.4)
		y = [-0.0369, 0.0288, 0.021]
		y ~ Normal(mod(x, 3.96) - 0.5, sd=0.033)
		q = max(x, 7.16)`, 5.8173255698e-05},
	{"a step past a steep fall", `
		x ~ Uniform(0, 10)
		t = [0.252, 0.346, 0.476, 2.53, 2.96, 3.15, 3.45, 3.47, 3.99, 4.98, 6.13, 6.4, 6.52, 9.92]
		y = [-0.87, -0.27, -0.83, -0.18, -0.94, 0.11, -0.76, -1.38, 0.29, -0.65, 4.38, 6.01, 5.55, 3.41]
		y ~ Normal(5*inv_logit((t - x)*50/1), 1)
		q = x*(x > 6.36)`, 0.00428476834875},
	{"a square that is large on a faint peak", `
		x ~ Normal(0, sd=4.2e+08)
		y = [2540.28, 2542.14, 22705.89, 22704.43, 22705.68]
		y ~ StudentT(2, x, 1)
		q = (x - 22705.41)^2`, 261.733729718},
	{"a square over many peaks", `
		x ~ Uniform(0, 1.46)
		t = [250, 266, 65.4, 257, 282, 103, 154]
		y = [-1.37, 1.54, -0.7, 1.48, -2.52, 1.03, 2.1]
		y ~ Normal(sin(x*t), sd=1)
		q = (x - 1.242)^2`, 0.346922595706},
	{"a peak that the grid drops", `
		x ~ Uniform(0, 2.55)
		t = [47.7, 5.2, 30.8, 42.6, 22.5, 23.5, 54.2, 17.5]
		y = [0.862, 0.035, -0.855, -0.88, 0.093, 0.584, -1.19, -0.212]
		y ~ Normal(sin(x*t), sd=0.2)
		q = max(x, 0.654)`, 3.26829617476e-07},
	{"a narrow bump on a wide plateau", `
		x ~ StudentT(1, 0, 590000)
		y = [-0.112]
		y ~ Normal(0.24*(exp(-(x - 59)^2) - 1), sd=0.081)
		q = exp(-((x + 3.47)/0.0033)^2)`, 4.72373424345e-05},
	{"a far tail, with two held", `
		x ~ Normal(0, sd=5); s ~ HalfNormal(sd=1)
		y = [0.1, -0.5, 0.7, 1.2, -0.3, 0.4, 0.2, -1]
		y ~ StudentT(4, x, s)
		q = max(x - 7, 0)`, 1.64438197541e-07},
	{"the faintest parts of a mixture", `
		m ~ Normal(0, sd=5); s ~ HalfNormal(sd=1)
		y = [0.1, -0.5, 0.7, 1.2, -0.3, 0.4, 0.2, -1]
		y ~ Normal(m, sd=s)
		q = max(m - 8, 0)`, 1.03923899227e-08},
}

func TestMomentsThatLeanOnFaintMass(t *testing.T) {
	for _, c := range onFaintMass {
		t.Run(c.name, func(t *testing.T) {
			source, err := lang.NewSource("model", []byte(c.model))
			if err != nil {
				t.Fatal(err)
			}
			model, err := runtime.Compile(source, runtime.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer model.Close()
			posterior, err := model.Fit(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			q := posterior.Quantities[len(posterior.Quantities)-1].Summary(0)
			if !(math.Abs(q.SD/c.sd-1) < 1e-6) {
				t.Errorf("the sd is %.12g, want %.12g", q.SD, c.sd)
			}
		})
	}
}
