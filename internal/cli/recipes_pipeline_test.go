//go:build unix

package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// apartFromOthers gives the user a namespace, for recipes that have the same names as others.
func (u *user) apartFromOthers() {
	u.env = append(u.env, "DIBS_NAMESPACE="+u.lock)
}

func (u *user) TestRecipeDeployPipeline() {
	u.apartFromOthers()
	u.install("pipeline", u.recipe("A deploy pipeline"))
	u.install("deploy", "#!/bin/sh\necho $1 $2 >> log; echo at $1; test $2 != bad && read go\n")
	running := u.sh("VERSION=40 ./pipeline").prints("at plan")
	var queued []*process
	for _, version := range []string{"41", "42", "43"} {
		queued = append(queued, u.sh("VERSION="+version+" ./pipeline").says("waiting"))
	}
	hotfix := u.sh("VERSION=hotfix ./pipeline --priority=10").says("place 1")
	queued[0].exits(75).says("superseded", "deploy 42")
	queued[1].exits(75).says("superseded", "deploy 43")
	for _, p := range []*process{queued[2], hotfix, running} {
		fmt.Fprint(p.stdin, "\n\n")
	}
	queued[2].exits(0)
	u.equal("the log", u.file("log"), "plan 40\napply 40\nplan hotfix\napply hotfix\nplan 43\napply 43\n")
	u.sh("VERSION=bad ./pipeline").exits(1).omits("at apply")
	u.dibs("run", "-n", "production", "--", "true").exits(0)
}

func (u *user) TestRecipeFreeze() {
	u.apartFromOthers()
	steps := strings.Split(u.recipe("A freeze"), "\n\n")
	u.install("deploy", "#!/bin/sh\necho $1 $2 >> log\n")
	running := u.dibs("run", "production", "-c", "echo ready; cat").prints("ready")
	queued := u.dibs("run", "production", "--", "./deploy", "apply", "queued").says("waiting")
	freeze := u.sh("USER=ada; " + steps[0]).says("place 1")
	running.finish().exits(0)
	freeze.exits(0)
	u.dibs("run", "-n", "production", "--", "true").exits(75).says("ada", "Black Friday")
	u.sh("VERSION=hotfix; " + steps[1]).exits(0)
	u.equal("the log during the freeze", u.file("log"), "apply hotfix\n")
	u.sh(steps[2]).exits(0)
	queued.exits(0)
	u.equal("the log", u.file("log"), "apply hotfix\napply queued\n")
}

func (u *user) TestRecipePoolOfEnvironments() {
	steps := strings.Split(u.recipe("A pool of environments"), "\n\n")
	u.install("e2e", "#!/bin/sh\necho on $1; cat\n")
	u.sh("USER=ada; " + steps[1]).exits(0).prints("staging-1")
	jobs := []*process{u.sh(steps[0]).prints("on staging-2"), u.sh(steps[0]).prints("on staging-3")}
	for range 3 {
		jobs = append(jobs, u.sh(steps[0]).says("waiting"))
	}
	jobs[1].finish().exits(0)
	jobs[2].prints("on staging-3")
	u.dibs("release", "staging-1", "--owner", "ada").exits(0)
	jobs[3].prints("on staging-1")
	jobs[0].finish().exits(0)
	jobs[4].prints("on staging-2")
	for _, p := range jobs {
		p.finish().exits(0)
	}
}

func (u *user) TestRecipeGPUs() {
	line := u.recipe("GPUs")
	u.install("train", "#!/bin/sh\necho $CUDA_VISIBLE_DEVICES; cat\n")
	jobs := []*process{u.sh(line).prints("0,1,2,3\n"), u.sh(line).prints("4,5,6,7\n"), u.sh(line).says("place 1"), u.sh(line).says("place 2")}
	u.sh(`dibs show "gpus/$(hostname)"`).exits(0).prints("4 of 8", "4 5 6 7", "take 4")
	jobs[1].finish().exits(0)
	jobs[2].prints("4,5,6,7\n")
	jobs[0].finish().exits(0)
	jobs[3].prints("0,1,2,3\n")
}

func (u *user) TestRecipeCronJob() {
	manifest := u.recipe("A Kubernetes CronJob")
	zone := u.find(`timeZone: (.*)`, manifest)
	command := "TZ=UTC " + strings.ReplaceAll(u.find(`command: \[(.*)\]`, manifest), ", ", " ")
	u.equal("the zone of dibs", u.find(`--tz (\S+)`, command), zone)
	u.period(u.find(`(.*) invoices --`, command), zone, date)

	u.install("invoices", "#!/bin/sh\necho ran >> log\n")
	pod := strings.Replace(command, zone, strings.TrimPrefix(u.noonOfDay(0), "TZ="), 1) // far from midnight
	u.sh(pod + " & " + pod + " && wait $! && " + pod).exits(0)
	u.equal("the log", u.file("log"), "ran\n")
}

func (u *user) TestRecipeCheckThatAJobRan() {
	u.apartFromOthers()
	line := u.find(`(?m)^0 9 \* \* \* +(.*)`, u.recipe("A check that a job ran"))
	u.dibs("run", "report", "--", "false").exits(1)
	u.sh(line).exits(1).says("report")
	u.dibs("run", "report", "--", "true").exits(0)
	u.equal("what cron would mail", u.sh(line).exits(0).isSilent().stdout.String(), "")
}

// shopServer serves the recipe's handler. Its work lasts until it reads a line.
const shopServer = `
func main() {
	locks, err := dibs.Open(os.Getenv("DIBS_REDIS"))
	if err != nil {
		panic(err)
	}
	http.Handle("/orders/{id}", refund(locks, func(ctx context.Context, id string) error {
		fmt.Println("working on", id)
		fmt.Scanln()
		return ctx.Err()
	}))
	panic(http.ListenAndServe(os.Args[1], nil))
}`

func (u *user) TestRecipeHandler() {
	u.buildRecipe("shop", "A handler with 200 ms to spare", shopServer, "context", "errors", "fmt", "net/http", "os", "time")
	addr, proxy := testbed.FreeAddr(u), testbed.StartProxy(u, u.server.Addr)
	shop := u.sh("DIBS_REDIS=" + proxy.URL() + " exec ./shop " + addr)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	post := func(id string) int {
		response, err := client.Post("http://"+addr+"/orders/"+id, "", nil)
		if err != nil {
			return 0
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		return response.StatusCode
	}
	first := make(chan int, 1)
	go func() {
		status := post("9")
		for !strings.Contains(shop.stdout.String(), "working") && u.Context().Err() == nil { // it may not be up, or be slow to connect
			time.Sleep(20 * time.Millisecond)
			status = post("9")
		}
		first <- status
	}()
	shop.prints("working on 9")
	testbed.Eventually(u, "a second request is refused", func() bool { return post("9") == http.StatusConflict })
	fmt.Fprintln(shop.stdin)
	u.equal("the answer to work that outlasted the wait", <-first, http.StatusNoContent)
	proxy.Swallow()
	u.equal("the answer without Redis", post("10"), http.StatusServiceUnavailable)
	shop.signal(syscall.SIGTERM)
}
