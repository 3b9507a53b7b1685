package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
)

const armsModel = `p[j] ~ Beta(1, 1)
wins ~ Binomial(trials, p[arm])
best[j] = p[j] >= max(p)
`

func (b *bench) armsContest() contest {
	return contest{
		name: "The chance that each of 700 arms is best", peerName: "SciPy, one grid", tolerance: 1e-6,
		prepare: func() (ours, peer sides) {
			file := b.armsFile(700)
			return b.ours("best[arm1]", "run", b.write("arms.bayes", armsModel), "--data", file, "--show", "best"),
				b.script("arms.py", file)
		},
	}
}

// armsFile has rates near 10%, and the first a little higher, so that its chance is not negligible.
func (b *bench) armsFile(arms int) string {
	return b.generate(fmt.Sprintf("arms-%d.csv", arms), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("arm,trials,wins\narm1,1000,140\n"))
		for arm := 2; arm <= arms; arm++ {
			trials, rate, wins := 500+rng.IntN(1000), 0.1+0.01*rng.NormFloat64(), 0
			for range trials {
				if rng.Float64() < rate {
					wins++
				}
			}
			must(fmt.Fprintf(out, "arm%d,%d,%d\n", arm, trials, wins))
		}
	})
}
