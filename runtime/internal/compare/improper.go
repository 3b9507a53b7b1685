package compare

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Improper is what the improper priors of a model do.
//
// Each has an arbitrary height, which is a factor of the evidence. It cancels between models only if the unknown means
// the same in both. So each element gets a mark of its role: which parameter it enters, through which link, in which
// rows and times what. Equal marks are the same intercept, the same predictor or the same noise scale, under any name.
type Improper struct {
	// Unknowns names those with such a prior.
	Unknowns []string
	// LogFactor is to be added to the log evidence. LogFlat is d(log θ), and this makes it d(log sd) however θ and the
	// sd are related, so that a prior on sigma matches one on sigma^2.
	LogFactor float64

	marks   []uint64 // sorted
	unclear bool     // some unknown has no role that could be shared
}

// Cancels reports whether two models' improper priors cancel. They do if there are none.
func (p Improper) Cancels(other Improper) bool {
	return !p.unclear && !other.unclear && slices.Equal(p.marks, other.marks)
}

// ImproperOf marks the improper priors of a folded model. Marks can be compared if they have the same seed.
func ImproperOf(problem *solve.Problem, seed maphash.Seed) Improper {
	var p Improper
	priors := map[*expr.Variable][]*compiler.Factor{}
	for _, f := range problem.Store.Model.Factors {
		priors[f.Var] = append(priors[f.Var], f)
	}
	for _, f := range problem.Store.Model.Factors {
		if !f.Improper {
			continue
		}
		p.Unknowns = append(p.Unknowns, f.Var.Title())
		m := &marker{store: problem.Store, seed: seed, prior: f, priors: priors, marks: map[int]uint64{}}
		m.expander = expr.ExpanderOver(f.Subject.Graph(), func(v *expr.Variable) bool { return v == f.Var })
		if len(priors[f.Var]) > 1 || !m.markAll(problem.Folded) {
			p.unclear = true
			continue
		}
		for _, mark := range m.marks {
			if p.marks = append(p.marks, mark); m.isLogFlat() {
				p.LogFactor += math.Log(math.Abs(m.power))
			}
		}
	}
	slices.Sort(p.marks)
	return p
}

// marker marks the elements of one unknown.
type marker struct {
	store    *fold.Store
	seed     maphash.Seed
	prior    *compiler.Factor
	priors   map[*expr.Variable][]*compiler.Factor
	expander *expr.Expander // of the one unknown
	// power is that of the unknown in the parameter that it scales, or 0 while there is none.
	power float64
	marks map[int]uint64 // by element
}

func (m *marker) isLogFlat() bool { return !m.prior.LogDensity.Is(0) }

func (m *marker) enters(n *expr.Node) bool { return slices.Contains(expr.Variables(n), m.prior.Var) }

func (m *marker) markAll(statements []*fold.Folded) bool {
	isNoise := false
	for _, folded := range statements {
		f := folded.Site.Factor
		if k, _ := spreadOf(f); f.Observed() && k >= 0 && m.enters(f.Args[k]) {
			isNoise = true
		}
	}
	for _, folded := range statements {
		f := folded.Site.Factor
		k, toSD := spreadOf(f)
		switch {
		case isNoise && f.Observed() && k >= 0 && m.enters(f.Args[k]):
			if !m.markScale(folded, "noise of the "+roleOf(f, locationOf(f)), f.Args[k], toSD) {
				return false
			}
		case isNoise: // a noise scale may also be the unit of an effect
		case f.Observed():
			if !m.markArguments(folded) {
				return false
			}
		case f.Var != m.prior.Var && slices.ContainsFunc(f.Inputs(), m.enters) && m.centreOf(f) == nil:
			return false
		}
	}
	free := 1
	for _, length := range m.store.Shape(m.prior.Var) {
		free *= length
	}
	return len(m.marks) == free-len(m.store.Fixed(m.prior.Var))
}

// locationOf returns the place of the parameter that shifts a family or its log, or -1.
func locationOf(f *compiler.Factor) int {
	return slices.IndexFunc(f.Family.Params, func(param dist.Param) bool {
		return param.Name == "mean" || param.Name == "loc" || param.Name == "meanlog"
	})
}

// spreadOf returns the place of the parameter that spreads a family about its location, or -1, and the power of it
// that is an sd.
func spreadOf(f *compiler.Factor) (place int, toSD float64) {
	for k, param := range f.Family.Params {
		switch {
		case locationOf(f) < 0:
		case param.Name == "scale":
			return k, 1
		case param.Name == "cov" && f.Precision:
			return k, -0.5
		case param.Name == "var" || param.Name == "cov":
			return k, 0.5
		}
	}
	return -1, 0
}

// roleOf names an argument of a statement, by the same name in the families where it means the same.
func roleOf(f *compiler.Factor, argument int) string {
	switch name := f.Family.Name + " " + f.Written[argument].Name; {
	case f.Written[argument].Name == "loc" || f.Written[argument].Name == "mean" || name == "Poisson rate":
		return "mean"
	case name == "Bernoulli p" || name == "Binomial p":
		return "probability"
	default:
		return name
	}
}

