package conjugacy

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/special"
)

// gaussianPosterior is θ | u ~ Normal(m, Q⁻¹/u), where u is 1 or, with an unknown scale, its power
// u ~ Gamma(shape, rate) that multiplies every precision. Then θ is StudentT with 2·shape degrees of freedom.
type gaussianPosterior struct {
	*gaussianSystem
	held        expr.Values
	values      []blockValues
	inputs      []linalg.Values // those, and then the fixed elements'
	solution    *linalg.Solution
	logConstant float64
	squares     []float64 // the least sum of squares, for each element of the scale
	scaled      *kernelPosterior
}

// addScale integrates θ out, which leaves u^((rows - unknowns)/2)·exp(-u·squares/2) on the scale.
func (p *gaussianPosterior) addScale(held expr.Values) error {
	p.squares = []float64{p.solution.Residual()}
	if len(p.residualDF) > 1 {
		p.squares = make([]float64, len(p.residualDF))
	}
	for k, b := range p.blocks {
		elements := []int32{0}
		if len(p.residualDF) > 1 {
			elements = b.scaleElements
			addByElement(p.squares, elements, p.solution.CellResiduals(k), b.Cells)
		}
		if p.values[k].scatter != nil {
			addByElement(p.squares, elements, p.values[k].scatter, b.Cells)
		}
	}
	if p.scale == nil {
		return nil
	}
	t, err := p.scaleKernel.gather(held)
	if err != nil {
		return err
	}
	for element, df := range p.residualDF {
		t.gain(0, element, df/2)
		t.gain(1, element, -p.squares[element]/2)
	}
	for k, b := range p.blocks {
		if rows := p.values[k].rows; rows != nil {
			addByElement(t.multiples[0], b.scaleElements, mapColumns(rows, []float64{0.5}, multiply), b.Cells)
		}
	}
	p.scaled = p.scaleKernel.posterior(t)
	return nil
}

func (p *gaussianPosterior) shapeAndRate(element int) (shape, rate float64) {
	return eval.At(p.scaled.members[0], element), eval.At(p.scaled.members[1], element)
}

// LogEvidence is the sites' constants + p/2·log(2π) - log|Q|/2, and then -squares/2 or the scale's own evidence.
func (p *gaussianPosterior) LogEvidence() (float64, error) {
	evidence := p.logConstant + (float64(p.size-len(p.fixed))*special.Log(2*math.Pi)-p.solution.LogDet())/2
	if p.scaled == nil {
		return evidence - p.squares[0]/2, nil
	}
	ofScale, err := p.scaled.LogEvidence()
	if err != nil && !errors.Is(err, ErrOutOfReach) {
		return 0, p.improperScale()
	}
	return evidence + ofScale, err
}

func (p *gaussianPosterior) Release() {
	p.solution.Release()
	p.released.Put(p)
}

func (p *gaussianPosterior) Footprint() int {
	numbers := p.pattern.Size()
	for k, b := range p.blocks {
		if b.Normal == nil { // a Normal's Gram matrices are its statistic, which all share
			numbers += len(p.values[k].Gram)
		}
	}
	return numbers
}

// exactly returns the posterior as solved in double-double.
func (p *gaussianPosterior) exactly() (*gaussianPosterior, error) {
	if !p.solution.Fast() {
		return p, nil
	}
	exact := *p
	var err error
	if exact.solution, err = p.pattern.Solve(p.inputs, linalg.Tolerance{}); err != nil {
		return nil, p.explainFailure(err)
	}
	return &exact, exact.addScale(p.held)
}

func (p *gaussianPosterior) RelativeError() float64 { return p.solution.RelativeError() }

// noiseAdvice offers no number, since these data say nothing of the size of their noise.
const noiseAdvice = "For a variance that you expect to be near v, a weak prior is InvGamma(2, v)."

func (p *gaussianPosterior) improperScale() error {
	element := 0
	for p.scaled.valid(p.scaled.members, element) {
		element++
	}
	source, name := p.part.Model.Source, p.env.ElementName(p.scaleVar, element)
	if shape, _ := p.shapeAndRate(element); shape <= 0 {
		return source.Errorf(p.scaleVar.Span,
			"the posterior is improper: there are too few rows to estimate %s as well as the mean", name).
			WithHint("It needs at least %v more, or a value, or a prior. "+noiseAdvice, math.Floor(-2*shape)+1)
	}
	return source.Errorf(p.scaleVar.Span,
		"the posterior of %s is improper: the model fits the data exactly, which leaves no noise to measure", name).
		WithHint("Give it a value, or a prior. " + noiseAdvice)
}

