package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/dibs/dibs/internal/child"
)

// interruption is the cause that ends a command's context.
type interruption syscall.Signal

func (sig interruption) Error() string { return syscall.Signal(sig).String() }

// interruptible gives a context that ends at the first signal that asks the program to end.
func interruptible(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	child.NotifyEnd(signals)
	go func() {
		select {
		case sig := <-signals:
			cancel(interruption(sig.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(nil)
	}
}
