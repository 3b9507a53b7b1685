package tabular

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func encoded(e encoding.Encoding, text string) string { return must(e.NewEncoder().String(text)) }

func TestSavedFormsReadAsTheCleanFile(t *testing.T) {
	const (
		clean = "site,x,y\nOslo,0.5,-2\nZürich,1.25,3\nOslo,,1200.5\n"
		want  = "Oslo|Zürich|Oslo / 0.5|1.25| / -2|3|1200.5"
	)
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":                     clean,
		"no last line end":          strings.TrimSpace(clean),
		"CRLF":                      swap("\n", "\r\n"),
		"CR":                        swap("\n", "\r"),
		"CRCRLF":                    swap("\n", "\r\r\n"),
		"mixed line ends":           swap("y\n", "y\r\n", "3\n", "3\r"),
		"DOS end of file":           clean + "\x1a",
		"byte-order mark":           byteOrderMark + clean,
		"mark before a quote":       byteOrderMark + swap("site", `"site"`),
		"UTF-16LE":                  encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), swap(",", "\t", "\n", "\r\n")),
		"UTF-16BE":                  encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
		"tabs":                      swap(",", "\t"),
		"bars":                      swap(",", "|"),
		"spaces":                    swap(",,", "   NA \t", ",", "  "),
		"semicolons":                swap(",", ";"),
		"semicolons, decimal comma": swap(",", ";", ".", ","),
		"tabs, decimal comma":       swap(",", "\t", ".", ","),
		"quoted decimal comma":      swap("0.5,", `"0,5",`, "1.25", `"1,25"`, "1200.5", `"1200,5"`),
		"thousands commas":          swap("1200.5", `"1,200.5"`),
		"thousands points":          swap("1200.5", "1.200,5", ",", ";", ".", ","),
		"thousands spaces":          swap("1200.5", "1\u202f200,5", ",", ";", ".", ","),
		"thousands apostrophes":     swap("1200.5", "1'200.5"),
		"true minus":                swap("-", "−"),
		"full-width digits":         swap("1.25", "１．２５"),
		"exponents and signs":       swap("1200.5", "+1.2005E+03", "0.5", ".5", "3", "3."),
		"sep line":                  "sep=;\n" + swap(",", ";"),
		"all quoted":                `"` + strings.TrimSuffix(swap(",", `","`, "\n", "\"\n\""), `"`),
		"padding":                   swap(",", " , ", "\n", " \n "),
		"padded quotes":             swap("Oslo", ` "Oslo" `),
		"no-break padding":          swap(",", "\u00a0,"),
		"decomposed accents":        swap("ü", "u\u0308"),
		"header case":               swap("site,x,y", "SITE,X,Y"),
		"blank rows":                "\n\n" + swap("\n", "\n\n,,\n  \n"),
		"title":                     "Survey\n" + clean,
		"title with commas":         "Survey, March, 2024\n\n" + clean,
		"title padded to width":     "Survey,,\nBy Ann,,\n,,\n" + clean,
		"notes with numbers":        "Year,2024\nPlots,3\n\n" + clean,
		"comments":                  "# made by hand, on Monday\n" + swap("3\n", "3\n# checked\n"),
		"commented header":          "# " + clean,
		"separators at line ends":   swap("\n", ",\n"),
		"separators at row ends":    swap("y\n", "y\n", "\n", ",\n"),
		"empty first column":        "," + swap("\n", "\n,") + ",,",
		"NA":                        swap(",,", ",NA,"),
		"NaN":                       swap(",,", ",NaN,"),
		"N/A":                       swap(",,", ",N/A,"),
		"null":                      swap(",,", ",null,"),
		"R write.csv":               "\"\",\"site\",\"x\",\"y\"\n\"1\",\"Oslo\",0.5,-2\n\"2\",\"Zürich\",1.25,3\n\"3\",\"Oslo\",NA,1200.5\n",
		"R write.table":             "\"site\" \"x\" \"y\"\n\"1\" \"Oslo\" 0.5 -2\n\"2\" \"Zürich\" 1.25 3\n\"3\" \"Oslo\" NA 1200.5\n",
		"R without quotes":          "site x y\n1 Oslo 0.5 -2\n2 Zürich 1.25 3\n4 Oslo NA 1200.5\n",
		"R with commas":             "site,x,y\n1,Oslo,0.5,-2\n2,Zürich,1.25,3\n3,Oslo,NA,1200.5\n",
		"R with names of rows":      "site\tx\ty\nu\tOslo\t0.5\t-2\nv\tZürich\t1.25\t3\nw\tOslo\tNA\t1200.5\n",
		"SAS":                       swap(",,", ",.,"),
		"SAS, special missing":      swap(",,", ",.A,"),
		"COPY":                      swap(",,", "\t\\N\t", ",", "\t"),
		"psql":                      "  site  |  x   |   y\n--------+------+-----\n" + swap("site,x,y\n", " ", ",", " | ") + "(3 rows)\n\n",
		"psql, unaligned":           swap(",", "|") + "(3 rows)\n",
		"MySQL":                     "+--+--+\n| " + swap("y\n", "y |\n+--+--+\n| ", ".5\n", ".5 |\n+--+--+\n", "\n", " |\n| ", ",", " | "),
		"Markdown fence":            "```csv\n" + clean + "```\n",
		"Markdown":                  swap("y\n", "y\n:---|---:|---\n", ",", "|"),
		"pandas, columns":           `{"site":{"0":"Oslo","1":"Zürich","2":"Oslo"},"x":{"1":1.25,"0":0.5},"y":{"0":-2,"1":3,"2":1200.5}}`,
		"pandas, index":             `{"0":{"site":"Oslo","x":0.5,"y":-2},"1":{"site":"Zürich","x":1.25,"y":3},"2":{"site":"Oslo","x":null,"y":1200.5}}`,
		"pandas, split":             `{"columns":["site","x","y"],"index":[0,1,2],"data":[["Oslo",0.5,-2],["Zürich",1.25,3],["Oslo",null,1200.5]]}`,
		"pandas, table":             `{"schema":{"fields":[]},"data":[{"site":"Oslo","x":0.5,"y":-2},{"site":"Zürich","x":1.25,"y":3},{"site":"Oslo","y":1200.5}]}`,
		"unused notes":              "site,x,y,note\nOslo,0.5,-2,\"a, \"\"b\"\"\nc\"\nZürich,1.25,3,5\" nail\nOslo,,1200.5,caf\xe9\n",
		"gzip":                      gzipped(clean),
		"gzip of two members":       gzipped(clean[:20]) + gzipped(clean[20:]),
		"JSON records":              `[{"site":"Oslo","x":0.5,"y":-2},{"y":3,"x":1.25,"site":"Z\u00fcrich"},{"site":"Oslo","y":1200.5}]`,
		"YAML lists":                "site: [Oslo, Zürich, Oslo]\nx: [0.5, 1.25, null]\ny: [-2, 3, 1200.5]\n",
	} {
		t.Run(name, func(t *testing.T) {
			wantShown(t, write(t, "d.txt", text), Options{}, "$site,x,y", want)
			wantShown(t, "-", Options{Stdin: iotest.OneByteReader(strings.NewReader(text))}, "$site,x,y", want)
		})
	}
}

