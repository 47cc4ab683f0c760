package cli

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/child"
)

const eraseLine = "\r\x1b[K"

// waitLine tells a person what a wait is for: one line that is kept up to date on
// a terminal, and elsewhere written once. With --json it says nothing.
type waitLine struct {
	app   *app
	began time.Time
	said  bool
}

func (a *app) newWaitLine() *waitLine { return &waitLine{app: a, began: time.Now()} }

func (w *waitLine) update(lock dibs.Lock, place int) {
	columns, _, err := term.GetSize(int(os.Stderr.Fd()))
	switch {
	case w.app.json:
	case err == nil && os.Getenv("TERM") != "dumb" && child.OwnsTerminal():
		// A line that wrapped could not be erased, so it is cut, and what changes comes first.
		line := fmt.Sprintf("dibs: waited %v, place %d in the queue for %q, %s",
			time.Since(w.began).Round(time.Second), place, lock.Name, heldBy(lock))
		fmt.Fprint(w.app.stderr, eraseLine+cut(plain(line), columns-1))
		w.app.waitLineShown.Store(true)
		w.said = true
	case !w.said:
		w.app.say("waiting for %q, %s; place %d in the queue", lock.Name, heldBy(lock), place)
		w.said = true
	}
}

func (a *app) eraseWaitLine() {
	if a.waitLineShown.Swap(false) && child.OwnsTerminal() {
		fmt.Fprint(a.stderr, eraseLine)
	}
}
