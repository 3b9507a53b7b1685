package runtime

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/law"
)

// mostSteps is how far past its last value an autoregression is forecast.
const mostSteps = 1000

// forecast is the predictions of a statement for the rows whose lags lie past the data.
type forecast map[int]law.Step

// fill puts the forecast in place of some predictions, if it has their rows.
func (f forecast) fill(p *Predictions) {
	if first, has := f[p.FirstRow]; has {
		p.Method = methodOf(first.Method)
		for k := range p.Summaries {
			p.Summaries[k] = f[p.FirstRow+k].Summary
		}
	}
}

// alike returns how many rows from the first, up to most, it leaves alone or fills by one method.
func (f forecast) alike(first, most int) int {
	step, has := f[first]
	for k := 1; k < most && len(f) > 0; k++ {
		if other, also := f[first+k]; also != has || other.Method != step.Method {
			return k
		}
	}
	return most
}

// series is data that statements observe one element at a time.
type series struct {
	statements []*compiler.Factor
	last       int         // the place of its last value
	links      map[int]int // the link for each later place, or -1 where there can be none
}

// forecaster draws each step of some series from the steps before it.
type forecaster struct {
	*Posterior
	series map[*expr.Data]*series
	links  []law.Link
	made   []*compiler.Factor // by which each link was
}

// seriesOf returns the datum that a statement observes at its one index, if the statement can give it back.
func seriesOf(f *compiler.Factor) *expr.Data {
	reads := expr.Find(expr.Read, f.Subject)
	if len(f.Domain) != 1 || f.Event != nil || f.Whole != nil || f.Family.Kind == dist.KindCategorical || f.Family.New == nil ||
		len(reads) != 1 || len(reads[0].Args) != 1 || reads[0].Args[0].Op != expr.Index || undo(f.Subject, f.Subject) == nil {
		return nil
	}
	return reads[0].Data
}

// forecasts returns one for each of the statements that needs it.
func (p *Posterior) forecasts(statements []*compiler.Factor) map[*compiler.Factor]forecast {
	c, store := &forecaster{Posterior: p, series: map[*expr.Data]*series{}}, p.solution.Store
	for _, f := range statements {
		if data := seriesOf(f); data != nil {
			if c.series[data] == nil {
				c.series[data] = &series{last: -1, links: map[int]int{}}
			}
			c.series[data].statements = append(c.series[data].statements, f)
		}
	}
	wanted := map[*compiler.Factor]map[int]int{}
	for _, f := range statements {
		own := c.series[seriesOf(f)]
		if own == nil || !slices.ContainsFunc(expr.Find(expr.Read, f.Args...), c.isLag) {
			continue
		}
		wanted[f] = map[int]int{}
		for t := max(c.last(own)+1, store.Whole(f.Domain[0].From)); t <= min(store.Whole(f.Domain[0].To), own.last+mostSteps); t++ {
			if link := c.link(own, t); link >= 0 && c.made[link] == f && c.followsALink(f, t) {
				wanted[f][t] = link
			}
		}
	}
	return c.summarize(statements, wanted)
}

func (c *forecaster) summarize(statements []*compiler.Factor, wanted map[*compiler.Factor]map[int]int) map[*compiler.Factor]forecast {
	first := slices.IndexFunc(statements, func(f *compiler.Factor) bool { return len(wanted[f]) > 0 })
	if first < 0 {
		return nil
	}
	var steps []law.Step
	if err := fault.Catch(func() {
		steps = c.engine.Chain(c.links, c.Level)
		if c.model.options.Exact && slices.ContainsFunc(steps, func(s law.Step) bool { return s.Method != law.ClosedForm }) {
			fault.Raise(law.ErrNotExact)
		}
	}); err != nil {
		fault.Raise(c.placed(err, statements[first].Span, "the forecast of "+statements[first].Target))
	}
	all := map[*compiler.Factor]forecast{}
	for f, links := range wanted {
		all[f] = forecast{}
		for t, link := range links {
			if link < len(steps) {
				all[f][t] = steps[link]
			}
		}
	}
	return all
}

