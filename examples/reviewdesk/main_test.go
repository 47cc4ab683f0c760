package main

import (
	"context"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// start runs the program as main does, and gives its URL.
func start(t *testing.T, redisURL string) string { return startOn(t, redisURL, ":memory:") }

func startOn(t *testing.T, redisURL, file string) string {
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan string), make(chan error, 1)
	go func() { ended <- run(ctx, "127.0.0.1:0", redisURL, file, func(url string) { ready <- url }) }()
	t.Cleanup(stop)
	select {
	case err := <-ended:
		t.Fatal(err)
		return ""
	case url := <-ready:
		t.Cleanup(func() {
			stop()
			if err := <-ended; err != nil {
				t.Error(err)
			}
		})
		return url
	}
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	err := run(t.Context(), "127.0.0.1:0", "redis://:hunter2@127.0.0.1:port", ":memory:", nil)
	if err == nil || !strings.Contains(err.Error(), "-redis") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
