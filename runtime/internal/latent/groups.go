package latent

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// mostEffects is the most latent numbers of one group: an intercept and two slopes.
const mostEffects = 3

// groups is small sets of latent numbers that are independent given the rest, as the effects of one factor's groups
// are. A Normal fits a small group poorly, and the errors of many multiply in a weight. So each has its own integral.
//
// The rule is a rank-1 lattice, shifted at random, which makes it unbiased with any number of nodes. For one effect
// that is the trapezoid rule, whose error on a smooth peak falls exponentially with the nodes.
type groups struct {
	unknowns []int32 // the effects, group by group
	starts   []int32 // of each group among the unknowns, and then their count
	effects  int     // of the largest group
	slots    []int32 // each latent number's place among the unknowns, or their count if it has none
	sites    []groupedSite
	lattice
}

// lattice is the nodes of one group's integral.
type lattice struct {
	nodes     int
	generator [mostEffects]int // node k lies at k·generator/nodes, modulo 1
	width     float64          // see onLine
}

// groupedSite says which effects each cell of a site has.
type groupedSite struct {
	groups []int32   // of each cell, or their count if it has none
	terms  []int     // those of the design that have an effect in some cell
	slots  [][]int32 // for each of those and each cell, as in groups.slots
}

// withRows returns those of some sets of latent numbers that some row depends on.
func withRows(designs []conjugacy.Design, sets [][]int32, size int) [][]int32 {
	inRows := make([]bool, size)
	for _, d := range designs {
		for _, unknown := range slices.Concat(d.Unknowns...) {
			if unknown >= 0 {
				inRows[unknown] = true
			}
		}
	}
	return slices.DeleteFunc(sets, func(set []int32) bool {
		return !slices.ContainsFunc(set, func(unknown int32) bool { return inRows[unknown] })
	})
}

// newGroups takes independent sets, and returns nil for none.
func newGroups(designs []conjugacy.Design, sets [][]int32, size int) *groups {
	g, groupOfSlot := &groups{starts: []int32{0}}, []int32(nil)
	for _, set := range sets {
		groupOfSlot = append(groupOfSlot, slices.Repeat([]int32{int32(g.count())}, len(set))...)
		g.unknowns, g.effects = append(g.unknowns, set...), max(g.effects, len(set))
		g.starts = append(g.starts, int32(len(g.unknowns)))
	}
	if g.count() == 0 {
		return nil
	}
	g.slots = slices.Repeat([]int32{int32(len(g.unknowns))}, size)
	for slot, unknown := range g.unknowns {
		g.slots[unknown] = int32(slot)
	}
	for _, d := range designs {
		g.sites = append(g.sites, g.place(d, groupOfSlot))
	}
	return g
}

func (g *groups) place(d conjugacy.Design, groupOfSlot []int32) groupedSite {
	site := groupedSite{groups: slices.Repeat([]int32{int32(g.count())}, d.Cells)}
	for term, unknowns := range d.Unknowns {
		if !slices.ContainsFunc(unknowns, g.has) {
			continue
		}
		slots := slices.Repeat([]int32{int32(len(g.unknowns))}, d.Cells)
		for cell := range slots {
			if unknown := eval.At(unknowns, cell); g.has(unknown) {
				slots[cell], site.groups[cell] = g.slots[unknown], groupOfSlot[g.slots[unknown]]
			}
		}
		site.terms, site.slots = append(site.terms, term), append(site.slots, slots)
	}
	return site
}

func (g *groups) count() int { return len(g.starts) - 1 }

func (g *groups) has(unknown int32) bool {
	return unknown >= 0 && int(g.slots[unknown]) < len(g.unknowns)
}

func (g *groups) on(l lattice) *groups {
	moved := *g
	moved.lattice = l
	return &moved
}

// newLattice returns the Korobov lattice, of generator (1, a, a²), whose nodes lie furthest apart.
func newLattice(effects, nodes int) lattice {
	l, widest := lattice{nodes: nodes}, -1
	// Over a spread of groups with binary rows, this factor left the weights most even, for 2 to 8 nodes an effect.
	l.width = 1.25 * math.Pow(float64(nodes), 0.5/float64(effects))
	for a := 1; a < nodes; a++ {
		generator, nearest := [mostEffects]int{1, a, a * a % nodes}, math.MaxInt
		for k := 1; k < nodes; k++ {
			squares := 0
			for _, step := range generator[:effects] {
				gap := min(k*step%nodes, nodes-k*step%nodes)
				squares += gap * gap
			}
			nearest = min(nearest, squares)
		}
		if nearest > widest {
			l.generator, widest = generator, nearest
		}
	}
	return l
}

// onLine maps p in (0, 1) to z = t·(width + flare/√(1 − t²)) sds, for t = 2p − 1, and also returns dz/dp. The nodes
// are then evenly spaced where a group's mass is, and beyond it thin out only as a power, so no tail is out of reach.
func (l *lattice) onLine(p float64) (z, slope float64) {
	const flare = 0.7
	t := 2*p - 1
	secant := 1 / math.Sqrt(4*p*(1-p))
	return t * (l.width + flare*secant), 2 * (l.width + flare*secant*secant*secant)
}
