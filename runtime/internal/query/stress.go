package query

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// A stress is one batch of paths whose unknowns lie several times as far from their medians.
//
// Far enough ahead, the moments of an autoregression rest on explosive coefficients that are too
// improbable to be drawn, and the sample's own would be plausible and wrong. These paths go there.
type stress struct {
	*paths
	// rarity is the true probability of what its k-th most extreme path stands for.
	rarity map[int]float64
}

func (p *paths) stressed(unknowns []*expr.Node) (stressed []stress) {
	marginals := map[*expr.Node]dist.Dist{}
	for _, ref := range unknowns {
		marginals[ref] = p.Prepare(ref)(eval.Inputs{Rows: 1}).At(0)
	}
	// Coefficients set the scale of rarity. Only without them does something skewed, such as a rate.
	unbounded := func(upper bool) []*expr.Node {
		return slices.DeleteFunc(slices.Clone(unknowns), func(ref *expr.Node) bool {
			return numeric.Finite(marginals[ref].Support().Bound(upper))
		})
	}
	gauges := unbounded(false)
	if len(gauges) == 0 {
		gauges = unbounded(true)
	}
	for k, stretch := range []float64{2, 3, 5, 8} {
		stream := p.stream(len(p.streams) + k)
		s := stress{&paths{Engine: p.Engine, columns: map[*expr.Node][]float64{}, streams: []*rand.Rand{stream}},
			map[int]float64{}}
		for _, ref := range unknowns {
			median, support := marginals[ref].Quantile(0.5), marginals[ref].Support()
			s.columns[ref] = slices.Clone(p.columns[ref][:batchDraws])
			for row, x := range s.columns[ref] {
				if far := median + stretch*(x-median); far > support.Lower && far < support.Upper && !support.Discrete {
					s.columns[ref][row] = far
				}
			}
		}
		for _, rank := range []int{10, 40, 160} {
			for _, ref := range gauges {
				x := marginals[ref]
				median := x.Quantile(0.5)
				s.rarity[rank] = max(s.rarity[rank],
					x.Survival(median+stretch*(x.UpperQuantile(float64(rank)/batchDraws)-median)))
			}
		}
		stressed = append(stressed, s)
	}
	return stressed
}

// check advances by a link, and takes out of its summary a moment of which the sample has missed too much.
func (s stress) check(link Link, summary *Summary, spread float64) {
	const (
		unseen     = 10.0 / Draws // a rarer event is drawn too seldom for the sample to weigh it
		mostMissed = 0.003        // of the variance, or of the spread: about the standard error of a mean
	)
	gaps := s.advance(link)
	for k, value := range gaps {
		if gaps[k] = math.Abs(value - summary.Median); math.IsNaN(value) {
			gaps[k] = math.Inf(1)
		}
	}
	slices.Sort(gaps)
	variance := summary.SD * summary.SD
	for rank, rarity := range s.rarity {
		gap := gaps[len(gaps)-rank]
		if rarity < unseen && rarity*gap*gap > mostMissed*variance {
			summary.withholdSD()
		}
		if rarity < unseen && rarity*gap > mostMissed*max(spread, math.Abs(summary.Mean-summary.Median)) {
			summary.withholdMean()
		}
	}
}