func TestDelimitedValues(t *testing.T) {
	checkFiles(t, "d.csv", wantShown, []fileCase{
		{"header only", "x,y\n", "x", ""},
		{"truth values", "a,b\nTRUE,yes\nfalse,No\n", "a,b", "1|0 / 1|0"},
		{"t and f", "t,f\nt,F\nf,T\n", "t,f,$t", "1|0 / 0|1 / t|f"},
		{"one column from psql", " g\n---\n a\n b\n(2 rows)\n\n", "$g", "a|b"},
		{"labels in brackets", "g,y\n(a),1\n(2 rows),2\n", "$g", "(a)|(2 rows)"},
		{"only factors from R", "\"g\" \"k\"\n\"1\" \"a\" \"u\"\n\"2\" \"b\" \"v\"\n", "$g", "a|b"},
		{"one column from R", "\"y\"\n\"1\" 2.5\n\"2\" 3\n\"3\" NA\n", "y", "2.5|3|"},
		{"total as a kind", "g,y\npart,1\npart,2\ntotal,3\npart,2\ntotal,5\ntotal,1\npart,1\n", "y", "1|2|3|2|5|1|1"},
		{"leading zeros", "a,b\n010,1\n", "a,$a", "10 / 010"},
		{"one column with gaps", "y\n\n1\n\n \n4\n\n\n", "y", "1|||4"},
		{"one column from pandas", "y\n\"\"\n2\n", "y", "|2"},
		{"one column, decimal comma", "y\n1,5\n2\n-0,25\n", "y", "1.5|2|-0.25"},
		{"one column with a title", "Wing lengths, in mm\n\ny\n1.5\n2\n", "y", "1.5|2"},
		{"one column of words", "home town\nNew York\nSan Jose\n", "$home town", "New York|San Jose"},
		{"names with commas", "Mass, kg;Height, m;y\n1,5;2,5;1,25\n3,5;4,5;2,75\n", "y", "1.25|2.75"},
		{"wrapped name", "\"wing\nlength\",y\n1,2\n", "wing length", "1"},
		{"exact case wins", "x,X\n1,2\n", "x,X", "1 / 2"},
		{"unused twin columns", "x,n,n\n1,2,3\n", "x", "1"},
		{"years as names", "site,2023,2024\na,1,2\nb,3,4\n", "2024", "2|4"},
		{"column named PAR1", "PAR1,y\n1,2\n", "PAR1", "1"},
		{"long whole labels", "id,y\n9007199254740993,1\n9007199254740992,2\n123456789012345678901234,3\n", "$id",
			"9007199254740993|9007199254740992|123456789012345678901234"},
		{"dates as labels", "d,y\n2024-03-01,1\n01/02/2024,2\n1.2.2024,3\n12:30,4\n", "$d", "2024-03-01|01/02/2024|1.2.2024|12:30"},
		{"spellings of whole labels", "g,y\n3,1\n3.0,1\n1e+05,1\n2E3,1\n1.10,1\n", "$g", "3|3|100000|2E3|1.10"},
		{"labels near NA", "g,y\nNa,1\nNA,1\nNone,1\n", "$g", "Na||None"},
		{"labels with quotes", "g,y\n\"a \"\"b\"\"\",1\n5\" nail,2\n\"Big\" Al,3\n\"c\r\nd\",4\n", "$g", "a \"b\"|5\" nail|\"Big\" Al|c\nd"},
		{"labels with hashes", "g,y\n#1,1\n# 2,2\n", "$g,y", "#1|# 2 / 1|2"},
		{"total as a label", "g,y\ntotal,1\npart,2\ntotal,4\n", "y", "1|2|4"},
		{"average as a label", "g,y\npoor,1\naverage,2\ngood,3\naverage,4\n", "y", "1|2|3|4"},
		{"max as a remark", "y,note\n1,\n2,\n4,max\n", "y", "1|2|4"},
		{"a name that starts with total", "g,y\nLDL,1\nHDL,2\nTotal protein,7\n", "y", "1|2|7"},
		{"one column of numbered labels", "site\nPlot 1\nPlot 2\nPlot 1\n", "$site", "Plot 1|Plot 2|Plot 1"},
		{"a sum by chance", "g,y\na,1\nb,2\nc,1\nd,3\ne,7\n", "y", "1|2|1|3|7"},
	})
}

