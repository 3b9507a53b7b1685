package tabular

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, path string, opts Options) *File {
	t.Helper()
	f, err := Open(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func piped(text string) Options { return Options{Stdin: strings.NewReader(text)} }

func gzipped(text string) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(packer.Write([]byte(text)))
	packer.Close()
	return packed.String()
}

func spellNumbers(numbers []float64) []string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		if !math.IsNaN(number) {
			texts[i] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return texts
}

// spell reads the named columns as text, with "" for a missing value. A name that starts with $ asks for labels.
func spell(table Table, names ...string) ([][]string, error) {
	fields := make([]Field, len(names))
	for f, name := range names {
		name, asLabels := strings.CutPrefix(name, "$")
		column, found, err := Find(table, name, true)
		if err != nil {
			return nil, err
		} else if !found {
			return nil, errors.New("no column " + name + " among " + strings.Join(table.Columns(), "|"))
		}
		if fields[f].Column = column; asLabels {
			fields[f].Labels = NewDictionary()
		}
	}
	return spellFields(table, fields)
}

func spellFields(table Table, fields []Field) ([][]string, error) {
	columns, err := load(context.Background(), table, fields)
	texts := make([][]string, len(columns))
	for f, column := range columns {
		if texts[f] = spellNumbers(column); fields[f].Labels != nil {
			labels := fields[f].Labels.Labels()
			for row, code := range column {
				if !math.IsNaN(code) {
					texts[f][row] = labels[int(code)-1]
				}
			}
		}
	}
	return texts, err
}

// show reads columns or values, given by names with commas between, in the form "1|2|3 / a|b|c".
func show(path string, opts Options, names string) (string, error) {
	f, err := Open(path, opts)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var columns [][]string
	if f.Table != nil {
		columns, err = spell(f.Table, strings.Split(names, ",")...)
	} else {
		columns, err = spellValues(f.Values, strings.Split(names, ","))
	}
	return joined(columns), err
}

func joined(columns [][]string) string {
	var texts []string
	for _, column := range columns {
		texts = append(texts, strings.Join(column, "|"))
	}
	return strings.Join(texts, " / ")
}

func spellValues(values []*Value, names []string) (columns [][]string, err error) {
	for _, name := range names {
		name, asLabels := strings.CutPrefix(name, "$")
		i := slices.IndexFunc(values, func(v *Value) bool { return v.Name == name })
		if i < 0 {
			return nil, errors.New("no value " + name)
		}
		var texts []string
		var numbers []float64
		if asLabels {
			texts, err = values[i].Labels()
		} else {
			numbers, err = values[i].Numbers()
			texts = spellNumbers(numbers)
		}
		if err != nil {
			return nil, err
		}
		columns = append(columns, texts)
	}
	return columns, nil
}

func wantShown(t *testing.T, path string, opts Options, names, want string) {
	t.Helper()
	if got, err := show(path, opts, names); err != nil || got != want {
		t.Errorf("%s:\n got %.300q, %v\nwant %.300q", names, got, err, want)
	}
}

// wantFault checks that an error is an *Error, and has each of the parts that … sets apart, in order.
func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
	rest := err.Error()
	for part := range strings.SplitSeq(want, "…") {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("got %q, want %q", err, want)
		}
	}
}

func wantRefused(t *testing.T, path string, opts Options, names, want string) {
	t.Helper()
	got, err := show(path, opts, names)
	if err == nil {
		t.Fatalf("read as %.300q, want an error with %q", got, want)
	}
	wantFault(t, err, want)
}

// fileCase is a file's text, the names to read from it, and what that gives: columns, or a fault.
type fileCase struct{ name, text, names, want string }

func checkFiles(t *testing.T, file string, check func(*testing.T, string, Options, string, string), cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { check(t, write(t, file, c.text), Options{}, c.names, c.want) })
	}
}

// load reads whole columns, one for each field.
func load(ctx context.Context, t Table, fields []Field) ([][]float64, error) {
	all := make([][]float64, len(fields))
	err := t.Scan(ctx, fields, func() Worker { return &loader{chunk: make([][]float64, len(fields)), all: all} })
	if err != nil {
		return nil, err
	}
	return all, nil
}

type loader struct{ chunk, all [][]float64 }

func (l *loader) Add(block *Block) error {
	for f, values := range block.Fields {
		l.chunk[f] = append(l.chunk[f], values...)
	}
	return nil
}

func (l *loader) Finish() {}

func (l *loader) Merge() error {
	for f := range l.chunk {
		l.all[f], l.chunk[f] = append(l.all[f], l.chunk[f]...), nil
	}
	return nil
}
