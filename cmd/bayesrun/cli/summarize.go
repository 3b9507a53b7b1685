package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

const summaryFormat report.Format = "summary"

func (r Runner) summarizeCommand() *cobra.Command {
	return r.statisticsCommand(&cobra.Command{
		Use:   "summarize MODEL",
		Short: "Write the sufficient statistics of the data, for --summary",
		Long: `Write the sufficient statistics of the data. Given with --summary, they take the place of the rows,
in any model with the same observed statements. -o can name one of the summaries, which is then
replaced whole or not at all.`,
		Example: `  bayesrun summarize line.bayes --data monday.csv -o all.summary
  bayesrun summarize line.bayes --summary all.summary --data tuesday.csv -o all.summary
  bayesrun run line.bayes --summary all.summary`,
	}, summaryFormat, func(ctx context.Context, s *session, model *runtime.Model) ([]lang.Warning, error) {
		file, warnings, err := model.Summarize(ctx)
		if err != nil {
			return nil, err
		}
		return warnings, file.Write(s.out)
	})
}

// statisticsCommand makes a command that solves nothing, and writes one format. work returns warnings.
func (r Runner) statisticsCommand(
	command *cobra.Command, format report.Format,
	work func(context.Context, *session, *runtime.Model) ([]lang.Warning, error),
) *cobra.Command {
	command.Args = oneModel()
	r.modelCommand(command, []report.Format{format}, func(ctx context.Context, s *session) error {
		if s.sweep != nil {
			return usagef("%s takes no --sweep; sweep when the summary is used, or give one value with --set",
				command.Name())
		}
		j, err := s.onlyModel()
		if err != nil {
			return err
		}
		model, err := s.compile(j)
		if errors.As(err, new(*lang.Diagnostic)) && len(s.data)+len(s.summaries) == 0 {
			return fmt.Errorf("%w\n  (no --data was given, from which %s takes the names of the columns)", err,
				command.Name())
		} else if err != nil {
			return err
		}
		defer model.Close()
		warnings, err := work(ctx, s, model)
		s.warn(j, warnings)
		return err
	})
	_ = command.Flags().Set("format", string(format)) // whatever the extension of -o; it is the one format that passes
	for _, name := range []string{"format", "sweep", "show", "level", "exact", "loo", "seed"} {
		command.Flag(name).Hidden = true
	}
	return command
}
