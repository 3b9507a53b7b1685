package summary_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// kept is a summary that an earlier release wrote.
type kept struct{ name, model, text string }

// version1 returns the kept summaries, and the rows that they were made from.
func version1(t testing.TB) (all []kept, rows string) {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/version1.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(archive.Files[1:], 2) {
		all = append(all, kept{pair[1].Name, string(pair[0].Data), string(pair[1].Data)})
	}
	return all, string(archive.Files[0].Data)
}

func TestVersion1StillOpens(t *testing.T) {
	all, text := version1(t)
	rows := onFiles(writeFile(t, "rows.csv", text))
	for _, k := range all {
		t.Run(k.name, func(t *testing.T) {
			stored := onSummaries(read(t, k.text))
			same := k.model
			if strings.Contains(k.model, "Y[i] ~ MvNormal") { // version 1 left out the vectors that lack an element
				same = strings.TrimSpace(k.model) + " where y[i] == y[i] and z[i] == z[i]"
			}
			requireSame(t, stored.fit(t, k.model), rows.fit(t, same), 1e-7)
			stored.summarize(t, k.model) // it can still be updated
		})
	}
}

func tryRead(text string) error {
	_, err := summary.Read("a.summary", strings.NewReader(text))
	return err
}

func TestEveryCutAndLostLineIsRefused(t *testing.T) {
	all, _ := version1(t)
	for _, k := range []kept{all[3], all[len(all)-1]} {
		for length := range len(strings.TrimSpace(k.text)) {
			requireError(t, tryRead(k.text[:length]), "a.summary")
		}
		lines := strings.SplitAfter(k.text, "\n")
		for at := range len(lines) - 1 {
			requireError(t, tryRead(strings.Join(slices.Delete(slices.Clone(lines), at, at+1), "")), "a.summary")
			requireError(t, tryRead(strings.Join(slices.Insert(slices.Clone(lines), at, lines[at]), "")), "a.summary")
		}
		requireError(t, tryRead(k.text+k.text), "a.summary", "damaged")
	}
}

func TestEveryChangedByteIsRefused(t *testing.T) {
	all, _ := version1(t)
	for at := range len(strings.TrimSpace(all[3].text)) {
		changed := []byte(all[3].text)
		changed[at] ^= 1
		requireError(t, tryRead(string(changed)), "a.summary")
	}
}

func TestANewerFormatIsRefusedAsSuch(t *testing.T) {
	requireError(t, tryRead("bayesrun_summary,numbers\nversion,3\nanything,at,all"), "a.summary", "newer", "version 3")
}

func TestASummaryCanBeSavedInOtherWays(t *testing.T) {
	all, _ := version1(t)
	text := all[3].text
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "byte-order mark": "\ufeff" + text, "UTF-16": utf16,
		"no last newline": strings.TrimSpace(text), "blank lines": text + "\n\n",
		"capitals":   strings.Replace(text, "bayesrun_summary,numbers", "BAYESRUN_SUMMARY, NUMBERS ", 1),
		"empty rows": text + ",\n \n",
		"tabs":       separatedBy(t, text, '\t'), "semicolons": separatedBy(t, text, ';'),
		"numbered rows": regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(text, "0,$1"),
	} {
		if !reflect.DeepEqual(read(t, saved), read(t, text)) {
			t.Errorf("with %s it reads differently", name)
		}
	}
}

func separatedBy(t *testing.T, text string, separator rune) string {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	var saved strings.Builder
	writer := csv.NewWriter(&saved)
	writer.Comma = separator
	if err := errors.Join(err, writer.WriteAll(records)); err != nil {
		t.Fatal(err)
	}
	return saved.String()
}

// queryResult is that of y = 1e9 ± 1 and x = ±1 in 4 rows, with a part of Σx² as inexact, where Σ(x·(y - 1e9)) is as
// given.
func queryResult(cross string) string {
	return "bayesrun_summary,numbers\nversion,1\nbatch||t,\nstatement|f|y ~ …,\nfeature|x,\nfeature|y,\nrows,4 0\n" +
		"centred,4 4 0 1e9 0 0 3 " + cross + " 4 1 0 0\nend|unchecked,8\n"
}

func TestCentredSumsKeepTheirDigits(t *testing.T) {
	file := read(t, queryResult("2"))
	if squares := file.Statements[0].Cells[0].Gram[2]; squares.Hi != 4e18 || squares.Lo != 4 || file.Warnings != nil {
		t.Errorf("Σy² is %v with warnings %q, want 4·(1e18 + 1) and none", squares, file.Warnings)
	}
	if warnings := read(t, queryResult("3.9999999999996")).Warnings; len(warnings) != 1 {
		t.Errorf("with 1 - r = 1e-13, the warnings are %q", warnings)
	}
	requireError(t, tryRead(queryResult("4.1")), "line 8", "no rows could have")
	requireError(t, tryRead(queryResult("NaN")), "line 8", "not a finite number")
	requireError(t, tryRead(strings.Replace(queryResult("2"), "rows,4", "rows,5", 1)), "table may have changed")
}

// FuzzRead asks that any bytes are refused by name, or else read, written and read again unchanged, and
// fitted or refused without a panic. The seeds have no checksum, which would stop every change.
func FuzzRead(f *testing.F) {
	all, _ := version1(f)
	for k, each := range all {
		f.Add(uint8(k), regexp.MustCompile(`end\|\w+`).ReplaceAllString(each.text, "end|"+summary.Unchecked))
	}
	f.Fuzz(func(t *testing.T, model uint8, text string) {
		file, err := summary.Read("a.summary", strings.NewReader(text))
		if err != nil {
			requireError(t, err, "a.summary")
			return
		}
		var first, second bytes.Buffer
		if err := file.Write(&first); err != nil {
			t.Fatal(err)
		}
		if err := read(t, first.String()).Write(&second); err != nil || first.String() != second.String() {
			t.Fatalf("%v: written as\n%s\nand then as\n%s", err, &first, &second)
		}
		compiled, err := onSummaries(file).compile(t, all[int(model)%len(all)].model)
		if err == nil {
			// Absurd statistics can keep quadrature busy, which is no fault of the reader.
			ctx, cancel := context.WithTimeout(t.Context(), time.Second/5)
			defer cancel()
			_, err = compiled.Fit(ctx)
		}
		if err != nil && err.Error() == "" {
			t.Error("the refusal has no message")
		}
	})
}
