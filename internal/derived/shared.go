package derived

import (
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Shared makes a Estimate safe for concurrent use.
func Shared(inner Estimate) Estimate { return &shared{inner: inner} }

type shared struct {
	mutex sync.Mutex
	inner Estimate
}

func locked[T any](s *shared, get func() T) T {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return get()
}

func (s *shared) at(method func(float64) float64, x float64) float64 {
	return locked(s, func() float64 { return method(x) })
}

func (s *shared) Support() numeric.Support        { return locked(s, s.inner.Support) }
func (s *shared) LogProb(x float64) float64       { return s.at(s.inner.LogProb, x) }
func (s *shared) CDF(x float64) float64           { return s.at(s.inner.CDF, x) }
func (s *shared) Survival(x float64) float64      { return s.at(s.inner.Survival, x) }
func (s *shared) Quantile(p float64) float64      { return s.at(s.inner.Quantile, p) }
func (s *shared) UpperQuantile(q float64) float64 { return s.at(s.inner.UpperQuantile, q) }
func (s *shared) Mean() float64                   { return locked(s, s.inner.Mean) }
func (s *shared) Variance() float64               { return locked(s, s.inner.Variance) }
func (s *shared) MeanError() float64              { return locked(s, s.inner.MeanError) }
func (s *shared) SDShortfall() float64            { return locked(s, s.inner.SDShortfall) }

func (s *shared) QuantileShortfall(level special.Level) float64 {
	return locked(s, func() float64 { return s.inner.QuantileShortfall(level) })
}

func (s *shared) Rand(rng *rand.Rand) float64 {
	return locked(s, func() float64 { return s.inner.Rand(rng) })
}
