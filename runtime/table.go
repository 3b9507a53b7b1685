package runtime

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/grow"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// keyed rewrites formulas over some rows into resolved ones in Cells, and gathers the keys that those stand for.
type keyed struct {
	store *fold.Store
	keys  []*expr.Node
	keyer *expr.Rewriter
}

func newKeyed(store *fold.Store) *keyed {
	k := &keyed{store: store}
	k.keyer = conjugacy.Keyer(0, &k.keys)
	return k
}

func (k *keyed) rewrite(n *expr.Node) *expr.Node { return k.store.Resolve(k.keyer.Rewrite(n)) }

// keyRows holds the keys of some rows. Those with a missing value have none.
type keyRows struct {
	eval.Inputs
	all     int
	places  []int32 // of the rows that have keys, among all
	leftOut int
}

func (r *keyRows) add(sifted fold.Sifted, all int) {
	if r.Columns == nil {
		r.Columns = make([][]float64, len(sifted.Columns))
	}
	for k, column := range sifted.Columns {
		r.Columns[k] = append(grow.For(r.Columns[k], len(column)), column...)
	}
	r.places = grow.For(r.places, sifted.Rows)
	for row := range sifted.Rows {
		if sifted.Kept != nil {
			row = int(sifted.Kept[row])
		}
		r.places = append(r.places, int32(r.all+row))
	}
	r.Rows, r.all, r.leftOut = r.Rows+sifted.Rows, r.all+all, r.leftOut+sifted.LeftOut
}

// emptied returns no rows, in the same memory.
func (r *keyRows) emptied() keyRows {
	for k := range r.Columns {
		r.Columns[k] = r.Columns[k][:0]
	}
	return keyRows{Inputs: eval.Inputs{Columns: r.Columns}, places: r.places[:0]}
}

// window returns a run of all the rows.
func (r *keyRows) window(first, count int) keyRows {
	from, _ := slices.BinarySearch(r.places, int32(first))
	to, _ := slices.BinarySearch(r.places, int32(first+count))
	part := keyRows{Inputs: eval.Inputs{Rows: to - from}, all: count}
	if count > 0 && to-from == count && int(r.places[count-1]) == count-1 { // no row is lacking, here or at the start
		part.places = r.places[:count]
	} else {
		part.places = slices.Clone(r.places[from:to])
		for k := range part.places {
			part.places[k] -= int32(first)
		}
	}
	for _, column := range r.Columns {
		part.Columns = append(part.Columns, column[from:to])
	}
	return part
}

// spread moves the values of the rows that have keys to their places among all, and fills the rest.
func spread[T any](values []T, places []int32, missing T) {
	for row, kept := len(values)-1, len(places)-1; row > kept; row-- {
		if values[row] = missing; kept >= 0 && int(places[kept]) == row {
			values[row], kept = values[kept], kept-1
		}
	}
}

func noSummary() Summary {
	nan := math.NaN()
	return Summary{Mean: nan, SD: nan, Median: nan, Lower: nan, Upper: nan, Error: nan}
}

// table is a formula with the keys of all its rows.
type table struct {
	keyRows
	body *expr.Node
}

// newTable computes the keys of a formula over a domain.
func newTable(store *fold.Store, out *compiler.Output) *table {
	k, body := newKeyed(store), store.Unrolled(out.Body)
	t := &table{body: k.rewrite(body)}
	t.keyRows = keysOver(store, &compiler.Factor{Span: out.Span, Domain: domainOf(store, out), Args: []*expr.Node{body}}, k.keys)
	return t
}

func domainOf(store *fold.Store, out *compiler.Output) expr.Domain {
	if forecast := store.ForecastRange(out.Var); forecast != nil {
		return forecast
	}
	return out.Domain
}

// keysOver computes keys in every row of a statement.
func keysOver(store *fold.Store, f *compiler.Factor, keys []*expr.Node) keyRows {
	sieve := store.NewSieve(f, keys).ForPredictors()
	var all keyRows
	store.Run(&fold.Job{Domain: f.Domain, Formulas: sieve.Formulas(), Ordered: true, NewConsumer: func() fold.Consumer {
		return &keyGatherer{sifter: sieve.NewSifter(), keys: len(keys), flush: func(chunk keyRows) {
			all.add(fold.Sifted{Block: fold.Block{Rows: chunk.Rows, Columns: chunk.Columns}, Kept: chunk.places, LeftOut: chunk.leftOut}, chunk.all)
		}}
	}})
	return all
}

// keyGatherer gathers the keys of each chunk.
type keyGatherer struct {
	sifter *fold.Sifter
	keys   int
	chunk  keyRows
	// flush takes each chunk, which is valid until it returns.
	flush func(chunk keyRows)
}

func (g *keyGatherer) Add(block *fold.Block) error {
	sifted, err := g.sifter.Sift(block, g.keys)
	if err == nil {
		g.chunk.add(sifted, block.Rows)
	}
	return err
}

func (g *keyGatherer) Finish() {}

func (g *keyGatherer) Merge() error {
	g.flush(g.chunk)
	g.chunk = g.chunk.emptied()
	return nil
}
