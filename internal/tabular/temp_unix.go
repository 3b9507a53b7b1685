//go:build !windows

package tabular

import (
	"errors"
	"os"
)

// createNamelessFile makes a temporary file that goes away however the process ends.
func createNamelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "bayesrun-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
