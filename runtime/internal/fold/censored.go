package fold

import (
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// Censoring counts the rows that are known only to lie above a value, below one, or between two.
type Censoring struct{ Above, Below, Between int }

// count takes the codes of compiler.Factor.Censored.
func (c *Censoring) count(codes []float64) {
	for _, code := range codes {
		switch code {
		case 1:
			c.Above++
		case -1:
			c.Below++
		case 2:
			c.Between++
		}
	}
}

func (c *Censoring) add(more Censoring) {
	c.Above, c.Below, c.Between = c.Above+more.Above, c.Below+more.Below, c.Between+more.Between
}

// FoldFactors reduces some statements and folds their rows. Where the codes of censoring turn out to hold −1,
// it starts again with the statistic for that.
func (s *Store) FoldFactors(factors []*compiler.Factor, later []*expr.Node) (all []*Folded) {
	for {
		sites := make([]*conjugacy.Site, len(factors))
		for k, f := range factors {
			sites[k] = s.Reduce(f, false)
		}
		err := fault.Catch(func() { all = s.Fold(sites, later, false) })
		if !slices.ContainsFunc(sites, func(site *conjugacy.Site) bool { return s.isBelow(site.Factor) }) {
			fault.Check(err)
			return all
		}
	}
}

// noteBelow records, from any goroutine, that a statement's rows were refused for their code of censoring.
func (s *Store) noteBelow(f *compiler.Factor, err error) {
	if bad, ok := errors.AsType[*rowFault](err); ok && f.IfBelow != nil && bad.about == f.Censored {
		s.below.Store(f.IfBelow, true)
	}
}

func (s *Store) isBelow(f *compiler.Factor) bool {
	_, noted := s.below.Load(f.IfBelow)
	return noted
}
