// Package planning decides how a model is solved. A Planner splits the sites into connected parts, and holds as few
// unknowns fixed as it must for the rules of package conjugacy to cover the rest. Its Plan is a tree of Nodes.
package planning

import (
	"github.com/bayesrun/bayesrun/conjugacy"
)

// A plan is stated in the words of the rules.
type (
	Env       = conjugacy.Env
	Marginals = conjugacy.Marginals
	Match     = conjugacy.Match
	Mismatch  = conjugacy.Mismatch
	Part      = conjugacy.Part
	Posterior = conjugacy.Posterior
	Site      = conjugacy.Site
)
