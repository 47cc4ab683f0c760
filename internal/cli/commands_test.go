//go:build unix

package cli_test

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/rivo/uniseg"

	"github.com/dibs/dibs/internal/testing/testbed"
	"github.com/dibs/dibs/internal/wire"
)

// as runs a command on the user's lock for an owner.
func (u *user) as(owner, command string, flags ...string) *process {
	return u.dibs(append([]string{command, u.lock, "--owner", owner}, flags...)...)
}

func answer[T any](p *process, status int) T {
	p.u.Helper()
	return decode[T](p.u, p.exits(status).stdout.String())
}

func (u *user) TestClaimIsRenewedCheckedAndReleasedByItsOwnerAlone() {
	hold := answer[wire.Hold](u.as("ada", "claim", "--ttl", "300", "--tab", "secret-tab", "--json"), 0)
	fence := fmt.Sprint(*hold.Fence)
	u.as("ada", "claim", "--tab", "secret-tab").exits(0).prints(fence).omits("secret-tab")
	u.equal("elsewhere", answer[wire.Problem](u.as("ada", "claim", "--json"), 75).Elsewhere, true)
	for _, command := range []string{"renew", "check", "release"} {
		u.equal("code", answer[wire.Problem](u.as("bob", command, "--json"), 76).Code, "lost")
		u.as("ada", command, "--tab", "secret-tab", "--fence", "1").exits(76)
	}
	waiter := u.as("bob", "claim", "--wait", "5m").says("waiting")
	renewed := answer[wire.Checked](u.as("ada", "renew", "--tab", "secret-tab", "--ttl", "2d", "--json"), 0)
	u.equal("hours left", (*renewed.TTL+60_000)/3_600_000, int64(48))
	u.as("ada", "check", "--tab", "secret-tab", "--fence", fence).exits(0).prints("WAITER", "bob")
	u.as("ada", "release", "--tab", "secret-tab").exits(0)
	waiter.exits(0).prints("bob")
	u.as("bob", "release").exits(0)
	u.as("bob", "release").exits(0)
}

func (u *user) TestSeveralClaimsAreRenewedAndReleasedTogether() {
	a, b, theirs, misspelt := u.lock+"/a", u.lock+"/b", u.lock+"/theirs", u.lock+"/bb"
	u.dibs("claim", a, b, "--owner", "ada").exits(0)
	u.dibs("claim", theirs, "--owner", "bob").exits(0)
	for _, h := range answer[wire.Holds](u.dibs("renew", a, b, "--owner", "ada", "--ttl", "1w", "--json"), 0).Holds[:2] {
		u.equal("days left", (*h.TTL+3_600_000)/86_400_000, int64(7))
	}
	u.dibs("renew", misspelt, a, theirs, "--owner", "ada").exits(76).prints(a).says(misspelt, "bob").omits(`\n`)
	u.dibs("release", misspelt, "--owner", "ada").exits(0).prints(misspelt + " was not held").omits("released")
	u.dibs("release", misspelt, "--owner", "ada", "--json").exits(0).says("was not held")
	u.dibs("release", a, theirs, b, a, "--owner", "ada").exits(76).prints("released "+a, "released "+b).omits("was not held")
	u.dibs("claim", a, b, "--owner", "bob").exits(0)
}

func (u *user) TestVariableWithTheQuotesOfAnEnvFileIsRefused() {
	for _, variable := range []string{`DIBS_NAMESPACE="dibs"`, `DIBS_KEY_PREFIX=''`, `DIBS_REDIS="redis://:hunter2@` + u.server.Addr + `"`} {
		name, _, _ := strings.Cut(variable, "=")
		u.withEnv(variable, "run", u.lock, "--", "true").exits(64).says(name, "quotes").omits("hunter2")
	}
}

func (u *user) TestClaimTakesAllOrAny() {
	a, b, c := u.lock+"/a", u.lock+"/b", u.lock+"/c"
	u.equal("holds", len(answer[wire.Holds](u.dibs("claim", a, b, "--owner", "ada", "--json"), 0).Holds), 2)
	u.dibs("claim", c, b, "--owner", "bob").exits(75).says(b)
	u.equal("name", answer[wire.Hold](u.dibs("claim", a, c, "--any", "--owner", "eve", "--json"), 0).Name, c)
	u.dibs("claim", a, c, "--any", "--owner", "bob").exits(75).says("none free")
}

func (u *user) TestTakeOverAndBreakEndOnlyTheHoldThatWasSeen() {
	u.as("ada", "claim").exits(0)
	seen := u.fence()
	u.as("grace", "take-over", "--fence", seen, "--reason", "gone home").exits(0).prints("grace")
	u.as("ada", "check").exits(76).says("grace", "gone home")
	u.dibs("break", u.lock, "--fence", seen).exits(76)
	u.equal("the ended hold", *answer[wire.Holds](u.dibs("break", u.lock, "--fence", u.fence(), "--json"), 0).Holds[0].Owner, "grace")
	u.dibs("break", u.lock, "--force").exits(0).prints("no hold")
}

