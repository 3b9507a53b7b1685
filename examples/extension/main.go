// Mybayesrun is bayesrun with one more distribution and two more rules.
package main

import (
	"os"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/cli"
	"github.com/bayesrun/bayesrun/runtime"
)

func main() { os.Exit(cli.Main(library())) }

func library() runtime.Library {
	library := runtime.Builtin()
	library.Families = append(library.Families, logGamma)
	library.Rules = append(library.Rules, logGammaRule, windowRule{})
	return library
}
