package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bayesrun/bayesrun/lang"
)

func (r Runner) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Solve a model:", r.runCommand(), r.testCommand())
	group("Ask more of it:", r.explainCommand(), r.predictCommand(), r.compareCommand(), r.drawsCommand())
	group("Reduce large data:", r.summarizeCommand(), r.sqlCommand())
	group("Write models:", r.newCommand(), r.checkCommand(), r.examplesCommand(), r.rulesCommand(), r.fmtCommand(),
		r.lspCommand())
	root.AddCommand(r.completionCommand())
}

func (r Runner) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "bayesrun",
		Long: `bayesrun gives the exact posterior of a Bayesian model, without MCMC.

Exit status: 0 done; 1 a fault in a model or its data, or a failed expect; 2 wrong usage.`,
		Example: `  bayesrun examples -o examples
  bayesrun run examples
  bayesrun run model.bayes --data measurements.csv -o report.html`,
		Args:          unknownCommand,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	showVersion := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(*cobra.Command, []string) error {
		if *showVersion {
			_, err := fmt.Fprintln(r.Stdout, "bayesrun", version())
			return err
		}
		r.say(root.UsageString())
		return errors.New("name a command")
	}
	root.SetIn(r.Stdin)
	root.SetOut(r.Stdout)
	root.SetErr(r.Stderr)
	root.SetFlagErrorFunc(suggestFlag)
	r.addCommands(root)
	return root
}

func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	names := []string{"--version"}
	for _, command := range root.Commands() {
		names = append(names, command.Name())
	}
	meant, ok := lang.Nearest(args[0], names)
	if filepath.Ext(args[0]) == modelExtension {
		meant, ok = "run "+args[0], true
	}
	if !ok {
		return fmt.Errorf("there is no command %q", args[0])
	}
	return fmt.Errorf("there is no command %q; did you mean 'bayesrun %s'?", args[0], meant)
}

func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if meant, ok := lang.Nearest(unknown.GetSpecifiedName(), names); ok {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return err
}

// release is set by the linker in .ci/release, since the go command knows no version in some checkouts.
var release string

// version is that of the module which holds this package.
func version() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if strings.HasPrefix(reflect.TypeFor[Runner]().PkgPath(), module.Path+"/") {
				return module.Version
			}
		}
	}
	return "(devel)"
}
