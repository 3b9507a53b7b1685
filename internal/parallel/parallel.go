// Package parallel spreads independent pieces of work over the processors.
package parallel

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/panics"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// Each calls work for each number below count. It raises the error of the lowest that raised one.
func Each(ctx context.Context, count int, work func(k int)) {
	if count == 1 {
		work(0)
		return
	}
	NewCrew(runtime.GOMAXPROCS(0)-1).Each(count, func(k int) {
		fault.Check(ctx.Err())
		work(k)
	})
}

// Crew is a number of helpers, shared by calls that may be nested in one another.
type Crew chan struct{}

// NewCrew returns a Crew of the given size.
func NewCrew(helpers int) Crew { return make(Crew, helpers) }

// Each is like the function Each, with the helpers that are free. The caller works too, and never waits
// for a helper to wake, which can take longer than all of a small model's work.
func (crew Crew) Each(count int, work func(k int)) {
	var job struct {
		next     atomic.Int64
		left     sync.WaitGroup
		panics   panics.Catcher
		mutex    sync.Mutex
		failure  error
		failedAt atomic.Int64
	}
	job.left.Add(count)
	job.failedAt.Store(math.MaxInt64)
	do := func(k int64) {
		defer job.left.Done()
		if k > job.failedAt.Load() || job.panics.Recovered() != nil {
			return
		}
		job.panics.Try(func() {
			if err := fault.Catch(func() { work(int(k)) }); err != nil {
				job.mutex.Lock()
				defer job.mutex.Unlock()
				if k < job.failedAt.Load() {
					job.failure = err
					job.failedAt.Store(k)
				}
			}
		})
	}
	doAll := func() {
		for k := job.next.Add(1) - 1; k < int64(count); k = job.next.Add(1) - 1 {
			do(k)
		}
	}
	// Waking a helper costs the caller too, so of many pieces it first tries a few alone.
	const many, worthAHelper = 16, 150 * time.Microsecond
	for start := time.Now(); count >= many && job.next.Load() < int64(count) && time.Since(start) < worthAHelper; {
		do(job.next.Add(1) - 1)
	}
	for range min(count-int(job.next.Load())-1, cap(crew)) {
		select {
		case crew <- struct{}{}:
			go func() {
				doAll()
				<-crew
			}()
		default:
		}
	}
	doAll()
	job.left.Wait()
	job.panics.Repanic()
	fault.Check(job.failure)
}

// EachSmall is Each for work that is too little to be worth a turn of its own.
func EachSmall(ctx context.Context, count int, work func(k int)) {
	const batch = 16
	Each(ctx, (count+batch-1)/batch, func(part int) {
		for k := part * batch; k < min((part+1)*batch, count); k++ {
			work(k)
		}
	})
}
