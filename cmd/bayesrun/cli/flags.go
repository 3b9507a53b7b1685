package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/runtime"
)

// parsedFlag is a flag whose parser words its own errors.
type parsedFlag struct {
	shown string // the default, for --help
	parse func(text string) error
}

func (f parsedFlag) String() string        { return f.shown }
func (f parsedFlag) Set(text string) error { return f.parse(text) }
func (f parsedFlag) Type() string          { return "string" }

// repeatable is a flag that adds to a list. pflag's own sets up a CSV writer for each, just to show its default.
type repeatable struct{ list *[]string }

func (f repeatable) String() string { return "" }
func (f repeatable) Type() string   { return "stringArray" } // by which completion offers it again
func (f repeatable) Set(text string) error {
	*f.list = append(*f.list, text)
	return nil
}

// outputFlags say where results go, and in what form.
type outputFlags struct {
	path    string
	format  report.Format
	formats []report.Format // that the command can write, the default first
}

func (f *outputFlags) addTo(command *cobra.Command, formats []report.Format) {
	f.formats = formats
	names := make([]string, len(formats))
	for i, format := range formats {
		names[i] = string(format)
	}
	choices := strings.Join(names, ", ")
	command.Flags().Var(parsedFlag{parse: func(text string) error {
		if f.format = report.Format(text); !slices.Contains(formats, f.format) {
			return fmt.Errorf("%s writes %s", command.Name(), choices)
		}
		return nil
	}}, "format", "write `FORMAT`: "+choices+" (default by -o's extension, else "+names[0]+")")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	command.Flags().StringVarP(&f.path, "output", "o", "", "write to `FILE`, whole or not at all")
}

// chosen is the format that was asked for, or else the one that the file's extension stands for.
func (f *outputFlags) chosen() (report.Format, error) {
	if f.format != "" {
		return f.format, nil
	}
	format, ok := report.FormatOfFile(f.path)
	if !ok {
		return f.formats[0], nil
	}
	if !slices.Contains(f.formats, format) {
		return "", usagef("this command does not write %s; use another name than %s, or --format %s", format, f.path,
			f.formats[0])
	}
	return format, nil
}

// modelFlags are shared by the commands that read models.
type modelFlags struct {
	output    outputFlags
	data      []string
	summaries []string
	options   runtime.Options
	sweep     []report.Sweep
	lines     []string // of the model, if -e gives it
	strict    bool
}

func (f *modelFlags) addDataFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.Var(repeatable{&f.data}, "data",
		"read data from `FILE` or a folder, in place of the model's data statements; - is standard input (repeatable)")
	flags.StringVar(&f.options.Read.Encoding, "encoding", "",
		"`NAME` of the data's encoding, such as shift_jis or windows-1252 (default UTF-8)")
	flags.StringVar(&f.options.Read.Sheet, "sheet", "", "`NAME` of the workbook's sheet to read")
	flags.Var(repeatable{&f.options.Read.Missing}, "missing",
		"read `TEXT` as a missing value, in place of NA and the like (repeatable)")
}

func (f *modelFlags) addTo(command *cobra.Command, formats []report.Format) {
	f.addDataFlags(command)
	flags := command.Flags()
	f.options.Level = 0.95
	flags.VarP(repeatable{&f.lines}, "eval", "e",
		"take `TEXT` as the model, in place of a file (repeatable, for more lines)")
	flags.Var(repeatable{&f.summaries}, "summary",
		"take earlier rows from `FILE`, made by summarize or by the query of sql (repeatable)")
	flags.BoolVar(&f.options.Again, "again", false, "let rows that a summary already has count once more")
	flags.Var(parsedFlag{parse: f.parseSet}, "set", "override a value, as `name=value` (repeatable)")
	flags.Var(parsedFlag{parse: f.parseSweep}, "sweep", "give one result for each value in `name=1,10,100`")
	flags.Var(parsedFlag{parse: f.parseShow}, "show", "report just the names `a,b`")
	flags.Var(parsedFlag{"0.95", f.parseLevel}, "level", "probability `P` that an interval holds")
	flags.Var(parsedFlag{"equal", f.parseInterval}, "interval",
		"`KIND` of interval: equal for equal tails, or hdi for the shortest")
	flags.BoolVar(&f.options.Exact, "exact", false, "refuse all but closed forms")
	flags.BoolVar(&f.strict, "strict", false, "fail on any warning")
	flags.BoolVar(&f.options.LOO, "loo", false, "add the leave-one-out score")
	if slices.Contains([]string{"run", "predict", "draws"}, command.Name()) {
		flags.BoolVar(&f.options.Prior, "prior", false,
			"ignore the observed values, to see what the priors alone imply")
	}
	flags.Var(parsedFlag{parse: f.parseSeed}, "seed", "seed random draws with the whole number `N` (default 0)")
	f.output.addTo(command, formats)
}

