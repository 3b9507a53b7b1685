package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/internal/special"
)

// The evidence of a conjugate prior is log Z(posterior) − log Z(prior), where Z is the normaliser. With a
// very sharp prior, as a hierarchy tries out at its far end, both are huge and their difference is rounding.
const (
	sharpFrom = 1e5  // the size of log Z at which that difference has lost 1e-11
	sharpest  = 1e11 // and at which it has lost too much to be used
)

// sharpTotals keeps what a sharp prior adds to the totals apart from what the other sites add.
type sharpTotals struct {
	prior, gained [][]float64 // multiples, as in totals
	rest          float64     // of the other sites
}

// priorSharpness is the largest |log Z| among the elements' priors, or 0 if one of them is improper.
func (b *boundKernel) priorSharpness(bySite [][][]float64) (sharpness float64) {
	for k, site := range b.sites {
		if site.Factor.Var != b.variable {
			continue
		}
		if site.Factor.Improper {
			return 0
		}
		for _, rest := range bySite[k][len(bySite[k])-1] {
			sharpness = max(sharpness, math.Abs(rest))
		}
	}
	return sharpness
}

func (b *boundKernel) splitTotals(bySite [][][]float64) *sharpTotals {
	isPrior := func(site *Site) bool { return site.Factor.Var == b.variable }
	others := b.addUp(bySite, func(site *Site) bool { return !isPrior(site) })
	return &sharpTotals{prior: b.addUp(bySite, isPrior).multiples, gained: others.multiples, rest: others.rest}
}

// gain adds to the multiple of one term for one element.
func (t *totals) gain(term, element int, multiple float64) {
	t.multiples[term][element] += multiple
	if t.sharp != nil {
		t.sharp.gained[term][element] += multiple
	}
}

// sharpEvidence uses Bayes' rule at one point: evidence = likelihood × prior / posterior. The two densities
// are accurate at any sharpness, since a Dist measures from its peak.
func (p *kernelPosterior) sharpEvidence() (float64, error) {
	priors, normaliser := p.boundKernel.members(p.size, p.sharp.prior, p.lower, true), len(p.members)-1
	shares := make([]float64, p.size)
	for element := range shares {
		if value, fixed := p.fixed[element]; fixed {
			shares[element] = p.logKernel(element, value)
			continue
		}
		if !p.valid(p.members, element) || !p.valid(priors, element) {
			return 0, ErrOutOfReach
		}
		posterior := p.member(p.members, element)
		x := posterior.Mean()
		gained, _ := p.termsAt(p.sharp.gained, element, x)
		share := p.member(priors, element).LogProb(x) - posterior.LogProb(x) + gained
		if math.IsNaN(share) || math.IsInf(share, 0) { // the mean has rounded to an end of the support
			before := eval.At(priors[normaliser], element)
			if share = eval.At(p.members[normaliser], element) - before; !(math.Abs(before) < sharpest) {
				return 0, ErrOutOfReach
			}
		}
		shares[element] = share
	}
	return p.sharp.rest + eval.Sum(shares, p.size), nil
}

// sharpEvidence is Σ log Γ(αₖ + xₖ)/Γ(αₖ) − log Γ(Σα + Σx)/Γ(Σα) for each vector, with the prior's α.
func (p *dirichletPosterior) sharpEvidence() float64 {
	sharp := p.totals.sharp
	evidence, element := sharp.rest, 0
	for counts := range slices.Chunk(sharp.gained[0], p.width) {
		alphas, total := 0.0, 0.0
		for _, count := range counts {
			alpha := sharp.prior[0][element] + 1
			evidence += special.LogRising(alpha, count)
			alphas, total, element = alphas+alpha, total+count, element+1
		}
		evidence -= special.LogRising(alphas, total)
	}
	return evidence
}
