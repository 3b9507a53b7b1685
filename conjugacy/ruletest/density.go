package ruletest

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// logJoint returns log(prior × likelihood) as a sum with a term for each row of each statement.
func logJoint(f *fit) formula {
	var terms []formula
	for _, factor := range f.part.Model.Factors {
		for _, r := range usedRows(f, factor) {
			terms = append(terms, r.logDensity(factor))
		}
	}
	all := vectorOf(terms)
	return func(values expr.Values) float64 { return floats.Sum(all(values)) }
}

// usedRows returns a row for each number, vector or matrix that a statement draws.
func usedRows(f *fit, factor *compiler.Factor) []row {
	if factor.Sample != nil {
		skip("ruletest needs the rows of %s, not their summary", factor.Target)
	}
	domain := factor.Domain
	if factor.Family.DrawsByCategory() {
		domain = domain[:len(domain)-1]
	}
	return slices.DeleteFunc(row{fit: f}.over(domain), func(r row) bool {
		first := r.with(len(domain), 1).with(expr.EventRow, 1)
		return factor.Where != nil && first.known(factor.Where) != 1 ||
			factor.Observed() && math.IsNaN(first.known(factor.Subject))
	})
}

func (r row) logDensity(f *compiler.Factor) formula {
	once := r.logDensityOnce(f)
	if f.Weight == nil {
		return once
	}
	weight := r.known(f.Weight)
	return func(values expr.Values) float64 { return weight * once(values) }
}

func (r row) logDensityOnce(f *compiler.Factor) formula {
	switch {
	case f.Family.Improper:
		return r.formula(f.LogDensity)
	case f.Family.DrawsByCategory():
		return r.logDensityOfShares(f)
	case f.Family.Rank == 2:
		return r.logDensityOfMatrix(f)
	case f.Event != nil:
		return r.logDensityOfVector(f)
	}
	x, member := r.formula(f.Subject), r.member(f)
	censored := f.Censored != nil && r.known(f.Censored) != 0
	return func(values expr.Values) float64 {
		switch d := member(values); {
		case d == nil:
			return math.Inf(-1)
		case censored:
			return math.Log(d.Survival(x(values)))
		case isAngle(f, d):
			return d.LogProb(wrap(x(values), d.Support().Lower, d.Support().Upper))
		default:
			return d.LogProb(x(values))
		}
	}
}

// member gives the distribution of a statement that draws one number, or nil for invalid arguments.
func (r row) member(f *compiler.Factor) func(expr.Values) dist.Dist {
	if f.Family.DrawsCategory() {
		p := r.along(f.Args[0], r.whole(f.CategoryCount), expr.EventRow)
		return func(values expr.Values) dist.Dist { return dist.Categorical{P: p(values)} }
	}
	bound := func(n *expr.Node, otherwise float64) formula {
		if n == nil {
			return func(expr.Values) float64 { return otherwise }
		}
		return r.formula(n)
	}
	args, lower, upper := r.formulas(f.Args...), bound(f.Lower, math.Inf(-1)), bound(f.Upper, math.Inf(1))
	return func(values expr.Values) dist.Dist {
		return conjugacy.Member(f.Family, args(values), lower(values), upper(values))
	}
}

// isAngle reports whether a statement takes any number, although its distribution covers only one turn.
func isAngle(f *compiler.Factor, d dist.Dist) bool {
	unbounded := f.Family.Lower == "" && f.Family.Upper == "" && f.Plain()
	return unbounded && !d.Support().Discrete && !math.IsInf(d.Support().Upper-d.Support().Lower, 0)
}

// wrap moves an angle by whole turns to between lower and upper.
func wrap(x, lower, upper float64) float64 {
	if x >= lower && x <= upper {
		return x
	}
	return x - (upper-lower)*math.Floor((x-lower)/(upper-lower))
}

func (r row) logDensityOfShares(f *compiler.Factor) formula {
	slot, count := len(f.Domain)-1, r.whole(f.CategoryCount)
	x, arg := r.along(f.Subject, count, slot), r.along(f.Args[0], count, slot)
	if f.Family.DrawsShares() {
		return func(values expr.Values) float64 { return distmv.NewDirichlet(arg(values), nil).LogProb(x(values)) }
	}
	logFactorial := func(n float64) float64 {
		logGamma, _ := math.Lgamma(n + 1)
		return logGamma
	}
	return func(values expr.Values) float64 {
		counts, p := x(values), arg(values)
		total := logFactorial(floats.Sum(counts))
		for k, count := range counts {
			total += expr.WeightedProduct(count, math.Log(p[k])) - logFactorial(count)
		}
		return total
	}
}

func (r row) logDensityOfVector(f *compiler.Factor) formula {
	side := r.whole(f.Event)
	x, mean := r.along(f.Subject, side, expr.EventRow), r.along(f.Args[0], side, expr.EventRow)
	matrix, isPrecision := r.along(f.Args[1], side, expr.EventRow, expr.EventColumn), f.Precision
	if f.Family.Designed {
		matrix, isPrecision = r.precisionOfGPrior(f), true
	}
	var factors mat.Cholesky
	return func(values expr.Values) float64 {
		given := mat.NewSymDense(side, matrix(values))
		if !factors.Factorize(given) {
			return math.Inf(-1)
		}
		if !isPrecision {
			return distmv.NormalLogProb(x(values), mean(values), &factors)
		}
		gap := mat.NewVecDense(side, floats.SubTo(make([]float64, side), x(values), mean(values)))
		return (factors.LogDet() - float64(side)*math.Log(2*math.Pi) - mat.Inner(gap, given, gap)) / 2
	}
}

// precisionOfGPrior is XᵀX/var.
func (r row) precisionOfGPrior(f *compiler.Factor) vector {
	gram := mat.NewDense(len(f.Design), len(f.Design), nil)
	for _, each := range r.over(f.DesignRows) {
		x := mat.NewVecDense(len(f.Design), each.formulas(f.Design...)(nil))
		gram.RankOne(gram, 1, x, x)
	}
	variance, entries := r.formula(f.Args[1]), gram.RawMatrix().Data
	return func(values expr.Values) []float64 {
		return floats.ScaleTo(make([]float64, len(entries)), 1/variance(values), entries)
	}
}

// logDensityOfMatrix uses that if S is InvWishart(df, P), then S⁻¹ is Wishart(df, P⁻¹), with the
// Jacobian |S|^-(side + 1).
func (r row) logDensityOfMatrix(f *compiler.Factor) formula {
	side := r.whole(f.Event)
	x, scale := r.along(f.Subject, side, expr.EventRow, expr.EventColumn),
		r.along(f.Args[1], side, expr.EventRow, expr.EventColumn)
	df := r.formula(f.Args[0])
	return func(values expr.Values) float64 {
		subject, given, logJacobian := mat.NewSymDense(side, x(values)), mat.NewSymDense(side, scale(values)), 0.0
		if f.Family.DrawsCovariance() {
			var ofSubject, ofScale mat.Cholesky
			if !ofSubject.Factorize(subject) || !ofScale.Factorize(given) || ofSubject.InverseTo(subject) != nil ||
				ofScale.InverseTo(given) != nil {
				return math.Inf(-1)
			}
			logJacobian = -float64(side+1) * ofSubject.LogDet()
		}
		wishart, valid := distmat.NewWishart(given, df(values), nil)
		if !valid {
			return math.Inf(-1)
		}
		return wishart.LogProbSym(subject) + logJacobian
	}
}
