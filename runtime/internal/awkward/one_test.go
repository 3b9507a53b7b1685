package awkward

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// single is a model of one held unknown, named x, to which the usual extras are added at random.
type single struct {
	text   string
	prior  family
	axis   axis
	rows   int
	logRow func(i int, x float64) float64
	// near describes the posterior roughly, for a derived quantity to be put where it matters.
	near family
	// smoothMaximum says that the likelihood has one greatest value, at a peak about near.sd wide.
	smoothMaximum bool
}

func (s single) model(r dice) model {
	j := joint{x: s.axis, rows: s.rows,
		logPrior: func(x, _ float64) float64 { return s.prior.logDensity(x) },
		logRow:   func(i int, x, _ float64) float64 { return s.logRow(i, x) }}
	if s.prior.axis.high < math.Inf(1) {
		j.x = j.x.marked(s.prior.axis.low, s.prior.axis.high)
	}
	m := model{text: "x ~ " + s.prior.text + "\n" + s.text, leaveOneOut: s.rows > 1 && r.chance(0.3)}
	derive, maximize := r.chance(0.4), s.smoothMaximum && r.chance(0.3)
	q := r.function("x", s.near)
	if derive {
		m.text, j.x = m.text+"\nq = "+q.text, j.x.marked(q.marks...)
	}
	if maximize {
		m.text += "\nbest = mle(x)"
	}
	levelsOff := func(side float64) bool {
		return j.logLikelihood(side*1e50, 0, noRow)-j.logLikelihood(side*1e60, 0, noRow) == 0
	}
	m.truth = func(e effort) truth {
		n := j.integrate(e)
		t := truth{logEvidence: n.logMass, marginals: map[string]marginal{"x": n.ofX(itself)}}
		if s.prior.noMean && (levelsOff(-1) || levelsOff(1)) {
			// The prior's tail stays, however faint it is.
			t.marginals["x"] = t.marginals["x"].withMoments(0)
		}
		if derive {
			t.marginals["q"] = q.marginal(n)
		}
		if maximize {
			t.maxima = map[string]func(float64) float64{"best": j.shortfall(e, s.near.sd/1000)}
		}
		if m.leaveOneOut {
			t.leaveOneOut = j.leaveOneOut(n.logMass, e)
		}
		return t
	}
	return m
}

// farClusters has a heavy-tailed location, and data in two or three groups far apart.
func farClusters(r dice) model {
	unit, df := r.unit(), oneOf(r, 1.0, 1, 2, 4, 30)
	gap, size := unit*r.logUniform(3, 1e5), r.count(1, 4)
	var y []float64
	for cluster := range r.count(2, 3) {
		centre := gap * (float64(cluster) + r.uniform(-0.3, 0.3))
		y = append(y, several(size+r.IntN(2), func(int) float64 { return r.normal(centre, unit) })...)
	}
	noise := studentT(df, unit)
	return single{text: fmt.Sprintf("y = %s\ny ~ StudentT(%v, x, %v)", list(y), df, unit),
		prior: r.locationPrior(2 * gap), axis: wholeLine(y[0], gap, y...), rows: len(y), smoothMaximum: true,
		near:   family{centre: oneOf(r, y...), sd: unit},
		logRow: func(i int, x float64) float64 { return noise.logDensity(y[i] - x) }}.model(r)
}

