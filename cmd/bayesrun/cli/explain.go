package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/typeset"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

func (r Runner) explainCommand() *cobra.Command {
	return r.modelCommand(&cobra.Command{
		Use:   "explain MODEL",
		Short: "Show the derivation, in the model's own names",
		Long: `Show the derivation of the posterior step by step, in the model's own names: as plain text, as
Markdown with LaTeX, or as a web page. With no data, names without a ~ stay symbolic.`,
		Example: `  bayesrun explain midge.bayes
  bayesrun explain line.bayes --data points.csv -o derivation.md`,
		Args: oneModel(),
	}, []report.Format{report.Table, report.Markdown, report.HTML}, func(ctx context.Context, s *session) error {
		return s.explain(ctx)
	})
}

func (s *session) explain(ctx context.Context) error {
	j, err := s.onlyModel()
	if err != nil {
		return err
	}
	var documents []*derivation.Document
	for _, sweep := range s.sweeps() {
		document, err := s.derive(ctx, j.with(sweep))
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	_, err = io.WriteString(s.out, printDerivations(s.format, documents))
	return err
}

func (s *session) derive(ctx context.Context, j job) (*derivation.Document, error) {
	source, options, err := s.prepare(j)
	if err != nil {
		return nil, err
	}
	document, err := runtime.Explain(ctx, source, options)
	if err != nil {
		return nil, err
	}
	document.Title = j.sweep.Label(document.Title)
	s.warn(j, document.Warnings)
	return document, nil
}

func printDerivations(format report.Format, documents []*derivation.Document) string {
	if format == report.HTML {
		return typeset.HTMLFile(documents)
	}
	printOne := typeset.Text
	if format == report.Markdown {
		printOne = typeset.Markdown
	}
	texts := make([]string, len(documents))
	for k, document := range documents {
		texts[k] = printOne(document)
	}
	return strings.Join(texts, "\n")
}
