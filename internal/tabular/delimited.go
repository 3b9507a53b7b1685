package tabular

import (
	"bytes"
	"context"
	"io"
	"slices"
)

// delimitedTable is CSV and its kin. Its layout is settled from the start of the text, and holds for all of it.
type delimitedTable struct {
	schema
	dialect
	source *source
	width  int      // the fields in a row; any beyond the columns must be empty
	sample []record // the first rows below the header

	bodyOffset int    // of the line after the header, in the text
	headerLine int    // the header's last
	body       []byte // all the text from bodyOffset, if the file is small; else nil
	chunkBytes int
}

func openDelimited(s *source, head []byte, whole bool) (Table, error) {
	const enoughLines = 32
	for size := sampleBytes; !whole && size < maxRowBytes && countLines(head) < enoughLines; {
		size = min(4*size, maxRowBytes)
		var err error
		if head, whole, err = s.head(size); err != nil {
			return nil, err
		}
	}
	if !whole {
		head = append(head, '\n')
	}
	start := sampled{text: terminated(head), whole: whole, line: 1}
	if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		start.from = len(byteOrderMark)
	}
	t := &delimitedTable{schema: s.newSchema(false), source: s, dialect: start.chooseDialect()}
	t.style.decoded = s.encoding != nil
	rows, err := start.records(t.dialect, sampleRows)
	switch {
	case len(rows) > 0:
	case err != nil:
		return nil, err
	case len(head) >= maxRowBytes && countLines(head) < enoughLines:
		return nil, rowTooLong().atLine(1)
	default:
		return nil, fault("Start it with a line that names each column.",
			"no header was found at the start of the file")
	}
	h := findHeader(rows, max(1, usualWidth(rows[:min(len(rows), layoutRows)])))
	header := rows[h]
	t.sample, t.bodyOffset, t.headerLine = rows[h+1:], header.end, countLines(start.text[:header.end])
	t.width = t.fitHeader(&header, t.sample)
	if err := t.nameColumns(header, t.sample); err != nil {
		return nil, err
	}
	// A Gram matrix is quick only from more rows at once than it has columns, so a wide table has larger chunks.
	const columnsPerMiB, mostMiB = 64, 8
	t.chunkBytes = min(max(t.width/columnsPerMiB, 1), mostMiB) << 20
	t.marks = chooseMarks(t.sample, t.width, t.separator)
	if whole {
		t.body = start.text[t.bodyOffset:]
	}
	return t, nil
}

func rowTooLong() *Error {
	return fault("Check that the file is a table, and that every quote in it is closed.",
		"the row is longer than the limit of %d MiB", maxRowBytes>>20)
}

func (t *delimitedTable) Scan(ctx context.Context, fields []Field, newWorker func() Worker) error {
	chunks := &splitter{table: t, lines: t.headerLine}
	if err := chunks.open(); err != nil {
		return readFault(t.name, err)
	}
	newReader := func() chunkReader { return &textChunk{all: chunks, rowParser: newRowParser(t, fields)} }
	if err := scanChunks(ctx, newReader, newWorker); err != nil {
		return err
	}
	if err := t.refuseTotals(t.sample, chunks.lastRows()); err != nil {
		return err
	}
	return nil
}

// splitter cuts the text into chunks of whole rows, at places that depend only on the bytes.
type splitter struct {
	table *delimitedTable

	// In the order of claims:
	raw       countingReader
	text      io.Reader // nil if the table holds its body
	rest      []byte    // the start of a row that the last chunk left
	blanks    int       // lines at the end of the last chunk of one column, which matter only if a value follows
	sawValues bool

	// In the order of merges:
	lines    int    // before the next chunk
	tail     []byte // the last lines that were not blank
	tailLine int
}

func (s *splitter) open() (err error) {
	t := s.table
	if s.raw.Reader, err = t.source.take(); err != nil || t.body != nil {
		return err
	}
	if s.text, err = t.source.text(&s.raw); err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, s.text, int64(t.bodyOffset))
	return err
}

