package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/conjugacy/ruletest"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Runner) rulesCommand() *cobra.Command {
	var flags outputFlags
	var checked string
	command := &cobra.Command{
		Use:   "rules",
		Short: "List the conjugate rules, or check those that a model uses",
		Example: `  bayesrun rules
  bayesrun rules --format markdown
  bayesrun rules --check library.bayes`,
		Args: between(0, 0, "no arguments"),
		RunE: action(func(ctx context.Context, _ []string) error {
			format, err := flags.chosen()
			if err != nil {
				return err
			}
			if checked != "" {
				return r.checkRules(ctx, checked, flags.path, format)
			}
			return r.writeDocument(describeRules(r.Library), flags.path, format, nil)
		}),
	}
	flags.addTo(command, report.Formats())
	command.Flags().StringVar(&checked, "check", "",
		"check the rules that the model in `FILE` uses, against numerical integration")
	return command
}

// writeDocument spares the source that the document is about, which may be nil, and its data.
func (r Runner) writeDocument(document report.Document, path string, format report.Format, about *lang.Source) error {
	return r.writeTo(path, func(out *output) error {
		if about != nil {
			if err := errors.Join(out.spare(about.Name), out.spareDataOf(about)); err != nil {
				return err
			}
		}
		writer := report.NewWriter(out, format, out.colour())
		if err := writer.Write(document); err != nil {
			return err
		}
		return writer.Close()
	})
}

func (r Runner) checkRules(ctx context.Context, model, path string, format report.Format) error {
	source, err := newJob(modelFile{path: model}).source()
	if err != nil {
		return err
	}
	uses, err := ruletest.CheckModel(ctx, source, r.Library)
	if err != nil {
		return err
	}
	checks := report.RuleChecks{Model: source.Name, Uses: uses}
	if len(uses) == 0 {
		return fmt.Errorf("%s: its model uses no rule, so there is nothing to check\n"+
			"  Add a small model with its data, such as a prior and one observed statement.", source.Name)
	}
	if err := r.writeDocument(checks, path, format, source); err != nil {
		return err
	}
	switch held, broken := checks.Counts(); {
	case broken > 0:
		return fmt.Errorf("%s: %s failed", source.Name, lang.Count(broken, "check"))
	case held == 0:
		return fmt.Errorf("%s: no check could be made on this model", source.Name)
	}
	return nil
}

func describeRules(library runtime.Library) report.Rules {
	if len(library.Rules) == 0 {
		library = runtime.Builtin()
	}
	var rules report.Rules
	for _, rule := range library.Rules {
		rules = append(rules, rule.Info())
	}
	return rules
}