func (u *user) TestEmptyKeyPrefixSeesOtherProgramsLocks() {
	u.server.Do("set", u.lock, "token")
	u.run("true", "-n").exits(0)
	u.run("true", "-n", "--key-prefix", "").exits(75)
	u.dibs("show", u.lock, "--key-prefix", "").exits(0).prints("foreign", "never")
	u.dibs("break", u.lock, "--force", "--key-prefix=").exits(0)
	u.equal("the key", u.server.Do("get", u.lock), nil)
}

func (u *user) TestLsIsSortedFilteredAndAligned() {
	in := func(args ...string) *process { return u.dibs(append(args, "--namespace", u.lock)...).exits(0) }
	u.equal("an empty list", in("ls", "--json").stdout.String(), `{"locks":[],"next_cursor":null}`+"\n")
	in("claim", "订单/9", "a*", "ab", "--owner", "ada")
	in("claim", "b", "--owner", "李雷")
	var order string
	for line := range strings.Lines(in("ls").stdout.String()) {
		order += strings.Fields(line)[0] + " "
		before, _, _ := strings.Cut(strings.Replace(line, "KIND", "claim", 1), "claim")
		u.equal("the column of "+line, uniseg.StringWidth(before), len("123456  OWNER  "))
	}
	u.equal("the order", order, "NAME a* ab b 订单/9 ")
	in("ls", "a*").prints("a*").omits("ab")
	in("ls", "--owner", "李雷").prints("李雷").omits("ada")
	u.dibs("__complete", "show", "--namespace", u.lock, "a").exits(0).prints("ab\n").omits("a*")
}

func (u *user) TestTextFromRedisStaysText() {
	const nasty = "\x1b[2J\u009b\u202e\a\x7f\rend"
	u.server.Do("set", "dibs:lock:"+u.lock+"/php", `{"uid":"\u001b[2J\u009b","localTime":1}`)
	u.as("ada", "claim", "--note", nasty).exits(0)
	watch := u.dibs("watch", u.lock).prints("end")
	outputs := []*process{
		u.dibs("ls", u.lock).exits(0).prints(`\x1b[2J`), u.dibs("show", u.lock, u.lock+"/php").exits(0), u.dibs("ls", u.lock, "--json").exits(0),
		u.dibs("run", "-w", "0.1", u.lock+"/php", "--", "true").exits(75), watch,
	}
	u.equal("the note", *u.state().Holders[0].Note, nasty)
	u.dibs("break", u.lock, "--force", "--reason", nasty).exits(0)
	for _, p := range append(outputs, u.as("ada", "check").exits(76)) {
		p.omits("\x1b", "\u009b", "\u202e", "\a", "\x7f", "\r")
	}
}

func (u *user) TestWatchShowsChangesAndRidesOutAnOutage() {
	proxy := testbed.StartProxy(u, u.server.Addr)
	text, lines := u.dibs("watch", u.lock, "--redis", proxy.URL()).prints("free"), u.dibs("watch", u.lock, "--json").prints("\n")
	u.equal("the first state", decode[wire.Lock](u, lines.stdout.String()).Name, u.lock)
	proxy.Cut()
	text.says("still watching")
	u.as("ada", "claim").exits(0)
	proxy.Heal()
	text.prints("held by ada").signal(syscall.SIGINT).exits(130)
	lines.prints(`"owner":"ada"`)
}

