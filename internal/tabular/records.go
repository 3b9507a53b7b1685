package tabular

import (
	"context"
	"math"
)

const recordChunkRows = 16 * BlockRows

// entry is a cell of a record or of a sheet.
type entry struct {
	text   []byte // empty if missing
	unread *Error // why it cannot be used, if so
}

// visitor takes a row, by its number in the file. The entries are valid until it returns.
type visitor func(row int, entries []entry) error

// recordTable is a table that is read a row at a time: a list of records, or a sheet.
type recordTable struct {
	schema
	source *source
	rows   int // 0 if unknown
	chunks int
	read   func(chunk int, fields []Field, visit visitor) error
	lineOf func(row int) int // nil if rows have no lines
}

// place names a row in an error, and the line on which it starts.
func (t *recordTable) place(err *Error, row int) *Error {
	if t.lineOf != nil {
		err.Line, err.Column = t.lineOf(row), 0
	}
	return err.in(t.name).atRow(row)
}

func (t *recordTable) Scan(ctx context.Context, fields []Field, newWorker func() Worker) error {
	chunks := numberedChunks{
		count: t.chunks,
		newFeeder: func() feeder {
			rows := BlockRows
			if t.rows > 0 {
				rows = min(rows, t.rows)
			}
			r := &recordReader{batch: newBatch(&t.schema, fields, rows), t: t, converters: t.newConverters(fields)}
			return r.feed
		},
		done: func(chunk int) {
			if t.rows > 0 {
				t.source.report(int64(min(t.rows, (chunk+1)*recordChunkRows)), int64(t.rows))
			}
		},
	}
	return chunks.scan(ctx, newWorker)
}

type recordReader struct {
	batch
	t          *recordTable
	converters []converter
	rows       []int // the number of each row in the block
}

func (r *recordReader) feed(ctx context.Context, chunk int, worker Worker) error {
	send := func() error {
		rows := r.rows
		r.rows = r.rows[:0]
		return r.flush(ctx, worker, len(rows), func(e *Error, row int) error { return r.t.place(e, rows[row]) })
	}
	err := r.t.read(chunk, r.fields, func(row int, entries []entry) error {
		for f, field := range r.fields {
			cell := entries[field.Column]
			value, err := math.NaN(), cell.unread
			if err == nil || field.anyCell {
				value, err = r.converters[f].value(cell.text, false)
			}
			if err != nil {
				return r.t.place(err.atColumn(r.t.columns, field.Column), row)
			}
			r.values[f*r.stride+len(r.rows)] = value
		}
		if r.rows = append(r.rows, row); len(r.rows) == BlockRows {
			return send()
		}
		return nil
	})
	// The worker may have a complaint about a row before the fault.
	if err := send(); err != nil {
		return err
	}
	return err
}

// recordKeys finds the columns of a list of records: every key that any record has.
type recordKeys struct {
	schema
	source  *source
	byKey   map[string]int // as written, and as cleaned
	lastRow []int          // in which each column was seen
	rows    int
	next    int // the column after the one last seen
}

func newRecordKeys(s *source) *recordKeys {
	return &recordKeys{schema: s.newSchema(true), source: s, byKey: map[string]int{}}
}

// find looks a key up. Keys nearly always come in the order of the columns, so the caller can guess.
func (k *recordKeys) find(key []byte, guess int) (column int, found bool) {
	if guess < len(k.columns) && k.columns[guess] == string(key) {
		return guess, true
	}
	column, found = k.byKey[string(key)]
	return column, found
}

// add notes an entry of the latest record.
func (k *recordKeys) add(key []byte, value entry) *Error {
	column, found := k.find(key, k.next)
	if !found {
		if err := (cellStyle{}).checkText(key); err != nil {
			return err
		}
		if len(k.byKey) >= maxColumns {
			return tooManyNames()
		}
		name := cleanName(string(key))
		if column, found = k.byKey[name]; !found {
			column, k.lastRow = len(k.columns), append(k.lastRow, 0)
			k.addColumn(name, false)
		}
		k.byKey[name], k.byKey[string(key)] = column, column
	}
	if k.lastRow[column] == k.rows {
		return repeatedKey(k.columns[column])
	}
	k.lastRow[column], k.next = k.rows, column+1
	if k.rows <= sampleRows && !k.isText[column] {
		k.isText[column] = value.unread != nil || k.style.missing.isText(value.text)
	}
	return nil
}

// entryTaker takes a record's entries, one by one.
type entryTaker func(key []byte, value entry) *Error

// rowReader gives the entries of a record, by its number from 0, to take.
type rowReader func(row int, take entryTaker) *Error

// table makes the table, given a way to get a reader for one goroutine.
func (k *recordKeys) table(lineOf func(row int) int, newReader func() rowReader) Table {
	read := func(chunk int, _ []Field, visit visitor) error {
		entries := make([]entry, len(k.columns))
		var set []int
		take := func(key []byte, value entry) *Error {
			column, _ := k.find(key, len(set))
			entries[column], set = value, append(set, column)
			return nil
		}
		readRow := newReader()
		for row := chunk * recordChunkRows; row < min(k.rows, (chunk+1)*recordChunkRows); row++ {
			if err := readRow(row, take); err != nil {
				return err.in(k.name)
			}
			if err := visit(row+1, entries); err != nil {
				return err
			}
			for _, column := range set {
				entries[column] = entry{}
			}
			set = set[:0]
		}
		return nil
	}
	chunks := (k.rows + recordChunkRows - 1) / recordChunkRows
	return &recordTable{schema: k.schema, source: k.source, rows: k.rows, chunks: chunks, read: read, lineOf: lineOf}
}

func nestedEntry() entry {
	const hint = "Give each record one number or label under each name."
	return entry{unread: fault(hint, "this is a list or a mapping, not a single value")}
}

func notRecords() *Error {
	return fault(`Give the values a name, as in {"y": [1, 2]}, or list records, as in [{"y": 1}, {"y": 2}].`,
		"expected names with values, or a list of records")
}
