package latent

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/special"
)

// mostEffects is the most latent numbers of one group: an intercept and two slopes.
const mostEffects = 3

// groups is small sets of latent numbers that are independent given the rest, as the effects of one factor's groups
// are. A Normal fits a small group poorly, and the errors of many multiply in a weight. So each has its own integral.
//
// The rule is a rank-1 lattice, shifted at random, in the probabilities of logistic distributions. The shift makes it
// unbiased with any number of nodes. A logistic is wider than the group's posterior and has heavier tails, so the
// integrand vanishes smoothly at the edges, where such a rule converges very fast. One node is then chosen in
// proportion to its term, which makes it a properly weighted draw of the group's effects.
type groups struct {
	members [][]int32
	effects int       // of the largest
	places  []int32   // of each latent number's group, or their count if it has none
	ofCells [][]int32 // for each site, the place of each cell's group

	nodes     int
	generator [mostEffects]int // node k lies at k·generator/nodes, modulo 1
}

// logisticScale, in the group's sds, gives the logistic distribution 1.7 times the group's spread.
const logisticScale = 0.95

// newGroups keeps those of some independent sets that have rows. It returns nil if none has.
func newGroups(designs []conjugacy.Design, sets [][]int32, size int) *groups {
	inRows := make([]bool, size)
	for _, d := range designs {
		for _, unknown := range slices.Concat(d.Unknowns...) {
			if unknown >= 0 {
				inRows[unknown] = true
			}
		}
	}
	g := &groups{members: slices.DeleteFunc(sets, func(set []int32) bool {
		return !slices.ContainsFunc(set, func(unknown int32) bool { return inRows[unknown] })
	})}
	none := int32(len(g.members))
	if none == 0 {
		return nil
	}
	g.places = slices.Repeat([]int32{none}, size)
	for place, set := range g.members {
		for _, unknown := range set {
			g.places[unknown], g.effects = int32(place), max(g.effects, len(set))
		}
	}
	for _, d := range designs {
		ofCells := slices.Repeat([]int32{none}, d.Cells)
		g.eachTerm(d, func(cell int, unknown int32, _ float64) { ofCells[cell] = g.places[unknown] })
		g.ofCells = append(g.ofCells, ofCells)
	}
	return g
}

// withNodes returns the groups with the Korobov lattice, of generator (1, a, a²), whose nodes lie furthest apart.
func (g *groups) withNodes(nodes int) *groups {
	finer, widest := *g, -1
	finer.nodes = nodes
	for a := 1; a < nodes; a++ {
		generator, nearest := [mostEffects]int{1, a, a * a % nodes}, math.MaxInt
		for k := 1; k < nodes; k++ {
			squares := 0
			for _, step := range generator[:g.effects] {
				gap := min(k*step%nodes, nodes-k*step%nodes)
				squares += gap * gap
			}
			nearest = min(nearest, squares)
		}
		if nearest > widest {
			finer.generator, widest = generator, nearest
		}
	}
	return &finer
}

// eachTerm visits the terms of a design that have a group's effect.
func (g *groups) eachTerm(d conjugacy.Design, visit func(cell int, unknown int32, coef float64)) {
	inGroup := func(unknown int32) bool { return unknown >= 0 && int(g.places[unknown]) < len(g.members) }
	for k, unknowns := range d.Unknowns {
		for cell := 0; cell < d.Cells && (len(unknowns) > 1 || inGroup(unknowns[0])); cell++ {
			if unknown := eval.At(unknowns, cell); inGroup(unknown) {
				visit(cell, unknown, eval.At(d.Coefs[k], cell))
			}
		}
	}
}

// integrals is one goroutine's memory for them. A group's effects are their means plus Σₑ zₑ·directions[e], for
// standard Normal z. What is kept by node has a run for each, with an entry for each group and a last one for the
// cells that have none.
type integrals struct {
	directions [mostEffects][]float64   // by latent number
	slopes     [mostEffects][][]float64 // by site and cell: of the predictor along each direction
	choices    []float64                // by group: a standard Normal number that picks its node
	z          [mostEffects][]float64   // by node
	terms      []float64                // by node: the log of its term
	widths     []float64                // by node: one over the logistic density
}

