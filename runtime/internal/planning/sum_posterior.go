package planning

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// SumPosterior is a mixture, over the terms of a Sum, of the rules' posteriors.
type SumPosterior struct {
	*boundSum
	outer expr.Values

	weighed    sync.Once
	logWeights []float64 // of every term, before they are divided by the evidence
	total      termScore

	mixture   func() *termMixture
	summed    func() [][]float64 // the probabilities of each digit's values
	marginals []func() map[*expr.Variable]Marginals
}

// termMixture is the terms that count.
type termMixture struct {
	terms               []int32
	weights, cumulative []float64
	solved              []atomic.Pointer[Term] // nil where they would take too much memory
}

// Term is the posterior at one combination of the summed unknowns.
type Term struct {
	Held  expr.Values
	Parts []Posterior // of the parts of the Sum's Given
}

func newSumPosterior(b *boundSum, outer expr.Values) *SumPosterior {
	p := &SumPosterior{boundSum: b, outer: outer}
	p.mixture, p.summed = sync.OnceValue(p.findMixture), sync.OnceValue(p.sumDigits)
	for k := range b.Given.Parts {
		p.marginals = append(p.marginals, sync.OnceValue(func() map[*expr.Variable]Marginals { return p.mixPart(k) }))
	}
	return p
}

// termsPerRun is how many terms one goroutine takes at a time. It is fixed, so that sums have one order.
const termsPerRun = 512

// inRuns calls work on runs of the numbers below count, several at once, each with values of its own.
func (p *SumPosterior) inRuns(count int, work func(run, first, end int, held expr.Values)) {
	each := func(run int) {
		work(run, run*termsPerRun, min((run+1)*termsPerRun, count), p.newValues(p.outer, p.Held))
	}
	if count <= termsPerRun {
		each(0)
		return
	}
	parallel.Each(p.env.Context(), runsOf(count), each)
}

func runsOf(count int) int { return max((count+termsPerRun-1)/termsPerRun, 1) }

// scoreTerms adds to each term's log weight its score in some parts. It returns the first error.
func (p *SumPosterior) scoreTerms(logWeights []float64, parts []int, score func(Posterior) (float64, error)) termScore {
	byRun := make([]termScore, runsOf(p.terms))
	p.inRuns(p.terms, func(run, first, end int, held expr.Values) {
		for term := first; term < end && byRun[run].err == nil; term++ {
			p.store(term, held)
			s := p.score(held, parts, score)
			logWeights[term] += s.log
			byRun[run] = termScore{ruledOut: s.ruledOut || byRun[run].ruledOut, err: s.err}
		}
	})
	var all termScore
	for _, s := range slices.Backward(byRun) {
		if all.ruledOut = all.ruledOut || s.ruledOut; s.err != nil {
			all.err = s.err
		}
	}
	return all
}

// LogEvidence is the log of the sum of the terms' evidences.
func (p *SumPosterior) LogEvidence() (float64, error) {
	p.weighed.Do(func() {
		p.logWeights = make([]float64, p.terms)
		parts := p.order
		if p.subsets != nil {
			parts = p.subsets.addEvidence(p)
		}
		if len(parts) > 0 || !p.guards.Empty() {
			p.total = p.scoreTerms(p.logWeights, parts, Posterior.LogEvidence)
		}
		if p.total.err == nil {
			p.total.log = numeric.LogSum(p.logWeights)
		}
	})
	return p.total.log, p.total.err
}

func (p *SumPosterior) weight(term int) float64 { return math.Exp(p.logWeights[term] - p.total.log) }

// findMixture leaves out the terms that together weigh less than rounding. The first and last possible ones stay
// whatever they weigh: there a segment has its fewest rows, so they decide which moments exist.
func (p *SumPosterior) findMixture() *termMixture {
	const rounding, leastWeight, mostSolved = 1e-17, 1e-300, 1 << 15
	_, _ = p.LogEvidence()
	possible := func(logWeight float64) bool { return !math.IsInf(logWeight, -1) }
	first, last := slices.IndexFunc(p.logWeights, possible), p.terms-1
	for !possible(p.logWeights[last]) {
		last--
	}
	m, least := &termMixture{}, p.total.log+math.Log(rounding/float64(p.terms))
	for term, logWeight := range p.logWeights {
		if logWeight >= least || term == first || term == last {
			m.terms, m.weights = append(m.terms, int32(term)), append(m.weights, max(p.weight(term), leastWeight))
		}
	}
	m.cumulative = floats.CumSum(make([]float64, len(m.weights)), m.weights)
	if len(m.terms) <= mostSolved {
		m.solved = make([]atomic.Pointer[Term], len(m.terms))
	}
	return m
}

