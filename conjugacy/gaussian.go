package conjugacy

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// gaussianRule covers unknowns that are jointly Normal: each statement's mean is affine in them. They
// may share one unknown scale, or one per label, of which every variance is a known multiple.
type gaussianRule struct{}

func (gaussianRule) Info() Info {
	const y, xy = "y = [2.5, 0.4, 1.1, 6.2]; ", "x = [1, -2, 0.5, 4]; y = [2.5, 0.4, 1.1, 6.2]; "
	return Info{
		Name: "Gaussian",
		Doc: "Unknowns with Normal, MvNormal, GPrior or Flat priors are solved jointly wherever every mean is " +
			"linear in them, and every variance is known or a known multiple of one unknown.",
		Examples: []Example{
			{
				"m ~ Normal(m0, v0)", "Normal(m, v)", "Normal, with precision 1/v0 + n/v",
				y + "m ~ Normal(1, 4); y ~ Normal(m, 2)",
			},
			{
				"m ~ Normal(m0, v0)", "LogNormal(m, var=v)", "the same, in log y",
				y + "m ~ Normal(1, 4); y ~ LogNormal(m, var=2)",
			},
			{
				"a, b ~ Normal or Flat", "Normal(a + b*x, v)", "jointly Normal",
				xy + "a ~ Flat(); b ~ Normal(1, 3); y ~ Normal(a + b*x, 2)",
			},
			{
				"groups, series, networks", "Normal(linear in them, v)", "jointly Normal",
				y + "g = [1, 2, 1, 2]; m ~ Normal(0, 9); a[j] ~ Normal(m, 2); y ~ Normal(a[g], 1)",
			},
			{
				"r ~ Gamma; m ~ Normal(m0, 1/(k*r))", "Normal(m, prec=r)", "Normal–Gamma; m is StudentT",
				y + "r ~ Gamma(2, 3); m ~ Normal(1, 1/(2*r)); y ~ Normal(m, prec=r)",
			},
			{
				"v ~ InvGamma or LogFlat; a, b ~ Normal(…, k*v) or Flat", "Normal(a + b*x, v)",
				"Normal–InvGamma; a and b are StudentT",
				xy + "v ~ InvGamma(2, 3); a, b ~ Normal(0, 5*v); y ~ Normal(a + b*x, v)",
			},
			{
				"b ~ GPrior(X, g*v)", "Normal(X * b, v)", "the least-squares fit, shrunk by g/(g + 1)",
				xy + "X = columns(1, x); v ~ InvGamma(2, 3); b ~ GPrior(X, 4*v); y ~ Normal(X * b, v)",
			},
			{
				"m ~ MvNormal(m0, S0)", "MvNormal(m, S)", "MvNormal, with precision S0⁻¹ + n·S⁻¹",
				"y = [[1, 2.5], [0.2, 1.1]]; m ~ MvNormal(0, [[4, 1], [1, 3]]); " +
					"y[i] ~ MvNormal(m, [[1, 0.6], [0.6, 2]])",
			},
		},
	}
}

type gaussianMatch struct {
	part      *Part
	gaussians []*expr.Variable
	sites     []gaussianSite
	// Where there is an unknown scale, every variance is a multiple of scaleVar^exponent, and scale
	// holds the sites that involve it alone.
	scaleVar *expr.Variable
	exponent float64
	scale    *kernel
}

// gaussianSite is a site with its residual in affine form. variance is in terms of a covariance, even
// where its Scale is a precision matrix.
type gaussianSite struct {
	*Site
	features []expr.Affine
	variance expr.ScaledPower
}

func isVectorNormal(site *Site) bool { return site.Factor.Family.DrawsNormalVector() }

func isFlat(site *Site) bool {
	return site.Factor.Improper && site.Factor.Support == expr.Everything() && site.LogDensity.Is(0)
}

func isGaussianPrior(site *Site) bool {
	return isFlat(site) || isVectorNormal(site) || site.Normal != nil && site.Factor.Family.IsNormal()
}

// varianceOf returns the variance or matrix of a Normal site, or nil for any other site.
func varianceOf(site *Site) *expr.Node {
	switch {
	case site.Normal != nil:
		return site.Normal.Variance
	case isVectorNormal(site):
		return site.Args[1]
	}
	return nil
}

// vectorResidual is the deviation of an MvNormal's subject. Folded rows add their mean to it later.
func vectorResidual(site *Site) *expr.Node {
	if site.Subject == nil {
		return site.Args[0].Map(expr.Neg)
	}
	return site.Subject.Minus(site.Args[0])
}

