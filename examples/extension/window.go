package main

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

// windowRule finds both ends of a Uniform. With n values from least to most, the posterior is proportional to
// (hi − lo)^−n where lo ≤ least and hi ≥ most: a two-sided Pareto.
type windowRule struct{}

func (windowRule) Info() conjugacy.Info {
	return conjugacy.Info{
		Name: "Window", Doc: "Flat priors on both ends of a Uniform give a two-sided Pareto.",
		Examples: []conjugacy.Example{{
			Prior: "lo, hi ~ Flat()", Child: "Uniform(lo, hi)", Posterior: "two-sided Pareto",
			Model: "y = [2, 5, 3, 4.5, 2.5, 3.3, 4, 3.9, 2.2]; lo, hi ~ Flat(); y ~ Uniform(lo, hi)",
		}},
	}
}

// windowMatch is some observed sites, whose log densities are −count·log(hi − lo) within two limits.
type windowMatch struct {
	lo, hi *expr.Node
	sites  map[*conjugacy.Site][]*expr.Node // count, least and most
}

func (windowRule) Match(part *conjugacy.Part) (conjugacy.Match, *conjugacy.Mismatch) {
	m := windowMatch{sites: map[*conjugacy.Site][]*expr.Node{}}
	for _, site := range part.Sites {
		f := site.Factor
		switch {
		case len(part.Vars) != 2 || site.LogDensity == nil:
			return nil, nil
		case part.Free(f.Var) && (len(f.Var.Shape) > 0 || !site.LogDensity.Is(0) || !f.Plain()):
			return nil, nil // a prior that is not flat
		case !part.Free(f.Var) && !m.add(part, site):
			return nil, &conjugacy.Mismatch{Site: site, Blame: part.Vars, Reason: "this is not a Uniform between them"}
		}
	}
	return m, nil
}

func (m *windowMatch) add(part *conjugacy.Part, site *conjugacy.Site) bool {
	var lo, hi conjugacy.Limit
	terms := part.Expander.Expand(site.LogDensity)
	for _, term := range terms {
		if limit, ok := conjugacy.LimitOf(part.Expander, term); ok && limit.Upper {
			lo = limit
		} else if ok {
			hi = limit
		}
	}
	if len(terms) != 3 || lo.Ref == nil || hi.Ref == nil || m.lo != nil && m.lo != lo.Ref {
		return false
	}
	m.lo, m.hi = lo.Ref, hi.Ref
	at := slices.IndexFunc(terms, func(term expr.Term) bool { return term.Monomial == m.hi.Minus(m.lo).Map(expr.Log) })
	if at >= 0 {
		m.sites[site] = []*expr.Node{terms[at].Coef.Map(expr.Neg), lo.Bound, hi.Bound}
	}
	return at >= 0
}

func (windowMatch) Pattern() string { return "two-sided Pareto" }

func (m windowMatch) Bind(env conjugacy.Env) (conjugacy.Solver, error) {
	columns := map[*conjugacy.Site]func(expr.Values) [][]float64{}
	for site, formulas := range m.sites {
		if env.Cells(site).Len > 0 {
			columns[site] = env.Columns(site, formulas...)
		}
	}
	return func(held expr.Values) (conjugacy.Posterior, error) {
		w := window{lo: m.lo.Var, hi: m.hi.Var, least: math.Inf(1), most: math.Inf(-1)}
		for site, at := range columns {
			values := at(held)
			w.n += eval.Sum(values[0], env.Cells(site).Len)
			w.least, w.most = min(w.least, slices.Min(values[1])), max(w.most, slices.Max(values[2]))
		}
		return w, nil
	}, nil
}

type window struct {
	lo, hi         *expr.Variable
	n, least, most float64
}

func (w window) LogEvidence() (float64, error) {
	if w.n <= 2 || w.least == w.most {
		return 0, errors.New("the posterior is improper: it needs three values, and two that differ")
	}
	return (2-w.n)*math.Log(w.most-w.least) - math.Log((w.n-1)*(w.n-2)), nil
}

// reach is the posterior of hi − least, and of most − lo.
func (w window) reach() dist.Dist { return dist.Pareto{Min: w.most - w.least, Shape: w.n - 2} }

func (w window) Marginals(v *expr.Variable, _ []int32) conjugacy.Marginals {
	marginal := dist.Affine(w.reach(), 1, w.least)
	if v == w.lo {
		marginal = dist.Affine(w.reach(), -1, w.most)
	}
	return conjugacy.Marginals{Each: func(int) dist.Dist { return marginal }}
}

func (w window) Mode(into expr.Values) (float64, error) {
	into[w.lo.ID][0], into[w.hi.ID][0] = w.least, w.most
	return -w.n * math.Log(w.most-w.least), nil
}

func (w window) Draw(rng *rand.Rand, into expr.Values) {
	hi := w.least + w.reach().Rand(rng)
	into[w.lo.ID][0], into[w.hi.ID][0] = hi-dist.Pareto{Min: hi - w.least, Shape: w.n - 1}.Rand(rng), hi
}

func (windowMatch) Explain(s *derivation.Section, posterior conjugacy.Posterior) {
	s.Say("Only the number of values and their extremes matter. Each end lies beyond the far extreme by a Pareto.")
	if w, ok := posterior.(window); ok { // there is none without data
		s.Show(derivation.Words("its min"), derivation.Number(w.most-w.least))
		s.Show(derivation.Words("its shape"), derivation.Number(w.n-2))
	}
}
