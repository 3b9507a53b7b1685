package predict

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// target is one number to predict in each row.
type target struct {
	name    string
	formula query.Formula
}

// targetsOf prepares what a statement predicts.
func (p *Fit) targetsOf(f *compiler.Factor, k *fold.Keyer) []target {
	if f.Family == nil {
		return []target{{f.Target, p.Engine.Prepare(p.Engine.InRange(k.Rewrite(p.Store.Unrolled(f.Args[0]))))}}
	}
	if f.Whole != nil && p.PriorOnly {
		f.Args = f.Args[:2]
	} else if f.Whole != nil {
		return []target{p.elementTarget(f, k)}
	}
	store := p.Store
	draw := query.DrawOf(f, store.Whole)
	if draw == nil || f.Event != nil && len(f.Domain) == 0 {
		fault.Raise(drawnWhole(store.Model, f))
	}
	if f.Event == nil {
		return []target{p.target(f.Target, f.Subject, p.Engine.Observe(f.Target, draw.Mapped(k.Rewrite)), draw.Family)}
	}
	var targets []target
	for element := range store.Whole(f.Event) {
		at := func(n *expr.Node) *expr.Node {
			return expr.Substitute(n, map[int]*expr.Node{expr.EventRow: n.Graph().Const(float64(element + 1))})
		}
		t := p.target(f.Target, at(f.Subject), p.Engine.Observe(f.Target, draw.Mapped(at).Mapped(k.Rewrite)),
			draw.Family)
		if read := at(f.Subject); read.Op != expr.Read || len(read.Args) > 1 {
			t.name = fmt.Sprintf("%s[%d]", t.name, element+1)
		}
		targets = append(targets, t)
	}
	return targets
}

func drawnWhole(model *compiler.Model, f *compiler.Factor) error {
	return model.Source.Errorf(f.Span, "predict takes one row at a time, and this %s draws %s as a whole",
		f.Family.Name, f.Target).
		WithHint("For a Gaussian process, write the covariance as a formula with its noise, as in K[i, " +
			"j] = … + v*(i == j), and keep group effects out of the mean.\n" +
			"Or give the MvNormal to an unknown f, observe y ~ Normal(f, v), " +
			"and add the new points as rows with y missing.\n" +
			"For counts, add a Categorical with a new name. `run` reports the last two.")
}

func (p *Fit) target(name string, subject, value *expr.Node, family *dist.Family) target {
	name, value = p.undone(name, subject, value, family)
	return target{name, p.Engine.Prepare(value)}
}

// undone turns a subject's name and value into those of the data, where it is a transformation that can be undone.
func (p *Fit) undone(name string, subject, value *expr.Node, family *dist.Family) (string, *expr.Node) {
	reads := expr.Find(expr.Read, subject)
	if len(reads) != 1 {
		return name, value
	}
	if family.DrawsCategory() {
		return reads[0].Data.Name, value
	}
	if datum := solveFor(reads[0], subject, value); datum != nil && !datum.Uses(expr.RowIndexes) {
		return reads[0].Data.Name, p.Store.Resolve(datum)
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
		default:
			if value = op.Inverse(value); value == nil {
				return nil
			}
		}
		subject = subject.Args[at]
	}
	return value
}
