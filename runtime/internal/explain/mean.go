package explain

import (
	"math"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// explainMean explains one unknown mean, or one per label: precisions add, and weigh the means.
func (g *gaussianWriter) explainMean() {
	n, v := g.notation, g.means[0]
	element, theta := g.example(v), n.show(g.notation.element(v))
	sums := &statistics{Several: len(g.data) > 1}
	prior, data := g.totalPull(g.priors, element, nil), g.totalPull(g.data, element, sums)
	g.introduceElements(v, element)
	g.showLikelihood()
	g.showStatistics(sums)
	g.Step("Update")

	example := conjugacy.Element{Var: v, Index: element}
	mean := g.Mean(example)
	hasPrior := !prior.precision.Is(0)
	switch {
	case hasPrior:
		g.Say("The log prior and the log-likelihood are both quadratic in {}, so their sum is too, "+
			"and the posterior is Normal. "+
			"Completing the square shows that precisions (reciprocals of variances) add:", theta)
	case g.estimate == "mle":
		g.Say("The log-likelihood is quadratic in {}. Completing the square gives its curvature and its peak:", theta)
	default:
		g.Say("The log-likelihood is quadratic in {}, and a flat prior adds nothing to it, "+
			"so the posterior is Normal. Completing the square gives:", theta)
	}
	var fromPrior source
	if hasPrior {
		fromPrior.size = g.Work(words("prior precision"), n.tidy(prior.precision), prior.precisionValue)
	}
	fromData := source{size: g.Work(words("data precision"), n.tidy(data.precision), data.precisionValue)}
	precision, total := fromData.size, prior.precisionValue+data.precisionValue
	if hasPrior {
		precision = g.Work(words("posterior precision"), fromPrior.size.Plus(fromData.size), g.Precision(example))
		weighted := mathtext.Sum(n.tidy(prior.weighted), n.tidy(data.weighted))
		g.Work(words("posterior mean"), weighted.Over(n.tidy(prior.precision).Plus(n.tidy(data.precision))), mean)
		g.concludeMean(theta, mean, precision)
		g.Step("Meaning")
		g.Say("The posterior mean is an average of the prior mean and the data's own estimate, " +
			"weighted by their precisions:")
		fromPrior.mean = g.Work(words("prior mean"), n.ratio(prior.weighted, prior.precision), prior.target())
		fromData.mean = g.Work(words("data estimate"), n.ratio(data.weighted, data.precision), data.target())
		fromPrior.share, fromData.share = prior.precisionValue/total, data.precisionValue/total
		g.weigh(fromPrior, fromData, precision, mean)
	} else {
		g.Work(g.centre(theta), n.ratio(data.weighted, data.precision), mean)
		g.concludeMean(theta, mean, precision)
	}
	g.explainScale(precision)
	if len(v.Shape) > 0 && g.showsResults() {
		g.Step("All the elements")
		g.showResult(g.unknowns()...)
	}
}

// centre names the peak of the Normal density.
func (g *gaussianWriter) centre(theta *formula) *formula {
	if g.estimate != "" {
		return g.estimateOf(theta)
	}
	return words("posterior mean")
}

func (g *gaussianWriter) concludeMean(theta *formula, mean float64, precision *formula) {
	if g.estimate != "" {
		if len(g.priors) > 0 {
			g.Say("A Normal density peaks at its mean, so that is {}.", g.estimateOf(theta))
		}
		return
	}
	n := g.notation
	variance := n.ratio(g.unit(), n.symbol(valueOr(precision)))
	if g.Scale == nil {
		value := math.NaN()
		if precision.Value != nil {
			value = 1 / precision.Value.Number
		}
		variance = valueOr(g.Work(words("posterior variance"), number(1).Over(precision), value))
	}
	g.Show(g.givenScale(theta).Follows(mathtext.Call("Normal", mathtext.Argument("mean",
		valueOr(words("posterior mean").Worth(mean))), mathtext.Argument("var", variance))))
}

// totalPull adds up what some sites say of an element of the one mean. Priors take no sums, and only
// the one that covers the element counts.
func (g *gaussianWriter) totalPull(sites []*conjugacy.Site, element int, sums *statistics) pull {
	zero := g.notation.Graph.Const(0)
	total := pull{precision: zero, weighted: zero}
	for _, site := range sites {
		for _, ref := range g.written(site).residual.Refs {
			p := g.pullOf(site, ref, element, sums)
			if sums == nil && p.precisionValue != 0 {
				if g.posterior == nil {
					p.precisionValue, p.weightedValue = g.notation.value(p.precision), g.notation.value(p.weighted)
				}
				return p
			} else if sums != nil {
				total.add(p)
			}
		}
	}
	total.precision, total.weighted = flatSum(total.precision), flatSum(total.weighted)
	return total
}
