package conjugacy

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/linalg"
)

// gaussianSystem is a gaussianMatch as a least-squares problem. Its unknowns are the elements of the
// Gaussian variables, one variable after another.
type gaussianSystem struct {
	*gaussianMatch
	env   Env
	first map[*expr.Variable]int
	size  int
	fixed map[int32]float64
	// only, if it is not nil, lists the few of those elements that the system has, in ascending order.
	only    []int32
	blocks  []*gaussianBlock
	pattern *linalg.Pattern

	scaleKernel *boundKernel
	// residualDF is the residual degrees of freedom of each element of the scale: its rows less its unknowns.
	residualDF []float64

	rounding float64 // that a solve may add to a log density which is integrated

	released sync.Pool // of *gaussianPosterior
}

// gaussianBlock is one site's share of the system.
type gaussianBlock struct {
	gaussianSite
	linalg.Block
	rows          []float64 // a column: how many numbers each cell holds
	scaleElements []int32
	// fixedValues holds, for a term that names fixed elements, their values and otherwise 1.
	fixedValues map[int][]float64
	evaluate    func(held expr.Values) (blockValues, error)
	process     *process // or nil
}

// blockValues is a block at a scale of 1.
type blockValues struct {
	linalg.Values
	logConstant float64
	scatter     []float64 // a column: the part of each cell's squares that no unknown can change
	rows        []float64 // a column: those of each cell where the held values decide them, and the block has 0
	constants   []float64 // a column: a Normal site's Constant
}

// Bind lays the system out and analyses its pattern.
func (m *gaussianMatch) Bind(env Env) (Solver, error) {
	s := m.layOut(env)
	return func(held expr.Values) (Posterior, error) {
		p, err := s.solveWith(held, nil)
		if p == nil {
			return nil, err
		}
		return p, err
	}, s.analyze(nil)
}

// layOut numbers the unknowns.
func (m *gaussianMatch) layOut(env Env) *gaussianSystem {
	s := &gaussianSystem{gaussianMatch: m, env: env, first: map[*expr.Variable]int{}, fixed: map[int32]float64{}}
	s.rounding = roundingShare * env.Accuracy()
	for _, v := range m.gaussians {
		s.first[v] = s.size
		for element, value := range env.Fixed(v) {
			s.fixed[int32(s.size+element)] = value
		}
		s.size += Size(env, v)
	}
	return s
}

// narrow keeps only some of the unknowns, and the fixed ones. The cells must have no others.
func (s *gaussianSystem) narrow(unknowns []int32) {
	s.only = slices.AppendSeq(slices.Clone(unknowns), maps.Keys(s.fixed))
	slices.Sort(s.only)
	fixed := map[int32]float64{}
	for unknown, value := range s.fixed {
		fixed[s.placeOf(unknown)] = value
	}
	s.size, s.fixed = len(s.only), fixed
}

// placeOf returns the unknown that an element of all the variables is.
func (s *gaussianSystem) placeOf(element int32) int32 {
	if s.only == nil {
		return element
	}
	place, _ := slices.BinarySearch(s.only, element)
	return int32(min(place, len(s.only)-1)) // a site with no cells still names some element
}

// bindSites makes a block of each site.
func (s *gaussianSystem) bindSites() error {
	for _, site := range s.sites {
		b := &gaussianBlock{gaussianSite: site, Block: linalg.Block{Cells: s.env.Cells(site.Site).Len}}
		if b.Cells == 0 {
			continue
		}
		var err error
		switch {
		case site.Normal != nil:
			s.bindNormal(b)
		case b.isProcess():
			err = s.bindProcess(b)
		default:
			err = s.bindVector(b)
		}
		if err != nil {
			return err
		}
		s.blocks = append(s.blocks, b)
	}
	return s.bindScale()
}

// analyze binds the sites, and orders the unknowns of those and of some more blocks.
func (s *gaussianSystem) analyze(more []linalg.Block) error {
	if err := s.bindSites(); err != nil {
		return err
	}
	var blocks []linalg.Block
	for _, b := range s.blocks {
		blocks = append(blocks, b.Block)
	}
	// A fixed element keeps its place, with a row of its own that adds nothing to the evidence.
	for unknown := range s.fixed {
		blocks = append(blocks, linalg.Block{Cells: 1, Features: 1, Terms: []linalg.Term{{Unknown: []int32{unknown}}}})
	}
	var err error
	if s.pattern, err = linalg.Analyze(s.env.Context(), s.size, append(blocks, more...)); err != nil {
		return s.explainFailure(err)
	}
	return nil
}

