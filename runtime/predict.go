package runtime

import (
	"context"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/predict"
)

// Predict gives the posterior predictive of each observed statement, for each row of a file or, if that is nil, of the
// data. Options.Show picks observed columns, and definitions with a value for each row. It returns warnings.
func (m *Model) Predict(
	ctx context.Context, file *data.File, newSink func() PredictionSink,
) (warnings []lang.Warning, err error) {
	err = fault.Catch(func() {
		model := *m
		if file != nil { // the file's labels will change the model's axes
			model.compiled = fault.Must(m.compile(false))
		}
		var shown []*compiler.Output
		if len(m.options.Show) > 0 {
			shown = model.reported()
		}
		statements := predict.Statements(model.compiled, shown)
		var moved *predict.Relocation
		own := m.schema // that has the predicted rows
		if file != nil {
			model.schema, own = m.schema.With(file)
			moved = predict.Relocate(model.compiled, statements, own)
			moved.CheckSizes(fold.NewStore(ctx, m.compiled, m.schema), fold.NewStore(ctx, model.compiled, model.schema))
		}
		p := model.solve(ctx, model.fold(ctx, file != nil && !m.options.Reread && shown == nil))
		defer func() { warnings = p.Warnings }()
		if moved != nil {
			p.Warnings = append(p.Warnings, moved.Warnings(p.solution.Store)...)
		}
		for _, f := range statements {
			if f.Family != nil {
				p.explainCategories(f)
			}
		}
		var kept [][]string
		if len(m.options.Keep) > 0 {
			kept = predict.Kept(p.solution.Store, own, m.options.Keep, statements)
		}
		fit := predict.Fit{Store: p.solution.Store, Engine: p.engine, Interval: p.interval(), PriorOnly: p.PriorOnly}
		p.Warnings = append(p.Warnings, fit.Predict(statements, file == nil, func() predict.Sink {
			return &publicSink{PredictionSink: newSink(), kept: kept}
		})...)
	})
	return warnings, err
}

// publicSink hands predictions on in the types of this package.
type publicSink struct {
	PredictionSink
	lists []Predictions
	kept  [][]string
}

func (s *publicSink) Add(lists []predict.Predictions) {
	s.lists = s.lists[:0]
	for _, list := range lists {
		s.lists = append(s.lists, Predictions{list.Name, methodOf(list.Method), list.FirstRow, list.Summaries, s.kept})
	}
	s.PredictionSink.Add(s.lists)
}

// Kept returns the text that a column of Options.Keep has in the row of Summaries[k]. A forecast's is empty.
func (p *Predictions) Kept(column, k int) string {
	if row := p.FirstRow + k - 1; row < len(p.kept[column]) {
		return p.kept[column][row]
	}
	return ""
}
