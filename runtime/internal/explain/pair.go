package explain

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// pairWriter is a Pair in the user's names, with the numbers of one element.
type pairWriter struct {
	*partWriter
	*conjugacy.PairWorking
	element  int
	theta    *expr.Node
	expander *expr.Expander
	sums     statistics
	// prior and data are what each adds to the multiple of each of the pair's terms.
	prior, data multiples
	limits      []*formula
	// rows holds what one row of each observed statement adds, with the values of all its rows.
	rows []rowMultiples
}

type multiples struct {
	formulas []*expr.Node
	values   []float64
}

type rowMultiples struct {
	multiples
	statement *written
}

func (t *pairWriter) noMultiples() multiples {
	terms := len(t.Pair.Terms)
	return multiples{slices.Repeat([]*expr.Node{t.notation.Graph.Const(0)}, terms), make([]float64, terms)}
}

func (m multiples) add(term int, formula *expr.Node, value float64) {
	m.formulas[term], m.values[term] = m.formulas[term].Plus(formula), m.values[term]+value
}

// writePair shows that the prior and the data add to the multiples of the same terms.
func (w *partWriter) writePair(k *conjugacy.PairWorking) {
	t := w.newPairWriter(k, w.example(k.Var))
	if t == nil {
		w.outline(nil)
		return
	}
	w.introduceElements(k.Var, t.element)
	interpret := t.interpretation()
	if !w.again {
		w.Step("Log-likelihood")
		w.Show(logLikelihood(), t.logKernel(t.data))
		w.showStatistics(&t.sums)
	} else if w.estimate == "mle" {
		w.Show(logLikelihood(), t.logKernel(t.data))
	}
	if w.estimate != "" {
		t.maximise()
		return
	}
	w.Step("Update")
	t.update()
	interpret()
	if len(k.Var.Shape) > 0 && w.showsResults() {
		w.Step("All the elements")
		w.showResult(k.Var)
	}
}

// newPairWriter sorts the terms of the written statements as Match did the real ones. It returns nil where the names
// hide too much for that, as a list of unknowns does.
func (w *partWriter) newPairWriter(k *conjugacy.PairWorking, element int) *pairWriter {
	t := &pairWriter{partWriter: w, PairWorking: k, element: element, theta: w.notation.element(k.Var)}
	t.expander = expr.ExpanderOver(w.notation.Graph, w.part.Free)
	t.sums.Several = len(k.Sites)-len(w.part.Priors(k.Var)) > 1
	t.prior, t.data = t.noMultiples(), t.noMultiples()
	hasPrior := false
	for at, site := range k.Sites {
		isPrior, share := site.Factor.Var == k.Var, k.Share(at, element)
		if isPrior && (hasPrior || share.Absent) || w.predictives[site.Factor.Var] {
			continue
		}
		if hasPrior = hasPrior || isPrior; !t.addSite(site.Factor, share) {
			return nil
		}
	}
	for term, sum := range t.data.formulas {
		t.data.formulas[term] = flatSum(sum)
	}
	return t
}

func (t *pairWriter) addSite(f *compiler.Factor, share conjugacy.Share) bool {
	s := t.notation.statement(f)
	if s == nil || s.logDensity() == nil {
		return false
	}
	refs := refsOf(t.Var, append([]*expr.Node{s.Subject}, s.Args...)...)
	if len(refs) != 1 {
		return false
	}
	s = s.about(refs[0], t.theta)
	formulas, ok := t.Multiples(s.logDensity(), t.expander)
	for term, multiple := range formulas {
		if value := share.Multiples[term]; multiple.Is(0) {
			continue
		} else if f.Var == t.Var {
			t.prior.add(term, multiple, value)
		} else {
			t.data.add(term, t.sums.Add(s, multiple, value), value)
		}
	}
	if ok && f.Var != t.Var {
		t.rows = append(t.rows, rowMultiples{multiples{formulas, share.Multiples}, s})
	}
	if ok && share.Bounds {
		t.addLimit(s, share.Lower)
	}
	return ok
}

func refsOf(v *expr.Variable, formulas ...*expr.Node) []*expr.Node {
	return slices.DeleteFunc(expr.Find(expr.Ref, formulas...), func(ref *expr.Node) bool { return ref.Var != v })
}

