package tabular

import "context"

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
	d.labels = append(d.labels, label)
	return float64(len(d.labels))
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
		w.all[f], w.chunk[f] = append(w.all[f], w.chunk[f]...), w.chunk[f][:0]
	}
	return nil
}
