package special

import "math"

// Softplus is log(1 + exp(x)), to full relative accuracy.
func Softplus(x float64) float64 {
	one := [1]float64{x}
	SoftplusTo(one[:], one[:])
	return one[0]
}

// SoftplusTo stores the Softplus of each number. It is most of the work of a logistic regression. Without vector
// instructions it is a Taylor series about the nearest point of a table, which needs neither exp nor log.
func SoftplusTo(out, xs []float64) {
	if out = out[:len(xs)]; softplusByFours(out, xs) {
		return
	}
	for row, x := range xs {
		a := math.Abs(x)
		if !(a < softplusReach) {
			t := math.Exp(-a)
			out[row] = max(x, 0) + t*(1-t/2) // the next term, t³/3, is below the rounding
			continue
		}
		k := int(a*softplusSteps + 0.5)
		c, d := &softplusSeries[k], float64(k)/softplusSteps-a
		d2 := d * d
		out[row] = (x+a)/2 + (c[0] + (c[1]*d + d2*(c[2]+c[3]*d+d2*(c[4]+c[5]*d+d2*(c[6]+c[7]*d)))))
	}
}

const (
	softplusReach = 19
	// softplusSteps in each unit leave at most 1/32 to the nearest point, where the term of order 8 is below 1e-16.
	softplusSteps = 16
)

// softplusSeries has the Taylor coefficients at each x = −k/softplusSteps. The first derivative is the logistic
// function s, and the coefficients of that follow from s′ = s − s².
var softplusSeries = func() (table [softplusReach*softplusSteps + 1][8]float64) {
	for k := range table {
		t := math.Exp(-float64(k) / softplusSteps)
		s := [8]float64{t / (1 + t)}
		table[k][0] = math.Log1p(t)
		for n := range 7 {
			square := 0.0
			for j := range n + 1 {
				square += s[j] * s[n-j]
			}
			s[n+1], table[k][n+1] = (s[n]-square)/float64(n+1), s[n]/float64(n+1)
		}
	}
	return table
}()