// unknowns turns elements of a variable into unknowns of the system. A fixed element becomes the
// constant, and then values holds what to multiply its coefficient by.
func (s *gaussianSystem) unknowns(v *expr.Variable, elements []int32) (unknowns []int32, values []float64) {
	if s.first[v] == 0 && len(v.Fixed) == 0 && s.only == nil {
		return elements, nil
	}
	unknowns = make([]int32, len(elements))
	for k, element := range elements {
		unknowns[k] = s.placeOf(int32(s.first[v]) + element)
		if len(v.Fixed) == 0 {
			continue
		}
		if value, fixed := s.fixed[unknowns[k]]; fixed {
			if values == nil {
				values = slices.Repeat([]float64{1}, len(elements))
			}
			unknowns[k], values[k] = -1, value
		}
	}
	return unknowns, values
}

func (s *gaussianSystem) addTerm(b *gaussianBlock, feature int, v *expr.Variable, elements []int32) {
	term := linalg.Term{Feature: feature, Unknown: []int32{-1}}
	if v != nil {
		var values []float64
		if term.Unknown, values = s.unknowns(v, elements); values != nil {
			if b.fixedValues == nil {
				b.fixedValues = map[int][]float64{}
			}
			b.fixedValues[len(b.Terms)] = values
		}
	}
	b.Terms = append(b.Terms, term)
}

// mapColumns applies a function to two columns.
func mapColumns(a, b []float64, function func(a, b float64) float64) []float64 {
	result := make([]float64, max(len(a), len(b)))
	for k := range result {
		result[k] = function(eval.At(a, k), eval.At(b, k))
	}
	return result
}

func multiply(a, b float64) float64 { return a * b }

// sumOfProducts adds the product of two columns up over the cells.
func sumOfProducts(a, b []float64, cells int) float64 {
	if len(a) == 1 {
		return a[0] * eval.Sum(b, cells)
	}
	return eval.Sum(mapColumns(a, b, multiply), cells)
}

func varies(n *expr.Node) bool { return n.Has(expr.Unknowns) }

// columns is Env.Columns, but may give the same list each time. The site must have no window.
func (s *gaussianSystem) columns(site *Site, formulas []*expr.Node) func(held expr.Values) [][]float64 {
	evaluate := s.env.Columns(site, formulas...)
	if slices.ContainsFunc(formulas, varies) {
		return evaluate
	}
	known := evaluate(nil)
	return func(expr.Values) [][]float64 { return known }
}

// columnsAt is columns for any site. It takes the cells of a window, so that they are found once for several lists.
func (s *gaussianSystem) columnsAt(site *Site, formulas ...*expr.Node) func(*stat.Cells, expr.Values) [][]float64 {
	if windowOf(s.env, site) != nil {
		return s.env.Evaluator(formulas...)
	}
	evaluate := s.columns(site, formulas)
	return func(_ *stat.Cells, held expr.Values) [][]float64 { return evaluate(held) }
}

// addNormalTerms adds a term for each unknown and each offset in a Normal's features, and returns their coefficients.
func (s *gaussianSystem) addNormalTerms(b *gaussianBlock) (coefs []*expr.Node) {
	b.Features = len(b.features)
	for feature, form := range b.features {
		for k, ref := range form.Refs {
			s.addTerm(b, feature, ref.Var, Elements(s.env, b.Site, ref))
			coefs = append(coefs, form.Coefs[k])
		}
		if !form.Offset.Is(0) {
			s.addTerm(b, feature, nil, nil)
			coefs = append(coefs, form.Offset)
		}
	}
	return coefs
}

// bindNormal gives a Normal site the log density Constant - rows/2·log(2π·variance) - squares/(2·variance).
func (s *gaussianSystem) bindNormal(b *gaussianBlock) {
	env, site, variance, coefs := s.env, b.Site, b.variance.Scale, s.addNormalTerms(b)
	counts, window := s.columnsAt(site, site.Normal.Count), windowOf(env, site)
	moving := window != nil || varies(site.Normal.Count)
	if b.rows = []float64{0}; !moving {
		b.rows = counts(nil, nil)[0]
	}
	allRows, fixedCells := eval.Sum(b.rows, b.Cells), env.Cells(site)
	steady := !moving && !slices.ContainsFunc(coefs, varies)
	weight, logVariance := variance.Graph().Const(1).Over(variance), variance.Scaled(2*math.Pi).Map(expr.Log)
	ofVariance := s.columnsAt(site, weight, logVariance)
	constants, coefficients := s.columnsAt(site, site.Normal.Constant), s.columnsAt(site, coefs...)
	b.evaluate = func(held expr.Values) (blockValues, error) {
		cells := fixedCells
		if window != nil {
			cells = window.at(held)
		}
		columns := ofVariance(cells, held)
		weights, logVariances := columns[0], columns[1]
		values := blockValues{constants: constants(cells, held)[0]}
		values.Weights, values.Coefficients = weights, coefficients(cells, held)
		values.Steady = held != nil && steady && (!varies(weight) || len(weights) == 1)
		if len(cells.Grams) > 0 {
			values.Gram = cells.Grams
		}
		logSpread := allRows * logVariances[0]
		if moving {
			values.rows = counts(cells, held)[0]
			logSpread = sumOfProducts(values.rows, logVariances, b.Cells)
		} else if len(logVariances) > 1 {
			logSpread = sumOfProducts(b.rows, logVariances, b.Cells)
		}
		if values.logConstant = eval.Sum(values.constants, b.Cells) - logSpread/2; math.IsNaN(values.logConstant) {
			return values, ErrOutOfReach
		}
		return values, nil
	}
}

