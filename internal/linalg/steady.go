package linalg

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// steadyBlock is a block's share of the system at a shared weight of 1. With a small shared Gram matrix,
// it has a share for each entry of that.
type steadyBlock struct {
	once   sync.Once
	shares []share
}

// A share is a system without the zeros at its ends.
type share struct {
	start int
	exact []dd.Float
	fast  []float64
}

// worthKeeping reports whether adding a whole system costs less than assembling a block again.
func (p *Pattern) worthKeeping(b Block) bool {
	const slotsPerProduct = 16 // a slot of a share is so much cheaper than one product that must find its own
	return b.Cells*len(b.Terms)*len(b.Terms) > p.Size()/slotsPerProduct
}

func (p *Pattern) addSteady(into destination, b int, values Values) {
	steady, weight, entries := &p.steady[b], 1.0, values.Gram
	if len(values.Weights) == 1 {
		weight = values.Weights[0]
	}
	byEntry := len(entries) == Packed(p.blocks[b].Features) && p.blocks[b].Features <= MostSteadyFeatures
	if !byEntry {
		entries = []dd.Float{dd.From(1)}
	}
	steady.once.Do(func() {
		unit := values
		if len(values.Weights) == 1 {
			unit.Weights = []float64{1}
		}
		for k := range entries {
			if byEntry {
				unit.Gram = make([]dd.Float, len(entries))
				unit.Gram[k] = dd.From(1)
			}
			steady.shares = append(steady.shares, p.shareOf(p.blocks[b], unit))
		}
	})
	fault.Check(p.ctx.Err()) // which may have cut another goroutine's work on the shares short
	for k, share := range steady.shares {
		if scale := entries[k].MulFloat(weight); into.fast != nil {
			floats.AddScaled(into.fast[share.start:][:len(share.fast)], scale.Hi, share.fast)
		} else {
			dd.AddScaled(into.exact[share.start:], scale, share.exact)
		}
	}
}

func (p *Pattern) shareOf(block Block, values Values) share {
	whole := make([]dd.Float, p.Size())
	p.addBlock(destination{exact: whole}, block, values)
	start, end := 0, len(whole)
	for end > 0 && whole[end-1].Hi == 0 {
		end--
	}
	for start < end && whole[start].Hi == 0 {
		start++
	}
	s := share{start: start, exact: slices.Clone(whole[start:end]), fast: make([]float64, end-start)}
	for k, x := range s.exact {
		s.fast[k] = x.Hi
	}
	return s
}
