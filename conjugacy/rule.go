// Package conjugacy finds the closed forms in a model.
//
// # For a rule's author
//
// docs/extending.md has whole examples. A rule needs no more than this:
//
//   - Most rules are a [Pair], which is only a few formulas.
//   - Any other implements [Rule], and describes itself by an [Info] with its [Example] list.
//   - It reads a [Part], which has a [Site] for each statement, and gives a [Match] or a [Mismatch]. [LimitOf] finds
//     the terms that bound an unknown.
//   - The Match binds to an [Env], with the help of [Size] and [Elements], and gives a [Solver].
//   - The Solver gives a [Posterior], with its [Marginals].
//   - [Separable], [Periodic], [Linear], [CrossValidator], [Releaser] and [Rounded] are optional.
//
// A built-in rule goes in a file of its own, and is listed in [Rules].
//
// # For the floors above
//
// Every other name serves the runtime, and may change. [Reduce] turns each ~ statement into a Site: the statistic to
// keep of its rows, and its log density as a formula in that statistic. This depends on the statement alone, not on
// any prior. The runtime's planner decides which unknowns to hold fixed, and asks a [Matcher] for the closed form of
// each Part that is left. A [Working] shows a derivation how a rule went.
package conjugacy

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Rules returns the built-in rules, in the order in which they are tried.
func Rules() []Rule {
	return []Rule{gaussianRule{}, dirichletRule{}, wishartRule{}, priorRule{}, Beta(), Gamma(), Pareto(), VonMises()}
}

// Rule solves the parts of a model that fit one pattern.
type Rule interface {
	Info() Info
	// Match looks at a part without its rows. It returns a Match, or why the part does not fit, or
	// neither where the part's priors have nothing to do with the rule.
	Match(part *Part) (Match, *Mismatch)
}

// Info describes a rule to users.
type Info struct {
	Name, Doc string
	Examples  []Example
}

// Example is one conjugate pair that a rule covers.
type Example struct {
	Prior, Child, Posterior string // for the table of rules
	// Model is a whole model of this kind, with its data, which package ruletest checks the rule on.
	Model string
}

// Mismatch says why a part does not fit a rule.
type Mismatch struct {
	Site *Site
	// Blame lists unknowns of which holding one fixed might mend this, the likeliest first.
	Blame []*expr.Variable
	// Reason finishes the sentence "no closed form: …". Nearest names the nearest model that would work.
	Reason, Nearest string

	Part *Part // set by the planner
}

// Match is a rule that fits a part.
type Match interface {
	// Pattern names the textbook pattern, such as "Normal–Normal".
	Pattern() string
	// Bind prepares all that does not depend on the held scalars.
	Bind(env Env) (Solver, error)
}

// Solver gives a part's posterior for any values of the held scalars. It is safe for concurrent use.
type Solver func(held expr.Values) (Posterior, error)

// Env gives a rule the sizes and statistics of a part. A column is a slice with a value for each of a
// site's cells, or with one that they all share. Callers must not change it.
type Env interface {
	Shape(v *expr.Variable) []int
	ElementName(v *expr.Variable, element int) string
	// Fixed returns the elements that the model gives a value.
	Fixed(v *expr.Variable) map[int]float64
	Cells(site *Site) *stat.Cells
	// Design returns XᵀX for a GPrior, as a Gram matrix is stored.
	Design(site *Site) []stat.Float
	// Columns prepares formulas in a site's cells and the held scalars.
	Columns(site *Site, formulas ...*expr.Node) func(held expr.Values) [][]float64
	// Evaluator is Columns for any cells with the same columns, such as a site's distinct ones.
	Evaluator(formulas ...*expr.Node) func(cells *stat.Cells, held expr.Values) [][]float64
	// Accuracy is the finest that is asked of a log density which is integrated over held scalars.
	Accuracy() float64
	// Context ends when long work should.
	Context() context.Context
	// Events prepares a formula that may use the event indexes. Its values fill a vector (rank 1) or a
	// matrix (rank 2) of the site's Event length: one for each cell, or one that they all share.
	Events(site *Site, formula *expr.Node, rank int) func(held expr.Values) []float64
}

// Posterior is the joint posterior of a part's unknowns. Its methods are safe for concurrent use.
type Posterior interface {
	// LogEvidence is the log of the integral of the part's density, with every constant. Its error
	// says that the posterior is improper; then only Mode can be called.
	LogEvidence() (float64, error)
	// Marginals returns the posteriors of some elements of an unknown.
	Marginals(v *expr.Variable, elements []int32) Marginals
	// Mode stores the unknowns' values where the part's density is greatest, and returns its log there.
	Mode(into expr.Values) (float64, error)
	// Draw stores one joint draw of the unknowns.
	Draw(rng *rand.Rand, into expr.Values)
}

// Separable is a Match whose unknowns fall into independent blocks.
type Separable interface {
	// Block returns a formula that is equal for two elements only if they are in one block.
	Block(ref *expr.Node) *expr.Node
}

// CrossValidator is a Posterior with a formula for leaving one row out.
type CrossValidator interface {
	// LeaveOut returns log p(row | the other rows) for each row of an observed site with kept rows.
	// It is NaN where the other rows leave the posterior improper. With no formula, it returns nil.
	LeaveOut(site *Site) []float64
}

// Periodic is a Match whose unknown may be an angle.
type Periodic interface {
	// Period is the length of a turn, or 0.
	Period() float64
}

