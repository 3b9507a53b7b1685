// Package report writes results in each output format.
//
// A Document is one thing to report: a posterior, a plan, predictions and so on, each in its own file.
// It describes itself twice. For programs it gives fields to an encoder, which knows JSON, YAML and
// CSV. For people it gives headings, notes and grids to a page: a terminal, Markdown or HTML. Text
// from users is escaped by the encoder or the page, and never by a Document.
//
// Package digits writes numbers, and package plot draws the HTML report's figures.
package report

import (
	"bufio"
	"bytes"
	"io"
	"path/filepath"
	"strings"
)

// Format is an output format.
type Format string

// The formats.
const (
	Table    Format = "table"
	JSON     Format = "json"
	YAML     Format = "yaml"
	CSV      Format = "csv"
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// Formats lists every format.
func Formats() []Format { return []Format{Table, JSON, YAML, CSV, Markdown, HTML} }

// FormatOfFile returns the format that a file's extension stands for, if there is one. That can be none
// of Formats, so that text is never saved under a name that promises a workbook or a picture.
func FormatOfFile(path string) (Format, bool) {
	format, ok := map[string]Format{
		".json": JSON, ".jsonl": JSON, ".ndjson": JSON, ".yaml": YAML, ".yml": YAML, ".csv": CSV,
		".md": Markdown, ".markdown": Markdown, ".html": HTML, ".htm": HTML,
		".xlsx": "xlsx", ".parquet": "Parquet", ".gz": "gzip", ".pdf": "PDF", ".png": "PNG", ".svg": "SVG",
	}[strings.ToLower(filepath.Ext(path))]
	return format, ok
}

// forPrograms tells the formats that an encoder writes from those that a page lays out.
func (f Format) forPrograms() bool { return f == JSON || f == YAML || f == CSV }

// Document is one thing to report.
type Document interface {
	title() string
	// size is about how many lines the document takes.
	size() int
	csvHeader() []string
	encode(s *stream) error
	print(p page) error
}

// Writer writes documents of one kind, so that together they are valid in its format.
type Writer struct {
	out     *bufio.Writer
	format  Format
	colour  bool
	started bool
	swept   *sweepTable // of the model whose results are still coming
}

// heldBack is how many bytes of a document are kept until it is known to be whole.
const heldBack = 256 << 10

// NewWriter returns a Writer. Colour applies to the Table format alone.
func NewWriter(out io.Writer, format Format, colour bool) *Writer {
	return &Writer{out: bufio.NewWriterSize(out, heldBack), format: format, colour: colour}
}

// Write writes a document as it is computed. After an error the Writer must not be used again; a
// document that fails early leaves no output.
func (w *Writer) Write(document Document) error {
	w.introduce(document)
	if err := w.render(w.out, document); err != nil {
		return err
	}
	return w.out.Flush()
}

// Prepare does the work of Write ahead of time, where the document is small enough to hold, and
// returns the rest of that work. Calls to it may overlap each other and those to its results.
func (w *Writer) Prepare(document Document) (write func() error) {
	if result, ok := document.(Posterior); ok && result.Sweep.Name != "" && !w.format.forPrograms() {
		return w.prepareSwept(result)
	}
	if document.size() > blockElements {
		return func() error { return w.Write(document) }
	}
	var text bytes.Buffer
	err := w.render(&text, document)
	return func() error {
		if err != nil {
			return err
		}
		w.introduce(document)
		_, _ = text.WriteTo(w.out) // Flush returns the error
		return w.out.Flush()
	}
}

// prepareSwept holds a result back, since people compare a model's results best in one table.
func (w *Writer) prepareSwept(result Posterior) (write func() error) {
	swept, err := newSweptResult(result, w.newPage(nil))
	return func() error {
		if err == nil && w.swept != nil && w.swept.Model != result.Model {
			err = w.writeSwept()
		}
		if w.swept == nil {
			w.swept = &sweepTable{Posterior: swept.Posterior}
		}
		w.swept.results = append(w.swept.results, swept)
		return err
	}
}

func (w *Writer) writeSwept() error {
	table := w.swept
	if w.swept = nil; table == nil {
		return nil
	}
	return w.Write(table)
}

// Close ends the output, which stays empty if no document was written.
func (w *Writer) Close() error {
	if err := w.writeSwept(); err != nil {
		return err
	}
	if w.started && w.format == HTML {
		_, _ = w.out.WriteString(htmlFoot)
	}
	return w.out.Flush()
}

// introduce writes what comes before the first document, or between two.
func (w *Writer) introduce(document Document) {
	var text string
	switch _, oneLine := document.(briefTest); {
	case !w.started && w.format == CSV:
		text = string(appendCSVHeader(nil, document.csvHeader()))
	case !w.started && w.format == HTML:
		text = htmlHead(document.title())
	case w.started && (w.format == Markdown || w.format == Table && !oneLine):
		text = "\n"
	}
	_, _ = w.out.WriteString(text)
	w.started = true
}

func (w *Writer) render(out io.Writer, document Document) error {
	if w.format.forPrograms() {
		s := newStream(out, w.format)
		if err := document.encode(s); err != nil {
			return err
		}
		return s.close()
	}
	p := w.newPage(out)
	if err := document.print(p); err != nil {
		return err
	}
	return p.failure()
}

func (w *Writer) newPage(out io.Writer) page {
	switch w.format {
	case Markdown:
		return &markdownPage{printer: printer{out: out}}
	case HTML:
		return &htmlPage{printer: printer{out: out}}
	default:
		return &terminalPage{printer: printer{out: out}, colour: w.colour}
	}
}
