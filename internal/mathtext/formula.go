// Package mathtext holds mathematics to show, in no particular format.
package mathtext

import (
	"math"
	"slices"
)

// Formula is mathematics to show. It never changes, and is never rearranged: its constructors drop
// only zeros, ones and double reciprocals.
type Formula struct {
	Kind   Kind
	Text   string
	Number float64
	Args   []*Formula
	// Value is the number that the formula stands for, or nil.
	Value *Formula
}

// Kind says what a Formula's fields mean.
type Kind string

// The kinds of formula.
const (
	KindNumber    Kind = "number"
	KindName      Kind = "name"      // Text is a name of the model, or a letter
	KindWords     Kind = "words"     // Text is a phrase or a label
	KindCode      Kind = "code"      // Text is quoted from the model
	KindDots      Kind = "dots"      // what was left out
	KindSum       Kind = "sum"       // of Args
	KindNegation  Kind = "negation"  // of Args[0]
	KindProduct   Kind = "product"   // of Args
	KindFraction  Kind = "fraction"  // Args[0] over Args[1]
	KindPower     Kind = "power"     // Args[0] to the Args[1]
	KindTranspose Kind = "transpose" // of Args[0]
	KindSubscript Kind = "subscript" // Args[0], with the subscript Args[1]
	KindCall      Kind = "call"      // the function Text of Args
	// Text is Σ, ∫ or max, of Args[0], over the range Args[1] if there is one; an ∫ has its variable there
	KindOperator Kind = "operator"
	KindInfix    Kind = "infix"  // Text stands between the Args: = ≠ < ≤ ~ ∝ | , and or where
	KindRow      Kind = "row"    // Args are its entries
	KindMatrix   Kind = "matrix" // Args are its rows
)

// Number returns a number.
func Number(x float64) *Formula { return &Formula{Kind: KindNumber, Number: x} }

// Name returns a name of the model, or a letter.
func Name(name string) *Formula { return &Formula{Kind: KindName, Text: name} }

// Words returns a phrase, such as "prior precision".
func Words(text string) *Formula { return &Formula{Kind: KindWords, Text: text} }

// Code returns text of the model, such as a statement or the name of an element.
func Code(text string) *Formula { return &Formula{Kind: KindCode, Text: text} }

// Dots stands for what was left out.
func Dots() *Formula { return &Formula{Kind: KindDots} }

// Call returns a function or a distribution with its arguments.
func Call(function string, args ...*Formula) *Formula {
	return &Formula{Kind: KindCall, Text: function, Args: args}
}

// Operator returns the Σ, ∫ or max of a formula, over a range that can be nil.
func Operator(symbol string, body, over *Formula) *Formula {
	return &Formula{Kind: KindOperator, Text: symbol, Args: Present(body, over)}
}

// Infix puts a relation, a comma or a bar between those of some formulas that are not nil.
func Infix(symbol string, operands ...*Formula) *Formula {
	switch operands = Present(operands...); len(operands) {
	case 0:
		return nil
	case 1:
		return operands[0]
	}
	return &Formula{Kind: KindInfix, Text: symbol, Args: operands}
}

// List separates formulas with commas, and leaves out the middle of a long list.
func List(items ...*Formula) *Formula { return Infix(",", shortened(items)...) }

// Row returns a vector.
func Row(entries ...*Formula) *Formula { return &Formula{Kind: KindRow, Args: shortened(entries)} }

// Vector returns a vector of some length, of which the first entries are given.
func Vector(length int, entries []float64) *Formula {
	row := &Formula{Kind: KindRow}
	for _, x := range entries {
		row.Args = append(row.Args, Number(x))
	}
	if len(entries) < length {
		row.Args = append(row.Args, Dots())
	}
	return row
}

// Matrix returns a square matrix with some side, of which the top left corner is given.
func Matrix(side int, corner [][]float64) *Formula {
	matrix := &Formula{Kind: KindMatrix}
	for _, row := range corner {
		matrix.Args = append(matrix.Args, Vector(side, row))
	}
	if len(corner) < side {
		matrix.Args = append(matrix.Args,
			&Formula{Kind: KindRow, Args: slices.Repeat([]*Formula{Dots()}, len(corner)+1)})
	}
	return matrix
}

// Present returns the formulas that are not nil.
func Present(formulas ...*Formula) []*Formula {
	return slices.DeleteFunc(slices.Clone(formulas), func(f *Formula) bool { return f == nil })
}

func shortened(items []*Formula) []*Formula {
	const most = 9
	if len(items) <= most {
		return items
	}
	return slices.Concat(items[:most/2], []*Formula{Dots(), items[len(items)-1]})
}

// Is reports whether the formula is the given number.
func (f *Formula) Is(x float64) bool { return f.Kind == KindNumber && f.Number == x }

// flattened opens the operands of one kind, and drops those that change nothing.
func flattened(kind Kind, neutral float64, operands []*Formula) *Formula {
	var args []*Formula
	for _, operand := range operands {
		switch {
		case operand.Kind == kind && operand.Value == nil:
			args = append(args, operand.Args...)
		case !operand.Is(neutral):
			args = append(args, operand)
		}
	}
	switch len(args) {
	case 0:
		return Number(neutral)
	case 1:
		return args[0]
	}
	return &Formula{Kind: kind, Args: shortened(args)}
}

