package conjugacy

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
)

// Explain shows that the counts add to the prior's alpha.
func (m dirichletMatch) Explain(l *Lesson) {
	n, v := l.Notation, m.kernel.variable
	typical := l.typical(v)
	p, category := n.Show(typical), n.Show(typical.Args[len(typical.Args)-1])
	count, alpha := words("count").Sub(category), words("prior alpha").Sub(category)
	over := func(body *formula) *formula { return derivation.Operator("Σ", body, category) }
	logP, constant := derivation.Call("log", p), words("constant")
	if len(v.Shape) > 1 {
		l.Say("Each vector of probabilities in {} is updated apart, from its own rows.", n.Unknown(v))
	}
	l.Step("Log-likelihood")
	l.Say("The data matter only through how often each category {} occurs.", category)
	l.Show(logLikelihood(), over(count.Times(logP)).Plus(constant))
	if l.Estimate != "" {
		l.Step("Maximum")
		if l.Estimate == "map" {
			count = derivation.Sum(alpha, count, number(-1))
		}
		l.Say("The probabilities must add up to 1, so the peak is at:")
		l.Show(l.estimateOf(p), count.Over(over(count)))
		return
	}
	l.Step("Update")
	l.Say("The log prior is made of the same terms, so the posterior is a Dirichlet too:")
	l.Show(logPrior(), over(alpha.Minus(number(1)).Times(logP)).Plus(constant))
	if s := n.Statement(l.Part.Priors(v)[0].Factor); s != nil && len(l.Part.Priors(v)) == 1 {
		l.Show(alpha, n.Show(s.Args[0]))
	}
	updated := words("posterior alpha").Sub(category)
	l.Show(updated, alpha.Plus(count))
	l.Show(words("posterior mean").Sub(category), updated.Over(over(updated)))
	l.Show(l.posteriorOf(n.Unknown(v)).Follows(derivation.Call("Dirichlet", words("posterior alpha"))))
	posterior, _ := l.Posterior.(*dirichletPosterior)
	priorTotal, dataTotal := math.NaN(), math.NaN()
	if posterior != nil {
		priorTotal, dataTotal = posterior.tabulate(l)
	}
	l.Step("Meaning")
	l.Say("The prior counts as observations already made, so each posterior mean is a weighted average of the prior's share and the data's.")
	if len(v.Shape) > 1 && posterior != nil {
		l.Say("The weights are those of the vector that holds {}.", derivation.Code(l.Env.ElementName(v, 0)))
	}
	priorSize, dataSize := l.Work(words("prior size"), over(alpha), priorTotal), l.Work(words("data size"), over(count), dataTotal)
	l.Work(words("weight on the data"), dataSize.Over(priorSize.Plus(dataSize)), dataTotal/(priorTotal+dataTotal))
	l.Say("Each {} alone is a Beta: its own posterior alpha against the sum of the others.", p)
}

// tabulate shows each category's numbers, and returns the first vector's totals of alpha and of the counts.
func (p *dirichletPosterior) tabulate(l *Lesson) (priorTotal, dataTotal float64) {
	counts := make([]float64, len(p.alpha))
	for at, site := range p.bound.sites {
		for k := range site.adds {
			if l.isData(site.Site) {
				scatter(counts, site.elements[k], p.totals.bySite[at][k], site.cells)
			}
		}
	}
	l.Tabulate(derivation.Headings("unknown", "prior alpha", "count", "posterior alpha", "posterior mean"), len(counts), func(k int) []*formula {
		mean := p.Marginals(p.bound.variable, []int32{int32(k)}).At(0).Mean()
		return derivation.Cells(l.Env.ElementName(p.bound.variable, k), p.alpha[k]-counts[k], counts[k], p.alpha[k], mean)
	})
	dataTotal = eval.Sum(counts[:p.width], p.width)
	return p.sums[0] - dataTotal, dataTotal
}
