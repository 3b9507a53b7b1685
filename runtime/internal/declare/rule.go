package declare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// ruleReader turns a rule statement into a Pair. Its left side is Σ multiple·term(x), where the multiples are
// formulas in the rule's other names. Solving for those names gives the family's parameters from the multiples.
type ruleReader struct {
	*lang.Rule
	source *lang.Source
	family *dist.Family
	graph  *expr.Graph
	x      *expr.Node
	others []*expr.Node
	names  map[string]*expr.Node
}

func pairOf(source *lang.Source, statement *lang.Rule, families []*dist.Family) *conjugacy.Pair {
	r := &ruleReader{Rule: statement, source: source, graph: expr.NewGraph(), names: map[string]*expr.Node{}}
	r.findFamily(families)
	args := r.arguments()
	pair := &conjugacy.Pair{
		Family: r.family, Support: r.support(),
		Doc: fmt.Sprintf("A log density of the form %s is that of %s.",
			lang.FormatExpr(r.Form), lang.FormatExpr(r.Dist)),
	}
	r.addNames(pair.Support, args)
	form, params := r.compile(r.Form), make([]*expr.Node, len(args))
	for k, arg := range args {
		params[k] = r.compile(arg)
	}
	density := fault.Must(r.graph.Formula(r.family.LogDensity, expr.FormulaNames(r.family, r.x, params)))
	r.requireEqualSides(form, density, params, pair.Support)

	var multiples []*expr.Node
	base := r.graph.Const(0)
	for _, term := range r.termsInX(form, density) {
		if term.Coef.Op == expr.Const {
			base = base.Plus(term.Coef.Times(term.Monomial))
		} else {
			pair.Terms, multiples = append(pair.Terms, term.Monomial.String()), append(multiples, term.Coef)
		}
	}
	if !base.Is(0) {
		pair.Base = base.String()
	}
	for _, param := range r.solveFor(multiples).RewriteAll(params) {
		if slices.ContainsFunc(expr.Find(expr.Ref, param), func(ref *expr.Node) bool {
			return slices.Contains(r.others, ref)
		}) {
			r.refuseMultiples()
		}
		pair.Params = append(pair.Params, param.String())
	}
	return pair
}

func (r *ruleReader) refuse(at lang.Span, message, hint string) {
	fault.Raise(r.source.Errorf(at, "%s", message).WithHint("%s", hint))
}

func (r *ruleReader) findFamily(families []*dist.Family) {
	name := r.Dist.Func
	if r.family = dist.Find(families, name.Name); r.family == nil {
		r.refuse(name.Span, "there is no distribution "+name.Name,
			"Declare it with logdensity, or name its file with use.")
	}
	if err := compiler.PrepareFamily(r.family); err != nil || r.family.New == nil || r.family.LogDensity == "" {
		r.refuse(name.Span, "a rule needs a proper distribution of one number, which "+name.Name+" is not",
			"A rule for a vector or for several unknowns is written in Go.")
	}
}

// arguments returns the formula for each of the family's parameters.
func (r *ruleReader) arguments() []lang.Expr {
	args := make([]lang.Expr, len(r.family.Params))
	valid := len(r.Dist.Args) == len(args)+1
	for k, arg := range r.Dist.Args[1:] {
		if arg.Name != nil {
			k = slices.IndexFunc(r.family.Params, func(param dist.Param) bool { return param.Name == arg.Name.Name })
		}
		if valid = valid && k >= 0 && args[k] == nil; valid {
			args[k] = arg.Value
		}
	}
	if _, isName := r.Dist.Args[0].Value.(*lang.Name); !valid || !isName {
		r.refuse(r.Dist.Span, "the right side of a rule takes the name of the value, and then each parameter",
			"The parameters are those of "+compiler.Signature(r.family)+".")
	}
	return args
}

