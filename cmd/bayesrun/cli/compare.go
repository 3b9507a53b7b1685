package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

func (r Runner) compareCommand() *cobra.Command {
	return r.modelCommand(&cobra.Command{
		Use:   "compare MODEL...",
		Short: "Compare models of the same observations",
		Long: `Give the evidence, the posterior probability and the leave-one-out score of each model, and its Bayes
factor and difference in that score against the first. The models must observe the same values.
With --sweep, each value of the name counts as a model.`,
		Example: `  bayesrun compare line.bayes parabola.bayes --data points.csv
  bayesrun compare null.bayes effect.bayes --sweep width=0.5,1,2`,
		Args: someModels(),
	}, report.Formats(), func(ctx context.Context, s *session) error { return s.compare(ctx) })
}

func (s *session) compare(ctx context.Context) error {
	s.options.Reread = true // for the leave-one-out scores
	var models []*runtime.Model
	var document report.Comparison
	for _, j := range s.comparedJobs() {
		model, err := s.compile(j)
		if err != nil {
			return err
		}
		defer model.Close()
		models, document.Sweeps = append(models, model), append(document.Sweeps, j.sweep)
	}
	var err error
	if document.Models, document.Warnings, err = runtime.Compare(ctx, models); err != nil {
		return err
	}
	defer s.warn(job{}, document.Warnings)
	writer := s.newWriter()
	if err := writer.Write(document); err != nil {
		return err
	}
	return writer.Close()
}

// comparedJobs has a model once for each value of the sweep, or just once if only other models use that name.
func (s *session) comparedJobs() (jobs []job) {
	used := false
	for k, model := range s.models {
		j := newJob(model)
		if s.sweep == nil || (used || k < len(s.models)-1) && s.lacks(j, s.sweep[0].Name) {
			jobs = append(jobs, j)
			continue
		}
		for _, sweep := range s.sweep {
			jobs, used = append(jobs, j.with(sweep)), true
		}
	}
	return jobs
}

// lacks reports whether a model is complete, and uses no value of some name.
func (s *session) lacks(j job, name string) bool {
	model, err := s.compile(j)
	if err != nil {
		return false
	}
	defer model.Close()
	outline, err := model.Check()
	isNamed := func(value display.ValueSource) bool { return value.Name == lang.NormalizeName(name) }
	return err == nil && !slices.ContainsFunc(outline.Values, isNamed)
}
