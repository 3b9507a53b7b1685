//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// inFolder makes a command that runs in a new folder, which holds only mean.bayes.
func inFolder(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // some of these commands never end
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "bayesrun", args...)
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=", "TMPDIR="+command.Dir)
	model := "b ~ Normal(0, 1); y ~ Normal(b, 1)"
	must(t, os.WriteFile(filepath.Join(command.Dir, "mean.bayes"), []byte(model), 0o600))
	return command
}

// endlessRows is a column y that goes on for as long as it is read.
func endlessRows() io.Reader { return io.MultiReader(strings.NewReader("y\n"), ones{}) }

type ones struct{}

func (ones) Read(buffer []byte) (int, error) {
	time.Sleep(time.Millisecond) // to leave the processor to other tests
	return copy(buffer, bytes.Repeat([]byte("1.0000000000000\n"), len(buffer)/16)), nil
}

func TestColourIsForATerminalThatWantsIt(t *testing.T) {
	for setting, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		command := inFolder(t, "run", "mean.bayes")
		command.Env = append(command.Env, setting)
		terminal, err := pty.Start(command)
		must(t, err)
		shown, _ := io.ReadAll(terminal) // ends in an error once the command has gone
		must(t, command.Wait())
		must(t, terminal.Close())
		if got := bytes.ContainsRune(shown, '\x1b'); got != want || !bytes.Contains(shown, []byte("Model")) {
			t.Errorf("with %s, the terminal shows %q", setting, shown)
		}
	}
	piped, err := inFolder(t, "run", "mean.bayes").Output()
	if err != nil || bytes.ContainsRune(piped, '\x1b') {
		t.Errorf("a pipe gets %q, %v", piped, err)
	}
}

func TestALongReadShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	wantProgress(t, "reading standard input", "run", "mean.bayes", "--data", "-")
}

func TestOtherLongWorkShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	wantProgress(t, "working on mean.bayes", "draws", "mean.bayes", "--data", "y.csv", "-n", "2000000000", "-o",
		"out.csv")
}

// wantProgress runs a command that does not end, until its terminal shows a line.
func wantProgress(t *testing.T, want string, args ...string) {
	t.Helper()
	command := inFolder(t, args...)
	must(t, os.WriteFile(filepath.Join(command.Dir, "y.csv"), []byte("y\n1\n"), 0o600))
	terminal, screen, err := pty.Open()
	must(t, err)
	defer terminal.Close()
	must(t, pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: 80}))
	command.Stdin, command.Stderr = endlessRows(), screen
	must(t, command.Start())
	must(t, screen.Close())
	shown, err := bufio.NewReader(terminal).ReadString('\n')
	if err != nil || !strings.Contains(shown, want) {
		t.Errorf("the terminal shows %q, %v", shown, err)
	}
	must(t, command.Process.Signal(syscall.SIGTERM))
	if command.Wait() == nil {
		t.Error("an interrupted command succeeded")
	}
}

func TestAnInterruptLeavesNoFile(t *testing.T) {
	t.Parallel()
	for _, interrupt := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if signal.Ignored(interrupt) { // as when the tests run in the background, and then the command ignores it too
			continue
		}
		command := inFolder(t, "draws", "mean.bayes", "-n", "2000000000", "-o", "out.csv")
		var messages bytes.Buffer
		command.Stderr = &messages
		files := func() int {
			entries, err := os.ReadDir(command.Dir)
			must(t, err)
			return len(entries)
		}
		must(t, command.Start())
		ended := make(chan error)
		go func() { ended <- command.Wait() }()
		for files() == 1 { // until the output has begun
			select {
			case err := <-ended:
				t.Fatalf("the command ended by itself: %v, %s", err, &messages)
			case <-time.After(time.Millisecond):
			}
		}
		must(t, command.Process.Signal(interrupt))
		if <-ended == nil {
			t.Errorf("the command succeeded in spite of %v", interrupt)
		}
		if status := command.ProcessState.ExitCode(); status != 128+int(interrupt) || files() != 1 ||
			strings.Contains(messages.String(), "out.csv") {
			t.Errorf("%v gave the status %d, %d files and the messages %q", interrupt, status, files(), &messages)
		}
	}
}
