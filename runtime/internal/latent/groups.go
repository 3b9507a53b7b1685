package latent

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/special"
)

// groups is latent numbers that are independent given the rest, as the effects of one factor's groups are. A Normal
// fits a small group poorly, and the errors of many multiply in a weight. So each is integrated along its own line.
//
// The rule has equally spaced nodes in the probability of a logistic distribution, shifted together at random. That
// makes it unbiased with any number of nodes. The logistic is wider than the group's posterior and has heavier tails,
// so the integrand vanishes smoothly at both ends, where such a rule converges very fast. One node is then chosen in
// proportion to its term, which makes it a properly weighted draw of the effect.
type groups struct {
	unknowns []int32
	places   []int32   // of each latent number among those, or their count if it is none
	ofCells  [][]int32 // for each site, the place of each cell's group
	nodes    int
}

// logisticScale, in the group's sds, gives the logistic distribution 1.7 times the group's spread.
const logisticScale = 0.95

func newGroups(designs []conjugacy.Design, leaves []int32, size, nodes int) *groups {
	inRows := make([]bool, size)
	for _, d := range designs {
		for _, unknown := range slices.Concat(d.Unknowns...) {
			if unknown >= 0 {
				inRows[unknown] = true
			}
		}
	}
	g := &groups{nodes: nodes, unknowns: slices.DeleteFunc(slices.Clone(leaves), func(u int32) bool { return !inRows[u] })}
	none := int32(len(g.unknowns))
	g.places = slices.Repeat([]int32{none}, size)
	for place, unknown := range g.unknowns {
		g.places[unknown] = int32(place)
	}
	for _, d := range designs {
		ofCells := slices.Repeat([]int32{none}, d.Cells)
		g.eachTerm(d, func(cell int, place int32, _ float64) { ofCells[cell] = place })
		g.ofCells = append(g.ofCells, ofCells)
	}
	return g
}

// eachTerm visits the terms of a design that have a group's effect.
func (g *groups) eachTerm(d conjugacy.Design, visit func(cell int, place int32, coef float64)) {
	isGroup := func(unknown int32) bool { return unknown >= 0 && int(g.places[unknown]) < len(g.unknowns) }
	for k, unknowns := range d.Unknowns {
		for cell := 0; cell < d.Cells && (len(unknowns) > 1 || isGroup(unknowns[0])); cell++ {
			if unknown := eval.At(unknowns, cell); isGroup(unknown) {
				visit(cell, g.places[unknown], eval.At(d.Coefs[k], cell))
			}
		}
	}
}

// integrals is one goroutine's memory for them. What is kept by node has a run for each, with an entry for each group
// and a last one for the cells that have none.
type integrals struct {
	coefs        [][]float64 // for each site, each cell's coefficient of its group's effect
	sds, choices []float64
	steps, terms []float64 // by node: its distance from the group's mean, and the log of its term
	widths       []float64 // by node: one over the logistic density
}

func (i *integrals) prepare(g *groups, designs []conjugacy.Design, normal conjugacy.Approximation) {
	if count := len(g.unknowns); i.coefs == nil {
		i.coefs, i.sds, i.choices = make([][]float64, len(designs)), make([]float64, count), make([]float64, count)
		for _, byNode := range []*[]float64{&i.steps, &i.terms, &i.widths} {
			*byNode = make([]float64, (count+1)*g.nodes)
		}
	}
	for site, d := range designs {
		if i.coefs[site] == nil || !d.Steady {
			i.coefs[site] = make([]float64, d.Cells)
			g.eachTerm(d, func(cell int, _ int32, coef float64) { i.coefs[site][cell] += coef })
		}
	}
	for place, unknown := range g.unknowns {
		i.sds[place] = normal.ConditionalSD(unknown)
	}
}

// integrateGroups returns the log of the mean correction, over the groups' Normal posteriors given the other latent
// numbers. It moves each group's effect from its mean to one of its nodes.
func (w *Worker) integrateGroups(rng *rand.Rand) float64 {
	g, i := w.groups, &w.integrals
	count, run := len(g.unknowns), len(g.unknowns)+1
	clear(i.terms)
	for place, sd := range i.sds {
		shift := (float64(rng.Uint32()) + 0.5) / (1 << 32)
		for node := range g.nodes {
			p := (float64(node) + shift) / float64(g.nodes)
			z, at := logisticScale*math.Log(p/(1-p)), node*run+place
			i.steps[at], i.terms[at], i.widths[at] = z*sd, -z*z/2, logisticScale/(p*(1-p))
		}
	}
	w.eachBlock(func(site, first int, predictors []float64) {
		places, coefs := g.ofCells[site][first:][:len(predictors)], i.coefs[site][first:][:len(predictors)]
		for node := range g.nodes {
			steps, terms, shifted := i.steps[node*run:][:run], i.terms[node*run:][:run], w.shifted[:len(predictors)]
			for cell, predictor := range predictors {
				shifted[cell] = predictor + coefs[cell]*steps[places[cell]]
			}
			for cell, correction := range w.corrections(site, first, shifted) {
				terms[places[cell]] += correction
			}
		}
	})
	total := i.terms[count] - float64(count)*(math.Log(2*math.Pi)/2+math.Log(float64(g.nodes)))
	for place, unknown := range g.unknowns {
		top, sum := math.Inf(-1), 0.0
		for at := place; at < len(i.terms); at += run {
			if i.terms[at] > top { // which a node where the density overflows is not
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
		w.X[unknown] += i.steps[chosen]
		total += top + math.Log(sum)
	}
	return total
}
