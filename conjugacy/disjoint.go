package conjugacy

// disjointSets is a union–find forest. Each member points toward the least of its set, which leads it.
type disjointSets []int

func newDisjointSets(count int) disjointSets {
	sets := make(disjointSets, count)
	for k := range sets {
		sets[k] = k
	}
	return sets
}

func (s disjointSets) find(k int) (leader int) {
	for s[k] != k {
		s[k] = s[s[k]]
		k = s[k]
	}
	return k
}

func (s disjointSets) join(j, k int) {
	a, b := s.find(j), s.find(k)
	s[max(a, b)] = min(a, b)
}
