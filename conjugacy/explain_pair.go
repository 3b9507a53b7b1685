package conjugacy

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
	"github.com/bayesrun/bayesrun/conjugacy/notation"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// kernelLesson is a kernel in the user's names, with the numbers of one element.
type kernelLesson struct {
	*Lesson
	kernel    *kernel
	posterior *kernelPosterior // nil with no data
	element   int
	theta     *expr.Node
	sums      notation.Sums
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

func (t *kernelLesson) noMultiples() multiples {
	terms := len(t.kernel.pair.Terms)
	return multiples{slices.Repeat([]*expr.Node{t.Notation.Graph.Const(0)}, terms), make([]float64, terms)}
}

func (m multiples) add(term int, formula *expr.Node, value float64) {
	m.formulas[term], m.values[term] = m.formulas[term].Plus(formula), m.values[term]+value
}

// Explain shows that the prior and the data add to the multiples of the same terms.
func (k *kernel) Explain(l *Lesson) {
	posterior, _ := l.Posterior.(*kernelPosterior)
	t := k.lesson(l, posterior, l.example(k.variable))
	switch {
	case !slices.ContainsFunc(l.Part.Sites, l.isData) && l.Estimate == "":
		priorMatch{}.Explain(l)
		return
	case t == nil:
		l.outline()
		return
	}
	l.introduceElements(k.variable, t.element)
	interpret := t.interpretation()
	if !l.Again {
		l.Step("Log-likelihood")
		l.Show(logLikelihood(), t.logKernel(t.data))
		l.statistics(&t.sums)
	} else if l.Estimate == "mle" {
		l.Show(logLikelihood(), t.logKernel(t.data))
	}
	if l.Estimate != "" {
		t.maximise()
		return
	}
	l.Step("Update")
	t.update()
	interpret()
	if len(k.variable.Shape) > 0 && l.showsResults() {
		l.Step("All the elements")
		l.Result(k.variable)
	}
}

// lesson sorts the terms of the written statements as Match did the real ones. It returns nil where the
// names hide too much for that, as a list of unknowns does.
func (k *kernel) lesson(l *Lesson, posterior *kernelPosterior, element int) *kernelLesson {
	t := &kernelLesson{Lesson: l, kernel: k, posterior: posterior, element: element, theta: l.typical(k.variable)}
	t.sums.Several = len(k.sites)-len(k.part.Priors(k.variable)) > 1
	t.prior, t.data = t.noMultiples(), t.noMultiples()
	hasPrior := false
	for at, site := range k.sites {
		isPrior := site.Factor.Var == k.variable
		if isPrior && (hasPrior || !t.covers(at)) || l.Predictives[site.Factor.Var] {
			continue
		}
		if hasPrior = hasPrior || isPrior; !t.addSite(at, isPrior) {
			return nil
		}
	}
	return t
}

// covers reports whether a prior may be that of the example.
func (t *kernelLesson) covers(site int) bool {
	return t.posterior == nil || len(t.posterior.sites[site].elements) == 0 ||
		slices.Contains(t.posterior.sites[site].elements[0], int32(t.element))
}

func (t *kernelLesson) addSite(at int, isPrior bool) bool {
	n, k := t.Notation, *t.kernel
	s := n.Statement(k.sites[at].Factor)
	if s == nil || s.LogDensity() == nil {
		return false
	}
	refs := refsOf(k.variable, append([]*expr.Node{s.Subject}, s.Args...)...)
	if len(refs) != 1 {
		return false
	}
	s = s.About(refs[0], t.theta)
	k.part = &Part{Model: &compiler.Model{Graph: n.Graph}, Expander: expr.ExpanderOver(n.Graph, t.kernel.part.Free)}
	var sorted kernelSite
	for _, term := range k.part.Expander.Expand(s.LogDensity()) {
		if !k.place(&sorted, term) {
			return false
		}
	}
	row := rowMultiples{t.noMultiples(), s}
	for _, add := range sorted.adds {
		if value := t.multiple(at, add.term); isPrior {
			t.prior.add(add.term, add.multiple, value)
		} else {
			t.data.add(add.term, t.sums.Add(s, add.multiple, value), value)
			row.add(add.term, add.multiple, value)
		}
	}
	t.rows = append(t.rows, row)
	if len(k.sites[at].limits) > 0 {
		t.addLimit(at, s, k.part.Expander)
	}
	return true
}

func refsOf(v *expr.Variable, formulas ...*expr.Node) []*expr.Node {
	return slices.DeleteFunc(expr.Find(expr.Ref, formulas...), func(ref *expr.Node) bool { return ref.Var != v })
}

// eachCell visits the example's values in one of a site's columns.
func (t *kernelLesson) eachCell(site, column int, visit func(float64)) {
	bound := t.posterior.sites[site]
	for cell := range bound.cells {
		if int(eval.At(bound.elements[column], cell)) == t.element {
			visit(eval.At(t.posterior.bySite[site][column], cell))
		}
	}
}

// multiple is what the rule found that a site adds to a term of the example.
func (t *kernelLesson) multiple(site, term int) float64 {
	if t.posterior == nil {
		return math.NaN()
	}
	total := 0.0
	for column, add := range t.kernel.sites[site].adds {
		if add.term == term {
			t.eachCell(site, column, func(x float64) { total += x })
		}
	}
	return total
}

// addLimit notes the least value that a site allows.
func (t *kernelLesson) addLimit(at int, s *written, expander *expr.Expander) {
	site, greatest := t.kernel.sites[at], math.NaN()
	if t.posterior != nil {
		greatest = t.kernel.pair.Support.Lo
		for k := range site.limits {
			t.eachCell(at, len(site.adds)+k, func(x float64) { greatest = max(greatest, x) })
		}
	}
	var ends []*expr.Node
	if family := site.Factor.Family; site.Factor.Plain() && family.Upper != "" {
		ends = append(ends, s.Subject.Map(expr.AtMost, s.Formula(family.Upper)))
	} else if site.Factor.Plain() && family.Lower != "" {
		ends = append(ends, s.Formula(family.Lower).Map(expr.AtMost, s.Subject))
	}
	shown := words("the lower bound of " + site.Factor.Target)
	for _, end := range ends {
		if limit, ok := LimitOf(expander, expr.Term{Coef: end.Graph().Const(1), Monomial: end}); ok {
			shown = s.Over("max", t.Notation.Tidy(limit.Bound))
		}
	}
	if t.limits = append(t.limits, shown.Worth(greatest)); shown.Kind == derivation.KindOperator {
		t.sums.Statistics = append(t.sums.Statistics, notation.Statistic{Name: shown.Worth(greatest)})
	}
}

func (t *kernelLesson) bound() *formula {
	switch len(t.limits) {
	case 0:
		return number(t.kernel.pair.Support.Lo)
	case 1:
		return t.limits[0]
	}
	return derivation.Call("max", t.limits...)
}

func (t *kernelLesson) name() *formula { return t.Notation.Show(t.theta) }

// logKernel writes Σ multiple·term + constant.
func (t *kernelLesson) logKernel(sides ...multiples) *formula {
	n := t.Notation
	expander := expr.ExpanderOver(n.Graph, t.kernel.part.Free)
	var terms []*formula
	for j, text := range t.kernel.pair.Terms {
		term := t.Notation.Formula(text, map[string]*expr.Node{"x": t.theta.Raised(t.kernel.power)})
		multiple := n.Graph.Const(0)
		for _, side := range sides {
			multiple = multiple.Plus(side.formulas[j])
		}
		if own := expander.Expand(term); len(own) == 1 {
			term, multiple = own[0].Monomial, multiple.Times(own[0].Coef)
		}
		terms = append(terms, n.Multiple(multiple, term))
	}
	return derivation.Sum(terms...).Plus(words("constant"))
}

// total returns the names that the pair's Params use. With jacobian they are those of x, and not of θ.
func (t *kernelLesson) total(jacobian bool) map[string]*expr.Node {
	names := map[string]*expr.Node{"lower": t.Notation.Symbol(t.bound())}
	for j, prior := range t.prior.formulas {
		if j == 0 && jacobian {
			prior = prior.Plus(prior.Graph().Const(1/t.kernel.power - 1))
		}
		names[fmt.Sprint("c", j+1)] = prior.Plus(t.data.formulas[j])
	}
	return names
}

// family returns the posterior's family, and the power of θ that follows it. Where 1/x is a Gamma, x is
// an InvGamma with the same two numbers.
func (t *kernelLesson) family() (*dist.Family, float64) {
	if k := t.kernel; k.power < 0 && k.pair.Family.Name == "Gamma" {
		return dist.Lookup("InvGamma"), -k.power
	}
	return t.kernel.pair.Family, t.kernel.power
}

func (t *kernelLesson) param(j int) float64 {
	if t.posterior == nil {
		return math.NaN()
	}
	return eval.At(t.posterior.members[j], t.element)
}

func (t *kernelLesson) update() {
	family, _ := t.family()
	t.Say("The log prior is made of the same terms:")
	t.Show(logPrior(), t.logKernel(t.prior))
	t.Say("Bayes' rule adds the two, so the multiples of each term add up. The sum is the log density of " + withArticle(family.Name) + ":")
	t.Show(logPosterior(), t.logKernel(t.prior, t.data))
	if len(t.limits) > 0 {
		t.Say("It holds only where every statement allows it, which is for {}.", derivation.Infix("≥", t.name(), t.bound()))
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
func (t *kernelLesson) parameters() []*formula {
	family, power := t.family()
	names, law := t.total(true), derivation.Call(family.Name)
	if power != 1 {
		t.Say("That family is the one of {}. Changing the variable to it multiplies the density by a power of it, which shifts the shape:",
			t.Notation.Tidy(t.theta.Raised(power)))
	}
	if t.kernel.pair.Period > 0 {
		t.Say("Angles that differ by a whole turn are the same, so a value is given within the prior's own turn:")
	}
	var params []*formula
	for j, text := range t.kernel.pair.Params {
		shown := t.Notation.Tidy(t.Notation.Formula(text, names))
		params = append(params, t.Work(words("posterior "+family.Params[j].Name), shown, t.param(j)))
		law.Args = append(law.Args, derivation.Argument(family.Params[j].Name, valueOr(shown.Worth(t.param(j)))))
	}
	t.Show(t.posteriorOf(t.Notation.Tidy(t.theta.Raised(power))).Follows(law))
	return params
}

// valueOr returns the number that a formula stands for, or the formula if it has none.
func valueOr(f *formula) *formula {
	if f.Value != nil {
		return f.Value
	}
	return f
}

// meanRatio is a family's mean as top/bottom, where both are affine in the multiples.
type meanRatio struct{ top, bottom, size, meaning string }

func (t *kernelLesson) meanRatio() (meanRatio, bool) {
	switch terms := t.kernel.pair.Terms; {
	case slices.Equal(terms, Beta().Terms):
		return meanRatio{"c1 + 1", "c1 + c2 + 2", "trials", "trials made"}, true
	case slices.Equal(terms, Gamma().Terms) && t.kernel.power == 1:
		return meanRatio{"c1 + 1", "-c2", "exposure", "events counted, over some exposure,"}, true
	case slices.Equal(terms, Gamma().Terms) && t.kernel.power == -1:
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
func (t *kernelLesson) at(text string, m multiples) quantity {
	n := t.Notation
	value := n.Formula(text, map[string]*expr.Node{"c1": n.Graph.Const(m.values[0]), "c2": n.Graph.Const(m.values[1])})
	return quantity{n.Formula(text, map[string]*expr.Node{"c1": m.formulas[0], "c2": m.formulas[1]}), n.Value(value)}
}

// addedBy gives what the data add to a formula that is affine in the multiples.
func (t *kernelLesson) addedBy(text string) quantity {
	total, origin := quantity{node: t.Notation.Graph.Const(0)}, t.at(text, t.noMultiples())
	for _, row := range t.rows {
		with := t.at(text, row.multiples)
		added := t.sums.Add(row.statement, with.node.Minus(origin.node), with.value-origin.value)
		total = quantity{total.node.Plus(added), total.value + with.value - origin.value}
	}
	return total
}

// interpretation returns what shows the posterior mean as a weighted average. It adds the statistics for that at once.
func (t *kernelLesson) interpretation() func() {
	ratio, known := t.meanRatio()
	if !known || t.Estimate != "" {
		return func() {}
	}
	dataTop, dataSize := t.addedBy(ratio.top), t.addedBy(ratio.bottom)
	return func() { t.interpret(ratio, dataTop, dataSize) }
}

// interpret adds nothing unless the prior and the data each have a mean.
func (t *kernelLesson) interpret(ratio meanRatio, dataTop, dataSize quantity) {
	n, mean := t.Notation, math.NaN()
	priorTop, priorSize := t.at(ratio.top, t.prior), t.at(ratio.bottom, t.prior)
	if t.posterior == nil {
		priorTop.value, priorSize.value = n.Value(priorTop.node), n.Value(priorSize.node)
	} else {
		mean = t.posterior.marginal(t.element).Mean()
	}
	if priorTop.value <= 0 || priorSize.value <= 0 || dataSize.value <= 0 {
		return
	}
	t.Step("Meaning")
	t.Say("The prior acts like " + ratio.meaning + " before the data. So the posterior mean is a weighted average of the prior mean and the data's own estimate:")
	total := priorSize.value + dataSize.value
	prior := source{size: t.Work(words("prior "+ratio.size), n.Tidy(priorSize.node), priorSize.value), share: priorSize.value / total}
	data := source{size: t.Work(words("data "+ratio.size), n.Tidy(dataSize.node), dataSize.value), share: dataSize.value / total}
	prior.mean = t.Work(words("prior mean"), n.Ratio(priorTop.node, priorSize.node), priorTop.value/priorSize.value)
	data.mean = t.Work(words("data estimate"), n.Ratio(dataTop.node, dataSize.node), dataTop.value/dataSize.value)
	t.weigh(prior, data, prior.size.Plus(data.size), mean)
}

// maximise shows where the density peaks.
func (t *kernelLesson) maximise() {
	n, pair, value := t.Notation, t.kernel.pair, math.NaN()
	if t.posterior != nil {
		value = t.Mode[t.kernel.variable.ID][t.element]
	}
	if t.Estimate == "map" {
		t.Say("With the log prior added, the function to maximise is:")
		t.Show(logPosterior(), t.logKernel(t.prior, t.data))
	}
	names := t.total(false)
	var top, bottom string
	switch {
	case slices.Equal(pair.Terms, Beta().Terms):
		top, bottom = "c1", "c1 + c2"
	case slices.Equal(pair.Terms, Gamma().Terms):
		top, bottom = "c1", "-c2"
	default:
		law := derivation.Call(pair.Family.Name)
		for _, text := range pair.Params {
			law.Args = append(law.Args, n.Tidy(t.Notation.Formula(text, names)))
		}
		t.Say("This peaks at the mode of the distribution that has the same log density:")
		t.Show(law)
		t.Show(t.estimateOf(t.name()), t.estimateOf(t.name()).Worth(value).Value)
		return
	}
	if t.kernel.power < 0 {
		top, bottom = bottom, top
	}
	t.Say("Its slope is zero at:")
	t.Work(t.estimateOf(t.name()), n.Ratio(t.Notation.Formula(top, names), t.Notation.Formula(bottom, names)).Raised(1/math.Abs(t.kernel.power)), value)
}
