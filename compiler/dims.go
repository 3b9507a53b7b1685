package compiler

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// dimensions gathers what the statements say about the axes that have no length of their own.
type dimensions struct {
	flexible []flexibleDim
	reaches  []reach
	labelled []labelSource
	// observedSeries have their own range, which may run past the data that observe them.
	observedSeries []*expr.Dim
	numbered       []numberedIndex
	computed       []computedCategory

	tables       map[*expr.Table]*expr.Dim
	categoriesOf map[*expr.Variable]*expr.Dim // of an unknown that is drawn from a Categorical
	labelsOf     map[*expr.Data]*expr.Dim
	dateParts    map[datePart]*expr.Data
	lookupsOn    map[*expr.Dim]subscriptPlace // for a lookup that has since been rewritten
	lookups      map[*expr.Node]subscriptPlace
	series       map[*expr.Series]*expr.Series // each one, resolved
	settled      bool                          // no axis can be joined to another any more
	resolver     *expr.Rewriter
}

// indexOwner starts the Owner of an axis that only an index is known to run over.
const indexOwner = "the index "

type flexibleDim struct {
	*expr.Dim
	span lang.Span
}

// reach holds the two ends of a subscript's run along an axis.
type reach struct {
	dim            *expr.Dim
	ends           []*expr.Node
	onLeft, ranged bool
}

// labelSource says that the values of some data are subscripts on an axis.
type labelSource struct {
	dim  *expr.Dim
	data *expr.Data
}

// numberedIndex is a use of an index as a number.
type numberedIndex struct {
	*index
	use lang.Span
}

func newDimensions() dimensions {
	return dimensions{
		tables: map[*expr.Table]*expr.Dim{}, labelsOf: map[*expr.Data]*expr.Dim{},
		categoriesOf: map[*expr.Variable]*expr.Dim{}, series: map[*expr.Series]*expr.Series{},
		dateParts: map[datePart]*expr.Data{},
		lookupsOn: map[*expr.Dim]subscriptPlace{}, lookups: map[*expr.Node]subscriptPlace{},
	}
}

func (c *compiler) flexibleDim(owner string, at lang.Span) *expr.Dim {
	dim := &expr.Dim{Owner: owner}
	c.dims.flexible = append(c.dims.flexible, flexibleDim{dim, at})
	return dim
}

func (c *compiler) tableDim(table *expr.Table) *expr.Dim {
	if c.dims.tables[table] == nil {
		c.dims.tables[table] = &expr.Dim{Length: c.graph.Make(expr.Rows, expr.Attr{Table: table}), Owner: table.Name}
	}
	return c.dims.tables[table]
}

// labelDim returns the axis that the distinct values of some data label.
func (c *compiler) labelDim(data *expr.Data) *expr.Dim {
	if c.dims.labelsOf[data] == nil {
		c.dims.labelsOf[data] = &expr.Dim{Owner: lang.QuoteName(data.Name), LabelSources: []*expr.Data{data}}
	}
	return c.dims.labelsOf[data]
}

func (c *compiler) size(dim *expr.Dim) *expr.Node {
	if length := dim.Root().Length; length != nil {
		return length
	}
	return c.graph.Make(expr.Size, expr.Attr{Dim: dim.Root()})
}

// constLength returns an axis's length where that is a plain number, even if a table's rows must match it.
func constLength(dim *expr.Dim) (int, bool) {
	for _, length := range []*expr.Node{dim.Root().Length, dim.Length} {
		if length != nil && length.Op == expr.Const {
			return int(min(max(length.Value, 0), math.MaxInt32)), true
		}
	}
	return 0, false
}

func (c *compiler) joinShapes(a, b []*expr.Dim, at lang.Span) {
	for k := range a {
		c.join(a[k], b[k], at)
	}
}

