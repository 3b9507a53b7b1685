package form

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Scalar is an element of an unknown. A list of them gives the axes of a box.
type Scalar struct {
	Var     *expr.Variable
	Element int
}

// program is formulas of one site, laid out to be computed a row at a time. A row is a cell, or for a vector's
// distribution an entry of a cell's matrix.
type program struct {
	env     conjugacy.Env
	site    *conjugacy.Site
	cells   *stat.Cells
	scalars []Scalar
	series  []*Series // that the formulas may have

	rows   int
	steps  []step
	places map[*expr.Node]int
}

type step struct {
	node   *expr.Node
	args   []int
	values []float64 // of a known part, or of an unknown's fixed elements, repeating over the rows
	axes   []int     // of an unknown, likewise; −1 for a fixed element
	byRow  bool      // it differs between rows
	series *Series   // of a Recurrence, whose values are then the step that each row reads

	increasing func(float64) float64 // its operation, if that is an increasing function of one argument
}

func newProgram(env conjugacy.Env, site *conjugacy.Site, scalars []Scalar) *program {
	cells := env.Cells(site)
	return &program{env: env, site: site, cells: cells, scalars: scalars, rows: cells.Len, places: map[*expr.Node]int{}}
}

// computable reports whether a formula depends on no unknowns but the scalars, each at a known subscript, and has no
// series but those given.
func computable(n *expr.Node, scalars []Scalar, series ...*Series) bool {
	refs := expr.Find(expr.Ref, n)
	isOther := func(n *expr.Node) bool { return seriesOf(n, series) == nil || len(expr.Variables(n.Args[0])) > 0 }
	if slices.ContainsFunc(expr.Find(expr.Recurrence, n), isOther) {
		return false
	}
	return !slices.ContainsFunc(refs, func(ref *expr.Node) bool {
		listed := slices.ContainsFunc(scalars, func(s Scalar) bool { return s.Var == ref.Var })
		return !listed || ref.Var.PositiveDefinite || len(expr.Variables(ref.Args...)) > 0
	})
}

func seriesOf(n *expr.Node, among []*Series) *Series {
	if at := slices.IndexFunc(among, func(s *Series) bool { return s.node.Attr == n.Attr }); at >= 0 {
		return among[at]
	}
	return nil
}

// add lays out a computable formula, and returns its place.
func (p *program) add(n *expr.Node) int {
	if at, done := p.places[n]; done {
		return at
	}
	s := step{node: n}
	switch {
	case !n.Has(expr.Unknowns):
		s.values = p.column(n)
	case n.Op == expr.Recurrence:
		s.series, s.values = seriesOf(n, p.series), p.column(n.Args[0])
	case n.Op == expr.Ref:
		fixed := p.env.Fixed(n.Var)
		for _, element := range p.column(conjugacy.Offset(n, p.env.Shape(n.Var))) {
			s.axes = append(s.axes, slices.Index(p.scalars, Scalar{n.Var, int(element)}))
			s.values = append(s.values, fixed[int(element)])
		}
	default:
		for _, arg := range n.Args {
			at := p.add(arg)
			s.args, s.byRow = append(s.args, at), s.byRow || p.steps[at].byRow
		}
	}
	if n.Op.Increasing() {
		s.increasing = n.Op.Unary()
	}
	s.byRow = s.byRow || len(s.values) > 1 || n.Op == expr.Quadratic
	p.rows = max(p.rows, len(s.values))
	p.places[n], p.steps = len(p.steps), append(p.steps, s)
	return len(p.steps) - 1
}

func (p *program) column(known *expr.Node) []float64 {
	switch {
	case known.Op == expr.Const:
		return []float64{known.Value}
	case p.site.LogDensity == nil:
		return p.env.Events(p.site, known, 2)(nil)
	}
	return p.env.Columns(p.site, known)(nil)[0]
}

// leaf returns a step's axis in a row, or else −1 and its value.
func (s *step) leaf(row int) (axis int, value float64) {
	if row >= len(s.values) {
		row %= len(s.values)
	}
	if s.axes == nil {
		return -1, s.values[row]
	}
	return s.axes[row], s.values[row]
}

// axesUnder returns the axes that a formula of the program has in one row.
func (p *program) axesUnder(refs []*expr.Node, row int) (axes []int) {
	for _, ref := range refs {
		if axis, _ := p.steps[p.places[ref]].leaf(row); axis >= 0 {
			axes = union(axes, []int{axis})
		}
	}
	return axes
}

// enclosure is the working memory of a program in interval arithmetic.
type enclosure struct {
	*program
	ranges  []expr.Interval // of each step
	hulls   map[*Series][]expr.Interval
	args    []expr.Interval
	numbers []float64
}

func (p *program) newEnclosure() *enclosure {
	return &enclosure{program: p, ranges: make([]expr.Interval, len(p.steps))}
}

