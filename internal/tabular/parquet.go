package tabular

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// parquetTable reads each row group as a chunk, and of it only the columns asked for.
type parquetTable struct {
	schema
	source *source
	groups []parquet.RowGroup
	stated []format.RowGroup // what the file's footer says of each
	starts []int             // the rows before each group, and then all the rows
	types  []parquetType
}

func openParquet(s *source, _ Options) (_ Table, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = damagedParquet(cause)
		}
	}()
	file, err := parquet.OpenFile(s.at, s.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damagedParquet(err)
	}
	t := &parquetTable{
		schema: s.newSchema(true), source: s,
		groups: file.RowGroups(), stated: file.Metadata().RowGroups, starts: []int{0},
	}
	arrowSchema, _ := file.Lookup("ARROW:schema")
	durations := arrowDurations(arrowSchema)
	for g, group := range t.groups {
		if group.NumRows() < 0 {
			return nil, damagedParquet("a negative number of rows")
		}
		t.starts = append(t.starts, t.starts[g]+int(group.NumRows()))
	}
	for _, column := range file.Root().Columns() {
		name, kind := column.Name(), describeParquet(column, durations[column.Name()])
		if name == "__index_level_0__" { // pandas' row numbers
			name = ""
		}
		for _, group := range t.groups {
			if kind.leaf >= 0 && group.ColumnChunks()[kind.leaf].NumValues() != group.NumRows() {
				return nil, damagedParquet("the counts of rows and values differ")
			}
		}
		t.addColumn(name, !kind.isNumeric)
		t.types = append(t.types, kind)
	}
	return t, nil
}

// damagedParquet words the library's errors, and the panics that some damage causes in it.
func damagedParquet(cause any) *Error {
	return &Error{
		Message: "the Parquet file is damaged, cut short or encrypted", Hint: "Save or copy it again.",
		Err: fmt.Errorf("%v", cause),
	}
}

func (t *parquetTable) Scan(ctx context.Context, fields []Field, newWorker func() Worker) error {
	for _, field := range fields {
		if t.types[field.Column].leaf < 0 && !field.anyCell {
			return nestedEntry().unread.in(t.name).atColumn(t.columns, field.Column)
		}
	}
	rows := t.starts[len(t.groups)]
	chunks := numberedChunks{
		count: len(t.groups),
		newFeeder: func() feeder {
			r := &parquetReader{batch: newBatch(&t.schema, fields, rows), t: t}
			r.cursors = make([]pageCursor, len(fields))
			for f, field := range fields {
				r.cursors[f] = pageCursor{parquetType: t.types[field.Column], converter: t.newConverter(field)}
			}
			return r.feed
		},
		done: func(group int) { t.source.report(int64(t.starts[group+1]), int64(rows)) },
	}
	return chunks.scan(ctx, newWorker)
}

type parquetReader struct {
	batch
	t       *parquetTable
	cursors []pageCursor
}

func (r *parquetReader) feed(ctx context.Context, group int, worker Worker) error {
	for f, field := range r.fields {
		if r.cursors[f].leaf < 0 { // a list or a struct, which a digest overlooks
			r.cursors[f].isNull = true
			continue
		}
		chunk := &r.t.stated[group].Columns[r.cursors[f].leaf].MetaData
		listed, err := listPages(r.t.source, chunk)
		if err != nil {
			return err.in(r.t.name).atColumn(r.t.columns, field.Column)
		}
		r.cursors[f].group, r.cursors[f].listed = r.t.groups[group], listed
		defer r.cursors[f].close()
	}
	read := func(f, rows int) ([]float64, *Error) { return r.cursors[f].read(r.field(f, rows)) }
	for start, end := r.t.starts[group], r.t.starts[group+1]; start < end; start += BlockRows {
		if err := r.deliverColumns(ctx, worker, start, min(BlockRows, end-start), read); err != nil {
			return err
		}
	}
	return nil
}

// pageCursor reads one column of one row group.
type pageCursor struct {
	parquetType
	converter
	group  parquet.RowGroup
	pages  parquet.Pages
	listed []dataPage // those still to come
	page   parquet.Page
	stored encoding.Values // of the page

	rowsLeft int    // in the page
	present  []byte // 1 or 0 for each of those; nil if all are present
	next     int    // among the values of the page, which leaves out the missing ones

	// decoded holds the dictionary's entries as values. Those that are infinite are yet to be converted.
	decoded []float64
	text    []byte
}

