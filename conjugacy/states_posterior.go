package conjugacy

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// statesPosterior works in logs where probabilities will not do, since a state that one row all but rules out may be
// the only one that a later row allows. Its slices have a value for each state of each place in the graph's order.
type statesPosterior struct {
	*stateGraph
	columns     [][][]float64 // of each table
	logEvidence float64
	err         error

	// below is the log density of a node's own cells and of all that lies under it, up to a constant. scaled is that
	// density itself, or nil; see states_scaled.go.
	below                   func() []float64
	scaled                  []float64
	marginals, logMarginals func() []float64
}

func (s *stateGraph) solve(held expr.Values) *statesPosterior {
	p := &statesPosterior{stateGraph: s, columns: make([][][]float64, len(s.tables))}
	for k, t := range s.tables {
		p.columns[k] = t.columns(t.rows, held)
	}
	p.marginals, p.logMarginals = sync.OnceValue(p.findMarginals), sync.OnceValue(p.distribute)
	var below []float64
	if p.scaled, p.logEvidence = p.collectScaled(); p.scaled == nil {
		below, p.logEvidence, p.err = p.collect(numeric.LogSum)
	}
	p.below = sync.OnceValue(func() []float64 {
		if below == nil {
			below, _, _ = p.collect(numeric.LogSum)
		}
		return below
	})
	return p
}

func (p *statesPosterior) at(values []float64, node int32) []float64 {
	return values[int(p.place[node])*p.width:][:p.width]
}

// add adds some cells' log densities to each state of a node, given its parent's. A state that one cell rules out
// stays impossible, even if another has no value there.
func (p *statesPosterior) add(into []float64, uses []factorUse, parentState int) {
	for _, use := range uses {
		columns := p.columns[use.table][int(use.parentStride)*parentState:]
		for state, sofar := range into {
			x := eval.At(columns[int(use.stride)*state], int(use.row))
			if into[state] += x; math.IsNaN(into[state]) && (math.IsInf(sofar, -1) || math.IsInf(x, -1)) {
				into[state] = math.Inf(-1)
			}
		}
	}
}

// given fills in the log density of a node's states and of all under it, given its parent's state.
func (p *statesPosterior) given(into, below []float64, node int32, parentState int) {
	copy(into, p.at(below, node))
	p.add(into, p.links.of(node), parentState)
}

// ownLogs returns the log density of each node's own cells.
func (p *statesPosterior) ownLogs() []float64 {
	below := make([]float64, len(p.order)*p.width)
	for node, state := range p.fixed {
		for other := range p.width {
			if other != state {
				p.at(below, node)[other] = math.Inf(-1)
			}
		}
	}
	for _, node := range p.order {
		p.add(p.at(below, node), p.own.of(node), 0)
	}
	return below
}

// collect passes messages from the leaves to the roots. With numeric.LogSum that gives the evidence, and with the
// maximum the greatest density, as in Viterbi's algorithm.
func (p *statesPosterior) collect(combine func([]float64) float64) (below []float64, total float64, err error) {
	below = p.ownLogs()
	shares, joint := make([]float64, len(p.order)), make([]float64, p.width)
	for place, node := range slices.Backward(p.order) {
		own := p.at(below, node)
		if state := slices.IndexFunc(own, numeric.UndefinedLog); state >= 0 {
			return nil, 0, p.undefined(node, state, p.own.of(node))
		}
		if p.parent[node] < 0 {
			shares[place] = p.copies[place] * combine(own)
			continue
		}
		// Taking the greatest out keeps the digits that a long chain's growing total would cost.
		if shares[place] = slices.Max(own); math.IsInf(shares[place], -1) {
			return nil, shares[place], nil
		}
		floats.AddConst(-shares[place], own)
		above := p.at(below, p.parent[node])
		for parentState := range above {
			if math.IsInf(above[parentState], -1) {
				continue
			}
			p.given(joint, below, node, parentState)
			if state := slices.IndexFunc(joint, numeric.UndefinedLog); state >= 0 {
				return nil, 0, p.undefined(node, state, p.links.of(node))
			}
			above[parentState] += combine(joint)
		}
	}
	return below, eval.Sum(shares, len(shares)), nil
}

// undefined blames the cell that has no density in a state. If held unknowns take part, they may just be too extreme.
func (p *statesPosterior) undefined(node int32, state int, uses []factorUse) error {
	site := p.tables[uses[0].table].site
	for _, use := range uses {
		if slices.ContainsFunc(p.columns[use.table], func(column []float64) bool {
			return numeric.UndefinedLog(eval.At(column, int(use.row)))
		}) {
			site = p.tables[use.table].site
		}
	}
	value := p.ranges[p.variableOf(node)].Lo + float64(state)
	return p.part.UndefinedAt(site, p.name(node)+" is "+expr.FormatNumber(value))
}

// UndefinedAt is the error for a site that has no density at some values of the discrete unknowns.
func (p *Part) UndefinedAt(site *Site, where string) error {
	return p.Model.Source.Errorf(site.Factor.Span, "this %s is undefined where %s", site.Factor.Family.Name, where).
		WithHint("Check that each subscript lies inside its vector, and each argument in its range, " +
			"for every value that the priors allow.")
}

func (p *statesPosterior) LogEvidence() (float64, error) { return p.logEvidence, p.err }

