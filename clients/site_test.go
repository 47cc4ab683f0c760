//go:build unix

// Package clients_test runs the Python, JavaScript and PHP clients against `dibs serve` on Redis.
package clients_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/testbed"
)

const secret = "a secret for the tests of the clients"

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // they mostly wait; the command line still overrides it
	testbed.Main(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// TestClients has the tests share one build of the command, and most of them one Redis.
func TestClients(t *testing.T) {
	bin := t.TempDir()
	out, err := exec.Command("go", "build", "-o", bin, "../cmd/dibs").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	shared := testbed.Start(t)
	run := func(name string, redis *testbed.Server, test func(*site)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, filepath.Join(bin, "dibs"), redis))
		})
	}
	run("NoUpdateIsLostThroughAFlushAndARestart", nil, noUpdateIsLostThroughAFlushAndARestart)
	run("AFlushLetsNoRivalIn", nil, aFlushLetsNoRivalIn)
	run("APeriodRunsOnceAcrossLanguages", shared, aPeriodRunsOnceAcrossLanguages)
	run("EachPackageRunsItsFirstExample", shared, eachPackageRunsItsFirstExample)
	run("APHPShopMovesWithNoSecret", shared, aPHPShopMovesWithNoSecret)
	run("Python", shared, pythonsOwnTests)
	for name, test := range cases {
		for _, client := range languages {
			run(name+"/"+client.name, shared, func(s *site) { test(s, client) })
		}
	}
}

// site is a Redis, a Go program on it, and a service that can be stopped.
type site struct {
	*testing.T
	ctx   context.Context
	redis *testbed.Server
	locks *dibs.Client
	// name is a lock that no other test uses.
	name string

	program, address string
	flags            []string
	service          *process
	// url, token and secret are what workers are given.
	url, token, secret string
	proxyFailed        atomic.Bool
}

var sites atomic.Int64

// newSite starts a Redis of its own if it is given none. The service starts with the first worker.
func newSite(t *testing.T, program string, redis *testbed.Server) *site {
	if redis == nil {
		redis = testbed.Start(t)
	}
	s := &site{T: t, ctx: t.Context(), redis: redis, program: program, address: testbed.FreeAddr(t), secret: secret}
	s.name, s.url = fmt.Sprint("lock-", sites.Add(1)), "http://"+s.address
	s.locks = must(dibs.Open(redis.URL(), dibs.Logger(slog.New(slog.DiscardHandler))))
	t.Cleanup(func() { _ = s.locks.Close() })
	caller := dibshttp.Caller{Owner: "worker", Role: dibshttp.RoleService, Expires: time.Now().Add(time.Hour)}
	s.token = must(must(dibshttp.NewTokens([]byte(secret))).Sign(caller))
	s.eventually("Redis grants locks", func() bool { return s.locks.Ready(s.ctx) == nil })
	return s
}

func (s *site) eventually(what string, done func() bool) {
	s.Helper()
	testbed.Eventually(s, what, done)
}

func (s *site) equal(what string, got, want any) {
	s.Helper()
	if got != want {
		s.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// onSocket has the service listen on a socket alone, and leaves nobody a secret.
func (s *site) onSocket() {
	dir := must(os.MkdirTemp("", "dibs")) // short, as a socket's path must be
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	s.address = "unix:" + filepath.Join(dir, "dibs.sock")
	s.url, s.token, s.secret = s.address, "", ""
}

// serve starts the service, unless it runs.
func (s *site) serve() {
	s.Helper()
	if s.service != nil {
		return
	}
	cmd := exec.Command(s.program, append([]string{"serve", "--redis", s.redis.URL(), "--listen", s.address}, s.flags...)...)
	cmd.Env = []string{"DIBS_SECRET=" + s.secret}
	s.service = s.start(cmd)
	s.eventually("the service listens", func() bool { return strings.Contains(s.service.stderr.String(), `"listening"`) })
}

func (s *site) stopService(signal syscall.Signal) {
	s.Helper()
	s.ok(s.service.cmd.Process.Signal(signal))
	s.service.wait()
	s.service = nil
}

// behindProxy puts a proxy before the service. edit may change each answer, or drop it with an error.
func (s *site) behindProxy(edit func(route string, answer []byte) ([]byte, error)) {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(s.url)))
	proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true}, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(res *http.Response) error {
		answer, err := io.ReadAll(res.Body)
		if err = errors.Join(err, res.Body.Close()); err != nil {
			return err
		}
		answer, err = edit(filepath.Base(res.Request.URL.Path), answer)
		res.Body = io.NopCloser(strings.NewReader(string(answer)))
		res.Header.Del("Content-Length")
		return err
	}
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {
		s.proxyFailed.Store(true)
		panic(http.ErrAbortHandler)
	}
	server := httptest.NewServer(proxy)
	s.Cleanup(server.Close)
	s.url = server.URL
}

// hold takes a lock for the Go program.
func (s *site) hold(name string, opts ...dibs.Option) *dibs.Lease {
	s.Helper()
	lease, err := s.locks.TryAcquire(s.ctx, name, append(opts, dibs.TTL(10*time.Minute))...)
	s.ok(err)
	return lease
}

func (s *site) state(name string) dibs.Lock {
	s.Helper()
	locks, err := s.locks.Get(s.ctx, name)
	s.ok(err)
	return locks[0]
}

// queueBecomes waits until the waiters for the site's lock have these notes, in this order.
func (s *site) queueBecomes(notes ...string) {
	s.Helper()
	s.eventually(fmt.Sprintf("the queue is %q", notes), func() bool {
		return slices.EqualFunc(s.state(s.name).Waiters, notes, func(w dibs.Waiter, note string) bool { return w.Note == note })
	})
}

func (s *site) isFree(name string) {
	s.Helper()
	s.equal("the number of holders of "+name, s.state(name).Held, 0)
}

type process struct {
	site           *site
	cmd            *exec.Cmd
	stdout, stderr testbed.Transcript
	done           chan struct{}
}

func (s *site) start(cmd *exec.Cmd) *process {
	s.Helper()
	p := &process{site: s, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	testbed.EndWithTests(cmd)
	s.ok(cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait()
	}()
	s.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.done
		if s.Failed() {
			s.Logf("%.400q: %v\nstdout: %s\nstderr: %s", cmd.Args, cmd.ProcessState, &p.stdout, &p.stderr)
		}
	})
	return p
}

func (p *process) wait() {
	p.site.Helper()
	select {
	case <-p.done:
	case <-time.After(2 * time.Minute):
		p.site.Fatalf("%.400q does not end", p.cmd.Args)
	}
}

// succeeds gives what the process has printed.
func (p *process) succeeds() string {
	p.site.Helper()
	p.wait()
	p.site.equal("the exit status", p.cmd.ProcessState.ExitCode(), 0)
	return p.stdout.String()
}
