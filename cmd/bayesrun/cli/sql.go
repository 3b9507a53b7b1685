package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Runner) sqlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql MODEL --table NAME --dialect ENGINE",
		Short: "Write the query that computes the sufficient statistics in a database",
		Long: `Write one aggregate query. Its result, saved as CSV with a header, is a summary for --summary.
The table has the columns of the sample that --data gives; the sample's rows are not used.`,
		Example: `  bayesrun sql line.bayes --data sample.csv --table shop.sales --dialect postgres -o query.sql
  psql --csv -f query.sql -o sales.summary
  bayesrun run line.bayes --summary sales.summary`,
	}
	var table []string
	var dialect string
	dialects := runtime.SQLDialects()
	command.Flags().Var(parsedFlag{parse: func(text string) (err error) {
		table, err = parseTable(text)
		return err
	}}, "table", "read the table or view `NAME`, which can be schema.name")
	command.Flags().Var(parsedFlag{parse: func(text string) error {
		if dialect = text; !slices.Contains(dialects, text) {
			return errors.New("the dialects are " + strings.Join(dialects, ", "))
		}
		return nil
	}}, "dialect", "write for `ENGINE`: "+strings.Join(dialects, ", "))
	// These fail only for a flag that does not exist.
	_ = errors.Join(command.MarkFlagRequired("table"), command.MarkFlagRequired("dialect"),
		command.RegisterFlagCompletionFunc("dialect",
			cobra.FixedCompletions(dialects, cobra.ShellCompDirectiveNoFileComp)))
	r.statisticsCommand(command, "sql",
		func(ctx context.Context, s *session, model *runtime.Model) ([]lang.Warning, error) {
			query, err := model.SQL(ctx, dialect, table...)
			if err == nil {
				_, err = io.WriteString(s.out, query)
			}
			return nil, err
		})
	command.Flag("summary").Hidden, command.Flag("again").Hidden = true, true
	return command
}

// parseTable splits schema.name into its parts. One that has a dot of its own is in double quotes or backticks.
func parseTable(text string) ([]string, error) {
	parts := splitOutsideBrackets(text, '.')
	for k, part := range parts {
		for _, quote := range []string{`"`, "`"} {
			if len(part) >= 2 && strings.HasPrefix(part, quote) && strings.HasSuffix(part, quote) {
				parts[k] = strings.ReplaceAll(part[1:len(part)-1], quote+quote, quote)
			}
		}
	}
	if slices.Contains(parts, "") {
		return nil, errors.New("write a name such as sales or shop.sales")
	}
	return parts, nil
}
