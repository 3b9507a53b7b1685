package conjugacy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// GaussianWorking is the equations Q·m = h for the posterior mean m of some jointly Normal unknowns, at a scale of 1.
type GaussianWorking struct {
	Means []*expr.Variable
	Sites []*Site // the Normal ones; flat priors are left out
	// Scale is the unknown that every variance is a multiple of, to the power -Power. It is nil if there is none.
	Scale *PairWorking

	posterior *gaussianPosterior
	sorted    map[*Site]gaussianSite
	blockOf   map[*Site]int
}

// Element is one number of an unknown.
type Element struct {
	Var   *expr.Variable
	Index int
}

func (m *gaussianMatch) working(p *gaussianPosterior) *GaussianWorking {
	w := &GaussianWorking{Means: m.gaussians, posterior: p, sorted: map[*Site]gaussianSite{}, blockOf: map[*Site]int{}}
	for _, site := range m.sites {
		w.Sites, w.sorted[site.Site] = append(w.Sites, site.Site), site
	}
	var scaled *kernelPosterior
	if p != nil {
		scaled = p.scaled
		for k, b := range p.blocks {
			w.blockOf[b.Site] = k
		}
	}
	if m.scale != nil {
		w.Scale = m.scale.working(scaled)
	}
	return w
}

// HasOneMean reports whether each row of a site involves at most one element of the Means.
func (w *GaussianWorking) HasOneMean(site *Site) bool {
	refs := map[*expr.Node]bool{}
	for _, feature := range w.sorted[site].features {
		for _, ref := range feature.Refs {
			refs[ref] = true
		}
	}
	return site.Normal != nil && len(refs) <= 1
}

func (w *GaussianWorking) unknown(e Element) int32 { return int32(w.posterior.first[e.Var] + e.Index) }

// Mean returns an element's posterior mean.
func (w *GaussianWorking) Mean(e Element) float64 {
	if w.posterior == nil {
		return math.NaN()
	}
	return w.posterior.solution.Means()[w.unknown(e)]
}

// Precision returns the reciprocal of an element's posterior variance.
func (w *GaussianWorking) Precision(e Element) float64 {
	if w.posterior == nil {
		return math.NaN()
	}
	return 1 / w.posterior.solution.Variances()[w.unknown(e)]
}

// Pull returns what a site says of an element, with the others at their means: a precision, and that times the value
// that it points to.
func (w *GaussianWorking) Pull(site *Site, e Element) (precision, weighted float64) {
	if w.posterior == nil {
		return math.NaN(), math.NaN()
	}
	var precisions, sum dd.Float
	unknown, means := w.unknown(e), w.posterior.solution.Means()
	w.eachProduct(site, []int32{unknown}, func(_ int, other int32, x dd.Float) {
		switch {
		case other == unknown:
			precisions = precisions.Add(x)
		case other < 0:
			sum = sum.Sub(x)
		default:
			sum = sum.Sub(x.MulFloat(means[other]))
		}
	})
	return precisions.Float64(), sum.Float64()
}

// Equations returns what some sites add to Q and h, in the rows and columns of a few elements. It needs a posterior.
func (w *GaussianWorking) Equations(sites []*Site, elements []Element) (q *mat.Dense, h []float64) {
	var unknowns []int32
	for _, e := range elements {
		unknowns = append(unknowns, w.unknown(e))
	}
	side := len(elements)
	sums, h := make([]dd.Float, side*side), make([]float64, side)
	for _, site := range sites {
		w.eachProduct(site, unknowns, func(row int, other int32, x dd.Float) {
			if column := slices.Index(unknowns, other); column >= 0 {
				sums[row*side+column] = sums[row*side+column].Add(x)
			} else if other < 0 {
				h[row] -= x.Float64()
			}
		})
	}
	q = mat.NewDense(side, side, nil)
	for k, sum := range sums {
		q.Set(k/side, k%side, sum.Float64())
	}
	return q, h
}

