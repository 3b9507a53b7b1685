package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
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
	var keep []string
	command.Flags().Var(parsedFlag{parse: func(text string) error {
		keep = append(keep, splitOutsideBrackets(text, ',')...)
		return checkKept(keep)
	}}, "keep", "carry the columns `id,date` of the predicted rows through, as text")
	return r.modelCommand(command, report.Formats(), func(ctx context.Context, s *session) error {
		j, err := s.onlyModel()
		if err != nil {
			return err
		}
		s.options.Keep = keep
		var rows *tabular.File
		if *newRows == "" {
			s.options.Reread = true
		} else if rows, err = s.openNewRows(*newRows); err != nil {
			return err
		}
		return s.eachSweep(func(writer *report.Writer, sweep report.Sweep) error {
			return s.predict(ctx, writer, j.with(sweep), rows)
		})
	})
}

func checkKept(names []string) error {
	for k := range names {
		names[k] = strings.Trim(names[k], "`")
		if names[k] == "" || slices.Contains(names[:k], names[k]) {
			return errors.New("name each column once, with commas between them, as in id,date")
		}
	}
	return nil
}

// openNewRows opens one file, or stacks the tables of a folder.
func (s *session) openNewRows(path string) (*tabular.File, error) {
	files, err := s.openData(path)
	if err != nil {
		return nil, err
	}
	if len(files) == 1 {
		return files[0], nil
	}
	tables := make([]tabular.Table, len(files))
	for k, file := range files {
		if tables[k] = file.Table; file.Table == nil || !tabular.SameColumns(tables[0], file.Table) {
			return nil, fmt.Errorf("%s: the files of a folder of new rows must all be tables with the same columns",
				file.Name)
		}
	}
	return &tabular.File{Name: path, Table: tabular.Stack(tables...)}, nil
}

func (s *session) predict(ctx context.Context, writer *report.Writer, j job, rows *tabular.File) error {
	model, err := s.compile(j)
	if err != nil {
		return err
	}
	defer model.Close()
	var warnings []lang.Warning
	err = writer.Write(report.Predictions{
		Model: j.path, Sweep: j.sweep, Level: s.options.Level, HDI: s.options.HDI,
		PriorOnly: s.options.Prior, Keep: s.options.Keep,
		Predict: func(newSink func() runtime.PredictionSink) (_ []lang.Warning, err error) {
			warnings, err = model.Predict(ctx, rows, newSink)
			return warnings, err
		},
	})
	s.warn(j, warnings)
	return err
}
