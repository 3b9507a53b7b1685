package conjugacy

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// wishartRule covers an unknown covariance or precision matrix, with or without an unknown mean.
type wishartRule struct{}

const wishartDoc = "An InvWishart prior on S is conjugate where each covariance is a known multiple of S, " +
	"and a Wishart prior where each precision is. The mean can be known, or a vector (or one per label) " +
	"with such an MvNormal prior or a Flat one."

func (wishartRule) Info() Info {
	const (
		y   = "y = [[1, 2.5], [0.2, 1.1], [2.2, 2.9], [1.4, 1]]; "
		onS = "S ~ InvWishart(5, [[1, 0.6], [0.6, 2]]); "
		onW = "W ~ Wishart(4, [[1, 0.3], [0.3, 2]]); "
	)
	return Info{Name: "Wishart", Doc: wishartDoc, Examples: []Example{
		{
			"S ~ InvWishart(df, P)", "MvNormal(m, S)", "InvWishart(df + n, P + Σ(y - m)(y - m)ᵀ)",
			y + onS + "y[i] ~ MvNormal([1, 2], S)",
		},
		{
			"W ~ Wishart(df, V)", "MvNormal(m, prec=W)", "Wishart(df + n, (V⁻¹ + Σ(y - m)(y - m)ᵀ)⁻¹)",
			y + onW + "y[i] ~ MvNormal([1, 2], prec=W)",
		},
		{
			"S ~ InvWishart; m ~ MvNormal(m0, S/k)", "MvNormal(m, S)", "Normal–inverse-Wishart; m is StudentT",
			y + onS + "m ~ MvNormal(0, S/2); y[i] ~ MvNormal(m, S)",
		},
		{
			"W ~ Wishart; m ~ MvNormal(m0, prec=k*W)", "MvNormal(m, prec=W)", "Normal–Wishart; m is StudentT",
			y + onW + "m ~ MvNormal([1, 0], prec=3*W); y[i] ~ MvNormal(m, prec=W)",
		},
	}}
}

type wishartMatch struct {
	part         *Part
	matrix, mean *expr.Variable // mean may be nil
	precision    bool           // the matrix is Σ⁻¹, not Σ
	prior        *Site          // nil where priors are ignored
	sites        []wishartSite
}

// wishartSite says that offset + slope·mean ~ MvNormal(0, Σ/weight).
type wishartSite struct {
	*Site
	offset, slope, meanRef, weight *expr.Node
}

func isWishart(family *dist.Family) bool {
	return family.DrawsPrecision() || family.DrawsCovariance()
}

func (wishartRule) Match(part *Part) (Match, *Mismatch) {
	if len(part.Vars) == 0 && isWishart(part.Sites[0].Factor.Family) {
		return heldWishart{part}, nil
	}
	at := slices.IndexFunc(part.Vars, func(v *expr.Variable) bool { return v.PositiveDefinite })
	if at < 0 {
		return nil, nil
	}
	m := &wishartMatch{part: part, matrix: part.Vars[at]}
	m.precision = part.Declared(m.matrix).DrawsPrecision()
	for _, site := range part.Sites {
		switch {
		case site.Factor.Var == m.matrix && len(part.FreeIn(site.Args...)) == 0:
			m.prior = site
		case !isFlat(site) && !m.addSite(site):
			return nil, &Mismatch{
				Site: site, Blame: []*expr.Variable{m.matrix}, Nearest: wishartDoc,
				Reason: fmt.Sprintf("with %s, this %s is not conjugate to the %s prior of %s",
					usesOf(site, part.Vars...), site.Factor.Family.Name, part.Declared(m.matrix).Name, m.matrix.Name),
			}
		}
	}
	return m, nil
}