// distribute passes from the roots to the leaves: P(node) = Σ P(parent)·P(node | parent, all under the node).
func (p *statesPosterior) distribute() (logMarginals []float64) {
	below := p.below()
	logMarginals = slices.Clone(below)
	joint, terms := make([]float64, p.width), make([]float64, p.width*p.width)
	for _, node := range p.order {
		own := p.at(logMarginals, node)
		if parent := p.parent[node]; parent >= 0 {
			for parentState, logParent := range p.at(logMarginals, parent) {
				p.given(joint, below, node, parentState)
				shift := logParent - numeric.LogSum(joint)
				for state, x := range joint {
					if terms[state*p.width+parentState] = x + shift; math.IsInf(logParent, -1) {
						terms[state*p.width+parentState] = logParent
					}
				}
			}
			for state := range own {
				own[state] = numeric.LogSum(terms[state*p.width:][:p.width])
			}
		}
		floats.AddConst(-numeric.LogSum(own), own)
	}
	return logMarginals
}

func (p *statesPosterior) findMarginals() []float64 {
	if p.scaled != nil {
		return p.distributeScaled()
	}
	marginals := slices.Clone(p.logMarginals())
	for k, logP := range marginals {
		marginals[k] = math.Exp(logP)
	}
	return marginals
}

func (p *statesPosterior) Marginals(v *expr.Variable, elements []int32) Marginals {
	return Marginals{Each: func(row int) dist.Dist { return p.FromTable(p.Table(), v, int(eval.At(elements, row))) }}
}

// Tabular is a Posterior whose marginals are all in one table, so that their average over many is that of the tables.
type Tabular interface {
	Table() []float64
	// FromTable returns the distribution of an element, given such an average.
	FromTable(table []float64, v *expr.Variable, element int) dist.Dist
}

func (p *statesPosterior) Table() []float64 { return p.marginals() }

func (p *statesPosterior) FromTable(table []float64, v *expr.Variable, element int) dist.Dist {
	probabilities := slices.Clone(p.at(table, int32(p.first[v]+element))[:int(p.ranges.Count(v))])
	floats.Scale(1/floats.Sum(probabilities), probabilities)
	return dist.Tabulated(p.ranges[v].Lo, probabilities)
}

// assign gives each node a state, parents first, and stores their values.
func (p *statesPosterior) assign(below []float64, choose func(logs []float64) int, into expr.Values) {
	states, joint := make([]int32, len(p.parent)), make([]float64, p.width)
	for _, node := range p.order {
		parentState := 0
		if parent := p.parent[node]; parent >= 0 {
			parentState = int(states[parent])
		}
		p.given(joint, below, node, parentState)
		states[node] = int32(choose(joint))
	}
	for _, v := range p.part.Vars {
		first, least := int32(p.first[v]), p.ranges[v].Lo
		for element := range into[v.ID] {
			node := first + int32(element)
			if p.order[p.place[node]] != node {
				copy(joint, p.at(below, node))
				states[node] = int32(choose(joint))
			}
			into[v.ID][element] = least + float64(states[node])
		}
	}
}

// Draw is forward filtering and backward sampling.
func (p *statesPosterior) Draw(rng *rand.Rand, into expr.Values) {
	p.assign(p.below(), func(logs []float64) int {
		top, total := slices.Max(logs), 0.0
		for k, x := range logs {
			total += math.Exp(x - top)
			logs[k] = total
		}
		u := rng.Float64() * total
		return slices.IndexFunc(logs, func(cumulative float64) bool { return cumulative > u })
	}, into)
}

func (p *statesPosterior) Mode(into expr.Values) (float64, error) {
	below, logDensity, err := p.collect(slices.Max[[]float64])
	if err == nil && !math.IsInf(logDensity, -1) {
		p.assign(below, floats.MaxIdx, into)
	}
	return logDensity, err
}

// LeaveOut uses p(row | others) = Σ q(state)·f(state), where f is the row's density and q the posterior without
// it. For a lone element q comes from its other cells. In a chain it is the posterior over f, if f is nowhere 0.
func (p *statesPosterior) LeaveOut(site *Site) []float64 {
	k := int32(slices.Index(p.part.Sites, site))
	t := p.tables[k]
	if len(t.nodes) > 1 {
		return nil
	}
	scores, row, without := make([]float64, len(t.rowOf)), make([]float64, p.width), make([]float64, p.width)
	linked := p.Linked() || len(p.fixed) > 0
	for cell := range scores {
		node, use := eval.At(t.nodes[0], cell), factorUse{k, t.rowOf[cell], 1, 0}
		clear(row)
		clear(without)
		p.add(row, []factorUse{use}, 0)
		count := int(p.ranges.Count(p.variableOf(node)))
		switch uses := p.own.of(node); {
		case !linked:
			at := slices.Index(uses, use)
			p.add(without, uses[:at], 0)
			p.add(without, uses[at+1:], 0)
			scores[cell] = numeric.LogSum(p.at(p.below(), node)) - numeric.LogSum(without[:count])
		case slices.ContainsFunc(row[:count], func(x float64) bool { return math.IsNaN(x - x) }):
			return nil
		default:
			logMarginal := p.at(p.logMarginals(), node)
			scores[cell] = -numeric.LogSum(floats.SubTo(without[:count], logMarginal[:count], row[:count]))
		}
	}
	return scores
}
