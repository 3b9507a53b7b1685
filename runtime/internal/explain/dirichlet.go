package explain

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// writeDirichlet shows that the counts add to the prior's alpha.
func (w *partWriter) writeDirichlet(working *conjugacy.DirichletWorking) {
	n, v := w.notation, w.part.Vars[0]
	typical := w.notation.element(v)
	p, category := n.show(typical), n.show(typical.Args[len(typical.Args)-1])
	count, alpha := words("count").Sub(category), words("prior alpha").Sub(category)
	over := func(body *formula) *formula { return mathtext.Operator("Σ", body, category) }
	logP, constant := mathtext.Call("log", p), words("constant")
	if len(v.Shape) > 1 {
		w.Say("Each vector of probabilities in {} is updated apart, from its own rows.", n.unknown(v))
	}
	w.Step("Log-likelihood")
	w.Say("The data matter only through how often each category {} occurs.", category)
	w.Show(logLikelihood(), over(count.Times(logP)).Plus(constant))
	if w.estimate != "" {
		w.Step("Maximum")
		if w.estimate == "map" {
			count = mathtext.Sum(alpha, count, number(-1))
		}
		w.Say("The probabilities must add up to 1, so the peak is at:")
		w.Show(w.estimateOf(p), count.Over(over(count)))
		return
	}
	w.Step("Update")
	w.Say("The log prior is made of the same terms, so the posterior is a Dirichlet too:")
	w.Show(logPrior(), over(alpha.Minus(number(1)).Times(logP)).Plus(constant))
	if s := n.statement(w.part.Priors(v)[0].Factor); s != nil && len(w.part.Priors(v)) == 1 {
		w.Show(alpha, n.show(s.Args[0]))
	}
	updated := words("posterior alpha").Sub(category)
	w.Show(updated, alpha.Plus(count))
	w.Show(words("posterior mean").Sub(category), updated.Over(over(updated)))
	w.Show(w.posteriorOf(n.unknown(v)).Follows(mathtext.Call("Dirichlet", words("posterior alpha"))))
	priorTotal, dataTotal := math.NaN(), math.NaN()
	if w.posterior != nil {
		priorTotal, dataTotal = w.tabulateCounts(working)
	}
	w.Step("Meaning")
	w.Say("The prior counts as observations already made, " +
		"so each posterior mean is a weighted average of the prior's share and the data's.")
	if len(v.Shape) > 1 && w.posterior != nil {
		w.Say("The weights are those of the vector that holds {}.", mathtext.Code(w.env.ElementName(v, 0)))
	}
	priorSize, dataSize := w.Work(words("prior size"), over(alpha), priorTotal),
		w.Work(words("data size"), over(count), dataTotal)
	w.Work(words("weight on the data"), dataSize.Over(priorSize.Plus(dataSize)), dataTotal/(priorTotal+dataTotal))
	w.Say("Each {} alone is a Beta: its own posterior alpha against the sum of the others.", p)
}

// tabulateCounts shows each category's numbers, and returns the first vector's totals of alpha and of the counts.
func (w *partWriter) tabulateCounts(d *conjugacy.DirichletWorking) (priorTotal, dataTotal float64) {
	v := w.part.Vars[0]
	header := mathtext.Headings("unknown", "prior alpha", "count", "posterior alpha", "posterior mean")
	w.Tabulate(header, len(d.Counts), func(k int) []*formula {
		mean := w.marginal(v, k).Mean()
		return mathtext.Cells(w.env.ElementName(v, k), d.Alpha[k]-d.Counts[k], d.Counts[k], d.Alpha[k], mean)
	})
	dataTotal = eval.Sum(d.Counts[:d.Width], d.Width)
	return eval.Sum(d.Alpha[:d.Width], d.Width) - dataTotal, dataTotal
}
