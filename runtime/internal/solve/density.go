package solve

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/quadrature"
)

// density is an integrand's log density in its held scalars. It remembers why it could not be computed.
type density struct {
	*integrand
	score func(conjugacy.Posterior) (float64, error)

	mutex            sync.Mutex
	invalid, failure error
}

func (d *density) problem() quadrature.Problem {
	for _, h := range d.held {
		if !(h.Lower <= h.Upper) {
			fault.Raise(d.explain(nil))
		}
	}
	return quadrature.Problem{Axes: d.axes(), Tail: d.env.tail, LogDensity: func(x []float64) float64 {
		node, logDensity, err := d.solveAt(x, d.score)
		if node.release(); err != nil {
			d.note(err)
		}
		return logDensity
	}}
}

// note keeps the most telling error, and among equals the same one in whatever order they come.
func (d *density) note(err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	kept := &d.failure
	if errors.As(err, &invalidArgument{}) {
		kept = &d.invalid
	}
	if *kept == nil || errors.Is(*kept, conjugacy.ErrOutOfReach) || !errors.Is(err, conjugacy.ErrOutOfReach) && err.Error() < (*kept).Error() {
		*kept = err
	}
}

// check raises what went wrong in a search over the density, other than the errors left to the caller.
func (d *density) check(err error) {
	if d.invalid != nil {
		fault.Raise(d.explain(d.invalid))
	}
	if errors.Is(err, quadrature.ErrNoMass) {
		fault.Raise(d.explain(d.failure))
	}
}

func (c *integrand) improper(e *quadrature.ImproperError) error {
	h, name := c.held[e.Axis], c.axisName(e.Axis)
	end := map[bool]float64{false: h.Lower, true: h.Upper}[e.AtUpper]
	where := "nears " + expr.FormatNumber(end)
	if math.IsInf(end, 0) {
		where = map[bool]string{false: "falls without limit", true: "grows without limit"}[e.AtUpper]
	}
	if !slices.ContainsFunc(c.Sites, func(site *conjugacy.Site) bool { return site.Factor.Improper }) {
		return c.env.store.Model.Source.Errorf(h.variable.Span, "the posterior is improper, or cannot be computed: its density does not fall off as %s %s", name, where).
			WithHint("The priors are proper, so either the model fits the data exactly there, or a formula overflows. Bound %s with lower= or upper=.", name)
	}
	advice := "Normal(0, 100)"
	if h.Lower == 0 {
		advice = "HalfCauchy(1) or HalfNormal(sd=10) on a standard deviation"
	}
	return c.env.store.Model.Source.Errorf(h.variable.Span, "the posterior is improper: it has infinite mass as %s %s", name, where).
		WithHint("The data cannot rule such values out, so the prior must. Give %s a proper one, such as %s.", name, advice)
}
