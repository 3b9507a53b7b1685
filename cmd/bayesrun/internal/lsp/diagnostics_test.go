package lsp

import (
	"os"
	"runtime"
	"testing"

	"go.lsp.dev/protocol"
)

const (
	failure = protocol.DiagnosticSeverityError
	warning = protocol.DiagnosticSeverityWarning
	note    = protocol.DiagnosticSeverityInformation
)

func wantDiagnostic(
	t *testing.T, got protocol.Diagnostic, severity protocol.DiagnosticSeverity, at protocol.Range, parts ...string,
) {
	t.Helper()
	if got.Severity != severity || got.Range != at {
		t.Errorf("%q has severity %d at %v, want %d at %v", got.Message, got.Severity, got.Range, severity, at)
	}
	wantParts(t, string(got.Message.(protocol.String)), parts...)
}

func TestDiagnostics(t *testing.T) {
	t.Parallel()
	const coin = "k = 3; p ~ Beta(1, 1); k ~ Binomial(8, p)\n" // p is Beta(4, 6)
	for name, c := range map[string]struct {
		model    string
		severity protocol.DiagnosticSeverity
		at       protocol.Range
		says     string
	}{
		"syntax":              {coin + "a <- 1", failure, onLine(1, 2, 4), "<-"},
		"with its hint":       {coin + "q ~ Bta(1, 1)", failure, onLine(1, 4, 7), "Did you mean Beta(a, b)?"},
		"beyond 16 bits":      {coin + "𝜃翼 ~ Bta(1, 1)", failure, onLine(1, 6, 9), "Bta"},
		"Windows line ends":   {"\uFEFF# é\r\n\r\nq ~ Bta(1, 1)\r\n", failure, onLine(2, 4, 7), "Bta"},
		"a pasted line break": {"# é\u2028q ~ Bta(1, 1)", failure, onLine(0, 8, 11), "Bta"},
		"not text":            {"a = 1\nb\x00", failure, onLine(1, 1, 2), "not UTF-8"},
		"a slip in a name": {"y = [1, 2]; theta ~ Normal(0, 1)\ny ~ Normal(thetta, 1)", failure, onLine(1, 11, 17),
			"Did you mean theta?"},
		"a warning":       {coin + "  spare = 2 ", warning, onLine(1, 2, 11), "nothing uses spare"},
		"a wrong density": {"logdensity E(x) = -2*x where x > 0", failure, onLine(0, 0, 34), "its total is 0.5"},
		"a failed expect": {coin + "expect mean(p) = 0.40\nexpect mean(p) = 0.45", warning, onLine(2, 0, 21),
			"mean(p) is 0.4, not 0.45"},
		"a missing file": {coin + `data "none.csv"`, failure, onLine(1, 0, 15), "there is no file"},
		"a fault in a row": {"w ~ Normal(m, v)\ndata \"d.csv\"", failure, onLine(1, 0, 12),
			`d.csv:3:1: column w: "8kg" is not a number`},
		"a row left out":      {"data \"d.csv\"\ny ~ Normal(b*x, 1)", warning, onLine(1, 0, 18), "1 row of y left out"},
		"meant for --data":    {"m ~ Normal(0, 1)\ny[i] ~ Normal(m, v)", note, onLine(1, 17, 18), `data "file.csv"`},
		"a fault beyond that": {"m ~ Normal(0, v)\ny[i] ~ Normal(m, sigma)", failure, onLine(1, 17, 22), "sd=sigma"},
		"only a prior":        {"m ~ Normal(0, 1)", note, onLine(0, 0, 16), "this is the prior"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newEditor(t)
			e.saveFile("d.csv", "w,x,y\n7,1,2\n8kg,,3\n9,3,5\n")
			wantDiagnostic(t, e.write(c.model).diagnostics(1)[0], c.severity, c.at, c.says)
			e.write(coin).diagnostics(0)
		})
	}
}

func TestClosingClearsDiagnostics(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.write("a = ").diagnostics(1)
	e.check(e.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.model}))
	e.diagnostics(0)
}

func TestSavingNoticesNewData(t *testing.T) {
	t.Parallel()
	e := newEditor(t)
	e.write("data \"d.csv\"\ny ~ Normal(m, 1)").diagnostics(1)
	e.saveFile("d.csv", "y\n1\n2\n")
	e.check(e.server.DidSave(t.Context(), &protocol.DidSaveTextDocumentParams{TextDocument: e.model}))
	e.diagnostics(0)
}

func TestDeviceIsNotRead(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the null device has no absolute path")
	}
	got := newEditor(t).write("y ~ Normal(m, 1)\ndata \"" + os.DevNull + `"`).diagnostics(1)[0]
	wantDiagnostic(t, got, failure, onLine(1, 0, 16), "a pipe or a device")
}
