package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/typeset"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Runner) runCommand() *cobra.Command {
	return r.modelCommand(&cobra.Command{
		Use:   "run MODEL...",
		Short: "Give the posterior of each model",
		Long: `Give the posterior of each model. A folder stands for every .bayes file under it, and one
failure does not stop the rest.`,
		Example: `  bayesrun run midge.bayes
  bayesrun run line.bayes --data points.csv --level 0.9 -o report.html
  bayesrun run midge.bayes --sweep tau0=0.1,1,10 --format csv`,
		Args: someModels(),
	}, report.Formats(), func(ctx context.Context, s *session) error {
		return s.eachModel(ctx, "solved", s.solve)
	})
}

func (s *session) solve(ctx context.Context, model *runtime.Model, sweep report.Sweep) (outcome, error) {
	_, document, err := s.fit(ctx, model, sweep)
	if err != nil {
		return outcome{}, err
	}
	return outcome{document: document, warnings: document.Warnings}, nil
}

// fit solves a model, and gathers what the session's format shows of it.
func (s *session) fit(
	ctx context.Context, model *runtime.Model, sweep report.Sweep,
) (*runtime.Posterior, report.Posterior, error) {
	posterior, err := model.Fit(ctx)
	if err != nil {
		return nil, report.Posterior{}, err
	}
	document := report.Posterior{Result: &posterior.Result, Sweep: sweep, LOO: s.options.LOO}
	if s.format != report.HTML {
		return posterior, document, nil
	}
	document.Prior = func(name string) *runtime.Quantity { return posterior.Prior(ctx, name) }
	if sweep.Name != "" { // a sweep has a plot of its own, and its data are not read again for each value
		return posterior, document, nil
	}
	if steps, err := posterior.Derivation(); err != nil {
		posterior.Warnings = append(posterior.Warnings,
			lang.Warnf(lang.OmissionWarning, "the report has no derivation: %v", err))
	} else {
		steps.Sections = steps.Sections[1:] // the report has shown the model already
		document.Derivation = report.Markup(typeset.HTML(steps))
	}
	document.Curves, err = posterior.Curves(ctx)
	return posterior, document, err
}
