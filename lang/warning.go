package lang

import "fmt"

// WarningKind says what a Warning is about.
type WarningKind int

// The kinds of warning.
const (
	ModelWarning    WarningKind = iota // the model may not say what its author meant
	DataWarning                        // rows are left out, absent or counted twice
	AccuracyWarning                    // a result falls short of its method's accuracy
	OmissionWarning                    // a part of the report could not be made
)

// Warning is something that the reader of a result should know, and that does not stop the work.
type Warning struct {
	Kind    WarningKind
	Message string
	// Span and Line are its place in the model. Line starts at 1, and is 0 if it has no place.
	Span Span
	Line int
	// Model names the model, in a result that covers several.
	Model string
}

// Warnf makes a Warning that has no place in the model.
func Warnf(kind WarningKind, format string, args ...any) Warning {
	return Warning{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Warnf makes a Warning about a part of the source.
func (s *Source) Warnf(kind WarningKind, at Span, format string, args ...any) Warning {
	warning := Warnf(kind, format, args...)
	warning.Span = at
	warning.Line, _ = s.Position(at.Start)
	return warning
}

// String gives the warning as reports print it.
func (w Warning) String() string {
	text := w.Message
	if w.Line > 0 {
		text = fmt.Sprintf("line %d: %s", w.Line, text)
	}
	if w.Model != "" {
		text = w.Model + ": " + text
	}
	return text
}

// WarningTexts returns the String of each warning.
func WarningTexts(warnings []Warning) []string {
	texts := make([]string, len(warnings))
	for i, warning := range warnings {
		texts[i] = warning.String()
	}
	return texts
}
