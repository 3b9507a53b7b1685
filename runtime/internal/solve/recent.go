package solve

import (
	"slices"
	"sync"
)

// recent returns a function that remembers the few results that were last asked for. It is safe for concurrent
// use, and callers that ask for one key at the same time share the work.
func recent[K comparable, T any](kept int, compute func(K) T) func(K) T {
	var mutex sync.Mutex
	var order []K
	results := map[K]func() T{}
	return func(key K) T {
		mutex.Lock()
		result := results[key]
		if result == nil {
			result = sync.OnceValue(func() T { return compute(key) })
			results[key] = result
		} else {
			at := slices.Index(order, key)
			order = slices.Delete(order, at, at+1)
		}
		if order = append(order, key); len(order) > kept {
			delete(results, order[0])
			order = slices.Delete(order, 0, 1)
		}
		mutex.Unlock()
		return result()
	}
}
