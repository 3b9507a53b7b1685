package compiler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

func (c *compiler) output(name string, at lang.Span, v value) *Output {
	return &Output{Name: name, Span: at, Domain: c.resolveDomain(c.wholeDomain(v.shape)), Body: c.resolve(v.body)}
}

func (c *compiler) addOutputs() {
	rowCounts := map[*expr.Node]bool{}
	rowDims, jointRows := map[*expr.Dim]bool{}, map[*expr.Node]bool{}
	for _, f := range c.model.Factors {
		if f.Observed() && f.Event != nil && len(f.Domain) == 0 {
			jointRows[f.Event] = true
		}
		for k, axis := range f.Domain {
			if f.Observed() && (f.Categories == nil || k < len(f.Domain)-1 || f.Family.Discrete) {
				if rowDims[axis.Dim] = true; axis.Dim == nil {
					rowCounts[axis.To] = true
				}
			}
		}
	}
	for _, dim := range c.dims.observedSeries {
		rowDims[dim.Root()] = true
	}
	perRow := func(axis expr.Axis) bool {
		return axis.Dim != nil && rowDims[axis.Dim] || axis.To.Op == expr.Rows || axis.Dim == nil && rowCounts[axis.To]
	}
	for _, s := range c.order {
		if s.value == nil || s.value.isText() || s.value.sample != nil ||
			len(s.definitions) == 0 && s.variable == nil && !slices.Contains(c.Show, s.name) {
			continue
		}
		out := c.output(s.name, s.span, *s.value)
		if s.variable != nil && s.variable.Squared {
			square := *out
			square.Name, square.Body, square.Var = s.variable.Title(), out.Body.Raised(2), s.variable
			c.model.Outputs = append(c.model.Outputs, &square)
		} else {
			out.Var = s.variable
		}
		if len(s.definitions) == 1 && s.variable == nil {
			out.Definition = s.definitions[0]
		}
		if s.body != nil {
			out.Domain, out.Body = c.resolveDomain(s.domain), c.resolve(s.body)
		}
		// The covariance of a Gaussian process has an element for each pair of rows.
		perPair := len(out.Domain) == 2 && jointRows[out.Domain[0].To] && jointRows[out.Domain[1].To]
		out.PerRow = s.variable == nil && (perPair || slices.ContainsFunc(out.Domain, perRow) ||
			s.inPieces && (out.Body.Has(expr.DataValues) || rowCounts[out.Domain[0].To]))
		c.model.Outputs = append(c.model.Outputs, out)
	}
	slices.SortStableFunc(c.model.Outputs, func(a, b *Output) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	c.checkShown()
}

func (c *compiler) checkShown() {
	var names []string
	for _, out := range c.model.Outputs {
		names = append(names, out.Name)
	}
	for _, name := range c.Show {
		if slices.Contains(names, name) {
			continue
		}
		err := &lang.Diagnostic{Message: fmt.Sprintf("--show %s: %s has no such name", name, c.source.Name)}
		if near, ok := lang.Nearest(name, names); ok {
			fault.Raise(err.WithHint("Did you mean %s?", near))
		}
		fault.Raise(err.WithHint("Its names are: %s.", listNames(names)))
	}
}

// describeValues says where each value came from, and warns of constants that nothing uses.
func (c *compiler) describeValues() {
	for _, s := range c.order {
		if s.value == nil || s.variable != nil || !s.value.body.Known() {
			continue
		}
		described := Value{Name: s.name, Summary: summarise(*s.value)}
		switch {
		case s.setting != nil:
			described.Origin = "--set"
		case len(s.definitions) > 0:
			described.Origin = fmt.Sprintf("line %d", c.line(s.span))
			if body := s.value.body; body.Op != expr.Const && body.Op != expr.Read && !s.value.isText() {
				described.Summary = shortened(s.definitions[0].Value)
			}
		case len(s.data) > 0:
			described.Origin = s.data[0].Origin
		default:
			continue
		}
		if c.uses.any[s.name] || slices.Contains(c.Show, s.name) {
			c.model.Values = append(c.model.Values, described)
		} else {
			c.warnf(s.span, "nothing uses %s", lang.QuoteName(s.name))
		}
	}
}

func summarise(v value) string {
	switch {
	case v.sample != nil:
		return fmt.Sprintf("n=%v, mean=%v, sd=%v", v.sample.N, v.sample.Mean, v.sample.SD)
	case v.isText():
		return fmt.Sprintf("%q", v.body.Text)
	case v.body.Op == expr.Const && len(v.shape) == 0:
		return expr.FormatNumber(v.body.Value)
	case v.body.Op == expr.Read && v.body.Data.Table != nil:
		return "column " + lang.QuoteName(v.body.Data.Name)
	case len(v.shape) == 1:
		if length, known := constLength(v.shape[0]); known && length != 1 {
			return fmt.Sprintf("%d values", length)
		}
	}
	return describeShape(v.shape)
}

// addExpects comes after the model is settled, and cannot change it.
func (c *compiler) addExpects() {
	c.mayBeFree, c.dims.settled = false, true
	for _, statement := range c.expects {
		e := &Expect{Statement: statement}
		e.Err = fault.Catch(func() { c.lowerExpect(e) })
		c.model.Expects = append(c.model.Expects, e)
	}
}

func (c *compiler) lowerExpect(e *Expect) {
	subject := e.Statement.Subject
	if name, ok := subject.(*lang.Name); ok && name.Name == "log_evidence" {
		e.Function = name.Name
		return
	}
	call, ok := subject.(*lang.Call)
	if !ok || !slices.Contains([]string{"mean", "sd", "var", "median", "quantile", "mle", "map"}, call.Func.Name) {
		fault.Raise(c.errorf(subject,
			"expect tests mean(x), sd(x), var(x), median(x), quantile(x, p), mle(x), map(x) or log_evidence").
			WithHint("For a probability, take the mean of a comparison, as in mean(theta > 0)."))
	}
	e.Function = call.Func.Name
	args := c.positional(call)
	if e.Function == "quantile" {
		c.requireArgs(call, 2)
	} else {
		c.requireArgs(call, 1)
	}
	of := args[0]
	switch e.Function {
	case "quantile":
		p := c.number(args[1], nil)
		if p.Op != expr.Const || p.Value <= 0 || p.Value >= 1 {
			fault.Raise(c.errorf(args[1], "the probability of a quantile must be a number between 0 and 1").
				WithHint("Write quantile(x, 0.975) for the 97.5%% point."))
		}
		e.Probability = p.Value
	case "mle", "map":
		of, e.Function = call, "mean"
	}
	e.Of = c.output(lang.FormatExpr(of), of.Where(), scalar(c.number(of, nil)))
}
