package compiler

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// priorOnly reports whether a family cannot be observed.
func priorOnly(family *dist.Family) bool {
	return family.Improper || family.Designed || family.Rank == 2
}

// drawLowering is the state of lowering one ~ statement. The statement's rows are its named indexes
// and then its batch: the axes of its target that are not drawn together.
type drawLowering struct {
	*compiler
	draw   *draw
	scope  *scope
	factor *Factor
	batch  []*expr.Dim
	event  *expr.Dim
}

func (c *compiler) lowerDraw(d *draw) {
	f := c.lowerFactor(d) // which may first lower the priors that it needs
	c.model.Factors = append(c.model.Factors, f)
}

func (c *compiler) lowerFactor(d *draw) *Factor {
	outer := c.current
	c.current = d.Span
	family := c.family(d.Dist)
	c.requireIndexesUsed(d)
	bound := c.bindArguments(d.Dist, family)
	f := &Factor{
		Span: d.Span, Text: describeDraw(d, bound), Target: shortened(d.target),
		Family: family, Written: bound.params, Reference: d.reference, draw: d,
	}
	f.named = len(lang.Names(d.target)) > 0
	l := &drawLowering{compiler: c, draw: d, scope: c.newScope(d.target, d.Clauses), factor: f}
	l.scope.observed = d.unknown == nil
	all := slices.Concat(bound.params, bound.modifiers)
	values, batchRank := make([]value, len(all)), 0
	for k, arg := range all {
		values[k] = c.numeric(c.lower(arg.Expr, l.scope), arg.Expr)
		batchRank = max(batchRank, len(values[k].shape)-l.rankOf(k, arg))
	}
	l.lowerSubject(batchRank)
	for k, arg := range all {
		l.placeArgument(k, arg, values[k])
	}
	if d.Condition != nil {
		f.Where = c.condition(d.Condition, l.scope, l.batch)
	}
	l.excludeFixedElements()
	if f.condition = f.Where; f.Weight != nil { // a row that counts no times is no observation
		f.Where = both(f.Where, f.Weight.Map(expr.NotEqual, c.graph.Const(0)))
	}
	l.lowerCategories()
	l.bindRows()
	c.current = outer
	return f
}

func both(where, condition *expr.Node) *expr.Node {
	if where == nil {
		return condition
	}
	return where.Map(expr.And, condition)
}

// requireIndexesUsed refuses a range that would have no effect.
func (c *compiler) requireIndexesUsed(d *draw) {
	for _, r := range d.For {
		if d.name != nil && d.name.Name == r.Index.Name {
			fault.Raise(c.errorf(r.Index, "%s cannot be both the index and the name on the left", r.Index.Name).
				WithHint("Write it as in %s[i] ~ … for i in 1:n.", r.Index.Name))
		}
		if name := r.Index.Name; d.target == d.Targets[0] && !lang.Mentions(name, d.Targets...) {
			fault.Raise(c.indexNotOnLeft(r.Index))
		}
	}
}

func (c *compiler) indexNotOnLeft(index *lang.Name) *lang.Diagnostic {
	return c.errorf(index, "the index %s is not on the left, so its range would only repeat the statement", index.Name).
		WithHint("Put the index on the left too, as in y[%s] ~ ….", index.Name)
}

func (l *drawLowering) rankOf(place int, arg Argument) int {
	if params := l.factor.Family.Params; place < len(params) {
		return params[place].Rank
	}
	if arg.Name == "include" {
		return 1
	}
	return 0
}

func (l *drawLowering) lowerSubject(batchRank int) {
	d, f := l.draw, l.factor
	rank := f.Family.Rank
	var subject value
	if d.unknown == nil {
		subject = l.observedSubject()
	} else {
		if len(d.subscripts) > 0 {
			batchRank = 0
		}
		l.shapeVariable(d.unknown, batchRank+rank)
		f.Var = d.unknown.variable
		f.Var.PositiveDefinite = rank == 2
		target := d.target
		if d.squared {
			target = target.(*lang.Chain).Operands[0]
		}
		if subject = l.lowerTarget(target, l.scope); d.squared {
			subject.body = subject.body.Raised(2)
		}
	}
	if len(subject.shape) < rank || rank == 2 && len(subject.shape)+len(d.subscripts) > 2 {
		fault.Raise(l.errorf(d.target, "%s is a distribution of %s, but %s is %s", f.Family.Name,
			[]string{"", "a vector", "one matrix"}[rank], f.Target, describeShape(subject.shape)).
			WithHint("Put the whole vector or matrix on the left. " +
				"Several columns make rows of vectors, as in columns(a, b)."))
	}
	l.batch = subject.shape[:len(subject.shape)-rank]
	f.Subject = l.overEvent(subject, rank, d.target)
}

