package report

import "github.com/bayesrun/bayesrun/conjugacy"

// Rules is the catalogue of conjugate rules.
type Rules []conjugacy.Info

func (r Rules) title() string { return "Conjugate rules" }
func (r Rules) size() int     { return len(r) }
func (r Rules) csvHeader() []string {
	return []string{"rule", "prior", "observed", "posterior", "model"}
}

func (r Rules) encode(s *stream) error {
	if s.format != CSV {
		return s.shortList("rules", len(r), func(e *encoder, i int) {
			e.text("name", r[i].Name)
			e.text("doc", r[i].Doc)
			e.array("examples", len(r[i].Examples), func(k int) {
				e.object(func() { encodeExample(e, r[i].Examples[k]) })
			})
		})
	}
	for _, rule := range r {
		err := s.shortList(rule.Name, len(rule.Examples), func(e *encoder, k int) {
			e.text("rule", rule.Name)
			encodeExample(e, rule.Examples[k])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func encodeExample(e *encoder, example conjugacy.Example) {
	e.text("prior", example.Prior)
	e.text("observed", example.Child)
	e.text("posterior", example.Posterior)
	e.text("model", example.Model)
}

func (r Rules) print(p page) error {
	p.title(r.title())
	for _, rule := range r {
		p.heading(rule.Name)
		p.note(rule.Doc)
		if len(rule.Examples) == 0 {
			continue
		}
		p.beginGrid([]column{{"prior", code}, {"observed", code}, {"posterior", code}}, true)
		for _, example := range rule.Examples {
			p.row(example.Prior, example.Child, example.Posterior)
		}
		p.endGrid()
	}
	return nil
}
