package tabular

import (
	"context"
	"encoding/binary"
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

// recordList gathers records, whose columns are every key that any of them has.
type recordList struct {
	schema
	source  *source
	byKey   map[string]int // as written, and as cleaned
	lastRow []int          // in which each column was seen
	rows    int
	next    int // the column after the one last seen
	// chunks hold the entries, so that the format is parsed only once. An entry is its column plus 1 and its length
	// plus 1, as varints, and then its text. A 0 starts a record in place of a column, and is a nested value's length.
	chunks [][]byte
}

func newRecordList(s *source) *recordList {
	return &recordList{schema: s.newSchema(true), source: s, byKey: map[string]int{}}
}

// begin starts a record.
func (k *recordList) begin() {
	if k.rows%recordChunkRows == 0 {
		size := 0
		if k.rows > 0 {
			size = len(k.chunks[len(k.chunks)-1])
		}
		k.chunks = append(k.chunks, make([]byte, 0, size+size/16)) // the next is likely to be much the same
	}
	chunk := &k.chunks[len(k.chunks)-1]
	*chunk, k.rows, k.next = append(*chunk, 0), k.rows+1, 0
}

// add takes an entry of the latest record. One that is unread must be a nestedEntry.
func (k *recordList) add(key []byte, value entry) *Error {
	// Keys nearly always come in the order of the columns.
	column, found := k.next, k.next < len(k.columns) && k.columns[k.next] == string(key)
	if !found {
		column, found = k.byKey[string(key)]
	}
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
	chunk, length := &k.chunks[len(k.chunks)-1], uint64(len(value.text)+1)
	if value.unread != nil {
		length = 0
	}
	*chunk = append(binary.AppendUvarint(binary.AppendUvarint(*chunk, uint64(column+1)), length), value.text...)
	return nil
}

// entryTaker takes a record's entries, one by one.
type entryTaker func(key []byte, value entry) *Error

// table makes the table. index, if not nil, has a name for each row, and becomes the last column.
func (k *recordList) table(lineOf func(row int) int, index [][]byte) Table {
	read := func(chunk int, _ []Field, visit visitor) error {
		entries, rest := make([]entry, len(k.columns)), k.chunks[chunk]
		next := func() int {
			number, size := binary.Uvarint(rest)
			rest = rest[size:]
			return int(number) - 1
		}
		var set []int
		for row := chunk * recordChunkRows; len(rest) > 0; row++ {
			for rest = rest[1:]; len(rest) > 0 && rest[0] != 0; {
				column, length := next(), next()
				if set = append(set, column); length < 0 {
					entries[column] = nestedEntry()
				} else {
					entries[column].text, rest = rest[:length], rest[length:]
				}
			}
			if index != nil {
				entries[len(entries)-1].text = index[row]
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
	return &recordTable{
		schema: k.schema, source: k.source, rows: k.rows, chunks: len(k.chunks), read: read, lineOf: lineOf,
	}
}

func nestedEntry() entry {
	const hint = "Give each record one number or label under each name."
	return entry{unread: fault(hint, "this is a list or a mapping, not a single value")}
}

func notRecords() *Error {
	return fault(`Give the values a name, as in {"y": [1, 2]}, or list records, as in [{"y": 1}, {"y": 2}].`,
		"expected names with values, or a list of records")
}
