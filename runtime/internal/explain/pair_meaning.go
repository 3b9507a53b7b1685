package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// meanRatio is a family's mean as top/bottom, where both are affine in the multiples.
type meanRatio struct{ top, bottom, size, meaning string }

func (t *pairWriter) meanRatio() (meanRatio, bool) {
	switch terms := t.Pair.Terms; {
	case slices.Equal(terms, conjugacy.Beta().Terms):
		return meanRatio{"c1 + 1", "c1 + c2 + 2", "trials", "trials made"}, true
	case slices.Equal(terms, conjugacy.Gamma().Terms) && t.Power == 1:
		return meanRatio{"c1 + 1", "-c2", "exposure", "events counted, over some exposure,"}, true
	case slices.Equal(terms, conjugacy.Gamma().Terms) && t.Power == -1:
		return meanRatio{"-c2", "c1 - 2", "size", "a sample taken"}, true
	}
	return meanRatio{}, false
}

// quantity is a written formula with the value that the rule's numbers give it.
type quantity struct {
	node  *expr.Node
	value float64
}

// at gives a formula in the multiples.
func (t *pairWriter) at(text string, m multiples) quantity {
	n := t.notation
	value := n.formula(text, map[string]*expr.Node{"c1": n.Graph.Const(m.values[0]), "c2": n.Graph.Const(m.values[1])})
	return quantity{n.formula(text, map[string]*expr.Node{"c1": m.formulas[0], "c2": m.formulas[1]}), n.value(value)}
}

// addedBy gives what the data add to a formula that is affine in the multiples.
func (t *pairWriter) addedBy(text string) quantity {
	total, origin := quantity{node: t.notation.Graph.Const(0)}, t.at(text, t.noMultiples())
	for _, row := range t.rows {
		with := t.at(text, row.multiples)
		added := t.sums.Add(row.statement, with.node.Minus(origin.node), with.value-origin.value)
		total = quantity{total.node.Plus(added), total.value + with.value - origin.value}
	}
	return quantity{flatSum(total.node), total.value}
}

// interpretation returns what shows the posterior mean as a weighted average. It adds the statistics for that at once.
func (t *pairWriter) interpretation() func() {
	ratio, known := t.meanRatio()
	if !known || t.estimate != "" {
		return func() {}
	}
	dataTop, dataSize := t.addedBy(ratio.top), t.addedBy(ratio.bottom)
	return func() { t.interpret(ratio, dataTop, dataSize) }
}

// interpret adds nothing unless the prior and the data each have a mean.
func (t *pairWriter) interpret(ratio meanRatio, dataTop, dataSize quantity) {
	n, mean := t.notation, math.NaN()
	priorTop, priorSize := t.at(ratio.top, t.prior), t.at(ratio.bottom, t.prior)
	if t.posterior == nil {
		priorTop.value, priorSize.value = n.value(priorTop.node), n.value(priorSize.node)
	} else {
		mean = t.marginal(t.Var, t.element).Mean()
	}
	if priorTop.value <= 0 || priorSize.value <= 0 || dataSize.value <= 0 {
		return
	}
	t.Step("Meaning")
	t.Say("The prior acts like " + ratio.meaning +
		" before the data. So the posterior mean is a weighted average of the prior mean and the data's own estimate:")
	total := priorSize.value + dataSize.value
	prior := source{size: t.Work(words("prior "+ratio.size), n.tidy(priorSize.node), priorSize.value),
		share: priorSize.value / total}
	data := source{size: t.Work(words("data "+ratio.size), n.tidy(dataSize.node), dataSize.value),
		share: dataSize.value / total}
	prior.mean = t.Work(words("prior mean"), n.ratio(priorTop.node, priorSize.node), priorTop.value/priorSize.value)
	data.mean = t.Work(words("data estimate"), n.ratio(dataTop.node, dataSize.node), dataTop.value/dataSize.value)
	t.weigh(prior, data, prior.size.Plus(data.size), mean)
}

// maximise shows where the density peaks.
func (t *pairWriter) maximise() {
	n, pair, value := t.notation, t.Pair, math.NaN()
	if t.posterior != nil {
		value = t.mode[t.Var.ID][t.element]
	}
	if t.estimate == "map" {
		t.Say("With the log prior added, the function to maximise is:")
		t.Show(logPosterior(), t.logKernel(t.prior, t.data))
	}
	names := t.total(false)
	var top, bottom string
	switch {
	case slices.Equal(pair.Terms, conjugacy.Beta().Terms):
		top, bottom = "c1", "c1 + c2"
	case slices.Equal(pair.Terms, conjugacy.Gamma().Terms):
		top, bottom = "c1", "-c2"
	default:
		distribution := mathtext.Call(pair.Family.Name)
		for _, text := range pair.Params {
			distribution.Args = append(distribution.Args, n.tidy(t.notation.formula(text, names)))
		}
		t.Say("This peaks at the mode of the distribution that has the same log density:")
		t.Show(distribution)
		t.Show(t.estimateOf(t.name()), t.estimateOf(t.name()).Worth(value).Value)
		return
	}
	if t.Power < 0 {
		top, bottom = bottom, top
	}
	t.Say("Its slope is zero at:")
	t.Work(t.estimateOf(t.name()),
		n.ratio(t.notation.formula(top, names), t.notation.formula(bottom, names)).Raised(1/math.Abs(t.Power)), value)
}
