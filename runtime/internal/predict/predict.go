// Package predict gives a posterior for each row of a table.
//
// Whatever is predicted takes one route. It is a statement over some rows (statements.go), which may be moved to the
// rows of another file (relocate.go). The statement becomes a formula in the keys of a row (target.go), which package
// query summarises as the rows stream by (pipeline.go). Only the formula differs: it is a definition, a new
// observation, or a new element of a Gaussian process (process.go). A lag that lies past the data stands for the
// prediction of an earlier row (chain.go, forecast.go). Its functions raise their errors; see package fault.
package predict

import (
	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// Fit is the posterior that predictions are made from.
type Fit struct {
	Store    *fold.Store
	Engine   *query.Engine
	Interval query.Interval
	// PriorOnly says that the fit has ignored the observations, and so must a Gaussian process.
	PriorOnly bool
}

// Predictions is the posterior of one number, for a run of rows.
type Predictions struct {
	Name      string
	Method    query.Method
	FirstRow  int
	Summaries []query.Summary
}

// Sink takes the predictions of one chunk of rows at a time. Calls to Flush never overlap, and come in the rows' order.
type Sink interface {
	Add(predictions []Predictions)
	Flush() error
}

// Predict predicts some statements, and returns warnings. Those over the same rows are predicted side by side.
// ownRows says that the rows are those of the fit, so that a series can run on past its end.
func (p *Fit) Predict(statements []*compiler.Factor, ownRows bool, newSink func() Sink) (warnings []lang.Warning) {
	var forecasts map[*compiler.Factor]forecast
	if ownRows {
		forecasts = p.forecasts(statements)
	}
	shifts := map[*compiler.Factor]int{}
	for _, f := range statements {
		if ownRows {
			shifts[f] = placeOf(p.Store, f).shift
		}
	}
	for len(statements) > 0 {
		var together []*predictor
		var rest []*compiler.Factor
		for _, f := range statements {
			if sameRows(f, statements[0]) && shifts[f] == shifts[statements[0]] {
				together = append(together, p.newPredictor(*f, forecasts[f]))
			} else {
				rest = append(rest, f)
			}
		}
		p.stream(together, shifts[statements[0]], newSink)
		for _, each := range together {
			warnings = append(warnings, each.warnings(p.Store.Model.Source)...)
		}
		statements = rest
	}
	return warnings
}

// predictor predicts one statement.
type predictor struct {
	factor   *compiler.Factor
	sieve    *fold.Sieve
	targets  []target
	forecast forecast
	leftOut  int
}

func (p *Fit) newPredictor(f compiler.Factor, ahead forecast) *predictor {
	if f.Sample != nil { // its rows are all alike, and are not there to be read
		f.Domain = nil
	}
	k := fold.NewKeyer(p.Store)
	targets := p.targetsOf(&f, k)
	rows := f
	if f.Family == nil && f.Args[0].Op != expr.Ref { // as for a statement, a lag past the data then leaves its row out
		rows.Family = dist.Lookup("Normal")
	}
	return &predictor{factor: &f, targets: targets, forecast: ahead,
		sieve: p.Store.NewSieve(&rows, k.Keys).ForPredictors()}
}

func (p *predictor) warnings(source *lang.Source) (warnings []lang.Warning) {
	f := p.factor
	if leftOut := p.leftOut - len(p.forecast.rows); leftOut > 0 {
		why := ", for a missing predictor"
		if p.forecast.stopped != "" {
			why = ": " + p.forecast.stopped
		}
		warnings = append(warnings, source.Warnf(lang.DataWarning, f.Span,
			"%s of %s not predicted%s", lang.Count(leftOut, "row"), f.Target, why))
	}
	return warnings
}

// Summarize fills in the summary of a formula for each of some rows.
func (p *Fit) Summarize(formula query.Formula, keys fold.KeyRows, into []query.Summary) query.Method {
	var result query.Result
	if keys.Rows > 0 {
		result = p.posterior(formula, keys.Inputs)
		result.Summarize(p.Interval, 0, into[:keys.Rows])
	}
	fold.Spread(into, keys.Places, query.NoSummary())
	return result.Method
}

func (p *Fit) posterior(formula query.Formula, rows eval.Inputs) query.Result {
	result := formula(rows)
	if p.Engine.Exact && result.Method != query.ClosedForm {
		fault.Raise(query.ErrNotExact)
	}
	return result
}
