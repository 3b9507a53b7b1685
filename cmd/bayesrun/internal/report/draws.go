package report

import (
	"bufio"
	"io"

	"github.com/bayesrun/bayesrun/runtime"
)

// WriteDraws writes joint draws as CSV, with a column for each element of the quantities and a row for
// each draw that generate emits. A failure in the first few draws leaves no output.
func WriteDraws(
	out io.Writer, quantities []*runtime.Quantity, generate func(emit func(draw []float64) error) error,
) error {
	buffered := bufio.NewWriterSize(out, heldBack)
	var names []string
	for _, quantity := range quantities {
		for index := range quantity.Len {
			names = append(names, element{quantity: quantity, index: index}.name())
		}
	}
	e := encoder{buffer: appendCSVHeader(nil, names), format: CSV}
	err := generate(func(draw []float64) error {
		e.beginRecord()
		for _, x := range draw {
			e.number("", x)
		}
		e.endRecord()
		_, err := buffered.Write(e.buffer)
		e.restart()
		return err
	})
	if err != nil {
		return err
	}
	return buffered.Flush()
}
