package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/derivation"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

func (e *explanation) writePredictives() {
	isOther := func(f *compiler.Factor) bool { return !e.Predictives[f.Var] }
	explainFirst(e, slices.DeleteFunc(slices.Clone(e.Model.Factors), isOther), "predictive", e.writePredictive)
}

func (e *explanation) writePredictive(f *compiler.Factor) {
	n, written := e.notation, e.notation.statement(f)
	next, parents := n.unknown(f.Var), e.notation.Names(expr.Variables(f.Inputs()...))
	s := e.Section("{}: posterior predictive", next)
	if written != nil {
		next = n.show(written.Subject)
	}
	if parents != nil {
		s.Say("Nothing is observed of {}, so its distribution is that of its statement, "+
			"averaged over the posterior of {}:", next, parents)
		s.Show(density(next.Posterior()),
			integral(density(next.Given(parents)).Times(density(parents.Posterior())), parents))
	}
	first := e.firstRow(f, f.Subject)
	if mean, variance := f.Family.Mean, f.Family.Variance; mean != "" && written != nil && f.Plain() {
		s.Say("Its variance has two parts: what is still unknown about its mean, and the noise of one new observation.")
		if first != nil && len(f.Domain) > 0 {
			s.Say("The numbers are those of its first element.")
		}
		of := func(text string) (*formula, dist.Dist) {
			return n.show(written.formula(text)),
				e.firstRow(f, fault.Must(f.Subject.Graph().Formula(text, f.FormulaNames())))
		}
		centre, ofCentre := of(mean)
		spread, ofSpread := of(variance)
		if len(expr.Variables(fault.Must(f.Subject.Graph().Formula(variance, f.FormulaNames())))) > 0 {
			spread = mathtext.Call("E", spread.Posterior())
		}
		work := func(name string, formula *formula, value float64) *formula {
			s.Show(words(name), formula, formula.Worth(value).Value)
			return words(name).Worth(value)
		}
		work("predictive mean", mathtext.Call("E", centre.Posterior()), moment(first, dist.Dist.Mean))
		unknown := work("posterior variance", mathtext.Call("Var", centre.Posterior()),
			moment(ofCentre, dist.Dist.Variance))
		noise := work("noise", spread, moment(ofSpread, dist.Dist.Mean))
		s.Work(words("predictive variance"), unknown.Plus(noise), moment(first, dist.Dist.Variance))
	}
	if e.Fit == nil {
		return
	}
	if q := e.Fit.Quantity(f.Var.Title()); q != nil && q.Scalar && derivation.Distribution(q.Marginal(0)) != nil {
		s.Show(next.Posterior().Follows(derivation.Distribution(q.Marginal(0))))
	} else if q != nil {
		tabulateQuantity(s, q)
	}
}

func moment(marginal dist.Dist, of func(dist.Dist) float64) float64 {
	if marginal == nil {
		return math.NaN()
	}
	return of(marginal)
}

// firstRow returns the posterior of a formula in a statement's first row. It is nil with no data, and
// where only draws would give it, since their error would spoil the sums that are shown.
func (e *explanation) firstRow(f *compiler.Factor, formula *expr.Node) (marginal dist.Dist) {
	if e.Fit == nil || f.Event != nil || f.Where != nil {
		return nil
	}
	first := map[int]*expr.Node{}
	for k, axis := range f.Domain {
		first[k] = axis.From
	}
	engine, solution := e.Fit.Engine, e.Fit.Solution
	defer func(exact bool) { engine.Exact = exact }(engine.Exact)
	engine.Exact = true
	// Where there is no such posterior, the step is shown without its number.
	_ = fault.Catch(func() {
		body := expr.Substitute(formula, first)
		solution.Estimate(body)
		marginal = engine.Of(engine.InRange(solution.Store.Resolve(body)), eval.Inputs{Rows: 1}).At(0)
	})
	return marginal
}

func tabulateQuantity(s *derivation.Section, q *Quantity) {
	s.Tabulate(mathtext.Headings("quantity", "mean", "sd", "posterior"), q.Len, func(k int) []*formula {
		summary := q.Summary(k)
		cells := mathtext.Cells(q.ElementName(k), summary.Mean, summary.SD)
		return append(cells, derivation.Distribution(q.Marginal(k)))
	})
}

