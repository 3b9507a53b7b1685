package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/runtime"
)

func valueOf(p runtime.Probabilities, k int) string {
	return strconv.FormatFloat(p.First+float64(k), 'f', -1, 64)
}

// encodeProbabilities writes a map from each value of a discrete unknown to its probability.
func encodeProbabilities(e *encoder, p runtime.Probabilities) {
	if len(p.P) == 0 {
		return
	}
	e.key("probabilities")
	e.object(func() {
		for k, probability := range p.P {
			if e.format == YAML { // which would read a bare key as a number, unlike JSON
				e.number(`"`+valueOf(p, k)+`"`, probability)
			} else {
				e.number(valueOf(p, k), probability)
			}
		}
	})
}

// isIndicator reports whether an unknown is 0 or 1, so that its mean says all.
func isIndicator(p runtime.Probabilities) bool { return p.First == 0 && len(p.P) == 2 }

// likeliest words the few likeliest values, as in "1891 (0.24), 1890 (0.18)".
func likeliest(p runtime.Probabilities) string {
	const most, leastShare = 3, 1e-3 // of the likeliest value's probability
	order := make([]int, len(p.P))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.P[b], p.P[a]) })
	var values []string
	for _, k := range order[:min(len(order), most)] {
		if p.P[k] >= leastShare*p.P[order[0]] {
			values = append(values, valueOf(p, k)+" ("+digits.Significant(p.P[k], 2)+")")
		}
	}
	return "likeliest " + strings.Join(values, ", ")
}
