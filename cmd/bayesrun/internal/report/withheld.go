package report

import "github.com/bayesrun/bayesrun/runtime"

// unknown stands for a number that could not be computed, where digits.None is one that does not exist.
const unknown = "?"

// withheldOf has a flag for each of summaryFields.
func withheldOf(s runtime.Summary) [len(summaryFields)]bool {
	w := s.Withheld
	return [...]bool{w.Mean, w.SD, w.Median, w.Lower, w.Upper}
}

func withholds(s runtime.Summary) bool { return s.Withheld != runtime.Summary{}.Withheld }

// marked puts the mark in place of each withheld number.
func (r roundedSummary) marked(s runtime.Summary) roundedSummary {
	for k, cell := range [...]*string{&r.mean, &r.sd, &r.median, &r.lower, &r.upper} {
		if withheldOf(s)[k] {
			*cell = unknown
		}
	}
	return r
}

// explainWithheld follows a grid in which a number was withheld.
func explainWithheld(p page) {
	p.note(unknown + " marks a number that could not be computed accurately.")
}

// encodeWithheld lists the null fields that may exist, if there are any. CSV has no column for them.
func encodeWithheld(e *encoder, s runtime.Summary) {
	if e.format == CSV || !withholds(s) {
		return
	}
	var names []string
	for k, withheld := range withheldOf(s) {
		if withheld {
			names = append(names, summaryFields[k])
		}
	}
	e.texts("withheld", names)
}
