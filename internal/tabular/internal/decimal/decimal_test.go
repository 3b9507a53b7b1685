package decimal

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func agreeWithStrconv(t *testing.T, number string) {
	t.Helper()
	want, err := strconv.ParseFloat(number, 64)
	for _, after := range []string{"", ";1234567890"} {
		for _, point := range []string{".", ","} {
			got, end := Parse([]byte("9"+strings.Replace(number, ".", point, 1)+after), 1, point[0])
			if err != nil && end == 1+len(number) || err == nil && (end != 1+len(number) || math.Float64bits(got) != math.Float64bits(want)) {
				t.Fatalf("%q: got %v, ending at %d; strconv gives %v, %v", number, got, end, want, err)
			}
		}
	}
}

func TestRandomNumbersMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 40_000 {
		value := random.NormFloat64() * math.Pow10(random.IntN(220)-110)
		agreeWithStrconv(t, strconv.FormatFloat(value, 'e', random.IntN(22)-1, 64))
		agreeWithStrconv(t, strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(24)-8), 'f', random.IntN(26)-1, 64))
		// As near as 19 digits can be to half way between two floats.
		half := new(big.Float).SetPrec(60).SetFloat64(value)
		half.Add(half, big.NewFloat(math.Nextafter(value, 0))).Quo(half, big.NewFloat(2))
		agreeWithStrconv(t, half.Text('e', 18))
		agreeWithStrconv(t, strconv.FormatUint(1<<53+random.Uint64N(1<<55), 10))
	}
}

func TestPowerTable(t *testing.T) {
	for q := minPower; q <= maxPower; q++ {
		power, _ := new(big.Rat).SetString("1e" + strconv.Itoa(q))
		scaled := new(big.Int).Lsh(power.Num(), 500)
		scaled.Quo(scaled, power.Denom())
		if want := scaled.Rsh(scaled, uint(scaled.BitLen()-64)).Uint64(); powerBits[q-minPower] != want {
			t.Errorf("10^%d: got %x, want %x", q, powerBits[q-minPower], want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"0", "-0", "-0.0", "+1", "1.", ".5", ".", "-", "+-1", "", "1e", "1e+", "e5", "1E5", "1e400", "1e-400", "0e999999999999999999999",
		"4.9e-324", "1.7976931348623157e308", "9007199254740993", "18446744073709551616", "9007199254740991.9", "1e23",
		"0.000000000000000000000000000012345678901234567", "00000000000000000000001", "1.2.3", "1-2",
	} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^[-+.0-9eE]*$`)
	f.Fuzz(func(t *testing.T, text string) {
		if plain.MatchString(text) {
			agreeWithStrconv(t, text)
		} else if _, end := Parse([]byte(text), 0, '.'); end == len(text) {
			t.Fatalf("%q was taken for a number", text)
		}
	})
}
