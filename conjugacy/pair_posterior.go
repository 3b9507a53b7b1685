package conjugacy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// ErrOutOfReach says that the held scalars are too extreme for the evidence to be computed.
var ErrOutOfReach = errors.New("the numbers in this model are too large or too small to compute with")

// boundKernel is a kernel with its statistics.
type boundKernel struct {
	*kernel
	env   Env
	size  int
	fixed map[int]float64
	sites []boundKernelSite
	// family gives the parameters and then the log normaliser, from the multiples and the lower bound.
	family *eval.Program
	params []*expr.Node  // the formulas of those parameters
	terms  *eval.Program // of x, and then the Base
}

type boundKernelSite struct {
	kernelSite
	cells    int
	elements [][]int32                     // of each addition, and then of each limit
	columns  func(expr.Values) [][]float64 // in the same order, and then the rest
}

// Bind prepares the pair's posterior.
func (k *kernel) Bind(env Env) (Solver, error) {
	b, err := k.bind(env)
	if err != nil {
		return nil, err
	}
	return func(held expr.Values) (Posterior, error) {
		totals, err := b.gather(held)
		if err != nil {
			return nil, err
		}
		return b.posterior(totals), nil
	}, nil
}

func (k *kernel) bind(env Env) (*boundKernel, error) {
	b := &boundKernel{kernel: k, env: env, size: Size(env, k.variable), fixed: env.Fixed(k.variable)}
	for _, site := range k.sites {
		bound := boundKernelSite{kernelSite: site, cells: env.Cells(site.Site).Len}
		var formulas []*expr.Node
		for _, add := range site.adds {
			bound.elements = append(bound.elements, Elements(env, site.Site, add.ref))
			formulas = append(formulas, add.multiple)
		}
		for _, limit := range site.limits {
			bound.elements = append(bound.elements, Elements(env, site.Site, limit.Ref))
			formulas = append(formulas, limit.Bound)
		}
		bound.columns = env.Columns(site.Site, append(formulas, site.rest)...)
		b.sites = append(b.sites, bound)
	}
	return b, b.compileFamily()
}

