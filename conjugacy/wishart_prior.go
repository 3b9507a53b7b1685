package conjugacy

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/special"
)

// wishartParams is an inverse-Wishart distribution of Σ, which is also a Wishart(df, scale⁻¹) of Σ⁻¹.
type wishartParams struct {
	df    float64
	scale *mat.SymDense
}

// logConstant is the log of |Ψ|^(ν/2) / (2^(ν·d/2)·Γ_d(ν/2)), given log|Ψ|.
func (w wishartParams) logConstant(logDet float64) float64 {
	d := w.scale.SymmetricDim()
	return w.df/2*(logDet-float64(d)*math.Ln2) - special.LogMultiGamma(d, w.df/2)
}

// bindWishartPrior prepares a prior's parameters, and its log constant.
func bindWishartPrior(part *Part, env Env, site *Site) func(expr.Values) (wishartParams, float64, error) {
	d := int(site.Event.Value)
	df, scale := env.Columns(site, site.Args[0]), env.Events(site, site.Args[1], 2)
	return func(held expr.Values) (wishartParams, float64, error) {
		w := wishartParams{df: df(held)[0][0], scale: mat.NewSymDense(d, nil)}
		packed, factor, err := factorArgument(env, part, site, 1, d, scale(held))
		if err != nil {
			return w, 0, err
		}
		if w.df <= float64(d-1) {
			return w, 0, part.Model.Source.Errorf(site.Factor.Written[0].Expr.Where(),
				"the df of %s is %v, but for a %d×%d matrix it must be above %d",
				site.Factor.Family.Name, w.df, d, d, d-1)
		}
		logDet := factor.LogDet()
		if site.Factor.Family.DrawsPrecision() {
			packed, logDet = factor.Inverse(), -logDet
		}
		for k := range d {
			for l := range k + 1 {
				w.scale.SetSym(k, l, packed[linalg.Packed(k)+l].Float64())
			}
		}
		return w, w.logConstant(logDet), nil
	}
}

// heldWishart is the prior of a matrix that is held.
type heldWishart struct{ part *Part }

func (heldWishart) Pattern() string { return "" }

func (m heldWishart) Bind(env Env) (Solver, error) {
	site := m.part.Sites[0]
	prior, d := bindWishartPrior(m.part, env, site), int(site.Event.Value)
	return func(held expr.Values) (Posterior, error) {
		w, logConstant, err := prior(held)
		if err != nil {
			return nil, err
		}
		packed, _ := linalg.PackSymmetric(d, held[site.Factor.Var.ID])
		factor, ok := linalg.Factor(d, packed)
		if !ok {
			return nil, ErrOutOfReach
		}
		power := (w.df - float64(d) - 1) / 2
		if site.Factor.Family.DrawsCovariance() {
			packed, power = factor.Inverse(), -(w.df+float64(d)+1)/2
		}
		var scale []float64
		for k := range d {
			for l := range k + 1 {
				scale = append(scale, w.scale.At(k, l))
			}
		}
		return knownPosterior{logDensity: logConstant + power*factor.LogDet() - traceOfProduct(d, packed, scale)/2}, nil
	}, nil
}