// unknownFrequency has a peak for each alias of a sine's frequency.
func unknownFrequency(r dice) model {
	span, top, sd := r.logUniform(5, 300), r.uniform(1, 3), oneOf(r, 0.2, 0.5, 1)
	frequency, evenly := r.uniform(0.1, top), r.chance(0.3)
	times := several(r.count(3, 12), func(i int) float64 {
		if evenly {
			return math.Ceil(span/12) * float64(i+1)
		}
		return r.uniform(0, span)
	})
	y := several(len(times), func(i int) float64 { return r.normal(math.Sin(frequency*times[i]), sd) })
	noise := normal(0, sd)
	// A peak's sd is at least sd/√Σt², and a panel has a node in every tenth of its width.
	narrowest := sd / (slices.Max(times) * math.Sqrt(float64(len(times))))
	return single{text: fmt.Sprintf("t = %s\ny = %s\ny ~ Normal(sin(x*t), sd=%v)", list(times), list(y), sd),
		prior: uniform(0, top), axis: between(0, top, every(20*narrowest, 0, 0, top)...), rows: len(y),
		near:   family{centre: frequency, sd: top / 10},
		logRow: func(i int, x float64) float64 { return noise.logDensity(y[i] - math.Sin(x*times[i])) }}.model(r)
}

// severalRoots measures a function that takes the same value in several places.
func severalRoots(r dice) model {
	a, b, sd := r.logUniform(0.5, 100), r.logUniform(0.5, 100), r.logUniform(1e-3, 1)
	type curve struct {
		function
		prior family
	}
	wide, period := normal(r.uniform(-1, 1), r.logUniform(1, 15)), r.uniform(1, 5)
	reach, height := 9*wide.sd, digits(3*sd, 2)
	c := oneOf(r,
		curve{function{text: fmt.Sprintf("x^2 - %v", a), marks: []float64{-math.Sqrt(a), math.Sqrt(a)},
			of: func(x float64) float64 { return x*x - a }}, r.locationPrior(math.Sqrt(a))},
		curve{function{text: fmt.Sprintf("x*(x - %v)*(x + %v)/%v", a, b, a), marks: []float64{0, a, -b},
			of: func(x float64) float64 { return x * (x - a) * (x + b) / a }}, r.locationPrior(a + b)},
		curve{function{text: fmt.Sprintf("abs(x - %v) - %v", a, b), marks: []float64{a - b, a, a + b},
			of: func(x float64) float64 { return math.Abs(x-a) - b }}, r.locationPrior(a + b)},
		curve{function{text: "sin(x)", marks: every(math.Pi/2, 0, -reach, reach), of: math.Sin}, wide},
		curve{function{text: fmt.Sprintf("mod(x, %v) - 0.5", period),
			marks: append(every(period, 0, -reach, reach), every(period, 0.5, -reach, reach)...),
			of:    func(x float64) float64 { return x - period*math.Floor(x/period) - 0.5 }}, wide},
		// The peak stands on a plateau, which is all that a search from afar can see.
		curve{function{text: fmt.Sprintf("%v*(exp(-(x - %v)^2) - 1)", height, a), marks: []float64{a - 5, a, a + 5},
			of: func(x float64) float64 { return height * (math.Exp(-(x-a)*(x-a)) - 1) }}, r.locationPrior(a)},
	)
	y := several(r.count(1, 3), func(int) float64 { return r.normal(0, sd) })
	noise := normal(0, sd)
	return single{text: fmt.Sprintf("y = %s\ny ~ Normal(%s, sd=%v)", list(y), c.text, sd),
		prior: c.prior, axis: wholeLine(0, 1, c.marks...), rows: len(y), near: family{centre: 0, sd: 3},
		logRow: func(i int, x float64) float64 { return noise.logDensity(y[i] - c.of(x)) }}.model(r)
}

