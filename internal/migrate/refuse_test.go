package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMigrationRefusesWhileAReleasedClientIsAtWork(t *testing.T) {
	onSites(t, func(s *site) {
		locks := s.client()
		kill := s.hold("--ttl 1h", "lease", "worker")
		wantError(s, failure(locks.Migrate(bg)), dibs.ErrMisconfigured, "at work", `"worker" holds "lease"`)
		kill()
		if s.commit == second {
			kill = s.background("watch idle")
			testbed.Eventually(s, "it watches", func() bool { return len(s.keys("*changes")) > 0 })
			wantError(s, failure(locks.Migrate(bg)), dibs.ErrMisconfigured, "at work")
			kill()
		}
		s.old("claim still --owner ada --ttl 1h")
		equal(s, "moved", must(locks.Migrate(bg))(s), 2)
	}, first+" cluster", second+" cluster")
}

func TestFormat1IsFoundInALargeDatabaseWithoutWalkingIt(t *testing.T) {
	onSites(t, func(s *site) {
		commands := func(work func()) (count int) {
			for _, server := range s.servers {
				server.Do("config", "resetstat")
			}
			work()
			for _, server := range s.servers {
				var each int
				_, _ = fmt.Sscan(server.Info("total_commands_processed"), &each)
				count += each
			}
			return count
		}
		look := func() {
			locks := s.client()
			state(s, locks, "any")
			check(s, locks.Close())
		}
		for i := range 3 {
			s.rdb.Eval(bg, "for i = 1, 50000 do redis.call('SET', KEYS[1] .. i, '') end", []string{fmt.Sprintf("{%d}", i+1)})
		}
		s.old("claim once --owner ada", "release once --owner ada")
		wantError(s, failure(s.client().Get(bg, "any")), dibs.ErrMisconfigured, "dibs migrate")
		check(s, s.rdb.Del(bg, s.keys("*fence")...).Err())
		testbed.Eventually(s, "a client has noted its finding", func() bool {
			look()
			return len(s.keys("*sys:format")) == 16
		})
		equal(s, "it is looked for again", commands(look) > 8000, false)
		for _, server := range s.servers {
			server.Do("flushall")
		}
		equal(s, "each counter is read after a flush", commands(look) > 8000, false)
	}, first+" cluster")
}

func TestReleasedClientThatComesLaterGetsNoLockBesideANewOne(t *testing.T) {
	onSites(t, func(s *site) {
		locks := s.client()
		must(locks.Claim(bg, "both", "ada", dibs.TTL(time.Hour)))(s)
		testbed.Eventually(s, "the client has noted its finding", func() bool { return len(s.keys("*sys:format")) == 16 })
		output, status := s.try("claim both --owner bob")
		equal(s, output, status, 69)

		// Only the migration bars the first release, and until then clients look for it now and then.
		s.binary = must(binaries[first]())(s)
		s.old("claim both --owner bob --ttl 1h")
		for _, key := range s.keys("*sys:format") {
			check(s, s.rdb.Set(bg, key, fmt.Sprint("checked ", time.Now().Add(-time.Hour).UnixMilli()), 0).Err())
		}
		testbed.Eventually(s, "a running client stops granting", func() bool {
			return errors.Is(failure(locks.Claim(bg, "other", "ada")), dibs.ErrMisconfigured)
		})
		wantError(s, failure(locks.Migrate(bg)), dibs.ErrMisconfigured, "one name has a holder", "dibs:lock:both")
		check(s, locks.Release(bg, "both", "ada"))
		must(locks.Migrate(bg))(s)
		must(locks.Check(bg, "both", "bob"))(s)
		testbed.Eventually(s, "it grants again", func() bool { return failure(locks.Claim(bg, "other", "ada")) == nil })
	}, second+" cluster")
}

func TestLocksUnderAKeyPrefixMoveOnlyWhenItIsGiven(t *testing.T) {
	onSites(t, func(s *site) {
		s.old("--key-prefix app: claim order --owner ada --ttl 1h", "--key-prefix app: run --once monday --owner cron report -- true",
			"--key-prefix other: claim gone --owner eve", "--key-prefix other: release gone --owner eve")
		check(s, s.rdb.Set(bg, "app:data", "not a lock", 0).Err())
		locks := s.client()
		wantError(s, failure(locks.Migrate(bg)), dibs.ErrMisconfigured, "--key-prefix", `"app:`)
		equal(s, "moved", must(s.client(dibs.KeyPrefix("app:")).Migrate(bg))(s), 1)

		must(locks.Check(bg, "order", "ada"))(s)
		equal(s, "listed", listed(s, locks, dibs.Filter{}), "order")
		equal(s, "history", fmt.Sprint(ended(s, locks, dibs.Query{})), "[other:gone eve released report cron released]")
		equal(s, "the job ran again", must(locks.Once(bg, "report", "monday", func(context.Context, int64) error { return nil }))(s), false)
		equal(s, "what other programs see", len(s.keys("app:*")), 2)
	}, second+" cluster")
}
