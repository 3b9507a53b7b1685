// Package summary reads the files that hold a model's sufficient statistics. It is for users, and
// docs/updates.md describes the files.
package summary

import (
	"io"

	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// File is a summary. Its method Write(io.Writer) error saves it, and its Name is what messages call it. The rest of
// it is for the runtime, and may change.
type File = summary.File

// Read reads a summary, or the result of a query. It refuses one that is damaged, cut off or too new.
func Read(name string, in io.Reader) (*File, error) { return summary.Read(name, in) }
