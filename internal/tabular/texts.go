package tabular

import (
	"context"

	"github.com/bayesrun/bayesrun/internal/grow"
)

// Texts reads columns as they are written, but for their padding and quotes. A null is empty.
func Texts(ctx context.Context, t Table, columns []int) ([][]string, error) {
	fields, all := make([]Field, len(columns)), make([][]string, len(columns))
	for f, column := range columns {
		fields[f] = Field{Column: column, Labels: NewDictionary()}
		fields[f].Labels.verbatim = true
	}
	err := t.Scan(ctx, fields, func() Worker {
		return &textWorker{fields: fields, chunk: make([][]string, len(fields)), all: all}
	})
	return all, err
}

// appendVerbatim gives a text a new code. It is for a dictionary that only Texts reads, which needs no map.
func (d *Dictionary) appendVerbatim(text []byte) float64 {
	label := string(trimCell(text))
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.labels = append(grow.For(d.labels, 1), label)
	return float64(len(d.labels))
}

// worthCaching reports whether a code may be asked for again. A kept column with very many texts is one of ids.
func (d *Dictionary) worthCaching(code float64) bool {
	const mostRepeated = 1 << 16
	return !d.verbatim || code <= mostRepeated
}

type textWorker struct {
	fields     []Field
	chunk, all [][]string
}

func (w *textWorker) Add(block *Block) error {
	for f, field := range w.fields {
		for _, code := range block.Fields[f] {
			w.chunk[f] = append(w.chunk[f], field.Labels.label(code))
		}
	}
	return nil
}

func (*textWorker) Finish() {}

func (w *textWorker) Merge() error {
	for f := range w.chunk {
		w.all[f], w.chunk[f] = append(grow.For(w.all[f], len(w.chunk[f])), w.chunk[f]...), w.chunk[f][:0]
	}
	return nil
}
