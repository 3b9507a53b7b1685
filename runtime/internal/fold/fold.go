package fold

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// Folded is a site with the statistic of its rows. The site's formulas are not resolved.
type Folded struct {
	Site *conjugacy.Site
	Tally
	Cells *stat.Cells
	// Design is XᵀX, for a GPrior.
	Design []dd.Float
	// Summarised says that the statistic came from summaries, so that its rows cannot be read again.
	Summarised bool

	total *stat.Total
	job   *rowJob
}

// Tally counts the rows of a statement.
type Tally struct {
	Rows, LeftOut int
	// Lacking is an input that a row was left out for, or nil. Summaries do not keep it.
	Lacking *expr.Node
	// Censored counts the Rows that are censored. Summaries do not keep it.
	Censored Censoring
	// Digest depends on the values observed, but not on their order. It is made only on request.
	Digest uint64
}

// Reduce finds the statistic that a statement's rows are folded into.
func (s *Store) Reduce(f *compiler.Factor, keepRows bool) *conjugacy.Site {
	if s.isBelow(f) {
		f = f.IfBelow
	}
	settle := expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n == f.Event {
			return s.Resolve(n)
		}
		return s.replaceUnrolled(n)
	})
	hasUnknowns := func(n *expr.Node) bool { return n.Has(expr.Unknowns) }
	if f.Event != nil || slices.ContainsFunc(expr.Find(expr.Aggregate, f.Inputs()...), hasUnknowns) {
		f = f.Rewritten(settle)
	}
	return conjugacy.Reduce(f, keepRows)
}

// Fold folds the rows of some sites, in one pass where it can. later holds the formulas that will be
// resolved afterwards. With digest, each Tally gets its Digest.
func (s *Store) Fold(sites []*conjugacy.Site, later []*expr.Node, digest bool) []*Folded {
	all := make([]*Folded, len(sites))
	var jobs []*rowJob
	for k, site := range sites {
		all[k] = &Folded{Site: site, total: stat.NewTotal(&site.Spec)}
		if site.Factor.Sample == nil {
			job, newFolder := s.foldJob(site, digest)
			job.newConsumer = func() consumer { return newFolder(all[k]) }
			jobs, all[k].job = append(jobs, job), job
		}
		later = append(later, site.Formulas()...)
	}
	if s.Once {
		s.Resolver(slices.DeleteFunc(slices.Clone(later), func(n *expr.Node) bool {
			return n != nil && n.Has(expr.Estimates)
		})...)
	}
	s.run(jobs, s.Once && !slices.ContainsFunc(sites, mayLeaveGaps))
	s.Once = false
	for _, folded := range all {
		s.finishFold(folded)
		s.foldGaps(folded, digest)
	}
	return all
}

// foldJob returns the job that folds a site's rows, and what makes its consumers.
func (s *Store) foldJob(site *conjugacy.Site, digest bool) (job *rowJob, newFolder func(into *Folded) *siteFolder) {
	f := site.Factor
	formulas := site.Spec.Formulas()
	width := len(formulas)
	if f.Censored != nil {
		formulas = append(formulas, f.Censored)
	}
	if digest && f.Observed() {
		formulas = append(formulas, observedValues(f)...)
	}
	sieve := s.NewSieve(f, formulas).forFolding(site)
	job = &rowJob{
		domain: f.Domain, formulas: sieve.formulas, ordered: site.Spec.KeepRows,
		takesCodes: !digest &&
			!slices.ContainsFunc(slices.Concat(site.Spec.Sums, site.Spec.Maxima, site.Spec.Features), isLookup),
	}
	return job, func(into *Folded) *siteFolder {
		return &siteFolder{
			into: into, sifter: sieve.newSifter(), folder: stat.NewFolder(&site.Spec), width: width,
			columns: len(formulas),
		}
	}
}

func isLookup(n *expr.Node) bool { return n.Op == expr.Lookup }

// observedValues returns the formulas for what a row observes. A censored value counts as another one.
func observedValues(f *compiler.Factor) []*expr.Node {
	switch {
	case f.Event != nil:
		return nil // see EventDigest
	case f.Until != nil:
		return []*expr.Node{f.Subject.Plus(f.Censored.Scaled(math.Pi)).Plus(f.Until.Minus(f.Subject).Scaled(math.E))}
	case f.Censored != nil:
		return []*expr.Node{f.Subject.Plus(f.Censored.Scaled(math.Pi))}
	}
	return []*expr.Node{f.Subject}
}

type siteFolder struct {
	into           *Folded
	sifter         *sifter
	folder         *stat.Folder
	width, columns int // of the statistic, and with any codes of censoring and observed values after it
	chunk          Tally
}

func (f *siteFolder) reserve(rows int) { f.into.total.Reserve(rows) }

