package cli

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lockOutput waits until no other command is updating the file at a path, and keeps others out until unlock.
// An update replaces the file, so the lock is on another beside it.
func (r Runner) lockOutput(ctx context.Context, path string) (unlock func(), err error) {
	if info, err := os.Stat(path); path == "" || path == standardStream ||
		err == nil && (!info.Mode().IsRegular() || isOpenOn(r.Stdout, info)) {
		return func() {}, nil
	}
	target := path
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		target = linked
	}
	const everyone, retry = 0o666, 20 * time.Millisecond
	lock := flock.New(filepath.Join(filepath.Dir(target), "."+filepath.Base(target)+".lock"),
		flock.SetPermissions(everyone))
	for waited := false; ; {
		locked, err := lock.TryLock()
		if err == nil && !locked {
			if !waited {
				r.say("waiting for another update of " + path + " to end")
			}
			_, err = lock.TryLockContext(ctx, retry)
			waited = true
		}
		if err != nil {
			return nil, cannot("write", path, err)
		}
		if isStillThere(lock) {
			return func() {
				_ = os.Remove(lock.Path()) // one that stays does no harm
				_ = lock.Close()
			}, nil
		}
		_ = lock.Close()
	}
}

// isStillThere reports whether a lock is on the file at its path, and not on one that its last holder removed.
func isStillThere(lock *flock.Flock) bool {
	held, heldErr := lock.Stat()
	named, err := os.Stat(lock.Path())
	return heldErr == nil && err == nil && os.SameFile(held, named)
}