// changePoint has a mean that jumps or bends where the time passes an unknown.
func changePoint(r dice) model {
	unit := r.unit()
	times := several(r.count(4, 20), func(int) float64 { return digits(unit*r.uniform(0, 10), 3) })
	slices.Sort(times)
	at, size := unit*r.uniform(1, 9), r.logUniform(0.5, 10)
	type shape struct {
		text string
		of   func(t, x float64) float64
	}
	s := oneOf(r,
		shape{"(t > x)", func(t, x float64) float64 { return indicator(t > x) }},
		shape{
			fmt.Sprintf("(abs(t - x) < %v)", unit),
			func(t, x float64) float64 { return indicator(math.Abs(t-x) < unit) },
		},
		shape{fmt.Sprintf("max(t - x, 0)/%v", unit), func(t, x float64) float64 { return max(t-x, 0) / unit }},
		shape{fmt.Sprintf("inv_logit((t - x)*50/%v)", unit),
			func(t, x float64) float64 { return math.Exp(logInvLogit((t - x) * 50 / unit)) }})
	y := several(len(times), func(i int) float64 { return r.normal(size*s.of(times[i], at), 1) })
	marks := slices.Clone(times)
	for _, t := range times {
		marks = append(marks, t-unit, t+unit)
	}
	noise := normal(0, 1)
	return single{text: fmt.Sprintf("t = %s\ny = %s\ny ~ Normal(%v*%s, 1)", list(times), list(y), size, s.text),
		prior: oneOf(r, uniform(0, digits(10*unit, 1)), r.locationPrior(10*unit)), axis: wholeLine(0, unit, marks...),
		rows: len(y), near: family{centre: at, sd: unit},
		logRow: func(i int, x float64) float64 { return noise.logDensity(y[i] - size*s.of(times[i], x)) }}.model(r)
}

// movingBound has data whose support ends at an unknown.
func movingBound(r dice) model {
	unit := r.unit()
	y := several(r.count(2, 8), func(int) float64 { return digits(unit*(1+r.ExpFloat64()), 3) })
	if r.chance(0.3) {
		y[0] = oneOf(r, y[1], digits(y[0]*30, 3), digits(y[0]/30, 3))
	}
	type bounded struct {
		text       string
		logDensity func(y, x float64) float64
	}
	width := digits(1.5*slices.Max(y), 2)
	b := oneOf(r,
		bounded{"Uniform(0, x)", func(y, x float64) float64 { return logIndicator(y <= x) - math.Log(x) }},
		bounded{
			"Pareto(x, 2)", func(y, x float64) float64 {
				return logIndicator(y >= x) + math.Log(2/y) + 2*math.Log(x/y)
			},
		},
		bounded{fmt.Sprintf("Exponential(scale=%v, lower=x)", unit),
			func(y, x float64) float64 { return logIndicator(y >= x) - (y-x)/unit - math.Log(unit) }},
		bounded{fmt.Sprintf("Normal(0, sd=%v, upper=x)", width), func(y, x float64) float64 {
			return logIndicator(y <= x) + logNormal(y, 0, width*width) - math.Log(math.Erfc(-x/width/math.Sqrt2)/2)
		}},
		bounded{fmt.Sprintf("Uniform(x, x + %v)", width),
			func(y, x float64) float64 { return logIndicator(y >= x && y <= x+width) - math.Log(width) }})
	return single{text: fmt.Sprintf("y = %s\ny ~ %s", list(y), b.text),
		prior: r.scalePrior(unit), axis: positive(unit, y...), rows: len(y),
		near:   family{centre: oneOf(r, slices.Min(y), slices.Max(y)), sd: unit / 2, positive: true},
		logRow: func(i int, x float64) float64 { return b.logDensity(y[i], x) }}.model(r)
}

// extremeScales has a narrow posterior far from 0, or far from where its prior lies.
func extremeScales(r dice) model {
	unit := oneOf(r, 1e-30, 1e-12, 1e-6, 1, 1e6, 1e12)
	centre := unit * oneOf(r, 0.0, 10, -1e3, 1e6)
	y := several(r.count(2, 8), func(int) float64 { return r.normal(centre, unit) })
	type errors struct {
		text       string
		logDensity func(z float64) float64
	}
	noise := oneOf(r,
		errors{fmt.Sprintf("Laplace(x, %v)", unit), func(z float64) float64 { return -math.Abs(z) - math.Ln2 }},
		errors{fmt.Sprintf("StudentT(5, x, %v)", unit), standardT(5)},
		errors{fmt.Sprintf("Normal(x, sd=%v)", unit), normal(0, 1).logDensity})
	prior := r.locationPrior(math.Abs(centre) + unit)
	if r.chance(0.3) { // prior and data conflict, and either may win
		prior = studentT(oneOf(r, 1.0, 4, 30), digits(unit*r.logUniform(1e-3, 10), 2))
	}
	logUnit := math.Log(unit)
	return single{text: fmt.Sprintf("y = %s\ny ~ %s", list(y), noise.text),
		prior: prior, axis: wholeLine(centre, unit, y...).marked(0), rows: len(y),
		near:          family{centre: centre, sd: unit},
		smoothMaximum: noise.text[0] != 'L',
		logRow:        func(i int, x float64) float64 { return noise.logDensity((y[i]-x)/unit) - logUnit }}.model(r)
}