// writeDerived explains the definitions that depend on unknowns.
func (e *explanation) writeDerived() {
	isOther := func(out *compiler.Output) bool { return out.Definition == nil || !out.Body.Has(expr.Unknowns) }
	explainFirst(e, slices.DeleteFunc(slices.Clone(e.Reported), isOther), "definition", e.writeDefinition)
}

func (e *explanation) writeDefinition(out *compiler.Output) {
	target, value := quote(out.Definition.Target), quote(out.Definition.Value)
	var q *Quantity
	if e.Fit != nil {
		q = e.Fit.Quantity(out.Name)
	}
	isProbability := out.Body.Op.Boolean()
	title := "{}: a derived quantity"
	if isProbability {
		title = "{}: a probability"
	}
	s := e.Section(title, mathtext.Name(out.Name))
	s.Say(howDerived(out, q), e.notation.Names(expr.Variables(out.Body)))
	if isProbability {
		s.Show(mathtext.Call("P", value.Posterior()), probabilityOf(q))
	} else {
		s.Show(target, value)
		e.workLinear(s, out, q)
	}
	if q != nil && (!isProbability || !q.Scalar) {
		tabulateQuantity(s, q)
	}
	if q != nil && q.Method == planning.Sampled && q.Scalar && !math.IsNaN(q.Summary(0).Error) {
		s.Say("The draws leave a standard error of {} in that mean.", number(q.Summary(0).Error))
	}
}

// workLinear works out the mean and variance of a short linear function of unknowns.
func (e *explanation) workLinear(s *derivation.Section, out *compiler.Output, q *Quantity) {
	if q == nil || !q.Scalar || q.Method == planning.Sampled {
		return
	}
	solution := e.Fit.Solution
	form, obstacle := affine(solution.Store.Resolve(out.Body))
	if obstacle != nil || len(form.Refs) > mostExplained || form.Offset.Op != expr.Const {
		return
	}
	means, own := []*formula{number(form.Offset.Value)}, 0.0
	var variances []*formula
	for k, ref := range form.Refs {
		element, coef := conjugacy.Offset(ref, solution.Store.Shape(ref.Var)), form.Coefs[k].Value
		if element.Op != expr.Const || form.Coefs[k].Op != expr.Const || solution.Owner(ref.Var) == nil {
			return
		}
		marginal := solution.Owner(ref.Var).Marginals(ref.Var, numeric.Count(int(element.Value), 1)).At(0)
		name := mathtext.Code(solution.Store.ElementName(ref.Var, int(element.Value)))
		means = append(means, number(coef).Times(mathtext.Call("E", name).Worth(marginal.Mean())))
		variances = append(variances,
			number(math.Abs(coef)).Raised(2).Times(mathtext.Call("Var", name).Worth(marginal.Variance())))
		own += coef * coef * marginal.Variance()
	}
	summary := q.Summary(0)
	if math.IsNaN(own) || math.IsNaN(summary.SD) {
		return
	}
	s.Work(words("mean"), mathtext.Sum(means...), summary.Mean)
	variance := summary.SD * summary.SD
	if shared := variance - own; math.Abs(shared) > 1e-6*own {
		variances = append(variances, words("covariance terms").Worth(shared))
	}
	s.Work(words("variance"), mathtext.Sum(variances...), variance)
}

func affine(n *expr.Node) (expr.Affine, *expr.Node) {
	return expr.ExpanderOver(n.Graph(), func(*expr.Variable) bool { return true }).Affine(n)
}

func probabilityOf(q *Quantity) *formula {
	if q == nil || !q.Scalar {
		return nil
	}
	return number(q.Summary(0).Mean)
}

// howDerived words the method that gave a quantity. Its {} stands for the unknowns.
func howDerived(out *compiler.Output, q *Quantity) string {
	_, obstacle := affine(out.Body)
	switch {
	case q == nil:
		return "Its posterior follows from that of {}."
	case q.Method == planning.Sampled:
		return "No formula gives this from the joint posterior of {}, " +
			"so it is computed for each of many independent draws of that posterior."
	case obstacle == nil:
		return "This is linear in {}. So its mean is the same formula at the posterior means, " +
			"and its variance takes in any covariances."
	case q.Method != planning.ClosedForm:
		return "This is integrated numerically over the posterior of {}."
	case out.Body.Op.Boolean():
		return "This is an area under the posterior of {}, which a distribution function gives exactly."
	}
	return "This is a function of {}, and a change of variable gives its posterior exactly."
}