func (gaussianRule) Match(part *Part) (Match, *Mismatch) {
	m := &gaussianMatch{part: part}
	others := m.sortUnknowns()
	if len(m.gaussians) == 0 && !slices.ContainsFunc(part.Sites, isVectorNormal) {
		return nil, nil
	}
	if len(others) == 1 {
		m.scaleVar = others[0]
	}
	var scaleSites []*Site
	for _, site := range part.Sites {
		involved := slices.ContainsFunc(site.Vars,
			func(v *expr.Variable) bool { return part.Free(v) && !slices.Contains(others, v) })
		switch {
		case !involved && !isVectorNormal(site):
			scaleSites = append(scaleSites, site)
		case !isFlat(site):
			if mismatch := m.addSite(site, others); mismatch != nil {
				return nil, mismatch
			}
		}
	}
	if len(others) > 0 {
		if mismatch := m.addScale(scaleSites, others); mismatch != nil {
			return nil, mismatch
		}
	}
	return m, nil
}

// sortUnknowns finds the unknowns that could be jointly Normal, and returns the others.
func (m *gaussianMatch) sortUnknowns() (others []*expr.Variable) {
	var variances []*expr.Node
	for _, site := range m.part.Sites {
		variances = append(variances, varianceOf(site))
	}
	inVariance := m.part.FreeIn(variances...)
	for _, v := range m.part.Vars {
		notNormal := slices.ContainsFunc(m.part.Priors(v), func(site *Site) bool { return !isGaussianPrior(site) })
		if notNormal || v.Discrete || slices.Contains(inVariance, v) {
			others = append(others, v)
		} else {
			m.gaussians = append(m.gaussians, v)
		}
	}
	return others
}

func (m *gaussianMatch) addSite(site *Site, others []*expr.Variable) *Mismatch {
	part, family := m.part, site.Factor.Family.Name
	if varianceOf(site) == nil {
		involved := part.FreeIn(site.Formulas()...)
		return &Mismatch{
			Site: site, Blame: involved,
			Reason: fmt.Sprintf("with %s, this %s is not conjugate to the priors of %s", usesOf(site, involved...),
				family, compiler.JoinNames(compiler.Titles(involved))),
			Nearest: "Normal and Flat priors are conjugate only to the mean of a Normal, LogNormal or MvNormal.",
		}
	}
	residuals := []*expr.Node{nil}
	if site.Normal != nil {
		residuals = site.Normal.Coefs
	} else {
		residuals[0] = vectorResidual(site)
	}
	sorted := gaussianSite{Site: site}
	for _, residual := range residuals {
		form, obstacle := part.Expander.Affine(residual)
		if obstacle != nil {
			blame := part.FreeIn(obstacle)
			return &Mismatch{
				Site: site, Blame: blame,
				Reason: fmt.Sprintf("%s is not linear in %s", usesOf(site, blame...),
					compiler.JoinNames(compiler.Titles(blame))),
				Nearest: "A mean that is a sum of unknowns, each times something known, has a closed form.",
			}
		}
		for _, ref := range form.Refs {
			if slices.Contains(others, ref.Var) {
				return m.notNormal(site, ref.Var)
			}
		}
		sorted.features = append(sorted.features, form)
	}
	var ok bool
	sorted.variance, ok = part.Expander.ScaledPower(varianceOf(site))
	if !ok || sorted.variance.Ref != nil && sorted.variance.Ref.Uses(expr.EventIndexes) {
		blame := part.FreeIn(varianceOf(site))
		return &Mismatch{
			Site: site, Blame: blame, Reason: usesOf(site, blame...) + " is not a known multiple of one unknown",
			Nearest: "A variance that is known, or a known multiple of one unknown that all the variances share, " +
				"has a closed form.",
		}
	}
	if site.Factor.Precision {
		sorted.variance.Exponent *= -1
	}
	m.sites = append(m.sites, sorted)
	return nil
}

func (m *gaussianMatch) notNormal(site *Site, v *expr.Variable) *Mismatch {
	return &Mismatch{
		Site: site, Blame: []*expr.Variable{v},
		Reason: fmt.Sprintf("with %s, %s is in a mean, but it is not a plain Normal or Flat unknown (its prior is %s)",
			usesOf(site, v), v.Title(), m.part.Declared(v).Name),
		Nearest: fmt.Sprintf("With a Normal prior on %s, and %s in no variance, there would be a closed form.",
			v.Title(), v.Title()),
	}
}

