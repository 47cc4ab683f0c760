package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/child"
)

const eraseLine = "\r\x1b[K"

// slowAnswer is how long Redis may take before it is asked why.
const slowAnswer = 500 * time.Millisecond

// waitLine tells a person what a wait is for: one line that is kept up to date on
// a terminal, and elsewhere written once. With --json or --quiet it says nothing.
type waitLine struct {
	app   *app
	began time.Time
	said  bool

	stopAsking func()
	asking     sync.WaitGroup
}

// startWaitLine is for a call that is about to ask for a lock. The caller must call end.
func (a *app) startWaitLine(ctx context.Context, locks *dibs.Client) *waitLine {
	ctx, cancel := context.WithCancel(ctx)
	w := &waitLine{app: a, began: time.Now(), stopAsking: cancel}
	if !a.json && !a.quiet {
		w.asking.Go(func() { w.explainPause(ctx, locks) })
	}
	return w
}

// explainPause covers the one wait that has no queue, and so no update.
func (w *waitLine) explainPause(ctx context.Context, locks *dibs.Client) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(slowAnswer):
	}
	if errors.Is(locks.Ready(ctx), dibs.ErrPaused) { // the call itself reports any other trouble
		w.app.remark("waiting a few seconds, because this Redis is new or has just restarted, and earlier holders get time to come back")
	}
}

// end leaves stderr to the caller. It may be called again.
func (w *waitLine) end() {
	w.stopAsking()
	w.asking.Wait()
	w.app.eraseWaitLine()
}

func (w *waitLine) update(lock dibs.Lock, place int) {
	w.stopAsking()
	columns, _, err := term.GetSize(int(os.Stderr.Fd()))
	switch {
	case w.app.json || w.app.quiet:
	case err == nil && os.Getenv("TERM") != "dumb" && child.OwnsTerminal():
		// A line that wrapped could not be erased, so it is cut, and what changes comes first.
		line := fmt.Sprintf("dibs: waited %v, place %d in the queue for %q, %s",
			time.Since(w.began).Round(time.Second), place, lock.Name, heldByAndWhy(lock))
		fmt.Fprint(w.app.stderr, eraseLine+cut(plain(line), columns-1))
		w.app.waitLineShown.Store(true)
		w.said = true
	case !w.said:
		w.app.say("waiting for %q, %s; place %d in the queue", lock.Name, heldByAndWhy(lock), place)
		w.said = true
	}
}

func heldByAndWhy(lock dibs.Lock) string {
	if len(lock.Holders) != 1 || lock.Holders[0].Note == "" {
		return heldBy(lock)
	}
	return fmt.Sprintf("%s for %q", heldBy(lock), lock.Holders[0].Note)
}

func (w *waitLine) tellOfGrant(holds []dibs.Hold) {
	for _, h := range holds {
		w.app.remark("got %q after %s, with fence %d", h.Name, span(time.Since(w.began)), h.Fence)
	}
}

func (a *app) eraseWaitLine() {
	if a.waitLineShown.Swap(false) && child.OwnsTerminal() {
		fmt.Fprint(a.stderr, eraseLine)
	}
}
