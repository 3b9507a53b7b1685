package sql

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/data"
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
	inputs  []input
}

// input is a column of the table that is read as numbers.
type input struct {
	name string
	term
}

func newTranslator(d Dialect, layout *summarize.Layout) *translator {
	return &translator{Dialect: d, layout: layout, settle: summarize.Settler(layout), done: map[*expr.Node]term{}, columns: map[string]term{}}
}

func (t *translator) refuse(format string, args ...any) {
	fault.Raise(t.layout.Store.Model.Source.Errorf(t.factor.Span, format, args...).WithHint("summarize, on the rows themselves, has no such limit."))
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
		return term{sql: literalText(data.CanonicalLabel(n.Text)), plain: true}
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
		for _, arg := range args[1:] {
			args[0] = t.fill(op.SQL(), args[0], arg)
		}
		return args[0]
	case op == expr.Select:
		return t.choose(args[0], args[1:])
	case op == expr.Pow && n.Args[1].Is(2):
		return t.fill("({a} * {a})", args...)
	case op == expr.Div && n.Args[1].Op == expr.Const && !n.Args[1].Is(0):
		return t.fill("({a} / {b})", args...)
	case op == expr.Mod && (n.Args[1].Op != expr.Const || n.Args[1].Value == 0 || n.Args[1].Value != math.Trunc(n.Args[1].Value)):
		t.refuse("SQL gives %s exactly only if the divisor is a fixed whole number", n)
	case op == expr.LogGamma:
		return t.logGamma(args[0])
	case op.SQL() == "":
		t.refuse("SQL has no function for %s", n)
	}
	return t.fill(n.Op.SQL(), args...)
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
		return t.labelColumn(d.Name)
	case d.Table != nil && n.Args[0].Op == expr.Index:
		return t.numberColumn(d.Name)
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

// numberColumn takes a column of any type as a data file's would be taken. Casting it first rules out
// whole-number division and overflow.
func (t *translator) numberColumn(name string) term {
	column := t.identifier(name)
	word := "lower(trim(" + t.asText(column) + "))"
	fromText := fmt.Sprintf("CASE coalesce(%s, '')", word)
	for _, each := range []struct {
		words []string
		value float64
	}{{[]string{"", "na", "n/a", "#n/a", "null"}, math.NaN()}, {[]string{"true", "yes"}, 1}, {[]string{"false", "no"}, 0}} {
		for _, text := range each.words {
			fromText += " WHEN '" + text + "' THEN " + t.number(each.value)
		}
	}
	fromText += " ELSE " + fmt.Sprintf(t.textToNumber, word) + " END"
	cast := t.named(term{sql: "coalesce(" + fmt.Sprintf(t.numberOf, column) + ", " + fromText + ")"})
	x := t.named(t.fill("nullif({a}, "+t.notANumber()+")", cast))
	t.inputs = append(t.inputs, input{name, x})
	return x
}

// labelColumn takes a column of any type as text. A whole number that is stored as a float loses its .0.
func (t *translator) labelColumn(name string) term {
	text := t.named(term{sql: "trim(" + t.asText(t.identifier(name)) + ")"})
	return t.named(t.fill("CASE WHEN {a} IN ('', 'NA', 'NaN', 'nan', 'N/A', 'n/a', '#N/A', 'null', 'NULL') THEN NULL"+
		" WHEN {a} LIKE '_%.0' AND translate({a}, '-0123456789', '') = '.' THEN replace({a}, '.0', '') ELSE {a} END", text))
}
