package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

const (
	// mostEnumerated is the longest range of whole numbers that is summed in full, peaks or none.
	mostEnumerated = 2048
	// unitReach is the distance from a peak within which every whole number is a node. Further out
	// the gaps grow in proportion, and the probabilities in them are taken to lie on a straight line.
	unitReach = 2048
)

// sum is the rule for a discrete axis.
func (b *lineBuilder) sum() *line {
	const leastWidth = 1 / massPerWidth // that of a single whole number
	l := &line{}
	b.rescale(b.centre, max(b.width, leastWidth))
	if b.chart.bound[above]-b.chart.bound[below] < mostEnumerated {
		b.count(b.chart.nearest(b.centre), math.Inf(-1))
	} else {
		l.err = b.countPeaks()
	}
	l.nodes = slices.Clone(b.seen)
	for i := range l.nodes {
		before, after := l.nodes[i].u-1, l.nodes[i].u+1
		if i > 0 {
			before = l.nodes[i-1].u
		}
		if i+1 < len(l.nodes) {
			after = l.nodes[i+1].u
		}
		n := &l.nodes[i]
		n.logWidth, n.alternate, n.kept, n.coarse = math.Log((after-before)/2), 1, 1, 1
	}
	l.err += unknownShare(l.nodes) + gapError(l.nodes)
	return l
}

// countPeaks counts outwards from each peak that the seeds lead to. It returns the share that it had to leave.
func (b *lineBuilder) countPeaks() (lost float64) {
	const belowTolerance = 7 // in logs, since the rest of a sum is only guessed from its last term
	var runs [][sides]float64
	counted := func(u float64) bool {
		return slices.ContainsFunc(runs, func(run [sides]float64) bool { return u >= run[below] && u <= run[above] })
	}
	whole := b.chart.nearest
	tent := func(u float64) float64 { return b.valueAt(whole(u)) - math.Abs(u-whole(u)) }
	for _, seed := range b.seeds {
		if counted(whole(seed.at[b.axis])) {
			continue
		}
		if top, ok := climb(tent, whole(seed.at[b.axis]), max(seed.width[b.axis], 1)); ok {
			run, left := b.count(whole(top.at), math.Log(b.tolerance)-belowTolerance)
			runs, lost = append(runs, run), lost+left
		}
	}
	// Drop the strays of the search, which would speak for the gaps beside them.
	b.seen = slices.DeleteFunc(b.seen, func(n node) bool { return !counted(n.u) })
	return lost
}

// count evaluates outwards from start until the terms fall below a share of the whole. It returns how far it went, and
// the share that it had to leave.
func (b *lineBuilder) count(start, logShare float64) (ends [sides]float64, lost float64) {
	const (
		mostSteps = 60_000 // which reach 1e15
		batch     = 4
	)
	first, bound := b.nodesAt(start)[0], b.chart.bound
	for s := range sides {
		last, left := first, 0.0
		for step := 0; last.u != bound[s]; step += batch {
			var us []float64
			for u := last.u; len(us) < batch; us = append(us, u) {
				u = min(max(u+s.sign()*max(1, math.Floor(math.Abs(u-start)/unitReach)), bound[below]), bound[above])
			}
			us = slices.Compact(us)
			last = b.nodesAt(us...)[len(us)-1]
			logLeft := last.logMoment + b.logSpan(last.u) - b.logMass
			if !math.IsNaN(logLeft) {
				left = math.Exp(logLeft)
			}
			if logLeft < logShare || step > mostSteps || math.IsNaN(logLeft) && numeric.Finite(logShare) {
				lost += left
				break
			}
		}
		ends[s] = last.u
	}
	return ends, lost
}

// gapError estimates the relative error of drawing straight lines across skipped whole numbers. That of the
// trapezoid rule is a sixth of how far a node lies off the line through its neighbours.
func gapError(nodes []node) float64 {
	logMass, logErr := math.Inf(-1), math.Inf(-1)
	for i, n := range nodes {
		logMass = logAdd(logMass, n.logValue+n.logWidth)
		if i == 0 || i+1 == len(nodes) || n.logWidth == 0 {
			continue
		}
		a, c := nodes[i-1], nodes[i+1]
		share := (n.u - a.u) / (c.u - a.u)
		bend := (1-share)*math.Exp(a.logValue-n.logValue) + share*math.Exp(c.logValue-n.logValue) - 1
		logErr = logAdd(logErr, n.logValue+n.logWidth+math.Log(min(math.Abs(bend)/6, 1)))
	}
	return math.Exp(logErr - logMass)
}
