package latent

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// RunawayError reports that the density keeps rising, ever more slowly, as some latent number grows without limit.
// A predictor that separates the outcomes does that.
type RunawayError struct{ Unknown int }

func (*RunawayError) Error() string { return "the density has no peak" }

// Fit is the peak of the latent numbers' density, at some held values.
type Fit struct {
	Mode []float64
	// Height is the log density there, and LogEvidence is Laplace's approximation of the log of its integral.
	Height, LogEvidence float64

	standIns []*conjugacy.StandIn
}

// local is some predictors η, with the rows' log densities ℓ there. Each field has a slice for each site.
type local struct {
	predictors, slopes, curvatures [][]float64 // η, ℓ′ and −ℓ″
	// pulls is a, where the gradient of the Normal part of the density is −Xᵀa. It follows from the stand-ins at
	// their own peak, and is linear between two such points, so that part never has to be evaluated.
	pulls [][]float64
	total float64 // Σ ℓ
}

func (h *held) columns() [][]float64 {
	columns := make([][]float64, len(h.designs))
	for site, d := range h.designs {
		columns[site] = make([]float64, d.Cells)
	}
	return columns
}

// eachBlock calls work on each run of each site's cells, side by side, and adds up what it returns in a fixed order.
func (h *held) eachBlock(ctx context.Context, work func(site, first, cells int) float64) (total float64) {
	for site, d := range h.designs {
		sums := make([]float64, (d.Cells+blockCells-1)/blockCells)
		parallel.Each(ctx, len(sums), func(k int) {
			sums[k] = work(site, k*blockCells, min(blockCells, d.Cells-k*blockCells))
		})
		total += floats.SumCompensated(sums)
	}
	fault.Check(ctx.Err())
	return total
}

// evaluate fills in the densities at a local's predictors.
func (m *Model) evaluate(ctx context.Context, h *held, l *local) {
	if l.slopes == nil {
		l.slopes, l.curvatures = h.columns(), h.columns()
	}
	l.total = h.eachBlock(ctx, func(site, first, cells int) float64 {
		columns := m.rows[site].slopes.All(h.inputs(site, first, l.predictors[site][first:][:cells], nil))
		for cell := range cells {
			l.slopes[site][first+cell] = eval.At(columns[1], cell)
			l.curvatures[site][first+cell] = -eval.At(columns[2], cell)
		}
		return eval.Sum(columns[0], cells)
	})
}

// standIns returns the Normals with a local's slopes and curvatures.
func (l *local) standIns() []*conjugacy.StandIn {
	// The log of a stand-in is −ℓ′²/(2·precision) at the predictor, and that cancels in every weight.
	// This share of ℓ′² keeps it within 1e4, and so the weights to about 12 digits.
	const leastShare = 1e-4
	standIns := make([]*conjugacy.StandIn, len(l.predictors))
	for site, predictors := range l.predictors {
		s := &conjugacy.StandIn{Target: make([]float64, len(predictors)), Precision: make([]float64, len(predictors))}
		for cell, predictor := range predictors {
			slope, precision := l.slopes[site][cell], l.curvatures[site][cell]
			if !(precision > 0) { // in an outlier or along a kink, ℓ′² estimates the Fisher information instead
				precision = slope * slope / 4
			}
			precision = max(precision, min(leastShare*slope*slope, math.Abs(slope)/leastReach), tiniestPrecision)
			s.Target[cell], s.Precision[cell] = predictor+slope/precision, precision
		}
		standIns[site] = s
	}
	return standIns
}

// tiniestPrecision is that of a stand-in which says nothing, and yet leaves the system's pattern as it is.
const tiniestPrecision = 1e-200

// leastReach is how far from its predictor a stand-in's target can always lie. A cell of many rows has a large
// slope, and must still keep its true curvature.
const leastReach = 1e3

// peakOf solves under some stand-ins, and returns the Fit that they give with the predictors there.
func (m *Model) peakOf(ctx context.Context, h *held, standIns []*conjugacy.StandIn) (*Fit, *local, error) {
	normal, err := m.Solve(h.values, h.designs, standIns)
	if err != nil {
		return nil, nil, err
	}
	defer normal.Release()
	fit := &Fit{Mode: slices.Clone(normal.Means()), standIns: standIns}
	if fit.LogEvidence, err = normal.LogEvidence(); err != nil {
		return nil, nil, err
	}
	l := &local{predictors: h.columns(), pulls: h.columns()}
	ofStandIns := h.eachBlock(ctx, func(site, first, cells int) (sum float64) {
		predict(h.designs[site], fit.Mode, first, l.predictors[site][first:][:cells])
		for cell := first; cell < first+cells; cell++ {
			gap := standIns[site].Target[cell] - l.predictors[site][cell]
			l.pulls[site][cell] = standIns[site].Precision[cell] * gap
			sum -= l.pulls[site][cell] * gap / 2
		}
		return sum
	})
	m.evaluate(ctx, h, l)
	fit.LogEvidence += l.total - ofStandIns
	fit.Height = fit.LogEvidence + (normal.LogDet()-float64(m.Free())*math.Log(2*math.Pi))/2
	return fit, l, nil
}

