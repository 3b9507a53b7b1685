package lsp

import (
	"context"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

const serverName = "bayesrun"

// server handles the editor's messages. They come one at a time, so its fields need no lock.
type server struct {
	protocol.UnimplementedServer

	library runtime.Library
	version string
	client  protocol.Client
	// lifetime outlasts each message, and bounds the background work.
	lifetime  context.Context
	stop      context.CancelCauseFunc
	phase     phase
	documents documents
}

type documents map[uri.URI]*document

func (s *server) Initialize(context.Context, *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.phase = serving
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: serverName, Version: protocol.NewOptional(s.version)},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: protocol.Boolean(true),
			},
			CompletionProvider:         &protocol.CompletionOptions{},
			HoverProvider:              protocol.Boolean(true),
			DocumentFormattingProvider: protocol.Boolean(true),
		},
	}, nil
}

func (s *server) Shutdown(context.Context) error {
	s.phase = shutDown
	for _, d := range s.documents {
		d.latest.cancel()
	}
	return nil
}

func (s *server) Exit(context.Context) error {
	if s.phase == shutDown {
		s.stop(nil)
	} else {
		s.stop(errNoShutdown)
	}
	return nil
}

func (s *server) DidOpen(_ context.Context, params *protocol.DidOpenTextDocumentParams) error {
	opened := params.TextDocument
	if s.documents[opened.URI] == nil {
		s.documents[opened.URI] = newDocument(opened.URI, s.client)
	}
	d := s.documents[opened.URI]
	s.revise(d, opened.Version, newText(d.name(), opened.Text))
	return nil
}

func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	d := s.documents[params.TextDocument.URI]
	for _, change := range params.ContentChanges {
		if whole, ok := change.(*protocol.TextDocumentContentChangeWholeDocument); ok && d != nil {
			s.revise(d, params.TextDocument.Version, newText(d.name(), whole.Text))
		}
	}
	return nil
}

func (s *server) DidSave(_ context.Context, params *protocol.DidSaveTextDocumentParams) error {
	s.upToDate(params.TextDocument.URI)
	return nil
}

func (s *server) DidClose(ctx context.Context, params *protocol.DidCloseTextDocumentParams) error {
	if d := s.documents[params.TextDocument.URI]; d != nil {
		delete(s.documents, d.uri)
		d.latest.cancel()
		d.publish(ctx, d.latest.version, nil)
	}
	return nil
}

// Formatting leaves a model that does not parse as it is. Its diagnostic says why.
func (s *server) Formatting(_ context.Context, params *protocol.DocumentFormattingParams) ([]protocol.TextEdit, error) {
	edits := []protocol.TextEdit{}
	d := s.documents[params.TextDocument.URI]
	if d == nil || d.latest.unreadable != nil {
		return edits, nil
	}
	source := d.latest.Source
	if formatted, err := lang.Format(source); err == nil && formatted != source.Text {
		edits = append(edits,
			protocol.TextEdit{Range: d.latest.rangeOf(lang.Span{End: len(source.Text)}), NewText: formatted})
	}
	return edits, nil
}

// revise gives a document a new text, and starts its analysis in place of the last one.
func (s *server) revise(d *document, version int32, text *text) {
	if d.latest != nil {
		d.latest.cancel()
	}
	ctx, cancel := context.WithCancel(s.lifetime)
	d.latest = &revision{
		text: text, version: version, dataFiles: findDataFiles(text),
		cancel: cancel, outdated: func() bool { return ctx.Err() != nil }, done: make(chan struct{}),
	}
	go (&analysis{library: s.library, document: d, revision: d.latest}).run(ctx)
}

// upToDate returns an open document, or nil. If its data have changed on disk, it is analysed again.
func (s *server) upToDate(location uri.URI) *document {
	d := s.documents[location]
	if d != nil && d.latest.dataChanged() {
		s.revise(d, d.latest.version, d.latest.text)
	}
	return d
}
