package compiler

import (
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// symbol is all that the model, the data and the settings say about one name.
type symbol struct {
	name        string
	span        lang.Span // where it is defined, drawn or first used
	definitions []*lang.Definition
	draws       []*draw // with this name, an element of it or its square on the left
	setting     *Setting
	data        []Datum
	searched    bool // data has been looked up

	lowering bool
	// unknownsOutside is how many priors were being lowered when its own lowering began.
	unknownsOutside int
	value           *value
	variable        *expr.Variable
	// domain and body are a definition's own rows and formula, where its range does not start at 1.
	domain expr.Domain
	body   *expr.Node
	// series holds the definitions that use its past and whose past it uses, itself included. inPieces marks one
	// of those, or any other vector that is defined over several ranges.
	series   []*symbol
	inPieces bool
}

// draw is a ~ statement with one of its targets.
type draw struct {
	*lang.Draw
	target     lang.Expr
	name       *lang.Name // nil where the target is some other expression
	subscripts []lang.Expr
	squared    bool
	unknown    *symbol // nil where the target is observed
	reference  bool
}

// uses records how the names are used, before any is resolved.
type uses struct {
	rank     map[string]int  // the most subscripts that a name is given
	byOthers map[string]bool // some statement other than its own mentions it
	any      map[string]bool // it is mentioned outside its own definition
}

func (c *compiler) symbol(name *lang.Name) *symbol {
	s := c.symbols[name.Name]
	if s == nil {
		s = &symbol{name: name.Name, span: name.Span}
		for k := range c.Set {
			if c.Set[k].Name == name.Name {
				s.setting = &c.Set[k]
			}
		}
		c.symbols[name.Name] = s
		c.order = append(c.order, s)
	}
	return s
}

// element splits x, x[i] or x[i, j] into the name and the subscripts.
func element(e lang.Expr) (*lang.Name, []lang.Expr) {
	var subscripts []lang.Expr
	if index, ok := e.(*lang.Index); ok {
		e, subscripts = index.X, index.Subscripts
	}
	name, _ := e.(*lang.Name)
	return name, subscripts
}

func newDraw(statement *lang.Draw, target lang.Expr) *draw {
	d := &draw{Draw: statement, target: target}
	if power, ok := target.(*lang.Chain); ok && power.Ops[0] == "^" {
		if exponent, ok := power.Operands[1].(*lang.Number); ok && exponent.Value == 2 {
			target, d.squared = power.Operands[0], true
		}
	}
	d.name, d.subscripts = element(target)
	if outer, ok := target.(*lang.Index); ok && d.name == nil { // m[i][j]
		d.name, d.subscripts = element(outer.X)
		d.subscripts = slices.Concat(d.subscripts, outer.Subscripts)
	}
	return d
}

func (c *compiler) declare(statements []lang.Statement) {
	c.statements = statements
	c.uses = uses{rank: map[string]int{}, byOthers: map[string]bool{}, any: map[string]bool{}}
	isLibrary := false
	for _, statement := range statements {
		switch statement := statement.(type) {
		case *lang.Density, *lang.Rule:
			isLibrary = true
		case *lang.Definition:
			name, subscripts := element(statement.Target)
			s := c.symbol(name)
			s.definitions = append(s.definitions, statement)
			c.uses.rank[s.name] = max(c.uses.rank[s.name], len(subscripts))
			c.noteUses(s.name, append(clauseExprs(statement.Clauses), statement.Value)...)
			c.noteUses(s.name, subscripts...)
		case *lang.Draw:
			for _, target := range statement.Targets {
				c.declareDraw(newDraw(statement, target))
			}
		case *lang.Expect:
			c.expects = append(c.expects, statement)
			for _, name := range lang.Names(statement.Subject) {
				c.uses.any[name.Name] = true
			}
		}
	}
	for _, d := range c.draws {
		if d.name == nil {
			continue
		}
		if s := c.symbol(d.name); d == s.draws[0] && c.isUnknown(s) || s.draws[0].unknown != nil {
			d.unknown = s
		}
	}
	c.findSeries()
	if len(c.draws) == 0 && len(c.order) == 0 && !isLibrary {
		fault.Raise(c.errorf(lang.Span{}, "the model is empty").
			WithHint("A model has statements such as `theta ~ Normal(0, 1)`."))
	}
}

func (c *compiler) declareDraw(d *draw) {
	c.draws = append(c.draws, d)
	own := ""
	if d.name != nil {
		s := c.symbol(d.name)
		s.draws, own = append(s.draws, d), s.name
	} else {
		// log(y) ~ … is y's own statement too.
		if names := lang.Names(d.target); len(names) > 0 {
			own = names[0].Name
		}
	}
	c.noteUses(own, append(clauseExprs(d.Clauses), d.target, d.Dist)...)
}

func clauseExprs(clauses lang.Clauses) []lang.Expr {
	var exprs []lang.Expr
	for _, r := range clauses.For {
		exprs = append(exprs, r.From, r.To)
	}
	if clauses.Condition != nil {
		exprs = append(exprs, clauses.Condition)
	}
	return exprs
}

func (c *compiler) noteUses(own string, exprs ...lang.Expr) {
	for _, e := range exprs {
		for _, name := range lang.Names(e) {
			c.uses.any[name.Name] = true
			if name.Name != own {
				c.uses.byOthers[name.Name] = true
			}
		}
		lang.Walk(e, func(part lang.Expr) bool {
			if name, subscripts := element(part); name != nil && len(subscripts) > 0 {
				c.uses.rank[name.Name] = max(c.uses.rank[name.Name], len(subscripts))
			}
			return true
		})
	}
}

// dataOf returns the values that the data hold under a symbol's name.
func (c *compiler) dataOf(s *symbol) []Datum {
	if !s.searched {
		s.searched = true
		anyCase := len(s.definitions) == 0 && s.setting == nil &&
			(len(s.draws) == 0 && c.builtin(s.name) == nil || len(s.draws) > 0 && !c.uses.byOthers[s.name])
		var err error
		if s.data, err = c.Schema.Find(s.name, anyCase); err != nil {
			fault.Raise(err)
		}
		// A column that the model names exactly is not also some other name's.
		if len(s.data) == 1 && s.data[0].Name != s.name && c.uses.any[s.data[0].Name] {
			s.data = nil
		}
	}
	return s.data
}

// isUnknown reports whether a name with a ~ has no value. Fixing some of its elements gives it none.
func (c *compiler) isUnknown(s *symbol) bool {
	if s.setting != nil || len(c.dataOf(s)) > 0 {
		return false
	}
	if c.Symbolic && len(s.definitions) == 0 && c.standsForObservation(s) {
		return false
	}
	if len(s.definitions) == 0 {
		return true
	}
	if !c.definedByElement(s) {
		return false
	}
	general, ranged, drawn := false, false, map[string]bool{}
	for _, d := range s.draws {
		general, ranged = general || !c.namesOneElement(d.target, d.Clauses), ranged || len(d.For) > 0
		drawn[formatList(d.subscripts)] = true
	}
	if general {
		// After y[1] = 3; y[2] = 4, nothing could be left for y[i] ~ … to cover.
		return ranged || c.uses.byOthers[s.name] || c.partlyDefined(s)
	}
	return !slices.ContainsFunc(s.definitions, func(definition *lang.Definition) bool {
		_, subscripts := element(definition.Target)
		return drawn[formatList(subscripts)]
	})
}

func formatList(exprs []lang.Expr) string {
	texts := make([]string, len(exprs))
	for k, e := range exprs {
		texts[k] = lang.FormatExpr(e)
	}
	return strings.Join(texts, ", ")
}

func (c *compiler) hasValueOrPrior(name *lang.Name) bool {
	if s := c.symbols[name.Name]; s != nil && (len(s.definitions) > 0 || len(s.draws) > 0) {
		return true
	}
	s := c.symbol(name)
	return s.setting != nil || len(c.dataOf(s)) > 0 || c.builtin(name.Name) != nil
}

// requireObservation refuses data that no statement observes. That is nearly always a misspelt name,
// and the errors that follow from it would mislead.
func (c *compiler) requireObservation() {
	files := c.Schema.Files()
	if len(files) == 0 {
		return
	}
	var suspects []*lang.Name
	for _, d := range c.draws {
		missing := c.unvaluedNames(d)
		if len(missing) == 0 {
			return
		}
		suspects = append(suspects, missing...)
	}
	at, hint := lang.Span{},
		"Put one of the data's names on the left of a ~. They are: "+listNames(c.Schema.Names())+"."
	const mostTried = 1000
	for _, name := range suspects[:min(len(suspects), mostTried)] {
		if !c.uses.byOthers[name.Name] || at == (lang.Span{}) {
			at = name.Span
		}
		if near, ok := lang.Nearest(name.Name, c.Schema.Names()); ok {
			at, hint = name.Span,
				"The data have no "+lang.QuoteName(name.Name)+". Did you mean "+lang.QuoteName(near)+"?"
			break
		}
	}
	fault.Raise(c.errorf(at, "nothing is observed: no name on the left of a ~ has a value in %s",
		strings.Join(files, ", ")).
		WithHint("%s", hint))
}

// unvaluedNames returns the names that keep a statement's target from being data.
func (c *compiler) unvaluedNames(d *draw) []*lang.Name {
	if d.unknown != nil {
		return []*lang.Name{d.name}
	}
	var missing []*lang.Name
	indexes := c.indexNames(d.target, d.Clauses)
	for _, name := range lang.Names(d.target) {
		if indexes[name.Name] == nil && !c.hasValueOrPrior(name) {
			missing = append(missing, name)
		}
	}
	return missing
}

func listNames(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names {
		switch {
		case len(quoted) == most:
			return strings.Join(quoted, ", ") + ", …"
		case name != "":
			quoted = append(quoted, lang.QuoteName(name))
		}
	}
	return strings.Join(quoted, ", ")
}
