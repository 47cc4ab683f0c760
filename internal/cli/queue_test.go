//go:build unix

package cli_test

import (
	"fmt"
	"strings"

	"github.com/dibs/dibs/internal/wire"
)

// queue puts a run in the queue, which logs its owner.
func (u *user) queue(owner string, flags ...string) *process {
	u.Helper()
	return u.run("echo "+owner+" >> log", append(flags, "--owner", owner)...).says("in the queue")
}

func (u *user) TestJobsThatNeedTheSameTwoLocksDoNotDeadlock() {
	u.install("work", "mkdir busy && sleep 0.02 && rmdir busy && echo ran >> log")
	u.sh(`for i in 1 2 3 4; do dibs run $L/a $L/b -- ./work & dibs run $L/b $L/a -c ./work & done; wait`).exits(0)
	u.equal("the log", u.file("log"), strings.Repeat("ran\n", 8))

	p := u.dibs("run", "--json", u.lock+"/b", u.lock, "--", "sh", "-c", "echo $DIBS_NAME; cat").prints(u.lock + "/b").says("\n")
	u.equal("holds", len(decode[wire.Holds](u, p.stderr.String()).Holds), 2)
	u.run("true", "-n").exits(75)
}

func (u *user) TestHigherPriorityGoesFirstAndEqualOnesKeepTheirOrder() {
	holder := u.hold()
	waiters := []*process{u.queue("low", "--priority", "-1"), u.queue("first"), u.queue("high", "--priority", "5"), u.queue("second")}
	u.dibs("show", u.lock).exits(0).prints("priority 5", "priority -1")
	u.equal("the front's priority", u.state().Waiters[0].Priority, 5)
	holder.finish().exits(0)
	for _, p := range waiters {
		p.exits(0)
	}
	u.equal("the log", u.file("log"), "high\nfirst\nsecond\nlow\n")
}

func (u *user) TestCancelledWaiterIsToldWhoAndWhy() {
	holder := u.hold("--owner", "holder")
	ada, bob := u.queue("ada"), u.queue("bob")
	u.dibs("cancel", u.lock, "--owner", "holder").exits(0).prints("was not waiting")
	u.dibs("cancel", u.lock, "--owner", "ada", "--reason", "bad build").exits(0).prints("cancelled ada")
	ada.exits(75).says("cancelled by", "@", "bad build")
	holder.finish().exits(0)
	bob.exits(0)
	u.equal("the log", u.file("log"), "bob\n")
	u.dibs("history", u.lock).exits(0).prints("skipped, cancelled by", "bad build")
}

func (u *user) TestCallerOverTheCapIsRefused() {
	u.run("true", "--max-queue", "0").exits(0)
	u.hold()
	u.queue("ada", "--max-queue", "1")
	u.run("true", "--max-queue", "1").exits(75).says("queue is full")
	u.acquire("--max-queue", "1", "-E", "9").exits(9).says("queue is full")
	u.as("bob", "claim", "--max-queue", "1", "--wait", "1h").exits(75).says("queue is full")
}

func (u *user) TestClaimWaitsForTheFirstFreeName() {
	other := u.lock + "/other"
	u.hold()
	u.dibs("claim", other, "--owner", "ada", "--ttl", "1h").exits(0)
	waiter := u.dibs("claim", "--any", u.lock, other, "--owner", "bob", "--wait", "1h").says("waiting")
	u.dibs("release", other, "--owner", "ada").exits(0)
	waiter.exits(0).prints(other, "bob")
}

func (u *user) TestWorkersWithANewLimitWaitAndThenRun() {
	old := u.hold("--limit", "2")
	var fresh []*process
	for range 3 {
		fresh = append(fresh, u.run("echo ready; cat", "--limit", "3").says("waiting"))
	}
	old.finish().exits(0)
	for _, p := range fresh {
		p.prints("ready")
	}
	u.equal("holders", u.state().Held, 3)
}

func (u *user) TestSlowRunIsFollowedByOneCatchUp() {
	fire := func(day int) *process {
		return u.withEnv(u.noonOfDay(day), "run", "--verbose", "--every", "1d", u.lock, "-c", fmt.Sprintf("echo %d >> log; echo running; cat", day))
	}
	slow := fire(0).prints("running")
	last := fire(1).says("waiting")
	for day := 2; day <= 8; day++ {
		next := fire(day).says("waiting")
		last.exits(75).says("superseded")
		last = next
	}
	slow.finish().exits(0)
	last.finish().exits(0)
	u.equal("the days that ran", u.file("log"), "0\n8\n")
}

func (u *user) TestRefusalAndWaitGiveTheHoldersNote() {
	u.hold("--note", "restoring the database")
	u.run("true", "-n").exits(75).says("restoring the database")
	u.as("ada", "claim").exits(75).says("restoring the database")
	u.run("true").says("waiting", "restoring the database")
}
