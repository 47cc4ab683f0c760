package chaos

import (
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// replicaFaults begin on one replica, and return what ends them. None is an
// outage. A fault on the primary may strike while one lasts.
var replicaFaults = map[string]func(b blow, replica *testbed.Server, length time.Duration) (end func()){
	"pause-replica": func(_ blow, replica *testbed.Server, _ time.Duration) func() {
		replica.Freeze()
		return replica.Thaw
	},
	"lag-replica": func(b blow, replica *testbed.Server, _ time.Duration) func() {
		link := replica.Host.Link(b.primary)
		link.Delay(between(b.rng, 20*time.Millisecond, 600*time.Millisecond))
		return func() { link.Delay(0) }
	},
	"cut-replica": func(b blow, replica *testbed.Server, _ time.Duration) func() {
		link := replica.Host.Link(b.primary)
		link.Cut()
		return link.Heal
	},
	killReplica: func(b blow, replica *testbed.Server, _ time.Duration) func() {
		replica.Kill()
		return func() { replica.RestartUnder(b.primary) }
	},
	loadReplica: func(b blow, replica *testbed.Server, length time.Duration) func() {
		replica.ReloadUnder(b.primary, length)
		return replica.FinishLoading
	},
}

// These two leave a replica without data that it had acknowledged.
const (
	killReplica = "kill-replica"
	loadReplica = "loading-replica"
)
