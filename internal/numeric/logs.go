package numeric

import "math"

// LogSum is log Σ exp(x), for a few numbers of which none is NaN.
func LogSum(logs []float64) float64 {
	top := 0
	for k, x := range logs {
		if x > logs[top] {
			top = k
		}
	}
	if math.IsInf(logs[top], 0) {
		return logs[top]
	}
	sum := 1.0
	for k, x := range logs {
		if k != top {
			sum += math.Exp(x - logs[top])
		}
	}
	return logs[top] + math.Log(sum)
}

// UndefinedLog reports whether the log of a density is NaN or +∞.
func UndefinedLog(logDensity float64) bool { return !(logDensity < math.Inf(1)) }
