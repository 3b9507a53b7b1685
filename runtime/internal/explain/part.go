package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

// explainer is the Match of a user's rule that shows its own steps. The posterior is nil with no data.
type explainer interface {
	Explain(section *derivation.Section, posterior conjugacy.Posterior)
}

// partWriter writes the section on one rule.
type partWriter struct {
	*derivation.Section
	notation *notation
	part     *conjugacy.Part
	// env and posterior are nil where there are no data.
	env       conjugacy.Env
	posterior conjugacy.Posterior
	// held lists the unknowns that the part is conditional on.
	held []*expr.Variable
	// predictives are explained elsewhere. They change nothing for the other unknowns.
	predictives map[*expr.Variable]bool
	// estimate is "mle" or "map" where the section is on that, and not on the posterior. Then the posterior may be
	// improper, and mode holds its peak.
	estimate string
	mode     expr.Values
	// again says that the posterior of the same unknowns has been derived above, by the same rule.
	again bool
}

type formula = mathtext.Formula

func number(x float64) *formula  { return mathtext.Number(x) }
func words(text string) *formula { return mathtext.Words(text) }

func logLikelihood() *formula { return words("log-likelihood") }
func logPrior() *formula      { return words("log prior") }
func logPosterior() *formula  { return words("log posterior") }

func (w *partWriter) write(match conjugacy.Match) {
	working := conjugacy.WorkingOf(match, w.posterior)
	_, isPair := working.(*conjugacy.PairWorking)
	if (isPair || working == nil) && w.estimate == "" && !slices.ContainsFunc(w.part.Sites, w.isData) {
		w.Say("No observation depends on {}, so it keeps its prior.", w.notation.Names(w.part.Vars))
		w.showResult(w.part.Vars...)
		return
	}
	if states, ok := match.(*conjugacy.States); ok {
		w.writeStates(states)
		return
	}
	w.writeCases()
	switch working := working.(type) {
	case *conjugacy.PairWorking:
		w.writePair(working)
	case *conjugacy.DirichletWorking:
		w.writeDirichlet(working)
	case *conjugacy.GaussianWorking:
		w.writeGaussian(working)
	case *conjugacy.WishartWorking:
		w.writeWishart(working)
	default:
		w.outline(match)
	}
}

// outline serves a rule whose steps are not known here. match is nil unless it may show them itself.
func (w *partWriter) outline(match conjugacy.Match) {
	w.showLikelihood()
	if w.estimate != "" {
		return
	}
	if own, ok := match.(explainer); ok {
		w.Step("Update")
		own.Explain(w.Section, w.posterior)
	}
	w.Step("Result")
	w.Say("The posterior is proportional to the prior times the likelihood, " +
		"and the rule gives that product in closed form.")
	w.showResult(w.part.Vars...)
}

func (w *partWriter) isData(site *conjugacy.Site) bool { return !w.part.Free(site.Factor.Var) }

// showLikelihood adds the step that shows the log density of the part's data, if they have a formula.
func (w *partWriter) showLikelihood() {
	var data []*conjugacy.Site
	for _, site := range w.part.Sites {
		if w.isData(site) {
			data = append(data, site)
		}
	}
	if density := logDensity(w.notation, data, w.part.Vars); density != nil && len(data) > 0 {
		w.Step("Log-likelihood")
		w.Show(logLikelihood(), density)
	}
}

func (w *partWriter) unknowns() []*expr.Variable {
	return slices.DeleteFunc(slices.Clone(w.part.Vars), func(v *expr.Variable) bool { return w.predictives[v] })
}

// logDensity writes the log density of some statements, as far as it depends on some unknowns. It is
// nil if it has no formula.
func logDensity(n *notation, sites []*conjugacy.Site, unknowns []*expr.Variable) *formula {
	var terms []*formula
	sums := statistics{Several: len(sites) > 1}
	for _, site := range sites {
		s := n.statement(site.Factor)
		switch {
		case s == nil || truncationMatters(site) || !site.Factor.Family.DrawsNormalVector() && s.logDensity() == nil:
			return nil
		case site.Factor.Family.DrawsNormalVector():
			terms = append(terms, vectorlogDensity(n, s, unknowns))
		case site.Normal != nil:
			for _, term := range n.varying(s.logDensity(), unknowns) {
				terms = append(terms, n.tidy(sums.Add(s, term, math.NaN())))
			}
		default:
			terms = append(terms, s.logKernel(unknowns))
		}
	}
	return mathtext.Sum(terms...).Plus(words("constant"))
}

// truncationMatters reports whether the mass that a truncation leaves depends on an unknown.
func truncationMatters(site *conjugacy.Site) bool {
	f := site.Factor
	return (f.Lower != nil || f.Upper != nil) && len(expr.Variables(f.Inputs()...)) > 0
}

// posteriorOf returns "x | held, data".
func (w *partWriter) posteriorOf(x *formula, conditions ...*formula) *formula {
	return x.Posterior(append(conditions, w.notation.unknowns(w.held)...)...)
}

