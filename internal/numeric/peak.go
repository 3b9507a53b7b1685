package numeric

import "math"

// Point is a function's value Y at X.
type Point struct{ X, Y float64 }

// Peak climbs to a local maximum of f by golden-section search. It starts from best, which lies between Lo and Hi
// and is no lower than f is there. It only compares values, so it also closes in on a pole or a jump from the
// higher side. A step must gain more than noise, which keeps rounding from moving a maximum off a bound.
func (s Search) Peak(f func(float64) float64, best Point, noise float64) Point {
	const (
		section   = 2 - math.Phi
		mostSteps = 150 // these shrink the bracket by 1e-31, which is an end even for a peak at 0
	)
	for range mostSteps {
		reach := s.Hi - best.X
		if best.X-s.Lo >= reach {
			reach = s.Lo - best.X
		}
		step := section * reach
		if s.Whole {
			step = math.Round(step)
		}
		if math.Abs(reach) <= s.Tolerance || best.X+step == best.X {
			break
		}
		trial := Point{best.X + step, f(best.X + step)}
		if trial.Y > best.Y+noise {
			best, trial = trial, best
		}
		if trial.X < best.X {
			s.Lo = trial.X
		} else {
			s.Hi = trial.X
		}
	}
	return best
}
