package tabular

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sampleBytes is how much of a file is read to learn its layout, unless its lines are very long.
const sampleBytes = 64 << 10

// source is a file's bytes: in memory, on disk, or in a stream that can be read once.
type source struct {
	name     string
	progress func(name string, done, total int64)
	missing  *missingMarks
	file     *os.File // to close; can be nil

	at   io.ReaderAt // nil for a stream
	size int64       // of at

	stream io.Reader
	seen   bytes.Buffer // what Open took from the stream
	spent  atomic.Bool

	// streamsRows says that a scan reads the bytes, which were not all taken when the file was opened.
	streamsRows bool
	gzipped     bool
	encoding    encoding.Encoding // nil for UTF-8
}

func openSource(path string, opts Options) (*source, error) {
	s := &source{name: path, progress: opts.Progress, missing: newMissingMarks(opts.Missing)}
	if path == "-" {
		s.name, s.stream = "standard input", opts.Stdin
		if s.stream == nil {
			s.stream = os.Stdin
		}
		return s, nil
	}
	var err error
	if s.file, err = os.Open(path); err != nil {
		return s, err
	}
	info, err := s.file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fault("Name a file in it.", "this is a folder, not a data file")
	case !info.Mode().IsRegular():
		s.stream = s.file
	case info.Size() > sampleBytes:
		s.at, s.size = s.file, info.Size()
	default:
		// A batch of small files should not hold a descriptor for each.
		content := make([]byte, info.Size())
		_, err = io.ReadFull(s.file, content)
		s.at, s.size = bytes.NewReader(content), info.Size()
		err = errors.Join(err, s.close())
	}
	return s, err
}

func (s *source) close() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// newSchema starts the table of a source. hasNull says that its format has a null of its own.
func (s *source) newSchema(hasNull bool) schema {
	return schema{name: s.name, style: cellStyle{hasNull: hasNull, missing: s.missing}}
}

func (s *source) report(done, total int64) {
	if s.progress != nil {
		s.progress(s.name, done, total)
	}
}

// peek reads from the start, and uses nothing up.
func (s *source) peek() io.Reader {
	if s.at != nil {
		return io.NewSectionReader(s.at, 0, s.size)
	}
	return io.MultiReader(bytes.NewReader(s.seen.Bytes()), io.TeeReader(s.stream, &s.seen))
}

// take reads from the start, and uses a stream up.
func (s *source) take() (io.Reader, error) {
	if s.at != nil {
		return s.peek(), nil
	}
	if s.spent.Swap(true) {
		return nil, fault("Save it to a file, and name that.",
			"the data is needed a second time, but a pipe can be read only once")
	}
	return io.MultiReader(&s.seen, s.stream), nil
}

// spool moves a stream to a temporary file.
func (s *source) spool() error {
	if s.at != nil {
		return nil
	}
	stream, err := s.take()
	if err != nil {
		return err
	}
	file, err := createNamelessFile()
	if err != nil {
		return spoolFault(err)
	}
	if s.size, err = io.Copy(file, stream); err != nil {
		return spoolFault(errors.Join(err, file.Close()))
	}
	err = s.close()
	s.file, s.at = file, file
	return err
}

func spoolFault(err error) *Error {
	return fault("Save the data to a file and name that, or set TMPDIR to a folder with room.",
		"cannot keep a temporary copy: %v", err)
}

// chooseEncoding goes by a byte-order mark, else by the name that the user gave.
func (s *source) chooseEncoding(start []byte, name string) error {
	if name != "" {
		named, err := htmlindex.Get(name)
		if err != nil || named == encoding.Replacement {
			return fault("Use a name such as utf-8, utf-16le, windows-1252, iso-8859-2, macintosh,"+
				" shift_jis, gbk, big5 or euc-kr.",
				"--encoding %s is not a known encoding", name)
		}
		if named != unicode.UTF8 && !bytes.HasPrefix(start, []byte(byteOrderMark)) {
			s.encoding = named
		}
	}
	if bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff")) {
		s.encoding = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	}
	return nil
}

const byteOrderMark = "\ufeff"

// text unpacks and decodes the source's bytes.
func (s *source) text(raw io.Reader) (io.Reader, error) {
	if s.gzipped {
		var err error
		if raw, err = gzip.NewReader(bufio.NewReaderSize(raw, 32<<10)); err != nil {
			return nil, err
		}
	}
	if s.encoding != nil {
		raw = transform.NewReader(raw, s.encoding.NewDecoder())
	}
	return raw, nil
}

// head returns the first bytes of the text, and whether they are all of it.
func (s *source) head(most int) (head []byte, whole bool, err error) {
	text, err := s.text(s.peek())
	if err != nil {
		return nil, false, err
	}
	head, err = s.readUpTo(text, most)
	return head, len(head) < most, err
}

// all returns the whole text, without any byte-order mark, or refuses one of more than limit bytes.
func (s *source) all(limit int, format string) (content []byte, err error) {
	if err := s.spoolIfLong(limit); err != nil {
		return nil, err
	}
	text, err := s.text(s.peek())
	if err != nil {
		return nil, err
	}
	// Measuring first keeps a small file that unpacks to a huge one out of memory.
	size := s.size
	if !s.isPlain() {
		if size, err = io.Copy(io.Discard, io.LimitReader(text, int64(limit)+1)); err != nil {
			return nil, err
		}
	}
	if size > int64(limit) {
		return nil, fault(unlimitedHint, "the text is larger than the limit of %d MiB for %s", limit>>20, format)
	}
	if text, err = s.text(s.peek()); err != nil {
		return nil, err
	}
	content = make([]byte, size)
	_, err = io.ReadFull(text, content)
	s.seen = bytes.Buffer{}
	return bytes.TrimPrefix(content, []byte(byteOrderMark)), err
}

// spoolIfLong moves a long stream to disk, up to where its text has surely passed the limit.
func (s *source) spoolIfLong(limit int) error {
	const long = 16 << 20
	if s.at != nil || limit < long {
		return nil
	}
	if n, err := io.Copy(io.Discard, io.LimitReader(s.peek(), long)); err != nil || n < long {
		return err
	}
	s.stream = io.LimitReader(s.stream, 2*int64(limit)) // UTF-16 has two bytes for each of text
	return s.spool()
}

const unlimitedHint = "Save a table of this size as CSV or Parquet, which have no limit."

// isPlain reports whether the source's size is known to be that of its text.
func (s *source) isPlain() bool { return s.at != nil && !s.gzipped && s.encoding == nil }

// readUpTo leaves room after the bytes for a line end and for slack.
func (s *source) readUpTo(text io.Reader, most int) ([]byte, error) {
	var content []byte
	size := 4 << 10
	if s.isPlain() {
		size = int(s.size) + 1
	}
	for ; ; size *= 4 {
		size = min(size, most)
		content = append(make([]byte, 0, size+1+slack), content...)
		n, err := fill(text, content[len(content):size])
		if content = content[:len(content)+n]; err != nil || len(content) < size || size == most {
			return content, err
		}
	}
}

// fill reads until the buffer is full or the input ends. Unlike io.ReadFull, it tells the end of the
// input from the io.ErrUnexpectedEOF of a truncated gzip file.
func fill(from io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = from.Read(buffer[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// fillFromStream is fill for an input that can block for ever. The buffer is lost if ctx ends.
func fillFromStream(ctx context.Context, from io.Reader, buffer []byte) (int, error) {
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = fill(from, buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// countingReader counts the bytes read, for progress.
type countingReader struct {
	io.Reader
	count atomic.Int64
}

func (c *countingReader) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	c.count.Add(int64(n))
	return n, err
}
