package dist_test

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/lang/dist"
)

// waiting is a standard Exponential as a user would write it. Its embedded Dist has none of the optional methods.
type waiting struct{ dist.Dist }

func (waiting) Split(x float64) dist.Split { return dist.Split{Log: -x, Upper: true} }

func (waiting) Ends() (lower, upper dist.End) {
	return dist.End{Power: 1}, dist.End{Power: math.Inf(1), Rate: 1, Order: 1}
}

func (waiting) Affine(scale, offset float64) (dist.Dist, bool) {
	return dist.Gamma{Shape: 1, Rate: 1 / scale}, offset == 0 && scale > 0
}

func TestAUsersDistributionCanHaveTheShortcuts(t *testing.T) {
	d := waiting{dist.Gamma{Shape: 1, Rate: 1}}
	if got := dist.LogSurvival(d, 5000); got != -5000 { // the tail itself underflows
		t.Errorf("the log of the tail is %v, want -5000", got)
	}
	if got := dist.TailsOf(d).Upper; got.Rate != 1 || !math.IsInf(got.Power, 1) {
		t.Errorf("the upper tail is %+v, want exactly the rate 1", got)
	}
	if got, want := dist.Affine(d, 4, 0), (dist.Gamma{Shape: 1, Rate: 0.25}); got != dist.Dist(want) {
		t.Errorf("four times it is %v, want %v", got, want)
	}
}
