package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var redraw = flag.Bool("redraw", false, "rewrite docs/images/nile.svg")

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// A block whose mark ends in a file's name is that file. A console block is a command and what it shows,
// where ... stands for any text. This keeps the pages true; the scenarios are what check the numbers.
func TestManualShowsWhatItsCommandsPrint(t *testing.T) {
	for _, page := range []string{"tutorial.md", "command.md", "formulas.md", "recipes.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			folder, commands := t.TempDir(), 0
			save := func(name, text string) { must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)) }
			save("kiosk.csv", readText(t, "../../docs/kiosk.csv"))
			for _, block := range regexp.MustCompile("(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```$").
				FindAllStringSubmatch(readText(t, "../../docs/"+page), -1) {
				if language, file, text := block[1], block[2], block[3]; file != "" {
					save(file, text)
				} else if language == "console" {
					checkSession(t, folder, text)
					commands++
				}
			}
			if commands == 0 {
				t.Error("the page has no commands")
			}
		})
	}
}

func checkSession(t *testing.T, folder, session string) {
	t.Helper()
	line, shown, _ := strings.Cut(session, "\n")
	var args []string
	for _, word := range regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(strings.TrimPrefix(line, "$ bayesrun"), -1) {
		args = append(args, strings.Trim(word, `"`))
	}
	command := exec.CommandContext(t.Context(), "bayesrun", args...)
	command.Dir = folder
	printed, err := command.CombinedOutput()
	if showsError := regexp.MustCompile(`^\S+:\d+:\d+: `).MatchString(shown); showsError != (err != nil) {
		t.Errorf("%s ended with the error %v", line, err)
	}
	pattern := regexp.MustCompile(`(?m)^\\\.\\\.\\\.\n`).ReplaceAllString(regexp.QuoteMeta(shown), `(?s:.*)`)
	pattern = strings.ReplaceAll(pattern, `\.\.\.`, `\d*`)
	if !regexp.MustCompile(`^` + pattern + `$`).MatchString(filepath.ToSlash(string(printed))) {
		t.Errorf("%s prints\n%s\nbut the page shows\n%s", line, printed, shown)
	}
}

// The scripts give 14 and 9 sales of 98 a Beta(1, 1) prior, so the means that come back are 15/100 and 10/100.
// With BAYESRUN_NEED_SCRIPTS set, a missing interpreter is a failure.
func TestRecipesPassDataFrames(t *testing.T) {
	for _, test := range []struct {
		language, needs string
		programs        []string
		probe           []string
	}{
		// Debian's pandas serves only Debian's Python, which may not be the first on the PATH.
		{"python", "Python with pandas", []string{"python3", "/usr/bin/python3"}, []string{"-c", "import pandas"}},
		{"r", "Rscript", []string{"Rscript"}, []string{"--version"}},
	} {
		t.Run(test.language, func(t *testing.T) {
			t.Parallel()
			block := regexp.MustCompile("(?ms)^```" + test.language + "\n(.*?)^```$").
				FindStringSubmatch(readText(t, "../../docs/recipes.md"))
			if block == nil {
				t.Fatal("the page has no such script")
			}
			found := slices.IndexFunc(test.programs, func(program string) bool {
				return exec.CommandContext(t.Context(), program, test.probe...).Run() == nil
			})
			if found < 0 && os.Getenv("BAYESRUN_NEED_SCRIPTS") != "" {
				t.Fatalf("%s is not installed", test.needs)
			} else if found < 0 {
				t.Skipf("%s is not installed, so its recipe is not run", test.needs)
			}
			script := filepath.Join(t.TempDir(), "recipe")
			must(t, os.WriteFile(script, []byte(block[1]), 0o600))
			printed, err := exec.CommandContext(t.Context(), test.programs[found], script).CombinedOutput()
			if err != nil || !regexp.MustCompile(`(?s)\bnew +0\.15 .*\bold +0\.10 `).Match(printed) {
				t.Errorf("the script prints\n%s\nand ends with the error %v", printed, err)
			}
		})
	}
}

// The picture is the first figure of an example's HTML report, with the report's style sheet put inside it.
// After a change to either, run: go test ./cmd/bayesrun -run Picture -redraw
func TestPictureIsTheReportsOwn(t *testing.T) {
	t.Parallel()
	const path = "../../docs/images/nile.svg"
	page, err := exec.CommandContext(t.Context(), "bayesrun", "run", "../../examples/forecast.bayes", "--format",
		"html").Output()
	must(t, err)
	parts := regexp.MustCompile(`(?s)<style>\n(.*?)</style>.*?<svg ([^>]*)>(.*?</svg>)`).
		FindStringSubmatch(string(page))
	if parts == nil {
		t.Fatal("the report has no figure")
	}
	rules := regexp.MustCompile(`(?ms)^:root \{.*?^\}\n|^@media \(prefers.*?^\}\n|^svg [^\n]*\n`).
		FindAllString(parts[1], -1)
	picture := `<svg width="600" ` + parts[2] + ">\n<style>\n" + strings.Join(rules, "") +
		":root { background: var(--paper); }\n</style>\n" + parts[3] + "\n"
	if *redraw {
		must(t, os.WriteFile(path, []byte(picture), 0o600))
	}
	if readText(t, path) != picture {
		t.Errorf("%s is not what the report draws; run this test with -redraw", path)
	}
}
