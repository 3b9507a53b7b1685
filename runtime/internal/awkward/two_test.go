package awkward

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// double is a model of two unknowns, with the quantities to check. A nil formula stands for x itself.
type double struct {
	joint
	text       string
	quantities map[string]formula
}

func (d double) model(leaveOneOut bool) model {
	return model{text: d.text, leaveOneOut: leaveOneOut, truth: func(e effort) truth {
		n := d.integrate(e)
		t := truth{logEvidence: n.logMass, marginals: map[string]marginal{}}
		for _, name := range slices.Sorted(maps.Keys(d.quantities)) {
			if q := d.quantities[name]; q == nil {
				t.marginals[name] = n.ofX(itself)
			} else {
				t.marginals[name] = n.of(q)
			}
		}
		if leaveOneOut {
			t.leaveOneOut = d.leaveOneOut(n.logMass, e)
		}
		return t
	}}
}

func independent(x, y family) formula {
	return func(a, b float64) float64 { return x.logDensity(a) + y.logDensity(b) }
}

func always(a axis) func(float64) axis { return func(float64) axis { return a } }

// tiedValues has a heavy-tailed location and scale, which can collapse onto values that are equal. With k of them
// and n others, the density of the scale s near 0 is s^(1 - k + df·n) times its prior.
func tiedValues(r dice) model {
	unit, df := r.unit(), oneOf(r, 1.0, 1, 2, 3)
	others := r.count(1, 3)
	power := oneOf(r, -3.0, -1, 0, 1, 2)
	ties := max(1, 1+int(df)*others-int(power))
	power = 1 - float64(ties) + df*float64(others)
	tie := r.normal(0, unit)
	y := several(others, func(i int) float64 { return r.normal(tie+unit*float64(3*i+4), unit/2) })
	location, scale := normal(0, digits(unit*oneOf(r, 10.0, 1e3), 1)), oneOf(r, halfNormal(5*unit), halfCauchy(unit))
	offsets, standard := several(others, func(i int) float64 { return y[i] - tie }), standardT(df)
	for range ties {
		y = append(y, tie)
	}
	m := double{
		text: fmt.Sprintf("y = %s\nm ~ %s; s ~ %s\ny ~ StudentT(%v, m, s)", list(y), location.text, scale.text, df),
		// The second number is m less the tied value, which keeps its digits as s shrinks.
		quantities: map[string]formula{"s": nil, "m": func(_, d float64) float64 { return tie + d }},
		joint: joint{x: positive(unit), rows: 1,
			y: func(s float64) axis {
				if s < unit*1e-4 { // the other values' peaks hold next to nothing
					return wholeLine(0, s)
				}
				return wholeLine(0, min(s, location.sd), offsets...)
			},
			logPrior: func(s, d float64) float64 { return scale.logDensity(s) + location.logDensity(tie+d) },
			logRow: func(_ int, s, d float64) float64 {
				sum := float64(ties)*standard(d/s) - float64(len(y))*math.Log(s)
				for _, offset := range offsets {
					sum += standard((offset - d) / s)
				}
				return sum
			}}}.model(false)
	m.improper = power <= -1
	return m
}

// movingWindow has data between two unknown ends, so the posterior lives on a wedge.
func movingWindow(r dice) model {
	unit := r.unit()
	y := several(r.count(3, 5), func(int) float64 { return r.normal(3*unit, unit) })
	centre, half := normal(0, digits(unit*oneOf(r, 10.0, 1e3), 1)),
		oneOf(r, halfNormal(5*unit), gamma(1, digits(0.2/unit, 1)))
	sorted := slices.Sorted(slices.Values(y))
	least, most := sorted[:2], sorted[len(y)-2:] // one of each sets the support, whichever row is left out
	d := double{
		text:       fmt.Sprintf("y = %s\nc ~ %s; h ~ %s\ny ~ Uniform(c - h, c + h)", list(y), centre.text, half.text),
		quantities: map[string]formula{"h": nil, "c": second},
		joint: joint{x: positive(unit, (most[1]-least[0])/2, (most[0]-least[0])/2, (most[1]-least[1])/2),
			y: func(h float64) axis {
				return between(min(most[0]-h, least[1]), max(least[1]+h, most[0]), most[1]-h, least[0]+h, 0)
			},
			logPrior: independent(half, centre), rows: len(y),
			logRow: func(i int, h, c float64) float64 { return logIndicator(math.Abs(y[i]-c) <= h) - math.Log(2*h) }}}
	if r.chance(0.3) {
		d.text, d.quantities["top"] = d.text+"\ntop = c + h", func(h, c float64) float64 { return c + h }
	}
	return d.model(r.chance(0.3))
}

