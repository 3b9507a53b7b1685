package lsp

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
)

// dataFile is the file of a data statement, as it was when a revision began.
type dataFile struct {
	statement lang.Span
	path      string
	info      os.FileInfo // nil if there is no such file
}

// column is a name that the data give a value.
type column struct{ name, file string }

// findDataFiles parses each data statement alone, since the rest of the model may be half written.
func findDataFiles(t *text) (files []dataFile) {
	for number := range t.lines {
		line := t.lineSpan(number + 1)
		if !strings.Contains(t.Slice(line), "data") {
			continue
		}
		var before word
		for w := range t.wordsIn(line) {
			if before.text == "data" && w.kind == quotationWord {
				files = appendDataFile(files, t, lang.Span{Start: before.Start, End: w.End})
			}
			before = w
		}
	}
	return files
}

func appendDataFile(files []dataFile, t *text, statement lang.Span) []dataFile {
	parsed, err := lang.Parse(&lang.Source{Text: t.Slice(statement)})
	if err != nil {
		return files
	}
	path := t.DataPath(parsed.Statements[0].(*lang.Data))
	info, _ := os.Stat(path)
	return append(files, dataFile{statement, path, info})
}

func (f dataFile) changed() bool {
	now, _ := os.Stat(f.path)
	if now == nil || f.info == nil {
		return (now == nil) != (f.info == nil)
	}
	return now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())
}

// isStream reports whether reading the file could wait for ever, or take the editor's own messages.
func (f dataFile) isStream() bool {
	return f.info != nil && !f.info.Mode().IsRegular() && !f.info.IsDir()
}

func columnsOf(files []*data.File) (columns []column) {
	for _, file := range files {
		var names []string
		if file.Table != nil {
			names = append(names, file.Table.Columns()...)
		}
		for _, value := range file.Values {
			names = append(names, value.Name)
		}
		for _, name := range names {
			if name != "" {
				columns = append(columns, column{lang.NormalizeName(name), filepath.Base(file.Name)})
			}
		}
	}
	return columns
}
