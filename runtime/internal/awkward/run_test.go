package awkward

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

var (
	modelCount = flag.Int("models", len(kinds), "how many models to make")
	firstSeed  = flag.Int("first", 0, "the seed of the first model")
	patience   = flag.Duration("patience", 2*time.Minute, "how long a model may run before it counts as endless")
)

// model is one generated model.
type model struct {
	text        string
	level       float64
	leaveOneOut bool
	manyHeld    bool // three or four numbers are held, so the stated accuracy is lower
	weighted    bool // more are, and the result has standard errors
	improper    bool // it must be refused, and needs no truth
	truth       func(e effort) truth
}

// answer is what the public API says of a model.
type answer struct {
	logEvidence, leaveOneOut float64
	summaries                []summary
}

type summary struct {
	name                string
	closedForm, sampled bool
	mean, sd, err       float64
	quantiles           [3]float64 // the interval's ends, with the median between them
}

func (m model) run(ctx context.Context) (answer, error) {
	source, err := lang.NewSource("model", []byte(m.text))
	if err != nil {
		return answer{}, err
	}
	compiled, err := runtime.Compile(source, runtime.Options{Level: m.level, LOO: m.leaveOneOut})
	if err != nil {
		return answer{}, fmt.Errorf("%w: %w", errInvalid, err)
	}
	defer compiled.Close()
	posterior, err := compiled.Fit(ctx)
	if err != nil {
		return answer{}, err
	}
	a := answer{logEvidence: posterior.LogEvidence, leaveOneOut: posterior.ElpdLoo}
	for _, q := range posterior.Quantities {
		for element := range q.Len {
			s := q.Summary(element)
			a.summaries = append(a.summaries, summary{
				name:       string(q.ElementName(nil, element)),
				closedForm: q.Method == runtime.ClosedForm, sampled: q.Method == runtime.Sampled || q.Method == runtime.Importance,
				mean: s.Mean, sd: s.SD, err: s.Error, quantiles: [3]float64{s.Lower, s.Median, s.Upper},
			})
		}
	}
	return a, ctx.Err()
}

// errInvalid marks a model that does not compile, which is a fault of its generator and no refusal.
var errInvalid = errors.New("the model does not compile")

// check runs a model, and returns its verdict with a note on each number that is not right.
func (m model) check(ctx context.Context) (worst verdict, notes []string) {
	ctx, cancel := context.WithTimeout(ctx, *patience)
	defer cancel()
	a, err := m.run(ctx)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return endless, nil
	case errors.Is(err, errInvalid):
		return wrong, []string{err.Error()}
	case err != nil && m.improper:
		return right, nil
	case err != nil:
		return refused, []string{err.Error()}
	case m.improper:
		return wrong, []string{"the posterior is improper, but was printed"}
	}
	return m.judge(a)
}

func (m model) judge(a answer) (worst verdict, notes []string) {
	rough := m.truth(quick)
	fine := sync.OnceValue(func() *truth { t := m.truth(thorough); return &t })
	for name := range rough.marginals {
		if !slices.ContainsFunc(a.summaries, func(s summary) bool { return s.name == name }) {
			worst, notes = wrong, append(notes, name+" is not reported")
		}
	}
	for _, c := range m.claims(a, &rough) {
		if v, note := c.judge(&rough, fine); v != right {
			worst, notes = max(worst, v), append(notes, v.String()+": "+note)
		}
	}
	return worst, notes
}

// generate makes the model of a seed.
func generate(seed int) (kind, model) {
	k, r := kindOf(seed), dice{rand.New(rand.NewPCG(uint64(seed), 0))}
	m := k.make(r)
	m.level = oneOf(r, 0.95, 0.95, 0.95, 0.95, 0.5, 0.99, 0.9999)
	return k, m
}

func TestEachModelIsRightWithheldOrRefused(t *testing.T) {
	counts := map[string][verdicts]int{}
	for seed := *firstSeed; seed < *firstSeed+*modelCount; seed++ {
		k, m := generate(seed)
		t.Run(fmt.Sprintf("%s-%d", k.name, seed), func(t *testing.T) {
			v, notes := m.check(t.Context())
			for _, name := range []string{k.name, "all"} {
				row := counts[name]
				row[v]++
				counts[name] = row
			}
			if v == right {
				return
			}
			t.Logf("%v, at level %v, with leave-one-out %v:\n%s\n# %s",
				v, m.level, m.leaveOneOut, m.text, strings.Join(notes, "\n# "))
			if v > unsure {
				t.Fail()
			}
		})
	}
	t.Log(table(counts))
	if all := counts["all"]; all[right] < all[refused]+all[unsure] && all[refused]+all[unsure] > 10 {
		t.Error("most models were refused or could not be judged, so the run shows little")
	}
}

func table(counts map[string][verdicts]int) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(w, "\n\t")
	for v := range verdicts {
		fmt.Fprint(w, v, "\t")
	}
	for _, k := range append(slices.Clone(kinds), kind{name: "all"}) {
		fmt.Fprint(w, "\n", k.name, "\t")
		for _, count := range counts[k.name] {
			fmt.Fprint(w, count, "\t")
		}
	}
	fmt.Fprintln(w)
	_ = w.Flush() // a Builder never fails
	return text.String()
}
