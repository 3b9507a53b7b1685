package report

import (
	goruntime "runtime"
	"strings"
	"sync/atomic"

	ordered "github.com/sourcegraph/conc/stream"

	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
)

// blockElements is how many elements are summarised and written at a time.
const blockElements = 1024

// element is one scalar of a quantity.
type element struct {
	runtime.Summary
	quantity *runtime.Quantity
	index    int
}

func (e element) name() string { return string(e.quantity.ElementName(make([]byte, 0, 48), e.index)) }

// subscript is what the element's name has in its brackets.
func (e element) subscript() string {
	_, subscript, _ := strings.Cut(strings.TrimPrefix(e.name(), e.quantity.Name), "[")
	return strings.TrimSuffix(subscript, "]")
}

// marginal is nil where the element has no distribution to show.
func (e element) marginal() dist.Dist {
	if e.quantity.Marginal == nil {
		return nil
	}
	return e.quantity.Marginal(e.index)
}

func (e element) family() (dist.Description, bool) {
	if e.quantity.Method != runtime.ClosedForm {
		return dist.Description{}, false
	}
	if named, ok := e.marginal().(dist.Named); ok {
		return named.Describe(), true
	}
	return dist.Description{}, false
}

// run is some consecutive elements of a quantity.
type run struct {
	quantity *runtime.Quantity
	span
}

func whole(quantity *runtime.Quantity) run { return run{quantity, span{0, quantity.Len}} }

func (r run) elements(yield func(element) bool) {
	if r.first == r.end {
		return
	}
	summaries := make([]runtime.Summary, r.end-r.first)
	r.quantity.Summarize(r.first, summaries)
	for k, summary := range summaries {
		if !yield(element{summary, r.quantity, r.first + k}) {
			return
		}
	}
}

// namedMarginals gives the marginal of the run's k-th element, or nil where it can have no family.
func (r run) namedMarginals() func(k int) dist.Dist {
	switch q := r.quantity; {
	case q.Method != runtime.ClosedForm || q.Marginal == nil:
		return func(int) dist.Dist { return nil }
	case q.Marginals == nil:
		return func(k int) dist.Dist { return q.Marginal(r.first + k) }
	default:
		return q.Marginals(r.first, r.end-r.first)
	}
}

// inBlocks cuts runs into blocks and calls prepare on several at once. It calls the functions that
// prepare returns in order, one at a time, until one fails. Only a few blocks are held at any moment.
func inBlocks(runs []run, prepare func(block []run) (write func() error)) error {
	blocks := cutIntoBlocks(runs)
	if len(blocks) == 1 {
		return prepare(blocks[0])()
	}
	var err error
	var failed atomic.Bool
	tasks := ordered.New().WithMaxGoroutines(goruntime.GOMAXPROCS(0) + 1)
	for i := 0; i < len(blocks) && !failed.Load(); i++ {
		tasks.Go(func() ordered.Callback {
			write := prepare(blocks[i])
			return func() {
				if err == nil {
					err = write()
					failed.Store(err != nil)
				}
			}
		})
	}
	tasks.Wait()
	return err
}

func cutIntoBlocks(runs []run) [][]run {
	total := 0
	for _, r := range runs {
		total += r.end - r.first
	}
	// A few hundred elements are still worth sharing out, since each can be a mixture's quantiles.
	size := min(max(total/16, 64), blockElements)
	blocks, room := [][]run{nil}, size
	for _, r := range runs {
		for first := r.first; first < r.end; {
			if room == 0 {
				blocks, room = append(blocks, nil), size
			}
			end := min(r.end, first+room)
			blocks[len(blocks)-1] = append(blocks[len(blocks)-1], run{r.quantity, span{first, end}})
			first, room = end, room-(end-first)
		}
	}
	return blocks
}

func elementAt(quantity *runtime.Quantity, index int) element {
	var summary [1]runtime.Summary
	quantity.Summarize(index, summary[:])
	return element{summary[0], quantity, index}
}
