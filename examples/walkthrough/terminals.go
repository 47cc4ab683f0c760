package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/dibs/dibs"
)

// runTerminals starts the second process once the first has something to say.
func runTerminals(ctx context.Context, url string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	start := func(name string, hold time.Duration) *exec.Cmd {
		cmd := exec.CommandContext(ctx, self, "-terminal", name, "-hold", hold.String())
		cmd.Env, cmd.Stderr = append(os.Environ(), "DIBS_REDIS="+url), os.Stderr
		return cmd
	}
	first, second := start("first", *hold), start("second", 0)
	pipe, err := first.StdoutPipe()
	if err != nil {
		return err
	}
	if err := first.Start(); err != nil {
		return err
	}
	output := bufio.NewReader(pipe)
	line, _ := output.ReadString('\n') // if it fails, Wait says so
	fmt.Print(line)

	second.Stdout = os.Stdout
	if err := second.Start(); err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, output)
	return errors.Join(err, first.Wait(), second.Wait())
}

func takeTurn(ctx context.Context, locks *dibs.Client) error {
	say := func(format string, args ...any) {
		fmt.Printf("   %-6s (pid %d) %s\n", *terminal, os.Getpid(), fmt.Sprintf(format, args...))
	}
	var once sync.Once
	waits := dibs.OnWait(func(lock dibs.Lock, place int) {
		once.Do(func() { say("waits in place %d: %s", place, describe(lock.Holders)) })
	})
	asked := time.Now()
	return locks.Do(ctx, "lock_1", func(ctx context.Context, fence int64) error {
		say("got it after %.1f s, fence %d", time.Since(asked).Seconds(), fence)
		granted := time.Now()
		select {
		case <-time.After(*hold):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		say("releases it after %.1f s", time.Since(granted).Seconds())
		return nil
	}, dibs.Owner(*terminal), waits)
}
