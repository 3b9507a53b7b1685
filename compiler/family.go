package compiler

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// PrepareFamily readies a family for use, once. One that has only formulas gets its New from them. Then its
// density must integrate to 1, and its formulas must agree with its New, at several values of the parameters.
func PrepareFamily(family *dist.Family) error {
	return family.Prepare(func() error {
		if family.Improper || family.Rank > 0 || family.OverCategories || family.LogDensity == "" {
			return nil
		}
		formulas, err := compileFamily(family)
		if err != nil {
			return fmt.Errorf("%s: %w", family.Name, err)
		}
		derived := family.New == nil
		if derived {
			family.New = formulas.cachedMember
			family.Identity = strings.Join(
				append([]string{family.LogDensity, family.Lower, family.Upper}, family.Conditions...), "; ")
		}
		return formulas.verify(derived)
	})
}

// function gives a formula of a family in x, for values of its parameters.
type function = func(params []float64) func(x float64) float64

// familyFormulas is a family's formulas, compiled.
type familyFormulas struct {
	*dist.Family
	density, slope, size, survival function
	lower, upper                   function
	mean, variance, normal         function
	conditions                     []function

	// recent holds some members, since rows often share their parameters and each member makes its own tables.
	// There is room for the nodes of an integral over a parameter, which each step toward a quantile visits again.
	recent [1 << 12]atomic.Pointer[recentMember]
	seed   maphash.Seed
}

type recentMember struct {
	params []float64
	dist.Dist
}

func compileFamily(family *dist.Family) (*familyFormulas, error) {
	g := expr.NewGraph()
	params := make([]*expr.Node, len(family.Params))
	for k := range params {
		params[k] = g.Cell(k + 1)
	}
	var errs []error
	parse := func(text string, otherwise float64) *expr.Node {
		if text == "" {
			return g.Const(otherwise)
		}
		n, err := g.Formula(text, expr.FormulaNames(family, g.Cell(0), params))
		if errs = append(errs, err); err != nil {
			return g.Const(otherwise)
		}
		return expr.Accurate(n)
	}
	density := parse(family.LogDensity, 0)
	f := &familyFormulas{
		Family: family, seed: maphash.MakeSeed(),
		density: eval.Function(density), slope: eval.Function(expr.Derivative(density, g.Cell(0))),
		size: eval.Function(sizeOfTerms(density)),
		mean: eval.Function(parse(family.Mean, 0)), variance: eval.Function(parse(family.Variance, 0)),
		normal:   eval.Function(parse(family.NormalIn, 0)),
		survival: eval.Function(parse(family.LogSurvival, math.NaN())),
		lower:    eval.Function(parse(family.Lower, math.Inf(-1))), upper: eval.Function(parse(family.Upper,
			math.Inf(1))),
	}
	for _, condition := range family.Conditions {
		f.conditions = append(f.conditions, eval.Function(parse(condition, 1)))
	}
	return f, errors.Join(errs...)
}

// sizeOfTerms adds up the sizes of a sum's terms, of which its rounding error is a fixed share.
func sizeOfTerms(n *expr.Node) *expr.Node {
	if n.Op != expr.Add {
		return n.Map(expr.Abs)
	}
	size := n.Graph().Const(0)
	for _, term := range n.Args {
		size = size.Plus(term.Map(expr.Abs))
	}
	return size
}

func (f *familyFormulas) allows(params []float64) bool {
	return !slices.ContainsFunc(f.conditions, func(holds function) bool { return holds(params)(0) != 1 })
}

// custom returns the member with the given parameters, still to be completed.
func (f *familyFormulas) custom(params []float64) dist.Custom {
	density := f.density(params)
	c := dist.Custom{
		Range: dist.Support{Lower: f.lower(params)(0), Upper: f.upper(params)(0), Discrete: f.Discrete},
		Slope: f.slope(params), Size: f.size(params),
	}
	c.Log = func(x float64) float64 {
		value := density(x)
		if math.IsInf(value, 1) && x > c.Range.Lower && x < c.Range.Upper {
			return math.NaN() // a part has overflowed far out, as 1/x^3 does
		}
		return value
	}
	if f.Discrete {
		c.Range.Lower, c.Range.Upper = math.Ceil(c.Range.Lower), math.Floor(c.Range.Upper)
	}
	return c
}

func (f *familyFormulas) cachedMember(params []float64) dist.Dist {
	var hash uint64
	for _, param := range params {
		hash = maphash.Comparable(f.seed, hash+math.Float64bits(param))
	}
	slot := &f.recent[hash%uint64(len(f.recent))]
	if recent := slot.Load(); recent != nil && slices.Equal(recent.params, params) {
		return recent.Dist
	}
	c, description := f.custom(params), dist.Description{Family: f.Name}
	if !f.allows(params) || !(c.Range.Lower <= c.Range.Upper) {
		return nil
	}
	for k, param := range f.Params {
		description.Args = append(description.Args, dist.Arg{Name: param.Name, Value: params[k]})
	}
	member := c.Named(description)
	slot.Store(&recentMember{slices.Clone(params), member})
	return member
}

