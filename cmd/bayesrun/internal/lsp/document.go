package lsp

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"golang.org/x/sync/semaphore"

	"github.com/bayesrun/bayesrun/runtime"
)

// document is a model that is open in the editor.
type document struct {
	uri    uri.URI
	client protocol.Client
	latest *revision // used by handlers alone

	// columns are the names in the data when they were last opened.
	columns atomic.Pointer[[]column]
	// Some work cannot be cancelled, such as loading a workbook. Turns keep it from piling up.
	checkTurn, fitTurn *semaphore.Weighted
	publishing         sync.Mutex
}

// revision is one state of a document and its data.
type revision struct {
	*text
	version   int32
	dataFiles []dataFile
	cancel    context.CancelFunc
	outdated  func() bool

	// done is closed when the analysis ends. Until then, only it may use result.
	done   chan struct{}
	result *runtime.Result // nil without a fit
}

func newDocument(location uri.URI, client protocol.Client) *document {
	return &document{uri: location, client: client, checkTurn: semaphore.NewWeighted(1),
		fitTurn: semaphore.NewWeighted(1)}
}

// name is the path to which the model's data statements are relative.
func (d *document) name() string {
	if d.uri.IsFile() {
		return d.uri.FsPath()
	}
	return "model"
}

// publish replaces the document's diagnostics, unless ctx says that they are out of date.
func (d *document) publish(ctx context.Context, version int32, diagnostics []protocol.Diagnostic) {
	d.publishing.Lock()
	defer d.publishing.Unlock()
	if ctx.Err() != nil {
		return
	}
	// A failure to write ends the connection, and Serve returns it.
	_ = d.client.PublishDiagnostics(context.WithoutCancel(ctx), &protocol.PublishDiagnosticsParams{
		URI: d.uri, Version: protocol.NewOptional(version),
		Diagnostics: append([]protocol.Diagnostic{}, diagnostics...),
	})
}

func (r *revision) dataChanged() bool { return slices.ContainsFunc(r.dataFiles, dataFile.changed) }