// isLag reports whether a formula reads a series at a place that moves with the row.
func (c *forecaster) isLag(n *expr.Node) bool {
	return n.Op == expr.Read && c.series[n.Data] != nil && n.Uses(expr.RowIndexes)
}

func (c *forecaster) last(s *series) int {
	if s.last < 0 {
		store := c.solution.Store
		column, _ := store.Bind(store.Resolve(expr.Find(expr.Read, s.statements[0].Subject)[0]))
		for s.last = len(column.Values); s.last > 0 && math.IsNaN(column.Values[s.last-1]); {
			s.last--
		}
	}
	return s.last
}

// at resolves a formula in row t.
func (c *forecaster) at(n *expr.Node, t int) *expr.Node {
	return c.solution.Store.Resolve(expr.Substitute(n, map[int]*expr.Node{0: n.Graph().Const(float64(t))}))
}

// future returns the place that a lag reads in row t, if that is past its series' last value.
func (c *forecaster) future(lag *expr.Node, t int) (place int, ok bool) {
	subscript := c.at(lag.Args[0], t)
	return int(subscript.Value), subscript.Op == expr.Const && subscript.Value > float64(c.last(c.series[lag.Data]))
}

func (c *forecaster) followsALink(f *compiler.Factor, t int) bool {
	return slices.ContainsFunc(expr.Find(expr.Read, f.Inputs()...), func(n *expr.Node) bool {
		if !c.isLag(n) {
			return false
		}
		_, ahead := c.future(n, t)
		return ahead
	})
}

// link returns the link for a place past a series' last value, making first those that it needs.
func (c *forecaster) link(s *series, t int) int {
	if link, known := s.links[t]; known {
		return link
	}
	s.links[t] = -1
	store := c.solution.Store
	for _, f := range s.statements {
		if t < store.Whole(f.Domain[0].From) || t > min(store.Whole(f.Domain[0].To), c.last(s)+mostSteps) {
			continue
		}
		inRow, complete := c.inRow(t)
		if f.Where != nil && !inRow(f.Where).Is(1) {
			continue
		}
		if draw := law.DrawOf(f, store.Whole).Mapped(inRow); *complete {
			observation := c.engine.Observe(f.Target, draw)
			s.links[t] = len(c.links)
			c.links, c.made = append(c.links, law.Link{Observation: observation, Value: store.Resolve(undo(f.Subject, observation))}), append(c.made, f)
		}
		break
	}
	return s.links[t]
}

// inRow returns what resolves formulas in row t, with links in place of the lags that lie past the data.
// complete turns false if something is still missing.
func (c *forecaster) inRow(t int) (resolve func(*expr.Node) *expr.Node, complete *bool) {
	complete = new(true)
	var linked *expr.Rewriter
	linked = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		// A mean of lags skips missing values, and a link is never missing.
		if (n.Op == expr.Present || n.Op == expr.OrElse) && linked.Rewrite(n.Args[0]).Has(expr.Unknowns) {
			return map[expr.Op]*expr.Node{expr.Present: n.Graph().Const(1), expr.OrElse: linked.Rewrite(n.Args[0])}[n.Op]
		}
		reads := expr.Find(expr.Read, n)
		if len(reads) != 1 || !c.isLag(reads[0]) {
			return nil
		}
		place, ahead := c.future(reads[0], t)
		if !ahead {
			return nil
		}
		link := c.link(c.series[reads[0].Data], place)
		switch {
		case link < 0:
			*complete = false
		case n == expr.Substitute(c.made[link].Subject, map[int]*expr.Node{0: reads[0].Args[0]}): // as log(y[t-1]) is, under log(y[t]) ~ …
			return c.links[link].Observation
		case n == reads[0]:
			return c.links[link].Value
		}
		return nil
	})
	return func(n *expr.Node) *expr.Node {
		n = c.at(linked.Rewrite(n), t)
		expr.Walk(func(part *expr.Node) bool {
			randomPlace := (part.Op == expr.Ref || part.Op == expr.Read) && len(expr.Variables(part.Args...)) > 0
			*complete = *complete && !randomPlace && !math.IsNaN(part.Value) && part.Op != expr.Read
			return *complete
		}, n)
		return n
	}, complete
}