// showResult shows the marginal posteriors, or the estimates, of some unknowns. With no data it adds nothing.
func (w *partWriter) showResult(vars ...*expr.Variable) {
	if w.env == nil {
		return
	}
	count, at := enumerate(w.env, vars)
	if w.estimate != "" {
		w.Tabulate(mathtext.Headings("unknown", w.estimate), count, func(k int) []*formula {
			v, element := at(k)
			return mathtext.Cells(w.env.ElementName(v, element), w.mode[v.ID][element])
		})
		return
	}
	w.Tabulate(mathtext.Headings("unknown", "mean", "sd", "posterior"), count, func(k int) []*formula {
		v, element := at(k)
		marginal := w.marginal(v, element)
		return append(mathtext.Cells(w.env.ElementName(v, element), marginal.Mean(), math.Sqrt(marginal.Variance())),
			derivation.Distribution(marginal))
	})
}

func (w *partWriter) marginal(v *expr.Variable, element int) dist.Dist {
	return w.posterior.Marginals(v, []int32{int32(element)}).At(0)
}

// showsResults reports whether a table of marginals is worth showing. Those at one value of the held
// unknowns would be taken for the final ones.
func (w *partWriter) showsResults() bool {
	return w.posterior != nil && w.estimate == "" && len(w.held) == 0
}

// enumerate numbers the elements of some unknowns, with the shortest unknowns first where not all can be shown.
func enumerate(env conjugacy.Env, vars []*expr.Variable) (count int, at func(k int) (*expr.Variable, int)) {
	for _, v := range vars {
		count += conjugacy.Size(env, v)
	}
	if count > mathtext.MostRows {
		vars = slices.Clone(vars)
		slices.SortStableFunc(vars, func(a, b *expr.Variable) int {
			return conjugacy.Size(env, a) - conjugacy.Size(env, b)
		})
	}
	return count, func(k int) (*expr.Variable, int) {
		for _, v := range vars[:len(vars)-1] {
			if k < conjugacy.Size(env, v) {
				return v, k
			}
			k -= conjugacy.Size(env, v)
		}
		return vars[len(vars)-1], k
	}
}

// example picks the element of an unknown whose numbers are worked out: the middle of a series, or else
// the first that is not fixed.
func (w *partWriter) example(v *expr.Variable) int {
	if w.posterior == nil {
		return 0
	}
	size, element := conjugacy.Size(w.env, v), 0
	if slices.Contains(w.part.Model.Recursive, v) {
		element = (size - 1) / 2
	}
	for ; element < size-1; element++ {
		if _, fixed := w.env.Fixed(v)[element]; !fixed {
			break
		}
	}
	return element
}

// introduceElements says that each element of a vector is a problem of its own.
func (w *partWriter) introduceElements(v *expr.Variable, example int) {
	switch element := w.notation.show(w.notation.element(v)); {
	case len(v.Shape) == 0:
	case w.posterior == nil:
		w.Say("Each {} is updated apart, from its own rows.", element)
	default:
		w.Say("Each {} is updated apart, from its own rows. The numbers below are those of {}.", element,
			mathtext.Code(w.env.ElementName(v, example)))
	}
}

// showStatistics adds the step that lists the sums which the data enter through.
func (w *partWriter) showStatistics(sums *statistics) {
	if sums.Indicators {
		w.Say("A condition in brackets counts as 1 where it holds, and otherwise as 0.")
	}
	if len(sums.Statistics) == 0 {
		return
	}
	w.Step("Sufficient statistics")
	w.Say("The data matter only through:")
	const most = 3 * mathtext.MostRows
	for _, sum := range sums.Statistics[:min(len(sums.Statistics), most)] {
		w.Show(sum.Name, sum.Meaning, sum.Name.Value)
	}
	if more := len(sums.Statistics) - most; more > 0 {
		w.Say("Not shown: " + lang.Count(more, "more statistic") + ".")
	}
}

// estimateOf returns "mle(x)" or "map(x)".
func (w *partWriter) estimateOf(x *formula) *formula { return mathtext.Call(w.estimate, x) }

// source is the prior's or the data's side of a weighted average.
type source struct {
	mean, size *formula
	share      float64
}

// weigh shows a posterior mean as an average of the prior's mean and the data's.
func (w *partWriter) weigh(prior, data source, total *formula, mean float64) {
	onPrior := w.Work(words("weight on the prior"), prior.size.Over(total), prior.share)
	onData := w.Work(words("weight on the data"), data.size.Over(total), data.share)
	w.Work(words("posterior mean"), onPrior.Times(prior.mean).Plus(onData.Times(data.mean)), mean)
}

// valueOr returns the number that a formula stands for, or the formula if it has none.
func valueOr(f *formula) *formula { return cmp.Or(f.Value, f) }

// shownOf is how many rows of a matrix, or entries of a vector, are shown.
func shownOf(length int) int {
	const most, ofMore = 6, 4
	if length > most {
		return ofMore
	}
	return length
}

// vectorOf shows a vector, or its start if it is long. It is nil for none.
func vectorOf(entries []float64) *formula {
	if entries == nil {
		return nil
	}
	return mathtext.Vector(len(entries), entries[:shownOf(len(entries))])
}

// corner shows a matrix, or its top left corner if it is large.
func corner(side int, entry func(k, l int) float64) *formula {
	rows := make([][]float64, shownOf(side))
	for k := range rows {
		for l := range rows {
			rows[k] = append(rows[k], entry(k, l))
		}
	}
	return mathtext.Matrix(side, rows)
}
