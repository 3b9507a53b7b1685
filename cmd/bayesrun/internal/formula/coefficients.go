package formula

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// factorSD is the sd that a factor's indicators are taken to have: that of one which is 1 in half the rows.
const factorSD = 0.5

func (s sum) hasIntercept() bool { return s.intercept >= 0 }

// ordered returns the terms as R lists them, with the interactions last.
func (s sum) ordered() []term {
	return slices.SortedStableFunc(slices.Values(s.terms), func(a, b term) int { return len(a) - len(b) })
}

// hasBaseline reports whether a factor's first label is fixed at 0 in a term. That is so where the term without the
// factor is there too, and already stands for that label. With no intercept, the first factor takes its place.
func (s sum) hasBaseline(t term, factor variable) bool {
	rest := slices.DeleteFunc(slices.Clone(t), func(v variable) bool { return v == factor })
	if len(rest) > 0 {
		return slices.ContainsFunc(s.terms, rest.equal)
	}
	first := slices.IndexFunc(s.terms, func(t term) bool { return len(t) == 1 && t[0].asFactor })
	return s.hasIntercept() || !s.terms[first].equal(t)
}

// priorSD returns the sd for the coefficient of a term, which is the intercept if it is empty.
//
// With centred predictors that would be weak·spread, over the product of the predictors' sds. But the model keeps
// them as they are, so that its coefficients are those of lm. A coefficient is then the effect where the other
// predictors are 0, and each larger term that holds it adds its own coefficient, times their means.
func (w *writer) priorSD(s sum, t term, spread float64) float64 {
	total := 0.0
	for _, larger := range append([]term{{}}, s.terms...) {
		if !t.within(larger) {
			continue
		}
		share := weak * spread
		for _, v := range larger {
			mean, sd := w.momentsOf(v)
			if share /= sd; !slices.Contains(t, v) {
				share *= mean
			}
		}
		total = math.Hypot(total, share)
	}
	return total
}

// momentsOf returns the mean and sd of a predictor. A factor has the mean 0, which is its baseline.
func (w *writer) momentsOf(v variable) (mean, sd float64) {
	m := w.of[v.text]
	if v.asFactor && len(w.labels[v.text]) < 2 || !v.asFactor && m.least == m.most {
		fault.Raise(fmt.Errorf("%s has the same value in every row, so its effect cannot be told; leave it out",
			v.text))
	}
	if v.asFactor {
		return 0, factorSD
	}
	return m.mean, m.sd()
}

func (w *writer) writeCoefficients() {
	spread := w.spread
	if w.hasIntercept() {
		name, sd := w.name("intercept"), w.priorSD(w.sum, nil, spread)
		if len(w.terms) == 0 {
			w.paragraph("The overall %s.", w.family.modelled)
		} else {
			w.paragraph("The %s where each predictor is 0, or at its baseline.", w.family.modelled)
		}
		w.line("%s ~ Normal(%s, sd=%s)", name, rounded(w.centre, spread), width(sd))
		w.predictor = append(w.predictor, name)
	} else { // the coefficients must account for the centre too
		spread = math.Hypot(spread, w.centre)
	}
	for _, t := range w.ordered() {
		w.writeCoefficient(t, w.priorSD(w.sum, t, spread))
	}
}

func (w *writer) writeCoefficient(t term, sd float64) {
	factors, numbers := t.split()
	name, subscripts := w.name(append([]string{"b"}, t.texts()...)...), indexes(len(factors))
	w.paragraph("%s", w.describe(t))
	w.line("%s ~ Normal(0, sd=%s)", element(name, subscripts), width(sd))
	for k, factor := range factors {
		if w.hasBaseline(t, factor) {
			baseline := slices.Clone(subscripts)
			baseline[k] = quoted(w.labels[factor.text][0])
			w.line("%s = 0", element(name, baseline))
		}
	}
	w.predictor = append(w.predictor, times(element(name, factors.texts()), numbers.texts()))
}

func (w *writer) describe(t term) string {
	switch {
	case len(t) > 1:
		return "The interaction of " + compiler.JoinNames(t.texts()) + "."
	case !t[0].asFactor:
		return fmt.Sprintf("The change in the %s for each unit of %s.", w.family.modelled, t[0].text)
	case w.hasBaseline(t, t[0]):
		return fmt.Sprintf("The effect of each %s, against the baseline %s.", t[0].text, quoted(w.labels[t[0].text][0]))
	}
	return fmt.Sprintf("The %s for each %s.", w.family.modelled, t[0].text)
}

func (t term) split() (factors, numbers term) {
	for _, v := range t {
		if v.asFactor {
			factors = append(factors, v)
		} else {
			numbers = append(numbers, v)
		}
	}
	return factors, numbers
}

func (t term) texts() (texts []string) {
	for _, v := range t {
		texts = append(texts, v.text)
	}
	return texts
}

func indexes(count int) []string {
	letters := []string{"j", "k", "l", "m", "n"}
	if count > len(letters) {
		fault.Raise(fmt.Errorf("formula: one term can cross at most %d factors", len(letters)))
	}
	return letters[:count]
}

func element(name string, subscripts []string) string {
	if len(subscripts) == 0 {
		return name
	}
	return name + "[" + strings.Join(subscripts, ", ") + "]"
}

func times(coefficient string, multipliers []string) string {
	for _, multiplier := range multipliers {
		coefficient += "*" + operand(multiplier)
	}
	return coefficient
}
