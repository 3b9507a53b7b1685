package plot

import (
	"slices"

	"github.com/rivo/uniseg"
	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

// Shape is a distribution to draw. The zero value is none.
type Shape struct {
	dist.Dist
	Sampled bool
}

// curve returns the outline of the density over a range, and its greatest height.
func (s Shape) curve(lower, upper float64) (line []point, tallest float64) {
	bins := 200
	if s.Sampled {
		bins = 50 // finer ones would show the noise of the draws
	}
	discrete := s.Support().Discrete
	edges := Bins(lower, upper, bins, discrete)
	if edges == nil {
		return nil, 0
	}
	heights := Masses(s, edges)
	floats.Scale(1/(edges[1]-edges[0]), heights)
	return outline(edges, heights, discrete), slices.Max(heights)
}

// Density draws a posterior with its interval shaded, over its prior if there is one. Like the
// other figures it is empty where there is nothing to draw.
func Density(posterior Shape, summary runtime.Summary, prior Shape) (string, error) {
	const tail = 0.0005
	if posterior.Dist == nil {
		return "", nil
	}
	lower, upper := Bulk(posterior, tail)
	if prior.Dist != nil {
		// Show more for the prior's sake, but not so much that the posterior becomes a spike.
		priorLower, priorUpper := Bulk(prior, 10*tail)
		reach := upper - lower
		lower, upper = min(lower, max(priorLower, lower-reach)), max(upper, min(priorUpper, upper+reach))
	}
	curve, tallest := posterior.curve(lower, upper)
	if curve == nil {
		return "", nil
	}
	f := figure{height: height * 5 / 6, hideY: true, x: extent{whole: posterior.Support().Discrete}}
	f.x.cover(lower, upper, curve[0].x, curve[len(curve)-1].x)
	if f.x.whole {
		summary.Lower, summary.Upper = summary.Lower-0.5, summary.Upper+0.5
	}
	f.layers = []layer{paths("inner", areaUnder(curve, summary.Lower, summary.Upper))}
	if prior.Dist != nil {
		priorCurve, priorTallest := prior.curve(lower, upper)
		tallest = max(tallest, min(priorTallest, 2*tallest))
		f.layers = append(f.layers, paths("prior", priorCurve))
	}
	f.layers = append(f.layers, paths("line", curve))
	f.y.cover(0, 1.03*tallest)
	return f.svg()
}

// outline runs through the middle of each bin's top, or along all of it if stepped.
func outline(edges, masses []float64, stepped bool) []point {
	var line []point
	for i, mass := range masses {
		if stepped {
			line = append(line, point{edges[i], mass}, point{edges[i+1], mass})
		} else {
			line = append(line, point{edges[i] + (edges[i+1]-edges[i])/2, mass})
		}
	}
	return line
}

// areaUnder returns the border of the region below a line, from lower to upper.
func areaUnder(line []point, lower, upper float64) []point {
	var top []point
	for i := range len(line) - 1 {
		a, b := line[i], line[i+1]
		if from, to := max(a.x, lower), min(b.x, upper); from < to {
			at := func(x float64) point { return point{x, a.y + (b.y-a.y)*(x-a.x)/(b.x-a.x)} }
			top = append(top, at(from), at(to))
		}
	}
	if top = slices.Compact(top); len(top) == 0 {
		return nil
	}
	return append(top, point{top[len(top)-1].x, 0}, point{top[0].x, 0})
}

// Intervals draws a labelled row for each summary: its interval, with a dot at its median.
func Intervals(labels []string, summaries []runtime.Summary) (string, error) {
	const rowHeight = textSize * 7 / 5
	f := figure{height: (len(labels)+2)*rowHeight + margin, hideY: true}
	var bars [][]point
	var medians []point
	for i, s := range summaries {
		y := -float64(i)
		bars, medians = append(bars, []point{{s.Lower, y}, {s.Upper, y}}), append(medians, point{s.Median, y})
		f.x.cover(s.Lower, s.Upper)
		f.y.cover(y-0.6, y+0.6)
		f.labelsWidth = max(f.labelsWidth, (uniseg.StringWidth(clip(labels[i]))+1)*textSize*11/20)
	}
	f.x = f.x.padded()
	names := layer{class: "label", draw: func(c canvas) {
		for i, label := range labels {
			x, y := c.at(point{f.x.lower, -float64(i)})
			c.Text(clip(label), x-textSize/2, y+textSize/3)
		}
	}}
	f.layers = []layer{paths("line", bars...), dots("median", 1.3*dotRadius, medians), names}
	if f.x.lower < 0 && 0 < f.x.upper {
		f.layers = slices.Insert(f.layers, 0, paths("rule", []point{{0, f.y.lower}, {0, f.y.upper}}))
	}
	return f.svg()
}

// clip cuts a label down to the width that an axis can spare.
func clip(label string) string {
	const widest = 22
	used := 0
	for characters := uniseg.NewGraphemes(label); characters.Next(); {
		if used += characters.Width(); used > widest {
			start, _ := characters.Positions()
			return label[:start] + "…"
		}
	}
	return label
}

// Series draws the intervals of many elements as a band along x, with a line through their medians.
func Series(x []float64, summaries []runtime.Summary) (string, error) {
	f := figure{height: height, x: extent{whole: true}}
	f.addBand("inner", x, summaries)
	f.addMedians(x, summaries)
	f.y = f.y.padded()
	return f.svg()
}

// Fit draws the data over the fitted mean, its credible band and the wider predictive band.
func Fit(curve display.Curve) (string, error) {
	f := figure{height: height}
	add := f.addBand
	if curve.Unordered() {
		add = f.addBars
	}
	if curve.Predictive != nil {
		add("outer", curve.X, curve.Predictive)
	}
	add("inner", curve.X, curve.Mean)
	data := make([]point, len(curve.DataX))
	for i := range data {
		data[i] = point{curve.DataX[i], curve.DataY[i]}
	}
	f.x.cover(curve.DataX...)
	f.y.cover(curve.DataY...)
	radius := float64(dotRadius)
	if len(data) > 200 {
		radius *= 0.6
	}
	f.layers = append(f.layers, dots("data", radius, data))
	f.addMedians(curve.X, curve.Mean)
	f.x, f.y = f.x.padded(), f.y.padded()
	return f.svg()
}

func (f *figure) addBand(class string, x []float64, summaries []runtime.Summary) {
	border := make([]point, 2*len(summaries))
	for i, s := range summaries {
		border[i], border[len(border)-1-i] = point{x[i], s.Lower}, point{x[i], s.Upper}
		f.x.cover(x[i])
		f.y.cover(s.Lower, s.Upper)
	}
	f.layers = append(f.layers, paths(class, border))
}

func (f *figure) addBars(class string, x []float64, summaries []runtime.Summary) {
	bars := make([][]point, len(summaries))
	for i, s := range summaries {
		bars[i] = []point{{x[i], s.Lower}, {x[i], s.Upper}}
		f.x.cover(x[i])
		f.y.cover(s.Lower, s.Upper)
	}
	f.layers = append(f.layers, paths(class+"-bar", bars...))
}

// addMedians draws medians and not means, since they exist under every posterior.
func (f *figure) addMedians(x []float64, summaries []runtime.Summary) {
	line := make([]point, len(summaries))
	for i, s := range summaries {
		line[i] = point{x[i], s.Median}
	}
	f.layers = append(f.layers, paths("line", line))
}
