package tail

import (
	"math"
	"testing"
)

func TestReadWalk(t *testing.T) {
	for _, c := range []struct {
		name    string
		logMass func(depth float64) float64
		power   float64
		easing  bool
	}{
		{"Student's t", func(d float64) float64 { return d - 2*math.Log1p(math.Exp(2*d)/3) }, 3, false},
		{"no half", func(d float64) float64 { return -2.3 * d }, 2.3, false},
		{"noisy at the end", func(d float64) float64 { return -2*d + 1e-13*math.Exp(d)*math.Sin(d) }, 2, false},
		{"rising", func(d float64) float64 { return d }, -1, false},
		{"1/(x·log³x)", func(d float64) float64 { return -3 * math.Log(d) }, 3 * math.Log(28.0/24) / 4, true},
		{"LogNormal", func(d float64) float64 { return -d * d / 18 }, math.Inf(1), false},
	} {
		var steps []Probe
		for depth := 4.0; depth <= 28; depth += 4 {
			steps = append(steps, Probe{depth, c.logMass(depth)})
		}
		if got := ReadWalk(
			steps,
			0,
		); math.Abs(got.Power-c.power) > 1e-12 || math.IsNaN(got.Power) ||
			got.Easing != c.easing {
			t.Errorf("%s: got %+v, want the power %v", c.name, got, c.power)
		}
	}
}

// The mass falls as x⁻³ between x = 1 and e⁴.
func TestOrder(t *testing.T) {
	for exponent, want := range map[float64]float64{1: 3, 2: 1.5, 2.997: 1, 0.001: math.Inf(1), -1: math.Inf(1)} {
		if got := Order(12, 1, math.Exp(4*exponent)); math.Abs(got-want) > 1e-12 || math.IsNaN(got) {
			t.Errorf("x^%v has moments below the order %v, want %v", exponent, got, want)
		}
	}
}