// eachProduct visits what a site adds to the rows of some unknowns, by their place. The other unknown -1 is the
// constant.
func (w *GaussianWorking) eachProduct(site *Site, unknowns []int32, visit func(row int, other int32, x dd.Float)) {
	k, hasRows := w.blockOf[site]
	if !hasRows {
		return
	}
	b, values := w.posterior.blocks[k], w.posterior.values[k]
	for t, term := range b.Terms {
		for cell := range b.Cells {
			row := slices.Index(unknowns, eval.At(term.Unknown, cell))
			for s := 0; row >= 0 && s < len(b.Terms); s++ {
				x := dd.Product(eval.At(values.Coefficients[t], cell), eval.At(values.Coefficients[s], cell))
				if other := b.Terms[s].Feature; values.Gram != nil {
					gram := values.Gram[cell*linalg.Packed(b.Features)%len(values.Gram):]
					x = x.Mul(gram[linalg.PackedIndex(term.Feature, other)])
				}
				visit(row, eval.At(b.Terms[s].Unknown, cell), x.MulFloat(eval.At(values.Weights, cell)))
			}
		}
	}
}

// MeansWithout solves the equations again with no weight on some sites. It returns nil if they are then singular.
func (w *GaussianWorking) MeansWithout(sites []*Site) func(Element) float64 {
	values := slices.Clone(w.posterior.inputs)
	for k := range values {
		values[k].Steady = false
	}
	for _, site := range sites {
		if k, hasRows := w.blockOf[site]; hasRows {
			values[k].Weights = []float64{0}
		}
	}
	solution, err := w.posterior.pattern.Solve(values, linalg.Tolerance{})
	if err != nil {
		return nil
	}
	return func(e Element) float64 { return solution.Means()[w.unknown(e)] }
}

// ScaleOf returns the element of the Scale that belongs to an element of the Means.
func (w *GaussianWorking) ScaleOf(e Element) int {
	if w.posterior == nil {
		return 0
	}
	return w.posterior.scaleElementOf(e.Var, []int32{int32(e.Index)})(0)
}

// Misfit returns how many numbers some sites have under one element of the Scale, and their least sum of squares.
func (w *GaussianWorking) Misfit(sites []*Site, scale int) (numbers, squares float64) {
	p := w.posterior
	if p == nil {
		return math.NaN(), math.NaN()
	}
	for _, site := range sites {
		k, hasRows := w.blockOf[site]
		if !hasRows {
			continue
		}
		b, residuals, scatter := p.blocks[k], p.solution.CellResiduals(k), p.values[k].scatter
		if scatter == nil {
			scatter = []float64{0}
		}
		for cell := range b.Cells {
			if int(eval.At(b.scaleElements, cell)) == scale {
				numbers += eval.At(b.rows, cell)
				squares += eval.At(residuals, cell) + eval.At(scatter, cell)
			}
		}
	}
	return numbers, squares
}

// Spare returns the numbers under one element of the Scale, less its unknowns.
func (w *GaussianWorking) Spare(scale int) float64 {
	if w.posterior == nil {
		return math.NaN()
	}
	return w.posterior.residualDF[scale]
}

// Vectors counts the vectors of an MvNormal site.
func (w *GaussianWorking) Vectors(site *Site) float64 {
	if w.posterior == nil {
		return math.NaN()
	}
	return eval.Sum(vectorRowsOf(w.posterior.env, site).counts, w.posterior.env.Cells(site).Len)
}

// LacksElements reports whether some vector of an MvNormal site is known to be partly missing.
func (w *GaussianWorking) LacksElements(site *Site) bool {
	if w.posterior == nil || !site.Gaps {
		return false
	}
	columns := w.posterior.env.Cells(site).Columns
	present := columns[len(columns)-int(site.Event.Value):]
	return slices.ContainsFunc(present, func(column []float64) bool { return slices.Contains(column, 0) })
}
