package solve

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/runtime/internal/form"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// density is an integrand's log density in its held scalars. It remembers why it could not be computed.
type density struct {
	*integrand
	score scorer

	mutex            sync.Mutex
	invalid, failure error
}

func (d *density) problem() quadrature.Problem {
	for _, h := range d.held {
		if !(h.Lower <= h.Upper) {
			fault.Raise(d.explain(nil))
		}
	}
	logDensity := func(x []float64) float64 {
		d.owner.budget.spend()
		given, logDensity, err := d.solveAt(x, d.score)
		if given.release(); err != nil {
			d.note(err)
		}
		return logDensity
	}
	return quadrature.Problem{
		Axes: d.axes(), LogDensity: logDensity, Tail: d.env.tail, Form: d.form, Cost: d.cost(), Obstacle: d.obstacle,
	}
}

// obstacle returns what a rule has said against some values, such as that their covariance is singular. An overflow
// is left to the judgement of the tails, since it may be that of an improper posterior.
func (d *density) obstacle() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if errors.Is(d.failure, conjugacy.ErrOutOfReach) {
		return nil
	}
	return d.failure
}

// note keeps the most telling error, and among equals the same one in whatever order they come.
func (d *density) note(err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	kept := &d.failure
	if errors.As(err, &planning.InvalidArgumentError{}) {
		kept = &d.invalid
	}
	vague := func(err error) bool { return err == nil || errors.Is(err, conjugacy.ErrOutOfReach) }
	if vague(*kept) || !vague(err) && err.Error() < (*kept).Error() {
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
	if unsettled, ok := errors.AsType[*quadrature.UnsettledError](err); ok {
		fault.Raise(d.unsettled(unsettled.Axes))
	}
	if errors.Is(err, quadrature.ErrTooNarrow) {
		fault.Raise(d.env.store.Model.Source.Errorf(d.Held[0].Span,
			"the posterior of %s is improper, or too narrow for 64-bit numbers", compiler.JoinNames(d.heldNames())).
			WithHint("If the model can fit some rows exactly, put a floor under its scale with lower=. " +
				"Otherwise subtract a typical value from the data."))
	}
	if errors.Is(err, quadrature.ErrTooCostly) {
		fault.Raise(d.notIntegrable("would take too long"))
	}
}

func (c *integrand) unsettled(axes []int) error {
	for _, series := range c.explosive {
		if slices.ContainsFunc(axes, func(axis int) bool { return slices.Contains(series.Axes, axis) }) {
			return c.explodes(series)
		}
	}
	var names []string
	for _, axis := range axes {
		names = append(names, c.axisName(axis))
	}
	v := c.held[axes[0]].variable
	causes := slices.DeleteFunc(slices.Clone(c.form.Hazards), func(h form.Hazard) bool {
		return !slices.Contains(expr.Variables(h.Moves...), v)
	})
	cause := slices.MinFunc(causes, func(a, b form.Hazard) int { return cmp.Compare(a.Kind, b.Kind) })
	return c.env.store.Model.Source.Errorf(cause.Site.Factor.Span,
		"the density may have more peaks in %s than can be searched, because of %s",
		compiler.JoinNames(names), cause.Kind).
		WithHint("Narrow the range of %s with lower= and upper=.\n"+
			"A frequency needs an upper bound, a period a lower one, and an angle one turn.", names[0])
}

// notIntegrable words a failure of quadrature that no one unknown is to blame for.
func (c *integrand) notIntegrable(why string) error {
	names := compiler.JoinNames(c.heldNames())
	return c.env.store.Model.Source.Errorf(c.Held[0].Span, "quadrature over %s %s", names, why).
		WithHint("The posterior is too rough, or spreads too far, to be integrated. " +
			"Try narrower priors with lighter tails.")
}

func (c *integrand) improper(e *quadrature.ImproperError) error {
	h, name := c.held[e.Axis], c.axisName(e.Axis)
	end, where := h.Lower, "falls without limit"
	if e.AtUpper {
		end, where = h.Upper, "grows without limit"
	}
	if !math.IsInf(end, 0) {
		where = "nears " + expr.FormatNumber(end)
	}
	source, span := c.env.store.Model.Source, h.variable.Span
	if slices.ContainsFunc(c.Sites, func(site *conjugacy.Site) bool { return site.Factor.Improper }) {
		return source.Errorf(span, "the posterior is improper: it has infinite mass as %s %s", name, where).
			WithHint("The data cannot rule such values out, so the prior must. Give %s a proper one.", name)
	}
	return source.Errorf(span,
		"the posterior is improper, or cannot be computed: its density does not fall off as %s %s", name, where).
		WithHint("The priors are proper, so either the model fits some rows exactly there, as it can tied values,\n"+
			"or a formula overflows. Bound %s with lower= or upper=.", name)
}
