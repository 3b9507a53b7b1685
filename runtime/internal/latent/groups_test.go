package latent

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/conjugacy"
)

// oneGroup has a single cell, with all of some effects.
func oneGroup(effects int) *groups {
	d, set := conjugacy.Design{Cells: 1}, []int32{0, 1, 2}[:effects]
	for _, unknown := range set {
		d.Unknowns = append(d.Unknowns, []int32{unknown})
	}
	return newGroups([]conjugacy.Design{d}, [][]int32{set}, effects)
}

// The rows' correction exp(Σ a·z − a²/2) has a mean of 1 under standard Normal z, and moves each mean to a.
func TestEveryRuleIsUnbiasedAndItsDrawsAreProperlyWeighted(t *testing.T) {
	const trials, a = 4000, 0.4
	for effects := 1; effects <= mostEffects; effects++ {
		for _, nodes := range nodeCounts[effects-1] {
			i, rng := newIntegrals(oneGroup(effects).on(newLattice(effects, nodes))), rand.New(rand.NewPCG(1, uint64(nodes)))
			for e := range effects {
				i.directions[e][e] = 1
			}
			var integrals, draws []float64
			for range trials {
				i.shift(rng)
				for at, z := range i.deviations[:effects*nodes] {
					i.terms[at%nodes] += a*z - a*a/2
				}
				x := make([]float64, effects)
				integrals, draws = append(integrals, math.Exp(i.choose(rng, x))), append(draws, x[effects-1])
			}
			mean, sd := stat.MeanStdDev(integrals, nil)
			if math.Abs(mean-1) > 4*sd/math.Sqrt(trials)+1e-12 || sd > 0.2 || effects == 1 && sd > 0.02 {
				t.Errorf("%d nodes for %d effects give %v with an sd of %v, want 1", nodes, effects, mean, sd)
			}
			if got := stat.Mean(draws, integrals); math.Abs(got-a) > 4/math.Sqrt(trials) {
				t.Errorf("%d nodes for %d effects give draws of mean %v, want %v", nodes, effects, got, a)
			}
		}
	}
}

func TestCellsFindTheirGroups(t *testing.T) {
	// Latent number 0 is an intercept, 1 and 2 are one group's effects, 3 another's, and 4 has no rows.
	designs := []conjugacy.Design{{Cells: 4, Unknowns: [][]int32{{0}, {1, 3, -1, 1}, {2, 0, 0, 2}}}}
	g := newGroups(designs, withRows(designs, [][]int32{{4}, {1, 2}, {3}}, 5), 5)
	site := g.sites[0]
	if !slices.Equal(g.unknowns, []int32{1, 2, 3}) || !slices.Equal(site.groups, []int32{0, 1, 2, 0}) ||
		!slices.Equal(site.terms, []int{1, 2}) || !slices.Equal(site.slots[1], []int32{1, 3, 3, 1}) {
		t.Errorf("got %+v", g)
	}
}
