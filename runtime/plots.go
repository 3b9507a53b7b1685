package runtime

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/display"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/predict"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// Prior returns a reported quantity as it was before the data. It is nil if that rests on an improper
// prior or cannot be worked out, and where nothing is observed.
func (p *Posterior) Prior(ctx context.Context, name string) (prior *Quantity) {
	const mostScalars = 2000 // so that a plot never costs as much as the fit
	outputs := p.model.reported()
	at := slices.IndexFunc(outputs, func(out *compiler.Output) bool { return out.Name == name })
	if at < 0 || p.Observations == 0 {
		return nil
	}
	_ = during(ctx, func(ctx context.Context) {
		priors, scalars := priorsBehind(expr.Variables(outputs[at].Body), p.solution.Folded), 0
		for _, folded := range priors {
			scalars += p.solution.Planner.Scalars(folded.Site.Factor.Var)
			if folded.Site.Factor.Improper || scalars > mostScalars {
				return
			}
		}
		problem := p.solution.With(priors)
		before := &Posterior{Result: Result{Level: p.Level, HDI: p.HDI}, model: p.model}
		before.solution = problem.Solve(fault.Must(problem.Planner.Plan(problem.Sites())))
		before.engine = query.NewEngine(ctx, before.solution, p.model.options.Seed)
		prior = before.quantity(outputs[at])
	})
	return prior
}

