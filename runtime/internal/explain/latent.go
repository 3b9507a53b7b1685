package explain

import (
	"slices"
	"strconv"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/derivation"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// writeLatent explains weighted points whose unknowns are partly proposed by Normal stand-ins.
func (e *explanation) writeLatent(b branch, node *planning.Weighted) {
	n, unknowns := e.notation, e.withoutPredictives(node.Vars)
	all, latent := n.Names(unknowns), n.Names(e.withoutPredictives(node.Latent.Vars))
	s := e.Section("{}: "+Title(node), all)
	s.Step("Why")
	s.Say("No conjugate rule covers this, and a grid over so many numbers would be too large. "+
		"But {} would be jointly Normal, were it not for rows that are not Normal:", latent)
	s.Tabulate(nil, len(node.Latent.Rows), func(k int) []*formula {
		return []*formula{mathtext.Code(node.Latent.Rows[k].Site.Factor.Text)}
	})
	if joint := logDensity(n, node.Sites, node.Vars); joint != nil {
		s.Step("Log density")
		s.Show(logPosterior(), joint)
	}
	if effects, groups := solve.IntegratedEffects(b.solved); effects != nil {
		e.writeGroups(s, effects, unknowns, groups)
	} else {
		e.writeStandIns(s, node, all, latent)
	}
	if b.solved != nil {
		s.Step("Result")
		e.writeAveraged(s, b, unknowns)
	}
}

func (e *explanation) writeStandIns(s *derivation.Section, node *planning.Weighted, all, latent *formula) {
	n := e.notation
	s.Step("The proposal")
	q := n.letter("q", "g")
	s.Say("Each such row gets a stand-in: a Normal that follows its log-likelihood, as a function of its linear "+
		"predictor. With the stand-ins, the Gaussian rule gives a Normal for {}, to draw points from.", latent)
	if held := n.Names(node.Held); held != nil {
		s.Say("That Normal depends on {}, "+
			"drawn first from a heavy-tailed distribution that is fitted to earlier points.", held)
	}
	s.Step("The weights")
	s.Say("The density {} of those draws only approximates the posterior, "+
		"so each point is weighted by the ratio of the "+
		"two. The weights' mean is the evidence.", q)
	s.Show(words("weight"), density(all).Times(density(words("data").Given(all))).Over(mathtext.Call(q.Text, all)))
}

// writeGroups explains points that hold all the unknowns but some effects, which are integrated group by group.
func (e *explanation) writeGroups(s *derivation.Section, effects, unknowns []*expr.Variable, groups int) {
	n, q := e.notation, e.notation.letter("q", "g")
	held := n.Names(slices.DeleteFunc(slices.Clone(unknowns), func(v *expr.Variable) bool {
		return slices.Contains(effects, v)
	}))
	s.Step("The groups")
	s.Say("Given {}, the elements of {} fall into "+strconv.Itoa(groups)+" independent groups. Each group has an "+
		"integral of its own, on nodes that are shifted at random so that it is unbiased. The product of those "+
		"integrals is the density of the data.", held, n.Names(effects))
	s.Step("The weights")
	s.Say("Points of {} are drawn from a density {} that is fitted to the posterior, and each is weighted by the "+
		"ratio of the two. The weights' mean is the evidence.", held, q)
	s.Show(words("weight"), density(held).Times(density(words("data").Given(held))).Over(mathtext.Call(q.Text, held)))
	s.Say("Where a polynomial nearly equals the log of that product, the product is computed at only some of the " +
		"points, which correct the polynomial. Each group's effects are then drawn from its nodes.")
}