// Weights returns the posterior probabilities of the terms that count. Callers must not change them.
func (p *SumPosterior) Weights() []float64 { return p.mixture().weights }

// Values returns the held unknowns' values in one of the terms that count.
func (p *SumPosterior) Values(k int) expr.Values {
	held := p.newValues(p.outer, p.Held)
	p.store(int(p.mixture().terms[k]), held)
	return held
}

// Term returns the posterior in one of the terms that count.
func (p *SumPosterior) Term(k int) *Term {
	m := p.mixture()
	if m.solved != nil && m.solved[k].Load() != nil {
		return m.solved[k].Load()
	}
	term := &Term{Held: p.Values(k), Parts: make([]Posterior, len(p.solvers))}
	for part, solver := range p.solvers {
		term.Parts[part], _ = solver(term.Held) // it gave this term its weight
	}
	if m.solved != nil {
		m.solved[k].Store(term)
	}
	return term
}

func (p *SumPosterior) sumDigits() [][]float64 {
	_, _ = p.LogEvidence()
	weights := make([]float64, p.terms)
	for term := range weights {
		weights[term] = p.weight(term)
	}
	// Each digit is summed out in turn, from the last, which leaves ever fewer weights.
	probabilities := make([][]float64, len(p.digits))
	for k, d := range slices.Backward(p.digits) {
		rest := len(weights) / d.count
		for value := range d.count {
			probabilities[k] = append(probabilities[k], floats.SumCompensated(weights[value*rest:][:rest]))
			if value > 0 {
				floats.Add(weights[:rest], weights[value*rest:][:rest])
			}
		}
		weights = weights[:rest]
	}
	return probabilities
}

// Marginals returns the probabilities of a summed unknown, and a mixture over the terms for any other.
func (p *SumPosterior) Marginals(v *expr.Variable, elements []int32) Marginals {
	if part := p.Given.PartOf(v); part >= 0 {
		all := p.marginals[part]()[v]
		return Marginals{Each: func(row int) dist.Dist { return all.At(int(eval.At(elements, row))) }}
	}
	return Marginals{Each: func(row int) dist.Dist {
		element := int(eval.At(elements, row))
		k := slices.IndexFunc(p.digits, func(d digit) bool { return d.variable == v && d.element == element })
		if k < 0 {
			return dist.Point{Value: p.env.Fixed(v)[element]}
		}
		return dist.Tabulated(p.digits[k].least, p.summed()[k])
	}}
}

// mixPart mixes the marginals of all the unknowns of one part, in one pass over the terms.
func (p *SumPosterior) mixPart(part int) map[*expr.Variable]Marginals {
	m, vars := p.mixture(), p.Given.Parts[part].Covers().Vars
	if p.subsets != nil {
		if mixed := p.subsets.marginals(p, part); mixed != nil {
			return mixed
		}
	}
	byTerm, elements := make([][]Marginals, len(vars)), make([][]int32, len(vars))
	for k, v := range vars {
		byTerm[k], elements[k] = make([]Marginals, len(m.terms)), numeric.Count(0, conjugacy.Size(p.env, v))
	}
	p.inRuns(len(m.terms), func(_, first, end int, held expr.Values) {
		for at := first; at < end; at++ {
			p.store(int(m.terms[at]), held)
			posterior, _ := p.solvers[part](held) // it gave this term its weight
			for k, v := range vars {
				byTerm[k][at] = detached(posterior.Marginals(v, elements[k]), len(elements[k]))
			}
			release(posterior)
		}
	})
	mixed := map[*expr.Variable]Marginals{}
	for k, v := range vars {
		mixed[v] = remembered(Mix(m.weights, byTerm[k]), len(elements[k]))
	}
	return mixed
}

// detached returns the same distributions, in a form that does not keep a whole posterior alive.
func detached(marginals Marginals, rows int) Marginals {
	if marginals.Each == nil {
		return marginals
	}
	all := make([]dist.Dist, rows)
	for row := range all {
		all[row] = marginals.Each(row)
	}
	return Marginals{Each: func(row int) dist.Dist { return all[row] }}
}

// remembered builds the distribution of each of a few rows only once, since a report asks for it several times.
func remembered(marginals Marginals, rows int) Marginals {
	const few = 64
	if rows > few {
		return marginals
	}
	each := make([]func() dist.Dist, rows)
	for row := range each {
		each[row] = sync.OnceValue(func() dist.Dist { return marginals.At(row) })
	}
	return Marginals{Each: func(row int) dist.Dist { return each[row]() }}
}

