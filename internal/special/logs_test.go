package special

import (
	"math"
	"testing"
)

func TestSubnormalArguments(t *testing.T) {
	const x, logX = 0x1p-1070, -1070 * math.Ln2
	for name, c := range map[string]struct{ got, want float64 }{
		"Log": {Log(x), logX}, "LogGamma": {LogGamma(x), -logX}, "Pow": {Pow(x, 0.1), 0x1p-107},
	} {
		if math.Abs(c.got/c.want-1) > 1e-13 {
			t.Errorf("%s gives %v, want %v", name, c.got, c.want)
		}
	}
}
