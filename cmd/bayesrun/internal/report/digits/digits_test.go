package digits

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestRounding(t *testing.T) {
	for _, c := range [][2]string{
		{To(1.80464, Place(0.0433)), "1.805"},
		{To(-0.001, -2), "0.00"},
		{To(1234.5678, 2), "1235"},
		{To(1e-30, -9), "0"},
		{To(math.NaN(), 0), None},
		{To(math.Inf(-1), 0), "-∞"},
		{To(0.1, -30), "0.1000000000000000"},
		{Significant(0.000999, 3), "0.000999"},
		{Significant(9.996e-12, 3), "1.00e-11"},
		{Constant(1000000000.25), "1000000000.25"},
		{Constant(1.0 / 3), "0.333333"},
		{Constant(1500), "1500"},
		{Constant(6.02e23), "6.02e23"},
		{Probability(0.54441), "0.5444"},
		{Probability(1.234e-45), "1.23e-45"},
		{Probability(1 - 1.3e-6), "0.9999987"},
		{Probability(1), "1"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestRoundingErrsByAtMostHalfAUnit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		power := rapid.IntRange(-280, 280).Draw(t, "power")
		x := rapid.Float64Range(-10, 10).Draw(t, "mantissa") * math.Pow10(power)
		place := power - rapid.IntRange(-3, 12).Draw(t, "digits")
		for _, text := range []string{To(x, place), Trim(To(x, place))} {
			if got, err := strconv.ParseFloat(text, 64); err != nil || math.Abs(got-x) > 0.51*math.Pow10(place) {
				t.Fatalf("%v to the place %d is %s", x, place, text)
			}
		}
	})
}
