package digits

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// Exact is a number on its way to the shortest text that reads back as it: what strconv gives, with
// an exponent only below 1e-5 and from 1e15.
//
// Printing is most of the work of a large report. Without an exponent the digits take one exact
// product, which is far quicker than strconv's method for any float, and suits vector instructions.
type Exact struct {
	Value    float64
	decimals int
	text     [width + 32]byte // the digits, padded on the left to width, and room to read past them
}

const (
	width        = 24
	fractionBits = 52
)

// AppendExact appends the Exact text of a finite number.
func AppendExact(buffer []byte, x float64) []byte {
	number := Exact{Value: x}
	number.findDigits()
	return number.Append(buffer)
}

// FindDigits prepares numbers for Append.
func FindDigits(numbers []Exact) {
	for k := findByFours(numbers); k < len(numbers); k++ {
		numbers[k].findDigits()
	}
}

// plain reports whether a number has no exponent, and is not a power of two, whose neighbours are not equally far.
func (n *Exact) plain() bool {
	size := math.Abs(n.Value)
	return size >= 1e-5 && size < 1e15 && math.Float64bits(size)<<(64-fractionBits) != 0
}

func (n *Exact) findDigits() {
	if !n.plain() {
		return
	}
	size := math.Float64bits(math.Abs(n.Value))
	scaled, decimals := shortest(1<<fractionBits|size&(1<<fractionBits-1), 1023+fractionBits-int(size>>fractionBits))
	n.decimals = decimals
	binary.LittleEndian.PutUint64(n.text[0:], scaled/1e16<<56|zeros)
	binary.LittleEndian.PutUint64(n.text[8:], eightDigits(scaled/1e8%1e8))
	binary.LittleEndian.PutUint64(n.text[16:], eightDigits(scaled%1e8))
}

// Append appends the text of a finite number whose digits are found.
func (n *Exact) Append(buffer []byte) []byte {
	const room = 64
	if !n.plain() || cap(buffer)-len(buffer) < room {
		return n.appendSlowly(buffer, room)
	}
	// Nothing here branches on the digits, which a processor could not predict: copies have a fixed width, and
	// what they write past the number is spare capacity. The masks spare the checks of bounds.
	middle, low := binary.LittleEndian.Uint64(n.text[8:]), binary.LittleEndian.Uint64(n.text[16:])
	point, end := width-n.decimals, width-bits.LeadingZeros64(low^zeros)/8
	if low == zeros {
		end -= bits.LeadingZeros64(middle^zeros) / 8
	}
	whole := point - (width - 16) - ('0'-int(n.text[7]))>>63 // digits before the point, of 16 or 17
	whole -= (whole - 1) & ((whole - 1) >> 63)               // and at least one

	out, sign := (*[room]byte)(buffer[len(buffer):][:room]), int(math.Float64bits(n.Value)>>63)
	out[0] = '-'
	*(*[16]byte)(out[sign:]) = [16]byte(n.text[(point-whole)&15:])
	length := (sign + whole) & 31
	if end > point {
		out[length] = '.'
		*(*[width]byte)(out[length+1:]) = [width]byte(n.text[point&31:])
		length += 1 + end - point
	}
	return buffer[:len(buffer)+length]
}

func (n *Exact) appendSlowly(buffer []byte, room int) []byte {
	switch size := math.Abs(n.Value); {
	case n.plain():
		return n.Append(slices.Grow(buffer, room))
	case size == 0:
		return append(buffer, '0')
	case size < 1e-5 || size >= 1e15:
		return strconv.AppendFloat(buffer, n.Value, 'e', -1, 64)
	}
	return strconv.AppendFloat(buffer, n.Value, 'f', -1, 64)
}

// AppendWhole is strconv.AppendInt in base ten, and quicker for the number of a row.
func AppendWhole(buffer []byte, n int) []byte {
	if n < 1 || n >= 1e8 {
		return strconv.AppendInt(buffer, int64(n), 10)
	}
	text := eightDigits(uint64(n))
	leading := bits.TrailingZeros64(text^zeros) &^ 7
	return binary.LittleEndian.AppendUint64(buffer, text>>leading)[:len(buffer)+8-leading/8]
}

// shortest returns the decimal scaled/10^decimals that is nearest to m/2^e among those with the fewest
// digits that round to it. m has 53 bits, e is from 3 to 69, and scaled has 16 or 17 digits.
func shortest(m uint64, e int) (scaled uint64, decimals int) {
	// 10^decimals spreads neighbouring floats between 1 and 10 apart. So the numbers that round to this one
	// include the nearest whole number, and at most one multiple of 10, which is then shorter.
	decimals = e*1233>>12 + 1 // 1233/4096 is log₁₀2
	spacing := powersOfFive[decimals]
	// The scaled float is m·5^decimals/2^shift. Distances below are in units of 2^-shift.
	shift := uint(e-decimals) & 63
	high, low := bits.Mul64(m, spacing)
	whole, rest := high<<(64-shift)|low>>shift, low&(1<<shift-1)
	last := whole % 10
	aboveTen := last<<shift + rest
	scaled = whole + (rest+whole&1+1<<(shift-1)-1)>>shift // to the nearest, and a tie to the even
	if 2*(10<<shift-aboveTen) < spacing {
		scaled = whole - last + 10
	}
	if 2*aboveTen < spacing { // never equal, since spacing is odd
		scaled = whole - last
	}
	return scaled, decimals
}

var powersOfFive = [...]uint64{
	1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125,
	6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625,
	476837158203125,
}

// zeros is eight of the digit 0.
const zeros = 0x30303030_30303030

// eightDigits spells n, which is below 1e8, with its first digit in the lowest byte. It halves the
// digits three times, dividing all the parts with one multiplication each time.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F_0000007F // 10486/2²⁰ is 1/100
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000F_000F_000F_000F // 103/2¹⁰ is 1/10
	return tens | (twos-10*tens)<<8 | zeros
}
