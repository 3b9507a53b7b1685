package solve

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/form"
)

// heldScalar is one axis of a grid. A 2×2 covariance has its two variances, and then their correlation.
type heldScalar struct {
	quadrature.Axis
	variable    *expr.Variable
	element     int
	correlation bool
	prior       dist.Dist // or nil if it is not known
}

func (c *integrand) layOutHeld() {
	for _, v := range c.Held {
		size := conjugacy.Size(c.env, v)
		if positive := (quadrature.Axis{Upper: math.Inf(1)}); v.PositiveDefinite {
			c.held = append(c.held, heldScalar{Axis: positive, variable: v})
			if size > 1 {
				c.held = append(c.held, heldScalar{Axis: positive, variable: v, element: 3},
					heldScalar{Axis: quadrature.Axis{Lower: -1, Upper: 1}, variable: v, element: 1, correlation: true})
			}
			continue
		}
		for element := range size {
			if _, fixed := c.env.Fixed(v)[element]; !fixed {
				axis := quadrature.Axis{Lower: v.Support.Lo, Upper: v.Support.Hi, Discrete: v.Discrete}
				c.held = append(c.held, heldScalar{Axis: axis, variable: v, element: element})
			}
		}
	}
	for _, site := range c.Sites {
		if c.env.Cells(site).Len > 0 && len(c.held) > 0 {
			c.addLimits(site)
			c.addHints(site)
		}
	}
}

// axisOf returns the axis of an element of a held unknown, or -1 if the element has none of its own.
func (c *integrand) axisOf(v *expr.Variable, element int) int {
	return slices.IndexFunc(c.held, func(h heldScalar) bool {
		return h.variable == v && h.element == element && !h.correlation
	})
}

// addLimits narrows the axes to the known bounds in a site's density, such as the largest of Uniform data.
func (c *integrand) addLimits(site *conjugacy.Site) {
	if site.LogDensity == nil || len(expr.Find(expr.AtMost, site.LogDensity)) == 0 {
		return
	}
	expander := expr.ExpanderOver(site.LogDensity.Graph(), func(*expr.Variable) bool { return true })
	for _, term := range expander.Expand(site.LogDensity) {
		limit, ok := conjugacy.LimitOf(expander, term)
		if !ok || len(expr.Variables(limit.Ref.Args...)) > 0 || !slices.Contains(c.Held, limit.Ref.Var) {
			continue
		}
		elements, bounds := conjugacy.Elements(c.env, site, limit.Ref), c.env.Columns(site, limit.Bound)(nil)[0]
		for cell := range max(len(elements), len(bounds)) {
			if axis := c.axisOf(limit.Ref.Var, int(eval.At(elements, cell))); axis >= 0 && limit.Upper {
				c.held[axis].Upper = min(c.held[axis].Upper, eval.At(bounds, cell))
			} else if axis >= 0 {
				c.held[axis].Lower = max(c.held[axis].Lower, eval.At(bounds, cell))
			}
		}
	}
}

// addHints gives the axes the quantiles, and the support, of their priors where those are known.
func (c *integrand) addHints(site *conjugacy.Site) {
	f := site.Factor
	known := len(site.Vars) == 1 && len(expr.Variables(f.Inputs()...)) == 0
	if !slices.Contains(c.Held, f.Var) || !known || f.Family.New == nil && !f.Family.DrawsCategory() {
		return
	}
	member := conjugacy.Members(c.env, site)(nil)
	for cell, element := range drawnElements(c.env, site) {
		if axis, prior := c.axisOf(f.Var, int(element)), member(cell); axis >= 0 && prior != nil {
			h, support := &c.held[axis], prior.Support()
			h.Lower, h.Upper = max(h.Lower, support.Lower), min(h.Upper, support.Upper)
			h.prior, h.Hints = prior, []float64{prior.Quantile(0.5), prior.Quantile(0.05), prior.UpperQuantile(0.05)}
		}
	}
}

func (c *integrand) scalars() []form.Scalar {
	scalars := make([]form.Scalar, len(c.held))
	for axis, h := range c.held {
		scalars[axis] = form.Scalar{Var: h.variable, Element: h.element}
	}
	return scalars
}

// readForm prepares what the formulas tell of the density, and gives each axis the breaks that they show.
func (c *integrand) readForm() {
	c.explosive = c.explosiveSeries()
	c.form = form.NewDensity(c.env, c.Sites, c.scalars(), c.explosive...)
	for axis := range c.held {
		h := &c.held[axis]
		if h.Discrete {
			continue
		}
		var found bool
		h.Breaks, found = c.form.Breaks(axis, max(h.Lower, -math.MaxFloat64), min(h.Upper, math.MaxFloat64))
		if !found && h.Hints != nil { // the breaks go on for ever, so those under the prior must do
			const spans = 10 // of its middle 90%, to each side
			reach := spans * (slices.Max(h.Hints) - slices.Min(h.Hints))
			h.Breaks, _ = c.form.Breaks(axis, max(h.Lower, h.Hints[0]-reach), min(h.Upper, h.Hints[0]+reach))
		}
	}
}

// cost is about the work of one evaluation of the density, in rows.
func (c *integrand) cost() (rows float64) {
	const productsPerRow = 50 // in factoring a matrix
	for _, site := range c.Sites {
		each := 1.0
		if site.Event != nil {
			each = site.Event.Value * site.Event.Value * max(1, site.Event.Value/productsPerRow)
		}
		rows += each * float64(c.env.Cells(site).Len)
	}
	return rows
}

// store puts a point of the grid into the held unknowns, and returns the log Jacobian of that.
// For a covariance, Σ₁₂ = ρ·√(Σ₁₁Σ₂₂).
func (c *integrand) store(x []float64, into expr.Values) (logJacobian float64) {
	for axis, h := range c.held {
		values := into[h.variable.ID]
		if values[h.element] = x[axis]; h.correlation {
			scale := math.Sqrt(values[0]) * math.Sqrt(values[3])
			values[1], values[2], logJacobian = x[axis]*scale, x[axis]*scale, logJacobian+math.Log(scale)
		}
	}
	return logJacobian
}

func (c *integrand) axes() []quadrature.Axis {
	axes := make([]quadrature.Axis, len(c.held))
	for k, h := range c.held {
		axes[k] = h.Axis
	}
	return axes
}

func (c *integrand) axisName(axis int) string {
	return c.env.ElementName(c.held[axis].variable, c.held[axis].element)
}

// heldNames names the held scalars.
func (c *integrand) heldNames() []string {
	names := make([]string, len(c.held))
	for axis := range names {
		names[axis] = c.axisName(axis)
	}
	return names
}
