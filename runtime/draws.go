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
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Draws makes independent joint draws, which depend on Options.Seed alone. Each holds a value for every
// element of the Quantities, and is valid until emit returns.
func (p *Posterior) Draws(ctx context.Context, count int, emit func(draw []float64) error) error {
	return fault.Catch(func() {
		const mostAtOnce = 1 << 20 // values
		drawing := p.newDrawing()
		width := drawing.width
		// Each run of draws has a seed of its own, so that any number of threads gives the same ones.
		const runsAtOnce = 16
		perRun := min(max(mostAtOnce/runsAtOnce/max(width, 1), 1), 256)
		atOnce := perRun * runsAtOnce
		values := make([]float64, min(atOnce, max(count, 0))*width)
		for first := 0; first < count; first += atOnce {
			batch := values[:min(atOnce, count-first)*width]
			runs := slices.Collect(slices.Chunk(batch, max(width, 1)*perRun))
			parallel.Each(ctx, len(runs), func(k int) {
				rng := rand.New(rand.NewPCG(scrambled(p.model.options.Seed), scrambled(uint64(first+k*perRun))))
				d := drawing.newDrawer()
				for one := range slices.Chunk(runs[k], max(width, 1)) {
					d.fill(rng, one)
				}
			})
			for one := range slices.Chunk(batch, max(width, 1)) {
				fault.Check(emit(one))
			}
		}
	})
}

// scrambled spreads neighbouring seeds apart.
func scrambled(seed uint64) uint64 { return rand.NewPCG(seed, seed).Uint64() }

// Draw stores one joint draw, made with the caller's generator.
func (p *Posterior) Draw(rng *rand.Rand, into *Draw) error {
	return fault.Catch(func() {
		if p.drawer == nil {
			p.drawer = p.newDrawing().newDrawer()
		}
		p.drawer.draw(rng, into)
	})
}

// Draw is a value for every element of all that a model reports. The zero value is ready to be filled, and one
// that is filled again reuses its memory.
type Draw struct {
	values  []float64
	outputs map[string]drawnOutput
}

// Values returns those of a name's elements, or nil if the model reports no such name. They hold until the Draw is
// filled again.
func (d *Draw) Values(name string) []float64 {
	out, drawn := d.outputs[name]
	if !drawn {
		return nil
	}
	return d.values[out.first : out.first+out.count]
}

// Label returns the label of an element of a vector, by its place among the Values.
func (d *Draw) Label(name string, element int) string {
	return d.outputs[name].elements.Label(0, element)
}

// Value returns the element of a name that has the given labels. It is NaN if there is none.
func (d *Draw) Value(name string, labels ...string) float64 {
	if out, drawn := d.outputs[name]; drawn {
		if element, err := out.elements.Find(labels); err == nil {
			return d.values[out.first+element]
		}
	}
	return math.NaN()
}

// drawnOutput is where a name's values are among those of a draw.
type drawnOutput struct {
	first, count int
	elements     *fold.Elements
}

// drawing is what computes the reported names from a draw of the unknowns. Goroutines can share it.
type drawing struct {
	unknowns *solve.Drawer
	tables   []*fold.Keyed
	programs []*eval.Program
	outputs  map[string]drawnOutput
	width    int // the number of values in a draw
}

func (p *Posterior) newDrawing() *drawing {
	store, d := p.solution.Store, &drawing{outputs: map[string]drawnOutput{}}
	var bodies []*expr.Node
	for _, out := range p.model.reported() {
		t := fold.NewKeyed(store, out)
		d.outputs[out.Name] = drawnOutput{d.width, t.All, store.Elements(out.Name, store.OutputDomain(out))}
		d.tables, bodies, d.width = append(d.tables, t), append(bodies, t.Body), d.width+t.All
		d.programs = append(d.programs, eval.Compile([]*expr.Node{p.engine.InRange(t.Body)}, store.Bind))
	}
	d.unknowns = p.solution.Drawer(expr.Variables(bodies...), false)
	return d
}

// drawer is a drawing with the working memory of one goroutine.
type drawer struct {
	*drawing
	values  expr.Values
	runners []*eval.Runner
}

func (d *drawing) newDrawer() *drawer {
	own := &drawer{drawing: d, values: d.unknowns.NewValues()}
	for _, program := range d.programs {
		own.runners = append(own.runners, program.NewRunner())
	}
	return own
}

func (d *drawer) draw(rng *rand.Rand, into *Draw) {
	into.values, into.outputs = slices.Grow(into.values[:0], d.width)[:d.width], d.outputs
	d.fill(rng, into.values)
}

func (d *drawer) fill(rng *rand.Rand, into []float64) {
	d.unknowns.Draw(rng, d.values)
	for k, t := range d.tables {
		if in := t.Inputs; in.Rows > 0 {
			in.Unknowns = d.values
			column := d.runners[k].Run(in)[0]
			for row := range t.Rows {
				into[row] = eval.At(column, row)
			}
		}
		fold.Spread(into[:t.All], t.Places, math.NaN())
		into = into[t.All:]
	}
}
