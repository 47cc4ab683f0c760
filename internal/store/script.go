package store

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

//go:embed lua/*.lua
var sources embed.FS

//go:embed home.lua
var homeScript string

// prelude starts the function that runs a file, and gives the files the constants that Go has too.
const prelude = `local loaded, run = {batch = false, ledger = false, ending = false}, nil
local function use(name)
  local module = loaded[name]
  if not module then
    module = run(name)
    loaded[name] = module
  end
  return module
end
function run(file_name, ...)
local LIVENESS, LONGEST_PAUSE, HISTORY_AGE, HISTORY_ROOM = %d, %d, %d, %d
`

// hottest are the files that most calls use, which are looked for first: the last of them first.
var hottest = []string{"lock", "verbs", "renewals", "ending", "own", "releases", "ledger", "grants", "flush", "direct", "batch", "main"}

// Script gives the script that makes every change: the files of lua/, each as a branch of
// one function, so that only those in use are built.
var Script = sync.OnceValue(func() string {
	var script strings.Builder
	fmt.Fprintf(&script, prelude, lock.Liveness.Milliseconds(), authority.LongestPause.Milliseconds(),
		lock.HistoryAge.Milliseconds(), lock.HistoryRoom)
	files, _ := fs.Glob(sources, "lua/*.lua") // embedded files cannot fail to be read
	name := func(file string) string { return strings.TrimSuffix(path.Base(file), ".lua") }
	slices.SortStableFunc(files, func(a, b string) int { return slices.Index(hottest, name(b)) - slices.Index(hottest, name(a)) })
	for _, file := range files {
		source, _ := sources.ReadFile(file)
		fmt.Fprintf(&script, "if file_name == '%s' then do\n%send return end\n", name(file), source)
	}
	script.WriteString("end\nreturn run('main')\n")
	return script.String()
})

var scriptHash = sync.OnceValue(func() string { return redis.NewScript(Script()).Hash() })
