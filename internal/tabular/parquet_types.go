package tabular

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bayesrun/bayesrun/internal/calendar"
)

// parquetType is what a column's stored values mean.
type parquetType struct {
	leaf       int // among the file's leaf columns; -1 for a list or a struct
	logical    format.LogicalTypeValue
	isNumeric  bool
	isPlain    bool // the stored numbers are the values
	isUnsigned bool
	isNull     bool
	isOptional bool
	isInterval bool          // months, days and milliseconds
	tick       time.Duration // the unit of a duration, or 0
}

func describeParquet(column *parquet.Column, tick time.Duration) parquetType {
	if !column.Leaf() || column.Repeated() {
		return parquetType{leaf: -1}
	}
	t := parquetType{leaf: column.Index(), isOptional: column.Optional()}
	converted := column.Type().ConvertedType()
	if t.isInterval = converted != nil && *converted == deprecated.Interval; t.isInterval || tick != 0 {
		t.tick = tick
		return t
	}
	if logical := column.Type().LogicalType(); logical != nil {
		t.logical = logical.Value
	}
	switch logical := t.logical.(type) {
	case nil:
		kind := column.Type().Kind()
		t.isNumeric = kind != parquet.Int96 && kind != parquet.ByteArray && kind != parquet.FixedLenByteArray
		t.isPlain = t.isNumeric
	case *format.IntType:
		t.isNumeric, t.isPlain, t.isUnsigned = true, logical.IsSigned, !logical.IsSigned
	case *format.DecimalType, *format.Float16Type:
		t.isNumeric = true
	case *format.NullType:
		t.isNumeric, t.isNull = true, true
	}
	return t
}

// decode converts len(room) stored values from a given one on, or those before a fault. Plain numbers go
// straight across. All else goes through the text that a CSV file would hold, and so reads the same.
func (c *pageCursor) decode(room []float64, stored *encoding.Values, from int) ([]float64, *Error) {
	if c.isPlain && c.labels == nil && c.dates == nil {
		switch stored.Kind() {
		case encoding.Double:
			// A page's numbers can start at any byte, and vector code needs them aligned.
			return c.finite(room[:copy(room, stored.Double()[from:][:len(room)])])
		case encoding.Float:
			for i, value := range stored.Float()[from:][:len(room)] {
				room[i] = decimalOf(value)
			}
			return c.finite(room)
		case encoding.Int32:
			return widen(room, stored.Int32()[from:]), nil
		case encoding.Int64:
			return widen(room, stored.Int64()[from:]), nil
		}
	}
	for i := range room {
		c.text = c.appendText(c.text[:0], stored, from+i)
		var err *Error
		if room[i], err = c.value(c.text, false); err != nil {
			return room[:i], err
		}
	}
	return room, nil
}

func widen[T int32 | int64](room []float64, stored []T) []float64 {
	for i, value := range stored[:len(room)] {
		room[i] = float64(value)
	}
	return room
}

func (t parquetType) appendText(text []byte, stored *encoding.Values, i int) []byte {
	switch stored.Kind() {
	case encoding.Boolean:
		return strconv.AppendBool(text, stored.Boolean()[i/8]>>(i%8)&1 == 1)
	case encoding.Int32:
		if t.isUnsigned {
			return t.appendInteger(text, int64(stored.Uint32()[i]))
		}
		return t.appendInteger(text, int64(stored.Int32()[i]))
	case encoding.Int64:
		return t.appendInteger(text, stored.Int64()[i])
	case encoding.Int96: // an old form of timestamp: nanoseconds, and a Julian day
		const unixEpoch = 2440588
		value := stored.Int96()[i]
		days, nanoseconds := int64(value[2])-unixEpoch, int64(value[1])<<32|int64(value[0])
		return calendar.AppendMoment(text, time.Unix(days*calendar.SecondsPerDay, nanoseconds))
	case encoding.Float:
		return appendNumberLabel(text, float64(stored.Float()[i]), 32)
	case encoding.Double:
		return appendNumberLabel(text, stored.Double()[i], 64)
	case encoding.ByteArray:
		all, offsets := stored.ByteArray()
		return t.appendBytes(text, all[offsets[i]:offsets[i+1]])
	}
	all, size := stored.FixedLenByteArray()
	return t.appendBytes(text, all[i*size:][:size])
}

func (t parquetType) appendInteger(text []byte, value int64) []byte {
	moment := func(unit format.TimeUnit) time.Time {
		tick := unit.Value.Duration()
		perSecond := int64(time.Second / tick)
		return time.Unix(value/perSecond, value%perSecond*int64(tick)).UTC()
	}
	if t.tick != 0 {
		perDay := int64(24 * time.Hour / t.tick)
		return appendDuration(text, value/perDay, time.Duration(value%perDay)*t.tick)
	}
	switch logical := t.logical.(type) {
	case *format.DecimalType:
		return appendScaled(text, strconv.FormatInt(value, 10), int(logical.Scale))
	case *format.DateType:
		return calendar.AppendMoment(text, time.Unix(value*calendar.SecondsPerDay, 0))
	case *format.TimestampType:
		return calendar.AppendMoment(text, moment(logical.Unit))
	case *format.TimeType:
		return moment(logical.Unit).AppendFormat(text, "15:04:05.999999999")
	}
	if t.isUnsigned {
		return strconv.AppendUint(text, uint64(value), 10)
	}
	return strconv.AppendInt(text, value, 10)
}

func (t parquetType) appendBytes(text, value []byte) []byte {
	if t.isInterval {
		return appendInterval(text, value)
	}
	switch logical := t.logical.(type) {
	case *format.DecimalType: // big-endian two's complement
		whole := new(big.Int).SetBytes(value)
		if len(value) > 0 && value[0] >= 0x80 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		return appendScaled(text, whole.String(), int(logical.Scale))
	case *format.Float16Type:
		return appendNumberLabel(text, halfFloat(binary.LittleEndian.Uint16(value)), 64)
	case *format.UUIDType:
		return fmt.Appendf(text, "%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
	}
	return append(text, value...)
}

// appendScaled writes whole·10^-scale.
func appendScaled(text []byte, whole string, scale int) []byte {
	const mostPlaces = 100
	if scale < 0 || scale > mostPlaces {
		return fmt.Appendf(text, "%se%+d", whole, -scale)
	}
	digits, negative := strings.CutPrefix(whole, "-")
	if negative {
		text = append(text, '-')
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	if text = append(text, digits[:len(digits)-scale]...); scale > 0 {
		text = append(append(text, '.'), digits[len(digits)-scale:]...)
	}
	return text
}

// appendInterval writes a duration, unless the interval has months, which have no one length.
func appendInterval(text, value []byte) []byte {
	part := func(k int) int64 { return int64(binary.LittleEndian.Uint32(value[4*k:])) }
	if months := part(0); months > 0 {
		text = fmt.Appendf(text, "%d months ", months)
	}
	return appendDuration(text, part(1), time.Duration(part(2))*time.Millisecond)
}

// appendDuration writes whole days and then a time, which is never negative.
func appendDuration(text []byte, days int64, rest time.Duration) []byte {
	moment := time.Unix(0, int64(rest)).UTC()
	days += moment.Truncate(24*time.Hour).Unix() / calendar.SecondsPerDay
	return moment.AppendFormat(fmt.Appendf(text, "%d days ", days), "15:04:05.999999999")
}
