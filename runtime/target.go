package runtime

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// withoutObservation returns a statement with only what a new observation of it depends on.
func withoutObservation(f *compiler.Factor) *compiler.Factor {
	bare := *f
	bare.Censored, bare.LogDensity = nil, nil
	predictors := expr.Find(expr.Read, bare.Inputs()...)
	bare.Checks = slices.DeleteFunc(slices.Clone(f.Checks), func(check compiler.Check) bool {
		return slices.ContainsFunc(expr.Find(expr.Read, check.Value, check.Shown), func(read *expr.Node) bool { return !slices.Contains(predictors, read) })
	})
	if observed := expr.Find(expr.Read, f.Subject); slices.ContainsFunc(expr.Find(expr.Read, f.Where), func(read *expr.Node) bool { return slices.Contains(observed, read) }) {
		bare.Where = nil
	}
	return &bare
}

// target is one number to predict in each row.
type target struct {
	name    string
	formula query.Formula
}

// targetsOf prepares what a statement predicts.
func (p *Posterior) targetsOf(f *compiler.Factor, k *keyed) []target {
	if f.Whole != nil {
		return []target{p.elementTarget(f, k)}
	}
	store := p.solution.Store
	draw := query.DrawOf(f, store.Whole)
	if draw == nil || f.Event != nil && len(f.Domain) == 0 {
		fault.Raise(drawnWhole(store.Model, f))
	}
	if f.Event == nil {
		return []target{p.target(f.Target, f.Subject, p.engine.Observe(f.Target, draw.Mapped(k.rewrite)), draw.Family)}
	}
	var targets []target
	for element := range store.Whole(f.Event) {
		at := func(n *expr.Node) *expr.Node {
			return expr.Substitute(n, map[int]*expr.Node{expr.EventRow: n.Graph().Const(float64(element + 1))})
		}
		t := p.target(f.Target, at(f.Subject), p.engine.Observe(f.Target, draw.Mapped(at).Mapped(k.rewrite)), draw.Family)
		if read := at(f.Subject); read.Op != expr.Read || len(read.Args) > 1 {
			t.name = fmt.Sprintf("%s[%d]", t.name, element+1)
		}
		targets = append(targets, t)
	}
	return targets
}

func drawnWhole(model *compiler.Model, f *compiler.Factor) error {
	return model.Source.Errorf(f.Span, "predict takes one row at a time, and this %s draws %s as a whole", f.Family.Name, f.Target).
		WithHint("For a Gaussian process, write the covariance as a formula with its noise, as in K[i, j] = … + v*(i == j), and keep group effects out of the mean.\n" +
			"Or give the MvNormal to an unknown f, observe y ~ Normal(f, v), and add the new points as rows with y missing.\n" +
			"For counts, add a Categorical with a new name. `run` reports the last two.")
}

func (p *Posterior) target(name string, subject, value *expr.Node, family *dist.Family) target {
	name, value = p.undone(name, subject, value, family)
	return target{name, p.engine.Prepare(value)}
}

// undone turns a subject's name and value into those of the data, where it is a transformation that can be undone.
func (p *Posterior) undone(name string, subject, value *expr.Node, family *dist.Family) (string, *expr.Node) {
	reads := expr.Find(expr.Read, subject)
	if len(reads) != 1 {
		return name, value
	}
	if family.Kind == dist.KindCategorical {
		return reads[0].Data.Name, value
	}
	if datum := solveFor(reads[0], subject, value); datum != nil && !datum.Uses(expr.RowIndexes) {
		return reads[0].Data.Name, p.solution.Store.Resolve(datum)
	}
	return name, value
}

// solveFor solves subject = value for a read that stands once in the subject, or returns nil.
func solveFor(read, subject, value *expr.Node) *expr.Node {
	g := subject.Graph()
	for subject != read {
		holds := func(n *expr.Node) bool { return slices.Contains(expr.Find(expr.Read, n), read) }
		at := slices.IndexFunc(subject.Args, holds)
		if at < 0 || slices.ContainsFunc(subject.Args[at+1:], holds) {
			return nil
		}
		rest := g.Apply(expr.Add, slices.Delete(slices.Clone(subject.Args), at, at+1)...)
		switch op := subject.Op; {
		case op == expr.Add:
			value = value.Minus(rest)
		case op == expr.Neg:
			value = value.Map(expr.Neg)
		case op == expr.Mul:
			value = value.Over(rest)
		case op == expr.Div && at == 0:
			value = value.Times(rest)
		case op == expr.Log:
			value = value.Map(expr.Exp)
		case op == expr.Log10:
			value = value.Scaled(math.Ln10).Map(expr.Exp)
		case op == expr.Logit:
			value = value.Map(expr.InvLogit)
		default:
			return nil
		}
		subject = subject.Args[at]
	}
	return value
}

