package formula

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// effect is one number that each group has of its own.
type effect struct {
	words       []string // for its name
	multipliers []string
	sd          float64 // of the prior on its sd
}

// effectsOf lists a grouping's effects. A factor gives one for each of its labels, but for a baseline.
func (w *writer) effectsOf(g grouping) (effects []effect) {
	d := w.designOf(g.effects)
	if g.effects.hasIntercept() {
		effects = append(effects, effect{sd: d.priorSD(nil, w.spread)})
	}
	for _, t := range g.effects.ordered() {
		factors, numbers := t.split()
		own := []effect{{words: numbers.texts(), multipliers: numbers.texts(), sd: d.priorSD(t, w.spread)}}
		for _, factor := range factors {
			own = w.byLabel(own, factor, g.effects.hasBaseline(t, factor))
		}
		effects = append(effects, own...)
	}
	return effects
}

func (w *writer) byLabel(effects []effect, factor variable, hasBaseline bool) (each []effect) {
	const mostEffects = 12 // whose sds and correlations come to 78 numbers
	labels := w.labels[factor.text]
	if hasBaseline {
		labels = labels[1:]
	}
	if len(effects)*len(labels) > mostEffects {
		fault.Raise(fmt.Errorf("formula: %s gives each group more than %d effects; write it as a group, "+
			"as in (1 | g:%[1]s)",
			factor.text, mostEffects))
	}
	for _, e := range effects {
		for _, label := range labels {
			each = append(each, effect{
				words:       append(slices.Clip(e.words), factor.text, label),
				multipliers: append(slices.Clip(e.multipliers), factor.text+" == "+quoted(label)), sd: e.sd,
			})
		}
	}
	return each
}

func (w *writer) writeGroup(g grouping) {
	for _, factor := range g.by {
		w.checkVaries(factor)
	}
	by, subscripts, effects := g.by.texts(), indexes(len(g.by)), w.effectsOf(g)
	groups := strings.Join(by, " and ")
	var names, sds []string
	for k, e := range effects {
		words := slices.Concat(by, e.words)
		names, sds = append(names, w.name(append([]string{"u"}, words...)...)),
			append(sds, w.name(append([]string{"sd"}, words...)...))
		own, spread := element(names[k], subscripts), sds[k]
		if len(e.multipliers) == 0 {
			w.paragraph("Each %s has its own shift, and %s says how much they differ.", groups, spread)
		} else {
			w.paragraph("Each %s has its own extra slope on %s.", groups, strings.Join(e.multipliers, " and "))
		}
		switch {
		case k == 0 || !g.correlated:
			w.line("%s ~ HalfNormal(sd=%s)", spread, width(e.sd))
			w.line("%s ~ Normal(0, sd=%s)", own, spread)
		case len(effects) == 2:
			rho := w.name(append([]string{"cor"}, by...)...)
			w.comment("%s is its correlation with %s. The pair is bivariate Normal, written as one given the other.",
				rho, names[0])
			w.line("%s ~ HalfNormal(sd=%s)", spread, width(e.sd))
			w.line("%s ~ Uniform(-1, 1)", rho)
			w.line("%s ~ Normal(%s*%s/%s*%s,\n  var=%[3]s^2*(1 - %[2]s^2))", own, rho, spread, sds[0],
				element(names[0], subscripts))
		default:
			w.writeRegressedEffect(own, spread, effects[:k+1], names[:k], subscripts)
		}
		w.predictor = append(w.predictor, times(element(names[k], by), e.multipliers))
	}
}

// writeRegressedEffect lets the last of some effects be correlated with the earlier ones. Regressing each on those
// before it allows any covariance matrix, as its Cholesky factor does.
func (w *writer) writeRegressedEffect(own, spread string, effects []effect, earlier, subscripts []string) {
	last := effects[len(effects)-1]
	w.comment("It may follow the effects above, and %s is the spread that they leave.", spread)
	var mean []string
	for k, name := range earlier {
		slope := w.name(strings.Split(own, "[")[0], "on", name)
		w.line("%s ~ Normal(0, sd=%s)", slope, width(last.sd/effects[k].sd))
		mean = append(mean, slope+"*"+element(name, subscripts))
	}
	w.line("%s ~ HalfNormal(sd=%s)", spread, width(last.sd))
	w.line("%s ~ Normal(%s, sd=%s)", own, strings.Join(mean, " + "), spread)
}
