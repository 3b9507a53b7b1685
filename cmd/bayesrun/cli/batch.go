package cli

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"sync/atomic"

	"github.com/sourcegraph/conc/stream"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// outcome is what a command made of one model.
type outcome struct {
	document report.Document
	warnings []lang.Warning
	failures []string // that fail the model although it has a document
	untested bool
}

// solver is a command's work on one model, which stays open until its document is written.
type solver func(ctx context.Context, model *runtime.Model, sweep report.Sweep) (outcome, error)

// batch solves a session's jobs several at a time, and reports them in order.
type batch struct {
	*session
	solve            solver
	writer           *report.Writer
	failed, untested int
	fatal            error // a failure of the output, which ends the batch
	stopped          atomic.Bool
}

// eachModel reports on every job. The closing count says that those which did not fail have succeeded,
// in the given word.
func (s *session) eachModel(ctx context.Context, succeeded string, solve solver) error {
	b := &batch{session: s, solve: solve, writer: s.newWriter()}
	if s.jobCount() == 1 {
		b.start(ctx, newJob(s.models[0]).with(s.sweeps()[0]))()
	} else {
		b.inParallel(ctx)
	}
	if b.fatal != nil {
		return b.fatal
	}
	if err := b.writer.Close(); err != nil {
		return err
	}
	if s.batch || s.jobCount() > 1 && b.failed > 0 {
		s.say(b.count(succeeded))
	}
	if b.failed > 0 {
		return errReported
	}
	return nil
}

// inParallel holds only a few models at a time, since the stream lets no task start far ahead of its turn.
func (b *batch) inParallel(ctx context.Context) {
	tasks := stream.New().WithMaxGoroutines(2 * goruntime.GOMAXPROCS(0))
	defer tasks.Wait()
	for _, model := range b.models {
		j := newJob(model)
		for _, sweep := range b.sweeps() {
			if b.stopped.Load() {
				return
			}
			tasks.Go(func() stream.Callback { return b.start(ctx, j.with(sweep)) })
		}
	}
}

// start solves a job, and returns the function that reports it when its turn comes.
func (b *batch) start(ctx context.Context, j job) func() {
	var model *runtime.Model
	var result outcome
	var write func() error
	err := fault.Guard(func() (err error) {
		if model, err = b.compile(j); err != nil {
			return err
		}
		if result, err = b.solve(ctx, model, j.sweep); err != nil {
			return err
		}
		write = b.writer.Prepare(result.document)
		return nil
	})
	return func() {
		if model != nil {
			defer model.Close()
		}
		switch {
		case b.fatal != nil:
		case errors.As(err, new(usageError)):
			b.fatal = err
		case err != nil:
			b.failed++
			b.say(b.attribute(j, err.Error()))
		default:
			b.fatal = fault.Guard(write)
			b.conclude(j, result)
		}
		b.stopped.Store(b.fatal != nil)
	}
}

func (b *batch) conclude(j job, result outcome) {
	b.warn(j, result.warnings)
	for _, failure := range result.failures {
		b.say(failure)
	}
	if len(result.failures) > 0 {
		b.failed++
	}
	if result.untested {
		b.untested++
	}
}

func (b *batch) count(succeeded string) string {
	thing := "model"
	if b.sweep != nil {
		thing = "run"
	}
	text := fmt.Sprintf("%s: %d %s, %d failed", report.Count(b.jobCount(), thing), b.jobCount()-b.failed-b.untested,
		succeeded, b.failed)
	if b.untested > 0 {
		text += fmt.Sprintf(", %d with no expect statements", b.untested)
	}
	return text
}

// eachSweep writes a document for each value of the sweep in turn, and stops at the first failure.
func (s *session) eachSweep(write func(*report.Writer, report.Sweep) error) error {
	writer := s.newWriter()
	for _, sweep := range s.sweeps() {
		if err := write(writer, sweep); err != nil {
			if sweep.Name != "" {
				err = fmt.Errorf("%w\n  (in %s)", err, sweep.Label("the run"))
			}
			return err
		}
	}
	return writer.Close()
}
