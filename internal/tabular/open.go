package tabular

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
)

// Options says how to read a file.
type Options struct {
	Encoding string // of text without a byte-order mark; UTF-8 if empty
	Sheet    string // of a workbook
	// Missing, unless it is empty, replaces the usual marks of a missing value, such as NA. An empty cell and a
	// format's own null are always missing.
	Missing []string
	Stdin   io.Reader // what "-" reads; os.Stdin if nil
	// Progress, if not nil, is told how far a scan has come, in bytes or rows. The total is 0 if unknown.
	// One scan's calls never overlap.
	Progress func(name string, done, total int64)
}

// Open opens a data file, or standard input for "-". Of a table that streams, it reads only the start.
func Open(path string, opts Options) (*File, error) {
	s, err := openSource(path, opts)
	f := &File{Name: s.name, source: s}
	if err == nil {
		err = f.read(opts)
	}
	if err != nil {
		_ = s.close() // the first error is the one to report
		return nil, readFault(s.name, err)
	}
	if f.Table != nil {
		f.Table = Stack(f.Table)
	}
	return f, nil
}

// Close releases the file. Its table cannot be scanned afterwards.
func (f *File) Close() error {
	if f.source == nil {
		return nil
	}
	return f.source.close()
}

// Spool lets a table from a pipe be scanned more than once, by copying it to a temporary file that
// cannot be left behind. It must come before the first Scan. For other data it does nothing.
func (f *File) Spool() error {
	if f.source == nil || !f.source.streamsRows {
		return nil
	}
	if err := f.source.spool(); err != nil {
		return readFault(f.Name, err)
	}
	return nil
}

func (f *File) read(opts Options) (err error) {
	s := f.source
	const magicBytes = 8
	magic, _, err := s.head(magicBytes)
	if s.gzipped = bytes.HasPrefix(magic, []byte("\x1f\x8b")); s.gzipped {
		magic, _, err = s.head(magicBytes)
	}
	if err != nil {
		return err
	}
	extension := extensionOf(s.name)
	if open := binaryFormat(magic); open != nil {
		if s.gzipped {
			return fault("Unpack it first.", "only text can be read through gzip")
		}
		if err = s.spool(); err == nil {
			f.Table, err = open(s, opts)
		}
		return err
	}
	if err := errors.Join(refuseForeign(magic, extension), s.chooseEncoding(magic, opts.Encoding)); err != nil {
		return err
	}
	head, whole, err := s.head(sampleBytes)
	if err != nil {
		return err
	}
	start := bytes.TrimSpace(bytes.TrimPrefix(head, []byte(byteOrderMark)))
	named := extension == ".csv" || extension == ".tsv"
	switch {
	case len(start) == 0 && whole:
		return fault("", "the file is empty")
	case bytes.IndexByte(start[:min(len(start), 4)], 0) >= 0:
		return fault(encodingHint, "the file is not UTF-8 text")
	case extension == ".yaml" || extension == ".yml":
		return f.readYAML()
	case extension == ".jsonl" || extension == ".ndjson":
		return f.readJSON(true)
	case extension == ".json" || !named && looksLikeJSON(start):
		return f.readJSON(false)
	case !named && looksLikeYAML(start):
		return f.readYAML()
	}
	s.streamsRows = true
	f.Table, err = openDelimited(s, head, whole)
	return err
}

// extensionOf is in lower case, and looks through gzip's.
func extensionOf(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

func binaryFormat(magic []byte) func(*source, Options) (Table, error) {
	switch rest, isMarked := bytes.CutPrefix(magic, []byte("PAR1")); {
	case isMarked && len(rest) > 0 && rest[0] < ' ' && rest[0] != '\t' && !isLineEnd(rest[0]):
		return openParquet // and not text whose first column is PAR1
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return openWorkbook
	}
	return nil
}

// refuseForeign names the formats that are most often mistaken for ones that can be read.
func refuseForeign(magic []byte, extension string) error {
	const hint = "Save the data as CSV (which can be gzipped), Parquet or xlsx."
	for _, format := range [...]struct{ magic, name string }{
		{"\xd0\xcf\x11\xe0", "an old-style (.xls) or password-protected workbook"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd"},
		{"\xfd7zXZ", "compressed with xz"},
		{"BZh91AY", "compressed with bzip2"},
		{"ARROW1\x00", "an Arrow (Feather) file"},
		{"SQLite f", "an SQLite database"},
		{"\x89HDF", "an HDF5 file"},
		{"\x93NUMPY", "a NumPy array"},
		{"X\n\x00\x00", "an R data file"},
		{"RDX3\n", "an R data file"},
		{"$FL2", "an SPSS file"},
		{"HEADER R", "a SAS transport file"},
		{"<stata_d", "a Stata file"},
		{"%PDF-", "a PDF document"},
		{"<!DOCTYP", "a web page"},
		{"<?xml", "XML"},
	} {
		if bytes.HasPrefix(magic, []byte(format.magic)) {
			return fault(hint, "the file is %s, which cannot be read", format.name)
		}
	}
	if extension == ".sas7bdat" {
		return fault(hint, "the file is a SAS data set, which cannot be read")
	}
	if extension == ".xlsx" || extension == ".parquet" {
		return fault("Save it again, or rename it if it is text.",
			"the file is not the %s file that its name says", extension[1:])
	}
	return nil
}

func looksLikeJSON(start []byte) bool {
	if len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return false
	}
	next := bytes.TrimSpace(start[1:])
	return len(next) == 0 || bytes.IndexByte([]byte(`"{[]}`), next[0]) >= 0
}

// looksLikeYAML reports whether every line at the margin is a key or an item of a list.
func looksLikeYAML(start []byte) bool {
	keys := 0
	for line := range bytes.FieldsFuncSeq(start, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = bytes.TrimRight(line, " ")
		switch {
		case len(line) == 0 || bytes.IndexByte([]byte("# ]"), line[0]) >= 0 || string(line) == "---":
		case bytes.Contains(line, []byte(": ")) && !bytes.ContainsAny(line[:bytes.IndexByte(line, ':')], ",;\t"),
			bytes.HasSuffix(line, []byte(":")), bytes.HasPrefix(line, []byte("- ")):
			keys++
		default:
			return keys >= maxPreamble
		}
	}
	return keys > 0
}