func (l *drawLowering) observedSubject() value {
	d, f := l.draw, l.factor
	if call, ok := isBetween(d.target); ok {
		return l.lowerBetween(call)
	}
	subject := l.numeric(l.lowerNamed("", d.target, l.scope), d.target)
	switch {
	case !subject.body.Known():
		l.refuseFreeIn(d.target)
		fault.Raise(l.errorf(d.target,
			"%s depends on an unknown, so it can be neither observed nor given a prior", f.Target).
			WithHint("The left of a ~ is data, an unknown or its square. " +
				"For a prior on log(x), draw z and define x = exp(z)."))
	case priorOnly(f.Family):
		fault.Raise(l.errorf(d.target, "%s has a value, but %s can only be a prior", f.Target, f.Family.Name).
			WithHint("If %s is meant as an unknown, give it a name that the data do not use.", f.Target))
	case subject.sample != nil:
		f.Sample = subject.sample
	}
	return subject
}

// overEvent returns a value's body with its last axes as the event indexes.
func (l *drawLowering) overEvent(v value, rank int, at lang.Expr) *expr.Node {
	rename := map[int]*expr.Node{}
	for k := range rank {
		axis := len(v.shape) - rank + k
		if l.event == nil {
			l.event = v.shape[axis]
		}
		l.join(l.event, v.shape[axis], at.Where())
		rename[axis] = l.graph.Index(expr.EventRow + k)
	}
	return expr.Substitute(v.body, rename)
}

func (l *drawLowering) placeArgument(k int, arg Argument, v value) {
	f, rank := l.factor, l.rankOf(k, arg)
	if f.Family.Designed && k == 0 {
		l.placeDesign(arg, v)
		return
	}
	repeated := len(v.shape) == 0 && rank == 1 && (f.Family.DrawsShares() || f.Family.IsMvNormal())
	if repeated {
		rank = 0
	}
	if len(v.shape) < rank {
		example := []string{"", "[0.2, 0.8]", "[[1, 0], [0, 1]], or define K[i, j] = v*(i == j)"}[rank]
		fault.Raise(l.errorf(arg.Expr, "the %s of %s must be %s, but this is %s", arg.Name, f.Family.Name,
			[]string{"", "a vector", "a matrix"}[rank], describeShape(v.shape)).
			WithHint("Write it as in %s.", example))
	}
	if batch := v.shape[:len(v.shape)-rank]; len(batch) > 0 {
		if len(batch) != len(l.batch) {
			fault.Raise(l.errorf(arg.Expr, "this %s is %s, but %s is %s",
				arg.Name, describeShape(v.shape), f.Target, describeShape(l.batch)).
				WithHint("%s", shapeAdvice(len(batch))))
		}
		l.joinShapes(l.batch, batch, arg.Expr.Where())
	}
	node := l.overEvent(v, rank, arg.Expr)
	switch {
	case k < len(f.Written):
		f.Written[k].Node = node
		f.Args = append(f.Args, l.canonical(f.Family.Params[k], arg.Name, node))
	case arg.Name == "lower" && f.Family.Discrete:
		f.Lower = node.Map(expr.Neg).Map(expr.Floor).Map(expr.Neg)
	case arg.Name == "upper" && f.Family.Discrete:
		f.Upper = node.Map(expr.Floor)
	case arg.Name == "include":
		l.placeInclude(arg, node)
	case arg.Name == "lower":
		f.Lower = node
	case arg.Name == "upper":
		f.Upper = node
	case arg.Name == "weight" && (f.Var != nil || !node.Known()):
		l.refuseFreeIn(arg.Expr)
		fault.Raise(l.errorf(arg.Expr, "weight= counts observations, so it and %s must both be data", f.Target).
			WithHint("Give it a column or a formula of the data. A prior or a predictive takes no weight."))
	case arg.Name == "weight":
		if !node.Is(1) {
			f.Weight = node
		}
	default:
		l.placeCensored(arg, node)
	}
}

func shapeAdvice(rank int) string {
	if rank > 1 {
		return "In a product X * b, b must be a vector: write its prior as b[j] ~ …."
	}
	return "Index every vector on both sides, as in y[i] ~ Normal(a[g[i]] + b*x[i], v), or none.\n" +
		"A product of two vectors goes by element: add it up as in sum(X[i]*b)."
}

// canonical turns an alternative such as sd into the parameter that it stands for.
func (l *drawLowering) canonical(param dist.Param, name string, node *expr.Node) *expr.Node {
	for _, alternative := range param.Alternatives {
		switch {
		case alternative.Name != name:
		case alternative.Formula == "":
			l.factor.Precision = true
		default:
			return l.formula(alternative.Formula, map[string]*expr.Node{name: node})
		}
	}
	return node
}

func (c *compiler) formula(text string, names map[string]*expr.Node) *expr.Node {
	n, err := c.graph.Formula(text, names)
	if err != nil {
		fault.Raise(err)
	}
	return n
}

