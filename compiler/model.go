// Package compiler turns a syntax tree into a model: it resolves names, shapes and indexes against
// the schema of the data, and gives each ~ statement its rows, arguments and log density as formulas
// of package expr. It reads no rows and knows no conjugate rule.
//
// It serves the floors above. A rule's author only reads a [Factor], and a user needs none of it.
package compiler

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Model is a compiled model.
type Model struct {
	Source    *lang.Source
	Graph     *expr.Graph
	Variables []*expr.Variable
	Factors   []*Factor // in the model's order
	Outputs   []*Output // every name that can be reported, in the model's order
	Expects   []*Expect
	Values    []Value
	// LengthChecks are the agreements of length that only the rows can settle.
	LengthChecks []LengthCheck
	// Recursive lists the vectors whose elements depend on others of their own, as in a series.
	Recursive      []*expr.Variable
	ReferencePrior bool
	Warnings       []lang.Warning
	// Spans says where each aggregate and each end of a range was written.
	Spans map[*expr.Node]lang.Span

	compiler *compiler // for Named
}

// MostFoldedEvent is the length of the longest vector whose rows are folded into a Gram matrix.
const MostFoldedEvent = 200

// Factor is a ~ statement with one target. It is never unrolled: its formulas hold for every row of
// Domain, and for a vector or matrix that is drawn as a whole they also use the event indexes.
type Factor struct {
	Span   lang.Span
	Text   string // the statement with its arguments named
	Target string // the left side, as written
	Family *dist.Family
	Domain expr.Domain
	Where  *expr.Node // nil where the statement covers every row

	Subject *expr.Node
	Var     *expr.Variable // the unknown that this is a prior for, or nil if Subject is observed
	// Args are for Family.Params. In any family of categories, the first is the probability of that at EventRow.
	Args    []*expr.Node
	Written []Argument // for Family.Params
	// Event is the length of a vector, or the side of a matrix, that is drawn as a whole.
	Event *expr.Node
	// Categories is the axis of the probabilities of a Categorical, Multinomial or Dirichlet. For the
	// last two it is also the last axis of Domain.
	Categories    *expr.Dim
	CategoryCount *expr.Node
	// Precision says that an MvNormal's matrix is the inverse of its covariance.
	Precision bool
	// Design holds the columns of a GPrior's matrix, over DesignRows.
	Design     []*expr.Node
	DesignRows expr.Domain
	// Include is 1 for each of those columns that is in the model, and 0 for the others. It is nil if all are in.
	Include *expr.Node

	Lower, Upper *expr.Node // of a truncation, or nil
	// Censored is nil, or a code for each row: 0 where it is exact, 1 where it lies above Subject, −1 where it
	// lies below, and 2 where it lies between Subject and Until. Until is nil unless the left side is between(…).
	Censored, Until *expr.Node
	// IfBelow is the statement to fold instead, if this one's check on Censored meets a −1. It may be nil.
	IfBelow *Factor
	Weight  *expr.Node // how many times a row counts, or nil
	Sample  *Sample    // the data, where only their summary is known

	// LogDensity is that of one row, with every constant, times its Weight. Ends of the support that are plain
	// numbers are left to Support. It is nil for the families with an Event.
	LogDensity *expr.Node
	Support    expr.Interval
	Improper   bool
	Reference  bool // the model wrote no priors, and was given this one

	Checks []Check // on the data of each row
	Guards []Check // on arguments that depend on unknowns, where they could not be shown to be valid

	// Whole is set in a statement made to predict one more element of that one's vector. Its Args are the
	// element's mean, its variance, and its covariance with the element at EventColumn.
	Whole *Factor

	condition    *expr.Node // Where, without the test for a weight of 0
	censoredSpan lang.Span
	anySide      bool // LogDensity covers every code of Censored, and not only 0 and 1
	named        bool // the left side has a name in it, and is not just a number
	draw         *draw
}

// Observed reports whether the statement's subject is data.
func (f *Factor) Observed() bool { return f.Var == nil }

// Plain reports whether the statement is neither truncated nor censored.
func (f *Factor) Plain() bool { return f.Lower == nil && f.Upper == nil && f.Censored == nil }

// Inputs returns the formulas on the statement's right side. Some may be nil.
func (f *Factor) Inputs() []*expr.Node {
	return append([]*expr.Node{f.Lower, f.Upper, f.Censored, f.Weight, f.Include}, f.Args...)
}