func TestDelimitedFaults(t *testing.T) {
	checkFiles(t, "d.csv", wantRefused, []fileCase{
		{"empty", " \n", "x", "d.csv: the file is empty"},
		{"no header", "1,2\n3,4\n", "x", "d.csv:1: the first row holds numbers"},
		{"units in a cell", "x,y\n1,2\n3,8.8kg\n", "y", `d.csv:3:2: column y: "8.8kg" is not a number`},
		{"row of units", "x,y\nm,kg\n1,2\n3,4\n", "y", `d.csv:2:2: column y: "kg" is not a number`},
		{"line after a quoted break", "Title\r\n\r\nn,y\r\n\"a\r\nb\",1\r\n\r\nc,?\r\n", "y", "d.csv:7:2: column y"},
		{"percent", "x,y\n1,5%\n", "y", "d.csv:2:2…percentage"},
		{"currency", "x,y\n1,€5\n", "y", "d.csv:2:2…currency"},
		{"brackets", "x,y\n1,(5)\n", "y", "d.csv:2:2…minus sign"},
		{"detection limit", "x,y\n1,<0.5\n", "y", "d.csv:2:2…limit alone"},
		{"date among numbers", "x,y\n1,2\n1,2024-03-01\n", "y", "d.csv:3:2…date"},
		{"subtotals", "g,y\na,1\nb,2\nTotal,3\nc,4\nTotal,4\nd,5\n", "y", `d.csv:4:1: column g: the row named "Total"…subtotal`},
		{"named subtotals", "g,k,y\nN,a,1\nN,b,2\nN total,,3\nS,a,4\n", "y", `d.csv:4:1…"N total"`},
		{"subtotals on top", "g,k,y\nN,total,3\nN,a,1\nN,b,2\nS,total,9\nS,a,4\nS,b,5\n", "y", "d.csv:2:2…subtotal"},
		{"rounded subtotal", "g,y\na,10.1\nb,20.2\nSum,30.4\nc,4\n", "y", "d.csv:4:1…subtotal"},
		{"unnamed subtotals", "g,y\na,1\nb,2\n,3\nc,4\nd,2\n,6\ne,1\n", "y", "d.csv:4:1…without a name"},
		{"subtotals in any language", "g,y\na,11\nb,20\nYht.,31\nc,4\nd,23\nYht.,27\ne,1\n", "y", "d.csv:4:1…subtotal"},
		{"formula error as a label", "g,y\na,1\n#REF!,2\n", "$g", "d.csv:3:1…formula's error"},
		{"years are no row numbers", "x y\n2020 2 3\n2021 5 6\n", "x", "d.csv:2:3…3 fields"},
		{"fractions are no row numbers", "x,y\n1,2,5\n2,3,5\n", "y", "d.csv:2:3…3 fields"},
		{"formula error", "x,y\n1,#DIV/0!\n", "y", "d.csv:2:2…formula"},
		{"narrow column", "y\n1\n#####\n3\n", "y", `d.csv:3:1: column y: "#####" is not a number`},
		{"infinity", "x,y\n1,-Inf\n", "y", "d.csv:2:2…not a finite number"},
		{"overflow", "x,y\n1,2\n1,1e999\n", "y", "d.csv:3:2…1e999"},
		{"hexadecimal", "x,y\n1,2\n1,0x10\n", "y", "d.csv:3:2…not a number"},
		{"comma or thousands", "x,y\n1,2\n2,\"1,234\"\n", "y", `d.csv:3:2: column y: "1,234" is ambiguous`},
		{"comma or thousands, one column", "y\n1,234\n2,345\n", "y", "d.csv:2:1…ambiguous"},
		{"comma or thousands, tabs", "x\ty\n1\t1,234\n", "y", "d.csv:2:2…ambiguous"},
		{"point or thousands", "x;y\n1,5;1.234\n2,5;17\n", "y", "d.csv:2:2…ambiguous"},
		{"point beside millions", "x\ty\n1.234\t1.234.567\n2.345\t2\n", "x", "d.csv:2:1…ambiguous"},
		{"point beside quoted commas", "x,y\n1.234,\"1,5\"\n17,\"2,5\"\n", "x", "d.csv:2:1…ambiguous"},
		{"both marks", "x;y\n1;1,5\n2;2,5\n3;3.5\n", "y", "d.csv:4:2…decimal point…decimal comma"},
		{"unquoted decimal comma", "x,y\n1,5,2,5\n3,5,4,5\n", "x", "d.csv:2:…4 fields, but the header has 2"},
		{"short row", "x,y\n1,2\n3\n5,6\n", "x", "d.csv:3:2: column y: the row has 1 field, but the header has 2"},
		{"long row", "x,y\n1,2\n3,4,5\n5,6\n", "x", "d.csv:3:3: the row has 3 fields"},
		{"short first row", "x,y,z\n1,2\n3,4,5\n6,7,8\n", "x", "d.csv:2:3…2 fields"},
		{"header lacks a name", "x,y\n1,2,3\n4,5,6\n", "x", "d.csv:2:3…3 fields"},
		{"twin columns", "x,y,x\n1,2,3\n", "x", "d.csv: two columns are named x (columns 1 and 3)"},
		{"repeated header", "g,y\na,1\ng,y\nb,2\n", "$g", "d.csv:3: the header is repeated"},
		{"repeated header of years", "g,2024\na,1\ng,2024\nb,2\n", "2024", "d.csv:3: the header is repeated"},
		{"commented row", "x,y\n1,2\n# 3,4\n5,6\n", "y", "d.csv:3…comment or a row"},
		{"open quote", "g,y\na,1\n\"b,2\nc,3\n", "y", "d.csv:3:1: column g…never closed"},
		{"two stray quotes", "g,y\na,1\n\"b,2\nc\"d,3\n", "y", "d.csv:3:1…later line"},
		{"ditto marks", "g,y\na,1\n\",2\n\",3\nb,4\n", "y", "d.csv:3…row of its own"},
		{"named total", "g,y\na,1\nb,2\nTotal,3\n", "y", `d.csv:4:1: column g: the row named "Total"`},
		{"mean among row numbers", "n,y\n1,1\n2,2\nMean,1.5\n", "y", "d.csv:4:1…summary"},
		{"average among labels", "g,y\na,1\nb,2\nAverage:,1.5\nSD,0.7\nBy Ann,\n", "y", "d.csv:4:1…summary"},
		{"total at the top", "g,y\nTotal,3\na,1\nb,2\n", "y", "d.csv:2:1…summary"},
		{"numbered total", "n,g,y\n1,a,1\n2,b,2\n3,Total,3\n", "y", "d.csv:4:2…summary"},
		{"total of several words", "g,y\na,1\nb,2\nTotal (all sites),3\n", "y", "d.csv:4:2…sum of the rows"},
		{"unnamed total", "g,y\na,1\nb,2\nc,1\nd,3\n,7\n", "y", "d.csv:6:2: column y…sum of the rows"},
		{"total in any language", "g;y\na;10,11\nb;20,2\nc;1,3\nd;3\nYhteensä;34,61\n", "y", "d.csv:6:2…sum of the rows"},
		{"total of one column", "y\n1\n2\n1\n3\n\n7\n", "y", "d.csv:7:1…sum of the rows"},
		{"label rounded by a spreadsheet", "id,y\n1.23457E+11,1\n", "$id", "d.csv:2:1: column id…rounded"},
		{"label rounded by a float", "id,y\n1.2345678901234568e+18,1\n", "$id", "d.csv:2:1…rounded"},
		{"Latin-1 header", "Gr\xf6\xdfe,y\n1,2\n", "y", "d.csv:1:1…--encoding"},
		{"Latin-1 label", "g,y\nZ\xfcrich,2\n", "$g", "d.csv:2:1…--encoding"},
		{"UTF-16 without a mark", "x\x00,\x00y\x00\n\x00", "x", "not UTF-8…--encoding"},
		{"cut gzip", gzipped("x,y\n1,2\n")[:20], "x", "d.csv: the file is damaged or cut short"},
		{"old workbook", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "x", "d.csv…(.xls)"},
		{"web page", "<!DOCTYPE html>\n", "x", "d.csv…web page"},
	})
}

