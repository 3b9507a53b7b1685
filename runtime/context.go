package runtime

import (
	"context"
	"errors"

	"github.com/bayesrun/bayesrun/internal/fault"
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