func (u *user) TestBadInputExits64WithoutRedis() {
	u.url = testbed.FreeAddr(u)
	for line, cause := range map[string]string{
		"lss": "unknown command", "help lss": "unknown command", "completion tcsh": "unknown command", "ls --bogus": "--bogus",
		"run x true": "then --", "run x --": "command after", "run -- true": "NAME", "run '' -- true": "name",
		"run --ttl 0 x -- true": "ttl", "run --ttl soon x -- true": "duration", "run -w -1 x -- true": "negative",
		"run --ttl 1e18 x -- true": "duration", "run --kill-after 11 x -- true": "kill-after", "run -n -w 1 x -- true": "--nonblock",
		"run -s --limit 2 x -- true": "shared", "run --limit 0 x -- true": "limit", "run -E 256 x -- true": "255",
		"run --at-least 2 --at-most 1 x -- true": "at-least", "claim x": "owner", "claim x --owner ''": "owner",
		"renew x": "owner", "release x": "owner", "release --all": "owner", "check x": "owner", "break x": "--force", "break x --force --fence 1": "--force",
		"release x --owner a --fence 0": "fence", "take-over x --owner a --fence 1": "reason", "show": "NAME",
		"run -x -s x -- true": "--shared", "run x -c echo hi": "quotes", "run x -c '' ": "quotes",
		"run --once '' x -- true": "empty", "run --once 'v1 ' x -- true": "U+0020", "run --once a --every 1h x -- true": "--every",
		"run --every 0 x -- true": "every", "run --remember 1h x -- true": "--once", "run --every 1d --remember 1h x -- true": "twice",
		"run --once a -s x -- true": "--shared", "history x --prefix y": "NAME", "history ''": "empty", "history --since soon": "such as",
		"history -f --limit 3": "--limit", "history --since 1h --until 2h": "before", "top --limit 0": "limit", "retention --age 30": "30d",
		"release --owner a": "NAME", "release x --all --owner a": "NAME", "release --all --owner a --prefix ''": "empty",
		"release --all --owner ''": "owner", "release x --owner a --prefix y": "--all", "watch x --prefix y": "either",
		"run --every 1.5mo x -- true": "whole months", "run --every 61mo x -- true": "5 years", "run --tz UTC x -- true": "--every",
		"run --every 1d --tz '' x -- true": "time zone", "renew x y --owner a --fence 1": "one NAME", `ls --namespace '"dibs"'`: "quotes",
		"run --once a x y -- true": "one NAME", "run --every 1d --any x -- true": "--any", "run --take 2 x -- true": "--limit",
		"run --limit 2 --take 3 x -- true": "at most", "run --priority 1001 x -- true": "priority", "run --max-queue -1 x -- true": "queue",
		"run --under '' -- true": "empty", "run --under word -- true": "handle", "run --under word x -- true": "NAME", "renew": "NAME",
		"acquire": "NAME", "acquire x -- true": "dibs run", "acquire --ttl 0 x": "ttl", "cancel x": "owner", "cancel x --owner ''": "owner",
		"forget x": "KEY", "forget x ''": "key", "jobs --within 0": "within", "jobs ''": "name", "release --all --under word --owner a": "--under",
		"ls --replicas -1": "replicas", "ls --redis ''": "empty", "watch ''": "name", "ls --tls-ca ca.pem": "rediss://",
	} {
		u.equal("stdout of "+line, u.sh("dibs "+line).exits(64).says(cause).stdout.String(), "")
	}
	u.equal("code", answer[wire.Problem](u.dibs("ls", "--bogus", "--json"), 64).Code, "invalid")
}

func (u *user) TestHelpVersionAndCompletion() {
	u.url = "redis://:hunter2@" + u.server.Addr
	u.dibs("--version").exits(0).prints("v9.8.7")
	u.equal("the version", u.dibs("version").exits(0).stdout.String(), u.dibs("--version").exits(0).stdout.String())
	u.dibs("run", "--help").exits(0).prints("Examples:", "--at-least").omits("hunter2")
	u.dibs("completion", "bash").exits(0).prints("__start_dibs")
}

func (u *user) TestCommonSlipsGetAHint() {
	u.dibs("run", "x", "ls", "-l").exits(64).says("put -- before the command")
	u.dibs("lock", "x", "--", "true").exits(64).says("`dibs run`", "`dibs claim`")
	u.dibs("unlock", "x", "--owner", "ada").exits(64).says("`dibs release`")
	u.dibs("status").exits(64).says("`dibs ls`", "`dibs show`")
	u.dibs("list", "none/*").exits(0).says("literally")
}

func (u *user) TestNameThatLooksLikeAnotherIsRefusedUnlessItIsMeant() {
	for name, character := range map[string]string{
		"a ": "ends with U+0020", " a": "starts with U+0020", "\ufeffa": "byte order mark", "a\u00a0b": "U+00A0", "a\u200bb": "U+200B", "a\u200db": "U+200D",
	} {
		u.dibs("run", name, "--", "true").exits(64).says(character, "--exact-names")
	}
	u.equal("field", answer[wire.Problem](u.dibs("show", "a", "b ", "--json"), 64).Field, "name")
	u.dibs("show", "two words", "می\u200cخواهم", "❤\ufe0f", "👩\u200d💻").exits(0)
	u.dibs("claim", u.lock+" ", "--owner", "ada", "--exact-names").exits(0)
	u.sh(`DIBS_EXACT_NAMES=true dibs check "$L " --owner ada`).exits(0)
	u.dibs("ls", u.lock).exits(0).prints(`"` + u.lock + ` "`)
}

func (u *user) TestForcedBreakExplainsAKeyThatIsNoLock() {
	u.server.Do("hset", "dibs:lock:"+u.lock, "field", "value")
	u.dibs("break", u.lock, "--force").exits(75).says("not a string", "DEL")
	u.equal("the data", u.server.Do("hget", "dibs:lock:"+u.lock, "field"), "value")
}

func (u *user) TestLsFindsOldHolds() {
	u.as("ada", "claim").exits(0)
	u.dibs("ls", u.lock, "--older-than", "1h").exits(0).says("no locks").omits("ada")
	testbed.Eventually(u, "the claim is old enough", func() bool {
		return len(answer[wire.Locks](u.dibs("ls", u.lock, "--older-than", "0.3", "--json"), 0).Locks) == 1
	})
}
