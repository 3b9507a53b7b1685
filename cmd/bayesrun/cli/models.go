package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/lang"
)

const (
	modelExtension = ".bayes"
	standardStream = "-" // in place of a file's name
)

// modelFile is a model's path. One that is already known to fail takes its turn like the others.
type modelFile struct {
	path string
	err  error
	text []byte // if the command line gives it
}

// inlineModel is the name of the model that -e gives.
const inlineModel = "command line"

func isDataFile(path string) bool {
	extensions := []string{".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".json", ".yaml", ".yml"}
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// findModels replaces each folder with the models under it, in the order of their names.
func findModels(args []string) (models []modelFile, batch bool) {
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			if isDataFile(arg) {
				err := usagef("%s is data, and not a model; give it as --data %[1]s", arg)
				return []modelFile{{path: arg, err: err}}, false
			}
			models = append(models, modelFile{path: arg})
			continue
		}
		batch = true
		before := len(models)
		// The closing separator makes the walk enter a folder that is a link.
		_ = filepath.WalkDir(arg+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				models = append(models, modelFile{path: path, err: cannot("read", path, err)})
			} else if !entry.IsDir() && filepath.Ext(path) == modelExtension {
				models = append(models, modelFile{path: path})
			}
			return nil
		})
		if len(models) == before {
			models = append(models,
				modelFile{path: arg, err: fmt.Errorf("%s: the folder holds no %s file", arg, modelExtension)})
		}
	}
	return models, batch || len(models) > 1
}

func (m modelFile) read() ([]byte, error) {
	if m.err != nil || m.text != nil {
		return m.text, m.err
	}
	file, err := os.Open(m.path)
	if err != nil {
		return nil, cannot("read", m.path, err)
	}
	defer file.Close()
	return readModel(m.path, file)
}

// readModel reads just enough of an endless input for lang to refuse it.
func readModel(name string, in io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(in, lang.MaxModelBytes+1))
	return content, cannot("read", name, err)
}

// cannot words a failure of the file system without the name of the system call. It passes nil through.
func cannot(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: cannot %s: %w", path, verb, err)
}

// job is a model, with its value in a sweep if there is one.
type job struct {
	path   string
	source func() (*lang.Source, error) // read once for all the values
	sweep  report.Sweep
}

func newJob(model modelFile) job {
	return job{path: model.path, source: sync.OnceValues(func() (*lang.Source, error) {
		content, err := model.read()
		if err != nil {
			return nil, err
		}
		return lang.NewSource(model.path, content)
	})}
}

func (j job) with(sweep report.Sweep) job {
	j.sweep = sweep
	return j
}
