package summary

import (
	"fmt"
	"slices"
	"strings"
)

// Combine returns the batches, inputs, arrays and overlaps of all the files' rows together, and no statements. Their
// constants must agree, except for the names that are overridden.
func Combine(files []*File, overridden []string) (*File, error) {
	all := &File{Name: joinNames(files)}
	places, from := map[string]int{}, map[string]*File{}
	for _, f := range files {
		all.Batches, all.Inputs = append(all.Batches, f.Batches...), append(all.Inputs, f.Inputs...)
		for pair, rows := range f.Overlaps {
			all.AddOverlap(pair, rows)
		}
		for _, a := range f.Arrays {
			at, seen := places[a.Name]
			switch {
			case !seen:
				places[a.Name], from[a.Name], all.Arrays = len(all.Arrays), f, append(all.Arrays, a.clone())
			case all.Arrays[at].HasRows() && !a.HasRows(): // the earlier files' model had no use for its value
				from[a.Name], all.Arrays[at] = f, a.clone()
			case !all.Arrays[at].extend(a) && !slices.Contains(overridden, a.Name):
				return nil, refusal(f.Name, "It must be the same for all the rows. --set overrides both values.",
					"%s has another value here than in %s", a.Name, from[a.Name].Name)
			}
		}
	}
	all.Batches = all.Batches[max(0, len(all.Batches)-mostBatches):]
	for k := range all.Arrays {
		slices.Sort(all.Arrays[k].Labels)
		all.Arrays[k].Labels = slices.Compact(all.Arrays[k].Labels)
	}
	return all, nil
}

func (a *Array) clone() Array {
	copied := *a
	copied.Shape, copied.Labels = slices.Clone(a.Shape), slices.Clone(a.Labels)
	return copied
}

// extend adds the same name's part in another file, and reports whether the two agree.
func (a *Array) extend(other Array) bool {
	switch {
	case a.HasRows() != other.HasRows():
		return true
	case a.Kind == Constant || other.Kind == Constant:
		return a.Line() == other.Line()
	case len(a.Shape) > 0 && len(other.Shape) > 0:
		a.Shape[0] += other.Shape[0]
	}
	a.IsText, a.Labels = a.IsText || other.IsText, append(a.Labels, other.Labels...)
	return true
}

func joinNames(files []*File) string {
	const most = 3
	var names []string
	for _, f := range files[:min(len(files), most)] {
		names = append(names, f.Name)
	}
	if len(files) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(files)-most)
	}
	return strings.Join(names, ", ")
}
