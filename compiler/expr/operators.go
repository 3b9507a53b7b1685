package expr

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// operator is all that is known of an operation. To add a function, give it an Op and a row of the table.
//
// Its formulas are those of Graph.Formula, in a and b for the arguments and y for the value.
type operator struct {
	name     string // by which it is printed, and formulas call it
	inModels bool   // a model can call it too
	symbol   string // that it is written with, between its arguments
	binding  precedence
	stored   string // its name in summary files, where that is not name; neither may ever change

	unary  func(a float64) float64
	binary func(a, b float64) float64
	// quick is unary for a column, where that can be faster. It may differ in the last digits.
	quick func(out, xs []float64)
	// chains says that it takes any number of arguments, and applies binary from left to right.
	chains, commutes bool

	boolean    bool      // it gives only 0 or 1
	increasing bool      // it never falls as an argument rises
	domain     *Interval // where a function of one argument is defined, if not everywhere
	// image holds its value, given intervals for the arguments. One that is boolean or increasing needs none.
	image func(args []Interval) Interval
	seam  string // changes sign wherever it may jump, kink or have a pole
	// slopes are its derivatives in a and b. Where there are none, Derivative takes differences.
	slopes []string

	traits Traits // of its shape; without them, a search for peaks takes it to make none
	turns  string // how many periods or stairs it has gone through
	// growth carries the tails of one argument through it. Without that, moments of it are withheld.
	growth func(a tail.Growth, r tail.Range) tail.Growth

	logarithm  string // log(y), where that can be had without y
	complement string // 1 − y, where that can be had without cancelling
	inverse    string // a, in terms of y, where every number is a value of it
	expansion  string // itself, in simpler operations
	// sql is itself in the SQL of every engine, with {a} and {b} for the arguments and numbers in braces.
	// It gives NULL where the value is undefined, and never an argument on which an engine would stop.
	sql string
}

var (
	fromZero = &Interval{0, math.Inf(1)}
	toZero   = &Interval{math.Inf(-1), 0}
	level    = []string{"0", "0"}
	stairs   = Traits{Steps: true}
)

func comparison(symbol, stored, sql string, commutes bool, holds func(a, b float64) bool) operator {
	return operator{
		symbol: symbol, binding: precedenceComparison, stored: stored, commutes: commutes, boolean: true, slopes: level,
		binary: func(a, b float64) float64 { return truth(holds(a, b), a, b) },
		traits: Traits{Steps: !commutes}, // equality holds only at points
		sql:    "CASE WHEN {a} " + sql + " {b} THEN {1} WHEN NOT {a} " + sql + " {b} THEN {0} END",
	}
}

