package tabular

import (
	"encoding/base64"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
)

// arrowDurations returns the unit of each column that holds durations, by its name. Parquet has no such type, so
// pandas and polars store whole numbers, and only the Arrow schema that they attach says what those mean.
// The layout is that of Arrow's Message.fbs and Schema.fbs. Damage causes a panic, as it does in parquet-go.
func arrowDurations(encoded string) map[string]time.Duration {
	const (
		prefixBytes = 8 // a marker, and the length
		// A table's field number k has its place at 4 + 2k.
		messageHeader, schemaFields          = 8, 6
		fieldName, fieldTypeCode, fieldType  = 4, 8, 10
		durationUnit                         = 4
		durationCode, millisecondCode, width = 18, 1, 4
	)
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) < prefixBytes {
		return nil
	}
	if message[0] == 0xff {
		message = message[prefixBytes:]
	} else { // before Arrow 0.15 there was no marker
		message = message[prefixBytes/2:]
	}
	place := func(t *flatbuffers.Table, field flatbuffers.VOffsetT) flatbuffers.UOffsetT {
		return flatbuffers.UOffsetT(t.Offset(field))
	}
	root := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
	var schema, duration flatbuffers.Table
	root.Union(&schema, place(&root, messageHeader))
	units, fields := map[string]time.Duration{}, place(&schema, schemaFields)
	for k := range flatbuffers.UOffsetT(schema.VectorLen(fields)) {
		field := flatbuffers.Table{Bytes: message, Pos: schema.Indirect(schema.Vector(fields) + width*k)}
		if field.GetByteSlot(fieldTypeCode, 0) == durationCode {
			field.Union(&duration, place(&field, fieldType))
			name := field.String(field.Pos + place(&field, fieldName))
			unit := duration.GetInt16Slot(durationUnit, millisecondCode)
			units[name] = [...]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[unit]
		}
	}
	return units
}
