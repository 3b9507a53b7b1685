// Package display holds what reports show beside a posterior: the model as it was read, its plan, the outcome of
// its expectations, and curves to plot. It serves the command, and a user who only wants results can ignore it.
package display

// Role is the part that a ~ statement plays.
type Role string

// The roles of a statement.
const (
	RolePrior      Role = "prior"
	RoleReference  Role = "reference prior"
	RoleObserved   Role = "observed"
	RoleIgnored    Role = "ignored" // observed, but under Options.Prior
	RolePredictive Role = "predictive"
	RoleDefinition Role = "definition"
)

// Statement is a ~ statement, with its arguments named, or a definition that depends on an unknown.
type Statement struct {
	Text string // such as "y[i] ~ Normal(mean=theta, var=sigma^2)"
	Role Role
	// Observations counts the rows that an observed statement used. It is -1 before the rows are read.
	Observations int
	// Censored counts those of them that are censored, by where their values lie. Summaries do not keep this count.
	Censored struct{ Above, Below, Between int }
}

// ValueSource says where a name got its value.
type ValueSource struct {
	Name   string
	Value  string // such as "1.9", "9 values" or "column Dose"
	Origin string // such as "line 2", "midge.csv" or "--set"
}

// PartPlan is the plan for one connected part of a model.
type PartPlan struct {
	Method string   // as runtime.Method spells it
	Held   []string // the scalars that are integrated out numerically
	Rules  []RuleUse
}

// PlanNode is one step of a plan: a rule, or an average over the values of some unknowns that are held fixed.
type PlanNode struct {
	Title    string   // such as "Beta–Binomial" or "quadrature"
	Unknowns []string // that the rule solves for, or that are held
	Holds    bool
	Below    []PlanNode // what is solved at each of the held values
}

// RuleUse is one application of a conjugate rule.
type RuleUse struct {
	Pattern  string // such as "Normal–Normal" or "linear regression"
	Unknowns []string
}
