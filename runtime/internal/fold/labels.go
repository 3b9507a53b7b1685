package fold

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// labelSet is the labels of one axis. While rows are read they have codes, in no fixed order. Once all
// their sources have been read, they have positions, in sorted order.
type labelSet struct {
	store      *Store
	dim        *expr.Dim
	dictionary *tabular.Dictionary
	read       map[*expr.Data]bool
	literals   []*literal

	labels []string
	byCode []float64 // the position of each code, at code-1
	fitted []string  // the labels before any source that is New, or nil if there is none
}

// literal is a label that the model names, which got its code before any row was seen to have it.
type literal struct {
	text string
	code float64
	seen atomic.Bool
}

func (s *Store) labelSet(dim *expr.Dim) *labelSet {
	root := dim.Root()
	if s.labelSets[root] == nil {
		s.labelSets[root] = &labelSet{
			store: s, dim: root, dictionary: tabular.NewDictionary(), read: map[*expr.Data]bool{},
		}
	}
	return s.labelSets[root]
}

// Labels returns an axis's labels, in the order of their positions.
func (s *Store) Labels(dim *expr.Dim) []string { return s.labelSet(dim).sorted() }

// AddLabels gives an axis labels that its data may lack, and returns their codes. It must come before
// anything needs the axis's length.
func (s *Store) AddLabels(dim *expr.Dim, labels []string) []float64 {
	set, codes := s.labelSet(dim), make([]float64, len(labels))
	known := map[string]float64{}
	for k, label := range labels {
		code, seen := known[label]
		if !seen {
			code = set.dictionary.Code(label)
			known[label] = code
		}
		codes[k] = code
	}
	set.notice(codes)
	return codes
}

func (set *labelSet) literalCode(text string) float64 {
	known := set.dictionary.Len()
	code := set.dictionary.Code(text)
	if code > float64(known) {
		set.literals = append(set.literals, &literal{text: text, code: code})
	}
	return code
}

// notice marks the literals that some rows have. It is safe for concurrent use.
func (set *labelSet) notice(codes []float64) {
	for _, l := range set.literals {
		if !l.seen.Load() && slices.Contains(codes, l.code) {
			l.seen.Store(true)
		}
	}
}

// code returns the codes of data in memory.
func (set *labelSet) code(d *expr.Data) []float64 {
	set.read[d] = true
	if d.Labels != nil {
		return set.store.AddLabels(set.dim, fault.Must(d.Labels()))
	}
	numbers := fault.Must(d.Numbers())
	labels := make([]string, len(numbers))
	for k, x := range numbers {
		if !math.IsNaN(x) {
			labels[k] = strconv.FormatFloat(x, 'f', -1, 64)
		}
	}
	return set.store.AddLabels(set.dim, labels)
}

func (set *labelSet) sorted() []string {
	if set.byCode != nil {
		return set.labels
	}
	for _, d := range set.dim.LabelSources {
		if d.New && set.fitted == nil {
			set.fitted = set.seen()
		}
		switch {
		case set.read[d]:
		case set.store.StandIn(d) != nil:
			set.store.AddLabels(set.dim, set.store.StandIn(d).Labels)
		case d.Table == nil:
			set.code(d)
		default:
			set.store.scan(set.store.schema.tables[d.Table.ID], []source{{d, set.dim}}, false, func() tabular.Worker {
				return &loader{}
			})
		}
	}
	set.labels, set.byCode = set.seen(), make([]float64, set.dictionary.Len())
	tabular.SortLabels(set.labels)
	for k, label := range set.labels {
		set.byCode[int(set.dictionary.Code(label))-1] = float64(k + 1)
	}
	return set.labels
}

// seen returns the labels that the rows read so far have.
func (set *labelSet) seen() []string {
	labels := make([]string, 0, set.dictionary.Len())
	for k, label := range set.dictionary.Labels() {
		unseen := func(l *literal) bool { return l.code == float64(k+1) && !l.seen.Load() }
		if !slices.ContainsFunc(set.literals, unseen) {
			labels = append(labels, label)
		}
	}
	return labels
}