var operators = [opCount]operator{
	Quadratic:   {name: "sum_of_squares"},
	Bilinear:    {name: "sum_of_products"},
	LogProb:     {name: "log_density"},
	LogSurvival: {name: "log_survival"},
	LogMass:     {name: "log_mass"},
	Select:      {name: "select", image: hullOfOptions},

	// Arithmetic.
	Add: {
		symbol: "+", binding: precedenceSum, chains: true, increasing: true,
		binary: func(a, b float64) float64 { return a + b }, sql: "({a} + {b})",
	},
	Neg: {
		binding: precedenceSign, unary: func(a float64) float64 { return -a }, slopes: []string{"-1"},
		image: func(args []Interval) Interval { return Interval{-args[0].Hi, -args[0].Lo} }, sql: "(-{a})",
	},
	Mul: {
		symbol: "*", binding: precedenceProduct, binary: func(a, b float64) float64 { return a * b },
		image: productImage, slopes: []string{"b", "a"}, sql: "({a} * {b})",
	},
	Weighted: {
		symbol: "*", binding: precedenceProduct, binary: WeightedProduct, image: productImage, slopes: []string{"b",
			"a"},
		sql: "CASE WHEN {a} = 0 AND {b} IS NOT NULL OR {b} = 0 AND {a} IS NOT NULL THEN {0} ELSE {a} * {b} END",
	},
	Div: {
		symbol: "/", binding: precedenceProduct, binary: func(a, b float64) float64 { return a / b },
		image: func(args []Interval) Interval { return args[0].times(args[1].raised(-1)) },
		seam:  "b", slopes: []string{"1/b", "-y/b"},
		sql: "CASE WHEN {b} <> 0 THEN {a} / {b} WHEN {b} = 0 AND {a} <> 0 THEN {a} * {Inf} END",
	},
	Pow: {
		symbol: "^", binding: precedencePower, stored: "power", binary: power, image: powerImage,
		slopes: []string{"b*a^(b - 1)", "xlogy(y, a)"},
		sql:    "CASE WHEN {a} = 0 AND {b} < 0 THEN {Inf} WHEN {a} >= 0 OR {b} = floor({b}) THEN power({a}, {b}) END",
	},
	Sqrt: {
		name: "sqrt", inModels: true, unary: math.Sqrt, increasing: true, domain: fromZero, slopes: []string{"0.5/y"},
		sql:    "CASE WHEN {a} >= 0 THEN sqrt({a}) END",
		traits: Traits{Flattens: true}, growth: rootGrowth,
	},

	// Kinks and steps.
	Min: {
		name: "min", chains: true, commutes: true, increasing: true, binary: func(a, b float64) float64 {
			return min(a, b)
		},
		sql:    "CASE WHEN {a} <= {b} THEN {a} WHEN {a} > {b} THEN {b} END",
		traits: Traits{Kinks: true},
	},
	Max: {
		name: "max", chains: true, commutes: true, increasing: true, binary: func(a, b float64) float64 {
			return max(a, b)
		},
		sql:    "CASE WHEN {a} >= {b} THEN {a} WHEN {a} < {b} THEN {b} END",
		traits: Traits{Kinks: true},
	},
	Abs: {
		name: "abs", inModels: true, unary: math.Abs, seam: "a", slopes: []string{"(a > 0) - (a < 0)"},
		image: func(args []Interval) Interval { return args[0].magnitude() }, sql: "abs({a})",
		traits: Traits{Kinks: true}, growth: tail.Growth.Abs,
	},
	Mod: {
		name: "mod", inModels: true, binary: modulo, seam: "sin(pi*a/b)", slopes: []string{"1", "-floor(a/b)"},
		image: func(args []Interval) Interval {
			return args[1].Hull(Interval{})
		}, sql: "({a} - {b} * floor({a} / {b}))",
		traits: Traits{Periodic: true, Steps: true}, turns: "a/b",
	},
	Floor: {
		name: "floor", inModels: true, unary: math.Floor, seam: "sin(pi*a)", slopes: level,
		image: func(args []Interval) Interval { return Interval{math.Floor(args[0].Lo), math.Floor(args[0].Hi)} },
		// Spark's floor gives a 64-bit integer, and a double past 2⁵² is whole already.
		sql:    "CASE WHEN abs({a}) < {4.6e15} THEN floor({a}) * {1} ELSE {a} END",
		traits: stairs, turns: "a", growth: tail.Growth.Floor,
	},

	// Conditions and missing values.
	Less:      comparison("<", "less", "<", false, func(a, b float64) bool { return a < b }),
	LessEqual: comparison("<=", "at_most", "<=", false, func(a, b float64) bool { return a <= b }),
	Equal:     comparison("==", "equal", "=", true, func(a, b float64) bool { return a == b }),
	NotEqual:  comparison("!=", "differ", "<>", true, func(a, b float64) bool { return a != b }),
	And: {
		symbol: "and", binding: precedenceLogic, stored: "and", commutes: true, boolean: true, binary: and,
		slopes: level, sql: "CASE WHEN {a} = 0 OR {b} = 0 THEN {0} WHEN {a} <> 0 AND {b} <> 0 THEN {1} END",
	},
	Or: {
		symbol: "or", binding: precedenceLogic, stored: "or", commutes: true, boolean: true, binary: or, slopes: level,
		sql: "CASE WHEN {a} <> 0 OR {b} <> 0 THEN {1} WHEN {a} = 0 AND {b} = 0 THEN {0} END",
	},
	Not: {
		name: "not", boolean: true, unary: func(a float64) float64 { return truth(a == 0, a, a) }, slopes: level,
		sql: "CASE WHEN {a} = 0 THEN {1} WHEN {a} <> 0 THEN {0} END",
	},
	Present: {
		name: "present", boolean: true, unary: func(a float64) float64 { return truth(!math.IsNaN(a), 0, 0) },
		slopes: level, sql: "CASE WHEN {a} IS NULL THEN {0} ELSE {1} END",
	},
	AtMost: {
		name: "at_most", stored: "log_at_most", binary: func(a, b float64) float64 {
			return math.Log(truth(a <= b, a, b))
		},
		seam: "a - b", slopes: level, sql: "CASE WHEN {a} <= {b} THEN {0} WHEN {a} > {b} THEN {-Inf} END",
	},
	Only: {
		name: "only", binary: only, image: hullOfOptions, slopes: []string{"0", "only(a, 1)"},
		sql: "CASE WHEN {a} <> 0 THEN {b} END",
	},
	OrElse: {
		name: "or_else", binary: orElse, image: func(args []Interval) Interval { return args[0].Hull(args[1]) },
		sql: "coalesce({a}, {b})",
	},

	// Logarithms and exponentials.
	Log: {
		name: "log", inModels: true, unary: special.Log, increasing: true, domain: fromZero,
		slopes: []string{"1/a"}, inverse: "exp(y)",
		sql:    "CASE WHEN {a} > 0 THEN ln({a}) WHEN {a} = 0 THEN {-Inf} END",
		traits: Traits{Flattens: true}, growth: growsAs(tail.Logarithmic),
		quick: special.LogTo,
	},
	LogAbs: {
		name: "log_abs", unary: func(a float64) float64 { return special.Log(math.Abs(a)) },
		seam: "a", slopes: []string{"1/a"}, expansion: "log(abs(a))",
	},
	Log10: {
		name: "log10", inModels: true, unary: log10, increasing: true, domain: fromZero,
		slopes: []string{"1/log(10)/a"}, inverse: "exp(log(10)*y)",
		sql:    "CASE WHEN {a} > 0 THEN log10({a}) WHEN {a} = 0 THEN {-Inf} END",
		traits: Traits{Flattens: true}, growth: log10Growth,
	},
	Log1p: {
		name: "log1p", inModels: true, unary: math.Log1p, increasing: true, domain: &Interval{-1, math.Inf(1)},
		slopes: []string{"1/(1 + a)"}, inverse: "exp(y) - 1",
		// The second factor corrects for the rounding in 1 + a.
		sql: "CASE WHEN {1} + {a} = 1 THEN {a} WHEN {a} > -1 THEN ln({1} + {a}) * ({a} / (({1} + {a}) - {1}))" +
			" WHEN {a} = -1 THEN {-Inf} END",
		growth: growsAs(tail.Logarithmic),
		quick:  special.Log1pTo,
	},
	Exp: {
		name: "exp", inModels: true, unary: math.Exp, increasing: true, slopes: []string{"y"},
		logarithm: "a", complement: "-expm1(a)",
		sql:    "CASE WHEN {a} < -745 THEN {0} WHEN {a} > 709.78 THEN {a} * {Inf} ELSE exp({a}) END",
		traits: Traits{Exponential: true}, growth: growsAs(tail.Exponential),
		quick: special.ExpTo,
	},
	Expm1: {
		name: "expm1", unary: math.Expm1, increasing: true, slopes: []string{"exp(a)"},
		// Near 0, where the difference cancels, five terms of the series are good to 1e-13.
		expansion: "or_else(only(abs(a) < 0.01, a*(1 + a/2*(1 + a/3*(1 + a/4*(1 + a/5))))), exp(a) - 1)",
		traits:    Traits{Exponential: true}, growth: growsAs(tail.Exponential),
	},
	Log1mExp: {
		name: "log1mexp", unary: special.Log1mExp, domain: toZero, slopes: []string{"-inv_expm1(-a)"},
		image: func(args []Interval) Interval {
			return spanning(special.Log1mExp(args[0].Lo), special.Log1mExp(args[0].Hi))
		},
		expansion: "log(-expm1(a))",
		traits:    Traits{Exponential: true},
	},
	invExpm1: {
		name: "inv_expm1", unary: func(a float64) float64 { return 1 / math.Expm1(a) }, seam: "a",
		slopes: []string{"y*inv_expm1(-a)"},
	},
	Logit: {
		name: "logit", inModels: true, unary: func(p float64) float64 { return special.Log(p / (1 - p)) },
		increasing: true, domain: &Interval{0, 1}, slopes: []string{"1/(a*(1 - a))"},
		inverse: "inv_logit(y)", expansion: "log(a/(1 - a))",
		growth: growsAs(tail.Logarithmic),
	},
	InvLogit: {
		name: "inv_logit", inModels: true, unary: func(a float64) float64 { return 1 / (1 + math.Exp(-a)) },
		increasing: true, slopes: []string{"y*inv_logit(-a)"},
		logarithm: "-softplus(-a)", complement: "inv_logit(-a)", expansion: "1/(1 + exp(-a))",
		traits: Traits{Exponential: true, Sigmoid: true}, growth: growsAs(tail.Logistic),
		quick: special.InvLogitTo,
	},
	Softplus: {
		name: "softplus", unary: special.Softplus,
		increasing: true, slopes: []string{"inv_logit(a)"}, expansion: "max(a, 0) + log1p(exp(-abs(a)))",
		traits: Traits{Exponential: true}, growth: growsAs(tail.Logistic),
	},

	// Dates.
	Weekday: weekdayOperator,
	Month:   monthOperator,
	Year:    yearOperator,

	// Angles.
	Sin: {
		name: "sin", inModels: true, unary: math.Sin, image: sineImage(0), slopes: []string{"cos(a)"},
		sql:    "CASE WHEN abs({a}) < {Inf} THEN sin({a}) END",
		traits: Traits{Periodic: true}, turns: "1/(2*pi)*a",
	},
	Cos: {
		name: "cos", inModels: true, unary: math.Cos, image: sineImage(math.Pi / 2), slopes: []string{"-sin(a)"},
		sql:    "CASE WHEN abs({a}) < {Inf} THEN cos({a}) END",
		traits: Traits{Periodic: true}, turns: "1/(2*pi)*a",
	},
	Atan2: {
		name: "atan2", binary: math.Atan2, seam: "a", slopes: []string{"b/(a^2 + b^2)", "-a/(a^2 + b^2)"},
		image: func([]Interval) Interval { return Interval{-math.Pi, math.Pi} }, sql: "atan2({a}, {b})",
	},

	// The normal distribution function, and its derivatives.
	NormalCDF: {
		name: "normal_cdf", inModels: true, unary: special.NormalCDF, increasing: true,
		slopes: []string{"exp(-a^2/2)/sqrt(2*pi)"}, logarithm: "log_normal_cdf(a)", complement: "normal_cdf(-a)",
		traits: Traits{Exponential: true, Sigmoid: true}, growth: growsAs(tail.Gaussian),
	},
	logNormalCDF: {
		name: "log_normal_cdf", unary: special.LogNormalCDF, increasing: true, slopes: []string{"inverse_mills(a)"},
		quick: special.LogNormalCDFTo,
	},
	inverseMills: {name: "inverse_mills", unary: special.InverseMills, slopes: []string{"-y*normal_shortfall(a)"}},
	normalShortfall: {
		name: "normal_shortfall", unary: special.NormalShortfall, increasing: true,
		slopes: []string{"1 - y*inverse_mills(a)"},
	},

	// The gamma function, and its derivatives.
	LogGamma: {
		name: "lgamma", inModels: true, unary: special.LogGamma, image: logGammaImage, slopes: []string{"digamma(a)"},
		growth: logGammaGrowth,
	},
	digamma:  {name: "digamma", unary: special.Digamma, domain: fromZero, slopes: []string{"trigamma(a)"}},
	trigamma: {name: "trigamma", unary: special.Trigamma, domain: fromZero},
	LogBeta: {
		name: "lbeta", binary: special.LogBeta, slopes: []string{"-digamma_rise(a, b)", "-digamma_rise(b, a)"},
		expansion: "lgamma(a) + lgamma(b) - lgamma(a + b)",
	},
	LogRising: {
		name: "lgamma_rise", binary: special.LogRising, slopes: []string{"digamma_rise(a, b)", "digamma(a + b)"},
		// From 1e5, three terms of Stirling's series are exact, and the plain difference is not.
		expansion: "or_else(only(min(a, a + b) >= 1e5, (a + b - 0.5)*log1p(b/a) + b*log(a) - b - b/(12*a*(a + b)))," +
			" lgamma(a + b) - lgamma(a))",
	},
	digammaRise: {
		name: "digamma_rise", binary: special.DigammaRise, slopes: []string{"trigamma_rise(a, b)", "trigamma(a + b)"},
	},
	trigammaRise: {name: "trigamma_rise", binary: special.TrigammaRise},

	// The Bessel function I₀, and its derivatives.
	LogI0: {name: "logI0", stored: "log_i0", unary: special.LogI0, slopes: []string{"logI0_slope(a)"}},
	logI0Slope: {
		name: "logI0_slope", increasing: true, slopes: []string{"logI0_curvature(a)"},
		unary: func(a float64) float64 { first, _ := special.LogI0Slopes(a); return first },
	},
	logI0Curvature: {
		name: "logI0_curvature", unary: func(a float64) float64 { _, second := special.LogI0Slopes(a); return second },
	},
}
