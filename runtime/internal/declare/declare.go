// Package declare reads the distributions and rules that a model declares, or takes from other files, into the
// same values that a Go program would write.
package declare

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Extend returns the given families and rules, followed by those of a file and of the files that it uses.
func Extend(file *lang.File, families []*dist.Family, rules []conjugacy.Rule) (
	allFamilies []*dist.Family, allRules []conjugacy.Rule, err error,
) {
	r := &reader{families: slices.Clip(families), declared: map[string]place{}}
	if info, err := os.Stat(file.Source.Name); err == nil && slices.ContainsFunc(file.Statements, isUse) {
		r.seen = append(r.seen, info)
	}
	allRules = slices.Clip(rules)
	err = fault.Catch(func() {
		r.read(file)
		// Statements come in any order, so a rule waits until every distribution is known.
		for _, rule := range r.rules {
			allRules = append(allRules, pairOf(rule.source, rule.Rule, r.families))
		}
	})
	return r.families, allRules, err
}

func isUse(statement lang.Statement) bool {
	_, ok := statement.(*lang.Use)
	return ok
}

type reader struct {
	families []*dist.Family
	rules    []writtenRule
	declared map[string]place
	seen     []fs.FileInfo // a file that is reached twice is read once
}

type writtenRule struct {
	source *lang.Source
	*lang.Rule
}

type place struct {
	file string
	line int
}

func (r *reader) read(file *lang.File) {
	for _, statement := range file.Statements {
		switch statement := statement.(type) {
		case *lang.Density:
			r.requireNewName(file.Source, statement.Name)
			r.families = append(r.families, familyOf(file.Source, statement))
		case *lang.Rule:
			r.rules = append(r.rules, writtenRule{file.Source, statement})
		case *lang.Use:
			if used := r.open(file.Source, statement); used != nil {
				r.read(fault.Must(lang.Parse(used)))
			}
		}
	}
}

func (r *reader) requireNewName(source *lang.Source, name *lang.Name) {
	if first, found := r.declared[name.Name]; found {
		fault.Raise(source.Errorf(name.Span, "%s is already declared, on line %d of %s",
			name.Name, first.line, first.file).
			WithHint("Remove one of the two, or give this one another name."))
	}
	if dist.Find(r.families, name.Name) != nil {
		fault.Raise(source.Errorf(name.Span, "there is already a distribution %s", name.Name).
			WithHint("Use that one, or give this one another name."))
	}
	line, _ := source.Position(name.Start)
	r.declared[name.Name] = place{source.Name, line}
}

// open returns the text of a used file, or nil if it has been read already.
func (r *reader) open(source *lang.Source, statement *lang.Use) *lang.Source {
	path := statement.Resolve(source)
	refuse := func(format string, args ...any) {
		fault.Raise(source.Errorf(statement.Span, format, args...).
			WithHint("A use statement names a file of distributions and rules, relative to the file that holds it."))
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		refuse("there is no file %s", path)
	case err != nil:
		refuse("%v", err)
	case !info.Mode().IsRegular():
		refuse("%s is not a plain file", path)
	case slices.ContainsFunc(r.seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	}
	r.seen = append(r.seen, info)
	file, err := os.Open(path)
	if err != nil {
		refuse("%v", err)
	}
	defer file.Close()
	content := fault.Must(io.ReadAll(io.LimitReader(file, lang.MaxModelBytes+1)))
	return fault.Must(lang.NewSource(path, content))
}
