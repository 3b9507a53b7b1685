package tabular

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const fixtureNames = "x,count,ok,$site,$id,$day"

// fixtureRows works out the rows that testdata/make_fixtures.py writes.
func fixtureRows() string {
	columns := make([][]string, 6)
	for i := range 600 {
		unless := func(missing bool, text string) string {
			if missing {
				return ""
			}
			return text
		}
		for c, text := range [...]string{
			unless(i%7 == 3, fmt.Sprint(float64(i)/4-3)),
			strconv.Itoa(i*i%101 - 50),
			unless(i%11 == 5, [...]string{"1", "0", "0"}[i%3]),
			unless(i%13 == 6, [...]string{"Oslo", "Zürich", "東京", "007"}[i%4]),
			fmt.Sprint(int64(1)<<60 + int64(i%5)),
			time.Date(2024, time.February, 27+i%6, 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
		} {
			columns[c] = append(columns[c], text)
		}
	}
	return joined(columns)
}

func fixture(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

func TestFilesOfRealWriters(t *testing.T) {
	for _, name := range []string{
		"pyarrow.parquet", "pyarrow_plain.parquet", "pyarrow_outgrown_dictionary.parquet", "pyarrow_v2.parquet", "polars.parquet",
		"openpyxl.xlsx", "xlsxwriter.xlsx",
	} {
		t.Run(name, func(t *testing.T) {
			wantShown(t, "testdata/"+name, Options{}, fixtureNames, fixtureRows())
			wantShown(t, "-", piped(fixture(name)), fixtureNames, fixtureRows())
			table := open(t, "testdata/"+name, Options{}).Table
			for c, name := range table.Columns() {
				if table.LooksLikeText(c) != (name == "site" || name == "day") && name != "id" {
					t.Errorf("%s looks like text: %v", name, table.LooksLikeText(c))
				}
			}
			content := fixture(name)
			wantRefused(t, write(t, name, content[:len(content)/2]), Options{}, fixtureNames, name+"…damaged…cut short")
			wantRefused(t, write(t, name+".gz", gzipped(content)), Options{}, fixtureNames, "Unpack it first")
		})
	}
}

func TestParquetTypes(t *testing.T) {
	const moments = "1969-12-31 23:59:58.5|2024-03-01|"
	for _, path := range []string{"testdata/types.parquet", "testdata/types_legacy.parquet"} {
		for name, want := range map[string]string{
			"int8": "-128|127|", "uint32": "0|4294967295|", "$uint64": "1|18446744073709551615|",
			"float16": "-1.5|0.00000006|", "float32": "0.25|-3|", "$float32": "0.25|-3|",
			"decimal": "-0.05|1234.5|", "wide_decimal": "-0.05|1234.5|",
			"$millis": moments, "$nanos": moments, "$clock": "00:00:01|13:30:00|",
			"clock": spellNumbers([]float64{1.0 / 86400})[0] + "|0.5625|", "$digits": "1.5|2|NA",
			"millis":  spellNumbers([]float64{-1.5 / 86400})[0] + "|19783|",
			"nothing": "||", "$nothing": "||", "digits": "1.5|2|",
		} {
			wantShown(t, path, Options{}, name, want)
		}
		for name, want := range map[string]string{
			"list": "column list…not a single value", "struct": "column struct…not a single value",
			"infinite": "row 3: column infinite…not a finite number",
			"$rounded": "row 2: column rounded…rounded",
		} {
			wantRefused(t, path, Options{}, name, want)
		}
	}
}

func TestParquetThatTheLibraryAloneMisreads(t *testing.T) {
	wantShown(t, "testdata/duckdb_deltas.parquet", Options{}, "y", "2000000000|-2000000000||2000000001|5")
	wantShown(t, "testdata/pyarrow_deltas.parquet", Options{}, "y", "2000000000|-2000000000||2000000001|5")
	wantShown(t, "testdata/duckdb_deltas.parquet", Options{}, "wait", "1.5|1.5|1.5|1.5|1.5")
	wantRefused(t, "testdata/duckdb_deltas.parquet", Options{}, "age", `"14 months 0 days 00:00:00" is not a number`)
	for _, path := range []string{"testdata/pandas_durations.parquet", "testdata/polars_durations.parquet"} {
		wantShown(t, path, Options{}, "n,coarse,fine", "1|2|3 / 1.5|-0.25| / 1.5|-0.25|")
	}
}

// A page of nulls has no bytes for its values. Spark says that those are packed, where pyarrow says that they are not.
func TestParquetPageWithoutValues(t *testing.T) {
	const notPacked, packed = "\x15\x00\x12\x1c", "\x15\x00\x11\x1c" // the end of the first page's header
	content := fixture("pyarrow_null_page.parquet")
	if !strings.Contains(content, notPacked) {
		t.Fatal("the page's header was not found")
	}
	wantShown(t, "-", piped(strings.Replace(content, notPacked, packed, 1)), "y", "||1|2")
}

func TestShortFloatsAreTheirDecimals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	for i := range 200_000 {
		stored := math.Float32frombits(random.Uint32())
		if i%2 == 0 {
			stored = float32(float64(random.IntN(1e6)) / math.Pow10(random.IntN(9)))
		}
		want := must(strconv.ParseFloat(strconv.FormatFloat(float64(stored), 'g', -1, 32), 64))
		if got := decimalOf(stored); got != want && !math.IsNaN(want) {
			t.Fatalf("%v gives %v", want, got)
		}
	}
	for bits, want := range map[uint16]float64{0: 0, 0x2e66: 0.1, 0x3c00: 1, 0x3c01: 1.001, 0xc500: -5} {
		if got := halfFloat(bits); got != want {
			t.Errorf("%#x gives %v, want %v", bits, got, want)
		}
	}
}

func TestParquetWithoutRows(t *testing.T) {
	wantShown(t, "testdata/pyarrow_empty.parquet", Options{}, "x", "")
}

func TestPandasRowNumbersHaveNoName(t *testing.T) {
	if got := open(t, "testdata/pandas.parquet", Options{}).Table.Columns(); !slices.Equal(got, []string{"x", "count", ""}) {
		t.Errorf("got %q", got)
	}
}

func TestSheets(t *testing.T) {
	const path = "testdata/sheets.xlsx"
	wantShown(t, path, Options{Sheet: "gaps"}, "y", "1||3")
	wantShown(t, path, Options{Sheet: "Formats"}, "share,$share,$when,$name", "0.125|1.1 / 0.125|1.1 / 2024-03-01 06:30:00|13:30:00 / North|12")
	wantShown(t, path, Options{Sheet: "Formula"}, "x", "1|3")
	wantShown(t, path, Options{Sheet: "Merged"}, "y", "1|2|3")
	wantShown(t, "testdata/xlsxwriter.xlsx", Options{Sheet: "Old"}, "x", "1|2")
	for _, c := range []struct{ sheet, names, want string }{
		{"", "y", `several sheets…--sheet: "Gaps", "Formats"`},
		{"Nope", "y", `no sheet is named "Nope"…"Gaps"`},
		{"Empty", "y", `sheet "Empty" is empty`},
		{"Formats", "when", "row 3: column when…mixes dates"},
		{"Formula", "y", "row 3: column y…without its result"},
		{"Error", "y", `row 3: column y: "#DIV/0!"`},
		{"Merged", "$site", "row 2: column site…merged"},
		{"Total", "y", "row 4: column site…summary"},
		{"Sum", "y", "row 6: column y…sum of the rows"},
		{"Long", "$id", "row 2: column id…rounded"},
	} {
		t.Run(c.sheet, func(t *testing.T) { wantRefused(t, path, Options{Sheet: c.sheet}, c.names, "sheets.xlsx: …"+c.want) })
	}
}

func TestAZeroInPlaceOfAResultIsRefused(t *testing.T) {
	const path = "testdata/xlsxwriter_formulas.xlsx"
	wantShown(t, path, Options{}, "calculated", "3")
	wantRefused(t, path, Options{}, "uncalculated", "row 2: column uncalculated…without its result")
}

const (
	sheetPart  = "xl/worksheets/sheet1.xml"
	sharedPart = "xl/sharedStrings.xml"
)

// workbookWith is a small workbook with other content in one part. Its shared strings are two names.
func workbookWith(name, content string) string {
	original := fixture("xlsxwriter_formulas.xlsx")
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, part := range must(zip.NewReader(strings.NewReader(original), int64(len(original)))).File {
		if part.Name == name {
			must(io.WriteString(must(archive.Create(name)), content))
		} else if err := archive.Copy(part); err != nil {
			panic(err)
		}
	}
	archive.Close()
	return packed.String()
}

const sheetStart = `<worksheet><sheetData><row><c t="inlineStr"><is><t>y</t><rPh><t>wai</t></rPh></is></c></row>`

func TestSheetXML(t *testing.T) {
	withRows := func(rows string) string { return workbookWith(sheetPart, sheetStart+rows+"</sheetData></worksheet>") }
	checkFiles(t, "d.xlsx", wantShown, []fileCase{
		{"no references", withRows("<row><c><v>1.1000000000000001</v></c></row><row><c><v>2E-3</v></c></row>"), "y,$y", "1.1|0.002 / 1.1|2E-3"},
		{"escapes", withRows(`<row><c t="inlineStr"><is><t>a_x0020_&amp;b</t></is></c></row>`), "$y", "a &b"},
		{"text with a decimal comma", withRows(`<row><c t="str"><v>1,5</v></c></row><row><c><v>2</v></c></row>`), "y", "1.5|2"},
		{"text stored twice", withRows(`<row><c t="inlineStr"><v>2</v><is><t>2</t></is></c></row>`), "y", "2"},
		{"error for a missing value", withRows(`<row><c t="e"><v>#N/A</v></c></row><row><c><v>1</v></c></row>`), "$y", "|1"},
		{"array formula", withRows(`<row><c><f t="array" ref="A2:A3">X</f><v>5</v></c></row><row><c><v>6</v></c></row>`), "y", "5|6"},
		{"ISO date", withRows(`<row><c t="d"><v>2024-03-01T00:00:00Z</v></c></row>`), "$y", "2024-03-01"},
	})
	checkFiles(t, "d.xlsx", wantRefused, []fileCase{
		{"cut short", workbookWith(sheetPart, sheetStart+"<row><c><v>1</v></c></row>"), "y", "damaged"},
		{"text formula without a result", withRows(`<row><c t="str"><f>1</f></c></row>`), "y", "row 2…without its result"},
		{"zeros of an array formula", withRows(`<row><c><f t="array" ref="A2:A3">X</f><v>5</v></c></row><row><c><v>0</v></c></row>`),
			"y", "row 3…without its result"},
		{"cells that an array formula would fill", workbookWith(sheetPart, `<worksheet><sheetData>`+
			`<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row><row><c><f t="array" ref="A2:B3">X</f></c></row>`+
			`</sheetData></worksheet>`), "uncalculated", "row 2…without its result"},
		{"error as a label", withRows(`<row><c t="e"><v>#REF!</v></c></row>`), "$y", "row 2: column y: #REF! is a formula's error"},
		{"rows out of order", withRows(`<row r="5"/><row r="4"/>`), "y", "damaged"},
		{"missing text", withRows(`<row><c t="s"><v>9</v></c></row>`), "y", "damaged"},
	})
}
