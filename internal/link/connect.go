package link

import (
	"errors"

	"github.com/dibs/dibs/internal/lock"
)

// Connect calls done once the Shape is known, or with the reason why it is not. It
// returns at once, and callers share the attempt that is under way.
func (l *Link) Connect(done func(error)) {
	l.mu.Lock()
	known, closed := l.Shape() != Unknown, l.ctx.Err() != nil
	if !known && !closed {
		l.arrived = append(l.arrived, done)
		if len(l.arrived) == 1 {
			l.tasks.Go(l.connect)
		}
	}
	l.mu.Unlock()
	if closed {
		done(lock.ErrClosed)
	} else if known {
		done(nil)
	}
}

func (l *Link) connect() {
	var shape Shape
	err := l.Retry(func() (err error) {
		shape, err = l.discover()
		return err
	})
	l.mu.Lock()
	l.shape.Store(int32(shape))
	arrived := l.arrived
	l.arrived = nil
	l.mu.Unlock()
	for _, done := range arrived {
		done(err)
	}
}

// discover finds what is at the source's address.
func (l *Link) discover() (Shape, error) {
	if l.source.seeds == nil && l.cluster == nil {
		if l.single == nil {
			l.single = l.newNode(l.source.options, l.source.appointer(l))
		}
		conn, err := l.single.Take()
		if err != nil {
			return Unknown, err
		}
		l.single.Put(conn)
		switch {
		case conn.checksSlots && conn.Facts.Mode != "cluster":
			return Sharded, nil
		case conn.Facts.Mode != "cluster":
			return Single, nil
		}
	}
	if l.cluster == nil {
		l.cluster = newCluster(l)
	}
	switch err := l.cluster.reload(); {
	case err != nil && l.single != nil && isUnknown(err):
		return Sharded, nil
	case err != nil:
		return Unknown, err
	case len(l.cluster.layout.Load().primaries) == 0:
		return Unknown, errors.New("no node of the Cluster serves a slot")
	}
	if l.single != nil {
		l.single.retire()
	}
	return Cluster, nil
}
