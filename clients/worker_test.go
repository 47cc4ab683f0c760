//go:build unix

package clients_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// A language is a client, and the program that carries out an [order] with it.
type language struct {
	name, program, script string
	args                  []string
}

var languages = []language{
	{"python", "python3", "python/tests/worker.py", nil},
	{"asyncio", "python3", "python/tests/worker.py", []string{"--asyncio"}},
	{"node", "node", "js/testdata/worker.js", nil},
	{"php", "php", "php/tests/worker.php", nil},
}

// An order is one call of lock or once, which a worker gets as JSON.
//
// Under the lock the worker prints "held NAMES FENCE [SLOTS]", and then works in steps until a file
// "return" or "throw" appears. After each step that the lease allows, it writes to the file "step"
// when that step began. Its last line is "returned", "skipped", "threw", or an error and its reason.
type order struct {
	// Name is a string or a list of them, and by default the site's lock.
	Name any `json:"name"`
	// Wait and TTL are in seconds.
	Wait    float64 `json:"wait"`
	TTL     float64 `json:"ttl"`
	Options options `json:"options"`
	Once    bool    `json:"once"`
	// Counter names a file. The worker then takes the lock again and again, adds 1 to the
	// number in that file, and prints "added".
	Counter string `json:"counter"`

	URL     string  `json:"url"`
	Token   string  `json:"token"`
	Secret  string  `json:"secret"`
	Timeout float64 `json:"timeout"`
}

// options have their names in the HTTP API.
type options map[string]any

const forever = -1

type worker struct{ *process }

// command runs a program in a folder of its own, where Python finds the package and nothing else.
func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(testbed.Need(s, program), args...)
	cmd.Dir = s.TempDir()
	cmd.Env = append(os.Environ(), "PYTHONPATH="+must(filepath.Abs("python")), "PYTHONDONTWRITEBYTECODE=1", "no_proxy=127.0.0.1")
	return cmd
}

func (s *site) worker(client language, o order) worker {
	s.Helper()
	s.serve()
	if o.Name == nil {
		o.Name = s.name
	}
	o.TTL, o.Timeout = cmp.Or(o.TTL, 600), cmp.Or(o.Timeout, 30)
	o.URL, o.Token, o.Secret = cmp.Or(o.URL, s.url), cmp.Or(o.Token, s.token), cmp.Or(o.Secret, s.secret)
	if o.Options == nil {
		o.Options = options{}
	}
	args := append([]string{must(filepath.Abs(client.script))}, client.args...)
	return worker{s.start(s.command(client.program, append(args, string(must(json.Marshal(o))))...))}
}

type grant struct {
	names, slots string
	fence        int64
}

var heldLine = regexp.MustCompile(`held (\S+) (\d+) \[(.*)\]\n`)

// holds waits until the work has begun.
func (w worker) holds() grant {
	w.site.Helper()
	w.site.eventually("the work begins", func() bool { return heldLine.MatchString(w.stdout.String()) })
	match := heldLine.FindStringSubmatch(w.stdout.String())
	return grant{names: match[1], fence: must(strconv.ParseInt(match[2], 10, 64)), slots: match[3]}
}

// tell has the work "return" or "throw".
func (w worker) tell(how string) worker {
	w.site.ok(os.WriteFile(filepath.Join(w.cmd.Dir, how), nil, 0o600))
	return w
}

func (w worker) outcome() string {
	w.site.Helper()
	lines := strings.Split(strings.TrimSpace(w.succeeds()), "\n")
	return lines[len(lines)-1]
}

func (w worker) ends(outcome string) {
	w.site.Helper()
	w.site.equal("the outcome", w.outcome(), outcome)
}

// endsWithoutWork also checks that the work never began.
func (w worker) endsWithoutWork(outcome string) {
	w.site.Helper()
	w.site.equal("the output", strings.TrimSpace(w.succeeds()), outcome)
}

// finishes waits for the work to begin, and has it return.
func (w worker) finishes() grant {
	w.site.Helper()
	held := w.holds()
	w.tell("return").ends("returned")
	return held
}
