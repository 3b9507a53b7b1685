// Package solvetest solves models for the tests of package solve, and of those that build on it.
package solvetest

import (
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Solve solves a model that has its data inline. With no rules, even a conjugate one is integrated numerically.
func Solve(t testing.TB, text string, rules ...conjugacy.Rule) (solution *solve.Solution) {
	t.Helper()
	err := fault.Catch(func() {
		file, schema := fault.Must(lang.Parse(&lang.Source{Name: "model", Text: text})), fold.NewSchema(nil)
		model := fault.Must(compiler.Compile(file, compiler.Environment{Families: dist.Families(), Schema: schema}))
		store := fold.NewStore(t.Context(), model, schema)
		problem := solve.NewProblem(t.Context(), store, store.FoldFactors(model.Factors, nil), rules, false, 0.95)
		solution = problem.Solve(fault.Must(problem.Planner.Plan(problem.Sites())))
	})
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return solution
}
