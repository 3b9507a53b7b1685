package conjugacy

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// priorRule covers an unknown that nothing informs: its posterior is its prior.
type priorRule struct{}

func (priorRule) Info() Info {
	return Info{
		Name: "Prior", Doc: "An unknown that no observation depends on keeps its prior, whatever the family.",
		Examples: []Example{{"any", "none", "the prior", "t ~ StudentT(4, 1, 2, lower=0)"}},
	}
}

func (priorRule) Match(part *Part) (Match, *Mismatch) {
	if len(part.Vars) != 1 {
		return nil, nil
	}
	for _, site := range part.Sites {
		family := site.Factor.Family
		if site.Factor.Var != part.Vars[0] || len(part.FreeIn(site.Factor.Inputs()...)) > 0 ||
			family.New == nil && !family.DrawsCategory() {
			return nil, nil
		}
	}
	return priorMatch{part}, nil
}

type priorMatch struct{ part *Part }

func (m priorMatch) Pattern() string { return m.part.Sites[0].Factor.Family.Name + " prior" }

func (priorMatch) Block(ref *expr.Node) *expr.Node { return elementBlock(ref.Args, ref.Graph()) }

// elementBlock numbers the combinations of some subscripts.
func elementBlock(subscripts []*expr.Node, g *expr.Graph) *expr.Node {
	block := g.Const(0)
	for _, subscript := range subscripts {
		block = block.Scaled(compiler.MaxUnknowns).Plus(subscript)
	}
	return block
}

// Members prepares the distribution of each cell of a prior for one number. It gives nil for a cell
// whose arguments are not valid.
func Members(env Env, site *Site) func(values expr.Values) func(cell int) dist.Dist {
	g := site.Subject.Graph()
	if site.Factor.Family.DrawsCategory() {
		probabilities, count := env.Events(site, site.Args[0], 1), int(site.Event.Value)
		return func(values expr.Values) func(int) dist.Dist {
			p := probabilities(values)
			return func(cell int) dist.Dist { return dist.Categorical{P: eventOf(p, cell, count)} }
		}
	}
	lower, upper := site.Lower, site.Upper
	if lower == nil {
		lower = g.Const(math.Inf(-1))
	}
	if upper == nil {
		upper = g.Const(math.Inf(1))
	}
	arguments := env.Columns(site, append([]*expr.Node{lower, upper}, site.Args...)...)
	return func(values expr.Values) func(int) dist.Dist {
		columns := arguments(values)
		return func(cell int) dist.Dist {
			row := make([]float64, len(columns))
			for k, column := range columns {
				row[k] = eval.At(column, cell)
			}
			return Member(site.Factor.Family, row[2:], row[0], row[1])
		}
	}
}

// Member returns a family's distribution between two bounds, or nil if its arguments are not valid.
func Member(family *dist.Family, params []float64, lower, upper float64) dist.Dist {
	member := expr.Member(family, params)
	switch {
	case member == nil || !(lower < upper || lower == upper && family.Discrete):
		return nil
	case math.IsInf(lower, -1) && math.IsInf(upper, 1):
		return member
	}
	return dist.Truncate(member, lower, upper)
}

// eventOf returns one cell's share of the values of Env.Events.
func eventOf(values []float64, cell, size int) []float64 {
	if len(values) == size {
		return values
	}
	return values[cell*size : (cell+1)*size]
}

func (m priorMatch) Bind(env Env) (Solver, error) {
	v := m.part.Vars[0]
	var members []func(expr.Values) func(int) dist.Dist
	var elements [][]int32
	for _, site := range m.part.Sites {
		members, elements = append(members, Members(env, site)), append(elements, Elements(env, site, site.Subject))
	}
	return func(held expr.Values) (Posterior, error) {
		p := &priorPosterior{env: env, variable: v, marginals: make([]dist.Dist, Size(env, v))}
		for element, value := range env.Fixed(v) {
			p.marginals[element] = dist.Point{Value: value}
		}
		for k, site := range m.part.Sites {
			member := members[k](held)
			for cell, element := range elements[k][:min(len(elements[k]), env.Cells(site).Len)] {
				if p.marginals[element] = member(cell); p.marginals[element] == nil {
					return nil, m.part.Model.Source.Errorf(site.Factor.Span,
						"the arguments of this %s are not valid together", site.Factor.Family.Name).
						WithHint("A lower end must lie below the upper one, " +
							"and a truncation must leave some probability.")
				}
			}
		}
		return p, nil
	}, nil
}

type priorPosterior struct {
	env       Env
	variable  *expr.Variable
	marginals []dist.Dist
}

func (*priorPosterior) LogEvidence() (float64, error) { return 0, nil }

func (p *priorPosterior) Marginals(_ *expr.Variable, elements []int32) Marginals {
	return Marginals{Each: func(row int) dist.Dist { return p.marginals[eval.At(elements, row)] }}
}

func (p *priorPosterior) Mode(into expr.Values) (float64, error) {
	logDensity := 0.0
	for element, marginal := range p.marginals {
		mode, found := dist.Mode(marginal)
		if !found {
			return 0, &NoMaximumError{Names: []string{p.env.ElementName(p.variable, element)}}
		}
		if into[p.variable.ID][element] = mode; marginal.Variance() != 0 {
			logDensity += marginal.LogProb(mode)
		}
	}
	return logDensity, nil
}

func (p *priorPosterior) Draw(rng *rand.Rand, into expr.Values) {
	for element, marginal := range p.marginals {
		into[p.variable.ID][element] = marginal.Rand(rng)
	}
}