// join makes two axes equally long.
func (c *compiler) join(a, b *expr.Dim, at lang.Span) {
	root, other := a.Root(), b.Root()
	if root == other || c.naming != nil { // by then the lengths are known to agree
		return
	}
	if c.dims.settled && (root.Length == nil || root.Length != other.Length) {
		fault.Raise(c.errorf(at, "%s and %s are not known to be equally long", root.Owner, other.Owner).
			WithHint("Give this expression a name in the model, and test that name."))
	}
	if root.Length != nil && other.Length != nil && root.Length != other.Length {
		check := LengthCheck{at, [2]string{root.Owner, other.Owner}, [2]*expr.Node{root.Length, other.Length}}
		first, firstKnown := constLength(root)
		second, secondKnown := constLength(other)
		if firstKnown && secondKnown {
			fault.Raise(check.Failure(c.source, first, second))
		}
		c.model.LengthChecks = append(c.model.LengthChecks, check)
	}
	if firmness(other) >= firmness(root) && (other.Length != root.Length || other.Length == nil) {
		root, other = other, root
	}
	if root.Length == nil && strings.HasPrefix(root.Owner, indexOwner) {
		root.Owner = other.Owner
	}
	root.LabelSources = append(root.LabelSources, other.LabelSources...)
	if root.Names == nil {
		root.Names = other.Names
	}
	other.JoinTo(root)
}

// firmness ranks the axes that could stand for a joined pair. A table's comes first, so that it can stream.
func firmness(dim *expr.Dim) int {
	switch {
	case dim.Length == nil:
		return 0
	case dim.Length.Op == expr.Rows:
		return 3
	case dim.Length.Op == expr.Const:
		return 2
	}
	return 1
}

// settleDims gives each remaining axis its length or its labels. A range on an unknown's left comes
// first, then data used as subscripts, then the furthest subscript.
func (c *compiler) settleDims() {
	c.setLengths(func(r reach) bool { return r.onLeft && r.ranged }, func(r reach) bool { return r.onLeft })
	for _, source := range c.dims.labelled {
		if source.dim.Root().Length == nil {
			c.join(c.labelDim(source.data), source.dim, lang.Span{})
		}
	}
	always := func(reach) bool { return true }
	c.setLengths(always, always)
	for _, dim := range c.dims.flexible {
		if dim.Root().Length == nil && !dim.Labelled() {
			fault.Raise(c.errorf(dim.span, "nothing says how long %s is", dim.Root().Owner).
				WithHint("Give it a range, as in `for j in 1:8`, or use it with data, as in x[j] or alpha[group]."))
		}
	}
	for _, use := range c.dims.numbered {
		if use.dim != nil && use.dim.Labelled() {
			fault.Raise(c.errorf(use.use, "the index %s runs over labels, so it cannot be used as a number",
				use.name.Name).
				WithHint("Give it a range, as in `for %s in 1:n`, and number the groups from 1 in the data.",
					use.name.Name))
		}
	}
	c.checkComputedCategories()
	c.newResolver()
	for k := range c.model.LengthChecks {
		lengths := &c.model.LengthChecks[k].Lengths
		lengths[0], lengths[1] = c.resolve(lengths[0]), c.resolve(lengths[1])
	}
	for _, v := range c.model.Variables {
		for _, dim := range v.Shape {
			dim.Root().Length = c.resolve(dim.Root().Length)
		}
		for k := range v.Fixed {
			part := &v.Fixed[k]
			part.Domain, part.Ref, part.Value = c.resolveDomain(part.Domain), c.resolve(part.Ref), c.resolve(part.Value)
		}
	}
}

// isSeries reports whether an axis is that of an unknown with a range, whose steps depend on earlier ones.
func (c *compiler) isSeries(dim *expr.Dim) bool {
	root, drawn, lagged := dim.Root(), false, false
	for _, r := range c.dims.reaches {
		if r.dim.Root() == root && r.ranged && len(expr.Find(expr.Size, r.ends...)) == 0 {
			drawn, lagged = drawn || r.onLeft, lagged || !r.onLeft
		}
	}
	return root.Length == nil && drawn && lagged
}

