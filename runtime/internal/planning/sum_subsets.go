package planning

import (
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// subsetMatch is a Match that may be able to solve every subset of some columns at once. Its Posterior with all the
// columns in is then a subsetPosterior. Bit k of a term says whether column k is in it.
type subsetMatch interface {
	Sweeps(env Env, indicators *expr.Variable) bool
}

// subsetPosterior gives the results of the subsets of its columns, or nil where that would lose digits.
type subsetPosterior interface {
	SubsetEvidences(columns int) []float64
	SubsetMarginals(columns int, terms []int32, weights []float64) map[*expr.Variable]Marginals
}

// subsetSweep solves all the terms of a Sum over the columns of a GPrior at once, where the Gaussian rule would
// solve each afresh.
type subsetSweep struct {
	part int // of the Sum's Given
	// byCount marks the parts that depend only on how many columns are in, as z[k] ~ Bernoulli(p) does.
	byCount []bool
}

// newSubsetSweep returns nil unless the Sum is over just the indicators of one GPrior, in a small system.
func newSubsetSweep(b *boundSum) *subsetSweep {
	z, s := b.Held[0], &subsetSweep{part: -1}
	if len(b.Held) > 1 || len(z.Fixed) > 0 || b.ranges[z] != (expr.Interval{Lo: 0, Hi: 1}) {
		return nil
	}
	for k, node := range b.Given.Parts {
		part := node.(*Piece).Part
		s.byCount = append(s.byCount, isExchangeable(part, z))
		if m, ok := node.(*Piece).Match.(subsetMatch); ok && m.Sweeps(b.env, z) {
			s.part = k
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
	if len(withZ) != 1 || withZ[0].Factor.Var != z || withZ[0].Whole() != withZ[0] {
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
		if err != nil || numeric.UndefinedLog(byCount[count]) {
			return false
		}
	}
	for term := range p.logWeights {
		p.logWeights[term] += byCount[bits.OnesCount(uint(term))]
	}
	return true
}

func marginalsByCount(p *SumPosterior, part int) map[*expr.Variable]Marginals {
	m, weights := p.mixture(), make([]float64, len(p.digits)+1)
	for k, term := range m.terms {
		weights[bits.OnesCount32(uint32(term))] += m.weights[k]
	}
	mixed := map[*expr.Variable]Marginals{}
	for _, v := range p.Given.Parts[part].Covers().Vars {
		elements := numeric.Count(0, conjugacy.Size(p.env, v))
		var kept []float64
		var terms []Marginals
		for count, weight := range weights {
			if posterior, _ := p.withCount(part, count); weight > 0 {
				kept, terms = append(kept, weight), append(terms, posterior.Marginals(v, elements))
			}
		}
		mixed[v] = Mix(kept, terms)
	}
	return mixed
}

func (s *subsetSweep) addBySweeps(p *SumPosterior) bool {
	full, err := p.withCount(s.part, len(p.digits))
	if err != nil {
		return false
	}
	logEvidences := full.(subsetPosterior).SubsetEvidences(len(p.digits))
	if logEvidences != nil {
		floats.Add(p.logWeights, logEvidences)
	}
	return logEvidences != nil
}

// marginals returns the mixtures for the unknowns of a part, or nil if it has no quick way to them.
func (s *subsetSweep) marginals(p *SumPosterior, part int) map[*expr.Variable]Marginals {
	if s.byCount[part] {
		return marginalsByCount(p, part)
	}
	if part != s.part {
		return nil
	}
	full, err := p.withCount(part, len(p.digits))
	if err != nil {
		return nil
	}
	mixed := full.(subsetPosterior).SubsetMarginals(len(p.digits), p.mixture().terms, p.Weights())
	for v, marginals := range mixed {
		mixed[v] = remembered(marginals, conjugacy.Size(p.env, v))
	}
	return mixed
}
