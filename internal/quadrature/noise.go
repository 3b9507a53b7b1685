package quadrature

import "math"

// noisyAt reports whether rounding errors near u exceed a tolerance, as those of a solve do once two variances are far
// enough apart. They show in a third difference, which over a shorter step stays as large while that of a smooth
// density shrinks as the cube. Rounding that leaves the density level, as when 1 + x is 1, shows in the Form's bound.
func (d *density) noisyAt(u point, tolerance float64) bool {
	const step, shorter = 1e-6, 30
	third, value := d.thirdDifference(u, step)
	allowed := tolerance * (1 + 1e-5*math.Abs(value))
	if math.Abs(third) > allowed && finite(third) {
		if again, _ := d.thirdDifference(u, step/shorter); !(math.Abs(again) < math.Abs(third)/(shorter*shorter)) {
			return true
		}
	}
	return finite(third) && d.rounding(d.nearest(u)) > max(allowed, harmlessRounding)
}

// thirdDifference steps along the logarithmic axes. It starts a little way off, since u itself may be on a kink.
func (d *density) thirdDifference(u point, length float64) (third, value float64) {
	const offset = 100
	var step point
	for j := range d.charts {
		if d.charts[j].logarithmic() {
			step[j] = length / float64(1+j) // unequal, so that ratios change too
		}
	}
	at := func(steps float64) float64 { return d.within(u.plus(offset+steps, step)) }
	return at(3) - 3*at(2) + 3*at(1) - at(0), at(0)
}

// harmlessRounding is the Form's bound below which rounding is left for the rules to see as roughness. The bound
// takes the worst case in every row, and is far above the error as a rule.
const harmlessRounding = 1e-4

func (d *density) rounding(x point) float64 {
	if d.form == nil {
		return 0
	}
	return d.form.Rounding(x[:len(d.charts)])
}

// roundingError is the mean of the Form's bound over the posterior, where that is not harmless. It takes a few
// nodes, each of which stands for those down to a tenth of its share of the weight.
func (g *Grid) roundingError() (mean float64) {
	const faintest = 1e-7
	left, next := 1.0, 1.0
	for k, weight := range g.Weights {
		if left <= next && left > faintest {
			if bound := g.nest.rounding(g.nest.nearest(g.leaves[k].u)); bound > harmlessRounding {
				mean += left * min(bound, 1)
			}
			next = left / 10
		}
		left -= weight
	}
	return mean
}

// fenceOff ends an axis short of u if u lies in rounding errors far down a gentle slope, where a
// search would take any of them for a peak. It reports whether it did.
func (d *density) fenceOff(u point) bool {
	const tolerance, leastSteps, mostSteps, steepest = 1e-9, 2, 30, 3
	if !d.noisyAt(u, tolerance) {
		return false
	}
	for j := range d.charts {
		c := &d.charts[j]
		for towards := range sides {
			back := func(steps int) point { return u.with(j, u[j]-towards.sign()*float64(steps)) }
			steps := 1
			for c.logarithmic() && steps < mostSteps && (d.noisyAt(back(steps), tolerance) || d.noisyAt(back(steps+1), tolerance)) {
				steps++
			}
			if steps >= leastSteps && steps < mostSteps && math.Abs(d.within(back(steps))-d.within(back(steps+1))) < steepest {
				c.limit[towards] = c.nearest(back(steps)[j])
				return true
			}
		}
	}
	return false
}
