package compiler

import (
	"cmp"
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Environment is what a model is compiled against.
type Environment struct {
	Families []*dist.Family
	Schema   Schema
	Set      []Setting
	Show     []string // names that must be reported
	// Symbolic compiles a model that has no data: names without a value stand for data, and the
	// statements that nothing depends on are taken as observed.
	Symbolic bool
}

// Setting gives a name a value, over any other that it has.
type Setting struct{ Name, Value string }

// Schema describes the data.
type Schema interface {
	// Files names the sources of data, if there are any.
	Files() []string
	Names() []string
	// Find returns each value that a name has. With anyCase, a table's column may differ in letter case.
	Find(name string, anyCase bool) ([]Datum, error)
	// Run returns the names of a table's columns from one to another.
	Run(first, last string) ([]string, bool)
}

// Datum is a value in the data. Its Data has no Shape yet.
type Datum struct {
	expr.Data
	Lengths []int // of a value in memory
}

type compiler struct {
	Environment
	source *lang.Source
	graph  *expr.Graph
	model  *Model

	statements []lang.Statement
	symbols    map[string]*symbol
	order      []*symbol
	draws      []*draw
	expects    []*lang.Expect
	uses       uses
	dims       dimensions

	current      lang.Span        // the statement being lowered
	nesting      int              // of the expressions being lowered, through definitions
	openUnknowns int              // how many unknowns' priors are being lowered
	queued       map[*symbol]bool // lowerAncestors has reached it
	written      []writtenNode    // for Model.Spans

	spreads       map[*expr.Node]Check // on each sd that standardize divides by
	symbolicTable *expr.Table
	naming        *naming // nil except during Named

	// free holds the names with neither value nor prior. They are errors unless mayBeFree.
	free      []*symbol
	mayBeFree bool
}

type writtenNode struct {
	node *expr.Node
	span lang.Span
}

// Compile compiles a parsed model. Its error is a *lang.Diagnostic or one of the Schema's.
func Compile(file *lang.File, env Environment) (*Model, error) {
	c := newCompiler(file, env)
	err := fault.Catch(func() {
		c.declare(file.Statements)
		c.mayBeFree = c.writesNoPriors()
		c.lowerStatements()
	})
	if len(c.free) > 0 {
		if c, err = c.withReferencePriors(file, err); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = fault.Catch(c.finish)
	}
	if err != nil {
		return nil, err
	}
	c.graph.Limit(0, nil)
	c.model.compiler = c
	return c.model, nil
}

func newCompiler(file *lang.File, env Environment) *compiler {
	graph := expr.NewGraph()
	c := &compiler{
		Environment: env, source: file.Source, graph: graph,
		model:   &Model{Source: file.Source, Graph: graph, Spans: map[*expr.Node]lang.Span{}},
		symbols: map[string]*symbol{},
		dims:    newDimensions(),

		queued: map[*symbol]bool{}, spreads: map[*expr.Node]Check{},
	}
	graph.Limit(mostOperands, c.refuseOperands)
	return c
}

func (c *compiler) errorf(at interface{ Where() lang.Span }, format string, args ...any) *lang.Diagnostic {
	return c.source.Errorf(at.Where(), format, args...)
}

func (c *compiler) warnf(at lang.Span, format string, args ...any) {
	const mostWarnings = 20
	if len(c.model.Warnings) < mostWarnings {
		c.model.Warnings = append(c.model.Warnings, c.source.Warnf(lang.ModelWarning, at, format, args...))
	}
}

func (c *compiler) line(at lang.Span) int {
	line, _ := c.source.Position(at.Start)
	return line
}

func diagnosticOf(err error) *lang.Diagnostic {
	var diagnostic *lang.Diagnostic
	errors.As(err, &diagnostic)
	return diagnostic
}

func (c *compiler) lowerStatements() {
	c.requireObservation()
	for _, d := range c.draws {
		if d.unknown != nil {
			c.valueOf(d.unknown, d.Span)
		} else {
			c.lowerDraw(d)
		}
	}
	for _, s := range c.order {
		if len(s.definitions) > 0 {
			c.valueOf(s, s.span)
		}
	}
}

func (c *compiler) finish() {
	c.settleDims()
	c.addDensities()
	for _, f := range c.model.Factors {
		c.current = f.Span
		if c.addChecks(f); f.IfBelow != nil {
			c.addChecks(f.IfBelow)
		}
	}
	for _, f := range c.model.Factors {
		if !f.Observed() {
			f.restate()
		}
	}
	slices.SortStableFunc(c.model.Factors, func(a, b *Factor) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	c.checkFixedSigns()
	c.checkCycles()
	c.checkObservations()
	for _, written := range c.written {
		c.model.Spans[c.resolve(written.node)] = written.span
	}
	c.addExpects()
	c.addOutputs()
	c.checkReportSize()
	c.checkSettings()
	c.warnOfNearColumns()
	c.describeValues()
}
