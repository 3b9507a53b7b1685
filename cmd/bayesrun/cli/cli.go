// Package cli is the bayesrun command. It is public so that a module with distributions or rules of
// its own can build the same command around them:
//
//	func main() {
//		library := runtime.Builtin()
//		library.Rules = append(library.Rules, myRule)
//		os.Exit(cli.Main(library))
//	}
//
// Each command has a file, and a line in the list in root.go. One that reads models is made by
// modelCommand, which gives it the shared flags and a session: the opened data, and the place for output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime"
)

// The exit statuses.
const (
	exitDone      = 0
	exitFault     = 1 // in a model or its data, or an expectation that failed
	exitUsage     = 2
	exitSignalled = 128 // plus the number of the signal, as a shell reports it
)

// Main runs the command line of this process with the given distributions and rules, and returns its
// exit status.
func Main(library runtime.Library) int {
	paceCollector()
	runner := Runner{Library: library, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	return runner.Run(context.Background(), os.Args[1:])
}

// Runner runs command lines with the streams that it is given.
type Runner struct {
	Library        runtime.Library
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs one command line, without the program's name, and returns its exit status.
func (r Runner) Run(ctx context.Context, args []string) int {
	root := r.rootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	command, err := root.ExecuteContextC(ctx)
	var failure workError
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errReported):
		return exitFault
	case errors.As(err, &failure):
		r.say(failure.Error())
		return exitFault
	default:
		r.say(fmt.Sprintf("bayesrun: %s\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()),
			command.CommandPath()))
		return exitUsage
	}
}

// say writes lines to standard error. A file's name in them cannot act on the terminal.
func (r Runner) say(text string) {
	var shown strings.Builder
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "  "), "\n") {
		shown.WriteString(report.Visible(line) + "\n")
	}
	_, _ = io.WriteString(r.Stderr, shown.String())
}

// workError is an error from a command's work. Any other error, as from the parsing of flags, is wrong usage.
type workError struct{ error }

func (f workError) Unwrap() error { return f.error }

// usageError is wrong usage that shows only once a command has started.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends a command that has already told what failed.
var errReported = errors.New("the failures are reported above")

// action makes a command's work into its RunE.
func action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := fault.Guard(func() error { return work(command.Context(), args) })
		if err == nil || errors.As(err, new(usageError)) {
			return err
		}
		return workError{err}
	}
}
