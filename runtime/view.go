package runtime

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
)

// view is the posterior of a State, kept from one query to the next. While the state gains no cell or label, the
// plan holds, and the view only copies the cells' numbers and solves again.
type view struct {
	*Posterior
	ctx        *callersContext
	size, rows int // of the state's totals
	link       summarize.Link
	follower   *solve.Follower
	drawer     *drawer
	quantities map[string]*Quantity
	// wear counts the times that the view has added to its model's formulas, which nothing else bounds.
	wear int
}

// mostWear is when a view is made anew. That costs about as much as ten of those times.
const mostWear = 200

// callersContext is that of the call which is using a view. A solution keeps the context that it was made with.
type callersContext struct{ context.Context } //nolint:containedctx // it is replaced at each call

// Draw stores one joint draw from the posterior of the rows so far.
func (s *State) Draw(ctx context.Context, rng *rand.Rand, into *Draw) error {
	return s.withView(ctx, func(v *view) { v.drawer.draw(rng, into) })
}

// Lookup sums up the posterior of one element, such as that of p for the label "north". A numbered element goes by
// its number, from "1". For a label that the state lacks, it gives the posterior of a new group, and adds nothing.
func (s *State) Lookup(ctx context.Context, name string, labels ...string) (summary Summary, err error) {
	name = lang.NormalizeName(name)
	columns, reported := s.program.axes[name]
	if !reported {
		return Summary{}, fmt.Errorf("the model reports nothing called %s", name)
	}
	if s.program.apart[name] && len(labels) == 1 && tabular.CanonicalLabel(labels[0]) != "" {
		label := summarize.Label{Column: columns[0], Text: tabular.CanonicalLabel(labels[0])}
		// A failure is met again below, where its message has the real label.
		if summary, err = s.lookUpAlone(ctx, name, label); err == nil {
			return summary, nil
		}
	}
	var fresh []summarize.Label
	s.mutex.Lock()
	for k, column := range columns[:min(len(columns), len(labels))] {
		label := summarize.Label{Column: column, Text: tabular.CanonicalLabel(labels[k])}
		if column != "" && !s.totals.Has(label) {
			fresh = append(fresh, label)
		}
	}
	s.mutex.Unlock()
	lookUp := func(v *view) { summary = v.lookUp(name, labels) }
	if len(fresh) > 0 {
		err = fault.Catch(func() { lookUp(s.newView(ctx, fresh)) })
	} else {
		err = s.withView(ctx, lookUp)
	}
	return summary, err
}

// lookUpAlone solves the model for one label's rows, at a cost that does not grow with the labels. The same plan
// serves each in turn, under one name.
func (s *State) lookUpAlone(ctx context.Context, name string, label summarize.Label) (summary Summary, err error) {
	const standIn = "1"
	s.viewing.Lock()
	defer s.viewing.Unlock()
	if s.alone == nil {
		s.alone = s.program.NewState()
	}
	if err = s.locked(func() { s.alone.totals.Isolate(standIn, s.totals, label) }); err == nil {
		err = s.alone.withView(ctx, func(v *view) { summary = v.lookUp(name, []string{standIn}) })
	}
	return summary, err
}

// withView does some work on a view that is up to date.
func (s *State) withView(ctx context.Context, work func(*view)) error {
	s.viewing.Lock()
	defer s.viewing.Unlock()
	return s.withLabelsHint(fault.Catch(func() {
		fault.Check(ctx.Err())
		v := s.view
		s.view = nil // in case solving fails halfway
		if v == nil || !s.update(ctx, v) {
			v = s.newView(ctx, nil)
		}
		s.view = v
		work(v)
	}))
}

func (s *State) newView(ctx context.Context, fresh []summarize.Label) *view {
	v := &view{ctx: &callersContext{ctx}, quantities: map[string]*Quantity{}}
	s.mutex.Lock()
	file := s.summarize(slices.Concat(fresh, s.program.named))
	v.size, v.rows = s.totals.Size(), s.totals.Rows()
	s.mutex.Unlock()

	m := fault.Must(s.program.model(nil, file))
	layout := m.layout(v.ctx)
	v.Posterior = m.solve(v.ctx, m.foldWith(v.ctx, layout.Store, layout.Restore(m.summaries.files), false))
	v.link, v.follower, v.drawer = layout.LinkTo(file), v.solution.Follow(), v.newDrawing().newDrawer()
	return v
}

// update brings a view up to date, and reports whether it could.
func (s *State) update(ctx context.Context, v *view) bool {
	v.ctx.Context = ctx
	s.mutex.Lock()
	changed := s.totals.Rows() != v.rows
	holds := s.totals.Size() == v.size && (!changed || s.program.restsOnCells && v.wear < mostWear)
	if holds && changed {
		v.rows = s.totals.Rows()
		v.link.Update(s.totals)
	}
	s.mutex.Unlock()
	if holds && changed {
		v.follower.Update(v.drawer.unknowns)
		clear(v.quantities)
		if v.engine = nil; v.follower.Binds {
			v.wear++
		}
	}
	return holds
}

func (v *view) lookUp(name string, labels []string) Summary {
	if v.quantities[name] == nil {
		reported := v.model.reported()
		out := reported[slices.IndexFunc(reported, func(out *compiler.Output) bool { return out.Name == name })]
		if v.engine == nil {
			v.startEngine(v.ctx)
		}
		if v.quantities[name], v.Warnings = v.quantity(out), nil; v.solution.Owner(out.Var) == nil {
			v.wear++
		}
	}
	return fault.Must(v.quantities[name].Lookup(labels...))
}
