package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
)

func TestUpdatesAtOnceLoseNoRows(t *testing.T) {
	const updates = 8
	folder := t.TempDir()
	model, total := filepath.Join(folder, "coin.bayes"), filepath.Join(folder, "all.summary")
	if err := os.WriteFile(model, []byte("p ~ Beta(1, 1); y ~ Bernoulli(p)"), 0o600); err != nil {
		t.Fatal(err)
	}
	summarize := func(day int, args ...string) {
		rows := strings.NewReader(fmt.Sprintf("day,y\n%d,1\n", day))
		r := Runner{Library: runtime.Builtin(), Stdin: rows, Stdout: io.Discard, Stderr: io.Discard}
		if status := r.Run(t.Context(),
			append([]string{"summarize", model, "--data", "-", "-o", total}, args...)); status != 0 {
			t.Errorf("day %d ends with status %d", day, status)
		}
	}
	summarize(0)
	var all sync.WaitGroup
	for day := range updates {
		all.Go(func() { summarize(day+1, "--summary", total) })
	}
	all.Wait()
	if text, err := os.ReadFile(total); err != nil ||
		!strings.Contains(string(text), fmt.Sprintf("rows,%d 0", updates+1)) {
		t.Errorf("the summary has lost rows: %v\n%s", err, text)
	}
	if left, _ := os.ReadDir(folder); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
}
