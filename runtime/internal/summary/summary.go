// Package summary is the format of the file that holds a model's sufficient statistics. It knows nothing of models.
//
// A summary is stored user data, so every later release must read what this one writes. The format,
// which docs/updates.md describes, is CSV with two columns, because that is what a database can write.
package summary

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/lang"
)

// newestVersion is that of the format which Write uses. Read takes it, and every earlier one.
const newestVersion = 2

// File is a summary.
type File struct {
	Name string // for messages
	// Batches are the latest runs of rows that went into it, the oldest first.
	Batches []Batch
	// Inputs are all the files that went into it, but for those whose content may recur by chance.
	Inputs     []Input
	Arrays     []Array
	Statements []Statement
	// Overlaps counts the rows whose value two statements both observe.
	Overlaps map[Pair]int
	// Warnings are what Read has to say of its accuracy.
	Warnings []lang.Warning
}

// Batch is a run of rows that were summarised together.
type Batch struct {
	ID     string // depends on their Source and statistics
	Source string
	// Content depends on every column of the rows. It is empty where those were not seen, as in a query.
	Content string
}

// Input is a file of rows.
type Input struct {
	Digest string // of every column
	Name   string
	// MayRecur says that the file holds so little that other rows could equal it by chance.
	MayRecur bool
}

// Pair is the fingerprints of two statements, in order.
type Pair [2]string

// PairOf returns the Pair of two statements.
func PairOf(a, b *Statement) Pair {
	return Pair{min(a.Fingerprint, b.Fingerprint), max(a.Fingerprint, b.Fingerprint)}
}

// Entry is that of the line which counts the pair's overlap.
func (p Pair) Entry() string { return Entry(overlapEntry, p[:]...) }

// AddOverlap counts rows that two statements both observe.
func (f *File) AddOverlap(pair Pair, rows int) {
	if rows == 0 {
		return
	}
	if f.Overlaps == nil {
		f.Overlaps = map[Pair]int{}
	}
	f.Overlaps[pair] += rows
}

// Array is a name in the data.
type Array struct {
	Kind   Kind
	Name   string
	IsText bool
	Shape  []int
	// Values are the elements of a Constant in row-major order, with "" for a missing one.
	Values []string
	// Labels are those that the model needs to know of a Column or List.
	Labels []string
}

// Kind says how much is kept of an Array.
type Kind string

// The kinds of Array.
const (
	Column   Kind = "column"   // of a table; only its length is kept
	List     Kind = "list"     // a value by name; only its shape is kept
	Count    Kind = "count"    // a number that says how many rows there are, kept as its Shape
	Constant Kind = "constant" // kept whole
)

// Statement is the statistic of one observed statement.
type Statement struct {
	Text string
	// Fingerprint stands for the family, what it observes, and which rows count.
	Fingerprint string
	Formulas
	Rows, LeftOut int
	Cells         []Cell
}

// Formulas say what a Statement keeps of each row, as the fields of a stat.Spec do.
type Formulas struct {
	Keys, Sums, Maxima, Features []string
	Weights                      []string // one, or none where it is 1
}

// Cell is the statistic of the rows that share their keys.
type Cell struct {
	Keys         []string
	Sums, Maxima []float64
	// Gram is Σ weight·f·fᵀ for the features f, as its lower triangle by rows.
	Gram []dd.Float
}

// IsFinite reports whether none of the cell's sums has overflowed.
func (c *Cell) IsFinite() bool {
	overflowed := func(x float64) bool { return math.IsNaN(x - x) }
	return !slices.ContainsFunc(c.Sums, overflowed) &&
		!slices.ContainsFunc(c.Gram, func(x dd.Float) bool { return overflowed(x.Float64()) })
}

// HasRows reports whether the array stands for values that the summary does not hold.
func (a *Array) HasRows() bool { return a.Kind == Column || a.Kind == List }
