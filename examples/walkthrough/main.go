// Command walkthrough shows a record that people contend for, and a lock that two
// processes wait their turn for. It prints what happens as it happens.
//
//	walkthrough              on a store inside this process
//	walkthrough REDIS_URL    on one Redis server
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/embedded"
)

var (
	hold     = flag.Duration("hold", 5*time.Second, "how long the first terminal holds lock_1")
	terminal = flag.String("terminal", "", "be this one of the two terminals")
)

func main() {
	flag.Parse()
	logging.Disable()
	if err := run(context.Background(), flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "walkthrough:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string) error {
	if *terminal != "" {
		url = os.Getenv("DIBS_REDIS")
	}
	where := "Redis"
	if url == "" {
		store, err := embedded.Start()
		if err != nil {
			return err
		}
		defer func() { _ = store.Close() }()
		url, where = store.URL(), "the embedded store (give a redis:// URL to use a real server)"
	}
	opt, err := redis.ParseURL(url)
	if err != nil {
		// The error would repeat the URL, and so its password.
		return errors.New("the argument must be a URL such as redis://127.0.0.1:6379")
	}
	rdb := redis.NewClient(opt)
	defer func() { _ = rdb.Close() }()
	locks, err := dibs.New(rdb, dibs.Namespace("dibs-walkthrough"))
	if err != nil {
		return err
	}
	defer func() { _ = locks.Close() }()

	if *terminal != "" {
		return takeTurn(ctx, locks)
	}
	fmt.Printf("Running at %s, on %s.\n\n1. People at one record\n", opt.Addr, where)
	if err := contendForRecord(ctx, locks); err != nil {
		return err
	}
	fmt.Println("\n2. Two terminals, each a process of its own, ask for lock_1")
	return runTerminals(ctx, url)
}
