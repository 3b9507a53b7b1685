package tabular

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func discard() Worker { return adder(func(*Block) error { return nil }) }

func scanAll(b *testing.B, path string) {
	f, err := Open(path, Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	var fields []Field
	for c, name := range f.Table.Columns() {
		if name == "label" {
			fields = append(fields, Field{Column: c, Labels: NewDictionary()})
		} else if name != "unused" {
			fields = append(fields, Field{Column: c})
		}
	}
	if err := f.Table.Scan(b.Context(), fields, discard); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkDelimited(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := func(format, separator string, n int) string {
		cells := make([]string, n)
		for i := range cells {
			cells[i] = fmt.Sprintf(format, random.NormFloat64())
		}
		return strings.Join(cells, separator)
	}
	names := func(separator string, n int) string { return strings.Repeat("x"+separator, n-1) + "y\n" }
	for _, shape := range []struct {
		name, header string
		row          func() string
	}{
		{"six decimals", names(",", 11), func() string { return numbers("%.6f", ",", 11) + "\n" }},
		{"wide", names(",", 101), func() string { return numbers("%.6f", ",", 101) + "\n" }},
		{"17 digits", names(",", 11), func() string { return numbers("%v", ",", 11) + "\n" }},
		{"exponents", names(",", 11), func() string { return numbers("%+.6e", ",", 11) + "\r\n" }},
		{"quoted", names(",", 11), func() string { return numbers(`"%.6f"`, ",", 11) + "\r\n" }},
		{"padded", names(", ", 11), func() string { return numbers("%.6f", ", ", 11) + "\n" }},
		{"decimal commas", names(";", 11), func() string { return strings.ReplaceAll(numbers("%.6f", ";", 11), ".", ",") + "\n" }},
		{"missing", names(",", 11), func() string { return numbers("%.6f", ",", 8) + ",NA,,NA\n" }},
		{"unused text", "unused,unused," + names(",", 3), func() string {
			return fmt.Sprintf("id%d,\"Smith, \"\"J\"\" of no. %d\",%s\n", random.Int32(), random.IntN(1000), numbers("%.6f", ",", 3))
		}},
		{"line breaks", "x,unused,y\n", func() string {
			return numbers("%.6f", "", 1) + ",\"a, \"\"b\"\"\nc\"," + numbers("%.6f", "", 1) + "\n"
		}},
		{"labels", "label,n,y\n", func() string {
			return fmt.Sprintf("site_%d,%d,%d\n", random.IntN(8000), 5+random.IntN(50), random.IntN(12))
		}},
		{"long labels", "label,y\n", func() string {
			return fmt.Sprintf("\"the county of number %d\",%d\n", random.IntN(8000), random.IntN(2))
		}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var rows strings.Builder
			for rows.Len() < 2<<20 {
				rows.WriteString(shape.row())
			}
			text := shape.header + strings.Repeat(rows.String(), 16)
			path := write(b, "d.csv", text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				scanAll(b, path)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*strings.Count(text, "\n")), "ns/row")
		})
	}
}

func BenchmarkNineRows(b *testing.B) {
	path := write(b, "d.csv", "x,y\n"+strings.Repeat("1.5,2.25\n", 9))
	b.ReportAllocs()
	for b.Loop() {
		scanAll(b, path)
	}
}

func BenchmarkJSONValues(b *testing.B) {
	var text strings.Builder
	for v := range 6 {
		fmt.Fprintf(&text, `%c"v%d": [%s1]`, "{,"[min(v, 1)], v, strings.Repeat("0.78845736036427, 1, ", 6000))
	}
	path := write(b, "d.json", text.String()+"}")
	b.ReportAllocs()
	for b.Loop() {
		f, err := Open(path, Options{})
		if err != nil {
			b.Fatal(err)
		}
		for _, v := range f.Values[:3] {
			if _, err := v.Numbers(); err != nil {
				b.Fatal(err)
			}
		}
		f.Close()
	}
}

func BenchmarkJSONRecords(b *testing.B) {
	path := write(b, "d.jsonl", strings.Repeat(`{"label": "site_7", "y": 0.78845736036427}`+"\n", 100_000))
	b.ReportAllocs()
	for b.Loop() {
		scanAll(b, path)
	}
}
