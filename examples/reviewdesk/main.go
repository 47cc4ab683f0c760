// Reviewdesk is a small back office on dibs: staff review orders, one person at
// an order, and nobody loses what they typed.
//
//	go -C examples run ./reviewdesk
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/embedded"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8090", "the `address` to serve on")
	redisURL := flag.String("redis", "", "a Redis `URL` (default: a store inside this process)")
	file := flag.String("db", ":memory:", "the SQLite `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *listen, *redisURL, *file, func(url string) {
		fmt.Printf("Reviewdesk is at %s\nFor a second person, open it in a private window too.\n", url)
	})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "reviewdesk:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, listen, redisURL, file string, ready func(url string)) (err error) {
	closing := func(c interface{ Close() error }) { err = errors.Join(err, c.Close()) }
	if redisURL == "" {
		store, err := embedded.Start()
		if err != nil {
			return err
		}
		defer closing(store)
		redisURL = store.URL()
	}
	locks, err := dibs.Open(redisURL, dibs.Namespace("reviewdesk"))
	if err != nil {
		return fmt.Errorf("-redis: %w", err)
	}
	defer closing(locks)
	if _, err := locks.Get(ctx, lockName(1)); err != nil {
		return err
	}
	orders, err := openOrders(ctx, file)
	if err != nil {
		return fmt.Errorf("opening %s: %w", file, err)
	}
	defer closing(orders)

	server, err := newServer(locks, orders)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	ready("http://" + listener.Addr().String())
	return serve(ctx, server, listener)
}

func serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// A browser's spare connection, which never sends a request, would hold Shutdown up.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
