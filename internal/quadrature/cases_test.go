package quadrature

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

var (
	inf      = math.Inf(1)
	nan      = math.NaN()
	anywhere = Axis{Lower: -inf, Upper: inf}
	positive = Axis{Lower: 0, Upper: inf}
	unit     = Axis{Lower: 0, Upper: 1}
)

func hinted(a Axis, hints ...float64) Axis {
	a.Hints = hints
	return a
}

func squared(x float64) float64 { return x * x }

func logNormal(x, mean, sd float64) float64 {
	z := (x - mean) / sd
	return -z*z/2 - math.Log(sd) - math.Log(2*math.Pi)/2
}

func logGamma(x, shape, rate float64) float64 {
	return distuv.Gamma{Alpha: shape, Beta: rate}.LogProb(x)
}

func logT(x, df float64) float64 { return distuv.StudentsT{Sigma: 1, Nu: df}.LogProb(x) }

func logLogistic(x float64) float64 { return min(x, 0) - math.Log1p(math.Exp(-math.Abs(x))) }

// truth is a marginal known by formula. A NaN moment does not exist; a nil cdf is not checked.
type truth struct {
	mean, sd float64
	cdf      func(x float64) float64
}

func normal(mean, sd float64) truth { return truth{mean, sd, distuv.Normal{Mu: mean, Sigma: sd}.CDF} }

func gamma(shape, rate float64) truth {
	return truth{shape / rate, math.Sqrt(shape) / rate, distuv.Gamma{Alpha: shape, Beta: rate}.CDF}
}

func student(df float64) truth {
	t := truth{nan, nan, distuv.StudentsT{Sigma: 1, Nu: df}.CDF}
	if df > 1 {
		t.mean = 0
	}
	if df > 2 {
		t.sd = math.Sqrt(df / (df - 2))
	}
	return t
}

func mix(weight float64, a, b truth) truth {
	gap := a.mean - b.mean
	return truth{
		weight*a.mean + (1-weight)*b.mean,
		math.Sqrt(weight*a.sd*a.sd + (1-weight)*b.sd*b.sd + weight*(1-weight)*gap*gap),
		func(x float64) float64 { return weight*a.cdf(x) + (1-weight)*b.cdf(x) },
	}
}

func logMix(weight, a, b float64) float64 {
	return logAdd(max(math.Log(weight)+a, -math.MaxFloat64), math.Log(1-weight)+b)
}

// known is a normalised density whose marginals follow from formulas.
type known struct {
	name       string
	axes       []Axis
	logDensity func(x []float64) float64
	marginals  []truth
}

func alone(name string, axis Axis, logDensity func(x float64) float64, want truth) known {
	return known{name, []Axis{axis}, func(x []float64) float64 { return logDensity(x[0]) }, []truth{want}}
}

