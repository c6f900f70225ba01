// Package cli is the strand command. Each command parses, calls the library and prints.
package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/strand/strand/cmd/strand/internal/console"
)

const defaultTimeout = 10 * time.Second

// An app is one run of the command: its common flags, streams and connections.
type app struct {
	zk, cluster    string
	timeout        time.Duration
	timeoutGiven   func() bool
	sessionTimeout time.Duration
	isDaemon       bool
	json           bool
	logLevel       string
	security       security

	out, errOut *console.Console
	log         *zap.Logger
	open        []io.Closer
}

// Main runs the command on the process's arguments, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{out: console.New(os.Stdout), errOut: console.New(os.Stderr), log: zap.NewNop()}
	defer a.disconnect()
	root := a.root()
	root.SetArgs(shieldComments(root, os.Args[1:]))
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(ctx, cmd, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "strand",
		Short: "Inspect, change and join Apache Helix clusters",
		Long: `Strand inspects and changes Apache Helix clusters, and runs members of them.
It works alike on clusters run by Java and by Go. With no cluster at hand, start with "strand dev".

Exit codes: 0 complete, 1 failure, 2 wrong usage, 3 partial answer, 4 the answer is no.`,
		Example: `  strand dev --samples
  export STRAND_ZK=zk1:2181,zk2:2181/prod STRAND_CLUSTER=east
  strand status`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.prepare,
	}
	a.commonFlags(root)
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	cobra.EnableCommandSorting = false
	section("Look",
		a.status(), a.replicas(), a.capabilities(), a.route(), a.query(), a.watch(), a.dump(), a.export())
	section("Deploy", a.canStop(), a.wait(), a.holdVerbs(), a.reset(), a.recover())
	section("Change",
		a.clusterVerbs(), a.instanceVerbs(), a.resourceVerbs(), a.modelVerbs(),
		a.tableVerbs(), a.segmentVerbs(), a.remoteVerbs(), a.apply(), a.restore())
	section("Run", a.dev(), a.participant(), a.controller(), a.serve(), a.broker())
	root.InitDefaultCompletionCmd()
	finish(root)
	checkHelpTopic(root)
	a.versionFlag(root)
	return root
}

// checkHelpTopic makes an unknown topic wrong usage, where cobra would exit 0.
func checkHelpTopic(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // It has just been added.
	help.Example = examples("help resource add")
	help.Args = func(_ *cobra.Command, args []string) error {
		if topic, rest, _ := root.Find(args); len(rest) > 0 && topic.HasSubCommands() {
			return wantVerb(topic, rest)
		}
		return nil
	}
}

// versionFlag stands in for cobra's, which knows nothing of --json.
func (a *app) versionFlag(root *cobra.Command) {
	asked := root.Flags().BoolP("version", "v", false, "print strand's version")
	otherwise := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if !*asked {
			return otherwise(cmd, args)
		}
		a.print(map[string]string{"version": version()}, func() { a.out.Linef("strand version %s", version()) })
		return nil
	}
}

func (a *app) commonFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.zk, "zk", "",
		"ZooKeeper's `CONNECT` string, such as zk1:2181,zk2:2181/prod (default $STRAND_ZK)")
	flags.StringVar(&a.cluster, "cluster", "", "the Helix cluster's `NAME` (default $STRAND_CLUSTER)")
	flags.Var(positive(&a.timeout, defaultTimeout), "timeout", "how long to wait for any one cluster")
	a.timeoutGiven = func() bool { return flags.Changed("timeout") }
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.StringVar(&a.logLevel, "log-level", "", "log to standard error from `LEVEL` up: debug, info, warn or error")
	a.security.flags(root)
	_ = root.RegisterFlagCompletionFunc("cluster", a.completeClusters)
	choices(root, "log-level", "debug", "info", "warn", "error")
}

// prepare settles the common flags, once they are parsed.
func (a *app) prepare(cmd *cobra.Command, _ []string) (err error) {
	a.zk = strings.TrimSpace(cmp.Or(a.zk, os.Getenv("STRAND_ZK")))
	a.cluster = strings.TrimSpace(cmp.Or(a.cluster, os.Getenv("STRAND_CLUSTER")))
	if level := cmp.Or(a.logLevel, cmd.Annotations[defaultLogLevel]); level != "" {
		a.log, err = newLogger(level)
	}
	return err
}

// finish gives a tree of commands what they all share.
func finish(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		finish(sub)
	}
	if cmd.ValidArgsFunction != nil {
		cmd.ValidArgsFunction = whereItFits(cmd.ValidArgsFunction)
	} else if cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	run := cmd.RunE
	if run == nil {
		// Cobra would answer a mistyped verb with help and exit 0.
		cmd.Args = cobra.ArbitraryArgs
		cmd.RunE = wantVerb
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := run(cmd, args); err != nil {
			return runError{err}
		}
		return nil
	}
}

func wantVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.SetOut(os.Stderr)
		if err := cmd.Help(); err != nil {
			return err
		}
		return exitUsage
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usagef("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usagef("unknown command %q", args[0])
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// print prints an answer: as JSON if that was asked for, and else by forPeople.
func (a *app) print(answer any, forPeople func()) {
	if a.json {
		a.out.JSON(answer)
	} else {
		forPeople()
	}
}

func (a *app) warnf(format string, args ...any) {
	a.errOut.Tonef(console.Warning, "strand: "+format, args...)
}
