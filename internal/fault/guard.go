package fault

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/sourcegraph/conc/panics"
)

// Guard turns a panic in work into a short error.
func Guard(work func() error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		stack := debug.Stack()
		for inner, ok := cause.(*panics.Recovered); ok; inner, ok = cause.(*panics.Recovered) {
			cause, stack = inner.Value, inner.Stack
		}
		detail, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
		advice := "  This is a fault in bayesrun, not in the model. To report it, run again with GOTRACEBACK=1."
		if os.Getenv("GOTRACEBACK") != "" {
			advice = string(stack)
		}
		err = fmt.Errorf("bayesrun: internal error: %s\n%s", detail, advice)
	}()
	return work()
}
