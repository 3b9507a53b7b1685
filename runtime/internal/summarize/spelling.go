package summarize

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// speller writes formulas of a row's data so that the order of their terms and factors, and the names
// of constants, make no difference. Summaries store its text, so it must never change. That is why it
// shares nothing with the printing of formulas in messages.
type speller struct {
	layout   *Layout
	settle   *expr.Rewriter
	sums     map[*expr.Node]sum
	products map[*expr.Node]product
}

// sum gives each of its terms a coefficient. The term of a constant is one.
type sum map[string]float64

const one = "1"

// product is a coefficient times a power of each of its factors.
type product struct {
	coef   float64
	powers map[string]float64
}

func newSpeller(l *Layout) *speller {
	return &speller{layout: l, settle: Settler(l), sums: map[*expr.Node]sum{}, products: map[*expr.Node]product{}}
}

// Settler returns what turns the parts of formulas that are the same in every row into numbers.
func Settler(l *Layout) *expr.Rewriter {
	return expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op != expr.Label && !n.Uses(expr.RowIndexes|expr.EventIndexes) {
			return l.Store.Resolve(n)
		}
		return nil
	})
}

func (s *speller) spell(n *expr.Node) string { return s.sum(s.settle.Rewrite(n)).String() }

// sorted returns formulas and their spellings in the order of those, with the constant 1 first.
func (s *speller) sorted(formulas []*expr.Node) (nodes []*expr.Node, texts []string) {
	spelt := map[*expr.Node]string{}
	for _, n := range formulas {
		spelt[n] = s.spell(n)
	}
	nodes = slices.SortedFunc(slices.Values(formulas), func(a, b *expr.Node) int {
		return compareTerms(spelt[a], spelt[b])
	})
	for _, n := range nodes {
		texts = append(texts, spelt[n])
	}
	return nodes, texts
}

func compareTerms(a, b string) int {
	rank := func(text string) string {
		if text == one {
			return ""
		}
		return text
	}
	return cmp.Compare(rank(a), rank(b))
}

// multiple splits a formula that is a number times another. Otherwise the other is nil.
func multiple(n *expr.Node) (float64, *expr.Node) {
	isProduct := n.Op == expr.Mul || n.Op == expr.Weighted
	switch {
	case n.Op == expr.Neg:
		return -1, n.Args[0]
	case isProduct && n.Args[0].Op == expr.Const:
		return n.Args[0].Value, n.Args[1]
	case isProduct && n.Args[1].Op == expr.Const:
		return n.Args[1].Value, n.Args[0]
	case n.Op == expr.Div && n.Args[1].Op == expr.Const:
		return 1 / n.Args[1].Value, n.Args[0]
	}
	return 1, nil
}

func (s *speller) sum(n *expr.Node) sum {
	if s.sums[n] != nil {
		return s.sums[n]
	}
	total := sum{}
	switch coef, of := multiple(n); {
	case of != nil:
		total.add(coef, s.sum(of))
	case n.Op == expr.Add:
		for _, term := range n.Args {
			total.add(1, s.sum(term))
		}
	default:
		p := s.product(n)
		total[p.String()] = p.coef
	}
	s.sums[n] = total
	return total
}

func (total sum) add(coef float64, other sum) {
	for term, own := range other {
		total[term] += float64(coef * own) // the conversion rules out a fused multiply-add, on every processor
	}
}

func (total sum) String() string {
	var text strings.Builder
	for _, term := range slices.SortedFunc(maps.Keys(total), compareTerms) {
		coef := total[term]
		switch {
		case coef == 0:
			continue
		case text.Len() > 0 && coef < 0:
			text.WriteString(" - ")
		case text.Len() > 0:
			text.WriteString(" + ")
		case coef < 0:
			text.WriteString("-")
		}
		if size := summary.FormatNumber(math.Abs(coef)); term == one {
			term = size
		} else if size != one {
			term = size + "*" + term
		}
		text.WriteString(term)
	}
	return bounded(cmp.Or(text.String(), "0"))
}

// bounded replaces a long spelling with its hash, so that a formula which uses a part twice cannot double.
func bounded(text string) string {
	const mostBytes = 500
	if len(text) > mostBytes {
		return "#" + summary.Hash(text)
	}
	return text
}

