package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Runner) compareCommand() *cobra.Command {
	return r.modelCommand(&cobra.Command{
		Use:   "compare MODEL...",
		Short: "Compare models of the same observations",
		Long: `Give the evidence, the posterior probability and the leave-one-out score of each model.
The models must observe the same values.`,
		Example: `  bayesrun compare line.bayes parabola.bayes --data points.csv`,
		Args:    someModels(),
	}, report.Formats(), func(ctx context.Context, s *session) error {
		jobs := make([]job, len(s.models))
		for i, model := range s.models {
			jobs[i] = newJob(model)
		}
		s.options.Reread = true // for the leave-one-out scores
		return s.eachSweep(func(writer *report.Writer, sweep report.Sweep) error {
			return s.compare(ctx, writer, jobs, sweep)
		})
	})
}

func (s *session) compare(ctx context.Context, writer *report.Writer, jobs []job, sweep report.Sweep) error {
	var models []*runtime.Model
	for _, j := range jobs {
		model, err := s.compile(j.with(sweep))
		if err != nil {
			return err
		}
		defer model.Close()
		models = append(models, model)
	}
	comparisons, warnings, err := runtime.Compare(ctx, models)
	if err != nil {
		return err
	}
	defer s.warn(job{}, warnings)
	return writer.Write(report.Comparison{Models: comparisons, Warnings: warnings, Sweep: sweep})
}