func (r *ruleReader) support() expr.Interval {
	end := func(text string, otherwise float64) float64 {
		if text == "" {
			return otherwise
		}
		n, err := r.graph.Formula(text, nil)
		if err != nil {
			r.refuse(r.Dist.Span, "the range of "+r.family.Name+" moves with its parameters, which a rule cannot say",
				"Such a rule is written in Go.")
		}
		return n.Value
	}
	return expr.Interval{Lo: end(r.family.Lower, math.Inf(-1)), Hi: end(r.family.Upper, math.Inf(1))}
}

func (r *ruleReader) addNames(support expr.Interval, args []lang.Expr) {
	value := r.Dist.Args[0].Value.(*lang.Name)
	r.x = r.unknown("x", support)
	r.names[value.Name] = r.x
	for _, name := range namesIn(r.Form) {
		if name.Name != value.Name {
			r.names[name.Name] = r.unknown(name.Name, expr.Everything())
			r.others = append(r.others, r.names[name.Name])
		}
	}
	for _, name := range namesIn(args...) {
		if !slices.Contains(r.others, r.names[name.Name]) {
			r.refuse(name.Span, lang.QuoteName(name.Name)+" is not one of the multiples on the left of this rule",
				"A rule's names are its own, and its parameters can use only those of its left side, "+
					"apart from the value.")
		}
	}
}

func (r *ruleReader) unknown(name string, support expr.Interval) *expr.Node {
	return r.graph.Make(expr.Ref, expr.Attr{Var: &expr.Variable{Name: name, Support: support}})
}

func (r *ruleReader) compile(formula lang.Expr) *expr.Node {
	requireArithmetic(r.source, formula)
	return fault.Must(r.graph.Formula(lang.FormatExpr(formula), r.names))
}

func (r *ruleReader) expanderOver(unknown *expr.Node) *expr.Expander {
	return expr.ExpanderOver(r.graph, func(v *expr.Variable) bool { return v == unknown.Var })
}

// requireEqualSides compares the two sides across the support, at many values of the other names.
func (r *ruleReader) requireEqualSides(form, density *expr.Node, params []*expr.Node, support expr.Interval) {
	const wanted, mostTried, tolerance = 20, 2000, 1e-9
	rng, tried := rand.New(rand.NewPCG(1, 2)), 0
	for try := 0; tried < wanted && try < mostTried; try++ {
		values := map[*expr.Node]float64{}
		at := func(n *expr.Node) float64 {
			return expr.Evaluate(n, func(leaf *expr.Node) float64 { return values[leaf] })
		}
		for _, name := range r.others {
			values[name] = math.Copysign(math.Exp(rng.NormFloat64()), rng.Float64()-0.3)
		}
		numbers := make([]float64, len(params))
		for k, param := range params {
			numbers[k] = at(param)
		}
		member := expr.Member(r.family, numbers)
		if member == nil {
			continue
		}
		if s := member.Support(); s.Lower != support.Lo || s.Upper != support.Hi {
			r.refuse(r.Dist.Span, r.family.Name+" is a distribution of angles, which a rule cannot say",
				"Such a rule is written in Go.")
		}
		tried++
		least, most, size := math.Inf(1), math.Inf(-1), 1.0
		for _, x := range pointsIn(support, r.family.Discrete) {
			values[r.x] = x
			if left, right := at(form), at(density); !math.IsInf(right, 0) || left != right {
				least, most, size = min(least, left-right), max(most, left-right), max(size, math.Abs(right))
			}
		}
		if !(most-least <= tolerance*size) {
			r.refuse(r.Span, "the two sides of this rule differ by more than a constant",
				fmt.Sprintf("The log density of %s is %s.", lang.FormatExpr(r.Dist), density))
		}
	}
	if tried == 0 {
		r.refuse(r.Dist.Span, "no values of this rule's names were found that make these arguments valid",
			"Check their signs.")
	}
}

