package form

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// limit is an end of a site's support that moves with the scalars. Its program's last step is an AtMost.
type limit struct{ *program }

func (d *Density) addLimits(env conjugacy.Env, site *conjugacy.Site) {
	for _, end := range expr.Find(expr.AtMost, site.LogDensity) {
		if end.Has(expr.Unknowns) && computable(end, d.scalars) {
			l := limit{newProgram(env, site, d.scalars)}
			l.add(end)
			d.limits = append(d.limits, l)
		}
	}
}

// Limited reports whether some support moves with the scalars.
func (d *Density) Limited() bool { return len(d.limits) > 0 }

// Allows reports whether a point lies inside every support that moves with the scalars.
func (d *Density) Allows(x []float64) bool {
	for _, l := range d.limits {
		e := l.newEnclosure()
		for row := range l.rows {
			if e.run(row, x, x, row > 0); math.IsInf(e.ranges[len(e.ranges)-1].Hi, -1) {
				return false
			}
		}
	}
	return true
}

// MayBind returns whether a row of a site may rule out values of the scalars that the other rows allow.
func (d *Density) MayBind(site *conjugacy.Site) func(row int) bool {
	// A step can set a rate or a probability to 0, which rules values out as the end of a support does.
	every := slices.ContainsFunc(d.Hazards, func(h Hazard) bool { return h.Site == site && h.Kind == Step }) &&
		slices.ContainsFunc(d.terms, func(t *term) bool { return t.site == site && t.logDensity >= 0 }) &&
		site.Factor.Family.Discrete
	var binding []int
	for _, l := range d.limits {
		if l.site == site {
			row, only := l.extremeRow()
			binding, every = append(binding, row), every || !only
		}
	}
	return func(row int) bool { return every || slices.Contains(binding, row) }
}

// extremeRow returns the one row that can bind, if the limit compares data with something that all rows share.
func (l limit) extremeRow() (row int, ok bool) {
	args := l.steps[len(l.steps)-1].args
	small, large := &l.steps[args[0]], &l.steps[args[1]]
	switch {
	case !small.node.Has(expr.Unknowns) && !large.byRow:
		return slices.Index(small.values, slices.Max(small.values)), true
	case !large.node.Has(expr.Unknowns) && !small.byRow:
		return slices.Index(large.values, slices.Min(large.values)), true
	}
	return 0, false
}
