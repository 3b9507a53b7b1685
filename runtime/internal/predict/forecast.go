package predict

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// mostSteps is how far past its last value an autoregression is forecast.
const mostSteps = 1000

// forecast is the predictions of a statement for the rows whose lags lie past the data.
type forecast struct {
	rows map[int]query.LinkSummary
	// stopped says why some such rows have none, if it is not for a missing value.
	stopped string
}

// fill puts the forecast in place of some predictions, if it has their rows.
func (f forecast) fill(p *Predictions) {
	if first, has := f.rows[p.FirstRow]; has {
		p.Method = first.Method
		for k := range p.Summaries {
			p.Summaries[k] = f.rows[p.FirstRow+k].Summary
		}
	}
}

// alike returns how many rows from the first, up to most, it leaves alone or fills by one method.
func (f forecast) alike(first, most int) int {
	step, has := f.rows[first]
	for k := 1; k < most && len(f.rows) > 0; k++ {
		if other, also := f.rows[first+k]; also != has || other.Method != step.Method {
			return k
		}
	}
	return most
}

// forecasts returns one for each of the statements that needs it. The series that they use are run on too.
func (p *Fit) forecasts(statements []*compiler.Factor) map[*compiler.Factor]forecast {
	statements = slices.DeleteFunc(slices.Clone(statements), func(f *compiler.Factor) bool { return f.Family == nil })
	series := observations(p.Store.Model)
	for k, f := range series {
		same := func(other *compiler.Factor) bool { return other.Span == f.Span && other.Subject == f.Subject }
		if at := slices.IndexFunc(statements, same); at >= 0 {
			series[k] = statements[at]
		}
	}
	c, all := newChain(p, series), map[*compiler.Factor]forecast{}
	wanted := map[*compiler.Factor]map[int]int{}
	for _, f := range statements {
		if len(f.Domain) > 1 && lagsItself(f) {
			all[f] = forecast{stopped: "a series with several indexes is forecast only one step"}
		}
		r := c.recurrences[f]
		if r == nil ||
			len(c.lags(f.Inputs()...))+len(c.lags(f.Where))+len(expr.Find(expr.Recurrence, f.Inputs()...)) == 0 {
			continue
		}
		own, stopped := c.series[r.newest.Data], ""
		wanted[f] = map[int]int{}
		for t := max(c.last(own)+1-r.shift, r.from); t <= r.to; t++ {
			if t+r.shift > c.last(own)+mostSteps {
				stopped = fmt.Sprintf("a forecast ends after %d steps", mostSteps)
				break
			}
			switch link := c.link(own, t+r.shift); {
			case link >= 0 && c.made[link] == r && c.followsALink(f, t):
				wanted[f][t] = link
			case link == undecided:
				stopped = "a forecast value can enter only arithmetic, and not a subscript or a `where`"
			}
		}
		all[f] = forecast{map[int]query.LinkSummary{}, stopped}
	}
	if first := slices.IndexFunc(statements, func(f *compiler.Factor) bool { return len(wanted[f]) > 0 }); first >= 0 {
		steps := p.follow(c.links, statements[first])
		for f, links := range wanted {
			for t, link := range links {
				if link < len(steps) {
					all[f].rows[t] = steps[link]
				} else {
					all[f] = forecast{all[f].rows, "the forecast explodes there, and overflows in too many draws"}
				}
			}
		}
	}
	return all
}

// lagsItself reports whether a statement's arguments read the data that it observes.
func lagsItself(f *compiler.Factor) bool {
	observed := readsByRow(f.Subject)
	return slices.ContainsFunc(readsByRow(f.Args...), func(read *expr.Node) bool {
		return len(observed) > 0 && read.Data == observed[0].Data
	})
}

// follow summarises a chain's links, and blames a statement for any fault.
func (p *Fit) follow(links []query.Link, blamed *compiler.Factor) (steps []query.LinkSummary) {
	if err := fault.Catch(func() {
		steps = p.Engine.Chain(links, p.Interval)
		if p.Engine.Exact && slices.ContainsFunc(steps, func(s query.LinkSummary) bool {
			return s.Method != query.ClosedForm
		}) {
			fault.Raise(query.ErrNotExact)
		}
	}); err != nil {
		fault.Raise(query.Placed(p.Store.Model.Source, err, blamed.Span, "the forecast of "+blamed.Target))
	}
	return steps
}
