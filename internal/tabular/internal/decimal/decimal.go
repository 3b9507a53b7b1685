// Package decimal reads decimal numbers from the middle of a buffer. It gives the same bits as
// strconv.ParseFloat, which it leaves the rare hard cases to.
package decimal

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

const (
	maxDigits      = 19 // always fit a uint64
	maxExactDigits = 15 // always fit a float64
)

// NoPoint, as a decimal point, allows only numbers without one. A digit is never taken for a point.
const NoPoint = '0'

// Parse reads the number that starts at text[start], written with the given decimal point, and returns
// it with the index of the first byte after it. The index is -1 if no finite number starts there.
func Parse(text []byte, start int, point byte) (value float64, end int) {
	if uint(start) >= uint(len(text)) {
		return 0, -1
	}
	// Signs are as good as random, so they must not cost a branch.
	var negative uint64
	if text[start] == '-' {
		negative = 1
	}
	i := start + int(negative)
	if text[start] == '+' {
		i++
	}
	first := i
	var mantissa uint64
	for ; uint(i) < uint(len(text)) && text[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
	}
	digits, places := i-first, 0
	if uint(i) < uint(len(text)) && text[i] == point {
		i++
		places = -i
		for {
			if i+8 > len(text) {
				for ; i < len(text) && text[i]-'0' <= 9; i++ {
					mantissa = mantissa*10 + uint64(text[i]-'0')
				}
				break
			}
			word := binary.LittleEndian.Uint64(text[i:i+8:i+8]) ^ 0x3030303030303030
			// A carry out of one byte can only spoil those after the first that is not a digit.
			others := (word + 0x7676767676767676 | word) & 0x8080808080808080
			if others != 0 {
				count := bits.TrailingZeros64(others) >> 3 & 7
				mantissa = mantissa*wholePowers[count] + eightDigits(word<<8<<((56-8*count)&63))
				i += count
				break
			}
			mantissa = mantissa*1e8 + eightDigits(word)
			i += 8
		}
		places += i
		digits += places
	}
	if uint(digits-1) < maxExactDigits && (uint(i) >= uint(len(text)) || text[i]|0x20 != 'e') {
		return withSign(float64(int64(mantissa))/exactPowers[places&15], negative), i
	}
	if digits == 0 {
		return 0, -1
	}
	power := -places
	if i+1 < len(text) && text[i]|0x20 == 'e' {
		exponent, next := readExponent(text, i)
		power, i = power+exponent, next
	}
	if digits <= maxDigits || digits-leadingZeros(text[first:i], point) <= maxDigits {
		if value, ok := scale(mantissa, power); ok {
			return withSign(value, negative), i
		}
	}
	return parseSlowly(text[:i], start, point)
}

// eightDigits is the number whose digits are the word's bytes, lowest first.
func eightDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

func withSign(value float64, negative uint64) float64 {
	return math.Float64frombits(math.Float64bits(value) | negative<<63)
}

// readExponent reads what follows the letter at text[letter], and returns letter if that is no exponent.
func readExponent(text []byte, letter int) (exponent, end int) {
	i, sign := letter+1, 1
	if text[i] == '-' {
		sign = -1
	}
	if (text[i]-'+')&^2 == 0 { // + or -
		i++
	}
	first := i
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		exponent = min(exponent*10+int(text[i]-'0'), 1<<40)
	}
	if i == first {
		return 0, letter
	}
	return sign * exponent, i
}

func leadingZeros(number []byte, point byte) (count int) {
	for _, c := range number {
		if c == '0' {
			count++
		} else if c != point {
			break
		}
	}
	return count
}

// scale rounds mantissa·10^power correctly, by Eisel and Lemire's method with one 64-bit product. It
// gives up on about one number in 700, and on extreme powers.
func scale(mantissa uint64, power int) (value float64, ok bool) {
	if mantissa == 0 {
		return 0, true
	}
	if power < minPower || power > maxPower {
		return 0, false
	}
	zeros := bits.LeadingZeros64(mantissa)
	product, _ := bits.Mul64(mantissa<<(zeros&63), powerBits[power-minPower])
	// The true product lies in [product, product+2), so only a rest just at half way leaves doubt.
	dropped := 10 + product>>63
	half := uint64(1) << (dropped - 1)
	if product&(2*half-1)-(half-1) <= 1 {
		return 0, false
	}
	significand := (product>>(dropped-1) + 1) >> 1
	const log2Of10 = 217706 // times 2^16
	exponent := power*log2Of10>>16 + 1 + int(dropped) - zeros + 52 + 1023
	// Adding the significand's leading bit, and any carry from rounding, completes the exponent.
	return math.Float64frombits(uint64(exponent-1)<<52 + significand), true
}

func parseSlowly(text []byte, start int, point byte) (value float64, end int) {
	number := text[start:]
	if point != '.' && point != NoPoint {
		number = bytes.Replace(number, []byte{point}, []byte{'.'}, 1)
	}
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return 0, -1
	}
	return value, len(text)
}
