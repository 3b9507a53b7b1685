package latent

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// Rival is where a search from another start ended.
type Rival struct {
	*Fit
	// Unknown is the latent number that differs most from the first Fit, and Distance is by how many sds.
	Unknown  int
	Distance float64
}

// Rivals looks for other peaks than a Fit's. Under a heavy-tailed distribution, another peak is one that believes
// some of the rows which this one takes for outliers. So a search starts from believing each outlier in turn, and a
// few more start far out at random.
func (m *Model) Rivals(ctx context.Context, values expr.Values, fit *Fit) (rivals []Rival) {
	const tolerance = 1e-3
	h, rng := m.hold(values), rand.New(rand.NewPCG(1, 1))
	normal := fault.Must(m.Solve(values, h.designs, fit.standIns))
	defer normal.Release()
	search := func(start []*conjugacy.StandIn) {
		other, err := m.newton(ctx, h, start, tolerance)
		if err != nil {
			return
		}
		gaps := make([]float64, m.Size())
		for k, variance := range normal.Variances() {
			gaps[k] = math.Abs(other.Mode[k]-fit.Mode[k]) / math.Sqrt(variance)
		}
		rivals = append(rivals, Rival{other, floats.MaxIdx(gaps), floats.Max(gaps)})
	}
	for _, o := range m.outliers(ctx, h, fit) {
		const insistence = 1e6 // times the greatest precision of any row
		start, own := slices.Clone(fit.standIns), fit.standIns[o.site]
		start[o.site] = &conjugacy.StandIn{Target: slices.Clone(own.Target), Precision: slices.Clone(own.Precision)}
		start[o.site].Target[o.cell], start[o.site].Precision[o.cell] = o.peak, insistence*floats.Max(own.Precision)
		search(start)
	}
	for _, reach := range []float64{5, 15, 50, 200} { // in sds
		x := make([]float64, m.Size())
		normal.Solution.Draw(rng, x)
		search(h.standInsAt(floats.AddScaledTo(x, fit.Mode, reach, x), fit.standIns))
	}
	return rivals
}

// outlier is a cell whose log density is convex at its predictor, so far is that from the cell's own peak.
type outlier struct {
	site, cell     int
	peak, distance float64
}

// outliers returns all of a Fit's, or else as many as can be afforded, from the furthest to the nearest in equal steps.
func (m *Model) outliers(ctx context.Context, h *held, fit *Fit) (all []outlier) {
	const work, fewest = 4e6, 16 // in log densities, for one pass over the rows from each start
	here := &local{predictors: h.columns()}
	for site, predictors := range here.predictors {
		predict(h.designs[site], fit.Mode, 0, predictors)
	}
	m.evaluate(ctx, h, here)
	for site, curvatures := range here.curvatures {
		for cell, curvature := range curvatures {
			if curvature < 0 {
				all = append(all, outlier{site: site, cell: cell})
			}
		}
	}
	m.findPeaks(ctx, h, here, all)
	slices.SortStableFunc(all, func(a, b outlier) int { return cmp.Compare(b.distance, a.distance) })
	most := max(int(work/m.cost), fewest)
	for k := 0; k < most && len(all) > most; k++ {
		all[k] = all[k*len(all)/most]
	}
	return all[:min(len(all), most)]
}

// findPeaks finds where each outlier's own density peaks. A step from its predictor doubles until the slope there
// changes sign, and is then bisected. All move together, since the densities are computed by columns.
func (m *Model) findPeaks(ctx context.Context, h *held, from *local, outliers []outlier) {
	const steps = 40 // a power law of order ν peaks about ν/slope away, so few of them are doublings
	there := &local{predictors: h.columns()}
	for site := range there.predictors {
		copy(there.predictors[site], from.predictors[site])
	}
	short, long := make([]float64, len(outliers)), make([]float64, len(outliers))
	for step := 0; step < steps && len(outliers) > 0; step++ {
		for k := range outliers {
			o := &outliers[k]
			slope := from.slopes[o.site][o.cell]
			if o.distance = (short[k] + long[k]) / 2; long[k] == 0 {
				o.distance = max(2*short[k], 1/math.Abs(slope))
			}
			o.peak = from.predictors[o.site][o.cell] + math.Copysign(o.distance, slope)
			there.predictors[o.site][o.cell] = o.peak
		}
		m.evaluate(ctx, h, there)
		for k, o := range outliers {
			if there.slopes[o.site][o.cell]*from.slopes[o.site][o.cell] > 0 {
				short[k] = o.distance
			} else {
				long[k] = o.distance
			}
		}
	}
}