func oneAxis() []known {
	beta := func(a, b float64) (func(float64) float64, truth) {
		d := distuv.Beta{Alpha: a, Beta: b}
		return d.LogProb, truth{d.Mean(), d.StdDev(), d.CDF}
	}
	arcsine, arcsineTruth := beta(0.5, 0.5)
	spikes, spikesTruth := beta(0.05, 0.1)
	laplace := distuv.Laplace{Mu: 0.3, Scale: 2}
	wide := distuv.LogNormal{Mu: 1, Sigma: 2.5}
	cases := []known{
		alone("normal", anywhere, func(x float64) float64 { return logNormal(x, 1, 2) }, normal(1, 2)),
		alone(
			"far and narrow",
			hinted(anywhere, -1, 1),
			func(x float64) float64 { return logNormal(x, 1e9, 1e-3) },
			normal(1e9, 1e-3),
		),
		alone("tiny", anywhere, func(x float64) float64 { return logNormal(x, 1e-9, 1e-15) }, normal(1e-9, 1e-15)),
		alone("far and positive", positive, func(x float64) float64 { return logNormal(x, 1e9, 1) }, normal(1e9, 1)),
		alone(
			"narrow in a wide range",
			Axis{Lower: -1e9, Upper: 1e12},
			func(x float64) float64 { return logNormal(x, 3, 1e-4) },
			normal(3, 1e-4),
		),
		alone(
			"noisy",
			positive,
			func(x float64) float64 { return logGamma(x, 50, 2) + 1e-8*math.Sin(1e12*x) },
			gamma(50, 2),
		),
		alone("exponential", positive, func(x float64) float64 { return -x }, gamma(1, 1)),
		alone(
			"spike at zero",
			positive,
			func(x float64) float64 { return logGamma(x, 0.001, 0.001) },
			gamma(0.001, 0.001),
		),
		alone("spike that cannot be computed", positive, func(x float64) float64 {
			if x < 1e-25 {
				return nan
			}
			return logGamma(x, 0.01, 1)
		}, gamma(0.01, 1)),
		alone("arcsine", unit, arcsine, arcsineTruth),
		alone("spikes at both ends", unit, spikes, truth{spikesTruth.mean, spikesTruth.sd, nil}),
		alone(
			"uniform",
			Axis{Lower: 2, Upper: 5},
			func(float64) float64 { return -math.Log(3) },
			truth{3.5, math.Sqrt(0.75), func(x float64) float64 { return (x - 2) / 3 }},
		),
		alone("wide lognormal", positive, wide.LogProb, truth{wide.Mean(), wide.StdDev(), wide.CDF}),
		alone("Pareto", Axis{Lower: 1, Upper: inf}, func(x float64) float64 { return math.Log(2.5) - 3.5*math.Log(x) },
			truth{2.5 / 1.5, math.Sqrt(2.5/0.5) / 1.5, func(x float64) float64 { return 1 - math.Pow(x, -2.5) }}),
		alone("kink", anywhere, laplace.LogProb, truth{0.3, laplace.StdDev(), laplace.CDF}),
		alone("jump", anywhere, func(x float64) float64 {
			if x < 7.3 {
				return -inf
			}
			return 7.3 - x
		}, truth{8.3, 1, func(x float64) float64 { return -math.Expm1(7.3 - x) }}),
		alone("box", anywhere, func(x float64) float64 {
			if x < 100 || x > 130 {
				return -inf
			}
			return -math.Log(30)
		}, truth{115, 30 / math.Sqrt(12), func(x float64) float64 { return (x - 100) / 30 }}),
		alone("unlike peaks", hinted(anywhere, -20, 0, 20), func(x float64) float64 {
			return logMix(0.3, logNormal(x, -11, 0.02), logNormal(x, 4, 0.2))
		}, mix(0.3, normal(-11, 0.02), normal(4, 0.2))),
		alone("spike on a slab", anywhere, func(x float64) float64 {
			return logMix(0.4, logNormal(x, 0, 0.01), logNormal(x, 1, 10))
		}, mix(0.4, normal(0, 0.01), normal(1, 10))),
	}
	for name, df := range map[string]float64{"Cauchy": 1, "t with no variance": 2, "t with a slow variance": 2.3,
		"t": 9} {
		cases = append(cases, alone(name, anywhere, func(x float64) float64 { return logT(x, df) }, student(df)))
	}
	return cases
}

func twoAxes() []known {
	plane := []Axis{anywhere, anywhere}
	correlated := func(name string, rho float64) known {
		return known{name, plane, func(x []float64) float64 {
			return logNormal(x[0], 50, 10) + logNormal(x[1], -3+rho*(x[0]-50)/100, 0.1*math.Sqrt(1-rho*rho))
		}, []truth{normal(50, 10), normal(-3, 0.1)}}
	}
	// With precision ~ Gamma(df/2, df/2), a Normal's marginal is Student's t.
	normalGamma := func(name string, df float64) known {
		return known{name, []Axis{anywhere, positive}, func(x []float64) float64 {
			return logNormal(x[0], 0, 1/math.Sqrt(x[1])) + logGamma(x[1], df/2, df/2)
		}, []truth{student(df), gamma(df/2, df/2)}}
	}
	banana := func(name string, centre, thickness float64) known {
		return known{name, plane, func(x []float64) float64 {
			return logNormal(x[0], centre, 1) + logNormal(x[1], x[0]*x[0], thickness)
		}, []truth{normal(centre, 1), {1 + centre*centre, math.Sqrt(2 + 4*centre*centre + thickness*thickness), nil}}}
	}
	return []known{
		correlated("independent", 0),
		correlated("correlated", 0.7),
		correlated("nearly collinear", 0.99999999),
		normalGamma(
			"normal-gamma",
			10,
		),
		normalGamma("heavy normal-gamma", 3),
		normalGamma("normal-gamma with no mean", 1),
		banana("banana", 0, 0.5),
		banana("thin lopsided banana", 1.5, 0.02),
		{"two gammas", []Axis{positive, positive}, func(x []float64) float64 {
			return logGamma(x[0], 400, 1e-6) + logGamma(x[1], 25, 1e6)
		}, []truth{gamma(400, 1e-6), gamma(25, 1e6)}},
		{"funnel", plane, func(x []float64) float64 {
			return logNormal(x[0], 0, 3) + logNormal(x[1], 0, math.Exp(x[0]/2))
		}, []truth{normal(0, 3), {0, math.Exp(9.0 / 4), nil}}},
		{"funnel with no mode", []Axis{anywhere, positive}, func(x []float64) float64 {
			return logNormal(x[0], 0, x[1]) - x[1]
		}, []truth{{0, math.Sqrt2, nil}, gamma(1, 1)}},
		{"mirror images", plane, func(x []float64) float64 {
			return logMix(
				0.3,
				logNormal(x[0], 3, 0.05)+logNormal(x[1], 2, 0.1),
				logNormal(x[0], -3, 0.05)+logNormal(x[1], -2, 0.1),
			)
		}, []truth{mix(0.3, normal(3, 0.05), normal(-3, 0.05)), mix(0.3, normal(2, 0.1), normal(-2, 0.1))}},
		{"four peaks", plane, func(x []float64) float64 {
			return logMix(
				0.3,
				logNormal(x[0], 3, 0.05),
				logNormal(x[0], -1, 0.3),
			) + logMix(
				0.8,
				logNormal(x[1], 5, 0.1),
				logNormal(x[1], 2, 0.4),
			)
		}, []truth{mix(0.3, normal(3, 0.05), normal(-1, 0.3)), mix(0.8, normal(5, 0.1), normal(2, 0.4))}},
		{"slanted kink", plane, func(x []float64) float64 {
			return logNormal(x[0], 0, 1) - math.Abs(x[1]-x[0]) - math.Ln2
		}, []truth{normal(0, 1), {0, math.Sqrt(3), nil}}},
		{"triangle", []Axis{unit, unit}, func(x []float64) float64 {
			if x[0] > x[1] {
				return -inf
			}
			return math.Ln2
		}, []truth{
			{1.0 / 3, math.Sqrt(1.0 / 18), func(x float64) float64 { return x * (2 - x) }},
			{2.0 / 3, math.Sqrt(1.0 / 18), func(x float64) float64 { return x * x }},
		}},
	}
}