// NewLabels returns the labels that only the New sources of an axis have, and those of the other sources.
func (s *Store) NewLabels(dim *expr.Dim) (added, fitted []string) {
	set := s.labelSet(dim)
	all := set.sorted()
	isFitted := make([]bool, len(all))
	for _, label := range set.fitted {
		isFitted[int(set.positionOf(label))-1] = true
	}
	for k, label := range all {
		if !isFitted[k] {
			added = append(added, label)
		}
	}
	return added, set.fitted
}

// positions turns codes into positions, in place.
func (set *labelSet) positions(codes []float64) []float64 {
	set.sorted()
	for k, code := range codes {
		if !math.IsNaN(code) {
			codes[k] = set.byCode[int(code)-1]
		}
	}
	return codes
}

func (set *labelSet) positionOf(text string) float64 {
	labels := set.sorted()
	if code := set.literalCode(text); code <= float64(len(set.byCode)) && set.byCode[int(code)-1] > 0 {
		return set.byCode[int(code)-1]
	}
	model := set.store.Model.Source
	at := max(strings.Index(model.Text, `"`+text+`"`), strings.Index(model.Text, "["+text+"]"),
		strings.Index(model.Text, "'"+text+"'"), 0)
	err := model.Errorf(lang.Span{Start: at, End: at + len(text) + 2}, "%s has no label %q",
		lang.QuoteName(set.dim.LabelSources[0].Name), text)
	if unread := set.dictionary.Warnings(); len(unread) > 0 && strings.Contains(unread[0], " "+text+" ") {
		fault.Raise(err.WithHint("Note that %s.", unread[0]))
	}
	if _, notDate := calendar.Days(text); notDate == nil && calendar.ColumnOf(labels).HoldsDates() {
		fault.Raise(err.WithHint("== compares labels as they are written, such as %q. To compare days, "+
			"write %s - %q == 0.",
			labels[0], set.name(), text))
	}
	if near, ok := lang.Nearest(text, labels); ok {
		fault.Raise(err.WithHint("Did you mean %q?", near))
	}
	fault.Raise(err.WithHint("Its labels are %s.", compiler.JoinNames(labels)))
	return 0
}

// CheckLabels refuses the labels that the model names and no row has.
func (s *Store) CheckLabels() {
	for _, dim := range s.labelledDims() {
		set := s.labelSet(dim)
		for _, l := range set.literals {
			if !l.seen.Load() {
				set.positionOf(l.text)
			}
		}
	}
}

// labelledDims returns the axes with labels that the model's statements use.
func (s *Store) labelledDims() []*expr.Dim {
	var dims []*expr.Dim
	add := func(dim *expr.Dim) {
		if dim != nil && dim.Root().Length == nil && dim.Labelled() && !slices.Contains(dims, dim.Root()) {
			dims = append(dims, dim.Root())
		}
	}
	for _, v := range s.Model.Variables {
		for _, dim := range v.Shape {
			add(dim)
		}
	}
	for _, f := range s.Model.Factors {
		expr.Walk(func(n *expr.Node) bool {
			add(n.Dim)
			return n.Has(expr.Pending)
		}, append(f.Inputs(), f.Subject, f.Where)...)
	}
	return dims
}

func (s *Store) domainOf(v *expr.Variable) expr.Domain {
	var domain expr.Domain
	for k, length := range s.Shape(v) {
		domain = append(domain,
			expr.Axis{From: s.Model.Graph.Const(1), To: s.Model.Graph.Const(float64(length)), Dim: v.Shape[k]})
	}
	return domain
}

func (s *Store) tooManyUnknowns(v *expr.Variable, count float64) error {
	return s.Model.Source.Errorf(v.Span, "with %s the model has %s unknowns, and the limit is %d",
		v.Title(), fmt.Sprintf("%.0f", count), compiler.MaxUnknowns)
}

// FirstLabels returns the labels in the first rows of a column, or as many as can be read.
func (s *Store) FirstLabels(d *expr.Data) []string {
	t, labels := s.schema.tables[d.Table.ID], tabular.NewDictionary()
	for _, file := range t.files {
		fault.Check(file.Spool())
	}
	// The worker ends the scan with an error, and a fault in a later row does not matter here.
	_ = t.rows.Scan(s.ctx, []tabular.Field{{Column: d.Column, Labels: labels}}, func() tabular.Worker {
		return &firstBlock{}
	})
	return labels.Labels()
}

type firstBlock struct{ loader }

func (*firstBlock) Add(*tabular.Block) error { return io.EOF }
