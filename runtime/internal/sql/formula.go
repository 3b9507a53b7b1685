package sql

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
)

// term is a formula in SQL: a double, or the text of a label. NULL stands for a missing or undefined
// value, and no operation is given an argument on which an engine would stop.
type term struct {
	sql  string
	step int // how many steps must come before it
	// plain says that it is a column or a number, and so cheap to repeat.
	plain bool
}

// translator turns formulas into terms. A term that is used twice becomes a column of a step: a query
// that adds columns to the one before it. The first step reads the table.
type translator struct {
	Dialect
	layout  *summarize.Layout
	factor  *compiler.Factor // for messages
	settle  *expr.Rewriter
	done    map[*expr.Node]term
	columns map[string]term
	steps   [][]string
	labels  map[*expr.Data]term
	demands []demand // on the table's columns
	missing []string // the user's own marks of a missing value
}

func newTranslator(d Dialect, layout *summarize.Layout, missing []string) *translator {
	return &translator{
		Dialect: d, layout: layout, missing: missing, settle: summarize.Settler(layout),
		done: map[*expr.Node]term{}, columns: map[string]term{}, labels: map[*expr.Data]term{},
	}
}

func (t *translator) refuse(format string, args ...any) {
	fault.Raise(t.layout.Store.Model.Source.Errorf(t.factor.Span, format, args...).
		WithHint("summarize, on the rows themselves, has no such limit."))
}

// named returns a term as a column.
func (t *translator) named(x term) term {
	if x.plain {
		return x
	}
	if _, known := t.columns[x.sql]; !known {
		name := "v" + strconv.Itoa(len(t.columns)+1)
		if x.step == len(t.steps) {
			t.steps = append(t.steps, nil)
		}
		t.steps[x.step] = append(t.steps[x.step], x.sql+" AS "+name)
		t.columns[x.sql] = term{sql: name, step: x.step + 1, plain: true}
	}
	return t.columns[x.sql]
}

// fill completes a template, in which {a}, {b}, … are the arguments, and any other {…} is a number.
func (t *translator) fill(template string, args ...term) term {
	var filled strings.Builder
	step := 1 // the table's own names end with the first step
	for k, part := range strings.Split(strings.ReplaceAll(template, "}", "{"), "{") {
		if k%2 == 0 {
			filled.WriteString(part)
		} else if number, err := strconv.ParseFloat(part, 64); err == nil {
			filled.WriteString(t.number(number))
		} else {
			arg := args[part[0]-'a']
			if strings.Count(template, "{"+part+"}") > 1 {
				arg = t.named(arg)
			}
			filled.WriteString(arg.sql)
			step = max(step, arg.step)
		}
	}
	return term{sql: filled.String(), step: step}
}

func (t *translator) constant(x float64) term { return term{sql: t.number(x), plain: true} }

// of translates a formula of a row's data.
func (t *translator) of(n *expr.Node) term { return t.term(t.settle.Rewrite(n)) }

func (t *translator) term(n *expr.Node) term {
	const longest = 300 // so that a formula which uses a part twice cannot double
	x, done := t.done[n]
	if !done {
		if x = t.translate(n); len(x.sql) > longest {
			x = t.named(x)
		}
		t.done[n] = x
	}
	return x
}

func (t *translator) translate(n *expr.Node) term {
	switch n.Op {
	case expr.Const:
		return t.constant(n.Value)
	case expr.Label:
		return textTerm(tabular.CanonicalLabel(n.Text))
	case expr.Read:
		return t.read(n, false)
	case expr.Lookup:
		return t.read(n.Args[0], true)
	}
	if expansion := n.Expansion(); expansion != nil {
		return t.term(expansion)
	}
	args := make([]term, len(n.Args))
	for k, arg := range n.Args {
		args[k] = t.term(arg)
		// Engines take NaN, as from ∞ - ∞, for the greatest number, and a model takes it for a missing one.
		if testsValues(n.Op) && arg.Op.Pure() && !arg.Op.Boolean() {
			args[k] = t.fill("nullif({a}, "+t.notANumber()+")", t.named(args[k]))
		}
	}
	return t.apply(n, args)
}

func testsValues(op expr.Op) bool {
	return op.Boolean() || op == expr.Min || op == expr.Max || op == expr.Only || op == expr.OrElse || op == expr.AtMost
}

