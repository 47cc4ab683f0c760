//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// recipe gives the block of code that follows a heading of docs/recipes.md, with
// this user's paths.
func (u *user) recipe(heading string) string {
	u.Helper()
	page, err := os.ReadFile("../../docs/recipes.md")
	u.must(err)
	code := u.find("(?s)\n## "+heading+"\n.*?```\\w+\n(.*?)```", string(page))
	return strings.NewReplacer("/usr/local/bin", u.bin, "/opt/shop", u.dir).Replace(code)
}

func (u *user) find(pattern, text string) string {
	u.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		u.Fatalf("nothing matches %q", pattern)
	}
	return match[1]
}

// install writes a file that can be run, and gives its path.
func (u *user) install(name, text string) string {
	u.Helper()
	// A process that is forked while the file is open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	u.must(os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o700))
	return filepath.Join(u.dir, name)
}

func (u *user) TestRecipeCron() {
	line := u.noonOfDay(0) + " " + u.find(`(?m)^0 3 \* \* \* +(.*)`, u.recipe("Cron"))
	u.install("report", "#!/bin/sh\necho running; read status; echo $status >> log; exit $status\n")
	first := u.sh(line).prints("running")
	second := u.sh(line)
	u.awaitWaiters("report", 1)
	third := u.sh(line)
	u.awaitWaiters("report", 2)
	fmt.Fprintln(first.stdin, 1)
	first.exits(1)
	fmt.Fprintln(second.prints("running").stdin, 0)
	second.exits(0)
	third.exits(0)
	u.sh(line).exits(0)
	u.equal("the runs", u.file("log"), "1\n0\n")
	u.dibs("history", "report").exits(0).prints("exit status 1", "exit status 0")
}

func (u *user) TestRecipeSingleton() {
	unit := u.recipe("A singleton")
	start := strings.Fields(u.find(`ExecStart=(.*)`, unit))
	u.install("scheduler", `#!/bin/sh
		trap 'sleep 0.2; echo stop >> log; trap - TERM; kill $$' TERM
		echo start >> log; echo active; while read line; do :; done`)
	active := u.start(u.command(start[0], start[1:]...)).prints("active")
	standby := u.start(u.command(start[0], start[1:]...)).says("waiting")
	active.signal(syscall.SIGTERM).exits(decode[int](u, u.find(`SuccessExitStatus=(.*)`, unit)))
	standby.prints("active")
	u.equal("the log", u.file("log"), "start\nstop\nstart\n")
}

func (u *user) TestRecipeMigration() {
	u.install("start", u.recipe("A migration"))
	u.install("manage", "#!/bin/sh\nsleep 0.1; echo $1 $VERSION >> log; test $VERSION != bad\n")
	u.sh(`for i in 1 2 3; do VERSION=41 ./start & done; wait; VERSION=41 ./start; VERSION=42 ./start; VERSION=bad ./start`).exits(1)
	u.equal("the log", u.file("log"), "migrate 41\n"+strings.Repeat("serve 41\n", 4)+"migrate 42\nserve 42\nmigrate bad\n")
}

// buildRecipe makes a program of a recipe in Go and a main function.
func (u *user) buildRecipe(program, heading, main string, imports ...string) {
	u.Helper()
	source := "package main\n"
	for _, path := range append(imports, "github.com/dibs/dibs") {
		source += "import " + strconv.Quote(path) + "\n"
	}
	build(u.T, u.dir, u.install(program+".go", source+u.recipe(heading)+main))
}

// cacheCallers asks for one page 200 times at once.
const cacheCallers = `
func main() {
	opt, err := redis.ParseURL(os.Getenv("DIBS_REDIS"))
	if err != nil {
		log.Fatal(err)
	}
	rdb := redis.NewClient(opt)
	locks, err := dibs.New(rdb)
	if err != nil {
		log.Fatal(err)
	}
	defer locks.Close()

	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			page, err := cached(context.Background(), rdb, locks, "bestsellers", func(context.Context) (string, error) {
				log.Print("building the page")
				time.Sleep(time.Second)
				return "tea, jam, oats", nil
			})
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(page)
		})
	}
	callers.Wait()
}`

func (u *user) TestRecipeCacheFill() {
	u.buildRecipe("fill", "A cache fill", cacheCallers, "context", "errors", "fmt", "log", "os", "sync", "time", "github.com/redis/go-redis/v9")
	p := u.sh("for i in 1 2 3; do ./fill >> pages & done; wait").exits(0)
	u.equal("builds", strings.Count(p.stderr.String(), "building"), 1)
	u.equal("the pages", u.file("pages"), strings.Repeat("tea, jam, oats\n", 600))
	u.server.Do("del", "bestsellers")
	u.equal("the pages after a deletion", u.sh("./fill").exits(0).stdout.String(), strings.Repeat("tea, jam, oats\n", 200))
}
