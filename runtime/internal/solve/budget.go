package solve

import (
	"errors"
	"sync/atomic"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// budget counts the evaluations of a Problem's densities.
type budget struct {
	spent atomic.Int64
	limit int64 // or 0 for none
}

var errOverBudget = errors.New("this would take far longer than the fit did")

func (b *budget) spend() {
	if b.spent.Add(1) > b.limit && b.limit > 0 {
		fault.Raise(errOverBudget)
	}
}

// SolveAside solves a plan whose answer is not worth much more work than all before it. It raises an error past that.
func (p *Problem) SolveAside(plan *planning.Plan) *Solution {
	const times, always = 3, 5000 // a small grid is always allowed
	p.budget.limit = (1+times)*p.budget.spent.Load() + always
	defer func() { p.budget.limit = 0 }()
	return p.Solve(plan)
}
