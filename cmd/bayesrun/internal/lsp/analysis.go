package lsp

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

// pause is how long typing must stop before an analysis starts.
const pause = 100 * time.Millisecond

// analysis checks and fits one revision. It publishes what it finds after each of the two, so that
// a fault in the model never waits for the rows.
type analysis struct {
	library  runtime.Library
	document *document
	*revision

	file   *lang.File // nil if the text does not parse
	opened []*data.File
}

func (a *analysis) run(ctx context.Context) {
	defer close(a.done)
	defer func() {
		for _, file := range a.opened {
			_ = file.Close() // it was only read
		}
	}()
	select {
	case <-ctx.Done():
		return
	case <-time.After(pause):
	}
	if err := fault.Guard(func() error { a.checkAndFit(ctx); return nil }); err != nil {
		a.publish(ctx, findings{err: err})
	}
}

func (a *analysis) checkAndFit(ctx context.Context) {
	syntax := a.unreadable
	if syntax == nil {
		a.file, syntax = lang.Parse(a.Source)
	}
	if syntax != nil {
		a.publish(ctx, findings{err: syntax})
	}
	var model *runtime.Model
	var checked findings
	inTurn(ctx, a.document.checkTurn, func() {
		// Completion needs the columns even of a model that does not parse.
		if checked.err = a.openData(); checked.err == nil && syntax == nil {
			model, checked = a.check()
		}
	})
	if model != nil {
		defer model.Close()
	}
	if syntax != nil {
		return
	}
	if a.publish(ctx, checked); checked.err == nil {
		inTurn(ctx, a.document.fitTurn, func() { a.publish(ctx, a.fit(ctx, model, checked.warnings)) })
	}
}

// openData opens the files that exist. Where one does not, it leaves them all to the runtime, which
// words the error.
func (a *analysis) openData() error {
	defer func() { a.document.columns.Store(new(columnsOf(a.opened))) }()
	for _, named := range a.dataFiles {
		if named.isStream() {
			return a.Errorf(named.statement, "the editor cannot read %s, which is a pipe or a device", named.path)
		}
		if named.info == nil {
			continue
		}
		files, err := data.OpenAll(named.path, data.Options{})
		if err != nil {
			return err
		}
		a.opened = append(a.opened, files...)
	}
	return nil
}

func (a *analysis) check() (*runtime.Model, findings) {
	options := runtime.Options{Library: a.library, Reread: true}
	if !slices.ContainsFunc(a.dataFiles, func(named dataFile) bool { return named.info == nil }) {
		options.Data = a.opened
	}
	model, err := runtime.Compile(a.Source, options)
	if err != nil {
		return nil, findings{err: err}
	}
	outline, err := model.Check()
	return model, findings{err: err, warnings: outline.Warnings}
}

// fit keeps the warnings of the check, if it has none of its own to give.
func (a *analysis) fit(ctx context.Context, model *runtime.Model, warnings []lang.Warning) findings {
	posterior, err := model.Fit(ctx)
	if err != nil {
		return findings{err: err, warnings: warnings}
	}
	a.result = &posterior.Result
	expectations, err := posterior.Expectations(ctx)
	return findings{err: err, warnings: posterior.Warnings, expectations: expectations}
}

func (a *analysis) publish(ctx context.Context, found findings) {
	if a.file != nil && awaitsData(a.file) {
		found = withoutData(a.file, a.library, found)
	}
	a.document.publish(ctx, a.version, a.diagnostics(found))
}

// inTurn does the work once the turn is free, unless ctx ends first.
func inTurn(ctx context.Context, turn *semaphore.Weighted, work func()) {
	if turn.Acquire(ctx, 1) == nil {
		defer turn.Release(1)
		work()
	}
}
