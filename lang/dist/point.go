package dist

import "math/rand/v2"

// Point is a value known for certain. It counts as discrete if the value is whole.
type Point struct{ Value float64 }

func (d Point) Support() Support {
	return Support{Lower: d.Value, Upper: d.Value, Discrete: isWhole(d.Value)}
}

func (d Point) LogProb(x float64) float64 {
	if x == d.Value {
		return 0
	}
	return -inf()
}

func (d Point) CDF(x float64) float64 {
	if x >= d.Value {
		return 1
	}
	return 0
}

func (d Point) Survival(x float64) float64    { return 1 - d.CDF(x) }
func (d Point) Quantile(float64) float64      { return d.Value }
func (d Point) UpperQuantile(float64) float64 { return d.Value }
func (d Point) Mean() float64                 { return d.Value }
func (d Point) Variance() float64             { return 0 }
func (d Point) Rand(*rand.Rand) float64       { return d.Value }

func (d Point) Mode() (float64, bool)    { return d.Value, true }
func (d Point) Ends() (lower, upper End) { return End{}, End{} }

func (d Point) Affine(scale, offset float64) (Dist, bool) { return Point{scale*d.Value + offset}, true }
