package fold

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
)

// FoldsVectors reports whether a site folds rows of vectors, whose elements are its features after the first.
func FoldsVectors(site *conjugacy.Site) bool { return site.Event != nil && len(site.Spec.Features) > 0 }

// WithGaps returns the site of the same vectors in which a row may lack some elements. Rows share a cell
// only if they lack the same ones.
func WithGaps(complete *conjugacy.Site) *conjugacy.Site {
	site, g := *complete, complete.Event.Graph()
	site.Gaps = true
	site.Spec.Keys, site.Spec.Features = slices.Clone(site.Spec.Keys), slices.Clone(site.Spec.Features)
	for k, element := range complete.Spec.Features[1:] {
		// An element that is undefined, as the log of a negative value is, must not pass for a missing one.
		present := g.Const(1)
		for _, input := range inputsOf(element) {
			present = present.Map(expr.And, input.Map(expr.Present))
		}
		site.Spec.Keys = append(site.Spec.Keys, present)
		site.Spec.Features[k+1] = g.Apply(expr.Select, present.Plus(g.Const(1)), g.Const(0), element)
	}
	return &site
}

// DropGaps goes back from a site WithGaps to the complete one, if no row lacks an element. More rules fit that.
func (f *Folded) DropGaps(complete *conjugacy.Site) {
	keys := len(complete.Spec.Keys)
	hasGap := func(present []float64) bool { return slices.Contains(present, 0) }
	if slices.ContainsFunc(f.Cells.Columns[keys:], hasGap) {
		return
	}
	f.Site, f.Cells = complete, &stat.Cells{Len: f.Cells.Len, Columns: f.Cells.Columns[:keys], Grams: f.Cells.Grams}
}

// mayLeaveGaps reports whether a site leaves out the rows that lack an element.
func mayLeaveGaps(site *conjugacy.Site) bool { return FoldsVectors(site) && !site.Gaps }

// foldGaps folds vectors again if some were left out, so that complete data pay nothing for gaps.
func (s *Store) foldGaps(folded *Folded, digest bool) {
	if complete := folded.Site; mayLeaveGaps(complete) && folded.LeftOut > 0 {
		*folded = *s.Fold([]*conjugacy.Site{WithGaps(complete)}, nil, digest)[0]
		folded.DropGaps(complete)
	}
}
