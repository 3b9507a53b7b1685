// Package latent draws latent Gaussian unknowns under rows that are not Normal, for importance sampling.
//
// Each such row gets a Normal stand-in in its linear predictor, fitted by Newton's method (fit.go). The Gaussian rule
// then gives a Normal posterior to draw from, and the ratio of the rows' densities to their stand-ins is the weight
// that corrects it (sampler.go, worker.go). Many small groups would make those weights too uneven, so each group's
// effect is integrated by itself (groups.go, integrals.go). Where such groups are all there is, any number of them
// are worked on in batches (many.go, many_draws.go), and can be nested in others (nests.go).
package latent

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// Model is a latent node of a plan, with its statistics. It is safe for concurrent use.
type Model struct {
	*conjugacy.LatentSystem
	rows []*rows
	// fixed gives the values of each of the rows' fixed formulas.
	fixed []func(held expr.Values) [][]float64
	cost  float64
}

// rows computes the log densities of a site's cells from their predictors.
type rows struct {
	*conjugacy.Predicted
	// fixed are the parts of the formulas that the predictor is not in. They are the programs' columns after it.
	fixed []*expr.Node
	// density gives the log density, and slopes gives that with its first two derivatives.
	density, slopes *eval.Program
}

// New binds a latent node to its statistics.
func New(env conjugacy.Env, plan *conjugacy.Latent) (*Model, error) {
	system, err := plan.Bind(env, mostEffects)
	if err != nil {
		return nil, err
	}
	return newModel(env, system, rowsOf(plan)), nil
}

func newModel(env conjugacy.Env, system *conjugacy.LatentSystem, all []*rows) *Model {
	m := &Model{LatentSystem: system, rows: all, cost: float64(system.Size())}
	for _, r := range all {
		// A term of a predictor costs about a twentieth of a log density.
		terms := float64(len(r.Predictor.Refs))
		m.fixed = append(m.fixed, env.Columns(r.Site, r.fixed...))
		m.cost += float64(env.Cells(r.Site).Len) * (1 + terms/20)
	}
	return m
}

func rowsOf(plan *conjugacy.Latent) (all []*rows) {
	for _, predicted := range plan.Rows {
		all = append(all, newRows(predicted))
	}
	return all
}

func newRows(predicted *conjugacy.Predicted) *rows {
	predictor, g := predicted.Placeholder, predicted.Placeholder.Graph()
	density := expr.Accurate(predicted.LogDensity)
	slope := expr.Derivative(density, predictor)
	uses := map[*expr.Node]bool{predictor: true}
	var usesPredictor func(n *expr.Node) bool
	usesPredictor = func(n *expr.Node) bool {
		if _, known := uses[n]; !known {
			uses[n] = slices.ContainsFunc(n.Args, usesPredictor)
		}
		return uses[n]
	}
	var fixed []*expr.Node
	formulas := expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case n == predictor:
			return g.Cell(0)
		case n.Op == expr.Const || usesPredictor(n):
			return nil
		}
		fixed = append(fixed, n)
		return g.Cell(len(fixed))
	}).RewriteAll([]*expr.Node{
		density, slope, expr.Derivative(slope, predictor),
		collected(withOneSoftplus(density), predictor, usesPredictor),
	})
	return &rows{
		Predicted: predicted, fixed: fixed,
		density: eval.Compile(formulas[3:], eval.BindCells).Quick(),
		slopes:  eval.Compile(formulas[:3], eval.BindCells).Quick(),
	}
}

// withOneSoftplus uses softplus(−η) = softplus(η) − η where a density has both, as that of a logit does. It halves
// the work, and loses only digits that a weight does not need.
func withOneSoftplus(density *expr.Node) *expr.Node {
	all := expr.Find(expr.Softplus, density)
	for _, kept := range all {
		negated := kept.Args[0].Map(expr.Neg).Map(expr.Softplus)
		if kept.Args[0].Op != expr.Neg && slices.Contains(all, negated) {
			density = expr.Replace(density, negated, kept.Minus(kept.Args[0]))
		}
	}
	return density
}

// collected writes a density as Σ cₖ·fₖ(η), so that all but the functions f of the predictor η is computed only once.
func collected(density, predictor *expr.Node, usesPredictor func(*expr.Node) bool) *expr.Node {
	isFunction := func(n *expr.Node) bool {
		switch n.Op {
		case expr.Mul, expr.Weighted:
			return usesPredictor(n.Args[0]) && usesPredictor(n.Args[1])
		case expr.Div:
			return usesPredictor(n.Args[1])
		}
		return n.Op != expr.Add && n.Op != expr.Neg
	}
	var terms []*expr.Node
	for _, term := range expr.NewExpander(density.Graph(), usesPredictor, isFunction).Expand(density) {
		product := expr.Weighted // a coefficient of 0 must cancel a function that overflows
		if term.Monomial == predictor || term.Monomial.Op == expr.Softplus {
			product = expr.Mul
		}
		terms = append(terms, term.Coef.Map(product, term.Monomial))
	}
	return density.Graph().Apply(expr.Add, terms...)
}

// held is the model at some values of the held unknowns.
type held struct {
	values  expr.Values
	designs []conjugacy.Design
	fixed   [][][]float64 // for each site
}

func (m *Model) hold(values expr.Values) *held {
	h := &held{values: values, designs: m.Designs(values)}
	for _, fixed := range m.fixed {
		h.fixed = append(h.fixed, fixed(values))
	}
	return h
}

// blockCells is how many cells are computed at once, so that their columns stay in the cache.
const blockCells = 1024

// inputs returns those of a program, for a run of a site's cells with the given predictors. It reuses columns.
func (h *held) inputs(site, first int, predictors []float64, columns [][]float64) eval.Inputs {
	columns = append(columns[:0], predictors)
	for _, column := range h.fixed[site] {
		columns = append(columns, eval.Slice(column, first, len(predictors)))
	}
	return eval.Inputs{Rows: len(predictors), Columns: columns}
}

// predict stores the predictors of a run of cells, given the latent numbers x.
func predict(d conjugacy.Design, x []float64, first int, into []float64) {
	value := func(unknown int32) float64 {
		if unknown < 0 {
			return 1
		}
		return x[unknown]
	}
	clear(into)
	addScaled(into, 1, eval.Slice(d.Offset, first, len(into)))
	for k, unknowns := range d.Unknowns {
		coefs := eval.Slice(d.Coefs[k], first, len(into))
		if len(unknowns) == 1 {
			addScaled(into, value(unknowns[0]), coefs)
			continue
		}
		if len(coefs) > 1 {
			for cell, unknown := range unknowns[first:][:len(into)] {
				into[cell] += coefs[cell] * value(unknown)
			}
			continue
		}
		coef := coefs[0]
		for cell, unknown := range unknowns[first:][:len(into)] {
			into[cell] += coef * value(unknown)
		}
	}
}

func addScaled(into []float64, scale float64, column []float64) {
	switch {
	case len(column) > 1:
		floats.AddScaled(into, scale, column)
	case column[0] != 0:
		floats.AddConst(scale*column[0], into)
	}
}
