package conjugacy

import (
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// knownMatch covers a site with no free unknown: its density is just a number.
type knownMatch struct{ site *Site }

func (knownMatch) Pattern() string { return "" }

func (m knownMatch) Bind(env Env) (Solver, error) {
	cells, density := env.Cells(m.site).Len, env.Columns(m.site, m.site.LogDensity)
	return func(held expr.Values) (Posterior, error) {
		byCell := density(held)[0]
		return knownPosterior{logDensity: eval.Sum(byCell, cells), byCell: byCell, cells: cells}, nil
	}, nil
}

// knownPosterior is the posterior of no unknowns.
type knownPosterior struct {
	logDensity float64
	byCell     []float64
	cells      int
}

func (p knownPosterior) LogEvidence() (float64, error)             { return p.logDensity, nil }
func (p knownPosterior) Mode(expr.Values) (float64, error)         { return p.logDensity, nil }
func (knownPosterior) Marginals(*expr.Variable, []int32) Marginals { return Marginals{} }
func (knownPosterior) Draw(*rand.Rand, expr.Values)                {}

func (p knownPosterior) LeaveOut(*Site) []float64 {
	scores := make([]float64, p.cells)
	for cell := range scores {
		scores[cell] = eval.At(p.byCell, cell)
	}
	return scores
}
