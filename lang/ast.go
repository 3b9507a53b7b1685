package lang

// Span is a half-open range of byte offsets into a Source's text.
type Span struct{ Start, End int }

// Where returns the span itself, so that embedding a Span gives a node its position.
func (s Span) Where() Span { return s }

// File is a parsed model.
type File struct {
	Source     *Source
	Statements []Statement
}

// Statement is one of *Definition, *Draw, *Data, *Expect, *Density, *Rule and *Use.
type Statement interface {
	Where() Span
	statement()
}

// Definition is `Target = Value`. Target is a *Name or an *Index of one.
type Definition struct {
	Span
	Target Expr
	Value  Expr
	Clauses
}

// Name returns the name that is defined, without its subscripts.
func (d *Definition) Name() (name string) {
	Walk(d.Target, func(part Expr) bool {
		if found, ok := part.(*Name); ok && name == "" {
			name = found.Name
		}
		return name == ""
	})
	return name
}

// Draw is `Targets ~ Dist`. A target is any expression; the compiler decides what it may be.
type Draw struct {
	Span
	Targets []Expr
	Dist    *Call
	Clauses
}

// Clauses are the optional `for` and `where` parts of a statement.
type Clauses struct {
	For       []ForRange
	Condition Expr // nil without `where`
}

// ForRange is `Index in From:To`.
type ForRange struct {
	Index    *Name
	From, To Expr
}

// Data is `data "Path"`.
type Data struct {
	Span
	Path string
}

// Expect is `expect Subject = Value`, with an optional `+- tolerance`, or a bound such as `expect Subject > Value`.
type Expect struct {
	Span
	Subject Expr   // a *Call, or the *Name log_evidence
	Bound   string // <, <=, > or >=, or empty for =
	Value   float64
	// Tolerance is the one written, or else half a unit in the last digit of Value as written. A bound has none.
	Tolerance float64
	Written   string // the text after the relation
}

// Density is `logdensity Name(Args) = Formula where Condition`, or the same with logmass.
type Density struct {
	Span
	Name      *Name
	Args      []*Name // the value, and then the parameters
	Discrete  bool    // it is a logmass
	Formula   Expr
	Condition Expr // nil without `where`
}

// Rule is `rule Form = Dist`. The first argument of Dist is the value.
type Rule struct {
	Span
	Form Expr
	Dist *Call
}

// Use is `use "Path"`.
type Use struct {
	Span
	Path string
}

func (*Density) statement()    {}
func (*Rule) statement()       {}
func (*Use) statement()        {}
func (*Definition) statement() {}
func (*Draw) statement()       {}
func (*Data) statement()       {}
func (*Expect) statement()     {}

// Expr is one of the expression nodes below. Parentheses leave no node.
type Expr interface {
	Where() Span
	expr()
}

// Number is a numeric literal, without a sign.
type Number struct {
	Span
	Value float64
}

// Text is a quoted label.
type Text struct {
	Span
	Value string
}

// Name is an identifier, without its backticks.
type Name struct {
	Span
	Name string
}

// Unary is `-X` or `not X`.
type Unary struct {
	Span
	Op string
	X  Expr
}

// Chain is a run of operators of one precedence, applied from left to right: Ops[i] stands between
// Operands[i] and Operands[i+1]. A comparison or a power has exactly two operands.
type Chain struct {
	Span
	Ops      []string // + - * / ^ < <= > >= == != and or
	Operands []Expr
}

// Range is `From:To`, as a subscript or an argument.
type Range struct {
	Span
	From, To Expr
}

// Index is `X[Subscripts]`.
type Index struct {
	Span
	X          Expr
	Subscripts []Expr
}

// Call is `Func(Args)`.
type Call struct {
	Span
	Func *Name
	Args []Arg
}

// Arg is an argument of a Call.
type Arg struct {
	Name  *Name // nil when given by position
	Value Expr
}

// List is `[Items]`, where some item is not a plain number.
type List struct {
	Span
	Items []Expr
}

// Numbers is a list of plain, possibly signed numbers. NaN stands for a missing value, written NA.
type Numbers struct {
	Span
	Values []float64
}

func (*Number) expr()  {}
func (*Text) expr()    {}
func (*Name) expr()    {}
func (*Unary) expr()   {}
func (*Chain) expr()   {}
func (*Range) expr()   {}
func (*Index) expr()   {}
func (*Call) expr()    {}
func (*List) expr()    {}
func (*Numbers) expr() {}
