package conjugacy

import (
	"math"
	"math/bits"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// subsetSweep solves all the terms of a Sum over the columns of a GPrior at once, where the Gaussian rule would
// solve each afresh. The precision Q of a subset is a principal submatrix of that of all the columns, and so is its
// prior's, P. Its log evidence is (log|P| − log|Q|)/2 and a function of its least sum of squares, up to a constant.
// A linalg.Sweeper gives all three for every subset. Bit k of a term says whether column k is in it.
type subsetSweep struct {
	part  int // of the Sum's Given
	prior *Site
	// byCount marks the parts that depend only on how many columns are in, as z[k] ~ Bernoulli(p) does.
	byCount []bool
}

// newSubsetSweep returns nil unless the Sum is over just the indicators of one GPrior, in a small system.
func newSubsetSweep(b *boundSum) *subsetSweep {
	const mostUnknowns = 200
	z, s := b.Held[0], &subsetSweep{part: -1}
	if len(b.Held) > 1 || len(z.Fixed) > 0 || b.ranges[z] != (expr.Interval{Lo: 0, Hi: 1}) {
		return nil
	}
	for k, node := range b.Given.Parts {
		part := node.(*Piece).Part
		s.byCount = append(s.byCount, isExchangeable(part, z))
		m, ok := node.(*Piece).Match.(*subsetMatch)
		if !ok {
			continue
		}
		size, include := 0, m.priors[0].include
		for _, v := range m.gaussians {
			size += Size(b.env, v) + mostUnknowns*len(v.Fixed)
		}
		usesZ := func(site *Site) bool {
			bare := *site
			bare.include = nil
			return slices.Contains(expr.Variables(bare.Formulas()...), z)
		}
		if len(m.priors) == 1 && include.Op == expr.Ref && include.Args[0].Op == expr.Index && size <= mostUnknowns &&
			(m.scale == nil || Size(b.env, m.scaleVar) == 1) && !slices.ContainsFunc(part.Sites, usesZ) {
			s.part, s.prior = k, m.priors[0]
		}
	}
	if s.part < 0 {
		return nil
	}
	return s
}

// isExchangeable reports whether a part has z only in one prior, which is the same for all its elements.
func isExchangeable(part *Part, z *expr.Variable) bool {
	lacksZ := func(site *Site) bool { return !slices.Contains(site.Vars, z) }
	withZ := slices.DeleteFunc(slices.Clone(part.Sites), lacksZ)
	if len(withZ) != 1 || withZ[0].Factor.Var != z || withZ[0].whole != nil {
		return false
	}
	priors := 0
	for _, f := range part.Model.Factors {
		if f.Var == z {
			priors++
		}
	}
	site := withZ[0]
	same := expr.Replace(site.LogDensity, site.Subject, site.Subject.Graph().Const(0.5))
	return priors == 1 && !same.Has(expr.Cells) && !slices.Contains(expr.Variables(same), z)
}

// withCount returns a part's posterior where the first so many columns are in.
func (p *SumPosterior) withCount(part, count int) (Posterior, error) {
	held := p.newValues(p.outer, p.Held)
	p.store(1<<count-1, held)
	return p.solvers[part](held)
}

// addEvidence adds what it can to the terms' log weights, and returns the parts that are left.
func (s *subsetSweep) addEvidence(p *SumPosterior) (left []int) {
	for _, part := range p.order {
		if (!s.byCount[part] || !addByCount(p, part)) && (part != s.part || !s.addBySweeps(p)) {
			left = append(left, part)
		}
	}
	return left
}

func addByCount(p *SumPosterior, part int) bool {
	byCount := make([]float64, len(p.digits)+1)
	for count := range byCount {
		posterior, err := p.withCount(part, count)
		if err == nil {
			byCount[count], err = posterior.LogEvidence()
		}
		if err != nil || isUndefined(byCount[count]) {
			return false
		}
	}
	for term := range p.logWeights {
		p.logWeights[term] += byCount[bits.OnesCount(uint(term))]
	}
	return true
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
func (s *subsetSweep) fullModel(p *SumPosterior) *fullModel {
	const allowed = 1e-9 // the error in a log weight
	posterior, err := p.withCount(s.part, len(p.digits))
	if err == nil {
		_, err = posterior.LogEvidence()
	}
	if err != nil {
		return nil
	}
	f := &fullModel{gaussianPosterior: posterior.(*subsetPosterior).gaussianPosterior}
	f.first = f.gaussianSystem.first[s.prior.Factor.Var]
	if f.sweeper = linalg.NewSweeper(f.size, f.quadraticForm(), f.first, len(p.digits)); f.sweeper == nil {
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

func (s *subsetSweep) addBySweeps(p *SumPosterior) bool {
	f, columns := s.fullModel(p), len(p.digits)
	if f == nil {
		return false
	}
	at := slices.IndexFunc(f.blocks, func(b *gaussianBlock) bool { return b.Site == s.prior })
	precision := append(slices.Clone(f.values[at].Gram), make([]dd.Float, columns+1)...)
	prior := linalg.NewSweeper(columns, precision, 0, columns)
	if prior == nil {
		return false
	}
	ratios := make([]float64, p.terms)
	prior.EachRatio(f.sweeper, func(term int, logRatio, squares float64) {
		ratios[term] = logRatio/2 + f.logFit(squares)
	})
	whole, _ := f.LogEvidence()
	for term, ratio := range ratios {
		p.logWeights[term] += whole + (ratio - ratios[p.terms-1])
	}
	return true
}

// marginals returns the mixtures for the unknowns of a part, or nil if it has no quick way to them.
func (s *subsetSweep) marginals(p *SumPosterior, part int) map[*expr.Variable]Marginals {
	if s.byCount[part] {
		return marginalsByCount(p, part)
	}
	if part != s.part {
		return nil
	}
	f := s.fullModel(p)
	if f == nil {
		return nil
	}
	shares, scales := f.shares(p)
	mixed := map[*expr.Variable]Marginals{}
	for _, v := range f.gaussians {
		own := shares[f.gaussianSystem.first[v]:]
		mixed[v] = remembered(Marginals{Each: func(row int) dist.Dist { return own[row].mixture(f) }}, Size(p.env, v))
	}
	if f.scaled != nil {
		mixed[f.scaleVar] = remembered(Marginals{Each: func(int) dist.Dist { return scales.scaleMixture(f) }}, 1)
	}
	return mixed
}

func marginalsByCount(p *SumPosterior, part int) map[*expr.Variable]Marginals {
	m, weights := p.mixture(), make([]float64, len(p.digits)+1)
	for k, term := range m.terms {
		weights[bits.OnesCount32(uint32(term))] += m.weights[k]
	}
	mixed := map[*expr.Variable]Marginals{}
	for _, v := range p.Given.Parts[part].Covers().Vars {
		var kept []float64
		var terms []Marginals
		for count, weight := range weights {
			if posterior, _ := p.withCount(part, count); weight > 0 {
				kept, terms = append(kept, weight), append(terms, posterior.Marginals(v, allElements(p.env, v)))
			}
		}
		mixed[v] = Mix(kept, terms)
	}
	return mixed
}

// termShares is one unknown's location and scale in the terms that have it. outside is the weight of the others.
type termShares struct {
	weights, locs, scales []float64
	outside               float64
}

// shares gathers those of each Gaussian unknown, and the scale's rates in place of locations.
func (f *fullModel) shares(p *SumPosterior) (shares []termShares, rates termShares) {
	m, weightOf := p.mixture(), make([]float64, p.terms)
	for k, term := range m.terms {
		weightOf[term] = m.weights[k]
	}
	shares = make([]termShares, f.size)
	for unknown := range shares {
		room := len(m.terms)
		if column := unknown - f.first; column >= 0 && column < len(p.digits) {
			room = min(room, p.terms/2)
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