func (f *modelFlags) parseLevel(text string) error {
	level, err := strconv.ParseFloat(text, 64)
	if err != nil || !(level > 0 && level < 1) {
		return errors.New("a level lies between 0 and 1, such as 0.95")
	}
	f.options.Level = level
	return nil
}

func (f *modelFlags) parseInterval(text string) error {
	if f.options.HDI = text == "hdi"; !f.options.HDI && text != "equal" {
		return errors.New("an interval is equal, with equal tails, or hdi, the shortest")
	}
	return nil
}

func (f *modelFlags) parseSeed(text string) (err error) {
	if f.options.Seed, err = strconv.ParseUint(text, 10, 64); err != nil {
		return errors.New("a seed is a whole number, 0 or more")
	}
	return nil
}

func (f *modelFlags) parseShow(text string) error {
	names := splitOutsideBrackets(text, ',')
	if slices.Contains(names, "") {
		return errors.New("write names with commas between them, such as mu,tau")
	}
	f.options.Show = append(f.options.Show, names...)
	return nil
}

func (f *modelFlags) parseSet(text string) error {
	setting, err := f.parseSetting(text, "mu0=1.9")
	f.options.Set = append(f.options.Set, setting)
	return err
}

func (f *modelFlags) parseSweep(text string) error {
	const example = "tau0=1,10,100"
	if f.sweep != nil {
		return errors.New("only one name can be swept")
	}
	setting, err := f.parseSetting(text, example)
	if err != nil {
		return err
	}
	for _, value := range splitOutsideBrackets(setting.Value, ',') {
		if value == "" {
			return errors.New("a value is empty; write it as in " + example)
		}
		f.sweep = append(f.sweep, report.Sweep{Name: setting.Name, Value: value})
	}
	return nil
}

// parseSetting reads name=value, for a name that no other flag has given a value.
func (f *modelFlags) parseSetting(text, example string) (runtime.Setting, error) {
	parts := splitOutsideBrackets(text, '=')
	setting := runtime.Setting{Name: parts[0], Value: strings.Join(parts[1:], "=")}
	if setting.Name == "" || setting.Value == "" {
		return setting, errors.New("write a name, = and a value, as in " + example)
	}
	named := func(other runtime.Setting) bool { return other.Name == setting.Name }
	if slices.ContainsFunc(f.options.Set, named) || f.sweep != nil && f.sweep[0].Name == setting.Name {
		return setting, fmt.Errorf("%s is given a value twice", setting.Name)
	}
	return setting, nil
}

// splitOutsideBrackets splits text at each separator that is not in brackets or quotes, and trims the parts.
func splitOutsideBrackets(text string, separator rune) []string {
	var parts []string
	var quote rune
	start, depth := 0, 0
	for at, r := range text {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '`':
			quote = r
		case r == '[' || r == '(':
			depth++
		case r == ']' || r == ')':
			depth--
		case r == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(text[start:at])), at+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

// between checks the number of a command's arguments, which are described as wanted.
func between(least, most int, wanted string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("%s needs %s", command.Name(), wanted)
		case len(args) > most:
			return fmt.Errorf("%s takes %s, so %q is one too many", command.Name(), wanted, args[most])
		}
		return nil
	}
}

func oneModel() cobra.PositionalArgs { return between(1, 1, "one model file") }
func someModels() cobra.PositionalArgs {
	return between(1, math.MaxInt, "a model file or a folder of them")
}