// compileFamily takes the normaliser from the family's own log density: it is the part without x.
func (b *boundKernel) compileFamily() error {
	pair, g := b.pair, b.part.Model.Graph
	if len(pair.Params) != len(pair.Family.Params) {
		return fmt.Errorf("the %s rule needs a formula for each of its family's parameters", pair.Family.Name)
	}
	errs := []error{compiler.PrepareFamily(pair.Family)}
	formula := func(text string, names map[string]*expr.Node) *expr.Node {
		n, err := g.Formula(text, names)
		errs = append(errs, err)
		return n
	}
	multiples := map[string]*expr.Node{"lower": g.Cell(len(pair.Terms))}
	var terms, outputs []*expr.Node
	for j, text := range pair.Terms {
		multiples[fmt.Sprint("c", j+1)] = g.Cell(j)
		terms = append(terms, formula(text, map[string]*expr.Node{"x": g.Cell(0)}))
	}
	terms = append(terms, formula(cmp.Or(pair.Base, "0"), map[string]*expr.Node{"x": g.Cell(0)}))
	x := &expr.Variable{Name: "x", Support: pair.Support}
	params := map[string]*expr.Node{"x": g.Make(expr.Ref, expr.Attr{Var: x})}
	for j, text := range pair.Params {
		outputs = append(outputs, formula(text, multiples))
		params[pair.Family.Params[j].Name] = outputs[j]
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if pair.Period > 0 {
		start := g.Const(b.priorCentre() - pair.Period/2)
		outputs[0] = start.Plus(outputs[0].Minus(start).Map(expr.Mod, g.Const(pair.Period)))
	}
	density, err := g.Formula(pair.Family.LogDensity, params)
	if err != nil {
		return err
	}
	normaliser := g.Const(0)
	for _, term := range pair.expand(expr.ExpanderOver(g, func(v *expr.Variable) bool { return v == x }), density) {
		if len(term.Powers) == 0 {
			normaliser = term.Coef.Map(expr.Neg)
		}
	}
	b.params = outputs
	b.family, b.terms = eval.Compile(append(outputs, normaliser), eval.BindCells), eval.Compile(terms, eval.BindCells)
	return nil
}

// priorCentre is the middle of a periodic unknown's range, or else its prior's location, or else 0.
func (b *boundKernel) priorCentre() float64 {
	if support := b.variable.Support; !math.IsInf(support.Hi-support.Lo, 0) {
		return support.Interior()
	}
	for _, prior := range b.part.Priors(b.variable) {
		if prior.Args[0].Op == expr.Const {
			return prior.Args[0].Value
		}
	}
	return 0
}

// totals is the part's log density as rest + Σ multiples[term][element]·term, above lower[element].
type totals struct {
	multiples [][]float64
	lower     []float64
	rest      float64
	bySite    [][][]float64 // each site's columns
	sharp     *sharpTotals  // or nil
}

func (b *boundKernel) gather(held expr.Values) (*totals, error) {
	bySite := make([][][]float64, len(b.sites))
	for k, site := range b.sites {
		bySite[k] = site.columns(held)
	}
	t := b.addUp(bySite, func(*Site) bool { return true })
	switch sharpness := b.priorSharpness(bySite); {
	case sharpness > sharpFrom && !b.pair.takesBounds():
		t.sharp = b.splitTotals(bySite)
	case sharpness > sharpest:
		return nil, ErrOutOfReach
	}
	return t, nil
}

// addUp returns the totals of some of the sites, given the columns of all.
func (b *boundKernel) addUp(bySite [][][]float64, counts func(*Site) bool) *totals {
	t := &totals{multiples: make([][]float64, len(b.pair.Terms)), lower: make([]float64, 1), bySite: bySite}
	for j := range t.multiples {
		t.multiples[j] = make([]float64, b.size)
	}
	if b.pair.takesBounds() {
		t.lower = make([]float64, b.size)
	}
	b.addTo(t, counts)
	return t
}

// addTo makes totals those of some of the sites, whatever they held before.
func (b *boundKernel) addTo(t *totals, counts func(*Site) bool) {
	t.rest = 0
	for _, multiples := range t.multiples {
		clear(multiples)
	}
	for element := range t.lower {
		t.lower[element] = b.pair.Support.Lo
	}
	for at, site := range b.sites {
		if !counts(site.Site) {
			continue
		}
		columns := t.bySite[at]
		for k, elements := range site.elements {
			if k < len(site.adds) {
				addByElement(t.multiples[site.adds[k].term], elements, columns[k], site.cells)
				continue
			}
			for cell := range site.cells {
				element := eval.At(elements, cell)
				t.lower[element] = max(t.lower[element], eval.At(columns[k], cell))
			}
		}
		t.rest += eval.Sum(columns[len(columns)-1], site.cells)
	}
}

// addByElement adds each cell's value to its element's total.
func addByElement(into []float64, elements []int32, values []float64, cells int) {
	if len(elements) == 1 {
		into[elements[0]] += eval.Sum(values, cells)
		return
	}
	for cell, element := range elements {
		into[element] += eval.At(values, cell)
	}
}

// members returns the parameters and log normalisers of the densities of x with the given multiples.
// With the Jacobian of θ = x^(1/power), they are those of x where θ has the multiples.
func (b *boundKernel) members(rows int, multiples [][]float64, lower []float64, jacobian bool) [][]float64 {
	columns := b.familyInputs(make([][]float64, 0, len(multiples)+1), multiples, lower, jacobian)
	return b.family.All(eval.Inputs{Rows: rows, Columns: columns})
}

// familyInputs appends the columns that the family's parameters are formulas in.
func (b *boundKernel) familyInputs(columns, multiples [][]float64, lower []float64, jacobian bool) [][]float64 {
	columns = append(append(columns, multiples...), lower)
	if jacobian && b.power != 1 {
		columns[0] = slices.Clone(columns[0])
		for k := range columns[0] {
			columns[0][k] += 1/b.power - 1
		}
	}
	return columns
}

func (b *boundKernel) valid(members [][]float64, row int) bool {
	for j, param := range b.pair.Family.Params {
		if !param.Domain.Contains(eval.At(members[j], row)) {
			return false
		}
	}
	return len(b.pair.Family.Conditions) == 0 || b.member(members, row) != nil
}

func (b *boundKernel) member(members [][]float64, row int) dist.Dist {
	params := make([]float64, len(members)-1)
	for j := range params {
		params[j] = eval.At(members[j], row)
	}
	return b.pair.Family.New(params)
}

type kernelPosterior struct {
	*boundKernel
	*totals
	members   [][]float64
	refreshed *refreshed // or nil
}

func (b *boundKernel) posterior(t *totals) *kernelPosterior {
	return &kernelPosterior{boundKernel: b, totals: t, members: b.members(b.size, t.multiples, t.lower, true)}
}

// logKernel is an element's share of the log density, where θ has the given value.
func (p *kernelPosterior) logKernel(element int, theta float64) float64 {
	terms, base := p.termsAt(p.multiples, element, special.Pow(theta, p.power))
	if _, fixed := p.fixed[element]; fixed { // no prior covers it
		return terms
	}
	return terms + base
}

// termsAt returns Σ multiple·term(x) for one element, and the Base at x.
func (b *boundKernel) termsAt(multiples [][]float64, element int, x float64) (total, base float64) {
	terms := b.terms.All(eval.Inputs{Rows: 1, Columns: [][]float64{{x}}})
	for j := range multiples {
		total += expr.WeightedProduct(multiples[j][element], terms[j][0])
	}
	return total, terms[len(multiples)][0]
}

func (p *kernelPosterior) LogEvidence() (float64, error) {
	if math.IsInf(p.rest, -1) { // the held values rule the data out, whatever the multiples are
		return p.rest, nil
	}
	if p.sharp != nil {
		return p.sharpEvidence()
	}
	shares := make([]float64, p.size)
	logPower := special.Log(math.Abs(p.power))
	for element := range shares {
		if value, fixed := p.fixed[element]; fixed {
			shares[element] = p.logKernel(element, value)
		} else if p.valid(p.members, element) {
			shares[element] = eval.At(p.members[len(p.members)-1], element) - logPower
		} else {
			return 0, p.improper(element)
		}
	}
	return p.rest + eval.Sum(shares, p.size), nil
}

func (p *kernelPosterior) improper(element int) error {
	var params []string
	for j, param := range p.pair.Family.Params {
		value := eval.At(p.members[j], element)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return ErrOutOfReach
		}
		params = append(params, fmt.Sprintf("%s=%.4g", param.Name, value+0))
	}
	return p.part.Model.Source.Errorf(p.variable.Span, "the posterior of %s is improper: it would be a %s(%s)",
		p.env.ElementName(p.variable, element), p.pair.Family.Name, strings.Join(params, ", ")).
		WithHint("The data say too little about it for this prior. Give it a proper prior, or add data.")
}

