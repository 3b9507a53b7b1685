package compiler

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// FunctionNames lists the functions that a model can call.
func FunctionNames() []string {
	names := []string{
		"sum", "mean", "var", "sd", "min", "max", "length", "columns", "center", "standardize", "sample",
		"ifelse", "mle", "map",
	}
	for _, function := range expr.Functions() {
		if function.InModels {
			names = append(names, function.Name)
		}
	}
	return names
}

func (c *compiler) lowerCall(e *lang.Call, sc *scope) value {
	name := e.Func.Name
	if !slices.Contains(FunctionNames(), name) {
		fault.Raise(c.unknownFunction(e))
	}
	if name == "sample" {
		return c.lowerSample(e)
	}
	args := c.positional(e)
	switch {
	case name == "ifelse":
		return c.lowerIfElse(e, args, sc)
	case name == "columns":
		return c.lowerColumns(e, args, sc)
	case (name == "min" || name == "max") && len(args) > 1:
		shape, bodies := c.byElement(args, sc)
		op := map[string]expr.Op{"min": expr.Min, "max": expr.Max}[name]
		return value{shape: shape, body: c.graph.Apply(op, bodies...)}
	}
	for _, function := range expr.Functions() {
		if function.InModels && function.Name == name {
			c.requireArgs(e, function.Arity)
			shape, bodies := c.byElement(args, sc)
			return value{shape: shape, body: c.graph.Apply(function.Op, bodies...)}
		}
	}
	c.requireArgs(e, 1)
	if name == "center" || name == "standardize" {
		return c.lowerScaling(e, args[0], sc)
	}
	if name == "mle" || name == "map" {
		return c.lowerEstimate(name, args[0], sc)
	}
	return scalar(c.lowerAggregate(e, args[0], sc))
}

func (c *compiler) unknownFunction(e *lang.Call) *lang.Diagnostic {
	name := e.Func.Name
	err := c.errorf(e.Func, "there is no function %s", name)
	const probability = "the comparison alone, as in p = theta > 0"
	spelling := map[string]string{
		"c": "a list in square brackets, as in [1, 2, 3]", "ln": "log", "pow": "x^k", "len": "length",
		"std": "sd", "expit": "inv_logit", "sigmoid": "inv_logit", "logistic": "inv_logit", "plogis": "inv_logit",
		"ilogit": "inv_logit", "square": "x^2", "cbind": "columns", "avg": "mean", "log2": "log(x)/log(2)",
		"tan": "sin(x)/cos(x)", "if_else": "ifelse", "pnorm": "normal_cdf", "Phi": "normal_cdf", "size": "length",
		"nrow": "length", "I": "the formula alone", "P": probability, "Pr": probability, "prob": probability,
		"step": "x >= 0", "factor": "a subscript, as in alpha[group]", "diag": "K[i, j] = v*(i == j)",
		"rep": "x[i] = 0 for i in 1:n", "scale": "standardize", "dot_product": "sum(x*b)", "inprod": "sum(x*b)",
	}[name]
	switch near, isNear := lang.Nearest(name, FunctionNames()); {
	case c.findFamily(name) != nil:
		return c.errorf(e.Func, "%s is a distribution, so it must follow a ~", name).
			WithHint("Write `name ~ %s(…)`, and then use the name.", name)
	case name == "between":
		return c.errorf(e.Func, "between(…) is an observation, so it can stand only on the left of a ~").
			WithHint("For a condition, write lo < x and x <= hi.")
	case name == "median" || name == "quantile":
		return err.WithHint("The report gives each posterior's median and interval, and `expect` can test them. " +
			"Data have mean, min and max.")
	case spelling != "":
		return err.WithHint("Here that is written as %s.", spelling)
	case isNear:
		return err.WithHint("Did you mean %s?", near)
	case c.hasValueOrPrior(e.Func) || len(name) <= 2:
		return err.WithHint(
			"A product needs its sign, as in %s*(…), and a subscript takes square brackets, as in %s[i].", name, name)
	}
	return err.WithHint("The functions are: %s.", joinWords(FunctionNames(), "and"))
}

func (c *compiler) positional(e *lang.Call) []lang.Expr {
	args := make([]lang.Expr, len(e.Args))
	for k, arg := range e.Args {
		if arg.Name != nil {
			fault.Raise(c.errorf(arg.Name, "%s takes no named arguments", e.Func.Name).
				WithHint("Give its arguments by position. Missing values are always skipped."))
		}
		args[k] = arg.Value
	}
	return args
}

