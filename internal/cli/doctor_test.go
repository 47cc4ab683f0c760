//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// findings has a line for each check, by its name: the status, and then all of its text.
type findings struct {
	u     *user
	lines map[string]string
}

func (u *user) doctor(status int, flags ...string) findings {
	u.Helper()
	report := answer[struct {
		Safe   bool
		Checks []struct{ Check, Status, Found, Meaning, Fix string }
	}](u.dibs(append([]string{"doctor", "--json"}, flags...)...), status)
	u.equal("safe", report.Safe, status == 0)
	f := findings{u, map[string]string{}}
	for _, c := range report.Checks {
		f.lines[c.Check] = fmt.Sprintln(c.Status, c.Found, c.Meaning, c.Fix)
		u.equal("having a fix, for "+f.lines[c.Check], c.Fix != "", c.Status != "ok")
	}
	return f
}

func (f findings) has(check, status string, texts ...string) findings {
	f.u.Helper()
	f.u.equal("the status of "+f.lines[check], strings.Split(f.lines[check], " ")[0], status)
	for _, text := range texts {
		if !strings.Contains(f.lines[check], text) {
			f.u.Fatalf("%q lacks %q", f.lines[check], text)
		}
	}
	return f
}

func (u *user) TestDoctorFailsWhatIsUnsafe() {
	s := testbed.Start(u, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	u.url = s.URL()
	u.dibs("doctor").exits(69).prints("FAIL  eviction", "noeviction or volatile-lru", "CONFIG SET", "NOT safe")
	u.run("true").exits(69).says("--allow-eviction")
	u.doctor(0, "--allow-eviction").has("eviction", "warn")
	s.Do("config", "set", "maxmemory-policy", "volatile-lru")
	u.doctor(0).has("eviction", "ok").has("lock", "ok").has("replicas", "ok").has("history", "ok")
	u.doctor(69, "--key-prefix", "").has("eviction", "fail", "to noeviction with")
	s.Do("config", "set", "maxmemory-policy", "noeviction")
	u.doctor(69, "--replicas", "1").has("replicas", "fail")
	u.equal("locks left", len(s.Keys("dibs:lock:*")), 0)
	confine(s, "-@scripting")
	u.doctor(69, "--redis", "app:hunter2@"+s.Addr).has("lock", "fail")
	s.Do("config", "set", "maxmemory", "1")
	u.doctor(69).has("memory", "fail", "full")
}

func (u *user) TestDoctorWarnsOfAReplicaThatCannotAcknowledge() {
	s := testbed.Start(u)
	replica := s.Replica()
	u.url = s.URL()
	testbed.Eventually(u, "doctor sees the replica acknowledge", func() bool {
		f := u.doctor(0)
		return strings.HasPrefix(f.lines["replicas"], "ok 1 of 1") && strings.HasPrefix(f.lines["failover"], "ok grants rest on the replicas")
	})
	u.doctor(0).has("claims", "ok").has("partitions", "warn", "cut off").has("two primaries", "warn", "no sentinel")
	u.doctor(0, "--replicas", "0").has("deadlines", "warn", "--replicas").has("replicas", "warn").has("failover", "warn", "two holders")
	replica.Freeze()
	u.doctor(0).has("replicas", "warn", "0 of 1", replica.Addr).has("failover", "warn", "witness").has("lock", "ok")
	replica.Kill()
	u.doctor(0).has("replicas", "warn", "0 of 1", "gone").has("failover", "warn", "witness")
}

func (u *user) TestDoctorNeverSaysOKForWhatItCouldNotCheck() {
	s := testbed.Start(u, "--rename-command", "CONFIG", "", "--appendonly", "yes", "--appendfsync", "always")
	u.url = s.URL()
	u.doctor(0).has("persistence", "warn", "unknown", "provider's console")
	confine(s)
	f := u.doctor(0, "--redis", "app:hunter2@"+s.Addr).has("permissions", "warn", "+info")
	for _, check := range []string{"replicas", "persistence", "eviction", "memory", "claims", "partitions", "deadlines", "releases", "two primaries"} {
		f.has(check, "warn", "unknown", "+info")
	}
}

func (u *user) TestDoctorSpeaksPlainlyOfOneServer() {
	s := testbed.Start(u)
	s.Do("config", "set", "save", "3600 1")
	u.url = s.URL()
	confine(s)
	u.dibs("doctor").exits(0).prints("two primaries", "not a risk").omits("witness", "new to its locks")
	u.dibs("doctor", "--redis", "app:hunter2@"+s.Addr).exits(0).omits("witness", "new to its locks")

	u.must(os.RemoveAll(s.Dir))
	s.Do("bgsave")
	testbed.Eventually(u, "saving has failed", func() bool { return s.Info("rdb_last_bgsave_status") == "err" })
	u.dibs("doctor").exits(69).prints("FAIL  persistence", "cannot write to its disk").omits("witness", "replicas back")
	u.run("true").exits(69).says("MISCONF").omits("replicas back")
}

func (u *user) TestDoctorSaysWhetherSentinelsBehindAnAddressAreHeard() {
	d := testbed.StartSentinel(u, 1)
	primary := d.Servers[0]
	u.url = primary.URL()
	u.doctor(0).has("topology", "ok", "sentinels behind it").has("two primaries", "ok", "hears")
	confine(primary, "+info", "+client|info") // which Redis 6.2 counts as dangerous
	u.doctor(0, "--redis", "app:hunter2@"+primary.Addr).has("two primaries", "warn", "may not listen", "&__sentinel__:hello").has("lock", "ok")
	confine(primary, "+info", "-pubsub", "+subscribe", "+publish")
	u.doctor(0, "--redis", "app:hunter2@"+primary.Addr).has("two primaries", "warn", "cannot see", "+pubsub|numsub").has("lock", "ok")
}
