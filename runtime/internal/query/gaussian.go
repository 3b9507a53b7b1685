package query

import (
	"cmp"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// gaussianPart is the share of one piece in an affine formula.
type gaussianPart struct {
	piece       *planning.Piece
	posterior   func(*solve.Conditional) conjugacy.Posterior
	refs, coefs []*expr.Node
	noiseRef    *expr.Node
	// program gives the noise, its element, and then each ref's element and coefficient.
	program *eval.Program
}

// withoutPredictives writes a formula as an affine one in the solved parts' unknowns, plus Normal noise.
// The last result is false if it is none.
func (e *Engine) withoutPredictives(n *expr.Node) (form expr.Affine, variance *expr.Node, ok bool) {
	variances := []*expr.Node{e.graph.Const(0)}
	for {
		form, obstacle := e.expander.Affine(n)
		if obstacle != nil {
			return form, nil, false
		}
		var last *drawn
		for _, ref := range form.Refs {
			if d := e.drawn[ref.Var]; d != nil && (last == nil || d.order > last.order) {
				last = d
			}
		}
		if last == nil {
			return form, e.graph.Apply(expr.Add, variances...), true
		}
		means := map[*expr.Node]*expr.Node{}
		for k, ref := range form.Refs {
			if e.drawn[ref.Var] != last {
				continue
			}
			at := last.at(ref)
			if at == nil || !at.Family.IsNormal() || !at.plain() ||
				len(means) > 0 && (!last.independent || !surelyApart(ref, means)) {
				return form, nil, false
			}
			means[ref] = e.logs.Rewrite(at.Args[0])
			variances = append(variances, form.Coefs[k].Raised(2).Times(at.Args[1]))
		}
		// Starting again from the flat form keeps a long chain of predictives from nesting ever deeper.
		terms := []*expr.Node{form.Offset}
		for k, ref := range form.Refs {
			terms = append(terms, form.Coefs[k].Times(cmp.Or(means[ref], ref)))
		}
		n = e.graph.Apply(expr.Add, terms...)
	}
}

// noiseAlone returns a Normal predictive as one draw about a known mean, as the end of a random walk is, or else nil.
func (e *Engine) noiseAlone(ref *expr.Node) *Draw {
	form, variance, ok := e.withoutPredictives(ref)
	if !ok || len(form.Refs) > 0 {
		return nil
	}
	// So that v + v is seen as a multiple of v.
	if scaled, ok := e.expander.ScaledPower(variance); ok && scaled.Ref != nil {
		variance = scaled.Scale.Times(scaled.Ref.Raised(scaled.Exponent))
	}
	flat := *e.drawn[ref.Var].at(ref)
	flat.Args = []*expr.Node{form.Offset, variance}
	return &flat
}

// overVariance covers a Normal predictive whose mean is Normal, and whose variance rests on other parts, as in a
// regression under its priors alone. Given the variance it is Normal, so it takes one integral and no sample.
// It is no atom, since a function of it would take an integral of integrals, which costs more than a sample.
func (e *Engine) overVariance(ref *expr.Node) Formula {
	if ref.Op != expr.Ref || e.drawn[ref.Var] == nil {
		return nil
	}
	form, variance, ok := e.withoutPredictives(ref)
	if !ok || e.drawn[ref.Var].at(ref).doubtful {
		return nil
	}
	inMean := slices.Concat(form.Refs, form.Coefs, []*expr.Node{form.Offset})
	m, same := e.solution.Averager(inMean...), func(in eval.Inputs) eval.Inputs { return in }
	isTied := func(v *expr.Variable) bool {
		owner := e.solution.Owner(v)
		return owner == nil ||
			slices.ContainsFunc(form.Refs, func(other *expr.Node) bool { return e.solution.Owner(other.Var) == owner })
	}
	// A mean with an unknown scale is not Normal, and cannot take on a fixed noise.
	if m == nil || m.Method() != ClosedForm || m.Sums() || slices.ContainsFunc(expr.Variables(variance), isTied) ||
		e.withNoise(form, e.graph.Const(1), nil, same) == nil {
		return nil
	}
	cells := 0 // the mean's own mean and variance become the next two
	for _, cell := range expr.Find(expr.Cell, variance) {
		cells = max(cells, cell.Slot+1)
	}
	flat := *e.drawn[ref.Var].at(ref)
	flat.Args = []*expr.Node{e.graph.Cell(cells), variance.Plus(e.graph.Cell(cells + 1))}
	mean := e.withNoise(form, e.graph.Const(0), nil, same)
	given, _ := e.compound(ref, &flat, len(flat.formulas())-1)
	if mean == nil || given == nil {
		return nil
	}
	return func(in eval.Inputs) Result {
		normal := mean(in)
		in.Columns = append(slices.Clip(in.Columns[:cells]), normal.Loc, normal.Var)
		return given(in)
	}
}

// surelyApart reports whether a Ref names another element than some others do, in every row.
func surelyApart(ref *expr.Node, others map[*expr.Node]*expr.Node) bool {
	for other := range others {
		apart := false
		for k, subscript := range ref.Args {
			apart = apart || subscript.Op == expr.Const && other.Args[k].Op == expr.Const && subscript != other.Args[k]
		}
		if !apart {
			return false
		}
	}
	return true
}

// gaussian returns the term for an affine function of Gaussian unknowns and predictives, or else nil.
func (e *Engine) gaussian(n *expr.Node) *term {
	form, variance, ok := e.withoutPredictives(n)
	isPicked := func(ref *expr.Node) bool { return slices.ContainsFunc(ref.Args, e.expander.Active) }
	if !ok || len(form.Refs) == 0 && variance.Is(0) ||
		slices.ContainsFunc(expr.Find(expr.Ref, append(form.Refs, variance)...), isPicked) {
		return nil
	}
	posterior := e.withNoise(form, variance, nil, func(in eval.Inputs) eval.Inputs { return in })
	if posterior == nil {
		return nil
	}
	return &term{roots: e.rootsOf(n), posterior: posterior}
}

// withNoise prepares an affine form plus Normal noise, or returns nil. At each node, extend can add columns
// to the inputs, from the held scalars in some other formulas.
func (e *Engine) withNoise(
	form expr.Affine, variance *expr.Node, others []*expr.Node, extend func(eval.Inputs) eval.Inputs,
) Formula {
	m := e.solution.Averager(slices.Concat(form.Refs, form.Coefs, others, []*expr.Node{form.Offset, variance})...)
	if m == nil {
		return nil
	}
	variance = m.Local.Rewrite(variance)
	parts := e.partsOf(m, form)
	for _, ref := range expr.Find(expr.Ref, variance) {
		if len(parts) == 0 && e.expander.Active(ref) && e.solution.Owner(ref.Var) != nil { // a scale with no mean
			parts = []*gaussianPart{e.newGaussianPart(m, ref.Var)}
		}
	}
	if len(parts) == 1 {
		if !e.prepareGaussianPart(m, parts[0], variance) {
			return nil
		}
		variance = e.graph.Const(0)
	} else if e.expander.Active(variance) || slices.ContainsFunc(parts, func(part *gaussianPart) bool {
		// Only Normals add up to a Normal, so no part can have an unknown scale.
		return !e.prepareGaussianPart(m, part, e.graph.Const(1)) || !e.prepareGaussianPart(m, part, e.graph.Const(0))
	}) {
		return nil
	}
	rest := e.compile(m.Local.Rewrite(form.Offset), variance)
	return func(in eval.Inputs) Result {
		return average(m, in, func(in eval.Inputs, given *solve.Conditional) conjugacy.Marginals {
			in = extend(in)
			columns := rest.All(in)
			sum := conjugacy.Marginals{Loc: columns[0], Var: columns[1]}
			for _, part := range parts {
				own := part.combined(in, given)
				for row := range own.Loc {
					own.Loc[row], own.Var[row] = own.Loc[row]+eval.At(sum.Loc, row), own.Var[row]+eval.At(sum.Var, row)
				}
				sum = own
			}
			return sum
		})
	}
}

// average returns the posterior of rows whose distributions are known given the held unknowns.
func average(m *solve.Averager, in eval.Inputs, given solve.Given) Result {
	return Result{m.Average(in, given), m.Method()}
}

func (e *Engine) newGaussianPart(m *solve.Averager, v *expr.Variable) *gaussianPart {
	return &gaussianPart{piece: e.solution.Owner(v).Piece(v), posterior: m.PosteriorOf(v)}
}

func (e *Engine) partsOf(m *solve.Averager, form expr.Affine) []*gaussianPart {
	var parts []*gaussianPart
	byPiece := map[*planning.Piece]*gaussianPart{}
	for k, ref := range form.Refs {
		piece := e.solution.Owner(ref.Var).Piece(ref.Var)
		if byPiece[piece] == nil {
			byPiece[piece] = e.newGaussianPart(m, ref.Var)
			parts = append(parts, byPiece[piece])
		}
		part := byPiece[piece]
		part.refs = append(part.refs, m.Local.Rewrite(ref))
		part.coefs = append(part.coefs, m.Local.Rewrite(form.Coefs[k]))
	}
	return parts
}

func (e *Engine) prepareGaussianPart(m *solve.Averager, part *gaussianPart, variance *expr.Node) bool {
	piece := part.piece
	linear, ok := piece.Match.(conjugacy.Linear)
	if !ok {
		return false
	}
	noise, ok := linear.Linear(part.refs, variance)
	if !ok || e.expander.Active(noise) {
		return false
	}
	formulas := []*expr.Node{noise, e.graph.Const(0)}
	for _, ref := range expr.Find(expr.Ref, variance) {
		if piece.Part.Free(ref.Var) {
			part.noiseRef, formulas[1] = ref, e.offset(ref)
		}
	}
	for k, ref := range part.refs {
		formulas = append(formulas, e.offset(ref), part.coefs[k])
	}
	part.program = e.compile(m.Local.RewriteAll(formulas)...)
	return true
}

func (part *gaussianPart) combined(in eval.Inputs, given *solve.Conditional) conjugacy.Marginals {
	columns := part.program.All(in)
	sum := conjugacy.Combination{Rows: in.Rows, Noise: columns[0]}
	if part.noiseRef != nil {
		sum.NoiseElements = conjugacy.WholeNumbers(columns[1])
	}
	for k, ref := range part.refs {
		sum.Vars, sum.Elements = append(sum.Vars, ref.Var), append(sum.Elements, conjugacy.WholeNumbers(columns[2+2*k]))
		sum.Coefs = append(sum.Coefs, columns[3+2*k])
	}
	return part.posterior(given).(conjugacy.Combiner).Combine(sum)
}
