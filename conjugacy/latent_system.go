package conjugacy

import (
	"context"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// StandIn takes the place of a Predicted site. Each cell has the log density −Precision·(η − Target)²/2 in its
// predictor η.
type StandIn struct {
	Target, Precision []float64
	// Final says that every later solve has these stand-ins, so that they need be added up only once.
	Final bool

	values *linalg.Values // kept for a Final one, where they do not depend on the held values
}

// Design is a site's predictors at some held values: Offset + Σₖ Coefs[k]·x[Unknowns[k]], for the vector x of all
// latent numbers. Each is a column. An unknown of −1 stands for the number 1.
type Design struct {
	Cells    int
	Offset   []float64
	Coefs    [][]float64
	Unknowns [][]int32
	// steady says that it is the same at any held values.
	steady bool
}

// LatentSystem is a Latent with its statistics. It is safe for concurrent use.
type LatentSystem struct {
	system *gaussianSystem
	rows   []*standInBlock
}

// standInBlock is a stand-in's share of the least-squares problem.
type standInBlock struct {
	cells    int
	unknowns [][]int32
	fixed    [][]float64 // for each term, what gaussianSystem.unknowns multiplies its coefficient by, or nil
	columns  func(held expr.Values) [][]float64
	steady   bool // no held unknown is in the predictor
	// dense says that all cells have the same unknowns, as in a regression. They are then folded into one.
	dense bool
}

// Bind lays the system out, so that independent groups of up to some number of effects show in its pattern.
func (l *Latent) Bind(env Env, groupSize int) (*LatentSystem, error) {
	return l.withRows(l.match.layOut(env)).analyzed(groupSize, nil)
}

func (s *LatentSystem) analyzed(groupSize int, first []int32) (*LatentSystem, error) {
	var blocks []linalg.Block
	for _, b := range s.rows {
		blocks = append(blocks, b.shape(groupSize))
	}
	blocks[0].First = first
	return s, s.system.analyze(blocks)
}

func (l *Latent) withRows(system *gaussianSystem) *LatentSystem {
	s, env := &LatentSystem{system: system}, system.env
	for _, rows := range l.Rows {
		formulas := append([]*expr.Node{rows.Predictor.Offset}, rows.Predictor.Coefs...)
		b := &standInBlock{cells: env.Cells(rows.Site).Len, columns: s.system.columns(rows.Site, formulas)}
		b.steady = !slices.ContainsFunc(formulas, varies)
		b.dense = b.steady
		for _, ref := range rows.Predictor.Refs {
			unknowns, fixed := s.system.unknowns(ref.Var, Elements(env, rows.Site, ref))
			b.unknowns, b.fixed = append(b.unknowns, unknowns), append(b.fixed, fixed)
			b.dense = b.dense && len(unknowns) == 1
		}
		s.rows = append(s.rows, b)
	}
	return s
}

func (b *standInBlock) shape(groupSize int) linalg.Block {
	block := linalg.Block{Cells: b.cells, Features: 1, Subtrees: groupSize}
	for k, unknowns := range append(slices.Clone(b.unknowns), []int32{-1}) {
		if block.Terms = append(block.Terms, linalg.Term{Unknown: unknowns}); b.dense {
			block.Cells, block.Features, block.Terms[k].Feature = min(b.cells, 1), k+1, k
		}
	}
	return block
}

// Size is the number of latent numbers.
func (s *LatentSystem) Size() int { return s.system.size }

// Free counts those that the model does not fix.
func (s *LatentSystem) Free() int { return s.system.size - len(s.system.fixed) }

// Name names a latent number, and returns its unknown.
func (s *LatentSystem) Name(unknown int) (*expr.Variable, string) {
	return s.system.unknownName(unknown)
}

// Element returns the unknown that a latent number belongs to, and its place there.
func (s *LatentSystem) Element(unknown int) (*expr.Variable, int) { return s.system.element(unknown) }

// Place is the inverse of Element.
func (s *LatentSystem) Place(v *expr.Variable, element int) int32 {
	return s.system.placeOf(int32(s.system.first[v] + element))
}

// Store copies the vector of latent numbers into their unknowns.
func (s *LatentSystem) Store(x []float64, into expr.Values) {
	for _, v := range s.system.gaussians {
		copy(into[v.ID], x[s.system.first[v]:])
		for element, value := range s.system.env.Fixed(v) {
			into[v.ID][element] = value
		}
	}
}

// Designs returns the predictors of each of the Latent's Rows.
func (s *LatentSystem) Designs(held expr.Values) []Design {
	designs := make([]Design, len(s.rows))
	for k, b := range s.rows {
		columns := b.columns(held)
		designs[k] = Design{
			Cells: b.cells, Offset: columns[0], Coefs: slices.Clone(columns[1:]),
			Unknowns: b.unknowns, steady: b.steady,
		}
		for term, fixed := range b.fixed {
			if fixed != nil {
				designs[k].Coefs[term] = mapColumns(designs[k].Coefs[term], fixed, multiply)
			}
		}
	}
	return designs
}

// Approximation is the Normal posterior of the latent numbers under some stand-ins.
type Approximation struct {
	Posterior
	*linalg.Solution
}

// Release ends its use.
func (a Approximation) Release() { a.Posterior.(Releaser).Release() }

// Solve gives the posterior under a stand-in for each of the Designs at some held values. The first call with a Final
// stand-in must end before another starts.
func (s *LatentSystem) Solve(held expr.Values, designs []Design, standIns []*StandIn) (Approximation, error) {
	values := make([]linalg.Values, len(s.rows))
	for k, b := range s.rows {
		values[k] = b.values(s.system.env.Context(), designs[k], standIns[k])
	}
	p, err := s.system.solveWith(held, values)
	if err != nil {
		return Approximation{}, err
	}
	return Approximation{p, p.solution}, nil
}

func (b *standInBlock) values(ctx context.Context, design Design, standIn *StandIn) linalg.Values {
	if standIn.values != nil {
		return *standIn.values
	}
	gaps, kept := make([]float64, b.cells), standIn.Final && b.steady
	for cell, target := range standIn.Target {
		gaps[cell] = eval.At(design.Offset, cell) - target
	}
	coefficients := append(slices.Clip(design.Coefs), gaps)
	values := linalg.Values{Weights: standIn.Precision, Coefficients: coefficients, Steady: kept}
	if one := []float64{1}; b.dense {
		values = linalg.Values{
			Weights: one, Coefficients: slices.Repeat([][]float64{one}, len(values.Coefficients)),
			Gram: weightedGram(ctx, values.Coefficients, standIn.Precision),
		}
	}
	if kept {
		standIn.values = &values
	}
	return values
}

// weightedGram returns Σ weight·xxᵀ over the rows x of some columns.
func weightedGram(ctx context.Context, columns [][]float64, weights []float64) []dd.Float {
	const chunkRows, blockRows = 1 << 17, 1 << 12 // a chunk is long enough to repay the setting up of a folder
	grams := make([][]dd.Float, max((len(weights)+chunkRows-1)/chunkRows, 1))
	parallel.Each(ctx, len(grams), func(chunk int) {
		folder, block := linalg.NewGramFolder(len(columns)), make([][]float64, len(columns))
		for first := chunk * chunkRows; first < min((chunk+1)*chunkRows, len(weights)); first += blockRows {
			rows := min(blockRows, len(weights)-first)
			for k, column := range columns {
				if len(column) > 1 {
					block[k] = column[first : first+rows]
				} else if len(block[k]) != rows {
					block[k] = slices.Repeat(column, rows)
				}
			}
			folder.Add(ctx, block, weights[first:first+rows])
		}
		grams[chunk] = make([]dd.Float, linalg.Packed(len(columns)))
		folder.Flush(grams[chunk])
	})
	for _, gram := range grams[1:] {
		for k, x := range gram {
			grams[0][k] = grams[0][k].Add(x)
		}
	}
	return grams[0]
}