// Releaser is a Posterior whose memory can serve another. Marginals that it has given stay valid.
type Releaser interface {
	Release()
	// Footprint is about how many numbers it keeps.
	Footprint() int
}

// Rounded is a Posterior that can tell how much rounding may have cost its results.
type Rounded interface {
	RelativeError() float64
}

// Layered is a distribution that is costly to evaluate, but cheap once another number is given.
type Layered interface {
	// Layer returns the distribution given that the other number is at its p-quantile.
	Layer(p float64) dist.Dist
}

// Linear is a Match with a formula for affine functions of its unknowns. Its Posteriors are Combiners.
type Linear interface {
	// Linear prepares the posterior of Σ coefficient·refs[k] + Normal(0, variance). It returns the
	// factor of the variance that does not depend on the part's unknowns, and false if it has no formula.
	Linear(refs []*expr.Node, variance *expr.Node) (noise *expr.Node, ok bool)
}

// Combiner gives the posterior of what Linear accepted.
type Combiner interface {
	Combine(c Combination) Marginals
}

// Combination is a sum Σₖ Coefs[k]·Vars[k][Elements[k]] for each of some rows, plus Normal noise.
type Combination struct {
	Rows     int
	Vars     []*expr.Variable
	Elements [][]int32
	Coefs    [][]float64
	// Noise is the value of what Linear returned. NoiseElements, where the variance has one of the
	// part's unknowns, holds its element.
	Noise         []float64
	NoiseElements []int32
}

// Marginals holds a distribution for each of some rows: Each(row), or else Normal(Loc, Var), or with DF,
// StudentT(DF, Loc, √Var). Those three are columns.
type Marginals struct {
	Each         func(row int) dist.Dist
	Loc, Var, DF []float64
}

// Laws is the former name of Marginals.
//
// Deprecated: Use Marginals.
type Laws = Marginals

// At returns the distribution of one row.
func (l Marginals) At(row int) dist.Dist {
	if l.Each != nil {
		return l.Each(row)
	}
	loc, variance := eval.At(l.Loc, row), eval.At(l.Var, row)
	switch {
	case variance == 0:
		return dist.Point{Value: loc}
	case l.DF != nil:
		return dist.StudentT{DF: eval.At(l.DF, row), Loc: loc, Scale: math.Sqrt(variance)}
	}
	return dist.Normal{Mu: loc, Var: variance}
}

// Describer returns a function that gives the family of a row, if it has one. Its answer holds until the
// next call, so that the millions of Normals in a series take no memory.
func (l Marginals) Describer() func(row int) (dist.Description, bool) {
	normal := dist.Normal{}.Describe()
	return func(row int) (dist.Description, bool) {
		if l.Each == nil && l.DF == nil && eval.At(l.Var, row) != 0 {
			normal.Args[0].Value, normal.Args[1].Value = eval.At(l.Loc, row), eval.At(l.Var, row)
			return normal, true
		}
		return dist.Describe(l.At(row))
	}
}

// Part is a connected set of unknowns that are not held, with every site that involves them.
type Part struct {
	Model *compiler.Model
	Vars  []*expr.Variable
	Sites []*Site
	// Expander has the part's unknowns as active.
	Expander *expr.Expander

	free     map[*expr.Variable]bool
	priors   map[*expr.Variable][]*Site
	declared map[*expr.Variable]*dist.Family
}

// Free reports whether an unknown belongs to the part.
func (p *Part) Free(v *expr.Variable) bool { return p.free[v] }

// Priors returns an unknown's own sites. It has none in a maximum-likelihood estimate, and in the fit that tells
// whether its prior conflicts with the data.
func (p *Part) Priors(v *expr.Variable) []*Site { return p.priors[v] }

// Declared returns the family of an unknown's first prior, even where priors are ignored.
func (p *Part) Declared(v *expr.Variable) *dist.Family { return p.declared[v] }

// FreeIn returns the part's unknowns in some formulas.
func (p *Part) FreeIn(formulas ...*expr.Node) []*expr.Variable {
	var free []*expr.Variable
	for _, v := range expr.Variables(formulas...) {
		if p.free[v] {
			free = append(free, v)
		}
	}
	return free
}

// Size is the number of an unknown's elements.
func Size(env Env, v *expr.Variable) int {
	size := 1
	for _, length := range env.Shape(v) {
		size *= length
	}
	return size
}

// Allocate makes room among some values for more unknowns, with their fixed elements in place, and returns them.
func Allocate(values expr.Values, env Env, vars []*expr.Variable) expr.Values {
	for _, v := range vars {
		values[v.ID] = make([]float64, Size(env, v))
		for element, value := range env.Fixed(v) {
			values[v.ID][element] = value
		}
	}
	return values
}

// Offset returns the formula for the place, from 0, of the element that a Ref names.
func Offset(ref *expr.Node, shape []int) *expr.Node {
	g := ref.Graph()
	offset := g.Const(0)
	for k, subscript := range ref.Args {
		if k > 0 {
			offset = offset.Scaled(float64(shape[k]))
		}
		offset = offset.Plus(subscript.Minus(g.Const(1)))
	}
	return offset
}

// Elements returns the column of elements that a Ref names in a site's cells.
func Elements(env Env, site *Site, ref *expr.Node) []int32 {
	return WholeNumbers(env.Columns(site, Offset(ref, env.Shape(ref.Var)))(nil)[0])
}

// WholeNumbers converts a column of places.
func WholeNumbers(column []float64) []int32 {
	whole := make([]int32, len(column))
	for k, x := range column {
		whole[k] = int32(x)
	}
	return whole
}
