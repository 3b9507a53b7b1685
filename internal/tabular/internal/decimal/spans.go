package decimal

import "math"

// Span is the place of one number in a text.
type Span struct{ Start, End int32 }

// Slack is the capacity that ParseSpans needs after a text.
const Slack = 8

// ParseSpans reads a number from each span, and reports whether it read them all. It leaves NaN for a span
// that is not a number, and for a few that are, which Parse can read. The spans must be in order, and hold
// no line feed.
func ParseSpans(values []float64, text []byte, spans []Span, point byte) (complete bool) {
	return parseSpans(values[:len(spans)], text, spans, point)
}

func parseOneByOne(values []float64, text []byte, spans []Span, point byte) (complete bool) {
	complete = true
	for i, span := range spans {
		var end int
		if values[i], end = Parse(text, int(span.Start), point); end != int(span.End) {
			values[i], complete = math.NaN(), false
		}
	}
	return complete
}
