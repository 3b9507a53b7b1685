package summary

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// moments are how a query, which has only float64, gives a Gram matrix. With weights w, and deviations
// d = f - centre of the features f, they are Σw, the centre, Σw·d and the lower triangle of Σw·d·dᵀ.
// That comes as two, to be added: squares, which is exact, and the far smaller rest.
type moments struct {
	weight                       float64
	centre, first, squares, rest []float64
}

func momentCount(features int) int {
	if features == 0 {
		return 0
	}
	return 1 + 2*features + 2*linalg.Packed(features)
}

func momentsOf(numbers []float64, features int) moments {
	if features == 0 {
		return moments{}
	}
	vectors, triangles, size := numbers[1:1+2*features], numbers[1+2*features:], linalg.Packed(features)
	return moments{
		weight: numbers[0], centre: vectors[:features], first: vectors[features:], squares: triangles[:size],
		rest: triangles[size:],
	}
}

// gram returns Σw·(c + d)·(c + d)ᵀ, for the centre c.
func (m moments) gram() []dd.Float {
	var gram []dd.Float
	for i, ci := range m.centre {
		for j, cj := range m.centre[:i+1] {
			cross := dd.Product(ci, m.first[j]).Add(dd.Product(cj, m.first[i]))
			about := dd.From(m.squares[len(gram)]).AddFloat(m.rest[len(gram)])
			gram = append(gram, dd.Product(ci, cj).MulFloat(m.weight).Add(cross.Add(about)))
		}
	}
	return gram
}

// possible reports whether some rows could have these moments.
func (m moments) possible() bool {
	// The weight and the first moments border the squares, as those of a feature that is always 1.
	return len(m.first) == 0 || m.weight > 0 && possibleProducts(len(m.first)+1, func(i, j int) float64 {
		switch {
		case i == 0:
			return m.weight
		case j == 0:
			return m.first[i-1]
		}
		return m.squares[linalg.Packed(i-1)+j-1] + m.rest[linalg.Packed(i-1)+j-1]
	})
}

// possibleProducts reports whether a lower triangle has no negative square, and no product above what
// the Cauchy–Schwarz inequality allows.
func possibleProducts(side int, at func(i, j int) float64) bool {
	const slack, underflow = 1 + 1e-6, 1e-300
	for i := range side {
		for j := range i + 1 {
			if !(math.Abs(at(i, j)) <= slack*math.Sqrt(at(i, i)+underflow)*math.Sqrt(at(j, j)+underflow)) {
				return false
			}
		}
	}
	return true
}

// pooled adds up the squares of a statement's cells, each about its own centre.
type pooled struct {
	rows, features int
	squares        []float64
	rounded        []float64 // the size of the parts of them that are not exact
	spare          int       // the rows besides each cell's first
}

func (p *pooled) add(rows int, m moments) {
	if p.squares == nil {
		p.features, p.squares, p.rounded = len(m.centre), make([]float64, len(m.squares)),
			make([]float64, len(m.squares))
	}
	for k, rest := range m.rest {
		p.squares[k] += m.squares[k] + rest
		p.rounded[k] += math.Abs(rest)
	}
	p.rows, p.spare = p.rows+rows, p.spare+rows-1
}

// statedAccuracy is that of a query's result, as a share of a posterior sd.
const statedAccuracy = 1e-6

// loss estimates how far rounding may move a posterior, in its sds. A share r of the squares is not exact,
// and as a sum of n terms that is off by about ε·√n. A fit leaves a share λ of the squares, the least
// eigenvalue of the features' correlations, which n rows fix to 1/√n of itself. So the loss is ε·n·r/λ.
func (p *pooled) loss() float64 {
	const epsilon = 0x1p-53
	const leastSquare = 1e-280 // below which the products that underflowed in the query may matter
	square := func(i, j int) float64 { return p.squares[linalg.Packed(i)+j] }
	var varying []int
	for i := range p.features {
		if square(i, i) > 0 && square(i, i) < leastSquare {
			return math.Inf(1)
		}
		if square(i, i) > 0 {
			varying = append(varying, i)
		}
	}
	// So few rows are dependent whatever their values, and leave the posterior to the prior.
	if len(varying) == 0 || p.spare < len(varying) {
		return 0
	}
	correlations, inexact := mat.NewSymDense(len(varying), nil), 0.0
	for a, i := range varying {
		for b, j := range varying[:a+1] {
			scale := math.Sqrt(square(i, i)) * math.Sqrt(square(j, j))
			correlations.SetSym(a, b, max(-1, min(1, square(i, j)/scale)))
			inexact = max(inexact, p.rounded[linalg.Packed(i)+j]/scale)
		}
	}
	var eigen mat.EigenSym
	if floats.HasNaN(correlations.RawSymmetric().Data) || !eigen.Factorize(correlations, false) {
		return math.Inf(1)
	}
	return epsilon * float64(p.rows) * inexact / max(eigen.Values(nil)[0], epsilon*epsilon)
}

func describeLoss(loss float64) string {
	if loss >= 0.1 {
		return "a posterior sd or more"
	}
	return fmt.Sprintf("%.0e of a posterior sd", loss)
}