// run finds ranges that hold every step's value in a row, over a box. With sameBox, what the rows share is kept.
func (e *enclosure) run(row int, lo, hi []float64, sameBox bool) {
	for k := range e.steps {
		switch s := &e.steps[k]; {
		case sameBox && !s.byRow:
		case s.series != nil:
			e.ranges[k] = e.element(s, row, lo, hi, sameBox)
		case s.values == nil:
			if e.ranges[k] = e.image(s, row); math.IsNaN(e.ranges[k].Lo) || math.IsNaN(e.ranges[k].Hi) {
				e.ranges[k] = expr.Everything()
			}
		default:
			if axis, value := s.leaf(row); axis < 0 {
				e.ranges[k] = expr.Interval{Lo: value, Hi: value}
			} else {
				e.ranges[k] = expr.Interval{Lo: lo[axis], Hi: hi[axis]}
			}
		}
	}
}

// element is the range of the step of a series that a row reads.
func (e *enclosure) element(s *step, row int, lo, hi []float64, sameBox bool) expr.Interval {
	if e.hulls == nil {
		e.hulls = map[*Series][]expr.Interval{}
	}
	if !sameBox {
		e.hulls[s.series] = s.series.enclose(lo, hi)
	}
	if _, t := s.leaf(row); t >= 1 && int(t) <= len(e.hulls[s.series]) {
		return e.hulls[s.series][int(t)-1]
	}
	return expr.Everything()
}

// image is expr.Image, made exact wherever the arguments decide the value.
func (e *enclosure) image(s *step, row int) expr.Interval {
	// Most steps are of the first few kinds, which need no list of arguments.
	switch first, op := e.ranges[s.args[0]], s.node.Op; {
	case op == expr.Add:
		for _, at := range s.args[1:] {
			first.Lo, first.Hi = first.Lo+e.ranges[at].Lo, first.Hi+e.ranges[at].Hi
		}
		if math.IsNaN(first.Hi) { // one term is surely −Inf, as outside a support
			return expr.Interval{Lo: math.Inf(-1), Hi: math.Inf(-1)}
		}
		return first
	case op == expr.Neg:
		return expr.Interval{Lo: -first.Hi, Hi: -first.Lo}
	case op == expr.Pow && s.node.Args[1].Is(2):
		nearest := max(first.Lo, -first.Hi, 0)
		return expr.Interval{Lo: nearest * nearest, Hi: max(first.Lo*first.Lo, first.Hi*first.Hi)}
	case s.increasing != nil:
		first = first.Meet(op.ArgumentRange())
		return expr.Interval{Lo: s.increasing(first.Lo), Hi: s.increasing(first.Hi)}
	case op == expr.Mul || op == expr.Weighted || op == expr.Div:
		if image, ok := scaled(op, first, e.ranges[s.args[1]]); ok {
			return image
		}
	}
	e.args, e.numbers = e.args[:0], e.numbers[:0]
	single := true
	for _, at := range s.args {
		arg := e.ranges[at]
		e.args, e.numbers, single = append(e.args, arg), append(e.numbers, arg.Lo), single && arg.Lo == arg.Hi
	}
	n, args := s.node, e.args
	switch op := n.Op; {
	case op == expr.Quadratic:
		return e.sumOfSquares(row)
	case single:
		value := expr.Compute(op, n.Family, e.numbers)
		return expr.Interval{Lo: value, Hi: value}
	case op == expr.AtMost: // only upper bounds are asked of a density, and the edge of its support is no peak
		best := op.Binary()(args[0].Lo, args[1].Hi)
		return expr.Interval{Lo: best, Hi: best}
	case op == expr.Less || op == expr.LessEqual:
		holds := op.Binary()
		return expr.Interval{Lo: holds(args[0].Hi, args[1].Lo), Hi: holds(args[0].Lo, args[1].Hi)}
	case op == expr.Select && args[0].Lo == args[0].Hi && args[0].Lo >= 1 && args[0].Lo < float64(len(args)):
		return args[int(args[0].Lo)]
	case op == expr.Mod && args[1].Lo == args[1].Hi &&
		math.Floor(args[0].Lo/args[1].Lo) == math.Floor(args[0].Hi/args[1].Lo):
		return e.atCorners(n)
	case op == expr.LogAbs && args[0].Sign() == 0:
		return expr.Interval{Lo: math.Inf(-1), Hi: math.Log(max(-args[0].Lo, args[0].Hi))}
	case slices.Contains(extremeAtCorners, op):
		return e.atCorners(n)
	}
	return expr.Image(n, args)
}

// scaled is the image of a product or quotient by a single ordinary number.
func scaled(op expr.Op, a, b expr.Interval) (expr.Interval, bool) {
	if a.Lo == a.Hi && op != expr.Div {
		a, b = b, a
	}
	factor := b.Lo
	if op == expr.Div {
		factor = 1 / factor
	}
	if a = (expr.Interval{Lo: a.Lo * factor, Hi: a.Hi * factor}); factor < 0 {
		a.Lo, a.Hi = a.Hi, a.Lo
	}
	return a, b.Lo == b.Hi && factor != 0 && numeric.Finite(factor) && (op != expr.Div || a.Lo != a.Hi)
}

