package derivation

import "github.com/bayesrun/bayesrun/internal/mathtext"

// Formula is mathematics to show. Its methods Plus, Minus, Times, Over, Raised, Sub and Given build larger ones.
//
// It is a tree, with a Text, a Number and Args. Its Kind says what they mean: "number", "name", "words", "code",
// "dots", "sum", "negation", "product", "fraction", "power", "transpose", "subscript", "call", "operator" (Σ, ∫ or
// max), "infix" (a relation or a comma), "row" or "matrix".
type Formula = mathtext.Formula

// Number returns a number.
func Number(x float64) *Formula { return mathtext.Number(x) }

// Name returns a name of the model, or a letter.
func Name(name string) *Formula { return mathtext.Name(name) }

// Words returns a phrase, such as "prior precision".
func Words(text string) *Formula { return mathtext.Words(text) }

// Call returns a function or a distribution with its arguments.
func Call(function string, args ...*Formula) *Formula { return mathtext.Call(function, args...) }
