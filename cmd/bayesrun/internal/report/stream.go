package report

import "io"

// stream writes one document for programs: its own fields through fields, and its lists piece by piece.
type stream struct {
	printer
	format    Format
	own       encoder // the document's fields that are not written yet
	listEmpty bool
}

func newStream(out io.Writer, format Format) *stream {
	s := &stream{printer: printer{out: out}, format: format, own: encoder{format: format, empty: true}}
	s.own.raw(s.syntax("{", "---"))
	return s
}

func (s *stream) syntax(json, yaml string) string {
	if s.format == YAML {
		return yaml
	}
	return json
}

// fields writes fields of the document itself, which CSV leaves out.
func (s *stream) fields(write func(e *encoder)) { write(&s.own) }

func (s *stream) flush() {
	if s.format != CSV {
		s.write(s.own.buffer)
	}
	s.own.restart()
}

// list writes a field whose records come from calls that fill makes to records.
func (s *stream) list(name string, fill func() error) error {
	s.own.key(name)
	if s.format == YAML {
		s.own.buffer = s.own.buffer[:len(s.own.buffer)-len(" ")]
	}
	s.own.raw(s.syntax("[", ""))
	s.flush()
	s.listEmpty = true
	if err := fill(); err != nil {
		return err
	}
	if s.listEmpty {
		s.own.raw(s.syntax("", " []"))
	}
	s.own.raw(s.syntax("]", ""))
	return s.failure()
}

// shortList writes a list of n records, whose fields come from record.
func (s *stream) shortList(name string, n int, record func(e *encoder, i int)) error {
	return s.list(name, func() error {
		e := encoder{format: s.format}
		for i := range n {
			e.beginRecord()
			record(&e, i)
			e.endRecord()
		}
		return s.records(e.buffer)
	})
}

// records adds a run of encoded records to the current list.
func (s *stream) records(encoded []byte) error {
	if s.listEmpty && len(encoded) > 0 {
		s.listEmpty = false
		if s.format == JSON {
			encoded = encoded[len(","):]
		}
	}
	s.write(encoded)
	return s.failure()
}

func (s *stream) close() error {
	s.own.raw(s.syntax("}\n", "\n"))
	s.flush()
	return s.failure()
}

// printer writes text and remembers the first failure.
type printer struct {
	out io.Writer
	err error
}

func (p *printer) write(text []byte) {
	if p.err == nil {
		_, p.err = p.out.Write(text)
	}
}

func (p *printer) print(texts ...string) {
	for _, text := range texts {
		if p.err == nil {
			_, p.err = io.WriteString(p.out, text)
		}
	}
}

func (p *printer) failure() error { return p.err }
