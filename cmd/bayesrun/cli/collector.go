package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast counts as live heap, but is never touched and so takes no memory.
var ballast []byte //nolint:unused // holding it is its use

// paceCollector puts the first collection off to 16 MB, which a small model never reaches. From then on
// collections are rarer than Go's while the heap is small, and sooner once it is large, since its flat
// arrays cost nothing to scan.
func paceCollector() {
	const size, percent = 24 << 20, 50
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
		runtime.AddCleanup(new(*int), func(struct{}) {
			ballast = make([]byte, size)
			debug.SetGCPercent(percent)
		}, struct{}{})
	}
}
