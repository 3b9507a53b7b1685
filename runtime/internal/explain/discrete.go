package explain

import (
	"slices"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/derivation"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// writeSum explains a sum over discrete unknowns, up to the rules under it.
func (e *explanation) writeSum(s *derivation.Section, c *planning.Integral) {
	held, free := e.notation.Names(c.Held), e.notation.Names(e.withoutPredictives(c.Given.Vars))
	s.Step("What is summed")
	if free == nil {
		s.Say("There are only so many values of {}, so prior times likelihood is computed for each:", held)
	} else {
		s.Say("There are only so many values of {}. Given each, a rule integrates out {} exactly, "+
			"and its evidence is the likelihood of that value:", held, free)
	}
	joint := density(held).Times(density(words("data").Given(held)))
	s.Show(density(held.Posterior()), joint.Over(mathtext.Operator("Σ", joint, held)))
	if free != nil {
		s.Say("The other unknowns' posterior is a mixture of closed forms, weighted by those probabilities:")
		averaged := density(free.Posterior(held)).Times(density(held.Posterior()))
		s.Show(density(free.Posterior()), mathtext.Operator("Σ", averaged, held))
	}
}

// writeStates explains the sum over an unknown for each row, or over a chain of them.
func (w *partWriter) writeStates(states *conjugacy.States) {
	z := w.notation.Names(w.part.Vars)
	index, state, earlier := mathtext.Name("i"), mathtext.Name("k"), mathtext.Name("j")
	at := func(index, value *formula) *formula { return mathtext.Infix("=", z.Sub(index), value) }
	row := density(words("data").Sub(index).Given(at(index, state)))
	w.Step("What is summed")
	if !states.Linked() {
		joint := density(at(index, state)).Times(row)
		w.Say("No statement links two elements of {}, so Bayes' rule gives each one's probabilities by itself:", z)
		w.Show(density(at(index, state).Posterior()), joint.Over(mathtext.Operator("Σ", joint, state)))
		w.Say("The evidence is the product of those denominators.")
	} else {
		previous := index.Minus(number(1))
		forward := func(index, value *formula) *formula { return mathtext.Name("alpha").Sub(index, value) }
		step := forward(previous, earlier).Times(density(at(index, state).Given(at(previous, earlier))))
		w.Say("Each element of {} depends only on the one before it. So the probability of a state, together with "+
			"the data so far, follows from that of the step before:", z)
		w.Show(forward(index, state), row.Times(mathtext.Operator("Σ", step, earlier)))
		w.Say("At the last step these add up to the evidence. The same sums taken the other way bring in the later " +
			"data, which gives each state's probability. This is the forward–backward algorithm.")
	}
	w.Step("Result")
	w.showResult(w.part.Vars...)
}

// writeCases says which rows a rule takes, where its statements are split into cases.
func (w *partWriter) writeCases() {
	var said []string
	for _, site := range w.part.Sites {
		if site.Whole() == site {
			continue
		}
		if len(said) == 0 {
			w.Step("Cases")
		}
		f, condition := site.Factor, "all"
		if site.Case() != nil {
			condition = f.Domain.Format(site.Case())
		}
		if slices.Contains(said, f.Target+condition) {
			continue
		}
		if said = append(said, f.Target+condition); site.Case() == nil {
			w.Say("The likelihood of {} is a product, and only some of its factors have {}.",
				mathtext.Code(f.Target), w.notation.Names(w.part.Vars))
		} else {
			w.Say("One factor of the likelihood comes from the rows of {} where {}.",
				mathtext.Code(f.Target), mathtext.Code(condition))
		}
	}
}
