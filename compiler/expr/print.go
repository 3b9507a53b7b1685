package expr

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/lang"
)

// String writes the formula much as a model would, shortened if it is very long.
func (n *Node) String() string { return Domain(nil).Format(n) }

// Format is String for a formula over the domain, whose indexes keep the names that the model gave them.
func (d Domain) Format(n *Node) string {
	const mostBytes = 2000
	p := printer{limit: mostBytes, domain: d}
	if n.Op == Only && !n.Args[0].Is(0) {
		p.WriteString("a value that is defined only where ")
		n = n.Args[0]
	}
	p.print(n, 0)
	if p.Len() > mostBytes {
		p.WriteString("…")
	}
	return p.String()
}

type printer struct {
	strings.Builder
	limit  int
	domain Domain
}

type precedence int

// The precedences, from the loosest.
const (
	precedenceLogic precedence = iota + 1
	precedenceComparison
	precedenceSum
	precedenceProduct
	precedenceSign
	precedencePower
	precedenceAtom
)

func (n *Node) precedence() precedence {
	if n.Op == Const && n.Value < 0 {
		return precedenceSign
	}
	return cmp.Or(operators[n.Op].binding, precedenceAtom)
}

func (p *printer) print(n *Node, least precedence) {
	if p.Len() > p.limit {
		return
	}
	precedence := n.precedence()
	if precedence < least {
		p.WriteByte('(')
		defer p.WriteByte(')')
	}
	switch symbol := operators[n.Op].symbol; {
	case n.Op == Add:
		p.sum(n.Args)
	case n.Op == Only && n.Args[0].Is(0):
		p.WriteString("NA")
	case n.Condition() != nil:
		p.list("ifelse(", []*Node{n.Condition(), n.Args[1], n.Args[2]}, ")")
	case n.Op == Select:
		p.list("[", n.Args[1:], "]")
		p.list("[", n.Args[:1], "]")
	case n.Op == Only:
		p.print(n.Args[1], least)
	case n.Op == OrElse:
		p.print(n.Args[0], least)
	case n.Op == Neg:
		p.WriteByte('-')
		p.print(n.Args[0], precedenceSign)
	case n.Op == Pow:
		p.print(n.Args[0], precedenceAtom)
		p.WriteString(symbol)
		p.print(n.Args[1], precedenceSign)
	case symbol != "":
		if precedence < precedenceSum {
			symbol = " " + symbol + " "
		}
		p.print(n.Args[0], max(precedence, precedenceComparison))
		p.WriteString(symbol)
		p.print(n.Args[1], precedence+1)
	case operators[n.Op].name != "":
		p.list(n.functionName()+"(", n.Args, ")")
	default:
		p.leaf(n)
	}
}

// isMask reports whether the node is what a definition adds to be missing outside its rows.
func (n *Node) isMask() bool { return n.Op == Only && n.Args[1].Is(0) && !n.Args[0].Is(0) }

func (p *printer) sum(terms []*Node) {
	p.print(terms[0], precedenceSum)
	for _, term := range terms[1:] {
		switch {
		case p.Len() > p.limit:
			return
		case term.isMask():
			p.WriteString(" where ")
			p.print(term.Args[0], 0)
		case term.Op == Neg:
			p.WriteString(" - ")
			p.print(term.Args[0], precedenceProduct)
		case term.Op == Const && term.Value < 0:
			p.WriteString(" - " + FormatNumber(-term.Value))
		default:
			p.WriteString(" + ")
			p.print(term, precedenceProduct)
		}
	}
}

func (p *printer) list(open string, items []*Node, closing string) {
	p.WriteString(open)
	for k, item := range items {
		if k > 0 && p.Len() <= p.limit {
			p.WriteString(", ")
		}
		p.print(item, 0)
	}
	p.WriteString(closing)
}

func (p *printer) element(name string, subscripts []*Node) {
	p.WriteString(lang.QuoteName(name))
	if len(subscripts) > 0 {
		p.list("[", subscripts, "]")
	}
}

func (p *printer) index(slot int) {
	const letters = "ijklmnop"
	if slot < len(p.domain) && p.domain[slot].Name != "" {
		p.WriteString(lang.QuoteName(p.domain[slot].Name))
	} else {
		p.WriteByte(letters[slot%len(letters)])
	}
}

func (p *printer) leaf(n *Node) {
	switch n.Op {
	case Const:
		p.WriteString(FormatNumber(n.Value))
	case Index:
		p.index(n.Slot)
	case Read:
		p.element(n.Data.Name, n.Args)
	case Ref:
		p.element(n.Var.Name, n.Args)
		if n.Var.Squared {
			p.WriteString("^2")
		}
	case Estimate:
		p.WriteString(n.Text + "(")
		p.element(n.Var.Title(), n.Args)
		p.WriteByte(')')
	case Recurrence:
		p.element(n.Series.Names[n.Slot], n.Args[:1])
	case Aggregate:
		p.list(n.Text+"(", n.Args[:1], ")")
	case Size:
		p.WriteString("length(" + n.Dim.Owner + ")")
	case Rows:
		p.WriteString("rows")
	case Label:
		p.WriteString(strconv.Quote(n.Text))
	case Lookup:
		p.print(n.Args[0], precedenceAtom)
	default:
		p.WriteString("…")
	}
}

func (n *Node) functionName() string {
	if n.Family != nil {
		return operators[n.Op].name + "_" + n.Family.Name
	}
	return operators[n.Op].name
}

// FormatNumber writes a number in the fewest digits that give it back.
func FormatNumber(x float64) string {
	const plainBelow, plainFrom = 1e15, 1e-4
	if size := max(x, -x); size == 0 || size >= plainFrom && size < plainBelow {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
