package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Completion offers all that can stand at a place, best first. The editor filters it by what is typed.
func (s *server) Completion(_ context.Context, params *protocol.CompletionParams) (protocol.CompletionResult, error) {
	d := s.upToDate(params.TextDocument.URI)
	if d == nil {
		return &protocol.CompletionList{}, nil
	}
	offset := d.latest.offsetOf(params.Position)
	at := d.latest.placeOf(offset)
	typed := lang.Span{Start: at.Start, End: offset}
	if len(at.text) > 1 && at.inBackticks() && strings.HasSuffix(at.text, "`") {
		typed.End = at.End // the editor has closed the backticks
	}
	// Until the data have been opened, the editor should ask again. They may open while the offers are made.
	opened := d.columns.Load() != nil
	o := offers{replaced: d.latest.rangeOf(typed), seen: map[string]bool{}}
	switch {
	case at.kind != noWord && at.kind != nameWord:
	case at.before.is(tildes):
		o.addFamilies(s.familiesOf(d.latest))
	case at.followsOperand():
		o.addKeywords("for", "in", "where", "and", "or")
	default:
		if at.family != "" && at.startsArgument() {
			if family := dist.Find(s.familiesOf(d.latest), at.family); family != nil {
				o.addArguments(family, at.given)
			}
		}
		o.addNames(d, at)
		if at.startsStatement() {
			o.addKeywords(statementKeywords...)
		}
		for _, name := range compiler.FunctionNames() {
			o.add(protocol.CompletionItem{Label: name, Kind: protocol.CompletionItemKindFunction})
		}
	}
	return &protocol.CompletionList{IsIncomplete: !opened, Items: o.items}, nil
}

// offers gathers completions in order, each once.
type offers struct {
	replaced protocol.Range
	seen     map[string]bool
	items    []protocol.CompletionItem
}

func (o *offers) add(item protocol.CompletionItem) {
	if o.seen[item.Label] {
		return
	}
	o.seen[item.Label] = true
	item.TextEdit = &protocol.TextEdit{Range: o.replaced, NewText: item.Label}
	item.SortText = protocol.NewOptional(fmt.Sprintf("%08d", len(o.items)))
	o.items = append(o.items, item)
}

func (o *offers) addKeywords(keywords ...string) {
	for _, keyword := range keywords {
		o.add(protocol.CompletionItem{Label: keyword, Kind: protocol.CompletionItemKindKeyword})
	}
}

func (o *offers) addFamilies(families []*dist.Family) {
	for _, family := range families {
		o.add(protocol.CompletionItem{
			Label: family.Name, Kind: protocol.CompletionItemKindClass,
			Detail: protocol.NewOptional(compiler.Signature(family)), Documentation: markdown(describeFamily(family)),
		})
	}
}

func (o *offers) addArguments(family *dist.Family, given []string) {
	for _, a := range argumentsOf(family) {
		if slices.ContainsFunc(a.spellings, func(name string) bool { return slices.Contains(given, name) }) {
			continue
		}
		for _, name := range a.spellings {
			o.add(protocol.CompletionItem{Label: name + "=", Kind: protocol.CompletionItemKindProperty,
				Documentation: markdown(a.meaning)})
		}
	}
}

// addNames offers the data's columns and the model's own names, apart from the one being typed.
func (o *offers) addNames(d *document, at place) {
	if columns := d.columns.Load(); columns != nil {
		for _, c := range *columns {
			o.addName(c.name, at,
				protocol.CompletionItem{Kind: protocol.CompletionItemKindField, Detail: protocol.NewOptional(c.file)})
		}
	}
	for _, w := range d.latest.variables() {
		if !o.seen[w.text] && w.Span != at.Span && w.name() != "" {
			o.addName(w.name(), at, protocol.CompletionItem{Kind: protocol.CompletionItemKindVariable})
		}
	}
}

// addName lets a name be found whether or not a backtick has been typed.
func (o *offers) addName(name string, at place, item protocol.CompletionItem) {
	item.Label = lang.QuoteName(name)
	if at.inBackticks() {
		name = "`" + name
	}
	item.FilterText = protocol.NewOptional(name)
	o.add(item)
}
