package ruletest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func (t *trial) observedStatement() *compiler.Factor {
	observed := slices.DeleteFunc(slices.Clone(t.part.Model.Factors), func(f *compiler.Factor) bool {
		return !f.Observed()
	})
	if len(observed) != 1 {
		skip("it needs a model with exactly one observed statement")
	}
	return observed[0]
}

// observations is a model's observed statement, which can be rewritten to cover some of its rows.
type observations struct {
	statement *lang.Draw
	index     string // "[i]", or empty where the statement implies its index
	rows      int
}

func (t *trial) observations() observations {
	f := t.observedStatement()
	o, rows := observations{statement: t.statement(f)}, usedRows(t.fit, f)
	if o.rows = len(rows); o.rows < 2 || rows[o.rows-1].indexes[0] != o.rows || o.statement.Condition != nil {
		skip("it needs two or more rows of observations, all of them used")
	}
	if slices.ContainsFunc(t.part.Model.Factors, func(f *compiler.Factor) bool { return f.Family.Designed }) {
		skip("a GPrior changes with the rows that are observed")
	}
	if name := f.Domain[0].Name; name != "" {
		o.index = "[" + lang.QuoteName(name) + "]"
	}
	return o
}

// edit replaces a part of a model's text.
type edit struct {
	lang.Span
	text string
}

// inBatches makes a statement for each batch of rows.
func (t *trial) inBatches(o observations, batches ...func(row int) bool) edit {
	var statements []string
	for k, has := range batches {
		flags := slices.Repeat([]string{"0"}, o.rows)
		for row := range flags {
			if has(row) {
				flags[row] = "1"
			}
		}
		written := t.part.Model.Source.Text[o.statement.Start:o.statement.End]
		statements = append(statements, fmt.Sprintf("in_batch_%d = [%s]; %s where in_batch_%[1]d%[4]s == 1",
			k, strings.Join(flags, ", "), written, o.index))
	}
	return edit{o.statement.Span, strings.Join(statements, "; ")}
}

func (t *trial) refit(edits ...edit) *fit {
	edited := example{t.example.library, t.example.name, t.part.Model.Source.Text}
	slices.SortFunc(edits, func(a, b edit) int { return b.Start - a.Start })
	for _, e := range edits {
		edited.text = edited.text[:e.Start] + e.text + edited.text[e.End:]
	}
	return edited.fit(t.ctx)
}

// batches gives the rule the data in two statements. Where the first half's posterior can be written as
// a prior, it also updates that with the second half.
func (t *trial) batches() {
	o := t.observations()
	early := func(row int) bool { return row < (o.rows+1)/2 }
	late := func(row int) bool { return !early(row) }
	t.requireSame("in two statements", t.refit(t.inBatches(o, early, late)), 0)

	if v := t.part.Vars[0]; len(t.part.Model.Factors) == 2 && len(v.Shape) == 0 {
		first := t.refit(t.inBatches(o, early))
		if prior, ok := t.asPrior(first.marginal(element{v, 0})); ok {
			update := edit{t.statement(t.part.Priors(v)[0].Factor).Dist.Span, prior}
			t.requireSame("one after the other", t.refit(update, t.inBatches(o, late)), first.logEvidence)
		}
	}
}

func (t *trial) statement(f *compiler.Factor) *lang.Draw {
	for _, statement := range fault.Must(lang.Parse(t.part.Model.Source)).Statements {
		if draw, ok := statement.(*lang.Draw); ok && draw.Span == f.Span {
			return draw
		}
	}
	skip("it needs the priors written out")
	return nil
}

func (t *trial) asPrior(d dist.Dist) (string, bool) {
	named, ok := d.(dist.Named)
	if !ok {
		return "", false
	}
	description := named.Describe()
	var args []string
	for _, arg := range description.Args {
		args = append(args, arg.Name+"="+expr.FormatNumber(arg.Value))
	}
	known := slices.ContainsFunc(t.example.library.Families, func(f *dist.Family) bool {
		return f.Name == description.Family
	})
	return description.Family + "(" + strings.Join(args, ", ") + ")", known
}

func (t *trial) requireSame(how string, other *fit, earlierLogEvidence float64) {
	requireExact(fmt.Sprintf("with the batches %s, the log evidence", how), earlierLogEvidence+other.logEvidence,
		t.logEvidence)
	for k, e := range other.elements() {
		for _, level := range []float64{0.1, 0.9} {
			what := fmt.Sprintf("with the batches %s, the %v quantile of %s", how, level, other.name(e))
			got, want := other.marginal(e).Quantile(level), t.marginal(t.elements()[k]).Quantile(level)
			if t.period > 0 {
				got = wrap(got, want-t.period/2, want+t.period/2)
			}
			require(what, got, want, numericalQuantile*(1+math.Abs(want)))
		}
	}
}

// numericalQuantile is the accuracy of a quantile that has no formula.
const numericalQuantile = 1e-6

// leaveOneOut uses p(row | the others) = evidence(all the rows)/evidence(the others).
func (t *trial) leaveOneOut() {
	o, want := t.observations(), 0.0
	model := t.example.compile(true)
	defer model.Close()
	got := fault.Must(model.Fit(t.ctx)).ElpdLoo
	for left := range o.rows {
		var others *fit
		err := fault.Catch(func() { others = t.refit(t.inBatches(o, func(row int) bool { return row != left })) })
		if err != nil && math.IsNaN(got) {
			skip("without one of the rows, the posterior is improper")
		}
		fault.Check(err)
		want += t.logEvidence - others.logEvidence
	}
	requireExact("the leave-one-out score", got, want)
}
