package fold

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// Fixed returns the elements of an unknown that the model gives a value. Parts may overlap where they agree.
func (s *Store) Fixed(v *expr.Variable) map[int]float64 {
	if len(v.Fixed) == 0 || s.fixed[v] != nil {
		return s.fixed[v]
	}
	fixed := map[int]float64{}
	for _, part := range v.Fixed {
		columns := s.Columns(part.Domain, append(slices.Clone(part.Ref.Args), part.Value)...)
		for row, value := range columns[len(columns)-1] {
			at := 0
			for k, length := range s.Shape(v) {
				position := columns[k][row]
				if !(position >= 1 && position <= float64(length)) || position != math.Trunc(position) {
					fault.Raise(s.Model.Source.Errorf(part.Span, "%s has no element %s",
						v.Name, expr.FormatNumber(position)))
				}
				at = at*length + int(position) - 1
			}
			if math.IsNaN(value - value) {
				fault.Raise(s.Model.Source.Errorf(part.Span, "%s must be fixed to a finite number",
					s.ElementName(v, at)))
			}
			if earlier, twice := fixed[at]; twice && earlier != value {
				fault.Raise(s.Model.Source.Errorf(part.Span, "%s is fixed twice, to %s and to %s",
					s.ElementName(v, at), expr.FormatNumber(earlier), expr.FormatNumber(value)).
					WithHint("Fixed parts can overlap only where they agree."))
			}
			fixed[at] = value
		}
	}
	s.fixed[v] = fixed
	return fixed
}
