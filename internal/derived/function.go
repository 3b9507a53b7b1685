package derived

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Binary is a function of two inputs.
type Binary = func(a, b float64) float64

// Function is a piecewise smooth function, with what its formula shows of where to look closely. Most steps and
// turns are found without that, but not one that comes and goes between two nodes.
type Function struct {
	Value Binary
	// A seam changes sign, or turns, where Value may jump, kink, or have a pole or a narrow peak: l − r for each
	// comparison, min or max of l and r, the argument of abs, a divisor, a steep argument of exp.
	Seams []Binary
	// A phase counts the periods of a periodic part.
	Phases []Binary
}

// mapped returns the function with each of its parts changed in the same way.
func (f Function) mapped(change func(Binary) Binary) Function {
	return Function{Value: change(f.Value), Seams: changed(f.Seams, change), Phases: changed(f.Phases, change)}
}

func changed[T any](parts []Binary, change func(Binary) T) (images []T) {
	for _, part := range parts {
		images = append(images, change(part))
	}
	return images
}

// Of is the distribution of a function of one input, or of two independent ones. A single input is both of the
// function's arguments. It fails with ErrUndefined or ErrUnresolved.
func Of(f Function, m tail.Moments, inputs ...numeric.Dist) (Estimate, error) {
	s, err := newSurface(f, inputs, false)
	if err != nil {
		return nil, err
	}
	if len(f.Seams) == 0 && !s.inner.whole && s.flat() { // a step may lie between any two nodes
		return nil, ErrUnresolved
	}
	l := &function{inverted: inverted{side: s.side, sketch: s.sketch, accuracy: 1e-8, doubt: s.doubt}}
	l.draw = func(rng *rand.Rand) float64 {
		a := inputs[0].Rand(rng)
		if len(inputs) == 1 {
			return f.Value(a, a)
		}
		return f.Value(a, inputs[1].Rand(rng))
	}
	l.summary = sync.OnceValue(func() summary { return s.summarize(m) })
	return l, nil
}

// Exceeds is P(f > 0), or P(f >= 0), for inputs as in Of. A small probability keeps its relative accuracy.
func Exceeds(f Function, orEqual bool, inputs ...numeric.Dist) (p, absError float64, err error) {
	s, err := newSurface(f, inputs, true)
	if err != nil {
		return 0, 0, err
	}
	level := 0.0
	if orEqual {
		level = justBelow(0)
	}
	p, absError = sideFunc(s.side).probability(level, above)
	if absError += 10*fitTolerance*p + s.doubt(); absError > mostDoubt {
		return 0, 0, ErrUnresolved
	}
	return p, absError, nil
}

// function is the distribution of a surface.
type function struct {
	inverted
	summarized
	draw func(*rand.Rand) float64
}

func (l *function) Support() numeric.Support {
	return numeric.Support{Lower: math.Inf(-1), Upper: math.Inf(1)}
}

func (l *function) LogProb(x float64) float64 { return logSlope(l, x, l.sketch.unit()) }

func (l *function) Rand(rng *rand.Rand) float64 { return l.draw(rng) }
