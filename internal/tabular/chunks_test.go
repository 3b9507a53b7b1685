package tabular

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// inChunksOf makes delimited text of any size stream in chunks of about the given size.
func inChunksOf(table Table, size int) Table {
	resized := *stackOf(table)[0].(*delimitedTable)
	resized.body, resized.chunkBytes = nil, size
	return stack{&resized}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomText is a table of a number, a note and a number, with the columns that it must read as.
type randomText struct {
	text      string
	separator string
	lines     int
	columns   [3][]string
}

// newRandomText writes notes full of quotes, separators and line breaks. Strict text keeps to RFC 4180.
func newRandomText(random *rand.Rand, strict bool) (r randomText) {
	r.separator = pick(random, ",", ";", "\t", "|")
	end := pick(random, "\n", "\r\n")
	if !strict {
		end = pick(random, "\n", "\r\n", "\r", "\r\r\n")
	}
	r.text, r.lines = strings.Join([]string{"x", "note", "y"}, r.separator)+end, 1
	for range 4 + random.IntN(30) {
		note, written := "n", ""
		if random.IntN(2) == 0 {
			for range random.IntN(6) {
				note += pick(random, "a", " ", `"`, `""`, "\nw", "\n\nw", r.separator, strings.Repeat("é", 40))
			}
			note = pick(random, "", `"`, r.separator+"n") + note + pick(random, "z", `"`)
			written = `"` + strings.ReplaceAll(note, `"`, `""`) + `"`
			if !strict {
				written = pick(random, "", "", " ") + written + pick(random, "", "", " ")
			}
		} else if written = note; !strict {
			note = pick(random, "n", `5" nail`, `n"`, `n""`, `n "a"`, `"Big" Al`, `n "`, "")
			written = note
		}
		x := strconv.FormatFloat(random.NormFloat64()*1e3, 'f', pick(random, -1, 0, 2, 6), 64)
		y := pick(random, "", strconv.Itoa(random.IntN(100)))
		r.text += pick(random, x, `"`+x+`"`) + r.separator + written + r.separator + y + end
		r.lines += 1 + strings.Count(note, "\n")
		if random.IntN(8) == 0 && end != "\r" {
			r.text, r.lines = r.text+end, r.lines+1
		}
		for c, text := range [...]string{spellNumbers([]float64{must(strconv.ParseFloat(x, 64))})[0], strings.TrimSpace(note), y} {
			r.columns[c] = append(r.columns[c], text)
		}
	}
	return r
}

func TestRowsAreRightWhereverChunksEnd(t *testing.T) {
	for seed := range uint64(60) {
		r := newRandomText(rand.New(rand.NewPCG(seed, 1)), false)
		good := open(t, write(t, "d.csv", r.text), Options{}).Table
		bad := open(t, write(t, "d.csv", r.text+strings.Join([]string{"1", "n", "oops"}, r.separator)), Options{}).Table
		for size := 1; size < len(r.text)+4; size += 1 + size/100 {
			got, err := spell(inChunksOf(good, size), "x", "$note", "y")
			if err != nil || joined(got) != joined(r.columns[:]) {
				t.Fatalf("seed %d, chunks of %d: %q\n got %q, %v\nwant %q", seed, size, r.text, got, err, r.columns)
			}
			_, err = spell(inChunksOf(bad, size), "y")
			wantFault(t, err, fmt.Sprintf("d.csv:%d:3: column y", r.lines+1))
		}
	}
}

func TestAgreesWithEncodingCSV(t *testing.T) {
	for seed := range uint64(500) {
		r := newRandomText(rand.New(rand.NewPCG(seed, 2)), true)
		reader := csv.NewReader(strings.NewReader(r.text))
		reader.Comma = rune(r.separator[0])
		var notes []string
		for _, row := range must(reader.ReadAll())[1:] {
			notes = append(notes, strings.TrimSpace(row[1]))
		}
		wantShown(t, "-", piped(r.text), "$note", strings.Join(notes, "|"))
	}
}

func TestGapsInOneColumnWhereverChunksEnd(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll("y\n\n\n1\n\n\n \n\n6\n7\n\n9\n\n\n", "\n", end)
		good, bad := open(t, write(t, "d.csv", text), Options{}).Table, open(t, write(t, "d.csv", text+"?"), Options{}).Table
		for size := 1; size < len(text)+2; size++ {
			if got := joined(must(spell(inChunksOf(good, size), "y"))); got != "1|||||6|7||9" {
				t.Errorf("%q in chunks of %d: got %s", text, size, got)
			}
			_, err := spell(inChunksOf(bad, size), "y")
			wantFault(t, err, "d.csv:15:1")
		}
	}
}