// Mix returns, for each row, the mixture of its distributions in some terms. A term that gives it none is left out.
func Mix(weights []float64, terms []Marginals) Marginals {
	if len(terms) == 1 {
		return terms[0]
	}
	return Marginals{Each: func(row int) dist.Dist {
		parts, kept := make([]dist.Dist, 0, len(terms)), make([]float64, 0, len(terms))
		for k, marginals := range terms {
			if part := marginals.At(row); part != nil {
				parts, kept = append(parts, part), append(kept, weights[k])
			}
		}
		return dist.Mix(kept, parts)
	}}
}

// Draw picks a term by its weight, and draws from the rules' posteriors there.
func (p *SumPosterior) Draw(rng *rand.Rand, into expr.Values) {
	m := p.mixture()
	k, _ := slices.BinarySearch(m.cumulative, rng.Float64()*m.cumulative[len(m.cumulative)-1])
	p.store(int(m.terms[k]), into)
	for _, part := range p.Term(k).Parts {
		part.Draw(rng, into)
	}
}

// Mode is that of the term whose own is highest. It is an error if two share that height.
func (p *SumPosterior) Mode(into expr.Values) (float64, error) {
	heights := make([]float64, p.terms)
	err := p.scoreTerms(heights, p.order, func(part Posterior) (float64, error) {
		return part.Mode(p.newValues(nil, p.Given.Vars))
	}).err
	best := floats.MaxIdx(heights)
	if err != nil || math.IsInf(heights[best], -1) {
		return heights[best], err
	}
	if p.outer == nil && slices.Contains(heights[best+1:], heights[best]) {
		return 0, &conjugacy.NoMaximumError{Names: []string{p.Held[0].Title()}}
	}
	held := p.newValues(p.outer, p.Held)
	p.store(best, held)
	p.store(best, into)
	s := p.score(held, p.order, func(part Posterior) (float64, error) { return part.Mode(into) })
	return s.log, s.err
}

// LeaveOut uses 1/p(row | others) = Σ P(term)/p(row | others, term), over every term: one that is negligible with
// the row may not be without it. That fails if an observation rules a term out, and then there is no formula.
func (p *SumPosterior) LeaveOut(site *Site) []float64 {
	if _, err := p.LogEvidence(); err != nil || p.total.ruledOut {
		return nil
	}
	rows := p.env.Cells(site).Len
	byRun := make([][]float64, runsOf(p.terms))
	var lacksFormula atomic.Bool
	p.inRuns(p.terms, func(run, first, end int, held expr.Values) {
		byRun[run] = slices.Repeat([]float64{math.Inf(-1)}, rows)
		parts := make([]Posterior, len(p.solvers))
		for term := first; term < end && !lacksFormula.Load(); term++ {
			if math.IsInf(p.logWeights[term], -1) {
				continue
			}
			p.store(term, held)
			for k, solver := range p.solvers {
				parts[k], _ = solver(held)
			}
			scores := LeaveOut(p.Given, parts, site)
			if len(scores) != rows {
				lacksFormula.Store(true)
				break
			}
			for row, score := range scores {
				byRun[run][row] = special.LogAddExp(byRun[run][row], p.logWeights[term]-score)
			}
			for _, part := range parts {
				release(part)
			}
		}
	})
	if lacksFormula.Load() {
		return nil
	}
	scores := make([]float64, rows)
	for row := range scores {
		logOthers := math.Inf(-1)
		for _, sums := range byRun {
			logOthers = special.LogAddExp(logOthers, sums[row])
		}
		scores[row] = p.total.log - logOthers
	}
	return scores
}

// LeaveOut returns log p(row | the other rows) for a site's rows, from the posteriors of independent parts. It is
// nil if one of them has no formula. Where the site is split into shares, their scores add up.
func LeaveOut(plan *Product, parts []Posterior, site *Site) (scores []float64) {
	for k, part := range plan.Parts {
		for _, share := range part.Covers().Sites {
			if share.Whole() != site.Whole() {
				continue
			}
			validator, ok := parts[k].(conjugacy.CrossValidator)
			if !ok {
				return nil
			}
			switch own := validator.LeaveOut(share); {
			case own == nil:
				return nil
			case scores == nil:
				scores = own
			default:
				floats.Add(scores, own)
			}
			if _, isSum := parts[k].(*SumPosterior); isSum { // which has scored all the shares under it
				break
			}
		}
	}
	return scores
}
