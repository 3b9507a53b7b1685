package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Runner) testCommand() *cobra.Command {
	return r.modelCommand(&cobra.Command{
		Use:   "test MODEL...",
		Short: "Run each model, and check its expect statements",
		Example: `  bayesrun test midge.bayes
  bayesrun test models/`,
		Args: someModels(),
	}, report.Formats(), func(ctx context.Context, s *session) error {
		return s.eachModel(ctx, "passed", s.test)
	})
}

func (s *session) test(ctx context.Context, model *runtime.Model, sweep report.Sweep) (outcome, error) {
	posterior, document, err := s.fit(ctx, model, sweep)
	if err != nil {
		return outcome{}, err
	}
	expectations, err := posterior.Expectations(ctx)
	if err != nil {
		return outcome{}, err
	}
	test := report.Test{Posterior: document, Expectations: expectations}
	result := outcome{document: test, warnings: test.Warnings, failures: test.Failures(),
		untested: len(expectations) == 0}
	if s.batch {
		result.document = test.Brief()
	} else if result.untested && s.format != report.Table {
		untested := lang.Warnf(lang.ModelWarning, "%s has no expect statements", test.Model)
		result.warnings = append([]lang.Warning{untested}, result.warnings...)
	}
	return result, nil
}
