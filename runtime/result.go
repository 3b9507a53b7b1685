package runtime

import (
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/display"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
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
	Statements []display.Statement
	Values     []display.ValueSource
	Steps      []display.PartPlan
	// Plan is the tree that the Steps sum up, with a root for each connected part of the model.
	Plan   []display.PlanNode
	Method Method // that of the unknowns
	// ReferencePrior says that the model wrote no priors, and was given flat ones on its
	// coefficients and 1/v on each variance v.
	ReferencePrior bool
	// PriorOnly says that Options.Prior set the observations aside.
	PriorOnly bool
	Warnings  []lang.Warning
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

	elements *fold.Elements
	discrete bool // it is an unknown that takes whole values
}

// Summary describes one marginal posterior: its Mean, SD and Median, and the interval from Lower to Upper.
//
// A moment that does not exist is NaN. So is a number that could not be computed to its method's accuracy, and
// then Withheld, which has a bool for each of the five, marks it. Error estimates the absolute error of Mean, and of
// any other number that has missed that accuracy narrowly. It is 0 for a closed form, and NaN if Mean is.
type Summary = query.Summary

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
