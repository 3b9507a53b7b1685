package lang

import (
	"fmt"
	"strings"
)

// tree writes an expression with all its structure and none of its positions: (a + (b * c)).
func tree(e Expr) string {
	switch e := e.(type) {
	case *Number:
		return fmt.Sprint(e.Value)
	case *Text:
		return "«" + e.Value + "»"
	case *Name:
		return e.Name
	case *Unary:
		return "(" + e.Op + " " + tree(e.X) + ")"
	case *Chain:
		parts := []string{tree(e.Operands[0])}
		for i, op := range e.Ops {
			parts = append(parts, op, tree(e.Operands[i+1]))
		}
		return "(" + strings.Join(parts, " ") + ")"
	case *Range:
		return "(" + tree(e.From) + " : " + tree(e.To) + ")"
	case *Index:
		return tree(e.X) + "[" + trees(e.Subscripts) + "]"
	case *Call:
		var args []string
		for _, arg := range e.Args {
			name := ""
			if arg.Name != nil {
				name = arg.Name.Name + "="
			}
			args = append(args, name+tree(arg.Value))
		}
		return e.Func.Name + "(" + strings.Join(args, ", ") + ")"
	case *List:
		return "list[" + trees(e.Items) + "]"
	case *Numbers:
		return fmt.Sprint("numbers", e.Values)
	}
	return "nothing"
}

func trees(list []Expr) string {
	parts := make([]string, len(list))
	for i, e := range list {
		parts[i] = tree(e)
	}
	return strings.Join(parts, ", ")
}

func clausesTree(c Clauses) (text string) {
	for _, r := range c.For {
		text += fmt.Sprintf(" for %s from %s to %s", r.Index.Name, tree(r.From), tree(r.To))
	}
	if c.Condition != nil {
		text += " where " + tree(c.Condition)
	}
	return text
}

func fileTree(file *File) string {
	var statements []string
	for _, statement := range file.Statements {
		var text string
		switch s := statement.(type) {
		case *Definition:
			text = tree(s.Target) + " = " + tree(s.Value) + clausesTree(s.Clauses)
		case *Draw:
			text = trees(s.Targets) + " ~ " + tree(s.Dist) + clausesTree(s.Clauses)
		case *Data:
			text = "file " + s.Path
		case *Use:
			text = "library " + s.Path
		case *Rule:
			text = "form " + tree(s.Form) + " is " + tree(s.Dist)
		case *Density:
			text = fmt.Sprint("family ", s.Name.Name, len(s.Args), s.Discrete, tree(s.Formula), clausesTree(Clauses{Condition: s.Condition}))
		case *Expect:
			text = fmt.Sprintf("check %s is %v within %v", tree(s.Subject), s.Value, s.Tolerance)
		}
		statements = append(statements, text)
	}
	return strings.Join(statements, "; ")
}
