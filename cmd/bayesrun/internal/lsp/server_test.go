package lsp

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime"
)

func (e *editor) format() []protocol.TextEdit {
	e.t.Helper()
	edits, err := e.server.Formatting(e.t.Context(), &protocol.DocumentFormattingParams{TextDocument: e.model})
	e.check(err)
	return edits
}

func TestFormatting(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	const tidy = "# 𝜃\n𝜃 ~ Beta(1, 2)\n"
	want := protocol.TextEdit{Range: protocol.Range{End: protocol.Position{Line: 1, Character: 12}}, NewText: tidy}
	if got := e.write("# 𝜃\r\n𝜃~Beta(1,2)").format(); !slices.Equal(got, []protocol.TextEdit{want}) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, unchanged := range []string{tidy, "p~Beta(1,", "p~Beta(1,2)#\x00"} {
		if got := e.write(unchanged).format(); len(got) > 0 {
			t.Errorf("%q gets %v", unchanged, got)
		}
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

func TestLargeDataHoldNothingUp(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	// Ten billion rows: the test would not end if anything waited for them.
	e.saveFile("d.csv.gz", gzipped("won\n")+strings.Repeat(gzipped(strings.Repeat("1\n", 2_000_000)), 5_000))
	e.write("data \"d.csv.gz\"; spare = 1\np ~ Beta(1, 1); won ~ Bernoulli(p‸)")
	wantParts(t, string(e.diagnostics(1)[0].Message.(protocol.String)), "nothing uses spare")
	if labels, _ := e.complete(); !slices.Contains(labels, "won") {
		t.Errorf("the column is not among %q", labels)
	}
	wantParts(t, e.hoverNow(), stillFitting)
	// Fits take turns, so this one shows that the last was cancelled.
	wantParts(t, e.write("won = 1\np ~ Beta(1, 1); won ~ Bernoulli(p‸)").hover(), "Beta(a=2, b=1)")
}

func TestTheLastEditWins(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	for a := 1; a <= 200; a++ {
		e.write(fmt.Sprintf("p‸ ~ Beta(%d, 1)", a))
	}
	wantParts(t, e.hover(), "Beta(a=200, b=1)")
}

func TestServerOutlivesFaults(t *testing.T) {
	t.Parallel()
	library := runtime.Builtin()
	library.Rules = []conjugacy.Rule{nil}
	e := newEditorWith(t, library)
	e.check(e.conn.Notify(t.Context(), protocol.MethodTextDocumentDidOpen, []int{1}))
	e.check(e.conn.Notify(t.Context(), "$/unheard", []int{1}))
	if shown := e.hoverNow(); shown != "" {
		t.Errorf("a document that is not open shows %s", shown)
	}
	wantDiagnostic(t, e.write("k = 1; p ~ Beta(1, 1); k ~ Bernoulli(p)").diagnostics(1)[0], failure, onLine(0, 0, 39),
		"internal error")
}

func TestExit(t *testing.T) {
	t.Parallel()
	for shutDown, want := range map[bool]error{true: nil, false: errNoShutdown} {
		e := newEditor(t)
		if shutDown {
			e.check(e.server.Shutdown(t.Context()))
		}
		e.check(e.server.Exit(t.Context()))
		if got := <-e.served; !errors.Is(got, want) {
			t.Errorf("shut down first: %v; got %v, want %v", shutDown, got, want)
		}
	}
}

func TestNothingIsServedOutsideTheLifecycle(t *testing.T) {
	t.Parallel()
	e := connect(t, runtime.Builtin())
	wantCode := func(err error, want jsonrpc2.Code) {
		t.Helper()
		if got, ok := errors.AsType[*jsonrpc2.Error](err); !ok || got.Code != want {
			t.Errorf("got %v, want the code %d", err, want)
		}
	}
	format := func() error {
		_, err := e.server.Formatting(t.Context(), &protocol.DocumentFormattingParams{TextDocument: e.model})
		return err
	}
	e.write("p~Beta(1,2)")
	wantCode(format(), jsonrpc2.ServerNotInitialized)
	wantCode(e.server.Shutdown(t.Context()), jsonrpc2.ServerNotInitialized)
	e.check(e.initialize())
	if edits := e.format(); len(edits) > 0 {
		t.Errorf("a document that was opened too early gets %v", edits)
	}
	wantCode(e.initialize(), jsonrpc2.InvalidRequest)
	e.check(e.server.Shutdown(t.Context()))
	wantCode(format(), jsonrpc2.InvalidRequest)
	wantCode(e.initialize(), jsonrpc2.InvalidRequest)
}

func TestEndOfInput(t *testing.T) {
	t.Parallel()
	if err := Serve(t.Context(), runtime.Builtin(), "test", strings.NewReader(""), &bytes.Buffer{}); err != nil {
		t.Error(err)
	}
}
