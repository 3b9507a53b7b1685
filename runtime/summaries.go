package runtime

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// summaries are a model's data, where it is given any summary. New rows become one more, so that the
// model is then compiled against all the rows together, and length(y) and the labels are those of them all.
type summaries struct {
	files     []*summary.File
	combined  *summary.File
	constants []*data.File // the data, if they have no new rows
	warnings  []lang.Warning
}

// openSummaries gives the model its schema, from its summaries and its data.
func (m *Model) openSummaries(files []*summary.File) {
	s := &summaries{files: slices.Clone(files)}
	m.summaries = s
	if !m.options.Again {
		fault.Check(summary.RefuseRepeatedSummaries(s.files))
	}
	for _, file := range s.files {
		s.warnings = append(s.warnings, file.Warnings...)
	}
	constants := m.given
	if len(constants) == 0 &&
		slices.ContainsFunc(m.file.Statements, func(s lang.Statement) bool { _, ok := s.(*lang.Data); return ok }) {
		s.warnings = append(s.warnings, lang.Warnf(lang.DataWarning,
			"the summaries take the place of the model's data statements; to add new rows, give them with --data"))
	}
	var overridden []string
	for _, setting := range m.options.Set {
		overridden = append(overridden, lang.NormalizeName(setting.Name))
	}
	s.combined = fault.Must(summary.Combine(s.files, overridden))
	if fold.HasAny(m.given, s.combined.Arrays) {
		s.files = append(s.files, m.summariseNewRows())
		s.combined, constants = fault.Must(summary.Combine(s.files, overridden)), nil
	}
	if !m.options.Again {
		s.warnings = append(s.warnings, summary.PossibleRepeats(s.files)...)
	}
	m.schema, s.constants = fold.NewSchema(constants).WithStored(s.combined.Name, s.combined.Arrays), constants
}

// summariseNewRows folds the data alone. They need not repeat the constants that the summaries hold.
func (m *Model) summariseNewRows() *summary.File {
	combined := m.summaries.combined
	constants := slices.DeleteFunc(slices.Clone(combined.Arrays), func(a summary.Array) bool {
		return a.Kind != summary.Constant
	})
	fresh := &Model{script: m.script, schema: fold.NewSchema(m.given).WithStored(combined.Name, constants)}
	fresh.compiled = fault.Must(fresh.compile(false))
	layout := fresh.layout(context.Background())
	for _, file := range m.summaries.files {
		layout.Match(file, false) // before the rows are read
	}
	file := fresh.summarise(layout, m.summaries.files)
	m.summaries.warnings = append(m.summaries.warnings, layout.Store.LabelWarnings()...)
	return file
}

// checkCompiled adds what the summaries have to say to the outcome of compiling a model against them.
func (s *summaries) checkCompiled(model *compiler.Model, err error) (*compiler.Model, error) {
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		return nil, diagnostic.WithHint("%s", strings.TrimSpace(diagnostic.Hint+"\n"+summarize.Describe(s.files[0])))
	} else if err != nil {
		return nil, err
	}
	for _, file := range s.constants {
		if !slices.ContainsFunc(model.Values, func(value compiler.Value) bool {
			return strings.Contains(value.Origin, file.Name)
		}) {
			return nil, &lang.Diagnostic{
				Message: file.Name + ": it has none of the names that the model uses, " +
					"so it adds nothing to the summaries",
				Hint: summarize.Describe(s.files[0]),
			}
		}
	}
	model.Warnings = append(model.Warnings, s.warnings...)
	return model, nil
}

func (m *Model) layout(ctx context.Context) *summarize.Layout {
	return summarize.NewLayout(fold.NewStore(ctx, m.compiled, m.schema), m.file, m.reported())
}

// summarise folds the model's data, which must not be among those of the earlier summaries.
func (m *Model) summarise(layout *summarize.Layout, earlier []*summary.File) *summary.File {
	var sources []string
	for _, d := range layout.Rows {
		sources = append(sources, d.Origin)
	}
	slices.Sort(sources)
	layout.Store.Once = !m.options.Reread
	file := layout.Fold(strings.Join(slices.Compact(sources), ", "))
	if !m.options.Again {
		fault.Check(file.RefuseRepeatedFiles(earlier))
	}
	return file
}

// mergedSummary adds up the model's summaries. It takes the first's name, so that updates do not lengthen that.
func (m *Model) mergedSummary(layout *summarize.Layout) *summary.File {
	merged := *m.summaries.combined
	merged.Name, merged.Statements = m.summaries.files[0].Name, layout.Merge(m.summaries.files)
	return &merged
}

// Summarize returns the sufficient statistics of the model's data and summaries together, and warnings.
func (m *Model) Summarize(ctx context.Context) (file *summary.File, warnings []lang.Warning, err error) {
	err = fault.Catch(func() {
		layout := m.layout(ctx)
		if m.summaries == nil {
			file = m.summarise(layout, nil)
			warnings = layout.Store.LabelWarnings()
		} else {
			file = m.mergedSummary(layout)
		}
		warnings = slices.Concat(m.compiled.Warnings, warnings)
		for _, unseen := range layout.UnseenLabels(file.Arrays) {
			warnings = append(warnings,
				m.compiled.Source.Warnf(lang.DataWarning, unseen.Span, "so far %s", unseen.Message))
		}
		for _, s := range file.Statements {
			const manyCells = 100
			switch {
			case s.Rows == 0:
				warnings = append(warnings, lang.Warnf(lang.DataWarning, "no row is usable in %s", s.Text))
			case len(s.Cells) >= manyCells && 2*len(s.Cells) > s.Rows:
				warnings = append(warnings, lang.Warnf(lang.DataWarning,
					"the summary is about as long as the data, since it lists each value of %s",
					strings.Join(s.Keys, ", ")))
			}
			if s.LeftOut > 0 {
				warnings = append(warnings, lang.Warnf(lang.DataWarning,
					"%s left out of %s, for a missing value", lang.Count(s.LeftOut, "row"), s.Text))
			}
		}
	})
	return file, warnings, err
}