// centreOf returns the location of a prior for group effects, as mu is that of a[j] ~ Normal(mu, v), or else nil.
// The unknown must enter it nowhere else.
func (m *marker) centreOf(f *compiler.Factor) *expr.Node {
	k := locationOf(f)
	if k < 0 || f.Family.Params[k].Name == "meanlog" || !f.Plain() || len(m.priors[f.Var]) > 1 ||
		slices.Contains(m.store.Model.Recursive, f.Var) || len(f.Var.Fixed) > 0 ||
		slices.ContainsFunc(slices.Delete(slices.Clone(f.Args), k, k+1), m.enters) ||
		slices.ContainsFunc(f.Subject.Args, func(arg *expr.Node) bool { return arg.Op != expr.Index }) {
		return nil
	}
	return f.Args[k]
}

// withCentres adds to each group effect the centre of its prior, so that the mean of the groups counts as an intercept.
func (m *marker) withCentres(n *expr.Node) *expr.Node {
	return expr.NewRewriter(func(ref *expr.Node) *expr.Node {
		if ref.Op != expr.Ref || m.centreOf(m.priors[ref.Var][0]) == nil {
			return nil
		}
		prior, subscripts := m.priors[ref.Var][0], map[int]*expr.Node{}
		for k, index := range prior.Subject.Args {
			subscripts[index.Slot] = ref.Args[k]
		}
		return ref.Plus(m.withCentres(expr.Substitute(m.centreOf(prior), subscripts)))
	}).Rewrite(n)
}

func (m *marker) markArguments(folded *fold.Folded) bool {
	f := folded.Site.Factor
	if slices.ContainsFunc([]*expr.Node{f.Lower, f.Upper}, m.enters) {
		return false
	}
	for k, argument := range f.Written {
		role, n := roleOf(f, k), m.withCentres(m.store.Unrolled(argument.Node))
		switch {
		case !m.enters(n):
		case m.isLogFlat():
			if !m.markScale(folded, role, n, 1) {
				return false
			}
		case !m.markLinear(folded, role, n):
			return false
		}
	}
	return true
}

// markScale marks a parameter that is a multiple of a power of the unknown.
func (m *marker) markScale(folded *fold.Folded, role string, n *expr.Node, toSD float64) bool {
	form, ok := m.expander.ScaledPower(n)
	if !ok || form.Ref == nil || m.power != 0 && m.power != form.Exponent*toSD {
		return false
	}
	if m.power = form.Exponent * toSD; m.isLogFlat() { // which no multiple changes
		return m.mark(folded, role, form.Ref, n.Graph().Const(1))
	}
	return m.mark(folded, fmt.Sprint(role, m.power), form.Ref, form.Scale.Raised(toSD))
}

// markLinear marks a parameter that is linear in the unknown, after links such as exp and known multiples of them.
func (m *marker) markLinear(folded *fold.Folded, role string, n *expr.Node) bool {
	for {
		form, obstacle := m.expander.Affine(n)
		switch {
		case obstacle == nil:
			for k, ref := range form.Refs {
				if !m.mark(folded, role, ref, form.Coefs[k]) {
					return false
				}
			}
			return true
		case n.Op.Unary() != nil:
			role, n = fmt.Sprint(role, " ", n.Op), n.Args[0]
		case n.Op == expr.Mul && n.Args[0].Known():
			n = n.Args[1]
		case n.Op == expr.Mul && n.Args[1].Known():
			n = n.Args[0]
		default:
			return false
		}
	}
}

// mark adds, to each element that a Ref names, a hash of each row in which it has a multiplier.
func (m *marker) mark(folded *fold.Folded, role string, ref, multiplier *expr.Node) bool {
	type use struct {
		role                   string
		support                expr.Interval
		logFlat                bool
		row, value, multiplier float64
	}
	f, offset := folded.Site.Factor, conjugacy.Offset(ref, m.store.Shape(ref.Var))
	if !multiplier.Known() || !offset.Known() || multiplier.Uses(expr.EventIndexes) || offset.Uses(expr.EventIndexes) {
		return false
	}
	add := func(element float64, u use) {
		u.support, u.logFlat = m.prior.Support, m.isLogFlat()
		if _, fixed := m.store.Fixed(ref.Var)[int(element)]; !fixed && u.multiplier != 0 {
			m.marks[int(element)] += maphash.Comparable(m.seed, u)
		}
	}
	if folded.Summarised || f.Sample != nil || len(f.Domain) == 0 {
		// There are no rows to read, and every model observes the same statements. Then the formulas tell.
		text := fmt.Sprint(role, f.Target, f.Where, ref.Args, multiplier)
		if !offset.Uses(expr.RowIndexes) {
			add(m.store.Resolve(offset).Value, use{role: text, multiplier: 1})
			return true
		}
		for element := range slices.Max(m.store.Shape(ref.Var)) {
			add(float64(element), use{role: text, row: float64(element), multiplier: 1})
		}
		return true
	}
	rows := f.Unobserved()
	rows.Where = f.Where
	present := f.Subject.Map(expr.Present)
	if f.Event != nil {
		present = f.Subject.Graph().Const(1)
	}
	sieve := m.store.NewSieve(rows, []*expr.Node{offset, multiplier, rowOf(f), valueOf(f), present}).ForPredictors()
	m.store.EachChunk(f.Domain, []*fold.Sieve{sieve}, func(chunks []fold.KeyRows) error {
		for k, c := 0, chunks[0].Columns; k < chunks[0].Rows; k++ {
			if c[4][k] == 1 {
				add(c[0][k], use{role: role, multiplier: c[1][k], row: c[2][k], value: c[3][k]})
			}
		}
		return nil
	})
	return true
}
