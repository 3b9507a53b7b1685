package predict

import (
	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// place says which row of the data a statement observes, and so which row its prediction is numbered as.
type place struct {
	// shift is that row less the statement's own: 1 for y[t + 1], and 2 for y[3], whose statement has only a row 1.
	shift int
	// data is what it observes at such a place, and scattered what it observes at any other, as y[2*t] does.
	data, scattered *expr.Data
}

// placeOf goes by the newest element in the subject, as in y[t] - y[t - 1].
func placeOf(store *fold.Store, f *compiler.Factor) (p place) {
	if len(f.Domain) > 1 || f.Sample != nil {
		return p
	}
	expr.Walk(func(n *expr.Node) bool {
		if n.Op != expr.Read || len(n.Args) == 0 {
			return n.Op != expr.Aggregate
		}
		subscript := store.Resolve(n.Args[0])
		shift, ok := shiftOf(subscript)
		if len(f.Domain) == 0 {
			shift, ok = int(subscript.Value)-1, subscript.Op == expr.Const
		}
		if !ok && subscript.Op != expr.Const {
			p.scattered = n.Data
		} else if ok && (p.data == nil || shift > p.shift) {
			p.shift, p.data = shift, n.Data
		}
		return false
	}, f.Subject)
	return p
}

// shiftOf returns the k of a subscript that is the index plus k.
func shiftOf(subscript *expr.Node) (shift int, ok bool) {
	at, next := inRow(subscript, 1), inRow(subscript, 1001)
	return int(at.Value) - 1, at.Op == expr.Const && next.Op == expr.Const && next.Value == at.Value+1000
}
