package tabular

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// chunkReader is one goroutine's part in a scan.
type chunkReader interface {
	// claim takes the next chunk, and says whether more may follow. Calls never overlap.
	claim(ctx context.Context) (more bool, err error)
	// feed gives the claimed chunk to the worker.
	feed(ctx context.Context, worker Worker) error
	// settle ends the chunk, and can reword its error. Calls never overlap, and come in order.
	settle(err error) error
}

// scan is what the goroutines of one Scan share.
type scan struct {
	stop context.CancelFunc

	claiming  sync.Mutex
	claimed   int
	exhausted bool

	merging  sync.Mutex
	turn     sync.Cond
	merged   int
	ended    bool
	err      error
	panicked any
}

// scanChunks reads one chunk or more. It starts goroutines only once it knows of a second.
func scanChunks(ctx context.Context, newReader func() chunkReader, newWorker func() Worker) error {
	inner, stop := context.WithCancel(ctx)
	defer stop()
	s := &scan{stop: stop}
	s.turn.L = &s.merging
	var helpers sync.WaitGroup
	s.work(inner, newReader(), newWorker(), func() {
		for range runtime.GOMAXPROCS(0) - 1 {
			reader, worker := newReader(), newWorker()
			helpers.Go(func() { s.work(inner, reader, worker, nil) })
		}
	})
	helpers.Wait()
	if s.panicked != nil {
		panic(s.panicked)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.err
}

func (s *scan) work(ctx context.Context, reader chunkReader, worker Worker, startHelpers func()) {
	defer func() {
		if value := recover(); value != nil {
			s.merging.Lock()
			defer s.merging.Unlock()
			s.panicked = value
			s.end()
		}
	}()
	for ctx.Err() == nil {
		chunk, more, err := s.claim(ctx, reader)
		if chunk < 0 {
			return
		}
		if chunk == 0 && more {
			startHelpers()
		}
		if err == nil {
			err = reader.feed(ctx, worker)
		}
		if err == nil {
			worker.Finish()
		}
		s.merge(chunk, reader, worker, err)
	}
}

// claim returns the number of the chunk that the reader now holds, or -1 if none is left.
func (s *scan) claim(ctx context.Context, reader chunkReader) (chunk int, more bool, err error) {
	s.claiming.Lock()
	defer s.claiming.Unlock()
	if s.exhausted {
		return -1, false, nil
	}
	more, err = reader.claim(ctx)
	s.exhausted = !more || err != nil
	s.claimed++
	return s.claimed - 1, !s.exhausted, err
}

func (s *scan) merge(chunk int, reader chunkReader, worker Worker, err error) {
	s.merging.Lock()
	defer s.merging.Unlock()
	for s.merged != chunk && !s.ended {
		s.turn.Wait()
	}
	if s.ended {
		return
	}
	if s.err = reader.settle(err); s.err == nil {
		s.err = worker.Merge()
	}
	if s.err != nil {
		s.end()
		return
	}
	s.merged++
	s.turn.Broadcast()
}

func (s *scan) end() {
	s.ended = true
	s.stop()
	s.turn.Broadcast()
}

// feeder gives the chunk of a given number to a worker.
type feeder func(ctx context.Context, chunk int, worker Worker) error

// numberedChunks scans a table whose chunks can be read in any order.
type numberedChunks struct {
	count     int
	newFeeder func() feeder
	done      func(chunk int) // may be nil
	next      int
}

func (n *numberedChunks) scan(ctx context.Context, newWorker func() Worker) error {
	if n.count == 0 {
		return ctx.Err()
	}
	return scanChunks(ctx, func() chunkReader { return &numberedReader{all: n, feeder: n.newFeeder()} }, newWorker)
}

type numberedReader struct {
	all    *numberedChunks
	feeder feeder
	chunk  int
}

func (r *numberedReader) claim(context.Context) (bool, error) {
	r.chunk = r.all.next
	r.all.next++
	return r.all.next < r.all.count, nil
}

func (r *numberedReader) feed(ctx context.Context, worker Worker) error {
	return r.feeder(ctx, r.chunk, worker)
}

func (r *numberedReader) settle(err error) error {
	if err == nil && r.all.done != nil {
		r.all.done(r.chunk)
	}
	return err
}

// batch gathers rows for a worker, in one goroutine.
type batch struct {
	table  *schema
	fields []Field
	block  Block
	values []float64 // field f's start at f*stride
	stride int
}

// newBatch makes room for blocks of up to the given number of rows.
func newBatch(table *schema, fields []Field, rows int) batch {
	// The extra cache line keeps the values of one row out of each other's cache set.
	stride := min(rows, BlockRows) + 8
	return batch{
		table: table, fields: fields, stride: stride,
		block: Block{Fields: make([][]float64, len(fields))}, values: make([]float64, stride*len(fields)),
	}
}

func (b *batch) field(f, rows int) []float64 {
	return b.values[f*b.stride:][:rows:rows]
}

// flush gives the first rows of b.values to the worker.
func (b *batch) flush(ctx context.Context, worker Worker, rows int, place func(*Error, int) error) error {
	for f := range b.fields {
		b.block.Fields[f] = b.field(f, rows)
	}
	return b.deliver(ctx, worker, rows, place)
}

// deliver gives b.block to the worker. If it complains of a row, place says where that is in the file.
func (b *batch) deliver(ctx context.Context, worker Worker, rows int, place func(*Error, int) error) error {
	if err := ctx.Err(); err != nil || rows == 0 {
		return err
	}
	b.block.Rows = rows
	for f, field := range b.fields {
		if field.Labels == nil && field.dates == nil {
			b.table.style.missing.blank(b.block.Fields[f])
		}
	}
	err := worker.Add(&b.block)
	complaint, ok := errors.AsType[*RowError](err)
	if !ok {
		return err
	}
	placed := &Error{File: b.table.Name(), Message: complaint.Error(), Err: complaint.Err}
	if complaint.Field >= 0 {
		placed = placed.atColumn(b.table.Columns(), b.fields[complaint.Field].Column)
	}
	return place(placed, complaint.Row)
}

// rowsAfter places a block's errors, given how many rows came before it.
func rowsAfter(before int) func(*Error, int) error {
	return func(e *Error, row int) error { return e.atRow(before + row + 1) }
}
