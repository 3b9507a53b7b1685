package runtime

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/display"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// reported returns the outputs that a report holds.
func (m *Model) reported() []*compiler.Output {
	var outputs []*compiler.Output
	for _, name := range m.options.Show {
		at := slices.IndexFunc(m.compiled.Outputs, func(out *compiler.Output) bool {
			return out.Name == lang.NormalizeName(name)
		})
		if !slices.Contains(outputs, m.compiled.Outputs[at]) {
			outputs = append(outputs, m.compiled.Outputs[at])
		}
	}
	for _, out := range m.compiled.Outputs {
		if len(m.options.Show) == 0 && !out.Body.Known() && !out.PerRow {
			outputs = append(outputs, out)
		}
	}
	return outputs
}

func (p *Posterior) addQuantities() {
	for _, out := range p.model.reported() {
		p.Quantities = append(p.Quantities, p.quantity(out))
	}
	for _, f := range p.model.compiled.Factors {
		if !f.Observed() {
			p.explainCategories(f)
		}
	}
	for _, out := range p.model.compiled.Outputs {
		if len(p.model.options.Show) == 0 && !out.Body.Known() && out.PerRow {
			p.Unreported = append(p.Unreported, out.Name)
		}
	}
}

// explainCategories gives the key to a Categorical whose values stand for labels.
func (p *Posterior) explainCategories(f *compiler.Factor) {
	if f.Family.DrawsCategory() && f.Categories.Root().Length == nil {
		p.warnAt(lang.DataWarning, f, "the labels of %s are numbered from 1, in this order: %s", f.Target,
			compiler.JoinNames(p.solution.Store.Labels(f.Categories)))
	}
}

func (p *Posterior) quantity(out *compiler.Output) *Quantity {
	store := p.solution.Store
	domain := store.OutputDomain(out)
	box := store.Box(domain)
	if box.Size > compiler.MaxUnknowns {
		fault.Raise(store.Model.Source.Errorf(out.Span, "%s has %d elements, and the limit for a report is %d",
			out.Name, box.Size, compiler.MaxUnknowns))
	}
	q := &Quantity{Name: out.Name, Kind: p.kindOf(out), Shape: box.Lengths, Len: box.Size,
		ElementName: store.Namer(out.Name, domain)}
	q.ElementLabel, q.elements = store.Labeller(domain), store.Elements(out.Name, domain)
	if owner := p.solution.Owner(out.Var); owner != nil {
		q.discrete = out.Var.Discrete
		p.fillMarginals(q, owner, out.Var)
		return q
	}
	if err := fault.Catch(func() { p.fillFormula(q, out) }); err != nil {
		fault.Raise(query.Placed(store.Model.Source, err, out.Span, out.Name))
	}
	// A category's number is only a name, so its mean says little. Sampled shares would have no stated error.
	q.discrete = q.Method != Sampled && slices.ContainsFunc(store.Model.Factors, func(f *compiler.Factor) bool {
		return f.Var != nil && f.Var == out.Var && f.Family.DrawsCategory()
	})
	return q
}

func (p *Posterior) kindOf(out *compiler.Output) QuantityKind {
	switch {
	case !out.Body.Has(expr.Unknowns):
		return Constant
	case p.predictives[out.Var]:
		return Predictive
	case out.Var != nil || out.Body.Op == expr.Sqrt && out.Body.Args[0].Op == expr.Ref &&
		out.Body.Args[0].Var.Name == out.Name:
		return Unknown
	case out.Body.Op.Boolean():
		return Probability
	}
	return Derived
}

// fillMarginals serves an unknown straight from its part, a window at a time.
func (p *Posterior) fillMarginals(q *Quantity, owner solve.Posterior, v *expr.Variable) {
	method := owner.Plan().Method()
	q.Method = methodOf(method)
	q.Marginal = func(element int) dist.Dist { return owner.Marginals(v, numeric.Count(element, 1)).At(0) }
	q.Families = func(first, count int) func(int) (dist.Description, bool) {
		return owner.Marginals(v, numeric.Count(first, count)).Describer()
	}
	q.Summarize = func(first int, out []Summary) {
		result := query.Result{Marginals: owner.Marginals(v, numeric.Count(first, len(out))), Method: method}
		result.Summarize(p.interval(), 0, out)
	}
}

func (p *Posterior) fillFormula(q *Quantity, out *compiler.Output) {
	t := fold.NewKeyed(p.solution.Store, out)
	var result query.Result
	if t.Rows > 0 {
		result = p.engine.Of(p.engine.InRange(t.Body), t.Inputs)
	}
	if q.Method = methodOf(result.Method); p.model.options.Exact && q.Method != ClosedForm {
		fault.Raise(query.ErrNotExact)
	}
	q.Marginal = func(element int) dist.Dist {
		if row, present := slices.BinarySearch(t.Places, int32(element)); present {
			return result.At(row)
		}
		return dist.Point{Value: math.NaN()}
	}
	q.Summarize = func(first int, out []Summary) {
		from, _ := slices.BinarySearch(t.Places, int32(first))
		part := t.Window(first, len(out))
		result.Summarize(p.interval(), from, out[:part.Rows])
		fold.Spread(out, part.Places, query.NoSummary())
	}
	verify(result, t.Rows, p.Level)
}

func (r *Result) interval() query.Interval { return query.Interval{Level: r.Level, Shortest: r.HDI} }

// verify refuses values that are undefined. It summarises a few rows now, while their work can still be cancelled,
// and their distributions keep it.
func verify(result query.Result, rows int, level float64) {
	if result.Each == nil {
		undefined := func(x float64) bool { return !numeric.Finite(x) }
		if slices.ContainsFunc(slices.Concat(result.Loc, result.Var), undefined) {
			fault.Raise(derived.ErrUndefined)
		}
		return
	}
	const tried = 8
	for row := 0; row < rows; row += (rows + tried - 1) / tried {
		var s [1]Summary
		if result.Summarize(query.Interval{Level: level}, row, s[:]); math.IsInf(s[0].Mean, 0) && s[0].SD == 0 {
			fault.Raise(derived.ErrUndefined)
		}
	}
}

// Expectations evaluates the model's expect statements.
func (p *Posterior) Expectations(ctx context.Context) (expectations []display.Expectation, err error) {
	err = fault.Catch(func() {
		source := p.model.compiled.Source
		for _, expect := range p.model.compiled.Expects {
			fault.Check(errors.Join(expect.Err, ctx.Err()))
			statement := expect.Statement
			line, _ := source.Position(statement.Start)
			expectations = append(expectations, display.Expectation{
				Line: line, Subject: lang.FormatExpr(statement.Subject), Bound: statement.Bound,
				Written: statement.Written, Want: statement.Value, Tolerance: statement.Tolerance,
				Got: p.expected(expect),
			})
		}
	})
	return expectations, err
}

func (p *Posterior) expected(expect *compiler.Expect) float64 {
	if expect.Of == nil {
		return p.LogEvidence
	}
	p.solution.Estimate(expect.Of.Body)
	marginal := p.quantity(expect.Of).Marginal(0)
	switch expect.Function {
	case "mean":
		return marginal.Mean()
	case "var":
		return marginal.Variance()
	case "sd":
		return math.Sqrt(marginal.Variance())
	case "median":
		return query.Quantile(marginal, 0.5)
	}
	return query.Quantile(marginal, expect.Probability)
}