func TestNamedEncodings(t *testing.T) {
	const text = "場所,y\n東京,1\n表,2\n"
	shiftJIS := write(t, "d.csv", encoded(japanese.ShiftJIS, text))
	wantShown(t, shiftJIS, Options{Encoding: "shift_jis"}, "$場所", "東京|表")
	wantRefused(t, shiftJIS, Options{Encoding: "euc-jp"}, "y", "d.csv:1:1…not valid in the encoding")
	wantRefused(t, shiftJIS, Options{Encoding: "klingon"}, "y", "klingon is not a known encoding")
	wantShown(t, write(t, "d.csv", byteOrderMark+text), Options{Encoding: "shift_jis"}, "$場所", "東京|表")
	wantShown(t, write(t, "d.csv.gz", gzipped(encoded(charmap.Windows1252, "Größe;y\n1,5;2\n"))), Options{Encoding: "cp1252"}, "Größe", "1.5")
}

func TestFilesThatCannotBeOpened(t *testing.T) {
	wantRefused(t, t.TempDir()+"/absent.csv", Options{}, "x", "absent.csv: cannot read the file")
	wantRefused(t, t.TempDir(), Options{}, "x", "folder")
	wantRefused(t, write(t, "d.xlsx", "x,y\n1,2\n"), Options{}, "x", "not the xlsx file")
}

