package mathtext

// MostRows is how many elements of a long vector a derivation shows.
const MostRows = 8

// Headings returns a table's header of words.
func Headings(titles ...string) []*Formula {
	header := make([]*Formula, len(titles))
	for k, title := range titles {
		header[k] = Words(title)
	}
	return header
}

// Cells returns a table's row of a name and its numbers.
func Cells(name string, numbers ...float64) []*Formula {
	row := []*Formula{Code(name)}
	for _, x := range numbers {
		row = append(row, Number(x))
	}
	return row
}
