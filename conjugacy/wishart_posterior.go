package conjugacy

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// wishartPosterior is Σ ~ InvWishart(df, scale), and each mean vector | Σ ~ MvNormal(centre, Σ/κ).
type wishartPosterior struct {
	*wishartMatch
	wishartParams
	env         Env
	d           int
	cells       []wishartCell
	logConstant float64 // of the prior and the rows
	kappas      []float64
	centres     []float64
	factor      mat.Cholesky // of scale
	inverse     mat.SymDense
}

func (p *wishartPosterior) centre(group int) []float64 { return p.centres[group*p.d : (group+1)*p.d] }

func (p *wishartPosterior) residual(cell wishartCell) *mat.VecDense {
	residual := slices.Clone(cell.offset)
	if cell.slope != 0 {
		floats.AddScaled(residual, cell.slope, p.centre(cell.group))
	}
	return mat.NewVecDense(p.d, residual)
}

// addScatter adds the scatter of a cell's vectors about the posterior mean.
func (p *wishartPosterior) addScatter(to *mat.SymDense, cell wishartCell) {
	to.SymRankOne(to, cell.count*cell.weight, p.residual(cell))
	for k := 0; cell.scatter != nil && k < p.d; k++ {
		for l := range k + 1 {
			to.SetSym(k, l, to.At(k, l)+cell.weight*cell.scatter[linalg.Packed(k)+l])
		}
	}
}

func (p *wishartPosterior) update() error {
	if p.mean != nil {
		p.centres = make([]float64, Size(p.env, p.mean))
		p.kappas = make([]float64, len(p.centres)/p.d)
		for _, cell := range p.cells {
			p.kappas[cell.group] += cell.count * cell.weight * cell.slope * cell.slope
			floats.AddScaled(p.centre(cell.group), -cell.count*cell.weight*cell.slope, cell.offset)
		}
		for group, kappa := range p.kappas {
			floats.Scale(1/kappa, p.centre(group))
		}
	}
	for _, cell := range p.cells {
		p.addScatter(p.scale, cell)
		p.df += cell.count
		p.logConstant += cell.count * float64(p.d) / 2 * special.Log(cell.weight/(2*math.Pi))
	}
	p.df -= float64(len(p.kappas))
	if slices.Contains(p.kappas, 0) || math.IsNaN(mat.Sum(p.scale)) || !p.factor.Factorize(p.scale) {
		return p.improper()
	}
	// gonum also calls a matrix ill-conditioned when it is only badly scaled.
	_ = p.factor.InverseTo(&p.inverse)
	return nil
}

func (p *wishartPosterior) improper() error {
	if p.prior == nil {
		return &NoMaximumError{Names: []string{p.matrix.Name}}
	}
	return p.part.Model.Source.Errorf(p.matrix.Span,
		"the posterior of %s and its mean is improper: there are too few complete rows", p.matrix.Name)
}

func (p *wishartPosterior) LogEvidence() (float64, error) {
	if p.df <= float64(p.d-1) {
		return 0, p.improper()
	}
	evidence := p.logConstant - p.wishartParams.logConstant(p.factor.LogDet())
	for _, kappa := range p.kappas {
		evidence += float64(p.d) / 2 * special.Log(2*math.Pi/kappa)
	}
	return evidence, nil
}

// studentDF is the degrees of freedom of an element of a mean.
func (p *wishartPosterior) studentDF() float64 { return p.df - float64(p.d) + 1 }

func (p *wishartPosterior) Marginals(v *expr.Variable, elements []int32) Marginals {
	if v == p.mean {
		return p.Combine(Combination{Rows: len(elements), Elements: [][]int32{elements}, Coefs: [][]float64{{1}},
			Noise: []float64{0}})
	}
	return Marginals{Each: func(row int) dist.Dist {
		element := int(eval.At(elements, row))
		k, l := min(element/p.d, element%p.d), max(element/p.d, element%p.d)
		if p.precision {
			return p.precisionEntry(k, l)
		}
		return p.covarianceEntry(k, l)
	}}
}

func (p *wishartPosterior) Combine(c Combination) Marginals {
	marginals := Marginals{Loc: make([]float64, c.Rows), Var: make([]float64, c.Rows), DF: []float64{p.studentDF()}}
	for row := range c.Rows {
		for j, coefs := range c.Coefs {
			a, first := eval.At(coefs, row), int(eval.At(c.Elements[j], row))
			marginals.Loc[row] += a * p.centres[first]
			for k := range c.Coefs {
				if second := int(eval.At(c.Elements[k], row)); second/p.d == first/p.d {
					covariance := p.scale.At(first%p.d, second%p.d) / p.kappas[first/p.d]
					marginals.Var[row] += a * eval.At(c.Coefs[k], row) * covariance
				}
			}
		}
		if c.NoiseElements != nil {
			k := int(eval.At(c.NoiseElements, row)) / p.d
			marginals.Var[row] += eval.At(c.Noise, row) * p.scale.At(k, k)
		}
		marginals.Var[row] /= p.studentDF()
	}
	return marginals
}

