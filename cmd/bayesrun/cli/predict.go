package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

func (r Runner) predictCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "predict MODEL",
		Short: "Give the posterior predictive for each row of a file, or of the data",
		Example: `  bayesrun predict line.bayes --data points.csv
  bayesrun predict line.bayes --data points.csv --new tomorrow.csv -o forecast.csv`,
		Args: oneModel(),
	}
	newRows := command.Flags().String("new", "", "predict the rows of `FILE`; - is standard input (default the data)")
	return r.modelCommand(command, report.Formats(), func(ctx context.Context, s *session) error {
		j, err := s.onlyModel()
		if err != nil {
			return err
		}
		var rows *data.File
		if *newRows == "" {
			s.options.Reread = true
		} else if rows, err = s.openData(*newRows); err != nil {
			return err
		}
		return s.eachSweep(func(writer *report.Writer, sweep report.Sweep) error {
			return s.predict(ctx, writer, j.with(sweep), rows)
		})
	})
}

func (s *session) predict(ctx context.Context, writer *report.Writer, j job, rows *data.File) error {
	model, err := s.compile(j)
	if err != nil {
		return err
	}
	defer model.Close()
	var warnings []lang.Warning
	err = writer.Write(report.Predictions{
		Model: j.path, Sweep: j.sweep, Level: s.options.Level,
		Predict: func(newSink func() runtime.PredictionSink) (_ []lang.Warning, err error) {
			warnings, err = model.Predict(ctx, rows, newSink)
			return warnings, err
		},
	})
	s.warn(j, warnings)
	return err
}
