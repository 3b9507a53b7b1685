package parallel

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/bayesrun/bayesrun/internal/fault"
)

func TestNestedCallsDoEachPieceOnce(t *testing.T) {
	const side = 40
	var done [side][side]atomic.Int32
	crew := NewCrew(3)
	crew.Each(side, func(i int) { crew.Each(side, func(j int) { done[i][j].Add(1) }) })
	for i := range side * side {
		if times := done[i/side][i%side].Load(); times != 1 {
			t.Fatalf("piece %d was done %d times", i, times)
		}
	}
}

func TestTheLowestErrorIsRaised(t *testing.T) {
	for range 200 {
		err := fault.Catch(func() {
			NewCrew(4).Each(12, func(k int) {
				if k >= 3 {
					fault.Raise(fmt.Errorf("piece %d", k))
				}
			})
		})
		if err == nil || err.Error() != "piece 3" {
			t.Fatalf("got %v, want piece 3", err)
		}
	}
}
