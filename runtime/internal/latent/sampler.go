package latent

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Sampler turns standard Normal numbers into weighted draws of the latent ones, at any held values. The draw follows
// the held values through the Gaussian rule, so one set of stand-ins serves them all and no funnel arises.
type Sampler struct {
	*Model
	standIns []*conjugacy.StandIn
	// The numbers of the adapted unknowns are coordinates of the proposal, which can then correct their mean,
	// their skew and their dependence on the held values. The rest are plain noise.
	adapted, plain []int32
	// integrable is the groups that could have integrals of their own, and groups is those in use. Either can be nil.
	integrable, groups *groups
	ungrouped          []int32 // of the plain numbers
	nests              *nests  // or nil, unless those are integrated too
}

// Sampler prepares draws about a Fit at the first of some held values. The others are as far from those as the
// points will often be.
func (m *Model) Sampler(ctx context.Context, around []expr.Values, fit *Fit) (*Sampler, error) {
	const mostAdapted = 128
	h := m.hold(around[0])
	s, pattern, err := m.under(h, m.centred(ctx, h, fit.standIns))
	if err != nil {
		return nil, err
	}
	plain := len(pattern.Order()) - min(len(pattern.Corner()), mostAdapted)
	s.plain, s.adapted = pattern.Order()[:plain], slices.Clone(pattern.Order()[plain:])
	slices.Reverse(s.adapted) // the last moves all the others, and a sample spreads its first coordinates best
	sets := pattern.Subtrees(usualSize(pattern.Subtrees(mostEffects)))
	s.integrable = newGroups(h.designs, withRows(h.designs, sets, m.Size()), m.Size())
	if s.integrable != nil {
		s.ungrouped = slices.DeleteFunc(slices.Clone(s.plain), s.integrable.has)
	}
	s.chooseNodes(ctx, around)
	return s, nil
}

// under returns a Sampler with some stand-ins and nothing else, and the pattern of their system.
func (m *Model) under(h *held, standIns []*conjugacy.StandIn) (*Sampler, *linalg.Pattern, error) {
	s := &Sampler{Model: m, standIns: slices.Clone(standIns)}
	for site, standIn := range s.standIns {
		s.standIns[site] = &conjugacy.StandIn{Target: standIn.Target, Precision: standIn.Precision, Final: true}
	}
	normal, err := m.Solve(h.values, h.designs, s.standIns)
	if err != nil {
		return nil, nil, err
	}
	defer normal.Release()
	return s, normal.Pattern(), nil
}

// usualSize is the least size that nine in ten of some sets are within. The largest group decides the nodes of all, so
// a few that are larger by chance, as in a sparse crossing, are better split.
func usualSize(sets [][]int32) int {
	sizes := []int{1}
	for _, set := range sets {
		sizes = append(sizes, len(set))
	}
	slices.Sort(sizes)
	return sizes[len(sizes)*9/10]
}

// chooseNodes integrates the groups with more nodes for as long as that evens the weights by more than it costs.
func (s *Sampler) chooseNodes(ctx context.Context, around []expr.Values) {
	// Log weights of variance v leave about exp(−v) of the points effective. A Normal has lighter tails than a small
	// group's posterior, and a few trials miss the worst of the weights, so v is counted several times.
	const caution = 5
	const trials = 16
	logCost := func() float64 {
		// A point also has work of its own. Without the groups' alternatives, about twice the points are needed.
		const ofAnyPoint = 400
		if s.groups == nil {
			return math.Log(2 * (ofAnyPoint + s.Cost()))
		}
		return math.Log(ofAnyPoint + s.Cost())
	}
	expense := func() float64 {
		variances := make([]float64, len(around))
		parallel.Each(ctx, len(around), func(at int) {
			w, rng, logWeights := s.NewWorker(), rand.New(rand.NewPCG(1, uint64(at))), make([]float64, trials)
			adapted, noise := make([]float64, s.Adapted()), make([]float64, s.Noise())
			if w.Hold(around[at]) != nil {
				return
			}
			for k := range logWeights {
				fault.Check(ctx.Err())
				for j := range noise { // the proposal will take care of the adapted numbers
					noise[j] = rng.NormFloat64()
				}
				logWeights[k] = w.Weigh(adapted, noise, rng)
			}
			variances[at] = stat.Variance(logWeights, nil)
		})
		return logCost() + caution*stat.Mean(variances, nil)
	}
	if s.integrable == nil {
		return
	}
	best, least := s.groups, expense()
	for s.Refine() && logCost() < least {
		if now := expense(); !(now >= least) {
			best, least = s.groups, now
		}
	}
	s.groups = best
}

// Refine gives each group's integral more nodes, and reports whether it could.
func (s *Sampler) Refine() bool {
	if s.integrable == nil {
		return false
	}
	for _, nodes := range nodeCounts[s.integrable.effects-1] {
		if s.groups == nil || nodes > s.groups.nodes {
			s.groups = s.integrable.on(newLattice(s.integrable.effects, nodes))
			return true
		}
	}
	return false
}

// nodeCounts are those worth trying, for groups of one effect, two and three.
var nodeCounts = [mostEffects][]int{{3, 4, 6, 8, 16, 32}, {8, 13, 21, 34, 64}, {16, 32, 64, 128}}

// Adapted counts the standard Normal numbers of a draw that a proposal should fit.
func (s *Sampler) Adapted() int { return len(s.adapted) }

// Noise counts the others. The integrals of the groups need none.
func (s *Sampler) Noise() int { return len(s.noisy()) }

func (s *Sampler) noisy() []int32 {
	if s.groups == nil {
		return s.plain
	}
	return s.ungrouped
}

// Effects returns the latent numbers whose groups have integrals of their own.
func (s *Sampler) Effects() []int32 {
	if s.groups == nil {
		return nil
	}
	return s.groups.unknowns
}

// FirstOfGroup returns the place among the Effects at which the group of the one at a given place starts.
func (s *Sampler) FirstOfGroup(place int) int {
	next, _ := slices.BinarySearch(s.groups.starts, int32(place+1))
	return int(s.groups.starts[next-1])
}

// Cost is the work of one draw, in terms of a log density.
func (s *Sampler) Cost() float64 {
	if s.groups == nil {
		return s.cost
	}
	return s.cost * float64(s.groups.nodes)
}
