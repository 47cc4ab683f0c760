package chaos

import (
	"net"
	"net/rpc"
	"sync"
	"testing"
)

// Resource is storage outside Redis: a counter for each name. It remembers the
// highest fence that has read a counter, and refuses a write with a lower one.
type Resource struct {
	mu         sync.Mutex
	values     map[string]int
	fences     map[string]int64
	increments []Increment
}

// Read begins an increment. It raises the fence, or an earlier holder could still
// write between this read and its write.
func (r *Resource) Read(asked Increment, begun *Increment) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fences[asked.Name] = max(r.fences[asked.Name], asked.Fence)
	*begun = asked
	begun.From, begun.Read = now(), r.values[asked.Name]
	return nil
}

// Write stores one more than was read, unless the fence is stale.
func (r *Resource) Write(inc Increment, accepted *bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	inc.To, inc.Accepted = now(), inc.Fence >= r.fences[inc.Name]
	*accepted = inc.Accepted
	if inc.Accepted {
		r.values[inc.Name] = inc.Read + 1
	}
	r.increments = append(r.increments, inc)
	return nil
}

// written gives the value of a counter.
func (r *Resource) written(name string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.values[name]
}

func (r *Resource) history() []Increment {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.increments
}

// startResource serves a new Resource until the test ends.
func startResource(t testing.TB) (r *Resource, addr string) {
	t.Helper()
	r = &Resource{values: map[string]int{}, fences: map[string]int64{}}
	server := rpc.NewServer()
	if err := server.Register(r); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr = listener.Addr().String()
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go server.ServeConn(conn) // until the worker ends
		}
	}()
	return r, addr
}
