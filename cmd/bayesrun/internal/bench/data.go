package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

func (b *bench) write(name, text string) string {
	check(os.WriteFile(b.path(name), []byte(text), 0o600))
	return b.path(name)
}

// generate writes a file of seeded random data, unless a kept folder has it.
func (b *bench) generate(name string, fill func(out *bufio.Writer, rng *rand.Rand)) string {
	if _, err := os.Stat(b.path(name)); err == nil {
		return name
	}
	file := must(os.Create(b.path("unfinished")))
	var sink io.WriteCloser = file
	if strings.HasSuffix(name, ".gz") {
		sink = must(gzip.NewWriterLevel(file, gzip.BestSpeed))
	}
	out := bufio.NewWriter(sink)
	fill(out, rand.New(rand.NewPCG(1, 2)))
	check(out.Flush())
	check(sink.Close())
	_ = file.Close() // it may be the sink
	check(os.Rename(file.Name(), b.path(name)))
	return name
}

// shape is that of a regression's file, with the columns y and x1 to xk.
type shape struct {
	rows, predictors int
	decimals         int  // -1 for all 17 digits
	remarks          bool // a quoted column of text that the model does not use
	suffix           string
}

func (b *bench) regressionFile(s shape) string {
	name := fmt.Sprintf("regression-%d-%d-%d-%t.csv%s", s.rows, s.predictors, s.decimals, s.remarks, s.suffix)
	return b.generate(name, func(out *bufio.Writer, rng *rand.Rand) {
		var line []byte
		if s.remarks {
			line = append(line, "remark,"...)
		}
		for k := range s.predictors {
			line = fmt.Appendf(line, "x%d,", k+1)
		}
		must(out.Write(append(line, "y\n"...)))
		for range s.rows {
			y := 1 + rng.NormFloat64()
			if line = line[:0]; s.remarks {
				line = fmt.Appendf(line, `"visit %d, ""checked""",`, rng.IntN(1e6))
			}
			for k := range s.predictors {
				x := rng.NormFloat64() * float64(1+k%4*20)
				line, y = append(strconv.AppendFloat(line, x, 'f', s.decimals, 64), ','), y+x/float64(k+2)
			}
			must(out.Write(append(strconv.AppendFloat(line, y, 'f', s.decimals, 64), '\n')))
		}
	})
}

func (b *bench) regressionModel(predictors int) string {
	return b.write("regression.bayes", fmt.Sprintf("X = columns(x1:x%d)\ny ~ Normal(a + X * b, v)\n", predictors))
}

// converted returns a CSV file in another format, or "" if the Python that writes it is absent.
func (b *bench) converted(name, extension string) string {
	if _, err := os.Stat(b.path(name + extension)); err != nil {
		convert := b.script("tables.py", "convert", name, name+extension)
		if convert == nil {
			return ""
		}
		convert()
	}
	return name + extension
}

func (b *bench) labelsFile(rows, labels int) string {
	return b.generate(fmt.Sprintf("labels-%d-%d.csv", rows, labels), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("item,views,clicks\n"))
		for range rows {
			views := 1 + rng.IntN(200)
			must(fmt.Fprintf(out, "item-%d,%d,%d\n", rng.IntN(labels), views, rng.IntN(views/5+1)))
		}
	})
}

// lists writes columns as JSON, as YAML or as a model's own definitions.
func (b *bench) lists(name string, rows int, names []string, row func(rng *rand.Rand, k int) []float64) string {
	syntax := map[string][3]string{
		"json": {`"%s": [`, "],\n", "\"rows\": 0}\n"}, "yaml": {"%s: [", "]\n"}, "bayes": {"%s = [", "]\n"},
	}[name[strings.LastIndex(name, ".")+1:]]
	return b.generate(name, func(out *bufio.Writer, _ *rand.Rand) {
		if syntax[2] != "" {
			must(out.WriteString("{"))
		}
		for column, columnName := range names {
			must(fmt.Fprintf(out, syntax[0], columnName))
			for k, rng := 0, rand.New(rand.NewPCG(1, 2)); k < rows; k++ {
				if k > 0 {
					must(out.WriteString(", "))
				}
				must(fmt.Fprintf(out, "%.7g", row(rng, k)[column]))
			}
			must(out.WriteString(syntax[1]))
		}
		must(out.WriteString(syntax[2]))
	})
}

// groupsFile has the columns of the radon survey.
func (b *bench) groupsFile(rows, groups int) string {
	names := []string{"county_idx", "floor_measure", "log_radon"}
	return b.lists(fmt.Sprintf("groups-%d.json", groups), rows, names, func(rng *rand.Rand, k int) []float64 {
		group := k % groups
		if k >= groups {
			group = int(float64(groups) * rng.Float64() * rng.Float64())
		}
		floor, level := float64(rng.IntN(5)/4), rand.New(rand.NewPCG(3, uint64(group))).NormFloat64()
		return []float64{float64(group + 1), floor, 0.9 + 0.6*level - 0.7*floor + 0.95*rng.NormFloat64()}
	})
}

func (b *bench) seriesFile(steps int) string {
	return b.generate(fmt.Sprintf("series-%d.csv", steps), func(out *bufio.Writer, rng *rand.Rand) {
		must(out.WriteString("y\n"))
		for level, step := 10.0, 0; step < steps; level, step = level+0.1*rng.NormFloat64(), step+1 {
			must(fmt.Fprintf(out, "%.4f\n", level+rng.NormFloat64()))
		}
	})
}
