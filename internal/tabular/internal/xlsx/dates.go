package xlsx

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// timeKind is what a number format makes of a number.
type timeKind uint8

const (
	notTime timeKind = iota
	dateTime
	clockTime // a time of day or a duration
)

func (w *Workbook) readStyles(part string) error {
	if part == "" {
		return nil
	}
	custom := map[int]timeKind{}
	return w.readTags(part, func(parent string, tag xml.StartElement) {
		id, _ := strconv.Atoi(attribute(tag, "numFmtId"))
		switch parent {
		case "numFmts":
			custom[id] = kindOfCode(attribute(tag, "formatCode"))
		case "cellXfs":
			kind, found := custom[id]
			if !found {
				kind = builtInKind(id)
			}
			w.styles = append(w.styles, kind)
		}
	})
}

// builtInKind covers the formats that a workbook names only by number, East Asian ones included.
func builtInKind(id int) timeKind {
	switch {
	case id >= 18 && id <= 21, id == 32, id == 33, id >= 45 && id <= 47:
		return clockTime
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return dateTime
	}
	return notTime
}

// kindOfCode looks for the letters of dates and times, outside a format's literal text, colours and locale.
func kindOfCode(code string) timeKind {
	var letters strings.Builder
	code = strings.ToLower(code)
	for i := 0; i < len(code); i++ {
		switch code[i] {
		case '\\', '_', '*':
			i++
		case '"':
			literal, _, _ := strings.Cut(code[i+1:], `"`)
			i += len(literal) + 1
		case '[':
			inside, _, _ := strings.Cut(code[i+1:], "]")
			if i += len(inside) + 1; inside != "" && strings.Trim(inside, "hms") == "" {
				return clockTime
			}
		default:
			letters.WriteByte(code[i])
		}
	}
	switch plain := strings.ReplaceAll(letters.String(), "standard", ""); {
	case strings.ContainsAny(plain, "yd"):
		return dateTime
	case strings.ContainsAny(plain, "hs"):
		return clockTime
	case strings.Contains(plain, "m"):
		return dateTime
	}
	return notTime
}

// appendTime writes a count of days as an ISO date or time, to the millisecond.
func (w *Workbook) appendTime(text []byte, days float64, kind timeKind) []byte {
	const perDay = 24 * 60 * 60 * 1000
	milliseconds := int64(math.Round(days * perDay))
	if kind == clockTime {
		text = fmt.Appendf(text, "%02d", milliseconds/(perDay/24))
		return time.UnixMilli(milliseconds).UTC().AppendFormat(text, ":04:05.999")
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if w.is1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 61 { // Excel counts a 29 February 1900
		epoch = epoch.AddDate(0, 0, 1)
	}
	moment := time.UnixMilli(epoch.UnixMilli() + milliseconds).UTC()
	if milliseconds%perDay == 0 {
		return moment.AppendFormat(text, time.DateOnly)
	}
	return moment.AppendFormat(text, time.DateTime+".999")
}
