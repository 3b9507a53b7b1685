package cli

import (
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
)

// patience is how long a read goes on before it gets a bar.
const patience = 500 * time.Millisecond

// progress shows a bar for one long read at a time. A nil *progress shows nothing.
type progress struct {
	terminal io.Writer

	mutex   sync.Mutex
	name    string // of the file that is followed, or empty
	since   time.Time
	display *mpb.Progress
	bar     *mpb.Bar
}

func newProgress(stderr io.Writer) *progress {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &progress{terminal: stderr}
}

// update is a data.Options.Progress.
func (p *progress) update(name string, done, total int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.name == "":
		p.name, p.since = name, time.Now()
	case p.name != name:
		return
	case p.bar == nil && time.Since(p.since) > patience:
		p.show(total)
	}
	if total > 0 && done >= total {
		p.remove()
	} else if p.bar != nil {
		p.bar.SetCurrent(done)
	}
}

func (p *progress) show(total int64) {
	p.display = mpb.New(mpb.WithOutput(p.terminal), mpb.WithWidth(30))
	label := mpb.PrependDecorators(decor.Name("reading " + report.Visible(filepath.Base(p.name))))
	if total == 0 {
		p.bar = p.display.AddSpinner(0, label, mpb.BarWidth(1), mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO)))
	} else {
		p.bar = p.display.AddBar(total, label, mpb.AppendDecorators(decor.Percentage()))
	}
}

// clear takes the bar off the screen, so that something else can be written there.
func (p *progress) clear() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.remove()
}

func (p *progress) remove() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.display.Wait()
	}
	p.name, p.display, p.bar = "", nil, nil
}
