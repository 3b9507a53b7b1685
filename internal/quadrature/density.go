package quadrature

import (
	"context"
	"encoding/binary"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// density is a Problem in chart coordinates. It raises a cancellation, and ErrTooCostly, from any evaluation.
type density struct {
	Problem
	ctx    context.Context //nolint:containedctx // it is checked at every evaluation, deep in closures
	charts []chart
	// integrating says that values are per unit of u, and that modes count by their mass. Otherwise the maximum is
	// sought: values are per unit of x, and modes count by their height.
	integrating bool
	accuracy    float64 // that is asked of a probability
	faint       []Probe // see Grid.Faint
	crew        parallel.Crew

	mutex       sync.Mutex
	known       map[string]float64 // by the bits of x
	evaluations int
	busy        time.Duration // spent in LogDensity
	poles       []vector      // the x at which the density was +Inf
}

func newDensity(ctx context.Context, p Problem, integrating bool) *density {
	fault.Check(p.validate())
	const leastEvaluations = 200
	d := &density{
		Problem: p, ctx: ctx, integrating: integrating, accuracy: PromisedError(len(p.Axes)) * Sparseness(p.Tail),
		known: make(map[string]float64, leastEvaluations),
		crew:  parallel.NewCrew(2 * (runtime.GOMAXPROCS(0) - 1)), // a helper often waits for those nested in it
	}
	for _, a := range p.Axes {
		d.charts = append(d.charts, newChart(a))
	}
	return d
}

func (d *density) origin() vector { return make(vector, len(d.charts)) }

// nearest is the point in x closest to u that can be evaluated.
func (d *density) nearest(u vector) vector {
	x := u.zero()
	for j := range d.charts {
		x[j] = d.charts[j].nearest(u[j])
	}
	return x
}

// coordinates is the point in u of a point in x.
func (d *density) coordinates(x vector) vector {
	u := x.zero()
	for j := range d.charts {
		u[j] = d.charts[j].U(x[j])
	}
	return u
}

// at is the log density at u: finite, -Inf, or NaN where it cannot be computed. Between the values that can be
// evaluated it is interpolated, and beyond them extrapolated, linearly along each axis.
func (d *density) at(u vector) float64 {
	for j := range d.charts {
		if c := &d.charts[j]; !numeric.Finite(u[j]) || !c.Logarithmic() && !c.reaches(u[j]) {
			return math.NaN()
		}
	}
	x := d.nearest(u)
	base := d.atValue(x)
	value := base
	for j := 0; j < len(x) && numeric.Finite(base); j++ {
		value += d.changeTo(u[j], x, j, base)
	}
	return value
}

// changeTo is how much the log density changes from its value at x, as one axis goes on to u.
func (d *density) changeTo(u float64, x vector, axis int, base float64) float64 {
	c := &d.charts[axis]
	miss := u - c.U(x[axis])
	other, ok := c.partner(u, x[axis], miss)
	if !ok {
		const slopeBack = 4 // beyond the last whole number, which leads a search back to it
		if c.discrete && math.Abs(miss) < extreme {
			return -slopeBack * math.Abs(miss)
		}
		return 0
	}
	switch slope := (d.atValue(x.with(axis, other)) - base) / (c.U(other) - c.U(x[axis])); {
	case slope*miss > 0 && x[axis] == c.limit[sideOf(miss)] && d.integrating:
		return math.NaN() // a tail that rises cannot be carried on
	case numeric.Finite(slope):
		return slope * miss
	case c.Logarithmic():
		return -math.Abs(miss) // as for a density that is level in x
	}
	return 0
}

// within is at, but NaN wherever the value would be extrapolated.
func (d *density) within(u vector) float64 {
	for j := range d.charts {
		if !d.charts[j].reaches(u[j]) {
			return math.NaN()
		}
	}
	return d.at(u)
}

// atValue is at for a point given in x.
func (d *density) atValue(x vector) float64 {
	value := d.logValue(x)
	for j := 0; j < len(x) && d.integrating; j++ {
		value += d.charts[j].logJacobian(x[j])
	}
	return value
}

// The limits on one density.
const (
	mostEvaluations = 5_000_000 // some 20 seconds of the cheapest
	mostWork        = 2e10      // in rows, which takes some minutes
	alwaysAllowed   = 5_000     // evaluations, however costly: a small grid is no more than the job needs
	mostRemembered  = 1 << 20   // evaluations, in some 100 MB
)

// logValue is the Problem's own log density. It remembers the values, since orders of the axes and finer grids share
// many of their points.
func (d *density) logValue(x vector) float64 {
	key := make([]byte, 0, 8*maxAxes)
	for _, entry := range x {
		key = binary.LittleEndian.AppendUint64(key, math.Float64bits(entry))
	}
	d.mutex.Lock()
	value, known := d.known[string(key)]
	count := d.evaluations
	d.mutex.Unlock()
	if known {
		return value
	}
	if fault.Check(d.ctx.Err()); count > mostEvaluations || count > alwaysAllowed && float64(count)*d.Cost > mostWork {
		fault.Raise(ErrTooCostly)
	}
	start := time.Now()
	value = d.LogDensity(x)
	if math.IsInf(value, -1) && d.Form != nil && !d.Form.Limited() && math.IsInf(d.Form.Rounding(x), 1) {
		value = math.NaN() // it is no wall, and the mass may go on
	}
	elapsed := time.Since(start)

	d.mutex.Lock()
	defer d.mutex.Unlock()
	if math.IsInf(value, 1) {
		value, d.poles = math.NaN(), append(d.poles, x)
	}
	if len(d.known) < mostRemembered {
		d.known[string(key)] = value
	}
	d.evaluations, d.busy = d.evaluations+1, d.busy+elapsed
	return value
}

// atAll evaluates several points, in parallel where that pays.
func (d *density) atAll(points []vector) []float64 {
	values := make([]float64, len(points))
	d.each(len(points), 1, func(i int) { values[i] = orZero(d.within(points[i])) })
	return values
}

// each runs n independent tasks of about the given number of evaluations. Spare threads share them if they are long.
func (d *density) each(n int, evaluations float64, task func(i int)) {
	const worthAThread = 100 * time.Microsecond
	d.mutex.Lock()
	costly := float64(n-1)*evaluations*float64(d.busy) > float64(worthAThread)*float64(d.evaluations)
	d.mutex.Unlock()
	if costly {
		d.crew.Each(n, task)
		return
	}
	for i := range n {
		task(i)
	}
}