// addScale makes sure that all the variances share one scale, and fits the Gamma rule to that.
func (m *gaussianMatch) addScale(scaleSites []*Site, others []*expr.Variable) *Mismatch {
	part := m.part
	at := slices.IndexFunc(m.sites, func(s gaussianSite) bool { return s.variance.Ref != nil && s.Factor.Observed() })
	if at < 0 {
		at = slices.IndexFunc(m.sites, func(s gaussianSite) bool { return s.variance.Ref != nil })
	}
	if at < 0 {
		return m.notNormal(part.Sites[0], others[0])
	}
	lead := m.sites[at]
	scale, exponent := lead.variance.Ref.Var, lead.variance.Exponent
	for _, site := range m.sites {
		ref := site.variance.Ref
		if ref == nil || ref.Var != scale || site.variance.Exponent != exponent || !m.anchored(site) {
			return &Mismatch{
				Site: site.Site, Blame: others,
				Reason: fmt.Sprintf("the variance of %s is not a multiple of that of %s, which has the unknown %s",
					site.Factor.Target, lead.Factor.Target, scale.Title()),
				Nearest: fmt.Sprintf("If every variance were a known multiple of %s, there would be a closed form.",
					part.Model.Graph.Make(expr.Ref, expr.Attr{Var: scale}).Raised(exponent)),
			}
		}
	}
	gamma := Gamma()
	if len(others) > 1 || len(scale.Fixed) > 0 || !gamma.accepts(part, scale) {
		site := lead.Site
		if priors := part.Priors(scale); len(priors) > 0 {
			site = priors[0]
		}
		return &Mismatch{
			Site: site, Blame: others, Nearest: gamma.Doc,
			Reason: "this prior of " + scale.Title() + " is not conjugate to a variance",
		}
	}
	var mismatch *Mismatch
	m.exponent = exponent
	m.scale, mismatch = gamma.collect(part, scale, scaleSites, -exponent)
	return mismatch
}

// anchored reports whether a site with a scale per label involves only that label's unknowns.
func (m *gaussianMatch) anchored(site gaussianSite) bool {
	scale := site.variance.Ref
	for _, feature := range site.features {
		for _, ref := range feature.Refs {
			for k, subscript := range scale.Args {
				if k >= len(ref.Args) || ref.Args[k] != subscript ||
					ref.Var.Shape[k].Root() != scale.Var.Shape[k].Root() {
					return false
				}
			}
		}
	}
	return true
}

// Pattern gives the textbook name of the system.
func (m *gaussianMatch) Pattern() string {
	linked, predictors := false, false
	for _, site := range m.sites {
		if site.Factor.Observed() {
			predictors = predictors || len(m.part.FreeIn(site.Factor.Args[0])) > 1 || len(site.features) > 2
		} else if !m.predictive(site) {
			linked = linked || slices.ContainsFunc(m.part.FreeIn(site.Factor.Args[0]),
				func(v *expr.Variable) bool { return v != m.scaleVar })
		}
	}
	scale := "Normal"
	if m.scale != nil && m.exponent < 0 {
		scale = "Gamma"
	} else if m.scale != nil {
		scale = "InvGamma"
	}
	name := "linear regression"
	switch {
	case linked:
		name = "linear-Gaussian network"
	case !predictors:
		return "Normal–" + scale
	}
	if m.scale != nil {
		name += " with a shared scale (Normal–" + scale + ")"
	}
	return name
}

// predictive reports whether a site is that of an unknown which nothing else in the part depends on.
func (m *gaussianMatch) predictive(site gaussianSite) bool {
	return !slices.ContainsFunc(m.sites, func(other gaussianSite) bool {
		return slices.Contains(other.Vars, site.Factor.Var) &&
			(other.Site != site.Site || slices.Contains(m.part.Model.Recursive, site.Factor.Var))
	})
}

// Block makes each label's unknowns a block, where each has its own scale.
func (m *gaussianMatch) Block(ref *expr.Node) *expr.Node {
	labels := 0
	if m.scale != nil {
		labels = len(m.scaleVar.Shape)
	}
	return elementBlock(ref.Args[:labels], ref.Graph())
}

// Linear accepts jointly Normal unknowns of one block, with noise that has their scale.
func (m *gaussianMatch) Linear(refs []*expr.Node, variance *expr.Node) (*expr.Node, bool) {
	noise, ok := m.part.Expander.ScaledPower(variance)
	if !ok || m.scale != nil && !variance.Is(0) && (noise.Ref == nil || noise.Exponent != m.exponent) ||
		noise.Ref != nil && noise.Ref.Var != m.scaleVar {
		return nil, false
	}
	first := noise.Ref
	for _, ref := range refs {
		if first == nil {
			first = ref
		}
		if ref.Var == m.scaleVar || m.Block(ref) != m.Block(first) {
			return nil, false
		}
	}
	return noise.Scale, true
}