// studentised turns Normals at a scale of 1 into the marginals. scaleElement gives each row's.
func (p *gaussianPosterior) studentised(marginals Marginals, scaleElement func(row int) int) Marginals {
	if p.scaled == nil {
		return marginals
	}
	if len(p.residualDF) <= 1 {
		shape, rate := p.shapeAndRate(0)
		marginals.DF = []float64{2 * shape}
		floats.Scale(rate/shape, marginals.Var)
		return marginals
	}
	marginals.DF = make([]float64, len(marginals.Var))
	for row := range marginals.Var {
		shape, rate := p.shapeAndRate(scaleElement(row))
		marginals.Var[row], marginals.DF[row] = marginals.Var[row]*(rate/shape), 2*shape
	}
	return marginals
}

// scaleElementOf returns the element of the scale that an element of a Gaussian variable has.
func (p *gaussianPosterior) scaleElementOf(v *expr.Variable, elements []int32) func(row int) int {
	size := Size(p.env, v)
	return func(row int) int { return int(eval.At(elements, row)) * len(p.residualDF) / size }
}

func (p *gaussianPosterior) Marginals(v *expr.Variable, elements []int32) Marginals {
	if v == p.scaleVar {
		return p.scaled.Marginals(v, elements)
	}
	means, variances := p.solution.Means()[p.first[v]:], p.solution.Variances()[p.first[v]:]
	marginals := Marginals{Loc: make([]float64, len(elements)), Var: make([]float64, len(elements))}
	for row, element := range elements {
		marginals.Loc[row], marginals.Var[row] = means[element], variances[element]
		if value, fixed := p.fixed[int32(p.first[v])+element]; fixed {
			marginals.Loc[row], marginals.Var[row] = value, 0
		}
	}
	return p.studentised(marginals, p.scaleElementOf(v, elements))
}

func (p *gaussianPosterior) Combine(c Combination) Marginals {
	unknowns, coefs := make([][]int32, len(c.Vars)), slices.Clone(c.Coefs)
	for k, v := range c.Vars {
		var fixed []float64
		if unknowns[k], fixed = p.unknowns(v, c.Elements[k]); fixed != nil {
			coefs[k] = mapColumns(coefs[k], fixed, multiply)
		}
	}
	marginals := Marginals{Loc: make([]float64, c.Rows), Var: make([]float64, c.Rows)}
	p.solution.Combine(c.Rows, unknowns, coefs, marginals.Loc, marginals.Var)
	for row := range marginals.Var {
		marginals.Var[row] += eval.At(c.Noise, row)
	}
	if c.NoiseElements != nil {
		return p.studentised(marginals, func(row int) int { return int(eval.At(c.NoiseElements, row)) })
	}
	if len(c.Vars) == 0 {
		return marginals
	}
	return p.studentised(marginals, p.scaleElementOf(c.Vars[0], c.Elements[0]))
}

// store writes θ = m + deviation/√u, where u comes from the scale's value in into.
func (p *gaussianPosterior) store(deviation []float64, into expr.Values) {
	means := p.solution.Means()
	for _, v := range p.gaussians {
		values := into[v.ID]
		for element := range values {
			unknown := p.first[v] + element
			values[element] = means[unknown]
			if deviation != nil && p.scaled == nil {
				values[element] += deviation[unknown]
			} else if deviation != nil {
				scale := into[p.scaleVar.ID][element*len(p.residualDF)/len(values)]
				values[element] += deviation[unknown] * special.Pow(scale, p.exponent/2)
			}
		}
		for element, value := range p.env.Fixed(v) {
			values[element] = value
		}
	}
}

func (p *gaussianPosterior) Draw(rng *rand.Rand, into expr.Values) {
	if p.scaled != nil {
		p.scaled.Draw(rng, into)
	}
	deviation := make([]float64, p.size)
	p.solution.Draw(rng, deviation)
	p.store(deviation, into)
}

// Mode is θ = m, whatever the scale. θ is not integrated out there, so the scale keeps all its rows.
func (p *gaussianPosterior) Mode(into expr.Values) (float64, error) {
	p, err := p.exactly() // a search for a maximum compares values that differ in their last digits
	if err != nil {
		return 0, err
	}
	p.store(nil, into)
	if p.scaled == nil {
		return p.logConstant - p.squares[0]/2, nil
	}
	joint := *p.scaled.totals
	joint.multiples = [][]float64{slices.Clone(joint.multiples[0]), joint.multiples[1]}
	for element, df := range p.residualDF {
		joint.multiples[0][element] -= df / 2
	}
	for _, b := range p.blocks {
		addByElement(joint.multiples[0], b.scaleElements, mapColumns(b.rows, []float64{0.5}, multiply), b.Cells)
	}
	logDensity, err := p.scaleKernel.posterior(&joint).Mode(into)
	return p.logConstant + logDensity, err
}
