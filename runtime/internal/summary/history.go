package summary

import (
	"crypto/rand"
	"slices"
)

// History is what a live state remembers of where its rows came from, so that none counts twice. The rows that it
// observes itself are known by a random name, since equal events are not the same event.
type History struct {
	id     string
	hasOwn bool

	batches []Batch
	files   []Input
	states  []Input // the oldest first
	digests map[string]bool
}

// liveName is what summaries and messages call a live state.
const liveName = "a live state"

// mostStates is how many a History remembers, so that merging does not make it grow without end.
const mostStates = 10_000

// NewHistory returns that of a state with no rows.
func NewHistory() *History { return &History{id: rand.Text(), digests: map[string]bool{}} }

// Own notes that the state has observed rows itself.
func (h *History) Own() { h.hasOwn = true }

// Sign gives the state's summary its name, batches and inputs.
func (h *History) Sign(f *File) {
	f.Name, f.Inputs = liveName, slices.Concat(h.files, h.states)
	f.Batches = append(slices.Clip(h.batches), Batch{ID: h.id, Source: liveName})
	if h.hasOwn {
		f.Inputs = append(f.Inputs, Input{Digest: h.id, Name: liveName})
	}
}

// RefuseRepeats returns an error if a summary has rows that the state has already.
func (h *History) RefuseRepeats(f *File) error {
	refuse := func(source string) error {
		return refusal(f.Name, "Add each state or summary once, or set Options.Again if it is meant to count twice.",
			"this state already has its rows from %s, and they would count twice", source)
	}
	for _, input := range f.Inputs {
		if h.digests[input.Digest] || input.Digest == h.id {
			return refuse(input.Name)
		}
	}
	isNew := func(batch Batch) bool { return !slices.ContainsFunc(h.batches, batch.isSame) }
	if batches := ofFiles(f.Batches); len(batches) > 0 && len(f.Inputs) == 0 && !slices.ContainsFunc(batches, isNew) {
		return refuse(batches[0].Source)
	}
	return nil
}

// ofFiles returns the batches that are not those of live states.
func ofFiles(batches []Batch) []Batch {
	return slices.DeleteFunc(slices.Clone(batches), func(batch Batch) bool { return batch.Source == liveName })
}

// Add notes that the state has taken a summary's rows.
func (h *History) Add(f *File) {
	h.batches = append(h.batches, ofFiles(f.Batches)...)
	h.batches = h.batches[max(0, len(h.batches)-mostBatches):]
	for _, input := range f.Inputs {
		switch {
		case h.digests[input.Digest]:
		case input.Name == liveName:
			h.states = append(h.states, input)
		default:
			h.files = append(h.files, input)
		}
		h.digests[input.Digest] = true
	}
	for ; len(h.states) > mostStates; h.states = h.states[1:] {
		delete(h.digests, h.states[0].Digest)
	}
}
