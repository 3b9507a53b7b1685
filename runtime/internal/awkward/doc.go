// Package awkward holds only tests. They make small models with awkward parts from a seed, run them through the
// public API, and check each number against brute force that uses nothing but the standard library.
//
//	go test ./runtime/internal/awkward -v -timeout 1h -models 5000 -first 0
//
// A number must be right or withheld, or its model refused. A failure prints the model with the right values, and
// -first SEED -models 1 repeats it.
//
// To add a kind of model, write a function that returns a model and list it in kinds. The model's truth can come from
// a formula, or from a joint, which integrates a density of one or two numbers.
package awkward