// trialParams returns a few sets of valid parameters of ordinary size, always the same ones.
func (f *familyFormulas) trialParams() (trials [][]float64) {
	const wanted, mostTried = 4, 2000
	rng := rand.New(rand.NewPCG(1, 2))
	for try := 0; len(trials) < wanted && try < mostTried; try++ {
		params := make([]float64, len(f.Params))
		for k, param := range f.Params {
			// Sizes spread out as tries fail. The first few alternate, so that each parameter is tried on
			// both sides of 1 and of 0.
			reach := 1 + float64(try)/100
			size := math.Exp(reach * (0.2 + rng.Float64()) * alternate(try+k, try, rng))
			switch params[k] = size; param.Domain {
			case dist.Real:
				params[k] *= alternate(try/2+k, try, rng)
			case dist.Probability:
				params[k] = size / (1 + size)
			case dist.Count:
				params[k] = math.Ceil(4 * size)
			}
			if f.Discrete && (param.Name == f.Lower || param.Name == f.Upper) {
				params[k] = math.Ceil(params[k])
			}
		}
		if f.allows(params) && f.lower(params)(0) < f.upper(params)(0) {
			trials = append(trials, params)
		}
		if len(params) == 0 {
			break
		}
	}
	return trials
}

// alternate is a sign that follows the parity of a count in the first tries, and is random after them.
func alternate(count, try int, rng *rand.Rand) float64 {
	if try >= 4 {
		count = rng.IntN(2)
	}
	return float64(1 - 2*(count%2))
}

// agreement is how far a formula may lie from numerical integrals of it, which are good to about 1e-9.
const agreement = 1e-6

func (f *familyFormulas) verify(derived bool) error {
	trials := f.trialParams()
	if len(trials) == 0 {
		return fmt.Errorf("no values of the parameters of %s were found that meet its conditions", f.Name)
	}
	for _, params := range trials {
		var values []string
		for k, param := range f.Params {
			values = append(values, fmt.Sprintf("%s=%.3g", param.Name, params[k]))
		}
		name := f.Name + "(" + strings.Join(values, ", ") + ")"
		if derived {
			if err := f.verifyTotal(name, params); err != nil {
				return err
			}
		}
		// A Go family may be defined for fewer parameters than its domains hold.
		if member := f.New(params); member != nil {
			if err := f.verifyMember(name, params, member); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *familyFormulas) verifyTotal(name string, params []float64) error {
	verb := "integrate"
	if f.Discrete {
		verb = "sum"
	}
	switch logTotal := f.custom(params).LogTotal(); {
	case math.IsNaN(logTotal) || math.IsInf(logTotal, 0):
		return fmt.Errorf("%s must %s to 1, but it is undefined or its total is infinite", name, verb)
	case math.Abs(logTotal) > agreement:
		return fmt.Errorf("%s must %s to 1, but its total is %.6g", name, verb, math.Exp(logTotal))
	}
	return nil
}

func (f *familyFormulas) verifyMember(name string, params []float64, member dist.Dist) error {
	if err := f.verifyTraits(name, params, member); err != nil {
		return err
	}
	for _, p := range []float64{0.1, 0.5, 0.9} {
		x := member.Quantile(p)
		if got, want := member.LogProb(x), f.density(params)(x); !(math.Abs(got-want) <= agreement*(1+math.Abs(want))) {
			return fmt.Errorf("the New of %s disagrees with its LogDensity: at %.4g they give %.8g and %.8g",
				name, x, got, want)
		}
		if got, want := dist.LogSurvival(member, x),
			f.survival(params)(x); math.Abs(got-want) > agreement*(1+math.Abs(want)) {
			return fmt.Errorf("the LogSurvival of %s disagrees with its density: at %.4g it gives %.8g for %.8g",
				name, x, want, got)
		}
	}
	return nil
}

// verifyTraits holds the optional formulas of a family against one member.
func (f *familyFormulas) verifyTraits(name string, params []float64, member dist.Dist) error {
	differs := func(claimed, actual float64) bool {
		return !(math.Abs(claimed-actual) <= agreement*(1+math.Abs(claimed)))
	}
	if f.Mean != "" && differs(f.mean(params)(0), member.Mean()) {
		return fmt.Errorf("the Mean of %s disagrees with its density", name)
	}
	if f.Variance != "" && differs(f.variance(params)(0), member.Variance()) {
		return fmt.Errorf("the Variance of %s disagrees with its density", name)
	}
	for _, p := range []float64{0.01, 0.5, 0.9} {
		if f.NormalIn != "" && (!f.IsNormal() && !f.IsLogNormal() || len(params) != 2 ||
			differs(f.normal(params)(member.Quantile(p)), dist.Normal{Mu: params[0], Var: params[1]}.Quantile(p))) {
			return fmt.Errorf("the NormalIn of %s disagrees with its density", name)
		}
	}
	return nil
}

// conditionsOf returns the checks that a statement's arguments meet its family's Conditions.
func (c *compiler) conditionsOf(f *Factor) []Check {
	var checks []Check
	for _, text := range f.Family.Conditions {
		condition := c.formula(text, f.FormulaNames())
		check := Check{
			Value: condition, Shown: condition, Range: expr.Interval{Lo: 1, Hi: 1}, Span: f.Span,
			What: fmt.Sprintf("the condition %s of %s", text, f.Family.Name), Must: "1 (true)",
			Hint: fmt.Sprintf("Check the values and the order of the arguments: %s.", Signature(f.Family)),
		}
		if (condition.Op == expr.Less || condition.Op == expr.LessEqual) && !condition.Known() {
			if c.boundsBelow(condition.Args[0], condition.Args[1]) {
				continue
			}
			margin := expr.Collected(condition.Args[1].Minus(condition.Args[0]))
			check.Value, check.Shown, check.Range, check.Open = margin, margin, nonNegative(), condition.Op == expr.Less
			check.What, check.Must = fmt.Sprintf("the margin by which %s meets %s", f.Family.Name, text), "positive"
			check.priorHint = "Bound the prior with lower= or upper=, so that the condition always holds."
		}
		checks = append(checks, check)
	}
	return checks
}
