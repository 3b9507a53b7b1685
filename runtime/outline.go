package runtime

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/display"
	"github.com/bayesrun/bayesrun/runtime/internal/explain"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// Check finds the errors and the plan that do not depend on the rows of a table.
func (m *Model) Check() (outline Outline, err error) {
	err = fault.Catch(func() {
		if m.schema.HasTables() {
			planner, sites, plan, warnings := m.planWithoutRows()
			outline = m.outline(plan, predictivesOf(planner, sites))
			outline.Warnings = append(outline.Warnings, warnings...)
			return
		}
		problem := m.fold(context.Background(), false)
		sites := problem.Sites()
		outline = m.outline(fault.Must(problem.Planner.Plan(sites)), predictivesOf(problem.Planner, sites))
	})
	return outline, err
}

// planWithoutRows plans the model as if the rows made each vector long or, failing that, short.
func (m *Model) planWithoutRows() (
	planner *planning.Planner, sites []*conjugacy.Site, plan *planning.Plan, warnings []lang.Warning,
) {
	store := fold.NewStore(context.Background(), m.compiled, m.schema)
	store.CheckSizes(slices.DeleteFunc(slices.Clone(m.compiled.Variables), fold.SizedByRows))
	for _, f := range m.compiled.Factors {
		sites = append(sites, store.Reduce(f, false))
	}
	assumed := planning.MaxHeld + 1
	planner = &planning.Planner{Exact: m.options.Exact}
	planner.Model, planner.Rules = m.compiled, m.options.Library.Rules
	planner.Scalars = func(v *expr.Variable) int {
		if fold.SizedByRows(v) {
			return assumed
		}
		size := 1
		for _, length := range store.Shape(v) {
			size *= length
		}
		return size - len(store.Fixed(v))
	}
	plan, err := planner.Plan(sites)
	if err == nil {
		return planner, sites, plan, nil
	}
	assumed = 2
	plan, errIfShort := planner.Plan(sites)
	if errIfShort != nil || slices.ContainsFunc(plan.Root.Parts, holdsOnePerRow) {
		fault.Raise(err)
	}
	return planner, sites, plan, []lang.Warning{lang.Warnf(lang.DataWarning,
		"this plan needs the data to have very few labels")}
}

func holdsOnePerRow(part planning.Node) bool {
	_, byElement := part.(*planning.PerElement)
	return !byElement && slices.ContainsFunc(planning.HeldBy(part), func(v *expr.Variable) bool {
		return slices.ContainsFunc(v.Shape, func(dim *expr.Dim) bool {
			return dim.Root().Length != nil && dim.Root().Length.Op == expr.Rows
		})
	})
}

func predictivesOf(planner *planning.Planner, sites []*conjugacy.Site) map[*expr.Variable]bool {
	predictives := map[*expr.Variable]bool{}
	if slices.ContainsFunc(sites, func(site *conjugacy.Site) bool { return site.Factor.Observed() }) {
		for _, site := range planner.Predictives(sites) {
			predictives[site.Factor.Var] = true
		}
	}
	return predictives
}

func (m *Model) outline(plan *planning.Plan, predictives map[*expr.Variable]bool) Outline {
	model := m.compiled
	outline := Outline{
		Model: model.Source.Name, Method: methodOf(plan.Root.Method()),
		ReferencePrior: model.ReferencePrior, Warnings: slices.Clone(model.Warnings),
	}
	outline.Warnings = append(outline.Warnings, repeatedFiles(slices.Concat(m.given, m.opened))...)
	outline.PriorOnly = m.options.Prior
	derived := map[string]bool{}
	for _, out := range model.Outputs {
		derived[out.Name] = !out.Body.Known()
	}
	for _, f := range model.Factors {
		statement := display.Statement{Text: f.Text, Role: display.RolePrior, Observations: -1}
		switch {
		case f.Observed() && m.options.Prior:
			statement.Role = display.RoleIgnored
		case f.Observed():
			statement.Role = display.RoleObserved
		case f.Reference:
			statement.Role = display.RoleReference
		case predictives[f.Var]:
			statement.Role = display.RolePredictive
		}
		outline.Statements = append(outline.Statements, statement)
	}
	for _, statement := range m.file.Statements {
		if definition, ok := statement.(*lang.Definition); ok && derived[definition.Name()] {
			outline.Statements = append(outline.Statements, display.Statement{
				Text: describeDefinition(model.Source, definition), Role: display.RoleDefinition, Observations: -1,
			})
		}
	}
	for _, value := range model.Values {
		source := display.ValueSource{Name: value.Name, Value: value.Summary, Origin: value.Origin}
		outline.Values = append(outline.Values, source)
	}
	for _, part := range plan.Root.Parts {
		for _, node := range planNodes(part) {
			step := display.PartPlan{Method: part.Method().String()}
			addToStep(&step, node)
			outline.Plan, outline.Steps = append(outline.Plan, node), append(outline.Steps, step)
		}
	}
	return outline
}

// planNodes describes those of some nodes that solve for an unknown.
func planNodes(nodes ...planning.Node) (described []display.PlanNode) {
	for _, node := range nodes {
		vars, held := node.Covers().Vars, planning.HeldBy(node)
		if len(held) > 0 {
			vars = held
		}
		if len(vars) > 0 {
			described = append(described, display.PlanNode{
				Title: explain.Title(node), Unknowns: compiler.Titles(vars), Holds: len(held) > 0,
				Below: planNodes(node.Below()...),
			})
		}
	}
	return described
}

func addToStep(s *display.PartPlan, node display.PlanNode) {
	if node.Holds {
		s.Held = append(s.Held, node.Unknowns...)
	} else if node.Title != "" && len(node.Below) == 0 {
		s.Rules = append(s.Rules, display.RuleUse{Pattern: node.Title, Unknowns: node.Unknowns})
	}
	for _, child := range node.Below {
		addToStep(s, child)
	}
}

func repeatedFiles(files []*data.File) (warnings []lang.Warning) {
	seen := map[string]bool{}
	for _, file := range files {
		name := file.Name
		if seen[filepath.Clean(name)] {
			warning := lang.Warnf(lang.DataWarning, "%s is given twice, so its rows count twice", name)
			warnings = append(warnings, warning)
		}
		seen[filepath.Clean(name)] = true
	}
	return warnings
}

func describeDefinition(source *lang.Source, definition *lang.Definition) string {
	const most = 400
	text := lang.FormatExpr(definition.Target) + " = " + lang.FormatExpr(definition.Value)
	after := lang.Span{Start: definition.Value.Where().End, End: definition.End}
	if clauses := strings.Fields(source.Slice(after)); len(clauses) > 0 {
		text += " " + strings.Join(clauses, " ")
	}
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
