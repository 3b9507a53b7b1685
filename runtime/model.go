package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// Model is a compiled model with its data. One goroutine at a time can use it, and its Posteriors' methods.
type Model struct {
	options   Options
	file      *lang.File
	schema    *fold.Schema
	compiled  *compiler.Model
	opened    []*data.File
	summaries *summaries // or nil
}

// Compile checks a model against the names and shapes in its data, without reading the rows.
func Compile(source *lang.Source, options Options) (*Model, error) {
	m, err := open(source, options)
	if err != nil {
		return nil, err
	}
	if m.compiled, err = m.compile(false); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// open parses a model and opens its data.
func open(source *lang.Source, options Options) (*Model, error) {
	if options.Level = cmp.Or(options.Level, 0.95); !(options.Level > 0 && options.Level < 1) {
		return nil, fmt.Errorf("the level must lie between 0 and 1, but it is %v", options.Level)
	}
	file, err := lang.Parse(source)
	if err != nil {
		return nil, err
	}
	if options.Library, err = options.Library.With(file); err != nil {
		return nil, err
	}
	m, files := &Model{options: options, file: file}, options.Data
	if len(options.Summaries) > 0 {
		return m, fault.Catch(m.openSummaries)
	}
	if len(files) == 0 {
		if err := m.openData(); err != nil {
			m.Close()
			return nil, err
		}
		files = m.opened
	}
	m.schema = fold.NewSchema(files)
	return m, nil
}

func (m *Model) openData() error {
	for _, statement := range m.file.Statements {
		named, ok := statement.(*lang.Data)
		if !ok {
			continue
		}
		path := m.file.Source.DataPath(named)
		files, err := data.OpenAll(path, m.options.Read)
		if errors.Is(err, fs.ErrNotExist) {
			return m.file.Source.Errorf(named.Span, "there is no file %s", path).
				WithHint("The path of a data statement is relative to its model.")
		} else if err != nil {
			return err
		}
		m.opened = append(m.opened, files...)
	}
	return nil
}

func (m *Model) compile(symbolic bool) (*compiler.Model, error) {
	env := compiler.Environment{Families: m.options.Library.Families, Schema: m.schema, Symbolic: symbolic}
	for _, setting := range m.options.Set {
		env.Set = append(env.Set, compiler.Setting{Name: lang.NormalizeName(setting.Name), Value: setting.Value})
	}
	for _, name := range m.options.Show {
		env.Show = append(env.Show, lang.NormalizeName(name))
	}
	if m.summaries != nil {
		return m.summaries.checkCompiled(compiler.Compile(m.file, env))
	}
	return compiler.Compile(m.file, env)
}

// Close closes the files of the model's data statements.
func (m *Model) Close() {
	for _, file := range m.opened {
		_ = file.Close() // it was only read
	}
	m.opened = nil
}