// covarianceEntry uses Σₖₗ = Σₖₖ·b, where the slope b is StudentT and independent of Σₖₖ.
func (p *wishartPosterior) covarianceEntry(k, l int) dist.Dist {
	kk, ll, kl := p.scale.At(k, k), p.scale.At(l, l), p.scale.At(k, l)
	excess := p.df - float64(p.d) // ν - d
	diagonal := dist.InvGamma{Shape: (excess + 1) / 2, Scale: kk / 2}
	if k == l {
		return diagonal
	}
	mean, variance := math.NaN(), math.NaN()
	if excess > 1 {
		mean = kl / (excess - 1)
	}
	if excess > 3 {
		variance = ((excess+1)*kl*kl + (excess-1)*kk*ll) / (excess * (excess - 1) * (excess - 1) * (excess - 3))
	}
	slope := dist.StudentT{DF: excess + 2, Loc: kl / kk, Scale: math.Sqrt((ll - kl*kl/kk) / (kk * (excess + 2)))}
	line := func(variance float64) (scale, offset float64) { return variance, 0 }
	return newOffDiagonal(diagonal, slope, line, mean, variance)
}

// precisionEntry uses that Wₖₗ given Wₖₖ is Normal.
func (p *wishartPosterior) precisionEntry(k, l int) dist.Dist {
	kk, ll, kl := p.inverse.At(k, k), p.inverse.At(l, l), p.inverse.At(k, l)
	diagonal := dist.Gamma{Shape: p.df / 2, Rate: 1 / (2 * kk)}
	if k == l {
		return diagonal
	}
	line := func(w float64) (scale, offset float64) { return math.Sqrt(w * (ll - kl*kl/kk)), w * kl / kk }
	return newOffDiagonal(diagonal, dist.Normal{Var: 1}, line, p.df*kl, p.df*(kl*kl+kk*ll))
}

// Mode maximises |Σ|^(-n/2)·exp(-tr(Ψ·Σ⁻¹)/2), at Σ = Ψ/n. n counts the rows, the means and the prior's own power.
func (p *wishartPosterior) Mode(into expr.Values) (float64, error) {
	n := p.df + float64(len(p.kappas))
	if p.prior != nil && p.precision {
		n -= float64(p.d + 1)
	} else if p.prior != nil {
		n += float64(p.d + 1)
	}
	if n <= 0 {
		return 0, &NoMaximumError{Names: []string{p.matrix.Name}}
	}
	if matrix := mat.NewDense(p.d, p.d, into[p.matrix.ID]); p.precision {
		matrix.Scale(n, &p.inverse)
	} else {
		matrix.Scale(1/n, p.scale)
	}
	if p.mean != nil {
		copy(into[p.mean.ID], p.centres)
	}
	return p.logConstant - n/2*(p.factor.LogDet()+float64(p.d)*(1-special.Log(n))), nil
}

// Draw uses Bartlett's triangle A: with Ψ = L·Lᵀ, Σ = R·Rᵀ where R = L·A⁻ᵀ.
func (p *wishartPosterior) Draw(rng *rand.Rand, into expr.Values) {
	bartlett := mat.NewTriDense(p.d, mat.Lower, nil)
	for k := range p.d {
		bartlett.SetTri(k, k, math.Sqrt(dist.Gamma{Shape: (p.df - float64(k)) / 2, Rate: 0.5}.Rand(rng)))
		for l := range k {
			bartlett.SetTri(k, l, rng.NormFloat64())
		}
	}
	var lower, inverse mat.TriDense
	var root mat.Dense
	p.factor.LTo(&lower)
	_ = inverse.InverseTri(bartlett) // its diagonal is positive
	root.Mul(&lower, inverse.T())
	matrix := mat.NewDense(p.d, p.d, into[p.matrix.ID])
	if matrix.Mul(&root, root.T()); p.precision {
		matrix.Product(&p.inverse, &lower, bartlett, bartlett.T(), lower.T(), &p.inverse)
	}
	noise := mat.NewVecDense(p.d, nil)
	for group, kappa := range p.kappas {
		for k := range p.d {
			noise.SetVec(k, rng.NormFloat64()/math.Sqrt(kappa))
		}
		mean := into[p.mean.ID][group*p.d : (group+1)*p.d]
		mat.NewVecDense(p.d, mean).MulVec(&root, noise)
		floats.Add(mean, p.centre(group))
	}
}

// LeaveOut uses that a row with residual r and leverage h adds weight·r·rᵀ/(1-h) to Ψ, and 1 to ν.
func (p *wishartPosterior) LeaveOut(site *Site) []float64 {
	if site.Factor.Weight != nil {
		return nil
	}
	scores := []float64{}
	for _, cell := range p.cells {
		if cell.site != site {
			continue
		}
		left := 1.0
		if cell.slope != 0 {
			left -= cell.weight * cell.slope * cell.slope / p.kappas[cell.group]
		}
		residual, others := p.residual(cell), wishartParams{p.df - 1, p.scale}
		logDet := p.factor.LogDet() + math.Log1p(-cell.weight*mat.Inner(residual, &p.inverse, residual)/left)
		logRatio := others.logConstant(logDet) - p.wishartParams.logConstant(p.factor.LogDet())
		score := float64(p.d)/2*special.Log(cell.weight*left/(2*math.Pi)) + logRatio
		if others.df <= float64(p.d-1) || math.IsInf(score, 0) {
			score = math.NaN()
		}
		scores = append(scores, score)
	}
	return scores
}
