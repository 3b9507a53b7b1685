package linalg

// One kernel does all the float64 products of matrices: it takes the dot products of tileHeight vectors with
// tileWidth others, whose lengths are a multiple of tileStep.
const tileHeight, tileWidth, tileStep = 4, 3, 4

// tileSums holds at [j][i] the dot product of the i-th vector of a with the j-th of b.
type tileSums = [tileWidth][tileHeight]float64

// multiplyTile fills sums. In a and in b, the vectors start a stride apart.
func multiplyTile(a, b []float64, stride, length int, sums *tileSums) {
	if length == 0 {
		*sums = tileSums{}
		return
	}
	processorTile(a[:(tileHeight-1)*stride+length], b[:(tileWidth-1)*stride+length], stride, length, sums)
}

func portableTile(a, b []float64, stride, length int, sums *tileSums) {
	vector := func(m []float64, i int) []float64 { return m[i*stride:][:length] }
	a0, a1, a2, a3 := vector(a, 0), vector(a, 1), vector(a, 2), vector(a, 3)
	for j := range sums {
		var s0, s1, s2, s3 float64
		for r, x := range vector(b, j) {
			s0, s1, s2, s3 = s0+a0[r]*x, s1+a1[r]*x, s2+a2[r]*x, s3+a3[r]*x
		}
		sums[j] = [tileHeight]float64{s0, s1, s2, s3}
	}
}

func wholeSteps(length int) int { return (length + tileStep - 1) / tileStep * tileStep }
