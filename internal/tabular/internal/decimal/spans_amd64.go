//go:build !purego

package decimal

import "golang.org/x/sys/cpu"

func parseSpans(values []float64, text []byte, spans []Span, point byte) (complete bool) {
	const lookBehind, lanes = 32, 4 // how far the kernel reads before a span's end, and how many it takes at once
	early := 0
	for early < len(spans) && spans[early].End < lookBehind {
		early++
	}
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || len(spans)-early < lanes {
		return parseOneByOne(values, text, spans, point)
	}
	complete = parseOneByOne(values, text, spans[:early], point)
	if point == NoPoint {
		point = '\n'
	}
	return parseByFours(values[early:], text[:int(spans[len(spans)-1].End)+Slack], spans[early:], point) && complete
}

//go:noescape
func parseByFours(values []float64, text []byte, spans []Span, point byte) (complete bool)
