package tabular

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const maxJSONBytes = 256 << 20

// readJSON reads a mapping of names to values, a data frame, or records: in a list, or one after another.
func (f *File) readJSON(isLines bool) error {
	text, err := f.source.all(maxJSONBytes, "JSON")
	if err != nil {
		return err
	}
	if err := f.readJSONText(quoteNonFinite(text), isLines); err != nil {
		return err
	}
	return nil
}

func (f *File) readJSONText(text []byte, isLines bool) *Error {
	r := newJSONReader(text)
	if r.PeekKind() == '{' && !isLines {
		members, err := r.mapping()
		if err != nil {
			return err
		}
		if r.PeekKind() != '{' { // only what follows the first mapping shows whether it is a record
			if err := r.end(); err != nil {
				return err
			}
			return f.readJSONMapping(r, members)
		}
		r.seek(0)
	}
	var records []jsonSpan
	var err *Error
	if r.PeekKind() == '[' {
		if records, err = r.list(); err == nil {
			err = r.end()
		}
	}
	for err == nil && r.more() {
		var record jsonSpan
		record, err = r.value()
		records = append(records, record)
	}
	if err != nil {
		return err
	}
	return f.tabulate(text, frameOfRecords(records))
}

func (f *File) readJSONMapping(r *jsonReader, members []jsonMember) *Error {
	if frame, err := findFrame(r, members); err != nil {
		return err
	} else if frame != nil {
		return f.tabulate(r.text, frame)
	}
	list := valueList{source: f.source}
	for _, member := range members {
		err := list.add(&Value{
			Name: string(member.key),
			line: func() int { return lineAt(r.text, member.start) },
			walk: func(to *flattener) *Error {
				own := newJSONReader(r.text)
				to.expect(bytes.Count(own.written(member.jsonSpan), []byte{','}) + 1)
				return own.flatten(member.jsonSpan, to)
			},
		})
		if err != nil {
			return err
		}
	}
	f.Values = list.values
	return nil
}

// flatten gives the elements of a value to a flattener.
func (r *jsonReader) flatten(value jsonSpan, to *flattener) *Error {
	written := r.written(value)
	switch {
	case written[0] == '{':
		return nestedMapping()
	case written[0] != '[':
		return to.element(scalarOf(written))
	}
	return to.list(func() *Error {
		// The decoder has checked the text, so a list without strings or lists in it is just its commas.
		inside := bytes.TrimSpace(written[1 : len(written)-1])
		lacks := func(c byte) bool { return bytes.IndexByte(inside, c) < 0 }
		if len(inside) > 0 && every([]byte(`"[{`), lacks) {
			for item := range bytes.SplitSeq(inside, []byte{','}) {
				if err := to.element(scalarOf(bytes.TrimSpace(item))); err != nil {
					return err
				}
			}
			return nil
		}
		nested := newJSONReader(r.text)
		return r.seek(value.start).eachItem(func(item jsonSpan) *Error { return nested.flatten(item, to) })
	})
}

// quoteNonFinite makes JSON of the bare NaN and Infinity that Python and Stan write.
func quoteNonFinite(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Inf")) {
		return text
	}
	words := [...][2]string{{"NaN", "null"}, {"Infinity", `"Infinity"`}, {"Inf", `"Inf"`}}
	mended, inString := make([]byte, 0, len(text)), false
next:
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\' && i+1 < len(text):
			mended, i = append(mended, c), i+1
		case !inString && (c == 'N' || c == 'I'):
			for _, word := range words {
				if bytes.HasPrefix(text[i:], []byte(word[0])) {
					// The sign makes no difference: the one is missing, and the other is refused.
					mended, i = append(bytes.TrimSuffix(mended, []byte("-")), word[1]...), i+len(word[0])-1
					continue next
				}
			}
		}
		mended = append(mended, text[i])
	}
	return mended
}

// jsonSpan is the place of a value in the text.
type jsonSpan struct{ start, end int32 }

