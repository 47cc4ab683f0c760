package testbed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// Server is one redis-server process. DIBS_TEST_REDIS_SERVER picks the program.
type Server struct {
	Addr string
	Dir  string
	// Admin goes straight to the server, as its default user.
	Admin *redis.Client
	// Host is nil unless the server is on a [Net].
	Host *Host

	t         testing.TB
	args, env []string
	nextArgs  []string // for the next start alone
	doors     []*door
	cmd       *exec.Cmd
	exited    chan struct{}
}

// Start starts a server that saves nothing unless it is told to. args are as on
// its command line.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return newServer(t).start(args)
}

func (s *Server) start(args []string) *Server {
	s.t.Helper()
	s.args = append(s.args, "--save", "", "--repl-diskless-sync-delay", "0")
	s.args = append(s.args, args...)
	s.Restart()
	return s
}

func newServer(t testing.TB) *Server {
	t.Helper()
	program := Need(t, cmp.Or(os.Getenv("DIBS_TEST_REDIS_SERVER"), "redis-server"))
	s := &Server{t: t, Addr: FreeAddr(t), Dir: t.TempDir()}
	s.args = []string{program, "--port", s.Port(), "--bind", "127.0.0.1", "--dir", s.Dir, "--logfile", "redis.log"}
	s.Admin = Client(t, &redis.Options{Addr: s.Addr, MaxRetries: -1, DialerRetries: 1, PoolSize: 1000})
	t.Cleanup(s.Kill)
	return s
}

// Client makes a client that is closed with the test.
func Client(t testing.TB, opt *redis.Options) *redis.Client {
	rdb := redis.NewClient(opt)
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// Client makes a client with go-redis's defaults.
func (s *Server) Client() *redis.Client { return Client(s.t, &redis.Options{Addr: s.Addr}) }

// URL gives the server's redis:// URL.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Port gives the port of Addr.
func (s *Server) Port() string {
	_, port, _ := net.SplitHostPort(s.Addr)
	return port
}

func (s *Server) isRedis6() bool {
	version, _ := exec.Command(s.args[0], "--version").Output()
	return strings.Contains(string(version), " v=6.")
}

// IP gives the host of Addr.
func (s *Server) IP() string {
	ip, _, _ := net.SplitHostPort(s.Addr)
	return ip
}

// Restart kills the server if it runs, starts it on what it last saved, and waits
// until it has loaded that.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.launch(s.nextArgs)
	Eventually(s.t, "the server has loaded", func() bool { return !redis.IsLoadingError(s.Admin.Ping(context.Background()).Err()) })
	if s.nextArgs != nil {
		s.nextArgs = nil
		s.FinishLoading()
	}
}

// launch starts the process, and waits until it answers.
func (s *Server) launch(moreArgs []string) {
	s.t.Helper()
	cmd, exited := exec.Command(s.args[0], slices.Concat(s.args[1:], moreArgs)...), make(chan struct{})
	var output strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = s.Dir, &output, &output, append(os.Environ(), s.env...)
	EndWithTests(cmd)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.cmd, s.exited = cmd, exited
	Eventually(s.t, "the server answers", func() bool {
		select {
		case <-exited:
			log, _ := os.ReadFile(filepath.Join(s.Dir, "redis.log"))
			s.t.Fatalf("the server ended:\n%s%s", output.String(), log)
		default:
		}
		err := s.Admin.Ping(context.Background()).Err()
		return err == nil || redis.IsAuthError(err) || redis.IsMasterDownError(err) || redis.IsLoadingError(err)
	})
	for _, d := range s.doors {
		d.open()
	}
}

// Kill ends the server at once, as a crash would.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		<-s.exited
		s.cmd = nil
	}
	if s.Host != nil && !s.Host.lost.Load() {
		for _, d := range s.doors {
			d.refuse()
		}
	}
}

// Freeze stops the process, which keeps its connections open.
func (s *Server) Freeze() { s.signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (s *Server) Thaw() { s.signal(syscall.SIGCONT) }

func (s *Server) signal(sig os.Signal) {
	if err := s.cmd.Process.Signal(sig); err != nil {
		s.t.Error(err)
	}
}

// Do runs a command that must succeed. A missing value is nil.
func (s *Server) Do(args ...any) any {
	s.t.Helper()
	reply, err := s.Admin.Do(context.Background(), args...).Result()
	if err != nil && err != redis.Nil { //nolint:errorlint // go-redis returns it bare
		s.t.Fatalf("%v: %v", args, err)
	}
	return reply
}

// Keys lists the keys that match the pattern.
func (s *Server) Keys(pattern string) []string {
	s.t.Helper()
	keys, err := s.Admin.Keys(context.Background(), pattern).Result()
	if err != nil {
		s.t.Fatal(err)
	}
	return keys
}

// Info gives one field of INFO, or "" if the server does not answer.
func (s *Server) Info(field string) string {
	for line := range strings.Lines(s.Admin.Info(context.Background(), "all").Val()) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Mature spares clients the pause that they make on a server that is new to its
// locks, by writing a record in which that is long over. It is for a server outside
// a Cluster, the default namespace and the database 0.
func (s *Server) Mature() *Server {
	s.t.Helper()
	s.Do("set", "dibs:sys:server", fmt.Sprintf(`{"epoch":"1","server":%q,"term":0,"began":1,"opens":1}`, s.Info("run_id")))
	return s
}

// startBeside starts another server: on a new host, if this one is on a Net.
func (s *Server) startBeside(args ...string) *Server {
	s.t.Helper()
	if s.Host != nil {
		return s.Host.net.Host().Start(args...)
	}
	return Start(s.t, args...)
}

// Follow makes the server a replica of primary.
func (s *Server) Follow(primary *Server) {
	s.t.Helper()
	s.Do("replicaof", primary.IP(), primary.Port())
}

// Replica starts a replica, and waits until it acknowledges writes.
func (s *Server) Replica(args ...string) *Server {
	s.t.Helper()
	return s.replicaAt(s.Addr, args...)
}

func (s *Server) replicaAt(addr string, args ...string) *Server {
	s.t.Helper()
	ip, port, _ := net.SplitHostPort(addr)
	before, _ := strconv.Atoi(s.Info("connected_slaves"))
	replica := s.startBeside(append([]string{"--replicaof", ip, port}, args...)...)
	s.AwaitReplicas(before + 1)
	return replica
}

// AwaitReplicas waits until n replicas acknowledge writes. One that INFO calls
// online may not do so for up to a second.
func (s *Server) AwaitReplicas(n int) {
	s.t.Helper()
	Eventually(s.t, "the replicas acknowledge", func() bool { return s.hasReplicas(n) })
}

func (s *Server) hasReplicas(n int) bool {
	// This comes first, since WAIT also counts a replica that came online after the write.
	for i := range n {
		if replica := s.Info("slave" + strconv.Itoa(i)); !strings.Contains(replica, "state=online") {
			return false
		}
	}
	ctx, pipe := context.Background(), s.Admin.Pipeline()
	pipe.ScriptLoad(ctx, "return 1") // replicated before 7.0
	pipe.Publish(ctx, "testbed", "") // replicated outside a Cluster
	acknowledged := pipe.Do(ctx, "wait", n, (100 * time.Millisecond).Milliseconds())
	_, _ = pipe.Exec(ctx)
	count, _ := acknowledged.Int()
	return count >= n
}