func (s *speller) product(n *expr.Node) product {
	p, done := s.products[n]
	if done {
		return p
	}
	p = product{coef: 1, powers: map[string]float64{}}
	times := func(factor *expr.Node, exponent float64) {
		other := s.product(factor)
		p.coef *= math.Pow(other.coef, exponent)
		for base, own := range other.powers {
			p.powers[base] += exponent * own
		}
	}
	switch {
	case n.Op == expr.Const:
		p.coef = n.Value
	case n.Op == expr.Neg:
		p.coef = -1
		times(n.Args[0], 1)
	case n.Op == expr.Mul || n.Op == expr.Weighted:
		times(n.Args[0], 1)
		times(n.Args[1], 1)
	case n.Op == expr.Div:
		times(n.Args[0], 1)
		times(n.Args[1], -1)
	case n.Op == expr.Pow && n.Args[1].Op == expr.Const:
		p.powers[s.operand(n.Args[0])] = n.Args[1].Value
	default:
		p.powers[s.operand(n)] = 1
	}
	s.products[n] = p
	return p
}

// String leaves out the coefficient.
func (p product) String() string {
	var factors []string
	for _, base := range slices.Sorted(maps.Keys(p.powers)) {
		if exponent := p.powers[base]; exponent != 1 {
			base += "^" + summary.FormatNumber(exponent)
		}
		factors = append(factors, base)
	}
	return cmp.Or(strings.Join(factors, "*"), one)
}

// operand spells a formula so that it can be a factor.
func (s *speller) operand(n *expr.Node) string {
	switch n.Op {
	case expr.Const, expr.Add, expr.Neg, expr.Mul, expr.Weighted, expr.Div:
		return "(" + s.sum(n).String() + ")"
	case expr.Index:
		return "#" + strconv.Itoa(n.Slot)
	case expr.Label:
		return quoted(n.Text, "'")
	case expr.Lookup:
		return s.operand(n.Args[0])
	case expr.Read:
		return s.element(n)
	}
	name, commutes := n.Op.StoredName()
	if n.Family != nil {
		name += "_" + n.Family.Name
	}
	args := s.arguments(n.Args)
	if commutes {
		args = s.arguments(flattened(n))
		slices.Sort(args)
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// flattened returns the operands of (a and b) and c as those of one operation.
func flattened(n *expr.Node) []*expr.Node {
	if n.Op == expr.Equal || n.Op == expr.NotEqual {
		return n.Args
	}
	var operands []*expr.Node
	expr.Walk(func(part *expr.Node) bool {
		for _, arg := range part.Args {
			if part.Op == n.Op && arg.Op != n.Op && !slices.Contains(operands, arg) {
				operands = append(operands, arg)
			}
		}
		return part.Op == n.Op
	}, n)
	return operands
}

func (s *speller) arguments(args []*expr.Node) []string {
	texts := make([]string, len(args))
	for k, arg := range args {
		texts[k] = s.sum(arg).String()
	}
	return texts
}

// element spells a row's value by its name, and an element of a constant by all the constant's values.
func (s *speller) element(read *expr.Node) string {
	d, subscripts := read.Data, read.Args
	var array string
	if readsRow(read) {
		array, subscripts = s.layout.Name(d), subscripts[1:]
		if !isPlainName(array) {
			array = quoted(array, "`")
		}
	} else {
		values, shape := s.layout.Store.Texts(d)
		for k, value := range values {
			if d.IsText {
				values[k] = quoted(value, "'")
			}
		}
		array = bounded(fmt.Sprintf("array(%s; %s)", strings.Trim(fmt.Sprint(shape), "[]"), strings.Join(values, ", ")))
	}
	if len(subscripts) == 0 {
		return array
	}
	return array + "[" + strings.Join(s.arguments(subscripts), ", ") + "]"
}

func isPlainName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	return strings.IndexAny(name, letters) == 0 && strings.Trim(name, letters+"0123456789.") == ""
}

func quoted(text, quote string) string {
	return quote + strings.ReplaceAll(text, quote, quote+quote) + quote
}
