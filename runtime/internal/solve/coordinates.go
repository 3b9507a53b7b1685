package solve

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// coordinates maps all of ℝᵈ onto the values that any number of held unknowns can take together.
type coordinates struct {
	maps []coordinateMap // each after those that its bounds use
	axes []coordinate
}

// coordinate is one axis of ℝᵈ.
type coordinate struct {
	heldElement
	// likely is where its prior has its 5%, 50% and 95% points, if that is known.
	likely []float64
	// logarithmic says that it is the log of a distance from a bound, at least near that.
	logarithmic bool
}

// coordinateMap stores the elements that some of the coordinates decide, and returns the log Jacobian of that.
type coordinateMap func(u []float64, into expr.Values) float64

func (c *integrand) coordinates() *coordinates {
	all := &coordinates{}
	var scalars []heldScalar
	for _, v := range c.Held {
		shape := c.env.Shape(v)
		switch {
		case v.PositiveDefinite:
			all.addCovariance(v, int(math.Sqrt(float64(conjugacy.Size(c.env, v)))))
		case c.isSimplex(v):
			for first, length := 0, shape[len(shape)-1]; first < conjugacy.Size(c.env, v); first += length {
				all.addSimplex(v, first, length)
			}
		default:
			for _, h := range c.held {
				if h.variable == v {
					scalars = append(scalars, h)
				}
			}
		}
	}
	all.addScalars(scalars, c.movingBounds())
	return all
}

func (c *integrand) isSimplex(v *expr.Variable) bool {
	return slices.ContainsFunc(c.env.store.Model.Factors, func(f *compiler.Factor) bool {
		return f.Var == v && f.Family.DrawsShares()
	})
}

// store puts a point into the held unknowns, and returns the log Jacobian of that.
func (all *coordinates) store(u []float64, into expr.Values) (logJacobian float64) {
	for _, m := range all.maps {
		logJacobian += m(u, into)
	}
	return logJacobian
}

// addSimplex takes the logs of some probabilities over their last. The Jacobian is their product.
func (all *coordinates) addSimplex(v *expr.Variable, first, length int) {
	at := len(all.axes)
	for k := range length - 1 {
		all.axes = append(all.axes, coordinate{heldElement{v, first + k}, []float64{-2, 0, 2}, true})
	}
	all.maps = append(all.maps, func(u []float64, into expr.Values) (logJacobian float64) {
		p := into[v.ID][first:][:length]
		p[copy(p, u[at:at+length-1])] = 0
		total := floats.LogSumExp(p)
		for k := range p {
			logJacobian, p[k] = logJacobian+p[k]-total, math.Exp(p[k]-total)
		}
		return logJacobian
	})
}

// addCovariance writes a matrix as L·D·Lᵀ, and takes the entries of the unit triangle L and the logs of the diagonal D.
// The Jacobian is Πⱼ Dⱼ^(side − j), with j from 0.
func (all *coordinates) addCovariance(v *expr.Variable, side int) {
	at := len(all.axes)
	for i := range side {
		for j := range i + 1 {
			all.axes = append(all.axes, coordinate{heldElement: heldElement{v, i*side + j}, logarithmic: i == j})
		}
	}
	all.maps = append(all.maps, func(u []float64, into expr.Values) (logJacobian float64) {
		matrix, entry := into[v.ID], func(i, j int) float64 { return u[at+i*(i+1)/2+j] }
		clear(matrix)
		for k := range side {
			pivot, column := math.Exp(entry(k, k)), make([]float64, side)
			column[k], logJacobian = 1, logJacobian+float64(side-k)*entry(k, k)
			for i := k + 1; i < side; i++ {
				column[i] = entry(i, k)
			}
			for i, left := range column {
				for j, right := range column {
					matrix[i*side+j] += pivot * (left * right)
				}
			}
		}
		return logJacobian
	})
}

// movingBound is an end of a held element's range that depends on other held elements.
type movingBound struct {
	upper bool
	value func(held expr.Values) float64
	uses  []heldElement
}