// nearlySeparated is a logistic or Poisson regression on so few rows that the prior often sets one side.
func nearlySeparated(r dice) model {
	unit, shift, slope := r.unit(), oneOf(r, 0.0, 0, 5), oneOf(r, 0.0, 1, 10)
	z := several(r.count(3, 6), func(int) float64 { return r.normal(0, 1) })
	x := several(len(z), func(i int) float64 { return digits(unit*(z[i]+shift), 6) })
	y := several(len(z), func(i int) float64 { return indicator(r.chance(math.Exp(logInvLogit(slope * z[i])))) })
	likelihood := "Bernoulli(inv_logit(a + b*x))"
	logRow := func(i int, b, a float64) float64 { return logInvLogit((2*y[i] - 1) * (a + b*x[i])) }
	if r.chance(0.3) {
		likelihood = "Poisson(exp(a + b*x))" // of counts that are 0 or 1
		logRow = func(i int, b, a float64) float64 { return y[i]*(a+b*x[i]) - math.Exp(a+b*x[i]) }
	}
	sd := oneOf(r, 1.0, 2.5, 10, 100)
	intercept, effect := normal(0, sd), normal(0, digits(sd/unit, 2))
	d := double{
		text: fmt.Sprintf("x = %s\ny = %s\na ~ %s; b ~ %s\ny ~ %s",
			list(x), list(y), intercept.text, effect.text, likelihood),
		quantities: map[string]formula{"b": nil, "a": second},
		joint: joint{x: between(-12*effect.sd, 12*effect.sd, 0), y: always(between(-12*sd, 12*sd, 0)),
			logPrior: independent(effect, intercept), rows: len(y), logRow: logRow}}
	if sd < 10 && r.chance(0.4) {
		d.quantities["risk"] = func(b, a float64) float64 { return math.Exp(logInvLogit(a + b*x[0])) }
		d.text += fmt.Sprintf("\nrisk = inv_logit(a + b*%v)", x[0])
	}
	return d.model(r.chance(0.1))
}

// productOfTwo measures a product, so the posterior is a curved ridge, often in two branches. Given a, the model
// is Normal in b, and Normal in the mean of y.
func productOfTwo(r dice) model {
	mean, sd := oneOf(r, 0.0, 1, 5.0), r.logUniform(0.02, 2)
	y := r.normal(mean, sd)
	a, b := normal(oneOf(r, 0.0, 0.5, 3), oneOf(r, 1.0, 10)), normal(oneOf(r, 0.0, 1.0), oneOf(r, 1.0, 10))
	f := oneOf(r, function{text: "a", of: itself}, function{text: "a", of: itself},
		function{text: "sin(a)", of: math.Sin, marks: every(math.Pi/2, 0, -9*a.sd-3, 9*a.sd+3)},
		function{text: "exp(-a)", of: func(x float64) float64 { return math.Exp(-x) }})
	j := joint{x: between(a.centre-10*a.sd, a.centre+10*a.sd, f.marks...).marked(0), rows: 1,
		logPrior: func(x, _ float64) float64 { return a.logDensity(x) },
		logRow: func(_ int, x, _ float64) float64 {
			return logNormal(y, f.of(x)*b.centre, sd*sd+math.Pow(f.of(x)*b.sd, 2))
		}}
	return model{text: fmt.Sprintf("y = %v\na ~ %s; b ~ %s\ny ~ Normal(b*%s, sd=%v)", y, a.text, b.text, f.text, sd),
		truth: func(e effort) truth {
			n := j.integrate(e)
			return truth{logEvidence: n.logMass, marginals: map[string]marginal{"a": n.ofX(itself),
				"b": n.normal(func(x, _ float64) (float64, float64) {
					precision := 1/(b.sd*b.sd) + math.Pow(f.of(x)/sd, 2)
					return (b.centre/(b.sd*b.sd) + f.of(x)*y/(sd*sd)) / precision, 1 / precision
				})}}
		}}
}

// lifetimes has a Weibull's shape and scale, from a few times of which some are censored.
func lifetimes(r dice) model {
	unit, shape := r.unit(), r.logUniform(0.5, 8)
	y := several(r.count(3, 7), func(int) float64 { return digits(unit*math.Pow(r.ExpFloat64(), 1/shape), 3) })
	censored := several(len(y), func(i int) float64 { return indicator(i > 1 && r.chance(0.4)) })
	logY := several(len(y), func(i int) float64 { return math.Log(y[i]) })
	shapePrior := oneOf(r, gamma(2, 0.5), halfNormal(5), gamma(1, 0.1))
	logScalePrior := normal(digits(math.Log(unit), 3), oneOf(r, 1.0, 2))
	d := double{
		text: fmt.Sprintf("y = %s\nc = %s\nk ~ %s; s ~ LogNormal(%v, sd=%v)\ny ~ Weibull(k, s, censored=c)",
			list(y), list(censored), shapePrior.text, logScalePrior.centre, logScalePrior.sd),
		quantities: map[string]formula{"k": nil, "s": func(_, logS float64) float64 { return math.Exp(logS) }},
		joint: joint{x: between(0, 1000, 1, 10, 100), logPrior: independent(shapePrior, logScalePrior), rows: len(y),
			y: always(between(logScalePrior.centre-30, logScalePrior.centre+30, slices.Max(logY))),
			logRow: func(i int, k, logS float64) float64 {
				logHazard := k * (logY[i] - logS)
				return (1-censored[i])*(math.Log(k)-logY[i]+logHazard) - math.Exp(logHazard)
			}}}
	if r.chance(0.3) {
		d.text += fmt.Sprintf("\nalive = exp(-(%v/s)^k)", y[0])
		d.quantities["alive"] = func(k, logS float64) float64 { return math.Exp(-math.Exp(k * (logY[0] - logS))) }
	}
	return d.model(false)
}
