package runtime

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/compare"
	"github.com/bayesrun/bayesrun/runtime/internal/conflict"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
)

// Posterior is a fitted model.
type Posterior struct {
	Result

	model    *Model
	solution *solve.Solution
	engine   *query.Engine
	drawer   *drawer // made when it is first needed
	// predictives are the unknowns that no observation depends on.
	predictives map[*expr.Variable]bool
}

// Fit reads the data and gives the posterior.
func (m *Model) Fit(ctx context.Context) (p *Posterior, err error) {
	err = during(ctx, func(ctx context.Context) {
		fitted := m.solve(ctx, m.fold(ctx, !m.options.Reread && !m.options.LOO))
		fitted.addQuantities()
		if m.options.LOO {
			fitted.addLeaveOneOut(fitted.withRows(false), compare.NewSpaces(m.compiled))
		}
		p = fitted
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// fold reads the rows. once says that nothing but the report will need them again.
func (m *Model) fold(ctx context.Context, once bool) *solve.Problem {
	store := fold.NewStore(ctx, m.compiled, m.schema)
	var restored map[*compiler.Factor]*fold.Folded
	if m.summaries != nil {
		restored = summarize.NewLayout(store, m.file, m.reported()).Restore(m.summaries.files)
	}
	return m.foldWith(ctx, store, restored, once)
}

// foldWith reads the rows of the statements that have not been restored.
func (m *Model) foldWith(
	ctx context.Context, store *fold.Store, restored map[*compiler.Factor]*fold.Folded, once bool,
) *solve.Problem {
	store.CheckSizes(slices.DeleteFunc(slices.Clone(m.compiled.Variables), fold.SizedByRows))
	store.CheckLengths()
	var later []*expr.Node
	for _, out := range m.reported() {
		later = append(later, out.Body)
	}
	for _, expect := range m.compiled.Expects {
		if expect.Of != nil {
			later = append(later, expect.Of.Body)
		}
	}
	var unread []*compiler.Factor
	for _, f := range m.compiled.Factors {
		if restored[f] == nil {
			unread = append(unread, f)
		}
		once = once && f.Event == nil && len(expr.Find(expr.Estimate, f.Inputs()...)) == 0
	}
	store.Once = once && !slices.ContainsFunc(later, func(n *expr.Node) bool { return n.Has(expr.Estimates) })
	folded := store.FoldFactors(unread, later)
	for k, f := range m.compiled.Factors {
		if restored[f] != nil {
			folded = slices.Insert(folded, k, restored[f])
		}
	}
	store.CheckLabels()
	store.CheckSizes(m.compiled.Variables)
	store.AddDesigns(folded)
	if m.options.Prior {
		folded = m.withoutObservations(folded)
	}
	problem := solve.NewProblem(ctx, store, folded, m.options.Library.Rules, m.options.Exact, m.options.Level)
	problem.Seed = m.options.Seed
	return problem
}

// withoutObservations leaves the priors. The rows have still given them their labels, lengths and predictors.
func (m *Model) withoutObservations(folded []*fold.Folded) []*fold.Folded {
	for _, f := range m.compiled.Factors {
		if f.Improper {
			fault.Raise(m.compiled.Source.Errorf(f.Span,
				"the prior of %s is improper, so without the data it has no distribution", f.Var.Title()).
				WithHint("--prior needs a proper prior on every unknown, such as a Normal on the scale of the data."))
		}
	}
	if m.options.LOO {
		fault.Raise(errors.New("leave-one-out scores the observations, which --prior ignores; " +
			"give only one of the two"))
	}
	return slices.DeleteFunc(folded, func(f *fold.Folded) bool { return f.Site.Factor.Observed() })
}

func (m *Model) solve(ctx context.Context, problem *solve.Problem) *Posterior {
	sites := problem.Sites()
	plan, err := problem.Planner.Plan(sites)
	fault.Check(withGapsHint(err, sites))
	p := &Posterior{model: m, predictives: predictivesOf(problem.Planner, sites)}
	p.Outline, p.Level, p.ElpdLoo = m.outline(plan, p.predictives), m.options.Level, math.NaN()
	p.HDI = m.options.HDI
	p.count(problem)
	for _, out := range m.reported() {
		problem.Estimate(out.Body)
	}
	for _, f := range m.compiled.Factors {
		problem.Estimate(f.Inputs()...)
	}
	p.solution = problem.Solve(plan)
	p.startEngine(ctx)
	p.Warnings = append(p.Warnings, p.solution.Warnings...)
	if p.Observations > 0 {
		p.Warnings = append(p.Warnings, conflict.Warnings(p.solution, sites)...)
	}
	switch p.LogEvidence = p.solution.LogEvidence; {
	case slices.ContainsFunc(m.compiled.Factors, func(f *compiler.Factor) bool { return f.Improper }):
		p.LogEvidence = math.NaN()
	case p.Observations == 0:
		p.LogEvidence = 0
	default:
		p.EvidenceError = p.solution.EvidenceError
	}
	return p
}

func (p *Posterior) startEngine(ctx context.Context) {
	p.engine = query.NewEngine(ctx, p.solution, p.model.options.Seed)
	p.engine.Exact = p.model.options.Exact
}

// withGapsHint adds to the refusal of a plan that rows of vectors have gaps, which no rule's mismatch says.
func withGapsHint(err error, sites []*conjugacy.Site) error {
	refusal, ok := errors.AsType[*lang.Diagnostic](err)
	if at := slices.IndexFunc(sites, func(site *conjugacy.Site) bool { return site.Gaps }); ok && at >= 0 {
		return refusal.WithHint("%s\nSome rows of %s lack an element. "+
			"An unknown covariance has a closed form only without them.",
			refusal.Hint, sites[at].Factor.Target)
	}
	return err
}

// count reports the rows that each observed statement used and left out.
func (p *Posterior) count(problem *solve.Problem) {
	observed := false
	for k, folded := range problem.Folded {
		f := folded.Site.Factor
		if !f.Observed() {
			continue
		}
		used := problem.Store.Observations(folded)
		observed, p.Statements[k].Observations = true, used
		p.Observations, p.RowsLeftOut = p.Observations+used, p.RowsLeftOut+folded.LeftOut
		p.Statements[k].Censored = folded.Censored
		p.RowsCensored += folded.Censored.Above + folded.Censored.Below + folded.Censored.Between
		if folded.LeftOut > 0 {
			lacking := "predictor"
			if folded.Summarised && f.Event != nil {
				lacking = "element or predictor" // version 1 of the summary file kept only complete vectors
			} else if reads := expr.Find(expr.Read, folded.Lacking); len(reads) > 0 {
				lacking += " such as " + lang.QuoteName(reads[0].Data.Name)
			}
			p.warnAt(lang.DataWarning, f, "%s of %s left out, for a missing %s", lang.Count(folded.LeftOut, "row"),
				f.Target, lacking)
		}
		if used == 0 {
			p.warnAt(lang.DataWarning, f, "no row of %s is usable, so this statement adds nothing to the prior",
				f.Target)
		}
	}
	for _, warning := range append(problem.Store.LabelWarnings(), problem.Store.LagWarnings()...) {
		if !slices.Contains(p.Warnings, warning) { // as it was of the rows that were added to a summary
			p.Warnings = append(p.Warnings, warning)
		}
	}
	if !observed && len(problem.Folded) > 0 && !p.PriorOnly {
		p.warn(lang.DataWarning, "no data: nothing is observed, so this is the prior")
	}
}

func (p *Posterior) warn(kind lang.WarningKind, format string, args ...any) {
	p.Warnings = append(p.Warnings, lang.Warnf(kind, format, args...))
}

func (p *Posterior) warnAt(kind lang.WarningKind, f *compiler.Factor, format string, args ...any) {
	p.Warnings = append(p.Warnings, p.model.compiled.Source.Warnf(kind, f.Span, format, args...))
}

// withRows folds the observed statements again, with a cell for each row, except where a summary stands for them.
func (p *Posterior) withRows(digest bool) *solve.Problem {
	store, all := p.solution.Store, slices.Clone(p.solution.Folded)
	var sites []*conjugacy.Site
	for k, f := range p.model.compiled.Factors {
		if f.Observed() && !all[k].Summarised {
			sites = append(sites, store.Reduce(f, true))
			compare.Track(sites[len(sites)-1])
		}
	}
	again := store.Fold(sites, nil, digest)
	for k, folded := range all {
		if folded.Site.Factor.Observed() && !folded.Summarised {
			all[k], again = again[0], again[1:]
		}
	}
	return p.solution.With(all)
}

func (p *Posterior) addLeaveOneOut(byRow *solve.Problem, spaces compare.Spaces) []compare.Row {
	if s := p.model.summaries; s != nil {
		fault.Raise(fmt.Errorf("%s: a summary does not hold the rows that leave-one-out needs\nGive the rows with "+
			"--data in its place, or drop --loo", s.files[0].Name))
	}
	plan := fault.Must(byRow.Planner.Plan(byRow.Sites()))
	rows := compare.Score(byRow.Solve(plan), spaces)
	if p.ElpdLoo = compare.Total(rows); math.IsNaN(p.ElpdLoo) {
		p.warn(lang.OmissionWarning,
			"there is no leave-one-out score: without some one row, the posterior is improper or cannot be computed")
	}
	return rows
}
