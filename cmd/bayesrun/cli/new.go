package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/formula"
	"github.com/bayesrun/bayesrun/internal/tabular"
)

func (r Runner) newCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "new FORMULA --data FILE",
		Short: "Write a model from an R formula",
		Long: `Write a commented model from an R formula, with weak priors that are scaled to the data. It is ordinary
model text, to read and edit. A file that is already there is never overwritten.`,
		Example: `  bayesrun new "Reaction ~ Days + (Days | Subject)" --data sleep.csv -o sleep.bayes
  bayesrun new "cbind(ill, n - ill) ~ factor(period) + (1 | herd)" --data herds.csv
  bayesrun new "claims ~ age + offset(log(holders))" --family poisson --data claims.csv`,
		Args: between(1, 1, "one formula in quotes"),
	}
	var request formula.Request
	families := formula.Families()
	command.Flags().Var(parsedFlag{parse: func(text string) error {
		if request.Family = text; !slices.Contains(families, text) {
			return errors.New("the families are " + strings.Join(families, ", "))
		}
		return nil
	}}, "family", "`FAMILY` of the response: "+strings.Join(families,
		", ")+" (default gaussian, or binomial for cbind)")
	s := &session{Runner: r}
	s.addDataFlags(command)
	command.Flag("data").
		Usage = "take the columns and their scales from `FILE` or a folder; - is standard input (repeatable)"
	path := command.Flags().StringP("output", "o", "", "write to `FILE`, which must be new")
	// These fail only for a flag that does not exist.
	_ = errors.Join(command.MarkFlagRequired("data"),
		command.RegisterFlagCompletionFunc("family",
			cobra.FixedCompletions(families, cobra.ShellCompDirectiveNoFileComp)))
	command.RunE = action(func(ctx context.Context, args []string) error {
		if info, err := os.Stat(*path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return usagef("%s is already there, and may hold your edits; remove it, or choose another name", *path)
		}
		request.Formula = args[0]
		return s.run(*path, "writing the model", nil, func() error { return s.writeNew(ctx, request, *path) })
	})
	return command
}

func (s *session) writeNew(ctx context.Context, request formula.Request, path string) error {
	var tables []tabular.Table
	for _, file := range s.options.Data {
		if file.Table == nil || len(tables) > 0 && !tabular.SameColumns(tables[0], file.Table) {
			return fmt.Errorf("%s: a formula needs one table, or several with the same columns", file.Name)
		}
		tables = append(tables, file.Table)
	}
	request.Table, request.Flags = tabular.Stack(tables...), s.readingFlags()
	if !slices.Contains(s.data, standardStream) {
		for _, name := range s.data {
			request.Paths = append(request.Paths, relativeTo(path, name))
		}
	}
	text, err := formula.Model(ctx, request)
	if err == nil {
		_, err = io.WriteString(s.out, text)
	}
	return err
}

// readingFlags returns the flags that the data need and a data statement cannot hold.
func (s *session) readingFlags() string {
	var flags []string
	add := func(flag, value string) { flags = append(flags, flag+" "+strconv.Quote(value)) }
	if slices.Contains(s.data, standardStream) {
		flags = append(flags, "--data FILE")
	}
	if read := s.options.Read; read.Encoding != "" {
		add("--encoding", read.Encoding)
	}
	if read := s.options.Read; read.Sheet != "" {
		add("--sheet", read.Sheet)
	}
	for _, mark := range s.options.Read.Missing {
		add("--missing", mark)
	}
	return strings.Join(flags, " ")
}

// relativeTo gives the path of some data as a model's own data statement must.
func relativeTo(model, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	folder, errFolder := filepath.Abs(filepath.Dir(model))
	whole, errPath := filepath.Abs(path)
	relative, err := filepath.Rel(folder, whole)
	if errors.Join(errFolder, errPath, err) != nil {
		return cmp.Or(whole, path)
	}
	return filepath.ToSlash(relative)
}
