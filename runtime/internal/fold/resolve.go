package fold

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/grow"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// Store holds what has been learnt of a model's data. One goroutine at a time can use it, except that
// after CheckSizes, several can call Shape, Fixed, ElementName and Bind.
type Store struct {
	Model *compiler.Model
	// Once promises that after the first Fold, nothing is resolved that it was not told of. Standard
	// input then needs no copy on disk.
	Once bool

	ctx      context.Context //nolint:containedctx // a Store lasts for one call of the runtime
	schema   *Schema
	resolver *expr.Rewriter
	naming   sync.Mutex

	rowCounts  map[*expr.Table]int
	loaded     map[source]*expr.Data
	labelSets  map[*expr.Dim]*labelSet
	aggregates map[*expr.Node]*expr.Node
	estimates  map[expr.Attr]*expr.Data
	priors     map[*expr.Variable][]*compiler.Factor
	shapes     map[*expr.Variable][]int
	fixed      map[*expr.Variable]map[int]float64
	observed   map[*expr.Data]bool
	series     map[*expr.Series]*expr.Series // each one, resolved
	computed   map[expr.Attr]*expr.Data      // the members of those with no parameters
	below      sync.Map                      // the set of each Factor.IfBelow that the rows need
	overlaps   map[statementKey][]Overlap
	digests    map[*table][]*tabular.Digest // nil unless they are wanted
}

// source is some data as numbers or, with a Dim, as positions among its labels.
type source struct {
	data *expr.Data
	dim  *expr.Dim
}

func sourceOf(n *expr.Node) source {
	if n.Op == expr.Lookup {
		return source{n.Args[0].Data, n.Dim.Root()}
	}
	return source{data: n.Data}
}

// NewStore returns a Store that has read nothing.
func NewStore(ctx context.Context, model *compiler.Model, schema *Schema) *Store {
	s := &Store{
		Model: model, ctx: ctx, schema: schema,
		rowCounts: map[*expr.Table]int{}, loaded: map[source]*expr.Data{}, labelSets: map[*expr.Dim]*labelSet{},
		aggregates: map[*expr.Node]*expr.Node{}, estimates: map[expr.Attr]*expr.Data{},
		shapes: map[*expr.Variable][]int{}, fixed: map[*expr.Variable]map[int]float64{}, observed: observedData(model),
		series: map[*expr.Series]*expr.Series{}, computed: map[expr.Attr]*expr.Data{},
	}
	s.resolver = expr.NewRewriter(s.replace)
	const mostOperands = 20_000_000
	model.Graph.Limit(mostOperands, func() {
		fault.Raise((&lang.Diagnostic{Message: model.Source.Name +
			": multiplied out, the model's formulas have too many terms"}).
			WithHint("Repeated products of large matrices of unknowns do this. " +
				"Compute the products of data beforehand."))
	})
	return s
}

// Resolver returns what rewrites formulas into ones in unknowns, indexes, cells and numbers in memory.
// It first fetches, in as few passes as it can, what the given ones need.
func (s *Store) Resolver(formulas ...*expr.Node) *expr.Rewriter {
	s.computeAggregates(formulas)
	s.load(tableSources(formulas))
	return s.resolver
}

// Resolve resolves one formula.
func (s *Store) Resolve(n *expr.Node) *expr.Node { return s.Resolver(n).Rewrite(n) }

func (s *Store) replace(n *expr.Node) *expr.Node {
	g := s.Model.Graph
	switch n.Op {
	case expr.Rows:
		return g.Const(float64(s.rowCount(n.Table)))
	case expr.Size:
		return g.Const(float64(s.Length(n.Dim)))
	case expr.Label:
		return g.Const(s.labelSet(n.Dim).positionOf(n.Text))
	case expr.Aggregate:
		if n.Has(expr.Unknowns) {
			return s.Resolve(s.unroll(n))
		}
		s.computeAggregates([]*expr.Node{n})
		return s.aggregates[n]
	case expr.Lookup:
		return g.Make(expr.Read, expr.Attr{Data: s.inMemory(sourceOf(n))}, s.resolver.RewriteAll(n.Args[0].Args)...)
	case expr.Read:
		return g.Make(expr.Read, expr.Attr{Data: s.inMemory(sourceOf(n))}, s.resolver.RewriteAll(n.Args)...)
	case expr.Estimate:
		if s.estimates[n.Attr] == nil {
			fault.Raise(s.Model.Source.Errorf(n.Var.Span, "%s(%s) is needed before it can be estimated", n.Text,
				n.Var.Title()))
		}
		return g.Make(expr.Read, expr.Attr{Data: s.estimates[n.Attr]}, s.resolver.RewriteAll(n.Args)...)
	case expr.Recurrence:
		return s.resolveRecurrence(n)
	case expr.Ref:
		s.Shape(n.Var)
	}
	return nil
}

// SetEstimate gives the elements of mle(v) or map(v), which formulas can use from then on.
func (s *Store) SetEstimate(method string, v *expr.Variable, elements []float64) {
	s.estimates[expr.Attr{Text: method, Var: v}] = s.array(method+"("+v.Title()+")", elements, s.Shape(v)...)
}

// HasEstimate reports whether SetEstimate has given mle(v) or map(v).
func (s *Store) HasEstimate(method string, v *expr.Variable) bool {
	return s.estimates[expr.Attr{Text: method, Var: v}] != nil
}

