// Package tabular reads files and in-memory columns, and hands them out as blocks of rows.
//
// open.go tells the formats apart, over the bytes of source.go. Each format is a Table (delimited.go,
// parquet.go, memory.go, and records.go for workbooks, JSON and YAML) or a list of Values. They share
// scan.go, which runs chunks in parallel and merges them in order; cell.go, which decides what a cell's
// text means; and header.go, which finds the table among titles. Every table is handed out inside a stack
// (stack.go), which settles what takes a whole column, in all of its files.
package tabular

import (
	"context"

	"github.com/bayesrun/bayesrun/internal/calendar"
)

// File is one source of data: a table, or values by name.
type File struct {
	Name   string
	Table  Table    // nil where the file maps names to values
	Values []*Value // in the file's order

	source *source // nil for data in memory
}

// Table is a source of rows with named columns.
type Table interface {
	Name() string
	// Columns are the header's names, without padding. They may repeat or be empty.
	Columns() []string
	// LooksLikeText reports whether the first rows of a column hold something other than numbers.
	LooksLikeText(column int) bool
	// Scan reads every row, on up to GOMAXPROCS goroutines, with one Worker for each. It returns the
	// error that comes first in the file.
	Scan(ctx context.Context, fields []Field, newWorker func() Worker) error
}

// Field asks for one column. A column can be asked for twice, as numbers and as labels.
type Field struct {
	Column int
	// Labels, if not nil, makes the field hold each label's code in this dictionary.
	// Otherwise it holds numbers, which for dates and times count days.
	Labels *Dictionary

	dates *calendar.Column // set by a stack, for a column that holds them
	// anyCell asks for a number that stands for each cell, whatever it holds. Nothing is then a fault.
	anyCell bool
}

// Block is a run of at most BlockRows consecutive rows. It is read-only, and valid until Worker.Add returns.
type Block struct {
	Rows   int
	Fields [][]float64 // a slice of Rows values for each Field, with NaN for a missing value
}

// BlockRows is the most rows that a Block holds.
const BlockRows = 512

// Worker consumes chunks. A chunk is a run of consecutive blocks whose bounds depend only on the
// data, so that any number of goroutines gives the same bits.
type Worker interface {
	// Add takes the next block of the worker's current chunk. It can return a *RowError.
	Add(block *Block) error
	// Finish ends the chunk's parallel work.
	Finish()
	// Merge hands the chunk's result on and readies the worker for another. Calls to it never
	// overlap, and come in the order of the chunks.
	Merge() error
}

// RowError is a Worker's complaint about one row of a block. Scan returns it as an *Error, with its place.
type RowError struct {
	Row   int // in the block
	Field int // -1 if no one field is at fault
	Err   error
}

func (e *RowError) Error() string { return e.Err.Error() }
