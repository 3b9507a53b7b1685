package awkward

import (
	"fmt"
	"math"
	"slices"
	"sort"
)

// logSumOf is log Σ exp(x).
func logSumOf(logs ...float64) float64 {
	top, sum := slices.Max(logs), 0.0
	if math.IsInf(top, -1) {
		return top
	}
	for _, x := range logs {
		sum += math.Exp(x - top)
	}
	return top + math.Log(sum)
}

// clusteredRows returns too many rows for their classes to be enumerated, in a few clusters, and the gap between those.
func clusteredRows(r dice, unit float64) (y []float64, gap float64) {
	gap = unit * r.logUniform(2, 1e4)
	clusters := r.count(2, 3)
	for cluster := range clusters {
		centre := gap * (float64(cluster) + r.uniform(-0.3, 0.3))
		y = append(y, several(16/clusters+r.count(1, 3), func(int) float64 { return r.normal(centre, unit) })...)
	}
	return y, gap
}

// narrowComponent has a peak at each cluster, and is level wherever the broad component takes every row.
func narrowComponent(r dice) model {
	unit, share := r.unit(), oneOf(r, 0.1, 0.5, 0.9)
	y, gap := clusteredRows(r, unit)
	broad := digits(2*gap, 2)
	narrow, rest := normal(0, unit), normal(0, broad)
	text := fmt.Sprintf("y = %s\nz[i] ~ Bernoulli(%v)\ny[i] ~ Normal(z[i]*x, sd=ifelse(z[i], %v, %v))",
		list(y), share, unit, broad)
	return single{text: text, prior: r.locationPrior(2 * gap), axis: wholeLine(y[0], gap, y...), rows: len(y),
		near: family{centre: oneOf(r, y...), sd: unit},
		logRow: func(i int, x float64) float64 {
			return logSumOf(math.Log(share)+narrow.logDensity(y[i]-x), math.Log1p(-share)+rest.logDensity(y[i]))
		}}.model(r)
}

// hiddenStates is the same with the classes in a chain. Its one row is the whole series, by the forward recursion.
func hiddenStates(r dice) model {
	unit, stay := r.unit(), oneOf(r, 0.5, 0.75, 0.9375)
	y, gap := clusteredRows(r, unit)
	broad := digits(2*gap, 2)
	narrow, rest := normal(0, unit), normal(0, broad)
	text := fmt.Sprintf("y = %s\nz[1] ~ Bernoulli(0.5)\nz[t] ~ Bernoulli(ifelse(z[t - 1], %v, %v)) for t in 2:%d\n"+
		"y[t] ~ Normal(z[t]*x, sd=ifelse(z[t], %v, %v))", list(y), stay, 1-stay, len(y), unit, broad)
	return single{text: text, prior: r.locationPrior(2 * gap), axis: wholeLine(y[0], gap, y...), rows: 1,
		near: family{centre: oneOf(r, y...), sd: unit},
		logRow: func(_ int, x float64) float64 {
			off, on, same, other := -math.Ln2, -math.Ln2, math.Log(stay), math.Log1p(-stay)
			for _, value := range y { // a step from equal odds leaves them equal, so the first needs no case of its own
				off, on = logSumOf(off+same, on+other)+rest.logDensity(value),
					logSumOf(off+other, on+same)+narrow.logDensity(value-x)
			}
			return logSumOf(off, on)
		}}.model(r)
}

// discreteChange has a shift of unknown size at an unknown row. Its one row is the sum over that row's places.
func discreteChange(r dice) model {
	unit, rows := r.unit(), r.count(4, 30)
	at, size := r.count(1, rows), unit*oneOf(r, 0.0, 1, 30, 1e4)
	y := several(rows, func(i int) float64 { return r.normal(size*indicator(i >= at), unit) })
	noise := normal(0, unit)
	var means []float64
	for k := range y {
		total := 0.0
		for _, value := range y[k:] {
			total += value
		}
		means = append(means, total/float64(rows-k))
	}
	text := fmt.Sprintf("y = %s\nk ~ DiscreteUniform(1, %d)\ny[t] ~ Normal(%s, sd=%v)", list(y), rows,
		oneOf(r, "x*(t > k)", "ifelse(t <= k, 0, x)", "[0, x][1 + (t > k)]"), unit)
	return single{text: text, prior: r.locationPrior(2 * (size + unit)), axis: wholeLine(0, size+unit, means...), rows: 1,
		near: family{centre: size, sd: unit},
		logRow: func(_ int, x float64) float64 {
			return logSumOf(several(rows, func(k int) (total float64) {
				for i, value := range y {
					total += noise.logDensity(value - x*indicator(i > k))
				}
				return total
			})...) - math.Log(float64(rows))
		}}.model(r)
}

// movingAverage has errors that each rest on the one before, and that explode where the coefficient passes 1.
func movingAverage(r dice) model {
	unit, truth, before := r.unit(), r.uniform(-0.95, 0.95), 0.0
	y := several(r.count(3, 40), func(int) float64 {
		err := r.normal(0, unit)
		value := digits(err+truth*before, 4)
		before = err
		return value
	})
	noise := normal(0, unit)
	text := fmt.Sprintf("y = %s\nm[1] = 0\nm[t] = x*(y[t - 1] - m[t - 1]) for t in 2:%d\ny[t] ~ Normal(m[t], sd=%v)",
		list(y), len(y), unit)
	// The last error has roots beyond 1, which a short series leaves as narrow peaks.
	marks := several(129, func(k int) float64 { return float64(k-64) / 8 })
	endsAbove := func(x float64) bool {
		err := 0.0
		for _, value := range y {
			err = value - x*err
		}
		return err > 0
	}
	for x := -8.0; x < 8; x += 1.0 / 64 {
		if side := endsAbove(x); side != endsAbove(x+1.0/64) {
			steps := sort.Search(1<<30, func(k int) bool { return endsAbove(x+float64(k)*0x1p-36) != side })
			marks = append(marks, x+float64(steps)*0x1p-36)
		}
	}
	return single{text: text, prior: oneOf(r, uniform(-1, 1), normal(0, 2)), axis: wholeLine(0, 0.3, marks...), rows: 1,
		near: family{centre: truth, sd: 0.2},
		logRow: func(_ int, x float64) (total float64) {
			err := 0.0
			for _, value := range y {
				if err = value - x*err; math.Abs(err) > 1e100*unit {
					return math.Inf(-1)
				}
				total += noise.logDensity(err)
			}
			return total
		}}.model(r)
}
