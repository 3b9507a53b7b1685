package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
)

// patience is how long a hover waits for a fit.
const patience = 500 * time.Millisecond

const stillFitting = "The model is still being fitted."

func (s *server) Hover(ctx context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	d := s.upToDate(params.TextDocument.URI)
	if d == nil {
		return nil, nil
	}
	r := d.latest
	jsonrpc2.Async(ctx) // later messages go ahead, so from here on the server's fields can change
	at := r.placeOf(r.offsetOf(params.Position))
	var description string
	switch {
	case at.name() == "":
	case at.before.is(tildes):
		description = describeFamilyNamed(s.familiesOf(r), at.text)
	case at.family != "" && at.startsArgument() && r.assigns(at.after):
		description = describeFamilyNamed(s.familiesOf(r), at.family)
	case !at.after.is(parentheses):
		// Summaries are computed on demand, and an edit breaks that work off.
		err := fault.Guard(func() error { description = r.describeName(at.name()); return nil })
		if err != nil && !r.outdated() {
			return nil, err
		}
	}
	if description == "" {
		return nil, nil
	}
	return &protocol.Hover{Contents: markdown(description), Range: new(r.rangeOf(at.Span))}, nil
}

func describeFamilyNamed(families []*dist.Family, name string) string {
	if family := dist.Find(families, name); family != nil {
		return describeFamily(family)
	}
	return ""
}

// describeName gives a name's posterior, or else its value and where that came from.
func (r *revision) describeName(name string) string {
	select {
	case <-r.done:
	case <-time.After(patience):
		return stillFitting
	}
	if r.result == nil {
		return ""
	}
	quantities := slices.DeleteFunc(slices.Clone(r.result.Quantities), func(q *runtime.Quantity) bool {
		return q.Name != name && q.Name != name+"^2"
	})
	if len(quantities) > 0 {
		return codeBlock("text", tabulate(r.result, quantities))
	}
	for _, value := range r.result.Values {
		if value.Name == name {
			return codeBlock("text", fmt.Sprintf("%s: %s, from %s", lang.QuoteName(name), value.Value, value.Origin))
		}
	}
	if slices.Contains(r.result.Unreported, name) {
		return "This has an element for each row of the data. `bayesrun run --show` lists them."
	}
	return ""
}

// tabulate writes the command's own report, for some quantities alone.
func tabulate(whole *runtime.Result, quantities []*runtime.Quantity) string {
	part := *whole
	part.Outline = runtime.Outline{Method: whole.Method}
	part.Quantities, part.Unreported = quantities, nil
	var table strings.Builder
	if err := report.NewWriter(&table, report.Table, false).Write(report.Posterior{Result: &part}); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(table.String())
}

func markdown(text string) *protocol.MarkupContent {
	return &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: text}
}

// codeBlock keeps names and labels from being read as Markdown, with a fence that they cannot close.
func codeBlock(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + language + "\n" + text + "\n" + fence
}
