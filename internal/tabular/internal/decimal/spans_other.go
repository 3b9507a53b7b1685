//go:build !amd64 || purego

package decimal

func parseSpans(values []float64, text []byte, spans []Span, point byte) (complete bool) {
	return parseOneByOne(values, text, spans, point)
}
