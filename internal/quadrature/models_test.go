package quadrature

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

var (
	schoolEffects = []float64{28, 8, -3, 7, -1, 1, 18, 12}
	schoolErrors  = []float64{15, 10, 16, 11, 9, 11, 10, 18}
)

// pooled is the likelihood of the sd between groups, with a flat prior on their mean integrated out.
// It also returns that mean's posterior variance.
func pooled(y, se []float64, tau float64) (logLikelihood, variance float64) {
	var precision, weighted float64
	for j := range y {
		precision += 1 / (se[j]*se[j] + tau*tau)
		weighted += y[j] / (se[j]*se[j] + tau*tau)
	}
	for j := range y {
		logLikelihood += logNormal(y[j], weighted/precision, math.Hypot(se[j], tau))
	}
	return logLikelihood - math.Log(precision)/2, 1 / precision
}

func schools(n int) func(x []float64) float64 {
	return func(x []float64) float64 {
		if x[0] > 1e14 || x[0] < 1e-12 {
			return nan
		}
		value, _ := pooled(schoolEffects[:n], schoolErrors[:n], x[0])
		return value
	}
}

// groups is the likelihood of the sds within and between many groups of five, from their sums of squares.
func groups(count, sigma, tau float64) func(x []float64) float64 {
	return func(x []float64) float64 {
		within, between := x[0]*x[0], x[0]*x[0]+5*x[1]*x[1]
		return -count / 2 * (4*(math.Log(within)+sigma*sigma/within) + math.Log(between) +
			(sigma*sigma+5*tau*tau)/between)
	}
}

func logistic(x, successes []float64, trials float64) func(p []float64) float64 {
	return func(p []float64) float64 {
		sum := 0.0
		for i := range x {
			sum += successes[i]*logLogistic(p[0]+p[1]*x[i]) + (trials-successes[i])*logLogistic(-p[0]-p[1]*x[i])
		}
		return sum
	}
}

// span is one side of a box, cut into equal cells.
type span struct {
	from, to float64
	cells    int
}

// bruteForce is the midpoint rule over a box that holds all the mass: the log integral, and the
// means and sds.
func bruteForce(logDensity func([]float64) float64, box []span) (logIntegral float64, marginals []truth) {
	x, volume, cells := make([]float64, len(box)), 1.0, 1
	for j, s := range box {
		x[j], volume, cells = (s.from+s.to)/2, volume*(s.to-s.from), cells*s.cells
	}
	logUnit, total := logDensity(x), 0.0
	var sums, squares [maxAxes]float64
	for cell := range cells {
		for j, s := range box {
			x[j], cell = s.from+(s.to-s.from)*(float64(cell%s.cells)+0.5)/float64(s.cells), cell/s.cells
		}
		w := math.Exp(logDensity(x) - logUnit)
		total += w
		for j, v := range x {
			sums[j], squares[j] = sums[j]+w*v, squares[j]+w*v*v
		}
	}
	for j := range box {
		mean := sums[j] / total
		marginals = append(marginals, truth{mean, math.Sqrt(squares[j]/total - mean*mean), nil})
	}
	return logUnit + math.Log(total*volume/float64(cells)), marginals
}

