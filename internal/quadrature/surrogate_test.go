package quadrature

import (
	"math"
	"sync/atomic"
	"testing"
)

// integrateCostly is integrate for a density that is worth a surrogate.
func integrateCostly(t *testing.T, axes []Axis, logDensity func([]float64) float64) (*Grid, int) {
	t.Helper()
	var evaluations atomic.Int64
	g, err := Integrate(t.Context(), Problem{Axes: axes, Cost: costlyRows, LogDensity: func(x []float64) float64 {
		evaluations.Add(1)
		return logDensity(x)
	}})
	if err != nil {
		t.Fatal(err)
	}
	return g, int(evaluations.Load())
}

// manyRows is like the posterior of some precisions and a mean, which is a Student's t.
func manyRows(axes int, shape float64) known {
	k := known{axes: []Axis{positive, anywhere, positive, positive}[:axes]}
	k.marginals = []truth{gamma(shape, shape), student(2 * shape), gamma(2*shape, 3), gamma(3*shape, 1e4)}[:axes]
	k.logDensity = func(x []float64) float64 {
		x = append(x[:axes:axes], 1, 1, 1)
		terms := []float64{
			logGamma(x[0], shape, shape), logNormal(x[1], 0, 1/math.Sqrt(x[0])), logGamma(x[2], 2*shape, 3),
			logGamma(x[3], 3*shape, 1e4),
		}
		sum := 0.0
		for _, term := range terms[:axes] {
			sum += term
		}
		return sum
	}
	return k
}

func TestInterpolantReproducesAPolynomial(t *testing.T) {
	quartic := func(z vector) float64 { return 2 - z[0]*z[1] + 0.3*z[2]*z[2]*z[2]*z[0] + z[1]*z[1]*z[2] }
	p := interpolant{axes: 3}
	for range 6 {
		p.raise(func(zs []vector) (values []float64) {
			for _, z := range zs {
				values = append(values, quartic(z))
			}
			return values
		})
	}
	z := vector{0.3, -4, 2.5}
	value, err := p.at(z)
	near(t, "value", value, quartic(z), 1e-11)
	near(t, "size of the fifth degree", err, 0, 1e-11)
}

// Whether a surrogate serves everywhere, in the middle or nowhere, the accuracy is the same.
func TestCostlyDensitiesKeepTheirAccuracy(t *testing.T) {
	all := knownDensities()
	for axes := 1; axes <= maxAxes; axes++ {
		for _, shape := range []float64{4, 15, 60, 1e3, 1e5} {
			all = append(all, manyRows(axes, shape))
		}
	}
	for _, k := range all {
		t.Run(k.name, func(t *testing.T) {
			g, _ := integrateCostly(t, k.axes, k.logDensity)
			if !converged(g) && k.name != "noisy" { // whose noise is measured once it is costly, and added to the error
				t.Errorf("not converged: error %.1e", g.Error)
			}
			near(t, "log integral", g.LogIntegral, 0, g.Error)
			for j, want := range k.marginals {
				checkMarginal(t, g, j, want)
			}
		})
	}
}

func TestASurrogateSavesMostEvaluations(t *testing.T) {
	k := manyRows(4, 1e3)
	_, plain := integrate(t, k.axes, k.logDensity)
	if _, costly := integrateCostly(t, k.axes, k.logDensity); costly > plain/5 {
		t.Errorf("%d evaluations, against %d without a surrogate", costly, plain)
	}
}

// The nodes of a low degree all lie where this density is a Normal, and its shoulder begins beyond them.
func TestASurrogateThatMisleadsIsDropped(t *testing.T) {
	const share, centre, width = 1e-6, 5.5, 0.35
	g, _ := integrateCostly(t, []Axis{anywhere, anywhere}, func(x []float64) float64 {
		first := logAdd(math.Log1p(-share)+logNormal(x[0], 0, 1), math.Log(share)+logNormal(x[0], centre, width))
		return first + logNormal(x[1], 0, 1)
	})
	checkMarginal(t, g, 0, mix(1-share, normal(0, 1), normal(centre, width)))
}

func TestACompressedRuleKeepsTheMoments(t *testing.T) {
	const shape, degree, terms, coarseTerms = 200, 4, 35, 10
	k := manyRows(3, shape)
	g, _ := integrateCostly(t, k.axes, k.logDensity)
	small, ok := g.Compressed(t.Context(), degree)
	if !ok || len(small.Nodes) > terms {
		t.Fatalf("no rule of at most %d nodes", terms)
	}
	coarse := &Grid{Nodes: small.Nodes, Weights: small.Coarse}
	positives := 0
	for _, w := range small.Coarse {
		if w > 0 {
			positives++
		}
	}
	if positives > coarseTerms {
		t.Errorf("the coarse rule has %d nodes", positives)
	}
	for total := range degree + 1 {
		for _, term := range termsOfDegree(3, total) {
			monomial := func(x []float64) float64 { // of about unit size
				z := []float64{math.Log(x[0]) * 14, x[1], math.Log(x[2]*3/(2*shape)) * 20}
				power := func(j int) float64 { return math.Pow(z[j], float64(term[j])) }
				return power(0) * power(1) * power(2)
			}
			if near(t, "fine", average(small, monomial), average(g, monomial), 1e-9); total <= degree-2 {
				near(t, "coarse", average(coarse, monomial), average(g, monomial), 1e-9)
			}
		}
	}
	reciprocal := func(x []float64) float64 { return 1 / x[0] }
	allowed := small.EstimateError(average(small, reciprocal) - average(coarse, reciprocal))
	near(t, "mean of a reciprocal", average(small, reciprocal), shape/(shape-1.0), allowed+g.Error/math.Sqrt(shape))
}

func TestAGridWithNoSurrogateIsNotCompressed(t *testing.T) {
	k := manyRows(3, 1)
	g, _ := integrateCostly(t, k.axes, k.logDensity)
	if _, ok := g.Compressed(t.Context(), 4); ok {
		t.Error("a funnel was compressed")
	}
}