func moreAxes() []known {
	chain := func(name string, n int, rho float64) known {
		k := known{name: name, logDensity: func(x []float64) float64 {
			sum := logNormal(x[0], 5, 1)
			for j := 1; j < n; j++ {
				sum += logNormal(x[j], 5+rho*(x[j-1]-5), math.Sqrt(1-rho*rho))
			}
			return sum
		}}
		for range n {
			k.axes, k.marginals = append(k.axes, anywhere), append(k.marginals, normal(5, 1))
		}
		return k
	}
	return []known{
		chain("three correlated", 3, 0.999), chain("four correlated", 4, 0.9),
		{"three scales", []Axis{positive, positive, positive}, func(x []float64) float64 {
			return logGamma(x[0], 1, 1) + logGamma(x[1], 5, 1) + logGamma(x[2], 100, 3)
		}, []truth{gamma(1, 1), gamma(5, 1), gamma(100, 3)}},
		{"four of several kinds", []Axis{anywhere, positive, anywhere, positive}, func(x []float64) float64 {
			return logNormal(
				x[0],
				0,
				1/math.Sqrt(x[1]),
			) + logGamma(
				x[1],
				4,
				4,
			) + logNormal(
				x[2],
				x[3],
				1,
			) + logGamma(
				x[3],
				9,
				1,
			)
		}, []truth{student(8), gamma(4, 4), {9, math.Sqrt(10), nil}, gamma(9, 1)}},
	}
}

func discreteAxes() []known {
	counts := Axis{Lower: 0, Upper: inf, Discrete: true}
	poisson := func(name string, rate float64) known {
		d := distuv.Poisson{Lambda: rate}
		return alone(name, counts, d.LogProb, truth{rate, math.Sqrt(rate), d.CDF})
	}
	return []known{
		poisson("rare counts", 0.2), poisson("counts", 40), poisson("large counts", 1e6),
		{"switch", []Axis{anywhere, {Lower: 0, Upper: 1, Discrete: true}}, func(x []float64) float64 {
			return math.Log(0.25+0.5*x[1]) + logNormal(x[0], 40*x[1], 1+x[1])
		}, []truth{mix(0.25, normal(0, 1), normal(40, 2)), {0.75, math.Sqrt(3) / 4, nil}}},
		{"count and its rate", []Axis{counts, positive}, func(x []float64) float64 {
			return logGamma(x[1], 3, 0.5) + distuv.Poisson{Lambda: x[1]}.LogProb(x[0])
		}, []truth{{6, math.Sqrt(18), nil}, gamma(3, 0.5)}},
	}
}

// inside is the log of an indicator.
func inside(condition bool) float64 {
	if condition {
		return 0
	}
	return -inf
}

