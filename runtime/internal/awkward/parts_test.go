package awkward

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// dice makes the random choices of one model.
type dice struct{ *rand.Rand }

func oneOf[T any](r dice, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r dice) chance(p float64) bool { return r.Float64() < p }

func (r dice) count(least, most int) int { return least + r.IntN(most-least+1) }

func (r dice) uniform(low, high float64) float64 { return digits(low+(high-low)*r.Float64(), 3) }

func (r dice) logUniform(low, high float64) float64 {
	return digits(low*math.Pow(high/low, r.Float64()), 2)
}

// unit is the scale of a model's data: 1 as often as not, or else extreme.
func (r dice) unit() float64 { return oneOf(r, 1.0, 1, 1, 1, 1e-9, 1e-4, 1e3, 1e9) }

// normal draws a value to a hundredth of its sd or so.
func (r dice) normal(mean, sd float64) float64 {
	step := math.Pow(10, math.Floor(math.Log10(sd))-2)
	return digits(step*math.Round((mean+sd*r.NormFloat64())/step), 14)
}

func (r dice) binomial(trials int, p float64) (successes float64) {
	for range trials {
		successes += indicator(r.chance(p))
	}
	return successes
}

func (r dice) poisson(rate float64) (events float64) {
	for waited := r.ExpFloat64(); waited < rate; waited += r.ExpFloat64() {
		events++
	}
	return events
}

func several(count int, draw func(i int) float64) []float64 {
	drawn := make([]float64, count)
	for i := range drawn {
		drawn[i] = draw(i)
	}
	return drawn
}

// digits rounds to so many significant digits, to keep a model readable.
func digits(x float64, count int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', count, 64), 64) // it has just been formatted
	return rounded
}

func list(numbers []float64) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// logIndicator is 0 where a condition holds, and -Inf elsewhere.
func logIndicator(holds bool) float64 {
	if holds {
		return 0
	}
	return math.Inf(-1)
}

func lgamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

func logBeta(a, b float64) float64 { return lgamma(a) + lgamma(b) - lgamma(a+b) }

func logChoose(n, k float64) float64 { return lgamma(n+1) - lgamma(k+1) - lgamma(n-k+1) }

// logRising is log(a(a + 1)…(a + k - 1)), which a difference of lgammas loses at a great a.
func logRising(a, k float64) (sum float64) {
	for i := range int(k) {
		sum += math.Log(a + float64(i))
	}
	return sum
}

func logInvLogit(x float64) float64 { return min(x, 0) - math.Log1p(math.Exp(-math.Abs(x))) }

func logNormal(x, mean, variance float64) float64 {
	return -((x-mean)*(x-mean)/variance + math.Log(2*math.Pi*variance)) / 2
}

// family is a distribution with its arguments, as text and as a density.
type family struct {
	text       string
	logDensity func(x float64) float64
	axis       axis
	centre, sd float64 // roughly
	positive   bool
	noMean     bool
	lightTails bool // next to nothing lies beyond 40 sds
}

func normal(mean, sd float64) family {
	constant := -math.Log(2*math.Pi*sd*sd) / 2
	return family{text: fmt.Sprintf("Normal(%v, sd=%v)", mean, sd), axis: wholeLine(mean, sd),
		centre: mean, sd: sd, lightTails: true,
		logDensity: func(x float64) float64 { return constant - (x-mean)*(x-mean)/(2*sd*sd) }}
}

// standardT is the log density of Student's t.
func standardT(df float64) func(z float64) float64 {
	constant := -logBeta(df/2, 0.5) - math.Log(df)/2
	return func(z float64) float64 { return constant - (df+1)/2*math.Log(1+z*z/df) }
}

func studentT(df, scale float64) family {
	standard, logScale := standardT(df), math.Log(scale)
	return family{text: fmt.Sprintf("StudentT(%v, 0, %v)", df, scale), axis: wholeLine(0, scale),
		sd: scale, noMean: df <= 1,
		logDensity: func(x float64) float64 { return standard(x/scale) - logScale }}
}

func uniform(low, high float64) family {
	logWidth := math.Log(high - low)
	return family{text: fmt.Sprintf("Uniform(%v, %v)", low, high), axis: between(low, high),
		centre: (low + high) / 2, sd: (high - low) / 4, lightTails: true,
		logDensity: func(x float64) float64 { return logIndicator(x >= low && x <= high) - logWidth }}
}

func onPositives(text string, scale float64, logDensity func(x float64) float64) family {
	return family{text: text, logDensity: logDensity, axis: positive(scale), centre: scale, sd: scale, positive: true}
}

func gamma(shape, rate float64) family {
	constant := shape*math.Log(rate) - lgamma(shape)
	f := onPositives(fmt.Sprintf("Gamma(%v, %v)", shape, rate), shape/rate,
		func(x float64) float64 { return constant + (shape-1)*math.Log(x) - rate*x })
	f.sd, f.lightTails = math.Sqrt(shape)/rate, shape >= 1
	return f
}

func invGamma(shape, scale float64) family {
	constant := shape*math.Log(scale) - lgamma(shape)
	return onPositives(fmt.Sprintf("InvGamma(%v, %v)", shape, scale), scale/shape,
		func(x float64) float64 { return constant - (shape+1)*math.Log(x) - scale/x })
}

func logNormalFamily(meanLog, sd float64) family {
	ofLog := normal(meanLog, sd).logDensity
	return onPositives(fmt.Sprintf("LogNormal(%v, sd=%v)", meanLog, sd), math.Exp(meanLog),
		func(x float64) float64 { logX := math.Log(x); return ofLog(logX) - logX })
}