func (s *gaussianSystem) bindScale() (err error) {
	if s.scale == nil {
		return nil
	}
	if s.scaleKernel, err = s.scale.bind(s.env); err != nil {
		return err
	}
	s.residualDF = make([]float64, s.scaleKernel.size)
	for _, b := range s.blocks {
		b.scaleElements = Elements(s.env, b.Site, b.variance.Ref)
		addByElement(s.residualDF, b.scaleElements, b.rows, b.Cells)
	}
	for _, v := range s.gaussians {
		size, fixed := Size(s.env, v), s.env.Fixed(v)
		for element := range size {
			if _, isFixed := fixed[element]; !isFixed {
				s.residualDF[element*len(s.residualDF)/size]--
			}
		}
	}
	return nil
}

// solveWith takes the values of any more blocks that analyze was given.
func (s *gaussianSystem) solveWith(held expr.Values, more []linalg.Values) (*gaussianPosterior, error) {
	p, _ := s.released.Get().(*gaussianPosterior)
	if p == nil {
		p = &gaussianPosterior{
			values: make([]blockValues, len(s.blocks)), inputs: make([]linalg.Values, 0, len(s.blocks)+len(s.fixed)),
		}
	}
	*p = gaussianPosterior{gaussianSystem: s, held: held, values: p.values, inputs: p.inputs[:0]}
	for k, b := range s.blocks {
		v, err := b.evaluate(held)
		if err != nil {
			return nil, err
		}
		if b.fixedValues != nil {
			v.Coefficients = slices.Clone(v.Coefficients)
		}
		for term, fixed := range b.fixedValues {
			v.Coefficients[term] = mapColumns(v.Coefficients[term], fixed, multiply)
		}
		p.values[k], p.inputs = v, append(p.inputs, v.Values)
		p.logConstant += v.logConstant
	}
	for range s.fixed {
		p.inputs = append(p.inputs, linalg.Values{Coefficients: [][]float64{{1}}, Weights: []float64{1}})
	}
	p.inputs = append(p.inputs, more...)
	var err error
	if p.solution, err = s.pattern.Solve(p.inputs, s.tolerance(held)); err != nil {
		return nil, s.explainFailure(err)
	}
	return p, p.addScale(held)
}

// roundingShare is the share of the accuracy that rounding may take, which a grid cannot tell from none.
const roundingShare = 0.02

// tolerance says how much rounding a solve may add, which lets most of those in a grid or a sample use float64.
func (s *gaussianSystem) tolerance(held expr.Values) linalg.Tolerance {
	// A closed form keeps all its digits, unless its dense corner is so large that they would take seconds.
	const ofLargeClosedForm, largeCorner = 1e-10, 500
	logDensity := s.rounding
	_, inSum := s.env.(*movingEnv)
	switch {
	case inSum: // whose terms are closed forms too
		return linalg.Tolerance{}
	case s.scale != nil && len(s.residualDF) != 1:
		// Each label's own squares must be right, however small beside the others'.
		return linalg.Tolerance{}
	case held == nil && s.pattern.CornerSize() < largeCorner:
		return linalg.Tolerance{}
	case held == nil:
		logDensity = ofLargeClosedForm
	}
	if s.scale != nil { // the log density has -rows/2·log(squares)
		return linalg.Tolerance{LogDet: logDensity, ResidualShare: logDensity / max(s.residualDF[0], 1)}
	}
	const ofFarNodes = 1e-14 // where the squares are vast, their last digits are noise in any precision
	return linalg.Tolerance{LogDet: logDensity, Residual: logDensity, ResidualShare: ofFarNodes}
}
