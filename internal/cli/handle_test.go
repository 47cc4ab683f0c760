//go:build unix

package cli_test

import (
	"fmt"
	"strings"

	"github.com/dibs/dibs/internal/testing/testbed"
	"github.com/dibs/dibs/internal/wire"
)

// handle gives all that a `dibs acquire` has printed, which must be one word.
func (p *process) handle() string {
	p.u.Helper()
	return p.u.find(`^([\w-]+)\n$`, p.exits(0).stdout.String())
}

func (u *user) acquire(flags ...string) *process {
	return u.dibs(append([]string{"acquire", u.lock}, flags...)...)
}

func (u *user) step(handle, script string, flags ...string) *process {
	return u.dibs(append([]string{"run", "--under", handle, "-c", script}, flags...)...)
}

func (u *user) TestHandleHoldsALockFromStepToStep() {
	handle := u.acquire("--note", "release 41").handle()
	u.equal("minutes left", (*u.state().Holders[0].TTL+59_999)/60_000, int64(10))
	rival := u.acquire().says("waiting", "release 41")
	u.step(handle, `echo $DIBS_NAME $DIBS_FENCE; exit 3`).exits(3).prints(u.lock + " " + u.fence()).isSilent()
	u.step(handle, "echo ready; cat").prints("ready")
	u.withEnv("DIBS_UNDER="+handle, "run", "--", "echo", "--", "beside").exits(0).prints("-- beside")
	u.step(handle, "dibs run $L -- true").exits(64).says("--reentrant")
	u.step(handle, "dibs run --reentrant $L -- true").exits(0)
	renewed := answer[wire.Holds](u.dibs("renew", "--under", handle, "--ttl", "2h", "--json"), 0)
	u.equal("minutes left", (*renewed.Holds[0].TTL+59_999)/60_000, int64(120))
	u.equal("waiting", u.state().Waiting, 1)

	u.withEnv("DIBS_UNDER="+handle, "release").exits(0).prints("released " + u.lock)
	next := rival.handle()
	u.step(handle, "touch ran").exits(76).omits(handle)
	u.dibs("renew", "--under", handle).exits(76)
	u.dibs("release", "--under", handle).exits(76)
	u.step(next, "test ! -e ran").exits(0)
}

func (u *user) TestStepRenewsItsHandleWhichLapsesAfterIt() {
	p := u.sh(`export DIBS_UNDER=$(dibs acquire --ttl 5 $L); dibs run -- sh -c 'echo ready; sleep 6; echo step >> log'`).prints("ready")
	u.run("echo rival >> log").exits(0)
	p.exits(0)
	u.equal("the log", u.file("log"), "step\nrival\n")
}

func (u *user) TestStepIsStoppedWhenItsHandleIsLost() {
	handle := u.acquire().handle()
	u.step(handle, "sleep 600", "--at-most", "0.2").exits(76).says("--at-most")
	p := u.step(handle, "echo ready; sleep 600").prints("ready")
	u.dibs("break", u.lock, "--force", "--reason", "stuck").exits(0)
	p.exits(76).says("stuck")

	handle = u.acquire().handle()
	p = u.step(handle, "echo ready; sleep 600").prints("ready")
	u.dibs("release", "--under", handle).exits(0)
	p.exits(76).says("lost")
}

func (u *user) TestStepIsGoneBeforeARivalWhenRedisIsUnreachable() {
	proxy := testbed.StartProxy(u, u.server.Addr)
	u.install("work", "trap '' TERM; echo ready; while echo worker >> log; do sleep 0.01; done")
	p := u.sh(`exec dibs run --under "$(dibs acquire --ttl 5 $L)" --redis ` + proxy.URL() + ` -- ./work`).prints("ready")
	proxy.Swallow()
	u.rivalRunsAlone()
	p.exits(76).says("lost")
}

func (u *user) TestHandleHasSeveralNamesOrTheFirstFreeOrSlots() {
	a, b, c := u.lock+"/a", u.lock+"/b", u.lock+"/c"
	both := u.dibs("acquire", a, b).handle()
	u.dibs("acquire", "-n", c, b).exits(75).says(b)
	u.equal("stdout", u.dibs("acquire", "-n", "-E", "0", a).exits(0).stdout.String(), "")
	u.step(u.dibs("acquire", "--any", a, c).says(c).handle(), "echo $DIBS_NAME").exits(0).prints(c)
	u.dibs("release", "--under", both).exits(0).prints(a, b)
	u.dibs("run", "-n", a, b, "--", "true").exits(0)

	slots := answer[struct{ Handle string }](u.acquire("--limit", "4", "--take", "3", "--json"), 0).Handle
	u.step(slots, "echo $DIBS_SLOTS").exits(0).prints("0,1,2\n")
}

func (u *user) TestHandleInTheEnvironmentAppliesOnlyWithoutAName() {
	handle := u.acquire().handle()
	under := func(args ...string) *process { return u.withEnv("DIBS_UNDER="+handle, args...) }
	under("run", "-n", u.lock, "--", "true").exits(75)
	under("run", u.lock+"/other", "--", "printenv", "DIBS_NAME").exits(0).prints("/other")
	under("release", "--owner", "ada").exits(64).says("NAME")
	under("release", "--all", "--owner", u.lock).exits(0)
	under("run", "--once", "v1", "--", "true").exits(64).says("--once")
	under("run", "--kill-after", "1h", "--", "true").exits(64).says("a third")
	for _, slip := range []string{"run %s -- true", "release %s", "renew %s --owner ada", "show %s"} {
		u.dibs(strings.Fields(fmt.Sprintf(slip, handle))...).exits(64).says("--under").omits(handle)
	}
	u.equal("holders", u.state().Held, 1)
}

func (u *user) TestHandleThatCannotBePrintedIsReleased() {
	holder := u.hold()
	p := u.sh(`dibs acquire $L | (exec <&-; echo closed)`).prints("closed").says("waiting")
	holder.finish()
	p.exits(0).says("broken pipe")
	u.equal("holders", u.state().Held, 0)
}
