package query

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Draws is the number of draws behind a sampled result.
const Draws = 100_000

const (
	// batchDraws is how many draws share a stream of random numbers, so that any number of threads gives the same ones.
	batchDraws = 2000
	// thinning is how many draws are made for each that is kept, where many rows must be held at once.
	thinning = 10
)

func (e *Engine) stream(batch int) *rand.Rand { return rand.New(rand.NewPCG(e.seed, uint64(batch))) }

// drawSource returns what makes the inputs of one draw after another.
type drawSource func(rng *rand.Rand) (next func() eval.Inputs)

// sampler computes a formula on draws, and watches for the parts of it that they never move.
type sampler struct {
	engine  *Engine
	formula *expr.Node
	// nodes are the formula, all that it is made of, and last what marks a false tie, if that is given.
	nodes  []*expr.Node
	places map[*expr.Node]int // among nodes
	random []bool             // for each of nodes
	// A draw gives the values of the leaves, and the rest is computed from those columns.
	leaves  *eval.Program
	columns map[*expr.Node]int
}

// newSampler does not change the graph. tie may be nil.
func newSampler(e *Engine, formula, tie *expr.Node, isRandom func(*expr.Node) bool, bind eval.Binder) *sampler {
	s := &sampler{engine: e, formula: formula, places: map[*expr.Node]int{}, columns: map[*expr.Node]int{}}
	var leaves []*expr.Node
	expr.Walk(func(n *expr.Node) bool {
		if n.Op.Pure() && isRandom(n) {
			return true
		}
		s.columns[n], leaves = len(leaves), append(leaves, n)
		return false
	}, formula, tie)
	s.leaves = eval.Compile(leaves, bind)
	add := func(n *expr.Node) bool {
		if _, known := s.places[n]; !known {
			s.places[n], s.nodes, s.random = len(s.nodes), append(s.nodes, n), append(s.random, isRandom(n))
		}
		_, isLeaf := s.columns[n]
		return !isLeaf && !formula.Op.Boolean() // the error of a probability covers what is unseen
	}
	add(formula)
	expr.Walk(add, formula)
	if tie != nil {
		s.nodes, s.random = append(s.nodes, tie), append(s.random, false)
	}
	return s
}

// watching returns the program for the formula, and then for some of the nodes.
func (s *sampler) watching(watched []int) *eval.Program {
	outputs := []*expr.Node{s.formula}
	for _, k := range watched {
		outputs = append(outputs, s.nodes[k])
	}
	return eval.Compile(outputs, func(n *expr.Node) (eval.Leaf, bool) {
		column, isLeaf := s.columns[n]
		return eval.Leaf{Column: column}, isLeaf
	})
}

// sample is what a sampler found in some rows.
type sample struct {
	*sampler
	values  [][]float64 // each row's draws; for a probability, their sum in each batch
	extents []extent    // of each of the nodes
}

// extent is the range of a column's values over some draws.
type extent struct{ lo, hi []float64 }

func (x *extent) cover(lo, hi []float64) {
	if x.lo == nil {
		x.lo, x.hi = slices.Clone(lo), slices.Clone(hi)
	}
	for row := range lo {
		x.lo[row], x.hi[row] = min(x.lo[row], lo[row]), max(x.hi[row], hi[row])
	}
}

func (x extent) isStillSomewhere() bool {
	for row := range x.lo {
		if x.lo[row] == x.hi[row] {
			return true
		}
	}
	return false
}

// run makes the draws. The first batch watches every part, and the others only those that have not yet moved.
func (s *sampler) run(rows int, source drawSource) *sample {
	const batches = Draws / batchDraws
	kept := Draws
	if s.formula.Op.Boolean() {
		kept = batches
	}
	drawn := &sample{sampler: s, values: make([][]float64, rows)}
	for row := range drawn.values {
		drawn.values[row] = make([]float64, kept)
	}
	var all, still []int
	for k := range s.nodes {
		all = append(all, k)
	}
	drawn.extents = drawn.batch(0, source, s.watching(all))
	for k, x := range drawn.extents {
		if s.random[k] && !s.formula.Op.Boolean() && x.isStillSomewhere() {
			still = append(still, k)
		}
	}
	later, program := make([][]extent, batches-1), s.watching(still)
	parallel.Each(s.engine.ctx, len(later), func(k int) { later[k] = drawn.batch(k+1, source, program) })
	for _, extents := range later {
		for at, k := range still {
			drawn.extents[k].cover(extents[at].lo, extents[at].hi)
		}
	}
	if slices.ContainsFunc(drawn.values, floats.HasNaN) {
		fault.Raise(derived.ErrUndefined)
	}
	return drawn
}