// longText has more rows than the sample from which the layout is judged.
func longText(header, format string) string {
	var text strings.Builder
	text.WriteString(header)
	for i := range longRows {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

const longRows = 20_000

func TestFaultsBeyondTheSample(t *testing.T) {
	commas, semicolons := longText("g,y\n", "a,%d\n"), longText("g;y\n", "a;%d\n")
	line := fmt.Sprintf("d.csv:%d", longRows+2)
	packed := gzipped(commas)
	checkFiles(t, "d.csv", wantRefused, []fileCase{
		{"text", commas + "a,b\n", "y", line + ":2"},
		{"total", commas + "Total,5\n,\n", "y", line + ":1…summary"},
		{"repeated header", commas + commas, "$g", line + ": the header is repeated"},
		{"point or thousands", semicolons + "a;1.234\n", "y", line + ":2…ambiguous"},
		{"comma or thousands", semicolons + "a;1,234\n", "y", line + ":2…ambiguous"},
		{"cut gzip", packed[:len(packed)-9], "y", "damaged or cut short"},
		{"gzip with a wrong checksum", packed[:len(packed)-8] + "sum!" + packed[len(packed)-4:], "y", "damaged or cut short"},
	})
}

func TestPipeIsReadTwiceOnlyIfSpooled(t *testing.T) {
	text := longText("y\n", "%d\n")
	f := open(t, "-", piped(text))
	want := joined(must(spell(f.Table, "y")))
	_, err := spell(f.Table, "y")
	wantFault(t, err, "standard input…only once")

	f = open(t, "-", piped(gzipped(text)))
	if err := f.Spool(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got := joined(must(spell(f.Table, "y"))); got != want || strings.Count(got, "|") != longRows-1 {
			t.Fatalf("got %.50s", got)
		}
	}
}
