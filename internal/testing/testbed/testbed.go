// Package testbed starts what tests run against: real redis-server processes on
// free loopback ports, alone, replicated, under Sentinel or as a Cluster; a
// [Proxy] that misbehaves; a [Net] of hosts that can be parted; and a [Clock] that
// steps. All of it ends with the test.
package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"
)

var missing sync.Map

// Main runs a package's tests, says which programs they had to do without, and
// fails if goroutines are left over.
func Main(m *testing.M, ignore ...goleak.Option) {
	logging.Disable()
	code := m.Run()
	missing.Range(func(program, _ any) bool {
		notice := fmt.Sprintf("skipped the tests that need %s; `make test` installs it and runs them\n", program)
		fmt.Print(notice)
		// `go test ./...` hides the output of a package that passes.
		if tty, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			_, _ = tty.WriteString(notice)
			_ = tty.Close()
		}
		return true
	})
	if code == 0 {
		// These belong to go-redis, and end by themselves after their client closes.
		ignore = append(ignore,
			goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"),
			goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).dialConn"),
			goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9.(*clusterStateHolder).LazyReload.func1"))
		if err := goleak.Find(ignore...); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}

// Need gives the path of the first of the programs that is installed. If none
// is, the test is skipped, or fails under `make test`.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	Missing(t, programs[0])
	return ""
}

// Missing ends a test that cannot run without something.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("DIBS_TEST_NO_SKIP") != "" {
		t.Fatalf("%s is not installed", what)
	}
	missing.Store(what, true)
	t.Skipf("%s is not installed", what)
}

func needLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux, for its many loopback addresses or LD_PRELOAD")
	}
}

// Eventually fails the test unless done returns true within a time that is
// generous even on a busy machine.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	within(t, 30*time.Second, what, done)
}

func within(t testing.TB, patience time.Duration, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// FreeAddr gives a loopback address that stays the test's, also while nothing
// listens there. The port is below those of outgoing connections, and a UDP
// socket keeps other tests off it. A Cluster node can have the port 10,000 above.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 1000 {
		port := 11000 + rand.IntN(10000)
		reservation, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			continue
		}
		if isFree(port) && isFree(port+busOffset) {
			t.Cleanup(func() { _ = reservation.Close() })
			return loopback(port)
		}
		_ = reservation.Close()
	}
	t.Fatal("no free port")
	return ""
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func isFree(port int) bool {
	listener, err := net.Listen("tcp", loopback(port))
	free := err == nil && listener.Close() == nil
	// A child that was forked meanwhile keeps the listener open until it execs.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return free
}
