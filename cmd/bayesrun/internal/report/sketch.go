package report

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/plot"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// sketch draws the middle 99% of a distribution in one line of block characters. It is empty where
// there is no shape to draw.
func sketch(d dist.Dist) string {
	const (
		width = 11
		tail  = 0.005
	)
	if d == nil {
		return ""
	}
	lower, upper := plot.Bulk(d, tail)
	masses := plot.Masses(d, plot.Bins(lower, upper, width, d.Support().Discrete))
	if len(masses) == 0 || !(slices.Max(masses) > 0) {
		return ""
	}
	blocks := []rune("▁▂▃▄▅▆▇█")
	tallest := slices.Max(masses)
	var line strings.Builder
	for _, mass := range masses {
		line.WriteRune(blocks[int(math.Round(mass/tallest*float64(len(blocks)-1)))])
	}
	return line.String()
}
