package tabular

import (
	"context"
	"math"
	"slices"
	"strconv"
)

// Column is a column in memory: numbers with NaN for a missing one, or else labels with "".
type Column struct {
	Name    string
	Numbers []float64
	Labels  []string
}

// FromColumns makes a table of columns of one length. It does not copy them.
func FromColumns(name string, columns ...Column) (*File, error) {
	t := &memoryTable{schema: schema{name: name, style: cellStyle{hasNull: true}}, data: slices.Clone(columns)}
	for c, column := range columns {
		rows := len(column.Numbers) + len(column.Labels)
		if c == 0 {
			t.rows = rows
		}
		if len(column.Numbers) > 0 && len(column.Labels) > 0 {
			return nil, fault("Give it one or the other.",
				"column %s has both numbers and labels", column.Name).in(name)
		}
		if rows != t.rows {
			return nil, fault("Give every column a value for every row.",
				"column %s has %d rows, but column %s has %d", column.Name, rows, columns[0].Name, t.rows).in(name)
		}
		sample := column.Labels[:min(len(column.Labels), sampleRows)]
		isText := func(label string) bool { return t.style.missing.isText([]byte(label)) }
		t.addColumn(column.Name, slices.ContainsFunc(sample, isText))
	}
	return &File{Name: name, Table: Stack(t)}, nil
}

type memoryTable struct {
	schema
	data []Column
	rows int
}

const memoryChunkRows = 128 * BlockRows

func (t *memoryTable) Scan(ctx context.Context, fields []Field, newWorker func() Worker) error {
	chunks := numberedChunks{
		count: (t.rows + memoryChunkRows - 1) / memoryChunkRows,
		newFeeder: func() feeder {
			r := &memoryReader{t: t, batch: newBatch(&t.schema, fields, t.rows), converters: t.newConverters(fields)}
			return r.feed
		},
	}
	return chunks.scan(ctx, newWorker)
}

type memoryReader struct {
	batch
	t          *memoryTable
	converters []converter
	text       []byte
}

func (r *memoryReader) feed(ctx context.Context, chunk int, worker Worker) error {
	end := min(r.t.rows, (chunk+1)*memoryChunkRows)
	for start := chunk * memoryChunkRows; start < end; start += BlockRows {
		err := r.deliverColumns(ctx, worker, start, min(BlockRows, end-start), func(f, rows int) ([]float64, *Error) {
			return r.read(f, start, rows)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deliverColumns delivers a block that is read a field at a time. On a fault, read returns the values
// before it. Those rows are still delivered, so that the first error in the table is the one returned.
func (b *batch) deliverColumns(
	ctx context.Context, worker Worker, before, rows int, read func(field, rows int) ([]float64, *Error),
) error {
	var first error
	for f, field := range b.fields {
		values, err := read(f, rows)
		if b.block.Fields[f] = values; err != nil {
			rows = len(values)
			first = err.in(b.table.Name()).atRow(before+rows+1).atColumn(b.table.Columns(), field.Column)
		}
	}
	for f, values := range b.block.Fields {
		b.block.Fields[f] = values[:rows:rows]
	}
	if err := b.deliver(ctx, worker, rows, rowsAfter(before)); err != nil {
		return err
	}
	return first
}

func (r *memoryReader) read(f, start, rows int) ([]float64, *Error) {
	column := r.t.data[r.fields[f].Column]
	isNumeric := len(column.Numbers) > 0
	if isNumeric && r.fields[f].Labels == nil && r.fields[f].dates == nil {
		return r.converters[f].finite(column.Numbers[start : start+rows])
	}
	values := r.field(f, rows)
	for i := range values {
		if isNumeric {
			r.text = appendNumberLabel(r.text[:0], column.Numbers[start+i], 64)
		} else {
			r.text = append(r.text[:0], column.Labels[start+i]...)
		}
		var err *Error
		if values[i], err = r.converters[f].value(r.text, false); err != nil {
			return values[:i], err
		}
	}
	return values, nil
}

// finitePart returns the values before the first infinite one.
func finitePart(values []float64) ([]float64, *Error) {
	// A finite sum clears them all at once, at a fraction of the cost of a test for each.
	var a, b, c, d float64
	rest := values
	for ; len(rest) >= 8; rest = rest[8:] {
		a, b, c, d = a+(rest[0]+rest[4]), b+(rest[1]+rest[5]), c+(rest[2]+rest[6]), d+(rest[3]+rest[7])
	}
	if !(math.Abs(a+b+c+d) <= math.MaxFloat64) {
		rest = values
	}
	for i, value := range rest {
		if math.Abs(value) > math.MaxFloat64 {
			return values[:len(values)-len(rest)+i], notFinite(strconv.FormatFloat(value, 'g', -1, 64))
		}
	}
	return values, nil
}