type jsonMember struct {
	key []byte
	jsonSpan
}

// jsonReader decodes a text in memory from any value on, without copying it.
type jsonReader struct {
	jsontext.Decoder
	text   []byte
	from   int32
	buffer bytes.Buffer
}

func newJSONReader(text []byte) *jsonReader { return (&jsonReader{text: text}).seek(0) }

func (r *jsonReader) seek(start int32) *jsonReader {
	// Repeated names and bad text are refused where they are used, in words that say what to do.
	r.from, r.buffer = start, *bytes.NewBuffer(r.text[start:])
	r.Reset(&r.buffer, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return r
}

func (r *jsonReader) offset() int32 { return r.from + int32(r.InputOffset()) }

func (r *jsonReader) written(value jsonSpan) []byte { return r.text[value.start:value.end] }

// kind is the first byte of a value.
func (r *jsonReader) kind(value jsonSpan) byte { return r.text[value.start] }

// value checks the next value, and passes over it.
func (r *jsonReader) value() (jsonSpan, *Error) {
	written, err := r.ReadValue()
	return jsonSpan{r.offset() - int32(len(written)), r.offset()}, r.syntaxFault(err)
}

// eachItem visits the values between the next bracket and the one that closes it. A key counts as one.
func (r *jsonReader) eachItem(visit func(jsonSpan) *Error) *Error {
	if _, err := r.ReadToken(); err != nil {
		return r.syntaxFault(err)
	}
	for next := r.PeekKind(); next != ']' && next != '}'; next = r.PeekKind() {
		item, err := r.value()
		if err == nil {
			err = visit(item)
		}
		if err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return r.syntaxFault(err)
}

func (r *jsonReader) eachMember(visit func(jsonMember) *Error) *Error {
	var key jsonSpan
	return r.eachItem(func(item jsonSpan) *Error {
		if key.end == 0 {
			key = item
			return nil
		}
		member := jsonMember{scalarOf(r.written(key)), item}
		key = jsonSpan{}
		return visit(member)
	})
}

func (r *jsonReader) list() (items []jsonSpan, err *Error) {
	err = r.eachItem(func(item jsonSpan) *Error {
		if items = append(items, item); len(items) > maxElements {
			return tooManyElements()
		}
		return nil
	})
	return items, err
}

func (r *jsonReader) mapping() (members []jsonMember, err *Error) {
	err = r.eachMember(func(member jsonMember) *Error {
		if members = append(members, member); len(members) > maxElements {
			return tooManyElements()
		}
		return nil
	})
	return members, err
}

func (r *jsonReader) rest() []byte { return bytes.TrimLeft(r.text[r.offset():], " \t\r\n") }

func (r *jsonReader) more() bool { return len(r.rest()) > 0 }

func (r *jsonReader) end() *Error {
	if !r.more() {
		return nil
	}
	return r.faultAt(int32(len(r.text)-len(r.rest())), "expected the end of the file")
}

func (r *jsonReader) syntaxFault(err error) *Error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return r.faultAt(r.from+int32(syntax.ByteOffset), syntax.Err.Error())
	}
	return r.faultAt(int32(len(r.text)), "the file ends too soon")
}

func (r *jsonReader) faultAt(offset int32, cause string) *Error {
	err := fault("", "this is not valid JSON: %s", cause).atLine(lineAt(r.text, offset))
	err.Column = int(offset) - bytes.LastIndexAny(r.text[:offset], "\r\n")
	return err
}

func lineAt(text []byte, offset int32) int { return countLines(text[:offset]) + 1 }

// scalarOf returns the text of a string, a number or a word that has been checked. That of null is empty.
func scalarOf(written []byte) []byte {
	switch {
	case written[0] == 'n':
		return nil
	case written[0] != '"':
		return written
	case bytes.IndexByte(written, '\\') < 0 || !utf8.Valid(written): // bad text is kept, to be refused if it is used
		return written[1 : len(written)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, written) // half a surrogate pair becomes U+FFFD
	return text
}
