package watch

import (
	"slices"

	"github.com/dibs/dibs/internal/lock"
)

// mostBacklog states may wait for a slow watcher, beyond one for each of its names. After that it
// gets only the latest of each.
const mostBacklog = 2 * mostGrants

// watcher is one caller of Names or Prefix.
type watcher struct {
	names   map[string]bool
	prefix  *prefixWatch // nil for one who named its locks
	ready   chan struct{}
	backlog []news
	// compactAt is the length at which the backlog is next cut down.
	compactAt int
	failing   bool
	// held has the names that a watcher of a prefix has last been given as held.
	held map[string]bool
}

// news has a view that all watchers share, or an error, or neither to say that the watcher is up to date.
type news struct {
	view *lock.View
	err  error
}

func (n news) state() lock.View {
	if n.view == nil {
		return lock.View{}
	}
	return *n.view
}

func newWatcher() *watcher {
	return &watcher{names: map[string]bool{}, ready: make(chan struct{}, 1), held: map[string]bool{}}
}

func (w *watcher) tell(n news) {
	if n.err != nil && w.failing {
		return
	}
	w.failing = n.err != nil
	w.backlog = append(w.backlog, n)
	if len(w.backlog) > max(w.compactAt, mostBacklog+len(w.names)) {
		w.compact()
	}
	signal(w.ready)
}

// compact keeps the latest state of each name. A name that has come and gone without the watcher
// hearing of it is dropped, or a watcher that has stopped reading would gather them without end.
func (w *watcher) compact() {
	type topic struct {
		name    string
		failure bool
	}
	seen := map[topic]bool{}
	slices.Reverse(w.backlog)
	w.backlog = slices.DeleteFunc(w.backlog, func(n news) bool {
		v := n.state()
		about := topic{v.Name, n.err != nil}
		outdated := seen[about]
		seen[about] = true
		return outdated || w.prefix != nil && n.view != nil && !v.HeldBy("") && !w.held[v.Name]
	})
	slices.Reverse(w.backlog)
	w.compactAt = 2 * len(w.backlog)
}

// take gives the backlog to be yielded.
func (w *watcher) take() []news {
	backlog := w.backlog
	w.backlog, w.compactAt = nil, 0
	for _, n := range backlog {
		switch {
		case w.prefix == nil || n.view == nil:
		case n.view.HeldBy(""):
			w.held[n.view.Name] = true
		default:
			delete(w.held, n.view.Name)
		}
	}
	return backlog
}
