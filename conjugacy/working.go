package conjugacy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// Working is how a built-in rule read a part, and the numbers on its way to the posterior, for a derivation to show.
// It is a *PairWorking, *DirichletWorking, *GaussianWorking or *WishartWorking. With no posterior its numbers are NaN.
type Working interface{ working() }

func (*PairWorking) working()      {}
func (*DirichletWorking) working() {}
func (*GaussianWorking) working()  {}
func (*WishartWorking) working()   {}

// WorkingOf returns a match's Working, or nil if it has none. posterior is what its Solver gave, or nil.
func WorkingOf(match Match, posterior Posterior) Working {
	if !hasWholeStatistics(match) {
		return nil
	}
	switch match := match.(type) {
	case *kernel:
		p, _ := posterior.(*kernelPosterior)
		return match.working(p)
	case dirichletMatch:
		p, _ := posterior.(*dirichletPosterior)
		return p.working()
	case *gaussianMatch:
		p, _ := posterior.(*gaussianPosterior)
		return match.working(p)
	case *wishartMatch:
		p, _ := posterior.(*wishartPosterior)
		return match.working(p)
	}
	return nil
}

// PairWorking is a Pair fitted to the Sites of an unknown θ. The pair's x is θ^Power.
type PairWorking struct {
	Pair  *Pair
	Var   *expr.Variable
	Power float64
	Sites []*Site

	kernel    *kernel
	posterior *kernelPosterior
}

func (k *kernel) working(p *kernelPosterior) *PairWorking {
	w := &PairWorking{Pair: k.pair, Var: k.variable, Power: k.power, kernel: k, posterior: p}
	for _, site := range k.sites {
		w.Sites = append(w.Sites, site.Site)
	}
	return w
}

// Multiples sorts a log density in one element of θ into a multiple of each of the pair's terms, as Match does.
func (w *PairWorking) Multiples(density *expr.Node, expander *expr.Expander) (multiples []*expr.Node, ok bool) {
	k, sorted := *w.kernel, kernelSite{}
	k.part = &Part{Model: &compiler.Model{Graph: density.Graph()}, Expander: expander}
	for _, term := range expander.Expand(density) {
		if !k.place(&sorted, term) {
			return nil, false
		}
	}
	multiples = slices.Repeat([]*expr.Node{density.Graph().Const(0)}, len(w.Pair.Terms))
	for _, add := range sorted.adds {
		multiples[add.term] = multiples[add.term].Plus(add.multiple)
	}
	return multiples, true
}

// Share is what one site says of one element of θ.
type Share struct {
	Multiples []float64 // of each of the pair's terms
	Lower     float64   // the least value that it allows, if it Bounds θ
	Bounds    bool
	Absent    bool // it is known to have no row with that element
}

// Share returns the share of Sites[site] in an element.
func (w *PairWorking) Share(site, element int) Share {
	sorted, p := w.kernel.sites[site], w.posterior
	share := Share{Multiples: make([]float64, len(w.Pair.Terms)), Lower: w.Pair.Support.Lo,
		Bounds: len(sorted.limits) > 0}
	if p == nil {
		share.Multiples, share.Lower = slices.Repeat([]float64{math.NaN()}, len(w.Pair.Terms)), math.NaN()
		return share
	}
	share.Absent = len(p.sites[site].elements) > 0
	for column, elements := range p.sites[site].elements {
		for cell := range p.sites[site].cells {
			if int(eval.At(elements, cell)) != element {
				continue
			}
			share.Absent = false
			if x := eval.At(p.bySite[site][column], cell); column < len(sorted.adds) {
				share.Multiples[sorted.adds[column].term] += x
			} else {
				share.Lower = max(share.Lower, x)
			}
		}
	}
	return share
}

// Param returns a parameter of the posterior of an element's x.
func (w *PairWorking) Param(j, element int) float64 {
	if w.posterior == nil {
		return math.NaN()
	}
	return eval.At(w.posterior.members[j], element)
}

// DirichletWorking has, for each element, the posterior's Alpha and the data's Counts. Width elements make one vector.
type DirichletWorking struct {
	Alpha, Counts []float64
	Width         int
}

func (p *dirichletPosterior) working() *DirichletWorking {
	if p == nil {
		return &DirichletWorking{}
	}
	w := &DirichletWorking{Alpha: p.alpha, Counts: make([]float64, len(p.alpha)), Width: p.width}
	for at, site := range p.bound.sites {
		for k := range site.adds {
			if site.Factor.Var != p.bound.variable {
				addByElement(w.Counts, site.elements[k], p.totals.bySite[at][k], site.cells)
			}
		}
	}
	return w
}

// WishartWorking is a Matrix with its Prior, and the MvNormal Sites that use it and perhaps an unknown Mean.
type WishartWorking struct {
	Matrix, Mean *expr.Variable
	Precision    bool // the matrix is the inverse of the covariance
	Prior        *Site
	Sites        []*Site
	// Posterior has the degrees of freedom as its Count, and the scale as its Scatter.
	Posterior Vectors
	// MeanVectors counts the vectors in Mean.
	MeanVectors float64

	posterior *wishartPosterior
}

// Vectors sums up some vectors: their Count, and their Scatter about the posterior mean. Of the first mean vector they
// say as much as Size vectors at Centre.
type Vectors struct {
	Count, Size float64
	Centre      []float64
	Scatter     *mat.SymDense
}

func (m *wishartMatch) working(p *wishartPosterior) *WishartWorking {
	w := &WishartWorking{Matrix: m.matrix, Mean: m.mean, Precision: m.precision, Prior: m.prior,
		MeanVectors: math.NaN()}
	for _, site := range m.sites {
		w.Sites = append(w.Sites, site.Site)
	}
	if w.Posterior = w.Sum(nil); p != nil {
		w.posterior, w.MeanVectors, w.Posterior = p, float64(len(p.kappas)), Vectors{Count: p.df, Scatter: p.scale}
		if m.mean != nil {
			w.Posterior.Size, w.Posterior.Centre = p.kappas[0], p.centre(0)
		}
	}
	return w
}

// Sum sums up the vectors of some sites.
func (w *WishartWorking) Sum(belongs func(*Site) bool) Vectors {
	p := w.posterior
	if p == nil {
		return Vectors{Count: math.NaN(), Size: math.NaN()}
	}
	sum := Vectors{Centre: make([]float64, p.d), Scatter: mat.NewSymDense(p.d, nil)}
	for _, cell := range p.cells {
		if !belongs(cell.site) {
			continue
		}
		if sum.Count += cell.count; cell.group == 0 {
			sum.Size += cell.count * cell.weight * cell.slope * cell.slope
			floats.AddScaled(sum.Centre, -cell.count*cell.weight*cell.slope, cell.offset)
		}
		p.addScatter(sum.Scatter, cell)
	}
	floats.Scale(1/sum.Size, sum.Centre)
	return sum
}

// hasWholeStatistics reports whether a rule takes its statements' statistics as they were folded. A Working is in
// terms of those, so it would be untrue of the share of a site, or of the segments about a change point.
func hasWholeStatistics(match Match) bool {
	var part *Part
	switch match := match.(type) {
	case *kernel:
		part = match.part
	case dirichletMatch:
		part = match.kernel.part
	case *gaussianMatch:
		part = match.part
	default:
		return true
	}
	return !slices.ContainsFunc(part.Sites, func(site *Site) bool {
		return site.whole != nil || slices.ContainsFunc(expr.Find(expr.Cell, site.Formulas()...),
			func(key *expr.Node) bool {
				return comparisonsOf(site, key) != nil
			})
	})
}