// movingBounds returns those that the priors of held unknowns have, as lower=cut[1] gives.
func (c *integrand) movingBounds() map[heldElement][]movingBound {
	bounds := map[heldElement][]movingBound{}
	isFree := func(v *expr.Variable) bool { return !slices.Contains(c.Held, v) }
	for _, site := range c.Sites {
		if isFree(site.Factor.Var) || site.Subject.Op != expr.Ref || c.env.Cells(site).Len == 0 {
			continue
		}
		for _, term := range expr.Find(expr.AtMost, site.LogDensity) {
			side := slices.Index(term.Args, site.Subject)
			if side < 0 || !term.Args[1-side].Has(expr.Unknowns) || slices.ContainsFunc(expr.Variables(term), isFree) {
				continue
			}
			end := term.Args[1-side]
			column, refs := c.env.Columns(site, end), expr.Find(expr.Ref, end)
			used := make([][]int32, len(refs))
			for k, ref := range refs {
				used[k] = conjugacy.Elements(c.env, site, ref)
			}
			for cell, element := range drawnElements(c.env, site) {
				value := func(held expr.Values) float64 { return eval.At(column(held)[0], cell) }
				bound := movingBound{upper: side == 0, value: value}
				for k, ref := range refs {
					bound.uses = append(bound.uses, heldElement{ref.Var, int(eval.At(used[k], cell))})
				}
				of := heldElement{site.Factor.Var, int(element)}
				bounds[of] = append(bounds[of], bound)
			}
		}
	}
	return bounds
}

// addScalars maps each element's own range onto the line, after the elements that its bounds use.
func (all *coordinates) addScalars(scalars []heldScalar, bounds map[heldElement][]movingBound) {
	waiting := map[heldElement]heldScalar{}
	for _, h := range scalars {
		waiting[heldElement{h.variable, h.element}] = h
	}
	var add func(e heldElement)
	add = func(e heldElement) {
		h, ok := waiting[e]
		if !ok {
			return
		}
		delete(waiting, e)
		for _, bound := range bounds[e] {
			for _, used := range bound.uses {
				add(used)
			}
		}
		all.addScalar(h, bounds[e])
	}
	for _, h := range scalars {
		add(heldElement{h.variable, h.element})
	}
}

func (all *coordinates) addScalar(h heldScalar, bounds []movingBound) {
	at, fixed := len(all.axes), numeric.NewLine(h.Lower, h.Upper)
	axis := coordinate{heldElement: heldElement{h.variable, h.element}}
	axis.logarithmic = fixed.Logarithmic() || len(bounds) > 0
	for _, hint := range h.Hints {
		// A vague prior has quantiles so near a bound that nothing could be computed there.
		const furthestLog = 15
		if u := fixed.U(hint); len(bounds) > 0 || math.IsNaN(u) {
			break
		} else if fixed.Logarithmic() {
			axis.likely = append(axis.likely, min(max(u, -furthestLog), furthestLog))
		} else {
			axis.likely = append(axis.likely, u)
		}
	}
	slices.Sort(axis.likely)
	all.axes = append(all.axes, axis)
	all.maps = append(all.maps, func(u []float64, into expr.Values) float64 {
		line := fixed
		for _, bound := range bounds {
			if end := bound.value(into); bound.upper {
				line = numeric.NewLine(line.Lower, min(line.Upper, end))
			} else {
				line = numeric.NewLine(max(line.Lower, end), line.Upper)
			}
		}
		x := line.X(u[at])
		if into[h.variable.ID][h.element] = x; !(line.Lower < x && x < line.Upper) {
			return math.Inf(-1)
		}
		return math.Log(line.Slope(x))
	})
}

// medians returns the point where each coordinate is at its prior's median, or else 0.
func (all *coordinates) medians() []float64 {
	u := make([]float64, len(all.axes))
	for k, axis := range all.axes {
		if len(axis.likely) > 0 {
			u[k] = axis.likely[len(axis.likely)/2]
		}
	}
	return u
}

// scattered returns a point where each coordinate is anywhere in the bulk of its prior or, if that is not known,
// within a reach of a centre.
func (all *coordinates) scattered(rng *rand.Rand, centre, reach []float64) []float64 {
	u := make([]float64, len(all.axes))
	for k, axis := range all.axes {
		low, high := centre[k]-reach[k], centre[k]+reach[k]
		if len(axis.likely) > 0 {
			low, high = axis.likely[0], axis.likely[len(axis.likely)-1]
		}
		u[k] = low + rng.Float64()*(high-low)
	}
	return u
}
