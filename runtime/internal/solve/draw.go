package solve

import (
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
)

// drawing says what some joint draws must hold.
type drawing struct {
	wanted  []*expr.Variable // those that were asked for
	needed  []*expr.Variable // those, and all that they rest on
	atNodes bool
	// uses, if it is not nil, has all that will be computed from the draws.
	uses []use
}

func anyAmong(vars, among []*expr.Variable) bool {
	return slices.ContainsFunc(vars, func(v *expr.Variable) bool { return slices.Contains(among, v) })
}

// Drawer makes independent joint draws of some unknowns. It is safe for concurrent use.
type Drawer struct {
	env   *env
	vars  []*expr.Variable
	steps []func(*rand.Rand, expr.Values)
	// parts are the places in the solution of those that the first steps draw from.
	parts   []int
	drawing drawing
	// forward is the uses that the draws of predictives make.
	forward  []use
	solution *Solution
}

// Drawer prepares draws of some unknowns. With atNodes, a held scalar that is not among them is drawn
// from the grid's nodes, which serves the others as well and needs no solve.
func (s *Solution) Drawer(wanted []*expr.Variable, atNodes bool) *Drawer {
	d, needed := &Drawer{env: s.env, solution: s}, slices.Clone(wanted)
	var forward []func(*rand.Rand, expr.Values)
	for _, site := range slices.Backward(s.Plan.Forward) {
		if slices.Contains(needed, site.Factor.Var) {
			needed = append(needed, site.Vars...)
			cells := s.env.Cells(site)
			d.forward = append(d.forward, use{site.Formulas(), eval.Inputs{Rows: cells.Len, Columns: cells.Columns}})
			d.vars, forward = append(d.vars, site.Factor.Var), append(forward, s.forwardStep(site))
		}
	}
	d.drawing = drawing{wanted: wanted, needed: needed, atNodes: atNodes}
	for k, part := range s.Parts {
		if vars := part.Plan().Covers().Vars; anyAmong(vars, needed) {
			d.vars, d.steps = append(d.vars, vars...), append(d.steps, part.drawer(d.drawing))
			d.parts = append(d.parts, k)
		}
	}
	slices.Reverse(forward)
	d.steps = append(d.steps, forward...)
	return d
}

// For returns a Drawer for many draws of some formulas in some rows. It may leave out the elements that those do not
// read. It can raise ErrTooManyEffects.
func (d *Drawer) For(rows eval.Inputs, formulas ...*expr.Node) *Drawer {
	narrow := *d
	narrow.steps, narrow.drawing.uses = slices.Clone(d.steps), append(slices.Clip(d.forward), use{formulas, rows})
	for k, part := range d.parts {
		if w, ok := d.solution.Parts[part].(*weightedPosterior); ok && w.effects != nil {
			narrow.steps[k] = w.drawer(narrow.drawing)
		}
	}
	return &narrow
}

// NewValues makes room for a draw.
func (d *Drawer) NewValues() expr.Values { return d.env.newValues(d.vars) }

// Draw stores one draw.
func (d *Drawer) Draw(rng *rand.Rand, into expr.Values) {
	for _, step := range d.steps {
		step(rng, into)
	}
}

// forwardStep prepares the draw of a predictive, given its parents.
func (s *Solution) forwardStep(site *conjugacy.Site) func(*rand.Rand, expr.Values) {
	f, elements := site.Factor, drawnElements(s.env, site)
	invalid := s.Store.Model.Source.Errorf(f.Span,
		"the arguments of this %s are not valid for some of the values that their unknowns can take",
		f.Family.Name)
	if f.Family.IsMvNormal() {
		return s.forwardVector(site, elements, invalid)
	}
	members := conjugacy.Members(s.env, site)
	return func(rng *rand.Rand, into expr.Values) {
		member := members(into)
		for cell, element := range elements {
			d := member(cell)
			if d == nil {
				fault.Raise(invalid)
			}
			into[f.Var.ID][element] = d.Rand(rng)
		}
	}
}

// forwardVector draws mean + L·z, where L·Lᵀ is the covariance and z is standard Normal.
func (s *Solution) forwardVector(site *conjugacy.Site, elements []int32, invalid error) func(*rand.Rand, expr.Values) {
	d := int(site.Event.Value)
	means, matrices := s.env.Events(site, site.Args[0], 1), s.env.Events(site, site.Args[1], 2)
	return func(rng *rand.Rand, into expr.Values) {
		mean, matrix, z, deviation := means(into), matrices(into), make([]float64, d), make([]float64, d)
		for first := 0; first < len(elements); first += d {
			packed, _ := linalg.PackSymmetric(d, matrix[first*d%len(matrix):][:d*d])
			factor, ok := linalg.FactorContext(s.ctx, d, packed)
			if ok && site.Factor.Precision {
				factor, ok = linalg.FactorContext(s.ctx, d, factor.Inverse())
			}
			if !ok {
				fault.Raise(invalid)
			}
			for k := range z {
				z[k] = rng.NormFloat64()
			}
			factor.MulLower(z, deviation)
			for k, element := range elements[first : first+d] {
				into[site.Factor.Var.ID][element] = mean[(first+k)%len(mean)] + deviation[k]
			}
		}
	}
}