// Sum adds formulas, and leaves out the middle of a long sum.
func Sum(terms ...*Formula) *Formula { return flattened(KindSum, 0, terms) }

// Product multiplies formulas.
func Product(factors ...*Formula) *Formula {
	if slices.ContainsFunc(factors, func(f *Formula) bool { return f.Is(0) }) {
		return Number(0)
	}
	for k, factor := range factors {
		if positive, negative := factor.Unsigned(); negative && factor.Value == nil {
			return Product(slices.Concat(factors[:k], []*Formula{positive}, factors[k+1:])...).Negated()
		}
	}
	return flattened(KindProduct, 1, factors)
}

// Unsigned takes a leading minus off a formula, and reports whether it had one.
func (f *Formula) Unsigned() (*Formula, bool) {
	switch {
	case f.Kind == KindNegation:
		return f.Args[0], true
	case f.Kind == KindNumber && f.Number < 0:
		return Number(-f.Number), true
	}
	return f, false
}

// Negated returns -f.
func (f *Formula) Negated() *Formula {
	if positive, negative := f.Unsigned(); negative && f.Value == nil || f.Is(0) {
		return positive
	}
	return &Formula{Kind: KindNegation, Args: []*Formula{f}}
}

// Plus returns f + other.
func (f *Formula) Plus(other *Formula) *Formula { return Sum(f, other) }

// Minus returns f - other.
func (f *Formula) Minus(other *Formula) *Formula { return Sum(f, other.Negated()) }

// Times returns f·other.
func (f *Formula) Times(other *Formula) *Formula { return Product(f, other) }

// Over returns f/other.
func (f *Formula) Over(other *Formula) *Formula {
	switch {
	case other.Is(1) || f.Is(0):
		return f
	case other.Kind == KindFraction && other.Value == nil:
		return other.Args[1].Times(f).Over(other.Args[0])
	}
	return &Formula{Kind: KindFraction, Args: []*Formula{f, other}}
}

// Raised returns f to a power.
func (f *Formula) Raised(exponent float64) *Formula {
	switch {
	case exponent == 1 || f.Is(1):
		return f
	case exponent == 0.5:
		return Call("sqrt", f)
	}
	return f.To(Number(exponent))
}

// To returns f to a power that is a formula.
func (f *Formula) To(exponent *Formula) *Formula {
	return &Formula{Kind: KindPower, Args: []*Formula{f, exponent}}
}

// Transposed returns fᵀ.
func (f *Formula) Transposed() *Formula { return &Formula{Kind: KindTranspose, Args: []*Formula{f}} }

// Sub returns f with any subscripts.
func (f *Formula) Sub(subscripts ...*Formula) *Formula {
	if len(subscripts) == 0 {
		return f
	}
	return &Formula{Kind: KindSubscript, Args: []*Formula{f, List(subscripts...)}}
}

// Given returns f | conditions.
func (f *Formula) Given(conditions ...*Formula) *Formula { return Infix("|", f, List(conditions...)) }

// Worth returns f standing for a number. NaN says that the number is not known.
func (f *Formula) Worth(x float64) *Formula {
	if math.IsNaN(x) || f.Kind == KindNumber {
		return f
	}
	valued := *f
	valued.Value = Number(x)
	return &valued
}

// mapped returns the formula with parts replaced. replace sees parents first, and returns nil to go on
// to a part's arguments.
func (f *Formula) mapped(replace func(*Formula) *Formula) *Formula {
	if replaced := replace(f); replaced != nil {
		return replaced
	}
	mapped := *f
	mapped.Args = make([]*Formula, len(f.Args))
	for k, arg := range f.Args {
		mapped.Args[k] = arg.mapped(replace)
	}
	return &mapped
}

// WithNumbers returns the formula with a number for each name and sum, or nil if one has no Value.
func (f *Formula) WithNumbers() *Formula {
	complete := true
	worked := f.mapped(func(part *Formula) *Formula {
		switch part.Kind {
		case KindName, KindWords, KindCode, KindDots, KindSubscript, KindOperator:
			complete = complete && part.Value != nil
			if part.Value == nil {
				return part
			}
		}
		return part.Value
	})
	if !complete {
		return nil
	}
	return worked
}

// Equal reports whether two formulas read the same.
func (f *Formula) Equal(other *Formula) bool {
	return f.Kind == other.Kind && f.Text == other.Text && slices.EqualFunc(f.Args, other.Args, (*Formula).Equal) &&
		(f.Number == other.Number || math.Abs(f.Number-other.Number) <= 1e-14*math.Abs(f.Number))
}

// Argument returns a named argument of a distribution.
func Argument(name string, value *Formula) *Formula { return Infix("=", Words(name), value) }

// Follows returns "f ~ distribution".
func (f *Formula) Follows(distribution *Formula) *Formula { return Infix("~", f, distribution) }

// Posterior returns "f | data", also given any other conditions.
func (f *Formula) Posterior(conditions ...*Formula) *Formula {
	return f.Given(append(conditions[:len(conditions):len(conditions)], Words("data"))...)
}
