package solve

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/form"
)

// explosiveSeries returns the series that explode at some values of the held scalars which the priors leave open.
func (c *integrand) explosiveSeries() []*form.Series {
	hasSeries := func(site *conjugacy.Site) bool { return expr.Find(expr.Recurrence, site.Factor.Inputs()...) != nil }
	if !slices.ContainsFunc(c.Sites, hasSeries) {
		return nil
	}
	ranges := make([]form.Range, len(c.held))
	for axis, h := range c.held {
		ranges[axis] = h.openRange()
	}
	return form.Explosive(c.env, c.Sites, c.scalars(), ranges)
}

// openRange is where a scalar's prior has all the mass that could show in a result.
func (h heldScalar) openRange() form.Range {
	const (
		unseen = 1e-12 // of the prior, at each end
		vast   = 1e6   // where the prior is not known
	)
	r := form.Range{Interval: expr.Interval{Lo: h.Lower, Hi: h.Upper}, Spread: 1}
	r.Middle = r.Interior()
	open := expr.Interval{Lo: r.Middle - vast, Hi: r.Middle + vast}
	if h.prior != nil {
		r.Middle, r.Spread = min(max(h.Hints[0], h.Lower), h.Upper), cmp.Or((h.Hints[2]-h.Hints[1])/2, 1)
		open.Lo, open.Hi = min(h.prior.Quantile(unseen), r.Middle), max(h.prior.UpperQuantile(unseen), r.Middle)
	}
	r.Interval = r.Meet(open)
	return r
}

// explodes refuses a series whose peaks cannot all be found, and names the bounds that would keep it stable.
func (c *integrand) explodes(series *form.Series) error {
	var names, bounds []string
	for _, axis := range series.Axes {
		var limits []string
		stable := series.Stable(axis)
		if !math.IsInf(stable.Lo, 0) {
			limits = append(limits, "lower="+expr.FormatNumber(stable.Lo))
		}
		if !math.IsInf(stable.Hi, 0) {
			limits = append(limits, "upper="+expr.FormatNumber(stable.Hi))
		}
		if names = append(names, c.axisName(axis)); len(limits) > 0 {
			bounds = append(bounds, strings.Join(limits, ", ")+" on "+c.axisName(axis))
		}
	}
	advice := "Bound them with lower= and upper=. One's bounds can be formulas in the others."
	if len(bounds) > 0 {
		advice = "Try " + strings.Join(bounds, ", and ") + "."
	}
	return c.env.store.Model.Source.Errorf(series.Site.Factor.Span,
		"this series explodes for some values of %s, where the density can have peaks too narrow to find",
		compiler.JoinNames(names)).
		WithHint("Keep the priors to values at which the series is stable.\n%s", advice)
}