// journal is a Worker that writes down every block and the end of every chunk.
type journal struct {
	own []string
	all *[]string
}

func (j *journal) Add(block *Block) error {
	j.own = append(j.own, fmt.Sprintf("%d %x", block.Rows, block.Fields))
	return nil
}

func (j *journal) Finish() { j.own = append(j.own, "end") }

func (j *journal) Merge() error {
	*j.all, j.own = append(*j.all, j.own...), nil
	return nil
}

// chunkedTables are tables of each kind with several chunks, whose first column holds numbers.
func chunkedTables(t *testing.T) map[string]Table {
	text := longText("x,note\n", "%d.5,\"a\nb\"\n")
	numbers := make([]float64, 3*memoryChunkRows+5)
	for i := range numbers {
		numbers[i] = float64(i) + 0.5
	}
	return map[string]Table{
		"text":    inChunksOf(open(t, write(t, "d.csv", text), Options{}).Table, 20_000),
		"gzip":    inChunksOf(open(t, write(t, "d.csv", gzipped(text)), Options{}).Table, 20_000),
		"JSON":    open(t, write(t, "d.jsonl", longText("", "{\"x\": %d.5}\n")), Options{}).Table,
		"Parquet": open(t, "testdata/polars.parquet", Options{}).Table,
		"memory":  must(FromColumns("columns", Column{Name: "x", Numbers: numbers})).Table,
	}
}

func TestAnyNumberOfThreadsGivesTheSameBlocks(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, table := range chunkedTables(t) {
		var journals [3][]string
		for i, threads := range [...]int{1, 2, 7} {
			runtime.GOMAXPROCS(threads)
			if err := table.Scan(t.Context(), []Field{{}}, func() Worker { return &journal{all: &journals[i]} }); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(journals[i], journals[0]) {
				t.Errorf("%s: %d threads give other blocks than 1", name, threads)
			}
		}
		if slices.Index(journals[0], "end") == len(journals[0])-1 {
			t.Errorf("%s has only one chunk", name)
		}
	}
}

// adder is a Worker that only looks at blocks.
type adder func(*Block) error

func (a adder) Add(block *Block) error { return a(block) }
func (adder) Finish()                  {}
func (adder) Merge() error             { return nil }

func TestTheFirstComplaintIsPlaced(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	tooLarge := errors.New("too large")
	complain := adder(func(block *Block) error {
		if row := slices.IndexFunc(block.Fields[0], func(x float64) bool { return x > 100 }); row >= 0 {
			return &RowError{Row: row, Err: tooLarge}
		}
		return nil
	})
	// The first such value is in row 101, of two lines each in the text; in the fixture, i/4 − 3 > 100 from i = 413.
	places := map[string]string{
		"text": "d.csv:202:1:", "gzip": "d.csv:202:1:", "JSON": "d.jsonl:101: row 101:", "Parquet": "row 414:", "memory": "row 101:",
	}
	for name, table := range chunkedTables(t) {
		err := table.Scan(t.Context(), []Field{{}}, func() Worker { return complain })
		if wantFault(t, err, places[name]+" column x: too large"); !errors.Is(err, tooLarge) {
			t.Errorf("%s: the cause is lost", name)
		}
	}
}

func TestCancellingEndsAScan(t *testing.T) {
	tables := chunkedTables(t)
	stalled, writer := io.Pipe()
	defer writer.Close()
	text := strings.NewReader("x\n" + strings.Repeat("1\n", 1<<20))
	tables["stalled pipe"] = open(t, "-", Options{Stdin: io.MultiReader(text, stalled)}).Table
	for name, table := range tables {
		ctx, cancel := context.WithCancel(t.Context())
		err := table.Scan(ctx, []Field{{}}, func() Worker { return adder(func(*Block) error { cancel(); return nil }) })
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestProgressRisesToTheFileSize(t *testing.T) {
	text := longText("y\n", "%d\n")
	var reports []int64
	table := open(t, write(t, "d.csv", text), Options{Progress: func(_ string, done, total int64) {
		if reports = append(reports, done); total != int64(len(text)) {
			t.Errorf("the total is %d, want %d", total, len(text))
		}
	}}).Table
	must(spell(inChunksOf(table, 10_000), "y"))
	if len(reports) < 2 || !slices.IsSorted(reports) || slices.Max(reports) != int64(len(text)) {
		t.Errorf("got %v for %d bytes", reports, len(text))
	}
}
