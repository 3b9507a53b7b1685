package special

import (
	"math"
	"testing"
)

// The incomplete functions are checked through the distributions, in lang/dist.

func TestAgainstMpmath(t *testing.T) {
	for _, c := range []struct {
		name      string
		got, want float64
	}{
		{"LogBeta(0.001, 0.001)", LogBeta(0.001, 0.001), 7.600900817008347},
		{"LogBeta(2.5, 7)", LogBeta(2.5, 7), -4.825399338314249},
		{"LogBeta(0.001, 1e+09)", LogBeta(0.001, 1e+09), 6.886455619547407},
		{"LogBeta(3, 1e+15)", LogBeta(3, 1e+15), -102.92318200417212},
		{"LogBeta(40, 12)", LogBeta(40, 12), -28.275524477980014},
		{"LogBeta(1e+09, 1e+09)", LogBeta(1e+09, 1e+09), -1386294370.2160115},
		{"LogGammaExcess(3, 0.5)", LogGammaExcess(3, 0.5), -0.04147972254692593},
		{"LogGammaExcess(10, -0.5)", LogGammaExcess(10, -0.5), 0.03879848721282171},
		{"LogGammaExcess(1e+09, 0.5)", LogGammaExcess(1e+09, 0.5), -1.25e-10},
		{"LogGammaExcess(1e+09, -2)", LogGammaExcess(1e+09, -2), 3.0000000025e-09},
		{"LogFactorialExcess(1e-09)", LogFactorialExcess(1e-09), 8.224670330234277e-19},
		{"LogFactorialExcess(-0.004)", LogFactorialExcess(-0.004), 1.3185185897133187e-05},
		{"LogFactorialExcess(0.3)", LogFactorialExcess(0.3), 0.06498988996259938},
		{"LogI0(0)", LogI0(0), 0.0},
		{"LogI0(1e-08)", LogI0(1e-08), 2.5e-17},
		{"LogI0(-3)", LogI0(-3), 1.585307621813421},
		{"LogI0(19.9)", LogI0(19.9), 17.49214981862135},
		{"LogI0(20)", LogI0(20), 17.589610428244274},
		{"LogI0(1e+09)", LogI0(1e+09), 999999988.7194285},
		{"LogMultiGamma(3, 4.5)", LogMultiGamma(3, 4.5), 7.1635644711916715},
		{"Mills(0)", mills(0), 1.2533141373155003},
		{"Mills(0.4)", mills(0.4), 0.9356671113923768},
		{"Mills(3)", mills(3), 0.3045902987101033},
		{"Mills(25)", mills(25), 0.039936304769535594},
		{"Mills(100000)", mills(100000), 9.999999999e-06},
		{"Log1pMinus(1e-09)", Log1pMinus(1e-09), -4.999999996666667e-19},
		{"Log1pMinus(-0.09)", Log1pMinus(-0.09), -0.004310679471241327},
		{"Log1pMinus(0.11)", Log1pMinus(0.11), -0.005639984675757232},
	} {
		if !(math.Abs(c.got-c.want) <= 1e-13*math.Abs(c.want)) {
			t.Errorf("%s = %v, want %v", c.name, c.got, c.want)
		}
	}
}

func TestNormalDensityAndTail(t *testing.T) {
	for z := 0.0; z < 37; z += 1.0 / 64 { // z² is exact
		density, tail := math.Exp(-z*z/2)/math.Sqrt(2*math.Pi), math.Erfc(z/math.Sqrt2)/2
		if got := NormalDensity(-z); !(math.Abs(got/density-1) < 1e-15) {
			t.Errorf("NormalDensity(%v) = %v, want %v", -z, got, density)
		}
		if got := density * mills(z); !(math.Abs(got/tail-1) < 2e-15*(1+z*z)) {
			t.Errorf("the tail at %v is %v, want %v", z, got, tail)
		}
	}
}

// P(X < Y) = b/(a + b) for X ~ Beta(a, 1) and Y ~ Beta(b, 1).
func TestOneBetaAgainstAnother(t *testing.T) {
	got, want := NewBeta(1e9, 1).Against(NewBeta(1e-3, 1)).Below(), 1e-3/(1e9+1e-3)
	if !(math.Abs(got-want) <= 1e-10*want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
