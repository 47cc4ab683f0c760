package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	bg    = context.Background()
	quiet = dibs.Logger(slog.New(slog.DiscardHandler))
)

// The commits that were released with format 1. The first has no index, history or jobs.
const first, second = "265d542", "8258907"

var binaries = map[string]func() (string, error){
	first:  sync.OnceValues(func() (string, error) { return build(first) }),
	second: sync.OnceValues(func() (string, error) { return build(second) }),
}

// build makes the command of a commit, unless the user's cache has it.
func build(commit string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(cache, "dibs-test", "dibs-"+commit)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	source, err := os.MkdirTemp("", "dibs-"+commit)
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(source) }()
	if err := testbed.Checkout(commit, source); err != nil {
		return "", err
	}
	// With the tests' own setting, the dependencies are in the build cache already.
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	partial := binary + "-" + filepath.Base(source)
	compile := exec.Command("go", "build", fmt.Sprint("-race=", race), "-gcflags=./...=-N -l", "-ldflags=-s -w", "-buildvcs=false", "-o", partial, "./cmd/dibs")
	compile.Dir = source
	if out, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return binary, os.Rename(partial, binary)
}

// site is a deployment, with the command of a released commit.
type site struct {
	*testing.T
	commit, binary string
	servers        []*testbed.Server
	rdb            redis.UniversalClient
	checksSlots    bool
}

func newSite(t *testing.T, commit, kind string) *site {
	t.Helper()
	binary, err := binaries[commit]()
	if errors.Is(err, testbed.ErrNoHistory) {
		testbed.Missing(t, testbed.ErrNoHistory.Error())
	}
	s := &site{T: t, commit: commit, binary: must(binary, err)(t), checksSlots: kind == "cluster" || kind == "sharded"}
	switch kind {
	case "server":
		s.servers = append(s.servers, testbed.Start(t).Mature())
	case "cache":
		s.servers = append(s.servers, testbed.Start(t, "--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru").Mature())
	case "sharded":
		server := testbed.Start(t, "--cluster-enabled", "yes", "--rename-command", "cluster", "hidden")
		slots := []any{"hidden", "addslots"}
		for slot := range 16384 {
			slots = append(slots, slot)
		}
		server.Do(slots...)
		testbed.Eventually(t, "it serves", func() bool { return server.Admin.Exists(bg, "a").Err() == nil })
		s.servers = append(s.servers, server)
	case "cluster":
		cluster := testbed.StartCluster(t, 0)
		for _, server := range cluster.Servers {
			server.Do("config", "set", "cluster-node-timeout", 60000) // a busy machine is no failure
		}
		s.servers, s.rdb = cluster.Servers, cluster.Client()
		return s
	}
	s.rdb = s.servers[0].Client()
	return s
}

// onSites runs the test for each "COMMIT KIND".
func onSites(t *testing.T, test func(*site), sites ...string) {
	t.Parallel()
	for _, name := range sites {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			commit, kind, _ := strings.Cut(name, " ")
			test(newSite(t, commit, kind))
		})
	}
}

func (s *site) command(args ...string) *exec.Cmd {
	if s.commit == first { // it takes a cache only if it is told to
		args = append([]string{"--allow-eviction"}, args...)
	}
	cmd := exec.Command(s.binary, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "DIBS_REDIS=" + s.servers[0].URL(), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// try runs the released command, whose arguments have no spaces.
func (s *site) try(line string) (output string, status int) {
	cmd := s.command(strings.Fields(line)...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func (s *site) old(lines ...string) (output string) {
	s.Helper()
	for _, line := range lines {
		var status int
		if output, status = s.try(line); status != 0 {
			s.Fatalf("%s: status %d: %s", line, status, output)
		}
	}
	return output
}

// background starts the released command, and gives what kills it.
func (s *site) background(line string) (kill func()) {
	cmd := s.command(strings.Fields(line)...)
	check(s, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	s.Cleanup(kill)
	return kill
}

// hold has a released `dibs run` take the lock.
func (s *site) hold(flags, name, owner string) (kill func()) {
	s.Helper()
	started := filepath.Join(s.TempDir(), "started")
	script := started + ".sh"
	check(s, os.WriteFile(script, []byte("touch "+started+"; exec sleep 600"), 0o600))
	kill = s.background(fmt.Sprintf("run %s --owner %s %s -- sh %s", flags, owner, name, script))
	testbed.Eventually(s, "the released client holds "+name, func() bool {
		_, err := os.Stat(started)
		return err == nil
	})
	return kill
}

func (s *site) client(opts ...dibs.ClientOption) *dibs.Client { return connect(s, s.rdb, opts...) }

func connect(t testing.TB, rdb redis.UniversalClient, opts ...dibs.ClientOption) *dibs.Client {
	t.Helper()
	locks := must(dibs.New(rdb, append(opts, dibs.NoRestartPause(), quiet)...))(t)
	t.Cleanup(func() { _ = locks.Close() })
	return locks
}

func (s *site) keys(pattern string) (keys []string) {
	for _, server := range s.servers {
		keys = append(keys, server.Keys(pattern)...)
	}
	return keys
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func failure[T any](_ T, err error) error { return err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func wantError(t testing.TB, err, want error, texts ...string) {
	t.Helper()
	lacks := func(text string) bool { return !strings.Contains(err.Error(), text) }
	if !errors.Is(err, want) || slices.ContainsFunc(texts, lacks) {
		t.Fatalf("got error %v, want %v with %q", err, want, texts)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func listed(t testing.TB, locks *dibs.Client, filter dibs.Filter) string {
	t.Helper()
	var names []string
	for lock, err := range locks.List(bg, filter) {
		check(t, err)
		names = append(names, lock.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func state(t testing.TB, locks *dibs.Client, name string) dibs.Lock {
	t.Helper()
	return must(locks.Get(bg, name))(t)[0]
}

// ended gives the holds that have ended, newest first, each as "NAME OWNER OUTCOME".
func ended(t testing.TB, locks *dibs.Client, q dibs.Query) (lines []string) {
	t.Helper()
	q.Ended = true
	for e, err := range locks.History(bg, q) {
		check(t, err)
		lines = append(lines, fmt.Sprint(e.Name, " ", e.Owner, " ", e.Outcome))
	}
	return lines
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%s%04d", prefix, i))
	}
	return names
}
