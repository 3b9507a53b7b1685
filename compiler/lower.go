package compiler

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// lower lowers an expression that may be a label.
func (c *compiler) lower(e lang.Expr, sc *scope) value {
	return c.unsummarised(c.lowerNamed("", e, sc), e)
}

func (c *compiler) unsummarised(v value, e lang.Expr) value {
	if v.sample != nil {
		fault.Raise(c.errorf(e, "%s is known only by its summary, so its values cannot be used here",
			lang.FormatExpr(e)).
			WithHint("It can be observed with a Normal that has one mean and variance, or given to length, sum, " +
				"mean, var and sd."))
	}
	return v
}

// lowerNamed is lower for an expression that may also be a sample. A list goes by the given name, if any.
func (c *compiler) lowerNamed(name string, e lang.Expr, sc *scope) value {
	if c.keepsNames() {
		if v, kept := c.keepName(e, sc); kept {
			return v
		}
	}
	if c.nesting++; c.nesting > mostNesting {
		c.refuseDepth(e.Where())
	}
	v := c.lowerByKind(name, e, sc)
	if c.nesting--; v.body.Depth() > mostDepth {
		c.refuseDepth(e.Where())
	}
	return v
}

func (c *compiler) lowerByKind(name string, e lang.Expr, sc *scope) value {
	switch e := e.(type) {
	case *lang.Number:
		return scalar(c.graph.Const(e.Value))
	case *lang.Text:
		return scalar(c.graph.Make(expr.Label, expr.Attr{Text: e.Value}))
	case *lang.Name:
		if index := sc.find(e.Name); index != nil {
			c.dims.numbered = append(c.dims.numbered, numberedIndex{index, e.Span})
			return scalar(c.graph.Index(index.slot))
		}
		return c.valueOf(c.symbol(e), e.Span)
	case *lang.Unary:
		v := c.numeric(c.lower(e.X, sc), e.X)
		return value{shape: v.shape, body: expr.Prefix(e.Op, v.body)}
	case *lang.Chain:
		return c.defined(c.lowerChain(e, sc), e)
	case *lang.Index:
		return c.subscript(e, sc, false)
	case *lang.Call:
		return c.defined(c.lowerCall(e, sc), e)
	case *lang.Numbers:
		return c.numbers(c.listName(name, e), e.Values, len(e.Values))
	case *lang.List:
		return c.lowerList(c.listName(name, e), e, sc)
	}
	fault.Raise(c.errorf(e, "a range cannot stand here").
		WithHint("A range follows `for i in`, or picks a slice, as in s[1:3]."))
	return value{}
}

// defined refuses arithmetic on constants that has no finite result.
func (c *compiler) defined(v value, e lang.Expr) value {
	n := v.body
	// Any operation on constants that has a result has been replaced by it.
	undefined := n.Op.Pure() && n.Op != expr.Only && !slices.ContainsFunc(n.Args, func(arg *expr.Node) bool {
		return arg.Op != expr.Const
	})
	if n.Op.IsDatePart() {
		c.checkDatePart(n, e)
	}
	switch {
	case undefined:
		fault.Raise(c.errorf(e, "%s is undefined", n).
			WithHint("A log, a root or a fractional power needs a positive number, and logit one between 0 and 1."))
	case n.Op == expr.Const && math.IsInf(n.Value, 0):
		fault.Raise(c.errorf(e, "%s is infinite", shortened(e)).
			WithHint("A log needs a positive number, and the largest number is about 1.8e308."))
	}
	return v
}

// numeric refuses a label, unless it is a date or time, which counts days.
func (c *compiler) numeric(v value, e lang.Expr) value {
	if !v.isText() {
		return v
	}
	days := c.daysOf(v.body.Text, e)
	if days == nil {
		fault.Raise(c.errorf(e, "the label %q cannot be used as a number", v.body.Text).
			WithHint(
				"A label can be compared with == and !=, or be a subscript. A name with spaces goes in backticks."))
	}
	return scalar(days)
}

