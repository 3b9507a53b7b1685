package solve

import (
	"slices"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// Follower brings a Solution up to date once the numbers in its observed cells have changed, though not their keys.
// The plan stays, and so do the Solution's evidence and warnings, which are then out of date.
type Follower struct {
	solution *Solution
	// solvers has one for each part, which is nil if it observes nothing.
	solvers []func() Posterior
	// Binds says that some part is bound anew at each update, which adds to the work done in the model's graph.
	Binds bool
}

// Follow returns the solution's Follower.
func (s *Solution) Follow() *Follower {
	f, changing := &Follower{solution: s, solvers: make([]func() Posterior, len(s.Parts))}, *s.env
	changing.changing = true
	for k, node := range s.Plan.Root.Parts {
		piece, _ := node.(*planning.Piece)
		switch {
		case !slices.ContainsFunc(node.Covers().Sites, func(site *conjugacy.Site) bool {
			return site.Factor.Observed()
		}):
		case piece != nil && conjugacy.Rereads(piece.Match):
			f.solvers[k] = refreshing(s.prepare(node, &changing))
		default:
			f.solvers[k], f.Binds = func() Posterior { return s.prepare(node, s.env)() }, true
		}
	}
	return f
}

// refreshing returns what gives a rule's latest posterior, in place of the one before where it can.
func refreshing(solve func() Posterior) func() Posterior {
	var latest *rulePosterior
	return func() Posterior {
		if latest == nil || !conjugacy.Refresh(latest.only.Parts[0]) {
			latest = solve().(*rulePosterior)
		}
		return latest
	}
}

// Update solves again, and makes a Drawer of the solution draw from the new posterior.
func (f *Follower) Update(d *Drawer) {
	s := f.solution
	for k, solve := range f.solvers {
		if solve == nil {
			continue
		}
		part := solve()
		if part == s.Parts[k] {
			continue
		}
		s.Parts[k] = part
		for _, v := range part.Plan().Covers().Vars {
			s.owners[v] = part
		}
		if step := slices.Index(d.parts, k); step >= 0 {
			d.steps[step] = part.drawer(d.drawing)
		}
	}
}
