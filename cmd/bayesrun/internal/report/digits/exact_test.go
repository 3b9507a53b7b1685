package digits

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestExactAgreesWithStrconv(t *testing.T) {
	var got, want []byte
	var batch []Exact
	var place int
	check := func(x float64) {
		form := byte('f')
		if size := math.Abs(x); size != 0 && (size < 1e-5 || size >= 1e15) {
			form = 'e'
		}
		got, want = AppendExact(got[:0], x), strconv.AppendFloat(want[:0], x, form, -1, 64)
		if string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
		batch, place = append(batch[:0], Exact{}, Exact{Value: math.NaN()}, Exact{Value: 1e300}, Exact{Value: 0.1},
			Exact{}), (place+1)%5
		batch[place].Value = x
		FindDigits(batch)
		if got = batch[place].Append(got[:0]); string(got) != string(want) {
			t.Fatalf("at place %d of a batch, got %s, want %s", place, got, want)
		}
	}
	withNeighbours := func(x float64) {
		check(x)
		check(math.Nextafter(x, 0))
		check(-math.Nextafter(x, math.Inf(1)))
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for power := -20; power <= 53; power++ {
		withNeighbours(math.Ldexp(1, power))
		withNeighbours(math.Pow10(power))
		for range 2000 {
			check(math.Ldexp(1+rng.Float64(), power))
			// Few bits make ties, and few digits make trailing zeros.
			kept := 1 + rng.IntN(52)
			withNeighbours(math.Ldexp(float64(1<<kept|rng.Int64N(1<<kept)), power-kept))
			withNeighbours(float64(1+rng.Int64N(1<<kept)) / math.Pow10(rng.IntN(22)))
		}
	}
}

func TestAppendWhole(t *testing.T) {
	for power := 1; power < 1e12; power *= 10 {
		for _, n := range []int{-power, power - 1, power, 7*power + 3} {
			if got := string(AppendWhole([]byte("n="), n)); got != "n="+strconv.Itoa(n) {
				t.Errorf("got %s for %d", got, n)
			}
		}
	}
}

func TestEightDigits(t *testing.T) {
	for n := range uint64(10_000) {
		word, text := eightDigits(n*1e4+9999-n), ""
		for ; word != 0; word >>= 8 {
			text += string(rune(word & 0xFF))
		}
		if want := fmt.Sprintf("%04d%04d", n, 9999-n); text != want {
			t.Fatalf("got %s, want %s", text, want)
		}
	}
}

func BenchmarkExact(b *testing.B) {
	rng, numbers := rand.New(rand.NewPCG(1, 2)), make([]Exact, 1<<12)
	for k := range numbers {
		numbers[k].Value = 10 * rng.NormFloat64()
	}
	var text []byte
	for b.Loop() {
		text = text[:0]
		FindDigits(numbers)
		for k := range numbers {
			text = append(numbers[k].Append(text), ',')
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(numbers)), "ns/number")
}
