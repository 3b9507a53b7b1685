package lsp

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/bayesrun/bayesrun/runtime"
)

// editor is a client with one model open. In the text that it is given, ‸ marks the cursor.
type editor struct {
	protocol.UnimplementedClient
	t       *testing.T
	conn    jsonrpc2.Conn
	server  protocol.Server
	served  chan error
	folder  string
	model   protocol.TextDocumentIdentifier
	version int32
	cursor  protocol.Position

	lock      sync.Mutex
	published *protocol.PublishDiagnosticsParams
}

func newEditor(t *testing.T) *editor { return newEditorWith(t, runtime.Builtin()) }

func newEditorWith(t *testing.T, library runtime.Library) *editor {
	t.Helper()
	e := connect(t, library)
	e.check(e.initialize())
	return e
}

func (e *editor) initialize() error {
	_, err := e.server.Initialize(e.t.Context(), &protocol.InitializeParams{})
	return err
}

// connect starts a server, and sends it nothing.
func connect(t *testing.T, library runtime.Library) *editor {
	t.Helper()
	ours, theirs := net.Pipe()
	e := &editor{t: t, folder: filepath.Join(t.TempDir(), "é 模型"), served: make(chan error, 1)}
	e.check(os.Mkdir(e.folder, 0o700))
	e.model.URI = uri.File(filepath.Join(e.folder, "model.bayes"))
	go func() { e.served <- Serve(t.Context(), library, "test", theirs, theirs) }()
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewStream(ours), jsonrpc2.WithCodec(codec{}))
	e.conn.Go(t.Context(), protocol.ClientHandler(e, jsonrpc2.MethodNotFoundHandler))
	e.server = protocol.ServerDispatcher(e.conn)
	t.Cleanup(func() { _ = ours.Close() })
	return e
}

func (e *editor) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.lock.Lock()
	defer e.lock.Unlock()
	e.published = params
	return nil
}

func (e *editor) saveFile(name, content string) {
	e.t.Helper()
	e.check(os.WriteFile(filepath.Join(e.folder, name), []byte(content), 0o600))
}

// write opens the model or replaces its text.
func (e *editor) write(marked string) *editor {
	e.t.Helper()
	before, after, _ := strings.Cut(marked, "‸")
	lines := strings.Split(before, "\n")
	e.cursor = protocol.Position{Line: uint32(len(lines) - 1),
		Character: uint32(len(utf16.Encode([]rune(lines[len(lines)-1]))))}
	if e.version++; e.version == 1 {
		e.check(e.server.DidOpen(e.t.Context(), &protocol.DidOpenTextDocumentParams{
			TextDocument: protocol.TextDocumentItem{URI: e.model.URI, LanguageID: "bayes", Version: 1,
				Text: before + after},
		}))
		return e
	}
	e.check(e.server.DidChange(e.t.Context(), &protocol.DidChangeTextDocumentParams{
		TextDocument:   protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.model, Version: e.version},
		ContentChanges: []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: before + after}},
	}))
	return e
}

// await fails the test only where the server has hung.
func (e *editor) await(what string, happened func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("still waiting for %s", what)
		}
	}
}

// diagnostics waits until the current text has count of them.
func (e *editor) diagnostics(count int) (list []protocol.Diagnostic) {
	e.t.Helper()
	e.await("diagnostics", func() bool {
		e.lock.Lock()
		defer e.lock.Unlock()
		if e.published == nil {
			return false
		}
		version, _ := e.published.Version.Get()
		list = e.published.Diagnostics
		return version == e.version && len(list) == count
	})
	return list
}

func (e *editor) atCursor() protocol.TextDocumentPositionParams {
	return protocol.TextDocumentPositionParams{TextDocument: e.model, Position: e.cursor}
}

func (e *editor) hoverNow() string {
	e.t.Helper()
	hover, err := e.server.Hover(e.t.Context(), &protocol.HoverParams{TextDocumentPositionParams: e.atCursor()})
	if e.check(err); hover == nil {
		return ""
	}
	return hover.Contents.(*protocol.MarkupContent).Value
}

// hover waits for the fit.
func (e *editor) hover() (shown string) {
	e.t.Helper()
	e.await("the fit", func() bool {
		shown = e.hoverNow()
		return shown != stillFitting
	})
	return shown
}

// complete waits for the data's names.
func (e *editor) complete() (labels []string, items map[string]protocol.CompletionItem) {
	e.t.Helper()
	var list *protocol.CompletionList
	e.await("the columns", func() bool {
		result, err := e.server.Completion(e.t.Context(),
			&protocol.CompletionParams{TextDocumentPositionParams: e.atCursor()})
		e.check(err)
		list = result.(*protocol.CompletionList)
		return !list.IsIncomplete
	})
	items = map[string]protocol.CompletionItem{}
	for _, item := range list.Items {
		labels, items[item.Label] = append(labels, item.Label), item
	}
	return labels, items
}

func onLine(line, from, to uint32) protocol.Range {
	return protocol.Range{Start: protocol.Position{Line: line, Character: from},
		End: protocol.Position{Line: line, Character: to}}
}

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}
