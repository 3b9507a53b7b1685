package linalg

import (
	"context"
	"errors"
	"slices"
	"testing"
)

// withPrior starts a system whose n unknowns are each standard normal.
func withPrior(n int) *system {
	s := &system{n: n}
	s.addRows(n, 1, plus(run(0, n)...))
	return s
}

func nested(leaves, fan int) *system {
	parents := leaves / fan
	s := withPrior(1 + parents + leaves)
	s.addRows(parents, 1, plus(run(1, parents)...), minus(0))
	s.addRows(leaves, 1, plus(run(1+parents, leaves)...),
		minus(indexes(leaves, func(i int) int { return 1 + i/fan })...), offset(1))
	return s
}

func crossed(small, large, rows int) *system {
	rng, s := seeded(1), withPrior(1+small+large)
	s.addRows(rows, 1, plus(0), plus(indexes(rows, func(int) int { return 1 + rng.IntN(small) })...),
		plus(indexes(rows, func(int) int { return 1 + small + rng.IntN(large) })...),
		offset(normals(rng, rows, 0, 1)...))
	return s
}

// seasonal has a smooth trend, a season of 12 steps and some regression coefficients.
func seasonal(steps, coefficients int) *system {
	rng, s := seeded(1), withPrior(2*steps+coefficients)
	s.addRows(steps-2, 1, plus(run(0, steps-2)...), term{run(1, steps-2), []float64{-2}}, plus(run(2, steps-2)...))
	s.addRows(steps-11, 1, generate(12, func(lag int) term { return plus(run(steps+lag, steps-11)...) })...)
	terms := generate(coefficients, func(k int) term { return term{run(2*steps+k, 1), normals(rng, steps, 0, 1)} })
	s.addRows(steps, 1, append(terms, plus(run(0, steps)...), plus(run(steps, steps)...),
		offset(normals(rng, steps, 0, 1)...))...)
	return s
}

func dense(n int) *system {
	s := withPrior(n)
	s.addRows(1, 1, append(generate(n, func(u int) term { return plus(int32(u)) }), offset(1))...)
	return s
}

func TestStructuredSystems(t *testing.T) {
	for name, s := range map[string]*system{"nested": nested(40, 5), "crossed": crossed(8, 50, 150),
		"seasonal": seasonal(40, 2)} {
		t.Run(name, func(t *testing.T) { s.matchReference(t, 1e-14) })
	}
}

func TestFactorsStaySparse(t *testing.T) {
	for name, c := range map[string]struct {
		system     *system
		perUnknown float64 // slots, the diagonal included
	}{
		"independent": {withPrior(20000), 1.01},
		"chain":       {localLevel(20000, 0, 1), 2.01},
		"groups":      {varyingIntercepts(20000, 0, 1), 3.01},
		"nested":      {nested(20000, 100), 2.01},
		"seasonal":    {seasonal(10000, 3), 18},
		"crossed":     {crossed(300, 5000, 50000), 22},
	} {
		pattern, err := Analyze(context.Background(), c.system.n, c.system.blocks)
		if err != nil {
			t.Fatal(err)
		}
		if got := float64(pattern.slots()) / float64(c.system.n); got > c.perUnknown {
			t.Errorf("%s: %.2f slots per unknown, want at most %v", name, got, c.perUnknown)
		}
	}
}

func TestTooDense(t *testing.T) {
	// No cell of the second system is too large, but each pair of unknowns shares one.
	const third = MaxDense/3 + 1
	overlapping := &system{n: 3 * third}
	overlapping.addRows(3, 1, generate(2*third, func(k int) term {
		return plus(indexes(3, func(cell int) int { return (cell*third + k) % overlapping.n })...)
	})...)
	for _, s := range []*system{dense(MaxDense + 1), overlapping} {
		var tooDense *TooDenseError
		if _, err := Analyze(context.Background(), s.n, s.blocks); !errors.As(err, &tooDense) || tooDense.Size != s.n {
			t.Errorf("got the error %v for %d coupled unknowns", err, s.n)
		}
	}
	if _, err := Analyze(context.Background(), MaxDense, dense(MaxDense).blocks); err != nil {
		t.Error(err)
	}
}

func TestSubtreesThatAreAskedForStayOutOfTheCorner(t *testing.T) {
	const groups, items = 100, 20 // every group has every item
	block := Block{Cells: groups * items, Features: 1, Terms: make([]Term, 2), Subtrees: 3}
	for cell := range int32(block.Cells) {
		block.Terms[0].Unknown = append(block.Terms[0].Unknown, items+cell/items)
		block.Terms[1].Unknown = append(block.Terms[1].Unknown, cell%items)
	}
	p, err := Analyze(t.Context(), groups+items, []Block{block})
	if err != nil {
		t.Fatal(err)
	}
	// The last groups are as much a hub as the items are.
	if got := len(p.Subtrees(block.Subtrees)); got < groups-items {
		t.Errorf("%d groups are subtrees, want at least %d", got, groups-items)
	}
}

func TestUnknownsThatAreListedFirstAreEliminatedFirst(t *testing.T) {
	s := nested(40, 5)
	first := run(1+40/5, 40)
	s.blocks[0].First = first
	p, err := Analyze(t.Context(), s.n, s.blocks)
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Order()[:len(first)]; !slices.Equal(got, first) {
		t.Errorf("the order starts with %v, want %v", got, first)
	}
	s.matchReference(t, 1e-14)
}