// relocation moves statements from the rows of the data to those of another file.
type relocation struct {
	model  *compiler.Model
	schema *fold.Schema
	file   string
	moved  map[*expr.Data]*expr.Data
	rows   *expr.Dim
	grown  []*expr.Dim // the axes that the file may add labels to
}

func (r *relocation) move(f *compiler.Factor) *compiler.Factor {
	g := r.model.Graph
	if f.Event != nil && len(f.Domain) == 0 {
		fault.Raise(drawnWhole(r.model, f))
	}
	if len(f.Domain) > 1 {
		fault.Raise(r.model.Source.Errorf(f.Span, "%s has several indexes, so the rows of %s cannot stand for its own", f.Target, r.file))
	}
	if slices.ContainsFunc(append(f.Inputs(), f.Where), conjugacy.UsesPosition) {
		fault.Raise(r.model.Source.Errorf(f.Span, "%s depends on the position of its row, which the rows of %s do not have", f.Target, r.file).
			WithHint("To forecast a series, run its `for` range past the data. For a new group, index by a column of labels."))
	}
	var rewriter *expr.Rewriter
	rewriter = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case !n.Uses(expr.RowIndexes):
			return n
		case n.Op == expr.Read && slices.ContainsFunc(n.Args, conjugacy.UsesPosition):
			if n.Args[0].Op != expr.Index {
				fault.Raise(r.model.Source.Errorf(f.Span, "%s needs other rows than its own, which the rows of %s cannot give", n, r.file))
			}
			return g.Make(expr.Read, expr.Attr{Data: r.find(f, n.Data)}, rewriter.RewriteAll(n.Args)...)
		case n.Op == expr.Lookup:
			moved, root := rewriter.RewriteArgs(n), n.Dim.Root()
			root.LabelSources, r.grown = append(root.LabelSources, moved.Args[0].Data), append(r.grown, root)
			return moved
		}
		return nil
	})
	moved := *f
	moved.Subject = g.Const(0)
	if slices.ContainsFunc(expr.Find(expr.Read, f.Where), func(read *expr.Node) bool { return len(fault.Must(r.schema.Find(read.Data.Name, true))) == 0 }) {
		moved.Where = nil
	}
	result := moved.Rewritten(rewriter)
	result.Subject, result.Domain = f.Subject, expr.Domain{{From: g.Const(1), To: r.rowAxis().Length, Dim: r.rowAxis()}}
	return result
}

func (r *relocation) find(f *compiler.Factor, old *expr.Data) *expr.Data {
	if r.moved[old] != nil {
		return r.moved[old]
	}
	found := fault.Must(r.schema.Find(lang.NormalizeName(old.Name), true))
	if len(found) == 0 {
		err := r.model.Source.Errorf(f.Span, "%s has no column %s, which predicting %s needs", r.file, lang.QuoteName(old.Name), f.Target)
		if near, ok := lang.Nearest(old.Name, r.schema.Names()); ok {
			fault.Raise(err.WithHint("Did you mean %s?", lang.QuoteName(near)))
		}
		fault.Raise(err.WithHint("It has: %s.", compiler.JoinNames(r.schema.Names())))
	}
	d := r.shaped(found[0])
	sameWidth := func(a, b *expr.Dim) bool { return a.Length == b.Length }
	if len(d.Shape) != len(old.Shape) || !slices.EqualFunc(d.Shape[1:], old.Shape[1:], sameWidth) || r.rows != nil && r.rows.Length != d.Shape[0].Length {
		fault.Raise(r.model.Source.Errorf(f.Span, "%s in %s has another shape than in the data, or another length than the rest", lang.QuoteName(old.Name), r.file))
	}
	r.rows = cmp.Or(r.rows, d.Shape[0])
	r.moved[old], d.Shape = d, append([]*expr.Dim{r.rows}, old.Shape[1:]...)
	return d
}

func (r *relocation) shaped(datum compiler.Datum) *expr.Data {
	d, g := datum.Data, r.model.Graph
	if d.Table != nil {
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
func (r *relocation) rowAxis() *expr.Dim {
	if names := r.schema.Names(); r.rows == nil && len(names) > 0 {
		r.rows = r.shaped(fault.Must(r.schema.Find(lang.NormalizeName(names[0]), false))[0]).Shape[0]
	} else if r.rows == nil {
		fault.Raise(fmt.Errorf("%s has no rows to predict", r.file))
	}
	return r.rows
}
