package solve

import (
	"slices"

	"github.com/bayesrun/bayesrun/conjugacy"
)

// Follower brings a Solution up to date once the numbers in its observed cells have changed, though not their keys.
// The plan stays, and so do the Solution's evidence and warnings, which are then out of date.
type Follower struct {
	solution *Solution
	// solvers has one for each part that observes something.
	solvers map[int]func() Posterior
	// Binds says that some part is bound anew at each update, which adds to the work done in the model's graph.
	Binds bool
}

// Follow returns the solution's Follower.
func (s *Solution) Follow() *Follower {
	f, changing := &Follower{solution: s, solvers: map[int]func() Posterior{}}, *s.env
	changing.changing = true
	for k, node := range s.Plan.Root.Parts {
		piece, _ := node.(*conjugacy.Piece)
		switch {
		case !slices.ContainsFunc(node.Covers().Sites, func(site *conjugacy.Site) bool { return site.Factor.Observed() }):
		case piece != nil && conjugacy.Rereads(piece.Match):
			f.solvers[k] = s.prepare(node, &changing)
		default:
			f.solvers[k], f.Binds = func() Posterior { return s.prepare(node, s.env)() }, true
		}
	}
	return f
}

// Update solves again, and makes a Drawer of the solution draw from the new posterior.
func (f *Follower) Update(d *Drawer) {
	s := f.solution
	for k := range s.Parts {
		if f.solvers[k] == nil {
			continue
		}
		s.Parts[k] = f.solvers[k]()
		for _, v := range s.Plan.Root.Parts[k].Covers().Vars {
			s.owners[v] = s.Parts[k]
		}
	}
	for step, part := range d.parts {
		if f.solvers[part] != nil {
			d.steps[step] = s.Parts[part].drawer(d.drawing)
		}
	}
}
