package awkward

import (
	"fmt"
	"math"
)

// verdict is the outcome for one number. That for a model is the worst of its numbers'.
type verdict int

const (
	right       verdict = iota
	withheld            // a number that exists is null
	refused             // the model is
	unsure              // brute force disagrees with the result, but also with itself
	understated         // a mean has its method's accuracy, but not that of the error printed with it
	wrong
	endless
	verdicts
)

func (v verdict) String() string {
	return [...]string{"right", "withheld", "refused", "unsure", "understated", "wrong", "endless"}[v]
}

// The accuracies that the manual states, as shares of the posterior's spread.
const (
	fewHeldAccuracy  = 1e-6
	manyHeldAccuracy = 1e-3
	importanceError  = 0.01
	// A closed form is better than this, but brute force is not.
	closedFormAccuracy = 1e-7
	draws              = 100_000
	// A sampled number is wrong beyond so many standard errors, which chance does once in two million.
	standardErrors = 5
	// A sampled sd has no printed error. With light tails its standard error is a twentieth of this.
	sampledSDAccuracy = 0.05
	// rounding is the share of a number's own size that 64 bits may lose.
	rounding = 2e-15
	// logLikelihoodSlack is how far a point estimate may lie below the maximum.
	logLikelihoodSlack = 1e-7
)

// claim is one printed number, with the way to measure it against a truth.
type claim struct {
	name string
	got  float64
	// want gives the true value, or +Inf if there is none.
	want func(t *truth) float64
	// allowed gives how far below and above the true value the number may lie.
	allowed func(t *truth) (below, above float64)
	// size, for a moment, gives an integral that grows with the reach if the moment does not exist.
	size func(t *truth) float64
	miss verdict
}

func within(tolerance float64) func(*truth) (float64, float64) {
	return func(*truth) (float64, float64) { return tolerance, tolerance }
}

// judge asks for the thorough truth only if the quick one disagrees: two independent computations do not agree
// to six digits by chance.
func (c claim) judge(quick *truth, thorough func() *truth) (verdict, string) {
	excess := func(t *truth, want float64) float64 {
		below, above := c.allowed(t)
		return max(want-below-c.got, c.got-want-above)
	}
	rough := c.want(quick)
	if excess(quick, rough) <= 0 && (c.size == nil || !math.IsInf(c.size(quick), 0)) {
		return right, ""
	}
	fine := c.want(thorough())
	// The thorough reach is twice the quick one, so even a logarithmic divergence nearly doubles.
	if c.size != nil && !(c.size(thorough()) < 1.2*c.size(quick)) && c.size(thorough()) != 0 {
		if math.IsNaN(c.got) {
			return right, ""
		}
		return c.miss, fmt.Sprintf("%s is %v, but does not exist", c.name, c.got)
	}
	missed := excess(thorough(), fine)
	note := fmt.Sprintf("%s is %.12g, want %.12g ± %.1g", c.name, c.got, fine, math.Abs(fine-rough))
	switch {
	case math.IsNaN(c.got):
		return withheld, note
	case missed <= 0:
		return right, ""
	case missed > 2*math.Abs(fine-rough):
		below, above := c.allowed(thorough())
		return c.miss, fmt.Sprintf("%s (off by %.2g, allowed %.2g)", note, math.Abs(c.got-fine), min(below, above))
	}
	return unsure, note
}

// claims lists all that an answer says of which the truth knows.
func (m model) claims(a answer, t *truth) []claim {
	accuracy := fewHeldAccuracy
	if m.manyHeld {
		accuracy = manyHeldAccuracy
	}
	if m.weighted {
		accuracy = standardErrors * importanceError
	}
	var claims []claim
	if !math.IsNaN(t.logEvidence) {
		claims = append(claims, claim{name: "log evidence", got: a.logEvidence, miss: wrong, allowed: within(accuracy),
			want: func(t *truth) float64 { return t.logEvidence }})
	}
	if m.leaveOneOut {
		// The score is a sum over a few rows, each with the accuracy of an evidence.
		claims = append(claims, claim{name: "elpd_loo", got: a.leaveOneOut, miss: wrong, allowed: within(10 * accuracy),
			want: func(t *truth) float64 { return t.leaveOneOut }})
	}
	for _, s := range a.summaries {
		if t.maxima[s.name] != nil {
			name := fmt.Sprintf("the shortfall in log likelihood of %s = %v", s.name, s.mean)
			claims = append(claims, claim{name: name, miss: wrong, allowed: within(logLikelihoodSlack),
				want: func(t *truth) float64 { return t.maxima[s.name](s.mean) }})
		} else if known, ok := t.marginals[s.name]; ok {
			claims = append(claims, s.claims(known, m.level, accuracy)...)
		}
	}
	return claims
}

