package query

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Draws is the number of draws behind a sampled result.
const Draws = 100_000

// batchDraws is how many draws share a stream of random numbers, so that any number of threads gives the same ones.
const batchDraws = 2000

func (e *Engine) stream(batch int) *rand.Rand { return rand.New(rand.NewPCG(e.seed, uint64(batch))) }

// ErrNotExact says that a formula has no closed form.
var ErrNotExact = errors.New("it has no closed form")

// sampling is a formula that is ready to be computed on draws of the posterior.
type sampling struct {
	*Engine
	body    *expr.Node
	drawer  *solve.Drawer
	program *eval.Program
	// A new observation in the formula is drawn for each row, into a column before the Cells.
	fresh     *Draw
	arguments *eval.Program
	growths   func(in eval.Inputs) func(row int) growth
}

func (e *Engine) sampled(body *expr.Node) Formula {
	s, inputs := &sampling{Engine: e, body: body}, []*expr.Node{body}
	for _, ref := range expr.Find(expr.Ref, body) {
		if d := e.drawn[ref.Var]; d != nil && d.fresh {
			s.fresh = d.at(ref)
			s.arguments, inputs = e.compile(s.fresh.formulas()...), s.fresh.formulas()
		}
	}
	s.drawer = e.solution.Drawer(expr.Variables(inputs...), true)
	s.program = eval.Compile([]*expr.Node{body}, func(n *expr.Node) (eval.Leaf, bool) {
		switch {
		case n.Op == expr.Ref && s.fresh != nil:
			return eval.Leaf{Column: 0}, true
		case n.Op == expr.Cell:
			return eval.Leaf{Column: n.Slot + 1}, true
		}
		return e.solution.Store.Bind(n)
	})
	if bounds := (expr.Bounds{}).Of(body); math.IsInf(bounds.Hi-bounds.Lo, 0) {
		s.growths = e.growths(body)
	}
	return s.laws
}

func (s *sampling) laws(in eval.Inputs) Result {
	const windowRows = 64
	if s.Exact {
		fault.Raise(ErrNotExact)
	}
	laws := make([]dist.Dist, in.Rows)
	for first := 0; first < in.Rows; first += windowRows {
		part := solve.Window(in, first, min(windowRows, in.Rows-first))
		var growths func(row int) growth
		if s.growths != nil {
			growths = s.growths(part)
		}
		draws := s.draw(part)
		parallel.Each(s.ctx, part.Rows, func(row int) {
			moments := derived.Moments{Mean: true, Variance: true}
			if growths != nil {
				moments = growths(row).moments()
			}
			laws[first+row] = summariseDraws(s.body, draws[row], moments, in.Rows > windowRows)
		})
	}
	return Result{conjugacy.Laws{Each: func(row int) dist.Dist { return laws[row] }}, Sampled}
}

// draw returns each row's draws.
func (s *sampling) draw(in eval.Inputs) [][]float64 {
	draws := make([][]float64, in.Rows)
	for row := range draws {
		draws[row] = make([]float64, Draws)
	}
	parallel.Each(s.ctx, Draws/batchDraws, func(k int) {
		rng, runner, in := s.stream(k), s.program.NewRunner(), in
		in.Unknowns = s.drawer.NewValues()
		extended := eval.Inputs{Rows: in.Rows, Unknowns: in.Unknowns, Columns: append([][]float64{make([]float64, in.Rows)}, in.Columns...)}
		for at := k * batchDraws; at < (k+1)*batchDraws; at++ {
			if s.drawer.Draw(rng, in.Unknowns); s.fresh != nil {
				s.observe(rng, in, extended.Columns[0])
			}
			values := runner.Run(extended)[0]
			for row := range draws {
				draws[row][at] = eval.At(values, row)
			}
		}
	})
	return draws
}

func (s *sampling) observe(rng *rand.Rand, in eval.Inputs, into []float64) {
	columns := s.arguments.All(in)
	for row := range into {
		member := s.fresh.member(rowOf(columns, row))
		if member == nil {
			fault.Raise(solve.ErrInvalidArguments)
		}
		into[row] = member.Rand(rng)
	}
}

// summariseDraws turns a formula's draws into a distribution. With thin, it keeps every tenth of them, in order.
func summariseDraws(body *expr.Node, draws []float64, moments derived.Moments, thin bool) dist.Dist {
	if floats.HasNaN(draws) {
		fault.Raise(derived.ErrUndefined)
	}
	if body.Op.Boolean() {
		// The error of a share of 0 or 1 is put at that of one draw.
		p := floats.Sum(draws) / Draws
		return numericalProbability(p, max(math.Sqrt(p*(1-p)/Draws), 1.0/Draws))
	}
	law := derived.FromDraws(draws, moments)
	if !thin {
		return derived.Shared(law)
	}
	const stride = 10
	slices.Sort(draws)
	kept := make([]float64, Draws/stride)
	for k := range kept {
		kept[k] = draws[k*stride+stride/2]
	}
	thinned := solve.WithMoments(derived.Shared(derived.FromDraws(kept, derived.Moments{})), law.Mean(), law.Variance())
	return solve.Numerical{Dist: thinned, Power: math.Inf(1), Error: law.MeanError()}
}

// isCostly reports whether an atom is a mixture of so many nodes that integrating over it would take seconds.
func (i instance) isCostly() bool {
	const mostNodes = 4000
	return slices.ContainsFunc(i.laws, func(x dist.Dist) bool { return mixtureOf(x) != nil && mixtureOf(x).Len() > mostNodes })
}

// fromDraws samples a function from its atoms' own distributions.
func (i instance) fromDraws() dist.Dist {
	rng, value, draws := rand.New(rand.NewPCG(i.seed, 0)), i.scalars()[0], make([]float64, Draws)
	for k := range draws {
		a := i.laws[0].Rand(rng)
		b := a
		if len(i.laws) > 1 {
			b = i.laws[1].Rand(rng)
		}
		draws[k] = i.outcome(value(a, b))
	}
	return summariseDraws(i.skeleton, draws, i.growth(i.skeleton).moments(), true)
}