func (c *compiler) requireArgs(e *lang.Call, count int) {
	if len(e.Args) != count {
		hint := "Write " + e.Func.Name +
			[]string{"(x). Several values go in square brackets, and a decimal takes a point.", "(x, y)."}[count-1]
		switch e.Func.Name {
		case "log":
			hint = "log(x) is the natural logarithm. For another base, write log10(x) or log(x)/log(2)."
		case "quantile":
			hint = "Write quantile(x, 0.975)."
		}
		fault.Raise(c.errorf(e, "%s takes %s, but has %d",
			e.Func.Name, []string{"one argument", "two arguments"}[count-1], len(e.Args)).WithHint("%s", hint))
	}
}

func (c *compiler) lowerEstimate(kind string, arg lang.Expr, sc *scope) value {
	v := c.numeric(c.lower(arg, sc), arg)
	if !v.body.Has(expr.Unknowns) {
		fault.Raise(c.errorf(arg, "%s needs an unknown, but %s has a value", kind, shortened(arg)).
			WithHint("Use the value as it is, or name an unknown that it informs."))
	}
	var estimates *expr.Rewriter
	estimates = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op == expr.Ref {
			return c.graph.Make(expr.Estimate, expr.Attr{Var: n.Var, Text: kind}, estimates.RewriteAll(n.Args)...)
		}
		return nil
	})
	return value{shape: v.shape, body: estimates.Rewrite(v.body)}
}

func (c *compiler) lowerAggregate(e *lang.Call, arg lang.Expr, sc *scope) *expr.Node {
	function := e.Func.Name
	v := c.numeric(c.lowerNamed("", arg, sc), arg)
	switch {
	case v.sample != nil && function != "min" && function != "max":
		s := v.sample
		known := map[string]float64{"length": s.N, "sum": s.N * s.Mean, "mean": s.Mean, "var": s.SD * s.SD, "sd": s.SD}
		return c.graph.Const(known[function])
	case v.sample != nil:
		c.lower(arg, sc)
	case len(v.shape) == 0 && v.body.Has(expr.Unknowns) && !v.body.Uses(^expr.IndexSet(0)):
		c.refuseFreeIn(arg)
		fault.Raise(c.errorf(e, "%s works on the elements of a vector, but %s is one unknown number",
			function, lang.FormatExpr(arg)).
			WithHint("The report gives its posterior mean and sd, and `expect` can test them. " +
				"For a point estimate, use map or mle."))
	case len(v.shape) == 0 && v.body.Uses(^expr.IndexSet(0)):
		fault.Raise(c.errorf(e, "%s works on the elements of a vector, but %s is one of them",
			function, lang.FormatExpr(arg)).
			WithHint("Leave out the subscript."))
	case len(v.shape) == 0 && (function == "var" || function == "sd"):
		fault.Raise(c.errorf(e, "%s needs at least two values, but %s is a single number", function, shortened(arg)).
			WithHint("Give it a vector, such as [1.2, 3.4] or a column of the data."))
	}
	if function == "length" {
		length := c.graph.Const(1)
		for _, dim := range v.shape {
			length = length.Times(c.size(dim))
		}
		return length
	}
	if function == "sd" {
		return c.aggregate("var", v, e.Span).Map(expr.Sqrt)
	}
	return c.aggregate(function, v, e.Span)
}

// aggregate returns a function of all the elements of a value. One that differs by row is written out.
func (c *compiler) aggregate(function string, v value, at lang.Span) *expr.Node {
	args := []*expr.Node{c.withinForecasts(v.body)}
	for _, dim := range v.shape {
		args = append(args, c.size(dim))
	}
	n := c.graph.Make(expr.Aggregate, expr.Attr{Text: function}, args...)
	if n.Uses(^expr.IndexSet(0)) {
		if n = c.unrollIfKnown(n); n.Op == expr.Aggregate {
			fault.Raise(c.errorf(at, "a %s that differs from row to row must be over a short vector of known length",
				function).
				WithHint("A slice such as s[t-11:t-1] and a row of a matrix are such vectors."))
		}
	}
	c.written = append(c.written, writtenNode{n, at})
	return n
}

// withinForecasts makes an element missing where it reads an unknown whose one range starts later, as that
// of a forecast does. An aggregate then covers the range, as it does that of a definition.
func (c *compiler) withinForecasts(element *expr.Node) *expr.Node {
	for _, ref := range expr.Find(expr.Ref, element) {
		s := c.symbols[ref.Var.Name]
		if len(ref.Args) != 1 || ref.Args[0] != c.graph.Index(0) || len(s.draws) != 1 || len(s.definitions) > 0 {
			continue
		}
		for _, f := range c.model.Factors {
			if f.Var == ref.Var && len(f.Domain) == 1 && f.Subject == ref && !f.Domain[0].From.Is(1) {
				element = element.Plus(f.Domain[0].From.Map(expr.LessEqual, ref.Args[0]).Map(expr.Only,
					c.graph.Const(0)))
			}
		}
	}
	return element
}

