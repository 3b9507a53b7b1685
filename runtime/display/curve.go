package display

import "github.com/bayesrun/bayesrun/runtime/internal/query"

// Curve is an observed statement's fit along one predictor, or along its rows, thinned for plotting.
type Curve struct {
	XName, YName string
	DataX, DataY []float64
	DataRows     int             // before thinning
	X            []float64       // ascending
	Mean         []query.Summary // of the statement's mean, at each X
	Predictive   []query.Summary // of a new observation, at each X
}

// FittedMean is the XName of a Curve that has no one predictor.
const FittedMean = "its fitted mean"

// Unordered reports whether X is the fitted mean itself, so that nothing lies between one X and the next.
func (c Curve) Unordered() bool { return c.XName == FittedMean }
