package expr

import (
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/lang"
)

// Variable is an unknown: a number, vector or matrix.
type Variable struct {
	Name  string
	ID    int // its place among the model's variables
	Span  lang.Span
	Shape []*Dim
	// Support holds every value that its priors allow.
	Support  Interval
	Discrete bool
	// PositiveDefinite marks a covariance or precision matrix.
	PositiveDefinite bool
	// Squared says that the unknown is the square of Name, as in sigma^2 ~ InvGamma(2, 1).
	Squared bool
	// Fixed lists the elements that the model gives a value.
	Fixed []FixedElement
}

// Title is the unknown's name as the model writes it.
func (v *Variable) Title() string {
	if v.Squared {
		return v.Name + "^2"
	}
	return v.Name
}

// FixedElement is a statement such as c["north"] = 0, or ab["A", k] = 0.
type FixedElement struct {
	Span       lang.Span
	Domain     Domain // of its indexes, if it has any
	Ref, Value *Node
}

// Values holds the elements of some unknowns in row-major order, by Variable.ID.
type Values [][]float64

// Data is a name whose value is given: a column of a table, or values held in memory.
type Data struct {
	Name   string
	Origin string // where the value came from, for reports and messages
	Shape  []*Dim
	IsText bool
	// New marks a column of rows that are only predicted, and took no part in the fit.
	New bool

	Table  *Table // nil for values in memory
	Column int
	// Times tells, for a column of a table, whether it holds dates. It may have to read the first rows.
	Times func() calendar.Kind

	// Of is set if the data are a Part, such as the Month, of each of its dates. They are then only used as labels.
	Of   *Data
	Part Op

	// Numbers and Labels give the values in memory, in row-major order.
	Numbers func() ([]float64, error)
	Labels  func() ([]string, error)
}

// Table is a source of rows, whose number is not known until they are read.
type Table struct {
	Name string
	ID   int
}

// Dim is the length of an axis. Axes that must be equally long share one Root.
type Dim struct {
	parent *Dim
	// Length is nil while nothing fixes it, and for an axis of labels.
	Length *Node
	// Owner names something of this length, for messages.
	Owner string
	// LabelSources are the data whose distinct values label the axis, if it has labels.
	LabelSources []*Data
	// Names are those of a matrix's columns, if the axis runs over them. Its subscripts are numbers all the same.
	Names []string
}

// Root returns the Dim that stands for all those joined to d.
func (d *Dim) Root() *Dim {
	for d.parent != nil {
		d = d.parent
	}
	return d
}

// JoinTo makes a root part of another.
func (d *Dim) JoinTo(root *Dim) { d.parent = root }

// Labelled reports whether the axis is indexed by labels.
func (d *Dim) Labelled() bool { return len(d.Root().LabelSources) > 0 }

// Axis is the range of one index variable, ends included.
type Axis struct {
	From, To *Node
	Dim      *Dim   // the whole axis that it runs over, or nil for an explicit range
	Name     string // as written, or empty where the index is implied
}

// Domain is the rows of a statement: every combination of its axes, with Index(k) running over the
// k-th. With no axes it has one row.
type Domain []Axis