// Weighted returns what one row adds to a total, given what it would add without a weight.
func (f *Factor) Weighted(n *expr.Node) *expr.Node {
	if f.Weight == nil {
		return n
	}
	return f.Weight.Map(expr.Weighted, n)
}

// Unobserved returns a copy of the statement for drawing a new row, which is neither censored nor weighted.
func (f *Factor) Unobserved() *Factor {
	bare := *f
	bare.Censored, bare.Until, bare.IfBelow, bare.Weight, bare.LogDensity = nil, nil, nil, nil, nil
	if f.Weight != nil {
		bare.Where = f.condition
	}
	bare.restate()
	return &bare
}

// Rewritten returns a copy of the statement with its formulas for one row, and its Event, rewritten.
func (f *Factor) Rewritten(r *expr.Rewriter) *Factor {
	copied := *f
	copied.Args, copied.Written = slices.Clone(f.Args), slices.Clone(f.Written)
	copied.Checks, copied.Guards = slices.Clone(f.Checks), slices.Clone(f.Guards)
	copied.eachFormula(r.Rewrite)
	copied.Event = r.Rewrite(f.Event)
	for k, guard := range f.Guards {
		copied.Guards[k].Value, copied.Guards[k].Shown = r.Rewrite(guard.Value), r.Rewrite(guard.Shown)
	}
	return &copied
}

// Argument is an argument of a distribution as the model wrote it.
type Argument struct {
	Name string // the parameter's, or that of the alternative that was used
	Expr lang.Expr
	Node *expr.Node
}

func (a Argument) String() string { return a.Name + "=" + shortened(a.Expr) }

// Sample is data known only by their number, mean and standard deviation.
type Sample struct{ N, Mean, SD float64 }

// Check is a condition on a number in each row.
type Check struct {
	Value *expr.Node
	Range expr.Interval
	Open  bool // the ends of Range are not allowed
	Whole bool

	Span lang.Span
	// Shown is the number to quote. The message reads: What is Shown, but it must be Must.
	Shown      *expr.Node
	What, Must string
	Hint       string

	priorHint string // for when an unknown's prior is at fault, if the usual one would not help
}

// Holds reports whether a value passes. No infinite or missing one does.
func (c *Check) Holds(x float64) bool {
	inside := x > c.Range.Lo && x < c.Range.Hi ||
		!c.Open && (x == c.Range.Lo || x == c.Range.Hi) && !math.IsInf(x, 0)
	return inside && (!c.Whole || x == math.Trunc(x))
}

// Failure words the failure of a check. place is empty, or says in which row.
func (c *Check) Failure(source *lang.Source, shown float64, place string) *lang.Diagnostic {
	value := expr.FormatNumber(shown)
	switch {
	case math.IsNaN(shown):
		value = "undefined"
	case math.IsInf(shown, 0):
		value = "infinite"
	}
	return source.Errorf(c.Span, "%s is %s%s, but it must be %s", c.What, value, place, c.Must).WithHint("%s", c.Hint)
}

// Output is a name, or the subject of an expect statement, whose posterior can be asked for.
type Output struct {
	Name   string
	Span   lang.Span
	Domain expr.Domain
	Body   *expr.Node
	Var    *expr.Variable // the unknown, if the output is one
	// Definition is the one statement that defines the name, or nil.
	Definition *lang.Definition
	// PerRow marks a definition with an element for each row of data.
	PerRow bool
}

// Expect is an expect statement.
type Expect struct {
	Statement   *lang.Expect
	Function    string
	Of          *Output // nil for log_evidence
	Probability float64 // of a quantile
	// Err is a fault in the statement, which matters only when it is tested.
	Err error
}

// Value says where a name got its value.
type Value struct{ Name, Summary, Origin string }

// LengthCheck asks for two lengths to be equal.
type LengthCheck struct {
	span    lang.Span
	owners  [2]string
	Lengths [2]*expr.Node
}

// Failure words the failure of the check.
func (c LengthCheck) Failure(source *lang.Source, first, second int) *lang.Diagnostic {
	return source.Errorf(c.span, "lengths differ: %s has %d, but %s has %d", c.owners[0], first, c.owners[1], second).
		WithHint("Vectors that are used together must be equally long; nothing is recycled.\n" +
			"To use a part of one, give the statement a range, as in `for i in 1:n`.")
}
