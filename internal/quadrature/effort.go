package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// PromisedError is the accuracy of quadrature over some axes, in units of the density's spread.
func PromisedError(axes int) float64 {
	if axes <= 2 {
		return 1e-6
	}
	return 1e-3
}

// Sparseness is about how much lower a density is at the quantile with a given tail than at 2.5%, and so by how much
// an error in probability must shrink. It is never above 1.
func Sparseness(tail float64) float64 {
	const usualTail, exponent = 0.025, 0.9 // which fits a Normal's density at its quantiles, from there to 1e-6
	if tail == 0 {
		return 1
	}
	return min(1, math.Pow(tail/usualTail, exponent))
}

// effort says how hard to try.
type effort struct {
	tolerance  float64 // relative, for the lines that matter most
	step       float64 // of the trapezoid rule before any halving, in widths
	halvings   []int   // on each axis, made whether or not the density needs them
	depth      float64 // the log of how much fainter than the tolerance a tail is followed
	allowances []int   // evaluations after which a line stops refining, by the number of axes inside it
	rule       *numeric.Chebyshev
}

// effortFor has a tolerance of about a seventh of the promise, since an error is that of each nested line, plus twice
// the tolerance. Its step is the longest at which a nearly Normal density meets that without a halving: the trapezoid
// rule's error on a Normal is 2·exp(−2π²/step²). Its allowances are those of some seconds' work.
func effortFor(axes int) effort {
	e := [maxAxes]effort{
		{tolerance: 1e-7, step: 0.6, allowances: []int{20_000}},
		{tolerance: 1.5e-7, step: 0.8, allowances: []int{1_500, 400_000}},
		{tolerance: 1.5e-4, step: 1, allowances: []int{200, 12_000, 400_000}},
		{tolerance: 1e-4, step: 1.1, allowances: []int{80, 2_000, 30_000, 400_000}},
	}[axes-1]
	degree := 12
	if axes > 2 {
		degree = 8
	}
	e.halvings, e.rule = make([]int, axes), numeric.NewChebyshev(degree)
	return e
}

// effort is that for the Problem's number of axes, tightened for quantiles further out than 2.5%.
func (a *analysis) effort() effort {
	// The tolerance of one or two axes can shrink 1e5-fold before rounding stops it, and that of more 100-fold before
	// the allowances do.
	tightest := 1e-2
	e := effortFor(len(a.charts))
	if len(a.charts) <= 2 {
		tightest = 100 * e.tolerance
	}
	e.tolerance *= max(Sparseness(a.Tail), tightest)
	const (
		atWalls  = 8    // the errors of lines that end at a wall all have one sign, and so do not cancel
		onPanels = 1000 // a long panel has no relative accuracy in a tail, and along one axis it is cheap to split
	)
	if len(a.charts) == 2 && a.Form != nil && a.Form.Limited() {
		e.tolerance /= atWalls
	}
	if pieces := len(a.charts[0].partition); len(a.charts) == 1 && pieces > 0 && pieces <= manyPieces {
		e.tolerance /= onPanels
	}
	return a.aboveNoise(e)
}

// copied returns an effort whose lists can be changed.
func (e effort) copied() effort {
	e.halvings, e.allowances = slices.Clone(e.halvings), slices.Clone(e.allowances)
	return e
}

// overdraft is the multiple of its allowance that a line may spend on what it has begun.
const overdraft = 2

// allowanceAt is the effort's allowance for a line, raised for the partitions and the many modes that it may cross.
func (it *iterated) allowanceAt(level int) int {
	const piecesPerAllowance, mostRaised = 16, 600_000
	pieces, allowance := len(it.modes), it.allowances[len(it.order)-1-level]
	for _, j := range it.order[level:] {
		pieces += 2 * len(it.charts[j].partition)
	}
	return max(allowance, min(allowance*(1+pieces/piecesPerAllowance), mostRaised))
}
