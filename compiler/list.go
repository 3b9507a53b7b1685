package compiler

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// listName calls a list with no name by the start of its text.
func (c *compiler) listName(name string, list lang.Expr) string {
	const mostBytes = 40
	if name != "" {
		return name
	}
	at := list.Where()
	name = strings.Join(strings.Fields(c.source.Slice(lang.Span{Start: at.Start,
		End: min(at.End, at.Start+mostBytes)})), "")
	if at.End-at.Start > mostBytes {
		return strings.ToValidUTF8(name, "") + "…]"
	}
	return name
}

func (c *compiler) numbers(name string, values []float64, lengths ...int) value {
	data := expr.Data{Name: name, Origin: c.source.Name, Numbers: func() ([]float64, error) { return values, nil }}
	data.Labels = func() ([]string, error) {
		labels := make([]string, len(values))
		for k, x := range values {
			if !math.IsNaN(x) {
				labels[k] = expr.FormatNumber(x)
			}
		}
		return labels, nil
	}
	return c.dataValue(Datum{Data: data, Lengths: lengths})
}

// wordValue returns the number that a word stands for in a list, as it would in a data file.
func wordValue(word string) (float64, bool) {
	switch strings.ToLower(word) {
	case "yes", "true":
		return 1, true
	case "no", "false":
		return 0, true
	case "", "null":
		return math.NaN(), true
	}
	return 0, false
}

// bareWords lowers a list such as [yes, no, null]. Elsewhere those are ordinary names, so that a
// forgotten column called no never turns into 0.
func (c *compiler) bareWords(e *lang.List, sc *scope) map[lang.Expr]value {
	words := map[lang.Expr]value{}
	for _, item := range e.Items {
		if name, ok := item.(*lang.Name); ok && sc.find(name.Name) == nil {
			switch x, isWord := wordValue(name.Name); {
			case !isWord || c.hasValueOrPrior(name):
			case math.IsNaN(x):
				words[item] = scalar(c.graph.Missing())
			case len(e.Items) > 2: // [yes, no] is more likely two counts
				words[item] = scalar(c.graph.Const(x))
			}
		}
	}
	return words
}

func (c *compiler) lowerList(name string, e *lang.List, sc *scope) value {
	if len(e.Items) == 0 {
		return c.numbers(name, nil, 0)
	}
	if v, ok := c.numberRows(name, e); ok {
		return v
	}
	items, words := make([]value, len(e.Items)), c.bareWords(e, sc)
	for k, item := range e.Items {
		if items[k] = words[item]; items[k].body == nil {
			items[k] = c.finite(c.lower(item, sc), item)
		}
	}
	if slices.ContainsFunc(items, value.isText) {
		return c.labelList(name, e, items)
	}
	shift := map[int]*expr.Node{}
	for k := range items[0].shape {
		shift[k] = c.graph.Index(k + 1)
	}
	options, missing := []*expr.Node{c.graph.Index(0)}, c.graph.Missing()
	var constants []float64
	for k, item := range items {
		if len(item.shape) != len(items[0].shape) {
			fault.Raise(c.errorf(e.Items[k], "this item is %s, but the list's first is %s",
				describeShape(item.shape), describeShape(items[0].shape)).
				WithHint("A list holds single numbers, or rows of one length. It does not join vectors."))
		}
		c.joinShapes(items[0].shape, item.shape, e.Items[k].Where())
		options = append(options, expr.Substitute(item.body, shift))
		switch {
		case len(item.shape) > 0:
		case item.body.Op == expr.Const:
			constants = append(constants, item.body.Value)
		case item.body == missing:
			constants = append(constants, math.NaN())
		}
	}
	if len(constants) == len(items) {
		return c.numbers(name, constants, len(constants))
	}
	c.requireRank(e.Span, 1+len(items[0].shape))
	dim := &expr.Dim{Length: c.graph.Const(float64(len(items))), Owner: lang.QuoteName(name)}
	return value{shape: append([]*expr.Dim{dim}, items[0].shape...), body: c.graph.Apply(expr.Select, options...)}
}

// numberRows lowers a list of lists of plain numbers as one matrix.
func (c *compiler) numberRows(name string, e *lang.List) (value, bool) {
	var values []float64
	width := 0
	for k, item := range e.Items {
		row, ok := item.(*lang.Numbers)
		if !ok {
			return value{}, false
		}
		if k > 0 && len(row.Values) != width {
			fault.Raise(c.errorf(row, "this row has %d values, but the first has %d", len(row.Values), width).
				WithHint("The rows of a matrix must be equally long. Write NA for a missing value."))
		}
		width, values = len(row.Values), append(values, row.Values...)
	}
	return c.numbers(name, values, len(e.Items), width), true
}

func (c *compiler) labelList(name string, e *lang.List, items []value) value {
	labels, numbers := make([]string, len(items)), make([]float64, len(items))
	var notNumbers error
	for k, item := range items {
		if !item.isText() && item.body != c.graph.Missing() {
			c.refuseFreeIn(e)
			fault.Raise(c.errorf(e.Items[k], "a list cannot hold both labels and numbers").
				WithHint("Put all its items in double quotes, or none."))
		}
		labels[k] = item.body.Text
		var isWord bool
		if numbers[k], isWord = wordValue(labels[k]); !isWord && notNumbers == nil {
			notNumbers = c.errorf(e.Items[k], "%s holds labels, but the model uses it as numbers",
				lang.QuoteName(name)).
				WithHint("Write numbers without quotes. A label can be compared with == and !=, or be a subscript, " +
					"as in alpha[group].")
		}
	}
	asNumbers := c.datesIn(e, labels)
	if asNumbers == nil {
		asNumbers = func() ([]float64, error) { return numbers, notNumbers }
	}
	return c.dataValue(Datum{Lengths: []int{len(labels)}, Data: expr.Data{
		Name: name, Origin: c.source.Name, IsText: true,
		Labels:  func() ([]string, error) { return labels, nil },
		Numbers: asNumbers,
	}})
}
