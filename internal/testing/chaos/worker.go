package chaos

import (
	"context"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"net/rpc"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// workerVariable holds a worker's spec, and so tells the test binary to be one.
const workerVariable = "DIBS_CHAOS_WORKER"

// Lock is the lock that a worker uses.
type Lock string

// The locks.
const (
	Defaults   Lock = "dibs"
	NoReplicas Lock = "dibs-replicas-0"
	SetNX      Lock = "set-nx"
)

// spec is what a worker's process is told at its start.
type spec struct {
	Worker   int
	Process  int // a worker has a new one after each restart
	Lock     Lock
	Seed     uint64
	Teams    int
	Pace     time.Duration // a client's mean rest between turns
	Topology Topology
	Addrs    []string
	URL      string
	Opens    bool // its own client is made by dibs.Open, with no Dialer
	// Source is its host, and Steady that of its colleague.
	Source, Steady testbed.Source
	Resource       string
	Journal        string
}

// order is a line on a worker's standard input. It answers each with an Outcome.
type order struct {
	Do   string
	Name string
}

// The orders.
const (
	doPlay     = "play"     // start the clients
	doRecover  = "recover"  // show that every primary grants locks
	doFinish   = "finish"   // stop the clients, and take each shared name once
	doAudit    = "audit"    // list holds, and follow the history
	doConclude = "conclude" // read the history once nothing is held
	doTry      = "try"      // try for a lease, and keep it
	doClaim    = "claim"    // the same for a claim
	doLetGo    = "let go"   // write, and release what was kept
)

type worker struct {
	spec
	journal  *journal
	resource interface {
		Call(method string, args, reply any) error
	}
	rdb              redis.UniversalClient
	locks, colleague *dibs.Client
	// connect opens another client, on the network of that one.
	connect func(like server) *dibs.Client

	// turn ends to have the clients, and whatever is kept, let go.
	turn    context.Context
	endTurn context.CancelFunc
	clients sync.WaitGroup
	closing atomic.Bool // leases are left to lapse
}

// BeWorker returns at once, unless this process was started as a worker. Then it
// obeys orders until its input ends, and exits.
func BeWorker() {
	encoded := os.Getenv(workerVariable)
	if encoded == "" {
		return
	}
	w := &worker{}
	must(json.Unmarshal([]byte(encoded), &w.spec))
	w.open()
	go watchStalls(context.Background(), func(s Span) { w.journal.write(entry{Stall: &s}) })
	orders, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for o := (order{}); orders.Decode(&o) == nil; {
		must(answers.Encode(w.obey(o)))
	}
	w.close()
	os.Exit(0)
}

func (w *worker) open() {
	logging.Disable()
	file, err := os.OpenFile(w.Journal, os.O_WRONLY|os.O_APPEND, 0)
	must(err)
	w.journal = journalIn(file)
	w.resource, err = rpc.Dial("tcp", w.Resource)
	must(err)
	switch w.Topology {
	case Sentinel:
		w.rdb = redis.NewFailoverClient(&redis.FailoverOptions{MasterName: testbed.MasterName, SentinelAddrs: w.Addrs, Dialer: w.Source.Dial})
	case Cluster:
		w.rdb = redis.NewClusterClient(&redis.ClusterOptions{Addrs: w.Addrs, Dialer: w.Source.Dial})
	default:
		w.rdb = redis.NewClient(&redis.Options{Addr: w.Addrs[0], Dialer: w.Source.Dial})
	}
	opts := []dibs.ClientOption{dibs.Logger(slog.New(slog.NewTextHandler(os.Stderr, nil)))}
	if w.Lock == NoReplicas {
		opts = append(opts, dibs.Replicas(0))
	}
	if w.Opens {
		w.locks, err = dibs.Open(w.URL, opts...)
	} else {
		w.locks, err = dibs.New(w.rdb, opts...)
	}
	must(err)
	w.connect = func(like server) *dibs.Client {
		source := w.Source
		if like == colleague {
			source = w.Steady
		}
		locks, err := dibs.Open(w.URL, append(slices.Clone(opts), dibs.Dialer(source.Dial))...)
		must(err)
		return locks
	}
	w.getReady()
}

func (w *worker) getReady() {
	w.colleague = w.connect(colleague)
	w.turn, w.endTurn = context.WithCancel(context.Background())
}

func (w *worker) obey(o order) Outcome {
	// What is kept on order outlasts any test, so that no outcome hangs on a timer.
	ctx, kept := w.turn, w.prepare(plan{op: OpTry, names: []string{o.Name}, ttl: 10 * time.Minute, hold: time.Hour})
	switch o.Do {
	case doPlay:
		for i, r := range cast(w.Teams) {
			w.clients.Go(func() { w.play(ctx, r, rand.New(rand.NewPCG(w.Seed, uint64(w.Process<<16|i)))) })
		}
	case doRecover:
		names := make([]string, 24) // enough to fall on every primary of a Cluster
		for i := range names {
			names[i] = w.unique("recovery")
		}
		return w.recover(names)
	case doFinish:
		w.letGo()
		return w.recover(sharedNames)
	case doAudit:
		w.audit(ctx)
	case doConclude:
		return w.conclude()
	case doTry:
		l, call := w.acquire(ctx, kept)
		if call.Outcome == OK {
			w.clients.Go(w.useLease(ctx, l, call, kept))
		}
		return call.Outcome
	case doClaim:
		kept.op = OpClaimAny
		holds, call := w.askClaim(ctx, kept)
		if call.Outcome == OK {
			w.clients.Go(w.useClaim(ctx, holds, call, kept))
		}
		return call.Outcome
	case doLetGo:
		w.letGo()
	}
	return OK
}

func (w *worker) letGo() {
	w.endTurn()
	w.clients.Wait()
	w.turn, w.endTurn = context.WithCancel(context.Background())
}

// recover takes and releases the names, and tries again for longer than the
// checker allows.
func (w *worker) recover(names []string) Outcome {
	ctx, cancel := context.WithTimeout(context.Background(), recoveryTime(names[0])+time.Second)
	defer cancel()
	once := func() error {
		l, err := w.locks.AcquireAll(ctx, names, dibs.TTL(2*time.Second))
		if err != nil {
			return err
		}
		return l.Release(ctx)
	}
	return w.call(ctx, Call{Op: OpRecover, Names: names}, func(*Call) error {
		err := once()
		for err != nil && sleep(ctx, 50*time.Millisecond) {
			err = once()
		}
		return err
	}).Outcome
}

// leave closes the clients, with their leases still held.
func (w *worker) leave() {
	w.closing.Store(true)
	w.letGo()
	_ = w.locks.Close() // the checker does not count on the releases of a client that has gone
	_ = w.colleague.Close()
}

func (w *worker) close() {
	w.leave()
	leaks := libraryGoroutines()
	for end := now() + 5*time.Second; len(leaks) > 0 && now() < end; leaks = libraryGoroutines() {
		time.Sleep(10 * time.Millisecond)
	}
	for _, stack := range leaks {
		w.journal.write(entry{Leak: stack})
	}
}

// libraryGoroutines gives the stacks of those that run, or were started by, the library.
func libraryGoroutines() []string {
	dump := make([]byte, 1<<20)
	stacks := strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n")
	return slices.DeleteFunc(stacks, func(stack string) bool {
		return !libraryFrame.MatchString(stack)
	})
}

var libraryFrame = regexp.MustCompile(`/dibs(/internal/\w+)?\.`)