// extremeAtCorners are the operations that are monotone in each argument, for the values that a density gives them.
// LogMass is not if both ends are finite, but it is then subtracted, and its least value is at a corner.
var extremeAtCorners = []expr.Op{
	expr.LogAbs, expr.LogBeta, expr.LogRising, expr.LogI0, expr.LogSurvival, expr.LogMass,
}

func (e *enclosure) atCorners(n *expr.Node) expr.Interval {
	hull := expr.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	var visit func(k int)
	visit = func(k int) {
		if k == len(e.args) {
			value := expr.Compute(n.Op, n.Family, e.numbers)
			hull = hull.Hull(expr.Interval{Lo: value, Hi: value})
			return
		}
		e.numbers[k] = e.args[k].Lo
		if visit(k + 1); e.args[k].Hi != e.args[k].Lo {
			e.numbers[k] = e.args[k].Hi
			visit(k + 1)
		}
	}
	visit(0)
	return hull
}

// sumOfSquares bounds vᵀGv. Its root is a norm of v, so by the triangle inequality it is within Σ rₖ·√Gₖₖ of
// its value at the middle of a box with half-widths r.
func (e *enclosure) sumOfSquares(row int) expr.Interval {
	gram, radius, unit := e.cells.Gram(row), 0.0, 0.0
	for _, arg := range e.args {
		unit = max(unit, -arg.Lo, arg.Hi) // so that the squares do not overflow
	}
	for k, arg := range e.args {
		e.numbers[k] = (arg.Lo/2 + arg.Hi/2) / powerOfTwo(unit)
		radius += (arg.Hi - arg.Lo) / 2 * math.Sqrt(gram[linalg.Packed(k)+k].Float64())
	}
	root := powerOfTwo(unit) * math.Sqrt(max(linalg.Quadratic(gram, e.numbers), 0))
	const rounding = 1e-14 // which in a vast box would otherwise lift the least value far above 0
	least, most := max(root*(1-rounding)-radius, 0), root+radius
	if !(most < math.Inf(1)) {
		return expr.Interval{Hi: math.Inf(1)}
	}
	return expr.Interval{Lo: least * least, Hi: most * most}
}

// powerOfTwo is near x, and divides other numbers exactly.
func powerOfTwo(x float64) float64 {
	_, exponent := math.Frexp(x)
	return math.Ldexp(0.5, exponent)
}

// exactOperations round nothing.
var exactOperations = []expr.Op{expr.Neg, expr.Abs, expr.Min, expr.Max, expr.Select, expr.Floor}

// rounding bounds the rounding error of one step, summed over the rows, by a running error analysis: each
// operation passes on what the errors of its arguments change in it, and adds a unit in the last place.
// The bound is +Inf if the value may be infinite only by rounding, as log(1 − p) is once p rounds to 1.
func (p *program) rounding(place int, x []float64) float64 {
	const lastPlace = 0x1p-52
	values, errs := make([]float64, len(p.steps)), make([]float64, len(p.steps))
	byRow := make([]float64, p.rows)
	var args []float64
	for row := range byRow {
		for k := range p.steps {
			s := &p.steps[k]
			if row > 0 && !s.byRow {
				continue
			}
			if s.values != nil {
				axis, value := s.leaf(row)
				if values[k] = value; axis >= 0 {
					values[k] = x[axis]
				}
				continue
			}
			args = args[:0]
			for _, at := range s.args {
				args = append(args, values[at])
			}
			values[k] = p.compute(s.node, row, args)
			errs[k] = lastPlace * math.Abs(values[k])
			if math.IsInf(values[k], 0) || s.node.Op.Boolean() || slices.Contains(exactOperations, s.node.Op) {
				errs[k] = 0
			}
			for j, at := range s.args {
				errs[k] += p.sensitivity(s.node, row, args, j, values[k], errs[at])
			}
		}
		byRow[row] = errs[place]
	}
	return eval.Sum(byRow, p.rows)
}

// sensitivity is how much an error in one argument changes an operation's value. A jump does not count, since
// rounding only moves it a little.
func (p *program) sensitivity(n *expr.Node, row int, args []float64, j int, value, err float64) float64 {
	switch {
	case err == 0 || n.Op.Boolean() || n.Op == expr.AtMost || n.Op == expr.Floor:
		return 0
	case n.Op == expr.Add || n.Op == expr.Mod, math.IsInf(err, 1) && value != 0:
		return err
	}
	exact, most := args[j], 0.0
	for _, moved := range [...]float64{exact - err, exact + err} {
		args[j] = moved
		if change := math.Abs(p.compute(n, row, args) - value); change > most { // NaN, outside a domain, is passed over
			most = change
		}
	}
	args[j] = exact
	return most
}

func (p *program) compute(n *expr.Node, row int, args []float64) float64 {
	if n.Op == expr.Quadratic {
		return linalg.Quadratic(p.cells.Gram(row), args)
	}
	return expr.Compute(n.Op, n.Family, args)
}