func (m *wishartMatch) addSite(site *Site) bool {
	if !site.Factor.Family.IsMvNormal() || site.Factor.Precision != m.precision || site.Gaps {
		return false
	}
	g := m.part.Model.Graph
	whole := g.Make(expr.Ref, expr.Attr{Var: m.matrix}, g.Index(expr.EventRow), g.Index(expr.EventColumn))
	matrix, ok := m.part.Expander.ScaledPower(site.Args[1])
	isMultiple := ok && matrix.Ref == whole && matrix.Exponent == 1 && !matrix.Scale.Uses(expr.EventIndexes)
	residual, obstacle := m.part.Expander.Affine(vectorResidual(site))
	if !isMultiple || obstacle != nil || len(residual.Refs) > 1 {
		return false
	}
	sorted := wishartSite{Site: site, offset: residual.Offset, slope: g.Const(0), weight: g.Const(1).Over(matrix.Scale)}
	if m.precision {
		sorted.weight = matrix.Scale
	}
	for k, ref := range residual.Refs {
		last := len(ref.Args) - 1
		isTheMean := ref.Var != m.matrix && (m.mean == nil || ref.Var == m.mean) && len(ref.Var.Fixed) == 0
		isWholeVector := last >= 0 && ref.Args[last] == g.Index(expr.EventRow)
		if !isTheMean || !isWholeVector || residual.Coefs[k].Uses(expr.EventIndexes) {
			return false
		}
		m.mean, sorted.slope = ref.Var, residual.Coefs[k]
		sorted.meanRef = expr.Substitute(ref, map[int]*expr.Node{expr.EventRow: g.Const(1)})
	}
	m.sites = append(m.sites, sorted)
	return true
}

func (m *wishartMatch) Pattern() string {
	name := "inverse-Wishart"
	if m.precision {
		name = "Wishart"
	}
	if m.mean != nil {
		return "Normal–" + name
	}
	return patternName(name, m.part)
}

// Linear accepts a combination of the elements of one mean, or one of them plus noise with its own variance.
func (m *wishartMatch) Linear(refs []*expr.Node, variance *expr.Node) (*expr.Node, bool) {
	noise, ok := m.part.Expander.ScaledPower(variance)
	if !ok || slices.ContainsFunc(refs, func(ref *expr.Node) bool { return ref.Var != m.mean }) {
		return nil, false
	}
	if variance.Is(0) {
		return variance, true
	}
	ref := noise.Ref
	ok = ref != nil && ref.Var == m.matrix && !m.precision && noise.Exponent == 1 && ref.Args[0] == ref.Args[1] &&
		(len(refs) == 0 || len(refs) == 1 && refs[0].Args[len(refs[0].Args)-1] == ref.Args[0])
	return noise.Scale, ok
}

// wishartCell is one cell of a wishartSite.
type wishartCell struct {
	site                 *Site
	count, weight, slope float64
	group                int // which mean vector
	offset, scatter      []float64
}

func (m *wishartMatch) bindCells(env Env, site wishartSite) func(expr.Values) []wishartCell {
	d, rows, groups := int(site.Event.Value), vectorRowsOf(env, site.Site), []int32{0}
	if site.meanRef != nil {
		groups = Elements(env, site.Site, site.meanRef)
	}
	offset, numbers := env.Events(site.Site, site.offset, 1), env.Columns(site.Site, site.weight, site.slope)
	return func(held expr.Values) []wishartCell {
		cells := make([]wishartCell, env.Cells(site.Site).Len)
		if len(cells) == 0 {
			return nil
		}
		offsets, columns := rows.offsets(offset(held), d), numbers(held)
		for k := range cells {
			cells[k] = wishartCell{
				site: site.Site, count: eval.At(rows.counts, k), weight: eval.At(columns[0], k),
				slope: eval.At(columns[1], k),
				group: int(eval.At(groups, k)) / d, offset: eventOf(offsets, k, d),
			}
			if rows.scatters != nil {
				cells[k].scatter = eventOf(rows.scatters, k, linalg.Packed(d))
			}
		}
		return cells
	}
}

func (m *wishartMatch) Bind(env Env) (Solver, error) {
	d := env.Shape(m.matrix)[0]
	//nolint:unparam // the function that replaces it can fail
	prior := func(expr.Values) (wishartParams, float64, error) {
		return wishartParams{scale: mat.NewSymDense(d, nil)}, 0, nil
	}
	if m.prior != nil {
		prior = bindWishartPrior(m.part, env, m.prior)
	}
	var sites []func(expr.Values) []wishartCell
	for _, site := range m.sites {
		sites = append(sites, m.bindCells(env, site))
	}
	return func(held expr.Values) (Posterior, error) {
		p := &wishartPosterior{wishartMatch: m, env: env, d: d}
		var err error
		if p.wishartParams, p.logConstant, err = prior(held); err != nil {
			return nil, err
		}
		for _, cells := range sites {
			p.cells = append(p.cells, cells(held)...)
		}
		return p, p.update()
	}, nil
}