// rotated has two or three unknowns.
func rotated(r dice) model {
	return mixedBy(r, oneOf(r, [][]float64{{1.8, 2.4}, {2.4, -1.8}}, [][]float64{{1.8, 2.4}, {2.4, -1.8}},
		[][]float64{{1, 2, 2}, {2, 1, -2}, {2, -2, 1}}), 0.4)
}

// reflected has too many unknowns for quadrature. They are mixed by a Householder reflection.
func reflected(r dice) model {
	mixing := make([][]float64, oneOf(r, 5, 6, 8, 12))
	for k := range mixing {
		mixing[k] = several(len(mixing), func(j int) float64 { return 3*indicator(j == k) - 6/float64(len(mixing)) })
	}
	m := mixedBy(r, mixing, 1/float64(len(mixing)))
	if m.weighted = true; r.chance(0.5) { // with 1e9 degrees of freedom it is the same prior, but b is then held and not latent
		prior, rest, _ := strings.Cut(m.text, " for j")
		m.text = strings.Replace(prior, "Normal(0, sd=", "StudentT(1e9, 0, ", 1) + " for j" + rest
	}
	return m
}

// mixedBy has unknowns in coordinates that mix independent problems of one unknown each, of which a share have two
// clusters. The rows of mixing are orthogonal, and of length 3. A spherical Normal prior is the same in any such
// coordinates, so the evidence is a product and the moments are sums.
func mixedBy(r dice, mixing [][]float64, clustered float64) model {
	const length = 3
	sd, df := oneOf(r, 3.0, 30), oneOf(r, 2.0, 8)
	noise := studentT(df, 1)
	m := model{text: fmt.Sprintf("b[j] ~ Normal(0, sd=%v) for j in 1:%d", sd, len(mixing)), manyHeld: len(mixing) > 2}
	var parts []joint
	for k, row := range mixing {
		gap := indicator(r.chance(clustered)) * oneOf(r, 4, sd*length)
		y := several(4, func(i int) float64 { return r.normal(gap*float64(i%2), 1) })
		mean := "0"
		for j, weight := range row {
			mean += fmt.Sprintf(" + %v*b[%d]", weight, j+1)
		}
		m.text += fmt.Sprintf("\ny%d = %s; y%d ~ StudentT(%v, %s, 1)", k, list(y), k, df, mean)
		prior := normal(0, sd*length)
		parts = append(parts, joint{x: wholeLine(0, 1, y...), rows: len(y),
			logPrior: func(x, _ float64) float64 { return prior.logDensity(x) },
			logRow:   func(i int, x, _ float64) float64 { return noise.logDensity(y[i] - x) }})
	}
	m.truth = func(e effort) truth {
		t := truth{marginals: map[string]marginal{}}
		for k, part := range parts {
			n := part.integrate(e)
			mixed := n.ofX(itself)
			t.logEvidence += n.logMass
			for j, weight := range mixing[k] {
				name, share := fmt.Sprintf("b[%d]", j+1), weight/(length*length)
				sum := t.marginals[name]
				t.marginals[name] = marginal{
					mean: sum.mean + share*mixed.mean, sd: math.Hypot(sum.sd, share*mixed.sd), size: 1,
				}
			}
		}
		return t
	}
	return m
}
