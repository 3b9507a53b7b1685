package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// Relocation moves statements from the rows of the data to those of another file.
type Relocation struct {
	model  *compiler.Model
	schema *fold.Schema // of the file alone
	file   string
	moved  map[*expr.Data]*expr.Data
	rows   *expr.Dim
	grown  []*expr.Dim // the axes that the file may add labels to
}

// Relocate moves statements, in place, to the rows of the one file of a schema. The model's axes gain that file's
// labels, whose elements then keep their priors, so it must not have been folded yet.
func Relocate(model *compiler.Model, statements []*compiler.Factor, file *fold.Schema) *Relocation {
	r := &Relocation{model: model, schema: file, file: file.Files()[0], moved: map[*expr.Data]*expr.Data{}}
	for k, f := range statements {
		statements[k] = r.move(f)
	}
	return r
}

// CheckSizes refuses a fit that the new labels would change, as they do a sum over all labels. The stores are of
// one model, compiled without the file and with it.
func (r *Relocation) CheckSizes(without, with *fold.Store) {
	for k, f := range with.Model.Factors {
		for at, size := range sizesIn(f) {
			if slices.Contains(r.grown, size.Dim.Root()) &&
				with.Whole(size) != without.Whole(sizesIn(without.Model.Factors[k])[at]) {
				fault.Raise(r.model.Source.Errorf(f.Span,
					"%s has labels that the data lack, and this statement depends on the whole set of labels", r.file))
			}
		}
	}
}

// sizesIn returns the lengths of axes that a statement uses, also inside aggregates.
func sizesIn(f *compiler.Factor) (sizes []*expr.Node) {
	expr.Walk(func(n *expr.Node) bool {
		if n.Op == expr.Size {
			sizes = append(sizes, n)
		}
		return true
	}, append(f.Inputs(), f.Event, f.CategoryCount)...)
	return sizes
}

// Warnings names the file's labels that the data lack. One may well be a slip, which would change the prediction.
func (r *Relocation) Warnings(store *fold.Store) (warnings []lang.Warning) {
	const mostNamed = 5
	for _, dim := range r.grown {
		added, fitted := store.NewLabels(dim)
		if len(added) == 0 {
			continue
		}
		var named []string
		for _, label := range added[:min(len(added), mostNamed)] {
			text := strconv.Quote(label)
			if near, ok := lang.Nearest(label, fitted); ok {
				text += fmt.Sprintf(" (did you mean %q?)", near)
			}
			named = append(named, text)
		}
		if len(added) > mostNamed {
			named = append(named, fmt.Sprintf("and %d more", len(added)-mostNamed))
		}
		column := lang.QuoteName(dim.LabelSources[len(dim.LabelSources)-1].Name)
		warnings = append(warnings,
			lang.Warnf(lang.DataWarning, "%s has %s of %s that the data lack, predicted as new: %s",
				r.file, lang.Count(len(added), "label"), column, strings.Join(named, ", ")))
	}
	return warnings
}

