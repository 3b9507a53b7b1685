package tabular

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// openText reads text as a file of the given name would be read.
func openText(t *testing.T, name, text string) *File {
	f := &File{Name: name, source: &source{name: name, at: strings.NewReader(text), size: int64(len(text))}}
	if err := f.read(Options{}); err != nil {
		wantWorded(t, readFault(name, err))
		return &File{}
	}
	return f
}

// wantWorded checks that an error, if there is one, is in the user's terms.
func wantWorded(t *testing.T, err error) {
	if err == nil {
		return
	}
	if e, ok := errors.AsType[*Error](err); !ok || e.File == "" || e.Message == "" || strings.Contains(e.Message, "runtime error") {
		t.Fatalf("badly worded: %#v", err)
	}
}

// eachField asks for each of the first few columns, as numbers and as labels.
func eachField(table Table, visit func(fields []Field)) {
	for c := range min(len(table.Columns()), 16) {
		visit([]Field{{Column: c}})
		visit([]Field{{Column: c, Labels: NewDictionary()}})
	}
}

// readEverything checks that all of a file gives finite numbers in whole blocks and shapes, or a worded error.
func readEverything(t *testing.T, f *File) {
	isInfinite := func(x float64) bool { return math.IsInf(x, 0) }
	for _, v := range f.Values {
		shape, err := v.Shape()
		numbers, numbersErr := v.Numbers()
		labels, labelsErr := v.Labels()
		for _, err := range []error{err, numbersErr, labelsErr} {
			wantWorded(t, err)
		}
		size := 1
		for _, length := range shape {
			size *= length
		}
		if numbersErr == nil && len(numbers) != size || labelsErr == nil && len(labels) != size || slices.ContainsFunc(numbers, isInfinite) {
			t.Fatalf("%s has shape %v, numbers %v and labels %q", v.Name, shape, numbers, labels)
		}
	}
	if f.Table == nil {
		return
	}
	check := adder(func(block *Block) error {
		if values := block.Fields[0]; len(values) != block.Rows || block.Rows > BlockRows || slices.ContainsFunc(values, isInfinite) {
			t.Errorf("a block of %d rows holds %v", block.Rows, values)
		}
		return nil
	})
	eachField(f.Table, func(fields []Field) { wantWorded(t, f.Table.Scan(t.Context(), fields, func() Worker { return check })) })
}

// readByGrammar reads a field of a small table without the quick path.
func readByGrammar(table *delimitedTable, field Field) (values []float64, ok bool) {
	p := newRowParser(table, []Field{field})
	for i := 0; i < len(table.body); {
		next, kept, err := p.carefulRow(table.body, i, 0)
		if err != nil {
			return nil, false
		}
		if i = next; kept {
			values = append(values, p.values[0])
		}
	}
	return values, true
}

func FuzzDelimited(f *testing.F) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 4))
		text, _, _ := newHabits(random).save()
		f.Add(text, uint8(seed))
		f.Add(newRandomText(random, false).text, uint8(seed))
	}
	f.Add("\"a\" \"b\"\n\"1\"  2 \t\"x y\"\n# note\n\"2\" 1e-3 z \n", uint8(3))
	f.Fuzz(func(t *testing.T, text string, chunkBytes uint8) {
		file := openText(t, "d.csv", text)
		readEverything(t, file)
		if file.Table == nil {
			return
		}
		table, ok := stackOf(file.Table)[0].(*delimitedTable)
		if !ok || len(table.body) == 0 {
			return
		}
		eachField(table, func(fields []Field) {
			whole, err := load(t.Context(), table, fields)
			chunked, chunkedErr := load(t.Context(), stackOf(inChunksOf(table, 1+int(chunkBytes)))[0], fields)
			if a, b := fmt.Sprint(whole, err), fmt.Sprint(chunked, chunkedErr); a != b {
				t.Fatalf("whole: %s\nin chunks: %s", a, b)
			}
			if err != nil || table.width == 1 { // whose blank lines are not the grammar's business
				return
			}
			if careful, ok := readByGrammar(table, fields[0]); !ok || fmt.Sprint(careful) != fmt.Sprint(whole[0]) {
				t.Fatalf("column %d, quickly: %v\ncarefully: %v, %v", fields[0].Column, whole[0], careful, ok)
			}
		})
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"N": 2, "X": [[1.5, null], [-3e2, NaN]], "g": ["a\u00e9", true], "m": {"a": []}}`)
	f.Add(`[{"x": 1, "g": "a"}, {"g": [1], "y": -0.5}]`)
	f.Add("{\"x\": 1}\n{\"x\": 2}\n")
	f.Add(`{"y": [0.1, 12345678901234567890, 1E-7, null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		file := openText(t, "d.json", text)
		readEverything(t, file)
		var lists map[string][]*float64
		if json.Unmarshal([]byte(text), &lists) != nil {
			return
		}
		for _, v := range file.Values {
			same := func(got float64, want *float64) bool {
				return want == nil && math.IsNaN(got) || want != nil && got == *want
			}
			if numbers, err := v.Numbers(); lists[v.Name] != nil && (err != nil || !slices.EqualFunc(numbers, lists[v.Name], same)) {
				t.Fatalf("%s: got %v, %v", v.Name, numbers, err)
			}
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("N: 2\nv: &v [1.5, ~]\nX:\n  - *v\n  - [010, .nan]\ng: ['a', 2024-03-01]\n")
	f.Add("- &r {x: 1, g: a}\n- <<: [*r]\n  y: !!str 2\n")
	f.Fuzz(func(t *testing.T, text string) { readEverything(t, openText(t, "d.yaml", text)) })
}

func FuzzParquet(f *testing.F) {
	for _, name := range []string{"types.parquet", "types_legacy.parquet", "pandas.parquet", "polars.parquet", "pyarrow_v2.parquet"} {
		f.Add(fixture(name))
	}
	f.Fuzz(func(t *testing.T, content string) { readEverything(t, openText(t, "d.parquet", content)) })
}

// FuzzSheet varies the XML, since nearly any change to a whole workbook only breaks a checksum.
func FuzzSheet(f *testing.F) {
	f.Add(sheetStart + `<row r="3"><c r="A3" s="0"><f>1</f><v>1.5</v></c></row></sheetData></worksheet>`)
	f.Add(`<worksheet><sheetData><row r="2"><c r="B2" t="s"><v>0</v></c><c t="s"><v>1</v></c></row>` +
		`<row><c r="B3" t="b"><v>1</v></c><c t="d"><v>2024-03-01</v></c><c t="str"><v>_x000D_</v></c></row>` +
		`</sheetData><mergeCell ref="B3:B4"/></worksheet>`)
	f.Fuzz(func(t *testing.T, xml string) { readEverything(t, openText(t, "d.xlsx", workbookWith(sheetPart, xml))) })
}
