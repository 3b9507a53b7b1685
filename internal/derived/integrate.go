package derived

import (
	"math"
	"slices"
)

const (
	mostSplits    = 200   // of one integral: enough to close in on a few singularities
	thinnestPanel = 1e-13 // in normal scores, whose own rounding is not far below
	leastAllowed  = 1e-305
)

// pair is two quantities that are integrated together: the first two moments, or the probabilities
// on either side of a level.
type pair [2]float64

// estimate is the value of an integrand or of its integral.
type measured struct {
	value, err pair
	lost       float64 // the probability on which there is no value
}

func (e *measured) add(other *measured) {
	for k := range e.value {
		e.value[k] += other.value[k]
		e.err[k] += other.err[k]
	}
	e.lost += other.lost
}

// integrand is a function of a coordinate t and the input's value x there. index is the node's
// place in the grid, or -1.
type integrand func(t, x float64, index int) measured

// goal is the error allowed: relative times the integral of the absolute value, plus floor.
type goal struct {
	relative float64
	floor    pair
	spent    func() bool // if set, says when to settle for less
}

// integral is a globally adaptive integration in progress: the panel with the greatest error is split next.
type integral struct {
	*grid
	goal
	f      integrand
	panels []panel
	beyond measured // what lies outside the panels
}

// panel is a rule applied. Its measured's err is only what the integrand brought with it.
type panel struct {
	*rule
	measured
	own, size pair    // the rule's error, and the integral of the absolute value
	ownLost   float64 // the rule's error in lost
	splits    int     // how many splits led to it
}

// begin applies the grid's rules, cut at the breaks. A break is a gap, too thin to matter, between
// two ranges on which f may be quite different.
func (g *grid) begin(f integrand, breaks []span, want goal) *integral {
	in := &integral{grid: g, goal: want, f: f, panels: make([]panel, 0, len(g.rules)+len(breaks)+2)}
	for _, r := range g.rules {
		rest := r.span
		for _, gap := range breaks {
			if r.exact || gap.hi <= rest.lo || gap.lo >= rest.hi {
				continue
			}
			if gap.lo >= rest.lo {
				in.cover(span{rest.lo, gap.lo}, 0)
			}
			in.skip(gap)
			rest.lo = gap.hi
		}
		if rest == r.span {
			in.apply(r, 0)
		} else if rest.lo <= rest.hi {
			in.cover(rest, 0)
		}
	}
	return in
}

// skip counts what a gap might hold as error, which matters if it hides a singularity.
func (in *integral) skip(gap span) {
	if in.whole || gap.lo == gap.hi {
		return
	}
	mass := normalDensity(gap.lo) * (gap.hi - gap.lo)
	for _, t := range [...]float64{gap.lo, gap.hi} {
		for k, v := range in.f(t, in.at(t), -1).value {
			in.beyond.err[k] += 2 * mass * math.Abs(v)
		}
	}
}

func (in *integral) cover(s span, splits int) { in.apply(in.rule(s), splits) }

func (in *integral) apply(r *rule, splits int) {
	p := panel{rule: r, splits: splits}
	var last [2]pair
	var lastLost pair
	for j := range r.nodes {
		n := &r.nodes[j]
		index := -1
		if r.offset >= 0 {
			index = r.offset + j
		}
		e := in.f(n.t, n.x, index)
		for k := range e.value {
			v := e.value[k]
			p.value[k] += n.weight * v
			p.size[k] += n.weight * math.Abs(v)
			p.err[k] += n.weight * e.err[k]
			last[k][0] += n.last[0] * v
			last[k][1] += n.last[1] * v
		}
		if e.lost != 0 {
			p.lost += n.weight * e.lost
			lastLost[0] += n.last[0] * e.lost
			lastLost[1] += n.last[1] * e.lost
		}
	}
	for k := range p.own {
		p.own[k] = math.Abs(last[k][0]) + math.Abs(last[k][1])
	}
	p.ownLost = math.Abs(lastLost[0]) + math.Abs(lastLost[1])
	in.panels = append(in.panels, p)
}

// total adds up the panels, and gives the error that the rules may make in all.
func (in *integral) total() (sum panel, allowed pair) {
	sum.measured = in.beyond
	for i := range in.panels {
		p := &in.panels[i]
		sum.add(&p.measured)
		sum.ownLost += p.ownLost
		for k := range sum.own {
			sum.own[k] += p.own[k]
			sum.size[k] += p.size[k]
		}
	}
	for k := range allowed {
		allowed[k] = max(in.relative*sum.size[k]+in.floor[k], sum.err[k]/2, leastAllowed)
	}
	return sum, allowed
}

