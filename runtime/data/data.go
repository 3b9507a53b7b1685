// Package data gives a model its data, from files or from columns in memory. It is for users.
//
// docs/data.md describes the formats. Give the Files to runtime.Compile, and Close them after the fit.
package data

import "github.com/bayesrun/bayesrun/internal/tabular"

// File is one source of data: a table, or values by name. Its Close method releases it.
type File = tabular.File

// Column is a column in memory. It has a Name, and either Numbers, with NaN for a missing one, or Labels, with "".
type Column = tabular.Column

// Options says how to read a file. The zero value suits most, and its fields are:
//
//   - Encoding, of text without a byte-order mark. It is UTF-8 if empty.
//   - Sheet, of a workbook.
//   - Missing, which replaces the usual marks of a missing value, such as NA, unless it is empty.
//   - Stdin, which the path "-" reads in place of os.Stdin.
//   - Progress, which is told how far the reading of a file has come, unless it is nil.
type Options = tabular.Options

// Error is a fault in data, with a Message and a Hint. Its place is a File, a Line or Row, and a Column or
// ColumnName. Places count from 1, and any can be zero, for unknown.
type Error = tabular.Error

// FromColumns makes a table of columns of one length. It does not copy them.
func FromColumns(name string, columns ...Column) (*File, error) {
	return tabular.FromColumns(name, columns...)
}

// Open opens a data file, or standard input for "-". Of a table that streams, it reads only the start.
func Open(path string, options Options) (*File, error) { return tabular.Open(path, options) }

// OpenAll opens a file as Open does, or else every data file under a folder. Each folder on the way with a name such
// as shop=north gives its files a column.
func OpenAll(path string, options Options) ([]*File, error) { return tabular.OpenAll(path, options) }
