package derived

import (
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Shared makes a Law safe for concurrent use.
func Shared(law Law) Law { return &shared{law: law} }

type shared struct {
	mutex sync.Mutex
	law   Law
}

func locked[T any](s *shared, get func() T) T {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return get()
}

func (s *shared) at(method func(float64) float64, x float64) float64 {
	return locked(s, func() float64 { return method(x) })
}

func (s *shared) Support() numeric.Support        { return locked(s, s.law.Support) }
func (s *shared) LogProb(x float64) float64       { return s.at(s.law.LogProb, x) }
func (s *shared) CDF(x float64) float64           { return s.at(s.law.CDF, x) }
func (s *shared) Survival(x float64) float64      { return s.at(s.law.Survival, x) }
func (s *shared) Quantile(p float64) float64      { return s.at(s.law.Quantile, p) }
func (s *shared) UpperQuantile(q float64) float64 { return s.at(s.law.UpperQuantile, q) }
func (s *shared) Mean() float64                   { return locked(s, s.law.Mean) }
func (s *shared) Variance() float64               { return locked(s, s.law.Variance) }
func (s *shared) MeanError() float64              { return locked(s, s.law.MeanError) }
func (s *shared) Converged() bool                 { return locked(s, s.law.Converged) }

func (s *shared) Rand(rng *rand.Rand) float64 {
	return locked(s, func() float64 { return s.law.Rand(rng) })
}
