package conjugacy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// LeaveOut uses each row's leverage h = Var(mean)/v, where v is its variance and r its residual. Without
// the row, its error is r/(1-h), with variance v/(1-h), and the squares fall by r²/(v·(1-h)).
func (p *gaussianPosterior) LeaveOut(site *Site) []float64 {
	at := slices.IndexFunc(p.blocks, func(b *gaussianBlock) bool { return b.Site == site })
	if at < 0 {
		return p.scaled.LeaveOut(site)
	}
	b, values := p.blocks[at], p.values[at]
	if site.Normal == nil {
		return p.leaveElementsOut(b, values)
	}
	unknowns := make([][]int32, len(b.Terms))
	for k, term := range b.Terms {
		unknowns[k] = term.Unknown
	}
	scores, spreads := make([]float64, b.Cells), make([]float64, b.Cells)
	p.solution.Combine(b.Cells, unknowns, values.Coefficients, scores, spreads)
	for cell, residual := range scores {
		const leastLeft = 1e-9 // of the row's variance: below this, nothing else informs its mean
		weight := eval.At(values.Weights, cell)
		left := 1 - spreads[cell]*weight
		if p.solution.Fast() && !(p.solution.RelativeError() < p.rounding*left) {
			return fault.Must(p.exactly()).LeaveOut(site)
		}
		if left > leastLeft {
			scores[cell] = eval.At(values.constants, cell) + p.logPredictive(b, cell, residual/left, 1/(weight*left)) +
				p.logCopies(b, cell, weight)
		} else {
			scores[cell] = math.NaN()
		}
	}
	return scores
}

// copies is how many times the row of a cell counts.
func (p *gaussianPosterior) copies(b *gaussianBlock, cell int) float64 {
	if b.Normal == nil {
		return 1
	}
	if rows := p.values[slices.Index(p.blocks, b)].rows; rows != nil {
		return eval.At(rows, cell)
	}
	return eval.At(b.rows, cell)
}

// logCopies is what a row that counts w times adds to its score. Its residual is scaled by √w already, so what
// is left is the mean of (2π·variance)^((1 − w)/2), over any unknown scale.
func (p *gaussianPosterior) logCopies(b *gaussianBlock, cell int, precision float64) float64 {
	half := (p.copies(b, cell) - 1) / 2
	if half == 0 {
		return 0
	}
	score := half * special.Log(precision/(2*math.Pi))
	if p.scaled != nil {
		shape, rate := p.shapeAndRate(int(eval.At(b.scaleElements, cell)))
		score += special.LogRising(shape-half, half) - half*special.Log(rate)
	}
	return score
}

// logPredictive is the log density of the error of a row that is left out, given its variance at a scale of 1.
func (p *gaussianPosterior) logPredictive(b *gaussianBlock, cell int, deviation, variance float64) float64 {
	if p.scaled == nil {
		return dist.Normal{Var: variance}.LogProb(deviation)
	}
	shape, rate := p.shapeAndRate(int(eval.At(b.scaleElements, cell)))
	shapeLeft, rateLeft := shape-p.copies(b, cell)/2, rate-deviation*deviation/variance/2
	const cancelled = 1e-13 // of the rate: what is left is rounding, so the other rows fit exactly
	if shapeLeft <= 0 || rateLeft <= cancelled*rate {
		return math.NaN()
	}
	return dist.StudentT{DF: 2 * shapeLeft, Scale: math.Sqrt(variance * rateLeft / shapeLeft)}.LogProb(deviation)
}

// leaveElementsOut takes the elements of one observed vector as its rows, as in a Gaussian process.
// With precision P, the k-th row of P·residual plays the part of a weighted residual, with weight Pₖₖ.
func (p *gaussianPosterior) leaveElementsOut(b *gaussianBlock, values blockValues) []float64 {
	if len(b.Factor.Domain) > 0 {
		return nil
	}
	unknowns, weighted := make([][]int32, len(b.Terms)), make([][]float64, len(b.Terms))
	precision, d := values.Gram, b.Features
	if b.process != nil {
		precision, d = b.process.precision(p.held), len(b.process.present)
		for t, column := range b.process.columns(p.held) {
			weighted[t] = linalg.Multiply(precision, column)
		}
	}
	entry := func(k, l int) float64 { return precision[linalg.PackedIndex(k, l)].Float64() }
	for t, term := range b.Terms {
		unknowns[t] = term.Unknown
		if b.process != nil {
			floats.Scale(values.Coefficients[t][0], weighted[t]) // by the value of a fixed element
			continue
		}
		for k := range d {
			weighted[t] = append(weighted[t], entry(k, term.Feature)*values.Coefficients[t][0])
		}
	}
	scores, spreads := make([]float64, d), make([]float64, d)
	p.solution.Combine(d, unknowns, weighted, scores, spreads)
	for k, residual := range scores {
		left := entry(k, k) - spreads[k]
		scores[k] = p.logPredictive(b, 0, residual/left, 1/left)
	}
	return scores
}
