package plot

import (
	"slices"

	"github.com/go-analyze/charts/chartdraw"
)

// layer is a chartdraw.Series that draws marks of one class.
type layer struct {
	chartdraw.ContinuousSeries // for the methods that say a series is unnamed and visible
	class                      string
	draw                       func(c canvas)
}

// Render implements chartdraw.Series.
func (l layer) Render(r chartdraw.Renderer, box chartdraw.Box, x, y chartdraw.Range, _ chartdraw.Style) {
	r.ResetStyle()
	r.SetClassName(l.class)
	l.draw(canvas{r, box, x, y})
	r.FillStroke()
}

// canvas draws in the units of the data.
type canvas struct {
	chartdraw.Renderer
	box  chartdraw.Box
	x, y chartdraw.Range
}

type point struct{ x, y float64 }

func (p point) missing() bool { return p.x != p.x || p.y != p.y }

// at places a point, and keeps one that is off the axes on the frame.
func (c canvas) at(p point) (x, y int) {
	translate := func(axis chartdraw.Range, value float64) int {
		return axis.Translate(min(max(value, axis.GetMin()), axis.GetMax()))
	}
	return c.box.Left + translate(c.x, p.x), c.box.Bottom - translate(c.y, p.y)
}

// paths is a layer of lines, each through its points. The style sheet makes it an area by filling it.
func paths(class string, lines ...[]point) layer {
	return layer{class: class, draw: func(c canvas) {
		for _, line := range lines {
			for i, p := range slices.DeleteFunc(slices.Clone(line), point.missing) {
				if i == 0 {
					c.MoveTo(c.at(p))
				} else {
					c.LineTo(c.at(p))
				}
			}
		}
	}}
}

func dots(class string, radius float64, points []point) layer {
	return layer{class: class, draw: func(c canvas) {
		for _, p := range points {
			if !p.missing() {
				x, y := c.at(p)
				c.Circle(radius, x, y)
			}
		}
	}}
}
