package awkward

import (
	"fmt"
	"math"
	"strings"
)

// family picks a distribution of about this scale.
func (r dice) family(unit float64) family {
	return oneOf(r, normal(digits(unit*oneOf(r, 0.0, 1, 50), 2), unit), normal(0, unit), uniform(0, unit),
		studentT(oneOf(r, 1.0, 2.5, 5), unit), gamma(oneOf(r, 0.5, 1.5, 3, 200), digits(1/unit, 2)),
		invGamma(oneOf(r, 0.5, 1.5, 2.5, 6), unit), logNormalFamily(digits(math.Log(unit), 3), oneOf(r, 0.1, 1, 2.5)))
}

func (f family) alone() joint {
	return joint{x: f.axis, logPrior: func(x, _ float64) float64 { return f.logDensity(x) }}
}

// functionOfOne is an awkward function of an unknown that keeps its prior.
func functionOfOne(r dice) model {
	f := r.family(r.unit())
	q := r.function("x", f)
	f.axis = f.axis.marked(q.marks...)
	return model{text: fmt.Sprintf("x ~ %s\nq = %s", f.text, q.text), truth: func(e effort) truth {
		return truth{marginals: map[string]marginal{"q": q.marginal(f.alone().integrate(e))}}
	}}
}

// functionOfTwo is a function of two independent unknowns, whose scales may differ widely.
func functionOfTwo(r dice) model {
	unit := r.unit()
	a, b := r.family(unit), r.family(digits(unit*oneOf(r, 1.0, 1, 1e-3, 1e3), 1))
	type operation struct {
		text string
		of   formula
	}
	difference := func(a, b float64) float64 { return a - b }
	operations := []operation{
		{"a + b", func(a, b float64) float64 { return a + b }},
		{"a*b", func(a, b float64) float64 { return a * b }},
		{"abs(a - b)", func(a, b float64) float64 { return math.Abs(a - b) }},
		{"sqrt(a^2 + b^2)", math.Hypot},
		{"a < b", nil},
	}
	if a.positive {
		operations = append(operations, operation{"b/a", func(a, b float64) float64 { return b / a }})
	}
	if a.positive && b.positive {
		operations = append(operations, operation{"b/(a + b)", func(a, b float64) float64 { return b / (a + b) }})
	}
	q := oneOf(r, operations...)
	j := joint{x: a.axis.marked(0), y: always(b.axis.marked(0)), logPrior: independent(a, b)}
	if strings.HasPrefix(q.text, "abs") {
		j.y = func(x float64) axis { return b.axis.marked(x) }
	}
	return model{text: fmt.Sprintf("a ~ %s; b ~ %s\nq = %s", a.text, b.text, q.text), truth: func(e effort) truth {
		n := j.integrate(e)
		if q.of == nil {
			return truth{marginals: map[string]marginal{"q": event(n.atMost(difference, 0))}}
		}
		return truth{marginals: map[string]marginal{"q": n.of(q.of)}}
	}}
}

// functionOfMany is a sum, product or maximum of three or more independent unknowns, or a rare event among them.
// Its moments follow from those of one.
func functionOfMany(r dice) model {
	f, count := r.family(oneOf(r, 1.0, 1, 1e-4, 1e3)), r.count(3, 5)
	names := []string{"a", "b", "c", "d", "e"}[:count]
	n, bound := float64(count), r.normal(f.centre+f.sd*r.uniform(0, 2), f.sd/10)
	f.axis = f.axis.marked(bound)
	type operation struct {
		text string
		of   func(one integral) marginal
	}
	q := oneOf(r,
		operation{strings.Join(names, " + "), func(one integral) marginal {
			m := one.ofX(itself)
			return marginal{mean: n * m.mean, sd: math.Sqrt(n) * m.sd, size: m.size}
		}},
		operation{strings.Join(names, "*"), func(one integral) marginal {
			m := one.ofX(itself)
			variance := math.Pow(m.mean*m.mean+m.sd*m.sd, n) - math.Pow(m.mean, 2*n)
			return marginal{mean: math.Pow(m.mean, n), sd: math.Sqrt(variance), size: m.size}
		}},
		operation{"max(" + strings.Join(names, ", ") + ")", func(one integral) marginal {
			cdf := func(x float64) float64 { return one.below(itself, x) }
			greatest := newLine(f.axis, one.effort, func(x float64) float64 {
				return math.Log(n) + f.logDensity(x) + (n-1)*math.Log(cdf(x))
			})
			return integral{line: greatest}.ofX(itself)
		}},
		operation{fmt.Sprintf("1e6*(min(%s) > %v)", strings.Join(names, ", "), bound), func(one integral) marginal {
			p := math.Pow(one.mean(func(x float64) float64 { return indicator(x > bound) }), n)
			return marginal{mean: 1e6 * p, sd: 1e6 * math.Sqrt(p*(1-p)), size: 1}
		}})
	return model{text: fmt.Sprintf("%s ~ %s\nq = %s", strings.Join(names, ", "), f.text, q.text),
		truth: func(e effort) truth {
			return truth{marginals: map[string]marginal{"q": q.of(f.alone().integrate(e))}}
		}}
}

// tiedArms compares proportions whose posteriors crowd against 0 or 1, where floats run out.
func tiedArms(r dice) model {
	shape, trials := oneOf(r, 0.01, 0.1, 0.5, 1), oneOf(r, 1.0, 10, 1000, 1e6)
	common := oneOf(r, 0.0, trials, math.Floor(trials/2))
	y := several(r.count(2, 4), func(int) float64 { return oneOf(r, common, common, common, math.Abs(common-1)) })
	rivals := "p[2]"
	for k := 3; k <= len(y); k++ {
		rivals = fmt.Sprintf("max(%s, p[%d])", rivals, k)
	}
	text := fmt.Sprintf("y = %s\np[j] ~ Beta(%v, %v)\ny[j] ~ Binomial(%v, p[j])\n"+
		"best = p[1] > %s\nlogOdds = logit(p[1])",
		list(y), shape, shape, trials, rivals)
	return model{text: text, truth: func(e effort) truth {
		var t truth
		var logOdds []*line
		for _, successes := range y {
			a, b := shape+successes, shape+trials-successes
			arm := newLine(wholeLine(math.Log(a/b), min(1, math.Sqrt(1/a+1/b))), e,
				func(x float64) float64 { return a*logInvLogit(x) + b*logInvLogit(-x) })
			t.logEvidence += arm.logMass + logChoose(trials, successes) - logBeta(shape, shape)
			logOdds = append(logOdds, arm)
		}
		best := logOdds[0].mean(func(x float64) float64 {
			product := 1.0
			for _, rival := range logOdds[1:] {
				product *= rival.below(itself, x)
			}
			return product
		})
		t.marginals = map[string]marginal{"best": event(best), "logOdds": integral{line: logOdds[0]}.ofX(itself)}
		return t
	}}
}
