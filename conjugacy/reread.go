package conjugacy

// Rereads reports whether a match's Solver reads the sums and maxima of its cells through Env.Columns at each call,
// and keeps none from Bind. When only those change, it then serves without being bound again.
func Rereads(match Match) bool {
	switch match.(type) {
	case *kernel, dirichletMatch:
		return true
	}
	return false
}
