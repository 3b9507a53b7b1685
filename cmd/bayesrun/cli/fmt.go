package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/lang"
)

// formatter is the fmt command, with its flags.
type formatter struct {
	Runner
	write, check bool
}

func (r Runner) fmtCommand() *cobra.Command {
	f := &formatter{Runner: r}
	command := &cobra.Command{
		Use:   "fmt [MODEL...]",
		Short: "Lay models out in the standard way",
		Long: `Print models in the standard layout, which keeps their comments and their meaning.
A folder stands for every .bayes file under it. With no model, or -, it reads standard input.`,
		Example: `  bayesrun fmt midge.bayes
  bayesrun fmt -w models/
  bayesrun fmt --check models/`,
		ValidArgsFunction: completeModels,
		RunE:              action(f.run),
	}
	command.Flags().BoolVarP(&f.write, "write", "w", false, "rewrite the files")
	command.Flags().BoolVar(&f.check, "check", false,
		"list the files that would change, and exit with 1 if there are any")
	return command
}

func (f *formatter) run(_ context.Context, args []string) (status error) {
	if len(args) == 0 {
		args = []string{standardStream}
	}
	models, _ := findModels(args)
	for _, model := range models {
		if f.write && (f.check || model.path == standardStream) {
			return usagef("-w rewrites files, so it goes with neither --check nor standard input")
		}
	}
	for _, model := range models {
		changed, err := f.format(model)
		if errors.As(err, new(usageError)) {
			return err
		} else if err != nil {
			f.say(err.Error())
		}
		if err != nil || changed && f.check {
			status = errReported
		}
	}
	return status
}

func (f *formatter) format(model modelFile) (changed bool, err error) {
	var content []byte
	if model.path == standardStream {
		model.path = "standard input"
		content, err = readModel(model.path, f.Stdin)
	} else {
		content, err = model.read()
	}
	if err != nil {
		return false, err
	}
	source, err := lang.NewSource(model.path, content)
	if err != nil {
		return false, err
	}
	text, err := lang.Format(source)
	if err != nil {
		return false, err
	}
	changed = text != string(content)
	destination := standardStream
	switch {
	case !changed && (f.check || f.write):
		return false, nil
	case f.check:
		text = report.Visible(model.path) + "\n"
	case f.write:
		destination = model.path
	}
	return changed, f.writeTo(destination, func(out *output) error {
		_, err := io.WriteString(out, text)
		return err
	})
}
