// Package lsp is the language server.
//
// Messages are handled one at a time, in order (connection.go, server.go), and no handler reads data.
// Each edit makes a revision of its document (document.go), which is checked and fitted in the
// background until the next edit cancels it (analysis.go, nodata.go, diagnostics.go). Completion and
// hover must work on text that does not parse, so they look at its words (words.go, place.go).
package lsp

import (
	"context"
	"errors"
	"io"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/bayesrun/bayesrun/runtime"
)

// Serve answers an editor until it says to exit, or its input ends.
func Serve(ctx context.Context, library runtime.Library, version string, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// protocol.NewServer would handle messages concurrently, and so could swap two edits.
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(streams{in, out}), jsonrpc2.WithCodec(codec{}))
	s := &server{
		library: library, version: version, client: protocol.ClientDispatcher(conn),
		lifetime: ctx, stop: stop, documents: documents{},
	}
	conn.Go(ctx, outliveBadNotifications(s.inTurn(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler))))
	select {
	case <-conn.Done():
		return conn.Err()
	case <-ctx.Done():
		if cause := context.Cause(ctx); errors.Is(cause, errNoShutdown) {
			return cause
		}
		return nil
	}
}

var errNoShutdown = errors.New("the editor told the language server to exit without shutting it down")

// phase is how far the protocol's lifecycle has come.
type phase int

const (
	waiting phase = iota // for initialize
	serving
	shutDown
)

// inTurn refuses the messages that the server's phase does not allow. Exit is always allowed.
func (s *server) inTurn(handler jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (any, error) {
		starts := request.Method() == protocol.MethodInitialize
		switch {
		case request.Method() == protocol.MethodExit:
		case s.phase == waiting && !starts:
			return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the server has not been initialized")
		case s.phase == serving && starts:
			return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is already initialized")
		case s.phase == shutDown:
			return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has been shut down")
		}
		return handler(ctx, request)
	}
}

// outliveBadNotifications drops the error of a notification, on which the connection would close.
func outliveBadNotifications(handler jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (any, error) {
		if request.IsCall() {
			return handler(ctx, request)
		}
		_, _ = handler(ctx, request)
		return nil, nil
	}
}

// streams joins two streams that belong to the caller.
type streams struct {
	io.Reader
	io.Writer
}

func (streams) Close() error { return nil }

// codec reads and writes the protocol's union types.
type codec struct{}

func (codec) Marshal(value any) ([]byte, error)      { return protocol.Marshal(value) }
func (codec) Unmarshal(text []byte, value any) error { return protocol.Unmarshal(text, value) }
