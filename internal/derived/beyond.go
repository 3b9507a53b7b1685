package derived

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

const (
	tailStep      = 0.5 // in normal scores
	stepsPerPanel = 6   // which makes a panel as wide as those of the grid
	tailMargin    = 1e3 // a tail may add this many times its probability times the integrand at its start
)

// tailPoint is the integrand at a coordinate, with the probability beyond.
type tailPoint struct {
	t, beyond float64
	measured
}

// followTails extends an integral of an unbounded function past its grid, as far as matters.
func (in *integral) followTails() *integral {
	_, allowed := in.total()
	in.followTail(-1, allowed)
	in.followTail(1, allowed)
	return in
}

func (in *integral) tailPoint(side, z float64) tailPoint {
	t := in.edge(side * z)
	p := tailPoint{t: t, measured: in.f(t, in.at(t), -1)}
	if side < 0 {
		p.beyond = in.mass(math.Inf(-1), t-in.step())
	} else {
		p.beyond = in.mass(t, math.Inf(1))
	}
	return p
}

func (p *tailPoint) usable() bool {
	return p.lost < 0.5 && numeric.Finite(p.value[0]) && numeric.Finite(p.value[1])
}

func (p *tailPoint) ends(allowed pair) bool {
	for k, v := range p.value {
		if tailMargin*p.beyond*math.Abs(v) > allowed[k] {
			return false
		}
	}
	return p.usable()
}

// followTail walks outward until the rest is negligible. If float64 gives out first, the rest is
// taken to follow the power law that the last steps show.
func (in *integral) followTail(side float64, allowed pair) {
	if p := in.tailPoint(side, reach); p.ends(allowed) || p.beyond == 0 {
		in.leaveOut(&p)
		return
	}
	var walk []tailPoint
	for z := coreEdge - 2*tailStep; z <= deepReach; z += tailStep {
		p := in.tailPoint(side, z)
		if !p.usable() {
			break
		}
		if z > reach && p.ends(allowed) {
			in.leaveOut(&p)
			in.moveEnd(side, append(walk, p))
			return
		}
		if len(walk) == 0 || p.t != walk[len(walk)-1].t {
			walk = append(walk, p)
		}
	}
	// Rounding may spoil the very last steps, as it does 1/(1 - p), so take the steadiest of them.
	best, least := -1, math.Inf(1)
	var rest measured
	const lastSteps = 8
	for i := max(2, len(walk)-lastSteps); i < len(walk); i++ {
		e := powerTail(walk[i-2 : i+1])
		if excess := max(e.err[0]/allowed[0], e.err[1]/allowed[1]); best < 0 || excess < least {
			best, least, rest = i, excess, e
		}
	}
	if best >= 0 {
		in.beyond.add(&rest)
		in.moveEnd(side, walk[:best+1])
	}
}

func (in *integral) leaveOut(p *tailPoint) {
	for k, v := range p.value {
		in.beyond.err[k] += 4 * p.beyond * math.Abs(v)
	}
}

// moveEnd makes the panels stop at the last point of a walk.
func (in *integral) moveEnd(side float64, walk []tailPoint) {
	end := walk[len(walk)-1].t
	outward := func(from, to float64) span {
		return span{min(from, to), max(from, to)}
	}
	covered := in.span().hi
	if side < 0 {
		covered = in.span().lo
	}
	if side*end < side*covered {
		kept := span{math.Inf(-1), end}
		if side < 0 {
			kept = span{end, math.Inf(1)}
		}
		old := slices.Clone(in.panels)
		in.panels = in.panels[:0]
		for _, p := range old {
			if s := (span{max(p.lo, kept.lo), min(p.hi, kept.hi)}); s == p.span {
				in.panels = append(in.panels, p)
			} else if s.lo <= s.hi {
				in.cover(s, 0)
			}
		}
		return
	}
	for i, p := range walk {
		if side*p.t > side*covered && (i%stepsPerPanel == 0 || i == len(walk)-1) {
			in.cover(outward(covered+side*in.step(), p.t), 0)
			covered = p.t
		}
	}
}

// powerTail integrates v = c·q^-γ over the tail probability q beyond the last of three points. Its
// error is the drift of γ, kept up for as long as the tail takes to fade.
func powerTail(p []tailPoint) (rest measured) {
	const (
		leastFade = 1e-9  // below this, γ is 1 but for rounding
		rounding  = 1e-14 // in γ
	)
	early, late := special.Log(p[0].beyond/p[1].beyond), special.Log(p[1].beyond/p[2].beyond)
	for k, v := range p[2].value {
		if v == 0 {
			continue
		}
		fade := 1 - special.Log(v/p[1].value[k])/late // 1 - γ
		drift := math.Abs(1 - special.Log(p[1].value[k]/p[0].value[k])/early - fade)
		if !(fade > leastFade) || math.IsNaN(drift) { // it changes sign, or shows no sign of fading
			rest.err[k] = tailMargin * p[2].beyond * max(math.Abs(v), math.Abs(p[1].value[k]), math.Abs(p[0].value[k]))
			continue
		}
		rest.value[k] = v * p[2].beyond / fade
		rest.err[k] = math.Abs(rest.value[k])*(drift+rounding)/fade*(2+4/(fade*late)) + p[2].err[k]*p[2].beyond/fade
	}
	return rest
}
