package solve

import (
	"maps"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// Cells is a run of the cells of an observed statement that keeps its rows.
type Cells struct {
	Of           *fold.Folded
	First, Count int
}

// PartsByStatement returns the place among the Parts of each statement that is in one.
func (s *Solution) PartsByStatement() map[*fold.Folded]int {
	places := map[*fold.Folded]int{}
	for k, part := range s.Parts {
		for _, site := range part.Plan().Covers().Sites {
			places[s.env.folded[site]] = k
		}
	}
	return places
}

// LeaveOutTogether returns log p(cells | all the others) for each of some groups of cells. A group lies in one part,
// and has at most one run for each statement. It is NaN if the others leave the posterior improper.
//
// No rule has a formula for several statements at once, so this is the evidence with the cells over that without.
func (s *Solution) LeaveOutTogether(groups [][]Cells) []float64 {
	const mostWork = 2e9 // cells to visit, at about 20 ns each
	partOf, work := s.PartsByStatement(), 0.0
	for _, group := range groups {
		for _, cells := range group {
			work += float64(cells.Of.Cells.Len) * float64(s.Parts[partOf[cells.Of]].Points())
		}
	}
	if work > mostWork {
		fault.Raise(s.Store.Model.Source.Errorf(groups[0][0].Of.Site.Factor.Span,
			"leave-one-out would fit the model again for each of %d rows, which takes too long", len(groups)).
			WithHint("Several statements observe each row and share unknowns. Use fewer rows, " +
				"or one MvNormal for them."))
	}
	scores := make([]float64, len(groups))
	for k, group := range groups {
		part := s.Parts[partOf[group[0].Of]]
		with, _ := part.Evidence()
		scores[k] = with - s.evidenceWithout(part.Plan(), group)
	}
	return scores
}

func (s *Solution) evidenceWithout(plan planning.Node, group []Cells) (logEvidence float64) {
	rest, e := *s.Problem, *s.env
	rest.env, e.folded = &e, maps.Clone(e.folded)
	for _, cells := range group {
		all, site := *cells.Of, s.resolved[cells.Of]
		all.Cells = all.Cells.Pick(slices.Delete(numeric.Count(0, all.Cells.Len), cells.First, cells.First+cells.Count))
		e.folded[site] = &all
	}
	err := fault.Catch(func() { logEvidence, _ = rest.prepare(plan, &e)().Evidence() })
	if fault.Check(s.ctx.Err()); err != nil {
		return math.NaN()
	}
	return logEvidence
}