// setLengths gives each open axis with a deciding reach the furthest of its counted ones.
func (c *compiler) setLengths(decides, counts func(reach) bool) {
	ends, decided := map[*expr.Dim][]*expr.Node{}, map[*expr.Dim]bool{}
	var roots []*expr.Dim
	for _, r := range c.dims.reaches {
		root := r.dim.Root()
		ownLength := func(size *expr.Node) bool { return size.Dim.Root() == root }
		if root.Length != nil || root.Labelled() || !counts(r) ||
			slices.ContainsFunc(expr.Find(expr.Size, r.ends...), ownLength) {
			continue
		}
		if ends[root] = append(ends[root], r.ends...); decides(r) && !decided[root] {
			decided[root], roots = true, append(roots, root)
		}
	}
	for _, root := range roots {
		root.Length = c.graph.Apply(expr.Max, ends[root]...)
	}
}

// resolve replaces what waited for settleDims.
func (c *compiler) resolve(n *expr.Node) *expr.Node { return c.dims.resolver.Rewrite(n) }

func (c *compiler) newResolver() {
	open := map[*expr.Dim]bool{}
	c.dims.resolver = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case !n.Has(expr.Pending):
			return n
		case n.Op == expr.Lookup:
			return c.resolveLookup(n)
		case n.Op == expr.Recurrence:
			return c.resolveSeries(n)
		case n.Op == expr.Aggregate && n.Has(expr.Unknowns|expr.Estimates):
			return c.unrollIfKnown(c.dims.resolver.RewriteArgs(n))
		case n.Op != expr.Size:
			return nil
		}
		root := n.Dim.Root()
		if root.Length == nil {
			return c.size(root)
		}
		if open[root] {
			fault.Raise(c.errorf(c.dims.lookupsOn[n.Dim], "the length of %s depends on itself", n.Dim.Owner).
				WithHint("Give its prior a range that ends at a plain number, or at the length of some data."))
		}
		open[root] = true
		defer delete(open, root)
		return c.resolve(root.Length)
	})
}

func (c *compiler) resolveLookup(n *expr.Node) *expr.Node {
	at, found := c.dims.lookups[n]
	if !found {
		at = c.dims.lookupsOn[n.Dim]
	}
	root, subscript := n.Dim.Root(), c.resolve(n.Args[0])
	if !root.Labelled() {
		return c.position(n.Dim, c.asNumber(subscript), at)
	}
	switch subscript.Op {
	case expr.Label:
		return c.graph.Make(expr.Label, expr.Attr{Dim: root, Text: subscript.Text})
	case expr.Const:
		return c.graph.Make(expr.Label, expr.Attr{Dim: root, Text: expr.FormatNumber(subscript.Value)})
	case expr.Read:
		return c.graph.Make(expr.Lookup, expr.Attr{Dim: root}, subscript)
	}
	fault.Raise(c.errorf(at, "%s is labelled by the values of %s, so a position in it cannot be computed",
		shortened(at.of), lang.QuoteName(root.LabelSources[0].Name)).
		WithHint("To number its elements from 1, give its prior a range, as in `for j in 1:n`."))
	return nil
}

func (c *compiler) resolveDomain(domain expr.Domain) expr.Domain {
	resolved := slices.Clone(domain)
	for k, axis := range domain {
		resolved[k].From, resolved[k].To = c.resolve(axis.From), c.resolve(axis.To)
		if axis.Dim != nil {
			resolved[k].To, resolved[k].Dim = c.resolve(c.size(axis.Dim)), axis.Dim.Root()
		}
	}
	return resolved
}

func (c *compiler) resolveFactor(f *Factor) {
	f.Domain, f.DesignRows = c.resolveDomain(f.Domain), c.resolveDomain(f.DesignRows)
	f.Event, f.CategoryCount, f.Design = c.resolve(f.Event), c.resolve(f.CategoryCount),
		c.dims.resolver.RewriteAll(f.Design)
	f.eachFormula(c.resolve)
}
