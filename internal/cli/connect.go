package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
)

// connectTime bounds the first contact with Redis.
const connectTime = 4 * time.Second

// client makes a client with the global flags and opts. It is closed before exit.
func (a *app) client(rdb redis.UniversalClient, opts ...dibs.ClientOption) (*dibs.Client, error) {
	global := []dibs.ClientOption{dibs.Namespace(a.namespace), dibs.Logger(a.logger)}
	if a.flags.Changed("key-prefix") {
		global = append(global, dibs.KeyPrefix(a.keyPrefix))
	}
	if a.flags.Changed("replicas") {
		global = append(global, dibs.Replicas(a.replicas))
	}
	if a.allowEviction {
		global = append(global, dibs.AllowEviction())
	}
	if a.numericOwners {
		global = append(global, dibs.NumericOwners())
	}
	locks, err := dibs.New(rdb, append(global, opts...)...)
	if err == nil {
		a.closers = append(a.closers, locks)
	}
	return locks, err
}

// ask connects and makes one call of the library. It first makes the call on a
// closed client, which checks the arguments and sends nothing, so that bad input
// is refused whether or not Redis is there.
func ask[T any](ctx context.Context, a *app, call func(*dibs.Client) (T, error)) (result T, err error) {
	unused := redis.NewClient(&redis.Options{})
	_ = unused.Close()
	locks, err := a.client(unused)
	if err != nil {
		return result, err
	}
	_ = locks.Close()
	if _, err = call(locks); errors.Is(err, dibs.ErrInvalid) {
		return result, err
	}
	rdb, err := a.dial(ctx)
	if err != nil {
		return result, err
	}
	if locks, err = a.client(rdb); err != nil {
		return result, err
	}
	return call(locks)
}

// dial gives the right kind of Redis client for what answers at the user's URL.
func (a *app) dial(ctx context.Context) (redis.UniversalClient, error) {
	ad, err := a.parseAddress(a.redisURL())
	if err != nil {
		return nil, err
	}
	rdb, where, err := ad.open()
	if err != nil {
		return nil, err
	}
	a.where, a.closers = where, append(a.closers, rdb)
	a.sentinel = ad.url.Query().Has("master_name")
	server, ok := rdb.(*redis.Client)
	if !ok {
		return rdb, nil
	}
	switch greeting, err := hello(ctx, server); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%w: %w%s", dibs.ErrUnavailable, err, a.hint(err))
	case greeting["mode"] == "sentinel":
		return nil, fmt.Errorf("%w: this is a Sentinel, so add ?master_name=NAME to the URL", dibs.ErrUnavailable)
	case greeting["mode"] == "cluster":
		if rdb, where, err = ad.openCluster(); err != nil {
			return nil, err
		}
		_ = server.Close()
		a.where, a.closers = where, append(a.closers, rdb)
	}
	return rdb, nil
}

// hello asks a server what it is. Unlike INFO, no ACL can deny it.
func hello(ctx context.Context, server *redis.Client) (map[string]any, error) {
	cmd := redis.NewMapStringInterfaceCmd(ctx, "hello", server.Options().Protocol)
	answered := make(chan error, 1)
	go func() { answered <- server.Process(ctx, cmd) }() // a context does not interrupt a read
	select {
	case err := <-answered:
		if redis.HasErrorPrefix(err, "unknown command") {
			return nil, errors.New("the server does not know HELLO, and dibs needs Redis 6.2 or later, or Valkey")
		}
		return cmd.Val(), err
	case <-time.After(connectTime):
		return nil, fmt.Errorf("no answer within %v", connectTime)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// hint gives the likely fix for a first contact that failed.
func (a *app) hint(err error) string {
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.As(err, &certificate):
		return " (name a private CA with --tls-ca)"
	case strings.Contains(err.Error(), "certificate required"):
		return " (give a client certificate with --tls-cert and --tls-key)"
	case redis.HasErrorPrefix(err, "NOAUTH"):
		return " (Redis wants a password: redis://:PASSWORD@HOST, with the colon)"
	case redis.IsAuthError(err):
		return " (check the user and password in the URL)"
	case !a.redisGiven():
		return " (set --redis or DIBS_REDIS, or start a store for trials with `dibs dev`)"
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return " (a server that speaks TLS needs a rediss:// URL, and may want --tls-cert)"
	}
	return ""
}
