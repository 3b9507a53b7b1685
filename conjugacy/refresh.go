package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Rereads reports whether a match's Solver reads the sums and maxima of its cells through Env.Columns at each call,
// and keeps none from Bind. When only those change, it then serves without being bound again.
func Rereads(match Match) bool {
	switch match.(type) {
	case *kernel, dirichletMatch:
		return true
	}
	return false
}

// Refresh brings the marginals and draws of a Posterior up to date in place, if its match Rereads and nothing is held.
// Its evidence stays as it was. If it reports false, the posterior is spoilt, and the Solver must give another.
func Refresh(posterior Posterior) bool {
	p, isPair := posterior.(*kernelPosterior)
	return isPair && p.refresh()
}

// refreshed is the working memory of a pair's posterior that is kept up to date.
type refreshed struct {
	params    *eval.Runner
	inputs    [][]float64
	marginals []dist.Dist
}

func (p *kernelPosterior) refresh() bool {
	if p.refreshed == nil {
		p.startRefreshing()
	}
	for k, site := range p.sites {
		if site.Factor.Observed() {
			p.bySite[k] = site.columns(nil)
		}
	}
	p.addTo(p.totals, func(*Site) bool { return true })
	r := p.refreshed
	r.inputs = p.familyInputs(r.inputs[:0], p.multiples, p.lower, true)
	params := r.params.Run(eval.Inputs{Rows: p.size, Columns: r.inputs})
	for element := range p.size {
		changed := false
		for j, column := range params {
			x := eval.At(column, element)
			changed, p.members[j][element] = changed || x != p.members[j][element], x
		}
		if _, fixed := p.fixed[element]; changed && !fixed {
			if !p.valid(p.members, element) {
				return false
			}
			r.marginals[element] = p.newMarginal(element)
		}
	}
	return !math.IsNaN(p.rest - p.rest)
}

func (p *kernelPosterior) startRefreshing() {
	r := &refreshed{params: eval.Compile(p.params, eval.BindCells).NewRunner()}
	for element := range p.size {
		r.marginals = append(r.marginals, p.newMarginal(element))
	}
	// A column may be shared by all elements, or be one of the multiples.
	for j, column := range p.members {
		p.members[j] = slices.Repeat(column, p.size/len(column))
	}
	p.refreshed = r
}
