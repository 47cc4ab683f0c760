package dibshttp_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs"
)

func (s *service) lease(name, owner string, opts ...dibs.Option) *dibs.Lease {
	s.t.Helper()
	lease, err := s.locks.Acquire(bg, name, append(opts, dibs.Owner(owner))...)
	noError(s.t, err)
	return lease
}

// queue has the owners wait for a lock that has no queue yet, in this order. It tells who has got it.
func (s *service) queue(name string, owners ...string) <-chan string {
	s.t.Helper()
	granted := make(chan string, len(owners))
	ctx, leave := context.WithCancel(bg)
	var waits sync.WaitGroup
	s.t.Cleanup(func() { leave(); waits.Wait() })
	for i, owner := range owners {
		waits.Go(func() {
			if _, err := s.locks.Claim(ctx, name, owner, dibs.TTL(10*time.Minute), dibs.Wait(dibs.Forever)); err == nil {
				granted <- owner
			}
		})
		s.awaitWaiting(name, i+1)
	}
	return granted
}

// holders gives the owners who hold a lock, with spaces between.
func (s *service) holders(name string) string {
	s.t.Helper()
	locks, err := s.locks.Get(bg, name)
	noError(s.t, err)
	var owners []string
	for _, h := range locks[0].Holders {
		owners = append(owners, h.Owner)
	}
	slices.Sort(owners)
	return strings.Join(owners, " ")
}

type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprint("exit status ", int(e)) }
func (e exitStatus) ExitCode() int { return int(e) }

// runJob runs a job to its end.
func (s *service) runJob(name string, work func() error, opts ...dibs.Option) {
	s.t.Helper()
	var want error
	err := s.locks.Do(bg, name, func(context.Context, int64) error { want = work(); return want }, append(opts, dibs.Job(), dibs.Owner("cron"))...)
	if !errors.Is(err, want) {
		s.t.Fatalf("the job ended with %v, want %v", err, want)
	}
}

// refusedRun tries a job whose lock is held.
func (s *service) refusedRun(name string) {
	s.t.Helper()
	err := s.locks.Do(bg, name, func(context.Context, int64) error { return nil }, dibs.Job(), dibs.Owner("cron-2"), dibs.Wait(0))
	if !errors.Is(err, dibs.ErrBusy) {
		s.t.Fatalf("the job ended with %v, want it refused", err)
	}
}

// background runs f until the test ends.
func (s *service) background(f func(context.Context)) {
	ctx, stop := context.WithCancel(bg)
	done := make(chan struct{})
	go func() { defer close(done); f(ctx) }()
	s.t.Cleanup(func() { stop(); <-done })
}
