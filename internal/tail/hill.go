package tail

import "math"

// Pareto is a power law that was fitted to the greatest of some draws.
type Pareto struct {
	Power float64
	// once is the size that it expects one of all the draws to pass.
	once, draws float64
}

// Hill fits a power law, by Hill's estimator, to the sizes that pass a positive threshold. That is the least of the
// greatest few of all the sizes.
func Hill(sizes []float64, threshold float64, few int) Pareto {
	logs := 0.0
	for _, size := range sizes {
		if size > threshold && threshold > 0 {
			logs += math.Log(size / threshold)
		}
	}
	power := float64(few) / logs
	return Pareto{Power: power, once: threshold * math.Pow(float64(few), 1/power), draws: float64(len(sizes))}
}

// Missed is the part of E[size^order] that lies beyond what the draws are likely to have reached. For a tail
// that is lighter than a power, as a LogNormal's is, it is too great.
func (p Pareto) Missed(order float64) float64 {
	if p.Power <= order {
		return inf()
	}
	return math.Pow(p.once, order) / p.draws / (1 - order/p.Power)
}
