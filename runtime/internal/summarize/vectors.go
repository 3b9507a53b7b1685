package summarize

import (
	"slices"

	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// upgraded returns a summary's statements in today's terms. Version 1 kept only the complete rows of an
// MvNormal, so its cells are those in which every element is present.
func (l *Layout) upgraded(file *summary.File) []summary.Statement {
	statements := slices.Clone(file.Statements)
	for _, s := range l.Statements {
		for k := range statements {
			if s.complete != nil && statements[k].Fingerprint == s.complete.Heading.Fingerprint {
				l.addGaps(&statements[k], s)
			}
		}
	}
	return statements
}

func (l *Layout) addGaps(stored *summary.Statement, s *Statement) {
	complete, gapped := &s.complete.Site.Spec, &s.Site.Spec
	renamed := map[string]string{}
	for k, feature := range complete.Features {
		renamed[l.speller.spell(feature)] = l.speller.spell(gapped.Features[k])
	}
	stored.Fingerprint = s.Heading.Fingerprint
	stored.Features, stored.Cells = slices.Clone(stored.Features), slices.Clone(stored.Cells)
	for k, text := range stored.Features {
		stored.Features[k] = renamed[text]
	}
	for _, present := range gapped.Keys[len(complete.Keys):] {
		stored.Keys = append(slices.Clip(stored.Keys), l.speller.spell(present))
		for k := range stored.Cells {
			stored.Cells[k].Keys = append(slices.Clip(stored.Cells[k].Keys), one)
		}
	}
}