func (f *siteFolder) Add(block *computedBlock) error {
	sifted, err := f.sifter.sift(block, f.columns)
	if err != nil {
		f.sifter.sieve.store.noteBelow(f.into.Site.Factor, err)
		return err
	}
	f.chunk.Rows, f.chunk.LeftOut = f.chunk.Rows+sifted.rows, f.chunk.LeftOut+sifted.leftOut
	f.chunk.Lacking = cmp.Or(f.chunk.Lacking, sifted.lacking)
	observed := sifted.columns[f.width:]
	if f.into.Site.Factor.Censored != nil {
		f.chunk.Censored.count(observed[0])
		observed = observed[1:]
	}
	for _, column := range observed {
		f.chunk.Digest += digestOf(column)
	}
	return f.grow(func() { f.folder.Add(f.sifter.sieve.store.ctx, sifted.rows, sifted.columns[:f.width]) })
}

// grow returns the error that adding to the statistic raises.
func (f *siteFolder) grow(add func()) error {
	err := fault.Catch(add)
	if errors.Is(err, stat.ErrTooLarge) {
		source := f.sifter.sieve.store.Model.Source
		return source.Errorf(f.into.Site.Factor.Span, "this statement is too large: %v", err).
			WithHint("Each group keeps a sum for every pair of predictors. Use fewer groups or fewer predictors.")
	}
	return err
}

// digestOf adds up a hash of each value that is present, to 12 digits.
func digestOf(values []float64) (digest uint64) {
	for _, x := range values {
		if !math.IsNaN(x) {
			hash := ((math.Float64bits(x+0)+1<<11)>>12 + 1) * 0x9E3779B97F4A7C15
			digest += (hash ^ hash>>32) * 0xD6E8FEB86659FD93
		}
	}
	return digest
}

func (f *siteFolder) Finish() { f.folder.Finish() }

func (f *siteFolder) Merge() error {
	if err := f.grow(func() { f.folder.MergeInto(f.into.total) }); err != nil {
		return err
	}
	total := &f.into.Tally
	total.Rows += f.chunk.Rows
	total.LeftOut += f.chunk.LeftOut
	total.Lacking = cmp.Or(total.Lacking, f.chunk.Lacking)
	total.Digest += f.chunk.Digest
	total.Censored.add(f.chunk.Censored)
	f.chunk = Tally{}
	return nil
}

// finishFold gives a site its Cells, with labels as their positions.
func (s *Store) finishFold(folded *Folded) {
	site, spec := folded.Site, &folded.Site.Spec
	cells := folded.total.Cells()
	if sample := site.Factor.Sample; sample != nil {
		cells, folded.Rows = s.sampleCells(site), int(sample.N)
		folded.Digest = digestOf([]float64{sample.N, sample.Mean, sample.SD})
	} else if job := folded.job; job.streamed && job.takesCodes {
		for k, key := range spec.Keys {
			if isLookup(key) && isField(key, job.domain[0].To.Table) {
				s.labelSet(key.Dim).positions(cells.Columns[spec.FirstKey()+k])
			}
		}
	}
	folded.Cells, folded.total, folded.job = cells.Sorted(spec), nil, nil
}

// sampleCells returns the statistic of data that are known by their summary. Each feature is affine in them.
func (s *Store) sampleCells(site *conjugacy.Site) *stat.Cells {
	f, g := site.Factor, s.Model.Graph
	at := func(feature *expr.Node, y float64) float64 {
		return s.Resolve(expr.Replace(feature, expr.Find(expr.Read, f.Subject)[0], g.Const(y))).Value
	}
	var means, slopes, centred []float64
	for i, feature := range site.Spec.Features {
		means, slopes = append(means, at(feature, f.Sample.Mean)), append(slopes, at(feature, 1)-at(feature, 0))
		for _, slope := range slopes {
			centred = append(centred, slopes[i]*slope*(f.Sample.N-1)*f.Sample.SD*f.Sample.SD)
		}
	}
	return &stat.Cells{
		Len: 1, Columns: [][]float64{{f.Sample.N}}, Grams: stat.GramFromMoments(f.Sample.N, means, centred),
	}
}

// Observations counts the rows of an observed site, or the elements of its one vector.
func (s *Store) Observations(folded *Folded) int {
	f := folded.Site.Factor
	switch {
	case ByCategory(f):
		return folded.Rows / max(s.Whole(f.CategoryCount), 1)
	case f.Event != nil && len(f.Domain) == 0:
		values := s.EventValues(f)
		return folded.Rows * len(slices.DeleteFunc(values, math.IsNaN))
	}
	return folded.Rows
}

// EventValues returns the elements of the vectors that a statement observes.
func (s *Store) EventValues(f *compiler.Factor) []float64 {
	g := s.Model.Graph
	subject := expr.Substitute(f.Subject, map[int]*expr.Node{expr.EventRow: g.Index(len(f.Domain))})
	return s.Columns(append(slices.Clone(f.Domain), expr.Axis{From: g.Const(1), To: f.Event}), subject)[0]
}

// EventDigest is the Digest of a statement that observes vectors.
func (s *Store) EventDigest(f *compiler.Factor) uint64 { return digestOf(s.EventValues(f)) }
