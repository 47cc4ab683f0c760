package dibs_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestOpenNeedsOnlyAURL(t *testing.T) {
	t.Parallel()
	const password = "a ^b/c"
	server := testbed.Start(t)
	server.Do("acl", "setuser", "app", "on", ">"+password, "~*", "&*", "+@all")
	sentinel, cluster := testbed.StartSentinel(t, 1), testbed.StartCluster(t, 0)
	for address, topology := range map[string]string{
		"valkey://" + url.UserPassword("app", password).String() + "@" + server.Addr + "/3": "server",
		sentinel.URL(): "sentinel", cluster.URL(): "cluster",
	} {
		locks := got(dibs.Open(address, dibs.NoRestartPause())).must(t)
		useEverything(t, locks)
		equal(t, "topology", got(locks.Inspect(bg)).must(t)[0].Topology, topology)
		equal(t, "shows the password", strings.Contains(locks.Addr(), "app"), false)
		noError(t, locks.Close())
	}
	equal(t, "database 3 has keys", server.Info("db3") != "", true)
	testbed.Eventually(t, "its connections are closed", func() bool { return !strings.Contains(server.Admin.ClientList(bg).Val(), "user=app") })

	for _, err := range []error{got(dibs.Open("http://:hunter2@host")).err, got(dibs.Open("redis://host", dibs.TLS(&tls.Config{}))).err} {
		equal(t, "field", detail[*dibs.InvalidError](t, err).Field, "url")
		equal(t, "shows the password", strings.Contains(err.Error(), "hunter2"), false)
	}
}

type refuseAll struct{ redis.Hook }

func (refuseAll) DialHook(redis.DialHook) redis.DialHook {
	return func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
}
func (refuseAll) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }
func (refuseAll) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func TestOwnConnectionsTakeTheClientsOptionsAndNotItsHooks(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	server.Do("acl", "setuser", "app", "on", ">pw", "~*", "&*", "+@all")
	var greeted atomic.Bool
	rdb := testbed.Client(t, &redis.Options{
		Addr: "unknown.invalid:1", DB: 2, ClientName: "mine", Protocol: 2,
		Dialer:                     func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", server.Addr) },
		CredentialsProviderContext: func(context.Context) (string, string, error) { return "app", "pw", nil },
		OnConnect:                  func(context.Context, *redis.Conn) error { greeted.Store(true); return nil },
	})
	rdb.AddHook(refuseAll{})
	useEverything(t, connect(t, rdb))
	equal(t, "OnConnect ran", greeted.Load(), true)
	contains(t, server.Admin.ClientList(bg).Val(), "name=mine", "db=2", "user=app")
}

func TestFailoverClusterClientStillWorks(t *testing.T) {
	t.Parallel()
	d := testbed.StartSentinel(t, 1)
	rdb := redis.NewFailoverClusterClient(&redis.FailoverOptions{MasterName: testbed.MasterName, SentinelAddrs: d.Addrs()})
	t.Cleanup(func() { _ = rdb.Close() })
	useEverything(t, withDefaults(t, rdb))
}
