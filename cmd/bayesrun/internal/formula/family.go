package formula

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// family is one way in which the response can follow the linear predictor.
type family struct {
	name        string
	description string
	modelled    string // what the linear predictor is
	// scale checks the response, and returns its centre and spread on the scale of the linear predictor.
	scale func(w *writer) (centre, spread float64)
	// observe writes any further priors, and returns what is left to write.
	observe func(w *writer) likelihood
}

// likelihood is `mean = link(linear predictor)`, and the statement that observes the response.
type likelihood struct{ mean, link, statement string }

func families() []family {
	return []family{
		{"gaussian", "A linear model with Normal errors.", "mean", (*writer).measuredScale, (*writer).normal},
		{"student", "A linear model with Student-t errors, which outliers pull less.", "centre",
			(*writer).measuredScale, (*writer).student},
		{"binomial", "A logistic regression.", "log odds", (*writer).logitScale, (*writer).binomial},
		{"poisson", "A Poisson regression.", "log rate", (*writer).logScale, (*writer).poisson},
		{"negbinomial", "A regression for counts that vary more than a Poisson's.", "log mean", (*writer).logScale,
			(*writer).negativeBinomial},
	}
}

// Families names the families of the response, with the default first.
func Families() (names []string) {
	for _, f := range families() {
		names = append(names, f.name)
	}
	return names
}

func familyOf(name string, f parsed) family {
	if f.failures != "" {
		if name = cmp.Or(name, "binomial"); name != "binomial" {
			fault.Raise(fmt.Errorf("formula: cbind gives successes and failures, so its family is binomial and not %s",
				name))
		}
	}
	at := slices.Index(Families(), cmp.Or(name, Families()[0]))
	if at < 0 {
		fault.Raise(fmt.Errorf("the families are %s", strings.Join(Families(), ", ")))
	}
	return families()[at]
}

// numbers returns the moments of the response, or of its failures.
func (w *writer) numbers(text string) moments {
	if _, isNumber := w.of[text]; !isNumber {
		fault.Raise(fmt.Errorf("%s holds labels, and a %s response needs numbers\n  For two labels, "+
			"give --family binomial.", text, w.family.name))
	}
	return w.of[text]
}

func (w *writer) counts(text string) moments {
	m := w.numbers(text)
	if m.fractions || m.least < 0 {
		fault.Raise(fmt.Errorf("%s must hold counts, but some are negative or not whole\n"+
			"  For a rate, give the count and add offset(log(exposure)). For a share, give cbind(successes, failures).",
			text))
	}
	return m
}

func (w *writer) measuredScale() (centre, spread float64) {
	w.numbers(w.response)
	m := w.of[w.lessOffsets()]
	if m.least == m.most {
		fault.Raise(fmt.Errorf("%s has the same value in every row, so there is no scale for the priors", w.response))
	}
	return m.mean, m.sd()
}

// A link has no units, so its spread is 1. Half an event is added to each side, which keeps the centre finite.

func (w *writer) logScale() (centre, spread float64) {
	return math.Log(w.counts(w.response).mean+0.5/float64(w.rows)) - w.of[w.offset()].mean, 1
}

func (w *writer) logitScale() (centre, spread float64) {
	centre = -w.of[w.offset()].mean
	if labels := w.labels[w.response]; w.failures == "" && labels != nil {
		if len(labels) != 2 {
			fault.Raise(fmt.Errorf("%s has %s, and a binomial response needs 2", w.response,
				lang.Count(len(labels), "label")))
		}
		return centre, 1
	}
	successes, half := w.counts(w.response), 0.5/float64(w.rows)
	failures := 1 - successes.mean
	if w.failures != "" {
		failures = w.counts(w.failures).mean
	} else if successes.most > 1 {
		fault.Raise(fmt.Errorf("%s must be 0 or 1, but reaches %v\n  For counts of successes, write cbind(successes, "+
			"failures).",
			w.response, successes.most))
	}
	return centre + math.Log((successes.mean+half)/(failures+half)), 1
}

func (w *writer) writeLikelihood() {
	l := w.family.observe(w)
	terms := append(w.predictor, w.offsets...)
	if len(terms) == 0 {
		terms = []string{"0"}
	}
	sum := wrapped(l.mean+" =", terms, " + ", " +\n  ")
	if l.link != "" {
		sum = strings.Replace(sum, " = ", " = "+l.link+"(", 1) + ")"
	}
	if len(w.terms)+len(w.groups)+len(w.offsets) == 0 {
		w.line("")
	} else {
		w.paragraph("For the interval of %s itself in each row, use predict --show %[1]s.", l.mean)
	}
	w.line("%s\n%s\n", sum, l.statement)
}

func (w *writer) noise(comment string) string {
	sigma := w.name("sigma")
	w.paragraph("%s", comment)
	w.line("%s ~ HalfNormal(sd=%s)", sigma, width(weak*w.spread))
	return sigma
}

func (w *writer) normal() likelihood {
	sigma, mu := w.noise("The sd of what the predictors leave unexplained."), w.name("mu")
	return likelihood{mu, "", fmt.Sprintf("%s ~ Normal(%s, sd=%s)", w.response, mu, sigma)}
}

func (w *writer) student() likelihood {
	sigma := w.noise("The scale of the errors, and their degrees of freedom: the fewer, the more outliers.")
	nu, mu := w.name("nu"), w.name("mu")
	w.line("%s ~ Gamma(2, 0.1, lower=1)", nu)
	return likelihood{mu, "", fmt.Sprintf("%s ~ StudentT(%s, %s, %s)", w.response, nu, mu, sigma)}
}

func (w *writer) binomial() likelihood {
	p := w.name("p")
	l := likelihood{p, "inv_logit", fmt.Sprintf("%s ~ Bernoulli(%s)", w.response, p)}
	if labels := w.labels[w.response]; w.failures != "" {
		// In cbind(yes, n - yes) the trials are n, so that new rows need no yes.
		trials, isRest := strings.CutSuffix(w.failures, " - "+operand(w.response))
		if !isRest || nameOf(trials) == "" {
			trials = w.response + " + " + operand(w.failures)
		}
		l.statement = fmt.Sprintf("%s ~ Binomial(%s, %s)", w.response, trials, p)
	} else if labels != nil {
		success := w.name("is", labels[1])
		w.paragraph("As in R, the first label counts as a failure.")
		w.line("%s = %s == %s", success, w.response, quoted(labels[1]))
		l.statement = fmt.Sprintf("%s ~ Bernoulli(%s)", success, p)
	}
	return l
}

func (w *writer) poisson() likelihood {
	mu := w.name("mu")
	return likelihood{mu, "exp", fmt.Sprintf("%s ~ Poisson(%s)", w.response, mu)}
}

func (w *writer) negativeBinomial() likelihood {
	size, mu := w.name("size"), w.name("mu")
	w.paragraph("A count's variance is %s + %[1]s^2/%s, so a large %[2]s is near a Poisson.", mu, size)
	w.line("%s ~ LogNormal(1, sd=2)", size)
	return likelihood{mu, "exp", fmt.Sprintf("%s ~ NegBinomial(mean=%s, size=%s)", w.response, mu, size)}
}
