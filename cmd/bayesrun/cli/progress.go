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

// patience is how long work goes on in silence before its progress is shown.
const patience = 500 * time.Millisecond

// progress shows one line on a terminal while work lasts: a bar for a read of known length, or else a spinner. A nil
// *progress shows nothing.
type progress struct {
	terminal io.Writer
	work     string // what to say while nothing is being read

	mutex sync.Mutex
	timer *time.Timer
	// due is when the line may appear. It is zero while the terminal is in other use.
	due     time.Time
	reading read
	display *mpb.Progress
	bar     *mpb.Bar
}

// read is the one read that is followed. Its name is empty if there is none, and its total 0 if that is not known.
type read struct {
	name        string
	done, total int64
}

// newProgress starts the clock, if stderr is a terminal.
func newProgress(stderr io.Writer, work string) *progress {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	p := &progress{terminal: stderr, work: work, due: time.Now().Add(patience)}
	p.timer = time.AfterFunc(patience, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.show()
	})
	return p
}

// update is a data.Options.Progress.
func (p *progress) update(name string, done, total int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.reading.name != "" && p.reading.name != name {
		return
	}
	before := p.reading.name
	if p.reading = (read{name, done, total}); total > 0 && done >= total {
		p.reading = read{}
	}
	if p.reading.name != before {
		p.remove()
	}
	p.show()
}

func (p *progress) show() {
	if p.due.IsZero() || time.Now().Before(p.due) {
		return
	}
	if p.bar == nil {
		p.display, p.bar = p.newBar()
	}
	p.bar.SetCurrent(p.reading.done)
}

func (p *progress) newBar() (*mpb.Progress, *mpb.Bar) {
	display, text := mpb.New(mpb.WithOutput(p.terminal), mpb.WithWidth(30)), p.work
	if p.reading.name != "" {
		text = "reading " + filepath.Base(p.reading.name)
	}
	label := mpb.PrependDecorators(decor.Name(report.Visible(text)))
	if p.reading.total > 0 {
		return display, display.AddBar(p.reading.total, label, mpb.AppendDecorators(decor.Percentage()))
	}
	elapsed := decor.NewElapsed(decor.ET_STYLE_GO, p.due.Add(-patience))
	return display, display.AddSpinner(0, label, mpb.BarWidth(1), mpb.AppendDecorators(elapsed))
}

// pause takes the line off the screen and keeps it off, so that something else can be written there.
func (p *progress) pause() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.timer.Stop()
	p.due, p.reading = time.Time{}, read{}
	p.remove()
}

// resume starts the clock again. The cursor must be at the start of a line.
func (p *progress) resume() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.due = time.Now().Add(patience)
	p.timer.Reset(patience)
}

func (p *progress) remove() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.display.Wait()
	}
	p.display, p.bar = nil, nil
}
