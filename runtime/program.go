package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
)

// Columns names what each row of a Program's data has.
type Columns struct {
	Numbers []string
	Labels  []string // text, such as the name of an arm or a shop
	Dates   []string // given as text such as "2026-03-15", or as numbers of days since 1970
}

// Program is a model that is compiled for rows yet to come. It never changes, and any number of goroutines and
// States can share it.
type Program struct {
	script
	columns []string
	recipe  *summarize.Recipe
	// named are the labels that the model spells out, which exist before any row has them.
	named []summarize.Label
	// axes has, for each reported name, the column that labels each of its axes, or "".
	axes map[string][]string
	// restsOnCells says that rows reach the posterior only through the numbers in their cells.
	restsOnCells bool
	// apart has the reported vectors in which a label's element rests on that label's rows alone.
	apart map[string]bool
}

// rowsName is what messages call the rows of a State.
const rowsName = "the observed rows"

// NewProgram compiles and plans a model for rows with the given columns. The model must be one that a summary
// can stand for. Options.Data can hold its constants.
func NewProgram(text string, columns Columns, options Options) (p *Program, err error) {
	err = fault.Catch(func() {
		names := slices.Concat(columns.Numbers, columns.Labels, columns.Dates)
		fault.Check(checkProgramOptions(names, options))
		s := fault.Must(parse(fault.Must(lang.NewSource("model", []byte(text))), options))
		rows := fold.FutureRows(rowsName, columns.Numbers, columns.Labels, columns.Dates)
		m := fault.Must(s.model(append(slices.Clip(options.Data), rows))) // from here on, summaries hold the constants
		fault.Must(m.Check())
		p = &Program{script: s, columns: names, axes: map[string][]string{}}
		p.recipe = summarize.NewRecipe(m.layout(context.Background()), rowsName)
		p.describe(m)
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func checkProgramOptions(columns []string, options Options) error {
	if len(options.Summaries) > 0 || options.LOO {
		return errors.New("a program takes neither Options.Summaries nor Options.LOO; " +
			"give a summary to State.AddSummary")
	}
	given := fold.NewSchema(options.Data).Names()
	for k, name := range columns {
		switch {
		case name == "" || slices.Contains(columns[:k], name):
			return fmt.Errorf("the columns must have distinct names, but one is %q", name)
		case slices.Contains(given, name):
			return fmt.Errorf("%s is both a column and in Options.Data, which is for constants; give rows to a State",
				name)
		}
	}
	return nil
}

// describe notes what States need to know of the compiled model, which they do not touch.
func (p *Program) describe(m *Model) {
	var formulas []*expr.Node
	for _, f := range m.compiled.Factors {
		formulas = append(append(formulas, f.Inputs()...), f.Subject, f.Where)
		for _, axis := range f.Domain {
			if !f.Observed() {
				formulas = append(formulas, axis.From, axis.To)
			}
		}
	}
	for _, v := range m.compiled.Variables {
		for _, element := range v.Fixed {
			formulas = append(formulas, element.Ref, element.Value)
		}
	}
	for _, out := range m.reported() {
		formulas, p.axes[out.Name] = append(formulas, out.Body), []string{}
		for _, axis := range out.Domain {
			formulas = append(formulas, axis.To)
			p.axes[out.Name] = append(p.axes[out.Name], p.recipe.ColumnOn(axis.Dim))
		}
	}
	p.restsOnCells = !slices.ContainsFunc(m.compiled.Factors, func(f *compiler.Factor) bool {
		return len(f.Design) > 0
	})
	expr.Walk(func(n *expr.Node) bool {
		p.restsOnCells = p.restsOnCells && n.Op != expr.Rows && n.Op != expr.Estimate
		if n.Op == expr.Label && p.recipe.ColumnOn(n.Dim) != "" {
			p.named = append(p.named,
				summarize.Label{Column: p.recipe.ColumnOn(n.Dim), Text: tabular.CanonicalLabel(n.Text)})
		}
		return true
	}, formulas...)
	if p.apart = map[string]bool{}; p.restsOnCells && len(p.named) == 0 && p.recipe.LabelsApart() {
		for _, out := range m.reported() {
			p.apart[out.Name] = p.recipe.Elementwise(out.Domain, out.Body)
		}
	}
}
