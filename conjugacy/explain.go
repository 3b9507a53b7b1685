package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
	"github.com/bayesrun/bayesrun/conjugacy/notation"
)

// Explainer is a Match that can show its work. Any other gets the model's log-likelihood and the result.
type Explainer interface {
	Explain(lesson *Lesson)
}

// Lesson is a section of a derivation, for a Match to write.
type Lesson struct {
	*derivation.Section
	Notation *notation.Notation
	Part     *Part
	// Env and Posterior are nil where there are no data. Posterior is what the Match's Solver gave.
	Env       Env
	Posterior Posterior
	// Held lists the unknowns that the part is conditional on.
	Held []*expr.Variable
	// Predictives are explained elsewhere. They change nothing for the other unknowns.
	Predictives map[*expr.Variable]bool
	// Estimate is "mle" or "map" where the lesson is on that, and not on the posterior. Then only the
	// Posterior's Mode can be called, and Mode holds what it gave.
	Estimate string
	Mode     expr.Values
	// Again says that the posterior of the same unknowns has been derived above, by the same rule.
	Again bool
}

// Short names for what every lesson is made of.
type (
	formula = derivation.Formula
	written = notation.Statement
)

func number(x float64) *formula  { return derivation.Number(x) }
func words(text string) *formula { return derivation.Words(text) }

func logLikelihood() *formula { return words("log-likelihood") }
func logPrior() *formula      { return words("log prior") }
func logPosterior() *formula  { return words("log posterior") }

// Explain has a Match write the lesson.
func (l *Lesson) Explain(match Match) {
	if explainer, ok := match.(Explainer); ok {
		explainer.Explain(l)
	} else {
		l.outline()
	}
}

// outline is the lesson of a rule that gives no steps.
func (l *Lesson) outline() {
	l.LogLikelihood()
	if l.Estimate != "" {
		return
	}
	l.Step("Result")
	l.Say("The posterior is proportional to the prior times the likelihood, and the rule gives that product in closed form.")
	l.Result(l.Part.Vars...)
}

func (l *Lesson) isData(site *Site) bool { return !l.Part.Free(site.Factor.Var) }

// LogLikelihood adds the step that shows the log density of the part's data, if they have a formula.
func (l *Lesson) LogLikelihood() {
	var data []*Site
	for _, site := range l.Part.Sites {
		if l.isData(site) {
			data = append(data, site)
		}
	}
	if density := LogDensity(l.Notation, data, l.Part.Vars); density != nil && len(data) > 0 {
		l.Step("Log-likelihood")
		l.Show(logLikelihood(), density)
	}
}

func (l *Lesson) unknowns() []*expr.Variable {
	return slices.DeleteFunc(slices.Clone(l.Part.Vars), func(v *expr.Variable) bool { return l.Predictives[v] })
}

// LogDensity writes the log density of some statements, as far as it depends on some unknowns. It is
// nil if it has no formula.
func LogDensity(n *notation.Notation, sites []*Site, unknowns []*expr.Variable) *derivation.Formula {
	var terms []*formula
	sums := notation.Sums{Several: len(sites) > 1}
	for _, site := range sites {
		s := n.Statement(site.Factor)
		switch {
		case s == nil || truncationMatters(site) || !isVectorNormal(site) && s.LogDensity() == nil:
			return nil
		case isVectorNormal(site):
			terms = append(terms, vectorLogDensity(n, s, unknowns))
		case site.Normal != nil:
			for _, term := range n.Varying(s.LogDensity(), unknowns) {
				terms = append(terms, n.Tidy(sums.Add(s, term, math.NaN())))
			}
		default:
			terms = append(terms, s.LogKernel(unknowns))
		}
	}
	return derivation.Sum(terms...).Plus(words("constant"))
}

// truncationMatters reports whether the mass that a truncation leaves depends on an unknown.
func truncationMatters(site *Site) bool {
	f := site.Factor
	return (f.Lower != nil || f.Upper != nil) && len(expr.Variables(f.Inputs()...)) > 0
}

// posteriorOf returns "x | held, data".
func (l *Lesson) posteriorOf(x *formula, conditions ...*formula) *formula {
	return x.Posterior(append(conditions, l.Notation.Unknowns(l.Held)...)...)
}

// Result shows the marginal posteriors, or the estimates, of some unknowns. With no data it adds nothing.
func (l *Lesson) Result(vars ...*expr.Variable) {
	if l.Env == nil {
		return
	}
	count, at := Enumerate(l.Env, vars)
	if l.Estimate != "" {
		l.Tabulate(derivation.Headings("unknown", l.Estimate), count, func(k int) []*formula {
			v, element := at(k)
			return derivation.Cells(l.Env.ElementName(v, element), l.Mode[v.ID][element])
		})
		return
	}
	l.Tabulate(derivation.Headings("unknown", "mean", "sd", "posterior"), count, func(k int) []*formula {
		v, element := at(k)
		law := l.Posterior.Marginals(v, []int32{int32(element)}).At(0)
		return append(derivation.Cells(l.Env.ElementName(v, element), law.Mean(), math.Sqrt(law.Variance())), derivation.Law(law))
	})
}