// next reads whole rows into the buffer, which it replaces if that is too small.
func (s *splitter) next(ctx context.Context, buffer []byte) (rows []byte, more bool, err error) {
	t := s.table
	if s.text == nil {
		return t.body, false, nil
	}
	rows = append(buffer[:0], s.rest...)
	for size := max(t.chunkBytes, 2*len(rows)); ; size *= 2 {
		size = min(size, maxRowBytes)
		rows = slices.Grow(rows, size+1+slack-len(rows))
		var n int
		if t.source.at == nil {
			n, err = fillFromStream(ctx, s.text, rows[len(rows):size])
		} else {
			n, err = fill(s.text, rows[len(rows):size])
		}
		if err != nil {
			return nil, false, readFault(t.name, err)
		}
		if rows = rows[:len(rows)+n]; len(rows) < size {
			return terminated(rows), false, nil
		}
		if end := t.lastRowEnd(rows); end > 0 {
			s.rest = append(s.rest[:0], rows[end:]...)
			return rows[:end], true, nil
		}
		if size == maxRowBytes {
			return nil, false, lineError{rowTooLong().atLine(1)}
		}
	}
}

// keepTail remembers the end of a chunk whose last line is the given one.
func (s *splitter) keepTail(text []byte, lastLine int) {
	end := len(bytes.TrimRight(text, "\r\n\t ,;|"))
	if end == 0 {
		return
	}
	start := lastLineEnd(text, 0, max(0, end-max(1<<10, 32*s.table.width)))
	s.tail = append(s.tail[:0], text[start:end]...)
	s.tailLine = lastLine + 1 - countLines(text[start:])
}

func (s *splitter) lastRows() []record {
	rows, _ := s.table.records(terminated(s.tail), 0, s.tailLine, len(s.tail))
	return rows[max(0, len(rows)-footerRows):]
}

// lineError is an error whose line is counted from the start of its chunk.
type lineError struct{ fault *Error }

func (e lineError) Error() string { return e.fault.Error() }

// textChunk is one goroutine's reader of delimited text.
type textChunk struct {
	*rowParser
	all      *splitter
	buffer   []byte
	text     []byte
	missing  int // lines before the text that are missing values
	skipped  int // lines before those that are nothing
	position int64
}

func (c *textChunk) claim(ctx context.Context) (more bool, err error) {
	s := c.all
	c.buffer, more, err = s.next(ctx, c.buffer)
	c.text, c.missing, c.skipped, c.position = c.buffer, 0, 0, s.raw.count.Load()
	if !more {
		c.position = max(c.position, s.table.source.size)
	}
	if err != nil {
		c.skipped = s.blanks
	} else if s.table.width == 1 {
		c.holdBackBlanks()
	}
	return more, err
}

// holdBackBlanks leaves a chunk of one column with only the blank lines that lie between values.
func (c *textChunk) holdBackBlanks() {
	s, text := c.all, c.text
	const blank = " \t\r\n"
	last := len(bytes.TrimRight(text, blank))
	if last == 0 {
		c.text, s.blanks = nil, s.blanks+countLines(text)
		return
	}
	start, end := 0, afterLineEnd(text, last+bytes.IndexAny(text[last:], "\r\n"))
	if s.sawValues {
		c.missing = s.blanks
	} else {
		start = bytes.LastIndexAny(text[:len(text)-len(bytes.TrimLeft(text, blank))], "\r\n") + 1
		c.skipped = s.blanks + countLines(text[:start])
	}
	c.text, s.blanks, s.sawValues = text[start:end], countLines(text[end:]), true
}

func (c *textChunk) feed(ctx context.Context, worker Worker) error {
	return c.parse(ctx, worker, c.missing, c.text)
}

func (c *textChunk) settle(err error) error {
	s := c.all
	s.lines += c.skipped
	if relative, ok := err.(lineError); ok { //nolint:errorlint // never wrapped
		return relative.fault.in(s.table.name).atLine(s.lines + relative.fault.Line)
	}
	if err == nil {
		s.lines += c.line
		s.keepTail(c.text, s.lines)
		s.table.source.report(c.position, s.table.source.size)
	}
	return err
}
