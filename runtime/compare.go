package runtime

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Compare gives the evidence and the leave-one-out score of models that observe the same values, and
// their posterior probabilities if all are equally likely beforehand. It also returns warnings.
func Compare(ctx context.Context, models []*Model) (comparisons []Comparison, warnings []lang.Warning, err error) {
	err = fault.Catch(func() {
		var first observed
		var evidence []float64
		for k, m := range models {
			p := m.solve(ctx, m.fold(ctx, false))
			byRow := p.withRows(true)
			if seen := observedBy(p, byRow); k == 0 {
				first = seen
			} else {
				fault.Check(first.differsFrom(seen))
			}
			if err := fault.Catch(func() { p.addLeaveOneOut(byRow) }); err != nil {
				fault.Check(ctx.Err())
				cause, _, _ := strings.Cut(err.Error(), "\n")
				p.warn(lang.OmissionWarning, "there is no leave-one-out score: %s", cause)
			}
			comparisons, evidence = append(comparisons, Comparison{Model: p.Model, LogEvidence: p.LogEvidence, ElpdLoo: p.ElpdLoo}), append(evidence, p.LogEvidence)
			if math.IsNaN(p.LogEvidence) {
				p.warn(lang.OmissionWarning, "its prior is improper, so it has no evidence, and the models have no probabilities")
			}
			for _, warning := range p.Warnings {
				warning.Model = p.Model
				warnings = append(warnings, warning)
			}
		}
		for k := range comparisons {
			if comparisons[k].Probability = math.NaN(); !floats.HasNaN(evidence) {
				comparisons[k].Probability = math.Exp(evidence[k] - floats.LogSumExp(evidence))
			}
		}
	})
	return comparisons, warnings, err
}

// observed sums up what a model saw, whatever the order of its statements and rows.
type observed struct {
	model   string
	targets []string
	count   int
	// A probability and a density cannot be compared, so each kind of value has its own digest.
	counts, measurements uint64
}

func observedBy(p *Posterior, byRow *solve.Problem) observed {
	seen := observed{model: p.Model, count: p.Observations}
	for _, folded := range byRow.Folded {
		f, digest := folded.Site.Factor, folded.Digest
		if !f.Observed() {
			continue
		}
		// A summarised statement needs no digest: every model has matched the same summaries.
		if f.Event != nil && !folded.Summarised {
			digest = byRow.Store.EventDigest(f)
		}
		if !slices.Contains(seen.targets, f.Target) {
			seen.targets = append(seen.targets, f.Target)
		}
		if f.Family.Discrete || f.Family.Kind == dist.KindMultinomial {
			seen.counts += digest
		} else {
			seen.measurements += digest
		}
	}
	if seen.count == 0 {
		fault.Raise(fmt.Errorf("%s observes nothing, so it has no evidence to compare", p.Model))
	}
	return seen
}

func (o observed) differsFrom(other observed) error {
	if o.count == other.count && o.counts == other.counts && o.measurements == other.measurements {
		return nil
	}
	describe := func(o observed) string {
		return fmt.Sprintf("%s has %s of %s", o.model, plural(o.count, "value"), strings.Join(o.targets, ", "))
	}
	err := &lang.Diagnostic{Message: "the models must have the same observations, but " + describe(o) + " and " + describe(other)}
	switch {
	case o.count != other.count:
		return err.WithHint("A missing predictor or a `where` leaves rows out of one model only. Give both the same rows.")
	case o.counts+o.measurements == other.counts+other.measurements:
		return err.WithHint("One takes them as counts and the other as measurements, and a probability cannot be compared with a density.")
	}
	return err.WithHint("The values differ. Evidence for log(y) is not evidence for y: write y ~ LogNormal(…) to compare on the scale of y.")
}
