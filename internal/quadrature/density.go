package quadrature

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// density is a Problem in chart coordinates. It remembers every evaluation.
type density struct {
	ctx        context.Context
	charts     []chart
	logDensity func(x []float64) float64
	obstacle   func() error
	form       Form
	cost       float64
	accuracy   float64 // that is asked of a probability
	jacobian   bool    // whether values are per unit of u, not of x

	mutex sync.Mutex
	known map[point]float64
	count int           // of evaluations
	busy  time.Duration // spent in logDensity
	poles []point       // the x at which the density was +Inf
	faint []Probe
	crew  parallel.Crew
}

func newDensity(ctx context.Context, p Problem, jacobian bool) *density {
	d := &density{
		ctx: ctx, logDensity: p.LogDensity, form: p.Form, cost: max(p.Cost, 1), jacobian: jacobian,
		obstacle: p.Obstacle,
		accuracy: PromisedError(len(p.Axes)) * Sparseness(p.Tail),
		known:    make(map[point]float64, 200), // the least that an integral takes
		crew:     parallel.NewCrew(2 * (runtime.GOMAXPROCS(0) - 1)),
	}
	for _, a := range p.Axes {
		d.charts = append(d.charts, newChart(a))
	}
	return d
}

// nearest is the point in x closest to u that can be evaluated.
func (d *density) nearest(u point) (x point) {
	for j := range d.charts {
		x[j] = d.charts[j].nearest(u[j])
	}
	return x
}

// at is the log density at u: finite, -Inf, or NaN where it cannot be computed.
func (d *density) at(u point) float64 {
	for j := range d.charts {
		if c := &d.charts[j]; !finite(u[j]) || !c.logarithmic() && !c.reaches(u[j]) {
			return math.NaN()
		}
	}
	x := d.nearest(u)
	base := d.atValue(x)
	if !finite(base) {
		return base
	}
	value := base
	for j := range d.charts {
		c := &d.charts[j]
		at := c.u(x[j])
		miss := u[j] - at
		if other, ok := c.partner(u[j], x[j], at); ok {
			if slope := (d.atValue(x.with(j, other)) - base) / (c.u(other) - at); slope*miss > 0 && x[j] == c.limit[sideOf(miss)] && d.jacobian {
				return math.NaN() // a tail that rises cannot be carried on
			} else if finite(slope) {
				value += slope * miss
			} else if c.logarithmic() {
				value -= math.Abs(miss) // as for a density that is level in x
			}
		} else if c.discrete && math.Abs(miss) < extreme {
			// A slope beyond the last whole number leads a search back.
			value -= 4 * math.Abs(miss)
		}
	}
	return value
}

// within is at, but NaN wherever the value would be extrapolated.
func (d *density) within(u point) float64 {
	for j := range d.charts {
		if !d.charts[j].reaches(u[j]) {
			return math.NaN()
		}
	}
	return d.at(u)
}

// atValue is at for a point given in x.
func (d *density) atValue(x point) float64 {
	value := d.logValue(x)
	if d.jacobian {
		for j := range d.charts {
			value += d.charts[j].logJacobian(x[j])
		}
	}
	return value
}

// logValue is the Problem's own log density.
func (d *density) logValue(x point) float64 {
	d.mutex.Lock()
	value, ok := d.known[x]
	evaluations := d.count
	d.mutex.Unlock()
	if ok {
		return value
	}
	// The most evaluations take some 20 seconds, and the most work some minutes. A small grid is always allowed.
	const mostEvaluations, mostWork, alwaysAllowed = 5_000_000, 2e10, 5_000
	if evaluations > mostEvaluations || evaluations > alwaysAllowed && float64(evaluations)*d.cost > mostWork {
		fault.Raise(ErrTooCostly)
	}
	return d.evaluate(x)
}

func (d *density) evaluate(x point) float64 {
	fault.Check(d.ctx.Err())
	argument := x
	start := time.Now()
	value := d.logDensity(argument[:len(d.charts)])
	elapsed := time.Since(start)

	d.mutex.Lock()
	defer d.mutex.Unlock()
	if math.IsInf(value, 1) {
		value, d.poles = math.NaN(), append(d.poles, x)
	}
	const mostKnown = 1 << 20 // some 70 MB
	if d.count++; len(d.known) < mostKnown {
		d.known[x] = value
	}
	d.busy += elapsed
	return value
}

// atAll evaluates several points, in parallel where that pays.
func (d *density) atAll(points []point) []float64 {
	values := make([]float64, len(points))
	d.each(len(points), 1, func(i int) { values[i] = orZero(d.within(points[i])) })
	return values
}

// each runs n independent tasks of about the given number of evaluations. Spare threads share them
// if they are long enough.
func (d *density) each(n int, evaluations float64, task func(i int)) {
	const worthAThread = 100 * time.Microsecond
	d.mutex.Lock()
	costly := float64(n-1)*evaluations*float64(d.busy) > float64(worthAThread)*float64(d.count)
	d.mutex.Unlock()
	if costly {
		d.crew.Each(n, task)
		return
	}
	for i := range n {
		task(i)
	}
}
