package runtime

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// Draws makes independent joint draws, which depend on Options.Seed alone. Each holds a value for every
// element of the Quantities, and is valid until emit returns.
func (p *Posterior) Draws(ctx context.Context, count int, emit func(draw []float64) error) error {
	return fault.Catch(func() {
		const mostAtOnce = 1 << 20 // values
		draw, width := p.newDraw()
		// Each run of draws has a seed of its own, so that any number of threads gives the same ones.
		const runsAtOnce = 16
		perRun := min(max(mostAtOnce/runsAtOnce/max(width, 1), 1), 256)
		atOnce := perRun * runsAtOnce
		values := make([]float64, min(atOnce, max(count, 0))*width)
		for first := 0; first < count; first += atOnce {
			batch := values[:min(atOnce, count-first)*width]
			runs := slices.Collect(slices.Chunk(batch, max(width, 1)*perRun))
			parallel.Each(ctx, len(runs), func(k int) {
				draw(rand.New(rand.NewPCG(scrambled(p.model.options.Seed), scrambled(uint64(first+k*perRun)))), runs[k])
			})
			for one := range slices.Chunk(batch, max(width, 1)) {
				fault.Check(emit(one))
			}
		}
	})
}

// scrambled spreads neighbouring seeds apart.
func scrambled(seed uint64) uint64 { return rand.NewPCG(seed, seed).Uint64() }

// newDraw returns what fills a slice with draws, and the number of values in one.
func (p *Posterior) newDraw() (draw func(*rand.Rand, []float64), width int) {
	store := p.solution.Store
	var tables []*fold.Keyed
	var programs []*eval.Program
	var bodies []*expr.Node
	for _, out := range p.model.reported() {
		t := fold.NewKeyed(store, out)
		tables, bodies, width = append(tables, t), append(bodies, t.Body), width+t.All
		programs = append(programs, eval.Compile([]*expr.Node{p.engine.InRange(t.Body)}, store.Bind))
	}
	drawer := p.solution.Drawer(expr.Variables(bodies...), false)
	return func(rng *rand.Rand, into []float64) {
		unknowns, runners := drawer.NewValues(), make([]*eval.Runner, len(programs))
		for k, program := range programs {
			runners[k] = program.NewRunner()
		}
		for len(into) > 0 {
			drawer.Draw(rng, unknowns)
			for k, t := range tables {
				if in := t.Inputs; in.Rows > 0 {
					in.Unknowns = unknowns
					column := runners[k].Run(in)[0]
					for row := range t.Rows {
						into[row] = eval.At(column, row)
					}
				}
				fold.Spread(into[:t.All], t.Places, math.NaN())
				into = into[t.All:]
			}
		}
	}, width
}
