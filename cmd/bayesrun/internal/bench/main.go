// Command bench times bayesrun beside the tools that a user could pick instead, and against itself at ten
// times the size. It makes its own data, checks that each peer finds the same answer, and prints Markdown.
//
//	go run ./cmd/bayesrun/internal/bench [-only REGEXP] [-python PATH]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// bench is one run of the benchmark.
type bench struct {
	folder, binary string
	python, radon  string
	datasets       string
	against        string
	repeats        int
	only           *regexp.Regexp
}

func main() {
	b := &bench{}
	flag.StringVar(&b.python, "python", "python3",
		"a Python with polars, NumPy, SciPy, scikit-learn, statsmodels and openpyxl")
	flag.StringVar(&b.radon, "radon", "", "posteriordb's radon_all.json, in place of simulated data of its shape")
	flag.StringVar(&b.datasets, "datasets", "",
		"a `folder` with the published data sets that docs/performance.md names")
	flag.StringVar(&b.folder, "keep", "", "a `folder` in which to keep the data for the next run")
	flag.StringVar(&b.against, "against", "", "the full `path` of another bayesrun, to time in place of every peer")
	flag.IntVar(&b.repeats, "repeats", 5, "runs of each side, of which the median counts")
	only := flag.String("only", "", "run only the cases whose name matches")
	flag.Parse()
	log.SetFlags(0)
	b.only = regexp.MustCompile(*only)
	if b.folder == "" {
		b.folder = must(os.MkdirTemp("", "bayesrun-bench"))
		defer os.RemoveAll(b.folder)
	}
	b.folder = must(filepath.Abs(b.folder))
	b.binary = b.path("bayesrun")
	build := exec.Command("go", "build", "-o", b.binary, "github.com/bayesrun/bayesrun/cmd/bayesrun")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())

	fmt.Println("| Work | bayesrun | Memory | Peer | Peer's time | Ratio |\n|---|--:|--:|---|--:|--:|")
	contests := slices.Concat(b.contests(), b.gaussianContests(), b.generalContests(), b.discreteContests())
	for _, c := range append(contests, b.armsContest()) {
		b.report(c)
	}
	fmt.Println("\n" + scalingHeader)
	scalings := slices.Concat(b.scalings(), b.heldScalings(), b.generalScalings(), b.discreteScalings())
	for _, s := range append(scalings, b.commandScalings()...) {
		b.reportScaling(s)
	}
	b.reportAPI()
}

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
