package tabular

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// createNamelessFile makes a temporary file that goes away however the process ends.
func createNamelessFile() (*os.File, error) {
	path := filepath.Join(os.TempDir(), "bayesrun-"+rand.Text())
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