// operand lowers an expression that arithmetic is done on.
func (c *compiler) operand(e lang.Expr, sc *scope) value {
	v := c.finite(c.numeric(c.lower(e, sc), e), e)
	if axis := c.categoryAxis(v.body); axis != nil {
		c.dims.computed = append(c.dims.computed, computedCategory{axis, e})
	}
	return v
}

func (c *compiler) finite(v value, e lang.Expr) value {
	if v.body.Op == expr.Const && math.IsInf(v.body.Value, 0) {
		fault.Raise(c.errorf(e, "an infinite value cannot be computed with").
			WithHint("It can only be a bound, as in upper=Inf."))
	}
	return v
}

// number lowers an expression that must be one number.
func (c *compiler) number(e lang.Expr, sc *scope) *expr.Node {
	v := c.numeric(c.lower(e, sc), e)
	if len(v.shape) > 0 {
		fault.Raise(c.errorf(e, "%s is %s, but a single number is needed here", shortened(e), describeShape(v.shape)).
			WithHint("Pick one element with a subscript, or use length, max or the like."))
	}
	return v.body
}

// byElement lowers operands that are combined element by element, and returns their common shape.
func (c *compiler) byElement(operands []lang.Expr, sc *scope) ([]*expr.Dim, []*expr.Node) {
	var shape []*expr.Dim
	bodies := make([]*expr.Node, len(operands))
	for k, operand := range operands {
		v := c.operand(operand, sc)
		shape, bodies[k] = c.commonShape(shape, v.shape, operand), v.body
	}
	return shape, bodies
}

func (c *compiler) commonShape(shape, other []*expr.Dim, at lang.Expr) []*expr.Dim {
	switch {
	case len(shape) == 0:
		return other
	case len(other) == 0:
		return shape
	case len(shape) != len(other):
		fault.Raise(c.errorf(at, "%s is %s, and cannot be combined with %s",
			lang.FormatExpr(at), describeShape(other), describeShape(shape)).
			WithHint(
				"Arithmetic goes element by element. In a product X * b, the matrix comes first, and then a vector."))
	}
	c.joinShapes(shape, other, at.Where())
	return shape
}

func (c *compiler) lowerChain(e *lang.Chain, sc *scope) value {
	switch e.Ops[0] {
	case "*", "/":
		return c.lowerProduct(e, sc)
	case "==", "!=":
		return c.lowerEquality(e, sc)
	}
	shape, bodies := c.byElement(e.Operands, sc)
	c.checkDates(e, bodies, sc)
	return value{shape: shape, body: expr.Chain(e.Ops, bodies)}
}

func (c *compiler) lowerProduct(e *lang.Chain, sc *scope) value {
	product := c.operand(e.Operands[0], sc)
	for k, operand := range e.Operands[1:] {
		if product.body.Depth() > mostDepth {
			c.refuseDepth(e.Span)
		}
		byMatrix := len(product.shape) == 2 && e.Ops[k] == "*"
		if name, ok := operand.(*lang.Name); ok && byMatrix && c.mayBeFree && sc.find(name.Name) == nil &&
			c.isFree(c.symbol(name)) {
			c.uses.rank[name.Name] = max(c.uses.rank[name.Name], 1)
		}
		v := c.operand(operand, sc)
		switch {
		case e.Ops[k] == "/" && v.body.Is(0):
			fault.Raise(c.errorf(operand, "this divides by zero").
				WithHint("Check the value of the divisor. An infinite bound is written Inf."))
		case byMatrix && len(v.shape) == 1:
			product = c.matrixProduct(product, v, operand)
		case byMatrix && len(v.shape) == 2:
			fault.Raise(c.errorf(e, "a product of two matrices could mean two things").
				WithHint("Write its elements with indexes, as in C[i, j] = A[i, j]*B[i, j]."))
		default:
			product.shape = c.commonShape(product.shape, v.shape, operand)
			product.body = expr.Chain(e.Ops[k:k+1], []*expr.Node{product.body, v.body})
		}
	}
	return product
}

