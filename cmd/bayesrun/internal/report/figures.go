package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/plot"
	"github.com/bayesrun/bayesrun/runtime"
)

// The limits that keep a report quick to make and to read.
const (
	mostFigures    = 60 // under one heading
	mostDensities  = 12 // elements of one quantity
	mostIntervals  = 40 // labelled rows in one figure
	mostBandPoints = 400
)

// illustration is a figure that is drawn only if there is room for it.
type illustration struct {
	name, caption string
	draw          func() (svg string, err error)
}

// printFigures adds what only HTML has: the plots and the derivation.
func (r Posterior) printFigures(h *htmlPage) error {
	interval := intervalName(r.Level, r.HDI)
	densities, line := "Prior and posterior", "posterior"
	if r.Observations == 0 {
		densities, line = "Densities", "prior"
	}
	err := cmp.Or(
		h.gallery("Fit", r.fits(), legend{"data", "data"}, legend{"line", "fitted mean"},
			legend{"inner", interval + " of the mean"}, legend{"outer", interval + " of a new observation"}),
		h.gallery(densities, r.densities(),
			legend{"prior", "prior, where it is proper"}, legend{"line", line}, legend{"inner", interval}),
		h.gallery("Medians and "+interval+"s", r.intervals()),
		h.gallery("Probabilities", r.states()),
	)
	if r.Derivation != "" {
		h.heading("Derivation")
		h.print(`<section class="derivation">`, "\n", string(r.Derivation), "\n</section>\n")
	}
	return err
}

func (r Posterior) fits() []illustration {
	var figures []illustration
	for _, curve := range r.Curves {
		caption := "against " + curve.XName
		if len(curve.DataX) < curve.DataRows {
			caption += ", showing " + thousands(len(curve.DataX)) + " of " + Count(curve.DataRows, "row")
		}
		figures = append(figures, illustration{curve.YName, caption, func() (string, error) { return plot.Fit(curve) }})
	}
	return figures
}

func hasShape(kind runtime.QuantityKind) bool {
	return kind != runtime.Probability && kind != runtime.Constant
}

func (r Posterior) densities() []illustration {
	var figures []illustration
	for _, quantity := range r.Quantities {
		if !hasShape(quantity.Kind) || quantity.Len > mostDensities || hasFewValues(quantity) {
			continue
		}
		prior := sync.OnceValue(func() *runtime.Quantity {
			if r.Prior == nil || quantity.Kind != runtime.Unknown {
				return nil
			}
			return r.Prior(quantity.Name)
		})
		for index := range quantity.Len {
			name := element{quantity: quantity, index: index}.name()
			figures = append(figures, illustration{name: name, draw: func() (string, error) {
				return drawDensity(elementAt(quantity, index), prior())
			}})
		}
	}
	return figures
}

func drawDensity(e element, priors *runtime.Quantity) (string, error) {
	shape := func(e element) plot.Shape {
		return plot.Shape{Dist: e.marginal(), Sampled: e.quantity.Method == runtime.Sampled}
	}
	var prior plot.Shape
	if priors != nil {
		prior = shape(element{quantity: priors, index: e.index})
	}
	return plot.Density(shape(e), e.Summary, prior)
}

func (r Posterior) intervals() []illustration {
	var figures []illustration
	for _, quantity := range r.Quantities {
		if !hasShape(quantity.Kind) || quantity.Len < 2 || hasFewValues(quantity) {
			continue
		}
		figure := illustration{name: quantity.Name, draw: func() (string, error) { return drawIntervals(quantity) }}
		if quantity.Len > mostIntervals {
			indexes, order := spreadOver(quantity)
			figure.draw = func() (string, error) { return drawSeries(quantity, indexes, order) }
			figure.caption = string(order)
			if quantity.Len > mostBandPoints {
				figure.caption += ", showing " + thousands(mostBandPoints) + " of " + Count(quantity.Len, "element")
			}
		}
		figures = append(figures, figure)
	}
	return figures
}

func drawIntervals(quantity *runtime.Quantity) (string, error) {
	var labels []string
	var summaries []runtime.Summary
	for e := range whole(quantity).elements {
		labels, summaries = append(labels, Visible(e.subscript())), append(summaries, e.Summary)
	}
	return plot.Intervals(labels, summaries)
}

// seriesOrder is what lies along the axis of a long vector's plot.
type seriesOrder string

const (
	byIndex    seriesOrder = "by index"
	byPosition seriesOrder = "row by row"
	byRank     seriesOrder = "by rank of the median" // for labels, which have no order of their own
)

// spreadOver chooses the elements to plot, and their order.
func spreadOver(quantity *runtime.Quantity) (elements []int, order seriesOrder) {
	points, last := min(quantity.Len, mostBandPoints), math.Inf(-1)
	order = byIndex
	for i := range points {
		index := i * (quantity.Len - 1) / (points - 1)
		number := numberIn(element{quantity: quantity, index: index}.subscript())
		if !(number > last) {
			order = byRank
		}
		elements, last = append(elements, index), number
	}
	if len(quantity.Shape) > 1 {
		order = byPosition
	}
	return elements, order
}

func drawSeries(quantity *runtime.Quantity, elements []int, order seriesOrder) (string, error) {
	x, summaries := make([]float64, len(elements)), make([]runtime.Summary, len(elements))
	for i, index := range elements {
		e := elementAt(quantity, index)
		if x[i], summaries[i] = float64(index+1), e.Summary; order == byIndex {
			x[i] = numberIn(e.subscript())
		}
	}
	if order == byRank {
		slices.SortFunc(summaries, func(a, b runtime.Summary) int { return cmp.Compare(a.Median, b.Median) })
	}
	return plot.Series(x, summaries)
}

// legend explains the marks of one class.
type legend struct{ class, meaning string }

// gallery shows the figures that have something to draw, under the keys to the marks that they use.
func (h *htmlPage) gallery(heading string, figures []illustration, keys ...legend) error {
	var drawn strings.Builder
	for _, figure := range figures[:min(len(figures), mostFigures)] {
		svg, err := figure.draw()
		if err != nil {
			return err
		}
		if svg != "" {
			drawn.WriteString("<figure><figcaption><code>" + htmlText(figure.name) + "</code> " +
				htmlText(figure.caption) +
				"</figcaption>\n" + svg + "\n</figure>\n")
		}
	}
	if drawn.Len() == 0 {
		return nil
	}
	h.heading(heading)
	h.print(`<p class="legend">`)
	for _, key := range keys {
		if strings.Contains(drawn.String(), `class="`+key.class) {
			h.print(`<span><i class="`, key.class, `"></i>`, htmlText(key.meaning), "</span> ")
		}
	}
	h.print("</p>\n", `<div class="gallery">`, "\n", drawn.String(), "</div>\n")
	if len(figures) > mostFigures {
		h.note("Left out: " + Count(len(figures)-mostFigures, "more plot") + ". Choose among them with --show.")
	}
	return nil
}
