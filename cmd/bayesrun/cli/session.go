package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/summary"
)

// session is one run of a command that reads models.
type session struct {
	Runner
	modelFlags
	models        []modelFile
	batch         bool // the models are several, or a folder's
	format        report.Format
	out           *output
	progress      *progress
	opened        []*data.File
	piped         bool // standard input is taken
	writesSummary bool
	warned        int
}

// modelCommand gives a command the shared flags, and runs work in a session for its arguments.
func (r Runner) modelCommand(
	command *cobra.Command, formats []report.Format, work func(context.Context, *session) error,
) *cobra.Command {
	s := &session{Runner: r, writesSummary: formats[0] == summaryFormat}
	s.addTo(command, formats)
	command.ValidArgsFunction, command.Args = completeModels, s.orInline(command.Args)
	command.RunE = action(func(ctx context.Context, args []string) (err error) {
		if s.format, err = s.output.chosen(); err != nil {
			return err
		}
		if s.writesSummary { // before any is read, or this update would undo another
			unlock, err := r.lockOutput(ctx, s.output.path)
			if err != nil {
				return err
			}
			defer unlock()
		}
		return s.run(s.output.path, "working on "+describeModels(args), args, func() error {
			if err := work(ctx, s); err != nil || !s.strict || s.warned == 0 {
				return err
			}
			return fmt.Errorf("--strict: failed, for %s", lang.Count(s.warned, "warning"))
		})
	})
	return command
}

// run opens the output, some models and the data, for as long as work lasts. doing is for the line of progress.
func (s *session) run(outputPath, doing string, models []string, work func() error) error {
	s.progress = newProgress(s.Stderr, doing)
	defer s.close()
	return s.writeTo(outputPath, func(out *output) error {
		s.out, out.progress = out, s.progress
		if err := s.open(models); err != nil {
			return err
		}
		return work()
	})
}

func describeModels(args []string) string {
	if len(args) == 1 {
		return filepath.Base(args[0])
	}
	return "the models"
}

// orInline checks a command's arguments, unless -e takes their place.
func (s *session) orInline(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(s.lines) == 0:
			return check(command, args)
		case len(args) > 0:
			return fmt.Errorf("-e gives the model, so %q is one too many", args[0])
		}
		return nil
	}
}

func (s *session) open(args []string) error {
	if s.models, s.batch = findModels(args); len(s.lines) > 0 {
		s.models = []modelFile{{path: inlineModel, text: []byte(strings.Join(s.lines, "\n") + "\n")}}
	}
	for _, model := range s.models {
		if err := s.out.spare(model.path); err != nil {
			return err
		}
	}
	s.options.Library = s.Library
	s.options.Read.Stdin = s.Stdin
	if s.progress != nil {
		s.options.Read.Progress = s.progress.update
	}
	s.options.Reread = s.jobCount() > 1 || s.format == report.HTML
	for _, path := range s.data {
		files, err := s.openData(path)
		if err != nil {
			return err
		}
		s.options.Data = append(s.options.Data, files...)
	}
	for _, path := range s.summaries {
		file, err := s.readSummary(path)
		if err != nil {
			return err
		}
		s.options.Summaries = append(s.options.Summaries, file)
	}
	return nil
}

// takeInput refuses a second use of standard input.
func (s *session) takeInput(path string) error {
	if path == standardStream && s.piped {
		return usagef("standard input can be read only once, but %s is given twice", standardStream)
	}
	s.piped = s.piped || path == standardStream
	return nil
}

// readSummary reads the whole of a summary, so that summarize can then replace it.
func (s *session) readSummary(path string) (*summary.File, error) {
	if err := s.takeInput(path); err != nil {
		return nil, err
	}
	if err := s.out.spare(path); err != nil && !s.writesSummary {
		return nil, err
	}
	if path == standardStream {
		return summary.Read("standard input", s.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, cannot("read", path, err)
	}
	defer file.Close()
	return summary.Read(path, file)
}

// openData opens a data file, or those of a folder, until the session ends.
func (s *session) openData(path string) ([]*data.File, error) {
	if err := s.takeInput(path); err != nil {
		return nil, err
	}
	if err := s.out.spareData(path); err != nil {
		return nil, err
	}
	files, err := data.OpenAll(path, s.options.Read)
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, files...)
	if s.jobCount() > 1 {
		err = files[0].Spool() // now, before the models race to it
	}
	return files, err
}

func (s *session) close() {
	s.progress.pause()
	for _, file := range s.opened {
		_ = file.Close() // it was only read
	}
}

// sweeps has one zero Sweep where no name is swept.
func (s *session) sweeps() []report.Sweep {
	if s.sweep == nil {
		return []report.Sweep{{}}
	}
	return s.sweep
}

func (s *session) jobCount() int { return len(s.models) * len(s.sweeps()) }

// onlyModel returns the job of a command that takes one model.
func (s *session) onlyModel() (job, error) {
	if len(s.models) > 1 {
		return job{}, usagef("this command takes one model, and the folder holds %d", len(s.models))
	}
	return newJob(s.models[0]), nil
}

// compile compiles a job's model, which the caller closes.
func (s *session) compile(j job) (*runtime.Model, error) {
	source, options, err := s.prepare(j)
	if err != nil {
		return nil, err
	}
	return runtime.Compile(source, options)
}

// prepare reads a job's model, keeps the output off its data, and gives its options.
func (s *session) prepare(j job) (*lang.Source, runtime.Options, error) {
	source, err := j.source()
	if err != nil {
		return nil, s.options, err
	}
	options := s.options
	if j.sweep.Name != "" {
		options.Set = append(slices.Clip(options.Set), runtime.Setting(j.sweep))
	}
	return source, options, s.out.spareDataOf(source)
}

func (s *session) newWriter() *report.Writer {
	return report.NewWriter(s.out, s.format, s.out.colour())
}

// say writes lines to standard error, clear of the progress bar.
func (s *session) say(text string) {
	s.progress.pause()
	defer s.progress.resume()
	s.Runner.say(text)
}

func (s *session) warn(j job, warnings []lang.Warning) {
	s.warned += len(warnings)
	for _, warning := range warnings {
		s.say("warning: " + s.attribute(j, warning.String()))
	}
}

// attribute adds the job to a message, where there are several jobs and it does not say which.
func (s *session) attribute(j job, message string) string {
	if s.jobCount() == 1 || j.path == "" || j.sweep.Name == "" && strings.Contains(message, j.path) {
		return message
	}
	return message + "\n  (in " + j.sweep.Label(j.path) + ")"
}
