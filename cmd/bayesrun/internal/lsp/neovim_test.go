package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	bayes "github.com/bayesrun/bayesrun/runtime"
)

// TestMain serves Neovim, which starts this program under the command's name.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "lsp" {
		if Serve(context.Background(), bayes.Builtin(), "test", os.Stdin, os.Stdout) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// TestNeovim uses the set-up that the manual gives.
func TestNeovim(t *testing.T) {
	t.Parallel()
	nvim, err := exec.LookPath("nvim")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("this needs nvim on the PATH, and symbolic links")
	}
	if exec.Command(nvim, "--clean", "--headless", "+if has('nvim-0.11') | quit | else | cquit | endif").Run() != nil {
		t.Skip("this needs Neovim 0.11 or later")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	model := filepath.Join(folder, "硬貨 é.bayes")
	if err := errors.Join(
		os.Symlink(self, filepath.Join(folder, "bayesrun")),
		os.WriteFile(filepath.Join(folder, "投げ.csv"), []byte("表𝑥\n1\n0\n1\n"), 0o600),
		os.WriteFile(model, []byte("data \"投げ.csv\"\n𝜃~Beta(1,1)\n表𝑥~Brnoulli(𝜃)\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), nvim, "--clean", "--headless", "-n", "+luafile testdata/session.lua")
	command.Env = append(os.Environ(), "PATH="+folder, "XDG_STATE_HOME="+folder, "MODEL="+model,
		"SETUP=../../../../docs/editors/neovim.lua")
	output, err := command.Output()
	var seen struct{ Message, Marked, Hover, Text string }
	if err := errors.Join(err, json.Unmarshal(output, &seen)); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if seen.Marked != "Brnoulli" {
		t.Errorf("the diagnostic marks %q", seen.Marked)
	}
	wantParts(t, seen.Message, "Did you mean Bernoulli(p)?")
	wantParts(t, seen.Hover, "Beta(a=3, b=2)") // two heads and a tail
	wantParts(t, seen.Text, "𝜃 ", "~ Beta(1, 1)\n表𝑥 ~ Bernoulli(𝜃)")
}
