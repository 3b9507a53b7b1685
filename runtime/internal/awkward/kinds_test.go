package awkward

import "slices"

// kind is one family of awkward models.
type kind struct {
	name string
	make func(r dice) model
	// turns is how often it comes up in each round of seeds. The kinds that cost most have one turn.
	turns int
}

var kinds = []kind{
	{"clusters", farClusters, 6},
	{"frequency", unknownFrequency, 4},
	{"function", functionOfOne, 8},
	{"steps", changePoint, 5},
	{"support", movingBound, 6},
	{"hierarchy", knownErrors, 6},
	{"pair", functionOfTwo, 2},
	{"ties", tiedValues, 1},
	{"roots", severalRoots, 6},
	{"arms", tiedArms, 2},
	{"logistic", nearlySeparated, 1},
	{"window", movingWindow, 1},
	{"many", functionOfMany, 3},
	{"counts", overdispersed, 3},
	{"scales", extremeScales, 6},
	{"product", productOfTwo, 4},
	{"lifetimes", lifetimes, 1},
	{"variances", twoVariances, 1},
	{"rotated", rotated, 1},
	{"component", narrowComponent, 2},
	{"states", hiddenStates, 1},
	{"shift", discreteChange, 2},
	{"recursion", movingAverage, 1},
	{"reflected", reflected, 1},
}

// round lists each kind as often as it has turns. It starts with one of each, so that a short run has them all.
var round = func() (round []kind) {
	for turn, more := 0, true; more; turn++ {
		more = false
		for _, k := range kinds {
			if turn < k.turns {
				round, more = append(round, k), true
			}
		}
	}
	return round
}()

// costly kinds take a second or so, in the solver or in brute force, where most take a hundredth of that.
var costly = []string{"window", "logistic", "pair", "rotated"}

// kindOf takes the kinds in turn. In three rounds of four, a costly kind gives its turn to the one before it.
func kindOf(seed int) kind {
	const everyRounds = 4
	turn := seed % len(round)
	for seed/len(round)%everyRounds != 0 && slices.Contains(costly, round[turn].name) {
		turn--
	}
	return round[turn]
}
