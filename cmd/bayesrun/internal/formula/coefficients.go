package formula

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// A factor's indicators are taken to have the mean and sd of one that is 1 in half the rows.
const indicatorMean, indicatorSD = 0.5, 0.5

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

// design is a sum of terms, with the mean and the scale of each of its predictors.
type design struct {
	sum
	mean, scale map[variable]float64
}

// designOf scales a number by what the sum's other numbers leave of its sd. Least squares never gives it a slope
// above the response's sd over that, while x, x^2 and x^3 can have slopes far above the same over their whole sds.
func (w *writer) designOf(s sum) design {
	d := design{sum: s, mean: map[variable]float64{}, scale: map[variable]float64{}}
	var numbers []string
	for _, v := range slices.Concat(s.terms...) {
		if _, seen := d.mean[v]; seen {
			continue
		}
		if w.checkVaries(v); v.asFactor {
			d.mean[v], d.scale[v] = indicatorMean, indicatorSD
		} else {
			d.mean[v], numbers = w.of[v.text].mean, append(numbers, v.text)
		}
	}
	for text, sd := range w.partialSDs(numbers) {
		d.scale[variable{text: text}] = sd
	}
	return d
}

// priorSD returns the sd for the coefficient of a term, which is the intercept if it is empty.
//
// With centred predictors that would be weak·spread, over the product of the predictors' scales. But the model keeps
// them as they are, so that its coefficients are those of lm. A coefficient is then the effect where the other
// predictors are 0, and each larger term that holds it adds its own coefficient, times their means.
func (d design) priorSD(t term, spread float64) float64 {
	total := 0.0
	for _, larger := range append([]term{{}}, d.terms...) {
		if !t.within(larger) {
			continue
		}
		share := weak * spread
		for _, v := range larger {
			if share /= d.scale[v]; !slices.Contains(t, v) {
				share *= d.mean[v]
			}
		}
		total = math.Hypot(total, share)
	}
	return total
}

func (w *writer) checkVaries(v variable) {
	m := w.of[v.text]
	if v.asFactor && len(w.labels[v.text]) < 2 || !v.asFactor && m.least == m.most {
		fault.Raise(fmt.Errorf("%s has the same value in every row, so its effect cannot be told; leave it out",
			v.text))
	}
}

func (w *writer) writeCoefficients() {
	d, spread := w.designOf(w.sum), w.spread
	if w.hasIntercept() {
		name, sd := w.name("intercept"), d.priorSD(nil, spread)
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
		w.writeCoefficient(t, d.priorSD(t, spread))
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
