package tabular

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// Error is a fault in data, with its place. Any part of the place can be zero, for unknown.
type Error struct {
	File                      string
	Line, Column              int // from 1; Column counts fields, not characters
	Row                       int // from 1, in data whose rows are not its lines
	ColumnName, Message, Hint string
	Err                       error // the cause, if another error is
}

// Error gives the place and the message, and then the hint on a line of its own.
func (e *Error) Error() string {
	var text strings.Builder
	text.WriteString(e.File)
	if e.Line > 0 {
		fmt.Fprintf(&text, ":%d", e.Line)
		if e.Column > 0 {
			fmt.Fprintf(&text, ":%d", e.Column)
		}
	}
	if text.Len() > 0 {
		text.WriteString(": ")
	}
	if e.Row > 0 {
		fmt.Fprintf(&text, "row %d: ", e.Row)
	}
	if e.ColumnName != "" {
		fmt.Fprintf(&text, "column %s: ", e.ColumnName)
	}
	text.WriteString(e.Message)
	if e.Hint != "" {
		text.WriteString("\n" + e.Hint)
	}
	return text.String()
}

func (e *Error) Unwrap() error { return e.Err }

// fault makes an Error that its callers will place.
func fault(hint, format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (e *Error) in(file string) *Error {
	e.File = file
	return e
}

func (e *Error) atLine(line int) *Error {
	e.Line = line
	return e
}

func (e *Error) atRow(row int) *Error {
	e.Row = row
	return e
}

func (e *Error) atColumn(names []string, column int) *Error {
	e.Column = column + 1
	if column < len(names) {
		e.ColumnName = names[column]
	}
	return e
}

// readFault words an error met in reading a file.
func readFault(file string, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.in(file)
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return &Error{File: file, Message: "cannot read the file: " + path.Err.Error(), Err: err}
	}
	return &Error{
		File: file, Message: "the file is damaged or cut short (" + err.Error() + ")",
		Hint: "Save or copy it again.", Err: err,
	}
}

// quote shows a cell in a message.
func quote[T string | []byte](text T) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(string(text[:most]), "") + "…")
	}
	return strconv.Quote(string(text))
}
