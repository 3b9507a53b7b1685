package ruletest

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// formula is a number that may depend on the unknowns.
type formula func(expr.Values) float64

// row gives a value to each of a statement's indexes. It evaluates formulas in the plainest way, and
// shares no code with the runtime's statistics.
type row struct {
	fit     *fit
	indexes [expr.EventColumn + 1]int
}

func (r row) with(slot, index int) row {
	r.indexes[slot] = index
	return r
}

// over returns a row for each combination of a domain's indexes.
func (r row) over(domain expr.Domain) []row {
	rows := []row{r}
	for slot, axis := range domain {
		var longer []row
		for _, outer := range rows {
			for index := outer.whole(axis.From); index <= outer.whole(axis.To); index++ {
				longer = append(longer, outer.with(slot, index))
			}
		}
		rows = longer
	}
	return rows
}

func (r row) whole(n *expr.Node) int { return int(r.known(n)) }

// known evaluates a formula that the data decide.
func (r row) known(n *expr.Node) float64 {
	return expr.Evaluate(n, func(leaf *expr.Node) float64 {
		switch leaf.Op {
		case expr.Index:
			return float64(r.indexes[leaf.Slot])
		case expr.Read:
			return fault.Must(leaf.Data.Numbers())[r.inData(leaf)]
		case expr.Size:
			return float64(r.length(leaf.Dim))
		case expr.Label:
			return r.position(leaf.Dim, leaf.Text)
		case expr.Lookup:
			if read := leaf.Args[0]; read.Data != nil && read.Data.IsText {
				return r.position(leaf.Dim, fault.Must(read.Data.Labels())[r.inData(read)])
			}
			return r.position(leaf.Dim, expr.FormatNumber(r.known(leaf.Args[0])))
		}
		skip("ruletest cannot evaluate %s; write it out in the example", leaf)
		return 0
	})
}

func (r row) formula(n *expr.Node) formula {
	switch {
	case !n.Has(expr.Unknowns) || n.Op != expr.Ref && !n.Op.Pure():
		value := r.known(n)
		return func(expr.Values) float64 { return value }
	case n.Op == expr.Ref:
		return element{n.Var, r.offset(n.Args, r.fit.env.Shape(n.Var))}.in
	}
	args := r.formulas(n.Args...)
	return func(values expr.Values) float64 { return expr.Compute(n.Op, n.Family, args(values)) }
}

// vector is several formulas. The slice that it returns is valid until its next call.
type vector func(expr.Values) []float64

func vectorOf(formulas []formula) vector {
	numbers := make([]float64, len(formulas))
	return func(values expr.Values) []float64 {
		for k, f := range formulas {
			numbers[k] = f(values)
		}
		return numbers
	}
}

func (r row) formulas(nodes ...*expr.Node) vector {
	var formulas []formula
	for _, n := range nodes {
		formulas = append(formulas, r.formula(n))
	}
	return vectorOf(formulas)
}

// along evaluates a formula as each of some indexes runs from 1 to length, in row-major order.
func (r row) along(n *expr.Node, length int, slots ...int) vector {
	var formulas []formula
	var visit func(row, []int)
	visit = func(r row, slots []int) {
		if len(slots) == 0 {
			formulas = append(formulas, r.formula(n))
			return
		}
		for k := range length {
			visit(r.with(slots[0], k+1), slots[1:])
		}
	}
	visit(r, slots)
	return vectorOf(formulas)
}

func (r row) offset(subscripts []*expr.Node, shape []int) int {
	offset := 0
	for k, subscript := range subscripts {
		index := r.whole(subscript)
		if index < 1 || index > shape[k] {
			fail("ruletest cannot evaluate the subscript %s in every row; leave out of the example the rows that "+
				"lack it", subscript)
		}
		offset = offset*shape[k] + index - 1
	}
	return offset
}

func (r row) inData(read *expr.Node) int { return r.offset(read.Args, r.shape(read.Data)) }

func (r row) shape(data *expr.Data) []int {
	var shape []int
	for _, dim := range data.Shape {
		shape = append(shape, r.length(dim))
	}
	return shape
}

func (r row) length(dim *expr.Dim) int {
	if length := dim.Root().Length; length != nil {
		return r.whole(length)
	}
	return len(r.labels(dim))
}

// position is a label's place on an axis, from 1, and NaN for a missing label.
func (r row) position(dim *expr.Dim, label string) float64 {
	if at := slices.Index(r.labels(dim), label); at >= 0 {
		return float64(at + 1)
	}
	return math.NaN()
}

// labels reads an axis's labels off the names of the elements of a vector on it.
func (r row) labels(dim *expr.Dim) []string {
	for _, v := range r.fit.part.Vars {
		if len(v.Shape) == 1 && v.Shape[0].Root() == dim.Root() {
			labels := make([]string, r.fit.env.Shape(v)[0])
			for at := range labels {
				_, bracketed, _ := strings.Cut(r.fit.name(element{v, at}), "[")
				labels[at] = strings.TrimSuffix(bracketed, "]")
			}
			return labels
		}
	}
	fail("ruletest follows labels only where they index a vector; use the numbers 1, 2, … of a stated range")
	return nil
}