// awkward densities are far from their hints, walled in, or swamped by rounding.
func awkward() []known {
	nearZero, nearOne := hinted(anywhere, -2, 0, 2), hinted(positive, 0.1, 1, 3)
	absurd := hinted(positive, 1e8, 1e122)
	pareto := func(least, shape float64) truth {
		d := distuv.Pareto{Xm: least, Alpha: shape}
		return truth{d.Mean(), d.StdDev(), d.CDF}
	}
	// The ends of a Uniform given n observations from 3 to 4: each lies beyond them by a Pareto amount.
	const n = 12
	beyond := pareto(1, n-2)
	hugeLogNormal := distuv.LogNormal{Mu: 40, Sigma: 1e-3}
	return []known{
		alone("absurd hints", absurd, func(x float64) float64 { return logGamma(x, 20, 4) }, gamma(20, 4)),
		alone(
			"narrow box far away",
			nearZero,
			func(x float64) float64 { return inside(x > 1000 && x < 1050) - math.Log(50) },
			truth{1025, 50 / math.Sqrt(12), func(x float64) float64 { return (x - 1000) / 50 }},
		),
		alone(
			"wall far away",
			nearOne,
			func(x float64) float64 { return inside(x > 5e6) + math.Log(200/x) + 200*math.Log(5e6/x) },
			pareto(5e6, 200),
		),
		alone(
			"wall beside the mode",
			anywhere,
			func(x float64) float64 { return inside(x > 0) + logNormal(x, 0, 1) + math.Ln2 },
			truth{
				math.Sqrt(2 / math.Pi),
				math.Sqrt(1 - 2/math.Pi),
				func(x float64) float64 { return math.Erf(x / math.Sqrt2) },
			},
		),
		alone("faint peak that holds the variance", hinted(anywhere, -200, 200), func(x float64) float64 {
			return logMix(1e-6, logNormal(x, 150, 2), logNormal(x, 0, 0.1))
		}, mix(1e-6, normal(150, 2), normal(0, 0.1))),
		alone(
			"heavy tail under a far bound",
			Axis{Lower: 1, Upper: 1e4},
			func(x float64) float64 { return math.Log(3/(1-1e-12)) - 4*math.Log(x) },
			truth{
				1.5 * (1 - 1e-8),
				math.Sqrt(3*(1-1e-4) - squared(1.5*(1-1e-8))),
				func(x float64) float64 { return 1 - 1/(x*x*x) },
			},
		),
		{"two far and narrow", []Axis{nearZero, nearOne}, func(x []float64) float64 {
			return logNormal(x[0], -3e7, 1e-2) + hugeLogNormal.LogProb(x[1])
		}, []truth{normal(-3e7, 1e-2), {hugeLogNormal.Mean(), hugeLogNormal.StdDev(), hugeLogNormal.CDF}}},
		{"far normal-gamma", []Axis{nearZero, nearOne}, func(x []float64) float64 {
			return logNormal(x[0], 1e6, 1/math.Sqrt(x[1])) + logGamma(x[1], 500, 5e-4)
		}, []truth{{1e6, math.Sqrt(5e-4 / 499), nil}, gamma(500, 5e-4)}},
		{"ends of a uniform", []Axis{nearZero, nearZero}, func(x []float64) float64 {
			if x[0] > 3 || x[1] < 4 {
				return -inf
			}
			return math.Log((n-1)*(n-2)) - n*math.Log(x[1]-x[0])
		}, []truth{
			{4 - beyond.mean, beyond.sd, func(x float64) float64 { return 1 - beyond.cdf(4-x) }},
			{3 + beyond.mean, beyond.sd, func(x float64) float64 { return beyond.cdf(x - 3) }},
		}},
		{"three far and narrow", []Axis{nearZero, nearOne, nearZero}, func(x []float64) float64 {
			return logNormal(x[0], 4e5, 0.1) + logGamma(x[1], 1e4, 1e12) + logNormal(x[2], -2*x[0], 0.01)
		}, []truth{normal(4e5, 0.1), gamma(1e4, 1e12), normal(-8e5, math.Hypot(0.2, 0.01))}},
		{"four with exchanged labels", []Axis{anywhere, anywhere, positive, unit}, func(x []float64) float64 {
			labelled := func(a, b, weight float64) float64 {
				return logNormal(a, 1, 0.1) + logNormal(b, 6, 0.2) + distuv.Beta{Alpha: 30, Beta: 70}.LogProb(weight)
			}
			return logMix(0.4, labelled(x[0], x[1], x[3]), labelled(x[1], x[0], 1-x[3])) + logGamma(x[2], 50, 50)
		}, []truth{mix(0.4, normal(1, 0.1), normal(6, 0.2)), mix(0.6, normal(1, 0.1), normal(6, 0.2)), gamma(50, 50)}},
		{"rounded like a million rows", []Axis{nearZero, nearOne}, func(x []float64) float64 {
			return (logNormal(x[0], 2, 1e-3) + logNormal(x[1], 3, 1e-3) - 3e7) + 3e7
		}, []truth{normal(2, 1e-3), normal(3, 1e-3)}},
	}
}
