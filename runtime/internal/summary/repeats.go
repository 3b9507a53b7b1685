package summary

import (
	"slices"

	"github.com/bayesrun/bayesrun/lang"
)

// mostBatches is how many a summary remembers, so that small updates do not make it grow.
const mostBatches = 100

const againHint = "If the rows are meant to count twice, add --again."

// Stamp makes the file one batch of rows, from the given source and files.
func (f *File) Stamp(source string, inputs []Input) {
	// The ID is made as version 1 made it, so that the batches stored then are still recognised.
	opening := []Line{{versionEntry, "1"}, {Entry: Entry(batchEntry, "", source)}}
	batch := Batch{ID: checksum(append(opening, f.statisticsLines()...)), Source: source}
	var digests []string
	for _, input := range inputs {
		if digests = append(digests, input.Digest); !input.MayRecur {
			f.Inputs = append(f.Inputs, input)
		}
	}
	if slices.Sort(digests); len(digests) > 0 {
		batch.Content = Hash(digests...)
	}
	f.Batches = []Batch{batch}
}

// isSame reports whether two batches have one source and equal statistics, and are not known to differ.
func (b Batch) isSame(other Batch) bool {
	return b.ID == other.ID && (b.Content == other.Content || b.Content == "" || other.Content == "")
}

// resembles reports whether two batches may be the same rows.
func (b Batch) resembles(other Batch) bool {
	return b.isSame(other) || b.Content != "" && b.Content == other.Content
}

// RefuseRepeatedSummaries returns an error if a file of rows is in two of the summaries, or if all the
// batches of one are in the others.
func RefuseRepeatedSummaries(files []*File) error {
	type holding struct {
		Batch
		file int
	}
	holders := map[string][]holding{}
	for k, f := range files {
		for _, batch := range f.Batches {
			holders[batch.ID] = append(holders[batch.ID], holding{batch, k})
		}
	}
	for k, f := range slices.Backward(files) {
		var other *File
		isOwn := func(batch Batch) bool {
			at := slices.IndexFunc(holders[batch.ID], func(h holding) bool { return h.file != k && h.isSame(batch) })
			if at >= 0 {
				other = files[holders[batch.ID][at].file]
			}
			return at < 0
		}
		switch {
		case slices.ContainsFunc(f.Batches, isOwn):
		case other.Name == f.Name:
			return refusal(f.Name, "Give it once.", "this summary is given twice, which would count its rows twice")
		default:
			return refusal(f.Name, "Give only one of them. If their rows really differ, add --again.",
				"its rows, from %s, are also in %s, and would count twice", f.Batches[0].Source, other.Name)
		}
	}
	return refuseSharedInputs(files)
}

func refuseSharedInputs(files []*File) error {
	holder := map[string]*File{}
	for _, f := range files {
		for _, input := range f.Inputs {
			if other := holder[input.Digest]; other != nil {
				return refusal(f.Name, "Summarise each file into only one of them. "+againHint,
					"its rows from %s are also in %s, and would count twice", input.Name, other.Name)
			}
		}
		for _, input := range f.Inputs {
			holder[input.Digest] = f
		}
	}
	return nil
}

// RefuseRepeatedFiles returns an error if a file of a new batch has the content of another of them, or of
// one that is in some earlier summaries.
func (f *File) RefuseRepeatedFiles(earlier []*File) error {
	places := map[string]string{}
	for _, summary := range earlier {
		for _, input := range summary.Inputs {
			places[input.Digest] = "in " + summary.Name + ", from " + input.Name
		}
	}
	for _, input := range f.Inputs {
		if place, seen := places[input.Digest]; seen {
			return refusal(input.Name, "Leave the file out. "+againHint,
				"these rows are already %s, and would count twice", place)
		}
		places[input.Digest] = "given, as " + input.Name
	}
	return nil
}

// PossibleRepeats warns of each summary with a batch that may be in one before it, where nothing proves it.
func PossibleRepeats(files []*File) (warnings []lang.Warning) {
	type holding struct {
		Batch
		name string
	}
	seen := map[string][]holding{} // by ID and by content
	for _, f := range files {
		for _, batch := range f.Batches {
			like := slices.Concat(seen[batch.ID], seen[batch.Content])
			if at := slices.IndexFunc(like, func(h holding) bool { return h.resembles(batch) }); at >= 0 {
				warnings = append(warnings, lang.Warnf(lang.DataWarning,
					"%s already has rows from %s with just these statistics; if they are the same rows, "+
						"they now count twice",
					like[at].name, like[at].Source))
				break
			}
		}
		for _, batch := range f.Batches {
			if seen[batch.ID] = append(seen[batch.ID], holding{batch, f.Name}); batch.Content != "" {
				seen[batch.Content] = append(seen[batch.Content], holding{batch, f.Name})
			}
		}
	}
	return warnings
}
