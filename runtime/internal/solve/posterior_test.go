package solve_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
	"github.com/bayesrun/bayesrun/runtime/internal/solve/solvetest"
)

const coin = "p ~ Beta(2, 3); 7 ~ Binomial(10, p)"

// truth is a model's log evidence, and the moments of the first element of its first unknown.
type truth struct{ logEvidence, mean, variance float64 }

// heads is the truth of k heads in 10 under a Beta(2, 3), whose posterior is Beta(2 + k, 13 − k).
func heads(k float64) truth {
	a, b := 2+k, 13-k
	logChoose := -math.Log(11) - mathext.Lbeta(k+1, 11-k)
	return truth{logChoose + mathext.Lbeta(a, b) - mathext.Lbeta(2, 3), a / 15, a * b / (15 * 15 * 16)}
}

// Each kind of node gets a model with a closed form, which most are kept from finding by having no rules.
func TestEachNodeGivesTheKnownPosterior(t *testing.T) {
	off, on := 0.7*distuv.UnitNormal.Prob(0.5), 0.3*distuv.UnitNormal.Prob(1.5)
	for _, c := range []struct {
		node      planning.Node
		model     string
		rules     []conjugacy.Rule
		want      truth
		tolerance float64
	}{
		{&planning.Piece{}, coin, conjugacy.Rules(), heads(7), 1e-12},
		{&planning.Grid{}, coin, nil, heads(7), 1e-6},
		{
			&planning.Sum{}, "z ~ Bernoulli(0.3); 0.5 ~ Normal(2*z, 1)", nil,
			truth{math.Log(off + on), on / (off + on), on * off / (off + on) / (off + on)}, 1e-12,
		},
		{
			&planning.PerElement{}, "k = [7, 2]; p[i] ~ Beta(2, 3); k[i] ~ Binomial(10, p[i])", nil,
			truth{heads(7).logEvidence + heads(2).logEvidence, heads(7).mean, heads(7).variance}, 1e-6,
		},
		{
			&planning.Weighted{}, "a, b, c, d, f ~ Normal(0, 1); 3 ~ Normal(a + b + c + d + f, 1)", nil,
			truth{distuv.Normal{Sigma: math.Sqrt(6)}.LogProb(3), 3.0 / 6, 5.0 / 6}, 0.02,
		},
	} {
		t.Run(reflect.TypeOf(c.node).Elem().Name(), func(t *testing.T) {
			s := solvetest.Solve(t, c.model, c.rules...)
			v := s.Store.Model.Variables[0]
			if node := s.Owner(v).Plan(); reflect.TypeOf(node) != reflect.TypeOf(c.node) {
				t.Fatalf("the node is a %T", node)
			}
			marginal := s.Owner(v).Marginals(v, []int32{0}).At(0)
			got := truth{s.LogEvidence, marginal.Mean(), marginal.Variance()}
			worst := max(math.Abs(got.logEvidence-c.want.logEvidence), math.Abs(got.mean-c.want.mean),
				math.Abs(got.variance/c.want.variance-1))
			if !(worst <= c.tolerance) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			if isExact := c.node.Method() == planning.ClosedForm; isExact != (s.EvidenceError == 0) {
				t.Errorf("the evidence has the error %v", s.EvidenceError)
			}

			const draws = 4000
			drawer, rng, sum := s.Drawer(s.Store.Model.Variables, false), rand.New(rand.NewPCG(1, 2)), 0.0
			values := drawer.NewValues()
			for range draws {
				drawer.Draw(rng, values)
				sum += values[v.ID][0]
			}
			if mean := sum / draws; !(math.Abs(mean-c.want.mean) <= 4*math.Sqrt(c.want.variance/draws)) {
				t.Errorf("the draws have the mean %v, want %v", mean, c.want.mean)
			}
		})
	}
}

func TestTheEvidencesOfUnconnectedPartsMultiply(t *testing.T) {
	s := solvetest.Solve(t, coin+"; q ~ Beta(2, 3); 2 ~ Binomial(10, q)", conjugacy.Rules()...)
	want := heads(7).logEvidence + heads(2).logEvidence
	if len(s.Parts) != 2 || !(math.Abs(s.LogEvidence-want) <= 1e-12) {
		t.Errorf("got %d parts and the log evidence %v, want 2 and %v", len(s.Parts), s.LogEvidence, want)
	}
}

// The likelihood peaks at 7/10, and Beta(9, 6) at 8/13.
func TestPointEstimatesAreTheSameWithAndWithoutARule(t *testing.T) {
	for method, want := range map[string]float64{"mle": 0.7, "map": 8.0 / 13} {
		for _, rules := range [][]conjugacy.Rule{conjugacy.Rules(), nil} {
			s := solvetest.Solve(t, coin+"; best = "+method+"(p)", rules...)
			outputs := s.Store.Model.Outputs
			best := outputs[len(outputs)-1].Body
			s.Estimate(best)
			if got := s.Store.Resolve(best).Value; !(math.Abs(got-want) <= 1e-7) {
				t.Errorf("with %d rules, the %s is %v, want %v", len(rules), method, got, want)
			}
		}
	}
}
