package tabular

import (
	"math"
	"testing"
)

type idleWorker struct{}

func (idleWorker) Add(*Block) error { return nil }
func (idleWorker) Finish()          {}
func (idleWorker) Merge() error     { return nil }

func digestOf(t *testing.T, columns ...Column) *Digest {
	t.Helper()
	file, err := FromColumns("rows", columns...)
	if err != nil {
		t.Fatal(err)
	}
	table, digests := Digesting(file.Table, []string{"y"})
	if err := table.Scan(t.Context(), nil, func() Worker { return idleWorker{} }); err != nil {
		t.Fatal(err)
	}
	return digests[0]
}

func TestRowHashesDoNotDependOnChunks(t *testing.T) {
	var whole, joined, chunk rowHashes
	for k := range uint64(1000) {
		whole.add(mix(k))
		if chunk.add(mix(k)); k%137 == 0 || k == 999 {
			joined.append(chunk)
			chunk = rowHashes{}
		}
	}
	if whole != joined {
		t.Errorf("in chunks the hashes are %v, and whole %v", joined, whole)
	}
}

func TestADigestSeesEveryCellAndRefusesNone(t *testing.T) {
	y := Column{Name: "y", Numbers: []float64{1, math.Inf(1), math.NaN()}}
	first := digestOf(t, y, Column{Name: "note", Labels: []string{"#REF!", "\xff", "5%"}})
	if other := digestOf(t, y,
		Column{Name: "note", Labels: []string{"#REF!", "\xff", "6%"}}); other.Hash() == first.Hash() {
		t.Error("a changed cell leaves the hash as it was")
	}
	if first.Distinctive() {
		t.Error("three rows of so little are taken for distinctive")
	}
	if !digestOf(t, Column{Name: "y", Numbers: []float64{1.8312, 2.0457, 1.6621, 1.9034}}).Distinctive() {
		t.Error("four measurements of five digits are taken for chance")
	}
}