func (i *integrals) prepare(g *groups, h *held, normal conjugacy.Approximation) {
	if byNode := (len(g.members) + 1) * g.nodes; i.choices == nil {
		i.choices, i.terms, i.widths = make([]float64, len(g.members)), make([]float64, byNode), make([]float64, byNode)
		for e := range g.effects {
			i.directions[e], i.slopes[e], i.z[e] = make([]float64, len(g.places)), h.columns(), make([]float64, byNode)
		}
	}
	for e, direction := range i.directions[:g.effects] {
		clear(direction)
		for _, set := range g.members {
			if e < len(set) {
				direction[set[e]] = 1
			}
		}
		normal.Colour(direction)
		for site, slopes := range i.slopes[e] {
			clear(slopes)
			g.eachTerm(h.designs[site], func(cell int, unknown int32, coef float64) {
				slopes[cell] += coef * direction[unknown]
			})
		}
	}
}

// shift lays out each group's nodes, and starts each term with the standard Normal density.
func (i *integrals) shift(g *groups, rng *rand.Rand) {
	run, spacing := len(g.members)+1, 1/float64(g.nodes)
	clear(i.terms)
	for at := range i.widths {
		i.widths[at] = spacing
	}
	for place, set := range g.members {
		for e := range set {
			p, step := (float64(rng.Uint32())+0.5)/(1<<32), float64(g.generator[e])*spacing
			for at := place; at < len(i.terms); at += run {
				z := logisticScale * math.Log(p/(1-p))
				i.z[e][at], i.terms[at] = z, i.terms[at]-z*z/2
				i.widths[at] *= logisticScale / (math.Sqrt2 * math.SqrtPi) / (p * (1 - p))
				if p += step; p >= 1 {
					p--
				}
			}
		}
	}
}

// integrateGroups returns the log of the mean correction, over the groups' Normal posteriors given the other latent
// numbers. It moves each group's effects from their means to one of its nodes.
func (w *Worker) integrateGroups(rng *rand.Rand) float64 {
	g, i, run := w.groups, &w.integrals, len(w.groups.members)+1
	i.shift(g, rng)
	w.eachBlock(func(site, first int, predictors []float64) {
		places, shifted := g.ofCells[site][first:][:len(predictors)], w.shifted[:len(predictors)]
		for node := range g.nodes {
			from := predictors
			for e := range g.effects {
				z, slopes := i.z[e][node*run:][:run], i.slopes[e][site][first:][:len(places)]
				for cell, place := range places {
					shifted[cell] = from[cell] + slopes[cell]*z[place]
				}
				from = shifted
			}
			terms := i.terms[node*run:][:run]
			for cell, correction := range w.corrections(site, first, shifted) {
				terms[places[cell]] += correction
			}
		}
	})
	total := i.terms[len(g.members)]
	for place, set := range g.members {
		logSum, chosen := i.choose(place, run)
		for _, unknown := range set {
			for e := range set {
				w.X[unknown] += i.z[e][chosen] * i.directions[e][unknown]
			}
		}
		total += logSum
	}
	return total
}

// choose returns the log of a group's integral, and where one node's entries are.
func (i *integrals) choose(place, run int) (logSum float64, chosen int) {
	top, sum := math.Inf(-1), 0.0
	for at := place; at < len(i.terms); at += run {
		if i.terms[at] > top { // which a node where the density is NaN is not
			top = i.terms[at]
		}
	}
	for at := place; at < len(i.terms); at += run {
		if term := math.Exp(i.terms[at]-top) * i.widths[at]; term > 0 {
			sum += term
		}
		i.terms[at] = sum
	}
	chosen, wanted := place, special.NormalCDF(i.choices[place])*sum
	for i.terms[chosen] < wanted {
		chosen += run
	}
	return top + math.Log(sum), chosen
}
