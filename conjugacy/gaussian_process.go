package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/special"
)

// A process is one long observed vector whose residual is a combination of a few columns X, as in a Gaussian process
// with a trend. Its block has a feature for each column, with the Gram matrix XᵀK⁻¹X, so the covariance K is
// factored but never inverted.
type process struct {
	*gaussianSystem
	site    *Site
	present []int
	// columns gives the coefficient of each unknown in the residual, and then its offset.
	columns func(held expr.Values) [][]float64
	// A known covariance is factored once, in double-double. One that varies is evaluated and factored in float64.
	known      *linalg.Cholesky
	covariance func(held expr.Values) ([]float64, error)
	projector  *linalg.Projector
}

// shortVector is the most elements for which a feature each costs little.
const shortVector = 16

// mostRounding is what the rounding of a covariance's entries may add to a log density. Past it, the density has
// less than the lowest accuracy that is stated for any method, and a grid would only chase its noise.
const mostRounding = 1e-3

func (b *gaussianBlock) isProcess() bool {
	f, refs := b.Factor, b.features[0].Refs
	return f.Family.IsMvNormal() && f.Observed() && !f.Precision && f.Weight == nil && b.Subject != nil &&
		len(f.Domain) == 0 && int(b.Event.Value) > max(shortVector, len(refs)) &&
		!slices.ContainsFunc(refs, func(ref *expr.Node) bool { return ref.Uses(expr.EventIndexes) })
}

func (s *gaussianSystem) bindProcess(b *gaussianBlock) error {
	form := b.features[0]
	p := &process{gaussianSystem: s, site: b.Site, present: presenceOf(s.env, b.Site).some}
	for feature, ref := range form.Refs {
		s.addTerm(b, feature, ref.Var, Elements(s.env, b.Site, ref))
	}
	s.addTerm(b, len(form.Refs), nil, nil)
	b.Features, b.rows, b.process = len(b.Terms), []float64{float64(len(p.present))}, p
	p.bindColumns(append(slices.Clone(form.Coefs), form.Offset))
	ones := slices.Repeat([][]float64{{1}}, b.Features)
	b.evaluate = func(held expr.Values) (blockValues, error) {
		projection, err := p.project(held)
		return blockValues{
			Values:      linalg.Values{Weights: ones[0], Coefficients: ones, Gram: projection.Gram},
			logConstant: -(projection.LogDet + b.rows[0]*special.Log(2*math.Pi)) / 2,
		}, err
	}
	if varies(b.variance.Scale) {
		p.covariance, p.projector = p.bindCovariance(b.variance.Scale), linalg.NewProjector(len(p.present), b.Features)
		return nil
	}
	packed, symmetric := p.lowerTriangle(s.env.Events(b.Site, b.variance.Scale, 2)(nil))
	if !symmetric {
		return notSymmetric(s.part, b.Site, 1)
	}
	var ok bool
	if p.known, ok = linalg.FactorContext(s.env.Context(), len(p.present), linalg.Widen(packed)); !ok {
		return notPositiveDefinite(s.part, b.Site, 1)
	}
	return nil
}

func (p *process) bindColumns(formulas []*expr.Node) {
	var vectors []func(expr.Values) []float64
	for _, formula := range formulas {
		vectors = append(vectors, p.env.Events(p.site, formula, 1))
	}
	p.columns = func(held expr.Values) [][]float64 {
		columns := make([][]float64, len(vectors))
		for k, vector := range vectors {
			all := vector(held)
			for _, element := range p.present {
				columns[k] = append(columns[k], all[element])
			}
		}
		return columns
	}
}

// lowerTriangle packs the present rows and columns of a matrix, and reports whether they are symmetric.
func (p *process) lowerTriangle(full []float64) (packed []float64, symmetric bool) {
	d := int(p.site.Event.Value)
	packed = make([]float64, 0, linalg.Packed(len(p.present)))
	for row, i := range p.present {
		fault.Check(p.env.Context().Err())
		for _, j := range p.present[:row+1] {
			entry, mirrored := linalg.SymmetricEntry(d, full, i, j)
			if !mirrored {
				return nil, false
			}
			packed = append(packed, entry)
		}
	}
	return packed, true
}

// bindCovariance prepares a packed covariance. The known parts of a kernel, such as its distances, are computed
// once. If they are all symmetric so is the whole, and only one triangle need be computed.
func (p *process) bindCovariance(kernel *expr.Node) func(expr.Values) ([]float64, error) {
	in, symmetric := eval.Inputs{Rows: linalg.Packed(len(p.present))}, true
	program := eval.Compile([]*expr.Node{kernel}, func(n *expr.Node) (eval.Leaf, bool) {
		switch {
		case n.Op == expr.Ref:
			return eval.Leaf{Shape: p.env.Shape(n.Var)}, true
		case n.Op == expr.Const || varies(n):
			return eval.Leaf{}, false
		}
		var column []float64
		if !n.Uses(expr.EventIndexes) {
			column = p.env.Columns(p.site, n)(nil)[0]
		} else if symmetric {
			column, symmetric = p.lowerTriangle(p.env.Events(p.site, n, 2)(nil))
		}
		in.Columns = append(in.Columns, column)
		return eval.Leaf{Column: len(in.Columns) - 1}, true
	}).Quick()
	if symmetric {
		return func(held expr.Values) ([]float64, error) {
			in := in
			in.Unknowns = held
			return program.Long(p.env.Context(), in.Rows, in.Window), nil
		}
	}
	whole := p.env.Events(p.site, kernel, 2)
	return func(held expr.Values) ([]float64, error) {
		if packed, symmetric := p.lowerTriangle(whole(held)); symmetric {
			return packed, nil
		}
		return nil, notSymmetric(p.part, p.site, 1)
	}
}

func (p *process) project(held expr.Values) (linalg.Projection, error) {
	if p.known != nil {
		return p.known.Project(p.columns(held)), nil
	}
	packed, err := p.covariance(held)
	if err != nil {
		return linalg.Projection{}, err
	}
	projection, ok := p.projector.Project(p.env.Context(), packed, p.columns(held))
	if !ok || !(projection.Rounding <= mostRounding) {
		return projection, notPositiveDefinite(p.part, p.site, 1)
	}
	return projection, nil
}

// precision returns K⁻¹, at held values that have been solved for.
func (p *process) precision(held expr.Values) []dd.Float {
	if p.known != nil {
		return p.known.Inverse()
	}
	return p.projector.Invert(p.env.Context(), fault.Must(p.covariance(held)))
}
