package decimal

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// checkSpans compares each cell with strconv, and returns how many numbers were left unread.
func checkSpans(t *testing.T, cells []string, point byte) (unread int) {
	t.Helper()
	var text []byte
	var spans []Span
	for _, cell := range cells {
		spans = append(spans, Span{int32(len(text)), int32(len(text) + len(cell))})
		text = append(append(text, cell...), ';')
	}
	text = append(text, make([]byte, Slack)...)[:len(text)]
	for _, parse := range []func([]float64, []byte, []Span, byte) bool{ParseSpans, parseOneByOne} {
		values := make([]float64, len(cells))
		complete, all := parse(values, text, spans, point), true
		for i, cell := range cells {
			alphabet := "0123456789+-eE" + string(point)
			isPlain := !strings.ContainsFunc(cell, func(r rune) bool { return !strings.ContainsRune(alphabet, r) })
			want, err := strconv.ParseFloat(strings.ReplaceAll(cell, ",", "."), 64)
			if math.IsNaN(values[i]) {
				if all = false; isPlain && err == nil {
					unread++
				}
			} else if !isPlain || err != nil || math.Float64bits(values[i]) != math.Float64bits(want) {
				t.Fatalf("%q with point %q: got %v; strconv gives %v, %v", cell, point, values[i], want, err)
			}
		}
		if complete != all {
			t.Fatalf("%q: complete is %v", cells, complete)
		}
	}
	return unread
}

func TestSpansOfUsualNumbersAreAllRead(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	for round := range 3000 {
		cells := make([]string, round%70)
		for i := range cells {
			value := random.NormFloat64()
			value += math.Copysign(0.1, value)
			cells[i] = [...]string{
				strconv.FormatFloat(value*math.Pow10(random.IntN(6)), 'f', random.IntN(9), 64),
				strconv.FormatFloat(value, 'f', -1, 64),
				strconv.FormatFloat(value, "eE"[i%2], 2+random.IntN(17), 64),
				"+" + strconv.Itoa(random.IntN(1000)),
			}[(round+round/4%2*i)%4]
		}
		if unread := checkSpans(t, cells, '.'); unread > 0 {
			t.Fatalf("%d of %q were left", unread, cells)
		}
	}
}

func TestSpansOfHardAndBrokenNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for round := range 4000 {
		cells := make([]string, 50)
		for i := range cells {
			value := random.NormFloat64() * math.Pow10(random.IntN(30)-8)
			half := new(big.Float).SetPrec(60).SetFloat64(value)
			half.Add(half, big.NewFloat(math.Nextafter(value, 0))).Quo(half, big.NewFloat(2))
			cell := []byte(half.Text("efg"[random.IntN(3)], random.IntN(24)))
			if round%2 == 0 {
				cell = cell[random.IntN(len(cell)+1):]
			}
			for range random.IntN(3) * min(len(cell), 1) {
				const alphabet = "0199..,eE+- /:\x00\xb0"
				cell[random.IntN(len(cell))] = alphabet[random.IntN(len(alphabet))]
			}
			cells[i] = string(cell)
		}
		checkSpans(t, cells, [...]byte{'.', '.', '.', ',', NoPoint}[round%5])
	}
}

func FuzzParseSpans(f *testing.F) {
	f.Add("1;-0;.;-;+.5;5.;1e;e1;1e+;1e1e1;1e-007;1e100;1..2;1.2345678.9;;9007199254740993;0.00000000000000000001;1e-22;1e-23")
	f.Add("99999999999999999999999;999999999999999999999999;" + strings.Repeat("1", 8192) + ";" + strings.Repeat("1", 8193))
	f.Fuzz(func(t *testing.T, text string) {
		checkSpans(t, strings.Split(strings.Repeat("1;", 20)+strings.ReplaceAll(text, "\n", ";"), ";"), '.')
	})
}
