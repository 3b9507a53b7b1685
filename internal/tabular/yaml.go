package tabular

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

const (
	maxYAMLBytes = 8 << 20
	// maxWrittenNodes bounds the parser's memory, of which each node takes some 300 bytes.
	maxWrittenNodes = 1_200_000
	// maxYAMLNodes is more than a file within the limit can hold, unless aliases multiply them.
	maxYAMLNodes = 10_000_000
)

func (f *File) readYAML() error {
	text, err := f.source.all(maxYAMLBytes, "YAML")
	if err != nil {
		return err
	}
	root, err := parseYAML(text)
	if err != nil {
		return err
	}
	if _, err := expandedSize(root, map[*yaml.Node]int{}, 0); err != nil {
		return err
	}
	var problem *Error
	switch root.Kind {
	case yaml.MappingNode:
		f.Values, problem = yamlValues(f.source, root)
	case yaml.SequenceNode:
		f.Table, problem = yamlRecords(f.source, root.Content)
	default:
		problem = notRecords().atLine(root.Line)
	}
	if problem != nil {
		return problem
	}
	return nil
}

func parseYAML(text []byte) (*yaml.Node, error) {
	if (cellStyle{}).checkText(text) != nil {
		return nil, fault(encodingHint, "the file is not UTF-8 text")
	}
	if nodes := countNodes(text); nodes > maxWrittenNodes {
		return nil, fault(unlimitedHint,
			"the file has about %d names and values, more than the limit of %d for YAML", nodes, maxWrittenNodes)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fault("", "the file is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, yamlFault(err, text)
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fault("Join the documents, or put each in a file of its own.",
				"a second YAML document starts here").atLine(document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// countNodes estimates the nodes of a text from the punctuation that brings them in.
func countNodes(text []byte) (nodes int) {
	for _, mark := range [...]string{",", "[", "- ", "-\n", "-\r"} {
		nodes += bytes.Count(text, []byte(mark))
	}
	return nodes + 2*bytes.Count(text, []byte(":")) // a name and its value
}

func yamlFault(err error, text []byte) *Error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	hint := ""
	switch {
	case bytes.ContainsRune(text, '\u00a0'):
		hint = "The file has no-break spaces, as text pasted from a web page does. Replace them with ordinary ones."
	case bytes.Contains(text, []byte("\n\t")):
		hint = "Indent with spaces, not tabs."
	}
	return fault(hint, "this is not valid YAML: %s", message).atLine(line)
}

// expandedSize counts the nodes that a node stands for, aliases included, in time that does not depend on
// that count. Sizes holds those of the anchors, with 0 for one that is still being counted.
func expandedSize(node *yaml.Node, sizes map[*yaml.Node]int, depth int) (int, *Error) {
	if node.Kind == yaml.AliasNode {
		if size, counted := sizes[node.Alias]; counted && size > 0 {
			return size, nil
		}
		return 0, fault("", "the alias *%s is inside what it stands for", node.Value).atLine(node.Line)
	}
	if depth > maxDepth && node.Kind != yaml.ScalarNode {
		return 0, tooDeep().atLine(node.Line)
	}
	size := 1 + len(node.Value)/16 // long text costs as much as many nodes
	for _, child := range node.Content {
		more, err := expandedSize(child, sizes, depth+1)
		if err != nil {
			return 0, err
		}
		if size += more; size > maxYAMLNodes {
			return 0, fault("Write the values out, as CSV if there are many.",
				"aliases expand the file to more than the limit of %d values", maxYAMLNodes).atLine(child.Line)
		}
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// scalarText is a scalar as it is written, so that 010 is ten and a date stays text.
func scalarText(node *yaml.Node) []byte {
	if node.Tag == "!!null" || node.Tag == "!!float" && strings.EqualFold(node.Value, ".nan") {
		return nil
	}
	return []byte(node.Value)
}

// eachPair visits a mapping's keys and values, and then those merged into it by << that it lacks.
func eachPair(mapping *yaml.Node, depth int, visit func(key, value *yaml.Node) *Error) *Error {
	var merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := resolved(mapping.Content[i]), resolved(mapping.Content[i+1])
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case key.Kind != yaml.ScalarNode:
			return fault("", "a key must be a name").atLine(key.Line)
		default:
			if err := visit(key, value); err != nil {
				return err
			}
		}
	}
	if len(merged) == 0 {
		return nil
	}
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		seen[resolved(mapping.Content[i]).Value] = true
	}
	for _, other := range merged {
		if other = resolved(other); depth == maxDepth {
			return tooDeep().atLine(mapping.Line)
		} else if other.Kind != yaml.MappingNode {
			return fault("", "only a mapping can be merged with <<").atLine(mapping.Line)
		}
		err := eachPair(other, depth+1, func(key, value *yaml.Node) *Error {
			if seen[key.Value] {
				return nil
			}
			seen[key.Value] = true
			return visit(key, value)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func yamlValues(s *source, mapping *yaml.Node) ([]*Value, *Error) {
	list := valueList{source: s}
	err := eachPair(mapping, 0, func(key, value *yaml.Node) *Error {
		return list.add(&Value{
			Name: key.Value,
			line: func() int { return key.Line },
			walk: func(f *flattener) *Error { return flattenYAML(value, f) },
		})
	})
	return list.values, err
}

func flattenYAML(node *yaml.Node, f *flattener) *Error {
	switch node = resolved(node); node.Kind {
	case yaml.ScalarNode:
		return f.element(scalarText(node))
	case yaml.SequenceNode:
		return f.list(func() *Error {
			for _, item := range node.Content {
				if err := flattenYAML(item, f); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return nestedMapping()
}

func yamlRecords(s *source, records []*yaml.Node) (Table, *Error) {
	list, lines := newRecordList(s), make([]int, len(records))
	for row, record := range records {
		list.begin()
		if err := readYAMLRecord(record, list.add); err != nil {
			return nil, err.atLine(record.Line)
		}
		lines[row] = record.Line
	}
	return list.table(func(row int) int { return lines[row-1] }, nil), nil
}

func readYAMLRecord(record *yaml.Node, take entryTaker) *Error {
	if record = resolved(record); record.Kind != yaml.MappingNode {
		return notRecords()
	}
	return eachPair(record, 0, func(key, value *yaml.Node) *Error {
		if value.Kind != yaml.ScalarNode {
			return take([]byte(key.Value), nestedEntry())
		}
		return take([]byte(key.Value), entry{text: scalarText(value)})
	})
}
