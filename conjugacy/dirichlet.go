package conjugacy

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// dirichletRule covers a vector of probabilities, or one per label. As with a Pair, each site adds to
// the multiples of log(pₖ); only the normaliser ties the elements together.
type dirichletRule struct{}

const dirichletDoc = "A Dirichlet prior on p is conjugate to Categorical(p) and Multinomial(p)."

func (dirichletRule) Info() Info {
	const prior = "p ~ Dirichlet(alpha)"
	return Info{Name: "Dirichlet", Doc: dirichletDoc, Examples: []Example{
		{
			prior, "Categorical(p)", "Dirichlet(alpha + counts)",
			"y = [1, 3, 3, 2]; p ~ Dirichlet([1, 2, 1.5]); y ~ Categorical(p)",
		},
		{
			prior, "Multinomial(p)", "Dirichlet(alpha + Σy)",
			"y = [[5, 0, 2], [1, 1, 4]]; p ~ Dirichlet(2); y[i] ~ Multinomial(p)",
		},
	}}
}

func (dirichletRule) Match(part *Part) (Match, *Mismatch) {
	if len(part.Vars) != 1 || !part.Declared(part.Vars[0]).DrawsShares() {
		return nil, nil
	}
	logsOnly := Beta()
	logsOnly.Doc, logsOnly.Terms, logsOnly.Params = dirichletDoc, []string{"log(x)"}, []string{"c1 + 1", "1"}
	k, mismatch := logsOnly.collect(part, part.Vars[0], part.Sites, 1)
	if mismatch != nil {
		return nil, mismatch
	}
	return dirichletMatch{k}, nil
}

type dirichletMatch struct{ kernel *kernel }

func (m dirichletMatch) Pattern() string { return patternName("Dirichlet", m.kernel.part) }

func (dirichletMatch) Block(ref *expr.Node) *expr.Node {
	return elementBlock(ref.Args[:len(ref.Args)-1], ref.Graph())
}

func (m dirichletMatch) Bind(env Env) (Solver, error) {
	b, err := m.kernel.bind(env)
	if err != nil {
		return nil, err
	}
	shape := env.Shape(b.variable)
	return func(held expr.Values) (Posterior, error) {
		t, err := b.gather(held)
		if err != nil {
			return nil, err
		}
		p := &dirichletPosterior{
			bound: b, totals: t, width: max(shape[len(shape)-1], 1), alpha: slices.Clone(t.multiples[0]),
		}
		floats.AddConst(1, p.alpha)
		for alpha := range slices.Chunk(p.alpha, p.width) {
			p.sums = append(p.sums, eval.Sum(alpha, len(alpha)))
		}
		return p, nil
	}, nil
}

type dirichletPosterior struct {
	bound       *boundKernel
	totals      *totals
	width       int
	alpha, sums []float64
}

// LogEvidence adds Σ log Γ(αₖ) - log Γ(Σα) for each vector.
func (p *dirichletPosterior) LogEvidence() (float64, error) {
	evidence := p.totals.rest
	for _, alpha := range p.alpha {
		if !(alpha > 0) {
			return 0, ErrOutOfReach
		}
		evidence += special.LogGamma(alpha)
	}
	if p.totals.sharp != nil {
		return p.sharpEvidence(), nil
	}
	for _, sum := range p.sums {
		evidence -= special.LogGamma(sum)
	}
	return evidence, nil
}

func (p *dirichletPosterior) Marginals(_ *expr.Variable, elements []int32) Marginals {
	return Marginals{Each: func(row int) dist.Dist {
		if p.width == 1 {
			return dist.Point{Value: 1}
		}
		element := int(eval.At(elements, row))
		return dist.Beta{A: p.alpha[element], B: p.sums[element/p.width] - p.alpha[element]}
	}}
}

func (p *dirichletPosterior) Mode(into expr.Values) (float64, error) {
	v, logDensity := p.bound.variable, p.totals.rest
	for element, count := range p.totals.multiples[0] {
		total := p.sums[element/p.width] - float64(p.width)
		if count < 0 || total <= 0 {
			return 0, &NoMaximumError{Names: []string{p.bound.env.ElementName(v, element)}}
		}
		into[v.ID][element] = count / total
		logDensity += expr.WeightedProduct(count, special.Log(count/total))
	}
	return logDensity, nil
}

// Draw normalises Gamma draws, as logs so that small shapes do not underflow: Gamma(α) = Gamma(α+1)·U^(1/α).
func (p *dirichletPosterior) Draw(rng *rand.Rand, into expr.Values) {
	values := into[p.bound.variable.ID]
	for element, alpha := range p.alpha {
		values[element] = special.Log(dist.Gamma{Shape: alpha + 1, Rate: 1}.Rand(rng)) - rng.ExpFloat64()/alpha
	}
	for logs := range slices.Chunk(values, p.width) {
		total := floats.LogSumExp(logs)
		for k := range logs {
			logs[k] = math.Exp(logs[k] - total)
		}
	}
}

// LeaveOut takes a row's counts xₖ off α: p(x | others) ∝ Π Γ(αₖ)/Γ(αₖ - xₖ) × Γ(Σα - Σx)/Γ(Σα).
// A Multinomial's row has a cell for each element.
func (p *dirichletPosterior) LeaveOut(site *Site) []float64 {
	at := slices.IndexFunc(p.bound.sites, func(s boundKernelSite) bool { return s.Site == site })
	bound, columns := p.bound.sites[at], p.totals.bySite[at]
	family := site.Factor.Family
	if len(bound.adds) != 1 || !family.OverCategories || !family.Discrete || family.Ordered {
		return nil
	}
	perRow := 1
	if family.DrawsByCategory() {
		perRow = p.width
	}
	scores := make([]float64, bound.cells/perRow)
	for row := range scores {
		count, element := 0.0, 0
		for cell := row * perRow; cell < (row+1)*perRow; cell++ {
			x := eval.At(columns[0], cell)
			element, count = int(eval.At(bound.elements[0], cell)), count+x
			scores[row] += eval.At(columns[1], cell) + special.LogGamma(p.alpha[element]) -
				special.LogGamma(p.alpha[element]-x)
		}
		sum := p.sums[element/p.width]
		scores[row] += special.LogGamma(sum-count) - special.LogGamma(sum)
	}
	return scores
}