func (p *kernelPosterior) marginal(element int) dist.Dist {
	if p.refreshed != nil {
		return p.refreshed.marginals[element]
	}
	return p.newMarginal(element)
}

func (p *kernelPosterior) newMarginal(element int) dist.Dist {
	if value, fixed := p.fixed[element]; fixed {
		return dist.Point{Value: value}
	}
	if p.power == 1 {
		return p.member(p.members, element)
	}
	return dist.Power(p.member(p.members, element), 1/p.power)
}

func (p *kernelPosterior) Marginals(_ *expr.Variable, elements []int32) Marginals {
	return Marginals{Each: func(row int) dist.Dist { return p.marginal(int(eval.At(elements, row))) }}
}

func (p *kernelPosterior) Draw(rng *rand.Rand, into expr.Values) {
	for element := range p.size {
		into[p.variable.ID][element] = p.marginal(element).Rand(rng)
	}
}

func (p *kernelPosterior) Mode(into expr.Values) (float64, error) {
	members := p.boundKernel.members(p.size, p.multiples, p.lower, false)
	logDensity := p.rest
	for element := range p.size {
		theta, found := p.fixed[element]
		if !found && p.valid(members, element) {
			theta, found = dist.Mode(p.member(members, element))
			theta = special.Pow(theta, 1/p.power)
		}
		if !found || math.IsInf(theta, 0) {
			return 0, &NoMaximumError{Names: []string{p.env.ElementName(p.variable, element)}}
		}
		into[p.variable.ID][element] = theta
		logDensity += p.logKernel(element, theta)
	}
	return logDensity, nil
}

// NoMaximumError says that a density has no single greatest point in the named unknowns.
type NoMaximumError struct{ Names []string }

func (e *NoMaximumError) Error() string {
	return "the density has no single maximum in " + strings.Join(e.Names, ", ")
}

// LeaveOut uses p(row | others) = rest(row)·Z(all the rows)/Z(the others), where Z is the normaliser.
func (p *kernelPosterior) LeaveOut(site *Site) []float64 {
	at := slices.IndexFunc(p.sites, func(s boundKernelSite) bool { return s.Site == site })
	bound, columns := p.sites[at], p.bySite[at]
	oneElement := len(bound.adds) > 0 &&
		!slices.ContainsFunc(bound.adds, func(add addition) bool { return add.ref != bound.adds[0].ref })
	if !oneElement || p.pair.takesBounds() || len(p.fixed) > 0 {
		return nil
	}
	others := make([][]float64, len(p.multiples))
	for j := range others {
		others[j] = make([]float64, bound.cells)
		for cell := range others[j] {
			others[j][cell] = p.multiples[j][eval.At(bound.elements[0], cell)]
		}
	}
	for k, add := range bound.adds {
		for cell := range bound.cells {
			others[add.term][cell] -= eval.At(columns[k], cell)
		}
	}
	without, last := p.boundKernel.members(bound.cells, others, p.lower, true), len(p.members)-1
	scores := make([]float64, bound.cells)
	for cell := range scores {
		scores[cell] = math.NaN()
		if p.valid(without, cell) {
			with := eval.At(p.members[last], int(eval.At(bound.elements[0], cell)))
			scores[cell] = eval.At(columns[len(columns)-1], cell) + with - eval.At(without[last], cell)
		}
	}
	return scores
}