func (r *Relocation) move(f *compiler.Factor) *compiler.Factor {
	g := r.model.Graph
	if f.Event != nil && len(f.Domain) == 0 {
		fault.Raise(drawnWhole(r.model, f))
	}
	if len(f.Domain) > 1 {
		fault.Raise(r.model.Source.Errorf(f.Span, "%s has several indexes, so the rows of %s cannot stand for its own",
			f.Target, r.file))
	}
	if slices.ContainsFunc(append(f.Inputs(), f.Where), conjugacy.UsesPosition) {
		fault.Raise(r.model.Source.Errorf(f.Span,
			"%s depends on the position of its row, which the rows of %s do not have", f.Target, r.file).
			WithHint("To forecast a series, run its `for` range past the data. For a new group, " +
				"index by a column of labels.\n" +
				"For the class of a new row, add that row to the data and use `run`."))
	}
	var rewriter *expr.Rewriter
	rewriter = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case !n.Uses(expr.RowIndexes):
			return n
		case n.Op == expr.Read && slices.ContainsFunc(n.Args, conjugacy.UsesPosition):
			if n.Args[0].Op != expr.Index {
				fault.Raise(r.model.Source.Errorf(f.Span,
					"%s needs other rows than its own, which the rows of %s cannot give", n, r.file))
			}
			return g.Make(expr.Read, expr.Attr{Data: r.find(f, n.Data)}, rewriter.RewriteAll(n.Args)...)
		case n.Op == expr.Lookup:
			moved, root := rewriter.RewriteArgs(n), n.Dim.Root()
			root.LabelSources = append(root.LabelSources, moved.Args[0].Data)
			if !slices.Contains(r.grown, root) {
				r.grown = append(r.grown, root)
			}
			return moved
		}
		return nil
	})
	moved := *f
	moved.Subject = g.Const(0)
	lacking := func(read *expr.Node) bool {
		return len(fault.Must(r.schema.Find(cmp.Or(read.Data.Of, read.Data).Name, true))) == 0
	}
	if slices.ContainsFunc(expr.Find(expr.Read, f.Where), lacking) {
		moved.Where = nil
	}
	result := moved.Rewritten(rewriter)
	result.Subject, result.Domain = f.Subject, expr.Domain{{From: g.Const(1), To: r.rowAxis().Length, Dim: r.rowAxis()}}
	return result
}

func (r *Relocation) find(f *compiler.Factor, old *expr.Data) *expr.Data {
	if r.moved[old] != nil {
		return r.moved[old]
	}
	if old.Of != nil {
		r.moved[old] = r.find(f, old.Of).DatePart(old.Part)
		return r.moved[old]
	}
	found := fault.Must(r.schema.Find(lang.NormalizeName(old.Name), true))
	if len(found) == 0 {
		err := r.model.Source.Errorf(f.Span, "%s has no column %s, which predicting %s needs", r.file,
			lang.QuoteName(old.Name), f.Target)
		if near, ok := lang.Nearest(old.Name, r.schema.Names()); ok {
			fault.Raise(err.WithHint("Did you mean %s?", lang.QuoteName(near)))
		}
		fault.Raise(err.WithHint("It has: %s.", compiler.JoinNames(r.schema.Names())))
	}
	d := r.shaped(found[0])
	if old.IsText && !d.IsText && old.Times != nil && old.Times() == calendar.Dates && d.HoldsNumbers() {
		fault.Raise(fmt.Errorf("%s: %s holds no dates, as it does in the data", r.file, lang.QuoteName(d.Name)))
	}
	sameWidth := func(a, b *expr.Dim) bool { return a.Length == b.Length }
	if len(d.Shape) != len(old.Shape) || !slices.EqualFunc(d.Shape[1:], old.Shape[1:], sameWidth) ||
		r.rows != nil && r.rows.Length != d.Shape[0].Length {
		fault.Raise(r.model.Source.Errorf(f.Span, "%s in %s has another shape than in the data, "+
			"or another length than the rest", lang.QuoteName(old.Name), r.file))
	}
	r.rows = cmp.Or(r.rows, d.Shape[0])
	r.moved[old], d.Shape = d, append([]*expr.Dim{r.rows}, old.Shape[1:]...)
	return d
}

func (r *Relocation) shaped(datum compiler.Datum) *expr.Data {
	d, g := datum.Data, r.model.Graph
	if d.New = true; d.Table != nil {
		d.Shape = []*expr.Dim{{Length: g.Make(expr.Rows, expr.Attr{Table: d.Table})}}
	} else if len(datum.Lengths) == 0 {
		datum.Lengths = []int{1}
	}
	for _, length := range datum.Lengths {
		d.Shape = append(d.Shape, &expr.Dim{Length: g.Const(float64(length))})
	}
	return &d
}

// rowAxis returns the axis of the file's rows, which any column gives if the model needs none.
func (r *Relocation) rowAxis() *expr.Dim {
	if names := r.schema.Names(); r.rows == nil && len(names) > 0 {
		r.rows = r.shaped(fault.Must(r.schema.Find(lang.NormalizeName(names[0]), false))[0]).Shape[0]
	} else if r.rows == nil {
		fault.Raise(fmt.Errorf("%s has no rows to predict", r.file))
	}
	return r.rows
}
