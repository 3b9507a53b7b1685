package conjugacy

import (
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// subsetMatch is the Gaussian rule where a GPrior includes only some of its columns. A coefficient that is left out
// keeps its place in the system, with a standard Normal prior that nothing informs, and so adds nothing to the
// evidence. The other sites, and the posterior, see it multiplied by 0.
type subsetMatch struct {
	*gaussianMatch
	priors []*Site         // those with include=
	masked map[*Site]*Site // each site of the part, as the Gaussian rule sees it
	whole  *Part
}

func hasInclude(site *Site) bool { return site.include != nil }

func matchSubset(part *Part) (Match, *Mismatch) {
	m := &subsetMatch{masked: map[*Site]*Site{}, whole: part}
	for _, site := range part.Sites {
		if !hasInclude(site) {
			continue
		}
		if m.priors = append(m.priors, site); !part.Free(site.Factor.Var) || len(part.FreeIn(site.include)) > 0 {
			return nil, &Mismatch{
				Site: site, Blame: part.FreeIn(site.include),
				Reason: "with include=, the coefficients of a GPrior can enter " +
					"only the mean of a Normal, and linearly",
				Nearest: "For other regressions, write each term as z[k]*b[k]*x, with a Normal prior on b.",
			}
		}
	}
	mask := expr.NewRewriter(func(n *expr.Node) *expr.Node {
		for _, prior := range m.priors {
			if n.Op == expr.Ref && n.Var == prior.Factor.Var {
				return expr.Substitute(prior.include, map[int]*expr.Node{expr.EventRow: n.Args[0]}).Times(n)
			}
		}
		return nil
	})
	inner := *part
	inner.Sites = nil
	for _, site := range part.Sites {
		m.masked[site] = site
		if !hasInclude(site) && slices.ContainsFunc(site.Vars, m.isMasked) {
			m.masked[site] = site.Rewritten(mask)
			m.masked[site].whole = site.Whole()
		}
		inner.Sites = append(inner.Sites, m.masked[site])
	}
	match, mismatch := gaussianRule{}.Match(&inner)
	if match == nil {
		return nil, mismatch
	}
	m.gaussianMatch = match.(*gaussianMatch)
	return m, nil
}

func (m *subsetMatch) isMasked(v *expr.Variable) bool {
	return slices.ContainsFunc(m.priors, func(prior *Site) bool { return prior.Factor.Var == v })
}

func (m *subsetMatch) Bind(env Env) (Solver, error) {
	solver, err := m.gaussianMatch.Bind(env)
	if err != nil {
		return nil, err
	}
	var includes []func(expr.Values) []float64
	for _, prior := range m.priors {
		includes = append(includes, env.Events(prior, prior.include, 1))
	}
	return func(held expr.Values) (Posterior, error) {
		inner, err := solver(held)
		if err != nil {
			return nil, err
		}
		p := &subsetPosterior{inner.(*gaussianPosterior), m, map[*expr.Variable][]float64{}}
		for k, prior := range m.priors {
			p.included[prior.Factor.Var] = includes[k](held)
		}
		return p, nil
	}, nil
}

// subsetDesign returns XᵀX with the identity in the rows and columns that are left out.
func subsetDesign(gram []dd.Float, included []float64) []dd.Float {
	design := make([]dd.Float, len(gram))
	for i, in := range included {
		design[linalg.Packed(i)+i] = dd.From(1)
		for j := 0; j <= i && in != 0; j++ {
			if included[j] != 0 {
				design[linalg.Packed(i)+j] = gram[linalg.Packed(i)+j]
			}
		}
	}
	return design
}

type subsetPosterior struct {
	*gaussianPosterior
	match    *subsetMatch
	included map[*expr.Variable][]float64
}

// mask returns, for some elements of an unknown, 1 where they are in the model. It is nil if all are.
func (p *subsetPosterior) mask(v *expr.Variable, elements []int32) (mask []float64) {
	if included := p.included[v]; included != nil {
		for _, element := range elements {
			mask = append(mask, included[element])
		}
	}
	return mask
}

func (p *subsetPosterior) Marginals(v *expr.Variable, elements []int32) Marginals {
	marginals := p.gaussianPosterior.Marginals(v, elements)
	for row, in := range p.mask(v, elements) {
		if in == 0 {
			marginals.Loc[row], marginals.Var[row] = 0, 0
		}
	}
	return marginals
}

func (p *subsetPosterior) Combine(c Combination) Marginals {
	c.Coefs = slices.Clone(c.Coefs)
	for k, v := range c.Vars {
		if mask := p.mask(v, c.Elements[k]); len(mask) > 1 || len(mask) == 1 && mask[0] == 0 {
			c.Coefs[k] = mapColumns(c.Coefs[k], mask, multiply)
		}
	}
	return p.gaussianPosterior.Combine(c)
}

func (p *subsetPosterior) Draw(rng *rand.Rand, into expr.Values) {
	p.gaussianPosterior.Draw(rng, into)
	for v, included := range p.included {
		for element := range into[v.ID] {
			if eval.At(included, element) == 0 {
				into[v.ID][element] = 0
			}
		}
	}
}

// Mode has no answer, since densities over different numbers of coefficients cannot be compared.
func (p *subsetPosterior) Mode(expr.Values) (float64, error) {
	return 0, p.part.Model.Source.Errorf(p.match.priors[0].Factor.Span,
		"map has no meaning with include=, since each subset has a density in a different number of coefficients").
		WithHint("The report gives each predictor's probability of being included.")
}

func (p *subsetPosterior) LeaveOut(site *Site) []float64 {
	return p.gaussianPosterior.LeaveOut(p.match.masked[site])
}
