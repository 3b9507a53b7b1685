package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Runner) checkCommand() *cobra.Command {
	return r.modelCommand(&cobra.Command{
		Use:   "check MODEL...",
		Short: "Find errors and show the plan, without reading the rows",
		Example: `  bayesrun check line.bayes --data huge.parquet
  bayesrun check models/ --exact`,
		Args: someModels(),
	}, report.Formats(), func(ctx context.Context, s *session) error {
		return s.eachModel(ctx, "passed", check)
	})
}

func check(_ context.Context, model *runtime.Model, sweep report.Sweep) (outcome, error) {
	outline, err := model.Check()
	if err != nil {
		return outcome{}, err
	}
	return outcome{document: report.Plan{Outline: &outline, Sweep: sweep}, warnings: outline.Warnings}, nil
}
