package dist

import (
	"math"
	"sync"
)

// studentTable holds Taylor polynomials of the upper tail of a standard StudentT, about evenly spaced points. A
// mixture of many thousands of parts reads it many times faster than it could the incomplete Beta function.
type studentTable [tableReach*tableSteps + 1][tableDegree + 1]float64

// A polynomial serves within 1/(2·tableSteps) of its point. The tail's log falls by at most tableReach a unit, so the
// first term left out is below (1/4)¹²/12! ≈ 1e-16 of the tail. The poles at ±i√df are further off than that needs.
const (
	tableReach  = 16
	tableSteps  = 32
	tableDegree = 11
	// leastTabulated is the number of parts from which a table saves more than it costs.
	leastTabulated = 2048
)

// lastStudentTable serves the mixtures of one posterior, which share their degrees of freedom.
var lastStudentTable struct {
	sync.Mutex
	df    float64
	table *studentTable
}

// studentTableFor uses that the density f solves (df + t²)·f′ = −(df + 1)·t·f. About a point c, its Taylor
// coefficients therefore follow (df + c²)·(k + 1)·fₖ₊₁ = −(df + 1 + 2k)·c·fₖ − (df + k)·fₖ₋₁.
func studentTableFor(df float64) *studentTable {
	last := &lastStudentTable
	last.Lock()
	defer last.Unlock()
	if last.df == df {
		return last.table
	}
	standard, table := StudentT{df, 0, 1}, new(studentTable)
	for i := range table {
		c := float64(i) / tableSteps
		table[i][0] = standard.Survival(c)
		before, f := 0.0, math.Exp(standard.LogProb(c))
		for k := 0.0; k < tableDegree; k++ {
			table[i][int(k)+1] = -f / (k + 1)
			before, f = f, -((df+1+2*k)*c*f+(df+k)*before)/((df+c*c)*(k+1))
		}
	}
	last.df, last.table = df, table
	return table
}

// probeByTable is placedParts.probe for many StudentT parts with at least one degree of freedom.
func (p *placedParts) probeByTable(weights []float64, x float64, upper bool) Probe {
	table, beta, far := studentTableFor(p.df), StudentT{DF: p.df}.beta(), Probe{Reach: inf()}
	var side, density, slope float64
	narrowest := inf()
	for i, loc := range p.locs {
		inverse := 1 / p.scales[i]
		t := (x - loc) * inverse
		size := math.Abs(t)
		if !(size < tableReach) {
			far.add(weights[i], StudentT{p.df, loc, p.scales[i]}.probeWith(beta, x, upper))
			continue
		}
		at := int(size*tableSteps + 0.5)
		c, d := &table[at], size-float64(at)/tableSteps
		// Estrin's scheme, whose products do not wait for each other as Horner's do.
		d2 := d * d
		d4 := d2 * d2
		tail := c[0] + d*c[1] + d2*(c[2]+d*c[3]) + d4*(c[4]+d*c[5]+d2*(c[6]+d*c[7])+d4*(c[8]+d*c[9]+d2*(c[10]+d*c[11])))
		fall := c[1] + 2*d*c[2] + d2*(3*c[3]+4*d*c[4]) +
			d4*(5*c[5]+6*d*c[6]+d2*(7*c[7]+8*d*c[8])+d4*(9*c[9]+10*d*c[10]+11*d2*c[11]))
		if (t > 0) != upper {
			tail = 1 - tail
		}
		own := -fall * inverse * weights[i]
		side, density, slope = side+weights[i]*tail, density+own, slope-own*inverse*t/(p.df+t*t)
		if p.scales[i] < narrowest {
			narrowest = p.scales[i]
		}
	}
	far.add(1, Probe{side, density, (p.df + 1) * slope / density, narrowest})
	return far
}
