package fold

import (
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
)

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