func (l *drawLowering) placeDesign(arg Argument, v value) {
	f := l.factor
	width, known := 0, false
	if len(v.shape) == 2 {
		width, known = constLength(v.shape[1])
	}
	if !known || !v.body.Known() || len(l.batch)+len(l.scope.indexes) > 0 {
		fault.Raise(l.errorf(arg.Expr, "GPrior takes a matrix of data, and is the prior of one whole vector").
			WithHint("Write it as in beta ~ GPrior(columns(1, x), g*sigma^2)."))
	}
	if width > mostColumns {
		l.refuseOperands()
	}
	l.join(l.event, v.shape[1], arg.Expr.Where())
	for j := range width {
		f.Design = append(f.Design, expr.Substitute(v.body, map[int]*expr.Node{1: l.graph.Const(float64(j + 1))}))
	}
	f.DesignRows = l.wholeDomain(v.shape[:1])
	f.Args = append(f.Args, l.graph.Const(0))
	f.Written[0].Node = f.Args[0]
}

func (l *drawLowering) placeInclude(arg Argument, include *expr.Node) {
	l.refuseFreeIn(arg.Expr)
	l.factor.Include = include.Map(expr.NotEqual, l.graph.Const(0))
	for _, v := range expr.Variables(include) {
		switch family := l.family(l.symbols[v.Name].draws[0].Dist); {
		case !family.Discrete:
			fault.Raise(l.errorf(arg.Expr, "include= takes 0 or 1 for each column, but %s is continuous", v.Title()).
				WithHint("Draw the indicators as in z[k] ~ Bernoulli(0.5), and write include=z."))
		case include.Op == expr.Ref && family.Lower == "0" && family.Upper == "1":
			l.factor.Include = include
		}
	}
}

// excludeFixedElements keeps a prior from covering the elements that the model gives a value.
func (l *drawLowering) excludeFixedElements() {
	f := l.factor
	if f.Var == nil {
		return
	}
	for _, definition := range l.draw.unknown.definitions {
		if f.Family.Rank > 0 {
			fault.Raise(l.errorf(definition, "an element of %s cannot be fixed, since %s draws them together",
				f.Var.Name, f.Family.Name).
				WithHint("Draw a shorter vector, and define another name from it."))
		}
		differs := l.liesOutside(f.Subject, definition)
		if f.Where != nil {
			differs = differs.Map(expr.And, f.Where)
		}
		f.Where = differs
	}
}

// bindRows gives the statement its domain, and numbers its index variables to match.
func (l *drawLowering) bindRows() {
	f := l.factor
	rename := map[int]*expr.Node{}
	for _, index := range l.scope.indexes {
		set := expr.IndexSet(1) << index.slot
		if !f.Subject.Uses(set) {
			usesIndex := func(n *expr.Node) bool { return n != nil && n.Uses(set) }
			if slices.ContainsFunc(append(f.Inputs(), f.Where), usesIndex) {
				fault.Raise(l.indexNotOnLeft(index.name))
			}
			continue
		}
		rename[index.slot] = l.graph.Index(len(f.Domain))
		f.Domain = append(f.Domain, l.axisOf(index))
	}
	for k, dim := range l.batch {
		rename[k] = l.graph.Index(len(f.Domain))
		f.Domain = append(f.Domain, l.wholeAxis(dim))
	}
	switch {
	case f.Family.DrawsByCategory():
		rename[expr.EventRow] = l.graph.Index(len(f.Domain))
		f.Domain = append(f.Domain, l.wholeAxis(l.event))
	case f.Family.Rank > 0:
		f.Event = l.size(l.event)
	}
	l.requireRank(f.Span, len(f.Domain))
	f.eachFormula(func(n *expr.Node) *expr.Node { return expr.Substitute(n, rename) })
	l.checkSample()
}

// eachFormula replaces each of the statement's formulas for one row. Some are nil.
func (f *Factor) eachFormula(replace func(*expr.Node) *expr.Node) {
	for _, n := range []**expr.Node{
		&f.Where, &f.condition, &f.Subject, &f.Lower, &f.Upper,
		&f.Censored, &f.Until, &f.Weight, &f.Include, &f.LogDensity,
	} {
		*n = replace(*n)
	}
	for k := range f.Args {
		f.Args[k], f.Written[k].Node = replace(f.Args[k]), replace(f.Written[k].Node)
	}
	for k := range f.Checks {
		f.Checks[k].Value, f.Checks[k].Shown = replace(f.Checks[k].Value), replace(f.Checks[k].Shown)
	}
}

func (l *drawLowering) checkSample() {
	f := l.factor
	if f.Sample == nil {
		return
	}
	byRow := func(n *expr.Node) bool { return n != nil && n.Uses(expr.RowIndexes) }
	simple := f.Family.IsNormal() && f.Plain() && f.Weight == nil && f.Where == nil && len(l.draw.For) == 0
	if !simple || slices.ContainsFunc(f.Args, byRow) {
		fault.Raise(l.errorf(l.draw,
			"%s is known only by its summary, which is enough only for a Normal with one mean and variance", f.Target).
			WithHint("Give its values, or simplify the statement."))
	}
}
