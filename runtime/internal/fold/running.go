package fold

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
)

// FutureRows returns a file whose table has the given columns, and whose rows are yet to come.
func FutureRows(name string, numbers, labels, dates []string) *tabular.File {
	columns := slices.Concat(numbers, labels, dates)
	return &tabular.File{Name: name, Table: &futureTable{name, columns, len(numbers), len(columns) - len(dates)}}
}

type futureTable struct {
	name                  string
	columns               []string
	firstLabel, firstDate int
}

// timesIn tells whether a column holds dates or durations.
func (t *table) timesIn(column int) calendar.Kind {
	if future, ok := t.files[0].Table.(*futureTable); ok && column >= future.firstDate {
		return calendar.Dates
	}
	return tabular.TimesIn(t.rows, column)
}

func (t *futureTable) Name() string                  { return t.name }
func (t *futureTable) Columns() []string             { return t.columns }
func (t *futureTable) LooksLikeText(column int) bool { return column >= t.firstLabel }

func (t *futureTable) Scan(context.Context, []tabular.Field, func() tabular.Worker) error {
	return errors.New("the model needs all its rows at once, so it cannot take them as they come")
}

// Folding is the compiled fold of a table's rows into some sites. It never changes, so goroutines can share it.
type Folding struct {
	plan    *streamPlan
	sites   []*conjugacy.Site
	folders []func(into *Folded) *siteFolder
	// literals are the labels of each axis that the plan knows by their codes, in the order of those.
	literals map[*expr.Dim][]string
}

// NewFolding compiles the fold of some sites, which must take the rows of one table, each by itself.
func (s *Store) NewFolding(rows *expr.Table, sites []*conjugacy.Site) *Folding {
	f := &Folding{sites: sites, literals: map[*expr.Dim][]string{}}
	var jobs []*rowJob
	for _, site := range sites {
		job, newFolder := s.foldJob(site, false)
		if streamedTable(job) != rows {
			fault.Raise(s.Model.Source.Errorf(site.Factor.Span, "%s does not take the rows one at a time",
				site.Factor.Target))
		}
		jobs, f.folders = append(jobs, job), append(f.folders, newFolder)
	}
	f.plan = s.planStream(s.schema.tables[rows.ID], jobs)
	for _, field := range f.plan.fields {
		if field.dim != nil {
			f.literals[field.dim] = s.labelSet(field.dim).dictionary.Labels()
		}
	}
	return f
}

// Running is the statistics of the rows that a Folding has taken so far, for one goroutine at a time.
// A label is a code in its cells, which stays the same as others arrive.
type Running struct {
	*Folding
	// Rows counts all that it was given, whether or not a site took them.
	Rows int

	folded       []*Folded
	dictionaries map[*expr.Dim]*tabular.Dictionary

	// These serve AddRow. The worker is nil until it is needed, and after it has met a fault.
	worker *streamWorker
	row    tabular.Block
	codes  []map[Value]float64 // for each field of labels
}

// Start returns the statistics of no rows.
func (f *Folding) Start() *Running {
	r := &Running{Folding: f, dictionaries: map[*expr.Dim]*tabular.Dictionary{}}
	for _, site := range f.sites {
		r.folded = append(r.folded, &Folded{Site: site, total: stat.NewTotal(&site.Spec)})
	}
	for dim, labels := range f.literals {
		r.dictionaries[dim] = tabular.NewDictionary()
		for _, label := range labels {
			r.dictionaries[dim].Code(label)
		}
	}
	return r
}

// Total returns the statistic of a site, and the count of its rows. The caller can add to both.
func (r *Running) Total(site int) (*stat.Total, *Tally) {
	return r.folded[site].total, &r.folded[site].Tally
}

// Len is the number of sites.
func (f *Folding) Len() int { return len(f.sites) }

// Cells counts those of the first sites.
func (r *Running) Cells(sites int) (cells int) {
	for _, folded := range r.folded[:sites] {
		cells += folded.total.Len()
	}
	return cells
}

// Dictionary returns the codes of the labels on an axis.
func (r *Running) Dictionary(dim *expr.Dim) *tabular.Dictionary { return r.dictionaries[dim.Root()] }

