package runtime

import (
	"math"

	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Probabilities is the posterior of a discrete unknown: the value First + k has the probability P[k].
type Probabilities struct {
	First float64
	P     []float64
}

// Probabilities lists the values of one element of a discrete unknown. Where they have no end, it stops once what
// is left is negligible. The list is empty for any other quantity, and where it would be too long.
func (q *Quantity) Probabilities(element int) Probabilities {
	const mostListed = 1 << 21 // over all the elements, unless each has only a few
	const few = 100
	if !q.discrete {
		return Probabilities{}
	}
	marginal := q.Marginal(element)
	room := float64(max(mostListed/q.Len, few))
	first, last := marginal.Support().Lower, marginal.Support().Upper
	if !(last-first < room) {
		first, last = marginal.Quantile(solve.Negligible), marginal.UpperQuantile(solve.Negligible)
	}
	if !(last-first < room) {
		return Probabilities{}
	}
	return tabulate(marginal, first, last)
}

func tabulate(d dist.Dist, first, last float64) Probabilities {
	p := make([]float64, int(last-first)+1)
	for k := range p {
		p[k] = math.Exp(d.LogProb(first + float64(k)))
	}
	return Probabilities{first, p}
}
