//go:build unix

package cli_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
	"github.com/dibs/dibs/internal/wire"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // they mostly wait; the command line still overrides it
	// Under nohup or in a shell's background, commands would inherit these as ignored.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	testbed.Main(m)
}

// TestBinary runs each Test method of [user]. They share one build, and one
// server that is past the pause that follows its first use.
func TestBinary(t *testing.T) {
	t.Parallel()
	server, bin := testbed.Start(t), t.TempDir()
	build(t, bin, "-ldflags", "-X main.version=v9.8.7", "../../cmd/dibs")
	first := &user{T: t, url: server.URL(), bin: bin, dir: bin, lock: "first"}
	first.run("true").exits(0)
	for method := range reflect.TypeFor[*user]().Methods() {
		if name, ok := strings.CutPrefix(method.Name, "Test"); ok {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				u := &user{T: t, server: server, url: server.URL(), bin: bin, dir: t.TempDir(), lock: name}
				method.Func.Call([]reflect.Value{reflect.ValueOf(u)})
			})
		}
	}
}

// build compiles a program into dir, with the race detector if the tests have it.
func build(t *testing.T, dir string, args ...string) {
	t.Helper()
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append([]string{"-race"}, args...)
	}
	if out, err := exec.Command("go", append([]string{"build", "-o", dir}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// user has a directory and a lock name of their own, and dibs on their PATH.
type user struct {
	*testing.T
	server              *testbed.Server
	url, bin, dir, lock string
	env                 []string
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.WaitDelay = u.dir, time.Second
	cmd.Env = []string{
		"PATH=" + u.bin + ":" + os.Getenv("PATH"), "DIBS_REDIS=" + u.url, "L=" + u.lock, "HOME=" + u.dir,
		"TERM=xterm", "PS1=prompt> ", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
	cmd.Env = append(cmd.Env, u.env...)
	return cmd
}

type process struct {
	u              *user
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr testbed.Transcript
	done           chan struct{}
}

// start gives the process a session of its own, away from any terminal of the tests.
func (u *user) start(cmd *exec.Cmd) *process {
	u.Helper()
	p := &process{u: u, cmd: cmd, done: make(chan struct{})}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: cmd.Stdin != nil}
	if cmd.Stdin == nil {
		p.stdin, _ = cmd.StdinPipe()
		cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	}
	u.must(cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait()
	}()
	u.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.done
		if u.Failed() {
			u.Logf("%q: %v\nstdout: %s\nstderr: %s", cmd.Args, cmd.ProcessState, &p.stdout, &p.stderr)
		}
	})
	return p
}

func (u *user) dibs(args ...string) *process {
	return u.start(u.command(filepath.Join(u.bin, "dibs"), args...))
}

func (u *user) sh(script string) *process { return u.start(u.command("sh", "-c", script)) }

// run is `dibs run` of a shell script under the user's lock.
func (u *user) run(script string, flags ...string) *process {
	return u.dibs(slices.Concat([]string{"run"}, flags, []string{u.lock, "--", "sh", "-c", script})...)
}

// hold holds the user's lock until the process's stdin is closed.
func (u *user) hold(flags ...string) *process {
	u.Helper()
	return u.run("echo ready; cat", flags...).prints("ready")
}

func (u *user) state() wire.Lock {
	u.Helper()
	return decode[wire.Locks](u, u.dibs("show", u.lock, "--json").exits(0).stdout.String()).Locks[0]
}

func (u *user) fence() string { return fmt.Sprint(*u.state().Holders[0].Fence) }

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) equal(what string, got, want any) {
	u.Helper()
	if got != want {
		u.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}

func (u *user) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(data)
}

func decode[T any](u *user, text string) (value T) {
	u.Helper()
	u.must(json.Unmarshal([]byte(text), &value))
	return value
}

func (p *process) exits(status int) *process {
	p.u.Helper()
	select {
	case <-p.done:
	case <-time.After(3 * time.Minute): // on an overloaded host, dibs tries Redis for two
		p.u.Fatalf("%q does not end", p.cmd.Args)
	}
	p.u.equal(fmt.Sprintf("the status of %q", p.cmd.Args), p.cmd.ProcessState.ExitCode(), status)
	return p
}

func (p *process) shows(b *testbed.Transcript, texts []string) *process {
	p.u.Helper()
	for _, text := range texts {
		testbed.Eventually(p.u, fmt.Sprintf("%q writes %q", p.cmd.Args, text), func() bool { return strings.Contains(b.String(), text) })
	}
	return p
}

// prints and says wait for the texts on stdout and on stderr.
func (p *process) prints(texts ...string) *process { p.u.Helper(); return p.shows(&p.stdout, texts) }
func (p *process) says(texts ...string) *process   { p.u.Helper(); return p.shows(&p.stderr, texts) }

func (p *process) omits(texts ...string) *process {
	p.u.Helper()
	for _, text := range texts {
		if strings.Contains(p.stdout.String()+p.stderr.String(), text) {
			p.u.Fatalf("%q wrote %q", p.cmd.Args, text)
		}
	}
	return p
}

func (p *process) signal(sig syscall.Signal) *process {
	p.u.Helper()
	p.u.must(p.cmd.Process.Signal(sig))
	return p
}

func (p *process) finish() *process {
	_ = p.stdin.Close()
	return p
}
