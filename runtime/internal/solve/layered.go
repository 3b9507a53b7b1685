package solve

import (
	"math"
	"sync"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func (m *mixed) isLayered(row int) bool {
	marginals := m.nodes[m.mode]
	if marginals.Each == nil {
		return false
	}
	_, layered := marginals.Each(row).(conjugacy.Layered)
	return layered
}

func (m *mixed) layeredOnce(row int) (mixture dist.Dist, shortfall float64) {
	once, _ := m.layers.LoadOrStore(row, sync.OnceValues(func() (dist.Dist, float64) { return m.layered(row) }))
	return once.(func() (dist.Dist, float64))()
}

// layered mixes a row's layers over the nodes, by the trapezoid rule in the Normal score z of a layer's
// level. It halves the step until the quantiles are accurate, and else returns their error.
func (m *mixed) layered(row int) (mixture *dist.Mixture, shortfall float64) {
	const firstStep, furthest, mostParts = 1.0, 7.0, 1 << 17 // a Normal has 1e-12 beyond 7
	allowed := quadrature.PromisedError(len(m.grid.Nodes[0]))
	const leftOut = 0.01 // of the error allowed, over all the nodes
	negligible := allowed * leftOut * quadrature.Sparseness(m.tail) / float64(len(m.nodes))
	var weights []float64
	var parts []dist.Dist
	addLayers := func(first, stride float64) {
		for k, marginals := range m.nodes {
			if m.fine[k] == 0 {
				continue
			}
			layered := marginals.At(row).(conjugacy.Layered)
			for z := first; z <= furthest; z += stride {
				if w := m.fine[k] * special.NormalDensity(z); w > negligible {
					weights, parts = append(weights, w), append(parts, layered.Layer(dist.Normal{Var: 1}.CDF(z)))
				}
			}
		}
	}
	addLayers(-furthest, firstStep)
	mixture = dist.NewMixture(weights, parts)
	err := math.Inf(1)
	for step := firstStep; err > allowed/2 && len(parts) < mostParts; step /= 2 {
		addLayers(step/2-furthest, step)
		coarse := mixture
		mixture = dist.NewMixture(weights, parts)
		err = errorBeside(mixture, coarse, m.tail, quadrature.TrapezoidError)
	}
	return mixture, excess(min(err, 1), len(m.grid.Nodes[0]))
}
