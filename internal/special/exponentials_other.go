//go:build !amd64 || purego

package special

func expByFours(_, _ []float64) bool      { return false }
func softplusByFours(_, _ []float64) bool { return false }
func logByFours(_, _ []float64) bool      { return false }
