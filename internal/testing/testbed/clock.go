package testbed

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

//go:embed testdata/clock.c
var clockSource string

// Clock is a time of day that a test can step, for the servers that run on it.
type Clock struct {
	t               testing.TB
	library, offset string
}

// NewClock gives a clock that is right until it is set.
func NewClock(t testing.TB) *Clock {
	t.Helper()
	return newClock(t, compileClock(t))
}

func newClock(t testing.TB, library string) *Clock {
	t.Helper()
	c := &Clock{t: t, library: library, offset: filepath.Join(t.TempDir(), "offset")}
	c.Set(0)
	return c
}

func compileClock(t testing.TB) (library string) {
	t.Helper()
	needLinux(t)
	library = filepath.Join(t.TempDir(), "clock.so")
	cc := exec.Command(Need(t, "cc"), "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-x", "c", "-o", library, "-", "-ldl")
	cc.Stdin = strings.NewReader(clockSource)
	if output, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return library
}

// Set steps the clock, so that it is this far ahead of the machine's.
func (c *Clock) Set(ahead time.Duration) {
	c.t.Helper()
	file, err := os.OpenFile(c.offset, os.O_WRONLY|os.O_CREATE, 0o600) // it is mapped, so never truncated
	if err == nil {
		err = errors.Join(binary.Write(file, binary.NativeEndian, int64(ahead)), file.Close())
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

// Start is [Start] for a server on this clock, also after its restarts.
func (c *Clock) Start(args ...string) *Server {
	c.t.Helper()
	s := newServer(c.t)
	s.env = c.env()
	return s.start(args)
}

func (c *Clock) env() []string {
	return []string{"LD_PRELOAD=" + c.library, "DIBS_TEST_CLOCK=" + c.offset}
}
