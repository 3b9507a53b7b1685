package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// State is the statistics of the rows that a Program has seen. Its methods are safe for concurrent use, and one
// that returns an error leaves the state as it was.
type State struct {
	program *Program

	mutex   sync.Mutex // guards these, and is never held while solving
	totals  *summarize.Totals
	history *summary.History
	row     []fold.Value

	viewing sync.Mutex // guards view, and is taken first
	view    *view      // or nil
	alone   *State     // with one label, for lookUpAlone; or nil
}

// NewState returns a state with no rows, whose posterior is the prior.
func (p *Program) NewState() *State {
	return &State{
		program: p, totals: p.recipe.Start(), history: summary.NewHistory(), row: make([]fold.Value, len(p.columns)),
	}
}

// Cell is a row's value in one column.
type Cell struct {
	column string
	value  fold.Value
}

// Number is a cell with a number, or NaN for a missing one.
func Number(column string, x float64) Cell {
	return Cell{column, fold.Value{Kind: fold.NumberValue, Number: x}}
}

// Label is a cell with text, or "" for a missing one.
func Label(column, text string) Cell {
	return Cell{column, fold.Value{Kind: fold.TextValue, Text: text}}
}

// locked does some work on the statistics.
func (s *State) locked(work func()) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return fault.Catch(work)
}

// Observe adds one row, which has a cell for each column that the model uses.
func (s *State) Observe(row ...Cell) error {
	return s.locked(func() {
		clear(s.row)
		for _, cell := range row {
			column := s.program.column(cell.column)
			if s.row[column].Kind != 0 {
				fault.Raise(fmt.Errorf("the row has two cells for %s", cell.column))
			}
			s.row[column] = cell.value
		}
		s.totals.AddRow(s.row, s.rowAsTable)
		s.history.Own()
	})
}

func (p *Program) column(name string) int {
	column := slices.Index(p.columns, name)
	if column < 0 {
		fault.Raise(fmt.Errorf("the program has no column %q; its columns are %s", name, strings.Join(p.columns, ", ")))
	}
	return column
}

func (s *State) rowAsTable() tabular.Table {
	var columns []data.Column
	for k, value := range s.row {
		switch name := s.program.columns[k]; value.Kind {
		case fold.NumberValue:
			columns = append(columns, data.Column{Name: name, Numbers: []float64{value.Number}})
		case fold.TextValue:
			columns = append(columns, data.Column{Name: name, Labels: []string{value.Text}})
		}
	}
	return fault.Must(data.FromColumns(rowsName, columns...)).Table
}

// ObserveColumns adds a batch of rows: all of them, or none if one is at fault.
func (s *State) ObserveColumns(ctx context.Context, columns ...data.Column) error {
	var batch *summary.File
	err := fault.Catch(func() {
		batch = s.program.recipe.Summarise(ctx, fault.Must(data.FromColumns(rowsName, columns...)).Table)
	})
	if err != nil {
		return err
	}
	return s.locked(func() {
		s.totals.Add(batch)
		s.history.Own()
	})
}

// AddLabels gives a column labels that no row has had yet, so that they are drawn and reported with the others.
func (s *State) AddLabels(column string, labels ...string) error {
	return s.locked(func() {
		s.program.column(column)
		if !s.program.recipe.HasElements(column) {
			fault.Raise(fmt.Errorf("no unknown has an element for each label of %s", column))
		}
		if slices.ContainsFunc(labels, func(label string) bool { return tabular.CanonicalLabel(label) == "" }) {
			fault.Raise(errors.New("a label cannot be empty"))
		}
		for _, label := range labels {
			s.totals.AddLabel(summarize.Label{Column: column, Text: tabular.CanonicalLabel(label)})
		}
	})
}

// Summarize returns the state as a summary, which AddSummary and the command's --summary take.
func (s *State) Summarize() *summary.File {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.summarize(nil)
}

func (s *State) summarize(more []summarize.Label) *summary.File {
	file := s.totals.File(more)
	s.history.Sign(file)
	return file
}

// AddSummary adds the rows that a summary stands for. It refuses one with rows that the state has already, unless
// Options.Again allows that.
func (s *State) AddSummary(file *summary.File) error {
	// The summary may be of an earlier version or of another spelling of the model, and is checked as a run would.
	var own *summary.File
	err := fault.Catch(func() {
		constants := s.program.NewState().Summarize()
		m := fault.Must(s.program.model(nil, constants, file))
		own = m.mergedSummary(m.layout(context.Background()))
		own.Name = file.Name
	})
	if err != nil {
		return err
	}
	return s.add(own)
}

// Merge adds the rows of another state, which stays as it is. States that hold the same rows are refused, as they
// are by AddSummary. Rows that are merely equal are not.
func (s *State) Merge(other *State) error {
	if other.program != s.program {
		return s.AddSummary(other.Summarize())
	}
	return s.add(other.Summarize())
}

func (s *State) add(file *summary.File) error {
	return s.locked(func() {
		if !s.program.options.Again {
			fault.Check(s.history.RefuseRepeats(file))
		}
		s.totals.Add(file)
		s.history.Add(file)
	})
}

// Posterior returns the posterior of the rows so far, just as a run on them would. Later rows do not change it.
func (s *State) Posterior(ctx context.Context) (p *Posterior, err error) {
	var file *summary.File
	var unseen []summarize.Label
	err = s.locked(func() {
		file, unseen = s.summarize(s.program.named), slices.DeleteFunc(slices.Clone(s.program.named), s.totals.Has)
	})
	if err != nil {
		return nil, err
	}
	err = fault.Catch(func() { p = fault.Must(fault.Must(s.program.model(nil, file)).Fit(ctx)) })
	if err != nil {
		return nil, s.withLabelsHint(err)
	}
	for _, label := range unseen {
		p.warn(lang.DataWarning, "so far no row has the label %q in %s", label.Text, lang.QuoteName(label.Column))
	}
	return p, nil
}

// withLabelsHint adds to a refusal of the model that the state has no label yet, if that is so and it needs some.
func (s *State) withLabelsHint(err error) error {
	refusal, ok := errors.AsType[*lang.Diagnostic](err)
	if !ok || len(s.program.named) > 0 {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if at := slices.IndexFunc(s.program.columns, s.program.recipe.HasElements); at >= 0 && !s.totals.HasLabels() {
		return refusal.WithHint("%s\nThe state has no label of %s yet. Observe a row, or call AddLabels.",
			refusal.Hint, s.program.columns[at])
	}
	return err
}
