package summarize

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// Overlap is a Statement's overlap with an earlier one. A summary counts its rows even where the two share
// no unknown, since a later model may give them one.
type Overlap struct {
	fold.Overlap
	Pair  summary.Pair
	first *Statement
}

func (l *Layout) findOverlaps(s *Statement) {
	for _, o := range l.Store.Overlaps(s.Factor) {
		at := slices.IndexFunc(l.Statements, func(other *Statement) bool { return other.Factor == o.First })
		if at >= 0 {
			first := l.Statements[at]
			s.Overlaps = append(s.Overlaps, Overlap{o, summary.PairOf(&first.Heading, &s.Heading), first})
		}
	}
}

// allowedOverlaps yields those that share no unknown, with their second statements. In the others, the first row
// is refused.
func (l *Layout) allowedOverlaps(yield func(*Statement, Overlap) bool) {
	for _, s := range l.Statements {
		for _, o := range s.Overlaps {
			if o.Shared == nil && !yield(s, o) {
				return
			}
		}
	}
}

// site counts the rows that both statements take. It keeps the second's features only so as to sift as that does.
func (o *Overlap) site(second *Statement) *conjugacy.Site {
	site := *second.Site
	site.Spec.Sums, site.Spec.Maxima, site.Spec.Keys = []*expr.Node{o.Taken}, nil, nil
	if !fold.FoldsVectors(&site) {
		site.Spec.Features, site.Spec.Weight = nil, nil
	}
	return &site
}

// refuseOverlaps refuses a summary with rows that would count twice for one unknown.
func (l *Layout) refuseOverlaps(file *summary.File, matched []*summary.Statement) {
	for k, s := range l.Statements {
		for _, o := range s.Overlaps {
			// Version 1 has no counts, but two statements may have more rows between them than the data have.
			rows := file.Overlaps[o.Pair]
			if all, known := l.storedRows(file, s); known {
				rows = max(rows, matched[k].Rows+matched[slices.Index(l.Statements, o.first)].Rows-all)
			}
			if rows > 0 && o.Shared != nil {
				place := fmt.Sprintf(" in %d of the rows of %s", rows, file.Name)
				l.refuse(s.Factor.Span, fold.OverlapHint+" Then summarise the rows again.",
					"%s", o.Describe(l.Store.Model.Source, place))
			}
		}
	}
}

// storedRows returns how many rows a summary's data had for a statement to choose from, if it has one index.
func (l *Layout) storedRows(file *summary.File, s *Statement) (rows int, known bool) {
	name := l.Name(allReads(s.Factor.Subject)[0].Data)
	at := slices.IndexFunc(file.Arrays, func(a summary.Array) bool { return a.Name == name && a.HasRows() })
	if at < 0 || len(s.Factor.Domain) > 1 || len(file.Arrays[at].Shape) != 1 {
		return 0, false
	}
	return file.Arrays[at].Shape[0], true
}
