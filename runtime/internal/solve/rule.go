package solve

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// rulePosterior is the closed form that one rule gives: a single Conditional, in which nothing is held.
type rulePosterior struct {
	*integrand
	piece       *planning.Piece
	only        *Conditional
	logEvidence float64
}

func solveRule(bound *integrand, piece *planning.Piece) *rulePosterior {
	r := &rulePosterior{integrand: bound, piece: piece}
	var err error
	r.only, r.logEvidence, err = r.solveAt(nil, conjugacy.Posterior.LogEvidence)
	if r.only == nil || math.IsInf(r.logEvidence, 1) {
		fault.Raise(r.explain(err))
	}
	return r
}

func (r *rulePosterior) Evidence() (float64, float64) { return r.logEvidence, 0 }
func (r *rulePosterior) Typical() *Conditional        { return r.only }
func (r *rulePosterior) Points() int                  { return 1 }

func (r *rulePosterior) Piece(*expr.Variable) *planning.Piece { return r.piece }

func (r *rulePosterior) Marginals(v *expr.Variable, elements []int32) conjugacy.Marginals {
	return r.only.Parts[0].Marginals(v, elements)
}

func (r *rulePosterior) Block(ref *expr.Node) *expr.Node {
	if separable, ok := r.piece.Match.(conjugacy.Separable); ok {
		return separable.Block(ref)
	}
	return r.integrand.Block(ref)
}

func (r *rulePosterior) average(_ context.Context, a averaged) conjugacy.Marginals {
	return a.at(r.only)
}

func (r *rulePosterior) drawer(drawing) func(*rand.Rand, expr.Values) { return r.only.Parts[0].Draw }

func (r *rulePosterior) leaveOut(ctx context.Context, site *conjugacy.Site) []float64 {
	return r.scoreRows(ctx, site, r.logEvidence, func() ([]float64, []bool) { return r.only.leaveOut(site), nil })
}

func (r *rulePosterior) warnings() []lang.Warning {
	const visible = 1e-7 // a relative error that could show in a report's digits
	rounded, ok := r.only.Parts[0].(conjugacy.Rounded)
	if !ok || !(rounded.RelativeError() > visible) {
		return nil
	}
	return []lang.Warning{lang.Warnf(lang.AccuracyWarning,
		"the predictors of %s are so nearly collinear that only about %.0f digits of the results are sure",
		compiler.JoinNames(compiler.Titles(r.Vars)), max(-math.Log10(rounded.RelativeError()), 0))}
}
