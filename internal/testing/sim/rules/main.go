// Command rules takes each rule of docs/guarantees.md out of the client in turn, and wants the
// simulation to fail. The changed files exist only in an overlay of `go test`. Run it from
// the repository's root, with the numbers of some rules or without arguments for all.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// removal replaces one piece of a file, and names the rounds that should notice.
type removal struct {
	rule, without  string
	file, old, new string
	// where names the deployments for random rounds with these faults. Without faults it is a test, for a rule that rounds need too seldom.
	where, faults string
}

const (
	policy    = "internal/authority/authority.go"
	deposings = "partition-reset,switch"
)

var removals = []removal{
	{
		"1", "a replica that has gone no longer counts",
		policy, "all := max(len(r.Members), r.Quorum, online)", "all := online",
		"address", deposings,
	},
	{
		"2", "the witness always names the server",
		"internal/link/witness.go", "err := n.appointer.witness(ctx, n, q)", "err := ctx.Err()",
		"sentinel|cluster", deposings,
	},
	{
		"3", "a lease on a witness lasts its whole TTL",
		"internal/authority/trust.go", "earlier(t.Expiry, t.Session.Witnessed().Add(WitnessLife))", "t.Expiry",
		"address", deposings,
	},
	{
		"4", "a grant counts without replicas or a witness",
		policy, "return replicated || p.UsesWitness() && age <= FreshWitness", "return true",
		"address", deposings,
	},
	{
		"5", "a server that is new to its locks grants at once",
		"internal/testing/model/record.go", "r.paused = !r.SkipPause && r.Now < record.Opens", "r.paused = false",
		"address", "partition-silent,switch,cut-replica",
	},
	{
		"6", "no lease reclaims its hold",
		"internal/testing/model/reclaim.go", "if !r.paused || r.noteFor", "if true || r.noteFor",
		"address", "flush,lagging-failover",
	},
	{
		"7", "a client stays with a server that is deposed",
		"internal/link/fixed.go", "c, err := f.dialPrimary(n)\n\tif err != nil {\n\t\treturn err\n\t}",
		"c, err := f.dialPrimary(n)\n\tif err != nil {\n\t\treturn err\n\t}\n\tif c.Facts.ID != q.id {\n\t\tc.close()\n\t\treturn errors.New(\"not named\")\n\t}",
		"address", "switch",
	},
	{
		"8", "without a witness, a grant needs no replica",
		policy, "return max(online, 1)", "return 0",
		"no-witness", deposings,
	},
	{
		"9", "no client puts a claim back",
		"internal/tenure/acquire.go", "e.take(w.ask, &w.grant.Holds[i], &w.grant.Trust[i])", "_ = i",
		"address|alone", "flush,restart-empty",
	},
	{
		"10", "a claim is put back though the data knew that it had ended",
		"internal/testing/model/reclaim.go", "return h.Fence <= r.Record.Found && !hasExpired", "return false && hasExpired",
		"TestAKeeperThatMissedAReleaseDoesNotPutTheClaimBackAfterAFailover", "",
	},
	{
		"11", "a claim that is missing in the pause is lost",
		"internal/store/answer.go", "if number == 1 && !r.Ask.HasProcess() {", "if false {",
		"address|alone", "flush,restart-empty",
	},
	{
		"12", "no ending is sent again",
		"internal/tenure/endings.go", "if len(s.undelivered) < 4*mostEndings {", "if false {",
		"address|alone", "restart-old,lagging-failover,cut",
	},
	{
		"13", "a claim that ends in the pause may come back",
		"internal/testing/model/held.go", "if r.paused && fence != 0 {", "if false {",
		"address|alone", "flush,restart-empty,delay",
	},
	{
		"14", "a claim rests on any witness",
		"internal/store/confirm.go", "return o.unattended && o.succeeded() })", "return false })",
		"sentinel|cluster", "isolate-primary,mute-primary",
	},
	{
		"15", "the pause counts time in which the server is frozen",
		"internal/testing/model/record.go", "longestGap; stall > 0 {", "longestGap; false {",
		"address|alone", "flush-and-freeze",
	},
	{
		"16", "sentinels behind an address are not heard",
		"internal/link/survey.go", "if !hasSigns {", "if true {",
		"balancer", "switch,return-as-primary",
	},
}

func main() {
	failed := false
	for _, r := range removals {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], r.rule) {
			continue
		}
		verdict, err := r.try()
		if err != nil {
			verdict, failed = "ERROR: "+err.Error(), true
		}
		fmt.Printf("rule %s, if %s: %s\n", r.rule, r.without, verdict)
	}
	if failed {
		os.Exit(1)
	}
}

var (
	violation   = regexp.MustCompile(`sim_test.go:\d+: ([a-z -]+): "`)
	failedRound = regexp.MustCompile(`--- FAIL: \w+/(\S+)`)
)

// try gives what the simulation found.
func (r removal) try() (string, error) {
	source, err := os.ReadFile(r.file)
	if err != nil {
		return "", err
	}
	if strings.Count(string(source), r.old) != 1 {
		return "", fmt.Errorf("%s no longer has %q exactly once", r.file, r.old)
	}
	dir, err := os.MkdirTemp("", "dibs-rules")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{r.file: changed}})
	if err := errors.Join(err, os.WriteFile(overlay, replace, 0o600),
		os.WriteFile(changed, []byte(strings.Replace(string(source), r.old, r.new, 1)), 0o600)); err != nil {
		return "", err
	}
	// The test is meant to fail, and its output says whether it did so for a violation.
	args := []string{"test", "-vet=off", "-overlay", overlay, "./internal/testing/sim", "-run"}
	if r.faults == "" {
		output, _ := exec.Command("go", append(args, r.where)...).CombinedOutput()
		if !strings.Contains(string(output), "--- FAIL: "+r.where) {
			return "", fmt.Errorf("the test did not fail:\n%s", output)
		}
		return r.where + " fails", nil
	}
	output, _ := exec.Command("go", append(args, "PromisesHold/-("+r.where+")$",
		"-sim.only", r.faults, "-sim.faults", "400", "-sim.steps", "3", "-sim.failfast")...).CombinedOutput()
	var broken []string
	for _, match := range violation.FindAllSubmatch(output, -1) {
		broken = append(broken, string(match[1]))
	}
	round := failedRound.FindSubmatch(output)
	if broken == nil || round == nil {
		return "", fmt.Errorf("the simulation found no violation:\n%s", output)
	}
	slices.Sort(broken)
	return fmt.Sprintf("round %s breaks %s", round[1], strings.Join(slices.Compact(broken), ", ")), nil
}
