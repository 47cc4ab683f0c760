package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// seat is a worker as the run sees it: its host, and its present process.
type seat struct {
	run  *run
	spec spec
	host *testbed.Host
	*process
}

type process struct {
	worker       int
	journal, log string
	cmd          *exec.Cmd
	input        io.WriteCloser
	output       *json.Decoder
	over         Instant
}

// start gives the seat a new process, which waits for orders.
func (s *seat) start() {
	s.run.t.Helper()
	s.spec.Process += mostWorkers
	stem := filepath.Join(s.run.dir, fmt.Sprintf("worker-%d-%d", s.spec.Worker, s.spec.Process/mostWorkers))
	p := &process{worker: s.spec.Worker, journal: stem + ".jsonl", log: stem + ".log"}
	s.spec.Journal = p.journal
	if err := p.start(s.spec); err != nil {
		s.run.t.Fatal(err)
	}
	s.process = p
	s.run.record(func() { s.run.processes = append(s.run.processes, p) })
}

func (p *process) start(sp spec) error {
	program, errProgram := os.Executable()
	encoded, errSpec := json.Marshal(sp)
	log, errLog := os.Create(p.log)
	if err := errors.Join(errProgram, errSpec, errLog, os.WriteFile(p.journal, nil, 0o600)); err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	p.cmd = exec.Command(program)
	// The race detector would otherwise hold up each exit for a second.
	p.cmd.Env = append(os.Environ(), workerVariable+"="+string(encoded), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.cmd.Stderr = log
	testbed.EndWithTests(p.cmd)
	input, errInput := p.cmd.StdinPipe()
	output, errOutput := p.cmd.StdoutPipe()
	p.input, p.output = input, json.NewDecoder(output)
	return errors.Join(errInput, errOutput, p.cmd.Start())
}

// order has the worker do something, and waits until it has.
func (s *seat) order(do, name string) (outcome Outcome) {
	err := json.NewEncoder(s.input).Encode(order{do, name})
	if err == nil {
		err = s.output.Decode(&outcome)
	}
	if err != nil {
		s.died(err)
	}
	return outcome
}

// close has the process close its client and exit.
func (s *seat) close() {
	_ = s.input.Close()
	if err := s.wait(); err != nil {
		s.died(err)
	}
}

func (s *seat) kill() {
	if s.over != 0 {
		return
	}
	s.signal(syscall.SIGKILL)
	if err := s.wait(); s.cmd.ProcessState.Exited() {
		s.died(err) // by itself, before the signal
	}
}

func (p *process) wait() error {
	err := p.cmd.Wait()
	p.over = now()
	return err
}

func (s *seat) signal(sig syscall.Signal) {
	if err := s.cmd.Process.Signal(sig); err != nil {
		s.died(err)
	}
}

func (s *seat) died(err error) {
	log, _ := os.ReadFile(s.log)
	s.run.t.Errorf("worker %d failed: %v\n%s", s.worker, err, log)
}
