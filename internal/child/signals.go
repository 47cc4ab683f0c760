package child

import (
	"os"
	"os/signal"
	"syscall"
)

var endSignals = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}

// NotifyEnd sends to ch the signals that ask a program to end. Those that were
// ignored at the start, as under nohup, stay so, for the command too.
func NotifyEnd(ch chan<- os.Signal) {
	for _, sig := range endSignals {
		if !signal.Ignored(sig) {
			signal.Notify(ch, sig)
		}
	}
}
