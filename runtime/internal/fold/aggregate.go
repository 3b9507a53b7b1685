package fold

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// computeAggregates computes the aggregates of data in some formulas, together where it can.
func (s *Store) computeAggregates(formulas []*expr.Node) {
	var nodes []*expr.Node
	var jobs []*rowJob
	var totals []*moments
	for _, n := range expr.Find(expr.Aggregate, formulas...) {
		if s.aggregates[n] != nil || n.Has(expr.Unknowns) {
			continue
		}
		total, terms := newMoments(), &compiler.Factor{Span: s.Model.Spans[n]}
		for _, length := range n.Args[1:] {
			terms.Domain = append(terms.Domain, expr.Axis{From: s.Model.Graph.Const(1), To: length})
		}
		sieve := s.NewSieve(terms, n.Args[:1]).forAggregate()
		job := &rowJob{domain: terms.Domain, formulas: sieve.formulas, newConsumer: func() consumer {
			return &momentFolder{sieve.newSifter(), newMoments(), total}
		}}
		nodes, jobs, totals = append(nodes, n), append(jobs, job), append(totals, total)
	}
	if len(jobs) == 0 {
		return
	}
	s.Run(jobs...)
	for k, n := range nodes {
		value := totals[k].value(n.Text)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			fault.Raise(s.Model.Source.Errorf(s.Model.Spans[n], "%s is undefined", n).
				WithHint("It needs a value that is not missing, or two for var and sd, and it has %v.",
					totals[k].count))
		}
		s.aggregates[n] = s.Model.Graph.Const(value)
	}
}

// Unrolled returns a formula with its aggregates of unknowns written out.
func (s *Store) Unrolled(n *expr.Node) *expr.Node {
	return expr.NewRewriter(s.replaceUnrolled).Rewrite(n)
}

func (s *Store) replaceUnrolled(n *expr.Node) *expr.Node {
	switch {
	case n.Op == expr.Aggregate && n.Has(expr.Unknowns):
		return s.unroll(n)
	case !n.Has(expr.Pending):
		return n
	}
	return nil
}

// unroll writes out an aggregate of unknowns, now that its length is known.
func (s *Store) unroll(n *expr.Node) *expr.Node {
	const mostTerms = 1_000_000
	lengths, terms := make([]int, len(n.Args)-1), 1.0
	for k, length := range n.Args[1:] {
		lengths[k] = s.Whole(length)
		terms *= float64(lengths[k])
	}
	if terms < 1 || terms > mostTerms {
		fault.Raise(s.Model.Source.Errorf(s.Model.Spans[n], "%s has %s terms", n, expr.FormatNumber(terms)).
			WithHint("A sum, mean or extreme of unknowns takes from 1 to %d.", mostTerms))
	}
	return expr.Unroll(s.Model.Graph, n.Text, expr.Terms(s.Resolve(n.Args[0]), lengths))
}

// moments holds what any aggregate needs of some numbers. squares is about their mean.
type moments struct {
	count, squares, least, greatest float64
	sum                             dd.Float
}

func newMoments() *moments { return &moments{least: math.Inf(1), greatest: math.Inf(-1)} }

func (m *moments) mean() dd.Float { return m.sum.Div(dd.From(m.count)) }

// merge adds the squares of two sets, and d²·n₁n₂/(n₁+n₂), where d lies between their means.
func (m *moments) merge(other *moments) {
	if m.count > 0 && other.count > 0 {
		gap := m.mean().Sub(other.mean()).Float64()
		m.squares += gap * gap * m.count * other.count / (m.count + other.count)
	}
	m.count, m.squares, m.sum = m.count+other.count, m.squares+other.squares, m.sum.Add(other.sum)
	m.least, m.greatest = min(m.least, other.least), max(m.greatest, other.greatest)
}

func (m *moments) value(function string) float64 {
	switch {
	case function == "sum":
		return m.sum.Float64()
	case m.count == 0:
		return math.NaN()
	case function == "mean":
		return m.mean().Float64()
	case function == "var":
		return m.squares / (m.count - 1)
	case function == "min":
		return m.least
	}
	return m.greatest
}

type momentFolder struct {
	sifter       *sifter
	chunk, total *moments
}

func (f *momentFolder) Add(block *computedBlock) error {
	sifted, err := f.sifter.sift(block, 1)
	if err != nil {
		return err
	}
	m := newMoments()
	for _, x := range sifted.columns[0] {
		m.count, m.sum, m.least, m.greatest = m.count+1, m.sum.AddFloat(x), min(m.least, x), max(m.greatest, x)
	}
	mean := m.mean()
	for _, x := range sifted.columns[0] {
		deviation := x - mean.Hi - mean.Lo
		m.squares += deviation * deviation
	}
	f.chunk.merge(m)
	return nil
}

func (f *momentFolder) Finish() {}

func (f *momentFolder) Merge() error {
	f.total.merge(f.chunk)
	f.chunk = newMoments()
	return nil
}