func (c *pageCursor) close() {
	parquet.Release(c.page)
	if c.pages != nil {
		_ = c.pages.Close() // it only returns buffers
	}
	c.pages, c.page, c.rowsLeft, c.decoded = nil, nil, 0, c.decoded[:0]
}

func (c *pageCursor) nextPage() *Error {
	if c.pages == nil {
		c.pages = c.group.ColumnChunks()[c.leaf].Pages()
	}
	parquet.Release(c.page)
	c.page = nil
	if len(c.listed) == 0 {
		return damagedParquet("too few values")
	}
	listed := c.listed[0]
	c.listed = c.listed[1:]
	page, err := c.pages.ReadPage()
	if nulls, isEmpty := listed.onlyNulls(); err != nil && isEmpty {
		// Spark stores no bytes for the values of such a page. The library fails to unpack those, but has passed it.
		c.rowsLeft, c.present = nulls, make([]byte, nulls)
		return nil
	} else if err != nil {
		return damagedParquet(err)
	}
	c.page, c.rowsLeft, c.present, c.next = page, int(page.NumValues()), nil, 0
	if page.NumNulls() > 0 {
		c.present = page.DefinitionLevels()
	}
	if c.stored = page.Data(); listed.hasShortDeltas() && page.NumNulls() < page.NumValues() {
		if c.stored, err = listed.decodeShortDeltas(c.isOptional); err != nil {
			return damagedParquet(err)
		}
	}
	return nil
}

// read returns the next len(room) values, or those before a fault.
func (c *pageCursor) read(room []float64) (values []float64, err *Error) {
	defer func() {
		if cause := recover(); cause != nil {
			values, err = nil, damagedParquet(cause)
		}
	}()
	if c.isNull {
		for i := range room {
			room[i] = math.NaN()
		}
		return room, nil
	}
	for done := 0; done < len(room); {
		if c.rowsLeft == 0 {
			if err := c.nextPage(); err != nil {
				return room[:done], err
			}
			continue
		}
		part := room[done:min(len(room), done+c.rowsLeft)]
		count := len(part)
		if c.present != nil {
			count = bytes.Count(c.present[:len(part)], []byte{1})
		}
		values, err := c.convert(part[:count])
		c.next, c.rowsLeft = c.next+count, c.rowsLeft-len(part)
		if len(values) == len(room) {
			c.present = c.present[min(len(room), len(c.present)):]
			return values, nil
		}
		if done += c.spread(part, values, err != nil); err != nil {
			return room[:done], err
		}
	}
	return room, nil
}

// spread puts the values among the missing ones, and returns how many rows that covers.
func (c *pageCursor) spread(rows, values []float64, cutShort bool) int {
	if c.present == nil {
		return copy(rows, values)
	}
	if cutShort {
		end := 0
		for seen := 0; seen < len(values) || c.present[end] != 1; end++ {
			seen += int(c.present[end])
		}
		rows = rows[:end]
	}
	// Backwards, since the values can be at the start of the same room.
	for row, i := len(rows)-1, len(values); row >= 0; row-- {
		if c.present[row] == 1 {
			i--
			rows[row] = values[i]
		} else {
			rows[row] = math.NaN()
		}
	}
	c.present = c.present[len(rows):]
	return len(rows)
}

// convert returns the page's next len(room) values that are present, or those before a fault.
func (c *pageCursor) convert(room []float64) ([]float64, *Error) {
	if len(room) == 0 {
		return room, nil
	}
	stored, dictionary := c.stored, c.page.Dictionary()
	if dictionary == nil {
		return c.decode(room, &stored, c.next)
	}
	entries := dictionary.Page().Data()
	if len(c.decoded) == 0 {
		// An entry that no row uses must be neither a label nor a fault, so only numbers are converted ahead.
		c.decoded = append(c.decoded, make([]float64, dictionary.Len())...)
		ready := 0
		if c.isNumeric && c.labels == nil {
			values, _ := c.decode(c.decoded, &entries, 0)
			ready = copy(c.decoded, values)
		}
		for i := ready; i < len(c.decoded); i++ {
			c.decoded[i] = math.Inf(1)
		}
	}
	decoded := c.decoded
	for i, index := range stored.Int32()[c.next:][:len(room)] {
		if room[i] = decoded[index]; room[i] > math.MaxFloat64 {
			values, err := c.decode(room[i:i+1], &entries, int(index))
			if err != nil {
				return room[:i], err
			}
			room[i], decoded[index] = values[0], values[0]
		}
	}
	return room, nil
}
