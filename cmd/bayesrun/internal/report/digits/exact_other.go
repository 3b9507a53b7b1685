//go:build !amd64 || purego

package digits

func findByFours([]Exact) int { return 0 }
