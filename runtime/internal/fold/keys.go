package fold

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/grow"
)

// Keyer rewrites formulas over some rows into resolved ones in Cells.
type Keyer struct {
	// Keys are the formulas of the data that the Cells stand for.
	Keys []*expr.Node

	store *Store
	keyer *expr.Rewriter
}

// NewKeyer returns a Keyer with no keys.
func NewKeyer(store *Store) *Keyer {
	k := &Keyer{store: store}
	k.keyer = conjugacy.Keyer(0, &k.Keys)
	return k
}

// Rewrite rewrites a formula, and adds the keys that it needs.
func (k *Keyer) Rewrite(n *expr.Node) *expr.Node { return k.store.Resolve(k.keyer.Rewrite(n)) }

// KeyRows holds the keys of some rows. Those with a missing value have none.
type KeyRows struct {
	eval.Inputs
	All     int     // the rows, with or without keys
	Places  []int32 // of the rows that have keys, among All
	LeftOut int     // the rows with a missing value
}

func (r *KeyRows) add(sifted sifted, all int) {
	if r.Columns == nil {
		r.Columns = make([][]float64, len(sifted.columns))
	}
	for k, column := range sifted.columns {
		r.Columns[k] = append(grow.For(r.Columns[k], len(column)), column...)
	}
	r.Places = grow.For(r.Places, sifted.rows)
	for row := range sifted.rows {
		if sifted.kept != nil {
			row = int(sifted.kept[row])
		}
		r.Places = append(r.Places, int32(r.All+row))
	}
	r.Rows, r.All, r.LeftOut = r.Rows+sifted.rows, r.All+all, r.LeftOut+sifted.leftOut
}

// emptied returns no rows, in the same memory.
func (r *KeyRows) emptied() KeyRows {
	for k := range r.Columns {
		r.Columns[k] = r.Columns[k][:0]
	}
	return KeyRows{Inputs: eval.Inputs{Columns: r.Columns}, Places: r.Places[:0]}
}

// Window returns a run of all the rows.
func (r *KeyRows) Window(first, count int) KeyRows {
	from, _ := slices.BinarySearch(r.Places, int32(first))
	to, _ := slices.BinarySearch(r.Places, int32(first+count))
	part := KeyRows{Inputs: eval.Inputs{Rows: to - from}, All: count}
	if count > 0 && to-from == count && int(r.Places[count-1]) == count-1 { // no row is lacking, here or at the start
		part.Places = r.Places[:count]
	} else {
		part.Places = slices.Clone(r.Places[from:to])
		for k := range part.Places {
			part.Places[k] -= int32(first)
		}
	}
	for _, column := range r.Columns {
		part.Columns = append(part.Columns, column[from:to])
	}
	return part
}

// Spread moves the values of the rows that have keys to their places among all, and fills the rest.
func Spread[T any](values []T, places []int32, missing T) {
	for row, kept := len(values)-1, len(places)-1; row > kept; row-- {
		if values[row] = missing; kept >= 0 && int(places[kept]) == row {
			values[row], kept = values[kept], kept-1
		}
	}
}

// Keyed is a formula with the keys of all its rows.
type Keyed struct {
	KeyRows
	Body *expr.Node
}

// NewKeyed computes the keys of an output in all its rows.
func NewKeyed(store *Store, out *compiler.Output) *Keyed {
	k, body := NewKeyer(store), store.Unrolled(out.Body)
	t := &Keyed{Body: k.Rewrite(body)}
	rows := &compiler.Factor{Span: out.Span, Domain: store.OutputDomain(out), Args: []*expr.Node{body}}
	t.KeyRows = store.KeysOver(rows, k.Keys)
	return t
}

// OutputDomain returns the rows of an output. Those of a forecast start after the data.
func (s *Store) OutputDomain(out *compiler.Output) expr.Domain {
	if forecast := s.forecastRange(out.Var); forecast != nil {
		return forecast
	}
	return out.Domain
}

// KeysOver computes keys in every row of a statement.
func (s *Store) KeysOver(f *compiler.Factor, keys []*expr.Node) KeyRows {
	var all KeyRows
	s.EachChunk(f.Domain, []*Sieve{s.NewSieve(f, keys).ForPredictors()}, func(chunks []KeyRows) error {
		chunk := chunks[0]
		block := computedBlock{rows: chunk.Rows, columns: chunk.Columns}
		all.add(sifted{computedBlock: block, kept: chunk.Places, leftOut: chunk.LeftOut}, chunk.All)
		return nil
	})
	return all
}

// EachChunk computes the first formulas of some sieves over a domain, and hands over each chunk of rows in order,
// with a KeyRows for each sieve. Their memory is used again, so to keep one, take swaps it for another.
func (s *Store) EachChunk(domain expr.Domain, sieves []*Sieve, take func(chunks []KeyRows) error) {
	job := &rowJob{domain: domain, ordered: true}
	for _, sieve := range sieves {
		job.formulas = append(job.formulas, sieve.formulas...)
	}
	job.newConsumer = func() consumer {
		g := &keyGatherer{chunks: make([]KeyRows, len(sieves)), take: take}
		for _, sieve := range sieves {
			g.sifters = append(g.sifters, sieve.newSifter())
		}
		return g
	}
	s.Run(job)
}

// keyGatherer gathers the keys of one chunk at a time.
type keyGatherer struct {
	sifters []*sifter
	chunks  []KeyRows
	take    func(chunks []KeyRows) error
}

func (g *keyGatherer) Add(block *computedBlock) error {
	own := *block
	for k, sifter := range g.sifters {
		sifted, err := sifter.sift(&own, sifter.sieve.given)
		if err != nil {
			return err
		}
		g.chunks[k].add(sifted, block.rows)
		own.columns = own.columns[len(sifter.sieve.formulas):]
	}
	return nil
}

func (g *keyGatherer) Finish() {}

func (g *keyGatherer) Merge() error {
	err := g.take(g.chunks)
	for k := range g.chunks {
		g.chunks[k] = g.chunks[k].emptied()
	}
	return err
}