// addLimit notes the least value that a statement allows.
func (t *pairWriter) addLimit(s *written, greatest float64) {
	var end *expr.Node
	if family := s.Factor.Family; s.Factor.Plain() && family.Upper != "" {
		end = s.Subject.Map(expr.AtMost, s.formula(family.Upper))
	} else if s.Factor.Plain() && family.Lower != "" {
		end = s.formula(family.Lower).Map(expr.AtMost, s.Subject)
	}
	shown := words("the lower bound of " + s.Factor.Target)
	if end != nil {
		if limit, ok := conjugacy.LimitOf(t.expander, expr.Term{Coef: end.Graph().Const(1), Monomial: end}); ok {
			shown = s.over("max", t.notation.tidy(limit.Bound))
		}
	}
	if t.limits = append(t.limits, shown.Worth(greatest)); shown.Kind == mathtext.KindOperator {
		t.sums.Statistics = append(t.sums.Statistics, statistic{Name: shown.Worth(greatest)})
	}
}

func (t *pairWriter) bound() *formula {
	switch len(t.limits) {
	case 0:
		return number(t.Pair.Support.Lo)
	case 1:
		return t.limits[0]
	}
	return mathtext.Call("max", t.limits...)
}

func (t *pairWriter) name() *formula { return t.notation.show(t.theta) }

// logKernel writes Σ multiple·term + constant.
func (t *pairWriter) logKernel(sides ...multiples) *formula {
	n := t.notation
	var terms []*formula
	for j, text := range t.Pair.Terms {
		term := t.notation.formula(text, map[string]*expr.Node{"x": t.theta.Raised(t.Power)})
		multiple := n.Graph.Const(0)
		for _, side := range sides {
			multiple = multiple.Plus(side.formulas[j])
		}
		if own := t.expander.Expand(term); len(own) == 1 {
			term, multiple = own[0].Monomial, multiple.Times(own[0].Coef)
		}
		terms = append(terms, n.multiple(multiple, term))
	}
	return mathtext.Sum(terms...).Plus(words("constant"))
}

// total returns the names that the pair's Params use. With jacobian they are those of x, and not of θ.
func (t *pairWriter) total(jacobian bool) map[string]*expr.Node {
	names := map[string]*expr.Node{"lower": t.notation.symbol(t.bound())}
	for j, prior := range t.prior.formulas {
		if j == 0 && jacobian {
			prior = prior.Plus(prior.Graph().Const(1/t.Power - 1))
		}
		names[fmt.Sprint("c", j+1)] = prior.Plus(t.data.formulas[j])
	}
	return names
}

// family returns the posterior's family, and the power of θ that follows it. Where 1/x is a Gamma, x is
// an InvGamma with the same two numbers.
func (t *pairWriter) family() (*dist.Family, float64) {
	if t.Power < 0 && t.Pair.Family.Reciprocal != nil {
		return t.Pair.Family.Reciprocal, -t.Power
	}
	return t.Pair.Family, t.Power
}

func (t *pairWriter) update() {
	family, _ := t.family()
	t.Say("The log prior is made of the same terms:")
	t.Show(logPrior(), t.logKernel(t.prior))
	t.Say("Bayes' rule adds the two, so the multiples of each term add up. The sum is the log density of " +
		withArticle(family.Name) + ":")
	t.Show(logPosterior(), t.logKernel(t.prior, t.data))
	if len(t.limits) > 0 {
		t.Say("It holds only where every statement allows it, which is for {}.",
			mathtext.Infix("≥", t.name(), t.bound()))
	}
	t.parameters()
}

func withArticle(family string) string {
	if slices.Contains([]byte("AEIO"), family[0]) {
		return "an " + family
	}
	return "a " + family
}

// parameters works out the posterior's parameters, and returns their names.
func (t *pairWriter) parameters() []*formula {
	family, power := t.family()
	names, distribution := t.total(true), mathtext.Call(family.Name)
	if power != 1 {
		t.Say("That family is the one of {}. Changing the variable to it multiplies the density by a power of it, "+
			"which shifts the shape:",
			t.notation.tidy(t.theta.Raised(power)))
	}
	if t.Pair.Period > 0 {
		t.Say("Angles that differ by a whole turn are the same, so a value is given within the prior's own turn:")
	}
	var params []*formula
	for j, text := range t.Pair.Params {
		shown := t.notation.tidy(t.notation.formula(text, names))
		params = append(params, t.Work(words("posterior "+family.Params[j].Name), shown, t.Param(j, t.element)))
		distribution.Args = append(distribution.Args,
			mathtext.Argument(family.Params[j].Name, valueOr(shown.Worth(t.Param(j, t.element)))))
	}
	t.Show(t.posteriorOf(t.notation.tidy(t.theta.Raised(power))).Follows(distribution))
	return params
}