// unrollIfKnown writes an aggregate out, if its lengths are known and it is not too long.
func (c *compiler) unrollIfKnown(n *expr.Node) *expr.Node {
	const mostTerms = 100_000
	var lengths []int
	terms := 1.0
	for _, length := range n.Args[1:] {
		if terms *= length.Value; length.Op != expr.Const || terms < 1 || terms > mostTerms {
			return n
		}
		lengths = append(lengths, int(length.Value))
	}
	return expr.Unroll(c.graph, n.Text, expr.Terms(n.Args[0], lengths))
}

func (c *compiler) lowerColumns(e *lang.Call, args []lang.Expr, sc *scope) value {
	var columns []lang.Expr
	for _, arg := range args {
		if run, ok := arg.(*lang.Range); ok {
			columns = append(columns, c.columnRun(run)...)
		} else {
			columns = append(columns, arg)
		}
	}
	shape, bodies := c.byElement(columns, sc)
	if len(shape) != 1 {
		c.refuseFreeIn(e)
		fault.Raise(c.errorf(e, "columns takes vectors and numbers, and at least one vector").
			WithHint("Write it as in columns(1, x, x*z), with no subscripts."))
	}
	width := &expr.Dim{Length: c.graph.Const(float64(len(columns))), Owner: "the matrix's row"}
	for _, column := range columns {
		if name, ok := column.(*lang.Name); ok {
			width.Names = append(width.Names, name.Name)
		} else {
			width.Names = append(width.Names, lang.FormatExpr(column))
		}
	}
	options := append([]*expr.Node{c.graph.Index(1)}, bodies...)
	return value{shape: []*expr.Dim{shape[0], width}, body: c.graph.Apply(expr.Select, options...)}
}

func (c *compiler) columnRun(run *lang.Range) []lang.Expr {
	first, firstIsName := run.From.(*lang.Name)
	last, lastIsName := run.To.(*lang.Name)
	if !firstIsName || !lastIsName {
		fault.Raise(c.errorf(run, "a run of columns goes from one column's name to another's").
			WithHint("Write it as in columns(x1:x100)."))
	}
	names, ok := c.Schema.Run(first.Name, last.Name)
	if !ok {
		c.lower(first, nil)
		c.lower(last, nil)
		c.refuseFreeIn(run)
		fault.Raise(c.errorf(run, "%s and %s are not columns of one table, in that order", first.Name, last.Name).
			WithHint("A run follows the order of a file's header. Otherwise list the columns, with commas."))
	}
	columns := make([]lang.Expr, len(names))
	for k, name := range names {
		if s := c.symbols[name]; s != nil && len(s.draws) > 0 {
			fault.Raise(c.errorf(run, "this run of columns includes %s, which is itself observed",
				lang.QuoteName(name)).
				WithHint("Give two runs, one on each side of it."))
		}
		c.uses.any[name] = true
		columns[k] = &lang.Name{Span: run.Span, Name: name}
	}
	return columns
}

func (c *compiler) lowerSample(e *lang.Call) value {
	given := map[string]float64{}
	for _, arg := range e.Args {
		n := c.number(arg.Value, nil)
		if n.Op != expr.Const {
			c.refuseFreeIn(arg.Value)
			fault.Raise(c.errorf(arg.Value, "sample takes plain numbers, and %s is not one", shortened(arg.Value)).
				WithHint(
					"Write the number, or name a constant. Where the values themselves are at hand, observe those."))
		}
		if arg.Name != nil && !math.IsInf(n.Value*n.Value, 0) {
			given[arg.Name.Name] = n.Value
		}
	}
	variance, byVariance := given["var"]
	if byVariance {
		given["sd"] = math.Sqrt(variance)
	}
	s := &Sample{N: given["n"], Mean: given["mean"], SD: given["sd"]}
	_, hasMean := given["mean"]
	if _, hasSD := given["sd"]; len(e.Args) != 3 || !hasMean || !hasSD || s.N < 1 || s.N > 1e15 ||
		s.N != math.Trunc(s.N) || !(s.SD >= 0) {
		fault.Raise(c.errorf(e,
			"sample needs a whole number n of at least 1, a mean, and an sd that is not negative, all by name").
			WithHint("For example: sample(n=9, mean=1.8, sd=0.13). The sd divides by n-1."))
	}
	dim := &expr.Dim{Length: c.graph.Const(s.N), Owner: "the sample"}
	data := &expr.Data{Name: "sample", Origin: c.source.Name, Shape: []*expr.Dim{dim}}
	return value{shape: data.Shape, body: c.graph.Make(expr.Read, expr.Attr{Data: data}, c.graph.Index(0)), sample: s}
}
