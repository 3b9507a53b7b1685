package explain

import (
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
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
	if b.solved != nil {
		s.Step("Result")
		e.writeAveraged(s, b, unknowns)
	}
}
