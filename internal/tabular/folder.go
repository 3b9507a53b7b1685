package tabular

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// OpenAll opens a file as Open does, or else every data file under a folder. Each folder on the way with a name
// such as shop=north gives its files a column.
func OpenAll(path string, opts Options) ([]*File, error) {
	paths, err := Paths(path)
	if err != nil {
		return nil, err
	}
	files := make([]*File, len(paths))
	for k := range paths {
		if paths[k] == path {
			files[k], err = Open(path, opts)
		} else {
			files[k], err = openInFolder(path, paths[k], opts)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Paths lists the files that OpenAll reads, in their natural order. What is not a folder stands for itself.
func Paths(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() || path == "-" {
		return []string{path}, nil //nolint:nilerr // opening it words the error
	}
	paths, err := dataFilesUnder(path, nil)
	if err == nil && len(paths) == 0 {
		err = fault("Names that start with _ or . are left out.", "the folder holds no data file").in(path)
	}
	slices.SortStableFunc(paths, compareNaturally)
	return paths, err
}

// dataFilesUnder follows links, except to a folder that it is already inside.
func dataFilesUnder(folder string, inside []fs.FileInfo) (paths []string, err error) {
	own, statErr := os.Stat(folder)
	entries, err := os.ReadDir(folder)
	if err = errors.Join(statErr, err); err != nil {
		return nil, readFault(folder, err)
	}
	if slices.ContainsFunc(inside, func(outer fs.FileInfo) bool { return os.SameFile(outer, own) }) {
		return nil, nil
	}
	for _, entry := range entries {
		if isCompanion(entry.Name()) {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, readFault(path, err)
		case info.IsDir():
			below, err := dataFilesUnder(path, append(inside, own))
			if err != nil {
				return nil, err
			}
			paths = append(paths, below...)
		case info.Size() == 0: // Spark writes one for a part without rows
		case !slices.Contains(strings.Split(dataExtensions, " "), extensionOf(path)):
			return nil, fault("Move it away, or start its name with _. If it holds data, give it a name such as a.csv.",
				"the name does not show whether this file of the folder holds data").in(path)
		default:
			paths = append(paths, path)
		}
	}
	return paths, nil
}

const (
	// The first is empty, for the files that Hive writes.
	dataExtensions = " .csv .tsv .tab .psv .txt .dat .parquet .parq .pq" +
		" .xlsx .xlsm .json .jsonl .ndjson .yaml .yml"
	companionExtensions = ".bayes .md .html .pdf .png .svg .py .ipynb .r .rmd .sql .sh .log .crc .md5 .ini .db"
)

// isCompanion reports whether a name is that of something that is kept beside data.
func isCompanion(name string) bool {
	lower := strings.ToLower(name)
	stem := strings.TrimSuffix(lower, ".txt")
	return name[0] == '_' || name[0] == '.' || strings.HasPrefix(name, "~$") || stem == "readme" || stem == "license" ||
		!strings.Contains(name, "=") && slices.Contains(strings.Fields(companionExtensions), filepath.Ext(lower))
}

// partition is a column whose one value comes from the name of a folder.
type partition struct{ name, value string }

// partitionsOf reads the folders between a file and the folder that was asked for, and those at the end of
// the latter's path.
func partitionsOf(root, path string) (partitions []partition) {
	unescaped := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	isInside := true
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		isInside = isInside && folder != filepath.Clean(root)
		name, value, found := strings.Cut(filepath.Base(folder), "=")
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		}
		if found && name != "" {
			partitions = slices.Insert(partitions, 0, partition{unescaped(name), unescaped(value)})
		} else if !isInside {
			return partitions
		}
	}
}

// folderTable is the table of one file in a folder. Its file is open only during a scan, since there can be thousands.
type folderTable struct {
	schema
	root       string
	opts       Options
	own        int      // the file's columns, which come first
	partitions []string // the values of the others
}

func openInFolder(root, path string, opts Options) (*File, error) {
	file, err := Open(path, opts)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Table == nil {
		return &File{Name: file.Name, Values: file.Values}, nil
	}
	t := &folderTable{schema: file.source.newSchema(true), root: root, opts: opts, own: len(file.Table.Columns())}
	for c, name := range file.Table.Columns() {
		t.addColumn(name, file.Table.LooksLikeText(c))
	}
	for _, p := range partitionsOf(root, path) {
		// Some writers keep the column in the file as well.
		if _, found, _ := Find(t, p.name, true); !found {
			t.addColumn(p.name, t.style.missing.isText([]byte(p.value)))
			t.partitions = append(t.partitions, p.value)
		}
	}
	return &File{Name: file.Name, Table: Stack(t)}, nil
}

func (t *folderTable) Scan(ctx context.Context, fields []Field, newWorker func() Worker) error {
	file, err := Open(t.name, t.opts)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.Table == nil || !slices.Equal(file.Table.Columns(), t.columns[:t.own]) {
		return fault("Run the command again.", "the file changed while it was being read").in(t.name)
	}
	var own []Field
	var places []int // of those among all
	filled := make([][]float64, len(fields))
	for f, field := range fields {
		if field.Column < t.own {
			own, places = append(own, field), append(places, f)
			continue
		}
		c := t.newConverter(field)
		value, err := c.value([]byte(t.partitions[field.Column-t.own]), false)
		if err != nil {
			return err.in(t.name).atColumn(t.columns, field.Column)
		}
		if field.Labels == nil && t.style.missing.has([]byte(t.partitions[field.Column-t.own])) {
			value = math.NaN()
		}
		filled[f] = slices.Repeat([]float64{value}, BlockRows)
	}
	return stackOf(file.Table)[0].Scan(ctx, own, func() Worker {
		block := Block{Fields: slices.Clone(filled)}
		return &partitionWorker{Worker: newWorker(), places: places, filled: filled, block: block}
	})
}

// partitionWorker puts the columns from folders among the file's own.
type partitionWorker struct {
	Worker
	places []int
	filled [][]float64 // nil for the file's own fields
	block  Block
}

func (w *partitionWorker) Add(own *Block) error {
	w.block.Rows = own.Rows
	for f, values := range w.filled {
		if values != nil {
			w.block.Fields[f] = values[:own.Rows:own.Rows]
		}
	}
	for k, f := range w.places {
		w.block.Fields[f] = own.Fields[k]
	}
	err := w.Worker.Add(&w.block)
	if complaint, ok := errors.AsType[*RowError](err); ok {
		complaint.Field = slices.Index(w.places, complaint.Field)
	}
	return err
}
