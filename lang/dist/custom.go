package dist

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Custom defines a distribution by its log density, and leaves the rest to numerical methods. They find
// a peak of any position and width, but can miss a second narrow peak far from the first.
type Custom struct {
	Range Support
	// Log is the log density, or the log mass if Range is discrete. It is called only inside Range. It may
	// leave out a constant, but its total must be finite.
	Log func(x float64) float64
	// Cumulative is P(X <= x). It is optional, and makes the CDF and quantiles quicker.
	Cumulative func(x float64) float64
	// Slope is the derivative of Log, and Size the sum of the sizes of its terms. They are optional, and keep a
	// very narrow peak accurate where those terms are huge and cancel.
	Slope, Size func(x float64) float64
}

// Dist completes the distribution. The numerical work is done once, on first use.
func (c Custom) Dist() Dist { return c.complete() }

func (c Custom) complete() *custom {
	d := &custom{definition: c}
	d.table = sync.OnceValue(func() *table { return newTable(c.Range, c.fromPeak()) })
	d.moments = sync.OnceValues(func() (float64, float64) { return d.table().moments(1) })
	return d
}

type custom struct {
	definition Custom
	table      func() *table
	moments    func() (mean, variance float64)
}

func (d *custom) Support() Support                { return d.definition.Range }
func (d *custom) LogProb(x float64) float64       { return d.table().logProb(x) }
func (d *custom) CDF(x float64) float64           { return d.side(x, false) }
func (d *custom) Survival(x float64) float64      { return d.side(x, true) }
func (d *custom) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d *custom) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d *custom) Rand(rng *rand.Rand) float64     { return invertRand(d, rng) }

func (d *custom) Mean() float64 {
	mean, _ := d.moments()
	return mean
}

func (d *custom) Variance() float64 {
	_, variance := d.moments()
	return variance
}

func (d *custom) side(x float64, upper bool) float64 {
	s := d.Support()
	if s.Discrete {
		x = math.Floor(x)
	}
	if x <= floorOf(s) || x >= s.Upper {
		return sideOf(Point{s.Upper}, x, upper)
	}
	if d.definition.Cumulative != nil {
		below := d.definition.Cumulative(x)
		if !upper {
			return below
		}
		if below < 0.999 { // beyond this, 1 − below loses digits
			return 1 - below
		}
	}
	return d.table().side(x, upper)
}

func (d *custom) quantile(level special.Level) float64 {
	start, spread := d.table().guess(level)
	return searchQuantile(d, level, start, spread)
}

func (d *custom) Ends() (lower, upper End) { return d.table().lower.End, d.table().upper.End }
