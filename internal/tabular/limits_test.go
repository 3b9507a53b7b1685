package tabular

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// swollen is a small gzip file whose text is a start and then some MiB of one piece.
func swollen(start, piece string, mebibytes int) string {
	return gzipped(start) + strings.Repeat(gzipped(strings.Repeat(piece, 1<<20/len(piece))), mebibytes)
}

// wantFrugal checks all that a function allocates, which bounds its peak.
func wantFrugal(t *testing.T, mebibytes uint64, run func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > mebibytes {
		t.Errorf("allocated %d MiB, want at most %d", used, mebibytes)
	}
}

func TestLimitsAreRefusedInLittleMemory(t *testing.T) {
	aliases := "a0: &a0 [1, 1]\n"
	for i := 1; i < 60; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	nested := strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1)
	for _, c := range []struct{ file, text, want string }{
		{"aliases.yaml", aliases, "aliases expand…limit"},
		{"deep.yaml", "y: " + nested, "deeper than the limit of 200"},
		{"deep.json", `{"y": ` + nested + "}", "deeper than the limit of 200"},
		{"long.yaml.gz", swollen("y: [", "0,", 1000), "limit of 8 MiB for YAML"},
		{"dense.yaml.gz", swollen("y: [", "0,", 7), "limit of 1200000 for YAML"},
		{"long.json.gz", swollen(`{"y": [`, "0,", 1000), "limit of 256 MiB for JSON"},
		{"header.csv.gz", swollen("", "y", 1000), ":1: the row is longer than the limit"},
		{"cell.csv.gz", swollen("x,y\n1,2\n3,", "4", 1000), ":3: the row is longer than the limit"},
		{"quote.csv.gz", swollen("x,y\n1,2\n\"", "3,4\n", 1000), ":3: the row is longer…quote"},
		{"blank.csv.gz", swollen("", "\n", 1000), "no header"},
		{"wide.csv", "y" + strings.Repeat(",x", maxColumns) + "\n", "limit of 100000 fields"},
		{"shared.xlsx", workbookWith(sharedPart, "<sst>"+strings.Repeat("<si/>", 4<<20)+"</sst>"), "unpacks to more than the limit"},
		{"cell.xlsx", workbookWith(sheetPart, sheetStart+"<row><c><v>"+strings.Repeat("1", 9<<20)), "unpacks to more than the limit"},
	} {
		t.Run(c.file, func(t *testing.T) {
			wantFrugal(t, 128, func() { wantRefused(t, write(t, c.file, c.text), Options{}, "y", c.file+"…"+c.want) })
		})
	}
}

func TestNestingAtTheLimitIsRead(t *testing.T) {
	text := `{"y": ` + strings.Repeat("[", maxDepth) + "1" + strings.Repeat("]", maxDepth) + "}"
	wantShown(t, write(t, "d.json", text), Options{}, "y", "1")
	wantShown(t, write(t, "d.yaml", text), Options{}, "y", "1")
}

func TestTextStreamsInConstantMemory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	const mebibytes, row = 64, "north,1234.5678\n"
	table := open(t, "-", piped(swollen("g,y\n", row, mebibytes))).Table
	wantFrugal(t, 8, func() {
		var counts []*int
		err := table.Scan(t.Context(), []Field{{Labels: NewDictionary()}, {Column: 1}}, func() Worker {
			rows := new(int)
			counts = append(counts, rows)
			return adder(func(block *Block) error { *rows += block.Rows; return nil })
		})
		if want := mebibytes << 20 / len(row); err != nil || *counts[0]+*counts[1] != want {
			t.Errorf("read %d and %d rows, want %d in all: %v", *counts[0], *counts[1], want, err)
		}
	})
}

func TestParquetPagesAreNotTakenAtTheirWord(t *testing.T) {
	// The first page's header starts with its type, and its size unpacked and packed, each after the byte 0x15.
	const start, twoGiB = "PAR1\x15\x06\x15", "\xfe\xff\xff\xff\x0f"
	content := fixture("pyarrow_v2.parquet")
	sizes := strings.SplitN(strings.TrimPrefix(content, start), "\x15", 3)
	for text, want := range map[string]string{
		start + twoGiB + "\x15" + sizes[1] + "\x15" + sizes[2]: "column x: a page unpacks to more than the limit",
		start + sizes[0] + "\x15" + twoGiB + "\x15" + sizes[2]: "column x: the Parquet file is damaged",
	} {
		wantFrugal(t, 16, func() { wantRefused(t, "-", piped(text), "x", want) })
	}
}

func TestLongJSONFromAPipe(t *testing.T) {
	wantShown(t, "-", piped(`{"y": [1,`+strings.Repeat(" ", 20<<20)+"2]}"), "y", "1|2")
}