func (t *translator) apply(n *expr.Node, args []term) term {
	switch op := n.Op; {
	case op == expr.Add || op == expr.Min || op == expr.Max:
		return t.byHalves(op, args)
	case op == expr.Equal || op == expr.NotEqual:
		t.requireComposed(n)
	case op == expr.Select:
		return t.choose(args[0], args[1:])
	case op == expr.Pow && n.Args[1].Is(2):
		return t.arithmetic(expr.Mul, "({a} * {b})", t.named(args[0]), t.named(args[0]))
	case op == expr.Div && n.Args[1].Op == expr.Const && !n.Args[1].Is(0):
		return t.arithmetic(op, "({a} / {b})", args...)
	case op == expr.Mod &&
		(n.Args[1].Op != expr.Const || n.Args[1].Value == 0 || n.Args[1].Value != math.Trunc(n.Args[1].Value)):
		t.refuse("SQL gives %s exactly only if the divisor is a fixed whole number", n)
	case op == expr.LogGamma:
		return t.logGamma(args[0])
	case op.SQL() == "":
		t.refuse("SQL has no function for %s", n)
	}
	return t.arithmetic(n.Op, n.Op.SQL(), args...)
}

// byHalves applies an operation to many terms without nesting it as deep, which engines limit.
func (t *translator) byHalves(op expr.Op, args []term) term {
	if len(args) == 1 {
		return args[0]
	}
	half := (len(args) + 1) / 2
	return t.fill(op.SQL(), t.byHalves(op, args[:half]), t.byHalves(op, args[half:]))
}

// logGamma is Stirling's series in z = x or, for x below 10, in z = x + 10 less log(x·(x+1)·…·(x+9)).
// It is good to 1e-13.
func (t *translator) logGamma(x term) term {
	x = t.named(x)
	rising := "{a}"
	for k := 1; k < 10; k++ {
		rising += fmt.Sprintf(" * ({a} + %d)", k)
	}
	z := t.named(t.fill("CASE WHEN {a} >= 10 THEN {a} WHEN {a} > 0 THEN {a} + 10 END", x))
	inverseSquare := t.fill("({1} / ({a} * {a}))", z)
	return t.fill("(({b} - {0.5}) * ln({b}) - {b} + {0.9189385332046728}"+
		" + ({1} / 12 - {c} * ({1} / 360 - {c} * ({1} / 1260 - {c} * ({1} / 1680 - {c} / 1188)))) / {b}"+
		" - CASE WHEN {a} > 0 AND {a} < 10 THEN ln("+rising+") ELSE {0} END)", x, z, inverseSquare)
}

// choose is the option at a position from 1.
func (t *translator) choose(position term, options []term) term {
	position = t.named(position)
	chosen := term{step: max(position.step, 1)}
	var cases strings.Builder
	for k, option := range options {
		fmt.Fprintf(&cases, " WHEN %d THEN %s", k+1, option.sql)
		chosen.step = max(chosen.step, option.step)
	}
	chosen.sql = "CASE " + position.sql + cases.String() + " END"
	return chosen
}

func (t *translator) read(n *expr.Node, asLabel bool) term {
	d := n.Data
	switch {
	case d.Table != nil && n.Args[0].Op == expr.Index && asLabel:
		return t.labelColumn(d)
	case d.Table != nil && n.Args[0].Op == expr.Index:
		return t.valueColumn(d)
	}
	if d.IsText && !asLabel { // dates, which are constants by their counts of days
		counted := *d
		d, counted.IsText = &counted, false
	}
	values, shape := t.layout.Store.Texts(d)
	options := make([]term, len(values))
	for k, value := range values {
		x, err := strconv.ParseFloat(value, 64)
		switch {
		case value == "":
			options[k] = term{sql: "NULL"}
		case asLabel || err != nil:
			options[k] = term{sql: literalText(value)}
		default:
			options[k] = t.constant(x)
		}
	}
	position := t.constant(1)
	for k, subscript := range n.Args {
		position = t.fill("(({a} - 1) * "+strconv.Itoa(shape[k])+" + {b})", position, t.term(subscript))
	}
	return t.named(t.choose(position, options))
}
