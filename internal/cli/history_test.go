//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/dibs/dibs/internal/testing/testbed"
	"github.com/dibs/dibs/internal/wire"
)

func (u *user) TestHistoryTellsWhoBrokeALockAndWhy() {
	host, _ := os.Hostname()
	stuck := u.hold("--owner", "ada")
	next := u.run("exit 3", "--owner", "bob").says("waiting")
	u.dibs("break", u.lock, "--fence", u.fence(), "--owner", "grace", "--reason", "stuck\x1b[2J").exits(0)
	stuck.exits(76)
	next.exits(3)
	u.as("eve", "claim").exits(0)

	u.dibs("history", u.lock).exits(0).prints(host, `broken by grace: stuck\x1b[2J`, "released with exit status 3", "still held").says("reaches back to").omits("\x1b")
	var story []string
	for _, e := range u.history(u.lock) {
		story = append(story, *e.Owner+" "+endOf(e))
	}
	u.equal("the story", strings.Join(story, ", "), "eve held, bob released 3, ada broken")
	u.equal("bob's holds", len(u.history("--prefix", u.lock, "--owner", "bob", "--since", "1h")), 1)
	u.equal("jobs", len(u.history(u.lock, "--jobs")), 2)
	u.equal("holds of long ago", len(u.history(u.lock, "--until", "2001-02-03")), 0)

	page := answer[wire.History](u.dibs("history", u.lock, "--limit", "2", "--json"), 0)
	rest := u.history(u.lock, "--cursor", *page.NextCursor)
	u.equal("the pages", fmt.Sprint(len(page.Holds), len(rest), " ", *rest[0].Owner), "2 1 ada")
	u.dibs("history", "--cursor", "nonsense").exits(64).says("cursor")
}

func (u *user) TestFollowHasNoGapOrRepeatAcrossAnOutageAndARestart() {
	job := func(status int) { u.run(fmt.Sprint("exit ", status)).exits(status) }
	proxy := testbed.StartProxy(u, u.server.Addr)
	job(1)
	first := u.dibs("history", u.lock, "--follow", "--json", "--since", "1h", "--redis", proxy.URL()).prints(`"exit_status":1`)
	proxy.Cut()
	first.says(`"reach"`, "still following")
	job(2)
	proxy.Heal()
	lines := strings.SplitAfter(first.prints(`"exit_status":2`).signal(syscall.SIGINT).exits(130).stdout.String(), "\n")
	job(3)
	second := u.dibs("history", u.lock, "--follow", "--json", "--cursor", decode[wire.Entry](u, lines[len(lines)-2]).Cursor).prints(`"exit_status":3`)
	job(4)
	second.prints(`"exit_status":4`).signal(syscall.SIGTERM).exits(143)

	var ends []string
	for line := range strings.Lines(first.stdout.String() + second.stdout.String()) {
		ends = append(ends, endOf(decode[wire.Entry](u, line)))
	}
	u.equal("the log", strings.Join(ends, ", "), "released 1, released 2, released 3, released 4")
}

func (u *user) TestRetentionIsShownAndSet() {
	in := func(args ...string) *process { return u.dibs(append(args, "--namespace", u.lock)...).exits(0) }
	in("retention").prints("7d", "16 MiB")
	in("retention", "--age", "30d").prints("30d", "16 MiB")
	in("retention", "--mib", "64").prints("30d", "64 MiB")
	in("retention", "--age", "0").prints("history is off")
	in("run", "job", "--", "true")
	in("history").says("no holds found", "history is off")
	in("retention", "--age", "7d").prints("7d", "64 MiB")
}

func (u *user) TestTopRanksWaitsHoldsAndLosses() {
	calm, lost := u.lock+"/calm", u.lock+"/lost"
	u.dibs("claim", calm, "--owner", "ada", "--ttl", "1h").exits(0)
	holder := u.hold()
	waiter := u.run("true").says("waiting")
	for range 2 {
		u.dibs("claim", lost, "--owner", "bob").exits(0)
		u.dibs("break", lost, "--force").exits(0)
	}
	u.dibs("top", "--prefix", u.lock).exits(0).prints("Most waited for:\n") // though no wait has ended
	holder.finish()
	waiter.exits(0)

	type row struct {
		Name          string
		Waits, Broken int
	}
	top := answer[struct {
		Waited  []row `json:"most_waited"`
		Longest []row
		Lost    []row `json:"most_lost"`
	}](u.dibs("top", "--prefix", u.lock, "--limit", "1", "--json"), 0)
	u.equal("the most waited for", top.Waited[0].Name, u.lock)
	u.equal("the longest", fmt.Sprint(top.Longest), fmt.Sprint([]row{{Name: calm}}))
	u.equal("the most lost", fmt.Sprint(len(top.Lost), top.Lost[0].Name, top.Lost[0].Broken), fmt.Sprint(1, lost, 2))
	u.dibs("top", "--prefix", calm).exits(0).prints("Longest holds:\n", "still held", "Most losses: none").says("reaches back")
}

func (u *user) TestWatchOfAPrefixShowsLocksThatComeAndGo() {
	watch := u.dibs("watch", "--prefix", u.lock+"/").says("no lock is held")
	u.as("bob", "claim").exits(0)
	u.dibs("claim", u.lock+"/9", "--owner", "ada").exits(0)
	watch.prints("/9: held by ada")
	u.dibs("release", u.lock+"/9", "--owner", "ada").exits(0)
	watch.prints("/9: free").omits("bob")
}

func (u *user) TestWatchOfAPatternLeadsToThePrefix() {
	u.dibs("watch", "order/*").says("literally", `dibs watch --prefix "order/"`)
	u.dibs("show", "order/*").exits(0).says("literally")
}

func (u *user) TestReleaseAllFreesOneOwnersClaims() {
	owner := u.lock
	u.dibs("claim", u.lock+"/a/1", u.lock+"/a/2", u.lock+"/b", "--owner", owner, "--tab", "t").exits(0)
	u.dibs("claim", u.lock+"/a/3", "--owner", owner+"0").exits(0)
	u.equal("released", len(answer[wire.Holds](u.dibs("release", "--owner", owner, "--all", "--prefix", u.lock+"/a/", "--json"), 0).Holds), 2)
	u.equal("the rest", u.dibs("release", "--owner", owner, "--all").exits(0).stdout.String(), "released "+u.lock+"/b\n")
	u.dibs("release", "--owner", owner, "--all").exits(0).says("no claims")
	u.dibs("check", u.lock+"/a/3", "--owner", owner+"0").exits(0)
}