// excess is a panel's error in units of what is allowed.
func (p *panel) excess(allowed pair, lost float64) float64 {
	lostAllowed := negligible/1000 + lost/100 // it only has to be told from negligible
	return max(p.own[0]/allowed[0], p.own[1]/allowed[1], p.ownLost/lostAllowed)
}

// finish splits the worst panel until the goal is met or the budget is spent. It also returns the
// integral of the absolute value.
func (in *integral) finish() (result measured, size pair) {
	for splits := 0; ; splits++ {
		sum, allowed := in.total()
		worst, most := -1, 0.0
		if sum.excess(allowed, sum.lost) > 1 && splits < mostSplits && (in.spent == nil || !in.spent()) {
			for i := range in.panels {
				p := &in.panels[i]
				if excess := p.excess(allowed, sum.lost); excess > most && p.hi-p.lo > thinnestPanel {
					worst, most = i, excess
				}
			}
		}
		if most < 0.1/mostSplits { // all the splits that are left could not gain a tenth of what is allowed
			sum.add(&measured{err: sum.own})
			return sum.measured, sum.size
		}
		p := in.panels[worst]
		in.panels = slices.Delete(in.panels, worst, worst+1)
		gap := in.splitPoint(&p, allowed, most)
		in.cover(span{p.lo, gap.lo}, p.splits+1)
		in.skip(gap)
		in.cover(span{gap.hi, p.hi}, p.splits+1)
	}
}

// splitPoint is a kink or jump in the panel if one seems to be there, and otherwise its middle.
func (in *integral) splitPoint(p *panel, allowed pair, excess float64) span {
	const (
		farOff     = 30   // a smaller excess is mended by one halving, for less than the search costs
		leastShare = 1000 // a break nearer to an end than this part of the panel is that end's own
	)
	middle := in.snap(p.lo + (p.hi-p.lo)/2)
	k := 0
	if p.own[1]/allowed[1] > p.own[0]/allowed[0] {
		k = 1
	}
	if !in.whole && excess > farOff && p.splits%2 == 0 {
		gap, found := locateBreak(func(t float64) float64 { return in.f(t, in.at(t), -1).value[k] }, p.span)
		if margin := (p.hi - p.lo) / leastShare; found && gap.lo > p.lo+margin && gap.hi < p.hi-margin {
			return gap
		}
	}
	return span{middle, middle + in.step()}
}

// locateBreak homes in on the largest second difference of f. When the step halves, that falls to a
// quarter where f is smooth, to about half at a kink, and not at all at a jump.
func locateBreak(f func(float64) float64, s span) (gap span, found bool) {
	const (
		nearQuarterLo, nearQuarterHi = 0.2, 0.32
		smoothRun                    = 3 // halvings in a row that look smooth
		// Steps to the span, by when a search that keeps to one end has found only that end.
		atEnd   = 2000
		located = 1e-6 // what is left of a kink's second difference
	)
	lo, step := s.lo, (s.hi-s.lo)/2
	v := [5]float64{0: f(lo), 2: f(lo + step), 4: f(s.hi)}
	before, smooth := math.Abs(v[0]-2*v[2]+v[4]), 0
	largest := 0.0
	for step > thinnestPanel {
		step /= 2
		v[1], v[3] = f(lo+step), f(lo+3*step)
		best, bend := 0, 0.0
		for i := range 3 {
			if b := math.Abs(v[i] - 2*v[i+1] + v[i+2]); b > bend {
				best, bend = i, b
			}
		}
		if ratio := bend / before; ratio > nearQuarterLo && ratio < nearQuarterHi {
			smooth++
		} else {
			smooth = 0
		}
		touchesEnd := lo == s.lo || lo+float64(len(v))*step > s.hi
		if smooth == smoothRun || (best != 1 && step < (s.hi-s.lo)/atEnd && touchesEnd) {
			return span{}, false
		}
		lo += float64(best) * step
		v[0], v[2], v[4] = v[best], v[best+1], v[best+2]
		before, largest = bend, max(largest, bend)
		if bend <= located*largest { // a kink, and near enough
			return span{lo + step, lo + step}, bend > 0
		}
	}
	return span{lo, lo + 2*step}, true
}
