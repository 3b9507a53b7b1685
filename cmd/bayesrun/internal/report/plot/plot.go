// Package plot draws the figures of the HTML report as SVG.
//
// Shapes carry class names and no colours, so the report's style sheet decides how they look. Text
// stays text, in the reader's own fonts.
package plot

import (
	"math"
	"strings"

	"github.com/go-analyze/charts/chartdraw"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// The library places things on whole units, so a figure has several units to each pixel on the screen.
const (
	width     = 1440
	height    = 840
	textSize  = 46 // in units; the style sheet says the same
	dotRadius = 9
	margin    = 30
)

// figure is a plot before it is drawn.
type figure struct {
	height      int
	x, y        extent
	hideY       bool
	labelsWidth int // room on the left for what the layers write there
	layers      []layer
}

// svg draws the figure. It is empty if an axis has no finite extent.
func (f figure) svg() (string, error) {
	if !f.x.drawable() || !f.y.drawable() {
		return "", nil
	}
	axis := chartdraw.Style{ClassName: "axis", FontStyle: chartdraw.FontStyle{FontSize: textSize}}
	chart := chartdraw.Chart{
		Width: width, Height: f.height, DPI: 72,
		Background: chartdraw.Style{
			ClassName: "blank",
			Padding:   chartdraw.Box{Top: margin, Left: margin + f.labelsWidth, Right: margin, Bottom: margin},
		},
		Canvas: chartdraw.Style{ClassName: "blank"},
		XAxis: chartdraw.XAxis{
			Style: axis, Range: f.x.axis(width - f.labelsWidth),
			GridMajorStyle: chartdraw.Hidden(), GridMinorStyle: chartdraw.Hidden(),
		},
		YAxis: chartdraw.YAxis{
			Style: axis, Range: f.y.axis(math.MaxInt32), AxisType: chartdraw.YAxisSecondary, // on the left
			GridMajorStyle: chartdraw.Hidden(), GridMinorStyle: chartdraw.Hidden(),
			Zero: chartdraw.GridLine{Style: chartdraw.Hidden()},
		},
		YAxisSecondary: chartdraw.HideYAxis(),
	}
	chart.YAxis.Style.Hidden, chart.YAxis.Style.ClassName = f.hideY, "axis upright"
	if !f.hideY { // the style sheet moves the numbers away from the axis
		chart.Background.Padding.Left += textSize
	}
	for _, l := range f.layers {
		chart.Series = append(chart.Series, l)
	}
	var svg strings.Builder
	err := chart.Render(chartdraw.SVG, &svg)
	return svg.String(), err
}

// extent is the range of an axis. The zero value holds nothing.
type extent struct {
	lower, upper float64
	set          bool
	whole        bool // ticks go on whole numbers only
}

// cover widens the extent to hold the values that are finite.
func (e *extent) cover(values ...float64) {
	for _, x := range values {
		switch {
		case !numeric.Finite(x):
		case e.set:
			e.lower, e.upper = min(e.lower, x), max(e.upper, x)
		default:
			e.lower, e.upper, e.set = x, x, true
		}
	}
}

// padded adds room at both ends, so that no mark sits on the frame.
func (e extent) padded() extent {
	room := 0.04 * (e.upper - e.lower)
	if room == 0 {
		room = max(1, math.Abs(e.lower)/100)
	}
	e.lower, e.upper = e.lower-room, e.upper+room
	return e
}

func (e extent) drawable() bool { return e.set && e.lower < e.upper && numeric.Finite(e.upper-e.lower) }

// tickedRange is an axis with ticks at round numbers, which the library's own are not.
type tickedRange struct {
	chartdraw.ContinuousRange
	ticks []chartdraw.Tick
}

func (r *tickedRange) GetTicks(chartdraw.ValueFormatter) []chartdraw.Tick { return r.ticks }

// axis has as many ticks as leave their labels apart within room.
func (e extent) axis(room int) *tickedRange {
	const characterWidth = 0.56 * textSize
	crowded := func(ticks []chartdraw.Tick) bool {
		for i := 1; i < len(ticks); i++ {
			apart := (ticks[i].Value - ticks[i-1].Value) / (e.upper - e.lower) * float64(room)
			if apart < float64(len(ticks[i].Label)+2)*characterWidth {
				return true
			}
		}
		return false
	}
	axis := &tickedRange{chartdraw.ContinuousRange{Min: e.lower, Max: e.upper}, e.ticks(8)}
	for parts := 7.0; parts >= 1 && crowded(axis.ticks); parts-- {
		axis.ticks = e.ticks(parts)
	}
	return axis
}

// ticks are the multiples of the least round step that cuts the extent into at most the given parts.
func (e extent) ticks(parts float64) []chartdraw.Tick {
	least := (e.upper - e.lower) / parts
	if e.whole {
		least = max(least, 1)
	}
	place := digits.Magnitude(least)
	step := math.Pow10(place + 1)
	for _, multiple := range []float64{5, 2, 1} {
		if candidate := multiple * math.Pow10(place); candidate >= least {
			step = candidate
		}
	}
	var ticks []chartdraw.Tick
	for i := 0.0; i <= parts; i++ {
		if value := (math.Ceil(e.lower/step) + i) * step; value <= e.upper {
			ticks = append(ticks, chartdraw.Tick{Value: value, Label: digits.To(value, digits.Magnitude(step))})
		}
	}
	if len(ticks) == 0 { // the library cannot lay out an axis with none
		middle := e.lower + (e.upper-e.lower)/2
		ticks = append(ticks, chartdraw.Tick{Value: middle, Label: digits.To(middle, place-1)})
	}
	return ticks
}
