package lsp

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// awaitsData reports whether a model may be meant for --data, which the editor cannot see: it names
// no file, and holds no observations of its own.
func awaitsData(file *lang.File) bool {
	literal := map[string]bool{}
	var drawn []*lang.Name
	for _, statement := range file.Statements {
		switch statement := statement.(type) {
		case *lang.Data:
			return false
		case *lang.Definition:
			if name, whole := statement.Target.(*lang.Name); whole {
				literal[name.Name] = len(lang.Names(statement.Value)) == 0
			}
		case *lang.Draw:
			drawn = append(drawn, lang.Names(statement.Targets...)...)
		}
	}
	return !slices.ContainsFunc(drawn, func(name *lang.Name) bool { return literal[name.Name] })
}

// withoutData makes a mere note of what data could mend. A fault stays one if it is still there when
// every name without a value is taken for data.
func withoutData(file *lang.File, library runtime.Library, found findings) findings {
	found.provisional = true
	if found.err == nil {
		return found
	}
	library, err := library.With(file)
	if err != nil {
		return findings{err: err}
	}
	_, err = compiler.Compile(file,
		compiler.Environment{Families: library.Families, Schema: emptySchema{}, Symbolic: true})
	if err != nil {
		return findings{err: err}
	}
	return found
}

// emptySchema has no values, and takes any run of columns on trust.
type emptySchema struct{}

func (emptySchema) Files() []string                             { return nil }
func (emptySchema) Names() []string                             { return nil }
func (emptySchema) Find(string, bool) ([]compiler.Datum, error) { return nil, nil }
func (emptySchema) Run(first, last string) ([]string, bool)     { return []string{first, last}, true }
