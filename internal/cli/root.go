// Package cli is the dibs command, one file a subcommand. It uses only the public
// API of package dibs.
package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/child"
)

// app is one run of the program: its global flags, and what it has opened.
type app struct {
	stdout, stderr io.Writer
	// results takes JSON, errors included. It is stdout, unless that belongs to a child.
	results io.Writer
	// logger takes the library's warnings. A command may replace it before it connects.
	logger *slog.Logger

	flags                  *pflag.FlagSet
	redis                  string
	tlsCA, tlsCert, tlsKey string
	namespace, keyPrefix   string
	replicas               int
	allowEviction, json    bool
	numericOwners          bool

	quiet         bool   // say nothing of waits and skipped runs
	signalled     bool   // the exit status stands for a signal
	parsed        bool   // the command line was understood
	redisAddr     string // with no password
	closers       []io.Closer
	waitLineShown atomic.Bool // stderr ends in a wait line, with no newline
}

// The headings under which help lists the commands.
const (
	groupHold    = "hold"
	groupInspect = "inspect"
	groupServe   = "serve"
)

func (a *app) commands() []*cobra.Command {
	return slices.Concat(
		inGroup(groupHold, a.runCommand(), a.acquireCommand(), a.claimCommand(), a.renewCommand(), a.releaseCommand(), a.checkCommand()),
		inGroup(groupInspect, a.lsCommand(), a.showCommand(), a.watchCommand(), a.historyCommand(), a.topCommand(), a.jobsCommand(),
			a.forgetCommand(), a.cancelCommand(), a.takeOverCommand(), a.breakCommand(), a.retentionCommand(), a.doctorCommand(), a.migrateCommand()),
		inGroup(groupServe, a.devCommand(), a.serveCommand(), a.tokenCommand()),
	)
}

// otherToolsWords are what someone may type in place of each command.
var otherToolsWords = map[string][]string{
	"run":     {"lock", "exec", "flock", "with"},
	"acquire": {"lock", "hold", "take"},
	"claim":   {"lock", "hold", "take", "reserve"},
	"renew":   {"extend", "refresh", "touch"},
	"release": {"unlock", "free"},
	"ls":      {"status", "ps", "locks"},
	"show":    {"status", "get", "info", "inspect", "describe", "who", "queue"},
	"cancel":  {"dequeue", "abort"},
	"jobs":    {"status", "cron"},
	"history": {"log", "logs"},
	"break":   {"unlock", "force-unlock", "kill", "rm", "delete"},
	"doctor":  {"status", "ping", "health"},
}

func inGroup(group string, commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.GroupID = group
	}
	return commands
}

// Main runs the program and returns its exit status. A command's context ends at
// the first INT, TERM, HUP or QUIT.
func Main(version string, args []string) int {
	if child.Guard() {
		return 0
	}
	logging.Disable()
	a := &app{stdout: os.Stdout, stderr: os.Stderr, results: os.Stdout}
	status := a.execute(version, args)
	if a.signalled && status == exitInterrupted {
		child.DieOfInterrupt()
	}
	return status
}

func (a *app) execute(version string, args []string) int {
	a.logger = slog.New(warnings{a: a})
	ctx, stop := interruptible(context.Background())
	defer stop()
	defer a.close()

	root := a.root(version)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.parsed && !errors.Is(err, dibs.ErrInvalid) {
		_ = readVariables(a.flags) // for DIBS_JSON
		err = a.misuse(cmd, args, err)
	}
	return a.report(ctx, err)
}

func (a *app) root(version string) *cobra.Command {
	build, _ := debug.ReadBuildInfo()
	root := &cobra.Command{
		Use:   "dibs",
		Short: "Distributed locks on Redis, for programs and for people",
		Long: `Distributed locks on Redis, for programs and for people.

A duration is 90s, 5m, 1h30m, 2d, 1w or a bare number of seconds.
A flag overrides the variable that is shown beside it. DIBS_REDIS_FILE names a file that holds the URL.
Exit status: 64 invalid input, 69 Redis unavailable or unsafe, 75 busy, 76 lost or not held.`,
		Example: `  dibs run backup -- ./backup.sh     # one at a time, across hosts
  dibs claim order/9 --owner ada     # hold a record for a person
  dibs ls                            # who holds what
  dibs history backup                # who held it, and how that ended
  dibs doctor                        # is this Redis safe for locks?`,
		Version:       versionOf(version, build),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	a.addGlobalFlags(root)
	titles := map[string]string{groupHold: "Hold locks:", groupInspect: "Inspect and repair:", groupServe: "Serve HTTP:"}
	for _, cmd := range a.commands() {
		if !root.ContainsGroup(cmd.GroupID) {
			root.AddGroup(&cobra.Group{ID: cmd.GroupID, Title: titles[cmd.GroupID]})
		}
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			a.parsed = true
			if err := readVariables(cmd.Flags()); err != nil {
				return err
			}
			return run(cmd, args)
		}
		cmd.Flags().SortFlags = false
		cmd.SuggestFor = otherToolsWords[cmd.Name()]
		root.AddCommand(cmd)
	}
	root.AddCommand(versionCommand())
	refuseUnknownTopics(root)
	return root
}

func (a *app) addGlobalFlags(root *cobra.Command) {
	f := root.PersistentFlags()
	f.StringVar(&a.redis, "redis", "", "`URL` or host:port of Redis (default "+defaultRedis+")")
	f.StringVar(&a.tlsCA, "tls-ca", "", "PEM `FILE` of the private CA to trust")
	f.StringVar(&a.tlsCert, "tls-cert", "", "PEM `FILE` of a client certificate")
	f.StringVar(&a.tlsKey, "tls-key", "", "PEM `FILE` of its key")
	f.StringVar(&a.namespace, "namespace", "dibs", "`TEXT` that every key and channel starts with")
	f.StringVar(&a.keyPrefix, "key-prefix", "", "`TEXT` before a name in its lock key (default <namespace>:lock:)")
	f.Var(decimal(&a.replicas), "replicas", "count a grant once `N` replicas have it (default all)")
	f.BoolVar(&a.allowEviction, "allow-eviction", false, "accept a Redis that may evict a held lock")
	f.BoolVar(&a.numericOwners, "numeric-owners", false, "store an owner that is an integer as a number, for PHP code that shares the locks")
	f.Bool("exact-names", false, "accept a name with a space at one end, or an invisible character")
	f.BoolVar(&a.json, "json", false, "print JSON, errors included")
	addVariables(f)
	a.flags = f
}

// refuseUnknownTopics makes usage errors of `help typo` and `completion typo`,
// which cobra answers with help and success.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

// closeTime lets a client repeat a release that Redis has not confirmed. After a signal there is
// only hurriedCloseTime. Both keep a connection that is stuck from holding up the exit.
const closeTime, hurriedCloseTime = 5 * time.Second, 2 * time.Second

// close also leaves any queue.
func (a *app) close() {
	closed := make(chan error, 1)
	go func() {
		var err error
		for _, c := range slices.Backward(a.closers) {
			err = errors.Join(err, c.Close())
		}
		closed <- err
	}()
	patience := closeTime
	if a.signalled {
		patience = hurriedCloseTime
	}
	select {
	case err := <-closed:
		if errors.Is(err, dibs.ErrUnavailable) {
			a.logger.Warn(err.Error())
		}
	case <-time.After(patience):
	}
}
