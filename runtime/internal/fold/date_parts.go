package fold

import (
	"math"
	"strconv"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tabular"
)

// partCoder is a Worker that turns fields of dates into the codes of their weekdays, months or years.
type partCoder struct {
	tabular.Worker
	sources []source
	sets    []*labelSet
	codes   []map[float64]float64 // of each part that a field has had
	coded   [][]float64
	block   tabular.Block
}

// withDateParts wraps a worker, if some of its fields are labelled by a part of their dates.
func withDateParts(worker tabular.Worker, sources []source, sets []*labelSet) tabular.Worker {
	c := &partCoder{Worker: worker, sources: sources, sets: sets}
	for k, from := range sources {
		if from.data.Of == nil {
			continue
		}
		if c.codes == nil {
			c.codes, c.coded = make([]map[float64]float64, len(sources)), make([][]float64, len(sources))
		}
		c.codes[k] = map[float64]float64{}
	}
	if c.codes == nil {
		return worker
	}
	return c
}

func (c *partCoder) Add(block *tabular.Block) error {
	c.block.Rows, c.block.Fields = block.Rows, append(c.block.Fields[:0], block.Fields...)
	for k, codes := range c.codes {
		if codes == nil {
			continue
		}
		partOf := c.sources[k].data.Part.Unary()
		c.coded[k] = c.coded[k][:0]
		for row, days := range block.Fields[k] {
			part := partOf(days)
			if math.IsNaN(part) && !math.IsNaN(days) {
				return &tabular.RowError{Row: row, Field: k, Err: notADate(days)}
			}
			c.coded[k] = append(c.coded[k], c.code(k, part))
		}
		c.block.Fields[k] = c.coded[k]
	}
	return c.Worker.Add(&c.block)
}

func (c *partCoder) code(field int, part float64) float64 {
	if math.IsNaN(part) {
		return part
	}
	code, known := c.codes[field][part]
	if !known {
		code = c.sets[field].dictionary.Code(strconv.Itoa(int(part)))
		c.codes[field][part] = code
	}
	return code
}

func notADate(days float64) error {
	return &tabular.Error{Message: expr.FormatNumber(days) + " is a number, and not a date"}
}