// Scan adds the rows of a table. After an error, it has added some of them.
func (r *Running) Scan(ctx context.Context, rows tabular.Table) error {
	fields, sets := make([]tabular.Field, len(r.plan.fields)), make([]*labelSet, len(r.plan.fields))
	for k, from := range r.plan.fields {
		name := cmp.Or(from.data.Of, from.data).Name
		column, found, err := tabular.Find(rows, name, false)
		if err != nil {
			return err
		} else if !found {
			return &tabular.Error{File: rows.Name(), Message: "the model needs the column " + name}
		}
		if fields[k].Column, sets[k] = column, (&labelSet{dictionary: r.dictionaries[from.dim]}); from.data.Of == nil {
			fields[k].Labels = sets[k].dictionary
		}
	}
	return rows.Scan(ctx, fields, func() tabular.Worker {
		worker := r.plan.newWorker(func(job int) consumer { return r.folders[job](r.folded[job]) })
		return withDateParts(&counter{Worker: worker, total: &r.Rows}, r.plan.fields, sets)
	})
}

// newRowWorker leaves out the sites that only list labels, since AddRow takes no new one.
func (r *Running) newRowWorker() *streamWorker {
	plan := *r.plan
	var sites []int
	plan.jobs = nil
	for k, site := range r.sites {
		if formulas := site.Spec.Formulas(); len(formulas) != 1 || !isLookup(formulas[0]) {
			sites, plan.jobs = append(sites, k), append(plan.jobs, r.plan.jobs[k])
		}
	}
	return plan.newWorker(func(job int) consumer { return r.folders[sites[job]](r.folded[sites[job]]) })
}

// Value is one cell of a row. The zero Value is one that was not given.
type Value struct {
	Kind   ValueKind
	Number float64
	Text   string
}

// ValueKind says which field of a Value holds it.
type ValueKind uint8

// The kinds of Value.
const (
	NumberValue ValueKind = iota + 1
	TextValue
)

// MostSum bounds what one update can add to a sum, so that no number of updates overflows it.
const MostSum = 1e290

// AddRow adds a row with a Value for each column of the table, if it is a plain one: it has no fault, and no
// label but those that Remember has seen. Otherwise it changes nothing, and the row is left to Scan.
func (r *Running) AddRow(values []Value) (added bool) {
	if r.worker == nil {
		r.worker, r.row = r.newRowWorker(), tabular.Block{Rows: 1}
		for range r.plan.fields {
			r.row.Fields = append(r.row.Fields, make([]float64, 1))
		}
	}
	for k, from := range r.plan.fields {
		x, plain := r.plainValue(k, from.among(values))
		if !plain {
			return false
		}
		r.row.Fields[k][0] = x
	}
	err := r.worker.Add(&r.row)
	r.worker.Finish()
	tooLarge := func(c consumer) bool { return !c.(*siteFolder).folder.Within(MostSum) }
	if err != nil || slices.ContainsFunc(r.worker.consumers, tooLarge) {
		r.worker = nil // with whatever part of the row it has taken
		return false
	}
	r.Rows++
	return r.worker.Merge() == nil
}

// among returns a field's value in a row. For a part of a date that counts days, it is that part.
func (from source) among(row []Value) Value {
	value := row[from.data.Column]
	if from.data.Of != nil && value.Kind == NumberValue && !math.IsNaN(value.Number) {
		if value.Number = from.data.Part.Unary()(value.Number); math.IsNaN(value.Number) {
			return Value{} // it is no date
		}
	}
	return value
}

func (r *Running) plainValue(field int, value Value) (x float64, plain bool) {
	switch {
	case value == Value{Kind: TextValue}, value.Kind == NumberValue && math.IsNaN(value.Number):
		return math.NaN(), true
	case r.plan.fields[field].dim == nil:
		return value.Number, value.Kind == NumberValue && !math.IsInf(value.Number, 0)
	case r.codes == nil:
		return 0, false
	}
	x, plain = r.codes[field][value]
	return x, plain
}

// Remember learns the labels of a row, from a Running that has scanned just that row. Those of a column that
// is only compared may be endless, so it stops some way beyond the given number, of those that are kept anyway.
func (r *Running) Remember(values []Value, scanned *Running, labels int) {
	const spare = 4096
	if r.codes == nil {
		r.codes = make([]map[Value]float64, len(r.plan.fields))
	}
	most := spare + labels
	for k, from := range r.plan.fields {
		if from.dim == nil || len(r.codes[k]) >= most {
			continue
		}
		value := from.among(values)
		label := tabular.CanonicalLabel(value.Text)
		if value.Kind == NumberValue {
			label = expr.FormatNumber(value.Number)
		}
		if slices.Contains(scanned.dictionaries[from.dim].Labels(), label) { // and so it is neither missing nor respelt
			if r.codes[k] == nil {
				r.codes[k] = map[Value]float64{}
			}
			r.codes[k][value] = r.dictionaries[from.dim].Code(label)
		}
	}
}