// batch makes one batch of draws, and returns the extents of the nodes that the program watches.
func (s *sample) batch(batch int, source drawSource, program *eval.Program) (extents []extent) {
	next, runner := s.gathering(source(s.engine.stream(batch))), program.NewRunner()
	alone, counting := len(s.values) == 1, s.formula.Op.Boolean()
	for at := batch * batchDraws; at < (batch+1)*batchDraws; {
		in := next()
		columns := runner.Run(in)
		for k := range in.Rows {
			row, draw := k, at
			if alone {
				row, draw = 0, at+k
			}
			if counting {
				s.values[row][batch] += eval.At(columns[0], k)
			} else {
				s.values[row][draw] = eval.At(columns[0], k)
			}
		}
		if extents == nil {
			extents = make([]extent, len(columns)-1)
		}
		for k, column := range columns[1:] {
			if alone {
				extents[k].cover([]float64{slices.Min(column)}, []float64{slices.Max(column)})
			} else {
				extents[k].cover(column, column)
			}
		}
		at += in.Rows / len(s.values)
	}
	return extents
}

// gathering returns what gives the leaves' columns. Those run over the rows of one draw or, where there is only one
// row, over several draws, so that each operation is still applied to many numbers at once.
func (s *sample) gathering(draw func() eval.Inputs) func() eval.Inputs {
	const together = 40 // draws, which divides batchDraws
	runner := s.leaves.NewRunner()
	leaves := func() [][]float64 {
		s.engine.interrupt()
		return runner.Run(draw())
	}
	if len(s.values) > 1 {
		return func() eval.Inputs { return eval.Inputs{Rows: len(s.values), Columns: leaves()} }
	}
	columns := slices.Collect(slices.Chunk(make([]float64, len(s.columns)*together), together))
	return func() eval.Inputs {
		for k := range together {
			for leaf, value := range leaves() {
				columns[leaf][k] = value[0]
			}
		}
		return eval.Inputs{Rows: together, Columns: columns}
	}
}

// probability is the share of the draws in which a comparison held. The error of 0 or 1 is put at that of one draw.
func (s *sample) probability(row int, effective float64) dist.Dist {
	p := floats.Sum(s.values[row]) / Draws
	return numericalProbability(p, max(math.Sqrt(p*(1-p)/effective), 1/effective))
}

// hasFalseTies reports whether one came in the first batch. Rarer ones are within the standard error.
func (s *sample) hasFalseTies(row int) bool {
	return eval.At(s.extents[len(s.extents)-1].hi, row) > 0
}

// seen is the range of a part over the draws.
func (s *sample) seen(n *expr.Node, row int) expr.Interval {
	if n.Op == expr.Const {
		return point(n.Value)
	}
	x := s.extents[s.places[n]]
	return expr.Interval{Lo: eval.At(x.lo, row), Hi: eval.At(x.hi, row)}
}

// unseen is how far the formula can jump in an event that no draw has shown. likely gives an interval that all but
// surely holds a part.
//
// Such an event hides behind a part that never moved though it could: a rare count, a step that was never taken,
// a max that always clipped. From there, the jump is carried up through the ranges that the other parts did have.
func (s *sample) unseen(row int, likely func(*expr.Node) expr.Interval) float64 {
	isStill := func(n *expr.Node) bool { return s.seen(n, row).Lo == s.seen(n, row).Hi }
	moves := func(n *expr.Node) bool { return !isStill(n) }
	jumps := map[*expr.Node]float64{}
	var jump func(*expr.Node) float64
	jump = func(n *expr.Node) float64 {
		size, done := jumps[n]
		switch cancels := n.Op == expr.Add || n.Op == expr.Div; {
		case done || n.Op == expr.Const || !s.random[s.places[n]]:
		case isStill(n) && (!n.Op.Pure() || !cancels && slices.ContainsFunc(n.Args, moves)):
			size = overhang(likely(n), s.seen(n, row))
		case n.Op.Pure():
			for k, arg := range n.Args {
				if by := jump(arg); by > 0 {
					size = max(size, s.effect(n, k, by, row, likely))
				}
			}
		}
		jumps[n] = size
		return size
	}
	return jump(s.formula)
}

// effect is how far an operation can get beyond its range, if one argument jumps by so much.
func (s *sample) effect(n *expr.Node, moved int, by float64, row int, likely func(*expr.Node) expr.Interval) float64 {
	if n.Op == expr.Add {
		return by
	}
	args := make([]expr.Interval, len(n.Args))
	for k, arg := range n.Args {
		args[k] = s.seen(arg, row)
	}
	before := s.seen(n, row)
	if before.Lo != before.Hi { // interval arithmetic is then as loose before as after
		before = image(n, args)
	}
	wider := expr.Interval{Lo: args[moved].Lo - by, Hi: args[moved].Hi + by}
	args[moved] = args[moved].Hull(wider.Meet(likely(n.Args[moved])))
	return overhang(image(n, args), before)
}

// overhang is how far one interval reaches beyond another.
func overhang(outer, inner expr.Interval) (distance float64) {
	if outer.Lo < inner.Lo {
		distance = inner.Lo - outer.Lo
	}
	if outer.Hi > inner.Hi {
		distance = max(distance, outer.Hi-inner.Hi)
	}
	return distance
}
