package cli

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// output is where a command's results go: standard output, or what -o names.
type output struct {
	runner      Runner
	path        string
	existing    os.FileInfo // of the file that is there, if it would be overwritten
	stream      io.Writer   // nil for a file that is replaced
	replacement *replacement
	progress    *progress
}

// writeTo runs work with the output at path. A file takes what work wrote only if work ends well, or
// with failures that it has reported and left out.
func (r Runner) writeTo(path string, work func(*output) error) error {
	out := &output{runner: r, path: path}
	info, statErr := os.Stat(path)
	if statErr == nil && info.Mode().IsRegular() {
		out.existing = info
	}
	switch {
	case path == "" || path == standardStream:
		out.path, out.existing, out.stream = "standard output", nil, r.Stdout
	case statErr == nil && isOpenOn(r.Stdout, info): // such as /dev/stdout, wherever that leads
		out.stream = r.Stdout
	case statErr == nil && isOpenOn(r.Stderr, info):
		out.stream = r.Stderr
	case statErr == nil && out.existing == nil: // a device or a pipe, which cannot be replaced
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return cannot("write", path, err)
		}
		defer device.Close()
		out.stream = device
	default:
		var err error
		if out.replacement, err = newReplacement(path, out.existing); err != nil {
			return cannot("write", path, err)
		}
	}

	err := fault.Guard(func() error { return work(out) })
	if out.replacement == nil {
		return err
	}
	if err != nil && !errors.Is(err, errReported) {
		out.replacement.abandon()
		return err
	}
	return cmp.Or(cannot("write", path, out.replacement.commit()), err)
}

// Write passes text on in pieces. For a longer write Linux looks for huge pages of its cache, which in a
// virtual machine can double the time of a large report.
func (o *output) Write(text []byte) (written int, err error) {
	const pieceBytes = 64 << 10
	to := io.Writer(o.replacement)
	if o.replacement == nil {
		to = o.stream
	}
	if o.progress != nil && o.mayReachScreen() {
		if o.progress.pause(); bytes.HasSuffix(text, []byte("\n")) {
			defer o.progress.resume()
		}
	}
	for piece := range slices.Chunk(text, pieceBytes) {
		n, err := to.Write(piece)
		if written += n; err != nil {
			return written, cannot("write", o.path, err)
		}
	}
	return written, nil
}

// mayReachScreen reports whether the output is anything but a file. What a pipe takes may well be shown.
func (o *output) mayReachScreen() bool {
	file, ok := o.stream.(*os.File)
	if !ok {
		return o.replacement == nil
	}
	info, err := file.Stat()
	return err != nil || !info.Mode().IsRegular()
}

// colour reports whether the output is a terminal whose user has not turned colour off.
func (o *output) colour() bool { return o.stream == os.Stdout && !color.NoColor }

// spare refuses an input that the output would overwrite, under whatever name.
func (o *output) spare(input string) error {
	if o.existing == nil {
		return nil
	}
	info, err := os.Stat(input)
	if input == standardStream && isOpenOn(o.runner.Stdin, o.existing) || err == nil && os.SameFile(info, o.existing) {
		return usagef("-o %s would overwrite the input %s; choose another name", o.path, input)
	}
	return nil
}

// spareData spares a data file, or those of a folder.
func (o *output) spareData(path string) error {
	if o.existing == nil {
		return nil
	}
	paths, _ := tabular.Paths(path) // a folder that cannot be read is refused if it is used
	for _, path := range paths {
		if err := o.spare(path); err != nil {
			return err
		}
	}
	return nil
}

// spareDataOf spares the files of a model's data and use statements. It goes by the text, so that it protects
// them even if the model then fails, or --data replaces them.
func (o *output) spareDataOf(source *lang.Source) error {
	if o.existing == nil || !strings.Contains(source.Text, "data") && !strings.Contains(source.Text, "use") {
		return nil
	}
	file, err := lang.Parse(source)
	if err != nil && strings.Contains(source.Text, filepath.Base(o.path)) {
		return usagef("-o %s might overwrite an input of %s, which names that file and does not parse:\n%v", o.path,
			source.Name, err)
	} else if err != nil {
		return err
	}
	for _, statement := range file.Statements {
		switch statement := statement.(type) {
		case *lang.Data:
			err = o.spareData(source.DataPath(statement))
		case *lang.Use:
			err = o.spare(statement.Resolve(source))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isOpenOn reports whether a stream is the given file.
func isOpenOn(stream any, info os.FileInfo) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	opened, err := file.Stat()
	return err == nil && os.SameFile(opened, info)
}
