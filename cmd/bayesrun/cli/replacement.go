package cli

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
)

// replacement is a file's next content, which takes its place whole or not at all. Nothing touches the
// disk before the first write, so until then Ctrl-C needs no handling.
type replacement struct {
	path     string
	existing os.FileInfo // or nil

	mutex      sync.Mutex // keeps an interrupt from coming between a change on the disk and its record here
	draft      *os.File
	interrupts chan os.Signal
}

// newReplacement fails now, and not after the work, where the file clearly cannot be written.
func newReplacement(path string, existing os.FileInfo) (*replacement, error) {
	if existing == nil {
		_, err := os.Stat(filepath.Dir(path))
		return &replacement{path: path}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0) // renaming would not mind that it is read-only
	if err != nil {
		return nil, err
	}
	_ = file.Close() // nothing was written
	path, err = filepath.EvalSymlinks(path)
	return &replacement{path: path, existing: existing}, err
}

func (r *replacement) Write(text []byte) (int, error) {
	if r.draft == nil {
		if err := r.begin(); err != nil {
			return 0, err
		}
	}
	n, err := r.draft.Write(text)
	if err != nil { // an interrupt closes the draft, and then holds the mutex until the process has ended
		r.mutex.Lock()
		defer r.mutex.Unlock()
	}
	return n, err
}

func (r *replacement) begin() (err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.interrupts == nil {
		r.watchInterrupts()
	}
	// os.CreateTemp would make a private file, where a new one should follow the umask.
	mode := os.FileMode(0o666)
	if r.existing != nil {
		mode = r.existing.Mode().Perm()
	}
	r.draft, err = os.OpenFile(filepath.Join(filepath.Dir(r.path), ".bayesrun-"+rand.Text()),
		os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil && r.existing != nil {
		_ = r.draft.Chmod(mode) // some file systems have no modes
	}
	return err
}

func (r *replacement) watchInterrupts() {
	r.interrupts = make(chan os.Signal, 1)
	for _, interrupt := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(interrupt) { // as under nohup
			signal.Notify(r.interrupts, interrupt)
		}
	}
	go func() {
		if interrupt, ok := (<-r.interrupts).(syscall.Signal); ok {
			r.mutex.Lock()
			r.removeDraft()
			os.Exit(exitSignalled + int(interrupt))
		}
	}()
}

// commit puts what was written in the file's place. If that is nothing, the file stays as it was.
func (r *replacement) commit() (err error) {
	defer r.abandon()
	if r.draft == nil {
		return nil
	}
	if r.existing != nil { // so that a power cut cannot lose both the old content and the new
		err = r.draft.Sync()
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err = cmp.Or(err, r.draft.Close()); err != nil {
		return err
	}
	return os.Rename(r.draft.Name(), r.path)
}

func (r *replacement) abandon() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.removeDraft()
	if r.interrupts != nil {
		signal.Stop(r.interrupts)
		close(r.interrupts)
	}
}

func (r *replacement) removeDraft() {
	if r.draft != nil {
		_ = r.draft.Close() // it may be closed already, and renamed
		_ = os.Remove(r.draft.Name())
	}
}
