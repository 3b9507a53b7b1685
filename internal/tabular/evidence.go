package tabular

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// labelEvidence is what the cells of one column of labels, in all files, show of the words that are missing in it.
// It is safe for concurrent use.
type labelEvidence struct {
	// A code is a bare label of two capital letters, such as EU.
	hasCodes, hasOthers atomic.Bool

	mutex   sync.Mutex
	missing []string // sorted
}

func (e *labelEvidence) noteLabel(label string, quoted bool) {
	kind := &e.hasOthers
	if !quoted && len(label) == 2 && label[0]-'A' < 26 && label[1]-'A' < 26 {
		kind = &e.hasCodes
	}
	if !kind.Load() {
		kind.Store(true)
	}
}

func (e *labelEvidence) noteMissing(word string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if at, found := slices.BinarySearch(e.missing, word); !found {
		e.missing = slices.Insert(e.missing, at, word)
	}
}

func (e *labelEvidence) missingWords() []string {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Clone(e.missing)
}

// refuseAmbiguous finds an NA that could as well be North America or Namibia.
func (e *labelEvidence) refuseAmbiguous() *Error {
	if !e.hasCodes.Load() || e.hasOthers.Load() || !slices.Contains(e.missingWords(), "NA") {
		return nil
	}
	return fault(`If it is missing, give --missing NA. If it is a label, give --missing "", or put it in quotes.`,
		"NA could be a missing value, or a code of two letters like the other labels")
}

func (d *Dictionary) evidenceOf(column string) *labelEvidence {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.evidence[column] == nil {
		d.evidence[column] = &labelEvidence{}
	}
	return d.evidence[column]
}

// Warnings names each column in which a word such as NA has been read as a missing label.
func (d *Dictionary) Warnings() (warnings []string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, column := range slices.Sorted(maps.Keys(d.evidence)) {
		if words := d.evidence[column].missingWords(); len(words) > 0 {
			warnings = append(warnings, fmt.Sprintf(
				"in column %s, %s is read as missing;"+
					` confirm that with --missing %s, or make it a label with --missing ""`,
				column, strings.Join(words, " or "), strings.Join(words, " --missing ")))
		}
	}
	return warnings
}