// priorsBehind returns the priors of some unknowns and of all that those depend on, in the model's order.
func priorsBehind(unknowns []*expr.Variable, all []*fold.Folded) []*fold.Folded {
	needed := map[*expr.Variable]bool{}
	for len(unknowns) > 0 {
		v := unknowns[0]
		if unknowns = unknowns[1:]; needed[v] {
			continue
		}
		needed[v] = true
		for _, folded := range all {
			if folded.Site.Factor.Var == v {
				unknowns = append(unknowns, folded.Site.Vars...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(f *fold.Folded) bool { return !needed[f.Site.Factor.Var] })
}

// Curves returns the fit of each observed statement whose mean differs from row to row: along the rows
// of a series, along its one predictor, or else against the fitted mean itself. Proportions have no
// Predictive. It reads the data again; see Options.Reread.
func (p *Posterior) Curves(ctx context.Context) ([]display.Curve, error) {
	var curves []display.Curve
	for k, f := range p.model.compiled.Factors {
		observations := p.Statements[k].Observations
		if observations > 1 && f.Sample == nil && len(f.Domain) == 1 && f.Plain() {
			// One that cannot be had, for want of the rows or without many draws, is left out.
			_ = fault.Catch(func() {
				if fit, ok := p.fitOf(f, observations); ok {
					curves = append(curves, fit.curve())
				}
			})
		}
	}
	return curves, ctx.Err()
}

// plottedFit is an observed statement on the scale that it is plotted on.
type plottedFit struct {
	*Posterior
	factor        *compiler.Factor
	observations  int
	name          string
	subject, mean *expr.Node
	draw          *query.Draw // of a new subject, or nil
}

func (p *Posterior) fitOf(f *compiler.Factor, observations int) (plottedFit, bool) {
	fit := plottedFit{Posterior: p, factor: f, observations: observations, name: f.Target, subject: f.Subject}
	family, names := f.Family, f.FormulaNames()
	formula := func(text string) *expr.Node { return fault.Must(f.Subject.Graph().Formula(text, names)) }
	location := slices.IndexFunc(family.Params, func(param dist.Param) bool { return param.Location })
	switch {
	case family.IsLogNormal():
		fit.mean, fit.draw = f.Args[0], query.DrawOf(f, p.solution.Store.Whole)
		fit.name, fit.subject = "log("+f.Target+")", f.Subject.Map(expr.Log)
		fit.draw.Family = dist.Lookup("Normal")
	case location >= 0:
		fit.mean, fit.draw = f.Args[location], query.DrawOf(f, p.solution.Store.Whole)
	case family.Mean == "":
		return fit, false
	case family.Upper == "":
		fit.mean, fit.draw = formula(family.Mean), query.DrawOf(f, p.solution.Store.Whole)
	default: // successes among some trials
		trials := formula(family.Upper)
		fit.subject, fit.mean = f.Subject.Over(trials), expr.Collected(formula(family.Mean).Over(trials))
		if family.Upper != "1" {
			fit.name += " as a share"
		}
	}
	return fit, fit.mean.Uses(expr.RowIndexes) && fit.mean.Has(expr.Unknowns)
}

func (fit plottedFit) formulas() []*expr.Node {
	if fit.draw == nil {
		return []*expr.Node{fit.mean}
	}
	return fit.draw.Args
}

func (fit plottedFit) curve() display.Curve {
	byRow := func(op expr.Op) []*expr.Node {
		isShared := func(n *expr.Node) bool { return !n.Uses(expr.RowIndexes) }
		return slices.DeleteFunc(expr.Find(op, fit.formulas()...), isShared)
	}
	reads, elements := byRow(expr.Read), byRow(expr.Ref)
	lagged := slices.ContainsFunc(reads, func(read *expr.Node) bool {
		return slices.ContainsFunc(read.Args, func(subscript *expr.Node) bool {
			return subscript.Op != expr.Index && subscript.Uses(expr.RowIndexes)
		})
	})
	chained := slices.ContainsFunc(elements, func(ref *expr.Node) bool {
		return slices.Contains(fit.model.compiled.Recursive, ref.Var)
	})
	switch {
	case lagged || conjugacy.UsesPosition(fit.mean) && (chained || len(elements) == 0):
		return fit.alongRows()
	case len(reads) == 1 && len(elements) == 0 && !reads[0].Data.IsText:
		return fit.alongPredictor(reads[0])
	}
	return fit.againstItself()
}

// The most rows that a plot shows, and the most at which its bands are worked out.
const mostDataPoints, mostBandPoints = 2000, 400

func (fit plottedFit) alongRows() display.Curve {
	box, row := fit.solution.Store.Box(fit.factor.Domain), fit.model.compiled.Graph.Index(0)
	c := fit.data(cmp.Or(fit.factor.Domain[0].Name, "row"), row)
	points := min(box.Size, mostBandPoints)
	for k := range points {
		c.X = append(c.X, float64(box.From[0]+k*(box.Size-1)/(points-1)))
	}
	fit.addBands(&c, row, true)
	return c
}

func (fit plottedFit) alongPredictor(predictor *expr.Node) display.Curve {
	const points, sampledPoints = 60, 24
	c := fit.data(predictor.Data.Name, predictor)
	c.X = floats.Span(make([]float64, points), floats.Min(c.DataX), floats.Max(c.DataX))
	if fault.Catch(func() { fit.addBands(&c, predictor, true) }) != nil {
		c.X = floats.Span(c.X[:sampledPoints], c.X[0], c.X[points-1])
		fit.addBands(&c, predictor, false)
	}
	return c
}

// data starts a curve with a share of the rows.
func (fit plottedFit) data(name string, along *expr.Node) display.Curve {
	columns := fit.thinned(mostDataPoints, []*expr.Node{along}).Columns
	return display.Curve{XName: name, YName: fit.name, DataX: columns[0], DataY: columns[1], DataRows: fit.observations}
}

// addBands puts each of the curve's X in the place of one part of the formulas.
func (fit plottedFit) addBands(c *display.Curve, along *expr.Node, exact bool) {
	store := fit.solution.Store
	domain, grid := store.Array(c.X)
	moved := fit.mapped(func(n *expr.Node) *expr.Node { return expr.Replace(n, along, grid) })
	k := fold.NewKeyer(store)
	keyed := moved.mapped(k.Rewrite)
	factor := &compiler.Factor{Span: fit.factor.Span, Domain: domain, Args: moved.formulas()}
	keyed.summarizeBands(c, store.KeysOver(factor, k.Keys), exact)
}

func (fit plottedFit) againstItself() display.Curve {
	k := fold.NewKeyer(fit.solution.Store)
	keyed := fit.mapped(k.Rewrite)
	keys := fit.thinned(mostBandPoints, k.Keys)
	var unsorted display.Curve
	keyed.summarizeBands(&unsorted, keys, true)

	c := display.Curve{
		XName: display.FittedMean, YName: fit.name,
		DataY: keys.Columns[len(k.Keys)], DataRows: fit.observations,
	}
	for _, mean := range unsorted.Mean {
		c.DataX = append(c.DataX, mean.Median)
	}
	order := make([]int, keys.Rows)
	c.X = slices.Clone(c.DataX)
	floats.Argsort(c.X, order)
	for _, row := range order {
		if c.Mean = append(c.Mean, unsorted.Mean[row]); fit.draw != nil {
			c.Predictive = append(c.Predictive, unsorted.Predictive[row])
		}
	}
	return c
}

func (fit plottedFit) mapped(replace func(*expr.Node) *expr.Node) plottedFit {
	if fit.mean = replace(fit.mean); fit.draw != nil {
		fit.draw = fit.draw.Mapped(replace)
	}
	return fit
}

// summarizeBands needs the formulas in terms of the keys.
func (fit plottedFit) summarizeBands(c *display.Curve, keys fold.KeyRows, exact bool) {
	engine := *fit.engine
	engine.Exact = engine.Exact || exact
	bands := predict.Fit{Engine: fit.engine, Interval: fit.interval()}
	c.Mean = make([]Summary, keys.All)
	bands.Summarize(engine.Prepare(fit.mean), keys, c.Mean)
	if fit.draw != nil {
		c.Predictive = make([]Summary, keys.All)
		bands.Summarize(engine.Prepare(engine.Observe(fit.name, fit.draw)), keys, c.Predictive)
	}
}

// thinned computes some formulas, and then the subject, in about the given number of the observed rows.
func (fit plottedFit) thinned(most int, formulas []*expr.Node) fold.KeyRows {
	store := fit.solution.Store
	formulas = append(slices.Clip(formulas), fit.subject)
	statement := predict.WithoutObservation(fit.factor)
	statement.Where = fit.factor.Where
	sieve := store.NewSieve(statement, formulas).ForPredictors()
	kept := fold.KeyRows{Inputs: eval.Inputs{Columns: make([][]float64, len(formulas))}}
	// Steps of the golden ratio spread evenly, and unlike a stride never keep time with a pattern in the rows.
	share, phase := float64(most)/float64(fit.observations), 0.0
	keep := func(chunks []fold.KeyRows) error {
		chunk := chunks[0]
		for row := range chunk.Rows {
			if phase += math.Phi - 1; phase >= 1 {
				phase--
			}
			if phase >= share || math.IsNaN(chunk.Columns[len(formulas)-1][row]) {
				continue
			}
			for k, column := range chunk.Columns {
				kept.Columns[k] = append(kept.Columns[k], column[row])
			}
			kept.Places, kept.Rows, kept.All = append(kept.Places, int32(kept.Rows)), kept.Rows+1, kept.All+1
		}
		return nil
	}
	store.EachChunk(fit.factor.Domain, []*fold.Sieve{sieve}, keep)
	if kept.Rows == 0 {
		fault.Raise(errors.New("no row has a value to plot"))
	}
	return kept
}
