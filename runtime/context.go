package runtime

import (
	"context"
	"errors"

	"github.com/sourcegraph/conc"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// during runs work whose result goes on working on demand, and returns the error that it raised. The context that
// work gets is cancelled with ctx until work returns, and never afterwards, so the result outlives its deadline.
func during(ctx context.Context, work func(ctx context.Context)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel)
	err := fault.Catch(func() { work(detached) })
	if cancelled := !stop(); cancelled && (err == nil || errors.Is(err, context.Canceled)) {
		return ctx.Err()
	}
	return err
}

// compileWithin is Compile, but returns as soon as the context ends. The limits on a model bound the work that is then
// left to finish by itself.
func compileWithin(ctx context.Context, source *lang.Source, options Options) (*Model, error) {
	var (
		model    *Model
		err      error
		compiler conc.WaitGroup // which hands a panic on to whoever waits
	)
	done := make(chan struct{})
	compiler.Go(func() {
		defer close(done)
		model, err = Compile(source, options)
	})
	select {
	case <-done:
		compiler.Wait()
		return model, err
	case <-ctx.Done():
		go func() {
			if <-done; model != nil {
				model.Close()
			}
		}()
		return nil, ctx.Err()
	}
}