// array makes data of numbers in memory.
func (s *Store) array(name string, numbers []float64, shape ...int) *expr.Data {
	array := &expr.Data{Name: name, Numbers: func() ([]float64, error) { return numbers, nil }}
	for _, length := range shape {
		array.Shape = append(array.Shape, &expr.Dim{Length: s.Model.Graph.Const(float64(length)), Owner: name})
	}
	return array
}

func (s *Store) inMemory(from source) *expr.Data {
	switch {
	case s.loaded[from] != nil:
	case from.data.Table != nil:
		s.load([]source{from})
	case from.dim != nil:
		set := s.labelSet(from.dim)
		s.loaded[from] = s.array(from.data.Name, set.positions(set.code(from.data)), shapeInMemory(from.data)...)
	case from.data.Numbers == nil:
		fault.Raise(&lang.Diagnostic{Message: lang.QuoteName(from.data.Name) +
			" has no numbers to compute with: it is text, or known only by its summary"})
	case from.data.IsText: // dates, whose elements are constants only as numbers
		s.loaded[from] = s.array(from.data.Name, fault.Must(from.data.Numbers()), shapeInMemory(from.data)...)
	default:
		fault.Must(from.data.Numbers())
		return from.data
	}
	return s.loaded[from]
}

func shapeInMemory(d *expr.Data) []int {
	shape := make([]int, len(d.Shape))
	for k, dim := range d.Shape {
		shape[k] = int(dim.Length.Value)
	}
	return shape
}

// tableSources returns the columns that formulas read, outside any aggregate.
func tableSources(formulas []*expr.Node) []source {
	var found []source
	expr.Walk(func(n *expr.Node) bool {
		if (n.Op == expr.Read || n.Op == expr.Lookup) && sourceOf(n).data.Table != nil {
			found = append(found, sourceOf(n))
		}
		if n.Op == expr.Recurrence {
			found = append(found, tableSources(n.Series.Formulas())...)
		}
		return n.Op != expr.Aggregate && n.Op != expr.Lookup
	}, formulas...)
	return found
}

// load reads whole columns, in one pass for each table.
func (s *Store) load(sources []source) {
	for _, t := range s.schema.tables {
		var wanted []source
		for _, from := range sources {
			if from.data.Table == &t.Table && s.loaded[from] == nil && !slices.Contains(wanted, from) {
				wanted = append(wanted, from)
			}
		}
		if len(wanted) == 0 {
			continue
		}
		columns := make([][]float64, len(wanted))
		s.scan(t, wanted, false, func() tabular.Worker {
			return &loader{total: columns, chunk: make([][]float64, len(wanted))}
		})
		for k, from := range wanted {
			if from.dim != nil {
				columns[k] = s.labelSet(from.dim).positions(columns[k])
			}
			s.loaded[from] = s.array(from.data.Name, columns[k], len(columns[k]))
			s.loaded[from].Origin = t.Name
		}
	}
}

type loader struct{ total, chunk [][]float64 }

func (l *loader) Add(block *tabular.Block) error {
	for k := range l.chunk {
		l.chunk[k] = append(l.chunk[k], block.Fields[k]...)
	}
	return nil
}

func (l *loader) Finish() {}

func (l *loader) Merge() error {
	for k := range l.chunk {
		l.total[k] = grow.For(l.total[k], len(l.chunk[k]))
		l.total[k], l.chunk[k] = append(l.total[k], l.chunk[k]...), l.chunk[k][:0]
	}
	return nil
}

func (s *Store) rowCount(t *expr.Table) int {
	if _, known := s.rowCounts[t]; !known {
		s.scan(s.schema.tables[t.ID], nil, false, func() tabular.Worker { return &loader{} })
	}
	return s.rowCounts[t]
}

// Length returns the length of an axis.
func (s *Store) Length(dim *expr.Dim) int {
	root := dim.Root()
	if root.Length == nil {
		return len(s.labelSet(root).sorted())
	}
	return max(s.Whole(root.Length), 0)
}

// Whole resolves a length or the end of a range.
func (s *Store) Whole(n *expr.Node) int {
	const most = 1 << 40
	value := s.Resolve(n)
	if value.Op != expr.Const || value.Value != math.Trunc(value.Value) || math.Abs(value.Value) > most {
		fault.Raise(s.Model.Source.Errorf(s.Model.Spans[n],
			"the end of a range must be a known whole number, but %s is %s", n, value))
	}
	return int(value.Value)
}

// Shape returns the lengths of an unknown's axes.
func (s *Store) Shape(v *expr.Variable) []int {
	shape, known := s.shapes[v]
	if !known {
		shape = make([]int, len(v.Shape))
		size := 1.0
		for k, dim := range v.Shape {
			shape[k] = s.Length(dim)
			size *= float64(shape[k])
		}
		if size > compiler.MaxUnknowns {
			fault.Raise(s.tooManyUnknowns(v, size))
		}
		if size == 0 {
			fault.Raise(s.Model.Source.Errorf(v.Span,
				"%s has no elements: its range is empty, or the data give it no labels", v.Title()).
				WithHint("A range runs upwards, as in `for j in 1:8`, " +
					"and a column of labels needs a value that is not missing."))
		}
		s.shapes[v] = shape
	}
	return shape
}

// Bind gives package eval the cells, data and unknowns of a resolved formula.
func (s *Store) Bind(n *expr.Node) (eval.Leaf, bool) {
	switch n.Op {
	case expr.Read:
		numbers, _ := n.Data.Numbers() // resolving it has raised any error
		return eval.Leaf{Shape: shapeInMemory(n.Data), Values: numbers}, true
	case expr.Ref:
		return eval.Leaf{Shape: s.Shape(n.Var)}, true
	}
	return eval.BindCells(n)
}
