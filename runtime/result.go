package runtime

import (
	"math"
	"strings"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// Method says how a result was obtained.
type Method string

// The methods, from the most exact to the least.
const (
	ClosedForm Method = "closed-form"
	Quadrature Method = "quadrature"
	Importance Method = "importance"
	Sampled    Method = "sampled"
)

func methodOf(method query.Method) Method { return Method(method.String()) }

// Outline is a model as it was understood, and the plan for solving it.
type Outline struct {
	Model      string // the model's file name
	Statements []Statement
	Values     []ValueSource
	Steps      []Step
	// Plan is the tree that the Steps sum up, with a root for each connected part of the model.
	Plan   []PlanNode
	Method Method // that of the unknowns
	// ReferencePrior says that the model wrote no priors, and was given flat ones on its
	// coefficients and 1/v on each variance v.
	ReferencePrior bool
	// PriorOnly says that Options.Prior set the observations aside.
	PriorOnly bool
	Warnings  []lang.Warning
}

// Role is the part that a ~ statement plays.
type Role string

// The roles of a statement.
const (
	RolePrior      Role = "prior"
	RoleReference  Role = "reference prior"
	RoleObserved   Role = "observed"
	RoleIgnored    Role = "ignored" // observed, but under Options.Prior
	RolePredictive Role = "predictive"
	RoleDefinition Role = "definition"
)

// Statement is a ~ statement, with its arguments named, or a definition that depends on an unknown.
type Statement struct {
	Text string // such as "y[i] ~ Normal(mean=theta, var=sigma^2)"
	Role Role
	// Observations counts the rows that an observed statement used. It is -1 before the rows are read.
	Observations int
	// Censored counts those of them that are censored. Summaries do not keep this count.
	Censored int
}

// ValueSource says where a name got its value.
type ValueSource struct {
	Name   string
	Value  string // such as "1.9", "9 values" or "column Dose"
	Origin string // such as "line 2", "midge.csv" or "--set"
}

// Step is the plan for one connected part of a model.
type Step struct {
	Method Method
	Held   []string // the scalars that are integrated out numerically
	Rules  []RuleUse
}

// PlanNode is one step of a plan: a rule, or an average over the values of some unknowns that are held fixed.
type PlanNode struct {
	Title    string   // such as "Beta–Binomial" or "quadrature"
	Unknowns []string // that the rule solves for, or that are held
	Holds    bool
	Below    []PlanNode // what is solved at each of the held values
}

// RuleUse is one application of a conjugate rule.
type RuleUse struct {
	Pattern  string // such as "Normal–Normal" or "linear regression"
	Unknowns []string
}

// Result is everything that a report prints.
type Result struct {
	Outline
	Level        float64
	HDI          bool // the intervals are the shortest, and not equal-tailed
	Observations int
	RowsLeftOut  int
	RowsCensored int     // of the Observations that were read as rows
	LogEvidence  float64 // NaN under an improper prior
	// EvidenceError estimates the absolute error of LogEvidence. It is 0 for a closed form.
	EvidenceError float64
	// ElpdLoo is the sum of log p(yᵢ | the other rows). It is NaN unless Options.LOO asked for it.
	ElpdLoo    float64
	Quantities []*Quantity
	// Unreported names the definitions with an element per data row, which Options.Show can ask for.
	Unreported []string
}

// QuantityKind tells what a reported name stands for.
type QuantityKind int

// The kinds of quantity.
const (
	Unknown     QuantityKind = iota
	Predictive               // an unknown that no observation depends on
	Derived                  // a definition that depends on unknowns
	Probability              // a comparison: its mean is its probability
	Constant                 // a point estimate or a known value: its mean is its value
)

// Quantity is one name of the model, with a marginal posterior for each of its elements.
// Its methods are safe for concurrent use.
type Quantity struct {
	Name   string
	Kind   QuantityKind
	Method Method
	// Shape is empty for a scalar. Elements are numbered from 0, in row-major order.
	Shape []int
	Len   int
	// ElementName appends a name such as theta[3] or alpha[Hennepin] to a buffer.
	ElementName func(buffer []byte, element int) []byte
	// ElementLabel appends what an element is called on one axis: its label, the name of its column in a matrix
	// of predictors, or else its number.
	ElementLabel func(buffer []byte, element, axis int) []byte
	// Marginal is the posterior of one element. It is a dist.Named where it has a family.
	Marginal func(element int) dist.Dist
	// Families, where it is set, is a quicker way to dist.Describe(Marginal(first+k)) for each k below count.
	// The function that it returns is for one goroutine, and each answer holds until the next.
	Families func(first, count int) func(k int) (dist.Description, bool)
	// Summarize fills out[k] with the summary of element first+k, at the result's level.
	// It works on demand, so that a million elements need not be held at once.
	Summarize func(first int, out []Summary)

	discrete bool // it is an unknown that takes whole values
}

// Summary describes one marginal posterior: its Mean, SD and Median, and the interval from Lower to Upper.
//
// A moment that does not exist is NaN. So is a number that could not be computed to its method's accuracy, and
// then Withheld, which has a bool for each of the five, marks it. Error estimates the absolute error of Mean, and of
// any other number that has missed that accuracy narrowly. It is 0 for a closed form, and NaN if Mean is.
type Summary = query.Summary

// Expectation is the outcome of one `expect` statement.
type Expectation struct {
	Line      int
	Subject   string // such as "mean(theta)"
	Bound     string // <, <=, > or >=, or empty where the two must be equal
	Written   string // such as "1.805" or "1.9 +- 0.02"
	Want, Got float64
	Tolerance float64
}

// Demand words what is expected, as in "1.805" or "> 0.95".
func (e Expectation) Demand() string { return strings.TrimSpace(e.Bound + " " + e.Written) }

// Holds reports whether the value found is the one expected.
func (e Expectation) Holds() bool {
	switch e.Bound {
	case "<":
		return e.Got < e.Want
	case "<=":
		return e.Got <= e.Want
	case ">":
		return e.Got > e.Want
	case ">=":
		return e.Got >= e.Want
	}
	const rounding = 4e-16
	return math.Abs(e.Got-e.Want) <= e.Tolerance+rounding*math.Abs(e.Want)
}

// Predictions is the posterior predictive of one observed statement, for a run of rows.
type Predictions struct {
	Name      string // of the observed quantity
	Method    Method
	FirstRow  int       // from 1
	Summaries []Summary // all NaN for a row with a missing predictor

	kept [][]string
}

// PredictionSink turns predictions into output. Predict makes a few, and each takes one chunk at a time.
type PredictionSink interface {
	// Add takes the predictions of every observed statement for the next rows of the sink's
	// current chunk. They are valid until it returns.
	Add(predictions []Predictions)
	// Flush ends the chunk. Calls to it never overlap, and come in the order of the rows.
	Flush() error
}

// Comparison is one model's line in a comparison of several.
type Comparison struct {
	Model       string
	LogEvidence float64 // NaN under an improper prior
	// LogBayesFactor is against the first model. It is NaN under improper priors, unless they cancel.
	LogBayesFactor float64
	// Cancelled names the unknowns whose improper priors cancel, since every model has them in the same role.
	Cancelled   []string
	Probability float64 // NaN unless every model has a Bayes factor
	ElpdLoo     float64 // NaN where leaving a row out leaves an improper posterior
	// ElpdDiff is ElpdLoo less that of the first model, and ElpdDiffSE its standard error.
	ElpdDiff, ElpdDiffSE float64
}

// Curve is an observed statement's fit along one predictor, or along its rows, thinned for plotting.
type Curve struct {
	XName, YName string
	DataX, DataY []float64
	DataRows     int       // before thinning
	X            []float64 // ascending
	Mean         []Summary // of the statement's mean, at each X
	Predictive   []Summary // of a new observation, at each X
}
