package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/plot"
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

// hasFewValues reports whether a quantity is a vector of states or indicators, which is drawn by its probabilities.
func hasFewValues(quantity *runtime.Quantity) bool {
	const mostValues = 8
	if quantity.Len < 2 {
		return false
	}
	values := len(quantity.Probabilities(quantity.Len - 1).P)
	return values > 1 && values <= mostValues
}

// states gives, for each such vector, a figure of the probability of each value. Of 0 and 1 it shows only 1.
func (r Posterior) states() (figures []illustration) {
	for _, quantity := range r.Quantities {
		if !hasFewValues(quantity) {
			continue
		}
		values := quantity.Probabilities(quantity.Len - 1)
		for k := range values.P {
			if k == 0 && isIndicator(values) {
				continue
			}
			figure := illustration{name: quantity.Name, caption: "is " + valueOf(values, k)}
			if quantity.Len > mostBandPoints {
				figure.caption += ", showing " + thousands(mostBandPoints) + " of " + Count(quantity.Len, "element")
			}
			figure.draw = func() (string, error) { return drawProbabilities(quantity, values.First+float64(k)) }
			figures = append(figures, figure)
		}
	}
	return figures
}

// drawProbabilities draws each element's probability of a value as a bar from 0, or for a long vector as an area.
func drawProbabilities(quantity *runtime.Quantity, value float64) (string, error) {
	elements, _ := spreadOver(quantity)
	x, labels := make([]float64, len(elements)), make([]string, len(elements))
	bars := make([]runtime.Summary, len(elements))
	for i, index := range elements {
		e := element{quantity: quantity, index: index}
		p := math.Exp(e.marginal().LogProb(value))
		x[i], labels[i], bars[i] = float64(index+1), Visible(e.subscript()), runtime.Summary{Median: p, Upper: p}
	}
	if quantity.Len > mostIntervals {
		return plot.Series(x, bars)
	}
	return plot.Intervals(labels, bars)
}
