package lang

import "slices"

// Walk calls visit on e and then, unless visit returns false, on its parts from left to right.
// The names of functions and of arguments are not expressions, and are not visited. e may be nil.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	var parts []Expr
	switch e := e.(type) {
	case *Unary:
		Walk(e.X, visit)
	case *Chain:
		parts = e.Operands
	case *Range:
		Walk(e.From, visit)
		Walk(e.To, visit)
	case *Index:
		Walk(e.X, visit)
		parts = e.Subscripts
	case *Call:
		for _, arg := range e.Args {
			Walk(arg.Value, visit)
		}
	case *List:
		parts = e.Items
	}
	for _, part := range parts {
		Walk(part, visit)
	}
}

// Names returns each use of a name in some expressions, from left to right. As in Walk, any of them may be nil.
func Names(expressions ...Expr) (names []*Name) {
	for _, e := range expressions {
		Walk(e, func(part Expr) bool {
			if name, ok := part.(*Name); ok {
				names = append(names, name)
			}
			return true
		})
	}
	return names
}

// Mentions reports whether a name is used in any of some expressions.
func Mentions(name string, expressions ...Expr) bool {
	return slices.ContainsFunc(Names(expressions...), func(used *Name) bool { return used.Name == name })
}
