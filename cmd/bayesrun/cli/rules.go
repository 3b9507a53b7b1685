package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Runner) rulesCommand() *cobra.Command {
	var flags outputFlags
	command := &cobra.Command{
		Use:   "rules",
		Short: "List the conjugate rules",
		Example: `  bayesrun rules
  bayesrun rules --format markdown`,
		Args: between(0, 0, "no arguments"),
		RunE: action(func(context.Context, []string) error {
			format, err := flags.chosen()
			if err != nil {
				return err
			}
			return r.writeTo(flags.path, func(out *output) error {
				writer := report.NewWriter(out, format, out.colour())
				if err := writer.Write(describeRules(r.Library)); err != nil {
					return err
				}
				return writer.Close()
			})
		}),
	}
	flags.addTo(command, report.Formats())
	return command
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
