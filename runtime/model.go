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
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// script is a parsed model and its options, without any data. It never changes. A file run, a summary and a live State
// all reach their posterior through a Model that is made from one.
type script struct {
	file    *lang.File
	options Options // with no Data and no Summaries
}

func parse(source *lang.Source, options Options) (script, error) {
	if options.Level = cmp.Or(options.Level, 0.95); !(options.Level > 0 && options.Level < 1) {
		return script{}, fmt.Errorf("the level must lie between 0 and 1, but it is %v", options.Level)
	}
	file, err := lang.Parse(source)
	if err != nil {
		return script{}, err
	}
	options.Data, options.Summaries = nil, nil
	options.Library, err = options.Library.With(file)
	return script{file, options}, err
}

// Model is a compiled model with its data. One goroutine at a time can use it, and its Posteriors' methods.
type Model struct {
	script
	given     []*data.File // by the caller, who closes them
	opened    []*data.File // for the model's data statements
	summaries *summaries   // or nil
	schema    *fold.Schema
	compiled  *compiler.Model
}

// Compile checks a model against the names and shapes in its data, without reading the rows.
func Compile(source *lang.Source, options Options) (*Model, error) {
	s, err := parse(source, options)
	if err != nil {
		return nil, err
	}
	return s.model(options.Data, options.Summaries...)
}

// model compiles the script for some data. Planning and solving add to a model's formulas, so each Model has its own.
func (s script) model(files []*data.File, summaries ...*summary.File) (*Model, error) {
	m, err := s.open(files, summaries)
	if err != nil {
		return nil, err
	}
	if m.compiled, err = m.compile(false); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// open returns a Model that has its schema, and is yet to be compiled.
func (s script) open(files []*data.File, summaries []*summary.File) (*Model, error) {
	m := &Model{script: s, given: files}
	if len(summaries) > 0 {
		return m, fault.Catch(func() { m.openSummaries(summaries) })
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
