package lsp

import (
	"errors"
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/display"
)

// findings is what an analysis has found so far.
type findings struct {
	err          error
	warnings     []lang.Warning
	expectations []display.Expectation
	// provisional says that the findings may not hold once the model is given data.
	provisional bool
}

const dataAdvice = `The editor sees only the data that the model names, as in: data "file.csv"`

func (r *revision) diagnostics(found findings) (list []protocol.Diagnostic) {
	add := func(span lang.Span, severity protocol.DiagnosticSeverity, message string, provisional bool) {
		if provisional {
			severity, message = protocol.DiagnosticSeverityInformation, message+"\n"+dataAdvice
		}
		list = append(list, protocol.Diagnostic{
			Range: r.rangeOf(span), Severity: severity, Source: protocol.NewOptional(serverName),
			Message: protocol.String(message),
		})
	}
	if found.err != nil {
		span, message := r.locate(found.err)
		add(span, protocol.DiagnosticSeverityError, message, found.provisional)
	}
	for _, warning := range found.warnings {
		at := r.lineSpan(max(warning.Line, 1))
		add(at, protocol.DiagnosticSeverityWarning, warning.Message, found.provisional && warning.Line == 0)
	}
	for _, e := range found.expectations {
		if !e.Holds() {
			got := digits.Trim(digits.Significant(e.Got, 10))
			add(r.lineSpan(e.Line), protocol.DiagnosticSeverityWarning,
				fmt.Sprintf("%s is %s, not %s", e.Subject, got, e.Demand()), found.provisional)
		}
	}
	return list
}

// firstUse returns the place of the model's first use statement, or else its first line.
func (r *revision) firstUse() lang.Span {
	if file, err := lang.Parse(r.Source); err == nil {
		for _, statement := range file.Statements {
			if use, ok := statement.(*lang.Use); ok {
				return use.Span
			}
		}
	}
	return r.lineSpan(1)
}

// locate puts a fault in data at the statement that names the file, and one with no place on the first line.
func (r *revision) locate(err error) (at lang.Span, message string) {
	at, message = r.lineSpan(1), err.Error()
	if fault, ok := errors.AsType[*lang.Diagnostic](err); ok {
		if message = strings.TrimSpace(fault.Message + "\n" + fault.Hint); fault.Source != nil {
			at = fault.Span
		}
		if fault.Source != nil && fault.Source.Name != r.Name { // in a file that the model uses
			at, message = r.firstUse(), strings.TrimSpace(fault.Headline()+"\n"+fault.Hint)
		}
	}
	if fault, ok := errors.AsType[*data.Error](err); ok {
		for k, file := range r.dataFiles {
			if k == 0 || file.path == fault.File {
				at = file.statement
			}
		}
	}
	return at, message
}
