package fold

import (
	"cmp"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// AddDesigns gives each GPrior its XᵀX. That is over the rows that its regression used, in however many
// statements, if their statistics hold it. Otherwise it is over all the complete rows.
func (s *Store) AddDesigns(all []*Folded) {
	for _, prior := range all {
		f := prior.Site.Factor
		if !f.Family.Designed {
			continue
		}
		if prior.Design = designOfRegression(f, all); prior.Design != nil {
			continue
		}
		if slices.ContainsFunc(all, func(other *Folded) bool {
			return other.Summarised && DesignPlaces(&other.Site.Spec, f.Design) != nil
		}) {
			fault.Raise(s.Model.Source.Errorf(f.Span, "the summaries do not hold the matrix of this GPrior").
				WithHint("Run the model on its rows."))
		}
		rows := *f
		rows.Domain, rows.Subject = f.DesignRows, s.Model.Graph.Apply(expr.Add, f.Design...)
		rows.Var, rows.Args, rows.Event, rows.Checks = nil, nil, nil, nil
		design := s.Fold([]*conjugacy.Site{{Factor: &rows, Spec: stat.Spec{Features: f.Design}}}, nil, false)[0]
		if prior.Design = design.Cells.Grams; design.Cells.Len == 0 {
			fault.Raise(s.Model.Source.Errorf(f.Span, "the matrix of this GPrior has no complete row"))
		}
	}
}

// DesignPlaces returns where a matrix's columns are among a statistic's features, if it holds their XᵀX.
func DesignPlaces(spec *stat.Spec, columns []*expr.Node) []int {
	places := make([]int, len(columns))
	for k, column := range columns {
		if places[k] = slices.Index(spec.Features, column); places[k] < 0 || spec.Weight != nil {
			return nil
		}
	}
	return places
}

// designOfRegression picks XᵀX out of the Gram matrices of the one response that a GPrior serves, or returns nil.
func designOfRegression(prior *compiler.Factor, all []*Folded) []dd.Float {
	var response *expr.Node
	design := make([]dd.Float, linalg.Packed(len(prior.Design)))
	for _, folded := range all {
		site := folded.Site
		if !site.Factor.Observed() || !slices.Contains(site.Vars, prior.Var) {
			continue
		}
		places := DesignPlaces(&site.Spec, prior.Design)
		if response = cmp.Or(response, site.Factor.Subject); places == nil || response != site.Factor.Subject {
			return nil
		}
		for cell := range folded.Cells.Len {
			gram := folded.Cells.Gram(cell)
			for i, a := range places {
				for j, b := range places[:i+1] {
					design[linalg.Packed(i)+j] = design[linalg.Packed(i)+j].Add(gram[linalg.PackedIndex(a, b)])
				}
			}
		}
	}
	if response == nil {
		return nil
	}
	return design
}