// showsResults reports whether a table of marginals is worth showing. Those at one value of the held
// unknowns would be taken for the final ones.
func (l *Lesson) showsResults() bool {
	return l.Posterior != nil && l.Estimate == "" && len(l.Held) == 0
}

// Enumerate numbers the elements of some unknowns, with the shortest unknowns first where not all can be shown.
func Enumerate(env Env, vars []*expr.Variable) (count int, at func(k int) (*expr.Variable, int)) {
	for _, v := range vars {
		count += Size(env, v)
	}
	if count > derivation.MostRows {
		vars = slices.Clone(vars)
		slices.SortStableFunc(vars, func(a, b *expr.Variable) int { return Size(env, a) - Size(env, b) })
	}
	return count, func(k int) (*expr.Variable, int) {
		for _, v := range vars[:len(vars)-1] {
			if k < Size(env, v) {
				return v, k
			}
			k -= Size(env, v)
		}
		return vars[len(vars)-1], k
	}
}

// example picks the element of an unknown whose numbers are worked out: the middle of a series, or else
// the first that is not fixed.
func (l *Lesson) example(v *expr.Variable) int {
	if l.Posterior == nil {
		return 0
	}
	size, element := Size(l.Env, v), 0
	if slices.Contains(l.Part.Model.Recursive, v) {
		element = (size - 1) / 2
	}
	for ; element < size-1; element++ {
		if _, fixed := l.Env.Fixed(v)[element]; !fixed {
			break
		}
	}
	return element
}

// typical returns the written form of any one element of an unknown.
func (l *Lesson) typical(v *expr.Variable) *expr.Node {
	var priors []*written
	for _, f := range l.Part.Model.Factors {
		if f.Var == v && l.Notation.Statement(f) != nil {
			priors = append(priors, l.Notation.Statement(f))
		}
	}
	return l.Notation.Element(v, priors)
}

// introduceElements says that each element of a vector is a problem of its own.
func (l *Lesson) introduceElements(v *expr.Variable, example int) {
	switch element := l.Notation.Show(l.typical(v)); {
	case len(v.Shape) == 0:
	case l.Posterior == nil:
		l.Say("Each {} is updated apart, from its own rows.", element)
	default:
		l.Say("Each {} is updated apart, from its own rows. The numbers below are those of {}.", element, derivation.Code(l.Env.ElementName(v, example)))
	}
}

// statistics adds the step that lists the sums which the data enter through.
func (l *Lesson) statistics(sums *notation.Sums) {
	if sums.Indicators {
		l.Say("A condition in brackets counts as 1 where it holds, and otherwise as 0.")
	}
	if len(sums.Statistics) == 0 {
		return
	}
	l.Step("Sufficient statistics")
	l.Say("The data matter only through:")
	for _, statistic := range sums.Statistics {
		l.Show(statistic.Name, statistic.Meaning, statistic.Name.Value)
	}
}

// estimateOf returns "mle(x)" or "map(x)".
func (l *Lesson) estimateOf(x *formula) *formula { return derivation.Call(l.Estimate, x) }

// source is the prior's or the data's side of a weighted average.
type source struct {
	mean, size *formula
	share      float64
}

// weigh shows a posterior mean as an average of the prior's mean and the data's.
func (l *Lesson) weigh(prior, data source, total *formula, mean float64) {
	onPrior := l.Work(words("weight on the prior"), prior.size.Over(total), prior.share)
	onData := l.Work(words("weight on the data"), data.size.Over(total), data.share)
	l.Work(words("posterior mean"), onPrior.Times(prior.mean).Plus(onData.Times(data.mean)), mean)
}

// WhyHeld returns, for each unknown that a component holds, the obstacle that comes back if it alone is
// set free. An entry is nil if there is none.
func (p *Planner) WhyHeld(c *Integral) []*Mismatch {
	obstacles := make([]*Mismatch, len(c.Held))
	for k := range c.Held {
		_, obstacles[k] = p.cover(c.Sites, slices.Delete(slices.Clone(c.Held), k, k+1))
	}
	return obstacles
}

// Explain says that nothing updates the prior.
func (priorMatch) Explain(l *Lesson) {
	l.Say("No observation depends on {}, so it keeps its prior.", l.Notation.Unknown(l.Part.Vars[0]))
	l.Result(l.Part.Vars...)
}