// pointsIn returns some points across a support.
func pointsIn(support expr.Interval, whole bool) (points []float64) {
	for _, distance := range []float64{0.13, 0.6, 1.1, 2.3, 3.7, 6.2} {
		x := distance - 2
		switch lowOpen, highOpen := math.IsInf(support.Lo, 0), math.IsInf(support.Hi, 0); {
		case !lowOpen && !highOpen:
			x = support.Lo + (support.Hi-support.Lo)*distance/(1+distance)
		case !lowOpen:
			x = support.Lo + distance
		case !highOpen:
			x = support.Hi - distance
		}
		if whole {
			x = math.Round(x)
		}
		points = append(points, x)
	}
	return points
}

// termsInX returns the terms of the left side that depend on x. The family's density must have just the same,
// since what is left of it is taken as its constant.
func (r *ruleReader) termsInX(form, density *expr.Node) []expr.Term {
	expander := r.expanderOver(r.x)
	inX := func(n *expr.Node) []expr.Term {
		return slices.DeleteFunc(slices.Clone(expander.ExpandSquares(n)), func(term expr.Term) bool {
			return len(term.Powers) == 0
		})
	}
	terms := inX(form)
	for _, term := range terms {
		if len(expr.Find(expr.Ref, term.Monomial)) > 1 {
			r.refuse(r.Form.Where(),
				fmt.Sprintf("in %s, another name stands inside a function of the value", term.Monomial),
				"Only the multiples of such functions add up over the data. Write a number in its place.")
		}
	}
	for _, own := range inX(density) {
		if !slices.ContainsFunc(terms, func(term expr.Term) bool { return term.Monomial == own.Monomial }) {
			r.refuse(r.Form.Where(), fmt.Sprintf("the density of %s has the term %s, which this side spells otherwise",
				r.family.Name, own.Monomial),
				"Write both with the same functions of the value.")
		}
	}
	return terms
}

// solveFor returns what replaces the rule's names by formulas in c1, c2, …, the values of the multiples. It
// goes by substitution: each step takes a multiple that is α·nameᵏ + β in the one name of it that is still open.
func (r *ruleReader) solveFor(multiples []*expr.Node) *expr.Rewriter {
	solved, used := map[*expr.Node]*expr.Node{}, make([]bool, len(multiples))
	substitution := func() *expr.Rewriter {
		return expr.NewRewriter(func(n *expr.Node) *expr.Node { return solved[n] })
	}
	step := func(k int) bool {
		multiple := substitution().Rewrite(multiples[k])
		open := slices.DeleteFunc(expr.Find(expr.Ref, multiple), func(ref *expr.Node) bool {
			return !slices.Contains(r.others, ref)
		})
		if used[k] || len(open) != 1 {
			return false
		}
		rest := r.unknown(fmt.Sprint("c", k+1), expr.Everything())
		var varying []expr.Term
		for _, term := range r.expanderOver(open[0]).Expand(multiple) {
			if len(term.Powers) == 0 {
				rest = rest.Minus(term.Coef)
			} else {
				varying = append(varying, term)
			}
		}
		if len(varying) != 1 || len(varying[0].Powers) != 1 || varying[0].Powers[0].Base != open[0] {
			return false
		}
		solved[open[0]], used[k] = rest.Over(varying[0].Coef).Raised(1/varying[0].Powers[0].Exponent), true
		return true
	}
	for range multiples {
		progressed := false
		for k := range multiples {
			progressed = progressed || step(k)
		}
		if !progressed {
			r.refuseMultiples()
		}
	}
	if len(multiples) == 0 {
		r.refuseMultiples()
	}
	return substitution()
}

func (r *ruleReader) refuseMultiples() {
	r.refuse(r.Form.Where(), "the multiples on the left of this rule do not each give one of its names",
		"Data can add to each multiple apart. So give each function of the value a name of its own, as in\n"+
			"a*x - b*exp(x), and put any arithmetic on the right.")
}