func TestModelsAgainstBruteForce(t *testing.T) {
	sd := hinted(positive, 0.03, 0.3, 0.7, 1.2, 2.2)
	vague := Axis{Upper: 100, Hints: []float64{2.5, 50, 97.5}}
	bioassay := logistic([]float64{-0.86, -0.3, -0.05, 0.73}, []float64{0, 1, 3, 5}, 5)
	for _, c := range []struct {
		name        string
		axes        []Axis
		logDensity  func([]float64) float64
		box         []span
		evaluations int
	}{
		{"many groups", []Axis{sd, sd}, groups(386, 0.9, 0.5), []span{{0.75, 1.05, 100}, {0.25, 0.8, 100}}, 450},
		{"some groups", []Axis{sd, sd}, groups(85, 0.7, 0.35), []span{{0.5, 1, 100}, {0, 1, 100}}, 850},
		{"groups that do not differ", []Axis{sd, sd}, groups(85, 0.7, 0), []span{{0.5, 1, 100}, {0, 0.7, 8000}}, 1200},
		{"few groups, vague priors", []Axis{vague, vague}, groups(8, 1, 3), []span{{0.3, 4, 800}, {0, 100, 800}}, 1000},
		{"bioassay", []Axis{anywhere, anywhere}, func(x []float64) float64 {
			return bioassay(x) + logNormal(x[0], 0, 2) + logNormal(x[1], 10, 10)
		}, []span{{-9, 11, 200}, {-8, 65, 200}}, 3000},
		{"trend", []Axis{sd, sd, sd}, withHalfCauchy(3, trend(60, [3]float64{1, 0.5, 0.2})),
			[]span{{0, 2.2, 48}, {0, 2.6, 48}, {0, 1.2, 48}}, 25_000},
		{"correlated slopes", []Axis{sd, sd, sd, {Lower: -1, Upper: 1}},
			withHalfCauchy(3, slopes(100, [4]float64{1, 1.5, 0.8, 0.3})),
			[]span{{0.8, 1.25, 24}, {0.9, 2.5, 24}, {0.4, 1.4, 24}, {-0.4, 0.9, 24}}, 15_000},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, evaluations := integrate(t, c.axes, c.logDensity)
			logIntegral, marginals := bruteForce(c.logDensity, c.box)
			near(t, "log integral", g.LogIntegral, logIntegral, g.Error)
			for j, want := range marginals {
				checkMarginal(t, g, j, want)
			}
			if evaluations > c.evaluations || !converged(g) {
				t.Errorf("took %d evaluations to reach an error of %.1e", evaluations, g.Error)
			}
		})
	}
}

func TestUncentredRegressionMatchesCentred(t *testing.T) {
	successes := []float64{2, 5, 9, 14, 17}
	centred, _ := integrate(t, []Axis{anywhere, anywhere}, logistic([]float64{-2, -1, 0, 1, 2}, successes, 20))
	years, _ := integrate(
		t,
		[]Axis{anywhere, anywhere},
		logistic([]float64{2018, 2019, 2020, 2021, 2022}, successes, 20),
	)
	near(t, "log integral", years.LogIntegral, centred.LogIntegral, 1e-6)
	near(t, "slope", years.Marginal(1).Quantile(0.025), centred.Marginal(1).Quantile(0.025), 2e-7)
	near(t, "intercept", years.Marginal(0).Mean(), centred.Marginal(0).Mean()-2020*centred.Marginal(1).Mean(), 4e-4)
}

func TestMomentsThatDoNotExist(t *testing.T) {
	// With J groups and flat priors the density of tau falls as tau^(1−J).
	for groups, power := range map[int]float64{3: 1, 4: 2, 5: 3} {
		g, _ := integrate(t, []Axis{positive}, schools(groups))
		tau := g.Marginal(0)
		lower, upper := g.TailPowers(0)
		near(t, "lower power", lower, 1, 0)
		near(t, "upper power", upper, power, 0)
		if !converged(g) || math.IsNaN(tau.Mean()) != (power <= 1) || math.IsNaN(tau.Variance()) != (power <= 2) {
			t.Errorf("%d groups: mean %g, variance %g, error %g", groups, tau.Mean(), tau.Variance(), g.Error)
		}
		diverges := func(f func(tau float64) float64) (anywhere bool) {
			for _, tail := range g.Tails {
				anywhere = anywhere || tail.Order(f(tail.Near.X[0]), f(tail.Far.X[0])) <= 1
			}
			return anywhere
		}
		varianceOfMean := func(tau float64) float64 {
			_, variance := pooled(schoolEffects[:groups], schoolErrors[:groups], tau)
			return variance
		}
		if diverges(varianceOfMean) != (power <= 2) || diverges(math.Tanh) ||
			!diverges(func(tau float64) float64 { return 1 / tau }) {
			t.Errorf("%d groups: the tails misjudge which means exist: %v", groups, g.Tails)
		}
	}
}

