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
	// An element of s^2 is named s[1]^2.
	name, array := strings.TrimSuffix(e.name(), "^2"), strings.TrimSuffix(e.quantity.Name, "^2")
	_, subscript, _ := strings.Cut(strings.TrimPrefix(name, array), "[")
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
	return dist.Describe(e.marginal())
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

// families gives the family of the run's k-th element.
func (r run) families() func(k int) (dist.Description, bool) {
	if q := r.quantity; q.Method == runtime.ClosedForm && q.Families != nil {
		return q.Families(r.first, r.end-r.first)
	}
	return func(k int) (dist.Description, bool) {
		return element{quantity: r.quantity, index: r.first + k}.family()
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
