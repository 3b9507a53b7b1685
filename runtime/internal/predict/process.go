package predict

import (
	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// byElement turns an MvNormal that draws a column whole into a statement about one more element in each row,
// which shares all but the noise, (i == j), with the observed ones. Any other statement stays as it is.
func byElement(f *compiler.Factor) *compiler.Factor {
	if !f.Family.IsMvNormal() || len(f.Domain) > 0 || f.Precision {
		return f
	}
	g := f.Subject.Graph()
	// apart gives the covariance of two elements that are, or are not, the same one.
	apart := func(distance float64) *expr.Node {
		return expr.NewRewriter(func(n *expr.Node) *expr.Node {
			if (n.Op == expr.Equal || n.Op == expr.NotEqual) && n.Args[0].Op == expr.Index &&
				n.Args[1].Op == expr.Index && n.Args[0] != n.Args[1] {
				return g.Const(n.Op.Binary()(0, distance))
			}
			return nil
		}).Rewrite(f.Args[1])
	}
	cross := apart(1)
	if cross == f.Args[1] { // nothing tells the noise from the rest
		return f
	}
	inRow := map[int]*expr.Node{expr.EventRow: g.Index(0)}
	return &compiler.Factor{
		Span: f.Span, Text: f.Text, Target: f.Target, Family: dist.Lookup("Normal"), Whole: f,
		Written: make([]compiler.Argument, 3),
		Domain:  expr.Domain{{From: g.Const(1), To: f.Event}}, Subject: expr.Substitute(f.Subject, inRow),
		Args: []*expr.Node{
			expr.Substitute(f.Args[0], inRow),
			expr.Substitute(apart(0), map[int]*expr.Node{expr.EventRow: g.Index(0), expr.EventColumn: g.Index(0)}),
			expr.Substitute(cross, inRow),
		},
	}
}

// elementTarget prepares a statement that byElement made.
func (p *Fit) elementTarget(f *compiler.Factor, k *fold.Keyer) target {
	store, whole := p.Store, f.Whole
	process := query.Process{
		Size: store.Whole(whole.Event), Residual: store.Resolve(whole.Subject.Minus(whole.Args[0])),
		Covariance: store.Resolve(whole.Args[1]),
		Mean:       k.Rewrite(f.Args[0]), Variance: k.Rewrite(f.Args[1]), Cross: k.Rewrite(f.Args[2]),
	}
	process.Cells = len(k.Keys)
	value := p.Engine.Extend(f.Target, process)
	if value == nil {
		fault.Raise(drawnWhole(store.Model, whole))
	}
	return p.target(f.Target, f.Subject, value, f.Family)
}
