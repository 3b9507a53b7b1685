// Package xlsx streams the stored values of a workbook's sheets, over archive/zip and encoding/xml.
//
// The row readers of excelize and xlsxreader take damaged XML for the end of a sheet, and excelize's cannot
// tell a date from a number without rounding numbers as they are displayed. Either would misread silently.
package xlsx

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on the unpacked XML. Sheets stream, and have none.
const (
	MaxPartBytes  = 256 << 20 // a part that is held in memory, such as the shared text
	MaxTokenBytes = 8 << 20   // one tag or run of text, and the text of one row
	MaxExpansion  = 100       // of a large part that is held in memory; real text packs some tenfold
)

// Reasons not to read a file, other than damage.
var (
	ErrNotWorkbook = errors.New("not a workbook")
	ErrTooLarge    = errors.New("too large")
)

// Workbook is an open file. It is safe for concurrent use.
type Workbook struct {
	Sheets []Sheet

	parts   map[string]*zip.File // by name, in lower case
	shared  []byte               // all the shared strings
	offsets []uint32             // of each of those, and of their end
	styles  []timeKind           // by a cell's style number
	is1904  bool
	// isStale is set by writers that cannot calculate. Some of them store 0 as every formula's result.
	isStale bool
}

// Sheet is a worksheet.
type Sheet struct {
	Name   string
	Hidden bool
	part   string
}

// Open reads the list of sheets, the shared text and the styles.
func Open(file io.ReaderAt, size int64) (*Workbook, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	w := &Workbook{parts: map[string]*zip.File{}, offsets: []uint32{0}}
	for _, part := range archive.File {
		w.parts[partName("", strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	if w.parts["_rels/.rels"] == nil {
		return nil, ErrNotWorkbook
	}
	links, err := w.links("")
	if err != nil {
		return nil, err
	}
	main := links["officeDocument"]
	if path.Ext(main) != ".xml" {
		return nil, ErrNotWorkbook
	}
	if links, err = w.links(main); err != nil {
		return nil, err
	}
	err = w.readTags(main, func(_ string, tag xml.StartElement) {
		switch part := links["worksheet "+attribute(tag, "id")]; {
		case tag.Name.Local == "workbookPr" && attribute(tag, "date1904") != "":
			w.is1904, _ = strconv.ParseBool(attribute(tag, "date1904"))
		case tag.Name.Local == "calcPr":
			w.isStale, _ = strconv.ParseBool(attribute(tag, "fullCalcOnLoad"))
		case tag.Name.Local == "sheet" && part != "":
			hidden := strings.HasSuffix(strings.ToLower(attribute(tag, "state")), "hidden")
			w.Sheets = append(w.Sheets, Sheet{Name: attribute(tag, "name"), Hidden: hidden, part: part})
		}
	})
	if err == nil && len(w.Sheets) == 0 {
		return nil, ErrNotWorkbook
	}
	return w, errors.Join(err, w.readShared(links["sharedStrings"]), w.readStyles(links["styles"]))
}

func partName(folder, target string) string {
	if strings.HasPrefix(target, "/") {
		folder = ""
	}
	return strings.ToLower(path.Join("/", folder, target)[1:])
}

// links finds the parts that a part refers to, under "type" and "type id".
func (w *Workbook) links(from string) (map[string]string, error) {
	folder, name := path.Split(from)
	links := map[string]string{}
	err := w.readTags(folder+"_rels/"+name+".rels", func(_ string, tag xml.StartElement) {
		kind, target := path.Base(attribute(tag, "Type")), partName(folder, attribute(tag, "Target"))
		links[kind], links[kind+" "+attribute(tag, "Id")] = target, target
	})
	return links, err
}

func (w *Workbook) readShared(part string) error {
	if part == "" {
		return nil
	}
	return w.readWhole(part, func(open []string, token xml.Token) error {
		switch token := token.(type) {
		case xml.CharData:
			if isText(open) {
				w.shared = appendUnescaped(w.shared, token)
			}
		case xml.EndElement:
			if token.Name.Local == "si" {
				w.offsets = append(w.offsets, uint32(len(w.shared)))
			}
		}
		return nil
	})
}

// isText reports whether the open tags hold a string's text, and not its phonetic guide.
func isText(open []string) bool {
	return len(open) > 1 && open[len(open)-1] == "t" && open[len(open)-2] != "rPh"
}

// appendUnescaped undoes the _x000D_ form in which workbooks store control characters.
func appendUnescaped(text, stored []byte) []byte {
	for i := 0; i < len(stored); i++ {
		if rest := stored[i:]; rest[0] == '_' && len(rest) >= 7 && rest[1] == 'x' && rest[6] == '_' {
			if code, err := strconv.ParseUint(string(rest[2:6]), 16, 16); err == nil && utf8.ValidRune(rune(code)) {
				text, i = utf8.AppendRune(text, rune(code)), i+6
				continue
			}
		}
		text = append(text, stored[i])
	}
	return text
}

func attribute(tag xml.StartElement, name string) string {
	for _, a := range tag.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (w *Workbook) readTags(part string, visit func(parent string, tag xml.StartElement)) error {
	return w.readWhole(part, func(open []string, token xml.Token) error {
		if tag, ok := token.(xml.StartElement); ok && len(open) > 0 {
			visit(open[len(open)-1], tag)
		}
		return nil
	})
}

func (w *Workbook) readWhole(part string, visit func(open []string, token xml.Token) error) error {
	// archive/zip holds a part to its stated size.
	file := w.parts[part]
	if file != nil && file.UncompressedSize64 > min(MaxPartBytes, MaxTokenBytes+MaxExpansion*file.CompressedSize64) {
		return ErrTooLarge
	}
	return w.walk(part, visit)
}

// walk visits each token of a part, with the tags that are open around it.
func (w *Workbook) walk(part string, visit func(open []string, token xml.Token) error) error {
	if w.parts[part] == nil {
		return fmt.Errorf("%s is missing", part)
	}
	content, err := w.parts[part].Open()
	if err != nil {
		return err
	}
	defer content.Close()
	limited := &io.LimitedReader{R: content}
	decoder := xml.NewDecoder(bufio.NewReader(limited))
	const maxDepth = 200
	var open []string
	for {
		limited.N = MaxTokenBytes
		token, err := decoder.RawToken()
		switch {
		case limited.N == 0 || len(open) > maxDepth:
			return ErrTooLarge
		case errors.Is(err, io.EOF) && len(open) > 0:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if end, ok := token.(xml.EndElement); ok {
			if len(open) == 0 || open[len(open)-1] != end.Name.Local {
				return fmt.Errorf("the tags of %s do not match", part)
			}
			open = open[:len(open)-1]
		}
		if err := visit(open, token); err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); ok {
			open = append(open, start.Name.Local)
		}
	}
}
