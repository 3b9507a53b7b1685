package fold

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// ErrNoRows is the cause of the error for a table that has only its header.
var ErrNoRows = errors.New("it has a header, but no rows")

const firstIndex expr.IndexSet = 1

// isField reports whether a node is the current row's value in a column of a table.
func isField(n *expr.Node, t *expr.Table) bool {
	if n.Op == expr.Lookup {
		n = n.Args[0]
	}
	return n.Op == expr.Read && n.Data.Table == t && n.Args[0].Op == expr.Index && n.Args[0].Slot == 0
}

// streamedTable returns the table whose rows a job can take one at a time, if there is one.
func streamedTable(job *rowJob) *expr.Table {
	if len(job.domain) == 0 || !job.domain[0].From.Is(1) || job.domain[0].To.Op != expr.Rows ||
		job.ordered && len(job.domain) > 1 {
		return nil
	}
	t := job.domain[0].To.Table
	expr.Walk(func(n *expr.Node) bool {
		if n.Op == expr.Index && n.Slot == 0 {
			t = nil
		}
		return t != nil && n.Uses(firstIndex) && !isField(n, t)
	}, job.formulas...)
	return t
}

// streamResolver resolves all but a table's fields. A label keeps its code where it is only compared.
func (s *Store) streamResolver(t *expr.Table) *expr.Rewriter {
	g := s.Model.Graph
	coded := func(n *expr.Node) *expr.Node {
		switch {
		case n.Op == expr.Label:
			return g.Const(s.labelSet(n.Dim).literalCode(n.Text))
		case n.Op == expr.Lookup && isField(n, t):
			return n
		}
		return nil
	}
	var r *expr.Rewriter
	r = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case !n.Uses(firstIndex):
			return s.Resolve(n)
		case n.Op == expr.Equal || n.Op == expr.NotEqual:
			if a, b := n.Args[0], n.Args[1]; a.Dim != nil && b.Dim != nil && a.Dim.Root() == b.Dim.Root() &&
				coded(a) != nil && coded(b) != nil {
				return coded(a).Map(n.Op, coded(b))
			}
		case n.Op == expr.Present && isField(n.Args[0], t):
			return n
		case n.Op == expr.Lookup && isField(n, t):
			set := s.labelSet(n.Dim)
			set.sorted()
			return g.Make(expr.Read, expr.Attr{Data: s.array(n.Args[0].Data.Name, set.byCode, len(set.byCode))}, n)
		case isField(n, t):
			return n
		case n.Op == expr.Read || n.Op == expr.Lookup || n.Op == expr.Estimate:
			// The array is resolved at placeholders, and then given its real subscripts.
			array, subscripts := n, n.Args
			if n.Op == expr.Lookup {
				array, subscripts = n.Args[0], n.Args[0].Args
			}
			array = g.Make(array.Op, array.Attr, slices.Repeat([]*expr.Node{g.Index(0)}, len(subscripts))...)
			if n.Op == expr.Lookup {
				array = g.Make(n.Op, n.Attr, array)
			}
			return g.Make(expr.Read, s.Resolve(array).Attr, r.RewriteAll(subscripts)...)
		}
		return nil
	})
	return r
}

// streamJob is a job made ready for a scan. Its program's columns are the inner indexes, then the fields.
type streamJob struct {
	*rowJob
	program *eval.Program
	inner   Box
}

// streamPlan is some jobs made ready for the rows of one table. It never changes.
type streamPlan struct {
	model  *lang.Source
	jobs   []streamJob
	fields []source
}

func (s *Store) stream(t *table, jobs []*rowJob, last bool) {
	plan := s.planStream(t, jobs)
	s.scan(t, plan.fields, last, func() tabular.Worker {
		return plan.newWorker(func(job int) consumer { return jobs[job].newConsumer() })
	})
}

func (s *Store) planStream(t *table, jobs []*rowJob) *streamPlan {
	resolver := s.streamResolver(&t.Table)
	var fields []source
	var ready []streamJob
	for _, job := range jobs {
		formulas := slices.Clone(job.formulas)
		for k, formula := range formulas {
			if !job.takesCodes || formula.Op != expr.Lookup || !isField(formula, &t.Table) {
				formulas[k] = resolver.Rewrite(formula)
			}
		}
		program := eval.Compile(formulas, func(n *expr.Node) (eval.Leaf, bool) {
			switch {
			case n.Op == expr.Index:
				return eval.Leaf{Column: n.Slot - 1}, true
			case !isField(n, &t.Table):
				return s.Bind(n)
			case !slices.Contains(fields, sourceOf(n)):
				fields = append(fields, sourceOf(n))
			}
			return eval.Leaf{Column: expr.MaxAxes + slices.Index(fields, sourceOf(n))}, true
		})
		ready = append(ready, streamJob{job, program, s.Box(job.domain[1:])})
	}
	return &streamPlan{s.Model.Source, ready, fields}
}

