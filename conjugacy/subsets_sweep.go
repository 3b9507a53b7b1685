package conjugacy

import (
	"gonum.org/v1/gonum/floats"

	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// A sweep solves all the subsets of the columns of a GPrior at once. The precision Q of a subset is a principal
// submatrix of that of all the columns, and so is its prior's, P. Its log evidence is (log|P| − log|Q|)/2 and a
// function of its least sum of squares, up to a constant. A linalg.Sweeper gives all three for every subset. Bit k of
// a term says whether column k is in it.

// Sweeps reports whether z is just the indicators of one GPrior, in a small system.
func (m *subsetMatch) Sweeps(env Env, z *expr.Variable) bool {
	const mostUnknowns = 200
	size, include := 0, m.priors[0].include
	for _, v := range m.gaussians {
		size += Size(env, v) + mostUnknowns*len(v.Fixed)
	}
	usesZ := func(site *Site) bool {
		bare := *site
		bare.include = nil
		return slices.Contains(expr.Variables(bare.Formulas()...), z)
	}
	return len(m.priors) == 1 && include.Op == expr.Ref && include.Args[0].Op == expr.Index && size <= mostUnknowns &&
		(m.scale == nil || Size(env, m.scaleVar) == 1) && !slices.ContainsFunc(m.whole.Sites, usesZ)
}

// fullModel is the posterior with every column in, from which those of the subsets follow.
type fullModel struct {
	*gaussianPosterior
	sweeper     *linalg.Sweeper
	first       int     // the place of the GPrior's first coefficient among the system's unknowns
	squares     float64 // the least sum of squares, as the sweeper has it
	shape, rate float64 // of the scale, if there is one
}

// fullModel returns nil where float64 sweeps would lose digits that the rule keeps, or the rule itself fails.
func (p *subsetPosterior) fullModel(columns int) *fullModel {
	const allowed = 1e-9 // the error in a log weight
	if _, err := p.LogEvidence(); err != nil {
		return nil
	}
	f := &fullModel{gaussianPosterior: p.gaussianPosterior}
	f.first = f.gaussianSystem.first[p.match.priors[0].Factor.Var]
	if f.sweeper = linalg.NewSweeper(f.size, f.quadraticForm(), f.first, columns); f.sweeper == nil {
		return nil
	}
	var rounding float64
	f.squares, rounding = f.sweeper.Least()
	if f.scaled != nil {
		f.shape, f.rate = f.shapeAndRate(0)
		rounding *= f.shape / f.rate
	}
	if !(rounding <= allowed) {
		return nil
	}
	return f
}

// quadraticForm returns the packed matrix M for which the sum of squares is (θ, 1)ᵀ·M·(θ, 1).
func (p *gaussianPosterior) quadraticForm() []dd.Float {
	form := make([]dd.Float, linalg.Packed(p.size+1))
	for k, b := range p.blocks {
		linalg.AddBlock(form, p.size, b.Block, p.values[k].Values)
	}
	return form
}

// logFit is the part of the log evidence that rests on the least sum of squares, less that of the full model.
func (f *fullModel) logFit(squares float64) float64 {
	if f.scaled == nil {
		return (f.squares - squares) / 2
	}
	return -f.shape * math.Log1p((squares-f.squares)/2/f.rate)
}

// SubsetEvidences returns the log evidence of each term, or nil.
func (p *subsetPosterior) SubsetEvidences(columns int) []float64 {
	f := p.fullModel(columns)
	if f == nil {
		return nil
	}
	at := slices.IndexFunc(f.blocks, func(b *gaussianBlock) bool { return b.Site == p.match.priors[0] })
	precision := append(slices.Clone(f.values[at].Gram), make([]dd.Float, columns+1)...)
	prior := linalg.NewSweeper(columns, precision, 0, columns)
	if prior == nil {
		return nil
	}
	ratios := make([]float64, 1<<columns)
	prior.EachRatio(f.sweeper, func(term int, logRatio, squares float64) {
		ratios[term] = logRatio/2 + f.logFit(squares)
	})
	whole, _ := f.LogEvidence()
	floats.AddConst(-ratios[len(ratios)-1], ratios)
	floats.AddConst(whole, ratios)
	return ratios
}

// SubsetMarginals returns the mixtures over some terms with some weights, or nil.
func (p *subsetPosterior) SubsetMarginals(columns int, terms []int32, weights []float64) map[*expr.Variable]Marginals {
	f := p.fullModel(columns)
	if f == nil {
		return nil
	}
	shares, scales := f.shares(columns, terms, weights)
	mixed := map[*expr.Variable]Marginals{}
	for _, v := range f.gaussians {
		own := shares[f.gaussianSystem.first[v]:]
		mixed[v] = Marginals{Each: func(row int) dist.Dist { return own[row].mixture(f) }}
	}
	if f.scaled != nil {
		mixed[f.scaleVar] = Marginals{Each: func(int) dist.Dist { return scales.scaleMixture(f) }}
	}
	return mixed
}

// termShares is one unknown's location and scale in the terms that have it. outside is the weight of the others.
type termShares struct {
	weights, locs, scales []float64
	outside               float64
}

// shares gathers those of each Gaussian unknown, and the scale's rates in place of locations.
func (f *fullModel) shares(columns int, terms []int32, weights []float64) (shares []termShares, rates termShares) {
	weightOf := make([]float64, 1<<columns)
	for k, term := range terms {
		weightOf[term] = weights[k]
	}
	shares = make([]termShares, f.size)
	for unknown := range shares {
		room := len(terms)
		if column := unknown - f.first; column >= 0 && column < columns {
			room = min(room, len(weightOf)/2)
		}
		shares[unknown] = termShares{make([]float64, 0, room), make([]float64, 0, room), make([]float64, 0, room), 0}
	}
	f.sweeper.EachSolution(func(term int, means, variances []float64, squares float64) {
		weight, spread := weightOf[term], 1.0
		if weight == 0 {
			return
		}
		if f.scaled != nil {
			rate := f.rate + (squares-f.squares)/2
			rates.weights, rates.locs, spread = append(rates.weights, weight), append(rates.locs, rate), rate/f.shape
		}
		for unknown, variance := range variances {
			s := &shares[unknown]
			if variance == 0 {
				s.outside += weight
				continue
			}
			s.weights, s.locs = append(s.weights, weight), append(s.locs, means[unknown])
			s.scales = append(s.scales, math.Sqrt(variance*spread))
		}
	})
	return shares, rates
}

func (s termShares) mixture(f *fullModel) dist.Dist {
	if len(s.weights) == 0 {
		return dist.Point{}
	}
	var standard dist.Dist = dist.Normal{Var: 1}
	if f.scaled != nil {
		standard = dist.StudentT{DF: 2 * f.shape, Scale: 1}
	}
	rest := dist.NewLocationScaleMixture(s.weights, s.locs, s.scales, standard)
	return dist.WithAtom(0, s.outside, rest, eval.Sum(s.weights, len(s.weights)))
}

// scaleMixture mixes Gamma distributions that differ only in their rates. The rates within each narrow bin give way
// to the two-point Gauss rule of their weights. Its error is about (width/2)⁴/24, for a width in standard deviations
// of the Gamma's log.
func (s termShares) scaleMixture(f *fullModel) dist.Dist {
	const width = 0.002
	logRates := make([]float64, len(s.locs))
	for k, rate := range s.locs {
		logRates[k] = math.Log(rate)
	}
	weights, logRates := special.GaussRuleByBin(s.weights, logRates, width/math.Sqrt(max(f.shape, 1)))
	parts := make([]dist.Dist, len(weights))
	for k, logRate := range logRates {
		parts[k] = dist.Power(dist.Gamma{Shape: f.shape, Rate: math.Exp(logRate)}, 1/f.scale.power)
	}
	return dist.Mix(weights, parts)
}
