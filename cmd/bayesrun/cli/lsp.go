package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/lsp"
)

func (r Runner) lspCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor: errors, completion, formatting and posteriors",
		Long: `Run the language server on standard input and output. An editor starts it, for files that end in .bayes.
It sees the data that a model names in its data statements.`,
		Example: "  bayesrun lsp",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			return lsp.Serve(ctx, r.Library, version(), r.Stdin, r.Stdout)
		}),
	}
	command.Flags().Bool("stdio", true, "accepted because some editors pass it")
	return command
}
