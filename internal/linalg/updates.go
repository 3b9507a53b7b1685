package linalg

import (
	"sync"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// updates lists, for each sparse column, the slots that its elimination changes: those of each of its rows with
// the earlier ones and with itself. Those lie in one row of the corner, and so are near one another in memory.
type updates struct {
	pattern *Pattern
	kept    lists // empty if they would be too many
	// run is how many columns are eliminated before the corner is set aside.
	run int
}

const (
	// mostKeptUpdates is 64 MiB of them.
	mostKeptUpdates = 1 << 24
	shortestRun     = 64
	// A run has so many updates for each entry of the corner, which makes setting that aside a small part of it.
	updatesPerCornerEntry = 32
)

func (p *Pattern) planUpdates() func() *updates {
	return sync.OnceValue(func() *updates {
		u, count := &updates{pattern: p}, 0
		for j := range p.sparse {
			count += Packed(len(p.columns.list(j)))
		}
		if count <= mostKeptUpdates {
			u.kept = newLists(p.sparse, count)
			var slots []int32
			for j := range p.sparse {
				slots = u.find(j, slots[:0])
				u.kept.add(slots)
			}
		}
		u.run = max(shortestRun, min(p.sparse, updatesPerCornerEntry*Packed(p.n-p.sparse)*p.sparse/max(count, 1)))
		return u
	})
}

func (u *updates) find(j int, slots []int32) []int32 {
	fault.Check(u.pattern.ctx.Err())
	rows := u.pattern.columns.list(j)
	for a, i := range rows {
		for _, k := range rows[:a+1] {
			slots = append(slots, int32(u.pattern.slot(int(i), int(k))))
		}
	}
	return slots
}

// An updateReader gives one goroutine the updates of one column at a time.
type updateReader struct {
	*updates
	found []int32
}

func (u *updates) reader() updateReader { return updateReader{updates: u} }

func (r *updateReader) of(j int) []int32 {
	if starts := r.kept.starts; starts != nil {
		return r.kept.items[starts[j]:starts[j+1]]
	}
	return r.search(j)
}

func (r *updateReader) search(j int) []int32 {
	r.found = r.find(j, r.found[:0])
	return r.found
}