func folded(text string, whole family) family {
	return onPositives(text, whole.sd, func(x float64) float64 { return math.Ln2 + whole.logDensity(x) })
}

func halfNormal(sd float64) family {
	return folded(fmt.Sprintf("HalfNormal(sd=%v)", sd), normal(0, sd))
}

func halfCauchy(scale float64) family {
	return folded(fmt.Sprintf("HalfCauchy(%v)", scale), studentT(1, scale))
}

// scalePrior is a prior for a positive number of about this size, from apt to very vague.
func (r dice) scalePrior(size float64) family {
	wide := digits(size*oneOf(r, 1.0, 3, 100, 1e4), 2)
	return oneOf(r, halfNormal(wide), halfCauchy(wide), gamma(1, digits(1/wide, 2)), gamma(2, digits(1/wide, 2)),
		logNormalFamily(digits(math.Log(size), 3), oneOf(r, 1.0, 3)), invGamma(oneOf(r, 0.5, 3), digits(size, 2)))
}

// locationPrior is a prior for a number within about this distance of 0.
func (r dice) locationPrior(size float64) family {
	wide := digits(size*oneOf(r, 1.0, 3, 100, 1e4), 2)
	return oneOf(r, normal(0, wide), normal(0, wide), studentT(oneOf(r, 1.0, 4), wide), uniform(-2*wide, 2*wide))
}

// function is an awkward function of one unknown, as text and as code.
type function struct {
	text  string
	of    func(x float64) float64
	marks []float64 // its jumps and turning points
	event bool
	scale float64 // of its values where it is not flat
}

// function picks one for an unknown that lies within a few sds of a centre.
func (r dice) function(name string, f family) function {
	at, sd := r.normal(f.centre, f.sd), digits(f.sd, 2)
	narrow, far := digits(sd*r.logUniform(1e-4, 1), 2), r.normal(f.centre+f.sd*r.uniform(2, 6), f.sd/10)
	offset := fmt.Sprintf("(%s - %v)", name, at)
	choices := []function{
		{text: fmt.Sprintf("abs%s", offset), of: func(x float64) float64 { return math.Abs(x - at) }},
		{text: offset + "^2", of: func(x float64) float64 { return (x - at) * (x - at) }},
		{text: fmt.Sprintf("max(%s, %v)", name, at), scale: sd, of: func(x float64) float64 { return max(x, at) }},
		{
			text: fmt.Sprintf("max(%s - %v, 0)", name, far), scale: sd,
			of: func(x float64) float64 { return max(x-far, 0) },
		},
		{text: fmt.Sprintf("%s*(%s > %v)", name, name, at), scale: math.Abs(at) + sd,
			of: func(x float64) float64 { return x * indicator(x > at) }},
		{text: fmt.Sprintf("exp(-(%s/%v)^2)", offset, narrow), scale: 1,
			of: func(x float64) float64 { return math.Exp(-(x - at) * (x - at) / (narrow * narrow)) }},
		{text: fmt.Sprintf("inv_logit(%s/%v)", offset, narrow), scale: 1,
			of: func(x float64) float64 { return math.Exp(logInvLogit((x - at) / narrow)) }},
		{text: fmt.Sprintf("abs%s < %v", offset, narrow), event: true,
			of: func(x float64) float64 { return indicator(math.Abs(x-at) < narrow) }},
		{
			text: fmt.Sprintf("%s > %v", name, far), event: true,
			of: func(x float64) float64 { return indicator(x > far) },
		},
	}
	if f.positive {
		choices = append(choices, function{text: "log(" + name + ")", of: math.Log},
			function{text: "1/" + name, of: func(x float64) float64 { return 1 / x }})
	}
	if f.lightTails {
		choices = append(choices, r.periodic(name, f)...)
	}
	chosen := oneOf(r, choices...)
	chosen.marks = append(chosen.marks, at, far, at-narrow, at+narrow, at-30*narrow, at+30*narrow)
	return chosen
}

func (r dice) periodic(name string, f family) []function {
	period := digits(f.sd*r.logUniform(0.05, 5), 2)
	frequency, part := digits(2*math.Pi/period, 3), digits(0.7*period, 3)
	low, high := f.centre-25*f.sd, f.centre+25*f.sd
	mod := func(x float64) float64 { return x - period*math.Floor(x/period) }
	return []function{
		{text: fmt.Sprintf("cos(%v*%s)", frequency, name), marks: every(math.Pi/frequency, 0, low, high),
			of: func(x float64) float64 { return math.Cos(frequency * x) }},
		{text: fmt.Sprintf("mod(%s, %v)", name, period), of: mod, marks: every(period, 0, low, high)},
		{text: fmt.Sprintf("mod(%s, %v) > %v", name, period, part), event: true,
			marks: append(every(period, 0, low, high), every(period, part, low, high)...),
			of:    func(x float64) float64 { return indicator(mod(x) > part) }},
	}
}

// every lists the numbers offset + k·step between low and high.
func every(step, offset, low, high float64) (marks []float64) {
	for k := math.Ceil((low - offset) / step); offset+k*step <= high; k++ {
		marks = append(marks, offset+k*step)
	}
	return marks
}

func (f function) marginal(n integral) marginal {
	if f.event {
		return event(n.mean(f.of))
	}
	m := n.ofX(f.of)
	m.negligible = 1e-6 * f.scale
	return m
}