func (c *compiler) matrixProduct(matrix, vector value, at lang.Expr) value {
	if c.keepsNames() {
		return c.wholeProduct(matrix, vector)
	}
	c.join(matrix.shape[1], vector.shape[0], at.Where())
	columns, known := constLength(matrix.shape[1])
	if !known {
		fault.Raise(c.errorf(at,
			"the matrix in this product needs a number of columns that is known before the rows are read").
			WithHint("Build it with columns(…), or give its second index a range of plain numbers."))
	}
	if columns > mostColumns {
		c.refuseOperands()
	}
	terms := make([]*expr.Node, columns)
	for j := range terms {
		column := c.graph.Const(float64(j + 1))
		terms[j] = expr.Substitute(matrix.body, map[int]*expr.Node{1: column}).
			Times(expr.Substitute(vector.body, map[int]*expr.Node{0: column}))
	}
	return value{shape: matrix.shape[:1], body: c.graph.Apply(expr.Add, terms...)}
}

// lowerEquality compares numbers or labels.
func (c *compiler) lowerEquality(e *lang.Chain, sc *scope) value {
	var shape []*expr.Dim
	var sides [2]*expr.Node
	var dim *expr.Dim
	labels := false
	for k, operand := range e.Operands {
		if index := sc.bare(operand); index != nil && index.dim != nil && c.namesPosition(e.Operands[1-k], sc) {
			sides[k], dim = c.graph.Index(index.slot), index.dim
			continue
		}
		v := c.lower(operand, sc)
		if v.body == c.graph.Missing() {
			fault.Raise(c.errorf(e, "a comparison with a missing value is neither true nor false").
				WithHint(
					"Drop it: rows with a missing value are left out anyway, and mean, sum and the like skip them."))
		}
		shape, sides[k] = c.commonShape(shape, v.shape, operand), v.body
		labels = labels || v.isText()
	}
	for k, side := range sides {
		// A date beside something computed counts days. Beside data, it is a label like theirs.
		if other := sides[1-k]; side.Op == expr.Label &&
			(other.Op.Pure() || other.Op == expr.Const || other.Op == expr.Aggregate) {
			if days := c.daysOf(side.Text, e.Operands[k]); days != nil {
				sides[k], labels = days, false
			}
		}
	}
	if sides[0].Op == expr.Read && sides[1].Op == expr.Read {
		labels = sides[0].Data.IsText || sides[1].Data.IsText
	}
	for k, side := range sides {
		if axis, other := c.categoryAxis(side), sides[1-k]; axis != nil &&
			(labels || other.Op == expr.Const || other.Op == expr.Read) {
			sides[1-k], labels = c.lookup(axis, other, subscriptPlace{e.Operands[1-k].Where(), e.Operands[k]}), false
		}
	}
	if labels {
		sides = c.comparedLabels(e, sides, dim)
	}
	return value{shape: shape, body: expr.Chain(e.Ops, sides[:])}
}

// namesPosition reports whether an index that is compared with e needs no meaning as a number.
func (c *compiler) namesPosition(e lang.Expr, sc *scope) bool {
	_, isText := e.(*lang.Text)
	return isText || sc.bare(e) != nil
}

// comparedLabels puts both sides of a comparison on one axis of labels.
func (c *compiler) comparedLabels(e *lang.Chain, sides [2]*expr.Node, dim *expr.Dim) [2]*expr.Node {
	for k, side := range sides {
		switch {
		case side.Op == expr.Read && dim == nil:
			dim = c.labelDim(side.Data)
		case side.Op == expr.Read:
			c.join(dim, c.labelDim(side.Data), e.Span)
		case side.Op != expr.Label && (side.Op != expr.Index || dim == nil):
			c.refuseFreeIn(e)
			fault.Raise(c.errorf(e.Operands[k], "%s is a number, and cannot be compared with a label",
				shortened(e.Operands[k])).
				WithHint("Write a number without quotes."))
		}
	}
	labels := sides
	for k, side := range labels {
		switch {
		case dim == nil:
			sides[k] = c.graph.Const(float64(slices.Index(labels[:], side)))
		case side.Op != expr.Index:
			sides[k] = c.lookup(dim, side, subscriptPlace{e.Operands[k].Where(), e.Operands[1-k]})
		}
	}
	return sides
}