// The sd between J outer groups falls as its power −J, whatever else is integrated out.
func TestTailsOfHierarchies(t *testing.T) {
	for count := 1.0; count <= 4; count++ {
		for _, p := range []Problem{{Axes: []Axis{positive, positive},
			LogDensity: withHalfCauchy(1, groups(count, 1, 2))},
			{Axes: []Axis{positive, positive, positive}, LogDensity: withHalfCauchy(2, nested(count, 1, 2))}} {
			outer := len(p.Axes) - 1
			g, err := Integrate(t.Context(), p)
			if count == 1 {
				if !reflect.DeepEqual(err, &ImproperError{outer, true}) {
					t.Errorf("one group of %d scalars: got %v", len(p.Axes), err)
				}
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			if m := g.Marginal(
				outer,
			); !converged(g) || math.IsNaN(m.Mean()) != (count <= 2) ||
				math.IsNaN(m.Variance()) != (count <= 3) {
				t.Errorf(
					"%g groups of %d scalars: mean %g, variance %g, error %g",
					count,
					len(p.Axes),
					m.Mean(),
					m.Variance(),
					g.Error,
				)
			}
		}
	}
}

func TestLogFlatBetweenGroupsIsImproper(t *testing.T) {
	for _, count := range []float64{5, 60, 1e4} {
		for _, p := range []Problem{{Axes: []Axis{positive, positive}, LogDensity: groups(count, 1, 2)},
			{Axes: []Axis{positive, positive, positive}, LogDensity: nested(count, 0.5, 2)},
			{Axes: []Axis{positive, positive, positive},
				LogDensity: trend(int(min(count, 100))+10, [3]float64{1, 0.5, 0.2})},
			{Axes: []Axis{positive, positive, positive, {Lower: -1, Upper: 1}},
				LogDensity: slopes(count, [4]float64{1, 1.5, 0.8, 0.3})},
		} {
			for axis := 1; axis < min(3, len(p.Axes)); axis++ {
				_, err := Integrate(
					t.Context(),
					Problem{
						Axes:       p.Axes,
						LogDensity: func(x []float64) float64 { return p.LogDensity(x) - math.Log(x[axis]) },
					},
				)
				if !reflect.DeepEqual(err, &ImproperError{axis, false}) {
					t.Errorf("%g groups, scalar %d of %d: got %v", count, axis+1, len(p.Axes), err)
				}
			}
		}
	}
}

// jitter is a number between −1 and 1 that changes with every bit of x, as a rounding error does.
func jitter(x []float64) float64 {
	return 2*rand.New(rand.NewPCG(math.Float64bits(x[0]), math.Float64bits(x[len(x)-1]))).Float64() - 1
}

// losing is a solve that loses digits in proportion to the ratio of two variances, and in the end fails.
func losing(rounding float64, exact func(x []float64) float64) func(x []float64) float64 {
	return func(x []float64) float64 {
		if loss := rounding * max(squared(x[0]/x[1]), squared(x[1]/x[0])); loss < 100 {
			return exact(x) + loss*jitter(x)
		}
		return nan
	}
}

func TestDigitsLostInATail(t *testing.T) {
	axes, exact := []Axis{positive, positive}, groups(85, 0.7, 0.05)
	logIntegral, marginals := bruteForce(exact, []span{{0.5, 1, 100}, {0, 0.7, 8000}})
	for _, rounding := range []float64{1e-16, 1e-14, 1e-11} {
		lossy := losing(rounding, exact)
		g, evaluations := integrate(t, axes, lossy)
		near(t, "log integral", g.LogIntegral, logIntegral, g.Error)
		near(t, "mean", g.Marginal(1).Mean(), marginals[1].mean, g.Error*marginals[1].sd)
		if rounding < 1e-12 && !converged(g) || evaluations > 1500 {
			t.Errorf("took %d evaluations to reach an error of %.1e", evaluations, g.Error)
		}
		_, err := Integrate(
			t.Context(),
			Problem{Axes: axes, LogDensity: func(x []float64) float64 { return lossy(x) - math.Log(x[1]) }},
		)
		if !reflect.DeepEqual(err, &ImproperError{1, false}) {
			t.Errorf("with a log-flat prior and rounding of %g: got %v", rounding, err)
		}
	}
}

func TestNoiseEverywhereIsReportedAndNotChased(t *testing.T) {
	g, evaluations := integrate(
		t,
		[]Axis{positive},
		func(x []float64) float64 { return logGamma(x[0], 5, 1) + 1e-4*jitter(x) },
	)
	near(t, "log integral", g.LogIntegral, 0, g.Error)
	if converged(g) || g.Error > 1e-3 || evaluations > 2000 {
		t.Errorf("took %d evaluations to reach an error of %.1e", evaluations, g.Error)
	}
}

// With an unknown number of trials and a flat prior on it, the rate integrates to a Beta function.
func TestUnknownNumberOfTrials(t *testing.T) {
	counts := []float64{16, 18, 22, 25, 27}
	logChoices := func(trials float64) (sum float64) {
		for _, y := range counts {
			sum += combin.LogGeneralizedBinomial(trials, y)
		}
		return sum
	}
	successes, repeats := floats.Sum(counts), float64(len(counts))
	g, _ := integrate(t, []Axis{{Lower: 27, Upper: 500, Discrete: true}, unit}, func(x []float64) float64 {
		return logChoices(x[0]) + successes*math.Log(x[1]) + (repeats*x[0]-successes)*math.Log1p(-x[1])
	})
	var total, meanRate float64
	for trials := 27.0; trials <= 500; trials++ {
		w := math.Exp(logChoices(trials) + mathext.Lbeta(successes+1, repeats*trials-successes+1))
		total, meanRate = total+w, meanRate+w*(successes+1)/(repeats*trials+2)
	}
	near(t, "log integral", g.LogIntegral, math.Log(total), min(g.Error, 1e-6))
	near(t, "mean rate", g.Marginal(1).Mean(), meanRate/total, 1e-7)
}

// Towards a scale of zero, with few degrees of freedom, there is a faint spike at every observation.
func TestStudentWithUnknownDegrees(t *testing.T) {
	y := []float64{2.1, 3.4, 2.9, 4.2, 3.3, 1.8, 3.1, 2.6, 3.9, 3.0, 14}
	g, evaluations := integrate(t, []Axis{anywhere, {Upper: 100}, positive}, func(x []float64) float64 {
		sum := logNormal(x[0], 0, 10) + logGamma(x[2], 2, 0.1)
		for _, v := range y {
			sum += logT((v-x[0])/x[1], x[2]) - math.Log(x[1])
		}
		return sum
	})
	if !converged(g) || evaluations > 200_000 {
		t.Errorf("took %d evaluations to reach an error of %.1e", evaluations, g.Error)
	}
}

// Three ordered Normals leave the middle one a window that shrinks to nothing.
func TestErrorCoversMassBetweenWalls(t *testing.T) {
	g, _ := integrate(t, []Axis{anywhere, anywhere, anywhere}, func(x []float64) float64 {
		return inside(
			x[0] < x[1] && x[1] < x[2],
		) + logNormal(
			x[0],
			0,
			1,
		) + logNormal(
			x[1],
			0,
			1,
		) + logNormal(
			x[2],
			0,
			1,
		)
	})
	near(t, "log integral", g.LogIntegral, -math.Log(6), g.Error)
	near(t, "mean of the greatest", g.Marginal(2).Mean(), 1.5/math.SqrtPi, g.Error)
	near(t, "its median", g.Marginal(2).Quantile(0.5), distuv.UnitNormal.Quantile(math.Cbrt(0.5)), g.Error)
}

func TestImproper(t *testing.T) {
	plane := []Axis{anywhere, anywhere}
	sum := func(x []float64) (total float64) {
		for j, v := range x {
			total += float64(j+1) * v
		}
		return logNormal(total, 3, 0.1)
	}
	for _, c := range []struct {
		name    string
		problem Problem
		want    *ImproperError // nil where more than one answer is right
	}{
		{"flat", Problem{Axes: []Axis{anywhere}, LogDensity: func([]float64) float64 { return 0 }}, nil},
		{"flat counts", Problem{Axes: []Axis{{Upper: inf, Discrete: true}},
			LogDensity: func(x []float64) float64 { return -math.Log1p(x[0]) }}, &ImproperError{0, true}},
		{"log-flat sd", Problem{Axes: []Axis{positive},
			LogDensity: func(x []float64) float64 { return schools(8)(x) - math.Log(x[0]) }}, &ImproperError{0, false}},
		{"two groups", Problem{Axes: []Axis{positive}, LogDensity: schools(2)}, &ImproperError{0, true}},
		{"Haldane", Problem{Axes: []Axis{unit},
			LogDensity: func(x []float64) float64 { return 4*math.Log(x[0]) - math.Log1p(-x[0]) }},
			&ImproperError{0, true}},
		{"plateau far below the peak", Problem{Axes: []Axis{positive, positive}, LogDensity: func(x []float64) float64 {
			return groups(400, 1, 1)(x) - math.Log(x[1])
		}}, &ImproperError{1, false}},
		{"one observation", Problem{Axes: []Axis{anywhere, positive}, LogDensity: func(x []float64) float64 {
			return logNormal(3, x[0], x[1]) - math.Log(x[1])
		}}, nil},
		{"two observations", Problem{Axes: []Axis{anywhere, positive}, LogDensity: func(x []float64) float64 {
			return logNormal(3, x[0], x[1]) + logNormal(4, x[0], x[1])
		}}, nil},
		{"separated", Problem{Axes: plane, LogDensity: logistic([]float64{1, 2, 3, 4}, []float64{0, 0, 1, 1}, 1)}, nil},
		{"almost separated", Problem{Axes: plane, LogDensity: logistic([]float64{1, 2, 3}, []float64{0, 2, 5}, 5)},
			nil},
		{"sum of two", Problem{Axes: plane, LogDensity: sum}, nil},
		{"sum of three", Problem{Axes: []Axis{anywhere, anywhere, anywhere}, LogDensity: sum}, nil},
		{"product", Problem{Axes: plane,
			LogDensity: func(x []float64) float64 { return logNormal(x[0]*x[1], 3, 0.1) }}, nil},
		{"ratio", Problem{Axes: []Axis{positive, positive},
			LogDensity: func(x []float64) float64 { return logNormal(x[0]/x[1], 3, 0.1) }}, nil},
		{"unused axis", Problem{Axes: plane, LogDensity: func(x []float64) float64 { return -x[0] * x[0] }},
			&ImproperError{1, false}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, err := Integrate(t.Context(), c.problem)
			got, ok := errors.AsType[*ImproperError](err)
			if g != nil {
				t.Fatalf("integrated to %g with error %g", g.LogIntegral, g.Error)
			}
			if !ok || c.want != nil && *got != *c.want {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestVaguePriorsAreProper(t *testing.T) {
	vague := hinted(anywhere, -2e4, 0, 2e4)
	g, _ := integrate(t, []Axis{vague, vague}, func(x []float64) float64 {
		return logNormal(x[0], 0, 1e4) + logNormal(x[1], 0, 1e4) + logNormal(3, x[0]+x[1], 0.01)
	})
	near(t, "log integral", g.LogIntegral, logNormal(3, 0, math.Sqrt(2e8+1e-4)), 1e-6)
}

// With an even number of observations the posterior of a Laplace centre is exponential between them.
func TestManyKinks(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	y := make([]float64, 40)
	for i := 1; i < len(y); i++ {
		y[i] = y[i-1] + 0.2*rng.ExpFloat64()
	}
	logDensity := func(x []float64) (sum float64) {
		for _, v := range y {
			sum -= math.Abs(v - x[0])
		}
		return sum
	}
	at := func(i int) float64 { return math.Exp(logDensity(y[i:])) }
	total := (at(0) + at(len(y)-1)) / float64(len(y))
	for i := 1; i < len(y); i++ {
		if slope := float64(len(y) - 2*i); slope == 0 {
			total += at(i) * (y[i] - y[i-1])
		} else {
			total += (at(i) - at(i-1)) / slope
		}
	}
	g, _ := integrate(t, []Axis{anywhere}, logDensity)
	near(t, "log integral", g.LogIntegral, math.Log(total), min(g.Error, 1e-6))
}
