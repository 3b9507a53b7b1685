package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
)

func (r Runner) drawsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "draws MODEL",
		Short: "Write independent joint draws of the posterior as CSV",
		Example: `  bayesrun draws schools.bayes -n 10000 --seed 7 -o draws.csv
  bayesrun draws schools.bayes --show mu,tau`,
		Args: oneModel(),
	}
	count := 4000
	command.Flags().VarP(parsedFlag{strconv.Itoa(count), func(text string) (err error) {
		if count, err = strconv.Atoi(text); err != nil || count < 1 {
			return errors.New("the number of draws is a whole number, 1 or more")
		}
		return nil
	}}, "draws", "n", "write `N` draws")
	r.modelCommand(command, []report.Format{report.CSV}, func(ctx context.Context, s *session) error {
		return s.draws(ctx, count)
	})
	command.Flag("sweep").Hidden = true
	return command
}

func (s *session) draws(ctx context.Context, count int) error {
	if s.sweep != nil {
		return usagef("a file of draws holds one posterior; in place of --sweep, run draws with --set for each value")
	}
	j, err := s.onlyModel()
	if err != nil {
		return err
	}
	model, err := s.compile(j)
	if err != nil {
		return err
	}
	defer model.Close()
	posterior, err := model.Fit(ctx)
	if err != nil {
		return err
	}
	s.warn(j, posterior.Warnings)
	if len(posterior.Quantities) == 0 {
		return errors.New(j.path + ": the model has no unknowns to draw")
	}
	return report.WriteDraws(s.out, posterior.Quantities, func(emit func([]float64) error) error {
		return posterior.Draws(ctx, count, emit)
	})
}