// Fit finds the peak by Newton's method, starting from another Fit if that is not nil. It stops once a step would
// gain less than the tolerance in log density. It can fail with a *RunawayError.
func (m *Model) Fit(ctx context.Context, values expr.Values, from *Fit, tolerance float64) (*Fit, error) {
	h := m.hold(values)
	if from != nil {
		return m.newton(ctx, h, from.standIns, tolerance)
	}
	return m.newton(ctx, h, h.standInsAt(make([]float64, m.Size()), nil), tolerance)
}

// Covariance returns that of some latent numbers under a Fit's stand-ins.
func (m *Model) Covariance(values expr.Values, fit *Fit, unknowns []int32) (*mat.SymDense, error) {
	normal, err := m.Solve(values, m.Designs(values), fit.standIns)
	if err != nil {
		return nil, err
	}
	defer normal.Release()
	covariance, mean, variance := mat.NewSymDense(len(unknowns), nil), make([]float64, 1), make([]float64, 1)
	for j, first := range unknowns {
		own := normal.Variances()[first]
		covariance.SetSym(j, j, own)
		for k, second := range unknowns[:j] { // from the variance of their sum, with the second in units of the first
			unit := math.Sqrt(own / covariance.At(k, k))
			normal.Combine(1, [][]int32{{first}, {second}}, [][]float64{{1}, {unit}}, mean, variance)
			covariance.SetSym(j, k, (variance[0]/2-own)/unit)
		}
	}
	return covariance, nil
}

// standInsAt returns stand-ins that peak at some latent numbers, with the precisions of others or else 1.
func (h *held) standInsAt(x []float64, like []*conjugacy.StandIn) (standIns []*conjugacy.StandIn) {
	for site, targets := range h.columns() {
		s := &conjugacy.StandIn{Target: targets, Precision: slices.Repeat([]float64{1}, len(targets))}
		if predict(h.designs[site], x, 0, targets); like != nil {
			s.Precision = like[site].Precision
		}
		standIns = append(standIns, s)
	}
	return standIns
}

func (m *Model) newton(ctx context.Context, h *held, start []*conjugacy.StandIn, tolerance float64) (*Fit, error) {
	const (
		mostSteps = 100
		// A runaway gains next to nothing at each step, yet moves its predictors by about one part in the number
		// of steps. So a peak is reached only once they move by less than this.
		stillness, nextToNothing = 1e-3, 1e-3
	)
	fit, here, err := m.peakOf(ctx, h, start)
	if err != nil {
		return nil, err
	}
	if !(here.total > math.Inf(-1)) {
		return nil, conjugacy.ErrOutOfReach
	}
	var runaway *RunawayError
	for range mostSteps {
		next, there, err := m.peakOf(ctx, h, here.standIns())
		if err != nil && runaway != nil { // the rows have ceased to tell the unknowns apart
			return nil, runaway
		} else if err != nil {
			return nil, err
		}
		gain, movement := here.prospect(there)
		if runaway = nil; gain < tolerance && movement < stillness {
			return next, nil
		} else if gain < max(tolerance, nextToNothing) {
			runaway = &RunawayError{floats.MaxIdx(growth(fit.Mode, next.Mode))}
		}
		if !m.advance(ctx, h, here, there, gain) { // at a kink, no step gains
			return next, nil
		}
		fit = next
	}
	if runaway != nil && here.isLevel() {
		return nil, runaway
	}
	return fit, nil
}

func growth(before, after []float64) []float64 {
	grown := make([]float64, len(after))
	for k := range grown {
		grown[k] = math.Abs(after[k]) - math.Abs(before[k])
	}
	return grown
}

// isLevel reports whether some row's density has ceased to change with its predictor.
func (l *local) isLevel() bool {
	const level = 1e-15
	return slices.ContainsFunc(l.slopes, func(slopes []float64) bool {
		return slices.ContainsFunc(slopes, func(slope float64) bool { return math.Abs(slope) < level })
	})
}

// prospect returns what a full step to another point should gain, and how far it moves the predictors for their size.
func (l *local) prospect(to *local) (gain, movement float64) {
	for site, predictors := range l.predictors {
		for cell, predictor := range predictors {
			step := to.predictors[site][cell] - predictor
			gain += step * (l.slopes[site][cell] - l.pulls[site][cell]) / 2
			movement = max(movement, math.Abs(step)/max(math.Abs(predictor), 1))
		}
	}
	return gain, movement
}

// advance moves a point toward another, as far as that raises the density. It reports whether it moved.
func (m *Model) advance(ctx context.Context, h *held, here, there *local, gain float64) bool {
	const mostHalvings, sufficient = 40, 1e-4
	rounding := 1e-13 * (math.Abs(here.total) + 1)
	for range mostHalvings {
		change := there.total - here.total
		for site, predictors := range here.predictors {
			for cell, predictor := range predictors {
				pulls := here.pulls[site][cell] + there.pulls[site][cell]
				change -= (there.predictors[site][cell] - predictor) * pulls / 2
			}
		}
		if change > sufficient*gain-rounding {
			*here = *there
			return true
		}
		for site := range here.predictors {
			for _, pair := range [][2][]float64{
				{there.predictors[site], here.predictors[site]}, {there.pulls[site], here.pulls[site]},
			} {
				floats.Add(pair[0], pair[1])
				floats.Scale(0.5, pair[0])
			}
		}
		gain /= 2
		m.evaluate(ctx, h, there)
	}
	return false
}
