// Package runtime runs models: text and data in, the exact posterior out. It is where a user starts.
//
// There are three ways in, which share one fold of the rows and one solver:
//
//   - Run takes a model's text and columns in memory.
//   - Compile takes files and Options, and gives a Model to Check, Fit, Predict with, Compare or Summarize.
//   - NewProgram compiles a model for rows that are yet to come. Its States take them one at a time.
//
// Each leads to a Posterior, which has a Quantity for each name of the model.
package runtime

import (
	"context"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/internal/declare"
	"github.com/bayesrun/bayesrun/runtime/summary"
)

// Library is the distributions that models can name, and the rules that solve them.
type Library struct {
	Families []*dist.Family
	Rules    []conjugacy.Rule
}

// Builtin returns the library that bayesrun comes with. Append to its fields to extend it.
func Builtin() Library { return Library{Families: dist.Families(), Rules: conjugacy.Rules()} }

// With returns the library followed by the distributions and rules that a model declares, or takes from other
// files with use. Compile does this itself.
func (l Library) With(file *lang.File) (extended Library, err error) {
	if l.Families == nil && l.Rules == nil {
		l = Builtin()
	}
	extended.Families, extended.Rules, err = declare.Extend(file, l.Families, l.Rules)
	return extended, err
}

// Setting gives a name a value, written as in a model, over any other that it has.
type Setting struct{ Name, Value string }

// Options says how to run a model. The zero value is ready to use.
type Options struct {
	Library Library // the built-in one, if it is empty
	// Data replaces the model's own data statements. The caller closes the files.
	Data []*data.File
	// Summaries stand for earlier rows, and replace the data statements too. With them, Compile reads the
	// rows of Data, which then count as one more.
	Summaries []*summary.File
	// Again lets rows that a summary already has be added to it, and so count twice.
	Again bool
	// Read is how the files of the model's data statements are opened.
	Read  data.Options
	Set   []Setting
	Level float64 // of the intervals; 0.95 if it is 0
	HDI   bool    // give the shortest intervals, in place of those with equal tails
	Exact bool    // refuse all but closed forms
	LOO   bool    // add the leave-one-out score
	Prior bool    // ignore the observed values, and keep the predictors
	Seed  uint64  // of draws and of sampled results
	Show  []string
	// Keep names columns that Predict carries through as text.
	Keep []string
	// Reread says that the data will be read again after Fit, so that a pipe must be kept on disk.
	Reread bool
}

// Run gives the posterior of a model, with a table of columns as its data.
func Run(ctx context.Context, text string, columns ...data.Column) (*Posterior, error) {
	source, err := lang.NewSource("model", []byte(text))
	if err != nil {
		return nil, err
	}
	var options Options
	if len(columns) > 0 {
		file, err := data.FromColumns("data", columns...)
		if err != nil {
			return nil, err
		}
		options.Data = []*data.File{file}
	}
	model, err := compileWithin(ctx, source, options)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	return model.Fit(ctx)
}

// Quantity returns the reported quantity of a name, or nil.
func (r *Result) Quantity(name string) *Quantity {
	for _, quantity := range r.Quantities {
		if quantity.Name == name {
			return quantity
		}
	}
	return nil
}

// Lookup returns the summary of the element with the given labels, one for each axis. A numbered element goes by
// its number, from "1".
func (q *Quantity) Lookup(labels ...string) (Summary, error) {
	element, err := q.elements.Find(labels)
	if err != nil {
		return Summary{}, err
	}
	return q.Summary(element), nil
}

// Summary returns the summary of one element. A scalar's is element 0.
func (q *Quantity) Summary(element int) Summary {
	var one [1]Summary
	q.Summarize(element, one[:])
	return one[0]
}