func (s summary) claims(known marginal, level, accuracy float64) []claim {
	if s.closedForm {
		accuracy = closedFormAccuracy
	}
	spread, noise := s.spread(known), 0.0
	if !math.IsNaN(s.mean) {
		noise = rounding * math.Abs(s.mean)
	}
	if known.sd < known.negligible {
		noise += known.negligible
	}
	mean := claim{name: "mean of " + s.name, got: s.mean, miss: wrong,
		allowed: within(max(accuracy*spread, s.errorBound()) + noise),
		want:    func(t *truth) float64 { return t.marginals[s.name].mean },
		size:    func(t *truth) float64 { return t.marginals[s.name].size }}
	claims := []claim{mean}
	if !s.closedForm && !s.sampled && !math.IsNaN(s.mean) {
		covered := mean
		covered.name, covered.miss = fmt.Sprintf("with error %.2g, %s", s.err, mean.name), understated
		covered.allowed = within(s.errorBound() + closedFormAccuracy*spread + noise)
		claims = append(claims, covered)
	}
	if known.event {
		return claims
	}
	sd := claim{name: "sd of " + s.name, got: s.sd, miss: wrong, allowed: within(accuracy*spread + noise),
		want: func(t *truth) float64 { return t.marginals[s.name].sd }}
	if sd.size = sd.want; s.sampled {
		sd.allowed = within(sampledSDAccuracy*spread + noise)
	}
	if claims = append(claims, sd); known.cdf == nil {
		return claims
	}
	for k, p := range []float64{(1 - level) / 2, 0.5, (1 + level) / 2} {
		claims = append(claims, s.quantileClaims(s.quantiles[k], p, accuracy*spread+noise)...)
	}
	return claims
}

func (s summary) errorBound() float64 {
	if s.sampled {
		return standardErrors * s.err
	}
	return s.err
}

// spread is what accuracy is a share of: the sd, or the like of it where there is none.
func (s summary) spread(known marginal) float64 {
	if known.event {
		return max(known.sd, 0.01) // brute force has a probability to about 1e-9, however small it is
	}
	spread := 0.0
	for _, x := range []float64{s.sd, (s.quantiles[2] - s.quantiles[0]) / 4} {
		if x > spread && !math.IsInf(x, 0) {
			spread = x
		}
	}
	return spread
}

// quantileClaims say that the CDF passes p within a tolerance of x, which holds at atoms and across gaps too.
func (s summary) quantileClaims(x, p, tolerance float64) []claim {
	name := fmt.Sprintf("quantile %.7g of %s", p, s.name)
	if math.IsNaN(x) {
		return []claim{{name: name, got: x, allowed: within(0), want: func(*truth) float64 { return 0 }}}
	}
	tail := min(p, 1-p)
	slack := 1e-10 + 1e-8*tail // that of brute force
	if s.sampled {
		slack = min(standardErrors*math.Sqrt(p*(1-p)/draws), 0.9*tail)
	}
	tolerance += rounding*math.Abs(x) + math.SmallestNonzeroFloat64
	side := func(offset, below, above float64) claim {
		where := fmt.Sprintf("%s is %.12g, so the CDF %+.2g from there", name, x, offset)
		return claim{name: where, got: p, miss: wrong,
			want:    func(t *truth) float64 { return t.marginals[s.name].cdf(x + offset) },
			allowed: func(*truth) (float64, float64) { return below, above }}
	}
	return []claim{side(-tolerance, slack, 1), side(tolerance, 1, slack)}
}
