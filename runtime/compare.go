package runtime

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/compare"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Compare gives the evidence and the leave-one-out score of models that observe the same values, each against the
// first model's too, and their posterior probabilities if all are equally likely beforehand. It also returns warnings.
func Compare(ctx context.Context, models []*Model) (comparisons []Comparison, warnings []lang.Warning, err error) {
	err = fault.Catch(func() {
		var compiled []*compiler.Model
		for _, m := range models {
			compiled = append(compiled, m.compiled)
		}
		spaces, seed := compare.NewSpaces(compiled...), maphash.MakeSeed()
		var all []*candidate
		for _, m := range models {
			all = append(all, m.candidate(ctx, comparedName(m, models), all, spaces, seed))
		}
		addBayesFactors(all)
		for _, c := range all {
			comparisons = append(comparisons, c.Comparison)
			for _, warning := range c.warnings {
				warning.Model = c.observed.model
				warnings = append(warnings, warning)
			}
		}
	})
	return comparisons, warnings, err
}

// comparedName tells a model from the others of the same file, by its last setting.
func comparedName(m *Model, models []*Model) string {
	name, set := m.compiled.Source.Name, m.options.Set
	sameFile := func(other *Model) bool { return other != m && other.compiled.Source.Name == name }
	if len(set) > 0 && slices.ContainsFunc(models, sameFile) {
		return name + " with " + set[len(set)-1].Name + " = " + set[len(set)-1].Value
	}
	return name
}

// candidate is what a comparison keeps of one model.
type candidate struct {
	Comparison
	observed observed
	improper compare.Improper
	// logEvidence takes improper priors at their standard height.
	logEvidence float64
	rows        []compare.Row // only of the first model
	warnings    []lang.Warning
}

func (m *Model) candidate(
	ctx context.Context, name string, earlier []*candidate, spaces compare.Spaces, seed maphash.Seed,
) *candidate {
	p := m.solve(ctx, m.fold(ctx, false))
	byRow := p.withRows(true)
	c := &candidate{observed: observedBy(name, byRow)}
	first := c
	if len(earlier) > 0 {
		first = earlier[0]
	}
	fault.Check(first.observed.differsFrom(c.observed))
	if err := fault.Catch(func() { c.rows = p.addLeaveOneOut(byRow, spaces) }); err != nil {
		fault.Check(ctx.Err())
		cause, _, _ := strings.Cut(err.Error(), "\n")
		p.warn(lang.OmissionWarning, "there is no leave-one-out score: %s", cause)
	}
	c.Comparison = Comparison{Model: p.Model, LogEvidence: p.LogEvidence, ElpdLoo: p.ElpdLoo, ElpdDiffSE: math.NaN()}
	if c.ElpdDiff = c.ElpdLoo - first.ElpdLoo; !math.IsNaN(c.ElpdDiff) {
		var paired bool
		if c.ElpdDiffSE, paired = compare.DifferenceError(c.rows, first.rows); !paired {
			p.warn(lang.OmissionWarning, "its rows do not line up with those of %s, so elpd_diff has no standard error",
				first.observed.model)
		}
	}
	if c != first {
		c.rows = nil
	}
	c.improper, c.warnings = compare.ImproperOf(p.solution.Problem, seed), p.Warnings
	c.logEvidence = p.solution.LogEvidence + c.improper.LogFactor
	return c
}

func addBayesFactors(all []*candidate) {
	cancel := !slices.ContainsFunc(all, func(c *candidate) bool { return !c.improper.Cancels(all[0].improper) })
	var factors []float64
	for _, c := range all {
		c.LogBayesFactor = c.LogEvidence - all[0].LogEvidence
		if cancel {
			c.LogBayesFactor, c.Cancelled = c.logEvidence-all[0].logEvidence, c.improper.Unknowns
		} else if len(c.improper.Unknowns) > 0 {
			c.warnings = append(c.warnings, lang.Warnf(lang.OmissionWarning,
				"its prior is improper for %s, which not every model has in the same role, "+
					"so it has no Bayes factor, and the models have no probabilities",
				compiler.JoinNames(c.improper.Unknowns)))
		}
		factors = append(factors, c.LogBayesFactor)
	}
	for _, c := range all {
		if c.Probability = math.NaN(); !floats.HasNaN(factors) {
			c.Probability = math.Exp(c.LogBayesFactor - floats.LogSumExp(factors))
		}
	}
}

// observed sums up what a model saw, whatever the order of its statements and rows.
type observed struct {
	model   string
	targets []string
	count   int
	// A probability and a density cannot be compared, so each kind of value has its own digest.
	counts, measurements uint64
}

func observedBy(model string, byRow *solve.Problem) observed {
	seen := observed{model: model}
	for _, folded := range byRow.Folded {
		f, digest := folded.Site.Factor, folded.Digest
		if !f.Observed() {
			continue
		}
		// A summarised statement needs no digest: every model has matched the same summaries.
		count := byRow.Store.Observations(folded)
		if f.Event != nil && !folded.Summarised {
			digest, count = byRow.Store.EventDigest(f), len(slices.DeleteFunc(byRow.Store.EventValues(f), math.IsNaN))
		}
		seen.count += count
		if !slices.Contains(seen.targets, f.Target) {
			seen.targets = append(seen.targets, f.Target)
		}
		if f.Family.Discrete {
			seen.counts += digest
		} else {
			seen.measurements += digest
		}
	}
	if seen.count == 0 {
		fault.Raise(fmt.Errorf("%s observes nothing, so it has no evidence to compare", model))
	}
	return seen
}

func (o observed) differsFrom(other observed) error {
	if o.count == other.count && o.counts == other.counts && o.measurements == other.measurements {
		return nil
	}
	describe := func(o observed) string {
		return fmt.Sprintf("%s has %s of %s", o.model, lang.Count(o.count, "value"), strings.Join(o.targets, ", "))
	}
	err := &lang.Diagnostic{Message: "the models must have the same observations, but " + describe(o) + " and " +
		describe(other)}
	switch {
	case o.count != other.count:
		return err.WithHint("A missing predictor or a `where` leaves rows out of one model only. " +
			"Give both the same rows.")
	case o.counts+o.measurements == other.counts+other.measurements:
		return err.WithHint("One takes them as counts and the other as measurements, " +
			"and a probability cannot be compared with a density.")
	}
	return err.WithHint("The values differ. Evidence for log(y) is not evidence for y: " +
		"write y ~ LogNormal(…) to compare on the scale of y.")
}