func (p *streamPlan) newWorker(newConsumer func(job int) consumer) *streamWorker {
	w := &streamWorker{streamPlan: p, columns: make([][]float64, expr.MaxAxes+len(p.fields))}
	for k, job := range p.jobs {
		w.runners, w.consumers = append(w.runners, job.program.NewRunner()), append(w.consumers, newConsumer(k))
	}
	return w
}

type streamWorker struct {
	*streamPlan
	results   computedBlock
	runners   []*eval.Runner
	consumers []consumer
	columns   [][]float64
}

func (w *streamWorker) Add(block *tabular.Block) error {
	copy(w.columns[expr.MaxAxes:], block.Fields)
	for k, job := range w.jobs {
		for inner := range job.inner.Size {
			job.inner.indexes(inner, 1, w.columns)
			w.results = computedBlock{
				rows: block.Rows, columns: w.runners[k].Run(eval.Inputs{Rows: block.Rows, Columns: w.columns}),
			}
			if err := w.consumers[k].Add(&w.results); err != nil {
				return w.placed(err)
			}
		}
	}
	return nil
}

// placed turns a rowFault into an error that the scan gives a file, line and column.
func (w *streamWorker) placed(err error) error {
	bad := new(rowFault)
	if !errors.As(err, &bad) {
		return err
	}
	field := -1
	if about := tableSources([]*expr.Node{bad.about}); len(about) > 0 {
		field = slices.Index(w.fields, about[0])
	}
	diagnostic, model := bad.word(""), w.model
	line, _ := model.Position(diagnostic.Span.Start)
	message := fmt.Sprintf("%s (%s, line %d)", diagnostic.Message, model.Name, line)
	if diagnostic.Hint != "" {
		message += "\n" + diagnostic.Hint
	}
	return &tabular.RowError{Row: bad.row, Field: field, Err: errors.New(message)}
}

func (w *streamWorker) Finish() {
	for _, consumer := range w.consumers {
		consumer.Finish()
	}
}

func (w *streamWorker) Merge() error {
	for _, consumer := range w.consumers {
		if err := consumer.Merge(); err != nil {
			return err
		}
	}
	return nil
}

// scan reads a table's rows. It counts them, and gathers any of the model's labels that are still unread.
func (s *Store) scan(t *table, sources []source, last bool, newWorker func() tabular.Worker) {
	sources = slices.Clone(sources)
	for _, dim := range s.labelledDims() {
		for _, d := range dim.LabelSources {
			if d.Table == &t.Table && !s.labelSet(dim).read[d] && !slices.Contains(sources, source{d, dim}) {
				sources = append(sources, source{d, dim})
			}
		}
	}
	fields, sets := make([]tabular.Field, len(sources)), make([]*labelSet, len(sources))
	for k, from := range sources {
		if fields[k].Column = from.data.Column; from.dim != nil {
			sets[k] = s.labelSet(from.dim)
			if sets[k].read[from.data] = true; from.data.Of == nil {
				fields[k].Labels = sets[k].dictionary
			}
		}
	}
	if _, scanned := s.rowCounts[&t.Table]; !scanned && !last {
		for _, file := range t.files {
			fault.Check(file.Spool())
		}
	}
	rows := 0
	fault.Check(s.rowsOf(t).Scan(s.ctx, fields, func() tabular.Worker {
		return withDateParts(&counter{Worker: newWorker(), sets: sets, total: &rows}, sources, sets)
	}))
	if rows == 0 {
		fault.Raise(&tabular.Error{File: t.Name, Message: ErrNoRows.Error(), Err: ErrNoRows})
	}
	s.rowCounts[&t.Table] = rows
}

type counter struct {
	tabular.Worker
	sets  []*labelSet // of each field, or nil
	chunk int
	total *int
}

func (c *counter) Add(block *tabular.Block) error {
	c.chunk += block.Rows
	for k, set := range c.sets {
		if set != nil {
			set.notice(block.Fields[k])
		}
	}
	return c.Worker.Add(block)
}

func (c *counter) Merge() error {
	*c.total, c.chunk = *c.total+c.chunk, 0
	return c.Worker.Merge()
}
