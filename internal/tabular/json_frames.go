package tabular

import (
	"slices"
)

// jsonFrame is a table in JSON: records, or a data frame in one of the orientations that pandas writes.
type jsonFrame struct {
	rows    []jsonSpan // or a cell of each, by which its line is found
	readRow func(r *jsonReader, row int, take entryTaker) *Error
	index   [][]byte // a name for each row, or nil
}

func (r *jsonReader) entry(value jsonSpan) entry {
	if kind := r.kind(value); kind == '[' || kind == '{' {
		return nestedEntry()
	}
	return entry{text: scalarOf(r.written(value))}
}

// frameOfRecords reads rows such as {"x": 1, "y": 2}.
func frameOfRecords(records []jsonSpan) *jsonFrame {
	return &jsonFrame{rows: records, readRow: func(r *jsonReader, row int, take entryTaker) *Error {
		if r.kind(records[row]) != '{' {
			return notRecords()
		}
		return r.seek(records[row].start).eachMember(func(m jsonMember) *Error {
			return take(m.key, r.entry(m.jsonSpan))
		})
	}}
}

// findFrame returns the data frame that a file's one mapping holds, or nil if that maps names to values.
func findFrame(r *jsonReader, members []jsonMember) (*jsonFrame, *Error) {
	find := func(key string, kind byte) (jsonSpan, bool) {
		at := slices.IndexFunc(members, func(m jsonMember) bool {
			return string(m.key) == key && r.kind(m.jsonSpan) == kind
		})
		if at < 0 {
			return jsonSpan{}, false
		}
		return members[at].jsonSpan, true
	}
	data, hasData := find("data", '[')
	columns, hasColumns := find("columns", '[')
	index, hasIndex := find("index", '[')
	_, hasSchema := find("schema", '{')
	switch {
	case hasData && hasSchema && len(members) == 2: // orient="table"
		records, err := r.seek(data.start).list()
		return frameOfRecords(records), err
	case hasData && hasColumns && (len(members) == 2 || hasIndex && len(members) == 3):
		return splitFrame(r, columns, index, data)
	case len(members) == 0 || !every(members, func(m jsonMember) bool { return r.kind(m.jsonSpan) == '{' }):
		return nil, nil
	}
	first, err := r.seek(members[0].start).mapping()
	if err != nil || !namesRows(r, members, first) {
		return frameOfColumns(r, members)
	}
	records, names := make([]jsonSpan, len(members)), make([][]byte, len(members))
	for k, member := range members {
		records[k], names[k] = member.jsonSpan, member.key
	}
	frame := frameOfRecords(records)
	frame.index = names
	return frame, nil
}

// namesRows tells orient="index" from the default, in which the outer keys name columns. Keys that start with a
// digit are row numbers or dates, and no column mixes text with numbers. A wrong choice cannot give wrong numbers,
// since the model would not find its names.
func namesRows(r *jsonReader, outer, inner []jsonMember) bool {
	isName := func(m jsonMember) bool { return countDigits(m.key) == 0 }
	if named := slices.ContainsFunc(outer, isName); named != slices.ContainsFunc(inner, isName) {
		return !named
	}
	has := func(kind cellKind) bool {
		return slices.ContainsFunc(inner, func(m jsonMember) bool { return kindOf(r.entry(m.jsonSpan).text) == kind })
	}
	return has(textCell) && has(numberCell)
}

// splitFrame reads {"columns": ["x", "y"], "index": [0], "data": [[1, 2]]}, in which the index can be absent.
func splitFrame(r *jsonReader, columns, index, data jsonSpan) (*jsonFrame, *Error) {
	texts := func(list jsonSpan) (texts [][]byte) {
		if list.end > 0 {
			_ = r.seek(list.start).eachItem(func(item jsonSpan) *Error { // the list has been checked
				texts = append(texts, r.entry(item).text)
				return nil
			})
		}
		return texts
	}
	names := texts(columns)
	rows, err := r.seek(data.start).list()
	frame := &jsonFrame{rows: rows, index: texts(index)}
	frame.readRow = func(r *jsonReader, row int, take entryTaker) *Error {
		var cells []jsonSpan
		if r.kind(rows[row]) == '[' {
			cells, _ = r.seek(rows[row].start).list() // too many are refused below
		}
		if len(cells) != len(names) {
			return fault("Give each row a value for every column, with null for a missing one.",
				"the row has %d values, but there are %d columns", len(cells), len(names))
		}
		for c, cell := range cells {
			if err := take(names[c], r.entry(cell)); err != nil {
				return err
			}
		}
		return nil
	}
	return frame, err
}

// frameOfColumns reads {"x": {"0": 1}, "y": {"0": 2}}. Cells are matched by their keys, and not by their order.
func frameOfColumns(r *jsonReader, columns []jsonMember) (*jsonFrame, *Error) {
	frame, rowOf, cells := &jsonFrame{}, map[string]int{}, make([][]jsonSpan, len(columns))
	for c, column := range columns {
		err := r.seek(column.start).eachMember(func(m jsonMember) *Error {
			row, found := rowOf[string(m.key)]
			if !found {
				row, rowOf[string(m.key)] = len(frame.rows), len(frame.rows)
				frame.rows, frame.index = append(frame.rows, m.jsonSpan), append(frame.index, m.key)
			}
			if len(frame.rows)*len(columns) > maxElements {
				return tooManyElements()
			}
			cells[c] = append(cells[c], make([]jsonSpan, len(frame.rows)-len(cells[c]))...)
			if cells[c][row].end > 0 {
				return repeatedKey(string(m.key)).atLine(lineAt(r.text, m.start))
			}
			cells[c][row] = m.jsonSpan
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	frame.readRow = func(r *jsonReader, row int, take entryTaker) *Error {
		for c, column := range columns {
			var cell entry
			if row < len(cells[c]) && cells[c][row].end > 0 {
				cell = r.entry(cells[c][row])
			}
			if err := take(column.key, cell); err != nil {
				return err
			}
		}
		return nil
	}
	return frame, nil
}

// tabulate makes a frame the file's table. An index of labels becomes the column "index", as reset_index has it.
func (f *File) tabulate(text []byte, frame *jsonFrame) *Error {
	const indexName = "index"
	list, r := newRecordList(f.source), newJSONReader(text)
	lineOf := func(row int) int { return lineAt(text, frame.rows[row-1].start) }
	for row := range frame.rows {
		list.begin()
		if err := frame.readRow(r, row, list.add); err != nil {
			return err.atLine(lineOf(row + 1))
		}
	}
	var index [][]byte
	if len(frame.index) == len(frame.rows) && !slices.Contains(list.columns, indexName) &&
		slices.ContainsFunc(frame.index, func(name []byte) bool { return countDigits(name) < len(name) }) {
		list.addColumn(indexName, true)
		index = frame.index
	}
	f.Table = list.table(lineOf, index)
	return nil
}
